"""Brakes an external agent whose controller has gone quiet."""

import logging
import time
from dataclasses import dataclass
from typing import NamedTuple

from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation

log = logging.getLogger(__name__)

_TIMEOUT_S = 0.1
# Teleop tools and planners send these at 10 Hz or so.
_SPEED_TIMEOUT_S = 0.5
_LAPSE_KEPT_S = 10.0


@dataclass(slots=True)
class _Timer:
    agent: Agent
    timeout: float
    sim_start_ns: int
    wall_start: float
    commanded: bool


class Lapse(NamedTuple):
    """The wall time between two commands that was too long, and when it ended."""

    gap_s: float
    timeout_s: float
    ended: float


class Failsafe:
    """Fires when the last command is too old on both the simulation's and the wall clock."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        timing = sim.scene.timing
        self._timeout = 0.0 if timing.lockstep else timing.cmd_timeout
        self._running: dict[int, _Timer] = {}
        self._fired: dict[int, _Timer] = {}
        self._lapses: dict[str, Lapse] = {}
        self._reported: set[str] = set()
        self._commanded: set[int] = set()

    @property
    def active(self) -> dict[str, bool]:
        """The names of the agents that it holds now, and whether each was ever commanded."""
        return {timer.agent.name: timer.commanded for timer in self._fired.values()}

    @property
    def never_commanded(self) -> list[str]:
        """The names of the external agents without a command so far, even if they never brake."""
        agents = self._sim.scene.agents
        return [a.name for a in agents if not (a.internal or a.id in self._commanded)]

    @property
    def lapses(self) -> dict[str, Lapse]:
        """By name, the last lapse of each agent whose commands have lately come too slowly."""
        since = time.monotonic() - _LAPSE_KEPT_S
        return {name: lapse for name, lapse in self._lapses.items() if lapse.ended > since}

    def follow_agents(self) -> None:
        """Starts the timers of new agents, and drops those of agents that are gone."""
        agents = {agent.id: agent for agent in self._sim.scene.agents if not agent.internal}
        self._commanded &= agents.keys()
        for timers in (self._running, self._fired):
            for agent_id in [k for k, timer in timers.items() if agents.get(k) is not timer.agent]:
                del timers[agent_id]
        for agent_id in agents.keys() - self._running.keys() - self._fired.keys():
            self._restart(agents[agent_id], _TIMEOUT_S, commanded=False)

    def forget(self) -> None:
        """Begins anew, as if no agent had had a command."""
        self._running.clear()
        self._fired.clear()
        self._commanded.clear()

    def shift(self, jump_ns: int) -> None:
        """The clock has jumped, and every command stays as old as it was."""
        for timer in self._running.values():
            timer.sim_start_ns += jump_ns

    def note(self, agent_id: int, *, is_speed: bool = False) -> None:
        """Restarts the timer for an accepted command."""
        if (fired := self._fired.pop(agent_id, None)) and fired.commanded:
            now = time.monotonic()
            self._lapses[fired.agent.name] = Lapse(now - fired.wall_start, fired.timeout, now)
        self._commanded.add(agent_id)
        default_s = _SPEED_TIMEOUT_S if is_speed else _TIMEOUT_S
        self._restart(self._sim.agent(agent_id), default_s, commanded=True)

    def _restart(self, agent: Agent, default_s: float, *, commanded: bool) -> None:
        default_s *= not agent.profile.holds_commands
        if (timeout := default_s if self._timeout is None else self._timeout) > 0:
            self._running[agent.id] = _Timer(
                agent, timeout, self._sim.time_ns, time.monotonic(), commanded
            )

    def check(self) -> None:
        sim_ns, wall = self._sim.time_ns, time.monotonic()
        expired = [
            timer
            for timer in self._running.values()
            if wall - timer.wall_start > timer.timeout
            and sim_ns - timer.sim_start_ns > round(timer.timeout * NS_PER_S)
        ]
        for timer in expired:
            agent = timer.agent
            self._fired[agent.id] = self._running.pop(agent.id)
            agent.profile.brake(self._sim, agent)
            if timer.commanded and agent.name not in self._reported:
                self._reported.add(agent.name)
                log.warning(
                    "Commands for %s stopped, so it brakes until the next. Send them more often, "
                    "or raise sim.cmd_timeout. This is logged once",
                    agent.name,
                )
