"""The chassis of L3 to L5: a free body, and four point masses that slide along its z axis.

Vectors are in body axes and from the sprung body's own centre of gravity, unless they end in _w.
Forces and velocities share their lever arms, so the equations neither make nor lose energy.
"""

from math import cos, sqrt

from vdsim_ros.agents.car.dynamics.wheels import set_contact_velocity
from vdsim_ros.agents.car.lanes import get, integrated, lane_record, put, to_local, to_world
from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import axes_from, product, quaternion_of
from vdsim_ros.core.math.vectors import (
    ZERO,
    cross,
    dot,
    into,
    minus,
    moved,
    out_of,
    plus,
    times,
    vector,
)
from vdsim_ros.core.state import GRAVITY, Vector

# First rows of the motion state. A wheel's travel is its rise from rest.
POSITION_W, QUATERNION, DRIVEN, TRAVEL, VELOCITY_W, SPIN, TRAVEL_RATE = 0, 3, 7, 8, 12, 15, 18
STATES = 22
# L3 and L4 cannot overturn: past this tilt from the road, a moment holds them as outriggers would.
_OUTRIGGER_COS = cos(0.35)
_OUTRIGGER_DAMPING_S = 1.0
# A stop's damping sets in over this compression, so that its force does not jump [m].
_SOFT_START_M = 0.005

# Fields of 12 rows hold a vector for each wheel.
CHASSIS = lane_record(
    # Parameters
    mass=1,
    body_mass=1,
    inertia=3,
    car_cg=3,
    wheel_mass=4,
    rest_hub=12,
    radius=1,
    preload=4,
    spring=4,
    damper=4,
    bar=2,  # N per metre of difference in travel
    tire_spring=4,
    rest_sink=4,
    stop_spring=1,
    stop_damper=4,
    bump_travel=1,
    droop_travel=1,
    rim_sink=1,
    outrigger=1,
    scrub=4,  # the contact point's way to the left per travel, which sets the roll centre
    anti=2,  # jacking of a front wheel per longitudinal force; braking, then driving
    drag=1,  # these three per (m/s)^2
    downforce=1,
    air_moment=3,
    camber_per_lean=2,
    tables=2,  # where each axle's toe and camber start, or -1
    # Input for the step: the outside force on `car_cg`
    force_w=3,
    # Held for a substep: the plane under each wheel is where normal . point = level
    normal_w=12,
    level_w=4,
    jacking=1,
    # State
    motion=integrated(STATES),
    # Work
    axes_w=9,
    velocity=3,
    normal=12,
    ahead=12,
    to_contact=12,  # from the hub
    strut=4,  # pushes the body up and the wheel down
    free_lift=4,  # the wheel's upward acceleration
    force=3,
    moment=3,
    # Outputs
    fx=4,
    fy=4,
    felt_accel=3,  # without gravity
)


@inlined
def hub(chassis: Record, w: int, i: int) -> Vector:
    """A wheel's centre."""
    x, y, z = get(chassis.rest_hub, 3 * w, i)
    return x, y, z + chassis.motion.now[TRAVEL + w, i]


@inlined
def point_w(chassis: Record, i: int, point: Vector) -> Vector:
    """The position of a point of the body, in the world."""
    return plus(get(chassis.motion.now, POSITION_W, i), to_world(chassis.axes_w, i, point))


@inlined
def velocity_of(chassis: Record, i: int, point: Vector) -> Vector:
    """The velocity of a point of the body, in body axes."""
    return plus(get(chassis.velocity, 0, i), cross(get(chassis.motion.now, SPIN, i), point))


@inlined
def stop_force(spring: float, damper: float, depth: float, rate: float) -> float:
    """The force of a spring and a damper that only push."""
    return max(spring * depth + damper * min(depth / _SOFT_START_M, 1.0) * rate, 0.0) * (depth > 0)


