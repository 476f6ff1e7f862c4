"""An AMR's body and motors, against the formulas of a differential drive."""

import json
import subprocess
import sys
from math import hypot, pi
from pathlib import Path

import numpy as np
import pytest
import yaml
from bags import decoded, nanoseconds
from builders import G, cli, run_for, write
from pytest import approx
from worlds import box, car, cylinder, map_keys, mounted, save_image

from vdsim_ros import (
    AccelCommand,
    Command,
    Recorder,
    RunError,
    SceneError,
    Simulation,
    TwistCommand,
)
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene

FLAT_OUT, STOP = TwistCommand(9, 0), TwistCommand(0, 0)


def amr(kind="standard", number=0, spawn=None, **vehicle):
    return {"id": number, "spawn": spawn or {}, "vehicle": {"blueprint": f"amr.{kind}", **vehicle}}


def floor(*agents, **top):
    return Simulation.load({"rate": 100, "agents": list(agents), **top}, strict=True)


def stopping_distance(sim):
    before = run_for(sim, 6, FLAT_OUT)
    after = run_for(sim, 4, STOP)
    return hypot(after.x - before.x, after.y - before.y)


@pytest.mark.parametrize(
    ("kind", "load", "mu"),
    [
        *(("small", 0, 1), ("standard", 0, 1), ("heavy", 0, 1)),
        *(("small", 4, 1), ("standard", 100, 1), ("heavy", 1000, 1)),
        *(("standard", 50, 0.1), ("heavy", 0, 0.3)),
    ],
)
def test_the_robot_does_what_check_prints(kind, load, mu):
    scene = {"rate": 500, "mu": mu, "agents": [amr(kind, spawn={"yaw": 0.7}, payload_kg=load)]}
    printed = json.loads(cli("check", write(Path("s.yaml"), scene), "--json").stdout)["amrs"][
        "agent0"
    ]
    sim = Simulation.load(scene)
    states = [run_for(sim, 0.002, FLAT_OUT) for _ in range(2500)]
    speeds = np.array([state.vx for state in states]) / printed["top_speed"]
    rising = [s for s, share in zip(states, speeds, strict=True) if 0.1 < share < 0.9]
    assert speeds[-1] == approx(1, rel=0.01)
    assert np.mean([state.ax for state in rising]) == approx(printed["accel"], rel=0.05)
    assert stopping_distance(sim) == approx(printed["stopping_distance"], rel=0.05)
    assert printed["braking_limit"] == ("motors" if mu == 1 else "traction")
    if mu == 1:
        pull = np.mean([sum(state.Fx) for state in rising]) + printed["rolling_force"]
        assert pull == approx(printed["drive_force"], rel=0.05)


def test_speed_and_force_follow_from_the_motors():
    parts = {"motor": {"motor_rpm": 2400, "motor_torque": 0.5, "gear_ratio": 20, "efficiency": 0.9}}
    sim = floor(amr(parts=parts, overrides={"wheel.wheel_radius": 0.08, "rolling_resistance": 0}))
    # The two wheels' inertia counts as 1 % more mass.
    assert run_for(sim, 0.2, FLAT_OUT).ax == approx(2 * 0.5 * 20 * 0.9 / 0.08 / 70.7, rel=0.01)
    assert run_for(sim, 2).vx == approx(2400 / 20 * 2 * pi * 0.08 / 60, rel=1e-3)
    assert sim.status(0).motor_rpm == approx((2400, 2400), rel=1e-3)


def test_the_standard_robot_carries_100_kg_at_1_m_s_on_its_wheels():
    state = run_for(floor(amr(payload_kg=100)), 4, TwistCommand(1, 0.3))
    assert (state.vx, state.yaw_rate) == approx((1, 0.3), rel=0.01)
    assert sum(state.Fz) == approx(170 * G, rel=0.01)


def test_a_load_lengthens_the_stop_as_its_mass_says():
    empty, loaded = (stopping_distance(floor(amr(payload_kg=load))) for load in (0, 100))
    braking = [(148.75 + 0.015 * mass * G) / mass for mass in (70, 170)]
    assert loaded / empty == approx(braking[0] / braking[1], rel=0.02)


@pytest.mark.parametrize(("friction", "slides"), [(0.6, False), (0.05, True)])
def test_slippery_cargo_slides(friction, slides):
    sim = floor(amr(payload_kg=20, payload={"friction": friction}))
    assert bool(sim.warnings) == slides
    run_for(sim, 0.4, FLAT_OUT)
    # The deck accelerates under it, and friction drags it along at mu g.
    deck = (148.75 - 0.015 * 90 * G - friction * 20 * G) / 70.7
    expected = -(deck - friction * G) * 0.4**2 / 2 * slides
    assert sim.bodies["cargo_pos_b"][0, 0] == approx(expected, rel=0.1, abs=1e-3)
    run_for(sim, 3)
    assert (sim.status(0).state == "cargo_lost", sim.contacts) == (slides, [])


