"""A sensor's rays, as a grid from one point, and the part of that grid that a box can cover."""

from math import copysign, sqrt
from typing import NamedTuple

import numpy as np
from numpy import uint64

from vdsim_ros.core.bodies import Counts, Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.vectors import Axes, axes_into, into, length, minus, moved, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.shapes import reach_along_frame

# What kernels take of a cast: a grid's columns and rows, its pose, and each ray's distance and hit.
Rays = tuple[Floats, Floats, Floats, Floats, Counts]
# What a ray hit, if it is not a shape's number.
NOTHING, GROUND = -2, -1
_COLUMNS, _ROWS = range(2)
_BINS = 4096
# Keeps a ray that grazes a box within its window, whatever the rounding.
_MARGIN_M = 1e-6
# Seals the joints between walls, and lets a ray along the ground meet what stands on it.
_SKIN_M = 1e-10
# Far from the origin, rounding opens joints by up to this share of a coordinate.
_ROUNDING = 1e-15
# No tree is deeper, so a walk never holds more nodes than this.
STACK_SIZE = 64
_GRID = np.dtype([("pinhole", "i8"), ("least_run", "f8"), ("low", "f8", 2), ("scale", "f8", 2)])


class RayGrid:
    """The directions of a sensor's rays, by row and column.

    Ray (r, c) leads along (rows[0, r] columns[0, c], rows[0, r] columns[1, c], rows[1, r]).
    Columns turn from x toward y, and rows from the plane of those two toward z. A distance counts
    in these vectors, so it is a range for unit ones, and a depth for a pinhole's, whose x is 1.
    """

    def __init__(self, columns: Floats, rows: Floats, *, pinhole: bool) -> None:
        self.columns, self.rows = np.ascontiguousarray(columns), np.ascontiguousarray(rows)
        self.table: Table = np.zeros(1, _GRID)
        self.table["pinhole"] = pinhole
        longest = np.hypot(rows[0] * np.hypot(*columns).max(), rows[1])
        self.table["least_run"] = (rows[0] / longest).min()
        # By axis and by bin of `_pseudo_angle`, how many rays lie in the bins before it.
        self.before: Indices = np.empty((2, _BINS + 3), np.int64)
        for axis, (x, y) in enumerate((columns, rows)):
            share = y / (np.abs(x) + np.abs(y))
            angles = np.where(x >= 0, share, np.copysign(2.0, y) - share)
            scale = (_BINS - 1) / max(angles[-1] - angles[0], 1e-6)
            low = angles[0] - 1.5 / scale
            self.table["low"][0, axis], self.table["scale"][0, axis] = low, scale
            bins = np.floor((angles - low) * scale)
            self.before[axis] = np.searchsorted(bins, np.arange(_BINS + 3))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape[1], self.columns.shape[1]


def angular_grid(azimuths: Floats, elevations: Floats) -> RayGrid:
    """Unit rays at these angles, each of which must rise."""
    columns, rows = (np.stack([np.cos(a), np.sin(a)]) for a in (azimuths, elevations))
    return RayGrid(columns, rows, pinhole=False)


class Window(NamedTuple):
    """The rays that can meet a box. Ends are exclusive; the columns may go round past the last.

    None of these rays meets the box before `near`.
    """

    near: float
    row: int
    row_end: int
    column: int
    column_end: int


@inlined
def pose_axes(pose: Floats) -> Axes:
    """A pose is four rows in the world: where the rays start, and the grid's x, y and z."""
    return vector(pose[1]), vector(pose[2]), vector(pose[3])


@inlined
def row_terms(rows: Floats, row: int, axes: Axes) -> Axes:
    """What `direction` needs of one row, given the grid's axes in any frame."""
    return times(rows[0, row], axes[0]), times(rows[0, row], axes[1]), times(rows[1, row], axes[2])


@inlined
def direction(terms: Axes, columns: Floats, column: int) -> Vector:
    """The direction of the ray in one column of a row."""
    return moved(moved(terms[2], columns[0, column], terms[0]), columns[1, column], terms[1])


