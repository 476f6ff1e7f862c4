"""The points at which touching solids press on each other, with what an impulse does at each."""

from math import copysign, isnan

import numpy as np

from vdsim_ros.agents.car.crashes.proximity import Piece, Proximity
from vdsim_ros.agents.car.crashes.rigid_bodies import write_response, yields
from vdsim_ros.core.bodies import Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import axes_from, quaternion
from vdsim_ros.core.math.vectors import (
    cross,
    dot,
    flattened,
    into,
    length,
    minus,
    moved,
    store,
    times,
    unit,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import nearest_point
from vdsim_ros.world.geometry.shapes import NOBODY
from vdsim_ros.world.ground.underbody import LEAST_SLOPE

# A point's three directions are the normal, a level tangent and another.
POINT = np.dtype(
    [
        ("key", "i8"),
        ("rows", "i8", 2),  # the first is pushed along the normal; the second may be NOBODY
        *record_of_floats(
            pos_w=3,
            gap=1,
            friction=1,
            restitution=1,
            directions=(3, 3),
            # By direction and body: a unit impulse and the motion from it, linear and angular.
            response=(3, 2, 2, 2, 3),
            inverse_mass=3,
            # Work of the solver
            closing=1,
            bounce=1,
            speed_before=3,
            least_impulse=1,
            impulse=3,
        ).descr,
    ]
)
# Surfaces that are nearer than this count as one: at a seam, and beside the nearest point.
_FLUSH_M = 0.001
_SAME_POINT_M = 0.01
_POINTS_PER_PAIR = 5
_PROJECTIONS = 3


@subroutine
def contact_points(near: list[Proximity], rigids: Table) -> Table:
    """For each pair that touches, its nearest point and the corners of the patch around that."""
    touching = [pair for pair in near if pair.gap < 0]
    points, count = np.zeros(_POINTS_PER_PAIR * len(touching), POINT), 0
    for pair in touching:
        normal, first = _outer_normal(pair, touching), count
        for corner in range(_POINTS_PER_PAIR):
            place, distance = pair.point, pair.distance
            if corner:
                place, distance = _patch_corner(pair, normal, corner)
            gap = distance - pair.part.skin - pair.other.skin
            place, is_new = moved(place, -pair.part.skin, normal), gap < _FLUSH_M
            for known in range(first, count):
                is_new &= length(minus(place, vector(points[known].pos_w))) > _SAME_POINT_M
            if is_new:
                count += _fill(points[count], pair, rigids, place, normal, gap)
    return points[:count]


@subroutine
def _outer_normal(pair: Proximity, touching: list[Proximity]) -> Vector:
    """A piece that lies behind a nearer one's surface has that one's normal.

    Its own would lead from a seam of the wall, at which a sliding car must not catch.
    """
    on_other, best = moved(pair.point, -pair.distance, pair.normal), pair
    for nearer in touching:
        is_same_part = nearer.part.row == pair.part.row and nearer.part.core == pair.part.core
        if is_same_part and nearer.other.row == pair.other.row and nearer.gap < best.gap:
            height = nearer.distance + dot(minus(on_other, nearer.point), nearer.normal)
            if height < _FLUSH_M:
                best = nearer
    return best.normal


@subroutine
def _patch_corner(pair: Proximity, normal: Vector, corner: int) -> tuple[Vector, float]:
    """From a corner of the part's leading face, a point of it over the other, and how far."""
    core = pair.part.core
    x, y, z = into(core.axes, normal)
    face = 0 if abs(x) >= max(abs(y), abs(z)) else 1 if abs(y) >= abs(z) else 2
    signs = (-copysign(1.0, (x, y, z)[face]), 1.0 - 2 * (corner & 1), 1.0 - (corner & 2))
    place = on_other = core.centre
    for k in range(3):
        axis = (face + k) % 3
        place = moved(place, signs[k] * core.half[axis], core.axes[axis])
    for _ in range(_PROJECTIONS):
        on_other = nearest_point(pair.other.core, place)
        place = nearest_point(core, on_other)
    return place, length(minus(place, on_other))


@inlined
def _mixed(own: float, others: float, pair: Proximity, rigids: Table) -> float:
    """Two cars meet halfway, and an obstacle's own value wins over a car's."""
    if pair.other.row == NOBODY:
        return own if isnan(others) else others
    return (own + others) / (yields(rigids[pair.part.row]) + yields(rigids[pair.other.row]))


@inlined
def _can_lift(piece: Piece, rigids: Table) -> bool:
    return piece.row != NOBODY and rigids[piece.row].inverse_mass[2, 2] > 0


@subroutine
def _fill(
    point: Record, pair: Proximity, rigids: Table, place: Vector, normal: Vector, gap: float
) -> bool:
    """Returns False if neither body could give way along the normal."""
    part, other = pair.part, pair.other
    forward, _, up = axes_from(quaternion(rigids[part.row].quat_w))
    level, can_lift = flattened(normal, up), _can_lift(part, rigids) or _can_lift(other, rigids)
    is_steep = length(level) > LEAST_SLOPE
    if not (is_steep or can_lift):
        return False
    # A car does not climb an obstacle, so a kerb's edge holds a wheel as a chock does.
    if is_steep and (part.is_wheel or other.is_wheel or not can_lift):
        normal, gap = unit(level), gap / length(level)
    along = unit(cross(up if is_steep else forward, normal))
    directions = (normal, along, cross(normal, along))
    point.key, point.gap, point.rows[0], point.rows[1] = pair.key, gap, part.row, other.row
    point.friction = _mixed(part.friction, other.friction, pair, rigids)
    point.restitution = _mixed(part.restitution, other.restitution, pair, rigids)
    store(point.pos_w, place)
    for axis in range(3 if can_lift else 2):
        store(point.directions[axis], directions[axis])
        for side in range(1 if other.row == NOBODY else 2):
            rigid, direction = rigids[point.rows[side]], times(1.0 - 2 * side, directions[axis])
            out = point.response[axis, side]
            point.inverse_mass[axis] += write_response(rigid, place, direction, out)
    return True
