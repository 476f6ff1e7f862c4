"""Agents as rigid bodies, which can go through their last step again."""

import numpy as np

from vdsim_ros.agents.car.dynamics.masses import sprung_body
from vdsim_ros.core.bodies import Bodies, Body, Floats, Indices, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.quaternions import (
    axes_from,
    conjugate,
    product,
    quaternion,
    quaternion_of,
    rotation_vector,
)
from vdsim_ros.core.math.vectors import (
    ZERO,
    axes_of,
    cross,
    dot,
    into,
    length,
    minus,
    moved,
    out_of,
    store,
    times,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.scene.vdsim.parameters import VehicleParams

# A body has three motions. VELOCITY is that of its state at the step's end. PATH leads it through
# the step, and differs by half of the step's acceleration. SHIFT is a displacement that frees it of
# overlaps, and so adds no speed.
VELOCITY, PATH, SHIFT = range(3)
LINEAR, ANGULAR = range(2)
# An agent whose way is this much faster than its velocity has been put elsewhere.
_JUMP_M_S = 50.0

RIGID_BODY = record_of_floats(
    # Parameters, which are zero for an agent that yields to nothing
    inverse_mass=(6, 6),  # about the centre of gravity, in the body's axes
    friction=1,
    restitution=1,
    radius=1,  # of any agent: from its centre of gravity, around all its parts
    # The pose of the centre of gravity: at the step's start, and then on the way through it
    pos_w=3,
    quat_w=4,
    start_velocity_w=3,
    # Work
    motion_w=(3, 2, 3),
    reach=1,  # how far it may move before its surroundings are searched again
    is_struck=1,
)


def inverse_mass(car: VehicleParams, *, is_sprung: bool) -> Floats:
    """From an impulse and its moment about the centre of gravity, to the changes of velocity."""
    if not is_sprung:
        return np.diag([1 / car.mass, 1 / car.mass, 0, 0, 0, 1 / car.inertia_diag[2]])
    body = sprung_body(car)
    points = np.vstack([np.zeros(3), body.hubs]) - body.car_cg
    levers = np.cross(np.eye(3), points[:, None]).transpose(0, 2, 1)
    velocities = np.concatenate([np.broadcast_to(np.eye(3), levers.shape), levers], axis=2)
    # The wheels slide along z, so an impact does not carry them with it that way.
    masses = np.array([[body.mass] * 3, *([mass, mass, 0] for mass in car.unsprung_mass)])
    matrix = np.einsum("pai,pa,paj->ij", velocities, masses, velocities)
    return np.linalg.inv(matrix + np.diag([0, 0, 0, *body.inertia]))


@inlined
def yields(rigid: Record) -> bool:
    """Whether an impulse moves it."""
    return bool(rigid.inverse_mass[0, 0] > 0)


@inlined
def motion_of(rigid: Record, motion: int) -> tuple[Vector, Vector]:
    """The linear and the angular part of one of its motions."""
    return vector(rigid.motion_w[motion, LINEAR]), vector(rigid.motion_w[motion, ANGULAR])


@inlined
def fastest_speed(rigid: Record) -> float:
    """No point of the body is faster along its path."""
    linear, angular = motion_of(rigid, PATH)
    return float(length(linear) + length(angular) * rigid.radius)


@inlined
def velocity_w(body: Body) -> tuple[Vector, Vector]:
    """That of the centre of gravity, and the angular one."""
    axes, spin = axes_of(body.base_rot_w), vector(body.ang_vel_b)
    return out_of(axes, (body.vx, body.vy, body.vz)), out_of(axes, spin)


@kernel
def note_poses(rigids: Table, rows: Indices, bodies: Bodies) -> None:
    """Keeps where the agents begin their step."""
    for row in rows:
        body = bodies[row]
        store(rigids[row].pos_w, (body.x, body.y, body.z))
        store(rigids[row].quat_w, quaternion(body.base_quat_w))
        store(rigids[row].start_velocity_w, velocity_w(body)[0])


@kernel
def note_sizes(rigids: Table, rows: Indices, bodies: Bodies, hulls: Table) -> None:
    """Gives the agents their radii."""
    for row in rows:
        from_cg = minus(vector(hulls[row].pos), vector(bodies[row].cg_pos_b))
        rigids[row].radius = length(from_cg) + length(vector(hulls[row].half_size))


@subroutine
def rewind(rigid: Record, body: Body, dt: float) -> None:
    """Gives it the motions of the step that it has just taken, from where that began."""
    end, attitude = (body.x, body.y, body.z), quaternion(body.base_quat_w)
    turn = rotation_vector(product(attitude, conjugate(quaternion(rigid.quat_w))))
    path = times(1 / dt, minus(end, vector(rigid.pos_w))), times(1 / dt, turn)
    velocity = velocity_w(body)
    if not yields(rigid):
        if not length(minus(path[0], velocity[0])) < _JUMP_M_S:
            path = velocity
            store(rigid.pos_w, moved(end, -dt, velocity[0]))
            store(rigid.quat_w, product(quaternion_of(times(-dt, velocity[1])), attitude))
        # A plug-in need not say how fast its agent is.
        velocity = path
    for part in range(2):
        store(rigid.motion_w[VELOCITY, part], velocity[part])
        store(rigid.motion_w[PATH, part], path[part])
    rigid.is_struck = 0.0


@subroutine
def move(rigid: Record, motion: int, seconds: float) -> None:
    """Moves and turns it evenly."""
    linear, angular = motion_of(rigid, motion)
    store(rigid.pos_w, moved(vector(rigid.pos_w), seconds, linear))
    store(rigid.quat_w, product(quaternion_of(times(seconds, angular)), quaternion(rigid.quat_w)))


@subroutine
def write_response(rigid: Record, point: Vector, direction: Vector, out: Floats) -> float:
    """Writes a unit impulse at a point with its moment, and then the motion that it causes.

    Returns the speed that it gives that point along its own direction.
    """
    axes = axes_from(quaternion(rigid.quat_w))
    load = (direction, cross(minus(point, vector(rigid.pos_w)), direction))
    local = into(axes, load[0]) + into(axes, load[1])
    speed = 0.0
    for part in range(2):
        change = ZERO
        for k in range(6):
            change = moved(change, local[k], vector(rigid.inverse_mass[k, 3 * part :]))
        change = out_of(axes, change)
        store(out[0, part], load[part])
        store(out[1, part], change)
        speed += dot(load[part], change)
    return speed


@subroutine
def write_impact(rigid: Record, body: Body, impact: Record, dt: float) -> None:
    """How its pose and its velocity differ from those at which its own step has ended."""
    turned = product(quaternion(rigid.quat_w), conjugate(quaternion(body.base_quat_w)))
    now, before = motion_of(rigid, VELOCITY), velocity_w(body)
    store(impact.shift_w, minus(vector(rigid.pos_w), (body.x, body.y, body.z)))
    store(impact.turn_w, rotation_vector(turned))
    store(impact.velocity_w, minus(now[0], before[0]))
    store(impact.spin_w, minus(now[1], before[1]))
    mean_accel = times(1 / dt, minus(before[0], vector(rigid.start_velocity_w)))
    last_accel = out_of(axes_of(body.base_rot_w), (body.ax, body.ay, body.az))
    store(impact.accel_w, minus(mean_accel, last_accel))
    impact.is_due = 1.0
