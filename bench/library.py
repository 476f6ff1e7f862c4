"""The speed of the Python API."""

import time
from math import cos, nan, sin, tau
from typing import Any

from peers import Trial

from vdsim_ros import Command, SceneError, Simulation

_SPACING_M, _LEAST_CIRCLE = 12.0, 25
_STEP_S = 0.005


def fleet_scene(count: int, level: str = "L2", *, crowded: bool = False) -> dict[str, Any]:
    """Cars that differ in mass, drag and grip, have noisy sensors, and follow a circle.

    The circle grows with them. If they are `crowded` onto the figure 8, many overlap at any time.
    """
    places = max(count, _LEAST_CIRCLE)
    radius = places * _SPACING_M / tau
    circle = {"shape": {"type": "circle", "R": radius, "n": min(4 * places, 100_000)}}
    agents = []
    for k in range(count):
        angle, share = tau * k / places, k / count
        spawn = {"x": radius * cos(angle), "y": radius * sin(angle), "yaw": angle + tau / 4}
        way = {"path": circle, "speed": 12, "spawn": spawn | {"vx": 10}}
        if crowded:
            spawn = {"x": -15, "y": -1.5 - 2.5 * k, "vx": 10}
            way = {"path": "figure8_centerline", "speed": 10 + 4 * share, "spawn": spawn}
        overrides = {
            "mass": 1300 + 500 * share,
            "aero_drag_coeff": 0.25 + 0.1 * share,
            "tire.mu_nominal": 0.9 + 0.2 * share,
        }
        agents.append({"id": k, "control": "internal", "vehicle": {"overrides": overrides}, **way})
    collisions = "report" if crowded else "solid"
    return {"level": level, "sensors": "standard", "collisions": collisions, "agents": agents}


def stepping_rate(sim: Simulation, seconds: float) -> float:
    """Vehicle-seconds per CPU-second, from where it is."""
    start = time.process_time()
    sim.step(round(seconds / sim.dt))
    return len(sim.agents) * seconds / (time.process_time() - start)


def fleet_rate(count: int, seconds: float, level: str = "L2", *, crowded: bool = False) -> float:
    """Of a new fleet."""
    return stepping_rate(Simulation.load(fleet_scene(count, level, crowded=crowded)), seconds)


def reporting_fleet_rate(count: int, seconds: float) -> float:
    """Of the same fleet when its cars only report contacts."""
    return stepping_rate(Simulation.load(fleet_scene(count) | {"collisions": "report"}), seconds)


def fleet_trial(integrator: str, substep_s: float, seconds: float) -> Trial:
    """100 L2 cars, as a peer of themselves. A setting that they refuse has no figures."""
    timing = {
        "integrator": integrator.lower(),
        "max_substep_dt": substep_s,
        "dt": max(substep_s, _STEP_S),
    }
    keys = fleet_scene(100) | {"sim": timing}
    # The first has no driver, which would hide an error, and takes the peers' turn.
    keys["agents"][0] = {"id": 0, "spawn": {"x": 1000, "vx": 15}}
    try:
        sim = Simulation.load(keys)
    except SceneError:
        return Trial(nan, nan, nan)
    sim.set_input(0, Command(steer=0.03, throttle=0.05))
    return Trial(stepping_rate(sim, seconds), sim.state(0).vx, sim.state(0).yaw_rate)


def closed_loop_rate(seconds: float) -> float:
    """The same for one car whose state is read, and whose command is set, at every step."""
    sim = Simulation.load({"agents": [{"id": 0, "spawn": {"vx": 15}}]})
    start = time.process_time()
    while sim.time < seconds:
        sim.set_input(0, Command(steer=0.03, throttle=0.5 * (15.2 - sim.state(0).vx)))
        sim.step()
    return seconds / (time.process_time() - start)
