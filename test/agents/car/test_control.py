from math import atan, inf, nan, pi

import numpy as np
import pytest
from builders import run_for, simulate, write
from pytest import approx

from vdsim_ros import AccelCommand, Command, Simulation, SpeedCommand, TwistCommand
from vdsim_ros.core.drops import Drop

CIRCLE = {"shape": {"type": "circle", "R": 60, "n": 720}}


@pytest.mark.parametrize("grade", [0, 0.08, -0.08])
@pytest.mark.parametrize(("start", "accel", "gear"), [(0, 1.5, 1), (25, -3, 1), (0, 1, -1)])
def test_acceleration_is_tracked(start, accel, gear, grade):
    sim = simulate(start, grade=grade)
    before = run_for(sim, 2, AccelCommand(accel, gear=gear))
    assert (run_for(sim, 2).vx - before.vx) / 2 == approx(accel * gear, rel=5e-3)


def test_a_negative_acceleration_stops_and_holds_without_reversing():
    sim = simulate(5, grade=atan(0.2))
    stopped = run_for(sim, 8, AccelCommand(-1))
    assert run_for(sim, 10).x == approx(stopped.x, abs=1e-6)
    assert stopped.x == approx(5**2 / 2, rel=0.05)


@pytest.mark.parametrize("delay", [0, 0.2])
@pytest.mark.parametrize(
    ("start", "target"), [(0, 20), (30, 5), (5, -3), (-3, 4), (0, 0.01), (10, 0)]
)
def test_speed_settles_on_its_target(start, target, delay):
    sim = simulate(start, grade=0.04, sensor_delay=delay)
    assert run_for(sim, 30, SpeedCommand(target)).vx == approx(target, abs=2e-3)


def test_speed_limits_its_acceleration_and_steering_rate():
    state = run_for(simulate(), 2, SpeedCommand(20, 0.5, max_accel=1, max_steer_rate=0.05))
    assert (state.vx, state.steer_applied) == approx((2, 0.1), rel=0.02)


@pytest.mark.parametrize(("linear", "angular"), [(3, 0.4), (25, -0.2), (-2, 0.3)])
def test_a_twist_is_tracked(linear, angular):
    state = run_for(simulate(max(linear, 0)), 15, TwistCommand(linear, angular))
    assert (state.vx, state.yaw_rate) == approx((linear, angular), rel=2e-3)


@pytest.mark.parametrize(("before", "after", "angular"), [(15, 2, 0.1), (8, 2, 0.3), (5, -2, 0.3)])
def test_a_twist_keeps_its_yaw_rate_while_the_speed_falls(before, after, angular):
    sim = simulate(before)
    run_for(sim, 8, TwistCommand(before, angular))
    states = [run_for(sim, 0.05, TwistCommand(after, angular)) for _ in range(160)]
    rates = [state.yaw_rate for state in states if abs(state.vx) > 2]
    assert rates == approx([angular] * len(rates), rel=0.15)


@pytest.mark.parametrize("rate", [100, 200, 1000])
@pytest.mark.parametrize("blueprint", ["sedan", "fsk_formula"])
@pytest.mark.parametrize(
    ("road", "command"),
    [
        ({"mu": 0.3, "grade": 0.1}, SpeedCommand(5)),
        ({"mu": 0.3, "grade": -0.1}, SpeedCommand(-5)),
        ({"mu": 0.5}, SpeedCommand(10, max_accel=5)),
    ],
)
def test_speed_hold_does_not_spin_the_wheels(road, command, blueprint, rate):
    sim = simulate(agent={"vehicle": {"blueprint": blueprint}}, rate=rate, **road)
    states = [run_for(sim, 0.1, command) for _ in range(300)]
    assert max(abs(s.wheel_spin[2] * s.wheel_radius - s.vx) for s in states) < 1.5
    assert states[-1].vx == approx(command.speed, rel=1e-3)


def test_ice_elsewhere_does_not_soften_a_stop():
    dry, near_ice = simulate(20), simulate(20, mu_right=0.1, mu_boundary=-500)
    assert run_for(near_ice, 10, SpeedCommand(0)) == run_for(dry, 10, SpeedCommand(0))


def test_a_twist_without_speed_stands_still():
    assert run_for(simulate(), 2, TwistCommand(0, 1)).x == 0


