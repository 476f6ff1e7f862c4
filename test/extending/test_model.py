"""A kind of agent from outside the package."""

import csv
import json
from pathlib import Path
from xml.etree.ElementTree import fromstring

import jsonschema
import pytest
import yaml
from bags import decoded
from builders import cli, numbered, write
from campaigns import batch, summary, sweep
from plugins import install, run_python
from pytest import approx

DEPTH_M, DT = 0.3, 0.005
# Level rays from above base_link, of which one goes straight ahead.
LIDAR = {"type": "lidar", "mount": [0, 0, 1], "params": {"beams": 4}}


@pytest.fixture(autouse=True)
def plug_in(monkeypatch):
    source = Path(__file__).with_name("person_model.py")
    install(monkeypatch, source, agents={"person": "Person", "trolley": "Trolley"})


def person(name="ann", spawn=(), model="person", **keys):
    return {"name": name, "spawn": dict(spawn), "vehicle": {"model": model, **keys}}


def test_it_is_seen_touched_and_commanded():
    eyes = [LIDAR, {"type": "imu"}]
    wall = {"id": "wall", "shape": "box", "size": [1, 4, 2], "pos": [12, 0, 1]}
    robot = {"name": "robot", "spawn": {"x": 7, "y": 9}, "vehicle": {"blueprint": "amr.standard"}}
    scene = numbered(
        {"name": "car", "vehicle": {"sensors": [LIDAR]}},
        person(spawn={"x": 10}, pace=1, sensors=eyes),
        person("bob", {"x": 5, "y": 9}, pace=1),
        robot,
        obstacles=[wall],
    )
    run_python(f"""
        import pytest
        from pytest import approx
        from vdsim_ros import Command, Simulation, TwistCommand

        sim = Simulation.load({scene!r})
        base_x = -sim.agent("car").model.cg[0]
        sim.step(200)
        assert min(sim.measure("car", "lidar").ranges) == approx(11 - {DEPTH_M} / 2 - base_x)
        assert min(sim.measure("ann", "lidar").ranges) == approx(0.5)
        sim.step(200)
        wall, robot = sim.contacts[:2]
        assert (wall.agent, wall.other, wall.speed) == ("ann", "wall", approx(1))
        assert wall.time == approx(1.5 - {DEPTH_M} / 2, abs=1.01 * {DT})
        assert wall.normal == approx((-1, 0, 0))
        reach = 2 - {DEPTH_M} / 2 - sim.agent("robot").model.params.length / 2
        assert (robot.agent, robot.other, robot.time) == ("bob", "robot", approx(reach, abs=0.02))

        assert sim.set_input("ann", TwistCommand(2, 0.5))
        assert not sim.set_input("ann", TwistCommand(float("nan")))
        sim.step(20)
        imu = sim.measure("ann", "imu")
        assert (*imu.accel, imu.gyro[2]) == approx((0, 2 * 0.5, 9.80665, 0.5), abs=0.01)
        with pytest.raises(TypeError, match="expected TwistCommand for a person, found Command"):
            sim.set_input("ann", Command())
        sim.set_input("ann", TwistCommand(1e300))
        sim.step(2)
        assert sim.diverged == ["ann"]
    """)


def test_it_follows_spawns_moves_snapshots_and_resets():
    run_python(f"""
        import pickle
        from math import tan
        from pytest import approx
        from vdsim_ros import Simulation, TwistCommand

        def outcome(sim):
            sim.step(20)
            return sim.state_hash(), sim.system("person").walked[sim.row("ann")]

        sim, twin = (Simulation.load({numbered(person(pace=1), grade=0.1)!r}) for _ in range(2))
        first = outcome(sim)
        assert (sim.state(0).z, sim.state(0).vz) == approx((0.9 + 0.1 * tan(0.1), tan(0.1)))
        sim.add_agent(name="bob", model="person", height=1.5, y0=3)
        sim.set_input("bob", TwistCommand(1, 1))
        saved, expected = sim.snapshot(), outcome(sim)
        sim.remove_agent("bob")
        sim.add_agent({person("cat", {"y": 6})!r})
        sim.place_agent("ann", (5, 5, 0))
        sim.step(10)
        assert (sim.state("ann").x, sim.metrics("cat")["dist"]) == approx((5.05, 0))
        sim.restore(saved)
        twin.restore(pickle.loads(pickle.dumps(saved)))
        assert outcome(sim) == outcome(twin) == expected
        sim.reset()
        assert outcome(sim) == first
    """)


def test_a_live_run_takes_its_twists_drops_pedals_and_stops_it():
    run_python(f"""
        from types import SimpleNamespace as Message
        from vdsim_ros import Command, Simulation
        from vdsim_ros.ros.nodes.inputs import AgentInputs
        from vdsim_ros.sim.live.loop import LiveLoop

        sim = Simulation.load({numbered(person())!r})
        loop = LiveLoop(sim)
        inputs = {{own.name: own for own in AgentInputs(loop).now()}}
        inputs["/ann/cmd_vel"].handle(Message(linear=Message(x=1.5), angular=Message(z=0.0)))
        loop.command(0, Command(throttle=1), "a client", None)
        sim.step()
        assert (sim.state(0).vx, sim.drops.by_name()) == (1.5, {{"not_taken": 1}})
        sim.agent(0).profile.brake(sim, sim.agent(0))
        sim.step()
        assert sim.state(0).vx == 0
    """)


