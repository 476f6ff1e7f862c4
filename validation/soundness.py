"""Standing still, and never making energy, on every level and tire."""

from collections.abc import Sequence
from math import dist
from typing import Any

import numpy as np
from transforms3d.euler import euler2mat

from validation.handling import SLOPE
from validation.rig import TIRE_LEVELS, TIRES, G, car, parameters, run, start
from vdsim_ros import Command, Simulation

EVERY_CAR = [(level, tire) for tire in TIRES for level in TIRE_LEVELS]
_NO_CAMBER_THRUST = {
    "mf2002": {"tire.tir": {"PHY3": 0, "PVY3": 0, "PVY4": 0, "QDZ8": 0}},
}


def every_car(*, passive: bool = False, **spawn: float) -> list[dict[str, Any]]:
    """The sedan with its hardpoints, in the order of EVERY_CAR."""
    cars = []
    for level, tire in EVERY_CAR:
        parts, overrides = TIRES[tire]
        if passive:
            overrides = overrides | _NO_CAMBER_THRUST.get(tire, {"tire.camber_stiffness": 0})
        vehicle = {"blueprint": "sedan_l3", "parts": parts, "overrides": overrides}
        cars.append(car(level, **spawn) | {"vehicle": vehicle})
    return cars


def creep(seconds: float = 600) -> list[float]:
    """How far the cars move [m] at full brake, once settled askew on a 20 % slope."""
    sim = start(every_car(yaw=0.6), Command(brake=1), grade=SLOPE)
    pairs = zip(run(sim, 10), run(sim, seconds), strict=True)
    return [dist(before[:3], after[:3]) for before, after in pairs]


def energy(sim: Simulation, index: int) -> float:
    """Of motion, height, springs and bars [J], from rest on flat ground. The stops are left out."""
    s, (p, tire) = sim.state(index), parameters(sim, index)
    total = np.dot(p.wheel_inertia, np.square(s.wheel_spin)) / 2
    if not sim.scene.agents[index].model.is_sprung:
        return total + (p.mass * (s.vx**2 + s.vy**2) + p.inertia_diag[2] * s.yaw_rate**2) / 2
    wheels, springs = np.array(p.unsprung_mass), np.array(p.spring_stiffness)
    rest_loads = np.array(p.corner_masses) * G
    preloads = rest_loads - wheels * G
    from_free_length = sim.scene.agents[index].model.level != "L5"
    travel = np.array(s.susp) - from_free_length * preloads / springs
    hubs = np.array([(x, y, p.wheel_radius_nominal - p.cg_height) for x, y in p.wheel_places])
    masses = np.append(wheels, p.mass - wheels.sum())
    rest = np.vstack([hubs, -wheels @ hubs / masses[4]])
    points = rest + np.outer([*travel, 0], (0, 0, 1))
    spin = np.array([s.roll_rate, s.pitch_rate, s.yaw_rate])
    velocities = np.cross(spin, points) + np.array([s.vx, s.vy, s.vz])
    velocities[:4, 2] += sim.internals(index).susp_rate
    inertia = np.array(p.inertia_diag) - (0, 0, masses @ (rest[:, :2] ** 2).sum(axis=1))
    total += (masses @ (velocities**2).sum(axis=1) + inertia @ spin**2) / 2

    up = euler2mat(s.roll, s.pitch, s.yaw)[2]
    heights = s.z + points @ up
    total += G * (masses @ heights - p.mass * p.cg_height)
    total += preloads @ travel + springs @ travel**2 / 2
    bars = np.divide(
        (p.arb_stiffness_front, p.arb_stiffness_rear), np.square((p.track_front, p.track_rear))
    )
    total += bars @ (travel[::2] - travel[1::2]) ** 2 / 2
    rest_sink = rest_loads / tire.tire_vertical_stiffness
    sink = np.maximum(rest_sink + p.wheel_radius_nominal * np.hypot(up[0], up[2]) - heights[:4], 0)
    return total + tire.tire_vertical_stiffness * (sink**2 - rest_sink**2).sum() / 2


def energy_history(
    mu: float, speed: float, commands: Sequence[tuple[float, Command]]
) -> np.ndarray:
    """Each car's energy as a share of its first, every 50 ms. Each command lasts its seconds."""
    sim = start(every_car(passive=True, vx=speed), mu=mu)
    indices = range(len(EVERY_CAR))
    history = [[energy(sim, index) for index in indices]]
    for seconds, command in commands:
        for index in indices:
            sim.set_input(index, command)
        for _ in range(round(seconds / 0.05)):
            run(sim, 0.05)
            history.append([energy(sim, index) for index in indices])
    return np.array(history) / history[0]
