"""Rows that are reused, worlds that never meet, and systems that are made late."""

import gc
import pickle
import random
import weakref
from dataclasses import replace

import numpy as np
import pytest
from bags import decoded
from builders import numbered, run_for, simulate
from pytest import approx
from worlds import box

from vdsim_ros import (
    AutowareControl,
    AutowareGear,
    Command,
    Phase,
    Recorder,
    SceneError,
    Simulation,
    SpeedCommand,
    System,
)
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.scene.loader import load_scene

ROBOT = {"vehicle": {"blueprint": "amr.standard"}}
PARTS = [
    {},
    {"actuator": "actuator.generic_sedan"},
    {"drivetrain": "drivetrain.sedan_gearbox", "powertrain": "powertrain.sedan_engine"},
    {"tire": "tire.generic_mf2002"},
]


def random_car(draw, number):
    """Far from all others. Its parts and delays take spans of many lengths in the pools."""
    sensors = [{"type": "imu", "bias_rw": 0.1, "params": {"delay_s": draw.choice([0, 0.01, 0.04])}}]
    vehicle = {"parts": draw.choice(PARTS), "sensors": sensors}
    vehicle["overrides"] = {"mass": 1300 + number, "brake_abs_enabled": draw.random() < 0.2}
    car = {"id": number, "vehicle": vehicle, "spawn": {"y": 50 * number, "vx": draw.uniform(0, 9)}}
    car["level"] = draw.choice(["K", "L1", "L2", "L2", "L2", "L2", "L3", "L4", "L5"])
    if draw.random() < 0.3:
        points = [[9 * k, 50 * number + k % 2] for k in range(draw.randint(3, 6))]
        car |= {"control": "internal", "speed": 8, "path": {"points": points, "closed": False}}
    return car


def random_changes(seed):
    """Each is a car's keys or an id to delete, with the steps that follow it."""
    draw, present, changes = random.Random(seed), [], []
    for number in range(1, 150):
        # The crowd passes one block of lanes, and then thins out again.
        if present and draw.random() < (0.1 if number < 90 else 0.7):
            changes.append((present.pop(draw.randrange(len(present))), draw.randint(0, 2)))
        else:
            present.append(number)
            changes.append((random_car(draw, number), draw.randint(0, 2)))
    return changes, present


def play(sim, changes, only=None):
    for change, steps in changes:
        if only is None or (isinstance(change, dict) and change["id"] in only):
            if isinstance(change, int):
                sim.remove_agent(change)
            elif not sim.agent(name := sim.add_agent(change)).internal:
                sim.set_input(name, Command(steer=0.1, throttle=0.7))
        sim.step(steps)
    readers = (
        sim.measured_state,
        sim.internals,
        sim.metrics,
        lambda name: sim.measure(name, "imu"),
    )
    return sim.agents, sim.state_hash(), [read(name) for name in sim.agents for read in readers]


@pytest.mark.parametrize("seed", range(3))
def test_spawns_and_deletes_leave_the_other_cars_their_bits_and_snapshots_span_them(seed):
    changes, survivors = random_changes(seed)
    busy, quiet, other = (simulate(5, sensor_delay=0.02) for _ in range(3))
    expected = play(quiet, changes, only=survivors)
    split = random.Random(seed).randrange(20, len(changes) - 20)
    play(busy, changes[:split])
    saved = busy.snapshot()
    assert play(busy, changes[split:]) == expected
    assert list(busy.rows) != sorted(busy.rows)
    for sim, snapshot in ((busy, saved), (other, pickle.loads(pickle.dumps(saved)))):
        sim.restore(snapshot)
        assert play(sim, changes[split:]) == expected


def test_contacts_and_messages_keep_the_order_of_arrival_in_a_reused_row(tmp_path):
    first, last = {"name": "first"}, {"name": "last", "id": 9, "spawn": {"x": 1, "y": 0.5}}
    reused = Simulation.load(numbered({"spawn": {"y": 50}}, first, obstacles=[box((0, 0, 1))]))
    reused.remove_agent(0)
    reused.add_agent(last)
    with Recorder(reused, tmp_path / "bag"):
        reused.step()
    plain = Simulation.load(numbered(first | {"id": 1}, obstacles=[box((0, 0, 1))]))
    plain.add_agent(last)
    plain.step()
    assert (reused.row("last"), reused.row("first")) == (0, 1)
    assert (reused.contacts, reused.state_hash()) == (plain.contacts, plain.state_hash())
    assert ("first", "last") in [(contact.agent, contact.other) for contact in reused.contacts]
    fleet = decoded(tmp_path / "bag")["/vdsim/fleet"][-1]
    assert (fleet.names, [state.x for state in fleet.states]) == (["first", "last"], approx([0, 1]))


