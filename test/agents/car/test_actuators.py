"""Each stage of the actuator chain, against its step or ramp response."""

from math import exp

import numpy as np
import pytest
from builders import run_for, simulate
from pytest import approx

from validation.rig import NO_LOSSES, car, record, start
from vdsim_ros import Command, SpeedCommand

CHANNELS = pytest.mark.parametrize("channel", ["steer", "throttle", "brake"])


def response(channel, chain, signal, seconds=1.0, level="K"):
    """The middle of each step, and what the car gets during it."""
    sim = start([car(level, parts={"actuator": {channel: chain}})])
    log = record(sim, seconds, lambda t: Command(**{channel: signal(t)}))
    return log["t"] - sim.dt / 2, log[f"{channel}_applied"][:, 0]


@CHANNELS
@pytest.mark.parametrize("delay", [0.002, 0.1, 0.1234])
def test_dead_time_shifts_a_ramp(channel, delay):
    t, applied = response(channel, {"dead_time_s": delay}, lambda t: 0.5 * t)
    assert applied[t > delay + 0.005] == approx(0.5 * (t[t > delay + 0.005] - delay))
    assert not applied[t < delay - 0.005].any()


@CHANNELS
@pytest.mark.parametrize("level", ["K", "L2", "L5"])
def test_the_lag_is_exponential(channel, level):
    t, applied = response(channel, {"tau_s": 0.2}, lambda _: 0.4, level=level)
    assert applied == approx(0.4 * (1 - np.exp(-(t + 0.0025) / 0.2)))


@CHANNELS
def test_the_rate_limit_and_then_the_saturation(channel):
    t, applied = response(channel, {"rate_limit": 1, "out_max": 0.3}, lambda t: 0.5 * (t < 0.5))
    assert applied == approx(np.interp(t + 0.0025, [0, 0.3, 0.5, 0.8], [0, 0.3, 0.3, 0]))


@CHANNELS
def test_backlash_trails_by_half_its_width(channel):
    t, applied = response(channel, {"backlash": 0.1}, lambda t: min(t, 1 - t))
    expected = np.where(t < 0.5, np.maximum(t - 0.05, 0), np.minimum(1.05 - t, 0.4475))
    assert applied == approx(expected)


@pytest.mark.parametrize("channel", ["throttle", "brake"])
def test_a_pedals_dead_zone(channel):
    t, applied = response(channel, {"dead_zone": 0.2}, lambda t: t)
    assert applied == approx(np.maximum(t - 0.2, 0) / 0.8)


def test_a_servo_without_friction_is_a_second_order_system():
    friction = {"Tc": 1e-9, "Ts": 1e-9, "sigma1": 0, "sigma2": 0}
    chain = {"friction": friction, "inertia": 0.5, "servo_kp": 50, "servo_kd": 3}
    t, applied = response("steer", chain, lambda _: 0.2)
    t, swing = t + 0.0025, np.sqrt(100 - 9)
    expected = 0.2 * (1 - np.exp(-3 * t) * (np.cos(swing * t) + 3 / swing * np.sin(swing * t)))
    assert applied == approx(expected, abs=3e-4)


def test_a_servo_sticks_below_its_breakaway_and_trails_a_ramp_by_its_friction():
    assert response("steer", {"friction": {}}, lambda _: 0.02)[1].max() < 1e-3
    t, applied = response("steer", {"friction": {}}, lambda t: 0.3 * t, seconds=1.8)
    assert 0.3 * (t[-1] + 0.0025) - applied[-1] == approx((1.0 + (6 + 0.4) * 0.3) / 60, rel=0.01)


def test_brakes_heat_fade_and_cool():
    table = {"mu_T_temp": [100, 500], "mu_T_scale": [1, 0.5]}
    heat = {"heat_coeff": 10, "cool_coeff": 0.1, "T_ambient": 20} | table
    overrides = NO_LOSSES | {"max_brake_torque": 1e-6, "actuator.brake.thermal": heat}
    sim = simulate(20, overrides, level="K")
    state = run_for(sim, 4, Command(brake=0.5))
    hot = 20 + 10 * 0.5 * 20 / 0.1 * (1 - exp(-0.4))
    assert sim.internals(0).brake_temperature == approx(hot, rel=1e-3)
    assert state.brake_applied == approx(0.5 * (1 - 0.5 * (hot - 100) / 400), rel=1e-3)
    run_for(sim, 10, Command())
    assert sim.internals(0).brake_temperature == approx(20 + (hot - 20) * exp(-1), rel=1e-3)


def test_the_cars_own_dead_times_delay_the_pedals_unless_an_actuator_has_one():
    overrides = {
        "drive_deadtime_s": 0.1,
        "brake_deadtime_s": 0.1,
        "actuator.brake.dead_time_s": 0.2,
    }
    sim = simulate(0, overrides)
    sim.set_input(0, Command(throttle=1, brake=1))
    applied = [(s.throttle_applied, s.brake_applied) for s in (run_for(sim, 0.1) for _ in range(3))]
    assert applied == [(0, 0), (1, 0), (1, 1)]


def test_speed_hold_settles_through_slow_actuators():
    parts = {"actuator": "actuator.generic_sedan"}
    log = record(start([car("L2", parts=parts)], SpeedCommand(15)), 25)
    assert log["vx"].max() < 15.8
    assert log["vx"][-600:] == approx(15, abs=0.02)


@pytest.mark.parametrize("slack", [{"dead_zone": 0.3}, {"backlash": 0.2}])
@pytest.mark.parametrize("blueprint", ["sedan", "race_gt"])
def test_speed_commands_start_and_stop_through_slack_pedals(slack, blueprint):
    vehicle = {"blueprint": blueprint, "parts": {"actuator": {"throttle": slack, "brake": slack}}}
    sim = simulate(agent={"vehicle": vehicle}, grade=0.05)
    assert run_for(sim, 15, SpeedCommand(10)).vx == approx(10, abs=0.3)
    assert run_for(sim, 10, SpeedCommand(0)).vx == approx(0, abs=1e-3)
