"""A scene with every reference resolved and every default filled in."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.math.geodesy import Datum, Georeference
from vdsim_ros.core.math.projection import Projection
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.formats.nav2_map import OccupancyMap
from vdsim_ros.formats.schema import Schema
from vdsim_ros.formats.source_value import SourceValue, Unused
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.agents.profiles import default_profile
from vdsim_ros.scene.agents.sensors import NoiseModel
from vdsim_ros.scene.agents.shapes import Color
from vdsim_ros.scene.driving.maneuvers import Maneuver
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.expectations import Expectation
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.scene.files.finder import Found
from vdsim_ros.scene.files.plugins import Plugin
from vdsim_ros.scene.keys import SceneFile, Spawn
from vdsim_ros.scene.vdsim.comms import Comms
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.scene.world.imported.world import World
from vdsim_ros.scene.world.obstacles import Obstacle

if TYPE_CHECKING:
    import typing_extensions

    from vdsim_ros.agents.agent_model import AgentModel
    from vdsim_ros.sensors.sensor_type import SensorType
    from vdsim_ros.topics.profiles.base import Profile

    _Model = typing_extensions.TypeVar(
        "_Model", bound=AgentModel, default=AgentModel, covariant=True
    )
else:
    _Model = TypeVar("_Model")

# The fields of an Agent that make its physics, and those that say what it is to do.
BODY_FIELDS = ("model",)
ORDER_FIELDS = (
    *("internal", "route", "lookahead", "speed", "goals", "repeat_goals", "maneuver"),
    "profile.name",
)


@dataclass(frozen=True)
class Agent(Generic[_Model]):
    """`model` knows all that depends on its kind. `ros` is its profile, if it has that key."""

    id: int
    name: str
    internal: bool
    model: _Model
    spawn: Spawn
    sensors: tuple["SensorType", ...]
    noise: NoiseModel
    route: Route | None
    lookahead: float
    speed: float | None
    goals: tuple[Goal, ...]
    repeat_goals: bool
    ros: "Profile | None"
    entry: SourceValue = field(compare=False, repr=False)
    # It drives the agent if that is internal. Otherwise it only lays out the start and the course.
    maneuver: Maneuver | None = None
    # The spawn as it was written, from which a course is laid out.
    course_origin: Spawn | None = None
    # In place of the ground's `mu`, for the runs of a campaign that are stepped together.
    road_mu: float | None = None
    # Agents of different worlds neither touch nor see each other. They share the scenery.
    world: int = 0
    # Otherwise its contacts with cars, and a car's with anything, are only reported.
    is_solid: bool = True

    @cached_property
    def systems(self) -> tuple[str, ...]:
        """The names of the systems that it needs. The first one moves its body."""
        return (*self.model.systems(self), *self.profile.systems)

    def differs(self, other: "Agent", fields: tuple[str, ...]) -> bool:
        return any(attrgetter(name)(self) != attrgetter(name)(other) for name in fields)

    @property
    def label(self) -> str:
        return agent_label(self.id, self.name)

    @property
    def color(self) -> Color:
        """Its own colour. Steps of the golden ratio keep neighbouring ids far apart in hue."""
        return (*hsv_to_rgb((0.58 + self.id * 0.618034) % 1, 0.75, 0.9), 1.0)

    @property
    def profile(self) -> "Profile":
        return self.ros or default_profile()

    @property
    def namespace(self) -> str:
        """The namespace of its topics. Empty for the root."""
        own = self.profile.own_namespace
        return f"/{self.name}" if own is None else own

    def frame(self, leaf: str) -> str:
        """The name of a frame such as `base_link` or a sensor's, as its messages carry it."""
        profile = self.profile
        return profile.frames.get(leaf) or profile.frame_name(self, leaf)

    @property
    def navigates(self) -> bool:
        """Whether it finds its own way to goals."""
        return self.internal and self.model.takes_goals

    @property
    def has_wheel_odometry(self) -> bool:
        """Whether its odometry comes from its wheels, and so drifts."""
        return "wheel_odometry" in self.systems

    def sample_time_ns(self, time_ns: int) -> int:
        """The time of its state at this time of the scene, which is that of its last own step."""
        return time_ns - time_ns % self.model.step_ns

    @property
    def takes_jobs(self) -> bool:
        """Whether it is an AMR that would work for a factory."""
        """Whether a factory may send it for products."""
        return self.navigates and self.model.has_deck and not (self.goals or self.model.cargo_box)

    def error(self, problem: str, key: str = "") -> SceneError:
        """An error at a key of its model, if that was written anywhere, or else at the agent."""
        written = self.model.written.at(key)
        error = (written or self.entry).error(problem)
        error.key = error.key if written else key or error.key
        error.agent = self.label
        return error


def agent_label(agent_id: object, name: str | None) -> str:
    """How messages name an agent."""
    return f"agent {agent_id}" + (f" ({name})" if name and name != f"agent{agent_id}" else "")


