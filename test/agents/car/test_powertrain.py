"""The engine map, the gearbox and the torque split."""

from math import pi

import numpy as np
import pytest
from builders import run_for, simulate
from pytest import approx
from sockets import wait_until

from validation.rig import NO_LOSSES
from vdsim_ros import AccelCommand, Command, SpeedCommand
from vdsim_ros.sim.live.failsafe import Failsafe

RATIOS = [3.0, 2.0, 1.0]
ENGINE = {
    "idle_rpm": 1000,
    "redline_rpm": 6000,
    "inertia": 0.1,
    "rpm_breaks": [1000, 6000],
    "throttle_breaks": [0, 1],
    "torque_map": [[-10, -60], [100, 200]],
}
GEARBOX = {
    "gear_ratios": RATIOS,
    "reverse_ratio": 2.5,
    "final_drive": 4,
    "efficiency": 0.9,
    "shift_time": 0.2,
}


def geared(vx=0.0, level="L2", **shift):
    powertrain = {"engine": ENGINE, "gearbox": GEARBOX, "shift": shift}
    return simulate(vx, NO_LOSSES | {"powertrain": powertrain}, level=level)


def expected_accel(rpm, throttle, ratio):
    closed, open_ = (
        np.interp(rpm, [1000, 6000], [-10, -60]),
        np.interp(rpm, [1000, 6000], [100, 200]),
    )
    force = (closed + throttle * (open_ - closed)) * ratio * 4 * 0.9 / 0.32
    return force / (1540 + (6.4 + 0.1 * (4 * ratio) ** 2) / 0.32**2)


@pytest.mark.parametrize("level", ["K", "L1", "L2", "L3", "L5"])
@pytest.mark.parametrize(
    ("vx", "gear", "throttle"), [(8, 2, 0.6), (20, 3, 1), (15, 2, 0), (-5, -1, 0.5)]
)
def test_the_map_reaches_the_road_through_the_gear(level, vx, gear, throttle):
    sim = geared(vx, level)
    state = run_for(sim, 2.5, Command(throttle=throttle, gear=gear))
    ratio = RATIOS[gear - 1] if gear > 0 else -2.5
    rpm = state.wheel_spin[2] * ratio * 4 * 30 / pi
    assert (sim.internals(0).gear, sim.internals(0).engine_rpm) == (gear, approx(rpm, rel=2e-3))
    assert state.ax == approx(expected_accel(rpm, throttle, ratio), rel=5e-3)


def test_below_idle_the_clutch_slips_and_passes_no_braking():
    sim = geared()
    assert run_for(sim, 1).vx == 0
    state = run_for(sim, 0.8, Command(throttle=0.5))
    assert sim.internals(0).engine_rpm == 1000 + 0.5 * (3000 - 1000)
    assert state.ax == approx(expected_accel(2000, 0.5, 3), rel=0.01)


def test_a_shift_cuts_the_torque_and_a_missing_gear_is_ignored():
    sim = geared(10, "K")
    run_for(sim, 0.1, Command(throttle=1, gear=7))
    assert sim.internals(0).gear == 1
    assert run_for(sim, 0.1, Command(throttle=1, gear=2)).ax == 0
    assert run_for(sim, 0.1, Command(throttle=1, gear=3)).ax == 0
    assert sim.internals(0).gear == 2
    assert run_for(sim, 0.205).ax > 0
    assert sim.internals(0).gear == 3
    assert run_for(sim, 1, Command(throttle=1, gear=0)).ax == 0


def test_a_manual_gearbox_stays_in_gear_at_the_redline():
    sim = geared(level="K")
    assert run_for(sim, 25, Command(throttle=1)).vx == approx(6000 * pi / 30 / 12 * 0.32, rel=0.02)


