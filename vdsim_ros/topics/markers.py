"""The picture of a scene for rviz. An agent's markers ride on its frames."""

from collections.abc import Iterable
from math import pi
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.memo import Memo
from vdsim_ros.core.state import Vector
from vdsim_ros.messages.template import Piece, Pieces, serialise
from vdsim_ros.messages.types import MARKERS_TYPE
from vdsim_ros.scene.agents.shapes import CARGO_COLOR, TIRE_COLOR, Color
from vdsim_ros.scene.driving.paths import ROAD_WIDTH_M, Route
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.topics.ground_triangles import ground_triangles
from vdsim_ros.topics.naming import WORLD_FRAME, has_description, shared_frame
from vdsim_ros.world.ground.surface import Surface

CUBE, SPHERE, CYLINDER, _LINE_STRIP, _TEXT, TRIANGLES = 1, 2, 3, 4, 9, 11
MARKER_TYPES = {"box": CUBE, "cylinder": CYLINDER, "sphere": SPHERE, "mesh": CUBE}
_DELETE_ALL = 3
_MARKER_TYPE = "visualization_msgs/msg/Marker"
# Stands for a marker's id. With the small type that follows, no text or sane number looks so.
_ID_MARK = 0x7EC7E5F3
_ROAD_COLOR = (0.3, 0.31, 0.33, 1.0)
_GROUND_COLOR = (0.45, 0.5, 0.42, 1.0)
_ICE = (0.5, 0.85, 1.0, 1.0)
_LINE_COLOR = (0.9, 0.9, 0.85, 1.0)
_MAX_POINTS = 2000
_ZERO = (0.0, 0.0, 0.0)

Marker = dict[str, Any]


def scene_markers(
    scene: Scene, surface: Surface, obstacles: list[Piece], more: list[Marker], memo: Memo
) -> bytes:
    """The ground, the road, each path once, every agent with its name, the obstacles, and more."""
    # A stunt is drawn as wide as the agents' spawns lie apart.
    agents = scene.agents if scene.ground.stunt else ()
    parts = [
        memo(_ground, scene.ground, surface, *sorted({agent.spawn.y for agent in agents})),
        memo(_driving_line, scene.driving_line, surface),
    ]
    drivers = {agent.route: agent for agent in reversed(scene.agents) if agent.route}
    parts += [memo(_path, route, surface, agent.color) for route, agent in drivers.items()]
    parts += [memo(_agent, agent, has_description(agent, scene)) for agent in scene.agents]
    return numbered([*parts, *obstacles, piece_of(more)])


def marker_array(markers: list[Marker]) -> bytes:
    """A MarkerArray that replaces whatever its topic has shown."""
    return numbered([piece_of(markers)])


def piece_of(markers: Iterable[Marker]) -> Piece:
    """Some markers of an array, which `numbered` gives their ids."""
    return Piece(_MARKER_TYPE, [shape | {"id": _ID_MARK} for shape in markers])


def numbered(pieces: list[Piece]) -> bytes:
    """A MarkerArray that clears first, since rviz may still show what has gone."""
    # With a namespace, rviz would clear only that one.
    clear = {"header": {"frame_id": WORLD_FRAME}, "action": _DELETE_ALL}
    markers = Pieces([Piece(_MARKER_TYPE, [clear]), *pieces])
    data = bytearray(serialise(MARKERS_TYPE, {"markers": markers}))
    words = np.frombuffer(data, "<u4", len(data) // 4)
    ids = np.flatnonzero(words == _ID_MARK)
    ids = ids[words[ids + 1] <= TRIANGLES]
    words[ids] = np.arange(len(ids))
    return bytes(data)


def _ground(ground: Ground, surface: Surface, *spawn_y: float) -> Piece:
    markers = [
        _line("friction", Route(tuple((x, y, 0.0) for x, y in patch.polygon)), surface, 0.03, _ICE)
        for patch in ground.friction_patches
    ]
    if len(triangles := ground_triangles(ground, surface, spawn_y)):
        shape = marker("ground", TRIANGLES, WORLD_FRAME, (1.0, 1.0, 1.0), _GROUND_COLOR)
        markers.append(shape | {"points": list(map(tuple, (triangles - (0, 0, 0.01)).tolist()))})
    return piece_of(markers)


def _driving_line(line: Route | None, surface: Surface) -> Piece:
    return piece_of(
        [_road(line, surface), _line("road", line, surface, 0.02, _LINE_COLOR)] if line else []
    )


def _path(route: Route, surface: Surface, color: Color) -> Piece:
    return piece_of([_line("paths", route, surface, 0.04, color)])


def marker(
    group: str,
    kind: int,
    frame: str,
    scale: Vector,
    color: Color,
    pos: Vector = _ZERO,
    rpy: Vector = _ZERO,
) -> Marker:
    """The fields of a Marker, but for its id."""
    return {
        "header": {"frame_id": frame},
        "ns": group,
        "type": kind,
        "pose": (pos, quaternion_from_rpy(rpy)),
        "scale": scale,
        "color": color,
        "frame_locked": frame != WORLD_FRAME,
    }


def _agent(agent: Agent, wheels_turn: bool) -> Piece:
    model, base = agent.model, shared_frame(agent, agent.profile.root_frame)
    markers = [
        marker("cars", CUBE, base, box.size, box.color or agent.color, box.centre)
        for box in model.boxes
    ]
    for name, centre, radius, width, *_ in model.wheels:
        place = (shared_frame(agent, f"wheel_{name}"), _ZERO) if wheels_turn else (base, centre)
        (frame, pos), size = place, (2 * radius, 2 * radius, width)
        markers.append(marker("cars", CYLINDER, frame, size, TIRE_COLOR, pos, (pi / 2, 0.0, 0.0)))
    if cargo := model.cargo_box:
        markers.append(marker("cargo", CUBE, shared_frame(agent, "cargo"), cargo.size, CARGO_COLOR))
    letters = max(model.size[0] / 2, 0.3)
    above = (model.boxes[0].centre[0], 0.0, model.height + letters)
    label = marker("names", _TEXT, base, (letters, letters, letters), agent.color, above)
    return piece_of([*markers, label | {"text": agent.name}])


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
    shape = marker("road", TRIANGLES, WORLD_FRAME, (1.0, 1.0, 1.0), _ROAD_COLOR)
    return shape | {"points": _draped(corners.reshape(-1, 2), surface, 0.0)}