@dataclass(frozen=True)
class Timing:
    """`t_end` and `time_scale` are 0 for no end and no pacing; `cmd_timeout` None for default."""

    dt_ns: int
    integrator: str
    max_substep_dt: float
    max_substeps: int
    t_end: float
    time_scale: float
    cmd_timeout: float | None
    control_rate: float | None = None  # of lockstep; None for every step
    lockstep: bool = False

    @property
    def dt(self) -> float:
        return self.dt_ns / NS_PER_S

    @property
    def substeps_wanted(self) -> int:
        # The slack keeps a rounding error from costing a whole substep.
        return max(1, ceil(min(self.dt / self.max_substep_dt, 1e9) - 1e-6))

    @property
    def substeps(self) -> int:
        return min(self.substeps_wanted, self.max_substeps)

    @property
    def substep_s(self) -> float:
        return self.dt / self.substeps

    @property
    def control_steps(self) -> int:
        """From one state that is to be answered to the next."""
        return self.steps_at(self.control_rate) if self.lockstep and self.control_rate else 1

    def steps_at(self, rate_hz: float) -> int:
        """How many lie between two things that happen at about this rate."""
        return max(1, round(1 / (rate_hz * self.dt)))

    def steps_to_reach(self, seconds: float) -> int:
        steps = seconds / self.dt
        # dt is rounded to a nanosecond, yet 300 steps at 300 Hz must count as a whole second.
        rounding = min(steps * 0.5 / self.dt_ns, 0.49)
        return ceil(steps - rounding)


class Kit(NamedTuple):
    """Files given above the scene, for every car whose profile has a sensor kit."""

    vehicle_info: SourceValue | None = None
    calibration: SourceValue | None = None


@dataclass(frozen=True)
class Scene:
    """Everything that a run depends on. `comms` is None in single-port mode."""

    id: str
    label: str
    agents: tuple[Agent, ...]
    timing: Timing
    ground: Ground
    driving_line: Route | None
    obstacles: tuple[Obstacle, ...]
    occupancy_map: OccupancyMap | None
    factory: Factory | None
    expect: tuple[Expectation, ...]
    origin: Datum
    projection: Projection | None
    seed: int
    sensor_delay: float
    mode: str
    comms: Comms | None
    controller: Plugin | None  # of the first agent
    plugin_systems: tuple[tuple[str, Schema], ...]  # each one's name and keys
    file: Path | None = field(compare=False)
    found: tuple[Found, ...] = field(compare=False, repr=False)
    warnings: tuple[str, ...] = field(compare=False)
    unused: tuple[Unused, ...] = field(compare=False, repr=False)
    # These hold the defaults of an agent that is added later.
    keys: SceneFile = field(compare=False, repr=False)
    kit: Kit = field(compare=False, repr=False)
    first_count: int = field(compare=False, repr=False)  # of its agents, when it was loaded
    # What `world` has added to the obstacles and the ground, as it was read.
    world: World | None = field(default=None, compare=False, repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        """By name, the settings of each system that a top-level key has switched on."""
        return dict([*[("factory", self.factory)] * bool(self.factory), *self.plugin_systems])

    @property
    def systems(self) -> tuple[str, ...]:
        """The names of the systems that have every agent."""
        watching = ("routes", "contacts", "sensors", "ray_sensors", "sensor_delay", "metrics")
        repeating = ["stunt_repeat"] * bool(self.repeat_s)
        return (*watching, "expectations", "pushes", *repeating, *self.settings)

    @property
    def fixed_sensors(self) -> "list[SensorType]":
        """The sensors that no agent carries."""
        return [camera.sensor for camera in self.factory.keys.cameras] if self.factory else []

    @property
    def repeat_s(self) -> float:
        """After how long internal agents start at a ramp again. 0 for never."""
        stunt = self.ground.stunt
        return (stunt.repeat_s or 0.0) if stunt and stunt.ground == "ramp" else 0.0

    @property
    def georeference(self) -> Georeference:
        return self.projection or self.origin

    def no_fix_warnings(self) -> list[str]:
        """Of the agents whose GNSS starts where it has no fix. One speaks for all."""
        coverage = self.georeference.coverage
        lost = [
            agent
            for agent in self.agents
            if not coverage.has(agent.spawn.x, agent.spawn.y)
            and any(sensor.needs_fix for sensor in agent.sensors)
        ]
        others = f" (likewise for {len(lost) - 1} more)" if len(lost) > 1 else ""
        return [
            str(a.error(coverage.no_fix_reason(a.spawn.x, a.spawn.y) + others)) for a in lost[:1]
        ]

    def with_only(self, agent: Agent) -> "Scene":
        """The scene's ground and timing, with this agent and nothing else on it."""
        return replace(self, agents=(agent,), obstacles=(), occupancy_map=None, factory=None)
