"""Unit quaternions as tuples of x, y, z and w, for kernels."""

from math import atan2, copysign, cos, sin, sqrt

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.rotation import Quaternion
from vdsim_ros.core.math.vectors import Axes, cross, dot, length, moved, plus, times
from vdsim_ros.core.state import Vector


@inlined
def quaternion(values: Floats) -> Quaternion:
    """An array's first four numbers."""
    return values[0], values[1], values[2], values[3]


@inlined
def yawed(yaw: float) -> Quaternion:
    """A turn about z."""
    return 0.0, 0.0, sin(yaw / 2), cos(yaw / 2)


@inlined
def conjugate(q: Quaternion) -> Quaternion:
    """The turn back."""
    return -q[0], -q[1], -q[2], q[3]


@inlined
def product(a: Quaternion, b: Quaternion) -> Quaternion:
    """`b`, within the frame that `a` leads to."""
    u, v = (a[0], a[1], a[2]), (b[0], b[1], b[2])
    x, y, z = plus(moved(times(a[3], v), b[3], u), cross(u, v))
    return x, y, z, a[3] * b[3] - dot(u, v)


@inlined
def rotation_vector(q: Quaternion) -> Vector:
    """The axis times the angle of the shorter of a quaternion's two rotations."""
    axis = (q[0], q[1], q[2])
    sine = max(length(axis), 1e-150)
    return times(copysign(2 * atan2(sine, abs(q[3])) / sine, q[3]), axis)


@inlined
def quaternion_of(rotation: Vector) -> Quaternion:
    """The inverse of `rotation_vector`."""
    angle = max(length(rotation), 1e-150)
    x, y, z = times(sin(angle / 2) / angle, rotation)
    return x, y, z, cos(angle / 2)


@inlined
def axes_from(q: Quaternion) -> Axes:
    """The axes of the turned frame."""
    x, y, z, w = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
    )


@inlined
def quaternion_from(axes: Axes) -> Quaternion:
    """Each row is the quaternion times one of its terms; the largest loses no digits."""
    x, y, z = axes
    turn = (y[2] - z[1], z[0] - x[2], x[1] - y[0])
    if x[0] + y[1] + z[2] > 0:
        row = (turn[0], turn[1], turn[2], 1.0 + x[0] + y[1] + z[2])
    elif z[2] >= max(x[0], y[1]):
        row = (z[0] + x[2], y[2] + z[1], 1.0 - x[0] - y[1] + z[2], turn[2])
    elif y[1] >= x[0]:
        row = (x[1] + y[0], 1.0 - x[0] + y[1] - z[2], y[2] + z[1], turn[1])
    else:
        row = (1.0 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2], turn[0])
    size = copysign(sqrt(row[0] ** 2 + row[1] ** 2 + row[2] ** 2 + row[3] ** 2), row[3])
    return row[0] / size, row[1] / size, row[2] / size, row[3] / size