def test_a_weak_motor_does_not_start_and_says_why():
    sim = floor(amr(payload_kg=100, overrides={"motor_torque": 0.05}))
    assert abs(run_for(sim, 10, FLAT_OUT).x) < 1e-3
    state, reason = sim.status(0)[:2]
    assert state == "overloaded"
    assert "21.2 N does not overcome 25 N" in reason
    assert reason in sim.warnings[0]


@pytest.mark.parametrize("force", [100, 400])
def test_a_push_moves_a_stopped_robot_once_it_beats_the_motors(force):
    sim = floor(amr())
    sim.push(0, (force, 0, 0), 0.2)
    holding = 148.75 + 0.015 * 70 * G
    pushed = max(force - holding, 0) / 70.7
    expected = pushed * 0.2**2 / 2 + (pushed * 0.2) ** 2 / (2 * holding / 70.7)
    state = run_for(sim, 2)
    assert (state.x, state.vx) == approx((expected, 0), rel=0.05, abs=1e-3)


@pytest.mark.parametrize("restitution", [0.1, 0.4, 0.8])
def test_it_bounces_off_a_wall_by_its_restitution(restitution):
    body = {"restitution": restitution, "friction": 0, "center_of_mass": [0, 0, 0.165]}
    sim = floor(
        amr(spawn={"vx": 1}, overrides=body),
        mu=0,
        obstacles=[box((1.5, 0, 1), (1, 4, 2), id="wall")],
    )
    assert run_for(sim, 1).vx == approx(-restitution, abs=0.08)
    (event,) = sim.contacts
    assert (event.other, event.kind, event.speed) == ("wall", "obstacle", approx(1, abs=0.01))
    assert event.time == approx(0.55, abs=0.015)


def test_an_offset_centre_of_mass_loads_the_caster():
    sim = floor(
        amr(overrides={"center_of_mass": [0.1, 0.05, 0.1]}, spawn={"x": 3, "y": 4, "yaw": 1})
    )
    state = run_for(sim, 1)
    left, right, front, rear = state.Fz
    assert (front, rear, left - right) == approx(
        (70 * G * 0.1 / 0.378, 0, 70 * G * 0.05 / 0.26), rel=0.02
    )
    assert (state.x, state.y) == approx((3, 4), abs=1e-3)


def test_odometry_is_true_while_the_wheels_grip_and_drifts_when_they_slip():
    errors = {}
    for mu in (1, 0.05):
        sim = floor(amr(), mu=mu)
        with Recorder(sim, f"bag{mu}"):
            run_for(sim, 2, TwistCommand(1, 0))
            state = run_for(sim, 2, TwistCommand(1, 0.5))
        messages = decoded(f"bag{mu}")
        believed = messages["/agent0/odom"][-1].pose.pose.position
        errors[mu] = hypot(believed.x - state.x, believed.y - state.y)
        assert messages["/agent0/state"][-1].x == state.x
    assert errors[1] < 0.01 < 1 < errors[0.05]


@pytest.mark.parametrize("rate", [1000, 200, 30])
def test_mujoco_keeps_its_2_ms_under_any_rate(rate):
    sim = floor(amr(), car(1, y=9), rate=rate)
    reference = floor(amr(), rate=500)
    for each in (sim, reference):
        each.set_input(0, FLAT_OUT)
    with Recorder(sim, "bag"):
        sim.step(7)
    steps = sim.time_ns // 2_000_000
    reference.step(steps)
    assert sim.state(0)[:12] == approx(reference.state(0)[:12], abs=1e-9)
    assert sim.measure(0, "imu").time == approx(steps * 0.002, abs=1e-12)
    messages = decoded("bag")
    stamps = [
        nanoseconds(messages[f"/agent0/{leaf}"][-1]) for leaf in ("state", "odom", "imu/data")
    ]
    stamps += [nanoseconds(state) for state in messages["/vdsim/fleet"][-1].states]
    assert stamps == [steps * 2_000_000] * 4 + [sim.time_ns]


def test_an_imu_at_rest_reads_g_and_in_a_turn_the_centripetal():
    sim = floor(amr())
    assert sim.measure(0, "imu").accel == approx((0, 0, G), abs=0.02)
    run_for(sim, 4, TwistCommand(0.8, 0.5))
    assert sim.measure(0, "imu").accel[1] == approx(0.4, abs=0.02)


def test_a_car_and_a_robot_see_each_other_and_the_car_shoves_it():
    driven = car(
        0, vx=1, control="internal", level="K", sensors=[mounted("lidar", (0, 0, 0.2), beams=4)]
    )
    sim = floor(
        driven, amr(number=1, spawn={"x": 6}, sensors=[mounted("lidar", (0, 0, 0.25), beams=4)])
    )
    assert sim.measure(0, "lidar").ranges[2] == approx(5.55, abs=1e-3)
    assert sim.measure(1, "lidar").ranges[0] == approx(2.4, abs=1e-3)
    run_for(sim, 3)
    assert [event[1:4] for event in sim.contacts] == [("agent0", "agent1", "agent")]
    assert sim.contacts[0].time == approx(1.95, abs=0.02)
    assert sim.state(1).x == approx(7.05, abs=0.1)


