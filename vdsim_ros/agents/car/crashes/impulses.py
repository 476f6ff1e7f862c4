"""Solves contact points by sequential impulses, with Coulomb's friction and Poisson's rebound."""

from math import hypot, sqrt

from vdsim_ros.agents.car.crashes.rigid_bodies import PATH, SHIFT, VELOCITY
from vdsim_ros.core.bodies import Record, Table
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.world.geometry.shapes import NOBODY

_MOST_SWEEPS = 100
_SETTLED = 1e-7  # m/s, or m of a shift
# Any slower, and nothing rebounds, so that a car which presses on a wall rests there.
_LEAST_BOUNCE_M_S = 0.2
# A resting contact stays this deep, so that it is found again in the next step.
_RESTING_DEPTH_M = 0.0005


@inlined
def _speed(point: Record, rigids: Table, motion: int, axis: int) -> float:
    """Of the first body against the second, along one of the point's directions."""
    speed = 0.0
    for side in range(1 if point.rows[1] == NOBODY else 2):
        rigid = rigids[point.rows[side]]
        for part in range(2):
            for k in range(3):
                speed += point.response[axis, side, 0, part, k] * rigid.motion_w[motion, part, k]
    return speed


@inlined
def _set_impulse(point: Record, rigids: Table, motion: int, axis: int, impulse: float) -> float:
    """Returns by how much that changes the point's speed."""
    change, point.impulse[axis] = impulse - point.impulse[axis], impulse
    for side in range(1 if point.rows[1] == NOBODY else 2):
        rigid = rigids[point.rows[side]]
        for part in range(2):
            for k in range(3):
                rigid.motion_w[motion, part, k] += change * point.response[axis, side, 1, part, k]
    return float(abs(change) * point.inverse_mass[axis])


@subroutine
def solve(points: Table, rigids: Table) -> None:
    """Fills the three motions of the bodies. The points keep the impulses on their velocities."""
    for point in points:
        point.closing = -_speed(point, rigids, VELOCITY, 0)
        # What the car has gained in this very step is a push, and no impact.
        arriving = min(point.closing, -2 * _speed(point, rigids, PATH, 0) - point.closing)
        if arriving > _LEAST_BOUNCE_M_S:
            point.bounce = point.restitution * arriving / point.closing
    for motion in (SHIFT, PATH, VELOCITY):
        for point in points:
            point.least_impulse = 0.0
            for axis in range(3):
                point.impulse[axis] = 0.0
                point.speed_before[axis] = _speed(point, rigids, motion, axis)
        _relax(points, rigids, motion)
        if motion != SHIFT and _rebound(points, rigids, motion):
            _relax(points, rigids, motion)


@subroutine
def _relax(points: Table, rigids: Table, motion: int) -> None:
    """Projected Gauss-Seidel: until no point closes, and each sticks or slides at its limit."""
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for point in points:
            wanted = -point.gap - _RESTING_DEPTH_M if motion == SHIFT else 0.0
            lacking = (wanted - _speed(point, rigids, motion, 0)) / point.inverse_mass[0]
            pressing = max(point.impulse[0] + lacking, point.least_impulse)
            largest = max(largest, _set_impulse(point, rigids, motion, 0, pressing))
            if motion == SHIFT:
                continue
            # One mass for both tangents, or friction would not oppose the slip.
            mass = 1 / (point.inverse_mass[1] + point.inverse_mass[2])
            along = point.impulse[1] - mass * _speed(point, rigids, motion, 1)
            across = point.impulse[2] - mass * _speed(point, rigids, motion, 2)
            held = min(point.friction * pressing / (hypot(along, across) + 1e-30), 1.0)
            largest = max(largest, _set_impulse(point, rigids, motion, 1, held * along))
            largest = max(largest, _set_impulse(point, rigids, motion, 2, held * across))
        if largest < _SETTLED:
            break


@subroutine
def _rebound(points: Table, rigids: Table, motion: int) -> bool:
    """Gives back a share of each impulse, if there is one.

    With friction that could add energy, so it returns at most what the restitution allows.
    """
    lost = bounce = 0.0
    for point in points:
        for axis in range(3):
            speed = _speed(point, rigids, motion, axis)
            lost -= point.impulse[axis] * (point.speed_before[axis] + speed) / 2
            point.speed_before[axis] = speed
        point.least_impulse = point.impulse[0]
        bounce = max(bounce, point.bounce)
    if not (bounce and lost > 0):
        return False
    for point in points:
        _set_impulse(point, rigids, motion, 0, (1 + point.bounce) * point.least_impulse)
    gained = 0.0
    for point in points:
        speeds = point.speed_before[0] + _speed(point, rigids, motion, 0)
        gained += point.bounce * point.least_impulse * speeds / 2
    share = sqrt(bounce**2 * lost / gained) if gained > bounce**2 * lost else 1.0
    for point in points:
        point.least_impulse *= 1 + share * point.bounce
        _set_impulse(point, rigids, motion, 0, point.least_impulse)
    return True
