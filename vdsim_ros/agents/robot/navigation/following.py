"""The twist that takes a differential drive along its route."""

from math import atan2, copysign, cos, hypot, pi, sin, sqrt
from typing import NamedTuple

from vdsim_ros.agents.robot.navigation.grid import (
    CELL,
    Field,
    clearance_at,
)
from vdsim_ros.core.bodies import Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.trig import clamp

# How a robot drives. `lag` is the time between two of its decisions.
GAIT = record_of_floats(
    radius=1, half_length=1, half_width=1, cruise=1, accel=1, turn_rate=1, turn_accel=1, lag=1
)
ARRIVED_M = 0.04
STANDING_M_S, _STANDING_RAD_S = 0.05, 0.1
# Further off its heading than this, it stops and turns; and it sets off within the second.
_TURN_FIRST_RAD, _SET_OFF_RAD = 0.9, 0.25


class Pose(NamedTuple):
    """base_link on the floor, and how it moves."""

    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float

    @property
    def is_still(self) -> bool:
        return abs(self.speed) < STANDING_M_S and abs(self.yaw_rate) < _STANDING_RAD_S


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
