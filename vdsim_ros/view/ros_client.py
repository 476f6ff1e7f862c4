"""The view's end of ROS. A topic is subscribed only while it is read."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.core.stopping import StoppedError, StopRequest
from vdsim_ros.messages.template import serialise, typestore
from vdsim_ros.ros.nodes.node import create_publisher, latched_qos, publish
from vdsim_ros.ros.nodes.polling import PolledSubscription
from vdsim_ros.topics.naming import last_sample_topic

_UNREAD_S, _LONG_WAIT_S = 10.0, 0.3
_DISCOVERY_S, _ANSWER_S = 5.0, 120.0
# The numbers of a message's point and quaternion.
xyz, wxyz = attrgetter("x", "y", "z"), attrgetter("w", "x", "y", "z")


def stamp_ns(message: Any) -> int:
    """The time in a message's header."""
    return int(message.header.stamp.sec * NS_PER_S + message.header.stamp.nanosec)


class RosClient:
    """The view's node and its open subscriptions. Only publishing may happen on another thread."""

    def __init__(self, node: Any, stop: StopRequest) -> None:
        self.node, self._stop = node, stop
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._readers: dict[Subscription, PolledSubscription] = {}
        # Called during a long wait, such as for a spawn whose kernels compile.
        self.meanwhile: Callable[[], None] = lambda: None

    def reader(self, wanted: "Subscription") -> PolledSubscription:
        if wanted not in self._readers:
            # The sender never waits for a best-effort reader, nor keeps anything for it.
            qos = QoSProfile(depth=wanted.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
            qos = latched_qos(wanted.depth) if wanted.latched else qos
            reader = PolledSubscription(self.node, wanted.type, wanted.topic, qos, raw=True)
            self._readers[wanted] = reader
        return self._readers[wanted]

    def spin(self) -> None:
        """Ends the subscriptions that nothing reads, and serves the node's own parameters."""
        for unread in [s for s in self._readers if time.monotonic() - s.read_at > _UNREAD_S]:
            self.node.destroy_subscription(self._readers.pop(unread).subscription)
        self._executor.spin_once(timeout_sec=0)

    def call(self, client: Any, request: Any) -> Any:
        """Calls a service, and waits for its answer. Raises RunError."""
        absent = f"no simulation serves {client.srv_name}"
        silent = f"{client.srv_name} has not answered"
        self.wait_for(client.service_is_ready, _DISCOVERY_S, absent)
        answer = client.call_async(request)
        try:
            self.wait_for(lambda: answer.done() or not client.service_is_ready(), _ANSWER_S, silent)
        finally:
            client.remove_pending_request(answer)
        if not answer.done():
            raise RunError(absent)
        return answer.result()

    def wait_for(self, condition: Callable[[], object], timeout_s: float, problem: str) -> None:
        """Spins until the condition holds. Raises RunError."""
        began = time.monotonic()
        while not condition():
            if self._stop:
                raise StoppedError
            if (waited_s := time.monotonic() - began) > timeout_s:
                raise RunError(problem)
            if waited_s > _LONG_WAIT_S:
                self.meanwhile()
            self._executor.spin_once(timeout_sec=0.02)


@dataclass(eq=False)
class Subscription:
    """A topic that is read by polling. Unless it is latched, messages may be missed."""

    ros: RosClient
    topic: str
    type: str
    depth: int = 1
    latched: bool = False
    read_at = 0.0
    _latest = None

    def raw(self) -> list[bytes]:
        """The messages that have come since the last call, oldest first."""
        reader, self.read_at = self.ros.reader(self), time.monotonic()
        return [taken[0] for _ in range(self.depth) if (taken := reader.take())]

    def decode(self, raw: bytes) -> Any:
        return typestore(self.type).deserialize_cdr(raw, self.type)

    def messages(self) -> list[Any]:
        return list(map(self.decode, self.raw()))

    def new(self) -> Any:
        """The newest message, if one has come since the last call."""
        return self.decode(raw[-1]) if (raw := self.raw()) else None

    def latest(self) -> Any:
        """The newest message, however old. None before the first."""
        self._latest = self.new() or self._latest
        return self._latest


class SampleSubscription(Subscription):
    """A lidar or a camera sends nothing in a paused run, so its last sample is read too, once."""

    def __init__(self, ros: RosClient, topic: str, type_name: str, depth: int = 1) -> None:
        super().__init__(ros, topic, type_name, depth)
        self._last_sample, self._seen = Subscription(ros, last_sample_topic(topic), type_name), b""

    def raw(self) -> list[bytes]:
        repeated = [raw for raw in self._last_sample.raw() if raw != self._seen]
        if new := super().raw() or repeated:
            self._seen = new[-1]
        return new

    def clear(self) -> None:
        """Drops what has come, and lets the last sample come again."""
        self.raw()
        self._seen = b""


class Publisher:
    """A topic that is written, from a message's fields."""

    def __init__(self, ros: RosClient, topic: str, type_name: str) -> None:
        self._ros, self._topic, self._type = ros, topic, type_name
        self._publisher = create_publisher(ros.node, type_name, topic, 10)

    def send(self, **fields: Any) -> None:
        publish(self._publisher, serialise(self._type, fields))

    def deliver(self, **fields: Any) -> None:
        """Waits for a subscriber first, for a message that is sent once. Raises RunError."""
        problem = f"nothing listens on {self._topic}"
        self._ros.wait_for(self._publisher.get_subscription_count, _DISCOVERY_S, problem)
        self.send(**fields)

    def close(self) -> None:
        self._ros.node.destroy_publisher(self._publisher)
