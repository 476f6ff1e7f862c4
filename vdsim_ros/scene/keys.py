"""The keys of a scene file, in its three forms."""

from collections.abc import Iterable
from math import pi
from typing import Annotated, Any

from pydantic import BeforeValidator

from vdsim_ros.core.kinds import AGENT_MODELS, SYSTEMS
from vdsim_ros.formats.autoware.calibration import FramePose
from vdsim_ros.formats.autoware.projection import ProjectionFile
from vdsim_ros.formats.autoware.vehicle_info import VehicleInfo
from vdsim_ros.formats.nav2_map import OccupancyFile
from vdsim_ros.formats.schema import (
    NO_EFFECT,
    KindKeys,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Raw,
    Schema,
    Seed,
    Text,
    bounded,
    key,
)
from vdsim_ros.formats.source_value import is_remark
from vdsim_ros.scene.agents.amr import AmrParams, GoalEntry, Load, Payload
from vdsim_ros.scene.agents.profiles import RosKeys
from vdsim_ros.scene.agents.sensors import Delay, NoiseModel, SensorEntry, SensorSuite
from vdsim_ros.scene.driving.maneuvers import Maneuver
from vdsim_ros.scene.driving.paths import PathFile
from vdsim_ros.scene.expectations import Expectation
from vdsim_ros.scene.factory.keys import FactoryKeys
from vdsim_ros.scene.files.plugins import ControllerEntry
from vdsim_ros.scene.vdsim.comms import CommsFile, Origin
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints
from vdsim_ros.scene.vdsim.tires import TireParams
from vdsim_ros.scene.vdsim.vehicle import Blueprint, Level, Overrides, Parts, VehicleFile
from vdsim_ros.scene.world.ground import ISO_CLASSES, Patch, Stunt
from vdsim_ros.scene.world.imported.world import WorldEntry
from vdsim_ros.scene.world.maps import MapFile
from vdsim_ros.scene.world.obstacles import ObstacleEntry
from vdsim_ros.scene.world.terrain import TerrainEntry

AgentId = Annotated[int, bounded(ge=0, lt=2**32)]
Step = Annotated[float, bounded(ge=1e-6, le=1)]
Rate = Annotated[float, bounded(ge=1, le=1e6)]
Slope = Annotated[float, bounded(gt=-pi / 2, lt=pi / 2)]
Speed = Annotated[float, bounded(ge=-1000, le=1000)]
Drop = Annotated[float, bounded(ge=0, le=1000)]
Collisions = Annotated[str, OneOf("solid", "report")]
_Calibration = str | dict[str, dict[str, FramePose]]
_OVERRIDES = "Parameters that win over the parts', by dotted key, such as `tire.mu_nominal`."
_SENSORS = "Its sensors; if absent, `imu` and `gnss` at the centre of gravity, and an AMR's lidar."
_NOISE = "A noise file that replaces whatever the scene and `sensors` give the agent."
_Unread = Raw[Any] | None
Sensors = Raw[list[SensorEntry] | SensorSuite | str] | None
NoiseReference = Raw[str | NoiseModel] | None
BlueprintReference = Raw[str | Blueprint | VehicleFile | AmrParams] | None
TireReference = Raw[str | TireParams] | None
CommsReference = Raw[str | CommsFile] | None


class Solver(Schema):
    """How a step is integrated. A file of these keys can be named as `sim.solver`."""

    integrator: Annotated[str, OneOf("rk4", "euler")] | None = key(
        None, "", "The integration method; `rk4` if absent."
    )
    max_substep_dt: Positive | None = key(
        None,
        "s",
        "A step is cut into equal substeps of at most this length; 0.001 if absent. A substep that"
        " is too long to be stable is refused.",
    )
    max_substeps: Annotated[int, bounded(gt=0, le=100_000)] | None = key(
        None, "1", "The most substeps in a step; 10 if absent. Needing more warns."
    )
    l5_spatial_suspension: bool = key(False, "", NO_EFFECT)


class SimBlock(Solver):
    """Stepping and pacing. These win over the top level and `solver`, and an argument over all."""

    dt: Step | None = key(None, "s", "The step, rounded to 1 ns; 0.005 if absent.")
    rate: Rate | None = key(None, "Hz", "1 / `dt`. Two that disagree are an error.")
    t_end: NotNegative | None = key(None, "s", "When the run stops; never if 0 or absent.")
    time_scale: NotNegative | None = key(
        None, "1", "The pace of a live run; 1 if absent. 0 is as fast as possible."
    )
    cmd_timeout: Number | None = key(
        None,
        "s",
        "The age of a command at which the failsafe stops an external agent; 0 turns it off. If "
        "absent: 0.1, or 0.5 for speed and twist commands, and never in the `autoware` profile.",
    )
    solver: Raw[str | Solver] | None = key(
        None, "", "A solver file: `rk4_1ms`, `euler_1ms`, `rk4_fine` or your own."
    )
    stunt_physics: bool = key(False, "", NO_EFFECT)
    control_rate: Annotated[float, bounded(ge=1e-3, le=1e6)] | None = key(
        None, "Hz", "How often lockstep asks for a command; at every step if absent."
    )


