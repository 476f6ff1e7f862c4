"""The chassis of L1 and L2: a rigid body in the road's plane, with quasi-static load transfer.

L1 is the same body with its wheels on the centre line and no roll.
"""

from math import cos, sin, sqrt

from vdsim_ros.agents.car.dynamics.wheels import set_contact_velocity
from vdsim_ros.agents.car.lanes import fill, get, integrated, lane_record, put, to_local
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Body, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import ZERO, dot, moved, vector
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.vdsim.aero import air_loads
from vdsim_ros.scene.vdsim.parameters import VehicleParams

# Rows of the motion state. Position and heading are in the road frame, velocities in body axes.
X, Y, COS, SIN, VX, VY, YAW_RATE = range(7)
_MAX_GRAVITY_SOFTENING = 0.8

CHASSIS = lane_record(
    # Parameters; positions are from the centre of gravity
    mass=1,
    yaw_inertia=1,
    cg_height=1,
    wheel_x=4,
    wheel_y=4,
    half_track=2,
    drag=1,  # N per (m/s)^2
    downforce=2,  # on one wheel of each axle, N per (m/s)^2
    air_transfer=2,  # from left to right, N per (m/s)^2
    air_yaw=1,  # N m per (m/s)^2
    corner_mass=2,
    pitch_transfer=1,  # N per m/s^2, from each front wheel to the rear
    roll_transfer=2,  # N per m/s^2, from left to right
    pitch_gain=1,  # rad per m/s^2
    roll_gain=1,
    # The road's plane under the car
    origin_w=3,
    axes_w=9,
    gravity=3,  # along the plane's x and y, and into it, with what the road's curvature adds
    tilt_rate=2,  # about the body's x and y
    az=1,
    # Input for the step: `gravity` plus the outside force per mass
    applied_accel=3,
    # State
    motion=integrated(7),
    is_skidding=1,  # at K, from an impact until both axles roll again
    # Outputs, in body axes; `felt` accelerations leave `applied_accel` out
    fx=4,
    fy=4,
    felt_ax=1,
    felt_ay=1,
    ax=1,
    ay=1,
)


@inlined
def read_force(chassis: Record, i: int, body: Body) -> None:
    """Holds the outside force for a step. On the centre of gravity it acts just as gravity does."""
    accel = get(chassis.gravity, 0, i)
    if vector(body.force_w) != ZERO:
        x, y, up = to_local(chassis.axes_w, i, vector(body.force_w))
        accel = moved(accel, 1.0 / chassis.mass[i], (x, y, -up))
    put(chassis.applied_accel, 0, i, accel)


@subroutine
def update_loads(chassis: Record, tires: Record, count: int) -> None:
    """Wheel loads from the last substep's accelerations. A lifted wheel's load is not lost."""
    for i in range(count):
        speed_squared = chassis.motion.now[VX, i] * chassis.motion.now[VX, i]
        down, ay = chassis.applied_accel[2, i], chassis.felt_ay[i]
        front = chassis.corner_mass[0, i] * down + chassis.downforce[0, i] * speed_squared
        rear = chassis.corner_mass[1, i] * down + chassis.downforce[1, i] * speed_squared
        front, rear = max(front, 0.0), max(rear, 0.0)
        to_rear = clamp(chassis.pitch_transfer[i] * chassis.felt_ax[i], -rear, front)
        front -= to_rear
        rear += to_rear
        wanted = chassis.roll_transfer[0, i] * ay + chassis.air_transfer[0, i] * speed_squared
        front_to_right = clamp(wanted, -front, front)
        wanted = chassis.roll_transfer[1, i] * ay + chassis.air_transfer[1, i] * speed_squared
        rear_to_right = clamp(wanted, -rear, rear)
        tires.load[0, i] = front - front_to_right
        tires.load[1, i] = front + front_to_right
        tires.load[2, i] = rear - rear_to_right
        tires.load[3, i] = rear + rear_to_right


@subroutine
def update_wheel_velocities(block: Record, count: int) -> None:
    """What each tire sees of the body's motion."""
    chassis, now = block.chassis, block.chassis.motion.now
    for w in range(4):
        for i in range(count):
            vx_b = now[VX, i] - now[YAW_RATE, i] * chassis.wheel_y[w, i]
            vy_b = now[VY, i] + now[YAW_RATE, i] * chassis.wheel_x[w, i]
            set_contact_velocity(block, w, i, vx_b, vy_b)


@subroutine
def update_motion_rates(chassis: Record, tires: Record, count: int) -> None:
    """The rates of the motion state, by the Newton-Euler equations."""
    now, rate = chassis.motion.now, chassis.motion.rate
    fx, fy, mz = chassis.fx, chassis.fy, tires.moment
    for i in range(count):
        # Summed by axle, so that a mirrored manoeuvre gives mirrored bits.
        drag = chassis.drag[i] * now[VX, i] * abs(now[VX, i])
        front_fy, rear_fy = fy[0, i] + fy[1, i], fy[2, i] + fy[3, i]
        pull = (fx[0, i] + fx[1, i]) + (fx[2, i] + fx[3, i])
        chassis.felt_ax[i] = (pull - drag) / chassis.mass[i]
        chassis.felt_ay[i] = (front_fy + rear_fy) / chassis.mass[i]
        moment = chassis.wheel_x[0, i] * front_fy + chassis.wheel_x[2, i] * rear_fy
        moment += chassis.wheel_y[0, i] * (fx[1, i] - fx[0, i])
        moment += chassis.wheel_y[2, i] * (fx[3, i] - fx[2, i])
        moment += (mz[0, i] + mz[1, i]) + (mz[2, i] + mz[3, i])
        moment += chassis.air_yaw[i] * now[VX, i] * abs(now[VX, i])
        rate[YAW_RATE, i] = moment / chassis.yaw_inertia[i]
    for i in range(count):
        applied_x, applied_y, _ = get(chassis.applied_accel, 0, i)
        c, s, vx, vy, yaw_rate = now[COS, i], now[SIN, i], now[VX, i], now[VY, i], now[YAW_RATE, i]
        chassis.ax[i] = ax = chassis.felt_ax[i] + (applied_x * c + applied_y * s)
        chassis.ay[i] = ay = chassis.felt_ay[i] + (applied_y * c - applied_x * s)
        rate[VX, i] = ax + vy * yaw_rate
        rate[VY, i] = ay - vx * yaw_rate
        rate[X, i] = vx * c - vy * s
        rate[Y, i] = vx * s + vy * c
        rate[COS, i] = -yaw_rate * s
        rate[SIN, i] = yaw_rate * c


