"""Takes the agents that may have hit something through their step again, as rigid bodies.

Each island of them advances conservatively: never further than the nearest gap allows, so nothing
tunnels at any speed or step. Whatever touches on the way is solved at once.
"""

from math import inf, sqrt

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.agents.car.crashes import impulses
from vdsim_ros.agents.car.crashes.manifolds import contact_points
from vdsim_ros.agents.car.crashes.proximity import (
    Agents,
    Piece,
    Proximity,
    Scenery,
    add_parts,
    add_pieces,
    add_proximities,
    grown,
    piece_of,
)
from vdsim_ros.agents.car.crashes.rigid_bodies import (
    PATH,
    SHIFT,
    fastest_speed,
    motion_of,
    move,
    rewind,
    write_impact,
    yields,
)
from vdsim_ros.core.bodies import Body, Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.vectors import UNTURNED, ZERO, cross, dot, length, minus, store, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.agent_parts import placed
from vdsim_ros.world.geometry.collision import overlapping_spheres
from vdsim_ros.world.geometry.convex import boxes_apart
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.shapes import BOX, NOBODY, Solid, next_near
from vdsim_ros.world.ground.underbody import Underbody, underbody_of

# How deep an advance may take two solids into each other.
_SINK_M = 0.003
_LEAST_REACH_M, _MOST_REACH_M = 0.01, 0.3
# Past these advances, the cars that have been struck stay where they are for the rest of the step.
_MOST_ADVANCES = 2000
# The columns of a touch: all that one pair has done in a step. Its normal, depth and closing speed
# are those of its hardest moment, and its position is weighted by the impulses.
POSITION, NORMAL, IMPULSE, DEPTH, CLOSING, _WEIGHT = 0, 3, 6, 9, 10, 11
# numba knows the type of an empty list only from an example.
_A_PIECE = Piece(0, 0, 0, Solid(BOX, ZERO, UNTURNED, ZERO), 0.0, False, 0.0, 0.0)

Touches = list[tuple[int, Floats]]
Statics = tuple[Scenery, Scenery]


@kernel
def resolve(
    rows: Indices,
    members: Table,
    agents: Agents,
    statics: Statics,
    meshes: Meshes | None,
    impacts: Table,
    dt: float,
    passed: Indices,
) -> tuple[Touches, list[int], bool]:
    """Writes the impacts on the cars among these rows. `statics` has obstacles and walls.

    Returns the touches by key, the keys that pass through, and whether any pair that is not solid
    is near.
    """
    touches, passing = [(0, np.zeros(0)) for _ in range(0)], [0 for _ in range(0)]
    seeds, may_overlap = _near_something(rows, members, agents, statics, meshes)
    if not seeds:
        return touches, passing, may_overlap
    is_free = np.zeros(len(agents.bodies), np.bool_)
    for row in rows:
        is_free[row] = members[row].is_solid and not agents.bodies[row].diverged
        if is_free[row]:
            rewind(agents.rigids[row], agents.bodies[row], dt)
    for seed in seeds:
        if is_free[seed]:
            island = _island(seed, rows, agents, is_free, dt)
            for key in _replay(island, agents, statics, meshes, dt, passed, touches):
                passing.append(key)  # noqa: PERF402 - numba compiles `extend` slowly
            for row in island:
                if agents.rigids[row].is_struck:
                    write_impact(agents.rigids[row], agents.bodies[row], impacts[row], dt)
    return touches, passing, may_overlap


@inlined
def _swept_hull(rigid: Record, body: Body, part: Record) -> tuple[Solid, Vector]:
    """A box that holds the agent however it has turned in the step, and the way back."""
    hull, alike = placed(part, body), 0.0
    for k in range(4):
        alike += rigid.quat_w[k] * body.base_quat_w[k]
    cg = (body.x, body.y, body.z)
    swing = 2 * rigid.radius * sqrt(max(1 - alike * alike, 0.0))
    return grown(hull, swing), minus(vector(rigid.pos_w), cg)


