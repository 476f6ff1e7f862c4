"""The metrics of a campaign, each from one run's trace."""

from collections.abc import Callable
from functools import partial
from math import cos, sin

import numpy as np

from vdsim_ros.batch.analysis.trace import NoValueError, Trace
from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.driving.lane_change import Outline, cone_places, lanes
from vdsim_ros.scene.driving.maneuvers import Maneuver
from vdsim_ros.scene.expectations import FACTORY_METRICS, METRICS

_OFF_THE_LINE_M = 5.0
_AWAY_M, _BACK_M = 15.0, 8.0
_SETTLED_SHARE = 0.05
_DISPLACEMENT_AFTER_S = 1.07
_STOPPED_MPS, _SLIDING_MPS = 0.01, 0.5
_WHY_NONE = {"goals_reached": "the agent is no AMR", "best_lap_time": "no lap was finished"}
_WHY_NONE |= dict.fromkeys(FACTORY_METRICS, "the scene has no factory")


def _total(name: str, trace: Trace) -> float:
    if (value := trace.totals.get(name)) is None:
        if name == "mean_lead_time" and name in trace.totals:
            raise NoValueError("nothing was delivered")
        raise NoValueError(_WHY_NONE.get(name, "there is no line to follow"))
    return value


def _lap_time(trace: Trace) -> float:
    if not (trace.agent.route or trace.scene.driving_line):
        return _time_back_at_start(trace)
    lap, off = trace.totals["lap_time"], trace.t[trace.cte > _OFF_THE_LINE_M]
    # A skidpad is a test of holding the circle, so there no excursion is allowed.
    is_skidpad = trace.agent.maneuver and trace.agent.maneuver.type == "skidpad"
    if len(off) and (lap is None or (is_skidpad and off[0] < lap)):
        raise NoValueError(f"it left the line at {off[0]:.1f} s, and drove no whole lap")
    if lap is None:
        raise NoValueError(f"the lap was not finished in {trace.t[-1]:g} s")
    return lap


def _time_back_at_start(trace: Trace) -> float:
    """The lap time of a car without a route, whose finish line runs across its spawn."""
    ahead, left, _ = _from_spawn(trace)
    distance = np.hypot(ahead, left)
    is_back = (np.maximum.accumulate(distance) > _AWAY_M) & (distance < _BACK_M)
    for k in np.flatnonzero(is_back[1:] & (ahead[:-1] < 0) & (ahead[1:] >= 0)):
        return float(np.interp(0.0, ahead[k : k + 2], trace.t[k : k + 2]))
    raise NoValueError("it never came back to its start")


def _understeer(trace: Trace) -> float:
    steer, speed, yaw_rate = map(trace.steady, ("steer", "vx", "r"))
    lateral_g = speed * yaw_rate / GRAVITY
    if not trace.agent.model.wheelbase:
        raise NoValueError(f"{trace.agent.model.noun} does not steer")
    if trace.agent.route and trace.steady("cte") > _OFF_THE_LINE_M:
        raise NoValueError("it has left the line")
    if abs(yaw_rate) < 1e-4 or abs(speed) < 0.5 or abs(lateral_g) < 0.01:
        return 0.0
    return (steer - trace.agent.model.wheelbase * yaw_rate / speed) / lateral_g


def _yaw_overshoot(trace: Trace) -> float:
    steady = trace.steady("r")
    return float((trace.r / steady).max()) if abs(steady) >= 1e-6 else 0.0


def _yaw_settling_time(trace: Trace) -> float:
    steady, times = trace.steady("r"), trace.t
    outside = np.abs(trace.r - steady) > _SETTLED_SHARE * abs(steady)
    if outside[-1]:
        return float(times[-1])
    if not outside.any():
        return 0.0
    # A row has the command of the step that ends at its time.
    step_s = times[np.argmax(trace.steer_command != 0)] - trace.scene.timing.dt
    return max(float(times[np.flatnonzero(outside)[-1] + 1] - step_s), 0.0)


def _ay_per_steer(trace: Trace) -> float:
    if not (steer := trace.steady("steer_command")):
        raise NoValueError("it does not steer at the end")
    return trace.steady("ay") / steer


def _min_mu_margin(trace: Trace) -> float:
    if "friction" in trace.agent.model.ignored_ground or not trace.mu.all():
        raise NoValueError("there is no friction to use")
    return float(1 - (np.hypot(trace.ax, trace.ay) / (trace.mu * GRAVITY)).max())


def _maneuver(trace: Trace, *kinds: str) -> Maneuver:
    if not ((maneuver := trace.agent.maneuver) and maneuver.type in kinds):
        raise NoValueError(f"it needs the maneuver {' or '.join(kinds)}")
    return maneuver


def _from_spawn(trace: Trace) -> tuple[Floats, Floats, Floats]:
    """The car's x, y and yaw in the frame of its spawn."""
    spawn = trace.agent.spawn
    dx, dy, c, s = trace.x - spawn.x, trace.y - spawn.y, cos(spawn.yaw), sin(spawn.yaw)
    return c * dx + s * dy, c * dy - s * dx, trace.yaw - spawn.yaw


def _at(trace: Trace, values: Floats, time: float) -> float:
    if time > trace.t[-1]:
        raise NoValueError(f"the run ends before {time:.2f} s")
    return float(np.interp(time, trace.t, values))


