"""The simulation itself. It has no clock, socket or thread, and only orders a step."""

import hashlib
import logging
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

from vdsim_ros.agents.car.control.vehicle_interface import VehicleInterfaceState
from vdsim_ros.agents.car.internals import Internals
from vdsim_ros.agents.robot.status import AmrStatus
from vdsim_ros.core.bodies import BODY, Table
from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.drops import Drop, DropCounter
from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.state import NS_PER_S, STATE_WIDTH, State, state_from_row
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.scene.agents.amr import read_goal
from vdsim_ros.scene.expectations import FACTORY_METRICS, Expectation
from vdsim_ros.scene.loader import SceneSource, load_scene
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.world.obstacles import Obstacle, moved_obstacle, new_obstacle
from vdsim_ros.sensors.ray_sensors import RaySensors
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.sim.checks import check_physics, check_spawns
from vdsim_ros.sim.engine import Engine
from vdsim_ros.sim.entity_manager import EntityManager, Snapshot
from vdsim_ros.sim.expectations import FACTORY, Verdict
from vdsim_ros.sim.placing import checked_spawn
from vdsim_ros.sim.plugins import Controller
from vdsim_ros.world.world import World

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.system import Robots
    from vdsim_ros.factory.access import FactoryAccess
    from vdsim_ros.factory.system import FactorySystem

log = logging.getLogger(__name__)

AgentKey = int | str
_unpack_state = struct.Struct(f"{STATE_WIDTH}d").unpack_from


class Observer(Protocol):
    """Follows a run, as a recorder does."""

    def __call__(self, *, restored: bool) -> None:
        """After each step, and after each restore or reset."""


