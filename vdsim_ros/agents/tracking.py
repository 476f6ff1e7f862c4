"""Where each agent is along its route, and how far from it."""

from collections.abc import Mapping
from math import hypot, inf, nan, sqrt

import numpy as np

from vdsim_ros.agents.laps import LAP_IN_PROGRESS, LAP_RESULTS, count_laps, start_lap
from vdsim_ros.core.bodies import Bodies, Body, Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import Pool
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.model import BODY_FIELDS, ORDER_FIELDS, Agent

# From one point of a route to the next. `start` and `next_stop` are distances along the route,
# and `speed` is NaN where the agent's own applies.
SEGMENT = record_of_floats(x=1, y=1, dir_x=1, dir_y=1, length=1, start=1, speed=1, next_stop=1)
TRACK = np.dtype(
    [(name, "i8") for name in ("first", "count", "closed", "has_stops", "segment")]
    + [(name, "f8") for name in ("lap_length", "along", "error", "searched_x", "searched_y")]
    + [(name, "f8") for name in ("wheelbase", *LAP_IN_PROGRESS, *LAP_RESULTS)]
)
# Farther from its route than this, an agent may be nearer another stretch of it.
_LOST_M = 5.0
_SEARCH_AGAIN_M = 1.0
# At a crossing, a branch at right angles to the agent's heading counts as this much farther.
_HEADING_PENALTY_M = 2.0


class Routes(System):
    """Follows each agent along its own route, or else along the map's driving line."""

    phases = (Phase.SENSE,)
    tables = {"tracks": TRACK}
    saved = ("segments",)
    agent_fields = BODY_FIELDS + ORDER_FIELDS
    add_fields = ORDER_FIELDS
    tracks: Table

    def setup(self) -> None:
        self.segments = Pool(SEGMENT)

    def add(self, row: int, agent: Agent) -> None:
        track = self.tracks[row]
        track["error"] = track["first_lap"] = track["best_lap"] = nan
        if route := agent.route or self.engine.scene.driving_line:
            track["first"] = first = self.segments.share(route, lambda: _segments(route), row)
            track["count"] = count = len(route.points) - (not route.closed)
            track["lap_length"] = self.segments.table["length"][first : first + count].sum()
            track["closed"], track["has_stops"] = route.closed, bool(route.stops)

    def place(self, placements: Mapping[int, Placement]) -> None:
        segments, bodies = self.segments.table, self.engine.bodies
        for row in placements:
            track, agent, own = self.tracks[row], self.agents[row], slice(row, row + 1)
            track["wheelbase"] = agent.model.wheelbase
            if track["count"]:
                for name in LAP_IN_PROGRESS:
                    track[name] = 0.0
                follow_routes(self.tracks[own], segments, bodies[own], 0.0, 0.0)

    def step(self, _phase: Phase) -> None:
        if len(segments := self.segments.table) and (engine := self.engine).steps:
            follow_routes(self.tracks, segments, engine.bodies, engine.time, self.dt)

    def shift_clock(self, steps: int, _seconds: float) -> None:
        rows = list(self.agents)
        self.tracks["lap_start"][rows] += steps * self.engine.scene.timing.dt_ns * 1e-9


def _segments(route: Route) -> Table:
    points = np.array(route.points)
    steps = np.roll(points[:, :2], -1, axis=0) - points[:, :2]
    table = np.zeros(len(points), SEGMENT)
    table["x"], table["y"], table["speed"] = *points.T[:2], _speeds(route, points[:, 2])
    table["length"] = lengths = np.hypot(*steps.T)
    table["start"] = np.cumsum(lengths) - lengths
    stops = table["start"][list(route.stops)]
    after_last = stops[0] + lengths.sum() if route.closed and route.stops else inf
    table["next_stop"] = np.append(stops, after_last)[stops.searchsorted(table["start"], "right")]
    table = table if route.closed else table[:-1]
    table["dir_x"], table["dir_y"] = steps[: len(table)].T / table["length"]
    return table


