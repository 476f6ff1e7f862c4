"""An engine map behind a slipping clutch and a gearbox, once per step."""

from collections.abc import Mapping
from functools import partial
from math import ceil, pi
from typing import Any

import numpy as np

from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Bodies, Body, Floats, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.lookup import among, bilinear
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import AddTable, Pool
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.scene.vdsim.powertrain import Powertrain

# The share of the redline, past it, over which the fuel is cut.
_CUT_BAND = 0.02
_INTEGERS = (
    "automatic rpm_start rpm_count throttle_start throttle_count torque_start "
    "ratio_start gears shift_steps gear shifting slipping"
)
_FLOATS = "front_share radius idle redline upshift downshift inertia efficiency rpm"
POWERTRAIN = np.dtype([(n, "i8") for n in _INTEGERS.split()] + [(n, "f8") for n in _FLOATS.split()])


class Powertrains(System):
    """The engines and gearboxes of the cars that have one."""

    phases = (Phase.CONTROL,)
    tables = {"_table": POWERTRAIN}
    saved = ("_maps",)
    agent_fields = BODY_FIELDS
    agents: Mapping[int, Agent[Car]]
    _table: Table

    def setup(self) -> None:
        self._maps = Pool()

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements:
            self.clear(row)
            car, own = self.agents[row].model.params, slice(row, row + 1)
            assert car.powertrain
            values = _values(car.powertrain, self.dt, partial(self._maps.add, owner=row))
            values |= {"front_share": car.drive_shares[0], "radius": car.wheel_radius_nominal}
            for name, value in values.items():
                self._table[name][row] = value
            self.engine.bodies["geared"][row] = 1.0
            _step(self._table[own], self._maps.table, self.engine.bodies[own], False)

    def step(self, _phase: Phase) -> None:
        _step(self._table, self._maps.table, self.engine.bodies, True)

    def internals(self, row: int) -> dict[str, Any]:
        record = self._table[row]
        return {"gear": int(record["gear"]), "engine_rpm": float(record["rpm"])}


def _values(powertrain: Powertrain, dt: float, add_table: AddTable) -> dict[str, float]:
    engine, box, shift = powertrain.engine, powertrain.gearbox, powertrain.shift
    # A last, level stretch lets a map of one row be read like any other.
    throttles = [*engine.throttle_breaks, engine.throttle_breaks[-1] + 1]
    return {
        "automatic": shift.mode != "manual",
        "rpm_start": add_table(engine.rpm_breaks),
        "rpm_count": len(engine.rpm_breaks),
        "throttle_start": add_table(throttles),
        "throttle_count": len(throttles),
        "torque_start": add_table([*engine.torque_map, engine.torque_map[-1]]),
        # By gear, from reverse through neutral.
        "ratio_start": add_table(
            np.array([-box.reverse_ratio, 0, *box.gear_ratios]) * box.final_drive
        )
        + 1,
        "gears": len(box.gear_ratios),
        "shift_steps": ceil(min(box.shift_time / dt, 1e15) - 1e-9),
        "gear": shift.start_gear,
        "idle": engine.idle_rpm,
        "redline": engine.redline_rpm,
        "upshift": min(shift.upshift_rpm, engine.redline_rpm),
        "downshift": shift.downshift_rpm,
        "inertia": engine.inertia,
        "efficiency": box.efficiency,
    }


@kernel
def _step(cars: Table, data: Floats, bodies: Bodies, may_shift: bool) -> None:
    for index in range(len(cars)):
        car, body = cars[index], bodies[index]
        if body.diverged or not body.geared:
            continue
        spins, front = body.wheel_spin, car.front_share
        wheel_rpm = (front * (spins[0] + spins[1]) + (1 - front) * (spins[2] + spins[3])) * 15 / pi
        car.shifting = max(car.shifting - 1, 0)
        if may_shift and not car.shifting:
            wanted = _wanted_gear(car, data, body, wheel_rpm)
            if wanted != car.gear:
                car.gear, car.shifting = wanted, car.shift_steps
        ratio = data[car.ratio_start + car.gear]
        throttle = body.throttle_applied if body.actuated else body.throttle_in
        # The clutch opens below idle, and slips until the gearbox has caught up with the engine.
        biting = _slipping_rpm(car, throttle) if car.slipping else car.idle
        car.slipping = wheel_rpm * ratio < biting or wheel_rpm * ratio == 0
        car.rpm, torque = _engine(car, data, wheel_rpm * ratio, throttle)
        body.drive_torque = 0.0 if car.shifting else torque * ratio * car.efficiency
        body.drive_inertia = car.inertia * ratio * ratio
        # What a driver can count on; in neutral, once first gear is in.
        ratio = ratio or data[car.ratio_start + 1]
        to_force = abs(ratio) * car.efficiency / car.radius
        body.full_throttle_force = _engine(car, data, wheel_rpm * ratio, 1.0)[1] * to_force
        body.no_throttle_force = _engine(car, data, wheel_rpm * ratio, 0.0)[1] * to_force


@inlined
def _wanted_gear(car: Record, data: Floats, body: Body, wheel_rpm: float) -> int:
    gear: int = car.gear
    if body.gear_in <= 0:
        return -1 if body.gear_in else 0
    if not (car.automatic or body.shifts_for_driver):
        return int(body.gear_in) if body.gear_in <= car.gears else gear
    if gear < 1:
        gear = 1
        while gear < car.gears and wheel_rpm * data[car.ratio_start + gear] > car.upshift:
            gear += 1
        return gear
    rpm = wheel_rpm * data[car.ratio_start + gear]
    if rpm > car.upshift and gear < car.gears:
        return gear + 1
    # A gear that would shift straight up again is not taken.
    has_room = wheel_rpm * data[car.ratio_start + gear - 1] < car.upshift
    return gear - 1 if rpm < car.downshift and gear > 1 and has_room else gear


@inlined
def _slipping_rpm(car: Record, throttle: float) -> float:
    return float(car.idle + throttle * max(car.redline / 2 - car.idle, 0.0))


@subroutine
def _engine(car: Record, data: Floats, geared_rpm: float, throttle: float) -> tuple[float, float]:
    """The engine's speed and torque. A slipping clutch passes no braking."""
    slipping = car.slipping and geared_rpm <= _slipping_rpm(car, throttle)
    rpm = _slipping_rpm(car, throttle) if slipping else min(geared_rpm, car.redline)
    row = among(data, car.throttle_start, car.throttle_count, throttle)
    column = among(data, car.rpm_start, car.rpm_count, rpm)
    torque = bilinear(data, car.torque_start, car.rpm_count, row, column)
    if slipping:
        return rpm, max(torque, 0.0)
    cut = clamp((geared_rpm / car.redline - 1.0) / _CUT_BAND, 0.0, 1.0)
    unfuelled = min(bilinear(data, car.torque_start, car.rpm_count, (0, 0.0), column), 0.0)
    return rpm, torque + cut * (unfuelled - torque)
