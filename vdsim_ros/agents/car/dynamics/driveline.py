"""Motor, differentials, brakes and wheel spin, for any chassis.

Brakes, rolling resistance and locking differentials are dry friction. Each takes the torque
that would end its slip within the substep, up to its limit, so it sticks without chatter.
"""

from math import copysign, inf, pi

from vdsim_ros.agents.car.lanes import FLAG, fill, integrated, lane_record
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Body, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp

_MAX_LSD_BIAS = 0.45
# The share of the motor's top speed over which its torque fades.
_LIMITER_BAND = 0.1
_RIGID_NM = 1e30
_EBD_MIN_SHARE = 0.05
_ABS_RESPONSE_S = 0.01
# Below this speed, ABS lets a wheel lock so that the car can stop [m/s].
_ABS_LOWEST_SPEED = 1.0

# Fields of 2 rows hold the front axle, then the rear.
DRIVELINE = lane_record(
    # Parameters
    any_abs=FLAG,
    wheel_inertia=4,
    rolling_resistance=4,
    drive_share=2,
    full_drive_torque=1,
    max_spin=1,
    motor_inertia=1,
    lsd_preload=2,
    lsd_ramp=2,
    lock_torque=2,
    full_brake_torque=1,
    brake_bias=1,
    ebd=1,
    abs_slip=1,  # 0 without ABS
    full_handbrake_torque=1,
    # Inputs for the step
    drive_torque=2,
    engaged_inertia=2,  # a quarter of the axle's share, as each wheel feels it
    brake_torque=1,
    handbrake_torque=1,
    # State
    spin=integrated(4),
    # Work
    friction_limit=4,
    clutch_limit=2,
)


@inlined
def apply_pedals(line: Record, i: int, body: Body) -> None:
    """Holds one car's inputs for a step. Without an engine and a gearbox, the torque is flat."""
    direction = clamp(body.gear_in, -1.0, 1.0)
    for axle in range(2):
        torque, inertia = body.drive_torque, body.drive_inertia
        if not body.geared:
            spin = direction * (line.spin.now[2 * axle, i] + line.spin.now[2 * axle + 1, i]) / 2
            headroom = clamp((1.0 - spin / line.max_spin[i]) / _LIMITER_BAND, 0.0, 1.0)
            torque = direction * body.throttle_applied * headroom * line.full_drive_torque[i]
            inertia = abs(direction) * line.motor_inertia[i]
        line.drive_torque[axle, i] = line.drive_share[axle, i] * torque
        line.engaged_inertia[axle, i] = line.drive_share[axle, i] * inertia / 4
    line.brake_torque[i] = body.brake_applied * line.full_brake_torque[i]
    line.handbrake_torque[i] = body.handbrake_in * line.full_handbrake_torque[i]


