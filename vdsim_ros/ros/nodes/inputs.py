"""What agents listen to: commands and goals in every profile, and each profile's own inputs."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from vdsim_ros.core.commands import AnyCommand, Command, SpeedCommand, TwistCommand
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.memo import Memo
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.messages.topic import Input, Service
from vdsim_ros.messages.types import ACKERMANN_TYPE, GOAL_TYPE, TWIST_TYPES, VEHICLE_COMMAND_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.naming import GOAL_TOPIC, has_own_topics, profile_topic_name, topic_name
from vdsim_ros.topics.poses import read_map_pose

log = logging.getLogger(__name__)


class AgentInputs:
    """An agent keeps its inputs while others come and go, with what their handlers remember."""

    def __init__(self, loop: LiveLoop) -> None:
        self._loop = loop
        self._memo = Memo()

    def now(self) -> Iterator[Input | Service]:
        """The present agents' inputs. The first agent that navigates also has /goal_pose."""
        sim = self._loop.sim
        agents = [agent for agent in sim.scene.agents if has_own_topics(agent, sim.scene)]
        navigators = [agent for agent in agents if agent.navigates]
        goals = {GOAL_TOPIC: navigators[0]} if navigators else {}
        for topic, agent in (goals | {topic_name(a, "goal_pose"): a for a in navigators}).items():
            handle = partial(_handle, topic, agent, partial(_set_goal, sim, agent))
            yield Input(topic, (GOAL_TYPE,), handle)
        with self._memo:
            for agent in agents:
                yield from self._memo(_inputs_of, agent, self._loop)


def _inputs_of(agent: Agent, loop: LiveLoop) -> list[Input | Service]:
    inputs: list[Input | Service] = [] if agent.internal else [*_command_inputs(loop, agent)]
    for own in agent.profile.inputs(loop, agent):
        name = profile_topic_name(agent, own.name)
        inputs.append(own._replace(name=name, handle=partial(_handle, name, agent, own.handle)))
    return inputs


def _command_inputs(loop: LiveLoop, agent: Agent) -> Iterator[Input]:
    def obey(convert: Callable[[Any], AnyCommand], topic: str, message: Any) -> None:
        stamp = message.header.stamp if hasattr(message, "header") else None
        stamp_ns = stamp.sec * NS_PER_S + stamp.nanosec if stamp and stamp.sec >= 0 else None
        loop.command(agent.id, convert(message), topic, stamp_ns)

    chosen = TWIST_TYPES.get(agent.profile.cmd_vel)
    for leaf, types, convert in (
        ("cmd", (VEHICLE_COMMAND_TYPE,), _pedal_command),
        ("cmd_ackermann", (ACKERMANN_TYPE,), _speed_command),
        ("cmd_vel", (chosen,) if chosen else TWIST_TYPES.values(), _twist_command),
    ):
        topic = topic_name(agent, leaf)
        yield Input(topic, tuple(types), partial(obey, convert, topic), reliable=False)


def _pedal_command(message: Any) -> Command:
    return Command(message.steer, message.throttle, message.brake, message.gear, message.handbrake)


def _speed_command(message: Any) -> SpeedCommand:
    """An Ackermann message's rates are limits without a sign."""
    drive = message.drive
    limits = (abs(drive.acceleration), abs(drive.steering_angle_velocity))
    return SpeedCommand(drive.speed, drive.steering_angle, *limits)


def _twist_command(message: Any) -> TwistCommand:
    twist = getattr(message, "twist", message)  # stamped or not
    return TwistCommand(twist.linear.x, twist.angular.z)


def _handle(topic: str, agent: Agent, handler: Callable[[Any], Any], message: Any) -> Any:
    """A topic cannot answer, so a refusal goes to the log. A service gives its default response."""
    try:
        return handler(message)
    except SceneError as error:
        log.warning("A message on %s for %s is dropped: %s", topic, agent.name, error.problem)
        return {}


def _set_goal(sim: Simulation, agent: Agent, message: Any) -> None:
    goal = read_map_pose(message.header, message.pose).planar
    sim.set_goals(agent.id, [goal])
    log.info("%s has the goal (%.2f, %.2f)", agent.name, *goal[:2])
