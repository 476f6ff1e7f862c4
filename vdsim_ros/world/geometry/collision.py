"""Finds the cars that touch a shape or each other.

A kernel returns how many pairs there are, and writes as many as fit: in `pairs` a number for each
(`pair_of` reads it), and in `points` where they meet.
"""

from math import floor

import numpy as np

from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.vectors import axes_of, dot, length, minus, out_of, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.agent_parts import FIXED, placed
from vdsim_ros.world.geometry.convex import boxes_apart, meet
from vdsim_ros.world.geometry.shapes import (
    STACK_SIZE,
    Indices,
    Solid,
    next_near,
    solid_of,
)

# A tire rolls over what is lower than the rest of its radius.
_FELT_RADIUS = 0.8
# Not even a wheel can pass through anything in a shorter step, so those are tested where they end.
_LONG_STEP_M = 0.15
# Odd, so that the numbers spread well in a set.
_ENTITIES = 10**12 + 39


def pair_of(number: int) -> tuple[int, int]:
    """The agent's row and the other's entity."""
    return divmod(number, _ENTITIES)


def pair_number(row: int, entity: int) -> int:
    """The inverse of `pair_of`."""
    return row * _ENTITIES + entity


@inlined
def _takes_part(hull: Record, body: Record) -> bool:
    return bool(hull.first < hull.end and not body.diverged)


@inlined
def _velocity(body: Record) -> Vector:
    return out_of(axes_of(body.base_rot_w), vector(body.base_vel_b))


@inlined
def _trail(velocity: Vector, dt: float) -> Vector:
    return times(-dt if length(velocity) * dt > _LONG_STEP_M else 0.0, velocity)


@subroutine
def _felt(part: Record, body: Record) -> Solid:
    kind, centre, axes, half = placed(part, body)
    share = 1.0 if part.wheel == FIXED else _FELT_RADIUS
    return Solid(kind, centre, axes, (share * half[0], share * half[1], half[2]))


@subroutine
def _agent_meets(
    hull: Record, parts: Table, body: Record, other: Solid, trail: Vector
) -> tuple[bool, Vector]:
    if not boxes_apart(placed(hull, body), other, trail):
        for index in range(hull.first, hull.end):
            meets, point = meet(_felt(parts[index], body), other, trail)
            if meets:
                return True, point
    return False, other.centre


@inlined
def _note(pairs: Indices, points: Floats, count: int, row: int, other: int, point: Vector) -> None:
    if count < len(pairs):
        pairs[count] = row * _ENTITIES + other
        points[count, 0], points[count, 1], points[count, 2] = point


@kernel
def touching_shapes(
    hulls: Table,
    parts: Table,
    bodies: Table,
    dt: float,
    pairs: Indices,
    points: Floats,
    shapes: Table,
    leaves: Indices,
    bounds: Floats,
) -> int:
    """A pair repeats for each shape of its entity."""
    count, stack = 0, np.empty(STACK_SIZE, np.int64)
    for row in range(len(bodies)):
        body = bodies[row]
        if not _takes_part(hulls[row], body):
            continue
        hull, trail = placed(hulls[row], body), _trail(_velocity(body), dt)
        stack[0] = 1
        index, waiting = next_near(leaves, bounds, hull, trail, stack, 1)
        while index >= 0:
            meets, point = _agent_meets(hulls[row], parts, body, solid_of(shapes[index]), trail)
            if meets:
                _note(pairs, points, count, row, shapes[index].entity, point)
                count += 1
            index, waiting = next_near(leaves, bounds, hull, trail, stack, waiting)
    return count


@kernel
def touching_agents(
    hulls: Table, parts: Table, bodies: Table, dt: float, pairs: Indices, points: Floats
) -> int:
    """The other is a later agent. Each meets the earlier ones in the grid cells around it."""
    # By row: the hull's centre, then the radius that holds it and its way.
    balls, cell_m = np.empty((len(bodies), 4)), 0.0
    for row in range(len(bodies)):
        hull = placed(hulls[row], bodies[row])
        balls[row, 0], balls[row, 1], balls[row, 2] = hull.centre
        balls[row, 3] = length(hull.half) + length(vector(bodies[row].base_vel_b)) * dt
        cell_m = max(cell_m, 2 * balls[row, 3]) if _takes_part(hulls[row], bodies[row]) else cell_m
    # Cells share buckets, which are lists linked through `before`; neighbours never share one.
    newest, before = np.empty(4 * len(bodies) + 1024, np.int64), np.empty(len(bodies), np.int64)
    for bucket in range(len(newest)):
        newest[bucket] = -1
    count = 0
    for later in range(len(bodies)):
        if not _takes_part(hulls[later], bodies[later]):
            continue
        home = (floor(balls[later, 0] / cell_m) * 331 + floor(balls[later, 1] / cell_m)) % len(
            newest
        )
        for offset in (-332, -331, -330, -1, 0, 1, 330, 331, 332):
            bucket = home + offset
            row = newest[bucket - len(newest) if bucket >= len(newest) else bucket]
            while row >= 0:
                between = minus(vector(balls[row]), vector(balls[later]))
                if dot(between, between) <= (balls[row, 3] + balls[later, 3]) ** 2:
                    meets, point = _agents_meet(hulls, parts, bodies, row, later, dt)
                    if meets:
                        _note(pairs, points, count, row, later, point)
                        count += 1
                row = before[row]
        before[later], newest[home] = newest[home], later
    return count


@subroutine
def _agents_meet(
    hulls: Table, parts: Table, bodies: Table, row: int, other: int, dt: float
) -> tuple[bool, Vector]:
    body, other_body = bodies[row], bodies[other]
    trail = _trail(minus(_velocity(body), _velocity(other_body)), dt)
    if not boxes_apart(placed(hulls[row], body), placed(hulls[other], other_body), trail):
        for index in range(hulls[other].first, hulls[other].end):
            meets, point = _agent_meets(
                hulls[row], parts, body, _felt(parts[index], other_body), trail
            )
            if meets:
                return True, point
    return False, trail