@subroutine
def normalise_heading(chassis: Record, count: int) -> None:
    """Takes the drift out of the heading's vector, which spares each stage a sine and a cosine."""
    now, start = chassis.motion.now, chassis.motion.start
    for i in range(count):
        length = sqrt(now[COS, i] * now[COS, i] + now[SIN, i] * now[SIN, i])
        now[COS, i] = start[COS, i] = now[COS, i] / length
        now[SIN, i] = start[SIN, i] = now[SIN, i] / length


@subroutine
def apply_impact(chassis: Record, i: int, impact: Record) -> None:
    """Takes in what lies in the road's plane of an impact."""
    now, axes = chassis.motion.now, chassis.axes_w
    dx, dy, _ = to_local(axes, i, vector(impact.shift_w))
    dvx, dvy, _ = to_local(axes, i, vector(impact.velocity_w))
    turn, up = to_local(axes, i, vector(impact.turn_w))[2], get(axes, 6, i)
    c, s, vx, vy = now[COS, i], now[SIN, i], now[VX, i], now[VY, i]
    vx, vy = vx * c - vy * s + dvx, vx * s + vy * c + dvy
    c, s = c * cos(turn) - s * sin(turn), s * cos(turn) + c * sin(turn)
    yaw_rate = now[YAW_RATE, i] + dot(up, vector(impact.spin_w))
    state = (now[X, i] + dx, now[Y, i] + dy, c, s, vx * c + vy * s, vy * c - vx * s, yaw_rate)
    for row in range(len(state)):
        now[row, i] = chassis.motion.start[row, i] = state[row]
    chassis.is_skidding[i] = 1.0


def configure(chassis: Record, model: Car) -> None:
    """Writes one car's parameters."""
    car = model.params
    air, length = air_loads(car), car.wheelbase
    front_downforce = (air.downforce * car.cg_to_rear + air.pitch) / length
    wheel_x, wheel_y = zip(*car.wheel_places, strict=True)
    values: dict[str, object] = {
        "mass": car.mass,
        "yaw_inertia": car.inertia_diag[2],
        "cg_height": car.cg_height,
        "wheel_x": wheel_x,
        "half_track": wheel_y[::2],
        "drag": air.drag,
        "downforce": (front_downforce / 2, (air.downforce - front_downforce) / 2),
        "air_yaw": air.yaw,
        "corner_mass": car.corner_masses[::2],
        "pitch_transfer": car.mass * car.cg_height / (2 * length),
    }
    if not model.is_single_track:
        values |= {"wheel_y": wheel_y} | _pitch_response(car) | _roll_response(car, air.roll)
    fill(chassis, values)


def _with_gravity(moment_arm_kg_m: float, stiffness: float) -> float:
    """Moment per acceleration. A tilted body's weight adds to what tilted it."""
    return moment_arm_kg_m / (
        1 - min(max(moment_arm_kg_m * GRAVITY / stiffness, 0), _MAX_GRAVITY_SOFTENING)
    )


def _pitch_response(car: VehicleParams) -> dict[str, object]:
    stiffness = sum(car.spring_stiffness) / 2 * (car.cg_to_front**2 + car.cg_to_rear**2)
    moment = _with_gravity(car.mass * car.cg_height, stiffness)
    return {"pitch_gain": -moment / stiffness, "pitch_transfer": moment / (2 * car.wheelbase)}


def _roll_response(car: VehicleParams, air_roll: float) -> dict[str, object]:
    tracks = (car.track_front, car.track_rear)
    bars = (car.arb_stiffness_front, car.arb_stiffness_rear)
    # Each roll centre's height, weighted by its axle's share of the mass.
    centres = (
        car.roll_center_height_front * car.cg_to_rear / car.wheelbase,
        car.roll_center_height_rear * car.cg_to_front / car.wheelbase,
    )
    axles = (slice(0, 2), slice(2, 4))
    stiffness = [
        sum(car.spring_stiffness[axles[k]]) * (tracks[k] / 2) ** 2 + bars[k] for k in (0, 1)
    ]
    moment = _with_gravity(car.mass_sprung * (car.cg_height - sum(centres)), sum(stiffness))
    transfers = [
        car.mass_sprung * centres[k]
        + moment * stiffness[k] / sum(stiffness)
        + sum(car.unsprung_mass[axles[k]]) * car.wheel_radius_nominal
        for k in (0, 1)
    ]
    return {
        "roll_gain": moment / sum(stiffness),
        "roll_transfer": [transfers[k] / tracks[k] for k in (0, 1)],
        "air_transfer": [air_roll * stiffness[k] / sum(stiffness) / tracks[k] for k in (0, 1)],
    }
