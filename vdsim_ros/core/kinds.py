"""Every shipped kind, in one line each. A user's package adds its own as entry points."""

from typing import TYPE_CHECKING

from vdsim_ros.core.registry import Registry

if TYPE_CHECKING:
    from vdsim_ros.agents.agent_model import AgentModel
    from vdsim_ros.core.system import System
    from vdsim_ros.sensors.sensor_type import SensorType
    from vdsim_ros.topics.profiles.base import Profile
    from vdsim_ros.wire.codec import Codec

# An entry without `model:` gets the first of these that recognises it.
AGENT_MODELS: "Registry[type[AgentModel]]" = Registry(
    "vdsim_ros.agents",
    "agents.agent_model:AgentModel",
    amr="agents.robot.model:Amr",
    car="agents.car.model:Car",
)
PROFILES: "Registry[type[Profile]]" = Registry(
    "vdsim_ros.profiles",
    "topics.profiles.base:Profile",
    native="topics.profiles.native:Native",
    autoware="topics.profiles.autoware.profile:Autoware",
    nav2="topics.profiles.nav2:Nav2",
)
CODECS: "Registry[type[Codec]]" = Registry(
    "vdsim_ros.codecs",
    "wire.codec:Codec",
    vds1="wire.vds1:Vds1",
    json="wire.json_text:Json",
    nmea_gga="wire.nmea:NmeaGga",
)
SENSOR_TYPES: "Registry[type[SensorType]]" = Registry(
    "vdsim_ros.sensors",
    "sensors.sensor_type:SensorType",
    lidar="sensors.lidar:LidarSensor",
    camera="sensors.camera:CameraSensor",
    imu="sensors.imu:ImuSensor",
    imu_accel="sensors.imu:AccelerometerSensor",
    imu_gyro="sensors.imu:GyroSensor",
    gnss="sensors.gnss:GnssSensor",
    gnss_pos="sensors.gnss:GnssPositionSensor",
    gnss_vel="sensors.gnss:GnssVelocitySensor",
    wheel_speed="sensors.wheel_speed:WheelSpeedSensor",
    steer="sensors.steer:SteerSensor",
)
# Within each phase they step in this order, and so they take in a new agent: its body first.
SYSTEMS: "Registry[type[System]]" = Registry(
    "vdsim_ros.systems",
    "core.system:System",
    stunt_repeat="sim.placing:StuntRepeat",
    pushes="sim.pushes:Pushes",
    kinematic_cars="agents.car.dynamics.planar.cars:PlanarCars",
    planar_cars="agents.car.dynamics.planar.cars:PlanarCars",
    sprung_cars="agents.car.dynamics.sprung.cars:SprungCars",
    crashes="agents.car.crashes.system:Crashes",
    mujoco="multibody.system:MujocoSystem",
    maneuvers="agents.car.control.maneuvers:Maneuvers",
    drivers="agents.car.control.drivers:Drivers",
    actuators="agents.car.dynamics.actuators:ActuatorChains",
    powertrains="agents.car.dynamics.powertrain:Powertrains",
    true_odometry="sensors.true_odometry:TrueOdometry",
    vehicle_interface="agents.car.control.vehicle_interface:VehicleInterface",
    routes="agents.tracking:Routes",
    metrics="sim.metrics:Metrics",
    expectations="sim.expectations:Expectations",
    factory="factory.system:FactorySystem",
    contacts="world.contacts:Contacts",
    sensors="sensors.rig:SensorRig",
    wheel_odometry="agents.robot.drives.odometer:Odometers",
    ray_sensors="sensors.ray_sensors:RaySensors",
    sensor_delay="sensors.sensor_delay:SensorDelay",
    robots="agents.robot.system:Robots",
)
_RANKS = {name: rank for rank, name in enumerate(SYSTEMS.shipped)}


def system_class(name: str) -> "type[System]":
    """A registered system, or the one that comes with the agent model of this name."""
    return SYSTEMS[name] if name in SYSTEMS else AGENT_MODELS[name].system


def system_rank(name: str) -> tuple[float, str]:
    """A model's own system follows the cars', so that contacts meet it. Plug-ins come last."""
    if name in _RANKS:
        return _RANKS[name], name
    return len(_RANKS) if name in SYSTEMS else _RANKS["crashes"] - 0.5, name


def keyed_systems() -> list[str]:
    """The systems that a top-level key of their name switches on. It reads the entry points."""
    return ["factory", *SYSTEMS.installed]


def installed_plug_ins() -> dict[str, list[str]]:
    """By entry point group, the names of the plug-ins, if it has any. None is imported."""
    registries = (SENSOR_TYPES, SYSTEMS, AGENT_MODELS, PROFILES, CODECS)
    return {kinds.group: list(kinds.installed) for kinds in registries if kinds.installed}
