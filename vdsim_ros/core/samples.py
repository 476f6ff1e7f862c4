"""What sensors report. `time` is the simulation time of the sample [s]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.core.state import PerWheel, Vector


class ImuSample(NamedTuple):
    """Specific force [m/s^2] and angular velocity [rad/s] in the sensor's axes."""

    time: float
    accel: Vector
    gyro: Vector


class GnssSample(NamedTuple):
    """The antenna in the world (east, north, up) and on WGS84. No fix is NaN."""

    time: float
    position: Vector
    velocity: Vector
    lat: float
    lon: float
    alt: float


class WheelSpeedSample(NamedTuple):
    """Wheel spins [rad/s]: FL, FR, RL, RR."""

    time: float
    wheel_speed: PerWheel


class SteerSample(NamedTuple):
    """The road-wheel angle [rad]."""

    time: float
    steer: float


@dataclass(frozen=True, eq=False)
class LidarSample:
    """`ranges` [m] has each channel's beams in turn, from the lowest channel and from the right.

    No return is +inf, and one that is too near -inf.
    """

    time: float
    ranges: Floats
    _points_of: Callable[[Floats], Floats] = field(repr=False)

    @cached_property
    def points(self) -> Floats:
        """A row of x, y and z in the sensor's frame for each finite range, in their order."""
        return self._points_of(self.ranges)


class CameraSample(NamedTuple):
    """By row from the top, then column. `depth` [m] is along the optical axis, or infinite."""

    time: float
    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]


SignalSample = ImuSample | GnssSample | WheelSpeedSample | SteerSample
Sample = SignalSample | LidarSample | CameraSample


def make_sample(
    kind: str, time: float, channels: Sequence[float], earth: Georeference
) -> SignalSample:
    """Names the six raw channels of a sensor of this kind."""
    a, b, c, d, e, f = channels[:6]
    if kind == "imu":
        return ImuSample(time, (a, b, c), (d, e, f))
    if kind == "gnss":
        return GnssSample(time, (a, b, c), (d, e, f), *earth.geodetic(a, b, c))
    if kind == "wheel_speed":
        return WheelSpeedSample(time, (a, b, c, d))
    return SteerSample(time, a)
