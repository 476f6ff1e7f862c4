"""Agents that come, go and are moved, and resets by scope."""

import pytest
from bags import decoded
from builders import numbered, run_for
from pytest import approx

from vdsim_ros import Command, Recorder, SceneError, Simulation, TwistCommand
from vdsim_ros.core.kinds import SYSTEMS

NOISY = [{"id": "imu", "type": "imu", "rate": 30, "noise_std": 0.1, "bias_rw": 0.1}]
CAR = {"id": 3, "name": "car", "spawn": {"vx": 10}}
CAR["vehicle"] = {"parts": {"actuator": "actuator.generic_sedan"}, "sensors": NOISY}
OTHER = {"name": "other", "control": "internal", "speed": 5, "spawn": {"y": 50}}
ROBOT = {"name": "robot", "spawn": {"y": -50}, "vehicle": {"blueprint": "amr.standard"}}
BOX = {"id": "box", "shape": "box", "size": [1, 1, 1], "pos": [0, 20, 0.5]}


def driven(*others):
    sim = Simulation.load(numbered(*others, CAR, sensor_delay=0.03), strict=True)
    sim.set_input("car", Command(0.05, 0.3))
    return sim


def seen(sim):
    return (
        sim.state("car"),
        sim.measured_state("car"),
        sim.measure("car", "imu"),
        sim.metrics("car"),
    )


def test_a_car_keeps_its_bits_while_others_come_and_go():
    busy, quiet = driven(OTHER), driven()
    for change in (
        lambda: busy.remove_agent("other"),
        lambda: busy.add_agent(ROBOT),
        lambda: busy.add_agent(OTHER, level="L3"),
        lambda: busy.move_agent("other", y=70, vx=3),
        lambda: busy.remove_agent("robot"),
    ):
        change()
        for sim in (busy, quiet):
            sim.step(13)
        assert seen(busy) == seen(quiet)
    assert busy.agents == ["car", "other"]


def test_an_added_car_drives_as_one_of_the_scene():
    late, early = driven(), driven(OTHER)
    late.step(77)
    late.add_agent(OTHER)
    for sim in (late, early):
        sim.step(200)
    assert late.state("other") == early.state("other")


def test_a_robot_drives_on_when_another_joins_it_and_cannot_be_put_inside_anything():
    sim = Simulation.load(numbered(ROBOT, obstacles=[BOX]))
    sim.set_input(0, TwistCommand(0.5, 0.0))
    before = run_for(sim, 2)
    sim.add_agent(ROBOT, name="second", spawn={"y": -45})
    assert sim.state("robot") == before
    assert run_for(sim, 2).x - before.x == approx(1, abs=0.01)
    unchanged = sim.state_hash()
    with pytest.raises(SceneError, match=r"inside .*box"):
        sim.move_agent("second", y=20)
    with pytest.raises(SceneError, match=r"inside .*second|inside .*third"):
        sim.add_agent(ROBOT, name="third", spawn={"y": -45})
    assert sim.state_hash() == unchanged


def test_a_run_goes_on_without_any_agent(tmp_path):
    sim = driven()
    with Recorder(sim, tmp_path / "bag"):
        sim.remove_agent("car")
        sim.step(3)
        sim.add_agent(OTHER)
        sim.step(2)
    bag = decoded(tmp_path / "bag")
    assert [m.names for m in bag["/vdsim/fleet"]] == [["car"], [], [], [], ["other"], ["other"]]
    assert (
        len(bag["/car/state"]),
        len(bag["/other/state"]),
        len(bag["/other/robot_description"]),
    ) == (1, 2, 1)


@pytest.mark.parametrize("time", [True, False])
@pytest.mark.parametrize("state", [True, False])
@pytest.mark.parametrize("added", [True, False])
def test_each_scope_of_a_reset_acts_alone(time, state, added):
    sim = driven()
    start = sim.state("car")
    sim.add_agent(OTHER)
    sim.add_obstacle(BOX)
    sim.step(101)
    end = sim.state("car")
    sim.reset(time=time, state=state, added=added)
    assert sim.steps == (0 if time else 101)
    assert sim.state("car")[:12] == (start if state else end)[:12]
    assert (sim.agents, list(sim.obstacles)) == (
        (["car"], []) if added else (["car", "other"], ["box"])
    )


