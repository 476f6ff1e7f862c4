"""The keys of a six-axis arm: its model, its place, its taught poses and its program."""

from math import hypot, radians
from typing import Annotated

from vdsim_ros.formats.schema import (
    AtKeyError,
    Coordinate,
    Name,
    Number,
    OneOf,
    Pair,
    Point3,
    Positive,
    Schema,
    Text,
    Triple,
    bounded,
    key,
    sized,
    written_as,
)
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.world.parts import Color

JOINTS = 6
TOOL_ACTIONS = ("grip", "release")
HOME = "home"
_Six = Annotated[tuple[Number, ...], sized(JOINTS)]
_Offset = Triple[Annotated[float, bounded(ge=-10, le=10)]]
Seconds = Annotated[float, bounded(ge=0, le=1e6)]
_ZERO = (0.0, 0.0, 0.0)


class Joint(Schema):
    """A revolute joint as in a URDF, and the link that leads from it to the next joint."""

    pos: _Offset = key(_ZERO, "m", "Its origin in the frame of the joint before it.")
    rpy_deg: Point3 = key(_ZERO, "deg", "Its roll, pitch and yaw in that frame.")
    axis: Point3 = key((0.0, 0.0, 1.0), "1", "The unit vector about which it turns.")
    range_deg: Pair[Annotated[float, bounded(ge=-3600, le=3600)]] = key(
        ..., "deg", "Its lower and its upper limit."
    )
    speed_deg_s: Annotated[float, bounded(ge=0.01, le=1e4)] = key(..., "deg/s", "Its speed limit.")
    radius: Annotated[float, bounded(ge=0.005, le=1)] = key(
        0.05, "m", "The radius of the tube that stands for its link."
    )
    via: tuple[_Offset, ...] = key((), "m", "Points in its frame through which the tube runs.")

    def check_keys(self) -> None:
        if abs(hypot(*self.axis) - 1) > 1e-3:
            raise AtKeyError("axis", "expected a unit vector, such as [0, 0, 1]")
        if self.range_deg[0] >= self.range_deg[1]:
            raise AtKeyError("range_deg", "expected the lower limit, and then the higher")


class ArmModel(Schema):
    """A six-axis arm. Its tool points along z of the flange, which lies at the last joint."""

    id: Text = key("", "", "Its id in the catalog.")
    label: Text = key("", "", "A line that describes it in lists.")
    payload_kg: Positive = key(..., "kg", "The heaviest product that it lifts.")
    color: Color = key((0.8, 0.8, 0.8), "1", "A CSS name, `'#rrggbb'` or `[r, g, b]`.")
    home_deg: _Six = key(..., "deg", "The joints' angles in the pose `home`.")
    flange_rpy_deg: Point3 = key(_ZERO, "deg", "The flange's rotation in the last joint.")
    joints: Annotated[tuple[Joint, ...], sized(JOINTS)] = key(
        ..., "", "The joints, from the base on."
    )


class TaughtPose(Schema):
    """A named pose of an arm: its `joints`, or its tool point's `pos` and `rpy`."""

    id: Name = key(..., "", "A ROS name, by which programs and commands refer to it.")
    joints: _Six | None = key(None, "rad", "The joints' angles.")
    pos: Point3 | None = key(None, "m", "The tool point, solved near the pose before it.")
    rpy: Point3 = key((radians(180), 0.0, 0.0), "rad", "The tool's rotation; by default, down.")
    frame: Annotated[str, OneOf("base", "world")] = key("base", "", "The frame of `pos` and `rpy`.")

    def check_keys(self) -> None:
        if (self.joints is None) == (self.pos is None):
            raise ValueError("expected either 'joints' or 'pos'")
        if self.id in TOOL_ACTIONS:
            raise AtKeyError("id", "is a step of programs; choose another")


class Step(Schema):
    """A step of an arm's program, also written as a pose's id, `grip` or `release`."""

    to: Text | None = key(None, "", "Moves to the pose of this id.")
    seconds: Seconds | None = key(None, "s", "The move's least time; `move_seconds` if absent.")
    wait: Seconds | None = key(None, "s", "Stands still for this long.")
    tool: Annotated[str, OneOf(*TOOL_ACTIONS)] | None = key(
        None, "", "Takes the box at the tool point, or lets it go."
    )

    def check_keys(self) -> None:
        if sum(value is not None for value in (self.to, self.wait, self.tool)) != 1:
            raise ValueError("expected one of 'to', 'wait' and 'tool'")
        if self.seconds is not None and self.to is None:
            raise AtKeyError("seconds", "belongs to a move, with 'to'")


class ArmKeys(Schema):
    """A six-axis arm in a factory, which works at stations, plays a program or takes commands."""

    id: Name = key(..., "", "A ROS name, unique among equipment and agents.")
    model: Annotated[ArmModel, written_as(str | ArmModel)] = key(
        ..., "", "`arm.ur10e`, `arm.kr6_r900`, a file or a map."
    )
    pos: Triple[Coordinate] = key(
        ..., "m", "Its base, with z above the floor. A pedestal fills the gap."
    )
    yaw: Number = key(0.0, "rad", "The heading of its base.")
    tool_length: Annotated[float, bounded(ge=0, le=2)] = key(
        0.15, "m", "From the flange to the tool point."
    )
    speed: Annotated[float, bounded(ge=0.01, le=1)] = key(
        1.0, "1", "The share of the joints' speed limits that moves use."
    )
    move_seconds: Seconds = key(1.0, "s", "The least time of a move.")
    poses: tuple[TaughtPose, ...] = key((), "", "Named poses, beside `home`, where it starts.")
    program: Annotated[tuple[Step, ...], written_as(list[str | Step])] = key(
        (), "", "The steps that it plays. An arm with a station can have none."
    )
    repeat: bool = key(False, "", "Whether the program starts again at its end.")


def spelt_out(program: SourceValue) -> SourceValue:
    """A program with each step as a map. One may be written as `grip`, `release` or a pose's id."""

    def as_map(step: SourceValue) -> SourceValue:
        return step.holding({"tool" if step.text in TOOL_ACTIONS else "to": step})

    return program.holding([as_map(s) if s.is_scalar else s for s in program.elements()])
