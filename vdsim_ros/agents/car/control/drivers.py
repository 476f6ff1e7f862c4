"""Holds each agent's command, or drives it, and writes its inputs into the body table."""

from collections.abc import Mapping
from math import atan2, exp, inf, isnan

import numpy as np

from vdsim_ros.agents.car.control.low_level_control import (
    SPEED_GAIN,
    keep_from_rolling_back,
    speed_to_stop_in,
    steer_for_twist,
    track_accel,
    track_speed,
)
from vdsim_ros.agents.car.model import Car
from vdsim_ros.agents.tracking import Routes, point_ahead
from vdsim_ros.core.bodies import Bodies, Body, Record, Table, flat_rows, record_of_floats
from vdsim_ros.core.commands import (
    AccelCommand,
    AnyCommand,
    Command,
    LevelAccelCommand,
    SpeedCommand,
)
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.scene.model import BODY_FIELDS, ORDER_FIELDS, Agent, Scene
from vdsim_ros.scene.vdsim.actuators import Channel
from vdsim_ros.scene.vdsim.aero import air_loads

NO_CAR, PEDALS, ACCEL, SPEED, TWIST, PATH, LEVEL_ACCEL = range(7)
_COMMAND_FIELDS = (
    *("mode", "steer", "throttle", "brake", "gear", "handbrake"),
    *("accel", "speed", "yaw_rate", "max_accel", "max_steer_rate"),
)
_COMMAND_WIDTH = len(_COMMAND_FIELDS)
DRIVER = record_of_floats(
    **dict.fromkeys(_COMMAND_FIELDS, 1),
    internal=1,
    # What the driver knows of the car
    mass=1,
    coasting_mass=1,  # with the wheels' inertia
    moving_mass=1,  # with the engine's too
    radius=1,
    drag=1,
    rolling_force=1,
    full_drive_force=1,
    idle_drive_force=1,
    full_brake_force=1,
    throttle_slack=1,  # the pedal's travel before it acts
    brake_slack=1,
    wheelbase=1,
    max_steer=1,
    tire_mu=1,  # infinite where the wheels cannot slip
    lookahead=1,
    ignores_path_speed=1,
    trim_gain=1,  # below 1 where feedback is late
    pedal_lag=1,  # the share of the way to a new acceleration that one step leaves
    # State
    expected_accel=1,
    accel_trim=1,
    steer_trim=1,
    stop_phase=1,
)
_PROMPT_FEEDBACK_S = 0.1
# What a driver is doing about a stop of its route.
_APPROACHING, _STOPPING, _LEAVING = range(3)
_AT_STOP_M, _AT_REST_MPS = 0.5, 0.02
_EPSILON_M = 1e-6


class Drivers(System):
    """The drivers of all cars. They track commands on the bodies of `sensor_delay` ago."""

    phases = (Phase.CONTROL,)
    tables = {"table": DRIVER}
    agent_fields = BODY_FIELDS + ORDER_FIELDS
    add_fields = ORDER_FIELDS
    agents: Mapping[int, Agent[Car]]
    table: Table

    def setup(self) -> None:
        self._routes: Routes = self.engine.system("routes")
        self._measured = self.engine.system("sensor_delay").measured
        self._commands = flat_rows(self.table)
        # Compiles now, so that the first step is as quick as the rest.
        self._drive(self.table[:0])

    def add(self, row: int, agent: Agent) -> None:
        driver, powertrain = self.table[row], agent.model.params.powertrain
        driver["mode"] = (PATH if agent.route else SPEED) if agent.internal else PEDALS
        driver["gear"] = powertrain.shift.start_gear if powertrain else 1
        driver["speed"] = agent.spawn.vx if agent.speed is None else agent.speed

    def place(self, placements: Mapping[int, Placement]) -> None:
        """A driver keeps only its command."""
        for row in placements:
            flat_rows(self.table)[row, _COMMAND_WIDTH:] = 0.0
            _configure(self.table[row], self.agents[row], self.engine.scene)

    def set_command(self, row: int, command: AnyCommand) -> bool:
        values = _as_row(command)
        # Unlike a plain sum, this cannot overflow.
        if isnan(sum([value * 0.0 for value in values])):
            return False
        # Making the view takes longer than all the rest.
        if self._commands.base is not self.table:
            self._commands = flat_rows(self.table)
        self._commands[row, :_COMMAND_WIDTH] = values
        return True

    def step(self, _phase: Phase) -> None:
        self._drive(self.table)

    def _drive(self, drivers: Table) -> None:
        routes, bodies = self._routes, self.engine.bodies
        _drive(drivers, routes.tracks, routes.segments.table, self._measured(), bodies, self.dt)


