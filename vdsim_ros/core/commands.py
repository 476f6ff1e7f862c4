"""What a driver can ask of an agent. Steering is the road-wheel angle [rad], positive left."""

from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True, slots=True)
class Command:
    """Pedals from 0 to 1. `gear` is 1 forward, 0 neutral or -1 reverse."""

    steer: float = 0.0
    throttle: float = 0.0
    brake: float = 0.0
    gear: int = 1
    handbrake: bool = False


@dataclass(frozen=True, slots=True)
class AccelCommand:
    """`accel` [m/s^2] speeds the car up in its gear's direction, or brakes when negative."""

    accel: float = 0.0
    steer: float = 0.0
    gear: int = 1


@dataclass(frozen=True, slots=True)
class LevelAccelCommand(AccelCommand):
    """`accel` is what the car would do on level ground. The slope's acceleration adds to it."""


@dataclass(frozen=True, slots=True)
class SpeedCommand:
    """`speed` [m/s] is negative to reverse. A limit of 0 leaves it to the car."""

    speed: float = 0.0
    steer: float = 0.0
    max_accel: float = 0.0
    max_steer_rate: float = 0.0


@dataclass(frozen=True, slots=True)
class TwistCommand:
    """Forward speed [m/s] and yaw rate [rad/s]."""

    linear: float = 0.0
    angular: float = 0.0


AnyCommand = Command | AccelCommand | SpeedCommand | TwistCommand


FAILSAFE_COMMAND = Command(brake=0.3)


class AutowareGear(IntEnum):
    """A gear selector, numbered as in Autoware. 3 to 19 and 24 drive too, and 21 reverses."""

    NONE = 0
    NEUTRAL = 1
    DRIVE = 2
    REVERSE = 20
    PARK = 22
    LOW = 23
