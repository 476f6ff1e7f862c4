"""Holds time until every external agent has answered the present state."""

import logging
import time

from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation

log = logging.getLogger(__name__)

_LATE_S, _REPORT_S = 1.0, 10.0


class Lockstep:
    """Only an agent's first answer counts, so no delay or repeat can change a run."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._period = sim.scene.timing.control_steps
        # By agent. None for one that is not asked at this step.
        self._answers: dict[int, tuple[AnyCommand, str] | None] = {}
        # By agent, the stamp of the last command that answered nothing.
        self._stray: dict[int, int | None] = {}
        self._asked = self._next_report = time.monotonic()

    @property
    def awaited(self) -> list[Agent]:
        if self._sim.steps % self._period:
            return []
        agents = self._sim.scene.agents
        return [agent for agent in agents if not (agent.internal or agent.id in self._answers)]

    def answer(self, agent_id: int, command: AnyCommand, sender: str, stamp_ns: int | None) -> None:
        sim, now_ns = self._sim, self._sim.time_ns
        if sim.steps % self._period or agent_id in self._answers:
            return
        if stamp_ns in (now_ns, sim.agent(agent_id).sample_time_ns(now_ns)):
            self._answers[agent_id] = (command, sender)
        else:
            self._stray[agent_id] = stamp_ns

    def ask_anew(self) -> None:
        """Forgets the answers, after a step or a reset."""
        self._answers.clear()
        self._stray.clear()
        self._asked = self._next_report = time.monotonic()

    def excuse(self, agent_id: int) -> None:
        """Awaits no answer: the state has changed under the same stamp, so one is ambiguous."""
        self._answers[agent_id] = None

    def obey(self) -> None:
        """Applies the answers. One that is dropped leaves the last good command in force."""
        for agent_id, answer in self._answers.items():
            if answer and self._sim.has_agent(agent_id):
                self._sim.set_input(agent_id, *answer)

    def late(self) -> str:
        """The agents whose answer is overdue, in words. Empty if none is."""
        is_late = time.monotonic() - self._asked >= _LATE_S
        return ", ".join(map(self._described, self.awaited[:20])) if is_late else ""

    def report_if_late(self) -> None:
        if time.monotonic() >= self._next_report and (names := self.late()):
            self._next_report = time.monotonic() + _REPORT_S
            log.info(
                "Lockstep waits for an answer to the state of %.9g s from %s", self._sim.time, names
            )

    def _described(self, agent: Agent) -> str:
        if agent.id not in self._stray:
            return agent.name
        stamp_ns = self._stray[agent.id]
        stamp = "no stamp" if stamp_ns is None else f"the stamp {stamp_ns / NS_PER_S:.9g} s"
        return f"{agent.name} (its last command had {stamp})"
