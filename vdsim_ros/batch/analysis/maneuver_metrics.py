"""The metrics by which the standard maneuvers are judged. Each raises NoValueError on another."""

from math import cos, sin
from typing import Any

import numpy as np

from vdsim_ros.batch.analysis.trace import NoValueError, Trace
from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.driving.lane_change import Outline, cone_places, lanes
from vdsim_ros.scene.driving.maneuvers import Maneuver

_DISPLACEMENT_AFTER_S = 1.07
_STOPPED_MPS, _SLIDING_MPS = 0.01, 0.5


def _maneuver(trace: Trace, *kinds: str) -> Maneuver:
    if not ((maneuver := trace.agent.maneuver) and maneuver.type in kinds):
        raise NoValueError(f"it needs the maneuver {' or '.join(kinds)}")
    return maneuver


def _from_spawn(trace: Trace) -> tuple[Floats, Floats, Floats]:
    """x, y and yaw in the spawn's frame."""
    spawn = trace.agent.spawn
    dx, dy, c, s = trace.x - spawn.x, trace.y - spawn.y, cos(spawn.yaw), sin(spawn.yaw)
    return c * dx + s * dy, c * dy - s * dx, trace.yaw - spawn.yaw


def _at(trace: Trace, values: Floats, time: float) -> float:
    if time > trace.t[-1]:
        raise NoValueError(f"the run ends before {time:.2f} s")
    return float(np.interp(time, trace.t, values))


def _cone_fates(trace: Trace) -> list[tuple[Any, Any]]:
    """For each cone: whether the body ran over it, and whether it ever lay on its wrong side."""
    _maneuver(trace, "double_lane_change")
    body, (x, y, yaw) = Outline.of(trace.agent.vehicle.params), _from_spawn(trace)
    c, s, fates = np.cos(yaw), np.sin(yaw), []
    for cone_x, cone_y, side in cone_places(body.width):
        ahead, left = c * (cone_x - x) + s * (cone_y - y), c * (cone_y - y) - s * (cone_x - x)
        is_near = np.abs(cone_x - x) <= body.ahead + body.behind
        beside = side * left[is_near & (-body.behind <= ahead) & (ahead <= body.ahead)]
        # A car that passes far away and askew never has the cone beside its body.
        passing = side * (cone_y - y[np.flatnonzero(np.diff(x > cone_x))])
        is_wrong = (beside < body.width / 2).any() or (passing < 0).any()
        fates.append(((np.abs(beside) < body.width / 2).any(), is_wrong))
    return fates


def cones_hit(trace: Trace) -> float:
    """Of the 30."""
    return float(sum(is_hit for is_hit, _ in _cone_fates(trace)))


def course_passed(trace: Trace) -> float:
    """1 if the car left the last lane, and had passed every cone on its proper side."""
    is_clean = not any(is_wrong for _, is_wrong in _cone_fates(trace))
    body = Outline.of(trace.agent.vehicle.params)
    is_through = _from_spawn(trace)[0].max() > lanes(body.width)[-1].end + body.behind
    if is_clean and not is_through:
        raise NoValueError(f"it had not left the course by {trace.t[-1]:g} s")
    return float(is_clean)


def yaw_ratio(after_s: float, trace: Trace) -> float:
    """The yaw rate this long after the steering has ended, over its peak after the reversal."""
    maneuver = _maneuver(trace, "sine_with_dwell")
    later = _at(trace, trace.r, maneuver.steering_ends + after_s)
    turning_back = (
        -np.sign(maneuver.steer) * trace.r[trace.t >= maneuver.at + 0.5 / maneuver.frequency]
    )
    # The first peak counts. A car that spins may have none.
    peaks = np.flatnonzero((turning_back[:-1] > 0) & (np.diff(turning_back) < 0))
    if (peak := turning_back[peaks[0]] if len(peaks) else turning_back.max()) <= 0:
        raise NoValueError("the car never turned back")
    return float(-np.sign(maneuver.steer) * later / peak)


def lateral_displacement(trace: Trace) -> float:
    """Toward the first steering, 1.07 s after that began."""
    maneuver, left = _maneuver(trace, "sine_with_dwell"), _from_spawn(trace)[1]
    before, after = (_at(trace, left, maneuver.at + wait) for wait in (0, _DISPLACEMENT_AFTER_S))
    return float(np.sign(maneuver.steer) * (after - before))


def accel_time(trace: Trace) -> float:
    """From rest to `v`."""
    target, speeds = _maneuver(trace, "accel_brake").v, trace.vx
    for k in np.flatnonzero(speeds >= target):
        span = slice(max(k - 1, 0), k + 1)
        return float(np.interp(target, speeds[span], trace.t[span]))
    raise NoValueError(f"it reached only {speeds.max():.1f} m/s")


def stop_distance(trace: Trace) -> float:
    """From the step in which the brake is commanded."""
    maneuver, spawn = _maneuver(trace, "accel_brake", "brake"), trace.agent.spawn
    x, y = np.append(spawn.x, trace.x), np.append(spawn.y, trace.y)
    began = 0 if maneuver.type == "brake" else int(np.searchsorted(trace.t, accel_time(trace))) + 1
    # A car that spins has no forward speed at times, and slides on.
    is_stopped = (trace.vx <= _STOPPED_MPS) & (np.hypot(trace.vx, trace.vy) < _SLIDING_MPS)
    for k in np.flatnonzero(is_stopped[began:]):
        return float(np.hypot(np.diff(x), np.diff(y))[began : began + k + 1].sum())
    raise NoValueError(f"it had not stopped by {trace.t[-1]:g} s")
