"""The simulation itself. It has no clock, socket or thread, and only orders a step."""

import hashlib
import logging
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from vdsim_ros.control.drivers import Drivers
from vdsim_ros.core.amr_status import AmrStatus
from vdsim_ros.core.bodies import BODY, BodyGroup, Table
from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.drops import Drop, DropCounter
from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.internals import Internals
from vdsim_ros.core.samples import Sample, make_sample
from vdsim_ros.core.state import STATE_WIDTH, State, state_from_row
from vdsim_ros.plant.cars import Cars
from vdsim_ros.scene.amr import read_goal
from vdsim_ros.scene.entry import Report, entry_from_python
from vdsim_ros.scene.expectations import Expectation
from vdsim_ros.scene.loader import SceneSource, load_scene
from vdsim_ros.scene.model import NS_PER_S, Scene
from vdsim_ros.scene.obstacles import Obstacle, moved_obstacle, new_obstacle
from vdsim_ros.scene.sensors import Sensor
from vdsim_ros.sensors.ray_sensors import RaySensors
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sim.checks import check_physics, check_spawns
from vdsim_ros.sim.expectations import Expectations, Verdict
from vdsim_ros.sim.metrics import Metrics
from vdsim_ros.world.contacts import Contacts, log_contacts
from vdsim_ros.world.shapes import ShapeSet
from vdsim_ros.world.world import Moment, World

if TYPE_CHECKING:
    from vdsim_ros.factory.floor import Floor
    from vdsim_ros.sim.robots import Minds, Robots

log = logging.getLogger(__name__)

AgentKey = int | str
_unpack_state = struct.Struct(f"{STATE_WIDTH}d").unpack_from


@dataclass(frozen=True)
class Snapshot:
    """Everything that a run's future depends on."""

    scene: Scene = field(repr=False)
    steps: int
    tables: tuple[Table, ...] = field(repr=False)
    obstacles: ShapeSet = field(repr=False)
    moments: dict[int, Moment] = field(repr=False)
    contacts: tuple[Any, ...] = field(repr=False)
    minds: "Minds | None" = field(repr=False)


class Observer(Protocol):
    """Follows a run, as a recorder does."""

    def __call__(self, *, restored: bool) -> None:
        """After each step, and after each restore or reset."""


