"""The checks of a scene that need physics."""

from vdsim_ros.plant.stability import longest_substep
from vdsim_ros.scene.model import Scene
from vdsim_ros.world.overlap import overlapping_spawns


def check_physics(scene: Scene) -> list[str]:
    """Returns warnings. Raises SceneError for a car that cannot be stepped soundly."""
    substep_s = scene.timing.dt / scene.timing.substeps
    for agent in scene.agents:
        if substep_s > (longest := longest_substep(agent.vehicle)):
            raise agent.error(
                f"a substep of {substep_s:.3g} s is too long for this car's tire stiffness and "
                f"inertias, which need {longest:.3g} s or less; lower sim.max_substep_dt or raise "
                "sim.max_substeps"
            )
    return [
        str(agent.error(f"starts overlapping {other.label}; cars pass through each other"))
        for agent, other in overlapping_spawns(scene.agents)
    ]
