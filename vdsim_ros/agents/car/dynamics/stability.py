"""The stiff parts of a car, and how long a substep they allow.

Needs no numba, so a launcher can ask before it starts.
"""

from collections.abc import Iterator
from math import inf, sqrt

import numpy as np

from vdsim_ros.agents.car.dynamics.masses import sprung_body, stop_damping, stop_stiffness
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import GRAVITY

# A tire that has no lag gets this relaxation length, or the shortest that the substep allows.
_NO_LAG_M = 0.02


def bristles(model: Car, wheel: int, substep_s: float) -> tuple[Floats, Floats, Floats]:
    """A tire's stiffness [N/m], and damping [N s/m] at rest and at speed; along and across."""
    tire, mass = model.tires[wheel], _moving_mass(model, wheel)
    # With less damping, a substep overshoots the bristle's relaxation; with more, the mass's.
    most_damping = 0.9 * mass / substep_s
    stiffness = _stiffness(model, wheel)
    if not stiffness.all():
        no_lag = np.minimum(_slopes(model, wheel) / _NO_LAG_M, most_damping / (4 * substep_s))
        stiffness = np.where(stiffness, stiffness, no_lag)
    least_damping = 2 * stiffness * substep_s
    lugre = tire.lugre
    damping = np.sqrt(stiffness * mass)
    if lugre.enabled:
        damping[:] = (lugre.sigma1 or 2 * np.sqrt(stiffness * lugre.m_eff)) + lugre.sigma2
    damping = np.clip(damping, least_damping, most_damping)
    relaxes = tire.belt.enabled or not lugre.enabled
    return stiffness, damping, least_damping if relaxes else damping


def lag_length(model: Car, wheel: int) -> float:
    """The distance over which LuGre's bristles build up their force, on the slower axis [m]."""
    lugre = model.tires[wheel].lugre
    return float(_slopes(model, wheel).max() / lugre.sigma0) if lugre.enabled else 0.0


def _slopes(model: Car, wheel: int) -> Floats:
    static_load = model.params.corner_masses[wheel] * GRAVITY
    return np.array(model.tires[wheel].slip_stiffness(static_load))


def _stiffness(model: Car, wheel: int) -> Floats:
    """LuGre's bristles and the carcass are springs in series. 0 where neither is asked for."""
    tire = model.tires[wheel]
    lengths = (tire.relaxation_length_long, tire.relaxation_length_lat)
    if tire.belt.enabled:
        lengths = (tire.belt.sigma_long, tire.belt.sigma_lat)
    elif tire.lugre.enabled:
        return np.full(2, tire.lugre.sigma0)
    carcass = np.array(lengths) / _slopes(model, wheel)
    compliances = carcass + tire.lugre.enabled / tire.lugre.sigma0
    return np.array([1 / compliance if compliance else 0.0 for compliance in compliances])


def _moving_mass(model: Car, wheel: int) -> float:
    """The least mass that a contact patch can feel: its wheel's spin and its share of the body."""
    car = model.params
    lever_squared = max(x * x + y * y for x, y in car.wheel_places)
    of_body = max(1 / car.mass, lever_squared / car.inertia_diag[2])
    if model.is_sprung:
        of_body += car.cg_height**2 / min(car.inertia_diag[:2])
    return 1 / (car.wheel_radius_nominal**2 / car.wheel_inertia[wheel] + 4 * of_body)


def substep_limit(model: Car, integrator: str) -> tuple[float, str]:
    """The longest stable substep, and the keys that set it."""
    if model.level == "K":
        return inf, ""
    limits = [
        (sqrt(0.45 * _moving_mass(model, wheel) / stiffness), _bristle_keys(model, wheel))
        for wheel in range(4)
        if (stiffness := _stiffness(model, wheel).max())
    ]
    if model.is_sprung:
        limits += _ride_limits(model, integrator)
    return min(limits, default=(inf, ""))


def _bristle_keys(model: Car, wheel: int) -> str:
    tire = model.tires[wheel]
    key = "belt" if tire.belt.enabled else "lugre.sigma0" if tire.lugre.enabled else "relaxation"
    return f"tire stiffness ({key}) and inertias (wheel_inertia, inertia_diag)"


def _ride_limits(model: Car, integrator: str) -> Iterator[tuple[float, str]]:
    """Each wheel's hop against the body, on its springs and, at L5, on its stops too."""
    car = model.params
    body = sprung_body(car)
    masses = "masses (unsprung_mass, inertia_diag)"
    bars = (car.arb_stiffness_front, car.arb_stiffness_rear)
    for wheel, (x, y) in enumerate(car.wheel_places):
        of_body = max(1 / body.mass, y * y / body.inertia[0], x * x / body.inertia[1])
        mass = 1 / (1 / car.unsprung_mass[wheel] + 4 * of_body)
        stiffness = car.spring_stiffness[wheel] + bars[wheel // 2] / (2 * y * y)
        stiffness += model.tires[wheel].tire_vertical_stiffness
        damping = car.damper_coefficient[wheel]
        springs = "springs (spring_stiffness, tire_vertical_stiffness)"
        if integrator == "euler":
            # Euler's method feeds every oscillation, and the damper has to outweigh it.
            yield 0.5 * damping / stiffness, f"damper_coefficient and {springs} under Euler"
        if model.level == "L5":
            stiffness += 2 * stop_stiffness(car)
            damping += 2 * stop_damping(car, wheel)
        yield 1.5 * sqrt(mass / stiffness), f"{springs} and {masses}"
        if damping:
            yield 1.5 * mass / damping, f"damper_coefficient and {masses}"
