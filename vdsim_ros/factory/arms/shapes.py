"""The tubes that an arm is made of, and what they touch."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats, Indices, Table
from vdsim_ros.core.jit import kernel, subroutine
from vdsim_ros.core.math.vectors import ZERO, axes_of, minus, out_of, plus, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.factory.arms.kinematics import Chain, composed, origin_of
from vdsim_ros.scene.factory.arms import JOINTS, ArmKeys
from vdsim_ros.world.geometry.convex import meet
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.penetration import penetration
from vdsim_ros.world.geometry.primitives import support_point
from vdsim_ros.world.geometry.shapes import (
    CYLINDER,
    MESH,
    NOBODY,
    SHAPE_FIELDS,
    ShapeSet,
    Solid,
    next_near,
    reach_along_frame,
    solid_of,
)
from vdsim_ros.world.geometry.triangles import triangles_near

# `frame` is the arm's in which it lies: 0 for the base, then the links, then the tool.
PIECE = np.dtype([*SHAPE_FIELDS, ("frame", "i8")])
_HUB_COLOR, _TOOL_COLOR = (0.25, 0.27, 0.3), (0.1, 0.1, 0.1)
_TOOL_RADIUS_M = 0.03
# A tool lies on its cargo, and that on a belt, without either being a contact.
_ALLOWED_M = 0.003


class Hit(NamedTuple):
    """A contact with the shape in this `row` of a set. `normal` points away from that shape."""

    row: int
    position: Vector
    normal: Vector
    depth: float


def pieces_of(keys: ArmKeys, chain: Chain) -> Table:
    """An arm's tubes, of which the base's comes first."""
    joints, color = keys.model.joints, keys.model.color
    origins = chain.offsets[:, :3, 3]
    tubes = [(0, np.zeros(3), origins[0] + (0, 0, 1e-3), 1.15 * joints[0].radius, _HUB_COLOR)]
    for k, joint in enumerate(joints):
        points = np.array([np.zeros(3), *joint.via, *([origins[k + 1]] if k + 1 < JOINTS else [])])
        tubes += [(k + 1, start, end, joint.radius, color) for start, end in pairwise(points)]
        along = chain.axes[k] * 1.1 * joint.radius
        # The first hub would reach below the base.
        for index, point in enumerate(points[: 1 + len(joint.via)] if k else ()):
            paint = color if index else _HUB_COLOR
            tubes.append((k + 1, point - along, point + along, 1.08 * joint.radius, paint))
    flange = np.array([0, 0, -keys.tool_length])
    tubes.append((JOINTS + 1, flange, np.zeros(3), _TOOL_RADIUS_M, _TOOL_COLOR))
    return np.array([_tube(*tube) for tube in tubes if (tube[1] != tube[2]).any()], PIECE)


def _tube(frame: int, start: Floats, end: Floats, radius: float, color: Vector) -> tuple[Any, ...]:
    length = np.linalg.norm(end - start)
    z = (end - start) / length
    x = np.cross(np.eye(3)[np.abs(z).argmin()], z)
    x /= np.linalg.norm(x)
    rot = np.column_stack([x, np.cross(z, x), z])
    return CYLINDER, NOBODY, 0, (radius, radius, length / 2), (start + end) / 2, rot, color, frame


@kernel
def place_pieces(pieces: Table, frames_w: Floats, shapes: Table) -> None:
    """Writes the pieces' poses in the world into `shapes`."""
    for index in range(len(pieces)):
        piece, shape = pieces[index], shapes[index]
        frame = frames_w[piece.frame]
        centre = plus(origin_of(frame), out_of(axes_of(frame), vector(piece.pos)))
        axes = composed(axes_of(frame), axes_of(piece.rot))
        for k in range(3):
            shape.pos[k] = centre[k]
            for axis in range(3):
                shape.rot[k, axis] = axes[axis][k]


def hits(own: Table, others: ShapeSet, but_entity: int = NOBODY) -> list[Hit]:
    """The first contact of these shapes with each entity of a set."""
    return _hits(own, *others.tree, others.meshes, but_entity) if len(others.table) else []


@kernel
def first_below(own: Table, floor_z: float) -> tuple[int, float]:
    """The row of the first of these shapes that reaches into the floor, or -1, and its depth."""
    for index in range(len(own)):
        solid = solid_of(own[index])
        if solid.centre[2] - reach_along_frame(solid.axes, solid.half)[2] < floor_z - _ALLOWED_M:
            lowest = solid.centre[2] + support_point(solid, (0.0, 0.0, -1.0))[2]
            return index, max(floor_z - lowest, 0.0)
    return -1, 0.0


@kernel
def _hits(
    own: Table,
    shapes: Table,
    leaves: Indices,
    bounds: Floats,
    meshes: Meshes | None,
    but_entity: int,
) -> list[Hit]:
    found, skipped = [], [but_entity]
    for shape in own:
        kind, centre, axes, half = solid_of(shape)
        allowed = (_ALLOWED_M, _ALLOWED_M, min(_ALLOWED_M, half[2] / 2))
        shrunk = Solid(kind, centre, axes, minus(half, allowed))
        leaf = next_near(leaves, bounds, shrunk, ZERO, -1)
        while leaf >= 0:
            other = shapes[leaves[leaf]]
            if other.entity not in skipped:
                solid = _piece_met(meshes, leaves[leaf], solid_of(other), shrunk)
                touches, point = meet(shrunk, solid, ZERO)
                touches &= solid.kind != MESH
                if touches:
                    normal, depth, _ = penetration(solid_of(shape), solid, ZERO)
                    found.append(Hit(leaves[leaf], point, normal, depth))
                    skipped.append(other.entity)
            leaf = next_near(leaves, bounds, shrunk, ZERO, leaf)
    return found


@subroutine
def _piece_met(meshes: Meshes | None, row: int, other: Solid, own: Solid) -> Solid:
    """The first of a mesh's triangles that `own` meets, or else the other solid itself."""
    if meshes is None:
        return other
    if other.kind == MESH:
        for triangle in triangles_near(meshes, row, other, own, ZERO):
            if meet(own, triangle, ZERO)[0]:
                return triangle
    return other