class Simulation:
    """Steps a scene. An agent is named by its id or its name; an unknown one raises KeyError."""

    def __init__(self, scene: Scene) -> None:
        """Raises SceneError for what only the physics can find wrong."""
        self.warnings = [*scene.warnings, *check_physics(scene)]
        self.scene = scene
        self.dt = scene.timing.dt
        self.steps = 0
        self.drops = DropCounter()
        self.observers: list[Observer] = []
        self._rows: dict[AgentKey, int] = {
            key: row for row, agent in enumerate(scene.agents) for key in (agent.id, agent.name)
        }
        self.bodies: Table = np.zeros(len(scene.agents), BODY)
        self._body_bytes = self.bodies.view(np.uint8).data
        self.world = World(scene)
        self._cars = Cars(scene, self.world.surface, self.bodies)
        self._groups: list[BodyGroup] = [self._cars]
        floor = _floor(scene, self.world, self.bodies)
        self._groups += [floor] if floor else []
        self._drivers = Drivers(scene, self.bodies)
        self.touches = Contacts(self.agents, self.world, self.bodies)
        self.sensors = SensorRig(scene, self.bodies)
        self._sensors_by_name: dict[tuple[AgentKey, str], tuple[Sensor, int]] = {
            (key, sensor.name): (sensor, self.sensors.rows[agent.id, sensor.name])
            for agent in scene.agents
            for sensor in agent.sensors
            for key in (agent.id, agent.name)
        }
        self.ray_sensors = RaySensors(scene, self.sensors, self.world, self.bodies)
        self.robots: Robots | None = None
        if floor:
            from vdsim_ros.sim import robots

            self.robots = robots.Robots(scene, self.bodies, floor, self.sensors, self.ray_sensors)
        self._expectations = Expectations(scene, self.bodies)
        self._observe(0.0)
        self.start_warnings = check_spawns(scene, self.touches.latest)
        self.warnings += self.start_warnings
        self._metrics = Metrics(self.bodies, self._drivers.tracks)
        # A ring of past body tables; the oldest is the measured one.
        self._past: Table = np.tile(self.bodies, (round(scene.sensor_delay / self.dt), 1))
        self._start = self.snapshot()
        # Compiles the last kernel now, so that the first step is as quick as the rest.
        self._drivers.drive(self.bodies)
        self.reset()

    @classmethod
    def load(
        cls, scene: SceneSource, *, seed: int | None = None, strict: bool = False
    ) -> "Simulation":
        """From a shipped scene's name, a path or a dict. Logs warnings; raises SceneError."""
        simulation = cls(load_scene(scene, seed=seed, strict=strict))
        for warning in simulation.warnings:
            log.warning("%s", warning)
        return simulation

    @property
    def time_ns(self) -> int:
        return self.steps * self.scene.timing.dt_ns

    @property
    def time(self) -> float:
        return self.time_ns / NS_PER_S

    @property
    def agents(self) -> list[str]:
        """The agents' names, in scene order."""
        return [agent.name for agent in self.scene.agents]

    @property
    def diverged(self) -> list[str]:
        """The names of the agents whose state is no longer a number."""
        return [self.scene.agents[row].name for row in np.flatnonzero(self.bodies["diverged"])]

    @property
    def contacts(self) -> list[Contact]:
        """An event for each time that an agent began to touch something, oldest first."""
        return list(self.touches.events)

    @property
    def obstacles(self) -> Mapping[str, Obstacle]:
        """Those that there are now, by id."""
        return MappingProxyType(dict(self.world.obstacles.by_id))

    def add_obstacle(self, keys: Mapping[str, Any] | None = None, /, **more: Any) -> str:
        """From the keys of an entry of `obstacles:`. Returns its id. Raises SceneError."""
        obstacle = new_obstacle(
            {**(keys or {}), **more}, self.world.obstacles.by_id, self.scene.file
        )
        self.world.obstacles.put(obstacle)
        return obstacle.id

    def move_obstacle(
        self,
        obstacle_id: str,
        pos: Sequence[float] | None = None,
        rpy: Sequence[float] | None = None,
    ) -> None:
        """What is not given stays. Raises KeyError or SceneError."""
        self.world.obstacles.put(moved_obstacle(self.world.obstacles.get(obstacle_id), pos, rpy))

    def remove_obstacle(self, obstacle_id: str) -> None:
        """Raises KeyError."""
        self.world.obstacles.remove(obstacle_id)

    def set_input(self, agent: AgentKey, command: AnyCommand, sender: str = "set_input") -> bool:
        """Holds a command until it is replaced, and returns whether it was taken.

        One with a NaN or an infinity, or for an internal agent, is dropped and counted in `drops`.
        """
        row = self._row(agent)
        internal = self.scene.agents[row].internal
        taker = self.robots if self.robots and row in self.robots.floor.indices else self._drivers
        if not internal and taker.set_command(row, command):
            return True
        reason = Drop.INTERNAL_AGENT if internal else Drop.NOT_FINITE
        self.drops.add(reason, f"{sender} for {self.scene.agents[row].label}")
        return False

    def set_goals(self, agent: AgentKey, goals: Sequence[Sequence[float]]) -> None:
        """Replaces an internal AMR's goals, each (x, y) or (x, y, yaw). Raises SceneError."""
        row, robots = self._robot(agent)
        if not self.scene.agents[row].internal:
            raise self.scene.agents[row].error("takes goals only with 'control: internal'")
        entries = entry_from_python(goals, "goals").elements()
        robots.set_goals(row, [read_goal(entry, Report(strict=True)) for entry in entries])

    def push(self, agent: AgentKey, force: Sequence[float], seconds: float) -> None:
        """Pushes an AMR's centre of mass with x, y and z newtons, in the world's axes."""
        row, robots = self._robot(agent)
        x, y, z = map(float, force)
        if not (isfinite(x + y + z) and seconds >= 0):
            raise ValueError(
                f"expected a finite force and a time of at least 0, found {force}, {seconds}"
            )
        robots.floor.push(row, (x, y, z), seconds)

    def status(self, agent: AgentKey) -> AmrStatus:
        """What an AMR is doing, why it stands, and the limits of its drive."""
        row, robots = self._robot(agent)
        return robots.status(row)

    def step(self, n: int = 1) -> None:
        """Advances by `n` steps of `dt`."""
        if n < 0:
            raise ValueError(f"expected a number of steps of at least 0, found {n}")
        for _ in range(n):
            self._drivers.drive(self._measured())
            if len(self._past):
                self._past[self.steps % len(self._past)] = self.bodies
            self.steps += 1
            for group in self._groups:
                if group.step():
                    names = ", ".join(self.diverged)
                    log.error("Diverged by %.3f s (step %d): %s", self.time, self.steps, names)
            self._observe(self.dt)
            self._metrics.update()
            if self.touches.latest:
                log_contacts(self.touches)
            for observer in self.observers:
                observer(restored=False)

    def state(self, agent: AgentKey) -> State:
        """The agent's true state."""
        return state_from_row(_unpack_state(self._body_bytes, self._row(agent) * BODY.itemsize))

    def internals(self, agent: AgentKey) -> Internals:
        """What the state leaves out: gear, engine speed, wheel angles, and each tire's limits."""
        if self.scene.agents[row := self._row(agent)].amr:
            raise TypeError(f"{self.scene.agents[row].label} is an AMR; ask for its status")
        return self._cars.internals(row)

    def measured_state(self, agent: AgentKey) -> State:
        """The true state of `sensor_delay` ago, on which speed and acceleration commands act."""
        return state_from_row(_unpack_state(self._measured()[self._row(agent)].tobytes()))

    def measure(self, agent: AgentKey, sensor_id: str) -> Sample:
        """The latest sample of a sensor, named by its id or by the name that `check` prints."""
        sensor, row = self._sensor(agent, sensor_id)
        if sensor.optics:
            return self.ray_sensors.exposure(row).read()
        record = self.sensors.table[row]
        owner = self.scene.agents[record["body_row"]]
        time = owner.sample_time_ns(int(record["sample_step"]) * self.scene.timing.dt_ns) / NS_PER_S
        return make_sample(sensor.kind, time, record["sample"].tolist(), self.scene.origin)

    def switch_sensor(self, agent: AgentKey, sensor_id: str, *, enabled: bool) -> None:
        """A sensor that is off takes no samples."""
        self.sensors.table["enabled"][self._sensor(agent, sensor_id)[1]] = enabled

    def metrics(self, agent: AgentKey) -> dict[str, float | None]:
        """Distance, peaks, cross-track error, lap times and contacts so far."""
        row = self._row(agent)
        counts = {"contacts": self.touches.count(self.scene.agents[row].name)}
        if self.robots and self.scene.agents[row].amr:
            counts["goals_reached"] = self.robots.status(row).goals_reached
        return self._metrics.of(row) | counts

    def verdicts(self) -> list[Verdict]:
        """How the run so far meets the scene's `expect:`."""

        def value_of(agent: str, expectation: Expectation) -> float | None:
            if expectation.touching:
                return self.touches.count(agent, expectation.touching)
            return self.metrics(agent).get(str(expectation.metric))

        return self._expectations.verdicts(value_of)

    def state_hash(self) -> str:
        """SHA-256 of every agent's id and state."""
        digest = hashlib.sha256()
        for agent in self.scene.agents:
            state = _unpack_state(self._body_bytes, self._rows[agent.id] * BODY.itemsize)
            digest.update(struct.pack(f"<I{STATE_WIDTH}d", agent.id, *state))
        return digest.hexdigest()

    def snapshot(self) -> Snapshot:
        """A copy from which a run continues with the same bits, held commands included."""
        return Snapshot(
            self.scene,
            self.steps,
            tuple(table.copy() for table in self._tables()),
            self.world.obstacles.shapes,
            dict(self.ray_sensors.moments),
            self.touches.saved(),
            self.robots.saved() if self.robots else None,
        )

    def restore(self, snapshot: Snapshot) -> None:
        if snapshot.scene is not self.scene and snapshot.scene != self.scene:
            raise ValueError("this snapshot is of another scene or seed")
        self.steps = snapshot.steps
        for table, saved in zip(self._tables(), snapshot.tables, strict=True):
            table[...] = saved
        self.world.obstacles.restore(snapshot.obstacles)
        self.ray_sensors.moments = dict(snapshot.moments)
        self.touches.restore(snapshot.contacts)
        if self.robots and snapshot.minds:
            self.robots.restore(snapshot.minds)
        for observer in self.observers:
            observer(restored=True)

    def reset(self) -> None:
        """Returns to time 0, and to the scene's own obstacles."""
        self.restore(self._start)

    def _observe(self, since_last: float) -> None:
        time = self.time
        self._drivers.follow_routes(time)
        robots = self.robots
        self.touches.update(time, since_last, robots.floor.touches if robots else ())
        if self.sensors.update(self.steps):
            self.ray_sensors.capture(self.steps)
            if robots:
                robots.look(self.steps)
        if robots:
            robots.decide(self.steps, time)
        self._expectations.update(time)

    def _measured(self) -> Table:
        return self._past[self.steps % len(self._past)] if len(self._past) else self.bodies

    def _tables(self) -> list[Table]:
        tables = [self.bodies, self._past, *self._drivers.tables(), *self.sensors.tables()]
        tables += [*self._metrics.tables(), *self._expectations.tables()]
        return tables + [t for g in self._groups for t in g.tables()]

    def _row(self, agent: AgentKey) -> int:
        try:
            return self._rows[agent]
        except KeyError:
            known = ", ".join(f"{a.id} ({a.name})" for a in self.scene.agents[:20])
            raise KeyError(f"no agent {agent!r}; the scene has {known}") from None

    def _robot(self, agent: AgentKey) -> tuple[int, "Robots"]:
        if not (self.scene.agents[row := self._row(agent)].amr and self.robots):
            raise TypeError(f"{self.scene.agents[row].label} is a car, not an AMR")
        return row, self.robots

    def _sensor(self, agent: AgentKey, sensor_id: str) -> tuple[Sensor, int]:
        if known := self._sensors_by_name.get((agent, sensor_id)):
            return known
        owner = self.scene.agents[self._row(agent)]
        matches = [s for s in owner.sensors if s.id == sensor_id]
        if not matches:
            names = [sensor.name for sensor in owner.sensors]
            hint = suggestion(str(sensor_id), names) or f"; it has {', '.join(names)}"
            raise KeyError(f"{owner.label} has no sensor {sensor_id!r}{hint}")
        return matches[0], self.sensors.rows[owner.id, matches[0].name]


def _floor(scene: Scene, world: World, bodies: Table) -> "Floor | None":
    """A scene without AMRs loads neither MuJoCo nor the autonomy."""
    if not any(agent.amr for agent in scene.agents):
        return None
    from vdsim_ros.factory.floor import Floor

    return Floor(scene, world, bodies)
