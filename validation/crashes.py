"""Crashes, against the impacts of rigid bodies."""

from collections.abc import Iterator
from math import cos, pi, sin
from typing import Any

import numpy as np

from validation.rig import NO_LOSSES, TIRE_LEVELS, Check, car, parameters, run, start
from vdsim_ros import Simulation

_SPEED, _POST_Y, _PIVOT_Y = 20.0, 0.5, 3.0
_TOLERANCE = 0.01


def _momenta(sim: Simulation, states: list[Any]) -> np.ndarray:
    """All cars' momentum along x and y, and their angular momentum."""
    total = np.zeros(3)
    for index, s in enumerate(states):
        p, c, sine = parameters(sim, index)[0], cos(s.yaw), sin(s.yaw)
        x, y = p.mass * (s.vx * c - s.vy * sine), p.mass * (s.vx * sine + s.vy * c)
        total += (x, y, s.x * y - (s.y - _PIVOT_Y) * x + p.inertia_diag[2] * s.yaw_rate)
    return total


def _crash(cars: list[dict[str, Any]], *obstacles: dict[str, Any]) -> tuple[Simulation, Any, Any]:
    """The states before and after the step of the first contact."""
    sim = start(cars, collisions="solid", obstacles=list(obstacles))
    before = after = run(sim, 0)
    while not sim.contacts and sim.time < 1:
        before, after = after, run(sim, sim.dt)
    return sim, before, after


def impacts() -> Iterator[Check]:
    """Against a wall and a post, and two cars head-on and offset."""
    for level in ("K", *TIRE_LEVELS):
        striker = car(level, NO_LOSSES, vx=_SPEED)
        sim, _, (after,) = _crash([striker], {"shape": "box", "size": [1, 9, 2], "pos": [4, 0, 1]})
        p = parameters(sim)[0]
        e, cases = p.body_restitution, []
        cases.append(("Rebound from a wall", "m/s", -after.vx, e * _SPEED))

        post = {"shape": "cylinder", "radius": 0.2, "height": 2, "pos": [4, _POST_Y, 1]}
        _, _, (after,) = _crash([striker], post | {"friction": 0})
        impulse = (1 + e) * _SPEED / (1 / p.mass + _POST_Y**2 / p.inertia_diag[2])
        yaw_rate = impulse * _POST_Y / p.inertia_diag[2]
        cases.append(("Spin from a post", "rad/s", after.yaw_rate, yaw_rate))

        for name, other in (
            ("Head-on", car(level, NO_LOSSES, x=7, yaw=pi, vx=5)),
            ("Offset", car(level, NO_LOSSES, x=5, y=1, yaw=pi / 2, vx=5)),
        ):
            sim, *states = _crash([striker, other])
            old, new = (_momenta(sim, each) for each in states)
            cases.append(
                (f"{name}: momentum kept", "", np.hypot(*new[:2]) / np.hypot(*old[:2]), 1.0)
            )
            cases.append((f"{name}: angular momentum kept", "", new[2] / old[2], 1.0))
        for case, unit, measured, expected in cases:
            yield Check(case, level, unit, measured, expected, _TOLERANCE)
