"""The true value of each physical quantity at a sensor's mount."""

from vdsim_ros.core.bodies import Body, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import product
from vdsim_ros.core.math.vectors import axes_of, cross, into, plus, vector
from vdsim_ros.core.state import GRAVITY, Vector
from vdsim_ros.sensors.signal_sensor import Quantity


@subroutine
def write_truth(sensor: Record, body: Body) -> None:
    """Fills `sensor.signal` with the sensor's quantities."""
    out = sensor.signal
    for k in range(sensor.quantity_count):
        quantity, at = sensor.quantities[k], sensor.first_channels[k]
        if quantity == Quantity.ONBOARD:
            out[0], out[1], out[2] = body.ax, body.ay, body.yaw_rate
            out[3], out[4], out[5] = body.steer_applied, body.x, body.y
        elif quantity == Quantity.SPECIFIC_FORCE:
            out[at], out[at + 1], out[at + 2] = _in_own_axes(sensor, _specific_force(sensor, body))
        elif quantity == Quantity.ANGULAR_VELOCITY:
            out[at], out[at + 1], out[at + 2] = _in_own_axes(sensor, _spin(body))
        elif quantity == Quantity.ORIENTATION:
            a, b = body.base_quat_w, sensor.quat_b
            turn = product((a[0], a[1], a[2], a[3]), (b[0], b[1], b[2], b[3]))
            out[6], out[7], out[8], out[9] = turn
        elif quantity == Quantity.POSITION:
            lever_w = _in_world_axes(body, _lever(sensor, body))
            out[at], out[at + 1], out[at + 2] = plus((body.x, body.y, body.z), lever_w)
        elif quantity == Quantity.VELOCITY:
            velocity = plus((body.vx, body.vy, body.vz), cross(_spin(body), _lever(sensor, body)))
            out[at], out[at + 1], out[at + 2] = _in_world_axes(body, velocity)
        elif quantity == Quantity.WHEEL_SPEEDS:
            for wheel in range(4):
                out[at + wheel] = body.wheel_spin[wheel]
        elif quantity == Quantity.STEER:
            out[at] = body.steer_applied


@inlined
def _specific_force(sensor: Record, body: Body) -> Vector:
    """At the mount, in the body's axes."""
    lever, spin = _lever(sensor, body), _spin(body)
    tangential = cross(vector(body.ang_accel_b), lever)
    centripetal = cross(spin, cross(spin, lever))
    return (
        body.ax + tangential[0] + centripetal[0] + GRAVITY * body.base_rot_w[2, 0],
        body.ay + tangential[1] + centripetal[1] + GRAVITY * body.base_rot_w[2, 1],
        body.az + tangential[2] + centripetal[2] + GRAVITY * body.base_rot_w[2, 2],
    )


@inlined
def _in_own_axes(sensor: Record, vector_b: Vector) -> Vector:
    return into(axes_of(sensor.rot_b), vector_b)


@inlined
def _in_world_axes(body: Body, vector_b: Vector) -> Vector:
    rot = body.base_rot_w
    return into((vector(rot[0]), vector(rot[1]), vector(rot[2])), vector_b)


@inlined
def _spin(body: Body) -> Vector:
    return body.roll_rate, body.pitch_rate, body.yaw_rate


@inlined
def _lever(sensor: Record, body: Body) -> Vector:
    mount, cg = sensor.pos_b, body.cg_pos_b
    return mount[0] - cg[0], mount[1] - cg[1], mount[2] - cg[2]
