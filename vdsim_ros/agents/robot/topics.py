"""What an AMR adds to an agent's topics: its status and, if it drives itself, what it knows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from vdsim_ros.agents.robot.model import own_map_leaf
from vdsim_ros.agents.robot.system import Robots
from vdsim_ros.messages.arrays import FLOAT32, XYZ_FIELDS, cloud_fields, grid_fields
from vdsim_ros.messages.template import serialise, stamped
from vdsim_ros.messages.topic import Topic
from vdsim_ros.messages.types import AMR_STATUS_TYPE, CLOUD_TYPE, MAP_TYPE, PATH_TYPE, WORLD_FRAME
from vdsim_ros.scene.model import Agent

_STATUS_HZ, _ROUTE_HZ, _MAP_HZ = 10.0, 2.0, 1.0
_HIT = np.dtype([("xyz", "<f4", 3), ("rgb", "<u4")])
_LIDAR_BLUE, _CAMERA_ORANGE = 0x2878FF, 0xFF8C1A
_ROUTE_STRIDE = 3
# Past this, single precision has steps of over a millimetre in the world's frame.
_FAR_M = 8192.0


def robot_topics(robots: Robots, row: int, agent: Agent) -> Iterator[Topic]:
    """They repeat while time stands, so that a paused run can be looked at."""
    choices = [("status", AMR_STATUS_TYPE, _STATUS_HZ, partial(_status, agent.frame("base_link")))]
    if agent.internal:
        choices += [
            (own_map_leaf(agent), MAP_TYPE, _MAP_HZ, partial(_map, WORLD_FRAME)),
            ("hits", CLOUD_TYPE, _STATUS_HZ, partial(_hits, agent.frame("base_link"))),
            ("route", PATH_TYPE, _ROUTE_HZ, partial(_route, WORLD_FRAME)),
        ]
    for leaf, kind, rate, fields in choices:

        def render(stamp_ns: int, kind: str = kind, fields: Any = fields) -> bytes:
            return serialise(kind, fields(robots, row, stamp_ns))

        every = robots.sim.scene.timing.steps_at(rate)
        yield Topic(leaf, kind, render, every, repeats=True, depth=5)


def _status(frame: str, robots: Robots, row: int, stamp_ns: int) -> dict[str, Any]:
    return {"header": stamped(frame, stamp_ns), **robots.status(row)._asdict()}


def _map(frame: str, robots: Robots, row: int, stamp_ns: int) -> dict[str, Any]:
    grid = robots.navigation.navigators[row].driving.grid
    origin = (grid.west, grid.south, 0.0)
    return {"header": stamped(frame, stamp_ns), **grid_fields(grid.states, grid.cell_m, origin)}


def _hits(own_frame: str, robots: Robots, row: int, stamp_ns: int) -> dict[str, Any]:
    updaters = robots.navigation.updaters[row].values()
    cloud = np.zeros(sum(len(updater.hits) for updater in updaters), _HIT)
    body, ground = robots.sim.bodies[row], robots.sim.scene.ground
    pos_w, rot_w = body["base_pos_w"], body["base_rot_w"]
    is_far, start = np.abs(pos_w).max() > _FAR_M, 0
    for updater in updaters:
        own = cloud[start : (start := start + len(updater.hits))]
        points_w = updater.hits + np.array([0.0, 0.0, ground.height])
        own["xyz"] = (points_w - pos_w) @ rot_w if is_far else points_w
        own["rgb"] = _CAMERA_ORANGE if updater.rays.pinhole else _LIDAR_BLUE
    frame = own_frame if is_far else WORLD_FRAME
    layout = [*XYZ_FIELDS, ("rgb", 12, FLOAT32, 1)]
    return {"header": stamped(frame, stamp_ns), **cloud_fields(cloud, layout)}


def _route(frame: str, robots: Robots, row: int, stamp_ns: int) -> dict[str, Any]:
    head = stamped(frame, stamp_ns)
    points = robots.navigation.navigators[row].driving.remaining[::-_ROUTE_STRIDE][::-1]
    steps = np.gradient(points, axis=0) if len(points) > 1 else np.ones_like(points)
    halves = np.arctan2(steps[:, 1], steps[:, 0]) / 2
    poses = [
        (head, ((x, y, 0.0), (0.0, 0.0, z, w)))
        for x, y, z, w in np.column_stack([points, np.sin(halves), np.cos(halves)]).tolist()
    ]
    return {"header": head, "poses": poses}
