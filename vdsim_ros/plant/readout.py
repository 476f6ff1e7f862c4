"""Writes a car's pose into its row of the body table, or marks it as diverged."""

from math import asin, atan2, copysign, isfinite, nan, pi, sqrt

from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.state import STATE_WIDTH, Vector
from vdsim_ros.core.trig import clamp
from vdsim_ros.core.vectors import cross, moved, plus, times

_DIVERGED_SPEED = 1e4


@inlined
def is_sound(block: Record, i: int, first_speed: int, last_speed: int) -> bool:
    """Whether the car's state is still that of a car. These rows of its motion are speeds."""
    now, spin = block.chassis.motion.now, block.driveline.spin.now
    total = spin[0, i] + spin[1, i] + spin[2, i] + spin[3, i]
    for row in range(len(now)):
        total += now[row, i]
    speeds = 0.0
    for row in range(first_speed, last_speed + 1):
        speeds += abs(now[row, i])
    return bool(speeds < _DIVERGED_SPEED and isfinite(total))


@subroutine
def write_diverged(body: Record, flat_body: Floats) -> None:
    """The state becomes NaN, and the body stands where it last was sound."""
    for column in range(STATE_WIDTH):
        flat_body[column] = nan
    for axis in range(3):
        body.base_vel_b[axis] = body.ang_vel_b[axis] = body.ang_accel_b[axis] = 0.0
    for joint in range(len(body.joint_rate)):
        body.joint_rate[joint] = 0.0
    body.diverged = 1.0


@subroutine
def write_pose(body: Record, cg_w: Vector, forward: Vector, left: Vector, up: Vector) -> None:
    """From the centre of gravity and the body's axes, all in the world."""
    base_w = moved(moved(cg_w, -body.cg_pos_b[0], forward), -body.cg_pos_b[2], up)
    for axis in range(3):
        body.base_pos_w[axis] = base_w[axis]
        body.base_rot_w[axis, 0] = forward[axis]
        body.base_rot_w[axis, 1] = left[axis]
        body.base_rot_w[axis, 2] = up[axis]
    body.x, body.y, body.z = cg_w
    body.roll = atan2(left[2], up[2])
    body.pitch = 0.0 - asin(clamp(forward[2], -1.0, 1.0))
    yaw = atan2(forward[1], forward[0])
    body.yaw = pi if yaw == -pi else yaw
    _write_quaternion(forward, left, up, body.base_quat_w)


@inlined
def _write_quaternion(x: Vector, y: Vector, z: Vector, out: Floats) -> None:
    """Each row is the quaternion times one of its terms; the largest loses no digits."""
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
    for k in range(4):
        out[k] = row[k] / size


@subroutine
def write_rates(
    body: Record, velocity: Vector, spin: Vector, accel: Vector, spin_rate: Vector
) -> None:
    """From the motion of the centre of gravity, in body axes."""
    to_base = times(-1.0, (body.cg_pos_b[0], 0.0, body.cg_pos_b[2]))
    base_velocity = plus(velocity, cross(spin, to_base))
    for axis in range(3):
        body.base_vel_b[axis] = base_velocity[axis]
        body.ang_vel_b[axis] = spin[axis]
        body.ang_accel_b[axis] = spin_rate[axis]
    body.vx, body.vy, body.vz = velocity
    body.roll_rate, body.pitch_rate, body.yaw_rate = spin
    body.ax, body.ay, body.az = accel
