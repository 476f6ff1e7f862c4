"""What the experiments share. They reach the cars through the public API."""

import struct
from collections.abc import Callable, Iterable
from math import atan, sin
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros import Simulation
from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.scene.loader import load_scene

G = 9.80665
TIRE_LEVELS = ("L1", "L2", "L3", "L4", "L5")
SPRUNG_LEVELS = TIRE_LEVELS[2:]
NO_LOSSES = {"aero_drag_coeff": 0, "tire.rolling_resistance": 0}
# Every tire model, as the parts and the overrides that select it.
TIRES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "mf96, LuGre": ({}, {}),
    "mf96, relaxation": (
        {},
        {
            "tire": {
                "lugre.enabled": False,
                "relaxation_length_lat": 0.6,
                "relaxation_length_long": 0.15,
            }
        },
    ),
    "mf96, belt": ({}, {"tire.belt.enabled": True}),
    "linear": ({}, {"tire.backend": "linear", "tire.lugre.enabled": False}),
    "mf2002": ({"tire": "tire.generic_mf2002"}, {}),
}
# Arms that swing about a lateral axis change neither toe nor camber, as the closed forms assume.
_PLAIN_ARM = {
    "type": "trailing_arm",
    "wheel": {"center": [0, 0.78, 0.32]},
    "arm_pivot": {"chassis_inboard": [0.5, 0.3, 0.32], "chassis_outboard": [0.5, 0.6, 0.32]},
}


class Check(NamedTuple):
    """A measured figure beside its reference. `tolerance` is a share of the reference."""

    case: str
    level: str
    unit: str
    measured: float
    expected: float
    tolerance: float = 0.02

    @property
    def error(self) -> float:
        return self.measured / self.expected - 1

    @property
    def holds(self) -> bool:
        return abs(self.error) <= self.tolerance


def car(
    level: str,
    overrides: dict[str, Any] | None = None,
    parts: dict[str, Any] | None = None,
    **spawn: float,
) -> dict[str, Any]:
    """The built-in sedan as an agent. At L4 it has plain arms, and no camber thrust."""
    vehicle = {
        "blueprint": "sedan_comfort",
        "parts": dict(parts or {}),
        "overrides": overrides or {},
    }
    if level == "L4":
        vehicle["parts"] |= {"front_chassis": _PLAIN_ARM, "rear_chassis": _PLAIN_ARM}
        vehicle["overrides"] = {"tire.camber_stiffness": 0} | vehicle["overrides"]
    return {"level": level, "vehicle": vehicle, "spawn": spawn}


def start(
    cars: Iterable[dict[str, Any]], command: AnyCommand | None = None, **scene: Any
) -> Simulation:
    """The cars in one scene. They pass through each other, so the warnings of that are dropped."""
    agents = [agent | {"id": index} for index, agent in enumerate(cars)]
    sim = Simulation(load_scene({"collisions": "report"} | scene | {"agents": agents}, strict=True))
    for index in range(len(agents)) if command else ():
        sim.set_input(index, command)
    return sim


def run(sim: Simulation, seconds: float) -> list[Any]:
    """Steps on, and returns every car's state."""
    sim.step(round(seconds / sim.dt))
    return [sim.state(name) for name in sim.agents]


def record(
    sim: Simulation, seconds: float, command: Callable[[float], AnyCommand] | None = None
) -> dict[str, np.ndarray]:
    """`t`, and each field of the state by step and by car."""
    times, states = [], []
    for _ in range(round(seconds / sim.dt)):
        for name in sim.agents if command else ():
            sim.set_input(name, command(sim.time + sim.dt / 2))
        states.append(run(sim, sim.dt))
        times.append(sim.time)
    fields = enumerate(states[0][0]._fields)
    columns = {name: np.array([[s[k] for s in row] for row in states]) for k, name in fields}
    return columns | {"t": np.array(times)}


def parameters(sim: Simulation, index: int = 0) -> tuple[Any, Any]:
    """A car's parameters and those of its first tire."""
    vehicle = sim.scene.agents[index].model
    return vehicle.params, vehicle.tires[0]


def rolling_mass(params: Any) -> float:
    """With the wheels' inertia, in neutral."""
    return params.mass + sum(params.wheel_inertia) / params.wheel_radius_nominal**2


def magic_formula(b: float, c: float, e: float, slip: float) -> float:
    """The share of the peak force."""
    return sin(c * atan(b * slip - e * (b * slip - atan(b * slip))))


def write_height_map(path: Path, x: np.ndarray, y: np.ndarray, heights: np.ndarray) -> Path:
    """`heights` is by y, then x, over evenly spaced nodes."""
    header = struct.pack("<2i4d", len(x), len(y), x[0], y[0], x[1] - x[0], y[1] - y[0])
    path.write_bytes(header + np.asarray(heights, "<f8").tobytes())
    return path
