"""Where each agent is along its route: progress, cross-track error and laps."""

from collections.abc import Sequence
from math import hypot, inf, nan, sqrt

import numpy as np

from vdsim_ros.core.bodies import Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.trig import clamp
from vdsim_ros.scene.paths import Route

# From one point of a route to the next. `start` is the distance along the route.
SEGMENT = record_of_floats(x=1, y=1, dir_x=1, dir_y=1, length=1, start=1, speed=1)
TRACK = np.dtype(
    [(name, "i8") for name in ("first", "count", "closed", "segment", "laps")]
    + [(name, "f8") for name in ("lap_length", "along", "error", "progress", "lap_start")]
    + [(name, "f8") for name in ("first_lap", "best_lap", "searched_x", "searched_y")]
)
# Farther from its route than this, an agent may be nearer another stretch of it.
_LOST_M = 5.0
_SEARCH_AGAIN_M = 1.0
# An open route counts as driven this near its end.
_ARRIVED_M = 0.5
# At a crossing, a branch at right angles to the agent's heading counts as this much farther.
_HEADING_PENALTY_M = 2.0


def build_tracks(routes: Sequence[Route | None]) -> tuple[Table, Table]:
    """One track per agent, and the segments of their routes."""
    tracks = np.zeros(len(routes), TRACK)
    for name in ("error", "first_lap", "best_lap"):
        tracks[name] = nan
    tables = [np.zeros(0, SEGMENT)]
    spans: dict[int, tuple[int, int, float]] = {}
    for track, route in zip(tracks, routes, strict=True):
        if route is None:
            continue
        if id(route) not in spans:
            table = _segments(route)
            spans[id(route)] = (sum(map(len, tables)), len(table), table["length"].sum())
            tables.append(table)
        track["first"], track["count"], track["lap_length"] = spans[id(route)]
        track["closed"] = route.closed
    return tracks, np.concatenate(tables)


def _segments(route: Route) -> Table:
    points = np.array(route.points)
    steps = np.roll(points[:, :2], -1, axis=0) - points[:, :2]
    table = np.zeros(len(points), SEGMENT)
    table["x"], table["y"], table["speed"] = points.T
    table["length"] = lengths = np.hypot(*steps.T)
    table["start"] = np.cumsum(lengths) - lengths
    table = table if route.closed else table[:-1]
    table["dir_x"], table["dir_y"] = steps[: len(table)].T / table["length"]
    return table


@subroutine
def follow(track: Record, segments: Table, body: Record, time: float, dt: float) -> None:
    """Updates a track after a step. It looks only nearby, so it keeps its branch at a crossing."""
    if time > 0:
        before = track.along
        _move_to(track, segments, body, _nearest_nearby(track, segments, body))
        half = track.lap_length / 2
        if track.closed:
            _add_progress(track, (track.along - before + half) % track.lap_length - half, time, dt)
        elif before < track.lap_length - _ARRIVED_M <= track.along and track.laps == 0:
            track.laps = 1
            track.first_lap = track.best_lap = time - track.lap_start
    moved = hypot(body.x - track.searched_x, body.y - track.searched_y)
    if time == 0 or (track.error > _LOST_M and moved > _SEARCH_AGAIN_M):
        track.searched_x, track.searched_y = body.x, body.y
        _move_to(track, segments, body, _nearest_anywhere(track, segments, body, time == 0))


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
def _projection(segment: Record, body: Record) -> tuple[float, float]:
    """How far along the segment its nearest point lies, and how far the body is from that."""
    dx, dy = body.x - segment.x, body.y - segment.y
    along = clamp(dx * segment.dir_x + dy * segment.dir_y, 0.0, segment.length)
    dx -= along * segment.dir_x
    dy -= along * segment.dir_y
    return along, sqrt(dx * dx + dy * dy)


@inlined
def _move_to(track: Record, segments: Table, body: Record, index: int) -> None:
    segment = segments[track.first + index]
    along, track.error = _projection(segment, body)
    track.segment, track.along = index, segment.start + along


@inlined
def _nearest_nearby(track: Record, segments: Table, body: Record) -> int:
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
def _nearest_anywhere(track: Record, segments: Table, body: Record, by_heading: bool) -> int:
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


@inlined
def _add_progress(track: Record, distance: float, time: float, dt: float) -> None:
    track.progress += distance
    past_line = track.progress - (track.laps + 1) * track.lap_length
    if past_line >= 0:
        crossed = time - dt * past_line / distance
        lap = crossed - track.lap_start
        if track.laps == 0:
            track.first_lap = track.best_lap = lap
        track.best_lap = min(track.best_lap, lap)
        track.lap_start = crossed
        track.laps += 1
