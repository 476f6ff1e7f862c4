"""Who and what takes part in a run: the changes between two steps, snapshots and resets."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from vdsim_ros.core.errors import PlacementError, SceneError
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.reader import read_added_agent
from vdsim_ros.scene.factory.checks import check_layout
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.size import check_size
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.sim.engine import Engine, SavedEngine
from vdsim_ros.sim.expectations import Verdict
from vdsim_ros.sim.placing import present_spawn, spawn_in_place_of
from vdsim_ros.sim.refitting import with_maneuver_of
from vdsim_ros.world.world import World

Metrics = dict[str, float | None]


@dataclass(frozen=True)
class Snapshot:
    """Everything that a run's future depends on. `scene` is the one that the run began with."""

    scene: Scene = field(repr=False)
    engine: SavedEngine
    added_obstacles: dict[str, Obstacle] = field(repr=False)
    departed: dict[str, Metrics] = field(repr=False)
    settled: tuple[Verdict, ...] = field(repr=False)
    replaced: frozenset[str] = field(default=frozenset(), repr=False)


class EntityManager:
    """Holds the present stage. A change that raises leaves everything as it was."""

    def __init__(self, scene: Scene) -> None:
        self.first_scene = scene
        self.engine = Engine(scene, World(scene, scene.obstacles))
        self.engine.begin()
        # Of the agents that were removed: the metrics by name, and the verdicts.
        self.departed: dict[str, Metrics] = {}
        self.settled: tuple[Verdict, ...] = ()
        # It raises SceneError for a set of agents that a publisher or a bag could not carry.
        self.admit: Callable[[Scene], None] | None = None
        # As they were added, on the scene's own ground.
        self._added_obstacles: dict[str, Obstacle] = {}
        # The scene's own agents that have other keys than it gave them.
        self._replaced: frozenset[str] = frozenset()
        self._start = self.snapshot()

    def read_agent(self, keys: Mapping[str, Any] | SourceValue, report: Report) -> Agent:
        """One that has the name of an agent of the scene gets its id too, and so its channels."""
        entry = keys if isinstance(keys, SourceValue) else source_value_of(keys)
        if not entry.get("id"):
            scene, name = self.first_scene, entry.get("name")
            taken = {agent.id for agent in (*scene.agents, *self.engine.scene.agents)}
            free = next(number for number in count() if number not in taken)
            own = (a.id for a in scene.agents if name and a.name == name.text)
            number = next((n for n in own if n not in self.engine.rows), free)
            entry = entry.holding(entry.items() | {"id": source_value_of(number, "id")})
        return read_added_agent(entry, self.engine.scene, report)

    def read_successor(
        self, keys: Mapping[str, Any] | SourceValue, of: Agent, report: Report
    ) -> Agent:
        """It has the other's id, name and maneuver. Raises SceneError."""
        entry = keys if isinstance(keys, SourceValue) else source_value_of(keys)
        identity = source_value_of({"id": of.id, "name": of.name}, entry.key).value
        others = tuple(agent for agent in self.engine.scene.agents if agent.name != of.name)
        scene = replace(self.engine.scene, agents=others)
        agent = read_added_agent(entry.holding(entry.items() | identity), scene, report)
        return with_maneuver_of(agent, of, scene)

    def add_agent(self, agent: Agent) -> list[str]:
        """Returns warnings. Raises SceneError."""
        scene = self.engine.scene
        _require_free(agent, scene, scene.agents)
        joined = replace(scene, agents=(*scene.agents, agent))
        warnings = self._check(joined, [agent])
        self._restage(joined, _ids(scene.agents))
        self.departed.pop(agent.name, None)
        return warnings

    def replace_agent(self, agent: Agent) -> list[str]:
        """In place of the one of its name, whose motion, command, goals and load it keeps.

        Returns warnings. Raises SceneError.
        """
        old, row = self.engine, self.engine.rows[agent.name]
        is_own = all(added.name != agent.name for added in self.added_agents)
        agents = (*old.scene.agents[:row], agent, *old.scene.agents[row + 1 :])
        scene = replace(old.scene, agents=agents)
        warnings = self._check(scene, [agent])
        if scene.factory:
            check_layout(scene.factory, agents, Report())
        engine = Engine(scene, old.world.for_scene(scene))
        engine.take_over_refitted(old, row, spawn_in_place_of(old, row, agent))
        self.engine = engine
        self._replaced |= {agent.name} if is_own else set()
        return warnings

    def edited_start(
        self, agents: Mapping[str, Agent | None], obstacles: Mapping[str, Obstacle | None]
    ) -> Snapshot:
        """Of time 0, had the scene these in place of its own. None stands for one that is gone.

        It changes nothing. Raises SceneError.
        """
        first = self.first_scene
        own: dict[str, Agent | None] = {agent.name: agent for agent in first.agents}
        scene = replace(first, agents=tuple(filter(None, (own | dict(agents)).values())))
        for agent in filter(None, agents.values()):
            _require_free(agent, first, [other for other in scene.agents if other is not agent])
        self._check(scene, filter(None, agents.values()))
        world = self.engine.world.for_scene(scene)
        world.obstacles.restore(self._start.engine.obstacles)
        added = {k: new for k, new in obstacles.items() if new and k not in world.obstacles.by_id}
        for name in obstacles.keys() & world.obstacles.by_id.keys():
            if world.obstacles.loose(name) and not obstacles[name]:
                world.obstacles.remove(name)
        for obstacle in filter(None, obstacles.values()):
            world.obstacles.put(obstacle)
        engine = Engine(scene, world)
        engine.require_room(range(len(scene.agents)))
        engine.begin()
        replaced = frozenset(name for name in agents.keys() & own.keys() if agents[name])
        return Snapshot(first, engine.saved(), added, {}, (), replaced)

    def remove_agents(self, names: Iterable[str]) -> None:
        scene, gone = self.engine.scene, set(names)
        rest = tuple(agent for agent in scene.agents if agent.name not in gone)
        self._restage(replace(scene, agents=rest), _ids(rest))
        self._replaced -= gone

    def move_agent(self, row: int, spawn: Spawn, ground_height: float | None = None) -> None:
        """With another `ground_height`, the plane rises to it with all that stands on it."""
        old, scene = self.engine, self.engine.scene
        check_physics(replace(scene, agents=(replace(scene.agents[row], spawn=spawn),)))
        if ground_height is None or ground_height == scene.ground.height:
            old.restart({row: spawn}, [row])
            return
        if scene.factory:
            raise PlacementError("a factory's floor cannot change its height")
        rise = ground_height - scene.ground.height
        scene = replace(scene, ground=replace(scene.ground, height=ground_height))
        world = old.world.for_scene(scene)
        for obstacle in old.world.obstacles.by_id.values():
            world.obstacles.put(_raised(obstacle, rise))
        engine = Engine(scene, world)
        engine.take_over(old, _ids(scene.agents))
        engine.restart(
            {k: present_spawn(old, k) for k in range(len(old.bodies))} | {row: spawn}, [row]
        )
        self.engine = engine

    def add_obstacle(self, obstacle: Obstacle) -> None:
        self.engine.world.obstacles.put(obstacle)
        rise = self.engine.scene.ground.height - self.first_scene.ground.height
        self._added_obstacles[obstacle.id] = _raised(obstacle, -rise)

    def remove_obstacle(self, obstacle_id: str) -> None:
        self.engine.world.obstacles.remove(obstacle_id)
        self._added_obstacles.pop(obstacle_id, None)

    def snapshot(self) -> Snapshot:
        added, departed = dict(self._added_obstacles), dict(self.departed)
        engine = self.engine.saved()
        return Snapshot(self.first_scene, engine, added, departed, self.settled, self._replaced)

    def restore(self, snapshot: Snapshot) -> None:
        if snapshot.scene is not self.first_scene and snapshot.scene != self.first_scene:
            raise ValueError("this snapshot is of another scene or seed")
        scene = snapshot.engine.scene
        if scene is not self.engine.scene and scene != self.engine.scene:
            self.engine = Engine(scene, self.engine.world.for_scene(scene))
        self.engine.restore(snapshot.engine)
        self._added_obstacles = dict(snapshot.added_obstacles)
        self.departed, self.settled = dict(snapshot.departed), snapshot.settled
        self._replaced = snapshot.replaced

    @property
    def added_agents(self) -> list[Agent]:
        own = set(map(id, self.first_scene.agents))
        first = self.first_scene.agents
        others = (a for a in self.engine.scene.agents if a.name not in self._replaced)
        return [a for a in others if id(a) not in own and a not in first]

    def remove_added_obstacles(self) -> None:
        for obstacle_id in list(self._added_obstacles):
            self.remove_obstacle(obstacle_id)

    def return_to_start(self, *, keep_added: bool, keep_record: bool) -> list[str]:
        """The record is the metrics, the contacts and the verdicts so far.

        Returns warnings, of what was to be kept and has no room beside the scene's own.
        """
        agents, obstacles = self.added_agents, list(self._added_obstacles.values())
        record, departed, settled = self.engine.record(), self.departed, self.settled
        self.restore(self._start)
        warnings = []
        for obstacle in obstacles if keep_added else ():
            if obstacle.id not in self.engine.world.obstacles.by_id:
                try:
                    self.add_obstacle_with_room(obstacle)
                except PlacementError as error:
                    warnings.append(f"{obstacle.id} is left out: {error}")
        for agent in agents if keep_added else ():
            try:
                if agent.name in self.engine.world.obstacles.by_id:
                    raise SceneError("an obstacle of the scene has its name")
                self.add_agent(agent)
            except SceneError as error:
                warnings.append(f"{agent.name} is left out: {error}")
        if keep_record:
            self.engine.resume_record(record)
            self.departed = {k: v for k, v in departed.items() if k not in self.engine.rows}
            self.settled = settled
        return warnings

    def add_obstacle_with_room(self, obstacle: Obstacle) -> None:
        """Raises PlacementError if it overlaps an AMR."""
        self.add_obstacle(obstacle)
        if robot := self._robot_inside(obstacle):
            self.remove_obstacle(obstacle.id)
            raise PlacementError(f"it would overlap {robot}")

    def move_obstacle_with_room(self, moved: Obstacle) -> None:
        """Likewise."""
        obstacles = self.engine.world.obstacles
        before = obstacles.loose(moved.id)
        obstacles.put(moved)
        if robot := self._robot_inside(moved):
            obstacles.put(before)
            raise PlacementError(f"it would overlap {robot}")

    def _check(self, scene: Scene, new: Iterable[Agent]) -> list[str]:
        """Of a scene with some new agents. Returns warnings. Raises SceneError."""
        warnings = check_physics(replace(scene, agents=tuple(new)))
        check_size(scene)
        if self.admit:
            self.admit(scene)
        return warnings

    def _robot_inside(self, obstacle: Obstacle) -> str | None:
        engine = self.engine
        touches = engine.fleet.floor.overlaps() if engine.fleet.floor else ()
        contacts = (engine.touches.described(engine.time, touch) for touch in touches)
        return next(
            (c.agent for c in contacts if (c.kind, c.other) == ("obstacle", obstacle.id)), None
        )

    def _restage(self, scene: Scene, survivors: list[int]) -> None:
        engine = Engine(scene, self.engine.world.for_scene(scene))
        engine.take_over(self.engine, survivors)
        self.engine = engine


def _require_free(agent: Agent, scene: Scene, others: Iterable[Agent]) -> None:
    taken = {key for other in others for key in (other.name, other.id)}
    for key, value in (("name", agent.name), ("id", agent.id)):
        if value in taken:
            raise SceneError(f"there is an agent '{value}' already", key=key)
    if scene.factory and agent.name in scene.factory.names:
        raise SceneError(f"the factory has a '{agent.name}' already", key="name")


def _ids(agents: Iterable[Agent]) -> list[int]:
    return [agent.id for agent in agents]


def _raised(obstacle: Obstacle, rise: float) -> Obstacle:
    x, y, z = obstacle.pos
    return replace(obstacle, pos=(x, y, z + rise))
