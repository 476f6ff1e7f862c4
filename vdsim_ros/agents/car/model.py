"""A car: a chassis at one of six levels of detail, on four tires."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from vdsim_ros.agents.agent_model import AgentModel, by_slot
from vdsim_ros.agents.car import keys
from vdsim_ros.core.commands import (
    FAILSAFE_COMMAND,
    AccelCommand,
    Command,
    SpeedCommand,
    TwistCommand,
)
from vdsim_ros.core.state import GRAVITY, WHEELS, Vector
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.messages.topic import Topic
from vdsim_ros.scene.agents.reader import ModelSource
from vdsim_ros.scene.agents.sensors import Placement
from vdsim_ros.scene.agents.shapes import Box, Wheel, tire_width
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.actuators import Actuators
from vdsim_ros.scene.vdsim.car import read_car
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints
from vdsim_ros.scene.vdsim.parameters import VehicleParams
from vdsim_ros.scene.vdsim.tires import TireParams, read_tire

if TYPE_CHECKING:
    from vdsim_ros.sim.simulation import Simulation

_CHASSIS = {"K": "kinematic_cars", "L1": "planar_cars", "L2": "planar_cars"}
_SLOTS = ("body", "aero", "ride", "tire", "brake", "steering", "drivetrain")
_IDEAL_ACTUATORS = Actuators.model_construct()
_GLASS_COLOR = (0.13, 0.17, 0.22, 1.0)


@dataclass(frozen=True)
class Car(AgentModel):
    """Its base_link is on the ground under the rear axle. Tires run FL, FR, RL, RR."""

    params: VehicleParams
    level: str
    tires: tuple[TireParams, ...]
    written_tires: tuple[SourceValue, ...] = field(compare=False, repr=False)

    Params = None
    commands = (Command, AccelCommand, SpeedCommand, TwistCommand)
    takes_maneuvers = shares_simulation = True
    mesh, blueprint_prefix = "car", "vehicle"

    @classmethod
    def recognises(cls, _source: ModelSource) -> bool:
        return True

    @classmethod
    def read(cls, name: str, source: ModelSource) -> "Car":
        car, tires = keys.merged_keys(source)
        read = tuple(read_tire(tire, source.finder, source.report) for tire in tires)
        return cls(name, read_car(car, source.report), car, source.level, read, tuple(tires))

    def written_back(self, agent: "Agent[Car]") -> dict[str, Any]:
        vehicle = keys.written_back(self)
        return {"level": self.level, "vehicle": vehicle, "path_lookahead": agent.lookahead}

    def check_keys(self, agent: "Agent[Car]", report: Report) -> None:
        keys.check_target_speed(agent, report)
        keys.note_unused_keys(agent, report)

    def check(self, agent: "Agent[Car]", scene: Scene) -> Iterable[str]:
        from vdsim_ros.agents.car.checks import check_car

        return check_car(agent, scene)

    def summary(self, _scene: Scene) -> dict[str, str]:
        sizes = {"mass [kg]": f"{self.params.mass:g}", "wheelbase [m]": f"{self.wheelbase:g}"}
        return {"level": self.level, **sizes}

    def choices(self, catalog: Sequence[str]) -> dict[str, Sequence[str]]:
        own = [name for name in catalog if "amr" not in name or name.startswith("tire.")]
        return {"level": keys.LEVELS, **by_slot(own, self.blueprint_prefix, _SLOTS)}

    def systems(self, agent: "Agent[Car]") -> tuple[str, ...]:
        optional = {
            "maneuvers": agent.maneuver and agent.internal,
            "actuators": self.params.actuator != _IDEAL_ACTUATORS,
            "powertrains": self.params.powertrain,
            "crashes": agent.is_solid,
        }
        chosen = (name for name, is_needed in optional.items() if is_needed)
        return (_CHASSIS.get(self.level, "sprung_cars"), "drivers", "true_odometry", *chosen)

    @property
    def is_single_track(self) -> bool:
        """Whether each axle's two wheels act as one."""
        return self.level in ("K", "L1")

    @property
    def is_sprung(self) -> bool:
        """Whether its body moves on springs."""
        return self.level not in _CHASSIS

    @property
    def hardpoints(self) -> tuple[Hardpoints | None, Hardpoints | None]:
        """The front and the rear axle's hardpoints, where its level uses them."""
        car = self.params
        return (car.front_chassis, car.rear_chassis) if self.level in ("L4", "L5") else (None, None)

    @property
    def ignored_ground(self) -> dict[str, str]:
        ignored = {} if self.is_sprung else {"roughness": f"at {self.level}; roughness needs L3"}
        return ignored | ({"friction": "at K; it needs L1"} if self.level == "K" else {})

    @property
    def delay_s(self) -> float:
        return float(sum(chain.dead_time_s for _, chain in self.params.actuator))

    @cached_property
    def boxes(self) -> tuple[Box, ...]:
        """The lower body and the cabin."""
        car, (length, width, height) = self.params, self.size
        middle, roof = length / 2 - car.rear_overhang, max(height, car.wheel_radius_nominal)
        waist = 0.62 * roof
        floor = min(car.ground_clearance, 0.9 * waist)
        cabin = (0.45 * length, 0.88 * width, roof - waist)
        return (
            Box((middle, 0.0, (floor + waist) / 2), (length, width, waist - floor)),
            Box((middle - 0.08 * length, 0.0, (waist + roof) / 2), cabin, _GLASS_COLOR, "glass"),
        )

    @cached_property
    def wheels(self) -> tuple[Wheel, ...]:
        car, radius = self.params, self.params.wheel_radius_nominal
        width = tire_width(car.body_width, min(car.track_front, car.track_rear), radius)
        return tuple(
            Wheel(name, (x + car.cg_to_rear, y, radius), radius, width, x > 0, self.is_sprung)
            for name, (x, y) in zip(WHEELS, car.wheel_places, strict=True)
        )

    @property
    def cg(self) -> Vector:
        return self.params.cg_to_rear, 0.0, self.params.cg_height

    @property
    def size(self) -> Vector:
        car = self.params
        length = car.rear_overhang + car.wheelbase + car.front_overhang
        return length, car.body_width, car.body_height

    @property
    def mass(self) -> float:
        return self.params.mass

    @property
    def wheelbase(self) -> float:
        return self.params.wheelbase

    @property
    def susp_at_rest(self) -> Sequence[float]:
        if self.level not in ("L3", "L4"):
            return super().susp_at_rest
        car = self.params
        corners = zip(car.corner_masses, car.unsprung_mass, car.spring_stiffness, strict=True)
        return [(mass - unsprung) * GRAVITY / spring for mass, unsprung, spring in corners]

    @property
    def lies_in_road(self) -> bool:
        return not self.is_sprung

    def mount(self, placement: Placement, _yaw: float) -> Vector:
        radius = self.params.wheel_radius_nominal
        # From the roof, a level plane would pass over other cars.
        height = radius if placement == "plane" else 1.1 * max(self.params.body_height, radius)
        return self.wheelbase / 2, 0.0, height

    def stop_command(self, sim: "Simulation", agent: "Agent[Car]") -> Command:
        # A manual gearbox must not drop into first gear at speed.
        return replace(FAILSAFE_COMMAND, gear=max(sim.internals(agent.id).gear, 1))

    def manual_limits(self, _scene: Scene) -> tuple[float, float]:
        return 1.0, self.params.max_steer_angle_wheel

    def applied_commands(self, sim: "Simulation", row: int, agent: "Agent[Car]") -> Iterable[Topic]:
        from vdsim_ros.agents.car.topics import applied_commands

        return applied_commands(sim, row, agent)


def with_lugre(scene: Scene, *, enabled: bool) -> Scene:
    """The scene with LuGre forced on or off in every tire."""

    def forced(car: Car) -> Car:
        lugres = [tire.lugre.model_copy(update={"enabled": enabled}) for tire in car.tires]
        pairs = zip(car.tires, lugres, strict=True)
        return replace(car, tires=tuple(t.model_copy(update={"lugre": on}) for t, on in pairs))

    agents = (replace(a, model=forced(a.model)) if Car.is_model_of(a) else a for a in scene.agents)
    return replace(scene, agents=tuple(agents))