class RunBlock(Schema):
    """How the scene is meant to be driven."""

    mode: Annotated[str, OneOf("rt_comms", "api")] = key(
        "rt_comms", "", "With `api`, `up` starts no bridges unless asked, and `realtime` refuses."
    )
    comms: CommsReference = key(None, "", "The UDP channels, unless the top level has `comms`.")


class Environment(Schema):
    """The road's friction and slope. Under `environment`, they win over the top level."""

    mu: NotNegative | None = key(None, "1", "The road's friction; if absent, the map's, else 1.")
    grade: Slope | None = key(None, "rad", "A plane ground rises by x tan(grade); level if absent.")
    bank: Slope | None = key(
        None, "rad", "A plane rises by y tan(bank), and a banked stunt outwards; 0 if absent."
    )


class Spawn(Schema):
    """Where an agent's centre of gravity starts, and how it moves then."""

    x: Number = key(0.0, "m", "The position along the world's x.")
    y: Number = key(0.0, "m", "The position along the world's y.")
    z: Number = key(
        0.0,
        "m",
        "Chooses the storey: the highest at or under this height, or else the lowest. See `drop`.",
    )
    yaw: Number = key(0.0, "rad", "The heading, counter-clockwise from the world's x.")
    vx: Speed = key(0.0, "m/s", "The forward speed, in the body's axes.")
    vy: Speed = key(0.0, "m/s", "The speed to the left, in the body's axes.")
    yaw_rate: Annotated[float, bounded(ge=-100, le=100)] = key(
        0.0, "rad/s", "The rate of turn, positive to the left."
    )
    drop: Drop = key(0.0, "m", "From L3, a car starts this far above its place of rest.")


class AgentKeys(Schema):
    """The keys that an agent has in every form of scene."""

    name: Text | None = key(
        None, "", "Its namespace and frame prefix, a valid ROS name; `agent<id>` if absent."
    )
    level: Level | None = key(None, "", "A car's model, with `L0` for `K`; the scene's if absent.")
    control: Annotated[str, OneOf("external", "internal")] = key(
        "external", "", "An `internal` agent drives itself, and takes no commands."
    )
    collisions: Collisions | None = key(
        None,
        "",
        "With `report`, a car passes through what it touches, and no car is stopped by this agent. "
        "The scene's if absent.",
    )
    path: Raw[str | PathFile] | None = key(
        None, "", "The path that an internal car pursues. Without one it drives straight."
    )
    path_lookahead: Positive = key(8.0, "m", "How far ahead on its path the driver aims.")
    speed: Speed | None = key(
        None,
        "m/s",
        "An internal agent's target. If absent, a car takes its path's speeds, else its spawn's; "
        "an AMR takes 80 % of its top speed, and never more than 95 %.",
    )
    goals: Raw[list[list[float] | GoalEntry]] | None = key(
        None, "m, m, rad", "Places for an internal AMR's base_link, reached in turn to within 5 cm."
    )
    repeat_goals: bool = key(False, "", "Whether it starts again after the last goal.")
    ros: Raw[RosKeys] | None = key(None, "", "The agent's profile, topics and frames.")


class VehicleKeys(Schema):
    """What the agent is, and what it carries. A plug-in's `model` has keys of its own."""

    model: Annotated[str, OneOf(registry=AGENT_MODELS)] | None = key(
        None, "", "The kind of agent; if absent, a car or an AMR, as its blueprint says."
    )
    blueprint: BlueprintReference = key(
        None, "", "A catalog id, a file or a map; if absent, the scene's `vehicle`, else `sedan`."
    )
    parts: Parts = key(None, "", "By slot, parts that replace the blueprint's, each as a whole.")
    payload_kg: Load = key(0.0, "kg", "The mass of a loose box on an AMR's deck; 0 for none.")
    payload: Payload | None = key(None, "", "The size and the surface of that box.")
    vehicle_info: Raw[str | VehicleInfo] | None = key(
        None, "", "Autoware's `vehicle_info.param.yaml`, which resizes the car."
    )
    calibration: Raw[_Calibration | list[_Calibration]] | None = key(
        None, "", "A sensor kit's files, for the `autoware` profile's mounts; AWSIM's if absent."
    )
    overrides: Overrides = key(None, "", _OVERRIDES)
    sensors: Sensors = key(None, "", _SENSORS)
    noise: NoiseReference = key(None, "", _NOISE)

    @classmethod
    def kind_keys(cls) -> Iterable[KindKeys]:
        models = AGENT_MODELS.items()
        return (KindKeys(kind.Params, when=("model", name)) for name, kind in models if kind.Params)


