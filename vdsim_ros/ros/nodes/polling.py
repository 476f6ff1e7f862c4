"""Subscriptions and services that the loop reads itself, between two steps.

An executor would drain a flood message by message, and on another thread.
"""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile, ReliabilityPolicy

from vdsim_ros.messages.topic import Input, Service
from vdsim_ros.ros.nodes.node import create_subscription, message_class

_GRAPH_POLL_S = 0.05
_TOPICS_PER_GRAPH_POLL = 10


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, _entity: object) -> bool:
        return False


class PolledSubscription:
    """A subscription that the executor leaves alone."""

    def __init__(
        self, node: Any, type_name: str, topic: str, qos: Any, *, raw: bool = False
    ) -> None:
        # The node holds its subscriptions' groups weakly.
        self._group = _NeverExecuted()
        self.subscription = create_subscription(
            node, type_name, topic, print, qos, callback_group=self._group
        )
        self.type_name = type_name
        self._take = self.subscription.handle.take_message
        self._class, self._raw = self.subscription.msg_type, raw

    def take(self) -> tuple[Any, dict[str, Any]] | None:
        """The oldest waiting message with its info, if there is one."""
        taken: tuple[Any, dict[str, Any]] | None = self._take(self._class, self._raw)
        return taken


class Call(NamedTuple):
    """A request, and the way to answer it, now or later."""

    request: Any
    answer: Callable[..., None]  # takes the response's fields


class PolledService:
    """A service that the executor leaves alone."""

    def __init__(self, node: Any, kind: Any, name: str) -> None:
        self._group, self._kind = _NeverExecuted(), kind
        self.service = node.create_service(kind, name, print, callback_group=self._group)

    def take(self) -> Call | None:
        request, header = self.service.handle.service_take_request(self._kind.Request)
        if header is None:
            return None
        send, response = self.service.send_response, self._kind.Response
        return Call(request, lambda **fields: send(response(**fields), header))


@dataclass
class _Subscribed:
    wanted: Input
    reader: PolledSubscription
    # The publishers seen so far, on a topic whose type follows them.
    publishers: set[bytes] = field(default_factory=set)


class Inputs:
    """A pass takes one message of each topic, which at a depth of 1 is the newest."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._open: dict[tuple[str, tuple[str, ...]], _Subscribed] = {}
        self._services: dict[Service, PolledService] = {}
        self._following: Iterator[_Subscribed] = iter(())
        self._per_poll = 0
        self._next_poll = 0.0

    def follow(self, inputs: Collection[Input | Service]) -> None:
        """Listens to these from now on. One that was there before keeps its connections."""
        self._follow_services([item for item in inputs if isinstance(item, Service)])
        wanted = {(item.name, item.types): item for item in inputs if isinstance(item, Input)}
        for key in self._open.keys() - wanted.keys():
            self._node.destroy_subscription(self._open.pop(key).reader.subscription)
        for key, item in wanted.items():
            if key in self._open:
                self._open[key].wanted = item
            else:
                self._open[key] = _Subscribed(item, self._reader(item, item.types[0]))
        following = [source for source in self._open.values() if len(source.wanted.types) > 1]
        self._following = cycle(following)
        self._per_poll = min(len(following), _TOPICS_PER_GRAPH_POLL)

    def _follow_services(self, wanted: list[Service]) -> None:
        for gone in self._services.keys() - wanted:
            self._node.destroy_service(self._services.pop(gone).service)
        for new in wanted - self._services.keys():
            self._services[new] = PolledService(self._node, message_class(new.type), new.name)

    def _reader(self, item: Input, type_name: str) -> PolledSubscription:
        policy = ReliabilityPolicy.RELIABLE if item.reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=item.depth, reliability=policy)
        return PolledSubscription(self._node, type_name, item.name, qos)

    def serve(self) -> None:
        """Answers one request of each service."""
        for wanted, service in self._services.items():
            if call := service.take():
                call.answer(**wanted.handle(call.request))

    def deliver(self) -> None:
        """Hands over what has arrived, oldest first, so that the last writer wins."""
        arrived = [
            (taken[1]["received_timestamp"], taken[0], source)
            for source in self._open.values()
            if (taken := source.reader.take())
        ]
        for _, message, source in sorted(arrived, key=itemgetter(0)):
            source.wanted.handle(message)
        if (now := time.monotonic()) >= self._next_poll:
            self._next_poll = now + _GRAPH_POLL_S
            for source in islice(self._following, self._per_poll):
                self._follow_publishers(source)

    def _follow_publishers(self, source: _Subscribed) -> None:
        """A node can hold only one type for a name."""
        topic = source.reader.subscription.topic_name
        types = {
            bytes(info.endpoint_gid): info.topic_type
            for info in self._node.get_publishers_info_by_topic(topic)
            if info.topic_type in source.wanted.types
        }
        newcomers = [kind for gid, kind in types.items() if gid not in source.publishers]
        source.publishers = set(types)
        wanted = newcomers or list(types.values())
        if wanted and source.reader.type_name not in wanted:
            self._node.destroy_subscription(source.reader.subscription)
            source.reader = self._reader(source.wanted, wanted[0])