@subroutine
def _near_something(
    rows: Indices, members: Table, agents: Agents, statics: Statics, meshes: Meshes | None
) -> tuple[list[int], bool]:
    """The solid agents that may have hit something, and whether others may overlap anything."""
    seeds, may_overlap = [0 for _ in range(0)], False
    spheres, pieces = np.empty((len(agents.bodies), 4)), [_A_PIECE]
    # Taken out of their tuples here, since numba counts references at each such access.
    rigids, bodies, hulls, parts = agents
    leaves, bounds = statics[0].leaves, statics[0].bounds
    wall_leaves, wall_bounds = statics[1].leaves, statics[1].bounds
    has_obstacles, has_walls = len(statics[0].shapes) > 0, len(statics[1].shapes) > 0
    for row in rows:
        if bodies[row].diverged:
            continue
        hull, trail = _swept_hull(rigids[row], bodies[row], hulls[row])
        spheres[row, 0], spheres[row, 1], spheres[row, 2] = hull.centre
        spheres[row, 3] = length(hull.half) + length(trail)
        if (has_obstacles and next_near(leaves, bounds, hull, trail, -1) >= 0) or (
            has_walls and next_near(wall_leaves, wall_bounds, hull, trail, -1) >= 0
        ):
            car = underbody_of(hulls[row], parts, bodies[row])
            may_overlap |= _gather(pieces, statics, meshes, car, hull, trail)
            if pieces and yields(rigids[row]):
                seeds.append(row)
            elif pieces:
                may_overlap = True
    for row, other in overlapping_spheres(rows, spheres, bodies):
        hull, trail = _swept_hull(rigids[row], bodies[row], hulls[row])
        others, their_trail = _swept_hull(rigids[other], bodies[other], hulls[other])
        if not boxes_apart(hull, others, minus(trail, their_trail)):
            is_solid = members[row].is_solid and members[other].is_solid
            if is_solid and (yields(rigids[row]) or yields(rigids[other])):
                seeds.append(row)
            else:
                may_overlap = True
    return seeds, may_overlap


@subroutine
def _gather(
    pieces: list[Piece],
    statics: Statics,
    meshes: Meshes | None,
    car: Underbody,
    solid: Solid,
    trail: Vector,
) -> bool:
    pieces.clear()
    passes = False
    for scenery in statics:
        passes |= add_pieces(pieces, scenery, meshes, car, solid, trail)
    return passes


@subroutine
def _island(
    seed: int, rows: Indices, agents: Agents, is_free: NDArray[np.bool_], dt: float
) -> list[int]:
    """Takes the free agents that this one can reach within the step, or throw others against."""
    island, fastest, is_free[seed] = [seed], fastest_speed(agents.rigids[seed]), False
    done = 0
    while done < len(island):
        member, world = agents.rigids[island[done]], agents.bodies[seed].world
        for row in rows:
            if is_free[row] and agents.bodies[row].world == world:
                rigid = agents.rigids[row]
                # Nothing leaves an impact at more than twice the speed of what has hit it.
                if _clearance(member, rigid) < (2 * fastest + fastest_speed(rigid)) * dt:
                    island.append(row)
                    fastest, is_free[row] = max(fastest, fastest_speed(rigid)), False
        done += 1
    return island


@inlined
def _clearance(a: Record, b: Record) -> float:
    return float(length(minus(vector(a.pos_w), vector(b.pos_w))) - a.radius - b.radius)


