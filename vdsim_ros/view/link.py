"""The view's end of ROS. A topic is subscribed only while it is read."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.core.stopping import StoppedError, StopRequest
from vdsim_ros.messages.template import serialise, typestore
from vdsim_ros.ros.nodes.node import create_publisher, latched_qos, publish
from vdsim_ros.ros.nodes.polling import PolledSubscription

_UNREAD_S = 10.0
_DISCOVERY_S, _ANSWER_S = 5.0, 120.0


def stamp_ns(message: Any) -> int:
    """Of its header."""
    return int(message.header.stamp.sec * NS_PER_S + message.header.stamp.nanosec)


class Link:
    """Only publishing may happen on another thread."""

    def __init__(self, node: Any, stop: StopRequest) -> None:
        self.node, self._stop = node, stop
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._open: dict[Feed, tuple[PolledSubscription, float]] = {}
        self._clients: dict[str, Any] = {}

    def take(self, feed: "Feed") -> list[bytes]:
        """What has come since it was last asked."""
        reader = self._open[feed][0] if feed in self._open else self._subscribe(feed)
        self._open[feed] = (reader, time.monotonic())
        return [taken[0] for _ in range(feed.depth) if (taken := reader.take())]

    def _subscribe(self, feed: "Feed") -> PolledSubscription:
        # The sender never waits for a best-effort reader, nor keeps anything for it.
        qos = QoSProfile(depth=feed.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        return PolledSubscription(
            self.node,
            feed.type,
            feed.topic,
            latched_qos(feed.depth) if feed.latched else qos,
            raw=True,
        )

    def tidy(self) -> None:
        """Ends the subscriptions that nothing reads, and serves the node's own parameters."""
        for feed, (reader, read_at) in list(self._open.items()):
            if time.monotonic() - read_at > _UNREAD_S:
                self.node.destroy_subscription(reader.subscription)
                del self._open[feed]
        self._executor.spin_once(timeout_sec=0)

    def client(self, kind: Any, name: str) -> Any:
        """Ask early, so that it is discovered by the time that it is needed."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        return self._clients[name]

    def call(self, client: Any, request: Any) -> Any:
        """Waits for the answer. Raises RunError."""
        absent = f"no simulation serves {client.srv_name}"
        self.wait_for(client.service_is_ready, _DISCOVERY_S, absent)
        answer = client.call_async(request)
        try:
            self.wait_for(
                lambda: answer.done() or not client.service_is_ready(),
                _ANSWER_S,
                f"{client.srv_name} has not answered",
            )
        finally:
            client.remove_pending_request(answer)
        if not answer.done():
            raise RunError(absent)
        return answer.result()

    def wait_for(self, condition: Callable[[], object], most_s: float, problem: str) -> None:
        """Raises RunError."""
        deadline = time.monotonic() + most_s
        while not condition():
            if self._stop:
                raise StoppedError
            if time.monotonic() > deadline:
                raise RunError(problem)
            self._executor.spin_once(timeout_sec=0.02)


class Feed:
    """A topic that is read. Unless it is latched, messages may be missed."""

    def __init__(
        self, link: Link, topic: str, type_name: str, *, latched: bool = False, depth: int = 1
    ) -> None:
        self._link, self.topic, self.type = link, topic, type_name
        self.latched, self.depth = latched, depth

    def raw(self) -> list[bytes]:
        return self._link.take(self)

    def new(self) -> Any:
        """The newest message, if one has come since it was last asked."""
        return self.decoded(raw[-1]) if (raw := self.raw()) else None

    def decoded(self, raw: bytes) -> Any:
        return typestore(self.type).deserialize_cdr(raw, self.type)


class Outlet:
    """A topic that is written."""

    def __init__(self, link: Link, topic: str, type_name: str) -> None:
        self._link, self._topic, self._type = link, topic, type_name
        self._publisher = create_publisher(link.node, type_name, topic, 10)

    def send(self, **fields: Any) -> None:
        publish(self._publisher, serialise(self._type, fields))

    def deliver(self, **fields: Any) -> None:
        """For what is sent once. Raises RunError."""
        problem = f"nothing listens on {self._topic}"
        self._link.wait_for(self._publisher.get_subscription_count, _DISCOVERY_S, problem)
        self.send(**fields)

    def close(self) -> None:
        self._link.node.destroy_publisher(self._publisher)
