"""Topics that are built once for each agent, and kept while others come and go."""

from collections.abc import Callable, Iterable
from operator import is_

from vdsim_ros.core.memo import Memo
from vdsim_ros.messages.topic import Topic
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.naming import has_own_topics


class PerAgentTopics:
    """Topics hold views of tables and systems, so they are built anew when those have moved."""

    def __init__(self, sim: Simulation, make: Callable[[int, Agent], Iterable[Topic]]) -> None:
        """`make` takes a row and its agent."""
        self._sim, self._make = sim, make
        self._viewed: tuple[object, ...] = ()
        self._memo = Memo()

    def now(self) -> list[Topic]:
        """The topics of the present agents, in order of arrival."""
        sim, topics = self._sim, []
        viewed = (sim.bodies, sim.sensors.table.base, *sim.systems.values())
        if len(viewed) != len(self._viewed) or not all(map(is_, viewed, self._viewed)):
            self._viewed, self._memo = viewed, Memo()
        scene, rows = sim.scene, sim.sensors.rows
        with self._memo:
            for row, agent in sim.rows.items():
                if has_own_topics(agent, scene):
                    sensor_rows = [rows[agent.id, sensor.name] for sensor in agent.sensors]
                    topics += self._memo(self._topics_of, agent, row, *sensor_rows)
        return topics

    def _topics_of(self, agent: Agent, row: int, *_sensor_rows: int) -> list[Topic]:
        return list(self._make(row, agent))