@pytest.mark.parametrize("steps", [1, 100, 103])
def test_after_a_reset_of_time_what_was_on_its_way_arrives_as_late(steps):
    reset, plain = driven(), driven()
    for sim in (reset, plain):
        sim.step(steps)
        sim.set_input("car", Command(-0.1, brake=0.5))
        sim.step(2)
    reset.reset(state=False, added=False)
    times = set()
    for _ in range(200):
        times.add(reset.measure("car", "imu").time)
        for sim in (reset, plain):
            sim.step()
        assert reset.state("car")[:18] == plain.state("car")[:18]
        assert reset.measured_state("car")[:18] == plain.measured_state("car")[:18]
    assert sorted(times) == approx([k / 30 for k in range(30)], abs=0.005)


def test_after_a_reset_of_state_a_run_repeats_at_the_later_time():
    sim = driven()
    sim.step(103)
    first = sim.state("car"), sim.measured_state("car")
    sim.reset(time=False)
    sim.set_input("car", Command(0.05, 0.3))
    sim.step(103)
    assert (sim.state("car")[:18], sim.measured_state("car")[:18]) == (first[0][:18], first[1][:18])
    assert sim.steps == 206


def test_a_snapshot_brings_back_the_agents_of_its_time():
    sim = driven()
    sim.add_agent(OTHER)
    saved = sim.snapshot()
    sim.step(20)
    expected = sim.state_hash()
    sim.remove_agent("car")
    sim.restore(saved)
    sim.step(20)
    assert sim.state_hash() == expected


def test_a_crash_counts_until_both_time_and_state_are_reset():
    wall = BOX | {"pos": [8, 0, 0.5]}
    sim = Simulation.load(
        numbered(CAR, obstacles=[wall], expect=[{"metric": "contacts", "max": 0}])
    )
    sim.step(200)
    driven_m = sim.metrics("car")["dist"]
    sim.reset(time=False)
    sim.step(2)
    assert ([v.passed for v in sim.verdicts()], len(sim.contacts)) == ([False], 1)
    assert sim.metrics("car")["dist"] == approx(driven_m + 0.1, abs=1e-3)
    sim.reset()
    assert ([v.passed for v in sim.verdicts()], sim.contacts) == ([True], [])


def test_a_failed_verdict_outlives_its_agent_and_a_namesake():
    sim = Simulation.load(numbered(CAR, expect=[{"metric": "dist", "max": 1}]))
    sim.step(100)
    sim.remove_agent("car")
    sim.add_agent(CAR)
    assert [verdict.passed for verdict in sim.verdicts()] == [True, False]


def test_an_agent_whose_topics_are_taken_is_refused_or_left_out_of_a_reset(tmp_path, caplog):
    sim = Simulation.load("nav2")
    twin = {"name": "twin", "ros": {"profile": "nav2", "namespace": "/"}, "spawn": {"x": 50}}
    with Recorder(sim, tmp_path):
        for keys in (twin, {"ros": {"topics": {"odom": "/rosout"}}}):
            with pytest.raises(SceneError, match="already belongs"):
                sim.add_agent(keys)
        sim.remove_agent("robot")
        sim.add_agent(twin)
        sim.reset(time=False, added=False)
        sim.step()
    assert (sim.agents, "twin is left out" in caplog.text) == (["robot"], True)


def test_a_spawn_whose_new_system_cannot_start_raises_its_error_and_leaves_no_trace(monkeypatch):
    def refuse(_system):
        raise RuntimeError("it cannot start")

    sim = Simulation.load({"agents": [{"id": 0, "name": "ego"}]})
    monkeypatch.setattr(SYSTEMS["mujoco"], "setup", refuse)
    with pytest.raises(RuntimeError, match="it cannot start"):
        sim.add_agent(vehicle={"blueprint": "amr.small"}, spawn={"y": 30})
    sim.add_agent(name="taxi", spawn={"y": 30})
    sim.step()
    assert list(sim.agents) == ["ego", "taxi"]
