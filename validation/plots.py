"""The report's figures."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from validation import commonroad, consistency, handling, ride, soundness, tires
from validation.rig import SPRUNG_LEVELS, TIRE_LEVELS
from vdsim_ros import Command
from vdsim_ros.scene.world.ground import iso_8608
from vdsim_ros.world.ground.roughness import PERIOD_M, profiles

_REFERENCE = {"color": "black", "linestyle": "--", "linewidth": 1.2}
_COLORS = {level: f"C{index}" for index, level in enumerate(TIRE_LEVELS)}


def _panels(*labels: tuple[str, str], columns: int = 2) -> tuple[Figure, list[Any]]:
    """One panel for each pair of an x label and a y label."""
    rows = len(labels) // columns
    figure = Figure((10, 3.2 * rows), dpi=90, layout="constrained")
    panels = list(np.ravel(figure.subplots(rows, columns)))
    for panel, (x, y) in zip(panels, labels, strict=True):
        panel.set(xlabel=x, ylabel=y)
        panel.grid(alpha=0.3)
    return figure, panels


def cornering_and_flight() -> Figure:
    """The yaw gain over speed, and the jump."""
    figure, (gain, jump) = _panels(("speed [m/s]", "yaw gain [1/s]"), ("x [m]", "height [m]"))
    for index, level in enumerate(TIRE_LEVELS):
        speeds = np.arange(5.0 + 2 * index, 56, 10)
        gains, gradient, wheelbase = handling.yaw_gains(level, speeds.tolist())
        gain.plot(speeds, gains, "o", label=level, color=_COLORS[level])
    speeds = np.linspace(0, 56)
    gain.plot(speeds, speeds / (wheelbase + gradient * speeds**2), label="bicycle", **_REFERENCE)
    log = ride.jump()
    for level in ("L3", "L5"):
        index = SPRUNG_LEVELS.index(level)
        jump.plot(
            log["x"][:, index], log["z"][:, index], label=level, color=_COLORS[level], linewidth=3
        )
        jump.plot(*ride.parabola(log, index)[1:], label="parabola" * (level == "L5"), **_REFERENCE)
    gain.legend()
    jump.legend()
    return figure


def tire_curves() -> Figure:
    """Combined slip beside CommonRoad's formula."""
    figure, (along, across) = _panels(("slip ratio", "Fx [kN]"), ("slip angle [rad]", "Fy [kN]"))
    rig, slips = tires.peer_tire(), np.linspace(-0.4, 0.4, 81)
    for other in (0.0, 0.08, 0.2):
        for axis, panel, name in ((0, along, "slip angle"), (1, across, "slip ratio")):
            pairs = [(other, slip) if axis else (slip, other) for slip in slips]
            ours = [rig.steady(*pair, -0.03, 4000)[axis] / 1e3 for pair in pairs]
            panel.plot(slips, ours, linewidth=3, label=f"{name} {other:g}")
            peer = [tires.peer_forces(*pair, 0.03, 4000)[axis] / 1e3 for pair in pairs]
            panel.plot(slips, peer, label="CommonRoad" * (other == 0.2), **_REFERENCE)
    along.legend()
    across.legend()
    return figure


def roads() -> Figure:
    """Profiles, and their spectra beside the standard's lines."""
    figure, (profile, spectrum) = _panels(
        ("distance [m]", "height [mm]"), ("n [cycles/m]", "Gd [m³]")
    )
    for index in (4, 2, 0):
        heights = profiles(iso_8608(index), seed=1)[0, :, 0]
        spacing, label = PERIOD_M / len(heights), f"class {'ABCDE'[index]}"
        shown = np.arange(round(150 / spacing))
        profile.plot(shown * spacing, 1e3 * heights[shown], label=label, linewidth=1)
        window = np.hanning(len(heights) // 16)
        power = np.abs(np.fft.rfft(heights.reshape(16, -1) * window)) ** 2
        waves = np.fft.rfftfreq(len(window), spacing)
        band = (waves > 0.015) & (waves < 4)
        density = 2 * spacing * power.mean(axis=0) / (window**2).sum()
        spectrum.loglog(waves[band], density[band], linewidth=1)
        line = 16e-6 * 4**index * (waves[band] / 0.1) ** -2
        spectrum.loglog(waves[band], line, label="ISO 8608" * (index == 0), **_REFERENCE)
    profile.legend()
    spectrum.legend()
    return figure


def against_commonroad() -> Figure:
    """Both manoeuvres."""
    signals = {"yaw_rate": "yaw rate [rad/s]", "ay": "ay [m/s²]", "roll": "roll [rad]"}
    labels = [("time [s]", label) for label in signals.values() for _ in commonroad.MANOEUVRES]
    figure, panels = _panels(*labels)
    for column, manoeuvre in enumerate(commonroad.MANOEUVRES):
        peer, ours = commonroad.both(manoeuvre)
        panels[column].set_title(manoeuvre)
        for panel, name in zip(panels[column::2], signals, strict=True):
            for index, level in enumerate(commonroad.LEVELS[:2]):
                panel.plot(ours["t"], ours[name][:, index], label=level, color=_COLORS[level])
            panel.plot(ours["t"], peer[name], label="CommonRoad", **_REFERENCE)
    panels[0].legend()
    return figure


def numerics() -> Figure:
    """Convergence, and the energy of a wild run."""
    figure, (halving, energy) = _panels(
        ("substep [ms]", "change when it is halved [m]"),
        ("time [s]", "energy, as a share of the first"),
    )
    for level, changes in consistency.convergence().items():
        halving.loglog(
            consistency.SUBSTEPS_MS[:-1], changes, "o-", label=level, color=_COLORS[level]
        )
    halving.set_xticks(consistency.SUBSTEPS_MS[:-1], map(str, consistency.SUBSTEPS_MS[:-1]))
    halving.minorticks_off()
    swerves = [(0.5, Command(steer, gear=0)) for steer in (0, 0.15, -0.3, 0.6, -0.6, 0.1, 0, 0)]
    for (level, _), shares in zip(
        soundness.EVERY_CAR, soundness.energy_history(1.5, 30, swerves).T, strict=True
    ):
        energy.plot(0.05 * np.arange(len(shares)), shares, color=_COLORS[level], linewidth=0.8)
    halving.legend()
    return figure


FIGURES: list[Callable[[], Figure]] = [
    cornering_and_flight,
    tire_curves,
    roads,
    against_commonroad,
    numerics,
]
