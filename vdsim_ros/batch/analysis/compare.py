"""Several vehicles through VDSim's three handling tests."""

from collections.abc import Sequence
from itertools import product
from math import degrees
from pathlib import Path
from typing import Any

import numpy as np

from vdsim_ros.batch.analysis.trace import Trace
from vdsim_ros.batch.execution.stepping import trace_of
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.loader import resolve_scene
from vdsim_ros.scene.model import Scene

# The gravity that VDSim's own comparison uses.
_G = 9.81
_STEP_S, _STEP_STEER = 3.0, 0.03
_RADIUS_M, _SPEEDS = 40.0, (8.0, 12.0, 16.0, 19.0)
_OFF_CIRCLE_M = 1.0
_LANE_SPEED, _HALF_LANE_M = 14.0, 1.75


class Candidate:
    """One of the vehicles that are compared, with its `results` by `<maneuver>.<metric>`."""

    def __init__(self, preset: str, tire: str | None, level: str | None) -> None:
        """It has its blueprint's own tire and level, unless these are given. Raises SceneError."""
        self.name, self._home = preset, Path.cwd() / "scene.yaml"
        self.results: dict[str, Any] = {}
        self.yaw_rates: dict[str, tuple[Any, Any]] = {}  # by maneuver: the times and the rates
        # By the speeds at which it holds the skidpad's circle, its steering in degrees.
        self.steers: dict[float, float] = {}
        self.warnings: dict[str, None] = {}
        catalog = Catalog(Finder(self._home), Report())
        own = catalog.load(SourceValue(preset, text=preset), "blueprint", "vehicle").get("level")
        vehicle = {"blueprint": preset, "parts": {"tire": tire} if tire else {}}
        self._agent = {"id": 0, "level": level or (own and own.text), "vehicle": vehicle}
        self._scene(1.0, {"type": "constant_speed"})

    def _scene(self, seconds: float, maneuver: dict[str, Any], **agent: Any) -> Scene:
        keys = {"agents": [self._agent | agent], "maneuver": maneuver | {"speed_hold": "exact"}}
        document = source_value_of(keys | {"sim": {"t_end": seconds}})
        try:
            scene = resolve_scene(document, None, Finder(self._home), Report())
        except SceneError as error:
            raise (error if error.place else SceneError(error.problem, agent=self.name)) from None
        self.warnings |= dict.fromkeys(scene.warnings)
        return scene

    def drive(self, seconds: float, maneuver: dict[str, Any], **agent: Any) -> Trace:
        """Drives a maneuver. Raises RunError if the car diverges."""
        trace = trace_of(self._scene(seconds, maneuver, **agent))
        if not np.isfinite(trace.x).all():
            raise RunError(f"{self.name} has diverged in the {maneuver['type']} test")
        return trace


def _step_steer(car: Candidate) -> dict[str, Any]:
    step = {"type": "step_steer", "v": 20, "steer": _STEP_STEER, "at": _STEP_S}
    trace = car.drive(_STEP_S + 4, step)
    times, rates = trace.t - _STEP_S, trace.r
    car.yaw_rates["step_steer"] = (times, rates)
    steady = rates[times > 3.5].mean()
    return {
        "r_ss[rad/s]": steady,
        "rise90[s]": times[(times > 0) & (rates / steady >= 0.9)][0],
        "overshoot[%]": 100 * ((rates / steady).max() - 1),
    }


def _skidpad(car: Candidate) -> dict[str, Any]:
    for speed in _SPEEDS:
        trace = car.drive(12, {"type": "skidpad", "v": speed, "radius": _RADIUS_M})
        late = trace.t > 8
        if trace.cte[late].max() < _OFF_CIRCLE_M and trace.vx[late].min() > 0.98 * speed:
            car.steers[speed] = degrees(trace.steer[late].mean())
        else:
            problem = f"cannot hold the circle at {speed:g} m/s, which every K_us leaves out"
            car.warnings[f"{car.name} {problem}"] = None
    ackermann = degrees(trace.agent.model.wheelbase / _RADIUS_M)
    return {"K_us[deg/g]": None, "balance": "", "delta_ack[deg]": ackermann}


def _fit_gradients(cars: Sequence[Candidate]) -> None:
    """Fits all cars over the same speeds, since the slope grows toward a car's limit."""
    speeds = [speed for speed in _SPEEDS if all(speed in car.steers for car in cars)]
    lateral_g = np.square(speeds) / (_RADIUS_M * _G)
    for car in cars if len(speeds) > 1 else ():
        slope = float(np.polyfit(lateral_g, [car.steers[v] for v in speeds], 1)[0])
        car.results["skidpad.K_us[deg/g]"] = slope
        side = int(np.sign(round(slope, 3)))
        car.results["skidpad.balance"] = ("neutral", "understeer", "oversteer")[side]
        car.results["skidpad.up_to[g]"] = float(lateral_g[-1])


def _lane_change(car: Candidate) -> dict[str, Any]:
    x = np.arange(0.0, 300.0, 0.25)
    y = 1.75 * (1 - np.cos(np.pi * np.interp(x, (15, 30, 45, 60), (0, 1, 1, 0))))
    path = {"points": np.column_stack([x, y]), "closed": False}
    maneuver = {"type": "path", "v": _LANE_SPEED}
    trace = car.drive(8, maneuver, path=path, path_lookahead=0.6 * _LANE_SPEED)
    car.yaw_rates["dlc"] = (trace.t, trace.r)
    return {
        "v[m/s]": _LANE_SPEED,
        "peak_r[rad/s]": np.abs(trace.r).max(),
        "peak_ay[g]": np.abs(trace.ay).max() / _G,
        "completed": bool(trace.x[-1] > 75 and trace.cte.max() < _HALF_LANE_M),
    }


MANEUVERS = {"step_steer": _step_steer, "skidpad": _skidpad, "dlc": _lane_change}


def run_maneuvers(cars: Sequence[Candidate], maneuvers: Sequence[str]) -> None:
    """Fills in each car's results. Raises RunError."""
    for car, maneuver in product(cars, maneuvers):
        for name, value in MANEUVERS[maneuver](car).items():
            car.results[f"{maneuver}.{name}"] = np.asarray(value).item()
    _fit_gradients(cars)