@subroutine
def update_frame(chassis: Record, count: int) -> None:
    """The body's axes and its velocity in them."""
    now, axes = chassis.motion.now, chassis.axes_w
    for i in range(count):
        (x, y, z), w = get(now, QUATERNION, i), now[QUATERNION + 3, i]
        s = 2.0 / (x * x + y * y + z * z + w * w)
        put(axes, 0, i, (1.0 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)))
        put(axes, 3, i, (s * (x * y - z * w), 1.0 - s * (x * x + z * z), s * (y * z + x * w)))
        put(axes, 6, i, (s * (x * z + y * w), s * (y * z - x * w), 1.0 - s * (x * x + y * y)))
        put(chassis.velocity, 0, i, to_local(axes, i, get(now, VELOCITY_W, i)))


@subroutine
def update_contacts(block: Record, count: int) -> None:
    """Each wheel is a disc on its plane: the tire's load, and what it sees of the motion."""
    chassis, now = block.chassis, block.chassis.motion.now
    for w in range(4):
        for i in range(count):
            normal_w, centre = get(chassis.normal_w, 3 * w, i), hub(chassis, w, i)
            normal = to_local(chassis.axes_w, i, normal_w)
            height = dot(normal_w, get(now, POSITION_W, i)) - chassis.level_w[w, i]
            upright = sqrt(normal[0] * normal[0] + normal[2] * normal[2] + 1e-18)
            ahead = (normal[2] / upright, 0.0, -normal[0] / upright)
            sink = chassis.radius[i] * upright - (height + dot(normal, centre))
            sink = max(sink, -chassis.rest_sink[w, i])
            to_contact = moved(times(chassis.radius[i], (ahead[2], 0.0, -ahead[0])), sink, normal)

            rate = now[TRAVEL_RATE + w, i]
            velocity = plus(velocity_of(chassis, i, plus(centre, to_contact)), (0.0, 0.0, rate))
            diving = now[TRAVEL_RATE, i] + now[TRAVEL_RATE + 1, i]
            diving -= now[TRAVEL_RATE + 2, i] + now[TRAVEL_RATE + 3, i]
            along = dot(velocity, ahead) + chassis.jacking[i] * diving
            across = dot(velocity, cross(normal, ahead)) + chassis.scrub[w, i] * rate
            set_contact_velocity(block, w, i, along, across)

            on_rim = stop_force(
                chassis.stop_spring[i],
                chassis.stop_damper[w, i],
                sink - chassis.rim_sink[i],
                -dot(velocity, normal),
            )
            on_tire = chassis.tire_spring[w, i] * (chassis.rest_sink[w, i] + sink)
            block.tires.load[w, i] = on_tire + on_rim
            put(chassis.normal, 3 * w, i, normal)
            put(chassis.ahead, 3 * w, i, ahead)
            put(chassis.to_contact, 3 * w, i, to_contact)


