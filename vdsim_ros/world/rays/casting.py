"""The ray caster of lidars and cameras.

It goes through the shapes, near ones first, and tries each only on the rays of its window. A branch
of the tree whose whole window is already covered by nearer things is left out.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table
from vdsim_ros.core.jit import inlined, long_kernel
from vdsim_ros.core.math.vectors import axes_into, dot, into, minus, plus, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import ray_to_box, ray_to_cylinder
from vdsim_ros.world.geometry.shapes import BOX, Solid, Tree, solid_of
from vdsim_ros.world.rays.grid import RayGrid, Rays, Window, direction, pose_axes, row_terms, window
from vdsim_ros.world.rays.ground import cast_ground
from vdsim_ros.world.world import WorldSnapshot

# Seals the joints between walls, and lets a ray along the ground meet what stands on it.
_SKIN_M = 1e-10
# Far from the origin, rounding opens joints by up to this share of a coordinate.
_ROUNDING = 1e-15
# No tree is deeper, so a walk never holds more nodes than this.
_STACK_SIZE = 64
_WORLD_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Hits(NamedTuple):
    """What the rays met, by row and column. `what` counts through the snapshot's shape sets."""

    distance: Floats
    what: Counts


def cast(snapshot: WorldSnapshot, grid: RayGrid, pose: Floats, reach: float, own_row: int) -> Hits:
    """What each ray meets first within `reach`, but for the parts of the agent in `own_row`."""
    hits = Hits(np.empty(grid.shape), np.empty(grid.shape, np.int32))
    surface, rays = snapshot.world.surface, (grid.columns, grid.rows, pose, *hits)
    cast_ground(surface.table, surface.data, reach, rays)
    first = 0
    for shapes in snapshot.shape_sets:
        _cast_shapes(shapes.tree, first, own_row, grid.table, grid.before, rays)
        first += len(shapes.table)
    return hits


@long_kernel
def _cast_shapes(
    tree: Tree, first: int, own_row: int, grids: Table, before: Indices, rays: Rays
) -> None:
    (shapes, leaves, bounds), (_, _, pose, distance, _) = tree, rays
    grid, origin, own = grids[0], vector(pose[0]), pose_axes(pose)
    stack = np.empty(_STACK_SIZE, np.int64)
    stack[0], waiting = 1, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if node >= len(leaves):
            index = leaves[node - len(leaves)]
            if index >= 0 and shapes[index].owner != own_row:
                solid = solid_of(shapes[index])
                seen = window(grid, before, origin, own, solid.centre, solid.axes, solid.half)
                _try_solid(solid, first + index, seen, rays)
            continue
        # Looking at the bounds of up to four shapes costs more than it saves.
        if 4 * node < len(leaves):
            low, high = _corner(bounds, node, 0), _corner(bounds, node, 1)
            centre, half = times(0.5, plus(low, high)), times(0.5, minus(high, low))
            seen = window(grid, before, origin, own, centre, _WORLD_AXES, half)
            if not _any_ray_reaches(seen, distance):
                continue
        swap = _gap_squared(bounds, 2 * node, origin) < _gap_squared(bounds, 2 * node + 1, origin)
        stack[waiting], stack[waiting + 1] = 2 * node + swap, 2 * node + 1 - swap
        waiting += 2


@inlined
def _corner(bounds: Floats, node: int, end: int) -> Vector:
    return bounds[node, end, 0], bounds[node, end, 1], bounds[node, end, 2]


@inlined
def _gap_squared(bounds: Floats, node: int, point: Vector) -> float:
    below, above = minus(_corner(bounds, node, 0), point), minus(point, _corner(bounds, node, 1))
    gap = max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)
    return dot(gap, gap)


@inlined
def _spans(seen: Window, count: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The window's columns up to the last, and those past it. Unsigned, so that loops vectorise."""
    # In whole fours, since a vector of rays costs what one does.
    end = min(seen.column + (seen.column_end - seen.column + 3 & -4), count)
    wrapped = min(max(seen.column_end - count, 0), seen.column)
    first, second = (uint64(seen.column), uint64(end)), (uint64(0), uint64(wrapped))
    return first, second  # type: ignore[return-value]


@inlined
def _row_reaches(distance: Floats, row: int, start: int, end: int, near: float) -> bool:
    # Counting vectorises, and stopping at the first would not.
    reaching = 0
    for column in range(start, end):
        reaching += distance[row, column] > near
    return reaching > 0


@inlined
def _any_ray_reaches(seen: Window, distance: Floats) -> bool:
    for start, end in _spans(seen, distance.shape[1]):
        # A lidar's upper rows are the likeliest to be open.
        for row in range(seen.row_end - 1 if start < end else -1, seen.row - 1, -1):
            if _row_reaches(distance, row, start, end, seen.near):
                return True
    return False


@inlined
def _try_solid(solid: Solid, number: int, seen: Window, rays: Rays) -> None:
    columns, rows, pose, distance, _ = rays
    origin = into(solid.axes, minus(vector(pose[0]), solid.centre))
    skin = max(_SKIN_M, _ROUNDING * (abs(solid.centre[0]) + abs(solid.centre[1])))
    axes, half = axes_into(solid.axes, pose_axes(pose)), plus(solid.half, (skin, skin, skin))
    for start, end in _spans(seen, distance.shape[1]):
        for row in range(seen.row, seen.row_end if start < end else 0):
            if not _row_reaches(distance, row, start, end, seen.near):
                continue
            terms = row_terms(rows, row, axes)
            # The same loop twice, because one that chose for each ray would compute both.
            if solid.kind == BOX:
                for column in range(start, end):
                    found = ray_to_box(origin, direction(terms, columns, column), half)
                    _keep_nearer(rays, row, column, found, number)
            else:
                for column in range(start, end):
                    found = ray_to_cylinder(origin, direction(terms, columns, column), half)
                    _keep_nearer(rays, row, column, found, number)


@inlined
def _keep_nearer(rays: Rays, row: int, column: int, found: float, number: int) -> None:
    _, _, _, distance, what = rays
    known, owner = distance[row, column], what[row, column]
    distance[row, column] = min(known, found)
    what[row, column] = np.int32(number) if found < known else owner
