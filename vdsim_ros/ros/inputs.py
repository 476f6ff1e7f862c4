"""The sim node's command topics, read directly by the loop.

An executor would drain a flood message by message. Here a pass takes only each topic's newest.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from operator import itemgetter
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile, ReliabilityPolicy

from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.ros.node import create_subscription
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.commands import ACKERMANN_TYPE, CONVERSIONS, TWIST_TYPES, VEHICLE_COMMAND_TYPE
from vdsim_ros.topics.naming import topic_name

# Best effort matches every publisher.
_NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_GRAPH_POLL_S = 0.05
_TOPICS_PER_GRAPH_POLL = 10


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, _entity: object) -> bool:
        return False


class PolledSubscription:
    """A subscription that the executor leaves alone."""

    def __init__(self, node: Any, type_name: str, topic: str, qos: Any) -> None:
        # The node holds its subscriptions' groups weakly.
        self._group = _NeverExecuted()
        self.subscription = create_subscription(
            node, type_name, topic, print, qos, callback_group=self._group
        )
        self.type_name = type_name
        self._take = self.subscription.handle.take_message
        self._class = self.subscription.msg_type

    def take(self) -> tuple[Any, dict[str, Any]] | None:
        """The oldest waiting message with its info, if there is one."""
        taken: tuple[Any, dict[str, Any]] | None = self._take(self._class, False)
        return taken


@dataclass
class _Input:
    agent_id: int
    topic: str
    reader: PolledSubscription
    # The publishers seen so far, on a topic whose type follows them.
    publishers: set[bytes] = field(default_factory=set)


class CommandTopics:
    """Subscribes to each external agent's `cmd`, `cmd_ackermann` and `cmd_vel`."""

    def __init__(self, node: Any, agents: list[Agent]) -> None:
        self._node = node
        self._inputs: list[_Input] = []
        following = []
        for agent in agents:
            choice = agent.ros.cmd_vel if agent.ros else "auto"
            self._add(agent, "cmd", VEHICLE_COMMAND_TYPE)
            self._add(agent, "cmd_ackermann", ACKERMANN_TYPE)
            self._add(agent, "cmd_vel", TWIST_TYPES.get(choice, TWIST_TYPES["twist"]))
            if choice == "auto":
                following.append(self._inputs[-1])
        self._following: Iterator[_Input] = cycle(following)
        self._per_poll = min(len(following), _TOPICS_PER_GRAPH_POLL)
        self._next_poll = 0.0

    def _add(self, agent: Agent, leaf: str, type_name: str) -> None:
        topic = topic_name(agent, leaf)
        reader = PolledSubscription(self._node, type_name, topic, _NEWEST_ONLY)
        self._inputs.append(_Input(agent.id, topic, reader))

    def deliver(self, command: Callable[[int, AnyCommand, str], None]) -> None:
        """Hands over what has arrived, oldest first, so that the last writer wins."""
        arrived = [
            (taken[1]["received_timestamp"], taken[0], source)
            for source in self._inputs
            if (taken := source.reader.take())
        ]
        for _, message, source in sorted(arrived, key=itemgetter(0)):
            command(source.agent_id, CONVERSIONS[source.reader.type_name](message), source.topic)
        if (now := time.monotonic()) >= self._next_poll:
            self._next_poll = now + _GRAPH_POLL_S
            for source in islice(self._following, self._per_poll):
                self._follow_publishers(source)

    def _follow_publishers(self, source: _Input) -> None:
        """Takes the type of the newest publisher, because a node can hold only one per name."""
        topic = source.reader.subscription.topic_name
        types = {
            bytes(info.endpoint_gid): info.topic_type
            for info in self._node.get_publishers_info_by_topic(topic)
            if info.topic_type in TWIST_TYPES.values()
        }
        newcomers = [kind for gid, kind in types.items() if gid not in source.publishers]
        source.publishers = set(types)
        wanted = newcomers or list(types.values())
        if wanted and source.reader.type_name not in wanted:
            self._node.destroy_subscription(source.reader.subscription)
            source.reader = PolledSubscription(self._node, wanted[0], source.topic, _NEWEST_ONLY)
