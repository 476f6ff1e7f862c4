"""Vertical motion: natural frequencies, rough roads and flight, against closed forms."""

import tempfile
from collections.abc import Iterator
from math import pi, sqrt
from pathlib import Path

import numpy as np

from validation.rig import NO_LOSSES, SPRUNG_LEVELS, Check, G, car, record, start, write_height_map
from vdsim_ros import Command
from vdsim_ros.scene.world.ground import ISO_CLASSES, iso_8608
from vdsim_ros.world.ground.roughness import profiles

# A car with four equal corners, whose heave, pitch and roll do not couple.
BODY_KG, WHEEL_KG, SPRING, TIRE_SPRING, BAR = 1400.0, 40.0, 30000.0, 220000.0, 15000.0
HALF_BASE, HALF_TRACK, CG_HEIGHT, RADIUS = 1.35, 0.78, 0.54, 0.32
ROLL_INERTIA = 550.0
# With this inertia, each axle rides as a quarter car does.
PITCH_INERTIA = BODY_KG * HALF_BASE**2
EVEN_CAR = NO_LOSSES | {
    "mass": BODY_KG + 4 * WHEEL_KG,
    "mass_sprung": BODY_KG,
    "unsprung_mass": WHEEL_KG,
    "inertia_diag": [ROLL_INERTIA, PITCH_INERTIA, 3000],
    "wheelbase": 2 * HALF_BASE,
    "cg_to_front": HALF_BASE,
    "cg_to_rear": HALF_BASE,
    "track_front": 2 * HALF_TRACK,
    "track_rear": 2 * HALF_TRACK,
    "spring_stiffness": SPRING,
    "arb_stiffness_front": BAR,
    "arb_stiffness_rear": BAR,
}


def _two_masses(body_kg: float, spring: float, toppling: float = 0.0) -> np.ndarray:
    """The two frequencies [Hz] of a corner. `toppling` is the stiffness that gravity takes."""
    stiffness = np.array([[spring - toppling, -spring], [-spring, spring + TIRE_SPRING]])
    squares = np.linalg.eigvals(stiffness / [[body_kg], [WHEEL_KG]])
    return np.sqrt(np.sort(squares.real)) / (2 * pi)


def _strongest(signal: np.ndarray, dt: float, above_hz: float = 0.3) -> float:
    padded = 64 * len(signal)
    power = np.abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal)), padded))
    frequencies = np.fft.rfftfreq(padded, dt)
    return float(frequencies[np.argmax(power * (frequencies > above_hz))])


def frequencies() -> Iterator[Check]:
    """Undamped and without friction, after the left wheels cross a 5 mm bump."""
    x, y = np.arange(0, 8, 0.25), np.array([-0.5, 0.5])
    with tempfile.TemporaryDirectory() as folder:
        terrain = write_height_map(Path(folder, "bump.bin"), x, y, np.outer(y > 0, x == 4) * 0.005)
        cars = (car(level, EVEN_CAR | {"damper_coefficient": 0}, vx=7) for level in SPRUNG_LEVELS)
        sim = start(cars, Command(gear=0), terrain=terrain, mu=0)
    sim.step(300)
    log = record(sim, 12)
    weight = (BODY_KG + 4 * WHEEL_KG) * G
    # The wheels swing sideways with the body, below its centre of gravity.
    swing = 4 * WHEEL_KG * (CG_HEIGHT - RADIUS) ** 2 * (1 + 4 * WHEEL_KG / BODY_KG)
    along, across = 4 * HALF_BASE**2, 4 * HALF_TRACK**2
    heave, hop = _two_masses(BODY_KG / 4, SPRING)
    pitch = _two_masses(
        (PITCH_INERTIA + swing) / along, SPRING, weight * (CG_HEIGHT - RADIUS) / along
    )
    roll = _two_masses(
        (ROLL_INERTIA + swing) / across, SPRING + 2 * BAR / across, weight * CG_HEIGHT / across
    )
    for index, level in enumerate(SPRUNG_LEVELS):
        for case, name, expected in (
            ("Heave", "z", heave),
            ("Pitch", "pitch", pitch[0]),
            ("Roll", "roll", roll[0]),
        ):
            yield Check(case, level, "Hz", _strongest(log[name][:, index], sim.dt), expected)
        loads = log["Fz"][:, index].sum(axis=1)
        yield Check("Wheel hop", level, "Hz", _strongest(loads, sim.dt, above_hz=5), hop)


