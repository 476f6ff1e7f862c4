"""Moves many obstacles' parts at once."""

from math import atan2, cos, sin

from vdsim_ros.core.bodies import Floats, Indices, Table, record_of_floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.quaternions import axes_from, quaternion
from vdsim_ros.core.math.vectors import out_of, plus, store, vector
from vdsim_ros.world.geometry.shapes import Solid, put_solid, solid_of

# Of an obstacle's own frame, in the world.
MOTION = record_of_floats(pos=3, quat=4, velocity=3, angular_velocity=3)


@kernel
def place_parts(motions: Table, counts: Indices, parts: Table, angles: Floats) -> None:
    """Takes each obstacle's parts from its own frame to the world, and writes its `angles`."""
    first = 0
    for k in range(len(motions)):
        pos, axes = vector(motions[k].pos), axes_from(quaternion(motions[k].quat))
        for row in range(first, first + counts[k]):
            kind, centre, (x, y, z), half = solid_of(parts[row])
            turned = out_of(axes, x), out_of(axes, y), out_of(axes, z)
            put_solid(parts[row], Solid(kind, plus(pos, out_of(axes, centre)), turned, half))
        first += counts[k]
        # The roll is taken after the yaw, so that they fit each other with x upright too.
        x, y, z = axes
        yaw = atan2(x[1], x[0])
        c, s = cos(yaw), sin(yaw)
        roll = atan2(s * z[0] - c * z[1], c * y[1] - s * y[0])
        store(angles[k], (roll, atan2(-x[2], c * x[0] + s * x[1]), yaw))