def _speeds(route: Route, of_points: Floats) -> Floats:
    """A segment has the speed of its first point or, if that is a stop, of its second."""
    speeds, stops = np.where(of_points, of_points, nan), list(route.stops)
    speeds[stops] = 0.0
    speeds[stops] = np.roll(speeds, -1)[stops]
    return speeds


@kernel
def follow_routes(tracks: Table, segments: Table, bodies: Bodies, time: float, dt: float) -> None:
    """Updates each track after a step. With a time of 0, it starts where its body is."""
    for row in range(len(tracks)):
        if tracks[row].count and not bodies[row].diverged:
            _follow(tracks[row], segments, bodies[row], time, dt)


@subroutine
def _follow(track: Record, segments: Table, body: Body, time: float, dt: float) -> None:
    """Updates a track after a step. It looks only nearby, so it keeps its branch at a crossing."""
    if time > 0:
        _move_to(track, segments, body, _nearest_nearby(track, segments, body))
    moved = hypot(body.x - track.searched_x, body.y - track.searched_y)
    if time == 0 or (track.error > _LOST_M and moved > _SEARCH_AGAIN_M):
        track.searched_x, track.searched_y = body.x, body.y
        _move_to(track, segments, body, _nearest_anywhere(track, segments, body, time == 0))
    if time == 0:
        start_lap(track, body)
    else:
        count_laps(track, body, time, dt)


@inlined
def point_ahead(track: Record, segments: Table, distance: float) -> tuple[float, float, float]:
    """The x, y and speed of the route, this far ahead. An open one goes straight on."""
    index = track.segment
    segment = segments[track.first + index]
    rest = track.along - segment.start + distance
    if track.closed:
        rest -= max(distance - track.lap_length / 2, 0.0)
    while rest > segment.length and (track.closed or index < track.count - 1):
        rest -= segment.length
        index = (index + 1) % track.count
        segment = segments[track.first + index]
    return segment.x + rest * segment.dir_x, segment.y + rest * segment.dir_y, segment.speed


@inlined
def _projection(segment: Record, body: Body) -> tuple[float, float]:
    """How far along the segment its nearest point lies, and how far the body is from that."""
    dx, dy = body.x - segment.x, body.y - segment.y
    along = clamp(dx * segment.dir_x + dy * segment.dir_y, 0.0, segment.length)
    dx -= along * segment.dir_x
    dy -= along * segment.dir_y
    return along, sqrt(dx * dx + dy * dy)


@inlined
def _move_to(track: Record, segments: Table, body: Body, index: int) -> None:
    segment = segments[track.first + index]
    along, track.error = _projection(segment, body)
    track.segment, track.along = index, segment.start + along


@inlined
def _nearest_nearby(track: Record, segments: Table, body: Body) -> int:
    best: int = track.segment
    least = _projection(segments[track.first + best], body)[1]
    window = 1.0 + 2 * min(least, _LOST_M)
    for direction in (1, -1):
        index, covered = track.segment, 0.0
        while covered < min(window, track.lap_length / 2):
            if not (track.closed or 0 <= index + direction < track.count):
                break
            index = (index + direction) % track.count
            segment = segments[track.first + index]
            distance = _projection(segment, body)[1]
            # The margin keeps a route that doubles back on itself from flipping sides.
            if distance < least - 1e-9:
                best, least, covered = index, distance, 0.0
            else:
                covered += segment.length
    return best


@inlined
def _nearest_anywhere(track: Record, segments: Table, body: Body, by_heading: bool) -> int:
    best, least = 0, inf
    for index in range(track.count):
        segment = segments[track.first + index]
        cost = _projection(segment, body)[1]
        if by_heading:
            aligned = segment.dir_x * body.base_rot_w[0, 0] + segment.dir_y * body.base_rot_w[1, 0]
            cost += _HEADING_PENALTY_M * (1.0 - aligned)
        if cost < least - 1e-9:
            best, least = index, cost
    return best