def _as_row(c: AnyCommand) -> tuple[float, ...]:
    if isinstance(c, Command):
        return (PEDALS, c.steer, c.throttle, c.brake, c.gear, c.handbrake, 0, 0, 0, 0, 0)
    if isinstance(c, AccelCommand):
        mode = LEVEL_ACCEL if isinstance(c, LevelAccelCommand) else ACCEL
        return (mode, c.steer, 0, 0, c.gear, 0, c.accel, 0, 0, 0, 0)
    if isinstance(c, SpeedCommand):
        return (SPEED, c.steer, 0, 0, 0, 0, 0, c.speed, 0, c.max_accel, c.max_steer_rate)
    return (TWIST, 0, 0, 0, 0, 0, 0, c.linear, c.angular, 0, 0)


def _configure(driver: Record, agent: Agent[Car], scene: Scene) -> None:
    car, tires = agent.model.params, agent.model.tires
    radius = car.wheel_radius_nominal
    coasting_mass = car.mass + sum(car.wheel_inertia) / radius**2
    motor_mass = car.engine_rotational_inertia * (car.final_drive_ratio / radius) ** 2
    feedback_s = scene.timing.dt + (0.0 if agent.internal else scene.sensor_delay)
    feedback_s += max(chain.dead_time_s + chain.tau_s for _, chain in car.actuator)
    pedal_s = max(p.dead_time_s + p.tau_s for p in (car.actuator.throttle, car.actuator.brake))
    values = {
        "internal": agent.internal,
        "mass": car.mass,
        "coasting_mass": coasting_mass,
        "moving_mass": coasting_mass + motor_mass,
        "radius": radius,
        "drag": air_loads(car).drag,
        "rolling_force": car.mass * GRAVITY * sum(t.rolling_resistance for t in tires) / 4,
        "full_drive_force": car.max_motor_torque * car.final_drive_ratio / radius,
        "full_brake_force": car.max_brake_torque / radius,
        "throttle_slack": _slack(car.actuator.throttle),
        "brake_slack": _slack(car.actuator.brake),
        "wheelbase": car.wheelbase,
        "max_steer": car.max_steer_angle_wheel,
        "tire_mu": inf if agent.model.level == "K" else min(tire.traction_mu for tire in tires),
        "lookahead": agent.lookahead,
        "ignores_path_speed": agent.speed is not None,
        "pedal_lag": exp(-scene.timing.dt / pedal_s) if pedal_s else 0.0,
        "trim_gain": min(1.0, _PROMPT_FEEDBACK_S / feedback_s),
    }
    for name, value in values.items():
        driver[name] = value


def _slack(pedal: Channel) -> float:
    return min(pedal.dead_zone + (1 - pedal.dead_zone) * pedal.backlash / 2, 1.0)


