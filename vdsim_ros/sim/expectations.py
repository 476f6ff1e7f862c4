"""Holds a run to its scene's `expect:`."""

from collections.abc import Callable
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Share, Table, joined, views_of
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.scene.expectations import FACTORY_METRICS, Expectation
from vdsim_ros.scene.model import Scene

# In place of an agent's name.
FACTORY = "factory"
_DEFAULT_RADIUS_M = 1.0
# `x` and `y` are from the place to where the agent last was.
_APPROACH = np.dtype(
    [("row", "i8")]
    + [(name, "f8") for name in ("place_x", "place_y", "radius", "x", "y", "nearest", "arrival")]
)


class Verdict(NamedTuple):
    """One expectation of one agent, so far. `found` says what happened."""

    agent: str
    name: str
    passed: bool
    found: str


class Expectations:
    """Follows each agent's way past the places that it must reach."""

    def __init__(self, scene: Scene, bodies: Table) -> None:
        self._bodies = bodies
        self._cases = [
            (expectation, row, agent.name)
            for expectation in scene.expect
            for row, agent in enumerate(scene.agents)
            if expectation.agent in (None, agent.name) and expectation.metric not in FACTORY_METRICS
        ]
        self._cases += [(e, -1, FACTORY) for e in scene.expect if e.metric in FACTORY_METRICS]
        approaches = [
            (row, *e.reach, e.radius or _DEFAULT_RADIUS_M, *np.subtract(start, e.reach), inf, inf)
            for e, row, _ in self._cases
            if e.reach and (start := (bodies["x"][row], bodies["y"][row]))
        ]
        self._approaches: Table = np.array(approaches, _APPROACH)

    def update(self, time: float) -> None:
        if len(self._approaches):
            _follow(self._approaches, self._bodies, time)

    def verdicts(self, value_of: Callable[[str, Expectation], float | None]) -> list[Verdict]:
        """`value_of` gives an agent's metric."""
        approaches = iter(self._approaches)
        verdicts = []
        for expectation, _, agent in self._cases:
            if expectation.reach:
                name, passed, found = _judge_approach(expectation, next(approaches))
            else:
                subject = f"{expectation.metric}" + f" with {expectation.touching}" * bool(
                    expectation.touching
                )
                value = value_of(agent, expectation)
                name, passed, found = judge_metric(subject, value, expectation.min, expectation.max)
            verdicts.append(Verdict(agent, expectation.name or name, passed, found))
        return verdicts

    def tables(self) -> list[Table]:
        return [self._approaches]

    def share(self, row: int) -> Share:
        table = self._approaches
        return joined(
            Share(views_of(table, k, "x", "y"), views_of(table, k, "nearest", "arrival"))
            for k in np.flatnonzero(table["row"] == row).tolist()
        )


def judge_metric(
    subject: str, value: float | None, low: float | None, high: float | None
) -> tuple[str, bool, str]:
    """The test's name, whether it has passed, and what was found."""
    limits = [
        f"at {word} {v:.12g}" for word, v in (("least", low), ("most", high)) if v is not None
    ]
    name = f"{subject} {' and '.join(limits)}"
    if value is None:
        return name, False, f"{subject} has no value"
    passed = (low is None or value >= low) and (high is None or value <= high)
    return name, passed, f"{subject} is {value:.9g}"


def _judge_approach(expectation: Expectation, approach: Table) -> tuple[str, bool, str]:
    place = f"({approach['place_x']:.12g}, {approach['place_y']:.12g})"
    name = f"comes within {approach['radius']:g} m of {place}"
    name += f" by {expectation.by:g} s" if expectation.by else ""
    if (arrival := float(approach["arrival"])) == inf:
        return name, False, f"came no nearer than {approach['nearest']:.3f} m"
    return name, arrival <= (expectation.by or inf), f"arrived at {arrival:.9g} s"


@kernel
def _follow(approaches: Table, bodies: Table, time: float) -> None:
    for approach in approaches:
        body = bodies[approach.row]
        if body.diverged:
            continue
        x, y = body.x - approach.place_x, body.y - approach.place_y
        # Along the whole step, which may be longer than the place is wide.
        dx, dy = approach.x - x, approach.y - y
        back = clamp(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-300), 0.0, 1.0)
        approach.nearest = min(approach.nearest, hypot(x + back * dx, y + back * dy))
        approach.x, approach.y = x, y
        if approach.nearest <= approach.radius:
            approach.arrival = min(approach.arrival, time)
