"""Cars that are pushed, against Newton's laws."""

from math import cos, sin

import numpy as np
import pytest
from builders import G, run_for
from pytest import approx

from validation.rig import NO_LOSSES, TIRE_LEVELS, car, start
from vdsim_ros import Command

LEVELS = pytest.mark.parametrize("level", ["K", *TIRE_LEVELS])
WITH_TIRES = pytest.mark.parametrize("level", TIRE_LEVELS)
COAST, HOLD = Command(gear=0), Command(gear=0, brake=1)
# Of the sedan. Its free wheels add to the mass that a force along it has to move.
MASS, TO_FRONT, TO_REAR, RADIUS, BRAKE_TORQUE = 1540, 1.22, 1.53, 0.32, 5600
ROLLING_MASS = MASS + 4 * 1.6 / RADIUS**2
YAW = 0.7
AHEAD, LEFT, UP = np.array([(cos(YAW), sin(YAW), 0), (-sin(YAW), cos(YAW), 0), (0, 0, 1)])


def sedan(level, command, vx=0.0, **scene):
    agent = car(level, NO_LOSSES | {"tire.pneumatic_trail": 0}, vx=vx, yaw=YAW)
    agent["vehicle"]["sensors"] = [{"type": "imu"}]
    return start([agent], command, **scene)


def imu_in_world(sim):
    return sim.bodies["base_rot_w"][0] @ sim.measure(0, "imu").accel


@LEVELS
@pytest.mark.parametrize("force", [3000, -3000])
def test_an_impulse_changes_a_coasting_cars_momentum(level, force):
    sim = sedan(level, COAST, vx=20)
    sim.push(0, force * AHEAD, 0.5)
    assert run_for(sim, 2).vx - 20 == approx(force * 0.5 / ROLLING_MASS, rel=0.002)


@LEVELS
@pytest.mark.parametrize("brake", [0, 0.05])
def test_a_car_at_rest_rolls_off_with_what_its_brake_does_not_hold(level, brake):
    sim = sedan(level, Command(gear=0, brake=brake))
    sim.push(0, 2000 * AHEAD, 10)
    accel = (2000 - brake * BRAKE_TORQUE / RADIUS) / ROLLING_MASS
    assert run_for(sim, 3).vx == approx(3 * accel, rel=0.005)
    assert imu_in_world(sim) == approx(accel * AHEAD + G * UP, abs=0.01)


@LEVELS
def test_a_braked_car_stays_and_its_imu_reads_only_gravity(level):
    sim = sedan(level, HOLD)
    sim.push(0, 2000 * AHEAD, 10)
    settled, state = run_for(sim, 4), run_for(sim, 2)
    assert (state.x, state.y) == approx((0, 0), abs=0.02)
    assert (state.x, state.y) == approx((settled.x, settled.y), abs=1e-4)
    assert imu_in_world(sim) == approx(G * UP, abs=0.01)
    if level != "K":
        assert sum(state.Fx) == approx(-2000, rel=0.002)


@WITH_TIRES
def test_the_axles_of_a_moving_car_share_a_side_force_by_the_lever_rule(level):
    sim = sedan(level, COAST, vx=15)
    sim.push(0, 1500 * LEFT, 10)
    state = run_for(sim, 4)
    reaction = MASS * state.vx * state.yaw_rate - 1500 * cos(state.yaw - YAW)
    shares = np.array([TO_REAR, TO_FRONT]) / (TO_FRONT + TO_REAR)
    assert reaction < -1000
    assert (sum(state.Fy[:2]), sum(state.Fy[2:])) == approx(reaction * shares, rel=0.01)


@WITH_TIRES
@pytest.mark.parametrize("force", [4000, -4000])
def test_a_vertical_force_shows_in_the_wheel_loads_and_not_in_the_imu(level, force):
    sim = sedan(level, HOLD)
    sim.push(0, force * UP, 10)
    loads = run_for(sim, 5).Fz
    assert sum(loads) == approx(MASS * G - force, rel=1e-3)
    assert sum(loads[:2]) / sum(loads) == approx(TO_REAR / (TO_FRONT + TO_REAR), rel=0.005)
    assert imu_in_world(sim) == approx(G * UP, abs=0.01)


def test_twice_its_weight_lifts_a_free_body_at_one_g():
    sim = sedan("L5", HOLD)
    sim.push(0, 2 * MASS * G * UP, 10)
    before, after = run_for(sim, 1.5), run_for(sim, 0.5)
    assert after.Fz == (0, 0, 0, 0)
    assert after.vz - before.vz == approx(0.5 * G, rel=0.005)
    assert imu_in_world(sim) == approx(2 * G * UP, abs=0.05)


@LEVELS
def test_a_force_up_a_slope_holds_a_free_car_on_it(level):
    grade = 0.15
    sim = sedan(level, COAST, grade=grade)
    sim.push(0, MASS * G * sin(grade) * np.array([cos(grade), 0, sin(grade)]), 10)
    state = run_for(sim, 3)
    assert (state.vx, state.vy) == approx((0, 0), abs=0.005)
    assert sum(state.Fz) == approx(MASS * G * cos(grade), rel=1e-3)


def test_a_kinematic_car_ignores_a_force_across_it():
    pushed, free = sedan("K", COAST, vx=10), sedan("K", COAST, vx=10)
    pushed.push(0, 5000 * (LEFT + UP), 10)
    assert np.hstack(run_for(pushed, 1)) == approx(np.hstack(run_for(free, 1)), abs=1e-9)


@LEVELS
def test_a_push_leaves_every_bit_of_another_car(level):
    states = []
    for force in (0, 3000):
        sim = start([car(level, vx=10), car(level, vx=10, y=50)], Command(0.05, 0.3))
        sim.push(1, (force, force, force), 10)
        states.append((np.hstack(run_for(sim, 0.5)).tobytes(), sim.state(1).vx))
    assert states[0][0] == states[1][0]
    assert states[0][1] < states[1][1]