@kernel
def _drive(
    drivers: Table, tracks: Table, segments: Table, measured: Table, bodies: Bodies, dt: float
) -> None:
    for row in range(len(drivers)):
        driver, body = drivers[row], bodies[row]
        if driver.mode == NO_CAR or body.diverged:
            continue
        seen = body if driver.internal else measured[row]
        if body.geared:
            driver.full_drive_force = body.full_throttle_force
            driver.idle_drive_force = body.no_throttle_force
            driver.moving_mass = driver.coasting_mass + body.drive_inertia / driver.radius**2
        body.shifts_for_driver = driver.mode != PEDALS
        steer = driver.steer
        if driver.mode == PEDALS:
            body.throttle_in = clamp(driver.throttle, 0.0, 1.0)
            body.brake_in = clamp(driver.brake, 0.0, 1.0)
            body.gear_in = np.sign(driver.gear) * np.ceil(abs(driver.gear))
            driver.accel_trim = driver.expected_accel = 0.0
        elif driver.mode in (ACCEL, LEVEL_ACCEL):
            accel = clamp(driver.accel, -100.0, 100.0)
            if driver.mode == LEVEL_ACCEL:
                accel -= GRAVITY * body.road_climb * np.sign(driver.gear)
            track_accel(driver, seen, body, accel, np.sign(driver.gear), dt)
            keep_from_rolling_back(driver, seen, body, accel)
        elif driver.mode == PATH:
            steer = _pursue(driver, tracks[row], segments, body, dt)
        else:
            track_speed(driver, seen, body, driver.speed, dt)
        if driver.mode == TWIST:
            steer = steer_for_twist(driver, seen, dt)
        else:
            driver.steer_trim = 0.0
        body.handbrake_in = 1.0 if driver.handbrake else 0.0
        body.steer_in = _limited_steer(driver, body.steer_in, steer, dt)


@inlined
def _limited_steer(driver: Record, last: float, wanted: float, dt: float) -> float:
    if driver.max_steer_rate > 0:
        wanted = clamp(wanted, last - driver.max_steer_rate * dt, last + driver.max_steer_rate * dt)
    return clamp(wanted, -driver.max_steer, driver.max_steer)


@subroutine
def _pursue(driver: Record, track: Record, segments: Table, body: Body, dt: float) -> float:
    """Holds the route's speed, and returns the steering."""
    x, y, speed = point_ahead(track, segments, driver.lookahead)
    if track.has_stops and not driver.ignores_path_speed:
        speed = _speed_between_stops(driver, track, segments, body)
    elif isnan(speed) or driver.ignores_path_speed:
        speed = driver.speed
    if not track.closed:
        speed = min(speed, speed_to_stop_in(driver, body, track.lap_length - track.along))
    track_speed(driver, body, body, speed, dt)
    return _steer_toward(driver, body, x, y)


@inlined
def _speed_between_stops(driver: Record, track: Record, segments: Table, body: Body) -> float:
    """Comes to rest at each stop, and then takes the speed beyond it."""
    to_stop = segments[track.first + track.segment].next_stop - track.along
    if driver.stop_phase == _STOPPING:
        # It goes on braking even if it overshoots.
        if abs(body.vx) < _AT_REST_MPS:
            driver.stop_phase = _LEAVING
        return 0.0
    if to_stop > _AT_STOP_M:
        driver.stop_phase = _APPROACHING
    elif driver.stop_phase == _APPROACHING:
        driver.stop_phase = _STOPPING
    is_leaving = driver.stop_phase == _LEAVING
    # Only as far as the speed trails its target, or the car would crawl long before the stop.
    preview = min(abs(body.vx) / SPEED_GAIN, driver.lookahead, to_stop - _EPSILON_M)
    speed = point_ahead(track, segments, to_stop + _EPSILON_M if is_leaving else preview)[2]
    speed = driver.speed if isnan(speed) else speed
    return speed if is_leaving else min(speed, speed_to_stop_in(driver, body, to_stop))


@inlined
def steer_along(driver: Record, track: Record, segments: Table, body: Body) -> float:
    """Pure pursuit's steering alone."""
    x, y, _ = point_ahead(track, segments, driver.lookahead)
    return _steer_toward(driver, body, x, y)


@inlined
def _steer_toward(driver: Record, body: Body, x: float, y: float) -> float:
    dx, dy = x - body.x, y - body.y
    ahead = dx * body.base_rot_w[0, 0] + dy * body.base_rot_w[1, 0]
    left = dx * body.base_rot_w[0, 1] + dy * body.base_rot_w[1, 1]
    distance_squared = max(dx * dx + dy * dy, 1.0)
    if ahead < 0:
        # The arc through a point behind the car may be as wide as the world; turn round first.
        return atan2(driver.wheelbase if left >= 0 else -driver.wheelbase, driver.lookahead / 2)
    return atan2(2 * driver.wheelbase * left, distance_squared)
