"""The sim node's publishers. A topic that nobody reads costs one count per step."""

import time
from dataclasses import dataclass
from typing import Any

from rclpy.duration import Duration

from vdsim_ros.ros.node import create_publisher, latched_qos
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.topic import Topic

_REFRESH_S = 5.0
_FLUSH_S = 0.4


@dataclass(slots=True)
class _Output:
    topic: Topic
    publisher: Any
    sent_step: int = -1


class Outputs:
    """Publishes a list of topics, each when it is due."""

    def __init__(self, node: Any, sim: Simulation, topics: list[Topic]) -> None:
        self._sim = sim
        self._publishers: dict[str, Any] = {}
        for topic in topics:
            if topic.name not in self._publishers:
                qos = latched_qos() if topic.latched else topic.depth
                self._publishers[topic.name] = create_publisher(node, topic.type, topic.name, qos)
        outputs = [_Output(topic, self._publishers[topic.name]) for topic in topics]
        self._sampled = [(out, row) for out in outputs if (row := out.topic.sensor_row) is not None]
        self._periodic = [
            out for out in outputs if not out.topic.latched and out.topic.sensor_row is None
        ]
        self._refreshed = [out for out in outputs if out.topic.refreshed]
        self._next_refresh = time.monotonic() + _REFRESH_S
        for out in outputs:
            if out.topic.latched:
                out.publisher.publish(out.topic.render(sim.time_ns))

    def publish(self, *, stepped: bool) -> None:
        steps, stamp_ns = self._sim.steps, self._sim.time_ns
        for out in self._periodic:
            due = steps % out.topic.every_steps == 0 if stepped else out.topic.repeats
            if due and out.publisher.get_subscription_count():
                out.publisher.publish(out.topic.render(stamp_ns))
        if stepped:
            self._publish_samples()
        if (now := time.monotonic()) >= self._next_refresh:
            self._next_refresh = now + _REFRESH_S
            for out in self._refreshed:
                if out.publisher.get_subscription_count():
                    out.publisher.publish(out.topic.render(stamp_ns))

    def _publish_samples(self) -> None:
        sample_steps = self._sim.sensors.table["sample_step"].tolist()
        dt_ns = self._sim.scene.timing.dt_ns
        for out, row in self._sampled:
            if out.sent_step != sample_steps[row]:
                out.sent_step = sample_steps[row]
                if out.publisher.get_subscription_count():
                    out.publisher.publish(out.topic.render(out.sent_step * dt_ns))

    def flush(self) -> None:
        """Gives the last step's messages a moment to arrive; they are sent from another thread."""
        deadline = time.monotonic() + _FLUSH_S
        for publisher in self._publishers.values():
            if (left := deadline - time.monotonic()) > 0 and publisher.get_subscription_count():
                publisher.wait_for_all_acked(Duration(seconds=left))
