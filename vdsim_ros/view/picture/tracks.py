"""Where the agents have been, and the routes that AMRs mean to take."""

from collections import deque
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.messages.types import PATH_TYPE
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.view.fleet import Fleet
from vdsim_ros.view.link import Feed, Link
from vdsim_ros.view.picture.canvas import Canvas, Lines, rgb_of, segments
from vdsim_ros.world.geometry.agent_shape import paint

ROUTE_COLOR = (20, 160, 70)
_TRAIL_POINTS, _MOST_SEGMENTS, _POINT_S = 120, 4000, 0.1
_LIFT_M, _LONGEST_GAP_S = 0.06, 1.0
# No agent drives this much farther than its speed allows; it has been moved.
_JUMP_M = 1.0
_MOST_ROUTES = 30


def route_points(path: Any) -> Floats:
    """x and y of a Path."""
    return np.reshape([(p.pose.position.x, p.pose.position.y) for p in path.poses], (-1, 2))


class Trails:
    """A large fleet gets short ones."""

    def __init__(self, canvas: Canvas, fleet: Fleet) -> None:
        self._fleet, self._lines = fleet, Lines(canvas, 3.0)
        length = min(_TRAIL_POINTS, _MOST_SEGMENTS // max(len(fleet.agents), 1) + 2)
        self._points: deque[Floats] = deque(maxlen=length)
        self._paints = np.reshape([rgb_of(paint(agent)) for agent in fleet.agents], (-1, 1, 3))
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
            self._lines.show(np.zeros((0, 2, 3)), ())
            return
        points = np.array(self._points)
        ends = np.stack([points[:-1], points[1:]], axis=2)
        has_length = np.linalg.norm(ends[:, :, 1] - ends[:, :, 0], axis=2) > 1e-3
        self._lines.show(ends[has_length], np.broadcast_to(self._paints, ends.shape)[has_length])

    def remove(self) -> None:
        self._lines.remove()


class Routes:
    """Of the first AMRs that drive themselves."""

    def __init__(self, canvas: Canvas, link: Link, fleet: Fleet, floor_z: float) -> None:
        navigators = [agent for agent in fleet.agents if agent.amr and agent.internal][
            :_MOST_ROUTES
        ]
        self._routes = {
            Feed(link, topic_name(a, "route"), PATH_TYPE): np.zeros((0, 2, 3)) for a in navigators
        }
        self._lines, self._z = Lines(canvas, 2.5), floor_z + _LIFT_M / 2

    def update(self, shown: bool) -> None:
        new = {feed: path for feed in self._routes if shown and (path := feed.new())}
        for feed, path in new.items():
            self._routes[feed] = segments(np.insert(route_points(path), 2, self._z, axis=1))
        if new or not shown:
            self._lines.show(
                np.vstack([np.zeros((0, 2, 3)), *(self._routes.values() if shown else ())]),
                ROUTE_COLOR,
            )

    def remove(self) -> None:
        self._lines.remove()
