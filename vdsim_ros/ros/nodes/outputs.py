"""The sim node's publishers. A topic that nobody reads costs one count per step."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rclpy.duration import Duration
from rclpy.exceptions import InvalidHandle

from vdsim_ros.messages.topic import Render, Topic
from vdsim_ros.results.worker import Worker
from vdsim_ros.ros.nodes.node import create_publisher, latched_qos, publish
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.schedule import Schedule

_REFRESH_S = 5.0
_FLUSH_S = 0.4
# Two samples of a camera's two images.
_WAITING_PER_SENSOR = 4


class _Outlet(NamedTuple):
    publisher: Any
    is_wanted: Callable[[], object]


class Outputs:
    """Publishes each topic when it is due. Rays are cast on another thread, beside the loop."""

    def __init__(self, node: Any, topics: SceneTopics) -> None:
        self._node, self._sim = node, topics.sim
        self._outlets: dict[tuple[str, str], _Outlet] = {}
        self._schedule = Schedule(topics, self._connect)
        self._next_refresh = time.monotonic() + _REFRESH_S
        ray_sensors = sum(not s.quantities for a in topics.sim.scene.agents for s in a.sensors)
        ray_sensors += len(topics.sim.scene.fixed_sensors)
        self._caster = Worker(_WAITING_PER_SENSOR * max(ray_sensors, 1))
        self.publish_changes()

    def _connect(self, topics: list[Topic]) -> list[tuple[Topic, _Outlet]]:
        wanted = {(topic.name, topic.type): topic for topic in topics}
        for key in self._outlets.keys() - wanted.keys():
            self._node.destroy_publisher(self._outlets.pop(key).publisher)
        for key, topic in wanted.items():
            if key not in self._outlets:
                qos = latched_qos(topic.depth) if topic.latched else topic.depth
                publisher = create_publisher(self._node, topic.type, topic.name, qos)
                is_wanted = (lambda: True) if topic.latched else publisher.get_subscription_count
                self._outlets[key] = _Outlet(publisher, is_wanted)
        return [(topic, self._outlets[topic.name, topic.type]) for topic in topics]

    def publish_changes(self) -> None:
        """Opens the topics of new agents too."""
        self._send(self._schedule.changed())

    def publish(self, *, stepped: bool, with_samples: bool = False) -> None:
        """`with_samples` sends this step's samples again, too."""
        due = self._schedule.due() if stepped else self._schedule.standing()
        self._send(due + self._schedule.sampled() if with_samples else due)
        if (now := time.monotonic()) >= self._next_refresh:
            self._next_refresh = now + _REFRESH_S
            refreshed = self._schedule.refreshed
            self._send([due for due in refreshed if due[0].publisher.get_subscription_count()])

    def _send(self, due: list[tuple[_Outlet, Render]]) -> None:
        stamp_ns = self._sim.time_ns
        for (publisher, is_wanted), render in due:
            if is_wanted():
                message = render(stamp_ns)
                if isinstance(message, bytes):
                    publish(publisher, message)
                else:
                    self._caster.submit(partial(_publish_when_done, publisher, message))

    def close(self, *, finish: bool) -> None:
        """Gives the last messages a moment to arrive. `finish` casts the rays that still wait."""
        self._caster.close(finish=finish)
        deadline = time.monotonic() + _FLUSH_S
        for publisher, _ in self._outlets.values():
            if (left := deadline - time.monotonic()) > 0 and publisher.get_subscription_count():
                publisher.wait_for_all_acked(Duration(seconds=left))


def _publish_when_done(publisher: Any, work: Callable[[], bytes]) -> None:
    # Its agent may have been deleted meanwhile.
    with suppress(InvalidHandle):
        publish(publisher, work())
