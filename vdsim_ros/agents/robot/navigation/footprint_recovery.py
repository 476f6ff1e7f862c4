"""Moves a robot whose circle is not clear, by the outline of its body."""

from math import ceil, cos, hypot, sin

import numpy as np

from vdsim_ros.agents.robot.navigation.grid import (
    OCCUPIED,
    X_HIGH,
    X_LOW,
    Y_HIGH,
    Y_LOW,
    Grid,
    cell_of,
    is_within,
)
from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine

_CREEP_M_S = 0.08
_LOOK_AHEAD_S = 0.4
_LEAST_GAP_M = 0.02
_OUTLINE_STEP_M = 0.05
_RUN_STEPS = 20

_Pose = tuple[float, float, float]


def outline_points(x: float, y: float, yaw: float, half_length: float, half_width: float) -> Floats:
    """Rows of x and y around a body."""
    shares = np.linspace(-1, 1, ceil(2 * max(half_length, half_width) / _OUTLINE_STEP_M) + 1)
    ones = np.ones_like(shares)
    square = np.c_[np.r_[shares, shares, ones, -ones], np.r_[ones, -ones, shares, shares]]
    turn = np.array([[cos(yaw), sin(yaw)], [-sin(yaw), cos(yaw)]])
    return np.asarray(square * (half_length, half_width) @ turn + (x, y))


@kernel
def hits_near(grid: Grid, x: float, y: float, reach: float) -> Floats:
    """The corners of the boxes around the map's hits, in a square about a place."""
    (south, west), cells = cell_of(grid, x - reach, y - reach), int(2 * reach / grid.cell_m) + 2
    points, count = np.empty((4 * cells * cells, 2)), 0
    for row in range(south, south + cells):
        for column in range(west, west + cells):
            if is_within(grid.states, row, column) and grid.states[row, column] == OCCUPIED:
                span = grid.spans[row, column]
                for across in (X_LOW, X_HIGH):
                    for up in (Y_LOW, Y_HIGH):
                        points[count, 0] = grid.west + (column + span[across] / 255) * grid.cell_m
                        points[count, 1] = grid.south + (row + span[up] / 255) * grid.cell_m
                        count += 1
    return points[:count]


@kernel
def guarded(
    table: Table, points: Floats, pose: _Pose, linear: float, angular: float
) -> tuple[float, float]:
    """The twist if it touches none of the points, and else one that creeps toward room to turn."""
    limits = table[0]
    least = min(_gap(limits, points, pose), _LEAST_GAP_M) - 1e-4
    ahead = _escape_score(limits, points, pose, 1.0, least)
    behind = _escape_score(limits, points, pose, -1.0, least)
    # Turning first would swing its tail to the wall, and shut the way back.
    if not linear and ahead < _RUN_STEPS <= behind:
        return -_CREEP_M_S, 0.0
    for share in (1.0, 0.3):
        if _is_safe(limits, points, pose, share * linear, share * angular, least):
            return share * linear, share * angular
    creep = _CREEP_M_S if ahead >= behind else -_CREEP_M_S
    for share in (0.1, 0.02, 0.0):
        if _is_safe(limits, points, pose, creep, share * angular, least):
            return creep, share * angular
    return 0.0, 0.0


@subroutine
def _escape_score(limits: Record, points: Floats, pose: _Pose, sense: float, least: float) -> float:
    """How many steps a robot can go straight on; more than all if its circle soon comes clear."""
    x, y, yaw = pose
    step = sense * 2 * limits.radius / _RUN_STEPS
    for steps in range(_RUN_STEPS):
        x, y, is_clear = x + step * cos(yaw), y + step * sin(yaw), True
        if _gap(limits, points, (x, y, yaw)) < least - _LEAST_GAP_M / 2:
            return steps
        for k in range(len(points)):
            is_clear &= hypot(points[k, 0] - x, points[k, 1] - y) > limits.radius
        if is_clear:
            return 2 * _RUN_STEPS - steps
    return _RUN_STEPS


@subroutine
def _is_safe(
    limits: Record, points: Floats, pose: _Pose, linear: float, angular: float, least: float
) -> bool:
    x, y, yaw = pose
    stopping_s = max(abs(linear) / limits.accel, abs(angular) / limits.turn_accel) / 2
    dt = (_LOOK_AHEAD_S + limits.lag + stopping_s) / _RUN_STEPS
    for _ in range(_RUN_STEPS):
        x, y, yaw = x + linear * dt * cos(yaw), y + linear * dt * sin(yaw), yaw + angular * dt
        if _gap(limits, points, (x, y, yaw)) < least:
            return False
    return True


@inlined
def _gap(limits: Record, points: Floats, pose: _Pose) -> float:
    """The distance from the body's outline to the nearest point."""
    gap, c, s = float(limits.radius), cos(pose[2]), sin(pose[2])
    for k in range(len(points)):
        dx, dy = points[k, 0] - pose[0], points[k, 1] - pose[1]
        along, across = abs(c * dx + s * dy), abs(c * dy - s * dx)
        gap = min(gap, max(along - limits.half_length, across - limits.half_width))
    return gap