@pytest.mark.parametrize(
    "bad",
    [
        Command(steer=nan),
        Command(throttle=inf),
        AccelCommand(nan),
        SpeedCommand(-inf),
        TwistCommand(1, nan),
    ],
)
def test_a_command_that_is_not_finite_leaves_the_last_in_force(bad):
    sim = simulate()
    assert sim.set_input(0, Command(throttle=0.25))
    assert not sim.set_input(0, bad)
    assert run_for(sim, 0.1).throttle_applied == 0.25
    assert sim.drops.counts == {Drop.NOT_FINITE: 1}


@pytest.mark.parametrize(
    "huge",
    [
        SpeedCommand(1e308, 1e308),
        AccelCommand(-1e308),
        TwistCommand(1e-320, 1e308),
        TwistCommand(1e-320, 0),
    ],
)
def test_a_huge_command_is_clamped(huge):
    sim = simulate(5)
    run_for(sim, 1, huge)
    assert sim.diverged == []


def test_an_internal_agent_holds_its_speed_and_takes_no_commands():
    sim = simulate(10, agent={"control": "internal"})
    assert not sim.set_input(0, Command(brake=1))
    assert run_for(sim, 10).vx == approx(10, abs=1e-3)
    assert run_for(simulate(10, agent={"control": "internal", "speed": 4}), 15).vx == approx(
        4, abs=1e-3
    )


def test_a_lap_of_a_circle_takes_its_length_over_the_speed():
    spawn = {"x": 60, "yaw": pi / 2, "vx": 10}
    sim = simulate(agent={"control": "internal", "path": CIRCLE, "spawn": spawn})
    state = run_for(sim, 80)
    metrics = sim.metrics(0)
    radius = np.hypot(state.x, state.y)
    assert metrics["laps"] == 2
    assert metrics["lap_time"] == approx(2 * pi * radius / 10, rel=1e-3)
    assert metrics["cte_rms"] == approx(abs(radius - 60), abs=0.01)
    assert metrics["cte_max"] < 0.3


def test_a_car_that_starts_far_away_and_backwards_finds_its_path():
    spawn = {"x": 120, "y": 5, "yaw": 0, "vx": 6}
    state = run_for(simulate(agent={"control": "internal", "path": CIRCLE, "spawn": spawn}), 60)
    assert np.hypot(state.x, state.y) == approx(60, abs=0.3)
    assert state.yaw_rate > 0


@pytest.mark.parametrize("yaw", [0, -pi / 3])
def test_pursuit_keeps_its_branch_where_the_path_crosses(yaw):
    agent = {
        "control": "internal",
        "path": "figure8_centerline",
        "spawn": {"y": -1.5, "yaw": yaw, "vx": 14.5},
    }
    sim = simulate(agent=agent)
    headings = [run_for(sim, 0.1).yaw for _ in range(370)]
    turned = np.unwrap(headings) - yaw
    # One lobe turns 300 degrees one way, and the other turns it back.
    assert np.abs(turned).max() == approx(5 * pi / 3, abs=0.03)
    assert turned[-1] == approx(0, abs=0.03)
    assert sim.metrics(0)["cte_max"] < 0.3


def test_the_reference_scene_laps_from_an_empty_folder(tmp_path):
    scene = write(
        tmp_path / "scene.yaml",
        """
        sim: {dt: 0.005, t_end: 40, time_scale: 1.0}
        map: map.figure8
        comms: hil_setup
        run: {mode: rt_comms}
        agents:
          - id: 0
            vehicle:
              blueprint: vehicle.sedan_comfort
              parts: {tire: tire.sport_grip}
              sensors:
                - {id: gnss, type: gnss, mount: {pos: [1.4, 0, 1.0], rpy: [0, 0, 0]}, rate: 10}
                - {id: cam, type: camera, mount: {pos: [1.6, 0, 1.2], rpy: [0, -0.05, 0]}, rate: 30}
            spawn: {x: -15, y: -1.5, yaw: 0, vx: 12}
            path: paths/figure8_centerline.yaml
            control: internal
        """,
    )
    sim = Simulation.load(scene, strict=True)
    run_for(sim, 40)
    length = 4 * 42 / np.tan(pi / 3) + 2 * 42 * 5 * pi / 3
    assert sim.warnings == []
    assert sim.metrics(0)["lap_time"] == approx(length / 14.5, rel=0.01)


def test_an_agent_without_a_path_is_measured_against_the_maps_line():
    line = {"driving_line": {"type": "straight", "length": 200}}
    sim = simulate(agent={"spawn": {"y": 1.25, "vx": 10}}, map=line)
    run_for(sim, 5)
    assert (sim.metrics(0)["cte_max"], sim.metrics(0)["lap_time"]) == (approx(1.25), None)
