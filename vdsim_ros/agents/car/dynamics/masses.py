"""How a car's mass divides into a body and four wheels, and the stops that are sized from it."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.vdsim.parameters import VehicleParams

# One stop would carry the whole car at this compression [m].
_STOP_GIVE_M = 0.015


class SprungBody(NamedTuple):
    """The car less its wheels. Positions are from the body's own centre of gravity, at rest."""

    mass: float
    inertia: tuple[float, float, float]
    car_cg: Floats
    hubs: Floats


def sprung_body(car: VehicleParams) -> SprungBody:
    """The body that, with the wheels, has the car's mass, centre of gravity and yaw inertia."""
    wheels = np.array(car.unsprung_mass)
    hubs = np.array([(x, y, car.wheel_radius_nominal - car.cg_height) for x, y in car.wheel_places])
    mass = car.mass - float(wheels.sum())
    car_cg = (wheels[:, None] * hubs).sum(axis=0) / mass
    parallel_axis = (wheels[:, None] * hubs[:, :2] ** 2).sum() + mass * (car_cg[:2] ** 2).sum()
    roll, pitch, yaw = car.inertia_diag
    return SprungBody(mass, (roll, pitch, yaw - float(parallel_axis)), car_cg, hubs + car_cg)


def stop_stiffness(car: VehicleParams) -> float:
    """The stiffness of a bump stop, a droop stop, a rim and a corner of the body [N/m]."""
    return car.mass * GRAVITY / _STOP_GIVE_M


def stop_damping(car: VehicleParams, wheel: int) -> float:
    """The damping of a wheel's stops [N s/m]."""
    return 0.5 * sqrt(stop_stiffness(car) * car.unsprung_mass[wheel])
