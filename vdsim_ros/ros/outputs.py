"""The sim node's publishers. A topic that nobody reads costs one count per step."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.duration import Duration

from vdsim_ros.core.worker import Worker
from vdsim_ros.ros.node import create_publisher, latched_qos
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.schedule import Schedule
from vdsim_ros.topics.topic import Render, Topic

_REFRESH_S = 5.0
_FLUSH_S = 0.4
# Two samples of a camera's two images.
_WAITING_PER_SENSOR = 4


class _Outlet(NamedTuple):
    publisher: Any
    is_wanted: Callable[[], object]


class Outputs:
    """Publishes each topic when it is due. Rays are cast on another thread, beside the loop."""

    def __init__(self, node: Any, sim: Simulation, topics: list[Topic]) -> None:
        self._sim = sim
        self._outlets: dict[str, _Outlet] = {}
        for topic in topics:
            if topic.name not in self._outlets:
                qos = latched_qos(topic.depth) if topic.latched else topic.depth
                publisher = create_publisher(node, topic.type, topic.name, qos)
                is_wanted = (lambda: True) if topic.latched else publisher.get_subscription_count
                self._outlets[topic.name] = _Outlet(publisher, is_wanted)
        self._schedule = Schedule(sim, [(topic, self._outlets[topic.name]) for topic in topics])
        self._repeated = [
            (self._outlets[t.name], t.render) for t in topics if t.repeats and t.render
        ]
        self._refreshed = [
            (_Outlet(publisher, publisher.get_subscription_count), topic.render)
            for topic in topics
            if topic.refreshed and topic.render
            for publisher in [self._outlets[topic.name].publisher]
        ]
        self._next_refresh = time.monotonic() + _REFRESH_S
        ray_sensors = sum(bool(s.optics) for agent in sim.scene.agents for s in agent.sensors)
        self._caster = Worker(_WAITING_PER_SENSOR * max(ray_sensors, 1))
        self._send(self._schedule.changed())

    def publish(self, *, stepped: bool) -> None:
        if stepped:
            self._send(self._schedule.due())
        else:
            self._send(self._repeated + self._schedule.changed(at_once=True))
        if (now := time.monotonic()) >= self._next_refresh:
            self._next_refresh = now + _REFRESH_S
            self._send(self._refreshed)

    def _send(self, due: list[tuple[_Outlet, Render]]) -> None:
        stamp_ns = self._sim.time_ns
        for (publisher, is_wanted), render in due:
            if is_wanted():
                message = render(stamp_ns)
                if isinstance(message, bytes):
                    publisher.publish(message)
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
    publisher.publish(work())
