"""Drives cars through their maneuvers. A script sets each one's held command before every step."""

from collections.abc import Mapping
from math import atan, atan2, inf, pi, sin

import numpy as np

from vdsim_ros.agents.car.control.drivers import PEDALS, SPEED, Drivers, steer_along
from vdsim_ros.agents.tracking import Routes
from vdsim_ros.core.bodies import Bodies, Body, Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import Pool
from vdsim_ros.scene.driving.courses import COURSES
from vdsim_ros.scene.driving.lane_change import RELEASE_M
from vdsim_ros.scene.driving.maneuvers import ControlRow, Maneuver
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.model import ORDER_FIELDS, Agent

# What sets a script's pedals, and what its steering. Both may follow the listed inputs.
_LISTED, _THROTTLE_HOLD, _EXACT_HOLD, _UP_THEN_BRAKE = range(4)
_SINE, _PURSUIT, _COURSE = range(1, 4)
SCRIPT = np.dtype(
    [(name, "i8") for name in ("pedals", "steering", "is_linear", "steps", "is_released")]
    + [(f"{part}_{end}", "i8") for part in ("inputs", "mu", "bends") for end in ("first", "count")]
    + [(name, "f8") for name in ("v", "release_s", "release_m", "brake", "amplitude", "at")]
    + [(name, "f8") for name in ("frequency", "dwell", "closing_rate")]
    + [(name, "f8") for name in ("steer_trim", "steer_feedback")]
)
_INPUTS = record_of_floats(t=1, steer=1, throttle=1, brake=1, gear=1, mu=1)
# The line at each point of a course.
_BEND = record_of_floats(heading=1, curvature=1)
_SAME_TIME_S = 1e-10
# How far ahead the driver on a course steers for.
_PREVIEW_S = 0.12
# How fast it closes on the line, in rad/s. Near the limit of grip, only a gentle one is stable.
_CLOSING_RATES = {"skidpad": 1.2, "double_lane_change": 2.0}
_DAMPING = 0.9
_YAW_GAIN = 1.0
_TRIM_RATE, _MAX_TRIM = 1.0, 0.1  # 1/s, rad
_SLOWEST_MPS = 3.0
# Unsmoothed, the feedback would chatter on a car that answers within one step.
_SMOOTHING_S, _MOST_PER_STEP = 0.02, 0.25


class Maneuvers(System):
    """Runs each car's maneuver as a script, which counts its time from its agent's start."""

    phases = (Phase.CONTROL,)
    tables = {"_scripts": SCRIPT}
    saved = ("_inputs", "_bends")
    agent_fields = ORDER_FIELDS
    _scripts: Table

    def setup(self) -> None:
        self._drivers: Drivers = self.engine.system("drivers")
        self._routes: Routes = self.engine.system("routes")
        self._inputs, self._bends = Pool(_INPUTS), Pool(_BEND)
        # With no script yet, this only compiles, so that the first step is as quick as the rest.
        self.step(Phase.CONTROL)

    def add(self, row: int, agent: Agent) -> None:
        script, maneuver, route = self._scripts[row], agent.maneuver, agent.route
        assert maneuver
        _configure(script, maneuver, has_line=bool(route or self.engine.scene.driving_line))
        for part, rows in (("inputs", _input_rows(maneuver)), ("mu", _mu_rows(maneuver))):
            script[f"{part}_first"] = self._inputs.add(rows, row)
            script[f"{part}_count"] = len(rows)
        if maneuver.type in COURSES and route:
            script["bends_first"] = self._bends.share(route, lambda: _bends(route), row)
            script["bends_count"] = len(route.points)

    def place(self, placements: Mapping[int, Placement]) -> None:
        for name in ("steps", "is_released", "steer_trim", "steer_feedback"):
            self._scripts[name][list(placements)] = 0

    def step(self, _phase: Phase) -> None:
        engine, routes = self.engine, self._routes
        own = (self._scripts, self._inputs.table, self._bends.table)
        others = (self._drivers.table, routes.tracks, routes.segments.table)
        _run_scripts(*own, *others, engine.bodies, engine.scene.timing.dt_ns)