@inlined
def window(
    grid: Record,
    before: Indices,
    origin: Vector,
    own: Axes,
    centre: Vector,
    axes: Axes,
    half: Vector,
) -> Window:
    """The window of a box, for rays that start at `origin` in the axes `own`."""
    half = (half[0] + _MARGIN_M, half[1] + _MARGIN_M, half[2] + _MARGIN_M)
    offset = minus(centre, origin)
    x, y, z = into(axes, offset)
    outside = max(abs(x) - half[0], 0.0), max(abs(y) - half[1], 0.0), max(abs(z) - half[2], 0.0)
    gap = length(outside)
    middle, edges = into(own, offset), axes_into(own, axes)
    reach = reach_along_frame(edges, half)
    # A row's slope is z over the run: x for a pinhole, and else the distance from the z axis.
    if grid.pinhole:
        near = run_low = max(middle[0] - reach[0], gap * grid.least_run)
        run_high = middle[0] + reach[0]
    else:
        x, y = max(abs(middle[0]) - reach[0], 0.0), max(abs(middle[1]) - reach[1], 0.0)
        near, run_low = gap, max(sqrt(x * x + y * y), gap * grid.least_run)
        run_high = sqrt((abs(middle[0]) + reach[0]) ** 2 + (abs(middle[1]) + reach[1]) ** 2)
    low, high = middle[2] - reach[2], middle[2] + reach[2]
    low = _pseudo_angle(run_low if low < 0 else run_high, low)
    high = _pseudo_angle(run_low if high > 0 else run_high, high)
    row, row_end = before[_ROWS, _bin(grid, _ROWS, low)], before[_ROWS, _bin(grid, _ROWS, high) + 1]
    if not (run_high >= run_low and row < row_end):
        return Window(near, 0, 0, 0, 0)
    # Seen along z, the box lies in a rectangle that faces the sensor, near corners outermost.
    x, y, count = middle[0], middle[1], before[_COLUMNS, -1]
    ahead, aside = x * x + y * y, 0.0
    for k in range(3):
        ahead -= half[k] * abs(x * edges[k][0] + y * edges[k][1])
        aside += half[k] * abs(x * edges[k][1] - y * edges[k][0])
    if not ahead > 0:
        return Window(near, row, row_end, 0, count)
    first = _pseudo_angle(x * ahead + y * aside, y * ahead - x * aside)
    last = _pseudo_angle(x * ahead - y * aside, y * ahead + x * aside)
    column = before[_COLUMNS, _bin(grid, _COLUMNS, first)]
    column_end = before[_COLUMNS, _bin(grid, _COLUMNS, last) + 1] + (count if last < first else 0)
    return Window(near, row, row_end, column, column_end)


@inlined
def spans(seen: Window, count: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The window's columns up to the last, and those past it. Unsigned, so that loops vectorise."""
    # In whole fours, since a vector of rays costs what one does.
    end = min(seen.column + (seen.column_end - seen.column + 3 & -4), count)
    wrapped = min(max(seen.column_end - count, 0), seen.column)
    first, second = (uint64(seen.column), uint64(end)), (uint64(0), uint64(wrapped))
    return first, second  # type: ignore[return-value]


@inlined
def row_reaches(distance: Floats, row: int, start: int, end: int, near: float) -> bool:
    """Whether any of these rays gets further than `near`."""
    # Counting vectorises, and stopping at the first would not.
    reaching = 0
    for column in range(start, end):
        reaching += distance[row, column] > near
    return reaching > 0


@inlined
def any_ray_reaches(seen: Window, distance: Floats) -> bool:
    """Whether any ray of a window gets as far as its box."""
    for start, end in spans(seen, distance.shape[1]):
        # A lidar's upper rows are the likeliest to be open.
        for row in range(seen.row_end - 1 if start < end else -1, seen.row - 1, -1):
            if row_reaches(distance, row, start, end, seen.near):
                return True
    return False


@inlined
def skin_at(place: Vector) -> float:
    """How much larger a shape at this place is to rays."""
    return max(_SKIN_M, _ROUNDING * (abs(place[0]) + abs(place[1])))


@inlined
def _pseudo_angle(x: float, y: float) -> float:
    """A number that rises from -2 to 2 with the angle of (x, y), and costs far less."""
    share = y / (abs(x) + abs(y) + 1e-300)
    return share if x >= 0 else copysign(2.0, y) - share


@inlined
def _bin(grid: Record, axis: int, angle: float) -> int:
    position = (angle - grid.low[axis]) * grid.scale[axis]
    return int(min(position if position > 0 else 0.0, _BINS + 1.0))
