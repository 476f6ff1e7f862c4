"""The outside forces of `Simulation.push`."""

from collections.abc import Mapping

from vdsim_ros.core.state import NS_PER_S, Vector
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import ShallowDict
from vdsim_ros.scene.model import Agent


class Pushes(System):
    """Writes each body's `force_w`. A push that ends within a step keeps its exact impulse."""

    phases = (Phase.PHYSICS,)
    saved = ("_pushes",)
    agent_fields = ()

    def setup(self) -> None:
        self._pushes = ShallowDict[int, tuple[Vector, float]]()  # by row, with the seconds left

    def begin(self, row: int, force_w: Vector, seconds: float) -> None:
        self._pushes[row] = (force_w, seconds)

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements:
            self._pushes.pop(row, None)

    def remove(self, row: int, _agent: Agent) -> None:
        self._pushes.pop(row, None)

    def step(self, _phase: Phase) -> None:
        if not self._pushes:
            return
        dt_ns, forces = self.engine.scene.timing.dt_ns, self.engine.bodies["force_w"]
        end_ns = self.engine.steps * dt_ns
        for row, ((x, y, z), left_s) in list(self._pushes.items()):
            # A body with a clock of its own may move on by more or less than the scene's step.
            time_of = self.agents[row].sample_time_ns
            if dt := (time_of(end_ns) - time_of(end_ns - dt_ns)) / NS_PER_S:
                share = min(left_s / dt, 1.0)
                forces[row] = (share * x, share * y, share * z)
                self._pushes[row] = ((x, y, z), max(left_s - dt, 0.0))
                if not left_s:
                    del self._pushes[row]
