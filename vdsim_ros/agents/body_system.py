"""The base of systems that move their agents along the ground without forces, such as people."""

from collections.abc import Mapping
from dataclasses import astuple
from math import cos, isfinite, nan, remainder, sin, tau
from typing import TYPE_CHECKING, Any

import numpy as np

from vdsim_ros.core.bodies import flat_rows
from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.state import STATE_WIDTH, Vector
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.formats.schema import HUGE
from vdsim_ros.scene.model import BODY_FIELDS, ORDER_FIELDS

if TYPE_CHECKING:
    from vdsim_ros.sim.engine import Engine


class BodySystem(System):
    """An `AgentModel`'s own system. It puts agents at their spawns, and holds their commands.

    Define `step`, and call `set_motion` there for each agent. `commands` has the last command of
    each agent that has had one, by row.
    """

    phases: tuple[Phase, ...] = (Phase.PHYSICS,)
    agent_fields: tuple[str, ...] | None = BODY_FIELDS + ORDER_FIELDS

    def __init__(self, engine: "Engine", name: str) -> None:
        """Internal: `commands` is kept apart from `setup` and `saved`, which are a subclass's."""
        self.commands: dict[int, AnyCommand] = {}
        super().__init__(engine, name)

    def set_motion(self, row: int, pose: Vector, twist: Vector = (0.0, 0.0, 0.0)) -> None:
        """Puts an agent's centre of gravity at x, y and yaw, with its own vx, vy and yaw rate.

        It stands upright on the ground, and its wheels roll. Its acceleration is the change since
        the last step, so call this once in each. A number that is not finite makes it diverge.
        """
        body, model = self.engine.bodies[row], self.agents[row].model
        if body["diverged"] or not all(abs(number) <= HUGE for number in (*pose, *twist)):
            flat_rows(self.engine.bodies)[row, :STATE_WIDTH] = nan
            body["diverged"], body["base_vel_b"], body["ang_vel_b"] = 1.0, 0.0, 0.0
            return
        (x, y, yaw), (vx, vy, yaw_rate) = pose, twist
        rot = np.array([[cos(yaw), -sin(yaw), 0.0], [sin(yaw), cos(yaw), 0.0], [0.0, 0.0, 1.0]])
        places = np.array([(x, y), (x, y) + rot[:2, :2] @ (vx, vy) * self.dt])
        ground, next_ground = self.engine.world.surface.heights(places)
        vz, z = (next_ground - ground) / self.dt, ground + model.cg[2]
        # A row that has just been placed is zero, and has no earlier motion.
        has_moved = body["base_rot_w"].any()
        if has_moved:
            before = rot.T @ body["base_rot_w"] @ (body["vx"], body["vy"], body["vz"])
            body["ax"], body["ay"], body["az"] = ((vx, vy, vz) - before) / self.dt
            body["ang_accel_b"][2] = (yaw_rate - body["yaw_rate"]) / self.dt
        body["x"], body["y"], body["z"], body["yaw"] = x, y, z, remainder(yaw, tau)
        body["vx"], body["vy"], body["vz"], body["yaw_rate"] = vx, vy, vz, yaw_rate
        body["cg_pos_b"], body["base_pos_w"] = model.cg, (x, y, z) - rot @ model.cg
        body["base_rot_w"], body["base_quat_w"] = rot, (0.0, 0.0, sin(yaw / 2), cos(yaw / 2))
        body["base_vel_b"] = (vx + yaw_rate * model.cg[1], vy - yaw_rate * model.cg[0], vz)
        body["ang_vel_b"][2] = yaw_rate
        for k, wheel in enumerate(model.wheels):
            spin = (body["base_vel_b"][0] - yaw_rate * wheel.centre[1]) / wheel.radius
            body["wheel_spin"][k] = body["joint_rate"][k] = spin
            body["joint_angle"][k] += spin * self.dt * has_moved
            body["wheel_radius"] = wheel.radius

    def place(self, placements: Mapping[int, Placement], /) -> None:
        """Puts agents at their spawns. A subclass that overrides it calls this too."""
        for row, (at, _) in placements.items():
            self.set_motion(row, (at.x, at.y, at.yaw), (at.vx, at.vy, at.yaw_rate))

    def set_command(self, row: int, command: AnyCommand, /) -> bool:
        """Internal: holds the command, if its numbers are finite."""
        if is_finite := all(map(isfinite, astuple(command))):
            self.commands[row] = command
        return is_finite

    def clear(self, row: int) -> None:
        """Internal: forgets the command too."""
        super().clear(row)
        self.commands.pop(row, None)

    def save(self) -> Any:
        """Internal: with the commands."""
        return super().save() | {"commands": dict(self.commands)}

    def restore(self, saved: Any, /) -> None:
        """Internal: with the commands, whose dict stays the same object for those who read it."""
        super().restore(saved)
        self.commands.clear()
        self.commands.update(saved["commands"])
