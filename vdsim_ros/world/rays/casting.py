"""The ray caster of lidars and cameras.

It goes through the shapes, near ones first, and tries each only on the rays of its window. A branch
of the tree whose whole window is already covered by nearer things is left out.
"""

from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table
from vdsim_ros.core.jit import inlined, long_kernel
from vdsim_ros.core.math.vectors import UNTURNED, axes_into, dot, into, minus, plus, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import ray_to_box, ray_to_cylinder, ray_to_sphere
from vdsim_ros.world.geometry.shapes import BOX, CYLINDER, MESH, Solid, Tree, solid_of
from vdsim_ros.world.rays.grid import (
    STACK_SIZE,
    RayGrid,
    Rays,
    Window,
    any_ray_reaches,
    direction,
    pose_axes,
    row_reaches,
    row_terms,
    skin_at,
    spans,
    window,
)
from vdsim_ros.world.rays.ground import cast_ground
from vdsim_ros.world.world import WorldSnapshot


class Hits(NamedTuple):
    """What the rays met, by row and column. `what` counts through the snapshot's shape sets.

    Where that is a mesh, `triangle` has the number of its triangle in that set's meshes.
    """

    distance: Floats
    what: Counts
    triangle: Counts


def cast(
    snapshot: WorldSnapshot,
    grid: RayGrid,
    pose: Floats,
    reach: float,
    own_row: int,
    *,
    by_camera: bool = False,
) -> Hits:
    """What each ray meets first within `reach`, but for the parts of the agent in `own_row`."""
    shape, surface = grid.shape, snapshot.world.surface
    hits = Hits(np.empty(shape), np.empty(shape, np.int32), np.empty(shape, np.int32))
    rays = (grid.columns, grid.rows, pose, hits.distance, hits.what)
    cast_ground(surface.table, surface.data, reach, rays)
    first = 0
    for shapes in snapshot.shape_sets(by_camera=by_camera):
        rows = _cast_shapes(shapes.tree, first, own_row, grid.table, grid.before, rays)
        if meshes := shapes.meshes:
            from vdsim_ros.world.rays.meshes import cast_meshes

            cast_meshes(
                shapes.table, meshes, rows, first, grid.table, grid.before, rays, hits.triangle
            )
        first += len(shapes.table)
    return hits


@long_kernel
def _cast_shapes(
    tree: Tree, first: int, own_row: int, grids: Table, before: Indices, rays: Rays
) -> Indices:
    """Casts at all but meshes, and returns the rows of those that rays may reach, nearest first."""
    (shapes, leaves, bounds), (_, _, pose, distance, _) = tree, rays
    grid, origin, own = grids[0], vector(pose[0]), pose_axes(pose)
    stack = np.empty(STACK_SIZE, np.int64)
    stack[0], waiting = 1, 1
    meshes, count = np.empty(len(shapes), np.int64), 0
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if node >= len(leaves):
            index = leaves[node - len(leaves)]
            if index < 0 or shapes[index].owner == own_row:
                continue
            if shapes[index].kind == MESH:
                meshes[count], count = index, count + 1
            else:
                solid = solid_of(shapes[index])
                seen = window(grid, before, origin, own, solid.centre, solid.axes, solid.half)
                _try_solid(solid, first + index, seen, rays)
            continue
        # Looking at the bounds of up to four shapes costs more than it saves.
        if 4 * node < len(leaves):
            low, high = _corner(bounds, node, 0), _corner(bounds, node, 1)
            centre, half = times(0.5, plus(low, high)), times(0.5, minus(high, low))
            seen = window(grid, before, origin, own, centre, UNTURNED, half)
            if not any_ray_reaches(seen, distance):
                continue
        swap = _gap_squared(bounds, 2 * node, origin) < _gap_squared(bounds, 2 * node + 1, origin)
        stack[waiting], stack[waiting + 1] = 2 * node + swap, 2 * node + 1 - swap
        waiting += 2
    return meshes[:count]


@inlined
def _corner(bounds: Floats, node: int, end: int) -> Vector:
    return bounds[node, end, 0], bounds[node, end, 1], bounds[node, end, 2]


@inlined
def _gap_squared(bounds: Floats, node: int, point: Vector) -> float:
    below, above = minus(_corner(bounds, node, 0), point), minus(point, _corner(bounds, node, 1))
    gap = max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)
    return dot(gap, gap)


@inlined
def _try_solid(solid: Solid, number: int, seen: Window, rays: Rays) -> None:
    columns, rows, pose, distance, _ = rays
    origin = into(solid.axes, minus(vector(pose[0]), solid.centre))
    skin = skin_at(solid.centre)
    axes, half = axes_into(solid.axes, pose_axes(pose)), plus(solid.half, (skin, skin, skin))
    for start, end in spans(seen, distance.shape[1]):
        for row in range(seen.row, seen.row_end if start < end else 0):
            if not row_reaches(distance, row, start, end, seen.near):
                continue
            terms = row_terms(rows, row, axes)
            # The same loop for each, because one that chose for each ray would compute all.
            if solid.kind == BOX:
                for column in range(start, end):
                    found = ray_to_box(origin, direction(terms, columns, column), half)
                    _keep_nearer(rays, row, column, found, number)
            elif solid.kind == CYLINDER:
                for column in range(start, end):
                    found = ray_to_cylinder(origin, direction(terms, columns, column), half)
                    _keep_nearer(rays, row, column, found, number)
            else:
                for column in range(start, end):
                    found = ray_to_sphere(origin, direction(terms, columns, column), half[0])
                    _keep_nearer(rays, row, column, found, number)


@inlined
def _keep_nearer(rays: Rays, row: int, column: int, found: float, number: int) -> None:
    _, _, _, distance, what = rays
    known, owner = distance[row, column], what[row, column]
    distance[row, column] = min(known, found)
    what[row, column] = np.int32(number) if found < known else owner
