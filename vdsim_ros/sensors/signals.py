"""The true value of each physical quantity at a sensor's mount."""

from vdsim_ros.core.bodies import Body, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import product, quaternion
from vdsim_ros.core.math.vectors import (
    ZERO,
    axes_of,
    cross,
    into,
    minus,
    moved,
    out_of,
    plus,
    store,
    times,
    vector,
)
from vdsim_ros.core.state import GRAVITY, Vector
from vdsim_ros.sensors.signal_sensor import Quantity


@subroutine
def write_truth(sensor: Record, body: Body) -> None:
    """Fills `sensor.signal` with the sensor's quantities."""
    out, own, base = sensor.signal, axes_of(sensor.rot_b), axes_of(body.base_rot_w)
    for k in range(sensor.quantity_count):
        quantity, at = sensor.quantities[k], sensor.first_channels[k]
        if quantity == Quantity.ONBOARD:
            out[0], out[1], out[2] = body.ax, body.ay, body.yaw_rate
            out[3], out[4], out[5] = body.steer_applied, body.x, body.y
        elif quantity == Quantity.SPECIFIC_FORCE:
            out[at], out[at + 1], out[at + 2] = into(own, _specific_force(sensor, body))
        elif quantity == Quantity.ANGULAR_VELOCITY:
            out[at], out[at + 1], out[at + 2] = into(own, _spin(body))
        elif quantity == Quantity.ORIENTATION:
            turn = product(quaternion(body.base_quat_w), quaternion(sensor.quat_b))
            out[6], out[7], out[8], out[9] = turn
        elif quantity == Quantity.POSITION:
            lever_w = out_of(base, _lever(sensor, body))
            out[at], out[at + 1], out[at + 2] = plus((body.x, body.y, body.z), lever_w)
        elif quantity == Quantity.VELOCITY:
            velocity = plus((body.vx, body.vy, body.vz), cross(_spin(body), _lever(sensor, body)))
            out[at], out[at + 1], out[at + 2] = out_of(base, velocity)
        elif quantity == Quantity.WHEEL_SPEEDS:
            for wheel in range(4):
                out[at + wheel] = body.wheel_spin[wheel]
        elif quantity == Quantity.STEER:
            out[at] = body.steer_applied


@inlined
def _specific_force(sensor: Record, body: Body) -> Vector:
    """At the mount, in the body's axes."""
    lever, spin = _lever(sensor, body), _spin(body)
    accel = plus((body.ax, body.ay, body.az), cross(vector(body.ang_accel_b), lever))
    accel = plus(accel, cross(spin, cross(spin, lever)))
    if feels_impact(sensor, body):
        accel = plus(minus(accel, _impact(sensor, body)), vector(sensor.impact_mean))
    return moved(accel, GRAVITY, vector(body.base_rot_w[2]))


@inlined
def feels_impact(sensor: Record, body: Body) -> bool:
    """Whether there is an impact in this step, or one that the sensor has yet to report in full."""
    return bool(sensor.holds_impact) or vector(body.impact_accel_b) != ZERO


@inlined
def average_impacts(sensor: Record, body: Body, steps: int) -> None:
    """Sums the impacts, which last one step each, so that no sample rate misses any.

    `steps` is how many a sample that is now due stands for, or 0. Their mean holds until the next.
    """
    total = plus(vector(sensor.impact_sum), _impact(sensor, body))
    if steps:
        store(sensor.impact_mean, times(1 / steps, total))
    store(sensor.impact_sum, ZERO if steps else total)
    sensor.holds_impact = total != ZERO or vector(sensor.impact_mean) != ZERO


@inlined
def _impact(sensor: Record, body: Body) -> Vector:
    swing = cross(vector(body.impact_ang_accel_b), _lever(sensor, body))
    return plus(vector(body.impact_accel_b), swing)


@inlined
def _spin(body: Body) -> Vector:
    return body.roll_rate, body.pitch_rate, body.yaw_rate


@inlined
def _lever(sensor: Record, body: Body) -> Vector:
    return minus(vector(sensor.pos_b), vector(body.cg_pos_b))
