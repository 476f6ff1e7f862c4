"""What sensors report. `time` is the simulation time of the sample [s]."""

from collections.abc import Sequence
from typing import NamedTuple

from vdsim_ros.core.geodesy import Datum, enu_to_geodetic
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


Sample = ImuSample | GnssSample | WheelSpeedSample | SteerSample


def make_sample(kind: str, time: float, channels: Sequence[float], datum: Datum) -> Sample:
    """Names the six raw channels of a sensor of this kind."""
    a, b, c, d, e, f = channels[:6]
    if kind == "imu":
        return ImuSample(time, (a, b, c), (d, e, f))
    if kind == "gnss":
        return GnssSample(time, (a, b, c), (d, e, f), *enu_to_geodetic(a, b, c, datum))
    if kind == "wheel_speed":
        return WheelSpeedSample(time, (a, b, c, d))
    return SteerSample(time, a)
