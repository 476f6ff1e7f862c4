"""The table of robots, and the kernels between it, MuJoCo's arrays and the body table."""

from math import atan2

import numpy as np

from vdsim_ros.core.attitude import write_attitude
from vdsim_ros.core.bodies import Bodies, Body, Counts, Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.quaternions import axes_from, conjugate, product
from vdsim_ros.core.math.rotation import Quaternion
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import cross, dot, into, minus, out_of, plus, store, times, vector
from vdsim_ros.core.state import CREEP_SPEED, Vector
from vdsim_ros.world.ground.friction import friction

ROBOT = record_of_floats(
    # Parameters
    radius=1,
    half_track=1,
    top_speed=1,
    wheel_friction=1,
    # The command. A limit of 0 leaves it to the motors.
    linear=1,
    angular=1,
    max_accel=1,
    max_turn_accel=1,
    # State
    ramped_linear=1,
    ramped_angular=1,
    cg_vel_w=3,
)
# Where a robot is in the body table and in MuJoCo's arrays. A robot's wheels follow its free joint.
_ADDRESSES = ("row", "body", "qpos", "dof", "servo_dof", "cargo_qpos", "cargo_dof")
PLACES = np.dtype([*((name, "i8") for name in _ADDRESSES), ("feet", "i8", 4)])
NO_CARGO = -1
RUNAWAY_M_S = 1000.0
_LEAST_MU = 1e-5


@kernel
def drive(
    robots: Table,
    places: Table,
    bodies: Bodies,
    grounds: Table,
    ground_data: Floats,
    dt: float,
    qvel: Floats,
    applied: Floats,
    geom_friction: Floats,
) -> None:
    """Sets each servo's speed, each wheel's grip and the outside force, for the next `dt`."""
    for k in range(len(robots)):
        robot, at = robots[k], places[k]
        body = bodies[at.row]
        linear = _ramp(robot.ramped_linear, robot.linear, robot.max_accel * dt)
        angular = _ramp(robot.ramped_angular, robot.angular, robot.max_turn_accel * dt)
        robot.ramped_linear, robot.ramped_angular = linear, angular
        # Both wheels give way alike, which keeps the curve.
        fastest_rim = abs(linear) + abs(angular) * robot.half_track
        share = robot.top_speed / max(fastest_rim, robot.top_speed)
        body.road_mu = 0.0
        for side in range(2):
            y = robot.half_track * (1 - 2 * side)
            qvel[at.servo_dof + side] = share * (linear - angular * y) / robot.radius
            x_w, y_w, _ = plus(vector(body.base_pos_w), times(y, vector(body.base_rot_w[:, 1])))
            mu = friction(grounds[0], ground_data, body, x_w, y_w)
            geom_friction[at.feet[side], 0] = max(robot.wheel_friction * mu, _LEAST_MU)
            body.road_mu += mu / 2
        for axis in range(3):
            applied[at.body, axis] = body.force_w[axis]


@inlined
def _ramp(now: float, wanted: float, most: float) -> float:
    return clamp(wanted, now - most, now + most) if most else wanted


@inlined
def free_joint_quaternion(qpos: Floats, start: int) -> Quaternion:
    """The attitude of the free joint at `start` of MuJoCo's positions, where w comes first."""
    return qpos[start + 4], qpos[start + 5], qpos[start + 6], qpos[start + 3]


