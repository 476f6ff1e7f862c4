"""Finds the cars that touch a shape or each other.

`cars` are their rows, in order of arrival. A kernel returns the numbers of all pairs that touch
(`pair_of` reads one), and the contacts of the pairs that are not in the sorted array `known`. Only
those are worth a normal and a depth.
"""

from math import floor
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Bodies, Body, Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.vectors import axes_of, dot, length, minus, out_of, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.agent_parts import FIXED, placed
from vdsim_ros.world.geometry.convex import boxes_apart, meet
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.penetration import Penetration, penetration
from vdsim_ros.world.geometry.shapes import MESH, Solid, next_near, solid_of
from vdsim_ros.world.geometry.triangles import triangles_near
from vdsim_ros.world.ground.underbody import is_under, underbody_of

# A tire rolls over what is lower than the rest of its radius.
CONTACT_RADIUS = 0.8
# Not even a wheel can pass through anything in a shorter step, so those are tested where they end.
_LONG_STEP_M = 0.15
# Odd, so that the numbers spread well in a set.
_ENTITIES = 10**12 + 39


class NewContact(NamedTuple):
    """Where a pair that has begun to touch meets, and how the agent has entered the other."""

    pair: int
    position: Vector
    penetration: Penetration


@inlined
def pair_number(row: int, entity: int) -> int:
    """One number for an agent's row and the other's entity."""
    return row * _ENTITIES + entity


def pair_of(number: Any) -> tuple[Any, Any]:
    """The agent's row and the other's entity, of one number or of an array."""
    return number // _ENTITIES, number % _ENTITIES


@inlined
def _velocity(body: Body) -> Vector:
    return out_of(axes_of(body.base_rot_w), vector(body.base_vel_b))


@inlined
def _trail(velocity: Vector, dt: float) -> Vector:
    return times(-dt if length(velocity) * dt > _LONG_STEP_M else 0.0, velocity)


@subroutine
def _contact_solid(part: Record, body: Body) -> Solid:
    kind, centre, axes, half = placed(part, body)
    share = 1.0 if part.wheel == FIXED else CONTACT_RADIUS
    return Solid(kind, centre, axes, (share * half[0], share * half[1], half[2]))


@subroutine
def _agent_meets(
    hull: Record, parts: Table, body: Body, other: Solid, trail: Vector
) -> tuple[bool, Vector, Solid]:
    """Whether an agent meets a solid, where, and with which of its parts."""
    if not boxes_apart(placed(hull, body), other, trail):
        for index in range(hull.first, hull.end):
            part = _contact_solid(parts[index], body)
            meets, point = meet(part, other, trail)
            if meets:
                return True, point, part
    return False, other.centre, other


@subroutine
def _is_new(pair: int, known: Indices) -> bool:
    index = np.searchsorted(known, pair)
    return bool(index == len(known) or known[index] != pair)


@kernel
def touching_shapes(
    cars: Indices,
    hulls: Table,
    parts: Table,
    bodies: Bodies,
    dt: float,
    known: Indices,
    shapes: Table,
    leaves: Indices,
    bounds: Floats,
    meshes: Meshes | None,
) -> tuple[list[int], list[NewContact]]:
    """Finds the cars that touch a set's shapes. A pair repeats for each shape of its entity."""
    pairs, new = [], []
    for row in cars:
        body = bodies[row]
        if body.diverged:
            continue
        hull, velocity = placed(hulls[row], body), _velocity(body)
        trail = _trail(velocity, dt)
        leaf = next_near(leaves, bounds, hull, trail, -1)
        while leaf >= 0:
            shape = shapes[leaves[leaf]]
            for solid in _solids(meshes, leaves[leaf], solid_of(shape), hull, trail):
                meets, point, part = _agent_meets(hulls[row], parts, body, solid, trail)
                if meets and not is_under(underbody_of(hulls[row], parts, body), solid):
                    pairs.append(pair_number(row, shape.entity))
                    if not _is_new(pairs[-1], known):
                        break
                    entered = penetration(part, solid, times(-dt, velocity))
                    new.append(NewContact(pairs[-1], point, entered))
            leaf = next_near(leaves, bounds, hull, trail, leaf)
    return pairs, new


