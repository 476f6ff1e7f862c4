"""Inertial measurement units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.core.state import Vector
from vdsim_ros.messages.sensor_topic import Fields, SensorTopic
from vdsim_ros.messages.types import IMU_TYPE
from vdsim_ros.sensors.signal_sensor import Quantity, SignalSensor, SignalTopic, Slots

# The covariance by which an Imu message says that it lacks a quantity.
_ABSENT = (-1.0, *[0.0] * 8)


class ImuSample(NamedTuple):
    """Specific force [m/s^2] and angular velocity [rad/s] in the sensor's axes."""

    time: float
    accel: Vector
    gyro: Vector


class ImuSensor(SignalSensor):
    """An accelerometer and a gyro, with a filter that gives their orientation."""

    quantities = (Quantity.SPECIFIC_FORCE, Quantity.ANGULAR_VELOCITY, Quantity.ORIENTATION)

    @classmethod
    def sample(cls, time: float, channels: Sequence[float], _earth: Georeference) -> ImuSample:
        ax, ay, az, wx, wy, wz = channels[:6]
        return ImuSample(time, (ax, ay, az), (wx, wy, wz))

    def topics(self) -> dict[str, SensorTopic]:
        return {"data": SignalTopic(IMU_TYPE, self._message)}

    def _message(self, at: Slots) -> Fields:
        fields: Fields = {"orientation": at.channels[6:]}
        for quantity, name, values, variances in (
            (Quantity.SPECIFIC_FORCE, "linear_acceleration", at.channels[:3], at.variances[:3]),
            (Quantity.ANGULAR_VELOCITY, "angular_velocity", at.channels[3:6], at.variances[3:6]),
            (Quantity.ORIENTATION, "orientation", at.channels[6:], [at.variances[6]] * 3),
        ):
            if quantity not in self.unreported:
                fields |= {name: values, f"{name}_covariance": np.diag(variances)}
            else:
                fields[f"{name}_covariance"] = _ABSENT
        return fields


class AccelerometerSensor(ImuSensor):
    """An IMU that reports only its specific force."""

    variant_of = "imu"
    unreported = (Quantity.ANGULAR_VELOCITY, Quantity.ORIENTATION)


class GyroSensor(ImuSensor):
    """An IMU that reports only its angular velocity."""

    variant_of = "imu"
    unreported = (Quantity.SPECIFIC_FORCE, Quantity.ORIENTATION)
