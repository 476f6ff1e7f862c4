"""Sensors of their agent's own motion, which one kernel measures for all agents at once."""

from collections.abc import Sequence
from enum import IntEnum
from math import inf
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.formats.schema import Schema, key
from vdsim_ros.messages.sensor_topic import SensorSource, SensorTopic
from vdsim_ros.messages.topic import Render
from vdsim_ros.scene.agents.sensors import Delay, Placement
from vdsim_ros.sensors.sensor_type import SensorType

NOISY_CHANNELS = 6
# An orientation follows them.
CHANNELS = NOISY_CHANNELS + 4
# After its channels, a sample has the variance of each noisy one, and then the orientation's.
VARIANCES = CHANNELS
ORIENTATION_VARIANCE = VARIANCES + NOISY_CHANNELS
# ROS reads a variance of zero as unknown, and estimators divide by it.
LEAST_VARIANCE = 1e-9


class Quantity(IntEnum):
    """A physical quantity at a sensor's mount, in SI units."""

    SPECIFIC_FORCE = 1
    """Three channels in the sensor's axes, with gravity."""
    ANGULAR_VELOCITY = 2
    """Three channels in the sensor's axes."""
    ORIENTATION = 3
    """The sensor's quaternion in the world as x, y, z and w, always in channels 6 to 9."""
    POSITION = 4
    """Three channels in the world. It must be a sensor's first quantity."""
    VELOCITY = 5
    """Three channels in the world."""
    WHEEL_SPEEDS = 6
    """Four channels: FL, FR, RL and RR, or a robot's left and right."""
    STEER = 7
    """One channel: the road-wheel angle."""
    ONBOARD = 8
    """Six channels, which become the `m_*` fields of the agent's state."""


# The noise group of each of a quantity's noisy channels.
NOISE_GROUPS: dict[Quantity, tuple[str, ...]] = {
    Quantity.SPECIFIC_FORCE: ("imu_accel",) * 3,
    Quantity.ANGULAR_VELOCITY: ("imu_gyro",) * 3,
    Quantity.ORIENTATION: (),
    Quantity.POSITION: ("gnss_pos",) * 3,
    Quantity.VELOCITY: ("gnss_vel",) * 3,
    Quantity.WHEEL_SPEEDS: ("wheel_speed",) * 4,
    Quantity.STEER: ("steer",),
    Quantity.ONBOARD: ("imu_accel", "imu_accel", "imu_gyro", "steer", "gnss_pos", "gnss_pos"),
}


class SignalParams(Schema):
    """The parameters of an IMU, a GNSS receiver, or a wheel speed or steering sensor."""

    delay_s: Delay | None = key(
        None, "s", "Each sample shows the signal of this long before its stamp. By default 0."
    )


class SignalSensor(SensorType):
    """A sensor whose `quantities` fill its channels in turn, in place of a `measure` method.

    The channels get the delay, lag, bias, random walk and white noise of the scene's noise keys.
    A new type sets `quantities`, and defines `sample` and `topics`.
    """

    Params: ClassVar[type[Schema]] = SignalParams
    default_rate = inf
    unreported: ClassVar[tuple[Quantity, ...]] = ()
    """The quantities that its messages leave out, and that its own noise keys do not touch."""

    def __init_subclass__(cls) -> None:
        noisy = sum(len(NOISE_GROUPS[quantity]) for quantity in cls.quantities)
        if noisy > NOISY_CHANNELS or Quantity.POSITION in cls.quantities[1:]:
            rule = f"fill at most {NOISY_CHANNELS} channels, with POSITION first if it is there"
            raise TypeError(f"the quantities of {cls.__name__} must {rule}")
        reported = (quantity for quantity in cls.quantities if quantity not in cls.unreported)
        cls.noise_groups = tuple(dict.fromkeys(g for q in reported for g in NOISE_GROUPS[q]))
        cls.needs_fix = Quantity.POSITION in cls.quantities

    @classmethod
    def sample(cls, time: float, channels: Sequence[float], earth: Georeference) -> Any:
        """Returns a NamedTuple that names the channels. `earth` has `geodetic(east, north, up)`."""
        return super().sample(time, channels, earth)

    @property
    def placement(self) -> Placement:
        """It sits at base_link if its entry gives no position."""
        return "origin"

    @property
    def delay_s(self) -> float:
        """Internal: from its `params`."""
        return getattr(self.params, "delay_s", None) or 0.0


class Slots(NamedTuple):
    """A template's placeholders for a sample's numbers. They can be placed, but not added up."""

    channels: Floats
    variances: Floats  # of each noisy channel, and then of the orientation
    wheel_joints: Sequence[str]


class SignalTopic(SensorTopic):
    """A topic that is quick enough for every step: `fields` is called only once, with `Slots`."""

    def renderer(self, source: SensorSource) -> Render:
        from vdsim_ros.messages.template import Template, header, slots

        at = slots(np.arange(len(source.channels)))
        fields = self.fields(Slots(at[:CHANNELS], at[VARIANCES:], source.wheel_joints))
        fields["header"] = header(source.frame)
        return Template(self.type, fields, source.channels).render
