"""Cornering, coasting, braking and standing, against closed forms."""

from collections.abc import Iterator
from math import atan, cos, log, sin, sqrt, tan
from typing import Any

import numpy as np

from validation.rig import (
    NO_LOSSES,
    TIRE_LEVELS,
    Check,
    G,
    car,
    magic_formula,
    parameters,
    rolling_mass,
    run,
    start,
)
from vdsim_ros import Command, SpeedCommand

SLOPE = atan(0.2)
# Grip in proportion to load, so that load transfer does not change the sum.
EVEN_GRIP = NO_LOSSES | {"tire.load_sensitivity": 0}


def bicycle_understeer(params: Any, tire: Any) -> float:
    """[rad per m/s^2]. The trail moves both axles' forces rearward."""
    levers = (params.cg_to_rear + tire.pneumatic_trail, params.cg_to_front - tire.pneumatic_trail)
    angles = []
    for lever, other in zip(levers, (params.cg_to_rear, params.cg_to_front), strict=True):
        load = params.mass * G * other / params.wheelbase / 2
        mu = tire.mu_nominal * (1 - tire.load_sensitivity * (load / tire.Fz_nominal - 1))
        axle_stiffness = 2 * tire.B_lat * tire.C_lat * tire.D_lat * mu * load
        angles.append(params.mass * lever / params.wheelbase / axle_stiffness)
    return angles[0] - angles[1]


def yaw_gains(level: str, speeds: list[float]) -> tuple[np.ndarray, float, float]:
    """Steady yaw rate per steering angle at 0.3 m/s^2; the bicycle's gradient and wheelbase."""
    sim = start(car(level, NO_LOSSES, vx=speed) for speed in speeds)
    params, tire = parameters(sim)
    gradient = bicycle_understeer(params, tire)
    steers = [0.3 * (params.wheelbase / speed**2 + gradient) for speed in speeds]
    for index, speed in enumerate(speeds):
        sim.set_input(index, SpeedCommand(speed, steers[index]))
    return np.array([s.yaw_rate for s in run(sim, 8)]) / steers, gradient, params.wheelbase


def cornering() -> Iterator[Check]:
    """Against the linear bicycle."""
    for level in TIRE_LEVELS:
        speeds = [15.0, 30.0]
        gains, gradient, wheelbase = yaw_gains(level, speeds)
        measured = (speeds[1] / gains[1] - speeds[0] / gains[0]) / (speeds[1] ** 2 - speeds[0] ** 2)
        yield Check("Understeer gradient", level, "mrad/g", 1e3 * G * measured, 1e3 * G * gradient)
        for speed, gain in zip(speeds, gains, strict=True):
            expected = speed / (wheelbase + gradient * speed**2)
            yield Check(f"Yaw gain at {speed:g} m/s", level, "1/s", gain, expected)
    sim = start([car("K", vx=15)], SpeedCommand(15, 0.1))
    expected = 15 * tan(0.1) / parameters(sim)[0].wheelbase
    yield Check("Yaw rate, v tan δ / L", "K", "rad/s", run(sim, 8)[0].yaw_rate, expected)


def coasting() -> Iterator[Check]:
    """Against drag and rolling resistance."""
    levels = ("K", *TIRE_LEVELS)
    sim = start((car(level, vx=40) for level in levels), Command(gear=0))
    params, tire = parameters(sim)
    drag = 0.5 * 1.225 * params.frontal_area * params.aero_drag_coeff
    rolling, mass = tire.rolling_resistance * params.mass * G, rolling_mass(params)
    scale = sqrt(rolling / drag)
    first = atan(40 / scale)
    last = first - 60 * sqrt(rolling * drag) / mass
    for level, state in zip(levels, run(sim, 60), strict=True):
        yield Check("Speed after 60 s from 40 m/s", level, "m/s", state.vx, scale * tan(last))
        yield Check(
            "Distance in that time", level, "m", state.x, mass / drag * log(cos(last) / cos(first))
        )


def stopping() -> Iterator[Check]:
    """From 25 m/s, against v^2 / (2 mu g) at the tire's slip."""
    strong = EVEN_GRIP | {"max_brake_torque": 30000}
    for case, extra, slip in (("Locked", {}, 1.0), ("With ABS", {"brake_abs_enabled": True}, 0.12)):
        for mu in (0.3, 1.0):
            cars = (car(level, strong | extra, vx=25) for level in TIRE_LEVELS)
            sim = start(cars, Command(brake=1, gear=0), mu=mu)
            _, tire = parameters(sim)
            grip = mu * tire.D_long * magic_formula(tire.B_long, tire.C_long, tire.E_long, slip)
            for level, state in zip(TIRE_LEVELS, run(sim, 13), strict=True):
                yield Check(f"{case}, friction {mu:g}", level, "m", state.x, 25**2 / (2 * grip * G))


def slope_loads() -> Iterator[Check]:
    """A braked car on a 20 % slope, against the balance of moments."""
    sim = start((car(level) for level in TIRE_LEVELS), Command(brake=1), grade=SLOPE)
    params, _ = parameters(sim)
    weight, tipping = params.mass * G * cos(SLOPE), params.mass * G * sin(SLOPE) * params.cg_height
    front = (weight * params.cg_to_rear - tipping) / params.wheelbase
    for level, state in zip(TIRE_LEVELS, run(sim, 6), strict=True):
        yield Check("Uphill, front axle", level, "N", sum(state.Fz[:2]), front)
        yield Check("Uphill, rear axle", level, "N", sum(state.Fz[2:]), weight - front)
    sim = start((car(level) for level in TIRE_LEVELS[1:]), Command(brake=1), bank=SLOPE)
    lower = weight / 2 + 2 * tipping / (params.track_front + params.track_rear)
    for level, state in zip(TIRE_LEVELS[1:], run(sim, 6), strict=True):
        yield Check("Across, lower side", level, "N", sum(state.Fz[1::2]), lower)


def running_down() -> Iterator[Check]:
    """On a 20 % slope that the brakes or the tires cannot hold."""
    for case, brake, mu in (
        ("A tenth of the brake", 0.1, 1.0),
        ("Full brake, friction 0.1", 1, 0.1),
    ):
        cars = (car(level, EVEN_GRIP) for level in TIRE_LEVELS)
        sim = start(cars, Command(brake=brake, gear=0), grade=SLOPE, mu=mu)
        params, tire = parameters(sim)
        if mu < 1:
            sliding = tire.D_long * magic_formula(tire.B_long, tire.C_long, tire.E_long, 1.0)
            expected = G * (sin(SLOPE) - mu * sliding * cos(SLOPE))
        else:
            held = brake * params.max_brake_torque / params.wheel_radius_nominal
            expected = (params.mass * G * sin(SLOPE) - held) / rolling_mass(params)
        for level, before, after in zip(TIRE_LEVELS, run(sim, 3), run(sim, 3), strict=True):
            yield Check(case, level, "m/s²", (before.vx - after.vx) / 3, expected)
