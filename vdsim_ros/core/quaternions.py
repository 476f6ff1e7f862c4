"""Unit quaternions as tuples of x, y, z and w, for kernels."""

from math import cos, sin, sqrt

from vdsim_ros.core.jit import inlined
from vdsim_ros.core.rotation import Quaternion
from vdsim_ros.core.vectors import Axes, cross, dot, moved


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
    x, y, z = moved(moved(cross(u, v), a[3], v), b[3], u)
    return x, y, z, a[3] * b[3] - dot(u, v)


@inlined
def axes_from(q: Quaternion) -> Axes:
    """The turned frame's."""
    x, y, z, w = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
    )


@inlined
def quaternion_from(axes: Axes) -> Quaternion:
    """Worked out from its largest component, so that nothing divides by little."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = axes
    if zz >= 0 and xx >= -yy:
        q = (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz)
    elif zz >= 0:
        q = (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy)
    elif xx > yy:
        q = (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz)
    else:
        q = (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx)
    size = sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2 + q[3] ** 2)
    return q[0] / size, q[1] / size, q[2] / size, q[3] / size
