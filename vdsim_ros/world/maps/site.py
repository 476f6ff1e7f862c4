"""What of a scene goes into its maps."""

from collections.abc import Iterator

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.factory.equipment import belt_tops
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.terrain import TERRAIN_ID
from vdsim_ros.world.ground.spawn_floor import spawn_floor
from vdsim_ros.world.ground.storeys import levels_at
from vdsim_ros.world.tessellation.solids import world_triangles
from vdsim_ros.world.world import World

# Without a planar lidar, a map has what lies between this height and the agents' tops.
_LOWEST_M, _HIGHEST_M = 0.1, 2.0


class Site:
    """The shapes that lidars see and that stay, and the places where agents start and go."""

    def __init__(self, scene: Scene, *, with_loose: bool = False) -> None:
        """`with_loose` adds the obstacles that have a mass, where they start."""
        obstacles = [obstacle for obstacle in scene.obstacles if with_loose or not obstacle.mass]
        obstacles += belt_tops(scene.factory, scene.ground.height) if scene.factory else ()
        world = World(scene, obstacles)
        self.scene, self.surface = scene, world.surface
        self.shape_sets = (world.obstacles.shapes.seen(by_camera=False), world.walls)
        self.spawns = np.reshape([(a.spawn.x, a.spawn.y) for a in scene.agents], (-1, 2))
        routes = filter(None, {scene.driving_line, *(agent.route for agent in scene.agents)})
        places = [point[:2] for route in routes for point in route.points]
        places += [(goal.x, goal.y) for agent in scene.agents for goal in agent.goals]
        self.places = np.vstack([self.spawns, np.reshape(places, (-1, 2))])
        self.is_indoors = all(agent.model.is_indoors for agent in scene.agents)
        terrain = [obstacle for obstacle in obstacles if obstacle.id == TERRAIN_ID]
        self.mesh_terrain = World(scene, terrain, self.surface).solid_ground.solids
        # How far the first agent's floor lies over the ground, as an upper storey does.
        self._lift = 0.0
        for first in scene.agents[:1]:
            self._lift = spawn_floor(world, first).height - self._ground_heights(self.spawns[:1])[0]

    def triangles(self) -> Iterator[Floats]:
        """The shapes' surfaces in the world, in portions."""
        for shapes in self.shape_sets:
            yield from world_triangles(shapes)

    def above_floor(self, points: Floats) -> Floats:
        """The points, with their heights counted from the first agent's floor under each."""
        rows = points.reshape(-1, 3).copy()
        rows[:, 2] -= self._ground_heights(rows[:, :2]) + self._lift
        return rows.reshape(points.shape)

    def _ground_heights(self, places: Floats) -> Floats:
        if not self.mesh_terrain:
            return self.surface.heights(places)
        distinct, which = np.unique(places @ (1, 1j), return_inverse=True)
        heights = []
        for place in distinct.tolist():
            plane, *levels = levels_at(self.surface, self.mesh_terrain, place.real, place.imag)
            heights.append(next((each for each in levels if each.normal[2] > 0), plane).height)
        return np.array(heights)[which]

    @property
    def band(self) -> tuple[float, float]:
        """The first planar lidar's height twice, or else the heights that the agents take up."""
        agents = self.scene.agents
        tops = [agent.model.height for agent in agents]
        for sensor in (sensor for agent in agents for sensor in agent.sensors):
            if (rays := sensor.ray_pattern) and rays.columns > 1 and not rays.pinhole:
                if rays.rows == 1 and np.cos(sensor.rpy[:2]).prod() ** 2 > 0.999:
                    return sensor.pos[2], sensor.pos[2]
                tops.append(sensor.pos[2])
        top = max(tops, default=_HIGHEST_M)
        return min(_LOWEST_M, top / 2), top
