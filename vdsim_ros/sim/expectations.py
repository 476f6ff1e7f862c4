"""Holds a run to its scene's `expect:`."""

from collections.abc import Collection, Mapping
from math import hypot, inf
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Bodies, Record, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.scene.expectations import METRICS, Expectation
from vdsim_ros.scene.model import Agent

if TYPE_CHECKING:
    from vdsim_ros.sim.engine import Engine

_DEFAULT_RADIUS_M = 1.0
# `x` and `y` are from the place to where the agent last was. One not in use has no radius.
_APPROACH = np.dtype(
    [("row", "i8")]
    + [(name, "f8") for name in ("place_x", "place_y", "radius", "x", "y", "nearest", "arrival")]
)


class Verdict(NamedTuple):
    """One test of a run, so far. `agent` is whom it is about, and `found` says what happened."""

    agent: str
    name: str
    passed: bool
    found: str


class Expectations(System):
    """Judges each agent by its metrics, and follows its way past the places that it must reach."""

    agent_fields = ()
    _approaches: Table

    def __init__(self, engine: "Engine", name: str) -> None:
        self._cases = [e for e in engine.scene.expect if e.reach or e.metric in METRICS]
        self._places = [expectation for expectation in self._cases if expectation.reach]
        if self._places:
            self.phases = (Phase.SCORE,)
            self.tables = {"_approaches": np.dtype((_APPROACH, (len(self._places),)))}
        super().__init__(engine, name)

    def add(self, row: int, agent: Agent) -> None:
        for k, place in enumerate(self._places):
            if place.reach and place.agent in (None, agent.name):
                radius = place.radius or _DEFAULT_RADIUS_M
                self._approaches[row, k] = (row, *place.reach, radius, 0.0, 0.0, inf, inf)

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements if self._places else ():
            own, body = self._approaches[row], self.engine.bodies[row]
            own["x"], own["y"] = body["x"] - own["place_x"], body["y"] - own["place_y"]

    def step(self, _phase: Phase) -> None:
        _follow(self._approaches.reshape(-1), self.engine.bodies, self.engine.time)

    def keep_results(self, saved: Any, old_rows: Mapping[int, int]) -> None:
        for name in ("nearest", "arrival") if self._places else ():
            before = saved["_approaches"][name]
            self._approaches[name][list(old_rows)] = before[list(old_rows.values())]

    def verdicts(self) -> list[Verdict]:
        return self.verdicts_of(self.agents)

    def verdicts_of(self, rows: Collection[int]) -> list[Verdict]:
        return [
            self._verdict(expectation, row)
            for expectation in self._cases
            for row in rows
            if expectation.agent in (None, self.agents[row].name)
        ]

    def _verdict(self, expectation: Expectation, row: int) -> Verdict:
        agent, subject = self.agents[row].name, str(expectation.metric)
        if expectation.reach:
            approach = self._approaches[row, self._places.index(expectation)]
            name, passed, found = _judge_approach(expectation, approach)
        else:
            if other := expectation.touching:
                value = self.engine.system("contacts").count(agent, other)
                subject += f" with {other}"
            else:
                value = self.sim.metrics(agent).get(subject)
            name, passed, found = judge_metric(subject, value, expectation.min, expectation.max)
        return Verdict(agent, expectation.name or name, passed, found)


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


def _judge_approach(expectation: Expectation, approach: Record) -> tuple[str, bool, str]:
    place = f"({approach['place_x']:.12g}, {approach['place_y']:.12g})"
    name = f"comes within {approach['radius']:g} m of {place}"
    name += f" by {expectation.by:g} s" if expectation.by else ""
    if (arrival := float(approach["arrival"])) == inf:
        return name, False, f"came no nearer than {approach['nearest']:.3f} m"
    return name, arrival <= (expectation.by or inf), f"arrived at {arrival:.9g} s"


@kernel
def _follow(approaches: Table, bodies: Bodies, time: float) -> None:
    for approach in approaches:
        body = bodies[approach.row]
        if body.diverged or not approach.radius:
            continue
        x, y = body.x - approach.place_x, body.y - approach.place_y
        # Along the whole step, which may be longer than the place is wide.
        dx, dy = approach.x - x, approach.y - y
        back = clamp(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-300), 0.0, 1.0)
        approach.nearest = min(approach.nearest, hypot(x + back * dx, y + back * dy))
        approach.x, approach.y = x, y
        if approach.nearest <= approach.radius:
            approach.arrival = min(approach.arrival, time)
