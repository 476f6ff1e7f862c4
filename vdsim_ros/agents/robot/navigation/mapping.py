"""Enters a sensor's ranges or depths in a robot's map."""

from collections.abc import Sequence
from math import atan2, ceil, cos, floor, hypot, inf, pi, sin, sqrt
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.agents.robot.navigation.grid import (
    FREE,
    HEIGHT,
    HEIGHT_UNIT_M,
    OCCUPIED,
    UNSEEN,
    X_HIGH,
    X_LOW,
    Y_HIGH,
    Y_LOW,
    Grid,
    cell_of,
    is_within,
    lower_around,
    mark_stale,
    refresh_clearance,
)
from vdsim_ros.core.bodies import Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.vectors import (
    Axes,
    axes_of,
    dot,
    into,
    length,
    minus,
    moved,
    out_of,
    plus,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.sensors.sensor_type import RayPattern, SensorType

MAPPING_RANGE_M = 10.0
# Hits are mapped from this height up to this far over the robot.
_LOWEST_M, _HEAD_ROOM_M = 0.02, 0.05
_MOST_COLUMNS, MOST_PIXELS_ACROSS, _MOST_ROWS = 720, 160, 60
# A place is empty when every ray near it goes on this much further.
_SEEN_THROUGH_M = 0.15
_PLANE_M = 0.06
_AROUND_PEER_M = 0.06
# A cell's box grows in steps of this many 255ths, so that noise soon stops changing it.
_SPAN_STEP = 16
# A sensor's RayPattern, thinned to the rays that are mapped, and its mount.
_PATTERN = record_of_floats(
    pinhole=1, wraps=1, first=2, step=2, reach=1, highest=1, pos_b=3, rot_b=(3, 3)
)


class Floor(NamedTuple):
    """The plane from which a robot measures heights, and how far the ground may rise over it.

    From `flat_m` around `point`, it may rise by `slope`. One scan cannot tell that from a wall.
    """

    point: Vector = (0.0, 0.0, 0.0)
    up: Vector = (0.0, 0.0, 1.0)
    slope: float = 0.0
    flat_m: float = 0.0


_LEVEL = Floor()


class MapUpdater:
    """Maps one sensor. `hits` holds the obstacles of its last sample, as rows of x, y and z."""

    def __init__(self, sensor: SensorType, rays: RayPattern, highest_m: float) -> None:
        """What is higher than `highest_m` is no obstacle."""
        self.sensor, self.rays = sensor, rays
        self.hits: Floats = np.zeros((0, 3))
        most = MOST_PIXELS_ACROSS if rays.pinhole else _MOST_COLUMNS
        self._strides = (ceil(rays.columns / most), ceil(rays.rows / _MOST_ROWS))
        step, reach = np.multiply(rays.step, self._strides), min(rays.range_max, MAPPING_RANGE_M)
        mount = (sensor.pos, euler2mat(*sensor.rpy))
        values = (rays.pinhole, rays.wraps, rays.first, step, reach, highest_m, *mount)
        self._pattern: Table = np.array([values], _PATTERN)

    def look(
        self,
        grid: Grid,
        sample: Any,
        pos_w: Floats,
        rot_w: Floats,
        peers: Floats,
        ground: Floor = _LEVEL,
    ) -> bool:
        """Maps a sample taken with base_link at this pose. Returns whether a cell was freed.

        Hits on `peers`, which are rows of x, y and radius, are not mapped.
        """
        distances = self.sensor.distances(sample).reshape(self.rays.rows, self.rays.columns)
        used = distances[:: self._strides[1], :: self._strides[0]]
        self.hits, cleared = _look(
            self._pattern, used.astype(float), pos_w, rot_w, peers, ground, grid
        )
        return cleared


def map_updaters(sensors: Sequence[SensorType], top_m: float) -> list[MapUpdater]:
    """An updater for each sensor that offers distances, on a robot that is `top_m` high."""
    highest_m = max([top_m, *(sensor.pos[2] for sensor in sensors)]) + _HEAD_ROOM_M
    return [MapUpdater(s, rays, highest_m) for s in sensors if (rays := s.ray_pattern)]


@kernel
def _look(
    patterns: Table,
    distances: Floats,
    pos_w: Floats,
    rot_w: Floats,
    peers: Floats,
    ground: Floor,
    grid: Grid,
) -> tuple[Floats, bool]:
    pattern, base = patterns[0], axes_of(rot_w)
    origin, mount = plus(vector(pos_w), out_of(base, vector(pattern.pos_b))), axes_of(pattern.rot_b)
    axes = (out_of(base, mount[0]), out_of(base, mount[1]), out_of(base, mount[2]))
    cleared = _clear(pattern, distances, origin, axes, ground, grid)
    hits, count, states = np.empty((distances.size, 3)), 0, grid.states
    for column in range(distances.shape[1]):
        across = pattern.first[0] + column * pattern.step[0]
        x, y = (1.0, across) if pattern.pinhole else (cos(across), sin(across))
        # How far this column shows the floor plan open, and which way.
        open_m, blocked_m, way = 0.0, inf, (0.0, 0.0, 0.0)
        last_m, last_height = inf, 0.0
        for row in range(distances.shape[0]):
            up, found = pattern.first[1] + row * pattern.step[1], distances[row, column]
            run, rise = (1.0, up) if pattern.pinhole or not up else (cos(up), sin(up))
            ray = out_of(axes, (run * x, run * y, rise))
            reach, flat = pattern.reach / length(ray), hypot(ray[0], ray[1])
            point = moved(origin, min(max(found, 0.0), reach), ray)
            height = dot(ground.up, minus(point, ground.point))
            if height <= pattern.highest and min(found, reach) * flat > open_m:
                open_m, way = min(found, reach) * flat, (ray[0] / flat, ray[1] / flat, 0.0)
            if not 0 < found < reach:
                continue
            lowest = _LOWEST_M
            if ground.slope:
                away_m = hypot(point[0] - ground.point[0], point[1] - ground.point[1])
                # Two hits, one steeply over the other, are on a wall however far they are.
                if abs(height - last_height) < _LOWEST_M + 2 * ground.slope * abs(away_m - last_m):
                    lowest += ground.slope * max(away_m - ground.flat_m, 0.0)
                last_m, last_height = away_m, height
            if lowest < height <= pattern.highest:
                hits[count, 0], hits[count, 1], hits[count, 2] = point
                count, blocked_m = count + 1, min(blocked_m, found * flat)
                if not _is_on_peer(peers, point):
                    _occupy(grid, point, height)
        for k in range(int(min(open_m, blocked_m) / grid.cell_m)):
            along = moved(origin, k * grid.cell_m, way)
            j, i = cell_of(grid, along[0], along[1])
            if is_within(states, j, i) and states[j, i] == UNSEEN:
                states[j, i] = FREE
    if cleared:
        refresh_clearance(grid)
    return hits[:count], cleared


@inlined
def _is_on_peer(peers: Floats, point: Vector) -> bool:
    for k in range(len(peers)):
        squares = (point[0] - peers[k, 0]) ** 2 + (point[1] - peers[k, 1]) ** 2
        if squares < (peers[k, 2] + _AROUND_PEER_M) ** 2:
            return True
    return False


@inlined
def _occupy(grid: Grid, point: Vector, height: float) -> None:
    states, spans = grid.states, grid.spans
    row, column = cell_of(grid, point[0], point[1])
    if not is_within(states, row, column):
        return
    is_new = changed = states[row, column] != OCCUPIED
    states[row, column] = OCCUPIED
    spans[row, column, HEIGHT] = min(height / HEIGHT_UNIT_M + 0.5, 255)
    x = (point[0] - grid.west) / grid.cell_m - column
    y = (point[1] - grid.south) / grid.cell_m - row
    for low, high, share in ((X_LOW, X_HIGH, x), (Y_LOW, Y_HIGH, y)):
        below = int(255 * share) // _SPAN_STEP * _SPAN_STEP
        if is_new or below < spans[row, column, low]:
            spans[row, column, low], changed = below, True
        if is_new or 255 * share > spans[row, column, high]:
            spans[row, column, high], changed = min(below + _SPAN_STEP, 255), True
    if changed:
        lower_around(grid, row, column)


@subroutine
def _clear(
    pattern: Record, distances: Floats, origin: Vector, axes: Axes, ground: Floor, grid: Grid
) -> bool:
    """Frees each cell whose hit this sensor should see again and sees through.

    A ray that merely crosses a cell proves nothing: it may graze a wall, or pass under a beam.
    """
    south, west = cell_of(grid, origin[0] - pattern.reach, origin[1] - pattern.reach)
    cells, cleared = int(2 * pattern.reach / grid.cell_m), False
    states, spans = grid.states, grid.spans
    east = max(min(west + cells, states.shape[1]), 0)
    for row in range(max(south, 0), min(south + cells, states.shape[0])):
        for column in range(np.uint64(max(west, 0)), np.uint64(east)):
            if states[row, column] != OCCUPIED:
                continue
            x = column + (spans[row, column, X_LOW] / 510 + spans[row, column, X_HIGH] / 510)
            y = row + (spans[row, column, Y_LOW] / 510 + spans[row, column, Y_HIGH] / 510)
            x, y = grid.west + x * grid.cell_m, grid.south + y * grid.cell_m
            height = spans[row, column, HEIGHT] * HEIGHT_UNIT_M
            place = (
                x,
                y,
                (height - dot(ground.up, minus((x, y, 0.0), ground.point))) / ground.up[2],
            )
            if _is_seen_through(pattern, distances, into(axes, minus(place, origin)), grid.cell_m):
                states[row, column], cleared = FREE, True
                mark_stale(grid, row, np.int64(column))  # type: ignore[arg-type]
    return cleared


@inlined
def _is_seen_through(pattern: Record, distances: Floats, place: Vector, cell_m: float) -> bool:
    x, y, z = place
    rows, columns = distances.shape
    run = x if pattern.pinhole else sqrt(x * x + y * y)
    distance = x if pattern.pinhole else length(place)
    if run < cell_m or length(place) + _SEEN_THROUGH_M > pattern.reach:
        return False
    is_planar = rows == 1 and not pattern.pinhole
    up = z / run if pattern.pinhole or is_planar else atan2(z, run)
    row = 0.0 if is_planar else (up - pattern.first[1]) / pattern.step[1]
    if (is_planar and abs(z) > _PLANE_M) or not 0 <= row <= rows - 1:
        return False
    column = ((y / x if pattern.pinhole else atan2(y, x)) - pattern.first[0]) / pattern.step[0]
    half = min(0.7 * cell_m / run, pi / 4) / abs(pattern.step[0])
    first, last = floor(column - half), ceil(column + half)
    if not (pattern.wraps or (first >= 0 and last < columns)):
        return False
    for j in range(floor(row), ceil(row) + 1):
        for i in range(first, last + 1):
            if not distances[j, i - columns if i >= columns else i] > distance + _SEEN_THROUGH_M:
                return False
    return True
