"""From command messages to commands."""

from typing import Any

from vdsim_ros.core.commands import Command, SpeedCommand, TwistCommand
from vdsim_ros.core.state import NS_PER_S

VEHICLE_COMMAND_TYPE = "vdsim_ros/msg/VehicleCommand"
ACKERMANN_TYPE = "ackermann_msgs/msg/AckermannDriveStamped"
TWIST_TYPES = {"twist": "geometry_msgs/msg/Twist", "stamped": "geometry_msgs/msg/TwistStamped"}


def from_vehicle_command(message: Any) -> Command:
    """Pedals and steering."""
    return Command(message.steer, message.throttle, message.brake, message.gear, message.handbrake)


def from_ackermann(message: Any) -> SpeedCommand:
    """Its rates are limits without a sign."""
    drive = message.drive
    limits = (abs(drive.acceleration), abs(drive.steering_angle_velocity))
    return SpeedCommand(drive.speed, drive.steering_angle, *limits)


def from_twist(message: Any) -> TwistCommand:
    """Stamped or not."""
    twist = getattr(message, "twist", message)
    return TwistCommand(twist.linear.x, twist.angular.z)


def stamp_ns(message: Any) -> int | None:
    """None for a command without a header, or with a time before 0."""
    stamp = message.header.stamp if hasattr(message, "header") else None
    return stamp.sec * NS_PER_S + stamp.nanosec if stamp and stamp.sec >= 0 else None
