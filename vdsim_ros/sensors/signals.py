"""The true signals at a sensor's mount."""

from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.quaternions import product
from vdsim_ros.core.math.vectors import cross, dot
from vdsim_ros.core.state import GRAVITY, Vector

ONBOARD, IMU, GNSS, WHEEL_SPEED, STEER, RAYS = range(6)
NOISY_CHANNELS = 6
# The IMU adds its orientation.
CHANNELS = NOISY_CHANNELS + 4
# After its channels, a sample has the variance of each noisy one, and then the orientation's.
VARIANCES = CHANNELS
ORIENTATION_VARIANCE = VARIANCES + NOISY_CHANNELS
# ROS reads a variance of zero as unknown, and estimators divide by it.
LEAST_VARIANCE = 1e-9
# For each instrument, its code and the signal group of each channel.
INSTRUMENTS: dict[str, tuple[int, tuple[str, ...]]] = {
    # The m_* fields of the state.
    "onboard": (ONBOARD, ("imu_accel", "imu_accel", "imu_gyro", "steer", "gnss_pos", "gnss_pos")),
    "imu": (IMU, ("imu_accel",) * 3 + ("imu_gyro",) * 3),
    "gnss": (GNSS, ("gnss_pos",) * 3 + ("gnss_vel",) * 3),
    "wheel_speed": (WHEEL_SPEED, ("wheel_speed",) * 4),
    "steer": (STEER, ("steer",)),
    # These have a schedule here, and no signal.
    "lidar": (RAYS, ()),
    "camera": (RAYS, ()),
}


@subroutine
def write_truth(sensor: Record, body: Record) -> None:
    """Fills `sensor.signal`."""
    out = sensor.signal
    if sensor.instrument == ONBOARD:
        out[0], out[1], out[2] = body.ax, body.ay, body.yaw_rate
        out[3], out[4], out[5] = body.steer_applied, body.x, body.y
    elif sensor.instrument == IMU:
        _imu(sensor, body, out)
    elif sensor.instrument == GNSS:
        _gnss(sensor, body, out)
    elif sensor.instrument == WHEEL_SPEED:
        for w in range(4):
            out[w] = body.wheel_spin[w]
    else:
        out[0] = body.steer_applied


@inlined
def _imu(sensor: Record, body: Record, out: Floats) -> None:
    """Specific force and angular velocity in the sensor's axes, and its attitude in the world."""
    lever, spin = _lever(sensor, body), (body.roll_rate, body.pitch_rate, body.yaw_rate)
    tangential = cross((body.ang_accel_b[0], body.ang_accel_b[1], body.ang_accel_b[2]), lever)
    centripetal = cross(spin, cross(spin, lever))
    force = (
        body.ax + tangential[0] + centripetal[0] + GRAVITY * body.base_rot_w[2, 0],
        body.ay + tangential[1] + centripetal[1] + GRAVITY * body.base_rot_w[2, 1],
        body.az + tangential[2] + centripetal[2] + GRAVITY * body.base_rot_w[2, 2],
    )
    for axis in range(3):
        direction = (sensor.rot_b[0, axis], sensor.rot_b[1, axis], sensor.rot_b[2, axis])
        out[axis] = dot(direction, force)
        out[3 + axis] = dot(direction, spin)
    a, b = body.base_quat_w, sensor.quat_b
    out[6], out[7], out[8], out[9] = product((a[0], a[1], a[2], a[3]), (b[0], b[1], b[2], b[3]))


@inlined
def _gnss(sensor: Record, body: Record, out: Floats) -> None:
    """The antenna's position and velocity in the world."""
    lever = _lever(sensor, body)
    swing = cross((body.roll_rate, body.pitch_rate, body.yaw_rate), lever)
    velocity_b = (body.vx + swing[0], body.vy + swing[1], body.vz + swing[2])
    cg_w = (body.x, body.y, body.z)
    for axis in range(3):
        to_world = (body.base_rot_w[axis, 0], body.base_rot_w[axis, 1], body.base_rot_w[axis, 2])
        out[axis] = cg_w[axis] + dot(to_world, lever)
        out[3 + axis] = dot(to_world, velocity_b)


@inlined
def _lever(sensor: Record, body: Record) -> Vector:
    mount, cg = sensor.pos_b, body.cg_pos_b
    return mount[0] - cg[0], mount[1] - cg[1], mount[2] - cg[2]
