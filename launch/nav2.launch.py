"""Runs a scene, and Nav2's stock bringup for each external robot of the nav2 profile."""

from launch import LaunchDescription
from vdsim_ros.ros.launcher.launch_description import launch_description


def generate_launch_description() -> LaunchDescription:
    """Called by `ros2 launch`."""
    own = {"params_file": "Nav2's parameters. Default: its own, fitted to each robot"}
    return launch_description("nav2", own, scene="nav2")
