"""Runs a scene: the sim node, the UDP bridges that the scene needs, and rviz if asked."""

from launch import LaunchDescription
from vdsim_ros.ros.launcher.launch_description import launch_description


def generate_launch_description() -> LaunchDescription:
    """Called by `ros2 launch`."""
    return launch_description("scene")
