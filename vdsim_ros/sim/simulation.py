"""The simulation itself. It has no clock, socket or thread, and is the only way to change a run."""

import hashlib
import logging
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING, Any

from vdsim_ros.agents.car.internals import Internals
from vdsim_ros.agents.robot.status import AmrStatus
from vdsim_ros.core.bodies import BODY, Bodies
from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.drops import Drop, DropCounter
from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.state import NS_PER_S, STATE_WIDTH, State, state_from_row
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.scene.agents.amr import read_goal
from vdsim_ros.scene.loader import SceneSource, load_scene
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.ray_sensors import RaySensors
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.sim.checks import check_physics, check_spawns
from vdsim_ros.sim.entity_manager import AgentKey, EntityManager
from vdsim_ros.sim.expectations import Verdict
from vdsim_ros.sim.plugins import Controller
from vdsim_ros.world.world import World

if TYPE_CHECKING:
    from vdsim_ros.agents.car.control.vehicle_interface import VehicleInterfaceState
    from vdsim_ros.factory.access import FactoryAccess

log = logging.getLogger(__name__)

_unpack_state = struct.Struct(f"{STATE_WIDTH}d").unpack_from


class Simulation(EntityManager):
    """Steps a scene. It has no clock, socket, thread or failsafe, so a car with no command coasts.

    An agent is named by its id or its name, and an unknown one raises KeyError. A change that
    raises leaves everything as it was. `dt` is the step [s], and `warnings` has those of loading.
    """

    def __init__(self, scene: Scene) -> None:
        """Internal: raises SceneError for what only the physics can find wrong."""
        self.warnings = [*scene.warnings, *check_physics(scene)]
        self.dt = scene.timing.dt
        self.drops = DropCounter()
        self._bytes_of: tuple[Bodies | None, Any] = (None, None)
        super().__init__(scene)
        self.start_warnings = [text for system in self.systems.values() for text in system.warnings]
        self.start_warnings += check_spawns(scene, self.latest_contacts)
        self.warnings += self.start_warnings
        plugin = scene.controller
        self._controller = plugin and Controller(plugin, self, scene.agents[0].id)

    @classmethod
    def load(
        cls, scene: SceneSource, *, seed: int | None = None, strict: bool = False
    ) -> "Simulation":
        """Loads a shipped scene's name, a path or a dict. Logs warnings; raises SceneError.

        `strict` refuses unknown keys in Nav2's and Autoware's files too.
        """
        simulation = cls(load_scene(scene, seed=seed, strict=strict))
        for warning in simulation.warnings:
            log.warning("%s", warning)
        return simulation

    @property
    def steps(self) -> int:
        """The number of steps on the clock."""
        return self._engine.steps

    @property
    def time_ns(self) -> int:
        """The time on the clock, in nanoseconds."""
        engine = self._engine
        return engine.steps * engine.scene.timing.dt_ns

    @property
    def time(self) -> float:
        """The time on the clock, in seconds."""
        return self._engine.time

    @property
    def agents(self) -> list[str]:
        """The agents' names, in order of arrival."""
        return [agent.name for agent in self.scene.agents]

    @property
    def departed(self) -> list[str]:
        """The names of the agents that were removed. They still have their metrics."""
        return list(self._changes.departed)

    @property
    def diverged(self) -> list[str]:
        """The names of the agents whose state is no longer a number."""
        return self._engine.diverged

    @property
    def contacts(self) -> list[Contact]:
        """An event for each time that an agent began to touch something, oldest first."""
        return list(self.systems["contacts"].events)

    @property
    def latest_contacts(self) -> list[Contact]:
        """The contacts that began in the last step."""
        return list(self.systems["contacts"].latest)

    @property
    def factory(self) -> "FactoryAccess":
        """The factory's arms, cameras, cargo and figures. Raises TypeError without one."""
        self.system("factory")
        from vdsim_ros.factory.access import FactoryAccess

        return FactoryAccess(lambda: self.system("factory").production)

    def system(self, name: str) -> Any:
        """The system of this name, such as a plug-in. Raises TypeError if the scene has none."""
        if name not in self.systems:
            raise TypeError(f"the scene has no '{name}:'")
        return self.systems[name]

    # For topics and result files, which only read. Views of these hold until `revision` rises.

    @property
    def revision(self) -> int:
        """Internal: a number that rises whenever the agents may have changed."""
        return self._engine.revision

    @property
    def rows(self) -> Mapping[int, Agent]:
        """Internal: the agents by their rows in `bodies`, in order of arrival."""
        return self._engine.agents

    @property
    def bodies(self) -> Bodies:
        """Internal: the body table. It has spare rows, which are not `active`."""
        return self._engine.bodies

    @property
    def world(self) -> World:
        """Internal: the ground and the shapes."""
        return self._engine.world

    @property
    def systems(self) -> Mapping[str, Any]:
        """Internal: the systems that there are now, by name."""
        return self._engine.systems

    @property
    def sensors(self) -> SensorRig:
        """Internal: the system that schedules all sensors."""
        return self.systems["sensors"]  # type: ignore[no-any-return]

    @property
    def ray_sensors(self) -> RaySensors:
        """Internal: the system of the sensors that measure when they are read."""
        return self.systems["ray_sensors"]  # type: ignore[no-any-return]

    def set_input(self, agent: AgentKey, command: AnyCommand, sender: str = "set_input") -> bool:
        """Holds a command until it is replaced, and returns whether it was taken.

        One with a NaN or an infinity, or for an internal agent, is dropped; the log names `sender`.
        One of a class that the agent's model does not take raises TypeError.
        """
        owner = self._engine.agents[row := self.row(agent)]
        if owner.internal:
            return self._drop(owner, sender)
        if not isinstance(command, owner.model.commands):
            kinds = " or ".join(kind.__name__ for kind in owner.model.commands) or "no command"
            found = type(command).__name__
            raise TypeError(f"expected {kinds} for {owner.model.noun}, found {found}")
        is_held = self._ask(row, "takes no commands", "set_command", command)
        return is_held or self._drop(owner, sender)

    def cockpit(self, agent: AgentKey) -> "VehicleInterfaceState":
        """The mode, gear and lights of a car that has the autoware profile."""
        if "vehicle_interface" not in (owner := self.agent(agent)).systems:
            raise TypeError(f"{owner.label} does not have the autoware profile")
        state: VehicleInterfaceState = self.systems["vehicle_interface"].states[self.row(agent)]
        return state

    def operate(self, agent: AgentKey, sender: str = "operate", **changes: Any) -> bool:
        """Changes fields of a car's `cockpit`, which commands it. Drops as `set_input` does."""
        state, owner = replace(self.cockpit(agent), **changes), self.agent(agent)
        if owner.internal or not all(map(isfinite, (*state.control, *state.manual_control))):
            return self._drop(owner, sender)
        self.systems["vehicle_interface"].set_state(self.row(agent), state)
        return True

    def set_goals(self, agent: AgentKey, goals: Sequence[Sequence[float]]) -> None:
        """Replaces an internal AMR's goals, each (x, y) or (x, y, yaw). Raises SceneError."""
        entries = source_value_of(goals, "goals").elements()
        read = [read_goal(entry, Report(strict=True)) for entry in entries]
        self._ask(self.row(agent), "is not an AMR, and takes no goals", "set_goals", read)

    def push(self, agent: AgentKey, force: Sequence[float], seconds: float) -> None:
        """Pushes an agent's centre of gravity with x, y and z newtons, in the world's axes.

        A push takes the place of the agent's last one.
        """
        row, (x, y, z) = self.row(agent), map(float, force)
        if not (isfinite(x + y + z) and seconds >= 0):
            raise ValueError(
                f"expected a finite force and a time of at least 0, found {force}, {seconds}"
            )
        self.systems["pushes"].begin(row, (x, y, z), seconds)

    def status(self, agent: AgentKey) -> AmrStatus:
        """What an AMR is doing, why it stands, and the limits of its drive."""
        status: AmrStatus = self._ask(self.row(agent), "is not an AMR, and has no status", "status")
        return status

    def step(self, n: int = 1) -> None:
        """Advances by `n` steps of `dt`. Raises RunError if MuJoCo or a controller fails."""
        if n < 0:
            raise ValueError(f"expected a number of steps of at least 0, found {n}")
        for _ in range(n):
            if self._controller:
                self._controller.act()
            self._engine.step()
            for observer in self.observers:
                observer(restored=False)

    def state(self, agent: AgentKey) -> State:
        """The agent's true state."""
        return state_from_row(self._state_row(self.row(agent)))

    def internals(self, agent: AgentKey) -> Internals:
        """What a car's state leaves out: gear, engine speed, wheel angles, and tires' limits."""
        row, owner = self.row(agent), self.agent(agent)
        fields = {
            k: v for name in owner.systems for k, v in self.systems[name].internals(row).items()
        }
        if not fields:
            raise TypeError(f"{owner.label} is not a car, and has no internals")
        return Internals(**fields)

    def measured_state(self, agent: AgentKey) -> State:
        """The true state of `sensor_delay` ago, on which speed and acceleration commands act."""
        bodies = self.systems["sensor_delay"].measured()
        return state_from_row(_unpack_state(bodies[self.row(agent)].tobytes()))

    def measure(self, agent: AgentKey, sensor_id: str) -> Any:
        """A sensor's latest sample, by its id or `check`'s name for it. The first is of time 0."""
        sensor, row = self._sensor(agent, sensor_id)
        if not sensor.quantities:
            return self.ray_sensors.latest(row).read()
        record = self.sensors.table[row]
        owner = self.agent(agent)
        time = owner.sample_time_ns(int(record["sample_step"]) * self.scene.timing.dt_ns) / NS_PER_S
        return sensor.sample(time, record["sample"].tolist(), self.scene.georeference)

    def switch_sensor(self, agent: AgentKey, sensor_id: str, *, enabled: bool) -> None:
        """Switches a sensor on or off. One that is off takes no samples."""
        self.sensors.table["enabled"][self._sensor(agent, sensor_id)[1]] = enabled

    def verdicts(self) -> list[Verdict]:
        """How the run so far meets the scene's `expect:`."""
        present = [verdict for system in self.systems.values() for verdict in system.verdicts()]
        return [*present, *self._changes.settled]

    def state_hash(self) -> str:
        """SHA-256 of every agent's id and state, and of what systems add, such as a factory."""
        digest = hashlib.sha256()
        for row, agent in self.rows.items():
            digest.update(struct.pack(f"<I{STATE_WIDTH}d", agent.id, *self._state_row(row)))
        for system in self.systems.values():
            digest.update(system.fingerprint())
        return digest.hexdigest()

    def _return_to_start(self, *, keep_added: bool, keep_results: bool) -> None:
        if self._controller:
            self._controller.forget()
        super()._return_to_start(keep_added=keep_added, keep_results=keep_results)

    def _ask(self, row: int, lack: str, method: str, *arguments: Any) -> Any:
        """The answer of the first of an agent's own systems that has one. Raises TypeError."""
        agent, systems = self._engine.agents[row], self._engine.systems
        for name in agent.systems:
            if (answer := getattr(systems[name], method)(row, *arguments)) is not None:
                return answer
        raise TypeError(f"{agent.label} {lack}")

    def _drop(self, agent: Agent, sender: str) -> bool:
        reason = Drop.INTERNAL_AGENT if agent.internal else Drop.NOT_FINITE
        self.drops.add(reason, f"{sender} for {agent.label}")
        return False

    def _state_row(self, row: int) -> tuple[float, ...]:
        # A table of records is slow to hand out its bytes, so the view is kept.
        if (bodies := self._engine.bodies) is not self._bytes_of[0]:
            self._bytes_of = (bodies, bodies.view("u1").data)
        return _unpack_state(self._bytes_of[1], row * BODY.itemsize)

    def _sensor(self, agent: AgentKey, sensor_id: str) -> tuple[SensorType, int]:
        owner = self.agent(agent)
        matches = [s for s in owner.sensors if s.name == sensor_id]
        matches = matches or [s for s in owner.sensors if s.id == sensor_id]
        if not matches:
            names = [sensor.name for sensor in owner.sensors]
            hint = suggestion(str(sensor_id), names) or f"; it has {', '.join(names)}"
            raise KeyError(f"{owner.label} has no sensor {sensor_id!r}{hint}")
        return matches[0], self.sensors.rows[owner.id, matches[0].name]
