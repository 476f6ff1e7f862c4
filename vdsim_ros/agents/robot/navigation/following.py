"""The twist that takes a differential drive along its route."""

from math import atan2, copysign, cos, hypot, pi, sin, sqrt
from typing import NamedTuple

from vdsim_ros.agents.robot.navigation.grid import Grid, clearance_at
from vdsim_ros.core.bodies import Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.trig import clamp

# A robot's size, and the limits within which it drives. `lag` is its decision period.
MOTION_LIMITS = record_of_floats(
    radius=1, half_length=1, half_width=1, cruise=1, accel=1, turn_rate=1, turn_accel=1, lag=1
)
ARRIVED_M = 0.04
STANDING_M_S, _STANDING_RAD_S = 0.05, 0.1
# A robot stops and turns if it heads further off than the first; it sets off within the second.
_TURN_FIRST_RAD, _SET_OFF_RAD = 0.9, 0.25


class Pose(NamedTuple):
    """The pose of base_link on the floor, with its speed and yaw rate."""

    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float

    @property
    def is_slow(self) -> bool:
        return abs(self.speed) < STANDING_M_S

    @property
    def is_still(self) -> bool:
        return self.is_slow and abs(self.yaw_rate) < _STANDING_RAD_S


@inlined
def _wrapped(angle: float) -> float:
    return (angle + pi) % (2 * pi) - pi


@inlined
def _approach(way: float, braking: float, lag: float) -> float:
    """The speed from which a way suffices, tapering so that a late decision cannot overshoot."""
    stoppable = sqrt(1.6 * braking * way + (braking * lag) ** 2) - braking * lag
    return min(stoppable, way / (0.25 + 2 * lag))


@kernel
def turn_toward(table: Table, yaw: float, wanted: float) -> tuple[float, float]:
    """How far a heading is from the wanted one, and the yaw rate that corrects it."""
    return abs(_wrapped(wanted - yaw)), _turning(table[0], _wrapped(wanted - yaw))


@inlined
def _turning(limits: Record, off: float) -> float:
    return copysign(min(limits.turn_rate, _approach(abs(off), limits.turn_accel, limits.lag)), off)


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
    table: Table, grid: Grid, route: Floats, index: int, last: int, pose: Pose
) -> tuple[float, float]:
    """Pure pursuit that can stop at point `last`, and slows for bends and in tight places."""
    limits, cell_m, (x, y, yaw, speed, yaw_rate) = table[0], grid.cell_m, pose
    span = int((0.5 * limits.radius + (0.4 + 2 * limits.lag) * abs(speed)) / cell_m) + 1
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
        return 0.0, _turning(limits, off) if abs(speed) < 4 * STANDING_M_S else 0.0
    linear, ahead = min(limits.cruise * cos(off), _speed_to_turn(limits, abs(off))), way
    for k in range(aim, last + 1):
        allowed = _speed_at(limits, grid, route, k)
        braking_m = max(ahead - span * cell_m, 0.0)
        linear = min(linear, sqrt(allowed**2 + 1.6 * limits.accel * braking_m))
        if k < last:
            ahead += hypot(route[k + 1, 0] - route[k, 0], route[k + 1, 1] - route[k, 1])
    linear = min(linear, _approach(ahead, limits.accel, limits.lag))
    curvature = 2 * sin(off) / max(way, cell_m)
    linear = min(linear, limits.turn_rate / (abs(curvature) + 1e-9))
    angular = clamp(max(abs(speed), linear / 2) * curvature, -limits.turn_rate, limits.turn_rate)
    # It gathers no speed while its yaw rate lags, or it would swing ever wider.
    is_lagging = abs(angular - yaw_rate) > 0.25 * limits.turn_accel
    return min(linear, max(0.8 * speed, 0.2 * limits.cruise)) if is_lagging else linear, angular


@inlined
def _speed_to_turn(limits: Record, angle: float) -> float:
    """The speed at which a robot can begin and end a turn within about its own radius."""
    return float(1.2 * limits.radius * sqrt(limits.turn_accel / (4 * angle + 1e-9)))


@inlined
def _speed_at(limits: Record, grid: Grid, route: Floats, k: int) -> float:
    before, after = max(k - 4, 0), min(k + 4, len(route) - 1)
    ax, ay = route[k, 0] - route[before, 0], route[k, 1] - route[before, 1]
    bx, by = route[after, 0] - route[k, 0], route[after, 1] - route[k, 1]
    bend = abs(atan2(ax * by - ay * bx, ax * bx + ay * by)) if before < k < after else 0.0
    spare = clearance_at(grid, route[k, 0], route[k, 1]) / limits.radius - 1
    share = min(1 / (1 + 2.5 * bend * bend), 0.45 + 2 * max(spare, 0.0))
    return float(min(limits.cruise * share, _speed_to_turn(limits, bend)))
