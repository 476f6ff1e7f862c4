"""The metrics of a campaign, each from one run's trace."""

from collections.abc import Callable
from functools import partial
from math import cos, sin

import numpy as np

from vdsim_ros.batch.analysis import maneuver_metrics as of_maneuvers
from vdsim_ros.batch.analysis.trace import NoValueError, Trace
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.expectations import FACTORY_METRICS, METRICS

_OFF_THE_LINE_M = 5.0
_AWAY_M, _BACK_M = 15.0, 8.0
_SETTLED_SHARE = 0.05
_WHY_NONE = {"goals_reached": "the agent is no AMR", "best_lap_time": "no lap was finished"}
_WHY_NONE |= dict.fromkeys(FACTORY_METRICS, "the scene has no factory")


def _total(name: str, trace: Trace) -> float:
    if (value := trace.totals.get(name)) is None:
        if name == "mean_lead_time" and trace.scene.factory:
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
    """The line then runs across the spawn."""
    spawn = trace.agent.spawn
    dx, dy = trace.x - spawn.x, trace.y - spawn.y
    ahead, distance = dx * cos(spawn.yaw) + dy * sin(spawn.yaw), np.hypot(dx, dy)
    is_back = (np.maximum.accumulate(distance) > _AWAY_M) & (distance < _BACK_M)
    for k in np.flatnonzero(is_back[1:] & (ahead[:-1] < 0) & (ahead[1:] >= 0)):
        return float(np.interp(0.0, ahead[k : k + 2], trace.t[k : k + 2]))
    raise NoValueError("it never came back to its start")


def _understeer(trace: Trace) -> float:
    steer, speed, yaw_rate = map(trace.steady, ("steer", "vx", "r"))
    lateral_g = speed * yaw_rate / GRAVITY
    if trace.agent.amr:
        raise NoValueError("an AMR does not steer")
    if trace.agent.route and trace.steady("cte") > _OFF_THE_LINE_M:
        raise NoValueError("it has left the line")
    if abs(yaw_rate) < 1e-4 or abs(speed) < 0.5 or abs(lateral_g) < 0.01:
        return 0.0
    return (steer - trace.agent.vehicle.params.wheelbase * yaw_rate / speed) / lateral_g


def _yaw_overshoot(trace: Trace) -> float:
    steady = trace.steady("r")
    return float((trace.r / steady).max()) if abs(steady) >= 1e-6 else 0.0


def _yaw_settling_time(trace: Trace) -> float:
    steady, times = trace.steady("r"), trace.t
    outside = np.abs(trace.r - steady) > _SETTLED_SHARE * abs(steady)
    if outside[-1]:
        return float(times[-1])
    # A row has the command of the step that ends at its time.
    step_s = times[np.argmax(trace.steer_command != 0)] - trace.scene.timing.dt
    return (
        max(float(times[np.flatnonzero(outside)[-1] + 1] - step_s), 0.0) if outside.any() else 0.0
    )


def _ay_per_steer(trace: Trace) -> float:
    if not (steer := trace.steady("steer_command")):
        raise NoValueError("it does not steer at the end")
    return trace.steady("ay") / steer


def _min_mu_margin(trace: Trace) -> float:
    if trace.agent.level == "K" or not trace.mu.all():
        raise NoValueError("there is no friction to use")
    return float(1 - (np.hypot(trace.ax, trace.ay) / (trace.mu * GRAVITY)).max())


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
    "cones_hit": of_maneuvers.cones_hit,
    "course_passed": of_maneuvers.course_passed,
    "yaw_ratio_1s": partial(of_maneuvers.yaw_ratio, 1.0),
    "yaw_ratio_1_75s": partial(of_maneuvers.yaw_ratio, 1.75),
    "lateral_displacement": of_maneuvers.lateral_displacement,
    "accel_time": of_maneuvers.accel_time,
    "stop_distance": of_maneuvers.stop_distance,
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
