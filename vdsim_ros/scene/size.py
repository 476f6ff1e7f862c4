"""The limits that only a whole scene can pass."""

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.limits import MAX_AGENTS, MAX_AMRS, MAX_DELAYED_SAMPLES, MAX_VERDICTS
from vdsim_ros.scene.model import Scene


def check_size(scene: Scene) -> None:
    """Raises SceneError for what would take too much memory or time once it is built."""
    agents, delayed = scene.agents, 0.0
    if len(agents) > MAX_AGENTS:
        raise agents[-1].error(f"a scene has at most {MAX_AGENTS:,} agents")
    for amr in [agent for agent in agents if agent.amr][MAX_AMRS:]:
        raise amr.error(f"a scene has at most {MAX_AMRS} AMRs")
    if len(agents) * len(scene.expect) > MAX_VERDICTS:
        problem = f"expectations times agents pass {MAX_VERDICTS:,}"
        raise SceneError(problem, str(scene.file or ""), key="expect")
    for agent in agents:
        seconds = sum(sensor.delay_s for sensor in agent.sensors)
        if not agent.amr:
            seconds += sum(
                getattr(chain, "dead_time_s", 0.0) for _, chain in agent.vehicle.params.actuator
            )
        if (
            delayed := delayed + (seconds + scene.sensor_delay) / scene.timing.dt
        ) > MAX_DELAYED_SAMPLES:
            raise agent.error(
                f"with this agent, sensor_delay, delay_s and dead times hold over "
                f"{MAX_DELAYED_SAMPLES:,} steps in all; shorten them, or raise sim.dt"
            )
