"""The chains between a driver's steering and pedals and what the car gets, once per step."""

from collections.abc import Mapping
from functools import partial
from math import ceil, exp, floor, inf
from typing import Any

import numpy as np

from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Bodies, Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.lookup import among, linear
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import AddTable, Pool
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.scene.vdsim.actuators import Channel
from vdsim_ros.scene.vdsim.parameters import VehicleParams

# The servo's bristle is far stiffer than anything else in a car.
_SERVO_STEP_S = 1e-4

_CHAIN = np.dtype(
    [(name, "i8") for name in ("line_start", "line_length")]
    + record_of_floats(
        # Parameters
        dead_zone=1,
        delay_fraction=1,
        half_play=1,
        lag=1,  # the share of the remaining error that one step leaves
        most_change=1,
        low=1,
        high=1,
        # State: the outputs of the play, the lag and the rate limit
        after_play=1,
        lagged=1,
        limited=1,
    ).descr
)
_SERVO = record_of_floats(
    **dict.fromkeys(("sigma0", "sigma1", "sigma2", "Tc", "Ts", "ws"), 1),
    inertia=1,  # 0 without a servo
    kp=1,
    kd=1,
    rate=1,
    bristle=1,
)
_HEAT = record_of_floats(heating=1, cooling=1, ambient=1, temperature=1)
ACTUATORS = np.dtype(
    [(name, "i8") for name in ("steps", "fade_temperatures", "fade_scales", "fade_count")]
    + [("max_steer", "f8"), ("steer", _CHAIN), ("throttle", _CHAIN), ("brake", _CHAIN)]
    + [("servo", _SERVO), ("heat", _HEAT)]
)


class ActuatorChains(System):
    """The actuators of the cars whose own are not ideal."""

    phases = (Phase.CONTROL,)
    tables = {"_table": ACTUATORS}
    saved = ("_history", "_fade")
    agent_fields = BODY_FIELDS
    agents: Mapping[int, Agent[Car]]
    _table: Table

    def setup(self) -> None:
        self._history, self._fade = Pool(), Pool()
        # Compiles now, so that the first step is as quick as the rest.
        _step(self._table[:0], self._history.table, self._fade.table, self.engine.bodies, 1.0)

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements:
            self.clear(row)
            record, car = self._table[row], self.agents[row].model.params
            self.engine.bodies["actuated"][row] = 1.0
            for name, keys in car.actuator:
                chain = record[name]
                _configure_chain(chain, keys, self.dt, is_pedal=name != "steer")
                chain["line_start"] = self._history.reserve(int(chain["line_length"]), row)
            _configure_options(record, car, partial(self._fade.add, owner=row))

    def step(self, _phase: Phase) -> None:
        _step(self._table, self._history.table, self._fade.table, self.engine.bodies, self.dt)

    def internals(self, row: int) -> dict[str, Any]:
        return {"brake_temperature": float(self._table[row]["heat"]["temperature"])}


def _configure_chain(record: Record, chain: Channel, dt: float, *, is_pedal: bool) -> None:
    delay_steps = round(chain.dead_time_s / dt, 9)
    for name, value in {
        "dead_zone": chain.dead_zone * is_pedal,
        "line_length": floor(delay_steps) + 2,
        "delay_fraction": delay_steps % 1,
        "half_play": chain.backlash / 2,
        "lag": exp(-dt / chain.tau_s) if chain.tau_s else 0.0,
        "most_change": chain.rate_limit * dt or inf,
        "low": chain.out_min,
        "high": chain.out_max,
    }.items():
        record[name] = value


def _configure_options(record: Record, car: VehicleParams, add_table: AddTable) -> None:
    steer, heat = car.actuator.steer, car.actuator.brake.thermal
    record["max_steer"] = car.max_steer_angle_wheel
    if steer.friction:
        motor = {"inertia": steer.inertia, "kp": steer.servo_kp, "kd": steer.servo_kd}
        for name, value in (dict(steer.friction) | motor).items():
            record["servo"][name] = value
    if heat:
        record["heat"] = (heat.heat_coeff, heat.cool_coeff, heat.T_ambient, heat.T_ambient)
    # A last, level stretch lets a table of one point, or of none, be read like any other.
    temperatures, scales = (heat and heat.mu_T_temp) or (0.0,), (heat and heat.mu_T_scale) or (1.0,)
    record["fade_temperatures"] = add_table([*temperatures, temperatures[-1] + 1])
    record["fade_scales"] = add_table([*scales, scales[-1]])
    record["fade_count"] = len(scales) + 1


