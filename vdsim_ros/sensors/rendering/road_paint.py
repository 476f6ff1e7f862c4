"""The colour of the ground: a road along the map's line, and a faint pattern beside it."""

from math import floor, inf, sqrt

import numpy as np

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import minus, moved, times
from vdsim_ros.core.state import Vector
from vdsim_ros.scene.driving.paths import ROAD_WIDTH_M, Route

_GRASS, _CONCRETE = (0.36, 0.5, 0.29), (0.58, 0.58, 0.57)
_ASPHALT, _LINE = (0.27, 0.28, 0.3), (0.95, 0.95, 0.92)
_LINE_WIDTH_M = 0.15
_EDGE_LINE_M = ROAD_WIDTH_M / 2 - 0.25
_DASH_M, _DASH_PERIOD_M = 3.0, 8.0
_TILE_M = 2.0
_SHORTEST_SEGMENT_M = 1.0
_CELL_M = 2.0
_MOST_CELLS_ALONG = 100_000
_X, _Y, _EAST, _NORTH, _LENGTH, _ALONG = range(6)


class Road:
    """A line's segments, copied into the bucket of every grid cell in which their road lies."""

    def __init__(self, line: Route | None) -> None:
        self.segments: Floats = np.zeros((0, 6))
        self.starts: Counts = np.zeros(2, np.int32)
        self.cells_per_m = 1 / _CELL_M
        if line is None:
            return
        segments = _segments(line)
        cell_m = max(_CELL_M, segments[:, _LENGTH].sum() / _MOST_CELLS_ALONG)
        # Marks along each segment, less than a cell apart, and the cells around each mark.
        counts = (segments[:, _LENGTH] // cell_m).astype(int) + 2
        owners = np.repeat(np.arange(len(segments)), counts)
        marks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        shares = marks / (counts - 1)[owners]
        x, y, east, north, length, _ = segments[owners].T[..., None]
        reach = int(ROAD_WIDTH_M / 2 // cell_m) + 2
        steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
        column = (x + shares[:, None] * length * east) // cell_m + steps[0]
        row = (y + shares[:, None] * length * north) // cell_m + steps[1]
        dx, dy = (column + 0.5) * cell_m - x, (row + 0.5) * cell_m - y
        along = np.clip(dx * east + dy * north, 0, length)
        near = np.hypot(dx - along * east, dy - along * north) <= ROAD_WIDTH_M / 2 + 0.71 * cell_m
        count = 1 << (4 * int(near.sum())).bit_length()
        buckets = _bucket.py_func(column[near].astype(int), row[near].astype(int), count)  # type: ignore[attr-defined]
        keys = np.unique(buckets * len(segments) + owners[np.nonzero(near)[0]])
        self.segments = segments[keys % len(segments)]
        self.starts = np.searchsorted(keys // len(segments), np.arange(count + 1)).astype(np.int32)
        self.cells_per_m = 1 / cell_m


def _segments(line: Route) -> Floats:
    points = np.array([*line.points, *line.points[: line.closed]])[:, :2]
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    kept = np.union1d(np.unique(along // _SHORTEST_SEGMENT_M, return_index=True)[1], len(along) - 1)
    steps = np.diff(points[kept], axis=0)
    lengths = np.maximum(np.hypot(*steps.T), 1e-9)
    return np.column_stack([points[kept[:-1]], steps / lengths[:, None], lengths, along[kept[:-1]]])


@inlined
def _bucket(column: int, row: int, count: int) -> int:
    return (column * 73856093 + row * 19349663) & (count - 1)


@inlined
def ground_color(
    segments: Floats, starts: Counts, cells_per_m: float, x: float, y: float, blur_m: float
) -> Vector:
    """Averaged over about `blur_m`, so that far lines fade instead of flickering."""
    bucket = np.uint64(_bucket(floor(x * cells_per_m), floor(y * cells_per_m), len(starts) - 1))
    nearest, along = inf, 0.0
    for k in range(np.uint64(starts[bucket]), np.uint64(starts[bucket + np.uint64(1)])):
        dx, dy = x - segments[k, _X], y - segments[k, _Y]
        ahead = clamp(dx * segments[k, _EAST] + dy * segments[k, _NORTH], 0.0, segments[k, _LENGTH])
        squares = (dx - ahead * segments[k, _EAST]) ** 2 + (dy - ahead * segments[k, _NORTH]) ** 2
        if squares < nearest:
            nearest, along = squares, segments[k, _ALONG] + ahead
    if nearest > (ROAD_WIDTH_M / 2) ** 2:
        is_light = (floor(x / _TILE_M) + floor(y / _TILE_M)) & 1
        contrast = 0.06 * max(1.0 - 10.0 * blur_m, 0.0)
        return times(1.0 + contrast * (is_light - 0.5), _GRASS if len(segments) else _CONCRETE)
    aside = sqrt(nearest)
    is_dash = along - _DASH_PERIOD_M * floor(along / _DASH_PERIOD_M) < _DASH_M
    off_line = min(abs(aside - _EDGE_LINE_M), aside if is_dash else inf)
    covered = min(_LINE_WIDTH_M / 2 - off_line + blur_m / 2, _LINE_WIDTH_M) / blur_m
    return moved(_ASPHALT, clamp(covered, 0.0, 1.0), minus(_LINE, _ASPHALT))
