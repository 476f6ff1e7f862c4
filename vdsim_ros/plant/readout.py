"""Copies a planar car from its lane into its row of the body table."""

from math import asin, atan2, copysign, hypot, isfinite, nan, pi, sqrt

from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.state import CREEP_SPEED, STATE_WIDTH
from vdsim_ros.core.trig import atan
from vdsim_ros.plant.planar import COS, SIN, VX, VY, YAW_RATE, X, Y

_DIVERGED_SPEED = 1e4
# Below this, the direction of a wheel's motion is only rounding.
_AT_REST_SPEED = 1e-3


@inlined
def is_sound(block: Record, i: int) -> bool:
    """Whether the car's state is still that of a car."""
    now, spin = block.chassis.motion.now, block.driveline.spin.now
    rest = now[X, i] + now[Y, i] + now[COS, i] + spin[0, i] + spin[1, i] + spin[2, i] + spin[3, i]
    speeds = abs(now[VX, i]) + abs(now[VY, i]) + abs(now[YAW_RATE, i])
    return bool(speeds < _DIVERGED_SPEED and isfinite(rest))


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
def write_pose(chassis: Record, i: int, road: Record, body: Record) -> None:
    """Position, attitude and their rates."""
    now, rot = chassis.motion.now, body.base_rot_w
    c, s = now[COS, i], now[SIN, i]
    behind = chassis.wheel_x[2, i]
    for axis in range(3):
        along, across, up = road.rot_w[axis, 0], road.rot_w[axis, 1], road.rot_w[axis, 2]
        rot[axis, 0] = along * c + across * s
        rot[axis, 1] = across * c - along * s
        rot[axis, 2] = up
        body.base_pos_w[axis] = along * now[X, i] + across * now[Y, i] + behind * rot[axis, 0]
    ahead, height = -behind, chassis.cg_height[i]
    body.cg_pos_b[0], body.cg_pos_b[2] = ahead, height
    body.x = body.base_pos_w[0] + ahead * rot[0, 0] + height * rot[0, 2]
    body.y = body.base_pos_w[1] + ahead * rot[1, 0] + height * rot[1, 2]
    body.z = body.base_pos_w[2] + ahead * rot[2, 0] + height * rot[2, 2]
    _write_quaternion(road.quat_w, c, s, body.base_quat_w)
    # The body's lean on its springs is an estimate; it shows here and moves no frame.
    body.roll = atan2(rot[2, 1], rot[2, 2]) + chassis.roll_gain[i] * chassis.felt_ay[i]
    body.pitch = chassis.pitch_gain[i] * chassis.felt_ax[i] - asin(rot[2, 0])
    yaw = atan2(rot[1, 0], rot[0, 0])
    body.yaw = pi if yaw == -pi else yaw

    body.vx = body.base_vel_b[0] = now[VX, i]
    body.vy = now[VY, i]
    body.base_vel_b[1] = now[VY, i] + now[YAW_RATE, i] * behind
    body.yaw_rate = body.ang_vel_b[2] = now[YAW_RATE, i]
    body.ang_accel_b[2] = chassis.motion.rate[YAW_RATE, i]
    body.ax, body.ay = chassis.ax[i], chassis.ay[i]


@inlined
def _write_quaternion(road: Floats, c: float, s: float, out: Floats) -> None:
    """The road's attitude, then a turn about its normal by the angle with this cosine and sine."""
    # The larger half-angle term comes from the root, so that neither loses digits.
    larger = sqrt((1.0 + abs(c)) / 2)
    smaller = s / (2 * larger)
    w, z = (larger, smaller) if c >= 0 else (abs(smaller), copysign(larger, s))
    out[0] = road[0] * w + road[1] * z
    out[1] = road[1] * w - road[0] * z
    out[2] = road[2] * w + road[3] * z
    out[3] = road[3] * w - road[2] * z


@subroutine
def write_wheels(block: Record, i: int, body: Record, dt: float) -> None:
    """Spins, slips and forces."""
    tires, line = block.tires, block.driveline
    for w in range(4):
        spin = line.spin.now[w, i]
        body.joint_angle[w] += dt * (body.joint_rate[w] + spin) / 2
        body.wheel_spin[w] = body.joint_rate[w] = spin
        body.Fz[w] = tires.load[w, i]
        body.Fx[w] = block.chassis.fx[w, i]
        body.Fy[w] = block.chassis.fy[w, i]
        vx, vy = tires.vx[w, i], tires.vy[w, i]
        body.slip_ratio[w] = tires.slip_speed[w, i] / max(abs(vx), CREEP_SPEED)
        if vx > _AT_REST_SPEED:
            body.slip_angle[w] = atan(vy / vx)
        else:
            body.slip_angle[w] = atan2(vy, vx) if hypot(vx, vy) > _AT_REST_SPEED else 0.0
    mu = tires.road_mu
    body.road_mu = (mu[0, i] + mu[1, i] + mu[2, i] + mu[3, i]) / 4
    body.wheel_radius = line.radius[i]
    body.steer_applied = block.steering.angle[i]
    body.rack_torque = (tires.moment[0, i] + tires.moment[1, i]) / block.steering.ratio[i]
    body.throttle_applied, body.brake_applied = body.throttle_in, body.brake_in
