"""Sets of shapes, each under a tree of bounding boxes."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.vectors import Axes, axes_of, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part
from vdsim_ros.world.geometry.mesh_trees import Meshes

# A mesh's row holds the box around it. No row holds a triangle, which only queries return.
BOX, CYLINDER, SPHERE, MESH, TRIANGLE = range(5)
KINDS = ("box", "cylinder", "sphere", "mesh")  # as a part's `shape` names them
# A power of two, so that scaling loses nothing, and so small that a triangle's box stays flat.
APEX_SCALE = 2.0**-200
NOBODY = -1
# `owner` is the row of the agent whose part it is, or NOBODY. Shapes that count as one thing
# to touch share an `entity`, which lasts while others come and go.
SHAPE_FIELDS = [
    ("kind", "i8"),
    ("owner", "i8"),
    ("entity", "i8"),
    ("half_size", "f8", 3),
    ("pos", "f8", 3),
    ("rot", "f8", (3, 3)),
    ("color", "f8", 3),
]
SHAPE = np.dtype(SHAPE_FIELDS)

Tree = tuple[Table, Indices, Floats]


class Solid(NamedTuple):
    """A shape in a kernel's registers, within the box of `half`.

    A cylinder lies along its third axis. A triangle's longest edge is its box's side at -y, and its
    apex lies on the side at +y, where x is `half[2] / APEX_SCALE`.
    """

    kind: int
    centre: Vector
    axes: Axes
    half: Vector


@dataclass(frozen=True, eq=False)
class ShapeSet:
    """A table of shapes with its tree. It never changes, so a sample can keep it.

    The tree's root is node 1, and node k has the children 2k and 2k + 1. Leaf k is node
    `len(leaves) + k` and holds the shape `leaves[k]`, or none if that is negative.
    """

    table: Table
    leaves: Indices
    obstacles: tuple[Obstacle, ...] = ()  # by row, in a set that was made of them
    skins: tuple[tuple[Texture | None, ...], ...] = ()  # by row, in any other that has images

    @cached_property
    def tree(self) -> Tree:
        """The table, the leaves, and the lowest and the highest corner of each node's bounds."""
        bounds = np.empty((2 * len(self.leaves), 2, 3))
        _fit_bounds(self.table, self.leaves, bounds)
        return self.table, self.leaves, bounds

    @property
    def parts(self) -> tuple[Part, ...]:
        """By row, in a set that was made of obstacles."""
        return ()

    @property
    def meshes(self) -> Meshes | None:
        """None without any, so that a kernel which tests for None compiles no code for them."""
        return None

    @property
    def surfaces(self) -> Floats:
        """By row, the friction and the restitution. Each is NaN where the scene gives none."""
        return np.full((len(self.table), 2), np.nan)

    def seen(self, *, by_camera: bool) -> "ShapeSet":  # noqa: ARG002
        """What cameras see in its place, or else lidars and other range sensors."""
        return self


def leaves_in_order(count: int) -> Indices:
    """Spreads the shapes evenly over a power of two of leaves."""
    leaves = np.full(1 << max(count - 1, 0).bit_length(), -1)
    leaves[np.arange(count) * len(leaves) // max(count, 1)] = np.arange(count)
    return leaves


def leaves_by_place(centres: Floats) -> Indices:
    """Halves each node's shapes across their widest spread, a whole level at a time."""
    leaves = leaves_in_order(len(centres))
    slots, order = np.flatnonzero(leaves >= 0), np.arange(len(centres))
    for shift in range(len(leaves).bit_length() - 1, 1, -1):
        nodes, points = slots >> shift, centres[order]
        starts = np.flatnonzero(np.diff(nodes, prepend=-1))
        spread = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
        along = points[np.arange(len(points)), spread.argmax(axis=1)[nodes]]
        order = order[np.lexsort((along, nodes))]
    leaves[slots] = order
    return leaves


@inlined
def solid_of(shape: Record) -> Solid:
    """The solid in a row of a set's table."""
    return Solid(shape.kind, vector(shape.pos), axes_of(shape.rot), vector(shape.half_size))


@inlined
def put_solid(shape: Record, solid: Solid) -> None:
    """The inverse of `solid_of`."""
    shape.kind = solid.kind
    for k in range(3):
        shape.pos[k], shape.half_size[k] = solid.centre[k], solid.half[k]
        for axis in range(3):
            shape.rot[k, axis] = solid.axes[axis][k]


@inlined
def reach_along_frame(axes: Axes, half: Vector) -> Vector:
    """Half of a box's extent along each axis of the frame in which its own are given."""
    x, y, z = axes
    return (
        abs(x[0]) * half[0] + abs(y[0]) * half[1] + abs(z[0]) * half[2],
        abs(x[1]) * half[0] + abs(y[1]) * half[1] + abs(z[1]) * half[2],
        abs(x[2]) * half[0] + abs(y[2]) * half[1] + abs(z[2]) * half[2],
    )


@inlined
def next_near(leaves: Indices, bounds: Floats, solid: Solid, trail: Vector, leaf: int) -> int:
    """The tree's next leaf whose bounds meet those of a solid and its trail. -1 starts and ends."""
    reach = reach_along_frame(solid.axes, solid.half)
    node = 1 if leaf < 0 else next_branch(len(leaves) + leaf)
    while node:
        near = True
        for k in range(3):
            near &= solid.centre[k] + reach[k] + max(trail[k], 0.0) >= bounds[node, 0, k]
            near &= solid.centre[k] - reach[k] + min(trail[k], 0.0) <= bounds[node, 1, k]
        if near and node >= len(leaves):
            return node - len(leaves)
        node = 2 * node + 1 if near else next_branch(node)
    return -1


@inlined
def any_near(leaves: Indices, bounds: Floats, solid: Solid) -> bool:
    """Whether the bounds of any of the tree's leaves meet those of a solid."""
    return next_near(leaves, bounds, solid, (0.0, 0.0, 0.0), -1) >= 0


@inlined
def next_branch(node: int) -> int:
    """Where a walk that takes odd children first goes on after a node's branch; 0 at its end."""
    while node & 1 == 0:
        node >>= 1
    return node - 1


@kernel
def _fit_bounds(shapes: Table, leaves: Indices, bounds: Floats) -> None:
    for node in range(len(bounds) - 1, 0, -1):
        if node < len(leaves):
            for k in range(3):
                bounds[node, 0, k] = min(bounds[2 * node, 0, k], bounds[2 * node + 1, 0, k])
                bounds[node, 1, k] = max(bounds[2 * node, 1, k], bounds[2 * node + 1, 1, k])
        elif leaves[node - len(leaves)] < 0:
            for k in range(3):
                bounds[node, 0, k], bounds[node, 1, k] = inf, -inf
        else:
            solid = solid_of(shapes[leaves[node - len(leaves)]])
            reach = reach_along_frame(solid.axes, solid.half)
            for k in range(3):
                bounds[node, 0, k] = solid.centre[k] - reach[k]
                bounds[node, 1, k] = solid.centre[k] + reach[k]
