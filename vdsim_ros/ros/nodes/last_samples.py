"""While time stands, the last sample of a lidar or a camera, for readers that come late.

It has a hidden topic of its own, so that no reader of the sensor's topic gets a sample twice.
"""

import time
from collections.abc import Iterator
from typing import Any

from vdsim_ros.messages.topic import Topic, bytes_of
from vdsim_ros.messages.types import CLOUD_TYPE, IMAGE_TYPE, SCAN_TYPE
from vdsim_ros.ros.nodes.node import create_publisher, publish
from vdsim_ros.topics.naming import last_sample_topic
from vdsim_ros.topics.scene_topics import SceneTopics

_PERIOD_S = 0.5


class LastSamples:
    """A publisher exists only while somebody asks for it."""

    def __init__(self, node: Any, topics: SceneTopics) -> None:
        self._node, self._topics = node, topics
        self._publishers: dict[tuple[str, str], Any] = {}
        self._next_time = 0.0

    def publish_if_due(self) -> None:
        if time.monotonic() < self._next_time:
            return
        unused, self._publishers = self._publishers, {}
        for topic, step in self._sampled():
            name = last_sample_topic(topic.name)
            if topic.render and self._node.count_subscribers(name):
                key = (topic.type, name)
                publisher = unused.pop(key, None) or create_publisher(self._node, *key, 1)
                self._publishers[key] = publisher
                stamp_ns = step * self._topics.sim.scene.timing.dt_ns
                publish(publisher, bytes_of(topic.render(stamp_ns)))
        for publisher in unused.values():
            self._node.destroy_publisher(publisher)
        self._next_time = time.monotonic() + _PERIOD_S

    def _sampled(self) -> Iterator[tuple[Topic, int]]:
        """With each one's step. A sample from before a sensor was switched off is left out."""
        sim = self._topics.sim
        for topic in self._topics.now():
            if topic.type not in (IMAGE_TYPE, SCAN_TYPE, CLOUD_TYPE) or topic.repeats:
                continue
            if topic.sensor_row is None:
                yield topic, sim.steps - sim.steps % topic.every_steps
                continue
            sensor = sim.sensors.table[topic.sensor_row]
            step = int(sensor["sample_step"])
            if sensor["enabled"] and (sim.steps - step) * sensor["samples_per_step"] <= 1:
                yield topic, step
