"""The limits that only a whole scene can pass."""

from collections.abc import Mapping
from typing import NamedTuple

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.limits import MAX_AGENTS, MAX_DELAYED_SAMPLES, MAX_VERDICTS
from vdsim_ros.scene.model import Agent, Scene


class Size(NamedTuple):
    """What a scene's agents add up to, so that a spawn need not count them all again."""

    agents: int = 0
    by_model: Mapping[str, int] = {}
    delayed_steps: float = 0.0

    def plus(self, agent: Agent, scene: Scene) -> "Size":
        """Raises SceneError for what would take too much memory or time once it is built."""
        size = self._changed(agent, scene, 1)
        if size.agents > MAX_AGENTS:
            raise agent.error(f"a scene has at most {MAX_AGENTS:,} agents")
        if size.by_model[agent.model.name] > (most := agent.model.max_count):
            raise agent.error(f"a scene has at most {most} {agent.model.title}s")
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
        seconds = sum(sensor.delay_s for sensor in agent.sensors) + agent.model.delay_s
        steps = self.delayed_steps + sign * (seconds + scene.sensor_delay) / scene.timing.dt
        count = self.by_model.get(agent.model.name, 0) + sign
        return Size(self.agents + sign, {**self.by_model, agent.model.name: count}, steps)


def check_size(scene: Scene) -> Size:
    """Raises SceneError for a scene that is too large."""
    size = Size()
    for agent in scene.agents:
        size = size.plus(agent, scene)
    return size
