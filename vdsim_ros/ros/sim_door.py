"""Connects the live loop to ROS."""

import logging
import time
from typing import Any

from vdsim_ros.ros.controls import Controls
from vdsim_ros.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from vdsim_ros.ros.goals import GoalTopics
from vdsim_ros.ros.inputs import CommandTopics, PolledSubscription
from vdsim_ros.ros.node import READY_TOPIC, latched_qos
from vdsim_ros.ros.outputs import Outputs
from vdsim_ros.ros.startup import second_simulator_error
from vdsim_ros.sim.live import LiveLoop
from vdsim_ros.topics.naming import SCENE_TOPIC
from vdsim_ros.topics.native import native_topics
from vdsim_ros.topics.topic import STRING_TYPE

log = logging.getLogger(__name__)

_BRIDGE_PATIENCE_S = 15.0
# A simulator on another host shows only once discovery has found it.
_NEWCOMER_S = 5.0


class RosDoor:
    """Time starts once the named bridges are ready, so that they miss no step."""

    def __init__(self, node: Any, loop: LiveLoop, bridges: list[str]) -> None:
        self._node = node
        self._loop = loop
        sim = loop.sim
        self._awaited = set(bridges)
        self._ready = PolledSubscription(node, STRING_TYPE, READY_TOPIC, latched_qos(10))
        self._commands = CommandTopics(node, [a for a in sim.scene.agents if not a.internal])
        self._goals = GoalTopics(node, sim)
        self.topics = native_topics(sim)
        self.outputs = Outputs(node, sim, self.topics)
        self._controls = Controls(node, loop)
        self._diagnostics = Diagnostics(node, self._statuses, sim.drops)
        self._opened = time.monotonic()

    def is_ready(self) -> bool:
        while taken := self._ready.take():
            self._awaited.discard(taken[0].data)
        if self._awaited and time.monotonic() - self._opened > _BRIDGE_PATIENCE_S:
            log.warning("Starting without an answer from %s", ", ".join(sorted(self._awaited)))
            self._awaited.clear()
        return not self._awaited

    def begin(self) -> None:
        """Sends time 0 whole, with its samples and the TF that covers them."""
        self.outputs.publish(stepped=True)

    def receive(self) -> None:
        self._commands.deliver(self._loop.command)
        self._goals.deliver()

    def publish(self, *, stepped: bool) -> None:
        self.outputs.publish(stepped=stepped)
        if self._diagnostics.publish_if_due(self._loop.sim.time_ns):
            self._controls.show_time_scale()
            is_new = time.monotonic() - self._opened < _NEWCOMER_S
            if is_new and self._node.count_publishers(SCENE_TOPIC) > 1:
                raise second_simulator_error()

    def _statuses(self) -> list[Status]:
        loop = self._loop
        pace = "running slow" if loop.running_slow else "paused" if loop.paused else "running"
        if self._awaited:
            pace = f"waiting for {', '.join(sorted(self._awaited))}"
        figures = {
            "real_time_factor": f"{loop.real_time_factor:.3f}",
            "time_scale": loop.time_scale,
            "sim_time": loop.sim.time,
        }
        held, diverged = loop.failsafe.active, loop.sim.diverged
        return [
            Status("pacing", WARN if loop.running_slow else OK, pace, figures),
            Status(
                "failsafe",
                WARN if held else OK,
                f"braking {', '.join(held)}" if held else "inactive",
                {
                    name: "commands stopped" if commanded else "no command yet"
                    for name, commanded in held.items()
                },
            ),
            Status(
                "physics",
                ERROR if diverged else OK,
                f"diverged: {', '.join(diverged)}" if diverged else "sound",
                {},
            ),
        ]
