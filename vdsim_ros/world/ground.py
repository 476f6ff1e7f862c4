"""The ground: a plane through the origin, with a friction boundary along world y."""

from math import atan2, cos, sin, tan

import numpy as np
from transforms3d.quaternions import mat2quat

from vdsim_ros.core.bodies import Floats, Table, record_of_floats
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.model import Ground

# The road frame r has z along the plane's normal, and x over the world's.
ROAD = record_of_floats(rot_w=(3, 3), quat_w=4, gravity_r=3, mu=1, mu_right=1, mu_boundary_y=1)


class Plane:
    """Converts between the world and coordinates in the road's plane."""

    def __init__(self, ground: Ground) -> None:
        self._slope = np.array([tan(ground.grade), tan(ground.bank)])
        along = _unit(np.array([1.0, 0.0, self._slope[0]]))
        normal = _unit(np.array([*-self._slope, 1.0]))
        self.rot_w: Floats = np.column_stack([along, np.cross(normal, along), normal])
        self.quat_w: Floats = np.roll(mat2quat(self.rot_w), -1)
        self.table: Table = np.array(
            [
                (
                    self.rot_w,
                    self.quat_w,
                    -GRAVITY * self.rot_w[2],
                    ground.mu,
                    ground.mu_right,
                    ground.mu_boundary,
                )
            ],
            ROAD,
        )

    def height(self, x: float, y: float) -> float:
        return float(self._slope @ (x, y))

    def pose_r(
        self, x: float, y: float, yaw: float, clearance: float
    ) -> tuple[float, float, float]:
        """Position and heading in the plane, of a point this far off it and over world x, y."""
        foot_x, foot_y, _ = np.array([x, y, 0.0]) - clearance * self.rot_w[:, 2]
        x_r, y_r, _ = np.array([foot_x, foot_y, self.height(foot_x, foot_y)]) @ self.rot_w
        forward = np.array([cos(yaw), sin(yaw), self.height(cos(yaw), sin(yaw))]) @ self.rot_w
        return float(x_r), float(y_r), atan2(forward[1], forward[0])


def _unit(vector: Floats) -> Floats:
    return vector / float(np.linalg.norm(vector))
