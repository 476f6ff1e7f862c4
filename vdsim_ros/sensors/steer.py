"""Steering angle sensors."""

from collections.abc import Sequence
from typing import NamedTuple

from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.messages.sensor_topic import Fields, SensorTopic
from vdsim_ros.messages.types import JOINT_STATE_TYPE
from vdsim_ros.sensors.signal_sensor import Quantity, SignalSensor, SignalTopic, Slots


class SteerSample(NamedTuple):
    """The road-wheel angle [rad]."""

    time: float
    steer: float


class SteerSensor(SignalSensor):
    """An encoder on the steering."""

    quantities = (Quantity.STEER,)

    @classmethod
    def sample(cls, time: float, channels: Sequence[float], _earth: Georeference) -> SteerSample:
        return SteerSample(time, channels[0])

    def topics(self) -> dict[str, SensorTopic]:
        return {"joint_states": SignalTopic(JOINT_STATE_TYPE, _joint_states)}


def _joint_states(at: Slots) -> Fields:
    return {"name": ["steer"], "position": at.channels[:1]}
