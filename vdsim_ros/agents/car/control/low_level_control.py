"""Turns accelerations, speeds and yaw rates into pedals and steering.

A model of the car supplies most of the pedal, and an integrator trims what the model misses.
`seen` is the body as the driver measures it, which may lag behind the true `body`.
"""

from math import atan, copysign, inf, sqrt

from vdsim_ros.core.bodies import Body, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.state import CREEP_SPEED, GRAVITY

SPEED_GAIN = 1.5  # m/s^2 per m/s
_ACCEL_TRIM_RATE = 3.0  # 1/s
_MAX_ACCEL_TRIM = 3.0  # m/s^2
_STEER_TRIM_RATE = 2.0  # 1/s
_MAX_STEER_TRIM = 0.15  # rad
_STANDING_SPEED = 0.02  # m/s
_GEAR_CHANGE_SPEED = 0.1  # m/s
_ROLLBACK_SPEED = 1.5  # m/s
_MIN_STOPPING_DECEL = 0.7  # m/s^2; a proportional law alone would never arrive
_HOLDING_MARGIN = 0.5  # m/s^2 of brake beyond the slope's pull
_MIN_TRIM_SPEED = 0.5  # m/s
_COMFORTABLE_ACCEL = 3.0  # m/s^2
# One driven axle carries about half the car, and should keep some grip for cornering.
_USABLE_GRIP = 0.3
_ALLOWED_SLIP_SPEED = 0.3  # m/s
_ALLOWED_SLIP_RATIO = 0.08
_TRACTION_RESPONSE_S = 0.05


@subroutine
def track_accel(
    driver: Record, seen: Body, body: Body, accel: float, gear: float, dt: float
) -> None:
    """Sets the pedals for an acceleration along the gear's direction. A stopped car is held."""
    direction = gear or copysign(1.0, seen.vx)
    body.gear_in = gear
    if accel <= 0 and seen.vx * direction < _STANDING_SPEED:
        driver.accel_trim = driver.expected_accel = 0.0
        _set_pedals(driver, body, driver.moving_mass * accel - _holding_force(driver, seen))
    else:
        _accelerate(driver, seen, body, accel, direction, dt)


@inlined
def keep_from_rolling_back(driver: Record, seen: Body, body: Body, accel: float) -> None:
    """The brakes, and not the motor, stop a car that rolls against its gear."""
    against = -seen.vx * body.gear_in
    if against > _STANDING_SPEED:
        force = max(_holding_force(driver, seen), driver.moving_mass * abs(accel))
        if against > _ROLLBACK_SPEED:
            force = max(force, driver.moving_mass * _comfortable_accel(driver, body))
            body.throttle_in = driver.accel_trim = 0.0
        brake = _pedal(force / driver.full_brake_force, driver.brake_slack)
        body.brake_in = max(body.brake_in, brake)


@subroutine
def _accelerate(
    driver: Record, seen: Body, body: Body, accel: float, direction: float, dt: float
) -> None:
    speed = seen.vx * direction
    climb = GRAVITY * seen.base_rot_w[2, 0] * direction
    resistance = driver.drag * speed * abs(speed) + driver.rolling_force + driver.mass * climb
    force = driver.moving_mass * (accel + driver.accel_trim) + resistance
    most = driver.full_drive_force * abs(body.gear_in)
    if driver.tire_mu < inf:
        most = min(most, _traction(driver, body, direction, dt))
    _set_pedals(driver, body, min(force, most))
    # The pedals' own lag is no error, and trimming it would overshoot.
    driver.expected_accel = accel + driver.pedal_lag * (driver.expected_accel - accel)
    # `ax` includes the centripetal term of a sliding car, which does not change vx.
    driven = seen.ax - seen.impact_accel_b[0]
    error = driver.expected_accel - (driven + seen.vy * seen.yaw_rate) * direction
    if (error > 0 and force < most) or (error < 0 and force > -driver.full_brake_force):
        trim = driver.accel_trim + driver.trim_gain * _ACCEL_TRIM_RATE * dt * error
        driver.accel_trim = clamp(trim, -_MAX_ACCEL_TRIM, _MAX_ACCEL_TRIM)


