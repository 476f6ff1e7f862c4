"""Turns accelerations, speeds and yaw rates into pedals and steering.

A model of the car supplies most of the pedal, and an integrator trims what the model misses.
"""

from math import atan, copysign

from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.core.trig import clamp

_SPEED_GAIN = 1.5  # m/s^2 per m/s
_ACCEL_TRIM_RATE = 3.0  # 1/s
_MAX_ACCEL_TRIM = 3.0  # m/s^2
_STEER_TRIM_RATE = 2.0  # 1/s
_MAX_STEER_TRIM = 0.15  # rad
_STANDING_SPEED = 0.02  # m/s
_GEAR_CHANGE_SPEED = 0.1  # m/s
_MIN_STOPPING_DECEL = 0.7  # m/s^2; a proportional law alone would never arrive
_HOLDING_MARGIN = 0.5  # m/s^2 of brake beyond the slope's pull
_MIN_TRIM_SPEED = 0.5  # m/s


@subroutine
def track_accel(
    driver: Record, seen: Record, body: Record, accel: float, gear: float, dt: float
) -> None:
    """Sets the pedals for an acceleration along the gear's direction. A stopped car is held."""
    direction = gear or copysign(1.0, seen.vx)
    body.gear_in = gear
    if accel <= 0 and seen.vx * direction < _STANDING_SPEED:
        driver.accel_trim = 0.0
        pull = GRAVITY * abs(seen.base_rot_w[2, 0])
        _press(driver, body, -driver.moving_mass * (_HOLDING_MARGIN + pull - accel))
    else:
        _accelerate(driver, seen, body, accel, direction, dt)


@subroutine
def _accelerate(
    driver: Record, seen: Record, body: Record, accel: float, direction: float, dt: float
) -> None:
    speed = seen.vx * direction
    climb = GRAVITY * seen.base_rot_w[2, 0] * direction
    resistance = driver.drag * speed * abs(speed) + driver.rolling_force + driver.mass * climb
    force = driver.moving_mass * (accel + driver.accel_trim) + resistance
    _press(driver, body, force)
    # `ax` includes the centripetal term of a sliding car, which does not change vx.
    error = accel - (seen.ax + seen.vy * seen.yaw_rate) * direction
    most = driver.full_drive_force * abs(body.gear_in)
    if (error > 0 and force < most) or (error < 0 and force > -driver.full_brake_force):
        trim = driver.accel_trim + driver.trim_pace * _ACCEL_TRIM_RATE * dt * error
        driver.accel_trim = clamp(trim, -_MAX_ACCEL_TRIM, _MAX_ACCEL_TRIM)


@inlined
def _press(driver: Record, body: Record, force: float) -> None:
    drives = force > 0 and body.gear_in != 0
    body.throttle_in = min(force / driver.full_drive_force, 1.0) if drives else 0.0
    body.brake_in = min(-force / driver.full_brake_force, 1.0) if force < 0 else 0.0


@subroutine
def track_speed(driver: Record, seen: Record, body: Record, target: float, dt: float) -> None:
    """Sets gear and pedals for a signed speed. The car stops before it changes direction."""
    rolling = abs(seen.vx) > (_GEAR_CHANGE_SPEED if target else _STANDING_SPEED)
    if rolling or target:
        gear = copysign(1.0, seen.vx if rolling else target)
    else:
        gear = copysign(1.0, body.gear_in)
    limit = driver.max_accel if driver.max_accel > 0 else driver.comfortable_accel
    accel = clamp(_SPEED_GAIN * (target - seen.vx) * gear, -limit, limit)
    if target * gear > 0:
        body.gear_in = gear
        _accelerate(driver, seen, body, accel, gear, dt)
    else:
        track_accel(driver, seen, body, min(accel, -min(_MIN_STOPPING_DECEL, limit)), gear, dt)


@inlined
def steer_for_twist(driver: Record, seen: Record, dt: float) -> float:
    """The kinematic angle for the twist's curvature, plus a trim for understeer."""
    if driver.speed == 0:
        return 0.0
    curvature = driver.yaw_rate / driver.speed
    angle = atan(driver.wheelbase * curvature)
    if abs(seen.vx) > _MIN_TRIM_SPEED and abs(angle) < driver.max_steer:
        error = driver.wheelbase * (curvature - seen.yaw_rate / seen.vx)
        # The faster the car, the longer its yaw takes to answer.
        pace = driver.trim_pace * min(1.0, 15.0 / abs(seen.vx))
        trim = driver.steer_trim + pace * _STEER_TRIM_RATE * dt * error
        driver.steer_trim = clamp(trim, -_MAX_STEER_TRIM, _MAX_STEER_TRIM)
    return float(angle + driver.steer_trim)
