"""CommonRoad's drift and multibody models, and the search for a peer's own best setting."""

import time
from collections.abc import Callable, Sequence
from math import isclose, nan
from typing import Any, NamedTuple

from vehiclemodels.init_mb import init_mb
from vehiclemodels.init_std import init_std
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb
from vehiclemodels.vehicle_dynamics_std import vehicle_dynamics_std

OUR_SETTING = ("RK4", 0.001)
INTEGRATORS = ("RK4", "Euler")
# Each model's first state and its rates.
MODELS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "STD": (init_std, vehicle_dynamics_std),
    "multibody": (init_mb, vehicle_dynamics_mb),
}
_STEPS_S = (0.001, 0.002, 0.004, 0.005, 0.008, 0.01, 0.0125, 0.02, 0.025, 0.04, 0.05)
_TOLERANCE, _TRIAL_S = 0.2, 5.0


class Trial(NamedTuple):
    """Vehicle-seconds per CPU-second, and how the turn ended."""

    rate: float
    speed: float
    yaw_rate: float


Peer = Callable[[str, float, float], Trial]


def best_setting(peer: Peer, integrators: Sequence[str]) -> tuple[str, float]:
    """The quickest stable one: its turn ends within 20 % of that at our setting."""
    reference = peer(*OUR_SETTING, _TRIAL_S)
    rates = {OUR_SETTING: reference.rate}
    for integrator in integrators:
        for step_s in _STEPS_S:
            rate, *ended = peer(integrator, step_s, _TRIAL_S)
            if not all(
                isclose(a, b, rel_tol=_TOLERANCE) for a, b in zip(ended, reference[1:], strict=True)
            ):
                break
            rates[integrator, step_s] = rate
    return max(rates, key=rates.__getitem__)


def commonroad_trial(model: str, integrator: str, h: float, seconds: float) -> Trial:
    """A steady turn at 15 m/s, with steps of `h`."""
    first_state, dynamics = MODELS[model]
    car = parameters_vehicle2()
    state = first_state([0, 0, 0.03, 15, 0, 0, 0], car)
    inputs = [0.0, 0.1]

    def ahead(reach: float, slopes: list[float]) -> list[float]:
        # Plain lists are quicker than numpy at this size.
        return [x + reach * k for x, k in zip(state, slopes, strict=False)]

    start = time.process_time()
    try:
        for _ in range(round(seconds / h)):
            k1 = dynamics(list(state), inputs, car)
            if integrator == "Euler":
                state = ahead(h, k1)
                continue
            k2 = dynamics(ahead(h / 2, k1), inputs, car)
            k3 = dynamics(ahead(h / 2, k2), inputs, car)
            k4 = dynamics(ahead(h, k3), inputs, car)
            stages = zip(state, k1, k2, k3, k4, strict=False)
            state = [x + h / 6 * (a + 2 * (b + c) + d) for x, a, b, c, d in stages]
    except (ArithmeticError, ValueError):
        return Trial(nan, nan, nan)
    return Trial(seconds / (time.process_time() - start), state[3], state[5])
