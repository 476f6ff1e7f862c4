"""An AMR: a box on a drive, and the cargo on its deck. MuJoCo moves it."""

import importlib.util
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot
from typing import TYPE_CHECKING, Any

from vdsim_ros.agents.agent_model import AgentModel, by_slot
from vdsim_ros.agents.robot import keys
from vdsim_ros.agents.robot.drives.differential import DifferentialDrive
from vdsim_ros.core.commands import Command, SpeedCommand, TwistCommand
from vdsim_ros.core.errors import missing_extra
from vdsim_ros.core.limits import MAX_AMRS
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report
from vdsim_ros.messages.topic import Topic
from vdsim_ros.scene.agents.amr import STEP_NS, AmrParams, Cargo
from vdsim_ros.scene.agents.reader import ModelSource
from vdsim_ros.scene.agents.shapes import CARGO_COLOR, Box, Wheel
from vdsim_ros.scene.files.export import plain
from vdsim_ros.scene.model import Agent, Scene

if TYPE_CHECKING:
    from vdsim_ros.sim.simulation import Simulation

_FASTEST_M_S = 10.0
_MANUAL_TURN_RAD_S = 1.5


@dataclass(frozen=True)
class Amr(AgentModel):
    """Its base_link is on the floor, under the drive axle and the body's middle."""

    params: AmrParams
    cargo: Cargo | None

    Params = None
    commands = (TwistCommand, SpeedCommand, Command)
    takes_goals = has_deck = is_indoors = resolves_contacts = True
    step_ns = STEP_NS
    max_count = MAX_AMRS
    mesh = blueprint_prefix = "amr"

    @classmethod
    def recognises(cls, source: ModelSource) -> bool:
        return keys.blueprint_of(source) is not None

    @classmethod
    def read(cls, name: str, source: ModelSource) -> "Amr":
        merged = keys.merged_keys(source)
        params = read_schema(AmrParams, merged, source.report)
        return cls(name, params, merged, keys.read_cargo(params, source))

    def written_back(self, _agent: "Agent[Amr]") -> dict[str, Any]:
        return {"vehicle": {"blueprint": plain(self.params), **keys.written_cargo(self.cargo)}}

    def check_keys(self, agent: "Agent[Amr]", report: Report) -> None:
        entry = agent.entry
        if agent.route:
            raise entry.error_at("path", "an AMR finds its own way; give it 'goals'")
        if agent.speed is not None and agent.speed <= 0:
            raise entry.error_at("speed", f"expected a speed above 0, found {agent.speed:g}")
        super().check_keys(agent, report)
        report.no_effect(entry.get("vehicle_info") or entry.at("vehicle.vehicle_info"), "on an AMR")
        for key in () if agent.internal else ("goals", "speed"):
            report.no_effect(entry.get(key), "without 'control: internal'", warn=True)
        if agent.internal and not any(sensor.ray_pattern for sensor in agent.sensors):
            report.warn(entry, "it has no lidar or camera, so it will stand")

    def check(self, agent: "Agent[Amr]", scene: Scene) -> Iterator[str]:
        if not importlib.util.find_spec("mujoco"):
            raise agent.error(missing_extra("an AMR", "mujoco", "factory"))
        limits = self.drive.limits(scene.ground.mu)
        if limits.top_speed > _FASTEST_M_S:
            problem = f"gives a top speed of {limits.top_speed:.3g} m/s"
            raise agent.error(f"{problem}, and the limit is {_FASTEST_M_S:g}", "motor_rpm")
        # A robot that drives flat out is a little faster now and then.
        if self.drive.rim_speed(agent.spawn.vx, agent.spawn.yaw_rate) > 1.02 * limits.top_speed:
            raise agent.error(f"expected a spawn speed of at most its {limits.top_speed:.3g} m/s")
        if self.overload:
            yield f"overloaded: {self.overload}"
        if limits.braking > limits.cargo_accel:
            braking = f"it brakes at up to {limits.braking:.2f} m/s^2"
            yield f"{braking}, and its cargo slides or tips from {limits.cargo_accel:.2f}"

    def summary(self, scene: Scene) -> dict[str, str]:
        limits = self.drive.limits(scene.ground.mu)
        return {
            "mass [kg]": f"{self.params.mass:g}",
            "load [kg]": f"{self.payload_kg:.4g}",
            "top speed [m/s]": f"{limits.top_speed:.4g}",
            "drive force [N]": f"{limits.drive_force:.4g}",
            "accel [m/s^2]": f"{limits.accel:.4g}",
            "braking [m/s^2]": f"{limits.braking:.4g}",
            "stops in [m]": f"{limits.stopping_distance:.3g}",
            "limited by": limits.braking_limit,
        }

    def choices(self, catalog: Sequence[str]) -> dict[str, Sequence[str]]:
        own = [name for name in catalog if "amr" in name]
        return by_slot(own, self.blueprint_prefix, keys.SLOTS)

    def systems(self, _agent: "Agent[Amr]") -> tuple[str, ...]:
        return "mujoco", "robots", "wheel_odometry"

    @property
    def mass(self) -> float:
        return self.params.mass

    @property
    def restitution(self) -> float:
        return self.params.restitution

    @property
    def title(self) -> str:
        return "AMR"

    @property
    def drive(self) -> DifferentialDrive:
        return DifferentialDrive(self)

    @property
    def payload_kg(self) -> float:
        return self.cargo.mass if self.cargo else 0.0

    @cached_property
    def overload(self) -> str:
        """Why it cannot, or may not, drive with its load; or nothing."""
        limits, rated_kg = self.drive.limits(1.0), self.params.rated_payload_kg
        if limits.drive_force <= limits.rolling_force:
            return (
                f"its drive force of {limits.drive_force:.3g} N does not overcome "
                f"{limits.rolling_force:.3g} N of rolling resistance"
            )
        if rated_kg is not None and self.payload_kg > rated_kg:
            return f"it carries {self.payload_kg:g} kg and is rated for {rated_kg:g}"
        return ""

    @property
    def boxes(self) -> tuple[Box, ...]:
        length, width, height = self.size
        body_height = height - self.params.ground_clearance
        return (Box((0.0, 0.0, height - body_height / 2), (length, width, body_height)),)

    @property
    def wheels(self) -> tuple[Wheel, ...]:
        return self.drive.wheels

    @property
    def cg(self) -> Vector:
        return self.params.cg

    @property
    def size(self) -> Vector:
        return self.params.length, self.params.width, self.params.height

    @property
    def cargo_box(self) -> Box | None:
        if not (cargo := self.cargo):
            return None
        return Box((0.0, 0.0, self.params.height + cargo.size[2] / 2), cargo.size, CARGO_COLOR)

    @property
    def radius(self) -> float:
        """The radius of the circle that it sweeps when it turns on the spot, cargo included."""
        of_cargo = hypot(*self.cargo.size[:2]) if self.cargo else 0.0
        return max(hypot(self.params.length, self.params.width), of_cargo) / 2

    @property
    def half_size(self) -> tuple[float, float]:
        """Half of its length and of its width, cargo included."""
        length, width, _ = self.cargo.size if self.cargo else (0.0, 0.0, 0.0)
        return max(length, self.params.length) / 2, max(width, self.params.width) / 2

    def default_sensors(self) -> dict[str, Vector]:
        return super().default_sensors() | {"lidar": self.mount("plane", 0.0)}

    def manual_limits(self, scene: Scene) -> tuple[float, float]:
        return self.drive.limits(scene.ground.mu).top_speed, _MANUAL_TURN_RAD_S

    def topic_names(self, agent: "Agent[Amr]") -> list[str]:
        return ["status", own_map_leaf(agent), "hits", "route"]

    def outputs(self, sim: "Simulation", row: int, agent: "Agent[Amr]") -> Iterable[Topic]:
        from vdsim_ros.agents.robot.topics import robot_topics

        return robot_topics(sim.system("robots"), row, agent)

    def applied_commands(self, sim: "Simulation", row: int, agent: "Agent[Amr]") -> Iterator[Topic]:
        from vdsim_ros.messages.twist import twist_topic

        robots = sim.system("robots")
        yield twist_topic(agent.frame("base_link"), lambda: robots.applied_twist(row))


def own_map_leaf(agent: Agent) -> str:
    """The topic of the map that an AMR makes for itself: `map`, unless that is the scene's."""
    return "own_map" if "map" in agent.profile.topic_names(agent) else "map"
