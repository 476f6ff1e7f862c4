"""Brakes an external agent whose controller has gone quiet."""

import logging
import time
from dataclasses import dataclass, replace

from vdsim_ros.core.commands import AnyCommand, Command, SpeedCommand, TwistCommand
from vdsim_ros.scene.model import NS_PER_S
from vdsim_ros.sim.simulation import Simulation

log = logging.getLogger(__name__)

FAILSAFE_COMMAND = Command(brake=0.3)
_TIMEOUT_S = 0.1
# Teleop tools and planners send these at 10 Hz or so.
_SPEED_TIMEOUT_S = 0.5


@dataclass(slots=True)
class _Timer:
    sim_deadline_ns: float
    wall_deadline: float
    commanded: bool


class Failsafe:
    """Fires when the last command is too old on both the simulation's and the wall clock."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._timeout = sim.scene.timing.cmd_timeout
        self._names = {agent.id: agent.name for agent in sim.scene.agents if not agent.internal}
        # To these, the same command is a zero twist.
        self._amrs = {agent.id for agent in sim.scene.agents if agent.amr}
        self._timers: dict[int, _Timer] = {}
        self._reported: set[int] = set()
        # The names of the agents that it holds now, and whether each was ever commanded.
        self.active: dict[str, bool] = {}

    def start(self) -> None:
        for agent_id in self._names.keys() - self._timers.keys():
            self._restart(agent_id, _TIMEOUT_S, commanded=False)

    def note(self, agent_id: int, command: AnyCommand) -> None:
        """Restarts the timer for an accepted command."""
        slow = isinstance(command, SpeedCommand | TwistCommand)
        self._restart(agent_id, _SPEED_TIMEOUT_S if slow else _TIMEOUT_S, commanded=True)
        self.active.pop(self._names[agent_id], None)

    def _restart(self, agent_id: int, default_s: float, *, commanded: bool) -> None:
        timeout = default_s if self._timeout is None else self._timeout
        if timeout > 0:
            sim_deadline_ns = self._sim.time_ns + round(timeout * NS_PER_S)
            self._timers[agent_id] = _Timer(sim_deadline_ns, time.monotonic() + timeout, commanded)

    def check(self) -> None:
        sim_ns, wall = self._sim.time_ns, time.monotonic()
        expired = [
            agent_id
            for agent_id, timer in self._timers.items()
            if sim_ns > timer.sim_deadline_ns and wall > timer.wall_deadline
        ]
        for agent_id in expired:
            commanded = self._timers.pop(agent_id).commanded
            # A manual gearbox must not drop into first gear at speed.
            gear = 1 if agent_id in self._amrs else max(self._sim.internals(agent_id).gear, 1)
            self._sim.set_input(agent_id, replace(FAILSAFE_COMMAND, gear=gear))
            self.active[self._names[agent_id]] = commanded
            if commanded and agent_id not in self._reported:
                self._reported.add(agent_id)
                log.warning(
                    "Commands for %s stopped, so it brakes until the next. Send them more often, "
                    "or raise sim.cmd_timeout. This is logged once",
                    self._names[agent_id],
                )