@subroutine
def update_struts(chassis: Record, count: int) -> None:
    """Springs, dampers, bars and stops, less what the links carry of the tire forces."""
    now, fx = chassis.motion.now, chassis.fx
    for w in range(4):
        end = 1.0 if w < 2 else -1.0
        for i in range(count):
            travel, rate = now[TRAVEL + w, i], now[TRAVEL_RATE + w, i]
            spring, damper = chassis.stop_spring[i], chassis.stop_damper[w, i]
            force = chassis.preload[w, i] + chassis.spring[w, i] * travel
            force += chassis.damper[w, i] * rate
            force += chassis.bar[w // 2, i] * (travel - now[TRAVEL + (w ^ 1), i])
            force += stop_force(spring, damper, travel - chassis.bump_travel[i], rate)
            force -= stop_force(spring, damper, -travel - chassis.droop_travel[i], -rate)
            force -= chassis.scrub[w, i] * chassis.fy[w, i]
            force -= end * chassis.jacking[i] * ((fx[0, i] + fx[1, i]) + (fx[2, i] + fx[3, i]))
            chassis.strut[w, i] = force


@subroutine
def sum_loads(block: Record, count: int) -> None:
    """The force and the moment on the body, with the inertial terms that need no acceleration."""
    chassis, tires, line = block.chassis, block.tires, block.driveline
    now = chassis.motion.now
    for i in range(count):
        vx, spin, inertia = chassis.velocity[0, i], get(now, SPIN, i), get(chassis.inertia, 0, i)
        air = (-chassis.drag[i] * vx * abs(vx), 0.0, -chassis.downforce[i] * vx * vx)
        momentum = (inertia[0] * spin[0], inertia[1] * spin[1], inertia[2] * spin[2])
        moment = plus(cross(momentum, spin), _outrigger_moment(chassis, i))
        put(chassis.force, 0, i, air)
        put(chassis.moment, 0, i, moved(moment, vx * vx, get(chassis.air_moment, 0, i)))
    for w in range(4):
        for i in range(count):
            normal, ahead = get(chassis.normal, 3 * w, i), get(chassis.ahead, 3 * w, i)
            road = moved(times(tires.load[w, i], normal), chassis.fx[w, i], ahead)
            road = moved(road, chassis.fy[w, i], cross(normal, ahead))
            moment = cross(get(chassis.to_contact, 3 * w, i), road)
            moment = moved(moment, tires.moment[w, i], normal)
            moment = moved(moment, tires.load[w, i] * tires.overturning_arm[w, i], ahead)

            spin, rolling = get(now, SPIN, i), line.spin.now[w, i]
            rotor = (rolling * spin[2], -line.spin.rate[w, i], -rolling * spin[0])
            moment = moved(moment, line.wheel_inertia[w, i], rotor)

            centre, mass, strut = hub(chassis, w, i), chassis.wheel_mass[w, i], chassis.strut[w, i]
            swing = cross(spin, plus(cross(spin, centre), (0.0, 0.0, 2 * now[TRAVEL_RATE + w, i])))
            on_body = (road[0] - mass * swing[0], road[1] - mass * swing[1], strut)
            chassis.free_lift[w, i] = (road[2] - strut) / mass - swing[2]
            add_load(chassis, i, centre, on_body, moment)
    for i in range(count):
        if get(chassis.force_w, 0, i) != ZERO:
            outside = to_local(chassis.axes_w, i, get(chassis.force_w, 0, i))
            add_load(chassis, i, get(chassis.car_cg, 0, i), outside, ZERO)


@inlined
def add_load(chassis: Record, i: int, point: Vector, force: Vector, moment: Vector) -> None:
    """Adds a force at a point, and a moment, to what acts on the body."""
    put(chassis.force, 0, i, plus(get(chassis.force, 0, i), force))
    put(chassis.moment, 0, i, plus(get(chassis.moment, 0, i), plus(cross(point, force), moment)))


@inlined
def _outrigger_moment(chassis: Record, i: int) -> Vector:
    up = times(0.5, plus(get(chassis.normal, 0, i), get(chassis.normal, 9, i)))
    tipping = (up[1], -up[0], 0.0)
    damped = max(1.0 + _OUTRIGGER_DAMPING_S * dot(tipping, get(chassis.motion.now, SPIN, i)), 0.0)
    return times(-chassis.outrigger[i] * max(_OUTRIGGER_COS - up[2], 0.0) * damped, tipping)


@subroutine
def update_motion_rates(chassis: Record, count: int) -> None:
    """Solves for the accelerations. The wheels add their mass to the body's, except along z."""
    now, rate = chassis.motion.now, chassis.motion.rate
    for i in range(count):
        spin_rate, accel = _accelerations(chassis, i)
        put(rate, SPIN, i, spin_rate)
        put(chassis.felt_accel, 0, i, accel)
    for i in range(count):
        accel_w = to_world(chassis.axes_w, i, get(chassis.felt_accel, 0, i))
        put(rate, VELOCITY_W, i, plus(accel_w, (0.0, 0.0, -GRAVITY)))
        put(rate, POSITION_W, i, get(now, VELOCITY_W, i))
        axis, half_spin = get(now, QUATERNION, i), times(0.5, get(now, SPIN, i))
        put(rate, QUATERNION, i, moved(cross(axis, half_spin), now[QUATERNION + 3, i], half_spin))
        rate[QUATERNION + 3, i] = -dot(axis, half_spin)
        rate[DRIVEN, i] = chassis.velocity[0, i]
    for w in range(4):
        for i in range(count):
            carried = cross(get(rate, SPIN, i), hub(chassis, w, i))[2] + chassis.felt_accel[2, i]
            rate[TRAVEL + w, i] = now[TRAVEL_RATE + w, i]
            rate[TRAVEL_RATE + w, i] = chassis.free_lift[w, i] - carried


@inlined
def _accelerations(chassis: Record, i: int) -> tuple[Vector, Vector]:
    """The angular and linear accelerations. About the car's centre of gravity x and y drop out."""
    first = by_height = ZERO
    yaw = chassis.inertia[2, i]
    for w in range(4):
        centre, mass = hub(chassis, w, i), chassis.wheel_mass[w, i]
        first = moved(first, mass, centre)
        by_height = moved(by_height, mass * centre[2], centre)
        yaw += mass * (centre[0] * centre[0] + centre[1] * centre[1])
    cg = times(1.0 / chassis.mass[i], first)
    xz, yz, zz = moved(by_height, -first[2], cg)
    yaw -= first[0] * cg[0] + first[1] * cg[1]
    per_roll, per_pitch = 1.0 / (chassis.inertia[0, i] + zz), 1.0 / (chassis.inertia[1, i] + zz)
    fx, fy, fz = get(chassis.force, 0, i)
    mx, my, mz = plus(get(chassis.moment, 0, i), cross((fx, fy, 0.0), cg))
    about_z = mz + xz * per_roll * mx + yz * per_pitch * my
    about_z /= yaw - xz * xz * per_roll - yz * yz * per_pitch
    spin_rate = ((mx + xz * about_z) * per_roll, (my + yz * about_z) * per_pitch, about_z)
    swing = cross(spin_rate, cg)
    mass = chassis.mass[i]
    return spin_rate, (fx / mass - swing[0], fy / mass - swing[1], fz / chassis.body_mass[i])


@subroutine
def apply_impact(chassis: Record, i: int, impact: Record) -> None:
    """Changes the body's pose and velocity at `car_cg`. The wheels keep their own along its z."""
    now, cg, old_axes = chassis.motion.now, get(chassis.car_cg, 0, i), chassis.axes_w
    cg_w = plus(point_w(chassis, i, cg), vector(impact.shift_w))
    velocity_w = plus(to_world(old_axes, i, velocity_of(chassis, i, cg)), vector(impact.velocity_w))
    spin_w = plus(to_world(old_axes, i, get(now, SPIN, i)), vector(impact.spin_w))
    attitude = (*get(now, QUATERNION, i), now[QUATERNION + 3, i])
    attitude = product(quaternion_of(vector(impact.turn_w)), attitude)
    axes = axes_from(attitude)
    velocity_w = minus(velocity_w, cross(spin_w, out_of(axes, cg)))
    put(now, POSITION_W, i, minus(cg_w, out_of(axes, cg)))
    put(now, VELOCITY_W, i, velocity_w)
    put(now, SPIN, i, into(axes, spin_w))
    put(chassis.velocity, 0, i, into(axes, velocity_w))
    now[DRIVEN, i] += dot(axes[0], vector(impact.shift_w))
    for k in range(3):
        put(chassis.axes_w, 3 * k, i, axes[k])
    for k in range(4):
        now[QUATERNION + k, i] = attitude[k]
        swing_w = cross(vector(impact.spin_w), out_of(axes, minus(hub(chassis, k, i), cg)))
        now[TRAVEL_RATE + k, i] -= dot(axes[2], plus(vector(impact.velocity_w), swing_w))
    for row in range(STATES):
        chassis.motion.start[row, i] = now[row, i]


@subroutine
def normalise_attitude(chassis: Record, count: int) -> None:
    """Takes out the integrator's drift in the quaternion's length."""
    now, start = chassis.motion.now, chassis.motion.start
    for i in range(count):
        axis = get(now, QUATERNION, i)
        size = sqrt(dot(axis, axis) + now[QUATERNION + 3, i] ** 2)
        for row in range(QUATERNION, QUATERNION + 4):
            now[row, i] = start[row, i] = now[row, i] / size
