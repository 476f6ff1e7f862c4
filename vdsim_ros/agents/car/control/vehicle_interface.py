"""What Autoware can set in a car, the command that follows, and the system that holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from vdsim_ros.core.bodies import Table
from vdsim_ros.core.commands import AccelCommand, AutowareGear, LevelAccelCommand
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import ShallowDict
from vdsim_ros.scene.model import BODY_FIELDS, ORDER_FIELDS, Agent

# As in Autoware's messages.
AUTONOMOUS, MANUAL = 1, 4
LIGHTS_OFF = 1
_MOST_ACCEL = 7.0
_PARKING_DECEL = 5.0
_DIRECTIONS = dict.fromkeys(
    [*range(AutowareGear.DRIVE, AutowareGear.REVERSE), AutowareGear.LOW, AutowareGear.LOW + 1], 1
)
_DIRECTIONS |= dict.fromkeys([AutowareGear.REVERSE, AutowareGear.REVERSE + 1], -1)


class AutowareControl(NamedTuple):
    """Autoware's command. `accel` acts in the gear's direction, and a slope adds to it."""

    accel: float = 0.0
    steer: float = 0.0


@dataclass(frozen=True)
class VehicleInterfaceState:
    """What `sim.cockpit` returns. `mode` is 1 for AUTONOMOUS, or 4 for MANUAL.

    Each mode has its own control and gear. A light is None until it is first commanded.
    """

    mode: int = AUTONOMOUS
    engaged: bool = True
    control: AutowareControl = AutowareControl()  # noqa: RUF009
    gear: int = AutowareGear.PARK
    manual_control: AutowareControl = AutowareControl()  # noqa: RUF009
    manual_gear: int = AutowareGear.PARK
    turn_indicators: int | None = None
    hazard_lights: int | None = None

    @property
    def active_gear(self) -> int:
        """The gear of the present mode."""
        return self.manual_gear if self.mode == MANUAL else self.gear

    @property
    def direction(self) -> int:
        """1 forward, -1 in reverse, and 0 in a gear that stops the car and holds it."""
        return _DIRECTIONS.get(self.active_gear, 0)

    @property
    def command(self) -> AccelCommand:
        """The command that the car follows in this state."""
        accel, steer = self.manual_control if self.mode == MANUAL else self.control
        if not self.direction:
            return AccelCommand(-_PARKING_DECEL, steer, 0)
        return LevelAccelCommand(min(max(accel, -_MOST_ACCEL), _MOST_ACCEL), steer, self.direction)


class VehicleInterface(System):
    """Holds each car's `states` by row. A car that is not engaged stays just as it is."""

    phases = (Phase.PHYSICS,)
    saved = ("states", "_frozen")
    agent_fields = BODY_FIELDS + ORDER_FIELDS
    add_fields = ORDER_FIELDS

    def setup(self) -> None:
        self.states = ShallowDict[int, VehicleInterfaceState]()
        self._frozen = ShallowDict[int, list[Table]]()

    def add(self, row: int, agent: Agent) -> None:
        gear = "DRIVE" if agent.internal else dict(agent.profile)["initial_gear"]
        self.set_state(row, VehicleInterfaceState(gear=AutowareGear[gear]))

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in self._frozen.keys() & placements:
            self._freeze(row)

    def remove(self, row: int, _agent: Agent) -> None:
        del self.states[row]
        self._frozen.pop(row, None)

    def set_state(self, row: int, state: VehicleInterfaceState) -> None:
        self.states[row] = state
        if not self.agents[row].internal:
            self.engine.system("drivers").set_command(row, state.command)
        self._frozen.pop(row, None)
        if not state.engaged:
            self._freeze(row)

    def step(self, _phase: Phase) -> None:
        """A car shares its kernels with others, so its step is taken and then undone."""
        for row, held in self._frozen.items():
            for (table, index), values in zip(self._motion(row), held, strict=True):
                table[index] = values

    def _freeze(self, row: int) -> None:
        body, *_ = self._frozen[row] = [table[index].copy() for table, index in self._motion(row)]
        # A push must not outlast its time in the copy.
        body["force_w"] = 0.0

    def _motion(self, row: int) -> list[tuple[Table, Any]]:
        """Where a car's body and the states of its own systems lie: arrays, each with an index."""
        chassis, *others = map(self.engine.system, self.agents[row].systems)
        tables = [getattr(system, name) for system in others for name in system.tables]
        return [*((table, [row]) for table in (self.engine.bodies, *tables)), chassis.lane(row)]
