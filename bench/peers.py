"""CommonRoad's drift and multibody models, integrated as ours are."""

import time
from collections.abc import Callable
from typing import Any

from vehiclemodels.init_mb import init_mb
from vehiclemodels.init_std import init_std
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb
from vehiclemodels.vehicle_dynamics_std import vehicle_dynamics_std

SUBSTEP_S = 0.001
# Each model's first state and its rates.
MODELS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "STD": (init_std, vehicle_dynamics_std),
    "multibody": (init_mb, vehicle_dynamics_mb),
}


def commonroad_rate(model: str, seconds: float) -> float:
    """Vehicle-seconds per CPU-second in a steady turn at 15 m/s, with RK4 at 1 ms."""
    first_state, dynamics = MODELS[model]
    car = parameters_vehicle2()
    state = first_state([0, 0, 0.03, 15, 0, 0, 0], car)
    inputs = [0.0, 0.1]
    h = SUBSTEP_S

    def rates(reach: float, slopes: list[float]) -> list[float]:
        ahead = [x + reach * k for x, k in zip(state, slopes, strict=False)]
        return dynamics(ahead, inputs, car)

    start = time.process_time()
    for _ in range(round(seconds / h)):
        # Plain lists are quicker than numpy at this size.
        k1 = dynamics(list(state), inputs, car)
        k2 = rates(h / 2, k1)
        k3 = rates(h / 2, k2)
        k4 = rates(h, k3)
        stages = zip(state, k1, k2, k3, k4, strict=False)
        state = [x + h / 6 * (a + 2 * (b + c) + d) for x, a, b, c, d in stages]
    return seconds / (time.process_time() - start)
