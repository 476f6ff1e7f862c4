"""Finds how far each part of a rigid body is from the solids within its reach.

A part is a smaller core with a rounded skin. Contacts sink into the skin only, so the way between
two cores always gives a normal. Cores that do meet were put there, and pass through each other.
"""
# ruff: noqa: PERF401, SIM110 - numba compiles no generators

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.agents.car.crashes.rigid_bodies import yields
from vdsim_ros.core.bodies import Bodies, Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import axes_from, quaternion
from vdsim_ros.core.math.vectors import ZERO, length, minus, out_of, plus, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.agent_parts import FIXED
from vdsim_ros.world.geometry.collision import CONTACT_RADIUS, pair_number, pair_of
from vdsim_ros.world.geometry.convex import boxes_apart
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.separation import separation
from vdsim_ros.world.geometry.shapes import MESH, NOBODY, Solid, next_near, solid_of
from vdsim_ros.world.geometry.triangles import triangles_near
from vdsim_ros.world.ground.underbody import Underbody, is_under

KINDS = ("agent", "obstacle", "map")  # of a contact event
AGENT, OBSTACLE, MAP = range(3)
_SKIN_M = 0.02
# A tire shows just beside the body, and must not snag on another car's.
_TIRE_INSET_M = 0.01


class Scenery(NamedTuple):
    """A shape set's tree, and by row the friction and restitution, and whether it stops cars."""

    kind: int
    shapes: Table
    leaves: Indices
    bounds: Floats
    surfaces: Floats
    stops_cars: NDArray[np.bool_]


class Agents(NamedTuple):
    """The tables that have the agents' rows, and the `parts` to which their hulls lead."""

    rigids: Table
    bodies: Bodies
    hulls: Table
    parts: Table


class Piece(NamedTuple):
    """A convex solid that a car may hit. `row` is its agent's, or NOBODY."""

    kind: int
    entity: int
    row: int
    core: Solid
    skin: float
    is_wheel: bool
    friction: float
    restitution: float


class Proximity(NamedTuple):
    """A part of an agent near another piece. `point` is the part's core's nearest to it.

    `distance` lies between their cores, and `gap` between their skins. `normal` leads to the part.
    """

    key: int
    part: Piece
    other: Piece
    point: Vector
    normal: Vector
    distance: float
    gap: float


@inlined
def _key(part: Piece, other: Piece) -> int:
    """A pair's number, the other's kind, and in the lowest bit whether either is a wheel."""
    pair = len(KINDS) * pair_number(part.row, other.entity) + other.kind
    return 2 * pair + (part.is_wheel or other.is_wheel)


