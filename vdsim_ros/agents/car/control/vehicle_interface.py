"""What Autoware can set in a car, and the command that follows from it."""

from dataclasses import dataclass
from typing import NamedTuple

from vdsim_ros.core.commands import AccelCommand, AutowareGear, LevelAccelCommand

# As in Autoware's messages.
AUTONOMOUS, MANUAL = 1, 4
LIGHTS_OFF = 1
_MOST_ACCEL = 7.0
_PARKING_DECEL = 5.0
_DIRECTIONS = dict.fromkeys(
    [*range(AutowareGear.DRIVE, AutowareGear.REVERSE), AutowareGear.LOW, AutowareGear.LOW + 1], 1
)
_DIRECTIONS |= dict.fromkeys([AutowareGear.REVERSE, AutowareGear.REVERSE + 1], -1)


class AutowareControl(NamedTuple):
    """`accel` speeds the car up in its gear's direction, so also backwards. A slope adds to it."""

    accel: float = 0.0
    steer: float = 0.0


@dataclass(frozen=True)
class VehicleInterfaceState:
    """Each mode has its own control and gear. A light is None until it is first commanded."""

    mode: int = AUTONOMOUS
    engaged: bool = True
    control: AutowareControl = AutowareControl()  # noqa: RUF009
    gear: int = AutowareGear.PARK
    manual_control: AutowareControl = AutowareControl()  # noqa: RUF009
    manual_gear: int = AutowareGear.PARK
    turn_indicators: int | None = None
    hazard_lights: int | None = None

    @property
    def active_gear(self) -> int:
        return self.manual_gear if self.mode == MANUAL else self.gear

    @property
    def direction(self) -> int:
        """0 in a gear that stops the car and holds it."""
        return _DIRECTIONS.get(self.active_gear, 0)

    @property
    def command(self) -> AccelCommand:
        accel, steer = self.manual_control if self.mode == MANUAL else self.control
        if not self.direction:
            return AccelCommand(-_PARKING_DECEL, steer, 0)
        return LevelAccelCommand(min(max(accel, -_MOST_ACCEL), _MOST_ACCEL), steer, self.direction)
