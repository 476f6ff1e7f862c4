"""The scene's `sensor_delay`: the state that a driver acts on is that of some steps ago."""

from collections.abc import Mapping

import numpy as np

from vdsim_ros.core.bodies import BODY, Table
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import grown
from vdsim_ros.scene.model import BODY_FIELDS


class SensorDelay(System):
    """Keeps a ring of past body tables, of which the oldest is the measured one."""

    agent_fields = BODY_FIELDS

    def setup(self) -> None:
        scene = self.engine.scene
        self._oldest = 0
        if steps := round(scene.sensor_delay / scene.timing.dt):
            self.phases, self.saved = (Phase.SENSE,), ("_past", "_oldest")
            self._past: Table = np.zeros((steps + 1, len(self.engine.bodies)), BODY)

    def measured(self) -> Table:
        return self._past[self._oldest] if self.phases else self.engine.bodies

    def place(self, placements: Mapping[int, Placement]) -> None:
        if self.phases:
            bodies = self.engine.bodies
            if len(bodies) > self._past.shape[1]:
                self._past = grown(self._past.T, len(bodies))[: len(bodies)].T.copy()
            for row in placements:
                self._past[:, row] = bodies[row]

    def step(self, _phase: Phase) -> None:
        self._past[self._oldest] = self.engine.bodies[: self._past.shape[1]]
        self._oldest = (self._oldest + 1) % len(self._past)
