"""Poses in messages."""

from math import atan2, hypot, isfinite
from typing import Any, NamedTuple

import numpy as np
from transforms3d.quaternions import quat2mat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import PlacementError
from vdsim_ros.core.state import Vector
from vdsim_ros.topics.naming import WORLD_FRAME

_FARTHEST_M = 1e9


class Pose(NamedTuple):
    """A frame's origin and axes in another frame."""

    pos: Floats
    rot: Floats

    @property
    def planar(self) -> Vector:
        """x, y and yaw."""
        return float(self.pos[0]), float(self.pos[1]), atan2(self.rot[1, 0], self.rot[0, 0])

    def then(self, inner: "Pose") -> "Pose":
        """The pose of a frame that is given in this one."""
        return Pose(self.pos + self.rot @ inner.pos, self.rot @ inner.rot)


def xyz(message: Any) -> Floats:
    """The coordinates of a Point or a Vector3."""
    return np.array([message.x, message.y, message.z])


def read_pose(message: Any) -> Pose:
    """From a Pose message. Raises PlacementError."""
    pos, turn = xyz(message.position), message.orientation
    size = hypot(turn.w, turn.x, turn.y, turn.z)
    if not (np.abs(pos) <= _FARTHEST_M).all():
        raise PlacementError(f"expected a finite position within 1e9 m, found {pos.tolist()}")
    if not (isfinite(size) and size > 1e-6):
        raise PlacementError("its orientation is no rotation; for none, set w to 1")
    return Pose(pos, quat2mat(np.array([turn.w, turn.x, turn.y, turn.z]) / size))


def read_map_pose(header: Any, message: Any) -> Pose:
    """Raises PlacementError, also for a pose in another frame."""
    if header.frame_id.lstrip("/") not in (WORLD_FRAME, ""):
        raise PlacementError(f"its frame is '{header.frame_id}', not {WORLD_FRAME}")
    return read_pose(message)
