"""Where the agents have been, and the routes that AMRs mean to take."""

from collections import deque
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.messages.types import PATH_TYPE
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.view.fleet import FleetState
from vdsim_ros.view.picture.canvas import Canvas, Lines, rgb_of, segments
from vdsim_ros.view.ros_client import RosClient, Subscription

ROUTE_COLOR = (20, 160, 70)
_TRAIL_POINTS, _MOST_SEGMENTS, _POINT_S = 120, 4000, 0.1
_LIFT_M, _LONGEST_GAP_S = 0.06, 1.0
# No agent drives this much farther than its speed allows; it has been moved.
_JUMP_M = 1.0
_MOST_ROUTES = 30


def route_points(path: Any) -> Floats:
    """The x and y of a Path's poses."""
    return np.reshape([(p.pose.position.x, p.pose.position.y) for p in path.poses], (-1, 2))


class TrailDisplay:
    """The agents' trails. A large fleet gets short ones."""

    def __init__(self, canvas: Canvas, fleet: FleetState) -> None:
        self._fleet, self._lines = fleet, Lines(canvas, 3.0)
        length = min(_TRAIL_POINTS, _MOST_SEGMENTS // max(len(fleet.agents), 1) + 2)
        self._points: deque[Floats] = deque(maxlen=length)
        self._colors = np.reshape([rgb_of(agent.color) for agent in fleet.agents], (-1, 1, 3))
        self._time = 0.0

    def record(self) -> None:
        fleet, gap_s = self._fleet, self._fleet.time - self._time
        if not 0 <= gap_s <= _LONGEST_GAP_S:
            self._points.clear()
        if (self._points and gap_s < _POINT_S) or not fleet.agents:
            return
        self._time, now = fleet.time, fleet.bases().then(np.array([0, 0, _LIFT_M])).pos
        if self._points:
            reach = 2 * np.hypot(fleet.field("vx"), fleet.field("vy")) * gap_s + _JUMP_M
            moved = np.linalg.norm(now - self._points[-1], axis=1) > reach
            for earlier in self._points if moved.any() else ():
                earlier[moved] = now[moved]
        self._points.append(now)

    def update(self, shown: bool) -> None:
        if not (shown and self._points):
            self._lines.show([])
            return
        points = np.array(self._points)
        ends = np.stack([points[:-1], points[1:]], axis=2)
        has_length = np.linalg.norm(ends[:, :, 1] - ends[:, :, 0], axis=2) > 1e-3
        colors = np.broadcast_to(self._colors, ends.shape)
        self._lines.show([(ends[has_length], colors[has_length])])


class RouteDisplay:
    """The routes of the first AMRs that drive themselves."""

    def __init__(self, canvas: Canvas, ros: RosClient, fleet: FleetState, floor_z: float) -> None:
        topics = [topic_name(a, "route") for a in fleet.agents if a.navigates]
        self._sources = [Subscription(ros, topic, PATH_TYPE) for topic in topics[:_MOST_ROUTES]]
        self._routes: dict[Subscription, Floats] = {}
        self._lines, self._z = Lines(canvas, 2.5), floor_z + _LIFT_M / 2

    def update(self, shown: bool) -> None:
        new = {source: path for source in self._sources if shown and (path := source.new())}
        for source, path in new.items():
            self._routes[source] = segments(np.insert(route_points(path), 2, self._z, axis=1))
        if new or not shown:
            self._lines.show((route, ROUTE_COLOR) for route in self._routes.values() if shown)
