"""The half of `Simulation` that changes who and what takes part: agents, obstacles, snapshots."""

import logging
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count, filterfalse
from types import MappingProxyType
from typing import Any, Protocol

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.reader import read_added_agent
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.size import Size, check_size
from vdsim_ros.scene.world.obstacles import Obstacle, moved_obstacle, new_obstacle
from vdsim_ros.sim import placing
from vdsim_ros.sim.checks import check_obstacle, check_physics
from vdsim_ros.sim.engine import Engine, SavedEngine
from vdsim_ros.sim.expectations import Verdict
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

AgentKey = int | str
Keys = Mapping[str, Any] | SourceValue
Metrics = dict[str, float | None]


class Observer(Protocol):
    """Follows a run, as a recorder does."""

    def __call__(self, *, restored: bool) -> None:
        """After each step, and after each restore or reset."""


@dataclass
class _Changes:
    """How a run has come to differ from its scene."""

    size: Size
    # As they were added, on the scene's own ground.
    added_obstacles: dict[str, Obstacle] = field(default_factory=dict)
    # The scene's own agents that have other keys than it gave them.
    replaced: frozenset[str] = frozenset()
    # The metrics, by name, and the verdicts of the agents that were removed.
    departed: dict[str, Metrics] = field(default_factory=dict)
    settled: tuple[Verdict, ...] = ()

    def copy(self) -> "_Changes":
        obstacles, departed = dict(self.added_obstacles), dict(self.departed)
        return replace(self, added_obstacles=obstacles, departed=departed)


@dataclass(frozen=True)
class Snapshot:
    """Everything that a run's future depends on. `scene` is the one that the run began with."""

    scene: Scene = field(repr=False)
    engine: SavedEngine
    changes: _Changes = field(repr=False)


