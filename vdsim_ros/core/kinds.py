"""Every shipped kind, in one line each. A user's package adds its own as entry points."""

from typing import TYPE_CHECKING

from vdsim_ros.core.registry import Registry

if TYPE_CHECKING:
    from vdsim_ros.sensors.sensor_type import SensorType
    from vdsim_ros.topics.profiles.base import Profile
    from vdsim_ros.wire.codec import Codec

PROFILES: "Registry[type[Profile]]" = Registry(
    "vdsim_ros.profiles",
    native="topics.profiles.native:Native",
    autoware="topics.profiles.autoware.profile:Autoware",
    nav2="topics.profiles.nav2:Nav2",
)
CODECS: "Registry[type[Codec]]" = Registry(
    "vdsim_ros.codecs",
    vds1="wire.vds1:Vds1",
    json="wire.json_text:Json",
    nmea_gga="wire.nmea:NmeaGga",
)
SENSOR_TYPES: "Registry[type[SensorType]]" = Registry(
    "vdsim_ros.sensors",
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