@kernel
def _step(cars: Table, history: Floats, fade: Floats, bodies: Bodies, dt: float) -> None:
    for row in range(len(cars)):
        car, body = cars[row], bodies[row]
        if body.diverged or not body.actuated:
            continue
        wanted = _delayed(car.steer, history, car.steps, body.steer_in)
        if car.servo.inertia:
            car.steer.lagged = _servo(car.servo, car.steer.lagged, wanted, dt)
        else:
            _lag(car.steer, wanted)
        body.steer_applied = clamp(_limited(car.steer), -car.max_steer, car.max_steer)
        body.throttle_applied = _pedal(car.throttle, history, car.steps, body.throttle_in)
        brake, heat = _pedal(car.brake, history, car.steps, body.brake_in), car.heat
        gained = heat.heating * brake * abs(body.vx) + heat.cooling * heat.ambient
        heat.temperature = (heat.temperature + dt * gained) / (1.0 + dt * heat.cooling)
        cell = among(fade, car.fade_temperatures, car.fade_count, heat.temperature)
        body.brake_applied = min(brake * linear(fade, car.fade_scales, cell), 1.0)
        car.steps += 1


@subroutine
def _pedal(chain: Record, history: Floats, steps: int, pressed: float) -> float:
    past_zone = max(pressed - chain.dead_zone, 0.0) / (1.0 - chain.dead_zone)
    _lag(chain, _delayed(chain, history, steps, past_zone))
    return clamp(_limited(chain), 0.0, 1.0)


@subroutine
def _delayed(chain: Record, history: Floats, steps: int, wanted: float) -> float:
    """After the dead time and the backlash."""
    start, count = chain.line_start, chain.line_length
    history[start + steps % count] = wanted
    oldest, next_oldest = history[start + (steps + 1) % count], history[start + (steps + 2) % count]
    delayed = next_oldest + chain.delay_fraction * (oldest - next_oldest)
    chain.after_play = clamp(chain.after_play, delayed - chain.half_play, delayed + chain.half_play)
    return float(chain.after_play)


@inlined
def _lag(chain: Record, wanted: float) -> None:
    chain.lagged = wanted + chain.lag * (chain.lagged - wanted)


@inlined
def _limited(chain: Record) -> float:
    """After the rate limit and the saturation."""
    reached = clamp(
        chain.lagged, chain.limited - chain.most_change, chain.limited + chain.most_change
    )
    chain.limited = clamp(reached, chain.low, chain.high)
    return float(chain.limited)


@subroutine
def _servo(servo: Record, angle: float, wanted: float, dt: float) -> float:
    """A PD motor on an inertia with LuGre friction, by the implicit Euler method."""
    count = ceil(dt / _SERVO_STEP_S)
    h = dt / count
    for _ in range(count):
        rate, bristle = servo.rate, servo.bristle
        pushing = servo.inertia * rate / h + servo.kp * (wanted - angle) - servo.sigma0 * bristle
        resisting = servo.inertia / h + servo.kp * h + servo.kd + servo.sigma2
        breakaway = servo.Tc + (servo.Ts - servo.Tc) * exp(-((rate / servo.ws) ** 2))
        # The bristle follows this share of the motion; it is linear once the direction is known.
        grip = max(1.0 - np.sign(rate or pushing) * servo.sigma0 * bristle / breakaway, 0.0)
        settled = 1.0 + h * servo.sigma0 * abs(rate) / breakaway
        servo.rate = pushing / (resisting + (servo.sigma0 * h + servo.sigma1) * grip / settled)
        slip = servo.sigma0 * abs(servo.rate) / breakaway
        servo.bristle = (bristle + h * servo.rate) / (1.0 + h * slip)
        angle += h * servo.rate
    return angle