class EntityManager:
    """A change that raises leaves everything as it was."""

    def __init__(self, scene: Scene) -> None:
        self.first_scene = scene
        self.observers: list[Observer] = []
        # Raises SceneError for a set of agents that a publisher or a bag could not carry.
        self.admit: Callable[[Scene], None] = lambda _: None
        self._own_agents = {key: agent for agent in scene.agents for key in (agent.id, agent.name)}
        self._changes = _Changes(check_size(scene))
        self._engine = Engine(weakref.proxy(self))
        self._engine.start(scene, World(scene, scene.obstacles))
        self._start = self.snapshot()

    @property
    def scene(self) -> Scene:
        """Internal: the scene, with the agents that there are now."""
        return self._engine.scene

    def has_agent(self, agent: AgentKey) -> bool:
        """Whether there is an agent of this id or name now."""
        return agent in self._engine.rows

    def row(self, agent: AgentKey) -> int:
        """The agent's row in `bodies`, which it keeps for as long as it takes part."""
        try:
            return self._engine.rows[agent]
        except KeyError:
            known = ", ".join(f"{a.id} ({a.name})" for a in self.scene.agents[:20])
            raise KeyError(f"no agent {agent!r}; the scene has {known}") from None

    def agent(self, agent: AgentKey) -> Agent:
        """The agent as the scene describes it."""
        return self._engine.agents[self.row(agent)]

    def metrics(self, agent: AgentKey) -> Metrics:
        """The agent's distance, peaks, cross-track error, lap times and contacts so far."""
        if isinstance(agent, str) and agent in self._changes.departed:
            return dict(self._changes.departed[agent])
        row = self.row(agent)
        systems = (system for system in self._engine.systems.values() if row in system.agents)
        return {name: value for system in systems for name, value in system.metrics(row).items()}

    def read_agent(self, keys: Keys, *, replacing: Agent | None = None) -> Agent:
        """Internal: resolves an entry of `agents:`, and changes nothing. Raises SceneError.

        An agent that is `replacing` another has its id, its name and its maneuver.
        """
        entry = keys if isinstance(keys, SourceValue) else source_value_of(keys)
        report = Report(strict=True)
        if replacing:
            identity = source_value_of({"id": replacing.id, "name": replacing.name}, entry.key)
            entry = entry.holding(entry.items() | identity.value)
        elif not entry.get("id"):
            new_id = source_value_of(self._new_id(entry), "id")
            entry = entry.holding(entry.items() | {"id": new_id})
        agent = read_added_agent(entry, self.scene, report, replacing)
        _log(report.warnings)
        return agent

    def agent_at(self, agent: Agent, pose: Vector) -> Agent:
        """Internal: the agent, starting with base_link at this x, y and yaw. Raises SceneError."""
        at = placing.spawn_of_base(self._engine, agent, pose)
        place = {"x": at.x, "y": at.y, "yaw": at.yaw}
        return replace(agent, spawn=agent.spawn.model_copy(update=place))

    def add_agent(self, keys: Keys | Agent | None = None, /, **more: Any) -> str:
        """Spawns an entry of `agents:`, and returns its name. Raises SceneError."""
        agent = keys if isinstance(keys, Agent) else self.read_agent(_merged(keys, more))
        scene = self.scene
        for key, value in (("name", agent.name), ("id", agent.id)):
            if self.has_agent(value):
                raise SceneError(f"there is an agent '{value}' already", key=key)
        if agent.name in self._engine.world.obstacles.by_id:
            raise SceneError(f"there is an obstacle '{agent.name}' already", key="name")
        warnings = check_physics(replace(scene, agents=(agent,)))
        size = self._changes.size.plus(agent, scene)
        self.admit(replace(scene, agents=(*scene.agents, agent)))
        self._engine.add(agent)
        self._changes.size = size
        self._changes.departed.pop(agent.name, None)
        _log(warnings)
        return agent.name

    def replace_agent(self, agent: AgentKey, keys: Keys | Agent) -> None:
        """Gives an agent other keys. It keeps its motion, command, goals and load where it can.

        Raises SceneError.
        """
        engine, row, before = self._engine, self.row(agent), self.agent(agent)
        new = keys if isinstance(keys, Agent) else self.read_agent(keys, replacing=before)
        scene = replace(self.scene, agents=tuple((engine.agents | {row: new}).values()))
        warnings, size = check_physics(replace(scene, agents=(new,))), check_size(scene)
        self.admit(scene)
        own = {before.name} - {added.name for added in self._added_agents()}
        with self._undone_on_error():
            engine.replace(row, new, placing.spawn_in_place_of(engine, row, new))
        self._changes.size, self._changes.replaced = size, self._changes.replaced | own
        _log(warnings)

    def move_agent(self, agent: AgentKey, **spawn: float) -> None:
        """Starts an agent anew, from the keys of a `spawn:`. It keeps its command.

        Raises SceneError.
        """
        self._move(self.row(agent), placing.checked_spawn(**spawn))

    def place_agent(
        self, agent: AgentKey, pose: Vector, twist: Vector = (0, 0, 0), *, z: float | None = None
    ) -> Spawn:
        """Moves an agent by its base_link: to x, y and yaw, with its own vx, vy and yaw rate.

        With `z`, a plane ground rises to that height, with all that stands on it; over a mesh or
        another solid, it chooses the storey instead. Returns the spawn that does the same in
        `move_agent`. Raises SceneError.
        """
        spawn = placing.spawn_of_base(self._engine, self.agent(agent), pose, twist, z or 0.0)
        self._move(self.row(agent), spawn, placing.ground_height(self._engine, pose, z))
        return spawn

    def remove_agent(self, agent: AgentKey) -> None:
        """Deletes an agent. Its metrics and its verdicts stay as they are now."""
        row, gone, changes = self.row(agent), self.agent(agent), self._changes
        metrics = self.metrics(agent)
        verdicts = self._engine.system("expectations").verdicts_of([row])
        self._engine.remove(row)
        changes.size = changes.size.minus(gone, self.scene)
        changes.replaced -= {gone.name}
        changes.departed[gone.name] = metrics
        changes.settled += tuple(verdicts)

    @property
    def obstacles(self) -> Mapping[str, Obstacle]:
        """The obstacles that there are now, by id."""
        return MappingProxyType(dict(self._engine.world.obstacles.by_id))

    def add_obstacle(self, keys: Keys | None = None, /, **more: Any) -> str:
        """Adds an entry of `obstacles:`, and returns its id. Raises SceneError."""
        taken = self._engine.world.obstacles.by_id
        obstacle = new_obstacle(_merged(keys, more), taken, self.scene.file)
        if self.has_agent(obstacle.id):
            raise SceneError(f"there is an agent '{obstacle.id}' already", key="id")
        self._put_obstacle(obstacle)
        rise = self.scene.ground.height - self.first_scene.ground.height
        self._changes.added_obstacles[obstacle.id] = placing.raised(obstacle, -rise)
        return obstacle.id

    def move_obstacle(
        self,
        obstacle_id: str,
        pos: Sequence[float] | None = None,
        rpy: Sequence[float] | None = None,
        *,
        velocity: Sequence[float] | None = None,
        angular_velocity: Sequence[float] | None = None,
    ) -> None:
        """Moves or turns an obstacle. Raises KeyError or SceneError.

        What is not given of its pose stays. One with a mass is at rest, unless it gets a motion.
        """
        obstacle = self._engine.world.obstacles.editable(obstacle_id)
        motion = {"velocity": velocity, "angular_velocity": angular_velocity}
        self._put_obstacle(moved_obstacle(obstacle, pos=pos, rpy=rpy, **motion))

    def remove_obstacle(self, obstacle_id: str) -> None:
        """Deletes an obstacle. Raises KeyError, or SceneError for a part of a factory."""
        self._engine.world.obstacles.remove(obstacle_id)
        self._changes.added_obstacles.pop(obstacle_id, None)

    def snapshot(self) -> Snapshot:
        """A copy from which a run continues to the bit, with commands, contacts and samples."""
        return Snapshot(self.first_scene, self._engine.save(), self._changes.copy())

    def restore(self, snapshot: Snapshot) -> None:
        """Returns to a snapshot of any simulation of an equal scene, in this package's version."""
        if snapshot.scene is not self.first_scene and snapshot.scene != self.first_scene:
            raise ValueError("this snapshot is of another scene or seed")
        self._restore(snapshot)
        for observer in self.observers:
            observer(restored=True)

    def reset(self, *, time: bool = True, state: bool = True, added: bool = True) -> None:
        """Resets the clock (`time`), the scene's own things (`state`), and what was `added`.

        Metrics, contacts and verdicts begin anew only when both the time and the state do.
        """
        steps = 0 if time else self._engine.steps
        if added and not (time and state):
            for obstacle_id in list(self._changes.added_obstacles):
                self.remove_obstacle(obstacle_id)
            for agent in self._added_agents():
                self.remove_agent(agent.id)
        if state:
            self._return_to_start(keep_added=not added, keep_results=not time)
        if steps != self._engine.steps:
            self._engine.set_clock(steps)
        for observer in self.observers:
            observer(restored=True)

    def edited_start(
        self, agents: Mapping[str, Agent | None], obstacles: Mapping[str, Keys | None]
    ) -> Snapshot:
        """Internal: a snapshot of time 0, had the scene these in place of its own, by name.

        None stands for one that is gone. It changes nothing. Raises SceneError.
        """
        first, new = self.first_scene, tuple(filter(None, agents.values()))
        own: dict[str, Agent | None] = {agent.name: agent for agent in first.agents}
        scene = replace(first, agents=tuple(filter(None, (own | dict(agents)).values())))
        for agent in new:
            for key in ("name", "id"):
                if [getattr(a, key) for a in scene.agents].count(value := getattr(agent, key)) > 1:
                    raise SceneError(f"there is an agent '{value}' already", key=key)
        check_physics(replace(scene, agents=new))
        changes = _Changes(check_size(scene), replaced=frozenset(own) & {a.name for a in new})
        self.admit(scene)
        world = World(scene, scene.obstacles)
        for name, keys in obstacles.items():
            if is_own := name in world.obstacles.by_id:
                world.obstacles.editable(name)
            if keys is not None:
                world.obstacles.put(obstacle := new_obstacle(keys, (), scene.file))
                changes.added_obstacles |= {} if is_own else {name: obstacle}
            elif is_own:
                world.obstacles.remove(name)
        present = self.snapshot()
        try:
            self._engine.start(scene, world)
            self._engine.require_room(self._engine.agents)
            return Snapshot(first, self._engine.save(), changes)
        finally:
            self._restore(present)

    def _new_id(self, entry: SourceValue) -> int:
        """An agent that has the name of one of the scene gets its id too, and so its channels."""
        name, taken = entry.get("name"), self._engine.rows
        if name and (own := self._own_agents.get(name.text)) and own.id not in taken:
            return own.id
        return next(filterfalse(taken.__contains__, filterfalse(self._own_agents.get, count())))

    def _added_agents(self) -> list[Agent]:
        others = (a for a in self.scene.agents if a.name not in self._changes.replaced)
        return [agent for agent in others if agent != self._own_agents.get(agent.name)]

    def _move(self, row: int, spawn: Spawn, ground_height: float | None = None) -> None:
        engine, spawns = self._engine, {row: spawn}
        check_physics(replace(self.scene, agents=(replace(engine.agents[row], spawn=spawn),)))
        with self._undone_on_error():
            if ground_height is not None and (rise := ground_height - self.scene.ground.height):
                spawns = {k: placing.present_spawn(engine, k, rise) for k in engine.agents} | spawns
                engine.set_ground_height(ground_height)
                for obstacle in self.obstacles.values():
                    engine.world.obstacles.put(placing.raised(obstacle, rise))
            engine.move(spawns)
            engine.require_room([row])

    def _put_obstacle(self, obstacle: Obstacle) -> None:
        check_obstacle(obstacle)
        self._engine.put_obstacle(obstacle)

    def _restore(self, snapshot: Snapshot) -> None:
        self._engine.restore(snapshot.engine)
        self._changes = snapshot.changes.copy()

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        before = self.snapshot()
        try:
            yield
        except BaseException:
            self._restore(before)
            raise

    def _return_to_start(self, *, keep_added: bool, keep_results: bool) -> None:
        """What is to be kept, and has no room beside the scene's own, is left out."""
        agents, changes = self._added_agents() if keep_added else [], self._changes
        results = self._engine.save() if keep_results else None
        self._restore(self._start)
        for name, obstacle in changes.added_obstacles.items() if keep_added else ():
            if name not in self._engine.world.obstacles.by_id:
                with _left_out(name):
                    self._put_obstacle(obstacle)
                    self._changes.added_obstacles[name] = obstacle
        for agent in agents:
            with _left_out(agent.name):
                self.add_agent(agent)
        if results:
            self._engine.keep_results(results)
            departed = {k: v for k, v in changes.departed.items() if not self.has_agent(k)}
            self._changes.departed, self._changes.settled = departed, changes.settled


@contextmanager
def _left_out(name: str) -> Iterator[None]:
    try:
        yield
    except SceneError as error:
        log.warning("%s is left out: %s", name, error)


def _merged(keys: Keys | None, more: dict[str, Any]) -> Keys:
    if isinstance(keys, SourceValue):
        return keys.holding(keys.items() | source_value_of(more, keys.key).value)
    return {**(keys or {}), **more}


def _log(warnings: Sequence[str]) -> None:
    for warning in warnings:
        log.warning("%s", warning)
