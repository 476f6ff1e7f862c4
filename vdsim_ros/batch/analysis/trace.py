"""One run's rows, as a metric sees them."""

from collections.abc import Mapping

import numpy as np

from vdsim_ros.core.bodies import BODY, Floats, columns
from vdsim_ros.results.csv_rows import BODY_COLUMNS, CSV_COLUMNS
from vdsim_ros.scene.model import Agent, Scene

_EXTRA = {"steer_command": "steer_in", "throttle": "throttle_applied", "brake": "brake_applied"}
_EXTRA |= {"mu": "road_mu"}
COLUMNS = [*CSV_COLUMNS, *_EXTRA, "cte"]
# Where all columns but the first and the last lie in a flat row of the body table.
FROM_BODIES = np.hstack([BODY_COLUMNS, *(columns(BODY)[field] for field in _EXTRA.values())])
_STEADY_SHARE = 0.2


class NoValueError(ValueError):
    """A metric has no value in this run. The message says why, and goes into the summary."""


class Trace:
    """`trace["vx"]` or `trace.vx` is a column: an array with an element for each step."""

    def __init__(self, rows: Floats, scene: Scene, totals: Mapping[str, float | None]) -> None:
        self.scene, self.totals = scene, totals
        self._columns = dict(zip(COLUMNS, rows.T, strict=True))

    @property
    def agent(self) -> Agent:
        if not self.scene.agents:
            raise NoValueError("the scene has no agent")
        return self.scene.agents[0]

    def __getitem__(self, column: str) -> Floats:
        if column not in self._columns:
            raise KeyError(f"no column '{column}'; there are {' '.join(COLUMNS)}")
        # A copy, so that no metric can change what the next one sees.
        return np.array(self._columns[column])

    def __getattr__(self, column: str) -> Floats:
        if column not in COLUMNS:
            raise AttributeError(f"no column '{column}'; there are {' '.join(COLUMNS)}")
        return self[column]

    def steady(self, column: str) -> float:
        """A column's mean over the last fifth of the run."""
        values = self[column]
        return float(values[-max(round(_STEADY_SHARE * len(values)), 1) :].mean())