class FlatSpawn(Schema):
    """Where the centre of gravity starts, in entries of `fleet` and `vehicles`."""

    x0: Number = key(0.0, "m", "The position along the world's x.")
    y0: Number = key(0.0, "m", "The position along the world's y.")
    z0: Number = key(0.0, "m", "Has no effect: an agent starts on the ground. See `drop0`.")
    yaw0: Number = key(0.0, "rad", "The heading, counter-clockwise from the world's x.")
    vx0: Speed = key(0.0, "m/s", "The forward speed, in the body's axes.")
    drop0: Drop = key(0.0, "m", "From L3, a car starts this far above its place of rest.")


class NestedAgent(AgentKeys):
    """An entry of `agents`."""

    id: AgentId = key(..., "1", "Unique; the `vehicle_id` in UDP packets.")
    vehicle: VehicleKeys = key(VehicleKeys.model_construct(), "", "The car or the AMR.")
    spawn: Spawn = key(Spawn.model_construct(), "", "Where it starts.")


class FleetAgent(AgentKeys, VehicleKeys, FlatSpawn):
    """An entry of `fleet`, which has the keys of its vehicle and its spawn at its own level."""

    id: AgentId = key(..., "1", "Unique; the `vehicle_id` in UDP packets.")


class WorldAgent(AgentKeys, FlatSpawn):
    """An entry of `vehicles`, as in VDSim's world files, which name flat parameter files."""

    id: AgentId | None = key(None, "1", "The `vehicle_id` in UDP packets; its index if absent.")
    vehicle: Raw[str | VehicleFile] = key(..., "", "The car's parameters.")
    tire: TireReference = key(None, "", "All tires; if absent, the scene's, else the car's own.")
    tire_rear: TireReference = key(None, "", "The rear tires, in place of `tire`.")
    tire_fr: TireReference = key(None, "", "The front right tire, in place of `tire`.")
    tire_rl: TireReference = key(None, "", "The rear left tire; wins over `tire_rear`.")
    tire_rr: TireReference = key(None, "", "The rear right tire; wins over `tire_rear`.")
    overrides: Overrides = key(None, "", _OVERRIDES)
    sensors: Sensors = key(None, "", _SENSORS)
    noise: NoiseReference = key(None, "", _NOISE)
    front_susp: Raw[str | Hardpoints] | None = key(
        None, "", "The front axle's hardpoints, which act from L4."
    )
    rear_susp: Raw[str | Hardpoints] | None = key(
        None, "", "The rear axle's hardpoints, which act from L4."
    )


def _class_number(value: object) -> object:
    letters = list(ISO_CLASSES)
    return letters.index(str(value).upper()) if str(value).upper() in letters else value


_CLASS_BY_LETTER = BeforeValidator(_class_number, json_schema_input_type=int | str)


