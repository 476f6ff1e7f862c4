"""Rotations in ROS's conventions."""

from transforms3d.euler import euler2quat

from vdsim_ros.core.state import Vector

Quaternion = tuple[float, float, float, float]


def quaternion_from_rpy(rpy: Vector) -> Quaternion:
    """x, y, z, w for roll, pitch and yaw about the fixed axes."""
    w, x, y, z = map(float, euler2quat(*rpy))
    return x, y, z, w