def test_a_car_in_the_row_of_a_deleted_one_has_contacts_of_its_own():
    sim = Simulation.load(numbered({"name": "old"}, obstacles=[box((0, 0, 1))]))
    sim.remove_agent("old")
    sim.add_agent(name="new")
    sim.step()
    assert [contact.agent for contact in sim.contacts] == ["old", "new"]


def test_tables_do_not_grow_while_cars_come_and_go():
    sim, draw, sizes = simulate(), random.Random(1), []
    for _ in range(2):
        for _ in range(25):
            keys = random_car(draw, 1) | {"control": "internal", "speed": 5}
            points = [[0, 50], [draw.uniform(9, 99), 50]]
            sim.remove_agent(sim.add_agent(keys, path={"points": points, "closed": False}))
        sizes.append(len(pickle.dumps(sim.snapshot())))
    assert sizes[1] == approx(sizes[0], abs=200)


def test_a_car_comes_and_goes_without_a_new_mujoco_model():
    sim = Simulation.load(numbered(ROBOT))
    sim.add_agent(name="car", spawn={"x": -6, "vx": 8})
    sim.step(200)
    sim.remove_agent("car")
    assert [(c.agent, c.other) for c in sim.contacts][:1] == [("agent0", "car")]
    sim.reset()
    sim.step()  # drops the body that the struck car had
    model = sim.system("mujoco").physics.model
    sim.remove_agent(sim.add_agent(spawn={"y": 20}))
    sim.step()
    assert sim.system("mujoco").physics.model is model


def test_a_run_goes_on_without_its_last_robot_and_agents_change_their_kind():
    sim = Simulation.load(numbered(ROBOT))
    sim.remove_agent(0)
    sim.add_obstacle(box((0, 0, 0.5)))
    sim.add_agent(name="car", spawn={"y": 9})
    sim.add_agent(ROBOT, name="robot", spawn={"y": -9})
    sim.replace_agent("car", ROBOT)
    sim.replace_agent("robot", {"level": "L3"})
    for name in sim.agents:
        sim.set_input(name, SpeedCommand(speed=1))
    sim.step(1000)
    assert (sim.agents, sim.status("car").state, sim.contacts) == (["car", "robot"], "external", [])
    assert [sim.state(name).y for name in sim.agents] == approx([9, -9], abs=0.01)
    assert [sim.state(name).vx for name in sim.agents] == approx([1, 1], abs=0.05)


def test_the_order_of_systems_does_not_depend_on_when_they_were_made():
    agents = [{"level": "L3"}, ROBOT | {"spawn": {"y": 9}}, {"level": "K", "spawn": {"y": 20}}]
    late = Simulation.load(numbered(agents[2]))
    assert not {"mujoco", "sprung_cars"} & late.systems.keys()
    for keys in agents[1::-1]:
        late.add_agent(keys)
    assert list(late.systems) == list(Simulation.load(numbered(*agents)).systems)


def test_refused_changes_leave_no_trace():
    scene = numbered(ROBOT | {"control": "internal", "goals": [[3, 0]]}, {"spawn": {"y": 9}})
    scene |= {"obstacles": [box((0, -9, 0.5), id="crate")], "sensor_delay": 0.02}
    tried, plain = Simulation.load(scene), Simulation.load(scene)
    for change, problem in (
        (lambda: tried.add_agent(ROBOT, spawn={"y": -9}), "inside 'crate'"),
        (lambda: tried.add_agent(level="L3"), "inside agent"),
        (lambda: tried.add_agent(name="crate", spawn={"y": 30}), "obstacle 'crate' already"),
        (lambda: tried.place_agent(1, (0, 0, 0), z=2), "inside agent"),
        (lambda: tried.add_obstacle(box((0, 0, 0.5))), "would overlap agent0"),
        (lambda: tried.add_obstacle(box((9, 9, 0.5), id="agent1")), "agent 'agent1' already"),
        (lambda: tried.move_obstacle("crate", (0, 0, 0.5)), "would overlap agent0"),
    ):
        with pytest.raises(SceneError, match=problem):
            change()
        for sim in (tried, plain):
            sim.step(11)
        assert (tried.scene, tried.obstacles) == (plain.scene, plain.obstacles)
        assert tried.state_hash() == plain.state_hash()


