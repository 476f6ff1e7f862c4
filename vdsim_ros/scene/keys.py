"""The keys of a scene file, in its three forms."""

from math import pi
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from vdsim_ros.formats.autoware.calibration import FramePose
from vdsim_ros.formats.autoware.projection import ProjectionFile
from vdsim_ros.formats.autoware.vehicle_info import VehicleInfo
from vdsim_ros.formats.nav2_map import OccupancyFile
from vdsim_ros.formats.schema import (
    NO_BOOL,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Raw,
    Schema,
    Seed,
    Text,
    bounded,
    sized,
)
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.agents.amr import AmrParams, GoalEntry, Load, Payload
from vdsim_ros.scene.agents.profiles import RosKeys
from vdsim_ros.scene.agents.sensor_params import Camera, Lidar
from vdsim_ros.scene.agents.sensors import GROUPS, MAX_DELAY_S, NoiseModel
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
from vdsim_ros.scene.world.maps import MapFile
from vdsim_ros.scene.world.obstacles import ObstacleEntry

AgentId = Annotated[int, Field(ge=0, lt=2**32), NO_BOOL]
Step = Annotated[float, bounded(ge=1e-6, le=1), NO_BOOL]
Rate = Annotated[float, bounded(ge=1, le=1e6), NO_BOOL]
Slope = Annotated[float, bounded(gt=-pi / 2, lt=pi / 2), NO_BOOL]
Speed = Annotated[float, bounded(ge=-1000, le=1000), NO_BOOL]
Drop = Annotated[float, bounded(ge=0, le=1000), NO_BOOL]
_Calibration = str | dict[str, dict[str, FramePose]]
_Unread = Annotated[SourceValue | None, Raw(Any)]
_Triple = Annotated[list[float], sized(3)]


class Mount(Schema):
    """A sensor's pose, measured from base_link."""

    pos: _Triple | None = None
    rpy: _Triple | None = None


class SensorEntry(Schema):
    """A mounted sensor. `yaw` is in degrees."""

    id: Text | None = None
    type: Annotated[str, OneOf(*GROUPS)]
    mount: Mount | _Triple | None = None
    yaw: Number = 0.0
    rate: NotNegative = 0.0
    noise_std: NotNegative = 0.0
    bias: Number = 0.0
    bias_rw: Number = 0.0
    params: Lidar | Camera | dict[str, float] | None = None


class SensorSuite(Schema):
    """A list of sensors with a noise switch and a seed."""

    entries: list[SensorEntry] = Field(alias="list")
    enabled: bool | None = None
    seed: Seed = 1


# The three forms above only describe the block to editors: scene/agents/sensors.py reads it.
Sensors = Annotated[SourceValue | None, Raw(list[SensorEntry] | SensorSuite | str)]
NoiseReference = Annotated[SourceValue | None, Raw(str | NoiseModel)]
BlueprintReference = Annotated[SourceValue | None, Raw(str | Blueprint | VehicleFile | AmrParams)]
TireReference = Annotated[SourceValue | None, Raw(str | TireParams)]
CommsReference = Annotated[SourceValue | None, Raw(str | CommsFile)]


class Solver(Schema):
    """How a step is integrated."""

    integrator: Annotated[str, OneOf("rk4", "euler")] | None = None
    max_substep_dt: Positive | None = None
    max_substeps: Annotated[int, Field(gt=0, le=100_000), NO_BOOL] | None = None
    l5_spatial_suspension: bool = False


class SimBlock(Solver):
    """Stepping and pacing. These keys win over the top-level ones and the solver file."""

    dt: Step | None = None
    rate: Rate | None = None
    t_end: NotNegative | None = None
    time_scale: NotNegative | None = None
    cmd_timeout: Number | None = None
    solver: Annotated[SourceValue | None, Raw(str | Solver)] = None
    stunt_physics: bool = False
    control_rate: Annotated[float, bounded(ge=1e-3, le=1e6), NO_BOOL] | None = None


class RunBlock(Schema):
    """`api` scenes are driven from Python and open no UDP channels."""

    mode: Annotated[str, OneOf("rt_comms", "api")] = "rt_comms"
    comms: CommsReference = None


class Environment(Schema):
    """Wins over the top-level keys of the same names."""

    mu: NotNegative | None = None
    grade: Slope | None = None
    bank: Slope | None = None


class Spawn(Schema):
    """Where the centre of gravity starts. A car starts `drop` above its rest, whatever `z` says."""

    x: Number = 0.0
    y: Number = 0.0
    z: Number = 0.0
    yaw: Number = 0.0
    vx: Speed = 0.0
    vy: Speed = 0.0
    yaw_rate: Annotated[float, bounded(ge=-100, le=100), NO_BOOL] = 0.0
    drop: Drop = 0.0


