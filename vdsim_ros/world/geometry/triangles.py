"""Finds the triangles of a mesh that are near a solid, and makes each a convex solid."""

from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.vectors import (
    axes_into,
    cross,
    dot,
    into,
    length,
    minus,
    moved,
    out_of,
    plus,
    times,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.convex import boxes_apart
from vdsim_ros.world.geometry.mesh_trees import LEAF_SIZE, Meshes
from vdsim_ros.world.geometry.shapes import (
    APEX_SCALE,
    TRIANGLE,
    Solid,
    next_branch,
    reach_along_frame,
)

Corners = tuple[Vector, Vector, Vector]
# A narrower triangle has no normal to speak of, and its neighbours cover it.
_NARROWEST_M = 1e-9


@inlined
def scaled_corners(meshes: Meshes, instance: Record, number: int) -> Corners:
    """A triangle's corners in the frame of its mesh's row, in the order of its file."""
    c, (x, y, z) = meshes.corners, (instance.scale[0], instance.scale[1], instance.scale[2])
    return (
        (c[number, 0, 0] * x, c[number, 0, 1] * y, c[number, 0, 2] * z),
        (c[number, 1, 0] * x, c[number, 1, 1] * y, c[number, 1, 2] * z),
        (c[number, 2, 0] * x, c[number, 2, 1] * y, c[number, 2, 2] * z),
    )


@inlined
def node_box(meshes: Meshes, instance: Record, node: int) -> tuple[Vector, Vector]:
    """The centre and half size of a tree's node in the frame of its row. Empty is below zero."""
    b, k, s = meshes.boxes, instance.first_node + node, instance.scale
    centre = b[k, 0, 0] * s[0], b[k, 0, 1] * s[1], b[k, 0, 2] * s[2]
    return centre, (b[k, 1, 0] * abs(s[0]), b[k, 1, 1] * abs(s[1]), b[k, 1, 2] * abs(s[2]))


@inlined
def leaf_triangles(instance: Record, node: int) -> tuple[int, int]:
    """The numbers of a leaf's triangles, from the first to before the second."""
    start = instance.first_triangle + (node - instance.leaves) * LEAF_SIZE
    return start, min(start + LEAF_SIZE, instance.first_triangle + instance.triangles)


@subroutine
def triangles_near(
    meshes: Meshes, row: int, mesh: Solid, solid: Solid, trail: Vector
) -> list[Solid]:
    """The triangles that a solid or its trail may meet, in the world.

    `mesh` is the solid in this row of the set. A triangle's third axis points out of the mesh.
    """
    instance, found = meshes.instances[row], []
    axes, way = axes_into(mesh.axes, solid.axes), times(0.5, into(mesh.axes, trail))
    middle = plus(into(mesh.axes, minus(solid.centre, mesh.centre)), way)
    reach = plus(reach_along_frame(axes, solid.half), (abs(way[0]), abs(way[1]), abs(way[2])))
    is_mirrored = instance.scale[0] * instance.scale[1] * instance.scale[2] < 0
    node = 1
    while node:
        centre, half = node_box(meshes, instance, node)
        near = half[0] >= 0
        for k in range(3):
            near &= abs(centre[k] - middle[k]) <= half[k] + reach[k]
        if near and node >= instance.leaves:
            start, end = leaf_triangles(instance, node)
            for number in range(start, end):
                a, b, c = scaled_corners(meshes, instance, number)
                flat = triangle_solid(a, c, b) if is_mirrored else triangle_solid(a, b, c)
                x, y, z = flat.axes
                turned = out_of(mesh.axes, x), out_of(mesh.axes, y), out_of(mesh.axes, z)
                place = plus(mesh.centre, out_of(mesh.axes, flat.centre))
                triangle = Solid(TRIANGLE, place, turned, flat.half)
                if flat.half[1] > _NARROWEST_M and not boxes_apart(solid, triangle, trail):
                    found.append(triangle)
        node = 2 * node + 1 if near and node < instance.leaves else next_branch(node)
    return found


@subroutine
def triangle_solid(a: Vector, b: Vector, c: Vector) -> Solid:
    """The triangle with these corners, which run anticlockwise about its third axis."""
    ab, bc, ca = length(minus(b, a)), length(minus(c, b)), length(minus(a, c))
    if bc > max(ab, ca):
        a, b, c = b, c, a
    elif ca > ab:
        a, b, c = c, a, b
    base = max(ab, bc, ca)
    x, to_apex = times(1.0 / base, minus(b, a)), minus(c, a)
    normal = cross(x, to_apex)
    height = length(normal)
    z = times(1.0 / height, normal)
    y = cross(z, x)
    half = (base / 2, height / 2, (dot(to_apex, x) - base / 2) * APEX_SCALE)
    return Solid(TRIANGLE, moved(moved(a, half[0], x), half[1], y), (x, y, z), half)


@inlined
def corners_of(triangle: Solid) -> Corners:
    """The inverse of `triangle_solid`, from the start of the longest edge."""
    (x, y, _), half = triangle.axes, triangle.half
    foot, top = moved(triangle.centre, -half[1], y), moved(triangle.centre, half[1], y)
    return moved(foot, -half[0], x), moved(foot, half[0], x), moved(top, half[2] / APEX_SCALE, x)