class SceneFile(Environment):
    """A vdsim_ros scene.

    It lists its agents under one of `agents`, `fleet` and `vehicles`, unless it has a `factory`.
    Its ground is the `stunt`, else the `terrain`, else a plane. Its roughness, which needs L3, is
    that of `iso_class`, else of `rough_amp`, else of the map.
    """

    id: Text | None = key(None, "", "The scene's name; if absent, `name`, else the file's.")
    name: Text | None = key(None, "", "Stands in for `id`.")
    version: Text = key("", "", "Descriptive; has no effect.")
    label: Text = key("", "", "A line that describes the scene in lists and in the view.")
    agents: Raw[list[NestedAgent]] | None = key(
        None, "", "The agents, each with a `vehicle` and a `spawn`."
    )
    fleet: Raw[list[FleetAgent]] | None = key(
        None, "", "The agents, with flat keys. Beside `vehicles`, it is left out."
    )
    vehicles: Raw[list[WorldAgent]] | None = key(None, "", "The agents, as in VDSim's world files.")

    sim: SimBlock = key(SimBlock.model_construct(), "", "Stepping and pacing.")
    rate: Rate | None = key(None, "Hz", "Stands in for `sim.rate`.")
    time_scale: NotNegative | None = key(None, "1", "Stands in for `sim.time_scale`.")
    cmd_timeout: Number | None = key(None, "s", "Stands in for `sim.cmd_timeout`.")
    run: RunBlock = key(RunBlock.model_construct(), "", "How the scene is meant to be driven.")
    seed: Seed = key(1, "1", "Seeds all noise, a rough road and a factory's orders.")
    origin: Origin = key(Origin.model_construct(), "", "The world's origin on the earth.")
    comms: CommsReference = key(None, "", "The UDP channels; single-port mode if absent.")
    sensors: NoiseReference = key(None, "", "A noise file for all agents; no noise if absent.")
    sensor_delay: Delay = key(
        0.0,
        "s",
        "Delays the feedback on which speed, twist and acceleration commands are tracked. Sensors "
        "and state are not delayed.",
    )
    collisions: Collisions = key(
        "solid", "", "For agents that name none: whether cars crash, or only `report` contacts."
    )
    level: Level = key("L2", "", "The model of the cars that name none.")
    vehicle: Raw[str] | None = key(
        None,
        "",
        "The blueprint of agents that name none: an id or a file. The stem of a missing file is "
        "taken as a short name, with a warning.",
    )
    tire: Raw[str] | None = key(None, "", "The tire of cars that name none, found as `vehicle` is.")

    map: Raw[str | MapFile] | None = key(None, "", "The road's surface and its driving line.")
    environment: Environment = key(
        Environment.model_construct(), "", "Wins over the top-level `mu`, `grade` and `bank`."
    )
    ground_height: Annotated[float, bounded(ge=-1e5, le=1e5)] = key(
        0.0, "m", "The height of a plane ground at the world's origin."
    )
    mu_right: Number = key(-1.0, "1", "The friction where y < `mu_boundary`; `mu` if negative.")
    mu_boundary: Number = key(0.0, "m", "The world's y below which `mu_right` holds.")
    rough_wl: Positive = key(4.0, "m", "The wavelength W of `rough_amp`.")
    rough_amp: NotNegative = key(
        0.0, "m", "A roughness of this times sin(2π x / W) + 0.5 sin(2π x / (0.37 W) + 1.3)."
    )
    iso_class: Annotated[int, bounded(ge=-1, le=7), _CLASS_BY_LETTER] = key(
        -1,
        "1",
        "ISO 8608's roughness class, `A` to `H` or 0 to 7; -1 for none. Its spectrum is Gd(n) = "
        "16e-6 · 4^class · (n / 0.1)^-2 m^3, from 0.011 to 4 cycles/m.",
    )
    rough_seed: Seed | None = key(None, "1", "Seeds a spectrum's phases; `seed` if absent.")
    friction_patches: tuple[Patch, ...] = key(
        (), "", "Areas of another friction, on top of the map's. The last one wins."
    )
    terrain: Raw[str | TerrainEntry] | None = key(
        None, "", "A height map, level beyond its edges, or a mesh, with the plane around it."
    )
    stunt: Stunt | None = key(None, "", "A ramp, a loop or a banked track as the ground.")
    world: Raw[str | WorldEntry] | None = key(
        None, "", "A Gazebo world or a DXF plan. Without agents, it gets a robot at a free place."
    )
    model_paths: Raw[list[str]] | None = key(
        None, "", "Further folders that hold the models and packages which SDF files name."
    )
    obstacles: Raw[list[ObstacleEntry]] | None = key(
        None, "", "Fixed and loose shapes, which sensors see and agents touch."
    )
    occupancy_map: Raw[str | OccupancyFile] | None = key(
        None, "", "A Nav2 map. It is published on `/map`, and its occupied cells are walls."
    )
    occupancy_walls: bool | None = key(
        None, "", "False only publishes the `occupancy_map`. That is the default beside a `world`."
    )
    projection: Raw[str | ProjectionFile] | None = key(
        None, "", "Autoware's `map_projector_info.yaml`, in place of `origin`."
    )
    factory: Raw[FactoryKeys] | None = key(
        None, "", "Arms, belts and orders. With it, a scene needs no agents."
    )
    maneuver: Raw[str | Maneuver] | None = key(
        None, "", "A standard test that drives the first agent, or only its type."
    )
    controller: Raw[str | ControllerEntry] | None = key(
        None, "", "Your own Python that drives the first agent, or only its import path."
    )
    expect: Raw[list[Expectation]] | None = key(None, "", "What a run must do to pass.")

    gui: _Unread = key(None, "", NO_EFFECT)
    v_target: _Unread = key(None, "", NO_EFFECT)
    path_preset: _Unread = key(None, "", NO_EFFECT)
    path_pts: _Unread = key(None, "", NO_EFFECT)
    infra_sensors: _Unread = key(None, "", NO_EFFECT)

    @classmethod
    def kind_keys(cls) -> Iterable[KindKeys]:
        names = filter(is_plugin_system, SYSTEMS.installed)
        return (KindKeys(SYSTEMS[name].keys or Schema, under=name) for name in names)


def is_plugin_system(name: str) -> bool:
    """Whether a top-level key switches an installed system on. Ours never read the entry points."""
    is_ours = name in SceneFile.model_fields or name in SYSTEMS.shipped or is_remark(name)
    return not is_ours and name in SYSTEMS.installed