@inlined
def _traction(driver: Record, body: Body, direction: float, dt: float) -> float:
    """The most drive force that spins no wheel: what the tires pass now, and the slip to spare."""
    speed = abs(body.vx)
    slip, passed = 0.0, 0.0
    for w in range(4):
        slip = max(slip, body.slip_ratio[w] * direction * max(speed, CREEP_SPEED))
        passed += body.Fx[w] * direction
    spare = _ALLOWED_SLIP_SPEED + _ALLOWED_SLIP_RATIO * speed - slip
    driven = body.ax - body.impact_accel_b[0]
    spin_up = driven * direction + spare / max(_TRACTION_RESPONSE_S, 4 * dt)
    force = passed + driver.rolling_force + (driver.moving_mass - driver.mass) * spin_up
    return float(max(force, 0.0))


@inlined
def _set_pedals(driver: Record, body: Body, force: float) -> None:
    idle = driver.idle_drive_force if body.gear_in else 0.0
    drives = force > idle and body.gear_in != 0
    throttle = (force - idle) / (driver.full_drive_force - idle)
    body.throttle_in = _pedal(throttle, driver.throttle_slack) if drives else 0.0
    brake = (idle - force) / driver.full_brake_force
    body.brake_in = _pedal(brake, driver.brake_slack) if force < idle else 0.0


@inlined
def _pedal(share: float, slack: float) -> float:
    return slack + (1.0 - slack) * clamp(share, 0.0, 1.0)


@inlined
def _holding_force(driver: Record, seen: Body) -> float:
    return float(driver.moving_mass * (_HOLDING_MARGIN + GRAVITY * abs(seen.base_rot_w[2, 0])))


@inlined
def _comfortable_accel(driver: Record, body: Body) -> float:
    return float(min(_COMFORTABLE_ACCEL, _USABLE_GRIP * driver.tire_mu * body.road_mu * GRAVITY))


@inlined
def speed_to_stop_in(driver: Record, body: Body, distance: float) -> float:
    """The target that brings `track_speed`, which trails a falling target, to rest there."""
    decel = _comfortable_accel(driver, body) / 2
    return max(sqrt(2 * decel * max(distance, 0.0)) - decel / SPEED_GAIN, 0.0)


@subroutine
def track_speed(driver: Record, seen: Body, body: Body, target: float, dt: float) -> None:
    """Sets gear and pedals for a signed speed. The car stops before it changes direction."""
    rolling = abs(seen.vx) > (_GEAR_CHANGE_SPEED if target else _STANDING_SPEED)
    # On a hill, a car rolls back until its torque arrives. Changing gear would only delay that.
    engaged = clamp(body.gear_in, -1.0, 1.0)
    rolling_back = target * engaged > 0 and -_ROLLBACK_SPEED < seen.vx * engaged < 0
    if rolling_back:
        gear = engaged
    elif rolling or target:
        gear = copysign(1.0, seen.vx if rolling else target)
    else:
        gear = copysign(1.0, body.gear_in)
    limit = driver.max_accel if driver.max_accel > 0 else _comfortable_accel(driver, body)
    accel = clamp(SPEED_GAIN * (target - seen.vx) * gear, -limit, limit)
    if target * gear > 0:
        body.gear_in = gear
        _accelerate(driver, seen, body, accel, gear, dt)
        if rolling_back and abs(seen.vx) > _STANDING_SPEED:
            holding = _holding_force(driver, seen) / driver.full_brake_force
            body.brake_in = _pedal(holding, driver.brake_slack)
    else:
        track_accel(driver, seen, body, min(accel, -min(_MIN_STOPPING_DECEL, limit)), gear, dt)


@inlined
def steer_for_twist(driver: Record, seen: Body, dt: float) -> float:
    """The kinematic angle for the twist's curvature, plus a trim for understeer."""
    if driver.speed == 0:
        return 0.0
    # While the car is faster than asked, or still rolls the other way, its own speed counts.
    direction = seen.vx if abs(seen.vx) > _GEAR_CHANGE_SPEED else driver.speed
    curvature = driver.yaw_rate / copysign(max(abs(seen.vx), abs(driver.speed)), direction)
    angle = atan(driver.wheelbase * curvature)
    if abs(seen.vx) > _MIN_TRIM_SPEED and abs(angle) < driver.max_steer:
        error = driver.wheelbase * (curvature - seen.yaw_rate / seen.vx)
        # The faster the car, the longer its yaw takes to answer.
        gain = driver.trim_gain * min(1.0, 15.0 / abs(seen.vx))
        trim = driver.steer_trim + gain * _STEER_TRIM_RATE * dt * error
        driver.steer_trim = clamp(trim, -_MAX_STEER_TRIM, _MAX_STEER_TRIM)
    return float(angle + driver.steer_trim)
