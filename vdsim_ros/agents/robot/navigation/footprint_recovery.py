"""Moves a robot whose circle is not clear, by the outline of its body."""

from math import ceil, cos, hypot, sin

import numpy as np

from vdsim_ros.agents.robot.navigation.grid import (
    CELL,
    OCCUPIED,
    SOUTH,
    WEST,
    X_HIGH,
    X_LOW,
    Y_HIGH,
    Y_LOW,
    Spans,
    States,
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

_Place = tuple[float, float, float]


def outline_points(x: float, y: float, yaw: float, half_length: float, half_width: float) -> Floats:
    """Rows of x and y around a body."""
    shares = np.linspace(-1, 1, ceil(2 * max(half_length, half_width) / _OUTLINE_STEP_M) + 1)
    ones = np.ones_like(shares)
    square = np.column_stack(
        [np.r_[shares, shares, ones, -ones], np.r_[ones, -ones, shares, shares]]
    )
    turn = np.array([[cos(yaw), sin(yaw)], [-sin(yaw), cos(yaw)]])
    return np.asarray(square * (half_length, half_width) @ turn + (x, y))


@kernel
def hits_near(
    frame: Floats, states: States, spans: Spans, x: float, y: float, reach: float
) -> Floats:
    """The corners of the boxes around the map's hits, in a square about a place."""
    (south, west), cells = cell_of(frame, x - reach, y - reach), int(2 * reach / frame[CELL]) + 2
    points, count = np.empty((4 * cells * cells, 2)), 0
    for row in range(south, south + cells):
        for column in range(west, west + cells):
            if is_within(states, row, column) and states[row, column] == OCCUPIED:
                for across, up in (
                    (X_LOW, Y_LOW),
                    (X_LOW, Y_HIGH),
                    (X_HIGH, Y_LOW),
                    (X_HIGH, Y_HIGH),
                ):
                    points[count, 0] = (
                        frame[WEST] + (column + spans[row, column, across] / 255) * frame[CELL]
                    )
                    points[count, 1] = (
                        frame[SOUTH] + (row + spans[row, column, up] / 255) * frame[CELL]
                    )
                    count += 1
    return points[:count]


@kernel
def guarded(
    gaits: Table, points: Floats, place: _Place, linear: float, angular: float
) -> tuple[float, float]:
    """The twist if it touches none of the points, and else one that edges toward room to turn."""
    gait = gaits[0]
    least = min(_gap(gait, points, place), _LEAST_GAP_M) - 1e-4
    ahead = _promise(gait, points, place, 1.0, least)
    behind = _promise(gait, points, place, -1.0, least)
    # Turning first would swing its tail to the wall, and shut the way back.
    if not linear and ahead < _RUN_STEPS <= behind:
        return -_CREEP_M_S, 0.0
    for share in (1.0, 0.3):
        if _is_safe(gait, points, place, share * linear, share * angular, least):
            return share * linear, share * angular
    creep = _CREEP_M_S if ahead >= behind else -_CREEP_M_S
    for share in (0.1, 0.02, 0.0):
        if _is_safe(gait, points, place, creep, share * angular, least):
            return creep, share * angular
    return 0.0, 0.0


@subroutine
def _promise(gait: Record, points: Floats, place: _Place, sense: float, least: float) -> float:
    """How many steps it can go straight on; or more than all, the sooner its circle comes clear."""
    x, y, yaw = place
    step = sense * 2 * gait.radius / _RUN_STEPS
    for steps in range(_RUN_STEPS):
        x, y, is_clear = x + step * cos(yaw), y + step * sin(yaw), True
        if _gap(gait, points, (x, y, yaw)) < least - _LEAST_GAP_M / 2:
            return steps
        for k in range(len(points)):
            is_clear &= hypot(points[k, 0] - x, points[k, 1] - y) > gait.radius
        if is_clear:
            return 2 * _RUN_STEPS - steps
    return _RUN_STEPS


@subroutine
def _is_safe(
    gait: Record, points: Floats, place: _Place, linear: float, angular: float, least: float
) -> bool:
    x, y, yaw = place
    stopping_s = max(abs(linear) / gait.accel, abs(angular) / gait.turn_accel) / 2
    dt = (_LOOK_AHEAD_S + gait.lag + stopping_s) / _RUN_STEPS
    for _ in range(_RUN_STEPS):
        x, y, yaw = x + linear * dt * cos(yaw), y + linear * dt * sin(yaw), yaw + angular * dt
        if _gap(gait, points, (x, y, yaw)) < least:
            return False
    return True


@inlined
def _gap(gait: Record, points: Floats, place: _Place) -> float:
    """From the body's outline to the nearest point."""
    gap, c, s = float(gait.radius), cos(place[2]), sin(place[2])
    for k in range(len(points)):
        dx, dy = points[k, 0] - place[0], points[k, 1] - place[1]
        gap = min(
            gap,
            max(abs(c * dx + s * dy) - gait.half_length, abs(c * dy - s * dx) - gait.half_width),
        )
    return gap