def test_it_shows_in_a_bag_and_in_the_results():
    trolley = person("cart", {"y": 2}, "trolley", pace=1)
    write(Path("scene.yaml"), numbered(person(pace=2), trolley, sim={"t_end": 0.5}))
    cli("run", "scene.yaml", "--out", "out", "--bag")
    results, bag = json.loads(Path("out/summary.json").read_text()), decoded("out/bag")
    *_, last_row = csv.DictReader(Path("out/ann.csv").read_text().splitlines())
    poses = {t.child_frame_id: t.transform for message in bag["/tf"] for t in message.transforms}
    distances = [
        results["agents"]["ann"]["dist"],
        float(last_row["x"]),
        bag["/ann/state"][-1].x,
        bag["/ann/odom"][-1].pose.pose.position.x,
        poses["ann/base_link"].translation.x,
        bag["/ann/walked"][-1].data,
    ]
    assert distances == approx([1.0] * 6)
    urdf = fromstring(bag["/ann/robot_description"][0].data)
    assert [box.get("size") for box in urdf.iter("box")] == ["0.3 0.5 1.8"]
    markers = [m for m in bag["/vdsim/markers"][0].markers if m.header.frame_id == "ann/base_link"]
    assert [(m.scale.z, m.text) for m in markers] == [(1.8, ""), (0.3, "ann")]
    assert fromstring(bag["/cart/robot_description"][0].data).get("name") == "trolley"
    wheels = bag["/cart/joint_states"][-1]
    assert wheels.name == ["wheel_near_joint", "wheel_far_joint"]
    assert wheels.position == approx([0.5 / 0.1] * 2)
    assert poses["cart/wheel_far"].translation.y == -0.3
    vehicle = yaml.safe_load(bag["/vdsim/scene"][0].data)["agents"][0]["vehicle"]
    assert vehicle.items() >= {"model": "person", "height": 1.8, "pace": 2}.items()


def test_check_and_the_schema_know_its_keys():
    write(Path("scene.yaml"), numbered(person(height=1.65, pace=4)))
    result = cli("check", "scene.yaml")
    assert "height [m]" in result.stdout
    assert "1.65" in result.stdout
    assert "that is running" in result.stderr
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    assert validator.is_valid(numbered(person(height=2)))
    assert not validator.is_valid(numbered(person(height="tall")))
    assert not validator.is_valid(numbered(person(heigth=2)))
    faults = {
        "vehicle.height: nobody is that tall": person(height=4),
        "vehicle.pace: expected a number of at least 0": person(pace=-1),
        "vehicle.heigth: unknown key; did you mean 'height'": person(heigth=2),
        "vehicle.blueprint: unknown key": person(blueprint="sedan"),
        "expected one of amr, car, person, trolley": person(model="persn"),
        "goals: is for an AMR": person() | {"goals": [[1, 1]]},
    }
    run_python(f"""
        import pytest
        from vdsim_ros import SceneError, Simulation

        for problem, agent in {faults!r}.items():
            with pytest.raises(SceneError, match=problem):
                Simulation.load({{"agents": [agent | {{"id": 0}}]}})
    """)


def test_a_campaign_varies_it_and_its_resolved_scenes_run():
    write(Path("scene.yaml"), numbered(person(), sim={"t_end": 0.5}))
    batch(sweep("scene.yaml", {"vehicle.pace": [1, 2]}, metrics=["dist"]))
    assert [float(row["dist"]) for row in summary()] == approx([0.5, 1.0])
    *_, resolved = sorted(Path("out/resolved").glob("*.yaml"))
    cli("run", resolved, "--out", "again")
    assert json.loads(Path("again/summary.json").read_text())["agents"]["ann"]["dist"] == approx(1)


def test_a_car_rebounds_from_it_and_it_pushes_a_car():
    scene = numbered(
        {"spawn": {"vx": 5}, "level": "K"},
        person(spawn={"x": 3}, pace=0),
        {"spawn": {"x": 3, "y": 20}, "level": "K"},
        person("bob", {"y": 20}, pace=1),
    )
    run_python(f"""
        from pytest import approx
        from vdsim_ros import Simulation

        sim = Simulation.load({scene!r})
        while not sim.contacts:
            sim.step()
        assert sim.state(0).vx == approx(-0.15 * sim.contacts[0].closing_speed, rel=0.01)
        sim.step(600)
        assert (sim.state("ann").x, sim.state("bob").x) == approx((3, sim.time))
        assert sim.state(2).x > sim.state("bob").x + 2
    """)
