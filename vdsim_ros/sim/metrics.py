"""Figures of merit for each agent, gathered at every step."""

from math import hypot, inf, isfinite, pi, sqrt

import numpy as np

from vdsim_ros.core.bodies import Share, Table, record_of_floats, views_of
from vdsim_ros.core.jit import kernel

_TOTALS = record_of_floats(
    steps=1, x=1, y=1, dist=1, vmax=1, peak_ay=1, max_Fz=1, slip_squares=1, cte_squares=1, cte_max=1
)


class Metrics:
    """Running totals over the steps in which an agent was sound."""

    def __init__(self, bodies: Table, tracks: Table) -> None:
        self._bodies = bodies
        self._tracks = tracks
        self._totals = np.zeros(len(bodies), _TOTALS)
        self._totals["x"], self._totals["y"] = bodies["x"], bodies["y"]
        self._totals["vmax"] = -inf
        # Compiles now, so that the first step is as quick as the rest.
        _gather(self._totals[:0], bodies, tracks)

    def update(self) -> None:
        _gather(self._totals, self._bodies, self._tracks)

    def of(self, row: int) -> dict[str, float | None]:
        """One agent's metrics. None where one has no value, such as a lap not yet finished."""
        totals, track = self._totals[row], self._tracks[row]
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

    def tables(self) -> list[Table]:
        return [self._totals]

    def share(self, row: int) -> Share:
        place = ("x", "y")
        return Share(views_of(self._totals, row, *place), views_of(self._totals, row, but=place))


@kernel
def _gather(all_totals: Table, bodies: Table, tracks: Table) -> None:
    for row in range(len(all_totals)):
        totals, body, track = all_totals[row], bodies[row], tracks[row]
        if body.diverged:
            continue
        totals.steps += 1
        totals.dist += hypot(body.x - totals.x, body.y - totals.y)
        totals.x, totals.y = body.x, body.y
        totals.vmax = max(totals.vmax, body.vx)
        totals.peak_ay = max(totals.peak_ay, abs(body.ay))
        slip = 0.0
        for w in range(4):
            totals.max_Fz = max(totals.max_Fz, body.Fz[w])
            # A wheel that rolls straight backwards reports pi, and does not slip.
            slip = max(slip, min(abs(body.slip_angle[w]), pi - abs(body.slip_angle[w])))
        totals.slip_squares += slip * slip
        if track.count:
            totals.cte_squares += track.error * track.error
            totals.cte_max = max(totals.cte_max, track.error)
