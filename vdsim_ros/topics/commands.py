"""From command messages to commands."""

from collections.abc import Callable
from typing import Any

from vdsim_ros.core.commands import AnyCommand, Command, SpeedCommand, TwistCommand

VEHICLE_COMMAND_TYPE = "vdsim_ros/msg/VehicleCommand"
ACKERMANN_TYPE = "ackermann_msgs/msg/AckermannDriveStamped"
TWIST_TYPES = {"twist": "geometry_msgs/msg/Twist", "stamped": "geometry_msgs/msg/TwistStamped"}


def _from_vehicle_command(message: Any) -> Command:
    return Command(message.steer, message.throttle, message.brake, message.gear, message.handbrake)


def _from_ackermann(message: Any) -> SpeedCommand:
    drive = message.drive
    limits = (abs(drive.acceleration), abs(drive.steering_angle_velocity))
    return SpeedCommand(drive.speed, drive.steering_angle, *limits)


def _from_twist(message: Any) -> TwistCommand:
    return TwistCommand(message.linear.x, message.angular.z)


CONVERSIONS: dict[str, Callable[[Any], AnyCommand]] = {
    VEHICLE_COMMAND_TYPE: _from_vehicle_command,
    ACKERMANN_TYPE: _from_ackermann,
    TWIST_TYPES["twist"]: _from_twist,
    TWIST_TYPES["stamped"]: lambda message: _from_twist(message.twist),
}
