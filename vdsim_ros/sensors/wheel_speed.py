"""Wheel speed sensors."""

from collections.abc import Sequence
from typing import NamedTuple

from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.core.state import PerWheel
from vdsim_ros.messages.sensor_topic import Fields, SensorTopic
from vdsim_ros.messages.types import JOINT_STATE_TYPE
from vdsim_ros.sensors.signal_sensor import Quantity, SignalSensor, SignalTopic, Slots


class WheelSpeedSample(NamedTuple):
    """Wheel spins [rad/s]: FL, FR, RL, RR."""

    time: float
    wheel_speed: PerWheel


class WheelSpeedSensor(SignalSensor):
    """An encoder on each wheel."""

    quantities = (Quantity.WHEEL_SPEEDS,)

    @classmethod
    def sample(
        cls, time: float, channels: Sequence[float], _earth: Georeference
    ) -> WheelSpeedSample:
        fl, fr, rl, rr = channels[:4]
        return WheelSpeedSample(time, (fl, fr, rl, rr))

    def topics(self) -> dict[str, SensorTopic]:
        return {"joint_states": SignalTopic(JOINT_STATE_TYPE, _joint_states)}


def _joint_states(at: Slots) -> Fields:
    return {"name": at.wheel_joints, "velocity": at.channels[: len(at.wheel_joints)]}
