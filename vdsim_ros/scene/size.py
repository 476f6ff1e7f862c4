"""The limits that only a whole scene can pass."""

from typing import NamedTuple

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.limits import MAX_AGENTS, MAX_AMRS, MAX_DELAYED_SAMPLES, MAX_VERDICTS
from vdsim_ros.scene.model import Agent, Scene


class Size(NamedTuple):
    """What a scene's agents add up to, so that a spawn need not count them all again."""

    agents: int = 0
    amrs: int = 0
    delayed_steps: float = 0.0

    def plus(self, agent: Agent, scene: Scene) -> "Size":
        """Raises SceneError for what would take too much memory or time once it is built."""
        size = self._changed(agent, scene, 1)
        if size.agents > MAX_AGENTS:
            raise agent.error(f"a scene has at most {MAX_AGENTS:,} agents")
        if size.amrs > MAX_AMRS:
            raise agent.error(f"a scene has at most {MAX_AMRS} AMRs")
        if size.agents * len(scene.expect) > MAX_VERDICTS:
            problem = f"expectations times agents pass {MAX_VERDICTS:,}"
            raise SceneError(problem, str(scene.file or ""), key="expect")
        if size.delayed_steps > MAX_DELAYED_SAMPLES:
            raise agent.error(
                f"with this agent, sensor_delay, delay_s and dead times hold over "
                f"{MAX_DELAYED_SAMPLES:,} steps in all; shorten them, or raise sim.dt"
            )
        return size

    def minus(self, agent: Agent, scene: Scene) -> "Size":
        return self._changed(agent, scene, -1)

    def _changed(self, agent: Agent, scene: Scene, sign: int) -> "Size":
        seconds = sum(sensor.delay_s for sensor in agent.sensors)
        if not agent.amr:
            seconds += sum(chain.dead_time_s for _, chain in agent.vehicle.params.actuator)
        steps = self.delayed_steps + sign * (seconds + scene.sensor_delay) / scene.timing.dt
        return Size(self.agents + sign, self.amrs + sign * bool(agent.amr), steps)


def check_size(scene: Scene) -> Size:
    """Raises SceneError for a scene that is too large."""
    size = Size()
    for agent in scene.agents:
        size = size.plus(agent, scene)
    return size