def _configure(script: Record, m: Maneuver, *, has_line: bool) -> None:
    hold = _EXACT_HOLD if m.speed_hold == "exact" else _THROTTLE_HOLD
    pedals = {"accel": _LISTED, "brake": _LISTED, "table": _LISTED, "accel_brake": _UP_THEN_BRAKE}
    steering = {"sine_with_dwell": _SINE, "path": _PURSUIT if has_line else _LISTED}
    values = m.model_dump(include={"v", "brake", "at", "frequency", "dwell"}) | {
        "pedals": pedals.get(m.type, hold),
        "steering": _COURSE if m.type in COURSES else steering.get(m.type, _LISTED),
        "is_linear": m.interpolation == "linear",
        "release_s": m.at if m.type == "sine_with_dwell" else inf,
        "release_m": RELEASE_M if m.type == "double_lane_change" else inf,
        "amplitude": m.steer,
        "closing_rate": _CLOSING_RATES.get(m.type, 0.0),
    }
    for name, value in values.items():
        script[name] = value


def _input_rows(m: Maneuver) -> list[tuple[float, ...]]:
    row = ControlRow.model_construct
    rows = {
        "step_steer": (row(t=-1.0), row(t=m.at, steer=m.steer)),
        "accel": (row(throttle=1.0),),
        "brake": (row(brake=m.brake),),
    }.get(m.type, m.controls) or (row(),)
    return [(r.t, r.steer, _pedal(r.throttle), _pedal(r.brake), r.gear, 0.0) for r in rows]


def _pedal(share: float) -> float:
    return min(max(share, 0.0), 1.0)


def _mu_rows(m: Maneuver) -> list[tuple[float, ...]]:
    return [(row.t, 0.0, 0.0, 0.0, 0.0, row.mu) for row in m.mu_profile]


def _bends(route: Route) -> Table:
    points = np.array(route.points)[:, :2].tolist()
    ends = (points[-1:], points[:1]) if route.closed else ([], [])
    steps: Floats = np.diff([*ends[0], *points, *ends[1]], axis=0)
    # Python's own functions, whose bits do not depend on the processor's vector width.
    headings = np.unwrap([atan2(dy, dx) for dx, dy in steps.tolist()])
    lengths = np.sqrt((steps**2).sum(axis=1))
    if not route.closed:
        headings, lengths = np.pad(headings, 1, "edge"), np.pad(lengths, 1, "edge")
    table = np.zeros(len(points), _BEND)
    table["heading"] = (headings[:-1] + headings[1:]) / 2
    table["curvature"] = 2 * np.diff(headings) / (lengths[:-1] + lengths[1:])
    return table


@kernel
def _run_scripts(
    scripts: Table,
    inputs: Table,
    bends: Table,
    drivers: Table,
    tracks: Table,
    segments: Table,
    bodies: Bodies,
    dt_ns: int,
) -> None:
    for row in range(len(scripts)):
        script, driver, track, body = scripts[row], drivers[row], tracks[row], bodies[row]
        if not script.inputs_count:
            continue
        time, dt = script.steps * dt_ns / 1e9, dt_ns / 1e9
        script.steps += 1
        if body.diverged:
            continue
        low, high, share = _rows_at(inputs, script.inputs_first, script.inputs_count, time)
        now, later, share = inputs[low], inputs[high], share * script.is_linear
        driver.steer = now.steer + share * (later.steer - now.steer)
        driver.throttle = now.throttle + share * (later.throttle - now.throttle)
        driver.brake = now.brake + share * (later.brake - now.brake)
        driver.mode, driver.gear = PEDALS, now.gear
        if script.pedals != _LISTED:
            _set_pedals(script, driver, body, time, track.along)
        if script.steering == _SINE:
            driver.steer = script.amplitude * _sine_with_dwell(script, time - script.at)
        elif script.steering == _PURSUIT:
            driver.steer = steer_along(driver, track, segments, body)
        elif script.steering == _COURSE:
            driver.steer = _steer_on_course(script, driver, track, segments, bends, body, dt)
        if script.mu_count:
            low, high, share = _rows_at(inputs, script.mu_first, script.mu_count, time)
            body.own_mu = max(inputs[low].mu + share * (inputs[high].mu - inputs[low].mu), 0.0)


