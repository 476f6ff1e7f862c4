"""Writes a car's pose into its row of the body table, or marks it as diverged."""

from math import isfinite, nan

from vdsim_ros.core.attitude import write_attitude
from vdsim_ros.core.bodies import Body, Floats, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import quaternion_from
from vdsim_ros.core.math.vectors import cross, moved, plus, times
from vdsim_ros.core.state import STATE_WIDTH, Vector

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
def write_diverged(body: Body, flat_body: Floats) -> None:
    """The state becomes NaN, and the body stands where it last was sound."""
    for column in range(STATE_WIDTH):
        flat_body[column] = nan
    for axis in range(3):
        body.base_vel_b[axis] = body.ang_vel_b[axis] = body.ang_accel_b[axis] = 0.0
    for joint in range(len(body.joint_rate)):
        body.joint_rate[joint] = 0.0
    body.diverged = 1.0


@subroutine
def write_pose(body: Body, cg_w: Vector, forward: Vector, left: Vector, up: Vector) -> None:
    """Writes the pose, from the centre of gravity and the body's axes, all in the world."""
    base_w = moved(moved(cg_w, -body.cg_pos_b[0], forward), -body.cg_pos_b[2], up)
    body.base_pos_w[0], body.base_pos_w[1], body.base_pos_w[2] = base_w
    body.x, body.y, body.z = cg_w
    quat = body.base_quat_w
    quat[0], quat[1], quat[2], quat[3] = quaternion_from((forward, left, up))
    write_attitude(body, (forward, left, up))


@subroutine
def write_rates(
    body: Body, velocity: Vector, spin: Vector, accel: Vector, spin_rate: Vector
) -> None:
    """Writes velocities and accelerations, from those of the centre of gravity in body axes."""
    to_base = times(-1.0, (body.cg_pos_b[0], 0.0, body.cg_pos_b[2]))
    base_velocity = plus(velocity, cross(spin, to_base))
    for axis in range(3):
        body.base_vel_b[axis] = base_velocity[axis]
        body.ang_vel_b[axis] = spin[axis]
        body.ang_accel_b[axis] = spin_rate[axis]
        body.impact_accel_b[axis] = body.impact_ang_accel_b[axis] = 0.0
    body.vx, body.vy, body.vz = velocity
    body.roll_rate, body.pitch_rate, body.yaw_rate = spin
    body.ax, body.ay, body.az = accel
