"""Poses, and the graph of named frames that SDF's `relative_to` spans."""

from collections.abc import Callable
from dataclasses import dataclass
from math import radians

import numpy as np
from transforms3d.euler import euler2mat, mat2euler
from transforms3d.quaternions import quat2mat

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.xml.elements import Element, quoted

_FARTHEST_M, _LONGEST_CHAIN = 1e8, 200


@dataclass(frozen=True)
class Pose:
    """A position, and a rotation as roll, pitch and yaw."""

    pos: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)

    def then(self, inner: "Pose") -> "Pose":
        """A pose that was given in this frame, in this frame's parent."""
        if not any(self.rpy):
            return Pose(_vector(np.add(self.pos, inner.pos)), inner.rpy)
        rot = euler2mat(*self.rpy)
        rpy = _vector(mat2euler(rot @ euler2mat(*inner.rpy))) if any(inner.rpy) else self.rpy
        return Pose(_vector(self.pos + rot @ inner.pos), rpy)

    def inverse(self) -> "Pose":
        rot = euler2mat(*self.rpy).T
        return Pose(_vector(-rot @ self.pos), _vector(mat2euler(rot)))


ORIGIN = Pose()


def _vector(values: object) -> Vector:
    x, y, z = (np.asarray(values, float) + 0.0).tolist()  # the sum turns -0.0 into 0.0
    return x, y, z


def read_pose(pose: Element | None) -> Pose:
    """The numbers of a `<pose>`, whatever they are relative to."""
    if not (pose and pose.text):
        return Pose()
    form = pose.attributes.get("rotation_format", "euler_rpy")
    if form not in ("euler_rpy", "quat_xyzw"):
        raise pose.error(f"expected the format euler_rpy or quat_xyzw, found {quoted(form)}")
    x, y, z, *turn = pose.numbers(6 if form == "euler_rpy" else 7)
    if max(abs(x), abs(y), abs(z)) > _FARTHEST_M:
        raise pose.error(f"lies more than {_FARTHEST_M:g} m away")
    if form == "quat_xyzw":
        turn = mat2euler(quat2mat([turn[3], *turn[:3]]))
    elif pose.as_flag(pose.attributes.get("degrees", "false")):
        turn = [radians(angle) for angle in turn]
    return Pose((x, y, z), _vector(turn))


class Frames:
    """The frames of one model or world. Each is resolved when it is first asked for."""

    def __init__(self, *own_names: str) -> None:
        self._poses = dict.fromkeys(("", *own_names), Pose())
        self._makers: dict[str, Callable[[], Pose]] = {}
        self._open: list[str] = []

    def add(self, name: str, make: Callable[[], Pose]) -> None:
        """Before SDF 1.7 a link and a joint may share a name. The first one keeps it."""
        self._makers.setdefault(name, make)

    def pose_of(self, name: str, asker: Element) -> Pose:
        if name not in self._poses:
            if name not in self._makers:
                raise asker.error(f"no frame {quoted(name)}{suggestion(name, self._makers)}")
            if name in self._open:
                circle = " -> ".join([*self._open[self._open.index(name) :], name])
                raise asker.error(f"the frames {quoted(circle)} are relative to each other")
            if len(self._open) > _LONGEST_CHAIN:
                raise asker.error(f"lies in a chain of more than {_LONGEST_CHAIN} frames")
            self._open.append(name)
            self._poses[name] = self._makers[name]()
            self._open.pop()
        return self._poses[name]

    def placed(self, pose: Element | None, default: Callable[[], Pose] = Pose) -> Pose:
        """A `<pose>` in the model's frame. It counts from `default`, unless it names a frame."""
        if pose is None:
            return default()
        # Gazebo Classic writes `frame` and never reads it, so it may name anything.
        earlier = pose.attributes.get("frame", "")
        name = pose.attributes.get("relative_to") or earlier * (earlier in self._makers)
        return (self.pose_of(name, pose) if name else default()).then(read_pose(pose))

    def resolved(self, asker: Element) -> dict[str, Pose]:
        return {name: self.pose_of(name, asker) for name in self._makers}
