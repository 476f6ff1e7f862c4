"""The pose in which a robot starts on the ground."""

from math import atan, cos
from typing import TYPE_CHECKING

import numpy as np
from transforms3d.euler import euler2mat, euler2quat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.multibody.model import base_at_spawn, yaw_quat
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.ground.storeys import levels_under_wheels
from vdsim_ros.world.world import World

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.model import Amr


def resting_pose(world: World, agent: "Agent[Amr]") -> tuple[Floats, Floats, Floats]:
    """The position of base_link, its rotation, and that as one of MuJoCo's quaternions."""
    p, spawn, cg = agent.model.params, agent.spawn, np.array(agent.model.cg)
    side = p.wheel_separation / 2
    feet = np.array([(0, side), (0, -side), (p.caster_x, 0), (-p.caster_x, 0)]) - cg[:2]
    solids, base = world.solid_ground.solids, base_at_spawn(agent)
    levels = levels_under_wheels(world.surface, solids, spawn, feet, p.wheel_radius, p.height)
    left, right, front, rear = (level.height for level in levels)
    if left == right == front == rear:
        return np.array([*base, left]), euler2mat(0, 0, spawn.yaw), np.array(yaw_quat(spawn.yaw))
    pitch = -atan((front - rear) / (2 * p.caster_x))
    angles = (atan((left - right) / (2 * side) * cos(pitch)), pitch, spawn.yaw)
    rot = euler2mat(*angles)
    place = (spawn.x, spawn.y) - (rot @ cg)[:2]
    height = (left + right) / 2 - rot[:2, 2] @ (place - base) / rot[2, 2]
    return np.array([*place, height]), rot, euler2quat(*angles)
