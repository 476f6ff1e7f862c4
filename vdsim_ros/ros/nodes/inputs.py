"""What an agent listens to in every profile: commands, goals and Nav2's initial pose."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.errors import SceneError
from vdsim_ros.messages.types import (
    ACKERMANN_TYPE,
    GOAL_TYPE,
    POSE_TYPE,
    TWIST_TYPES,
    VEHICLE_COMMAND_TYPE,
)
from vdsim_ros.ros.nodes.polling import Input
from vdsim_ros.ros.poses import read_map_pose
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.sim.placing import spawn_of_base
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import commands
from vdsim_ros.topics.naming import GOAL_TOPIC, has_own_topics, topic_name

log = logging.getLogger(__name__)

# Best effort matches every publisher.
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# For what is sent once.
RELIABLE = QoSProfile(depth=1)


def agent_inputs(loop: LiveLoop) -> Iterator[Input]:
    """Of the agents that there are now. The first AMR that drives itself also has /goal_pose."""
    scene = loop.sim.scene
    agents = [agent for agent in scene.agents if has_own_topics(agent, scene)]
    navigators = [agent for agent in agents if agent.amr and agent.internal]
    goals = {GOAL_TOPIC: navigators[0]} if navigators else {}
    for topic, agent in (goals | {topic_name(a, "goal_pose"): a for a in navigators}).items():
        yield Input(topic, (GOAL_TYPE,), RELIABLE, partial(_set_goal, loop.sim, agent))
    for agent in agents:
        if not agent.internal:
            yield from _command_inputs(loop, agent)
        if agent.profile == "nav2" and agent.localization == "ground_truth":
            topic = topic_name(agent, "initialpose")
            yield Input(topic, (POSE_TYPE,), RELIABLE, partial(_place, loop, agent))


def _command_inputs(loop: LiveLoop, agent: Agent) -> Iterator[Input]:
    def obey(convert: Callable[[Any], AnyCommand], topic: str, message: Any) -> None:
        loop.command(agent.id, convert(message), topic, commands.stamp_ns(message))

    chosen = TWIST_TYPES.get(agent.ros.cmd_vel) if agent.ros else None
    for leaf, types, convert in (
        ("cmd", (VEHICLE_COMMAND_TYPE,), commands.from_vehicle_command),
        ("cmd_ackermann", (ACKERMANN_TYPE,), commands.from_ackermann),
        ("cmd_vel", (chosen,) if chosen else TWIST_TYPES.values(), commands.from_twist),
    ):
        topic = topic_name(agent, leaf)
        yield Input(topic, tuple(types), NEWEST_ONLY, partial(obey, convert, topic))


@contextmanager
def dropping(what: str, agent: Agent) -> Iterator[None]:
    """A topic cannot answer, so its refusals go to the log."""
    try:
        yield
    except SceneError as error:
        log.warning("%s for %s is dropped: %s", what, agent.name, error.problem)


def _set_goal(sim: Simulation, agent: Agent, message: Any) -> None:
    with dropping("A goal", agent):
        goal = read_map_pose(message.header, message.pose).planar
        sim.set_goals(agent.id, [goal])
        log.info("%s has the goal (%.2f, %.2f)", agent.name, *goal[:2])


def _place(loop: LiveLoop, agent: Agent, message: Any) -> None:
    with dropping("An initial pose", agent):
        engine, pose = loop.sim.engine, read_map_pose(message.header, message.pose.pose).planar
        loop.sim.entities.move_agent(engine.rows[agent.id], spawn_of_base(engine, agent, pose))
        loop.note_change()
        log.info("%s is put at (%.2f, %.2f)", agent.name, *pose[:2])
