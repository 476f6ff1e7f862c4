"""The keys of a six-axis arm: its model, its place, its taught poses and its program."""

from math import hypot, radians
from typing import Annotated

from pydantic import model_validator

from vdsim_ros.formats.schema import (
    NO_BOOL,
    AtKeyError,
    Name,
    Number,
    OneOf,
    Point3,
    Positive,
    Schema,
    Text,
    bounded,
    sized,
    written_as,
)
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.world.obstacles import Color

JOINTS = 6
TOOL_ACTIONS = ("grip", "release")
HOME = "home"
_Six = Annotated[tuple[Number, ...], sized(JOINTS)]
_Offset = Annotated[tuple[Annotated[float, bounded(ge=-10, le=10), NO_BOOL], ...], sized(3)]
Seconds = Annotated[float, bounded(ge=0, le=1e6), NO_BOOL]
Coordinate = Annotated[float, bounded(ge=-1e9, le=1e9), NO_BOOL]
_ZERO = (0.0, 0.0, 0.0)


class Joint(Schema):
    """As in a URDF. Its link is a tube of `radius`, through the points `via` to the next joint."""

    pos: _Offset = _ZERO
    rpy_deg: Point3 = _ZERO
    axis: Point3 = (0.0, 0.0, 1.0)
    range_deg: Annotated[tuple[Annotated[float, bounded(ge=-3600, le=3600)], ...], sized(2)]
    speed_deg_s: Annotated[float, bounded(ge=0.01, le=1e4), NO_BOOL]
    radius: Annotated[float, bounded(ge=0.005, le=1), NO_BOOL] = 0.05
    via: tuple[_Offset, ...] = ()

    @model_validator(mode="after")
    def _can_turn(self) -> "Joint":
        if abs(hypot(*self.axis) - 1) > 1e-3:
            raise AtKeyError("axis", "expected a unit vector, such as [0, 0, 1]")
        if self.range_deg[0] >= self.range_deg[1]:
            raise AtKeyError("range_deg", "expected the lower limit, and then the higher")
        return self


class ArmModel(Schema):
    """The tool points along z of the flange, which lies at the last joint."""

    id: Text = ""
    label: Text = ""
    payload_kg: Positive
    color: Color = (0.8, 0.8, 0.8)
    home_deg: _Six
    flange_rpy_deg: Point3 = _ZERO
    joints: Annotated[tuple[Joint, ...], sized(JOINTS)]


class TaughtPose(Schema):
    """`joints`, or the tool point's `pos` and `rpy` in the arm's base frame or in the world."""

    id: Name
    joints: _Six | None = None
    pos: Point3 | None = None
    rpy: Point3 = (radians(180), 0.0, 0.0)
    frame: Annotated[str, OneOf("base", "world")] = "base"

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "TaughtPose":
        if (self.joints is None) == (self.pos is None):
            raise ValueError("expected either 'joints' or 'pos'")
        if self.id in TOOL_ACTIONS:
            raise AtKeyError("id", "is a step of programs; choose another")
        return self


class Step(Schema):
    """A move `to` a pose in at least `seconds`, a `wait`, or what the `tool` does."""

    to: Text | None = None
    seconds: Seconds | None = None
    wait: Seconds | None = None
    tool: Annotated[str, OneOf(*TOOL_ACTIONS)] | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "Step":
        if sum(value is not None for value in (self.to, self.wait, self.tool)) != 1:
            raise ValueError("expected one of 'to', 'wait' and 'tool'")
        if self.seconds is not None and self.to is None:
            raise AtKeyError("seconds", "belongs to a move, with 'to'")
        return self


class ArmKeys(Schema):
    """`pos` is that of its base, above the floor. `speed` is a share of its joints' limits."""

    id: Name
    model: Annotated[ArmModel, written_as(str | ArmModel)]
    pos: Annotated[tuple[Coordinate, ...], sized(3)]
    yaw: Number = 0.0
    tool_length: Annotated[float, bounded(ge=0, le=2), NO_BOOL] = 0.15
    speed: Annotated[float, bounded(ge=0.01, le=1), NO_BOOL] = 1.0
    move_seconds: Seconds = 1.0
    poses: tuple[TaughtPose, ...] = ()
    program: Annotated[tuple[Step, ...], written_as(list[str | Step])] = ()
    repeat: bool = False


def spelt_out(program: SourceValue) -> SourceValue:
    """A step may be written as `grip`, `release` or a pose's id."""
    steps = [
        step.holding({"tool" if step.text in TOOL_ACTIONS else "to": step})
        if step.is_scalar
        else step
        for step in program.elements()
    ]
    return program.holding(steps)
