"""The commands that each step obeyed, for a bag.

They are read where they act, so their source does not matter. The simulator listens to none of
these topics, so playing a bag beside it moves nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from vdsim_ros.messages.topic import DEEP, Topic
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.per_agent import PerAgentTopics


class AppliedCommands:
    """A message has the command of the step that ends at its stamp, so it needs `has_stepped`."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, self.has_stepped = sim, False
        self.topics = PerAgentTopics(sim, self._topics_of).now

    def _topics_of(self, row: int, agent: Agent) -> Iterator[Topic]:
        for topic in agent.model.applied_commands(self._sim, row, agent):
            name, when = f"/{agent.name}/applied/{topic.name}", partial(self._is_due, topic.when)
            yield replace(topic, name=name, when=when, depth=DEEP // 4)

    def _is_due(self, when: Callable[[], bool] | None) -> bool:
        return self.has_stepped and (when is None or when())