def test_walls_and_changing_obstacles_stop_it(tmp_path):
    grid = map_keys(save_image(tmp_path / "m.png", np.zeros((4, 1))), origin=[4, -1, 0])
    sim = floor(amr(), occupancy_map=grid)
    sim.add_obstacle(id="post", shape="cylinder", radius=0.3, height=1, pos=(9, 0, 0.5))
    sim.move_obstacle("post", (2, 0, 0.5))
    assert run_for(sim, 5, TwistCommand(0.5, 0)).x == approx(1.25, abs=0.005)
    sim.remove_obstacle("post")
    assert run_for(sim, 7).x == approx(3.55, abs=0.005)
    assert [event.other for event in sim.contacts] == ["post", "map"]


@pytest.mark.parametrize(
    "shape",
    [
        box((2.5, 45, 1), (1, 100, 2)),
        cylinder((12, 0, 1), 10, 2),
        box((2.005, 0, 0.1), (0.01, 0.01, 0.2)),
    ],
)
def test_a_shape_of_any_size_is_solid_all_over(shape):
    sim = floor(amr(), obstacles=[shape])
    assert run_for(sim, 6, TwistCommand(0.4, 0)).x == approx(1.55, abs=0.005)
    assert len(sim.contacts) == 1


def test_pedals_drive_it_too_and_bad_commands_are_dropped():
    sim = floor(amr())
    state = run_for(sim, 3, Command(throttle=0.5, steer=0.2, gear=-1))
    assert (state.vx, state.yaw_rate) == approx((-0.2 * pi, 0.2), rel=0.01)
    assert not sim.set_input(0, TwistCommand(np.nan, 0))
    assert run_for(sim, 3, TwistCommand(1e308, 0)).vx == approx(0.4 * pi, rel=0.01)
    with pytest.raises(TypeError, match="for an AMR"):
        sim.set_input(0, AccelCommand(1))


def test_a_runaway_ends_the_run_by_name_and_writes_no_log():
    sim = floor(amr(), amr(number=7, spawn={"x": 5}))
    sim.push(7, (0, 0, 1e13), 1)
    with pytest.raises(RunError, match="agent 7 or its cargo"):
        sim.step(10)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (
            {"agents": [amr()], "obstacles": [box((0.9, 0, 1), (1, 1, 2), id="wall")]},
            "agent 0: .*inside 'wall'",
        ),
        (
            {"agents": [amr()], "obstacles": [box((0, 0, 1), (9, 9, 2), id="block")]},
            "inside 'block'",
        ),
        (
            {"agents": [amr(payload_kg=9)], "obstacles": [box((0, 0, 1), id="beam")]},
            "inside 'beam'",
        ),
        ({"agents": [amr(), amr(number=1, spawn={"x": 0.5})]}, "agent 0: .*inside agent 1"),
        ({"agents": [amr()], "stunt": {"ground": "loop"}}, "in a loop"),
        ({"agents": [amr(overrides={"mass": 0})]}, "mass: expected a number of at least"),
        ({"agents": [amr(overrides={"efficiency": 1.2})]}, "efficiency: .*at most 1"),
        ({"agents": [amr(overrides={"wheel_separation": 1})]}, "wheel_separation: .*the width"),
        ({"agents": [amr(overrides={"wheel_radius": 0.3})]}, "wheel_radius: .*fit in the body"),
        ({"agents": [amr(overrides={"gear_ratio": 0.1})]}, "motor_rpm: .*top speed"),
        ({"agents": [amr(payload_kg=-1)]}, "payload_kg"),
        ({"agents": [amr(parts={"body": "body.sedan"})]}, "expected an AMR's body"),
        ({"agents": [amr(parts={"tire": "tire.low_mu"})]}, "the slots body, motor, wheel"),
        ({"agents": [amr() | {"path": "figure8_centerline"}]}, "give it 'goals'"),
        ({"agents": [car(goals=[[1, 1]])]}, "goals: is for an AMR"),
    ],
)
def test_what_cannot_be_is_refused_by_name(scene, message):
    with pytest.raises(SceneError, match=message):
        Simulation.load(scene)


def test_a_resolved_scene_with_robots_loads_as_itself():
    scene = load_scene("warehouse")
    assert load_scene(yaml.safe_load(scene_to_yaml(scene)), strict=True) == scene


def test_a_scene_without_robots_never_imports_mujoco():
    code = (
        "import sys, vdsim_ros as v; v.Recorder(s := v.Simulation.load('figure8'), 'b'); s.step()"
    )
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'mujoco' not in sys.modules"], check=True
    )