@inlined
def _rows_at(inputs: Table, first: int, count: int, time: float) -> tuple[int, int, float]:
    """The row in force, the next, and how far the time lies between them."""
    low, high = first, first + count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if inputs[middle].t <= time + _SAME_TIME_S else (low, middle)
    high = min(low + 1, first + count - 1)
    span = inputs[high].t - inputs[low].t
    return low, high, clamp((time - inputs[low].t) / span, 0.0, 1.0) if span > 0 else 0.0


@inlined
def _set_pedals(script: Record, driver: Record, body: Body, time: float, along: float) -> None:
    is_fast = script.pedals == _UP_THEN_BRAKE and body.vx >= script.v
    if is_fast or time + _SAME_TIME_S >= script.release_s or along >= script.release_m:
        script.is_released = 1
    if script.is_released:
        driver.throttle, driver.brake = 0.0, script.brake
    elif script.pedals == _UP_THEN_BRAKE:
        driver.throttle = 1.0
    elif script.pedals == _THROTTLE_HOLD:
        driver.throttle = clamp((script.v - body.vx) / 3 + 0.05, 0.0, 1.0)
    else:
        driver.mode, driver.speed = SPEED, script.v


@inlined
def _sine_with_dwell(script: Record, since_s: float) -> float:
    """One period of a sine that rests at its second peak."""
    paused_s = clamp(since_s - 0.75 / script.frequency, 0.0, script.dwell)
    turns = (since_s - paused_s) * script.frequency
    return sin(2 * pi * turns) if 0 < turns < 1 else 0.0


@subroutine
def _steer_on_course(
    script: Record,
    driver: Record,
    track: Record,
    segments: Table,
    bends: Table,
    body: Body,
    dt: float,
) -> float:
    """Steers for the bend ahead, less what brings the car's own path back onto the line."""
    segment, speed = segments[track.first + track.segment], max(body.vx, _SLOWEST_MPS)
    place = track.segment + (track.along - segment.start) / segment.length
    here = bends[script.bends_first + track.segment]
    heading = here.heading + here.curvature * (track.along - segment.start)
    left = (body.y - segment.y) * segment.dir_x - (body.x - segment.x) * segment.dir_y
    drift = speed * sin(body.yaw + atan2(body.vy, speed) - heading)
    ahead = _curvature(script, bends, track.closed, place + speed * _PREVIEW_S / segment.length)
    rate = script.closing_rate
    correction = -rate * (rate * left + 2 * _DAMPING * drift) / speed**2
    wanted = _curvature(script, bends, track.closed, place) + correction
    lacking = driver.wheelbase * (wanted - body.yaw_rate / speed)
    script.steer_trim = clamp(script.steer_trim + _TRIM_RATE * dt * lacking, -_MAX_TRIM, _MAX_TRIM)
    planned = atan(driver.wheelbase * ahead)
    feedback = atan(driver.wheelbase * (ahead + correction)) - planned + _YAW_GAIN * lacking
    share = min(dt / _SMOOTHING_S, _MOST_PER_STEP)
    script.steer_feedback += share * (feedback - script.steer_feedback)
    return float(planned + script.steer_feedback + script.steer_trim)


@inlined
def _curvature(script: Record, bends: Table, is_closed: int, place: float) -> float:
    """The course's curvature at a `place`, which counts its points."""
    count, index = script.bends_count, int(place)
    if not is_closed and index >= count - 1:
        return 0.0
    low = bends[script.bends_first + index % count]
    high = bends[script.bends_first + (index + 1) % count]
    return float(low.curvature + (place - index) * (high.curvature - low.curvature))