@kernel
def read_out(
    robots: Table, places: Table, bodies: Bodies, qpos: Floats, qvel: Floats, dt: float
) -> int:
    """Writes each robot's row. Returns the index of one that has run away, or -1."""
    for k in range(len(robots)):
        at = places[k]
        for dof in (at.dof, at.dof if at.cargo_dof == NO_CARGO else at.cargo_dof):
            if not abs(qvel[dof]) + abs(qvel[dof + 1]) + abs(qvel[dof + 2]) < RUNAWAY_M_S:
                return k
    for k in range(len(robots)):
        robot, at = robots[k], places[k]
        body = bodies[at.row]
        pos, quat = vector(qpos[at.qpos :]), free_joint_quaternion(qpos, at.qpos)
        _write_motion(robot, body, pos, quat, qvel[at.dof :], dt)
        _write_wheels(robot, body, qpos[at.qpos + 7 :], qvel[at.dof + 6 :])
        if at.cargo_qpos != NO_CARGO:
            offset = into(axes_from(quat), minus(vector(qpos[at.cargo_qpos :]), pos))
            store(body.cargo_pos_b, offset)
            cargo_quat_w = free_joint_quaternion(qpos, at.cargo_qpos)
            store(body.cargo_quat_b, product(conjugate(quat), cargo_quat_w))
    return -1


@subroutine
def _write_motion(
    robot: Record, body: Body, pos: Vector, quat: Quaternion, qvel: Floats, dt: float
) -> None:
    axes, cg = axes_from(quat), vector(body.cg_pos_b)
    base_vel, spin = into(axes, vector(qvel)), (qvel[3], qvel[4], qvel[5])
    cg_vel = plus(base_vel, cross(spin, cg))
    cg_vel_w = out_of(axes, cg_vel)
    # Means over the step, as an integrating IMU gives them.
    per_second = 1 / dt if dt else 0.0
    accel = into(axes, times(per_second, minus(cg_vel_w, vector(robot.cg_vel_w))))
    store(body.ang_accel_b, times(per_second, minus(spin, vector(body.ang_vel_b))))
    store(robot.cg_vel_w, cg_vel_w)
    store(body.base_pos_w, pos)
    store(body.base_quat_w, quat)
    store(body.base_vel_b, base_vel)
    store(body.ang_vel_b, spin)
    write_attitude(body, axes)
    body.x, body.y, body.z = plus(pos, out_of(axes, cg))
    body.vx, body.vy, body.vz = cg_vel
    body.roll_rate, body.pitch_rate, body.yaw_rate = spin
    body.ax, body.ay, body.az = accel


@subroutine
def _write_wheels(robot: Record, body: Body, angles: Floats, spins: Floats) -> None:
    for side in range(2):
        body.joint_angle[side] = angles[side]
        body.joint_rate[side] = body.wheel_spin[side] = spins[side]
        ahead = body.base_vel_b[0] - body.yaw_rate * robot.half_track * (1 - 2 * side)
        body.slip_ratio[side] = (spins[side] * robot.radius - ahead) / max(abs(ahead), CREEP_SPEED)
        body.slip_angle[side] = atan2(body.base_vel_b[1], max(abs(ahead), CREEP_SPEED))


@kernel
def read_loads(
    places: Table,
    bodies: Bodies,
    foot_of_geom: Counts,
    geoms: Counts,
    frames: Floats,
    addresses: Counts,
    forces: Floats,
) -> None:
    """Writes the floor's force on each wheel and caster. `foot_of_geom` counts four a robot."""
    for at in places:
        body = bodies[at.row]
        for foot in range(4):
            body.Fx[foot] = body.Fy[foot] = body.Fz[foot] = 0.0
    for contact in range(len(geoms)):
        is_on_floor = geoms[contact, 0] == 0 and geoms[contact, 1] < len(foot_of_geom)
        index, foot = divmod(foot_of_geom[geoms[contact, 1]] if is_on_floor else -1, 4)
        if index >= 0 and addresses[contact] >= 0:
            body = bodies[places[index].row]
            body.Fz[foot] += forces[addresses[contact]]
            for tangent in range(1, 3 if foot < 2 else 1):
                direction = vector(frames[contact, 3 * tangent :])
                force = times(forces[addresses[contact] + tangent], direction)
                body.Fx[foot] += dot(force, vector(body.base_rot_w[:, 0]))
                body.Fy[foot] += dot(force, vector(body.base_rot_w[:, 1]))
