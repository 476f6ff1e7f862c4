"""All that a ray can hit or an agent can touch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from vdsim_ros.core.bodies import Bodies, Table
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry.agent_parts import AgentParts
from vdsim_ros.world.geometry.obstacles import Obstacles, walls_of
from vdsim_ros.world.geometry.shapes import ShapeSet
from vdsim_ros.world.ground.solids import SolidGround
from vdsim_ros.world.ground.surface import Surface


class World:
    """The ground, a map's walls, the obstacles and the agents' bodies."""

    def __init__(
        self, scene: Scene, obstacles: Iterable[Obstacle], surface: Surface | None = None
    ) -> None:
        """It has no agents yet. `surface` spares building the scene's again."""
        self.ground, self.driving_line = scene.ground, scene.driving_line
        self.surface = surface or Surface(scene.ground)
        self.walls = walls_of(scene.occupancy_map, scene.ground, self.surface)
        self.obstacles = Obstacles(obstacles)
        self.solid_ground = SolidGround(self.obstacles)
        self.agents = AgentParts()
        # Set by a factory: its belts, arms and cargo as they are now.
        self.equipment: Callable[[], ShapeSet] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled snapshot has its own shapes, and needs no factory."""
        return vars(self) | {"equipment": None}

    def on_ground_of(self, scene: Scene) -> "World":
        """This world, or one with the same things on a ground of another height."""
        if scene.ground == self.ground:
            return self
        world = World(scene, ())
        world.obstacles, world.agents, world.equipment = self.obstacles, self.agents, self.equipment
        world.solid_ground = self.solid_ground
        return world

    def snapshot(self, bodies: Bodies) -> "WorldSnapshot":
        """The world as it is now, to be looked at later."""
        copy = bodies.view("u1").copy().view(bodies.dtype)
        equipment = self.equipment and self.equipment()
        return WorldSnapshot(self, self.obstacles.shapes, copy, equipment, self.agents.parts)


@dataclass(frozen=True, eq=False)
class WorldSnapshot:
    """Never changes, so any thread may look at it."""

    world: World
    obstacles: ShapeSet
    bodies: Bodies
    equipment: ShapeSet | None = None
    agent_parts: Table | None = None

    def of_world(self, index: int) -> "WorldSnapshot":
        """Without the agents of other worlds."""
        if self.agent_parts is None or not (worlds := self.bodies["world"]).any():
            return self
        is_there = worlds[self.agent_parts["owner"]] == index
        return replace(self, agent_parts=self.agent_parts[is_there])

    def shape_sets(self, *, by_camera: bool) -> list[ShapeSet]:
        """Those that cameras see, or else lidars, and that are not empty."""
        sets = [self.obstacles.seen(by_camera=by_camera), *self._other_sets]
        return [shapes for shapes in sets if len(shapes.table)]

    @cached_property
    def _other_sets(self) -> list[ShapeSet]:
        """Outside a factory, a lone agent has no one to see it."""
        sets = [self.world.walls, *filter(None, [self.equipment])]
        if self.agent_parts is not None and (len(self.bodies) > 1 or self.equipment):
            sets.append(self.world.agents.shapes(self.bodies, self.agent_parts))
        return sets
