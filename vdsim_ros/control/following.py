"""The twist that takes a differential drive along its route."""

from math import atan2, copysign, cos, hypot, inf, pi, sin, sqrt
from typing import NamedTuple

from vdsim_ros.control.grid import (
    CELL,
    OCCUPIED,
    SOUTH,
    WEST,
    X_HIGH,
    X_LOW,
    Y_HIGH,
    Y_LOW,
    Field,
    Spans,
    States,
    cell_of,
    clearance_at,
    is_within,
)
from vdsim_ros.core.bodies import Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.trig import clamp

# How a robot drives. `lag` is the time between two of its decisions.
GAIT = record_of_floats(
    radius=1, half_length=1, half_width=1, cruise=1, accel=1, turn_rate=1, turn_accel=1, lag=1
)
ARRIVED_M = 0.04
STANDING_M_S = 0.05
# Further off its heading than this, it stops and turns; and it sets off within the second.
_TURN_FIRST_RAD, _SET_OFF_RAD = 0.9, 0.25
_CREEP_M_S = 0.08
_LOOK_AHEAD_S = 0.4
_LEAST_GAP_M = 0.02


class Pose(NamedTuple):
    """base_link on the floor, and how it moves."""

    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float


@inlined
def _wrapped(angle: float) -> float:
    return (angle + pi) % (2 * pi) - pi


@inlined
def _approach(way: float, braking: float, lag: float) -> float:
    """The speed from which a way suffices, tapering so that a late decision cannot overshoot."""
    return min(
        sqrt(1.6 * braking * way + (braking * lag) ** 2) - braking * lag, way / (0.25 + 2 * lag)
    )


@kernel
def turn_toward(gaits: Table, yaw: float, wanted: float) -> tuple[float, float]:
    """How far it is off, and the yaw rate that takes it there."""
    return abs(_wrapped(wanted - yaw)), _turning(gaits[0], _wrapped(wanted - yaw))


@inlined
def _turning(gait: Record, off: float) -> float:
    return copysign(min(gait.turn_rate, _approach(abs(off), gait.turn_accel, gait.lag)), off)


@kernel
def progress(
    route: Floats, index: int, last: int, x: float, y: float, slack: float
) -> tuple[int, float]:
    """The nearest point from `index` on, and how far that is.

    It passes over no point that is `slack` farther, and so skips only a hairpin shorter than that.
    """
    nearest = hypot(route[index, 0] - x, route[index, 1] - y)
    for k in range(index + 1, last + 1):
        distance = hypot(route[k, 0] - x, route[k, 1] - y)
        if distance > nearest + slack:
            break
        if distance <= nearest:
            index, nearest = k, distance
    return index, nearest


@kernel
def follow(
    gaits: Table,
    frame: Floats,
    clearance: Field,
    route: Floats,
    index: int,
    last: int,
    x: float,
    y: float,
    yaw: float,
    speed: float,
    yaw_rate: float,
) -> tuple[float, float]:
    """Pure pursuit that can stop at point `last`, and slows for bends and in tight places."""
    gait, cell_m = gaits[0], frame[CELL]
    span = int((0.5 * gait.radius + (0.4 + 2 * gait.lag) * abs(speed)) / cell_m) + 1
    aim = min(index + span, last)
    # Where the route doubles back, that point may be under the robot.
    while aim < last and hypot(route[aim, 0] - x, route[aim, 1] - y) < 0.6 * span * cell_m:
        aim += 1
    dx, dy = route[aim, 0] - x, route[aim, 1] - y
    way, off = hypot(dx, dy), _wrapped(atan2(dy, dx) - yaw)
    if aim == last and (way < ARRIVED_M / 2 or (index == last and last < len(route) - 1)):
        return 0.0, 0.0
    is_standing = abs(speed) < STANDING_M_S
    if abs(off) > (_SET_OFF_RAD if is_standing else _TURN_FIRST_RAD):
        return 0.0, _turning(gait, off) if abs(speed) < 4 * STANDING_M_S else 0.0
    linear, ahead = min(gait.cruise * cos(off), _speed_to_turn(gait, abs(off))), way
    for k in range(aim, last + 1):
        allowed = _speed_at(gait, frame, clearance, route, k)
        linear = min(linear, sqrt(allowed**2 + 1.6 * gait.accel * max(ahead - span * cell_m, 0.0)))
        if k < last:
            ahead += hypot(route[k + 1, 0] - route[k, 0], route[k + 1, 1] - route[k, 1])
    linear = min(linear, _approach(ahead, gait.accel, gait.lag))
    curvature = 2 * sin(off) / max(way, cell_m)
    linear = min(linear, gait.turn_rate / (abs(curvature) + 1e-9))
    angular = clamp(max(abs(speed), linear / 2) * curvature, -gait.turn_rate, gait.turn_rate)
    # It gathers no speed while its yaw rate lags, or it would swing ever wider.
    is_lagging = abs(angular - yaw_rate) > 0.25 * gait.turn_accel
    return min(linear, max(0.8 * speed, 0.2 * gait.cruise)) if is_lagging else linear, angular


