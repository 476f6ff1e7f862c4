"""How long a substep a car can take. Needs no numba, so a launcher can ask before it starts."""

from math import sqrt
from typing import TypeVar

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.parameters import TireParams, VehicleParams
from vdsim_ros.scene.vehicle import Vehicle

_Stiffness = TypeVar("_Stiffness", float, Floats)


def bristle_stiffness(tire: TireParams) -> tuple[float, float]:
    """Longitudinal and lateral [N/m]. Without LuGre, what gives each relaxation length."""
    if tire.lugre.enabled:
        return tire.lugre.sigma0, tire.lugre.sigma0
    grip = tire.mu_nominal * tire.Fz_nominal
    slopes = (tire.B_long * tire.C_long * tire.D_long, tire.B_lat * tire.C_lat * tire.D_lat)
    lengths = (tire.relaxation_length_long, tire.relaxation_length_lat)
    long, lat = (
        grip * slope / length if length else tire.lugre.sigma0
        for slope, length in zip(slopes, lengths, strict=True)
    )
    return long, lat


def moving_mass(car: VehicleParams, wheel: int) -> float:
    """The least mass that a contact patch can feel: its wheel's spin and its share of the body."""
    lever_squared = (
        max(car.cg_to_front, car.cg_to_rear) ** 2 + max(car.track_front, car.track_rear) ** 2 / 4
    )
    mobility = car.wheel_radius_nominal**2 / car.wheel_inertia[wheel]
    return 1 / (mobility + 4 * max(1 / car.mass, lever_squared / car.inertia_diag[2]))


def damping_range(stiffness: _Stiffness, mass: float, substep_s: float) -> tuple[_Stiffness, float]:
    """With less damping, a substep overshoots the bristle's relaxation; with more, the mass's."""
    return 2 * stiffness * substep_s, 0.9 * mass / substep_s


def longest_substep(vehicle: Vehicle) -> float:
    """The substep at which some wheel's range of damping closes."""
    ranges = (
        damping_range(max(bristle_stiffness(tire)), moving_mass(vehicle.params, wheel), 1.0)
        for wheel, tire in enumerate(vehicle.tires)
    )
    return min(sqrt(most / least) for least, most in ranges)
