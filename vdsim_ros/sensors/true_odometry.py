"""Odometry that is the truth, in a frame that moves with an agent when it is put elsewhere."""

from collections.abc import Mapping
from math import cos, sin

import numpy as np

from vdsim_ros.core.bodies import Body, Floats, Table, record_of_floats
from vdsim_ros.core.system import Placement, System


class TrueOdometry(System):
    """`frames` has the origin of each agent's odometry, which is level."""

    tables = {"frames": record_of_floats(pos_w=3, yaw=1)}
    agent_fields = ()
    frames: Table

    def position(self, row: int, body: Body) -> Floats:
        """The place of an agent's base_link in its odometry's frame."""
        frame = self.frames[row]
        pos_o: Floats = (body["base_pos_w"] - frame["pos_w"]) @ _yawed(frame["yaw"])
        return pos_o

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row, (_, before) in placements.items():
            if before is not None:
                frame, body = self.frames[row], self.engine.bodies[row]
                pos_o = self.position(row, before)
                frame["yaw"] = _heading(body) - (_heading(before) - float(frame["yaw"]))
                frame["pos_w"] = body["base_pos_w"] - _yawed(frame["yaw"]) @ pos_o


def _heading(body: Body) -> float:
    """Unlike the state's yaw, it stays finite."""
    return float(np.arctan2(body["base_rot_w"][1, 0], body["base_rot_w"][0, 0]))


def _yawed(yaw: float) -> Floats:
    return np.array([[cos(yaw), -sin(yaw), 0.0], [sin(yaw), cos(yaw), 0.0], [0.0, 0.0, 1.0]])
