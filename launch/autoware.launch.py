"""Runs Autoware's planning simulation with a scene in place of its built-in car."""

from launch import LaunchDescription
from vdsim_ros.ros.launcher.launch_description import launch_description


def generate_launch_description() -> LaunchDescription:
    """Called by `ros2 launch`."""
    models = {"vehicle_model": "sample_vehicle", "sensor_model": "sample_sensor_kit"}
    return launch_description("autoware", scene="autoware", rviz="true", **models)
