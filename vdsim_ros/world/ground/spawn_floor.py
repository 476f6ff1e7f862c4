"""The floor on which an agent starts, for maps and pictures, which have no simulation to ask."""

from typing import NamedTuple

from vdsim_ros.scene.model import Agent
from vdsim_ros.world.ground.envelope import HIGHEST_STEP
from vdsim_ros.world.ground.storeys import levels_at, storey_of
from vdsim_ros.world.world import World


class SpawnFloor(NamedTuple):
    """Its height under the agent's middle, and whether anything solid lies over that."""

    height: float
    is_covered: bool


def spawn_floor(world: World, agent: Agent) -> SpawnFloor:
    """The ground, or the storey of a fixed obstacle that the spawn chooses."""
    spawn, model = agent.spawn, agent.model
    levels = levels_at(world.surface, world.solid_ground.solids, spawn.x, spawn.y)
    step = HIGHEST_STEP * min((wheel.radius for wheel in model.wheels), default=0.0)
    height = storey_of(levels, spawn.z, step, model.height).height
    return SpawnFloor(height, levels[-1].height > height + model.height)
