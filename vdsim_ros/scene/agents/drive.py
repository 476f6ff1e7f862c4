"""Until their last users ask the model."""
# ruff: noqa: D103

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.drives.differential import DriveLimits as DriveLimits
    from vdsim_ros.agents.robot.model import Amr
else:
    DriveLimits = object


def drive_limits(amr: "Amr", floor_mu: float) -> DriveLimits:
    return amr.drive.limits(floor_mu)


def turn_accel_per_accel(amr: "Amr") -> float:
    return amr.drive.turn_accel_per_accel


def overload(amr: "Amr", _limits: Any) -> str:
    return amr.overload
