"""The speed of the Python API."""

import time
from typing import Any

from vdsim_ros import Command, Simulation


def fleet_scene(count: int, level: str = "L2") -> dict[str, Any]:
    """Cars that differ in mass, drag and grip, each lapping the figure 8 on noisy sensors."""
    agents = [
        {
            "id": k,
            "control": "internal",
            "path": "figure8_centerline",
            "speed": 10 + 4 * k / count,
            "spawn": {"x": -15, "y": -1.5 - 2.5 * k, "vx": 10},
            "vehicle": {
                "overrides": {
                    "mass": 1300 + 500 * k / count,
                    "aero_drag_coeff": 0.25 + 0.1 * k / count,
                    "tire.mu_nominal": 0.9 + 0.2 * k / count,
                }
            },
        }
        for k in range(count)
    ]
    return {"level": level, "sensors": "standard", "agents": agents}


def fleet_rate(count: int, seconds: float, level: str = "L2") -> float:
    """Vehicle-seconds per CPU-second."""
    sim = Simulation.load(fleet_scene(count, level))
    start = time.process_time()
    while sim.time < seconds:
        sim.step()
    return count * seconds / (time.process_time() - start)


def closed_loop_rate(seconds: float) -> float:
    """The same for one car whose state is read, and whose command is set, at every step."""
    sim = Simulation.load({"agents": [{"id": 0, "spawn": {"vx": 15}}]})
    start = time.process_time()
    while sim.time < seconds:
        sim.set_input(0, Command(steer=0.03, throttle=0.5 * (15.2 - sim.state(0).vx)))
        sim.step()
    return seconds / (time.process_time() - start)
