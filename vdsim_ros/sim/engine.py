"""Steps, saves, restores and spawns by looping over systems, of which it knows none by name."""

import weakref
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import BODY, Bodies
from vdsim_ros.core.kinds import SYSTEMS, system_class, system_rank
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import grown, restored
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import BODY_FIELDS, Agent, Scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry.agent_parts import AgentParts
from vdsim_ros.world.geometry.obstacles import ObstacleShapes
from vdsim_ros.world.world import World

if TYPE_CHECKING:
    from vdsim_ros.sim.simulation import Simulation


class Layout(NamedTuple):
    """Which agents there are, their rows and their shapes. Snapshots share it until it changes."""

    scene: Scene
    rows: tuple[int, ...]
    parts: AgentParts


@dataclass(frozen=True)
class SavedEngine:
    """Everything that an engine's future depends on."""

    steps: int
    layout: Layout = field(repr=False)
    bodies: Bodies = field(repr=False)
    obstacles: ObstacleShapes = field(repr=False)
    systems: dict[str, Any] = field(repr=False)


class Engine:
    """An agent keeps its row of `bodies` for life. `agents` has them by row, in order of arrival.

    `revision` rises whenever agents may have changed or a table may have moved in memory.
    `is_starting` is true while the scene's own agents are taken in, all at once.
    """

    def __init__(self, sim: Any = None) -> None:
        """It is ready after `start`. Without a simulation, it only stands bodies on the ground."""
        self.sim: Simulation = sim
        self._bodies_only = sim is None
        self.revision = 0
        self._layout: Layout | None = None
        # By a system's name, its agents.
        self.members: dict[str, dict[int, Agent]] = defaultdict(dict)

    def start(self, scene: Scene, world: World) -> None:
        """Begins anew at time 0, with every agent at its spawn. The world has no agents yet."""
        self.scene, self.world, self.steps, self.is_starting = scene, world, 0, True
        self.bodies: Bodies = np.zeros(len(scene.agents), BODY)
        self._scene_systems = () if self._bodies_only else scene.systems
        self._schedule({})
        self._index(range(len(scene.agents)))
        if not self._bodies_only:
            self._make_systems({name for o in world.obstacles.by_id.values() for name in o.systems})
        self._take_in(self.agents, [])
        self.is_starting = False
        for system, phase in () if self._bodies_only else self._after_control:
            if phase >= Phase.CONTACT:
                system.step(phase)

    def step(self) -> None:
        for system, phase in self._control:
            system.step(phase)
        self.steps += 1
        for system, phase in self._after_control:
            system.step(phase)

    @property
    def time(self) -> float:
        return self.steps * self.scene.timing.dt_ns / NS_PER_S

    @property
    def diverged(self) -> list[str]:
        flags = self.bodies["diverged"].tolist()
        return [agent.name for row, agent in self.agents.items() if flags[row]]

    def system(self, name: str) -> Any:
        """The system of this name, which is made when it is first needed."""
        if name not in self.systems:
            # Without a cycle of references, a simulation's memory is freed as soon as it is gone.
            made = system_class(name)(weakref.proxy(self), name)
            self._schedule(self.systems | {name: made})
        return self.systems[name]

    def alone(self, agent: Agent, spawn: Spawn) -> "Engine":
        """A trial in which the agent stands by itself on this ground, in row 0."""
        scene, trial = self.scene.with_only(replace(agent, spawn=spawn)), Engine()
        world = World(scene, (), self.world.surface)
        world.solid_ground = self.world.solid_ground
        trial.start(scene, world)
        return trial

    def add(self, agent: Agent) -> None:
        """Spawns an agent. If that raises, it leaves no trace."""
        if not self._free_rows:
            self._grow()
        scene, row, joined = self.scene, self._free_rows.pop(), list[System]()
        self._enlist(row, agent)
        self._note_change(replace(scene, agents=(*scene.agents, agent)))
        try:
            self._take_in({row: agent}, joined)
            self.require_room([row])
        except BaseException:
            self.remove(row, joined)
            self.scene = scene
            raise

    def remove(self, row: int, joined: list[System] | None = None) -> None:
        """`joined` are the systems that have the agent, if not all that should."""
        if joined is None:
            joined = [system for system in self.systems.values() if row in system.agents]
        agent = self.agents.pop(row)
        del self.rows[agent.id], self.rows[agent.name]
        for members in self.members.values():
            members.pop(row, None)
        self._note_change(replace(self.scene, agents=tuple(self.agents.values())))
        self.world.agents.remove(row)
        for system in reversed(joined):
            system.remove(row, agent)
        self.bodies[row] = 0
        self._free_rows.append(row)

    def move(self, spawns: Mapping[int, Spawn]) -> None:
        """Starts the agents in these rows anew, elsewhere."""
        self._place({row: Placement(at, self.bodies[row].copy()) for row, at in spawns.items()})

    def replace(self, row: int, agent: Agent, spawn: Spawn) -> None:
        """Gives a row's agent other keys. If those give it another body, that starts at `spawn`."""
        before, placement = self.agents[row], Placement(spawn, self.bodies[row].copy())
        self.scene = replace(self.scene, agents=tuple((self.agents | {row: agent}).values()))
        self._index(list(self.agents))
        self.world.agents.put(row, agent)
        if has_new_body := agent.differs(before, BODY_FIELDS):
            self._clear_body(row)
        had = self._systems_of(before)
        self._make_systems(self._systems_of(agent))
        for name, system in self.systems.items():
            if row not in system.agents:
                if name in had:
                    system.remove(row, before)
            elif name not in had:
                system.add(row, agent)
                system.place({row: placement})
            elif system.agent_fields is None or agent.differs(before, system.agent_fields):
                system.replace(row, before, placement)
        if has_new_body:
            self.require_room([row])

    def require_room(self, rows: Collection[int]) -> None:
        """Raises PlacementError if one of these agents cannot stay where it is."""
        for system in self.systems.values():
            system.require_room(rows)

    def put_obstacle(self, obstacle: Obstacle) -> None:
        """Adds an obstacle, or replaces the one of its id. Raises PlacementError."""
        for system in self.systems.values():
            system.require_room_for(obstacle)
        if obstacle.systems and obstacle.id not in self.world.obstacles.by_id:
            self._note_change(self.scene)
            self._make_systems(obstacle.systems)
        self.world.obstacles.put(obstacle)

    def set_ground_height(self, height: float) -> None:
        """Of a plane. Whatever stands on it must then be moved."""
        self._note_change(replace(self.scene, ground=replace(self.scene.ground, height=height)))
        self.world = self.world.on_ground_of(self.scene)

    def set_clock(self, steps: int) -> None:
        """Sets the number of steps, and nothing else."""
        jump, before_s, self.steps = steps - self.steps, self.time, steps
        for system in self.systems.values():
            system.shift_clock(jump, self.time - before_s)

    def save(self) -> SavedEngine:
        if self._layout is None:
            self._layout = Layout(self.scene, tuple(self.agents), deepcopy(self.world.agents))
        systems = {name: system.save() for name, system in self.systems.items()}
        obstacles = self.world.obstacles.shapes
        return SavedEngine(self.steps, self._layout, self.bodies.copy(), obstacles, systems)

    def restore(self, saved: SavedEngine) -> None:
        self.steps, self.is_starting = saved.steps, False
        self.bodies = restored(self.bodies, saved.bodies)
        if saved.layout is not self._layout:
            scene, rows, parts = saved.layout
            # An equal scene stays the same object, so that what describes it is not sent again.
            self.scene = self.scene if scene == self.scene else scene
            self.world = self.world.on_ground_of(self.scene)
            self.world.agents = deepcopy(parts)
            self._index(rows)
            self._schedule({name: self.system(name) for name in saved.systems})
            self._layout = saved.layout
        self.world.obstacles.restore(saved.obstacles)
        for name, system in self.systems.items():
            system.restore(saved.systems[name])

    def keep_results(self, saved: SavedEngine) -> None:
        """Takes back the metrics, contacts and verdicts of the agents that are in both."""
        scene, rows, _ = saved.layout
        then = {(agent.id, agent.name): row for row, agent in zip(rows, scene.agents, strict=True)}
        now = {(agent.id, agent.name): row for row, agent in self.agents.items()}
        old_rows = {now[identity]: then[identity] for identity in now.keys() & then.keys()}
        for name, system in self.systems.items():
            if name in saved.systems:
                system.keep_results(saved.systems[name], old_rows)

    def _systems_of(self, agent: Agent) -> tuple[str, ...]:
        return agent.systems[:1] if self._bodies_only else self._scene_systems + agent.systems

    def _make_systems(self, names: Iterable[str]) -> None:
        for name in sorted(names, key=system_rank):
            self.system(name)

    def _schedule(self, systems: Mapping[str, System]) -> None:
        """Puts the systems in an order that does not depend on when each was made."""
        names = sorted(systems, key=system_rank)
        self.systems: dict[str, System] = {name: systems[name] for name in names}
        # A plug-in's command must reach the shipped controllers within the same step.
        first, *later = (
            [(systems[name], phase) for name in order if phase in systems[name].phases]
            for phase in Phase
            for order in [names if phase else sorted(names, key=SYSTEMS.shipped.__contains__)]
        )
        self._control, self._after_control = first, [call for calls in later for call in calls]

    def _index(self, rows: Iterable[int]) -> None:
        """Lists the scene's agents in these rows."""
        self.agents: dict[int, Agent] = {}
        self.rows: dict[int | str, int] = {}  # by id and by name
        for members in self.members.values():
            members.clear()
        for row, agent in zip(rows, self.scene.agents, strict=True):
            self._enlist(row, agent)
        self._free_rows = [row for row in range(len(self.bodies))[::-1] if row not in self.agents]
        self._note_change(self.scene)

    def _enlist(self, row: int, agent: Agent) -> None:
        self.agents[row] = agent
        self.rows[agent.id] = self.rows[agent.name] = row
        for name in self._systems_of(agent):
            self.members[name][row] = agent

    def _note_change(self, scene: Scene) -> None:
        self.scene, self.revision = scene, self.revision + 1
        self._layout = None

    def _grow(self) -> None:
        before = len(self.bodies)
        self.bodies = grown(self.bodies, before + 1)
        self._free_rows = list(range(before, len(self.bodies))[::-1])
        for system in self.systems.values():
            for name in system.tables:
                setattr(system, name, grown(getattr(system, name), len(self.bodies)))

    def _take_in(self, agents: Mapping[int, Agent], joined: list[System]) -> None:
        """Lists in `joined` each system that has taken them."""
        self._make_systems(set(self._scene_systems).union(*map(self._systems_of, agents.values())))
        for row, agent in agents.items():
            self.world.agents.put(row, agent)
        for system in self.systems.values():
            if rows := [row for row in agents if row in system.agents]:
                for row in rows:
                    system.add(row, agents[row])
                joined.append(system)
        self._place({row: Placement(agent.spawn) for row, agent in agents.items()})

    def _place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements:
            self._clear_body(row)
        for system in self.systems.values():
            own = {row: placement for row, placement in placements.items() if row in system.agents}
            if own or self.is_starting:
                system.place(own)

    def _clear_body(self, row: int) -> None:
        self.bodies[row] = 0
        self.bodies["active"][row], self.bodies["world"][row] = 1.0, self.agents[row].world
