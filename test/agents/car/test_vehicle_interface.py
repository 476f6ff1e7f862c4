"""The car of the `autoware` profile, without ROS."""

from math import atan, exp, sin

import pytest
from builders import G, run_for, simulate
from pytest import approx

from vdsim_ros.agents.car.control.vehicle_interface import MANUAL, AutowareControl
from vdsim_ros.core.commands import AccelCommand, AutowareGear


def car(vx=0.0, gear="DRIVE", **top):
    agent = {"ros": {"profile": "autoware", "initial_gear": gear}}
    return simulate(vx, {"brake_abs_enabled": True}, agent, [{"type": "imu"}], **top)


@pytest.mark.parametrize(
    ("gear", "sign"),
    [(AutowareGear.DRIVE, 1), (AutowareGear.LOW, 1), (5, 1), (AutowareGear.REVERSE, -1)],
)
@pytest.mark.parametrize("grade", [0.0, 0.08, -0.08])
def test_acceleration_acts_in_the_direction_of_the_gear_and_the_slope_adds_to_it(gear, sign, grade):
    sim = car(grade=grade)
    sim.operate(0, gear=gear, control=AutowareControl(2.0))
    before, downhill = run_for(sim, 2).vx, -G * sin(grade)
    assert run_for(sim, 2).vx - before == approx(2 * (2 * sign + downhill), rel=0.02)
    sim.operate(0, control=AutowareControl(-2.0))
    before = run_for(sim, 0.7).vx
    assert run_for(sim, 0.5).vx - before == approx(-sign + downhill / 2, rel=0.05)


@pytest.mark.parametrize("level", ["K", "L2", "L3"])
@pytest.mark.parametrize(("vx", "gear"), [(10, "DRIVE"), (-4, "REVERSE")])
@pytest.mark.parametrize("grade", [atan(0.1), -atan(0.1)])
def test_the_slope_compensation_of_the_stock_pid_holds_the_speed(level, vx, gear, grade):
    sim = car(vx, gear, grade=grade, level=level)
    sim.operate(0, control=AutowareControl(G * sin(grade) * vx / abs(vx)))
    before = run_for(sim, 5).vx
    assert (before, run_for(sim, 5).vx - before) == (approx(vx, abs=0.2), approx(0, abs=0.03))


def test_the_pitch_of_a_sprung_body_is_no_slope():
    sim = car(25, level="L3")
    sim.operate(0, control=AutowareControl(-4.0))
    before = run_for(sim, 2.5)
    assert before.pitch > 0.01
    assert run_for(sim, 2).vx - before.vx == approx(-8, rel=0.01)


@pytest.mark.parametrize(
    ("gear", "grade", "accel"),
    [("DRIVE", 0.1, 0.0), ("DRIVE", 0.1, 0.9), ("DRIVE", -0.1, -1.1), ("REVERSE", -0.1, 0.9)],
)
def test_a_car_stands_on_a_hill_unless_the_sum_moves_it_in_its_gear(gear, grade, accel):
    sim = car(gear=gear, grade=grade)
    sim.operate(0, control=AutowareControl(accel))
    before = run_for(sim, 2).x
    assert (before, run_for(sim, 3).x - before) == (approx(0, abs=0.1), approx(0, abs=1e-3))


def test_without_braking_it_rolls_downhill_but_a_native_command_cancels_the_slope():
    sim = car(grade=-0.1)
    before = run_for(sim, 4).vx
    assert run_for(sim, 2).vx - before == approx(2 * G * sin(0.1), rel=0.01)
    before = run_for(sim, 4, AccelCommand(0.0)).vx
    assert run_for(sim, 2).vx == approx(before, abs=0.01)


@pytest.mark.parametrize("grade", [0.0, 0.1, -0.1])
def test_the_hardest_braking_ends_at_rest_and_not_in_reverse(grade):
    sim = car(10, grade=grade)
    sim.operate(0, control=AutowareControl(-10.0))
    farthest = max(run_for(sim, 0.05).x for _ in range(80))
    stopped = sim.state(0)
    # It rocks back on its tires.
    assert farthest - stopped.x < 0.03
    assert run_for(sim, 5).x == approx(stopped.x, abs=1e-3)


@pytest.mark.parametrize("gear", ["PARK", "NEUTRAL", "NONE"])
def test_the_gears_without_a_direction_stop_through_the_brakes_and_hold(gear):
    sim = car(10, gear, grade=-0.1)
    sim.operate(0, control=AutowareControl(2.0))
    slowing = run_for(sim, 1)
    assert 4 < slowing.vx < 8
    assert (slowing.throttle_applied, slowing.brake_applied > 0) == (0, True)
    stopped = run_for(sim, 4)
    assert run_for(sim, 5).x == approx(stopped.x, abs=1e-3)


def test_steering_has_the_stock_delay_and_time_constant():
    sim = car()
    sim.operate(0, control=AutowareControl(0.0, 0.2))
    assert run_for(sim, 0.235).steer_applied == 0
    assert run_for(sim, 0.275).steer_applied == approx(0.2 * (1 - exp(-1)), rel=0.02)


def test_acceleration_has_the_stock_delay_and_time_constant():
    sim = car(10)
    run_for(sim, 3)
    sim.operate(0, control=AutowareControl(1.0))
    assert run_for(sim, 0.095).ax == approx(0, abs=0.01)
    assert run_for(sim, 0.105).ax == approx(1 - exp(-1), abs=0.08)
    assert max(run_for(sim, 0.05).ax for _ in range(30)) == approx(1, abs=0.05)


def test_a_car_that_is_not_engaged_is_frozen_and_then_goes_on_as_if_it_had_not_been():
    frozen, free = car(5), car(5)
    for sim in (frozen, free):
        sim.operate(0, control=AutowareControl(1.0, 0.1))
        run_for(sim, 1)
    frozen.operate(0, engaged=False)
    assert run_for(frozen, 1.005) == free.state(0)
    frozen.operate(0, engaged=True)
    assert run_for(frozen, 1) == run_for(free, 1)


def test_manual_mode_has_its_own_gear_and_control():
    sim = car()
    sim.operate(0, control=AutowareControl(1.0), mode=MANUAL)
    assert run_for(sim, 1).vx == approx(0, abs=1e-6)
    sim.operate(0, manual_gear=AutowareGear.REVERSE, manual_control=AutowareControl(1.0))
    assert run_for(sim, 2).vx < -1


def test_a_control_that_is_no_number_is_dropped():
    sim = car()
    sim.operate(0, control=AutowareControl(1.0))
    assert not sim.operate(0, control=AutowareControl(float("nan")))
    assert sim.cockpit(0).control == AutowareControl(1.0)
