"""Two sensors of an agent's own motion: one on the kernel's channels, and one in plain Python."""

from math import hypot
from typing import NamedTuple

from vdsim_ros import Quantity, SensorTopic, SensorType, SignalSensor


class Reading(NamedTuple):
    time: float
    steer: float
    speed: float


class Speedometer(SignalSensor):
    quantities = (Quantity.STEER, Quantity.VELOCITY)

    @classmethod
    def sample(cls, time, channels, _earth):
        return Reading(time, channels[0], hypot(*channels[1:4]))

    def topics(self):
        return {"speed": SensorTopic("std_msgs/msg/Float64", lambda s: {"data": s.speed})}


class Probe(SensorType):
    """Its sample is the context itself."""

    def measure(self, context):
        return context

    def topics(self):
        return {"raw": SensorTopic("own_msgs/msg/Raw", lambda _: {})}
