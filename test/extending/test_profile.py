"""A ROS profile from outside the package."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from bags import decoded
from builders import cli, numbered, write
from plugins import install, run_python
from programs import *  # noqa: F403

SOURCE, PROFILES = Path(__file__).with_name("shuttle_profile.py"), {"shuttle": "Shuttle"}


@pytest.fixture(autouse=True)
def plug_in(monkeypatch):
    install(monkeypatch, SOURCE, profiles=PROFILES, systems={"passengers": "Passengers"})


def shuttle(name="bus", y=0, **ros):
    return {"name": name, "spawn": {"y": y}, "ros": {"profile": "shuttle", **ros}}


def test_check_resolves_its_key_and_guards_its_names():
    def check(*agents, status=0):
        return cli("check", write(Path("scene.yaml"), numbered(*agents)), "--json", status=status)

    report = json.loads(check(shuttle(), {"spawn": {"y": 9}, "ros": {"seats": 2}}).stdout)
    assert report["scene"]["agents"][0]["ros"]["seats"] == 8
    [warning] = report["warnings"]
    assert "agents[1].ros.seats: has no effect in the native profile" in warning
    for agents, message in (
        ([shuttle(seats=0)], "agents[0].ros.seats: expected a number of at least 1"),
        ([shuttle(), shuttle("other", 9)], "'/free_seats' already belongs to bus's free_seats"),
    ):
        result = check(*agents, status=2)
        assert message in result.stdout + result.stderr


def test_a_system_that_it_needs_must_be_registered_too(monkeypatch):
    install(monkeypatch, SOURCE, profiles=PROFILES)
    error = cli("check", write(Path("scene.yaml"), numbered(shuttle())), status=2).stderr
    assert "ros.profile: needs 'passengers', which vdsim_ros.systems does not list" in error


def test_a_bag_has_its_topics_and_frames_and_a_snapshot_its_state():
    scene = numbered(shuttle(seats=5, topics={"free_seats": "/seats"}))
    after = run_python(f"""
        from vdsim_ros import Recorder, Simulation

        sim = Simulation.load({scene}, strict=True)

        def board(count):
            sim.systems["passengers"].board(sim.agent("bus"), count)

        board(2)
        snapshot = sim.snapshot()
        board(3)
        sim.restore(snapshot)
        with Recorder(sim, "bag"):
            sim.step()
            board(1)
            sim.step()
        sim.reset()
        print(sim.systems["passengers"].counts[sim.row("bus")])
    """)
    bag = decoded("bag")
    assert ([message.data for message in bag["/seats"]], after) == ([3, 3, 2], "0\n")
    assert bag["/ins"][0].header.frame_id == "ins_link"
    assert bag["/bus/odom"][0].child_frame_id == "bus/chassis"
    links = (link for message in bag["/tf"] + bag["/tf_static"] for link in message.transforms)
    parents = {link.child_frame_id: link.header.frame_id for link in links}
    chain = ["ins_link", "bus/base_link", "bus/chassis", "bus/odom", "map"]
    assert [parents[frame] for frame in chain[:-1]] == chain[1:]
    assert yaml.safe_load(bag["/vdsim/scene"][0].data)["agents"][0]["ros"]["seats"] == 5


def test_the_schema_has_it_and_its_key():
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    assert validator.is_valid(numbered(shuttle(seats=4)))
    assert not validator.is_valid(numbered(shuttle(seats=0)))
    assert not validator.is_valid(numbered(shuttle(profile="tram")))


def test_the_sim_node_serves_its_input(up, probe):
    from std_msgs.msg import Int32

    program = up(numbered(shuttle(seats=5), rate=50), udp=False)
    free_seats = probe.listen(Int32, "/free_seats", depth=1)
    doors = probe.publisher(Int32, "/bus/doors/in")
    probe.until(lambda: free_seats)
    doors.publish(Int32(data=2))
    probe.until(lambda: free_seats[-1].data == 3)
    doors.publish(Int32(data=4))
    program.wait_for("A message on /bus/doors/in for bus is dropped: it has only 5 seats")
