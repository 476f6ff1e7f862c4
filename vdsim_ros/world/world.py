"""All that a ray can hit or an agent can touch."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from vdsim_ros.core.bodies import Table
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.obstacles import Obstacle
from vdsim_ros.world.agent_parts import AgentParts
from vdsim_ros.world.ground import Surface
from vdsim_ros.world.obstacles import Obstacles, walls_of
from vdsim_ros.world.shapes import ShapeSet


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
        self.ground = scene.ground
        self.surface = surface or Surface(scene.ground)
        self.walls = walls or walls_of(scene.occupancy_map, scene.ground, self.surface)
        self.obstacles = Obstacles(obstacles)
        self.agents = AgentParts(scene.agents)

    def for_scene(self, scene: Scene) -> "World":
        """With the present obstacles, for a scene with other agents or another ground height."""
        shared = (self.surface, self.walls) if scene.ground == self.ground else (None, None)
        world = World(scene, (), *shared)
        world.obstacles.take_over(self.obstacles)
        return world

    def moment(self, bodies: Table) -> "Moment":
        """The world as it is now, to be looked at later."""
        return Moment(self, self.obstacles.shapes, bodies.view("u1").copy().view(bodies.dtype))


@dataclass(frozen=True, eq=False)
class Moment:
    """Never changes, so any thread may look at it."""

    world: World
    obstacles: ShapeSet
    bodies: Table

    @cached_property
    def shape_sets(self) -> list[ShapeSet]:
        """Those that are not empty. A lone agent has no one to see it."""
        sets = [self.obstacles, self.world.walls]
        sets += [self.world.agents.shapes(self.bodies)] if len(self.bodies) > 1 else []
        return [shapes for shapes in sets if len(shapes.table)]