@subroutine
def update_friction(line: Record, tires: Record, count: int) -> None:
    """The most that each brake and each differential can hold during this substep."""
    load = tires.load
    for i in range(count):
        front_load = load[0, i] + load[1, i]
        by_load = front_load / (front_load + load[2, i] + load[3, i] + 1e-9)
        by_load = clamp(by_load, _EBD_MIN_SHARE, 1.0 - _EBD_MIN_SHARE)
        front = line.brake_torque[i] * (by_load if line.ebd[i] else line.brake_bias[i])
        rear = line.brake_torque[i] - front
        line.friction_limit[0, i] = line.friction_limit[1, i] = front / 2
        line.friction_limit[2, i] = line.friction_limit[3, i] = rear / 2
    if line.any_abs:
        _release_brakes(line, tires, count)
    for w in range(4):
        for i in range(count):
            rolling = line.rolling_resistance[w, i] * load[w, i] * tires.radius[w, i]
            line.friction_limit[w, i] += rolling + (w // 2) * line.handbrake_torque[i] / 2
    for axle in range(2):
        for i in range(count):
            gap = abs(line.spin.now[2 * axle, i] - line.spin.now[2 * axle + 1, i])
            bias = min(line.lsd_preload[axle, i] + line.lsd_ramp[axle, i] * gap, _MAX_LSD_BIAS)
            biased = bias * abs(line.drive_torque[axle, i])
            line.clutch_limit[axle, i] = line.lock_torque[axle, i] + biased


@subroutine
def _release_brakes(line: Record, tires: Record, count: int) -> None:
    """An ideal ABS: no brake exceeds the torque that brings its wheel to the target slip."""
    for w in range(4):
        for i in range(count):
            speed, radius = tires.vx[w, i], tires.radius[w, i]
            if line.abs_slip[i] and abs(speed) > _ABS_LOWEST_SPEED:
                spare_spin = line.spin.now[w, i] - (1.0 - line.abs_slip[i]) * speed / radius
                inertia = line.wheel_inertia[w, i] + line.engaged_inertia[w // 2, i]
                turning = line.drive_torque[w // 2, i] / 2 - tires.force[w, i] * radius
                most = copysign(1.0, speed) * (turning + inertia * spare_spin / _ABS_RESPONSE_S)
                line.friction_limit[w, i] = clamp(most, 0.0, line.friction_limit[w, i])


@subroutine
def update_spin_rates(line: Record, tires: Record, count: int, substep_s: float) -> None:
    """Solves each axle, whose two wheels share the engine's inertia through the differential."""
    per_substep = 1.0 / substep_s
    for axle in range(2):
        left, right = 2 * axle, 2 * axle + 1
        for i in range(count):
            # The inertia matrix is [[own_l, shared], [shared, own_r]].
            shared = line.engaged_inertia[axle, i]
            own_l = line.wheel_inertia[left, i] + shared
            own_r = line.wheel_inertia[right, i] + shared
            # Decelerations, then torques, that would stop both wheels by the substep's end.
            stop_l = line.spin.start[left, i] * per_substep
            stop_r = line.spin.start[right, i] * per_substep
            drive = line.drive_torque[axle, i] / 2
            road_l = tires.force[left, i] * tires.radius[left, i]
            road_r = tires.force[right, i] * tires.radius[right, i]
            need_l = drive - road_l + (own_l * stop_l + shared * stop_r)
            need_r = drive - road_r + (own_r * stop_r + shared * stop_l)

            share_l = (own_r + shared) / (own_l + own_r + 2 * shared)
            most = line.clutch_limit[axle, i]
            clutch = clamp(share_l * need_l - (1.0 - share_l) * need_r, -most, most)
            brake_l, brake_r = _brakes(
                line, left, i, need_l - clutch, need_r + clutch, shared / own_r, shared / own_l
            )
            need_l -= brake_l
            need_r -= brake_r
            clutch = clamp(share_l * need_l - (1.0 - share_l) * need_r, -most, most)
            need_l -= clutch
            need_r += clutch

            per_determinant = 1.0 / (own_l * own_r - shared * shared)
            line.spin.rate[left, i] = (own_r * need_l - shared * need_r) * per_determinant - stop_l
            line.spin.rate[right, i] = (own_l * need_r - shared * need_l) * per_determinant - stop_r


@inlined
def _brakes(
    line: Record, left: int, i: int, need_l: float, need_r: float, onto_l: float, onto_r: float
) -> tuple[float, float]:
    """Both brake torques. What one brake cannot hold reaches the other through the engine."""
    most_l, most_r = line.friction_limit[left, i], line.friction_limit[left + 1, i]
    brake_l = clamp(need_l, -most_l, most_l)
    brake_r = clamp(need_r - onto_r * (need_l - brake_l), -most_r, most_r)
    return clamp(need_l - onto_l * (need_r - brake_r), -most_l, most_l), brake_r


def configure(line: Record, model: Car) -> None:
    """Writes one car's parameters. A single-track car's two wheels turn as one."""
    car, single_track = model.params, model.is_single_track
    limited = car.differential == "LSD"
    line["any_abs"] |= car.brake_abs_enabled
    values = {
        "wheel_inertia": car.wheel_inertia,
        "rolling_resistance": [tire.rolling_resistance for tire in model.tires],
        "drive_share": car.drive_shares,
        "full_drive_torque": car.max_motor_torque * car.final_drive_ratio,
        "motor_inertia": car.engine_rotational_inertia * car.final_drive_ratio**2,
        "max_spin": (car.max_motor_rpm or inf) * pi / 30 / car.final_drive_ratio,
        "lsd_preload": car.lsd_preload * limited,
        "lsd_ramp": car.lsd_ramp * limited,
        "lock_torque": [
            _RIGID_NM * (single_track or (share > 0 and car.differential == "Locked"))
            for share in car.drive_shares
        ],
        "full_brake_torque": car.max_brake_torque,
        "brake_bias": car.brake_bias_front,
        "ebd": car.brake_ebd_enabled,
        "abs_slip": car.brake_abs_slip * car.brake_abs_enabled,
        "full_handbrake_torque": car.handbrake_torque,
    }
    fill(line, values)
