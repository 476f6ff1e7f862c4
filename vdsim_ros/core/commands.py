"""What a driver can ask of an agent. Steering is the road-wheel angle [rad], positive left."""

from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True, slots=True)
class Command:
    """Sets the pedals, from 0 to 1, and the mean road-wheel angle `steer`, positive to the left.

    `gear` is 1 to drive, 0 to coast, or negative to reverse. Higher ones count in a manual gearbox.
    """

    steer: float = 0.0
    throttle: float = 0.0
    brake: float = 0.0
    gear: int = 1
    handbrake: bool = False


@dataclass(frozen=True, slots=True)
class AccelCommand:
    """Asks for the whole acceleration [m/s^2], so it makes up for a slope.

    A positive `accel` speeds the car up in its gear's direction. A negative one brakes, then holds.
    """

    accel: float = 0.0
    steer: float = 0.0
    gear: int = 1


@dataclass(frozen=True, slots=True)
class LevelAccelCommand(AccelCommand):
    """`accel` is what the car would do on level ground. The slope's acceleration adds to it."""


@dataclass(frozen=True, slots=True)
class SpeedCommand:
    """Asks for a speed [m/s]. A negative one reverses, after a stop.

    A limit of 0 is left to the car, which accelerates at up to 3 m/s^2, or less on a slippery road.
    """

    speed: float = 0.0
    steer: float = 0.0
    max_accel: float = 0.0
    max_steer_rate: float = 0.0


@dataclass(frozen=True, slots=True)
class TwistCommand:
    """Asks for a forward speed [m/s] and a yaw rate [rad/s]. A car cannot turn on the spot."""

    linear: float = 0.0
    angular: float = 0.0


AnyCommand = Command | AccelCommand | SpeedCommand | TwistCommand


FAILSAFE_COMMAND = Command(brake=0.3)
# One of each class, the surest first.
STOP_COMMANDS = (TwistCommand(), SpeedCommand(), FAILSAFE_COMMAND, AccelCommand(-3.0))


class AutowareGear(IntEnum):
    """A gear selector, numbered as in Autoware. 3 to 19 and 24 drive too, and 21 reverses."""

    NONE = 0
    NEUTRAL = 1
    DRIVE = 2
    REVERSE = 20
    PARK = 22
    LOW = 23