def test_the_automatic_shifts_at_its_engine_speeds_and_obeys_reverse():
    sim = geared(level="K", mode="auto_rpm", upshift_rpm=5000, downshift_rpm=2000)
    shifts = []
    for seconds, command in ((20, Command(throttle=1)), (15, Command(brake=0.3))):
        sim.set_input(0, command)
        for _ in range(seconds * 200):
            gear, speed = sim.internals(0).gear, sim.state(0).vx
            sim.step()
            if sim.internals(0).gear != gear:
                shifts += [sim.internals(0).gear, speed / 0.32 * RATIOS[gear - 1] * 4 * 30 / pi]
    assert shifts == approx([2, 5000, 3, 5000, 2, 2000, 1, 2000], rel=3e-3)
    assert run_for(sim, 2, Command(throttle=0.5, gear=-1)).vx < -1


@pytest.mark.parametrize("mode", ["manual", "auto"])
def test_speed_and_acceleration_commands_work_the_gearbox(mode):
    sim = geared(mode=mode)
    assert run_for(sim, 4, AccelCommand(1.0)).ax == approx(1.0, abs=0.03)
    assert run_for(sim, 35, SpeedCommand(32)).vx == approx(32, abs=0.01)
    assert sim.internals(0).gear == 3
    assert run_for(sim, 25, SpeedCommand(-3)).vx == approx(-3, abs=0.01)
    assert run_for(sim, 6, SpeedCommand(0)).vx == approx(0, abs=1e-6)


def test_all_wheel_drive_splits_the_torque_as_told():
    overrides = NO_LOSSES | {"drive_type": "AWD", "drive_split_front": 0.3, "wheel_inertia": 0.3}
    state = run_for(simulate(5, overrides), 2, Command(throttle=0.5))
    assert state.Fx[0] / (state.Fx[0] + state.Fx[2]) == approx(0.3, abs=0.003)


@pytest.mark.parametrize("level", ["L2", "L3", "L5"])
def test_each_differential_shares_the_torque_on_split_friction(level):
    def launch(differential):
        overrides = {"differential": differential, "lsd_preload": 0.2, "lsd_ramp": 0}
        sim = simulate(0, NO_LOSSES | overrides | {"max_motor_rpm": 0}, level=level, mu_right=0.0)
        return run_for(sim, 0.8, Command(throttle=0.3))

    # The free wheel and the motor take what they need to spin up, from the 484 N m at the axle.
    motor, torque = 0.18 * 5.2**2 / 4, 0.3 * 310 * 5.2
    for differential, moved in (("Open", 0), ("LSD", 0.2)):
        spinning_up = (0.5 - moved) * torque / (1.6 + motor)
        expected = ((0.5 + moved) * torque - motor * spinning_up) / 0.32
        assert launch(differential).Fx[2] == approx(expected, rel=0.04)
    locked = launch("Locked")
    assert locked.wheel_spin[2] == approx(locked.wheel_spin[3])
    assert locked.Fx[2] == approx(torque / 0.32, rel=0.06)


def test_the_clutch_slips_until_the_gearbox_meets_the_engine():
    sim = geared()
    sim.set_input(0, Command(throttle=1))
    speeds = []
    while sim.state(0).vx < 12:
        sim.step()
        speeds.append(sim.internals(0).engine_rpm)
    assert min(speeds) == 3000
    assert np.abs(np.diff(speeds)).max() < 20
    assert speeds[-1] == approx(sim.state(0).wheel_spin[2] * 12 * 30 / pi, rel=2e-3)


def test_an_uncommanded_car_keeps_its_gear_and_so_does_the_failsafe():
    sim = geared(30, start_gear=3)
    failsafe = Failsafe(sim)
    failsafe.follow_agents()
    sim.step(100)
    wait_until(lambda: failsafe.check() or failsafe.active)
    assert run_for(sim, 0.5).brake_applied == 0.3
    assert sim.internals(0).gear == 3


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("grade", [0.1, 0.15, 0.25])
def test_a_hill_start_through_slow_actuators_stays_in_gear(direction, grade):
    vehicle = {"blueprint": "sedan_powertrain", "parts": {"actuator": "generic_sedan"}}
    sim = simulate(agent={"vehicle": vehicle}, grade=direction * grade)
    for _ in range(160):
        state = run_for(sim, 0.05, SpeedCommand(3 * direction))
        assert sim.internals(0).gear == direction
        assert state.x * direction > -0.25
    assert state.vx == approx(3 * direction, abs=0.1)
