"""The picture of a scene for rviz. The cars' markers ride on their frames."""

from math import pi
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import Vector
from vdsim_ros.messages.template import serialise
from vdsim_ros.messages.types import MARKERS_TYPE
from vdsim_ros.scene.driving.paths import ROAD_WIDTH_M, Route
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import WORLD_FRAME, has_description, root_leaf, shared_frame
from vdsim_ros.topics.scenery import ground_triangles
from vdsim_ros.world.geometry.agent_shape import (
    CARGO_COLOR,
    TIRE_COLOR,
    Color,
    body_boxes,
    paint,
    tire_width,
    wheel_centres,
    wheel_radius,
)
from vdsim_ros.world.ground.surface import Surface

CUBE, CYLINDER, _LINE_STRIP, _TEXT, _TRIANGLES = 1, 3, 4, 9, 11
_DELETE_ALL = 3
_ROAD_COLOR = (0.3, 0.31, 0.33, 1.0)
_GROUND_COLOR = (0.45, 0.5, 0.42, 1.0)
_ICE = (0.5, 0.85, 1.0, 1.0)
_LINE_COLOR = (0.9, 0.9, 0.85, 1.0)
_MAX_POINTS = 2000
_ZERO = (0.0, 0.0, 0.0)

Marker = dict[str, Any]


def scene_markers(scene: Scene, surface: Surface, more: list[Marker]) -> bytes:
    """The ground, the road, each path once, every car with its name, the obstacles, and more."""
    markers = [
        _line("friction", Route(tuple((x, y, 0.0) for x, y in patch.polygon)), surface, 0.03, _ICE)
        for patch in scene.ground.friction_patches
    ]
    if len(triangles := ground_triangles(scene, surface)):
        ground = marker("ground", _TRIANGLES, WORLD_FRAME, (1.0, 1.0, 1.0), _GROUND_COLOR)
        markers.append(ground | {"points": list(map(tuple, (triangles - (0, 0, 0.01)).tolist()))})
    if scene.driving_line:
        markers.append(_road(scene.driving_line, surface))
        markers.append(_line("road", scene.driving_line, surface, 0.02, _LINE_COLOR))
    drivers = {agent.route: agent for agent in reversed(scene.agents) if agent.route}
    markers += [
        _line("paths", route, surface, 0.04, paint(agent)) for route, agent in drivers.items()
    ]
    for agent in scene.agents:
        markers += _agent(agent, wheels_turn=has_description(agent, scene))
    for obstacle in scene.obstacles:
        kind, color = CUBE if obstacle.shape == "box" else CYLINDER, (*obstacle.color, 1.0)
        pose = (obstacle.pos, obstacle.rpy)
        shape = marker("obstacles", kind, WORLD_FRAME, obstacle.size, color, *pose)
        markers.append(shape | {"text": obstacle.id})
    return marker_array(markers + more)


def marker_array(markers: list[Marker]) -> bytes:
    """It clears first, since rviz may still show what has gone, or an earlier scene."""
    clear = {"header": {"frame_id": WORLD_FRAME}, "ns": "clear", "action": _DELETE_ALL}
    numbered = [shape | {"id": index} for index, shape in enumerate(markers)]
    return serialise(MARKERS_TYPE, {"markers": [clear, *numbered]})


def marker(
    group: str,
    kind: int,
    frame: str,
    scale: Vector,
    color: Color,
    pos: Vector = _ZERO,
    rpy: Vector = _ZERO,
) -> Marker:
    """Without its id."""
    return {
        "header": {"frame_id": frame},
        "ns": group,
        "type": kind,
        "pose": (pos, quaternion_from_rpy(rpy)),
        "scale": scale,
        "color": color,
        "frame_locked": frame != WORLD_FRAME,
    }


def _agent(agent: Agent, *, wheels_turn: bool) -> list[Marker]:
    base, boxes = shared_frame(agent, root_leaf(agent)), body_boxes(agent)
    markers = [marker("cars", CUBE, base, box.size, box.color, box.centre) for box in boxes]
    size = (2 * wheel_radius(agent), 2 * wheel_radius(agent), tire_width(agent))
    for wheel, centre in wheel_centres(agent).items():
        frame, pos = (
            (shared_frame(agent, f"wheel_{wheel}"), _ZERO) if wheels_turn else (base, centre)
        )
        markers.append(marker("cars", CYLINDER, frame, size, TIRE_COLOR, pos, (pi / 2, 0.0, 0.0)))
    if agent.amr and (cargo := agent.amr.cargo):
        markers.append(marker("cargo", CUBE, shared_frame(agent, "cargo"), cargo.size, CARGO_COLOR))
    letters = max(boxes[0].size[0] / 2, 0.3)
    top = agent.amr.height if agent.amr else agent.vehicle.params.body_height
    above = (boxes[0].centre[0], 0.0, top + letters)
    name = marker("names", _TEXT, base, (letters, letters, letters), paint(agent), above)
    return [*markers, name | {"text": agent.name}]


def _outline(route: Route) -> Floats:
    """The route's x and y, thinned to what is worth drawing, and back to the first if closed."""
    points = np.array(route.points)[:, :2]
    thinned = points[: None if route.closed else -1 : -(-len(points) // _MAX_POINTS)]
    return np.vstack([thinned, points[0 if route.closed else -1]])


def _draped(points: Floats, surface: Surface, lift: float) -> list[Vector]:
    return list(map(tuple, np.column_stack([points, surface.heights(points) + lift]).tolist()))


def _line(group: str, route: Route, surface: Surface, lift: float, color: Color) -> Marker:
    shape = marker(group, _LINE_STRIP, WORLD_FRAME, (0.2, 0.0, 0.0), color)
    return shape | {"points": _draped(_outline(route), surface, lift)}


def _road(route: Route, surface: Surface) -> Marker:
    centre = _outline(route)
    heading = np.gradient(centre, axis=0)
    if route.closed and len(centre) > 3:
        heading[0] = heading[-1] = centre[1] - centre[-2]
    to_left = heading[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*heading.T), 1e-9)[:, None]
    left, right = (centre + side * ROAD_WIDTH_M / 2 * to_left for side in (1, -1))
    corners = np.stack([left[:-1], right[:-1], right[1:], left[:-1], right[1:], left[1:]], axis=1)
    shape = marker("road", _TRIANGLES, WORLD_FRAME, (1.0, 1.0, 1.0), _ROAD_COLOR)
    return shape | {"points": _draped(corners.reshape(-1, 2), surface, 0.0)}