def _cone_passes(trace: Trace) -> list[tuple[np.bool_, np.bool_]]:
    """For each cone: whether the body ran over it, and whether it ever lay on its wrong side."""
    _maneuver(trace, "double_lane_change")
    body, (x, y, yaw) = Outline.of(trace.agent.model.params), _from_spawn(trace)
    c, s, passes = np.cos(yaw), np.sin(yaw), []
    for cone_x, cone_y, side in cone_places(body.width):
        ahead, left = c * (cone_x - x) + s * (cone_y - y), c * (cone_y - y) - s * (cone_x - x)
        is_near = np.abs(cone_x - x) <= body.ahead + body.behind
        beside = side * left[is_near & (-body.behind <= ahead) & (ahead <= body.ahead)]
        # A car that passes far away and askew never has the cone beside its body.
        passing = side * (cone_y - y[np.flatnonzero(np.diff(x > cone_x))])
        is_wrong = (beside < body.width / 2).any() or (passing < 0).any()
        passes.append(((np.abs(beside) < body.width / 2).any(), is_wrong))
    return passes


def _course_passed(trace: Trace) -> float:
    """1 if the car left the last lane, and had passed every cone on its proper side."""
    is_clean = not any(is_wrong for _, is_wrong in _cone_passes(trace))
    body = Outline.of(trace.agent.model.params)
    is_through = _from_spawn(trace)[0].max() > lanes(body.width)[-1].end + body.behind
    if is_clean and not is_through:
        raise NoValueError(f"it had not left the course by {trace.t[-1]:g} s")
    return float(is_clean)


def _yaw_ratio(after_s: float, trace: Trace) -> float:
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


def _lateral_displacement(trace: Trace) -> float:
    """How far the car has moved toward the first steering, 1.07 s after that began."""
    maneuver, left = _maneuver(trace, "sine_with_dwell"), _from_spawn(trace)[1]
    before, after = (_at(trace, left, maneuver.at + wait) for wait in (0, _DISPLACEMENT_AFTER_S))
    return float(np.sign(maneuver.steer) * (after - before))


def _accel_time(trace: Trace) -> float:
    """The time from rest to the maneuver's `v`."""
    target, speeds = _maneuver(trace, "accel_brake").v, trace.vx
    for k in np.flatnonzero(speeds >= target):
        span = slice(max(k - 1, 0), k + 1)
        return float(np.interp(target, speeds[span], trace.t[span]))
    raise NoValueError(f"it reached only {speeds.max():.1f} m/s")


def _stop_distance(trace: Trace) -> float:
    """The distance from the step in which the brake is commanded."""
    maneuver, spawn = _maneuver(trace, "accel_brake", "brake"), trace.agent.spawn
    x, y = np.append(spawn.x, trace.x), np.append(spawn.y, trace.y)
    began = 0 if maneuver.type == "brake" else int(np.searchsorted(trace.t, _accel_time(trace))) + 1
    # A car that spins has no forward speed at times, and slides on.
    is_stopped = (trace.vx <= _STOPPED_MPS) & (np.hypot(trace.vx, trace.vy) < _SLIDING_MPS)
    for k in np.flatnonzero(is_stopped[began:]):
        return float(np.hypot(np.diff(x), np.diff(y))[began : began + k + 1].sum())
    raise NoValueError(f"it had not stopped by {trace.t[-1]:g} s")


BUILT_IN: dict[str, Callable[[Trace], float]] = {
    **{name: partial(_total, name) for name in (*METRICS, *FACTORY_METRICS)},
    "lap_time": _lap_time,
    "understeer_K": _understeer,
    "understeer_gradient_K": _understeer,
    "min_mu_margin": _min_mu_margin,
    "peak_yaw_rate": lambda trace: float(np.abs(trace.r).max()),
    "steady_state_yaw_rate": lambda trace: trace.steady("r"),
    "yaw_overshoot": _yaw_overshoot,
    "yaw_settling_time": _yaw_settling_time,
    "peak_lateral_g": lambda trace: _total("peak_ay", trace) / GRAVITY,
    "steady_state_ay_per_steer": _ay_per_steer,
    "cones_hit": lambda trace: float(sum(is_hit for is_hit, _ in _cone_passes(trace))),
    "course_passed": _course_passed,
    "yaw_ratio_1s": partial(_yaw_ratio, 1.0),
    "yaw_ratio_1_75s": partial(_yaw_ratio, 1.75),
    "lateral_displacement": _lateral_displacement,
    "accel_time": _accel_time,
    "stop_distance": _stop_distance,
}
# What a campaign that names no metrics adds, by the maneuver's type.
OF_MANEUVERS = {
    "skidpad": ("lap_time", "understeer_K"),
    "step_steer": ("steady_state_yaw_rate", "yaw_overshoot", "yaw_settling_time"),
    "sine_with_dwell": ("yaw_ratio_1s", "yaw_ratio_1_75s", "lateral_displacement"),
    "double_lane_change": ("course_passed", "cones_hit"),
    "accel_brake": ("accel_time", "stop_distance"),
    "brake": ("stop_distance",),
    "path": ("lap_time", "cte_max"),
}
_NAMES_BY_UNIT = {
    "m": "dist cte_rms cte_max lateral_displacement stop_distance",
    "s": "lap_time best_lap_time yaw_settling_time accel_time mean_lead_time",
    "m/s": "vmax",
    "m/s²": "peak_ay",
    "g": "peak_lateral_g",
    "N": "max_Fz",
    "rad": "rms_slip",
    "rad/s": "peak_yaw_rate steady_state_yaw_rate",
    "rad/g": "understeer_K understeer_gradient_K",
    "m/s²/rad": "steady_state_ay_per_steer",
}
UNITS = {name: unit for unit, names in _NAMES_BY_UNIT.items() for name in names.split()}