@subroutine
def _solids(
    meshes: Meshes | None, row: int, shape: Solid, hull: Solid, trail: Vector
) -> list[Solid]:
    """A shape itself, or those of its triangles that are near a hull."""
    if meshes is not None:  # noqa: SIM102 - numba prunes only a test of its own
        if shape.kind == MESH:
            return triangles_near(meshes, row, shape, hull, trail)
    return [shape]


@kernel
def touching_agents(
    cars: Indices, hulls: Table, parts: Table, bodies: Bodies, dt: float, known: Indices
) -> tuple[list[int], list[NewContact]]:
    """Finds the cars that touch a later one of their world."""
    spheres = np.empty((len(bodies), 4))
    for row in cars:
        hull = placed(hulls[row], bodies[row])
        spheres[row, 0], spheres[row, 1], spheres[row, 2] = hull.centre
        spheres[row, 3] = length(hull.half) + length(vector(bodies[row].base_vel_b)) * dt
    pairs, new = [], []
    for row, later in overlapping_spheres(cars, spheres, bodies):
        velocity = minus(_velocity(bodies[row]), _velocity(bodies[later]))
        meets, point, a, b = _agents_meet(hulls, parts, bodies, row, later, _trail(velocity, dt))
        if meets:
            pairs.append(pair_number(row, later))
            if _is_new(pairs[-1], known):
                new.append(NewContact(pairs[-1], point, penetration(a, b, times(-dt, velocity))))
    return pairs, new


@subroutine
def overlapping_spheres(cars: Indices, spheres: Floats, bodies: Bodies) -> list[tuple[int, int]]:
    """Each car with the later ones of its world, searched in the grid cells around each.

    `spheres` has a centre and a radius by row.
    """
    cell_m = 0.0
    for row in cars:
        if not bodies[row].diverged:
            cell_m = max(cell_m, 2 * spheres[row, 3])
    # Cells share buckets, which are lists linked through `before`; neighbours never share one.
    newest, before = np.full(4 * len(bodies) + 1024, -1), np.empty(len(bodies), np.int64)
    pairs = []
    for later in cars:
        if bodies[later].diverged:
            continue
        cell = floor(spheres[later, 0] / cell_m) * 331 + floor(spheres[later, 1] / cell_m)
        world = bodies[later].world
        # Worlds often hold the same scene, and must not fill the same buckets.
        home = (cell + 7919 * int(world)) % len(newest)
        for offset in (-332, -331, -330, -1, 0, 1, 330, 331, 332):
            bucket = home + offset
            row = newest[bucket - len(newest) if bucket >= len(newest) else bucket]
            while row >= 0:
                between = minus(vector(spheres[row]), vector(spheres[later]))
                is_near = dot(between, between) <= (spheres[row, 3] + spheres[later, 3]) ** 2
                if is_near and bodies[row].world == world:
                    pairs.append((row, later))
                row = before[row]
        before[later], newest[home] = newest[home], later
    return pairs


@subroutine
def _agents_meet(
    hulls: Table, parts: Table, bodies: Bodies, row: int, other: int, trail: Vector
) -> tuple[bool, Vector, Solid, Solid]:
    """Whether two agents meet, where, and with which part of each."""
    hull = placed(hulls[other], bodies[other])
    if not boxes_apart(placed(hulls[row], bodies[row]), hull, trail):
        for index in range(hulls[other].first, hulls[other].end):
            other_part = _contact_solid(parts[index], bodies[other])
            meets, point, part = _agent_meets(hulls[row], parts, bodies[row], other_part, trail)
            if meets:
                return True, point, part, other_part
    return False, trail, hull, hull