def test_an_agent_is_placed_by_its_base_link_and_the_plane_rises_to_it():
    sim = Simulation.load(numbered({}, ROBOT | {"spawn": {"y": 9}}, obstacles=[box((9, 9, 0.5))]))
    sim.place_agent(0, (3, -4, 1), (2, 0, 0), z=5)
    assert sim.bodies["base_pos_w"][:2] == approx(np.array([(3, -4, 5), (0, 9, 5)]), abs=2e-3)
    assert (sim.state(0).yaw, sim.state(0).vx) == approx((1, 2))
    assert sim.obstacles["obstacle0"].pos == approx((9, 9, 5.5))
    sim.reset()
    sim.step(20)
    assert sim.bodies["base_pos_w"][:2, 2] == approx([0, 0], abs=2e-3)


def test_agents_of_different_worlds_neither_touch_nor_see_each_other():
    lidar = {"type": "lidar", "mount": [3, 0, 0.5], "params": {"beams": 3, "fov_deg": 2}}
    cars = [{"vehicle": {"sensors": [lidar]}}, {"spawn": {"x": 10}}, {"spawn": {"x": 11}}]
    scene = load_scene(numbered(*cars, obstacles=[box((30, 0, 0.5))]))

    def seen(*worlds):
        agents = (replace(a, world=k) for a, k in zip(scene.agents, worlds, strict=True))
        sim = Simulation(replace(scene, agents=tuple(agents)))
        ahead = sim.bodies["base_pos_w"][0, 0] + 3 + sim.measure(0, "lidar").ranges[1]
        return len(sim.contacts), ahead

    contacts, tail = seen(0, 0, 0)
    assert (contacts, tail < 10) == (1, True)
    assert seen(0, 1, 0) == (0, approx(tail + 1))
    assert seen(2, 1, 1) == (1, approx(29.5))


@pytest.mark.parametrize("seconds", [0.0, 0.0123, 0.1])
def test_a_push_gives_a_car_its_impulse(seconds):
    sim = simulate(overrides={"mass": 1500}, mu=0)
    sim.push(0, (0, 3000, 0), seconds)
    assert run_for(sim, 0.3).vy == approx(2 * seconds)


def test_a_car_that_is_not_engaged_stays_as_it_is_while_its_lane_changes():
    car = {"name": "car", "id": 1, "ros": {"profile": "autoware"}, "spawn": {"y": 9}}
    paused, plain = Simulation.load(numbered({}, car)), Simulation.load(numbered(car))
    for sim in (paused, plain):
        sim.operate("car", gear=AutowareGear.DRIVE, control=AutowareControl(1, 0.1))
        sim.step(100)
    paused.operate("car", engaged=False)
    paused.remove_agent(0)
    paused.push("car", (500, 0, 0), 0.05)
    paused.step(30)
    paused.operate("car", engaged=True)
    for sim in (paused, plain):
        sim.step(100)
    assert paused.state("car") == plain.state("car")


def test_a_simulation_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        bodies = weakref.ref(Simulation.load(numbered(ROBOT, {"spawn": {"y": 9}})).bodies)
        assert bodies() is None
    finally:
        gc.enable()


class Traffic(System):
    """Spawns a car at time 0 and every ten steps, and keeps only the last two."""

    phases = (Phase.DECIDE,)

    def step(self, _phase):
        if (steps := self.sim.steps) % 10 == 0:
            self.sim.add_agent(name=f"car{steps}", spawn={"y": 9 + steps, "vx": 4})
            if self.sim.has_agent(oldest := f"car{steps - 20}"):
                self.sim.remove_agent(oldest)

    def add(self, _row, agent):
        if agent.name == "unwelcome":
            raise SceneError("not this one")


def test_a_system_spawns_and_deletes_within_a_step_and_may_refuse_an_agent(monkeypatch):
    monkeypatch.setitem(SYSTEMS.installed, "traffic", "")
    monkeypatch.setitem(SYSTEMS._loaded, "traffic", Traffic)
    busy, quiet = (Simulation.load(numbered(ROBOT, **keys)) for keys in ({"traffic": {}}, {}))
    with pytest.raises(SceneError, match="not this one"):
        busy.add_agent(name="unwelcome", level="L3", spawn={"y": -9})
    for sim in (busy, quiet):
        sim.step(45)
    assert (busy.agents, busy.state(0)) == (["agent0", "car30", "car40"], quiet.state(0))
    assert busy.state("car30").x == approx(4 * 15 * busy.dt, rel=0.01)
    busy.reset()
    assert busy.agents == ["agent0", "car0"]
