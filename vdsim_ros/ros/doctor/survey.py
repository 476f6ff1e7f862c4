"""Listens to the running graph for a moment. It commands nothing."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from vdsim_ros.messages.diagnostics import Status
from vdsim_ros.messages.types import DIAGNOSTICS_TYPE, TF_TYPE
from vdsim_ros.ros.nodes.node import latched_qos
from vdsim_ros.ros.nodes.polling import PolledSubscription
from vdsim_ros.topics.naming import SCENE_TOPIC, is_hidden

# A sim node that has just started takes long to give its first diagnostics.
_PATIENCE_S = 10.0
_NAP_S = 0.01
_TAKEN_PER_PASS = 100
_ANY_PUBLISHER = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass
class FrameOwners:
    """What has been heard of one frame of one tree."""

    parents: set[str] = field(default_factory=set)
    # By topic. A lone publisher's numbers only rise.
    last_numbers: dict[str, int] = field(default_factory=dict)
    has_two_counts: bool = False

    @property
    def is_contested(self) -> bool:
        return self.has_two_counts or len(self.parents) > 1 or len(self.last_numbers) > 1


@dataclass
class Survey:
    """`publishers` and `subscribers` hold rclpy's endpoint infos, by topic."""

    publishers: dict[str, list[Any]] = field(default_factory=dict)
    subscribers: dict[str, list[Any]] = field(default_factory=dict)
    # The latest line of each name from our own nodes.
    statuses: dict[str, Status] = field(default_factory=dict)
    # By TF topic and frame.
    frames: dict[tuple[str, str], FrameOwners] = field(
        default_factory=lambda: defaultdict(FrameOwners)
    )

    @property
    def simulator(self) -> str | None:
        """The name of the simulator's node."""
        return next(map(node_name, self.publishers.get(SCENE_TOPIC, [])), None)

    def status(self, name: str) -> Status | None:
        """The line of this name, from whichever node."""
        return next((s for key, s in self.statuses.items() if key.endswith(f": {name}")), None)

    def values(self, name: str) -> Mapping[str, object]:
        return status.values if (status := self.status(name)) else {}


def node_name(endpoint: Any) -> str:
    """The name of an endpoint's node, with its namespace."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def take_survey(node: Any, seconds: float, *, expects_simulator: bool) -> Survey:
    """Listens for `seconds`, counted from the simulator's first word if one is expected."""
    survey, trees = Survey(), {}
    diagnostics = PolledSubscription(node, DIAGNOSTICS_TYPE, "/diagnostics", _ANY_PUBLISHER)
    began = heard = time.monotonic()
    while (now := time.monotonic()) < heard + seconds:
        if expects_simulator and not survey.status("pacing") and now < began + _PATIENCE_S:
            heard = now
        for message, _ in _waiting(diagnostics):
            for line in (line for line in message.status if line.hardware_id == "vdsim_ros"):
                values = {pair.key: pair.value for pair in line.values}
                survey.statuses[line.name] = Status(line.name, line.level, line.message, values)
        for topic, types in node.get_topic_names_and_types():
            if types == [TF_TYPE] and topic not in trees:
                qos = latched_qos(100) if topic.endswith("_static") else _ANY_PUBLISHER
                trees[topic] = PolledSubscription(node, TF_TYPE, topic, qos)
        for topic, reader in trees.items():
            for message, info in _waiting(reader):
                _note_frames(survey, topic, message, info.get("publication_sequence_number"))
        time.sleep(_NAP_S)
    own = node.get_fully_qualified_name()
    for topic, _ in node.get_topic_names_and_types():
        # A node that is not ROS's may have a name that ROS refuses.
        with suppress(Exception):
            if not is_hidden(topic):
                readers = node.get_subscriptions_info_by_topic(topic)
                writers = node.get_publishers_info_by_topic(topic)
                survey.subscribers[topic] = [e for e in readers if node_name(e) != own]
                survey.publishers[topic] = [e for e in writers if node_name(e) != own]
    return survey


def _waiting(reader: PolledSubscription) -> Iterator[tuple[Any, dict[str, Any]]]:
    return islice(iter(reader.take, None), _TAKEN_PER_PASS)


def _note_frames(survey: Survey, topic: str, message: Any, number: int | None) -> None:
    for transform in message.transforms:
        owners = survey.frames[topic.removesuffix("_static"), transform.child_frame_id]
        owners.parents.add(transform.header.frame_id)
        if number:
            owners.has_two_counts |= number <= owners.last_numbers.get(topic, 0)
        owners.last_numbers[topic] = number or 0