def pair_of_key(key: int) -> tuple[str, int, int]:
    """The other's kind, the agent's row and the other's entity."""
    number, kind = divmod(key // 2, len(KINDS))
    return KINDS[kind], *pair_of(number)


@inlined
def grown(solid: Solid, margin: float) -> Solid:
    """A box or a cylinder that is this much larger on every side."""
    return Solid(solid.kind, solid.centre, solid.axes, plus(solid.half, (margin, margin, margin)))


@subroutine
def piece_of(agents: Agents, row: int, part: Record) -> Piece:
    """A part or a hull where its rigid body now is. Wheels stand straight, since steering jumps."""
    rigid, body = agents.rigids[row], agents.bodies[row]
    axes, half = axes_from(quaternion(rigid.quat_w)), vector(part.half_size)
    offset = minus(vector(part.pos), vector(body.cg_pos_b))
    centre = plus(vector(rigid.pos_w), out_of(axes, offset))
    is_wheel = part.wheel > FIXED
    if is_wheel:
        centre = plus(centre, times(body.joint_angle[6 + part.wheel], axes[2]))
        axes, radius = (axes[0], axes[2], times(-1.0, axes[1])), CONTACT_RADIUS * half[0]
        half = (radius, radius, max(half[2] - _TIRE_INSET_M, half[2] / 2))
    skin = min(_SKIN_M, min(half) / 2)
    core = grown(Solid(part.kind, centre, axes, half), -skin)
    return Piece(AGENT, row, row, core, skin, is_wheel, rigid.friction, rigid.restitution)


@subroutine
def add_pieces(
    pieces: list[Piece],
    scenery: Scenery,
    meshes: Meshes | None,
    car: Underbody,
    solid: Solid,
    trail: Vector,
) -> bool:
    """Adds what a solid or its trail may hit. Returns whether it is near what stops no car."""
    passes = False
    leaf = next_near(scenery.leaves, scenery.bounds, solid, trail, -1)
    while leaf >= 0:
        row = scenery.leaves[leaf]
        leaf = next_near(scenery.leaves, scenery.bounds, solid, trail, leaf)
        shape, entity = solid_of(scenery.shapes[row]), scenery.shapes[row].entity
        if boxes_apart(solid, shape, trail):
            continue
        if not scenery.stops_cars[row]:
            passes = True
            continue
        surface = (0.0, False, scenery.surfaces[row, 0], scenery.surfaces[row, 1])
        if shape.kind != MESH:
            if not is_under(car, shape):
                pieces.append(Piece(scenery.kind, entity, NOBODY, shape, *surface))
        elif meshes is not None:
            for triangle in triangles_near(meshes, row, shape, solid, trail):
                if not is_under(car, triangle):
                    pieces.append(Piece(scenery.kind, entity, NOBODY, triangle, *surface))
    return passes


@subroutine
def add_parts(pieces: list[Piece], agents: Agents, row: int, other: int) -> None:
    """Adds the parts of another agent, if the two can touch within their reach."""
    own, theirs, hulls = agents.rigids[row], agents.rigids[other], agents.hulls
    if yields(own) or yields(theirs):
        hull = piece_of(agents, row, hulls[row])
        around = grown(hull.core, hull.skin + _SKIN_M + own.reach + theirs.reach)
        if not boxes_apart(around, piece_of(agents, other, hulls[other]).core, ZERO):
            for index in range(hulls[other].first, hulls[other].end):
                pieces.append(piece_of(agents, other, agents.parts[index]))


@subroutine
def add_proximities(
    found: list[Proximity],
    passing: list[int],
    agents: Agents,
    row: int,
    pieces: list[Piece],
    passed: Indices,
    simplex: Floats,
) -> None:
    """Adds how near an agent's parts are to these pieces, or the key of a pair that passes through.

    Those that `passed` before go on with it until their skins have parted too. A wheel that is
    inside something does not let the body through.
    """
    first, first_passing, hull = len(found), len(passing), agents.hulls[row]
    for index in range(hull.first, hull.end):
        part = piece_of(agents, row, agents.parts[index])
        for other in pieces:
            key, skins = _key(part, other), part.skin + other.skin
            reach = agents.rigids[row].reach + skins
            reach += agents.rigids[other.row].reach if other.row != NOBODY else 0.0
            if _passes(key, passing, first_passing):
                continue
            if boxes_apart(grown(part.core, reach), other.core, ZERO):
                continue
            way, point = separation(part.core, other.core, simplex)
            distance = length(way)
            if distance == 0 or (distance < skins and _has_passed(key, passed)):
                passing.append(key)
            elif distance < reach:
                normal = times(1 / distance, way)
                found.append(Proximity(key, part, other, point, normal, distance, distance - skins))
    kept = first
    for index in range(first, len(found)):
        if not _passes(found[index].key, passing, first_passing):
            found[kept], kept = found[index], kept + 1
    while len(found) > kept:
        found.pop()


@subroutine
def _passes(key: int, passing: list[int], first: int) -> bool:
    for index in range(first, len(passing)):
        if passing[index] == key or passing[index] == key & ~1:
            return True
    return False


@subroutine
def _has_passed(key: int, passed: Indices) -> bool:
    for other in passed:
        if other // 2 == key // 2 and other <= key:
            return True
    return False
