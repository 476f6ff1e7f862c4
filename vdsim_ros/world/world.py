"""All that a ray can hit or an agent can touch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vdsim_ros.core.bodies import Table
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry.agent_parts import AgentParts
from vdsim_ros.world.geometry.obstacles import Obstacles, walls_of
from vdsim_ros.world.geometry.shapes import ShapeSet
from vdsim_ros.world.ground.surface import Surface


class World:
    """The ground, a map's walls, the obstacles and the agents' bodies."""

    def __init__(
        self,
        scene: Scene,
        obstacles: Iterable[Obstacle],
        surface: Surface | None = None,
        walls: ShapeSet | None = None,
    ) -> None:
        """`surface` and `walls` spare building the scene's again."""
        self.ground, self.driving_line = scene.ground, scene.driving_line
        self.surface = surface or Surface(scene.ground)
        self.walls = walls or walls_of(scene.occupancy_map, scene.ground, self.surface)
        self.obstacles = Obstacles(obstacles)
        self.agents = AgentParts(scene.agents)
        # Set by a factory: its belts, arms and cargo as they are now.
        self.equipment: Callable[[], ShapeSet] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled snapshot has its own shapes, and needs no factory."""
        return vars(self) | {"equipment": None}

    def for_scene(self, scene: Scene) -> "World":
        """With the present obstacles, for a scene with other agents or another ground height."""
        shared = (self.surface, self.walls) if scene.ground == self.ground else (None, None)
        world = World(scene, (), *shared)
        world.obstacles.take_over(self.obstacles)
        return world

    def snapshot(self, bodies: Table) -> "WorldSnapshot":
        """The world as it is now, to be looked at later."""
        copy = bodies.view("u1").copy().view(bodies.dtype)
        return WorldSnapshot(self, self.obstacles.shapes, copy, self.equipment and self.equipment())


@dataclass(frozen=True, eq=False)
class WorldSnapshot:
    """Never changes, so any thread may look at it."""

    world: World
    obstacles: ShapeSet
    bodies: Table
    equipment: ShapeSet | None = None

    @cached_property
    def shape_sets(self) -> list[ShapeSet]:
        """Those that are not empty. Outside a factory, a lone agent has no one to see it."""
        sets = [self.obstacles, self.world.walls, *filter(None, [self.equipment])]
        if len(self.bodies) > 1 or self.equipment:
            sets.append(self.world.agents.shapes(self.bodies))
        return [shapes for shapes in sets if len(shapes.table)]