class Simulation:
    """Steps a scene. An agent is named by its id or its name; an unknown one raises KeyError."""

    def __init__(self, scene: Scene) -> None:
        """Raises SceneError for what only the physics can find wrong."""
        self.warnings = [*scene.warnings, *check_physics(scene)]
        self.dt = scene.timing.dt
        self.drops = DropCounter()
        self.observers: list[Observer] = []
        self.entities = EntityManager(scene)
        self.start_warnings = check_spawns(scene, self.engine.touches.latest)
        self.warnings += self.start_warnings
        self.engine.fleet.compile()
        self._controller = scene.controller and Controller(
            scene.controller, self, scene.agents[0].id
        )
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
    def engine(self) -> Engine:
        """Another one after agents have come or gone. Its parts, below, change with it."""
        return self.entities.engine

    @property
    def scene(self) -> Scene:
        return self.entities.engine.scene

    @property
    def bodies(self) -> Table:
        return self.entities.engine.bodies

    @property
    def world(self) -> World:
        return self.entities.engine.world

    @property
    def sensors(self) -> SensorRig:
        return self.entities.engine.fleet.sensors

    @property
    def ray_sensors(self) -> RaySensors:
        return self.entities.engine.ray_sensors

    @property
    def robots(self) -> "Robots | None":
        return self.entities.engine.robots

    @property
    def factory(self) -> "FactoryAccess":
        """Its arms, cameras, cargo and figures. Raises TypeError in a scene without one."""
        self._works()
        from vdsim_ros.factory.access import FactoryAccess

        return FactoryAccess(self._works)

    @property
    def steps(self) -> int:
        return self.entities.engine.steps

    @property
    def time_ns(self) -> int:
        engine = self.entities.engine
        return engine.steps * engine.scene.timing.dt_ns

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
        return self.engine.diverged

    @property
    def contacts(self) -> list[Contact]:
        """An event for each time that an agent began to touch something, oldest first."""
        return list(self.engine.touches.events)

    @property
    def obstacles(self) -> Mapping[str, Obstacle]:
        """Those that there are now, by id."""
        return MappingProxyType(dict(self.world.obstacles.by_id))

    def add_obstacle(self, keys: Mapping[str, Any] | None = None, /, **more: Any) -> str:
        """From the keys of an entry of `obstacles:`. Returns its id. Raises SceneError."""
        obstacle = new_obstacle(
            {**(keys or {}), **more}, self.world.obstacles.by_id, self.scene.file
        )
        self.entities.add_obstacle(obstacle)
        return obstacle.id

    def move_obstacle(
        self,
        obstacle_id: str,
        pos: Sequence[float] | None = None,
        rpy: Sequence[float] | None = None,
    ) -> None:
        """What is not given stays. Raises KeyError or SceneError."""
        self.world.obstacles.put(moved_obstacle(self.world.obstacles.loose(obstacle_id), pos, rpy))

    def remove_obstacle(self, obstacle_id: str) -> None:
        """Raises KeyError."""
        self.entities.remove_obstacle(obstacle_id)

    def agent(self, agent: AgentKey) -> Agent:
        """As the scene describes it."""
        return self.scene.agents[self._row(agent)]

    def add_agent(self, keys: Mapping[str, Any] | None = None, /, **more: Any) -> str:
        """From the keys of an entry of `agents:`. Returns its name. Raises SceneError."""
        report = Report(strict=True)
        agent = self.entities.read_agent({**(keys or {}), **more}, report)
        for warning in report.warnings + self.entities.add_agent(agent):
            log.warning("%s", warning)
        return agent.name

    def move_agent(self, agent: AgentKey, **spawn: float) -> None:
        """Starts it anew, from the keys of a `spawn:`. It keeps its command. Raises SceneError."""
        self.entities.move_agent(self._row(agent), checked_spawn(**spawn))

    def remove_agent(self, agent: AgentKey) -> None:
        """Its metrics and its verdicts stay as they are now."""
        name = self.agent(agent).name
        metrics, entities = self.metrics(name), self.entities
        verdicts = [verdict for verdict in self._present_verdicts() if verdict.agent == name]
        entities.remove_agents([name])
        entities.departed[name], entities.settled = metrics, (*entities.settled, *verdicts)

    def set_input(self, agent: AgentKey, command: AnyCommand, sender: str = "set_input") -> bool:
        """Holds a command until it is replaced, and returns whether it was taken.

        One with a NaN or an infinity, or for an internal agent, is dropped and counted in `drops`.
        """
        row, engine = self._row(agent), self.entities.engine
        owner = engine.scene.agents[row]
        taker = engine.robots if engine.robots and owner.amr else engine.fleet.drivers
        if not owner.internal and taker.set_command(row, command):
            return True
        return self._drop(owner, sender)

    def cockpit(self, agent: AgentKey) -> VehicleInterfaceState:
        """The mode, gear and lights of a car that has the autoware profile."""
        if (cockpit := self.engine.cockpits.get(self._row(agent))) is None:
            raise TypeError(f"{self.agent(agent).label} does not have the autoware profile")
        return cockpit

    def operate(self, agent: AgentKey, sender: str = "operate", **changes: Any) -> bool:
        """Changes fields of its cockpit, which then commands it. Drops as `set_input` does."""
        cockpit, owner = replace(self.cockpit(agent), **changes), self.agent(agent)
        if owner.internal or not all(map(isfinite, (*cockpit.control, *cockpit.manual_control))):
            return self._drop(owner, sender)
        self.engine.set_cockpit(self._row(agent), cockpit)
        return True

    def set_goals(self, agent: AgentKey, goals: Sequence[Sequence[float]]) -> None:
        """Replaces an internal AMR's goals, each (x, y) or (x, y, yaw). Raises SceneError."""
        row, robots = self._robot(agent)
        if not self.scene.agents[row].internal:
            raise self.scene.agents[row].error("takes goals only with 'control: internal'")
        entries = source_value_of(goals, "goals").elements()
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
            if self._controller:
                self._controller.act()
            self.entities.engine.step()
            for observer in self.observers:
                observer(restored=False)

    def state(self, agent: AgentKey) -> State:
        """The agent's true state."""
        return state_from_row(self._state_row(self._row(agent)))

    def internals(self, agent: AgentKey) -> Internals:
        """What the state leaves out: gear, engine speed, wheel angles, and each tire's limits."""
        if self.scene.agents[row := self._row(agent)].amr:
            raise TypeError(f"{self.scene.agents[row].label} is an AMR; ask for its status")
        return self.engine.fleet.cars.internals(row)

    def measured_state(self, agent: AgentKey) -> State:
        """The true state of `sensor_delay` ago, on which speed and acceleration commands act."""
        return state_from_row(_unpack_state(self.engine.measured()[self._row(agent)].tobytes()))

    def measure(self, agent: AgentKey, sensor_id: str) -> Any:
        """The latest sample of a sensor, named by its id or by the name that `check` prints."""
        sensor, row = self._sensor(agent, sensor_id)
        if not sensor.quantities:
            return self.ray_sensors.latest(row).read()
        record = self.sensors.table[row]
        owner = self.scene.agents[record["body_row"]]
        time = owner.sample_time_ns(int(record["sample_step"]) * self.scene.timing.dt_ns) / NS_PER_S
        return sensor.sample(time, record["sample"].tolist(), self.scene.georeference)

    def switch_sensor(self, agent: AgentKey, sensor_id: str, *, enabled: bool) -> None:
        """A sensor that is off takes no samples."""
        self.sensors.table["enabled"][self._sensor(agent, sensor_id)[1]] = enabled

    def metrics(self, agent: AgentKey) -> dict[str, float | None]:
        """Distance, peaks, cross-track error, lap times and contacts so far."""
        if isinstance(agent, str) and agent in self.entities.departed:
            return dict(self.entities.departed[agent])
        row = self._row(agent)
        counts = {"contacts": self.engine.touches.count(self.scene.agents[row].name)}
        if self.robots and self.scene.agents[row].amr:
            counts["goals_reached"] = self.robots.status(row).goals_reached
        return self.engine.fleet.metrics.of(row) | counts

    def verdicts(self) -> list[Verdict]:
        """How the run so far meets the scene's `expect:`."""
        verdicts = [*self._present_verdicts(), *self.entities.settled]
        if self.engine.works and (causes := self.engine.works.unforeseen_standstill()):
            verdicts.append(Verdict(FACTORY, "its orders can go on", False, causes))
        return verdicts

    def _present_verdicts(self) -> list[Verdict]:
        def value_of(agent: str, expectation: Expectation) -> float | None:
            if self.engine.works and expectation.metric in FACTORY_METRICS:
                return self.engine.works.counts()[expectation.metric]
            if expectation.touching:
                return self.engine.touches.count(agent, expectation.touching)
            return self.metrics(agent).get(str(expectation.metric))

        return self.engine.fleet.expectations.verdicts(value_of)

    def state_hash(self) -> str:
        """SHA-256 of every agent's id and state, and of a factory's arms and cargo."""
        digest = hashlib.sha256()
        for row, agent in enumerate(self.scene.agents):
            digest.update(struct.pack(f"<I{STATE_WIDTH}d", agent.id, *self._state_row(row)))
        digest.update(self.engine.works.fingerprint() if self.engine.works else b"")
        return digest.hexdigest()

    def snapshot(self) -> Snapshot:
        """A copy from which a run continues with the same bits, held commands included."""
        return self.entities.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self.entities.restore(snapshot)
        for observer in self.observers:
            observer(restored=True)

    def reset(self, *, time: bool = True, state: bool = True, added: bool = True) -> None:
        """Sets the clock to 0, puts all back as it began, and removes what was added.

        Metrics, contacts and verdicts begin anew only when both the time and the state do.
        """
        steps, entities = 0 if time else self.steps, self.entities
        if added and not (time and state):
            entities.remove_added_obstacles()
            for agent in entities.added_agents:
                self.remove_agent(agent.id)
        if state:
            if self._controller:
                self._controller.forget()
            for warning in entities.return_to_start(keep_added=not added, keep_record=not time):
                log.warning("%s", warning)
        if steps != self.steps:
            self.engine.set_steps(steps)
        for observer in self.observers:
            observer(restored=True)

    def _works(self) -> "FactorySystem":
        if self.engine.works is None:
            raise TypeError("the scene has no 'factory:'")
        return self.engine.works

    def _drop(self, agent: Agent, sender: str) -> bool:
        reason = Drop.INTERNAL_AGENT if agent.internal else Drop.NOT_FINITE
        self.drops.add(reason, f"{sender} for {agent.label}")
        return False

    def _state_row(self, row: int) -> tuple[float, ...]:
        return _unpack_state(self.entities.engine.body_bytes, row * BODY.itemsize)

    def _row(self, agent: AgentKey) -> int:
        try:
            return self.entities.engine.rows[agent]
        except KeyError:
            known = ", ".join(f"{a.id} ({a.name})" for a in self.scene.agents[:20])
            raise KeyError(f"no agent {agent!r}; the scene has {known}") from None

    def _robot(self, agent: AgentKey) -> tuple[int, "Robots"]:
        if not (self.scene.agents[row := self._row(agent)].amr and self.robots):
            raise TypeError(f"{self.scene.agents[row].label} is a car, not an AMR")
        return row, self.robots

    def _sensor(self, agent: AgentKey, sensor_id: str) -> tuple[SensorType, int]:
        owner = self.agent(agent)
        matches = [s for s in owner.sensors if s.name == sensor_id]
        matches = matches or [s for s in owner.sensors if s.id == sensor_id]
        if not matches:
            names = [sensor.name for sensor in owner.sensors]
            hint = suggestion(str(sensor_id), names) or f"; it has {', '.join(names)}"
            raise KeyError(f"{owner.label} has no sensor {sensor_id!r}{hint}")
        return matches[0], self.sensors.rows[owner.id, matches[0].name]
