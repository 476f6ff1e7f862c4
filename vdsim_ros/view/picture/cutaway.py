"""Which parts of a scene are a building's, and the height above which the view leaves them out."""

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.terrain import TERRAIN_ID
from vdsim_ros.world.ground.spawn_floor import spawn_floor
from vdsim_ros.world.world import World

_LOWEST_CUT_M, _ABOVE_AGENTS_M = 1.0, 0.2
# A wall is higher, longer and thinner than these. A roof is as long, and lies higher.
_HIGH_M, _LONG_M, _THIN_M = 2.0, 2.0, 0.5
# The cut follows the chosen agent to another floor once that is this much higher or lower.
_STEP_M = 0.5
_CARPET_M = 0.03


class Cutaway:
    """A scene needs one if it is indoors, or if an agent starts under a roof."""

    def __init__(self, scene: Scene) -> None:
        agents, world = scene.agents, World(scene, scene.obstacles)
        floors = [spawn_floor(world, agent) for agent in agents]
        self._spawns = np.reshape([(agent.spawn.x, agent.spawn.y) for agent in agents], (-1, 2))
        self._floor = floors[0].height if floors else scene.ground.height
        tops = (agent.model.height + _ABOVE_AGENTS_M for agent in agents)
        self._above_floor = max([_LOWEST_CUT_M, *tops])
        self._is_covered = any(floor.is_covered for floor in floors)
        self.is_needed = self._is_covered or all(agent.model.is_indoors for agent in agents)

    @property
    def height(self) -> float:
        return self._floor + self._above_floor

    def follow(self, floor_z: float) -> None:
        """Takes the height of the floor under the chosen agent."""
        if abs(floor_z - self._floor) > _STEP_M:
            self._floor = floor_z

    def is_floor(self, obstacle: Obstacle, top: float) -> bool:
        """Whether its part that reaches up to `top` is the terrain, or lies under the agents."""
        return obstacle.id == TERRAIN_ID or (not obstacle.mass and top < self._floor + _CARPET_M)

    def building_parts(self, obstacle: Obstacle) -> NDArray[np.bool_]:
        """By part, whether it is cut: walls, roofs, and what is high around an agent's start."""
        is_open_terrain = obstacle.id == TERRAIN_ID and not self._is_covered
        if obstacle.mass or obstacle.is_equipment or is_open_terrain:
            return np.zeros(len(obstacle.parts), bool)
        bounds = obstacle.part_bounds()
        bottom, top = (bounds[..., 2] - self._floor).T
        thin = np.min([part.size for part in obstacle.parts], axis=1)
        is_long = np.ptp(bounds[..., :2], axis=1).max(axis=1) >= _LONG_M
        is_wall = (top - bottom > _HIGH_M) & (thin <= _THIN_M) & is_long
        is_roof = (bottom >= _HIGH_M) & is_long
        whole = np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)])
        # The box around one turned shape has empty corners, where an agent may well start.
        if not (obstacle.is_complex and self._within(whole).any()):
            return np.asarray(is_wall | is_roof)
        is_around = [self._within(own).any() for own in bounds]
        return np.asarray(is_around | (top > _HIGH_M) | (bottom > self._above_floor))

    def _within(self, bounds: Floats) -> NDArray[np.bool_]:
        """By agent, whether it starts within a box, seen from above."""
        low, high = bounds[:, :2]
        return np.asarray(((low < self._spawns) & (self._spawns < high)).all(axis=1))
