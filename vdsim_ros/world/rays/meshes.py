"""Casts a grid of rays at meshes: each tree from near to far, and each triangle on its window."""

from math import copysign, inf

import numpy as np

from vdsim_ros.core.bodies import Counts, Indices, Record, Table
from vdsim_ros.core.jit import inlined, long_kernel
from vdsim_ros.core.math.vectors import (
    UNTURNED,
    Axes,
    axes_into,
    cross,
    dot,
    into,
    length,
    minus,
    plus,
    times,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.shapes import solid_of
from vdsim_ros.world.geometry.triangles import Corners, leaf_triangles, node_box, scaled_corners
from vdsim_ros.world.rays.grid import (
    STACK_SIZE,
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

# Trying a leaf's triangles on this many rays costs less than finding a window for each.
_FEW_RAYS = 12
# In skins: a triangle that is narrower, or whose plane passes nearer to the sensor, is a line.
_LEAST_WIDTH = 100.0


@long_kernel
def cast_meshes(
    shapes: Table,
    meshes: Meshes,
    rows: Indices,
    first: int,
    grids: Table,
    before: Indices,
    rays: Rays,
    triangles: Counts,
) -> None:
    """Casts at the meshes in these rows of a set, and notes in `triangles` which each ray meets."""
    grid, pose, distance = grids[0], rays[2], rays[3]
    stack = np.empty(STACK_SIZE, np.int64)
    for row in rows:
        # All is done in the mesh's frame, where numbers are small wherever the mesh lies.
        solid, instance = solid_of(shapes[row]), meshes.instances[row]
        origin = into(solid.axes, minus(vector(pose[0]), solid.centre))
        axes, skin = axes_into(solid.axes, pose_axes(pose)), skin_at(solid.centre)
        stack[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            centre, half = node_box(meshes, instance, node)
            if half[0] < 0:
                continue
            seen = window(grid, before, origin, axes, centre, UNTURNED, half)
            if not any_ray_reaches(seen, distance):
                continue
            if node < instance.leaves:
                even = _gap_squared(meshes, instance, 2 * node, origin)
                swap = even < _gap_squared(meshes, instance, 2 * node + 1, origin)
                stack[waiting], stack[waiting + 1] = 2 * node + swap, 2 * node + 1 - swap
                waiting += 2
                continue
            is_wide = (seen.row_end - seen.row) * (seen.column_end - seen.column) > _FEW_RAYS
            start, end = leaf_triangles(instance, node)
            for number in range(start, end):
                a, b, c = scaled_corners(meshes, instance, number)
                if is_wide:
                    centre, half = _box_around(a, b, c)
                    seen = window(grid, before, origin, axes, centre, UNTURNED, half)
                corners = minus(a, origin), minus(b, origin), minus(c, origin)
                _try_triangle(corners, axes, skin, seen, (first + row, number), rays, triangles)


@inlined
def _gap_squared(meshes: Meshes, instance: Record, node: int, point: Vector) -> float:
    centre, half = node_box(meshes, instance, node)
    x, y, z = minus(point, centre)
    gap = max(abs(x) - half[0], 0.0), max(abs(y) - half[1], 0.0), max(abs(z) - half[2], 0.0)
    return dot(gap, gap)


@inlined
def _box_around(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    high = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
    return times(0.5, plus(low, high)), times(0.5, minus(high, low))


@inlined
def _try_triangle(
    corners: Corners,
    axes: Axes,
    skin: float,
    seen: Window,
    numbers: tuple[int, int],
    rays: Rays,
    triangles: Counts,
) -> None:
    """A ray meets a triangle, from either side, if it is within the planes through its edges.

    Each edge is moved out by the skin, so that no ray slips between neighbours.
    """
    columns, rows, _, distance, what = rays
    a, b, c = corners
    ab, bc, ca = minus(b, a), minus(c, b), minus(a, c)
    normal, slack = cross(ab, bc), (-skin * length(ab), -skin * length(bc), -skin * length(ca))
    level, area = dot(normal, a), length(normal)
    if not (area > -_LEAST_WIDTH * min(slack) and abs(level) > _LEAST_WIDTH * skin * area):
        return
    side = copysign(1.0, level)
    planes = times(side, cross(a, ab)), times(side, cross(b, bc)), times(side, cross(c, ca))
    # In these axes, a ray's components say how far it is within each plane.
    edge_axes, nearing = axes_into(planes, axes), times(1.0 / level, into(axes, normal))
    shape, triangle = np.int32(numbers[0]), np.int32(numbers[1])
    for start, end in spans(seen, distance.shape[1]):
        for row in range(seen.row, seen.row_end if start < end else 0):
            if not row_reaches(distance, row, start, end, seen.near):
                continue
            terms = row_terms(rows, row, edge_axes)
            x, y, z = (
                rows[0, row] * nearing[0],
                rows[0, row] * nearing[1],
                rows[1, row] * nearing[2],
            )
            for column in range(start, end):
                u, v, w = direction(terms, columns, column)
                ahead = 1.0 / (z + columns[0, column] * x + columns[1, column] * y)
                is_within = (u >= slack[0]) & (v >= slack[1]) & (w >= slack[2]) & (ahead > 0)
                found, known = ahead if is_within else inf, distance[row, column]
                owner, known_triangle = what[row, column], triangles[row, column]
                distance[row, column] = min(known, found)
                what[row, column] = shape if found < known else owner
                triangles[row, column] = triangle if found < known else known_triangle
