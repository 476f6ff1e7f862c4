"""Several vehicles through VDSim's three handling tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import degrees
from pathlib import Path
from typing import Any

import numpy as np

from vdsim_ros.batch.analysis.trace import Trace
from vdsim_ros.batch.execution.jobs import Job
from vdsim_ros.batch.execution.stepping import trace_of
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.loader import resolve_scene

# VDSim's own, in this tool.
_G = 9.81
STEP_S, _STEP_STEER = 3.0, 0.03
_RADIUS_M, _SPEEDS = 40.0, (8.0, 12.0, 16.0, 19.0)
_OFF_CIRCLE_M = 1.0
_LANE_SPEED, _HALF_LANE_M = 14.0, 1.75


@dataclass
class Entrant:
    """`cells` are by `<maneuver>.<metric>`, and `yaw_rates` by maneuver, each beside its times."""

    name: str
    keys: dict[str, Any]
    cells: dict[str, Any] = field(default_factory=dict)
    yaw_rates: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    # By the speeds at which it holds the skidpad's circle, its steering in degrees.
    steers: dict[float, float] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def scene(self, seconds: float, maneuver: dict[str, Any], **agent: Any) -> Any:
        """Raises SceneError."""
        keys = {"agents": [self.keys | agent], "maneuver": maneuver | {"speed_hold": "exact"}}
        home = Path.cwd() / "scene.yaml"
        try:
            scene = resolve_scene(
                source_value_of(keys | {"sim": {"t_end": seconds}}), None, Finder(home), Report()
            )
        except SceneError as error:
            if error.place:
                raise
            raise SceneError(error.problem, agent=self.name) from None
        self.warnings |= dict.fromkeys(scene.warnings)
        return scene

    def drive(self, seconds: float, maneuver: dict[str, Any], **agent: Any) -> Trace:
        """Raises RunError if the car diverges."""
        trace = trace_of(Job(0, self.scene(seconds, maneuver, **agent), {}))
        if not np.isfinite(trace.x).all():
            raise RunError(f"{self.name} has diverged in the {maneuver['type']} test")
        return trace


def entrant(preset: str, tire: str | None, level: str | None) -> Entrant:
    """The blueprint's own tire and level, unless these are given. Raises SceneError."""
    catalog = Catalog(Finder(Path.cwd() / "scene.yaml"), Report())
    own = catalog.load(SourceValue(preset, text=preset), "blueprint", "vehicle").get("level")
    vehicle = {"blueprint": preset, "parts": {"tire": tire} if tire else {}}
    found = Entrant(preset, {"id": 0, "level": level or (own and own.text), "vehicle": vehicle})
    found.scene(1.0, {"type": "constant_speed"})
    return found


def _step_steer(car: Entrant) -> dict[str, Any]:
    trace = car.drive(
        STEP_S + 4, {"type": "step_steer", "v": 20, "steer": _STEP_STEER, "at": STEP_S}
    )
    times, rates = trace.t - STEP_S, trace.r
    car.yaw_rates["step_steer"] = (times, rates)
    steady = rates[times > 3.5].mean()
    return {
        "r_ss[rad/s]": steady,
        "rise90[s]": times[(times > 0) & (rates / steady >= 0.9)][0],
        "overshoot[%]": 100 * ((rates / steady).max() - 1),
    }


def _skidpad(car: Entrant) -> dict[str, Any]:
    for speed in _SPEEDS:
        trace = car.drive(12, {"type": "skidpad", "v": speed, "radius": _RADIUS_M})
        late = trace.t > 8
        if trace.cte[late].max() < _OFF_CIRCLE_M and trace.vx[late].min() > 0.98 * speed:
            car.steers[speed] = degrees(trace.steer[late].mean())
        else:
            problem = f"cannot hold the circle at {speed:g} m/s, which every K_us leaves out"
            car.warnings[f"{car.name} {problem}"] = None
    ackermann = degrees(trace.agent.vehicle.params.wheelbase / _RADIUS_M)
    return {"K_us[deg/g]": None, "balance": "", "delta_ack[deg]": ackermann}


def _fit_gradients(cars: Sequence[Entrant]) -> None:
    """Over the same speeds for all, since the slope grows toward a car's limit."""
    speeds = [speed for speed in _SPEEDS if all(speed in car.steers for car in cars)]
    lateral_g = np.square(speeds) / (_RADIUS_M * _G)
    for car in cars if len(speeds) > 1 else ():
        slope = float(np.polyfit(lateral_g, [car.steers[v] for v in speeds], 1)[0])
        car.cells["skidpad.K_us[deg/g]"] = slope
        side = int(np.sign(round(slope, 3)))
        car.cells["skidpad.balance"] = ("neutral", "understeer", "oversteer")[side]
        car.cells["skidpad.up_to[g]"] = float(lateral_g[-1])


def _lane_change(car: Entrant) -> dict[str, Any]:
    x = np.arange(0.0, 300.0, 0.25)
    y = 1.75 * (1 - np.cos(np.pi * np.interp(x, (15, 30, 45, 60), (0, 1, 1, 0))))
    path = {"points": np.column_stack([x, y]), "closed": False}
    trace = car.drive(
        8, {"type": "path", "v": _LANE_SPEED}, path=path, path_lookahead=0.6 * _LANE_SPEED
    )
    car.yaw_rates["dlc"] = (trace.t, trace.r)
    return {
        "v[m/s]": _LANE_SPEED,
        "peak_r[rad/s]": np.abs(trace.r).max(),
        "peak_ay[g]": np.abs(trace.ay).max() / _G,
        "completed": bool(trace.x[-1] > 75 and trace.cte.max() < _HALF_LANE_M),
    }


MANEUVERS: dict[str, Callable[[Entrant], dict[str, Any]]] = {
    "step_steer": _step_steer,
    "skidpad": _skidpad,
    "dlc": _lane_change,
}


def put_through(cars: Sequence[Entrant], maneuvers: Sequence[str]) -> None:
    """Fills their cells. Raises RunError."""
    for car, maneuver in product(cars, maneuvers):
        for name, value in MANEUVERS[maneuver](car).items():
            car.cells[f"{maneuver}.{name}"] = (
                value.item() if isinstance(value, np.generic) else value
            )
    _fit_gradients(cars)