@subroutine
def _replay(
    island: list[int],
    agents: Agents,
    statics: Statics,
    meshes: Meshes | None,
    dt: float,
    passed: Indices,
    touches: Touches,
) -> list[int]:
    """Takes an island through the step. Returns the keys that pass through at its end."""
    rigids, left_s, first_touch = agents.rigids, dt, len(touches)
    for _ in range(_MOST_ADVANCES):
        for row in island:
            reach = _LEAST_REACH_M + fastest_speed(rigids[row]) * left_s
            rigids[row].reach = min(reach, _MOST_REACH_M)
            store(rigids[row].motion_w[SHIFT, 0], ZERO)
            store(rigids[row].motion_w[SHIFT, 1], ZERO)
        near, passing = _proximities(island, agents, statics, meshes, passed)
        passed = np.array(passing)
        points = contact_points(near, rigids)
        impulses.solve(points, rigids)
        for point in points:
            _note_touch(point, touches, first_touch)
            for row in point.rows:
                if row != NOBODY:
                    rigids[row].is_struck = yields(rigids[row])
        seconds = min(left_s, _free_time(island, near, rigids))
        for row in island:
            move(rigids[row], SHIFT, 1.0)
            move(rigids[row], PATH, seconds)
        if left_s == 0:
            break
        left_s -= seconds
    return passing


@subroutine
def _proximities(
    island: list[int], agents: Agents, statics: Statics, meshes: Meshes | None, passed: Indices
) -> tuple[list[Proximity], list[int]]:
    """The scenery comes last, so that it has the last word on a car that is squeezed."""
    near = [Proximity(0, _A_PIECE, _A_PIECE, ZERO, ZERO, 0.0, 0.0) for _ in range(0)]
    passing, pieces, simplex = [0 for _ in range(0)], [_A_PIECE], np.empty((3, 2, 3))
    for row in island:
        rigid = agents.rigids[row]
        for other in island:
            theirs = agents.rigids[other]
            if row < other and _clearance(rigid, theirs) < rigid.reach + theirs.reach:
                pieces.clear()
                add_parts(pieces, agents, row, other)
                if pieces:
                    add_proximities(near, passing, agents, row, pieces, passed, simplex)
    for row in island:
        if yields(agents.rigids[row]):
            hull = piece_of(agents, row, agents.hulls[row])
            around = grown(hull.core, hull.skin + agents.rigids[row].reach)
            car = underbody_of(agents.hulls[row], agents.parts, agents.bodies[row])
            _gather(pieces, statics, meshes, car, around, ZERO)
            if pieces:
                add_proximities(near, passing, agents, row, pieces, passed, simplex)
    return near, passing


@subroutine
def _free_time(island: list[int], near: list[Proximity], rigids: Table) -> float:
    """For how long no body can leave its reach, and no pair can sink in."""
    seconds = inf
    for row in island:
        seconds = min(seconds, rigids[row].reach / (fastest_speed(rigids[row]) + 1e-30))
    for pair in near:
        closing = 0.0
        for row, sign in ((pair.part.row, -1.0), (pair.other.row, 1.0)):
            if row != NOBODY:
                linear, angular = motion_of(rigids[row], PATH)
                closing += sign * dot(linear, pair.normal)
                closing += length(cross(angular, pair.normal)) * rigids[row].radius
        if closing > 0:
            seconds = min(seconds, (max(pair.gap, 0.0) + min(_SINK_M, pair.distance / 3)) / closing)
    return seconds


@subroutine
def _note_touch(point: Record, touches: Touches, first: int) -> None:
    index = first
    while index < len(touches) and touches[index][0] // 2 != point.key // 2:
        index += 1
    if index == len(touches):
        touches.append((point.key, np.zeros(_WEIGHT + 1)))
    touch, weight = touches[index][1], point.impulse[0] + 1e-12
    if not touch[_WEIGHT] or point.closing > touch[CLOSING]:
        touch[DEPTH], touch[CLOSING] = max(-point.gap, 0.0), max(point.closing, 0.0)
        store(touch[NORMAL:], vector(point.directions[0]))
    touch[_WEIGHT] += weight
    for k in range(3):
        touch[POSITION + k] += (point.pos_w[k] - touch[POSITION + k]) * (weight / touch[_WEIGHT])
        for axis in range(3):
            touch[IMPULSE + k] += point.impulse[axis] * point.directions[axis, k]
