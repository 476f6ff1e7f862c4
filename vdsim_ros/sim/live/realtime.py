"""Serves a simulation's UDP channels without ROS."""

from contextlib import closing

import numpy as np

from vdsim_ros.core.bodies import flat_rows
from vdsim_ros.core.state import NS_PER_S, STATE_WIDTH
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.scene.vdsim.comms import sensor_channels
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.wire.endpoint import Endpoint, SampleSource
from vdsim_ros.wire.routing import Routing


class UdpFrontend:
    """Connects the live loop to the UDP endpoint."""

    def __init__(self, loop: LiveLoop, endpoint: Endpoint) -> None:
        self._loop = loop
        self._endpoint = endpoint
        self._sent_steps: dict[int, int] = {}
        self._follow_agents()

    def _follow_agents(self) -> None:
        sim = self._loop.sim
        agents, self._revision = sim.scene.agents, sim.revision
        self._rows = np.array([*sim.rows], np.int64)
        self._states = flat_rows(sim.bodies)[:, :STATE_WIDTH]
        self._endpoint.follow([(agent.id, agent.name) for agent in agents])
        self._endpoint.inbox.follow({agent.id: agent.internal for agent in agents})
        table, rows = sim.sensors.table, sim.sensors.rows
        self._sensors = [
            (channel, agent, SampleSource.of(agent, sensor), table[rows[agent.id, sensor.name]])
            for channel, (agent, sensor) in sensor_channels(sim.scene).items()
        ]

    def is_ready(self) -> bool:
        return True

    def begin(self) -> None:
        """As in VDSim, the first state is that after the first step, unless it needs an answer."""
        if self._loop.lockstep:
            self.publish(stepped=True)

    def receive(self) -> None:
        for agent_id, command in self._endpoint.receive().items():
            self._loop.command(agent_id, command, "UDP", self._endpoint.inbox.stamp_ns(agent_id))

    def publish(self, *, stepped: bool) -> None:
        sim = self._loop.sim
        if sim.revision != self._revision:
            self._follow_agents()
        self._endpoint.send_states(self._states[self._rows], sim.time_ns)
        # A controller that is being asked again may have lost this step's samples too.
        repeated = sim.steps if self._loop.lockstep and not stepped else None
        for channel, agent, source, sensor in self._sensors:
            step = int(sensor["sample_step"])
            if step >= 0 and (step != self._sent_steps.get(channel) or step == repeated):
                self._sent_steps[channel] = step
                time_s = agent.sample_time_ns(step * sim.scene.timing.dt_ns) / NS_PER_S
                self._endpoint.send_sample(channel, source, time_s, sensor["sample"].tolist())


def serve(loop: LiveLoop, routing: Routing, stop: StopRequest) -> None:
    """Runs until `t_end` or a stop. Raises RunError if a named port is busy."""
    with closing(Endpoint(loop.sim.scene, routing, loop.sim.drops)) as endpoint:
        loop.run(UdpFrontend(loop, endpoint), stop)