class AgentKeys(Schema):
    """What an agent has in every form of scene."""

    name: Text | None = None
    level: Level | None = None
    control: Annotated[str, OneOf("external", "internal")] = "external"
    path: Annotated[SourceValue | None, Raw(str | PathFile)] = None
    path_lookahead: Positive = 8.0
    speed: Speed | None = None
    goals: Annotated[SourceValue | None, Raw(list[list[float] | GoalEntry])] = None
    repeat_goals: bool = False
    ros: Annotated[SourceValue | None, Raw(RosKeys)] = None


class VehicleKeys(Schema):
    """A car or an AMR, and what it carries."""

    blueprint: BlueprintReference = None
    parts: Parts = None
    payload_kg: Load = 0.0
    payload: Payload | None = None
    vehicle_info: Annotated[SourceValue | None, Raw(str | VehicleInfo)] = None
    calibration: Annotated[SourceValue | None, Raw(_Calibration | list[_Calibration])] = None
    overrides: Overrides = None
    sensors: Sensors = None
    noise: NoiseReference = None


class FlatSpawn(Schema):
    """The spawn of `fleet:` and `vehicles:` entries."""

    x0: Number = 0.0
    y0: Number = 0.0
    z0: Number = 0.0
    yaw0: Number = 0.0
    vx0: Speed = 0.0
    drop0: Drop = 0.0


class NestedAgent(AgentKeys):
    """An entry of `agents:`."""

    id: AgentId
    vehicle: VehicleKeys = VehicleKeys.model_construct()
    spawn: Spawn = Spawn.model_construct()


class FleetAgent(AgentKeys, VehicleKeys, FlatSpawn):
    """An entry of `fleet:`."""

    id: AgentId


class WorldAgent(AgentKeys, FlatSpawn):
    """An entry of a world file's `vehicles:`, which names flat parameter files."""

    id: AgentId | None = None
    vehicle: Annotated[SourceValue, Raw(str | VehicleFile)]
    tire: TireReference = None
    tire_rear: TireReference = None
    tire_fr: TireReference = None
    tire_rl: TireReference = None
    tire_rr: TireReference = None
    overrides: Overrides = None
    sensors: Sensors = None
    noise: NoiseReference = None
    front_susp: Annotated[SourceValue | None, Raw(str | Hardpoints)] = None
    rear_susp: Annotated[SourceValue | None, Raw(str | Hardpoints)] = None


def _class_number(value: object) -> object:
    letters = list(ISO_CLASSES)
    return letters.index(str(value).upper()) if str(value).upper() in letters else value


_CLASS_BY_LETTER = BeforeValidator(_class_number, json_schema_input_type=int | str)


class SceneFile(Environment):
    """A vdsim_ros scene."""

    id: Text | None = None
    name: Text | None = None
    version: Text = ""
    label: Text = ""
    agents: Annotated[SourceValue | None, Raw(list[NestedAgent])] = None
    fleet: Annotated[SourceValue | None, Raw(list[FleetAgent])] = None
    vehicles: Annotated[SourceValue | None, Raw(list[WorldAgent])] = None

    sim: SimBlock = SimBlock.model_construct()
    rate: Rate | None = None
    time_scale: NotNegative | None = None
    cmd_timeout: Number | None = None
    run: RunBlock = RunBlock.model_construct()
    seed: Seed = 1
    origin: Origin = Origin.model_construct()
    comms: CommsReference = None
    sensors: NoiseReference = None
    sensor_delay: Annotated[float, bounded(ge=0, le=MAX_DELAY_S), NO_BOOL] = 0.0
    level: Level = "L2"
    vehicle: Annotated[SourceValue | None, Raw(str)] = None
    tire: Annotated[SourceValue | None, Raw(str)] = None

    map: Annotated[SourceValue | None, Raw(str | MapFile)] = None
    environment: Environment = Environment.model_construct()
    ground_height: Annotated[float, bounded(ge=-1e5, le=1e5), NO_BOOL] = 0.0
    mu_right: Number = -1.0
    mu_boundary: Number = 0.0
    rough_wl: Positive = 4.0
    rough_amp: NotNegative = 0.0
    iso_class: Annotated[int, Field(ge=-1, le=7), NO_BOOL, _CLASS_BY_LETTER] = -1
    rough_seed: Seed | None = None
    friction_patches: tuple[Patch, ...] = ()
    terrain: Annotated[SourceValue | None, Raw(str)] = None
    stunt: Stunt | None = None
    obstacles: Annotated[SourceValue | None, Raw(list[ObstacleEntry])] = None
    occupancy_map: Annotated[SourceValue | None, Raw(str | OccupancyFile)] = None
    projection: Annotated[SourceValue | None, Raw(str | ProjectionFile)] = None
    factory: Annotated[SourceValue | None, Raw(FactoryKeys)] = None
    maneuver: Annotated[SourceValue | None, Raw(str | Maneuver)] = None
    controller: Annotated[SourceValue | None, Raw(str | ControllerEntry)] = None
    expect: Annotated[SourceValue | None, Raw(list[Expectation])] = None

    # VDSim's GUI saves these for itself. Its server does not read them either.
    gui: _Unread = None
    v_target: _Unread = None
    path_preset: _Unread = None
    path_pts: _Unread = None
    infra_sensors: _Unread = None
