"""Writes an attitude into a row of the body table, alike for every kind of agent."""

from math import asin, atan2, pi

from vdsim_ros.core.bodies import Body
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import Axes


@inlined
def write_attitude(body: Body, axes: Axes) -> None:
    """Writes the rotation matrix and the Euler angles."""
    forward, left, up = axes
    for axis in range(3):
        body.base_rot_w[axis, 0] = forward[axis]
        body.base_rot_w[axis, 1] = left[axis]
        body.base_rot_w[axis, 2] = up[axis]
    body.roll = atan2(left[2], up[2])
    body.pitch = 0.0 - asin(clamp(forward[2], -1.0, 1.0))
    yaw = atan2(forward[1], forward[0])
    body.yaw = pi if yaw == -pi else yaw
