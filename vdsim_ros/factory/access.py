"""`sim.factory` and its arms. Both stay valid across resets, spawns and restores."""

from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.state import Vector
from vdsim_ros.factory.arms.arm import Arm, Move
from vdsim_ros.factory.arms.kinematics import coordinates_of
from vdsim_ros.factory.production import Production
from vdsim_ros.factory.state import Activity, Event
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.scene.factory.arms import Step, TaughtPose, spelt_out
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.sensors.camera import CameraSample

_JOG_S = 0.5
_STILL = (0.0, 0.0, 0.0)


class ToolPose(NamedTuple):
    """The pose of an arm's tool point. Roll, pitch and yaw are about the fixed axes."""

    pos: Vector
    rpy: Vector


class CargoState(NamedTuple):
    """A box, with its middle at `pos`. `place` is a belt, buffer, robot or arm, or else empty."""

    order: str
    product: str
    place: str
    pos: Vector
    rpy: Vector


def _known(name: str, kind: str, names: Mapping[str, Any]) -> str:
    if name not in names:
        raise KeyError(f"no {kind} {name!r}{suggestion(str(name), names)}")
    return name


class FactoryAccess:
    """What `sim.factory` returns. An unknown camera's or arm's name raises KeyError."""

    def __init__(self, production: Callable[[], Production]) -> None:
        self._production = production

    def counts(self) -> dict[str, float | None]:
        """Returns the figures of `factory` in summary.json."""
        return self._production().counts()

    @property
    def events(self) -> list[Event]:
        """The factory's log, with the oldest event first."""
        return list(self._production().state.events)

    @property
    def activities(self) -> dict[str, Activity]:
        """What each robot and each piece of equipment does now, and why if it stands."""
        return dict(self._production().state.activities)

    @property
    def cargo(self) -> list[CargoState]:
        """The boxes in the hall."""
        boxes, items = self._production().boxes, self._production().state.items
        return [
            CargoState(item.order.id, item.product, item.place, *_tool_pose(boxes.pose(box)))
            for box, item in items.items()
        ]

    def measure(self, camera: str) -> CameraSample:
        """Returns a station camera's latest frame."""
        inspection = self._production().inspection
        return inspection.image(_known(camera, "camera", inspection.periods))

    def arm(self, name: str) -> "ArmAccess":
        """Returns the arm with this id."""
        return ArmAccess(self._production, _known(name, "arm", self._production().state.arms))


class ArmAccess:
    """An arm. Each command replaces the last, and suspends the arm's own work until `resume`.

    A command that is refused raises SceneError, and changes nothing.
    """

    def __init__(self, production: Callable[[], Production], name: str) -> None:
        self._production, self.name = production, name

    @property
    def _arm(self) -> Arm:
        return self._production().state.arms[self.name]

    @property
    def joints(self) -> tuple[float, ...]:
        """The six joint angles [rad]."""
        return tuple(self._arm.joints.tolist())

    @property
    def speeds(self) -> tuple[float, ...]:
        """The six joint speeds [rad/s]."""
        return tuple(self._arm.speeds.tolist())

    @property
    def is_busy(self) -> bool:
        """Whether the arm has a move, a jog or a program's step still to finish."""
        return self._arm.is_busy

    @property
    def refusal(self) -> str:
        """Why the arm's last jog stopped early, or why its last grip took nothing."""
        return self._arm.refusal

    @refusal.setter
    def refusal(self, problem: str) -> None:
        self._arm.refusal = problem

    @property
    def holds(self) -> str | None:
        """The id of the order whose cargo the arm holds."""
        return self._production().state.order_held_by(self.name)

    @property
    def poses(self) -> dict[str, tuple[float, ...]]:
        """The joint angles of each pose that the arm has been taught, by name."""
        return {name: tuple(joints.tolist()) for name, joints in self._arm.poses.items()}

    def forward(self, joints: Sequence[float] | None = None, *, frame: str = "base") -> ToolPose:
        """Returns the tool's pose at these joint angles, or now, in the `base` or `world` frame."""
        if frame not in ("base", "world"):
            raise SceneError(f"expected base or world, found {frame!r}", key="frame")
        chain = self._arm.chain
        tool = chain.tool(self._arm.joints if joints is None else chain.checked(joints))
        return _tool_pose(chain.base_w @ tool if frame == "world" else tool)

    def inverse(self, **pose: Any) -> tuple[float, ...]:
        """Returns the joint angles nearest to the present ones, for a `pos`, `rpy` and `frame`."""
        keys = _read_pose("target", pose)
        return tuple(self._arm.joints_for(keys, self._arm.joints).tolist())

    def move(self, *, seconds: float | None = None, **pose: Any) -> None:
        """Starts a move to `joints`, or to a `pos`, `rpy` and `frame` as in a scene's poses."""
        seconds = _seconds(self._arm.keys.move_seconds if seconds is None else seconds)
        self._arm.command([Move(np.array(self.inverse(**pose)), seconds)])

    def teach(self, name: str, **pose: Any) -> None:
        """Gives a name to this pose or, without one, to the arm's present pose."""
        pose = pose or {"joints": self.joints}
        _read_pose(name, pose)
        self._arm.poses[name] = np.array(self.inverse(**pose))

    def play(self, *steps: str | Mapping[str, Any]) -> None:
        """Starts to play these steps, which are written as in a scene's `program`."""
        entries = spelt_out(source_value_of(steps, "steps")).elements()
        program = [read_schema(Step, entry, Report(strict=True)) for entry in entries]
        poses = self._arm.poses
        for entry, step in zip(entries, program, strict=True):
            if step.to is not None and step.to not in poses:
                raise entry.error(f"no pose is called '{step.to}'{suggestion(step.to, poses)}")
        self._arm.command(self._arm.actions(program))

    def jog(
        self,
        linear: Sequence[float] = _STILL,
        angular: Sequence[float] = _STILL,
        seconds: float = _JOG_S,
    ) -> None:
        """Moves the tool at these rates of x, y, z and of roll, pitch, yaw, in the base frame."""
        rates = np.hstack([linear, angular]).astype(float)
        if np.shape(linear) != (3,) or np.shape(angular) != (3,) or not np.isfinite(rates).all():
            raise SceneError(f"expected twice three finite rates, found {linear} and {angular}")
        self._arm.jog(rates / max(np.abs(rates).max(), 1.0), _seconds(seconds))

    def stop(self) -> None:
        """Stops the arm at once."""
        self._arm.command(())

    def resume(self) -> None:
        """Lets the arm go on with its program or its stations, from where it is now."""
        if self._arm.manual is not None:
            self._arm.command(None)


def _read_pose(name: str, pose: dict[str, Any]) -> TaughtPose:
    return read_schema(TaughtPose, source_value_of({"id": name, **pose}), Report(strict=True))


def _seconds(seconds: float) -> float:
    if not (isinstance(seconds, Real) and isfinite(seconds) and seconds >= 0):
        raise SceneError(f"expected a time of at least 0, found {seconds!r}", key="seconds")
    return seconds


def _tool_pose(pose: Any) -> ToolPose:
    numbers = coordinates_of(pose).tolist()
    return ToolPose(as_vector(numbers[:3]), as_vector(numbers[3:]))
