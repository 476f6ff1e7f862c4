"""Everything that the sim node publishes, diagnostics aside."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from vdsim_ros.core.bodies import BODY, flat_rows
from vdsim_ros.core.memo import Memo
from vdsim_ros.messages.template import STAMP, Template, header, row_slots, serialise
from vdsim_ros.messages.topic import DEEP, Topic, constant_topic
from vdsim_ros.messages.types import (
    CLOCK_TYPE,
    FLEET_TYPE,
    JOINT_STATE_TYPE,
    STATE_TYPE,
    STRING_TYPE,
)
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.topics.obstacle_poses import obstacle_topics
from vdsim_ros.topics.per_agent import PerAgentTopics
from vdsim_ros.topics.sensor_topics import sensor_topics
from vdsim_ros.topics.stamps import on_its_time
from vdsim_ros.topics.states import fleet_template, state_fields
from vdsim_ros.topics.transforms import AgentFrames, own_tree_topics, tree_topics
from vdsim_ros.topics.udp import udp_topics
from vdsim_ros.topics.urdf import robot_description
from vdsim_ros.topics.world_topics import WorldTopics

# Every node with use_sim_time pays for each tick of the clock.
_MAX_CLOCK_HZ = 200.0


class SceneTopics:
    """The topics of the agents that there are now. Raises SceneError for a clash of names."""

    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self._check_names = sim.admit = naming.NameCheck()
        self._pieces = Memo()
        self._own_trees = PerAgentTopics(sim, partial(own_tree_topics, sim))
        self._own_topics = PerAgentTopics(sim, partial(_timed_topics, sim))
        self._world = WorldTopics(sim)
        self._revision, self._topics = sim.revision, self._assemble()

    def now(self) -> list[Topic]:
        """The same list until agents come or go."""
        if self._revision != self.sim.revision:
            self._revision, self._topics = self.sim.revision, self._assemble()
        return self._topics

    def _assemble(self) -> list[Topic]:
        """In sending order: the clock and TF cover a stamp before any other message carries it."""
        sim, scene = self.sim, self.sim.scene
        self._check_names(scene)
        with self._pieces:
            frames = [self._pieces(AgentFrames, agent, row, sim) for row, agent in sim.rows.items()]
            fleet = fleet_template(sim.rows, flat_rows(sim.bodies), self._pieces)
        clock = Template(CLOCK_TYPE, {"clock": STAMP}, np.zeros(0))
        every = scene.timing.steps_at(_MAX_CLOCK_HZ)
        of_systems = [topic for system in sim.systems.values() for topic in system.topics()]
        return [
            Topic("/clock", CLOCK_TYPE, clock.render, every, repeats=True),
            *tree_topics(sim, frames),
            *self._own_trees.now(),
            *obstacle_topics(sim),
            Topic(naming.FLEET_TOPIC, FLEET_TYPE, fleet.render, repeats=True, depth=DEEP),
            *sorted(of_systems, key=lambda topic: topic.name != "/tf"),
            *self._own_topics.now(),
            *udp_topics(sim),
            *self._world.now(),
        ]


def _timed_topics(sim: Simulation, row: int, agent: Agent) -> list[Topic]:
    return [on_its_time(agent, topic) for topic in _agent_topics(sim, row, agent)]


def _agent_topics(sim: Simulation, row: int, agent: Agent) -> Iterator[Topic]:
    at, slots = row_slots(sim.bodies, row), [joint.slot for joint in agent.model.joints]
    joints = {
        "header": header(""),
        "name": [f"{joint.child}_joint" for joint in agent.model.joints],
        "position": at["joint_angle"][slots],
        "velocity": at["joint_rate"][slots],
    }
    source, timing = sim.bodies.view(np.float64), sim.scene.timing
    state = Template(STATE_TYPE, state_fields(agent.id, row * BODY.itemsize // 8), source)
    stepwise = partial(Topic, repeats=True, depth=DEEP // 4)
    # In lockstep, a controller gets only the states that it is to answer.
    yield stepwise(topic_name(agent, "state"), STATE_TYPE, state.render, timing.control_steps)
    for topic in agent.profile.outputs(sim, row, agent):
        yield replace(topic, name=naming.profile_topic_name(agent, topic.name))
    joint_states = Template(JOINT_STATE_TYPE, joints, source)
    yield stepwise(topic_name(agent, "joint_states"), JOINT_STATE_TYPE, joint_states.render)
    for topic in agent.model.outputs(sim, row, agent):
        yield replace(topic, name=naming.model_topic_name(agent, topic.name))
    if naming.has_description(agent, sim.scene):
        yield constant_topic(
            topic_name(agent, "robot_description"),
            STRING_TYPE,
            lambda _: serialise(STRING_TYPE, {"data": robot_description(agent)}),
            agent,
        )
    yield from sensor_topics(sim, agent)
