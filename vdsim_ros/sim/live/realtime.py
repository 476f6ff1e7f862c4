"""Serves a simulation's UDP channels without ROS."""

from contextlib import closing

from vdsim_ros.core.bodies import flat_rows
from vdsim_ros.core.state import NS_PER_S, STATE_WIDTH
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.wire.endpoint import Endpoint
from vdsim_ros.wire.routing import Routing


class _UdpFrontend:
    def __init__(self, loop: LiveLoop, endpoint: Endpoint) -> None:
        self._loop = loop
        self._endpoint = endpoint
        sim = loop.sim
        self._states = flat_rows(sim.bodies)[:, :STATE_WIDTH]
        self._sensors = {
            key: sim.sensors.table[sim.sensors.rows[key]] for key in endpoint.sensor_senders
        }
        self._agents = {agent.id: agent for agent in sim.scene.agents}
        self._sent_steps = dict.fromkeys(self._sensors, -1)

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
        self._endpoint.send_states(self._states, sim.time_ns)
        # A controller that is being asked again may have lost this step's samples too.
        repeated = sim.steps if self._loop.lockstep and not stepped else None
        for source, sensor in self._sensors.items():
            if (step := int(sensor["sample_step"])) != self._sent_steps[source] or step == repeated:
                self._sent_steps[source] = step
                time_ns = self._agents[source[0]].sample_time_ns(step * sim.scene.timing.dt_ns)
                self._endpoint.send_sample(source, time_ns / NS_PER_S, sensor["sample"].tolist())


def serve(loop: LiveLoop, routing: Routing, stop: StopRequest) -> None:
    """Runs until `t_end` or a stop. Raises RunError if a named port is busy."""
    with closing(Endpoint(loop.sim.scene, routing, loop.sim.drops)) as endpoint:
        loop.run(_UdpFrontend(loop, endpoint), stop)
