"""Connects the live loop to ROS."""

import logging
import time
from typing import TYPE_CHECKING, Any

from vdsim_ros.messages.types import STRING_TYPE
from vdsim_ros.ros.nodes.controls import Controls
from vdsim_ros.ros.nodes.diagnostics import Diagnostics
from vdsim_ros.ros.nodes.inputs import AgentInputs
from vdsim_ros.ros.nodes.last_samples import LastSamples
from vdsim_ros.ros.nodes.node import READY_TOPIC, latched_qos
from vdsim_ros.ros.nodes.outputs import Outputs
from vdsim_ros.ros.nodes.polling import Inputs, PolledSubscription
from vdsim_ros.ros.nodes.sim_statuses import sim_statuses
from vdsim_ros.ros.packages import missing_for_services
from vdsim_ros.ros.startup import second_simulator_error
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.topics.naming import SCENE_TOPIC
from vdsim_ros.topics.scene_topics import SceneTopics

if TYPE_CHECKING:
    from vdsim_ros.ros.services.server import Services

log = logging.getLogger(__name__)

_BRIDGE_PATIENCE_S = 15.0
# A simulator on another host shows only once discovery has found it.
_NEWCOMER_S = 5.0
_SERVICE_POLL_S = 0.001


class RosFrontend:
    """Time starts once the named bridges are ready, so that they miss no step."""

    def __init__(self, node: Any, loop: LiveLoop, bridges: list[str]) -> None:
        self._node, self._loop = node, loop
        self._awaited = set(bridges)
        self._ready = PolledSubscription(node, STRING_TYPE, READY_TOPIC, latched_qos(10))
        self._inputs = Inputs(node)
        self._agent_inputs = AgentInputs(loop)
        self._agents: tuple[Agent, ...] | None = None
        self._follow_agents()
        self.topics = SceneTopics(loop.sim)
        self._outputs = Outputs(node, self.topics)
        self._last_samples = LastSamples(node, self.topics)
        self._controls = Controls(node, loop)
        self._services: Services | None = None
        if problem := missing_for_services():
            log.warning("No services to step, reset or spawn: %s", problem)
        else:
            from vdsim_ros.ros.services import server as services

            self._services = services.Services(node, loop, self._after_change)
        self._diagnostics = Diagnostics(
            node, lambda: sim_statuses(loop, self._awaited, problem), loop.sim.drops
        )
        self._opened = self._next_serving = time.monotonic()

    def is_ready(self) -> bool:
        while taken := self._ready.take():
            self._awaited.discard(taken[0].data)
        if self._awaited and time.monotonic() - self._opened > _BRIDGE_PATIENCE_S:
            log.warning("Starting without an answer from %s", ", ".join(sorted(self._awaited)))
            self._awaited.clear()
        return not self._awaited

    def begin(self) -> None:
        """Sends time 0 whole, with its samples and the TF that covers them."""
        self._outputs.publish(stepped=True)

    def receive(self) -> None:
        self._controls.apply_switches()
        self._inputs.deliver()
        if (now := time.monotonic()) >= self._next_serving and not self._awaited:
            self._next_serving = now + _SERVICE_POLL_S
            self._inputs.serve()
            if self._services:
                self._services.serve()

    def publish(self, *, stepped: bool) -> None:
        loop = self._loop
        # A controller that is being asked again may have missed this step's samples too.
        is_asking = not stepped and loop.lockstep and loop.lockstep.awaited and loop.may_step()
        self._outputs.publish(stepped=stepped, with_samples=bool(is_asking))
        if loop.paused and not loop.steps_owed:
            self._next_serving = 0.0
        if not stepped:
            self._last_samples.publish_if_due()
        if self._diagnostics.publish_if_due(loop.sim.time_ns):
            self._controls.show()
            is_new = time.monotonic() - self._opened < _NEWCOMER_S
            if is_new and self._node.count_publishers(SCENE_TOPIC) > 1:
                raise second_simulator_error()

    def close(self, *, finish: bool) -> None:
        """`finish` casts the rays that still wait."""
        if self._services:
            self._services.close()
        self._outputs.close(finish=finish)

    def _after_change(self) -> None:
        self._loop.note_change()
        self._follow_agents()
        self._outputs.publish_changes()
        self._controls.follow_agents()
        self._controls.show()

    def _follow_agents(self) -> None:
        if (agents := self._loop.sim.scene.agents) is not self._agents:
            self._agents = agents
            of_systems = [i for system in self._loop.sim.systems.values() for i in system.inputs()]
            self._inputs.follow([*self._agent_inputs.now(), *of_systems])
