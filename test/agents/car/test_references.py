"""The experiments of docs/validation.md."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from validation import consistency, soundness
from validation.experiments import EXPERIMENTS
from validation.rig import TIRE_LEVELS, run, start
from vdsim_ros import Command, SpeedCommand


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_cars_meet_their_references(name):
    checks = list(EXPERIMENTS[name]())
    assert checks
    assert [check for check in checks if not check.holds] == []


def test_halving_the_substep_converges():
    for changes in consistency.convergence().values():
        assert changes[0] < 2e-3
        assert all(finer < 0.6 * coarser for coarser, finer in pairwise(changes))


def test_a_braked_car_moves_under_a_millimetre_in_ten_minutes_on_a_slope():
    assert np.max(soundness.creep()) < 1e-3


def test_full_lock_from_reverse_through_rest_to_forward():
    sim = start(soundness.every_car())
    for speed in (-2, 0, 2):
        for name in sim.agents:
            sim.set_input(name, SpeedCommand(speed, steer=1))
        for state in run(sim, 6):
            assert state.vx == pytest.approx(speed, abs=0.02)
            # tan(0.6) / 2.75 m is 0.249; partial Ackermann scrubs the front tires.
            assert state.yaw_rate == pytest.approx(0.249 * speed, rel=0.06, abs=2e-3)


def wild(gears):
    pedal = st.just(0.0) | st.floats(0, 1.5)
    command = st.builds(Command, st.floats(-1, 1), pedal, pedal, gears, st.booleans())
    return st.lists(st.tuples(st.floats(0.05, 0.8), command), min_size=4, max_size=8)


FISHHOOK = [(0.6, Command(0.25, gear=0)), (2.5, Command(-0.5, gear=0))]


GROUNDS = [{}, {"iso_class": "E", "grade": 0.1}, {"stunt": {"ground": "banked"}, "bank": 0.2}]


def equipped(level, differential, speed):
    parts = {"actuator": "generic_sedan"}
    overrides = {"differential": differential, "brake_abs_enabled": True, "brake_ebd_enabled": True}
    vehicle = {"blueprint": "sedan_powertrain", "parts": parts, "overrides": overrides}
    return {"level": level, "vehicle": vehicle, "spawn": {"vx": speed}}


@settings(max_examples=25)
@given(st.floats(0.1, 1.5), st.floats(-10, 50), st.sampled_from(GROUNDS), wild(st.integers(-1, 1)))
def test_wild_commands_never_diverge(mu, speed, ground, commands):
    others = [equipped(level, kind, speed) for level in TIRE_LEVELS for kind in ("LSD", "Locked")]
    sim = start([*soundness.every_car(vx=speed), *others], mu=mu, **ground)
    for seconds, command in commands:
        for name in sim.agents:
            sim.set_input(name, command)
        run(sim, seconds)
    assert sim.diverged == []
    assert np.abs(sim.bodies["base_vel_b"]).max() < abs(speed) + 25


@settings(max_examples=20)
@given(st.floats(0.1, 1.5), st.floats(0.2, 50), wild(st.just(0)))
@example(1.5, 25, FISHHOOK)
def test_in_neutral_energy_never_passes_its_start(mu, speed, commands):
    assert soundness.energy_history(mu, speed, commands).max() < 1.001