@inlined
def _speed_to_turn(gait: Record, angle: float) -> float:
    """At which it can begin and end such a turn within about its own radius."""
    return float(1.2 * gait.radius * sqrt(gait.turn_accel / (4 * angle + 1e-9)))


@inlined
def _speed_at(gait: Record, frame: Floats, clearance: Field, route: Floats, k: int) -> float:
    before, after = max(k - 4, 0), min(k + 4, len(route) - 1)
    ax, ay = route[k, 0] - route[before, 0], route[k, 1] - route[before, 1]
    bx, by = route[after, 0] - route[k, 0], route[after, 1] - route[k, 1]
    bend = abs(atan2(ax * by - ay * bx, ax * bx + ay * by)) if before < k < after else 0.0
    spare = clearance_at(frame, clearance, route[k, 0], route[k, 1]) / gait.radius - 1
    share = min(1 / (1 + 2.5 * bend * bend), 0.45 + 2 * max(spare, 0.0))
    return float(min(gait.cruise * share, _speed_to_turn(gait, bend)))


@kernel
def guarded(
    gaits: Table,
    frame: Floats,
    states: States,
    spans: Spans,
    clearance: Field,
    x: float,
    y: float,
    yaw: float,
    linear: float,
    angular: float,
) -> tuple[float, float]:
    """The twist, or one that edges out of a place where the body has no room to turn."""
    gait = gaits[0]
    if clearance_at(frame, clearance, x, y) >= gait.radius or not (linear or angular):
        return linear, angular
    least = min(_gap(gait, frame, states, spans, x, y, yaw), _LEAST_GAP_M)
    dx, dy = 0.2 * cos(yaw), 0.2 * sin(yaw)
    gain = clearance_at(frame, clearance, x + dx, y + dy) - clearance_at(
        frame, clearance, x - dx, y - dy
    )
    creep = _CREEP_M_S if gain > -0.03 else -_CREEP_M_S
    for share in (1.0, 0.3):
        if _is_safe(gait, frame, states, spans, x, y, yaw, share * linear, share * angular, least):
            return share * linear, share * angular
    for share in (0.1, 0.02, 0.0):
        if _is_safe(gait, frame, states, spans, x, y, yaw, creep, share * angular, least):
            return creep, share * angular
    return 0.0, 0.0


@subroutine
def _is_safe(
    gait: Record,
    frame: Floats,
    states: States,
    spans: Spans,
    x: float,
    y: float,
    yaw: float,
    linear: float,
    angular: float,
    least: float,
) -> bool:
    stopping_s = max(abs(linear) / gait.accel, abs(angular) / gait.turn_accel) / 2
    dt = (_LOOK_AHEAD_S + stopping_s) / 4
    for _ in range(4):
        x, y, yaw = x + linear * dt * cos(yaw), y + linear * dt * sin(yaw), yaw + angular * dt
        if _gap(gait, frame, states, spans, x, y, yaw) < least - 1e-4:
            return False
    return True


@subroutine
def _gap(
    gait: Record, frame: Floats, states: States, spans: Spans, x: float, y: float, yaw: float
) -> float:
    """From the body's outline to the nearest hit."""
    south, west = cell_of(frame, x - gait.radius - frame[CELL], y - gait.radius - frame[CELL])
    cells, gap, c, s = int(2 * gait.radius / frame[CELL]) + 4, inf, cos(yaw), sin(yaw)
    for row in range(south, south + cells):
        for column in range(west, west + cells):
            if not (is_within(states, row, column) and states[row, column] == OCCUPIED):
                continue
            for across, up in ((X_LOW, Y_LOW), (X_LOW, Y_HIGH), (X_HIGH, Y_LOW), (X_HIGH, Y_HIGH)):
                dx = frame[WEST] + (column + spans[row, column, across] / 255) * frame[CELL] - x
                dy = frame[SOUTH] + (row + spans[row, column, up] / 255) * frame[CELL] - y
                past = (
                    abs(c * dx + s * dy) - gait.half_length,
                    abs(c * dy - s * dx) - gait.half_width,
                )
                gap = min(gap, max(past[0], past[1]))
    return gap
