"""Figures of merit for each agent, gathered at every step."""

from collections.abc import Mapping
from math import hypot, inf, isfinite, pi, sqrt
from typing import Any

import numpy as np

from vdsim_ros.agents.tracking import Routes
from vdsim_ros.core.bodies import Bodies, Table, record_of_floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.scene.model import Agent

_TOTALS = record_of_floats(
    steps=1, x=1, y=1, dist=1, vmax=1, peak_ay=1, max_Fz=1, slip_squares=1, cte_squares=1, cte_max=1
)


class Metrics(System):
    """Running totals over the steps in which an agent was sound."""

    phases = (Phase.SCORE,)
    tables = {"_totals": _TOTALS}
    agent_fields = ()
    _totals: Table

    def setup(self) -> None:
        self._routes: Routes = self.engine.system("routes")

    def add(self, row: int, _agent: Agent) -> None:
        self._totals["vmax"][row] = -inf

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements:
            totals, body = self._totals[row], self.engine.bodies[row]
            totals["x"], totals["y"] = body["x"], body["y"]

    def step(self, _phase: Phase) -> None:
        # Time 0 is no step, and only compiles the kernel.
        totals = self._totals if self.engine.steps else self._totals[:0]
        _gather(totals, self.engine.bodies, self._routes.tracks)

    def keep_results(self, saved: Any, old_rows: Mapping[int, int]) -> None:
        for name in set(_TOTALS.names or ()) - {"x", "y"}:
            self._totals[name][list(old_rows)] = saved["_totals"][name][list(old_rows.values())]

    def metrics(self, row: int) -> dict[str, float | None]:
        """None where one has no value, such as a lap not yet finished."""
        totals, track = self._totals[row], self._routes.tracks[row]
        steps = float(totals["steps"]) or np.nan
        on_route = 1.0 if track["count"] else np.nan
        values = {
            "dist": totals["dist"],
            "vmax": totals["vmax"],
            "peak_ay": totals["peak_ay"],
            "max_Fz": totals["max_Fz"],
            "rms_slip": sqrt(totals["slip_squares"] / steps),
            "cte_rms": sqrt(totals["cte_squares"] / steps) * on_route,
            "cte_max": totals["cte_max"] * on_route,
            "lap_time": track["first_lap"],
            "best_lap_time": track["best_lap"],
        }
        finite = {name: float(value) if isfinite(value) else None for name, value in values.items()}
        return finite | {"laps": int(track["laps"])}


@kernel
def _gather(all_totals: Table, bodies: Bodies, tracks: Table) -> None:
    for row in range(len(all_totals)):
        totals, body, track = all_totals[row], bodies[row], tracks[row]
        if body.diverged or not body.active:
            continue
        totals.steps += 1
        totals.dist += hypot(body.x - totals.x, body.y - totals.y)
        totals.x, totals.y = body.x, body.y
        totals.vmax = max(totals.vmax, body.vx)
        # An impact lasts one step, so its peak would only measure the step.
        totals.peak_ay = max(totals.peak_ay, abs(body.ay - body.impact_accel_b[1]))
        slip = 0.0
        for w in range(4):
            totals.max_Fz = max(totals.max_Fz, body.Fz[w])
            # A wheel that rolls straight backwards reports pi, and does not slip.
            slip = max(slip, min(abs(body.slip_angle[w]), pi - abs(body.slip_angle[w])))
        totals.slip_squares += slip * slip
        if track.count:
            totals.cte_squares += track.error * track.error
            totals.cte_max = max(totals.cte_max, track.error)
