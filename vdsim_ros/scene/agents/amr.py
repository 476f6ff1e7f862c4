"""The keys of an AMR's parts in the catalog, and the cargo and goals that a factory gives too."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import model_validator

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.schema import (
    AtKeyError,
    Coordinate,
    Schema,
    Triple,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue

# MuJoCo's step, whatever the scene's.
STEP_NS = 2_000_000

_Length = Annotated[float, bounded(ge=0.01, le=10)]
_Offset = Triple[Annotated[float, bounded(ge=-10, le=10)]]
_Friction = Annotated[float, bounded(ge=0, le=3)]
_Restitution = Annotated[float, bounded(ge=0, le=0.9)]
Load = Annotated[float, bounded(ge=0, le=1e5)]


class AmrParams(Schema):
    """An AMR, whose base_link is on the floor under the drive axle and the body's middle.

    The slot `body` holds the keys up to `rated_payload_kg`, `motor` those up to `efficiency`, and
    `wheel` the rest. A value that no robot could have is refused.
    """

    length: _Length = key(..., "m", "The body's length.")
    width: _Length = key(..., "m", "The body's width.")
    height: _Length = key(..., "m", "The height of the deck.")
    mass: Annotated[float, bounded(ge=0.1, le=1e5)] = key(..., "kg", "Its mass, without cargo.")
    center_of_mass: _Offset | None = key(
        None, "m", "Its spawn's and state's point, from base_link; 45 % of the height if absent."
    )
    friction: _Friction = key(0.3, "1", "The body's friction against what it hits.")
    restitution: _Restitution = key(0.1, "1", "The body's restitution against what it hits.")
    rated_payload_kg: Load | None = key(
        None, "kg", "With more cargo, its autonomy does not drive. No limit if absent."
    )
    motor_rpm: Annotated[float, bounded(gt=0, le=1e6)] = key(
        ..., "rpm", "The top speed of each of the two motors, before its gear."
    )
    motor_torque: Annotated[float, bounded(gt=0, le=1e5)] = key(
        ..., "N m", "The most torque of each motor, before its gear."
    )
    gear_ratio: Annotated[float, bounded(gt=0, le=1e4)] = key(
        ..., "1", "Motor turns per wheel turn."
    )
    efficiency: Annotated[float, bounded(gt=0, le=1)] = key(
        ..., "1", "The share of the motor's torque that the gear passes on."
    )
    wheel_radius: _Length = key(..., "m", "The drive wheels' radius.")
    wheel_separation: _Length = key(..., "m", "The distance between the drive wheels.")
    wheel_friction: _Friction = key(0.8, "1", "Multiplies the floor's friction under a wheel.")
    rolling_resistance: Annotated[float, bounded(ge=0, le=0.5)] = key(
        0.015, "1", "The force against rolling, as a share of the weight."
    )

    @model_validator(mode="after")
    def _can_be_built(self) -> "AmrParams":
        if self.wheel_separation > self.width:
            raise AtKeyError("wheel_separation", f"expected at most the width, {self.width:g} m")
        if 2 * self.wheel_radius > min(self.length, self.height):
            least = min(self.length, self.height)
            raise AtKeyError(
                "wheel_radius", f"a wheel must fit in the body: at most {least / 2:g} m"
            )
        x, y, z = self.cg
        if not (
            abs(x) < self.caster_x and abs(y) < self.wheel_separation / 2 and 0 < z < self.height
        ):
            raise AtKeyError("center_of_mass", "expected a point in the body, between its wheels")
        return self

    @property
    def cg(self) -> Vector:
        x, y, z = self.center_of_mass or (0.0, 0.0, 0.45 * self.height)
        return x, y, z

    @property
    def caster_x(self) -> float:
        """One caster is this far ahead of the axle, and one behind."""
        return 0.42 * self.length

    @property
    def ground_clearance(self) -> float:
        return 0.3 * self.wheel_radius

    @property
    def wheel_mass(self) -> float:
        """Of each, and part of `mass`."""
        return 0.01 * self.mass


class Payload(Schema):
    """A box that lies loose on an AMR's deck, so that it can slide, tip and fall off."""

    size: Triple[_Length] | None = key(
        None, "m", "Its full extent; if absent, 70 % of the deck, and half the robot's width high."
    )
    friction: _Friction = key(0.6, "1", "Its friction, which wins over a body's.")
    restitution: _Restitution = key(0.1, "1", "Its restitution, which wins over a body's.")
    center_of_mass: _Offset = key((0.0, 0.0, 0.0), "m", "Measured from the box's middle.")


@dataclass(frozen=True)
class Cargo:
    """A payload with its mass and size."""

    mass: float
    size: Vector
    friction: float
    restitution: float
    center_of_mass: Vector


@dataclass(frozen=True)
class Goal:
    """A place for base_link. Without `yaw`, any heading will do."""

    x: float
    y: float
    yaw: float | None = None


class GoalEntry(Schema):
    """A goal for an AMR's base_link, also written as `[x, y]` or `[x, y, yaw]`."""

    x: Coordinate = key(..., "m", "The position along the world's x.")
    y: Coordinate = key(..., "m", "The position along the world's y.")
    yaw: Coordinate | None = key(None, "rad", "The heading there; any if absent.")


def read_goal(entry: SourceValue, report: Report) -> Goal:
    """Raises SceneError."""
    if entry.is_list and len(entry.value) in (2, 3):
        entry = entry.holding(dict(zip(("x", "y", "yaw"), entry.value, strict=False)))
    elif not entry.is_map:
        raise entry.error(f"expected [x, y], [x, y, yaw] or a map, found {entry.describe()}")
    return Goal(**dict(read_schema(GoalEntry, entry, report)))