def road_heights() -> Iterator[Check]:
    """The RMS of the samples, against the integral of the class's spectrum."""
    for index, letter in enumerate(ISO_CLASSES):
        expected = sqrt(16e-6 * 4**index * 0.1**2 * (1 / 0.011 - 1 / 4))
        heights = profiles(iso_8608(index), seed=1)[0, :, 0]
        yield Check(f"Class {letter}", "RMS", "mm", 1e3 * heights.std(), 1e3 * expected)


def rough_road_loads() -> Iterator[Check]:
    """The front axle's load over 2 km of class B at 20 m/s, against a quarter car's response."""
    speed, damper = 20.0, 2500.0
    cars = (
        car(level, EVEN_CAR | {"damper_coefficient": damper}, vx=speed) for level in SPRUNG_LEVELS
    )
    sim = start(cars, Command(gear=0), iso_class="B", mu=0)
    loads = record(sim, 100)["Fz"][:, :, :2].sum(axis=2)
    waves = np.linspace(0.011, 4, 40000)
    s = 2j * pi * waves * speed
    strut = SPRING + damper * s
    above_tire = WHEEL_KG * s**2 + 1 / (1 / strut + 1 / (BODY_KG / 4 * s**2))
    force_per_height = np.abs(1 / (1 / TIRE_SPRING + 1 / above_tire))
    # Two independent tracks add their variances.
    variance = 2 * (force_per_height**2 * 64e-6 * (waves / 0.1) ** -2).mean() * (4 - 0.011)
    for level, load in zip(SPRUNG_LEVELS, loads.T, strict=True):
        yield Check("RMS of the front axle's load", level, "N", load.std(), sqrt(variance))


def jump() -> dict[str, np.ndarray]:
    """Each sprung level over a ramp at 20 m/s, with no air."""
    ramp = {"ground": "ramp", "x_start": 10, "x_top": 18, "height_m": 1.2}
    return record(start((car(level, NO_LOSSES, vx=20) for level in SPRUNG_LEVELS), stunt=ramp), 3.5)


def parabola(log: dict[str, np.ndarray], index: int) -> tuple[slice, np.ndarray, np.ndarray]:
    """The steps of the longest flight, and the x and z that its first state predicts."""
    landed = np.flatnonzero(log["Fz"][:, index].sum(axis=1) > 0)
    longest = np.argmax(np.diff(landed))
    # The wheels fall to their stops in the first moments, which moves the body against them.
    flight = slice(landed[longest] + 30, landed[longest + 1] - 10)
    x, z, vx, vz, pitch = (
        log[name][flight.start, index] for name in ("x", "z", "vx", "vz", "pitch")
    )
    t = log["t"][flight] - log["t"][flight.start]
    forward, upward = (
        vx * np.cos(pitch) + vz * np.sin(pitch),
        vz * np.cos(pitch) - vx * np.sin(pitch),
    )
    return flight, x + forward * t, z + upward * t - G * t**2 / 2


def flight() -> Iterator[Check]:
    """Against the parabola from the state after take-off."""
    log = jump()
    for index, level in enumerate(SPRUNG_LEVELS):
        steps, x, z = parabola(log, index)
        flown_x, flown_z = log["x"][steps, index], log["z"][steps, index]
        yield Check("Height of the apex", level, "m", flown_z.max(), z.max())
        yield Check("Fall from the apex", level, "m", flown_z.max() - flown_z[-1], z.max() - z[-1])
        yield Check("Distance flown", level, "m", flown_x[-1] - x[0], x[-1] - x[0])
