"""simulation_interfaces, from a client's side."""

from math import pi
from pathlib import Path

import pytest
from bags import decoded
from builders import one_car, run_for, simulate, write
from pytest import approx
from sockets import Port, free_port, wait_until
from worlds import box, cylinder

from vdsim_ros.wire.vds1 import decode_state

pytest.importorskip("simulation_interfaces", reason="this installation lacks simulation_interfaces")

from geometry_msgs.msg import PoseStamped, Twist, Vector3
from probe import links, pose_at, stamp_ns, yaw_of
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, LaserScan
from simulation_interfaces import msg, srv
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import VehicleCommand, VehicleState

STOPPED, PLAYING, PAUSED, QUITTING = range(4)
UNSUPPORTED, OK, NOT_FOUND, _, FAILED = range(5)
CRUISING = {"name": "ego", "control": "internal", "speed": 12}
CUBE = "{shape: box, size: [1, 1, 1]}"


class Client:
    def __init__(self, probe):
        self.probe = probe

    def call(self, name, expected=OK, /, **fields):
        kind = getattr(srv, name.title().replace("_", ""))
        response = self.probe.call(kind, f"/sim/{name}", **fields)
        assert response.result.result == expected, response.result.error_message
        return response

    def set(self, state, expected=OK):
        self.call("set_simulation_state", expected, state=msg.SimulationState(state=state))

    @property
    def state(self):
        return self.call("get_simulation_state").state.state

    def of(self, entity):
        return self.call("get_entity_state", entity=entity).state

    def names(self, expected=OK, **filters):
        return self.call("get_entities", expected, filters=msg.EntityFilters(**filters)).entities

    def put(self, entity, pose, expected=OK, frame="", vx=0.0, vy=0.0):
        state = msg.EntityState(pose=pose)
        state.header.frame_id, state.twist.linear.x, state.twist.linear.y = frame, vx, vy
        self.call("set_entity_state", expected, entity=entity, state=state)

    def spawn(self, name, expected=OK, pose=None, **fields):
        start = PoseStamped(pose=pose or pose_at())
        return self.call("spawn_entity", expected, name=name, initial_pose=start, **fields)


@pytest.fixture
def sim(probe):
    return Client(probe)


def place(state):
    return state.pose.position.x, state.pose.position.y, yaw_of(state.pose.orientation)


def test_stepping_pausing_stopping_and_quitting(up, probe, sim):
    program = up(one_car(10, agent=CRUISING), udp=False, paused=True)
    features = probe.call(srv.GetSimulatorFeatures, "/sim/get_simulator_features").features
    assert sorted(features.features) == [0, 1, 8, 9, 10, 11, *range(20, 27), 31, 32]
    states, offline = probe.listen(VehicleState, "/ego/state"), simulate(10, agent=CRUISING)
    probe.until(lambda: states)
    for steps in (1, 0, 199):
        sim.call("step_simulation", steps=steps)
    assert (sim.state, stamp_ns(sim.of("ego").header.stamp)) == (PAUSED, 10**9)
    probe.until(lambda: stamp_ns(states[-1].header.stamp) == 10**9)
    assert states[-1].x == run_for(offline, 1).x

    sim.set(PAUSED, srv.SetSimulationState.Response.ALREADY_IN_TARGET_STATE)
    sim.set(9, srv.SetSimulationState.Response.INCORRECT_TRANSITION)
    endless = probe.ask(srv.StepSimulation, "/sim/step_simulation", steps=2**63)
    probe.until(lambda: stamp_ns(sim.of("ego").header.stamp) > 10**9)
    sim.set(PLAYING)
    probe.until(endless.done)
    assert endless.result().result.result == FAILED
    sim.call("step_simulation", FAILED)

    sim.set(STOPPED)
    assert (sim.state, stamp_ns(sim.of("ego").header.stamp)) == (STOPPED, 0)
    sim.set(PAUSED)
    assert probe.set_parameter("paused", False).successful
    assert sim.state == PLAYING
    sim.set(QUITTING)
    assert program.status() == 0


def test_after_a_reset_schedules_switches_and_command_ages_are_right(up, probe, sim):
    sensors = [{"id": "imu", "type": "imu", "rate": 10}, {"id": "off", "type": "imu"}]
    up(one_car(10, agent={"name": "ego"}, sensors=sensors, cmd_timeout=0.3), udp=False, paused=True)
    imu, off = (probe.listen(Imu, f"/ego/{name}/data") for name in ("imu", "off"))
    clock, states = probe.listen(Clock, "/clock"), probe.listen(VehicleState, "/ego/state")
    assert probe.set_parameter("ego.off.enabled", False).successful
    probe.until(lambda: sim.call("step_simulation", steps=20) and imu and clock and states)
    sim.call("step_simulation", steps=2007)
    moved = place(sim.of("ego"))

    sim.call("reset_simulation", scope=1)
    probe.until(lambda: stamp_ns(clock[-1].clock) == 0)
    assert place(sim.of("ego")) == moved
    sim.call("step_simulation", steps=50)
    probe.until(lambda: [stamp_ns(m.header.stamp) for m in imu[-3:]] == [0, 10**8, 2 * 10**8])

    sim.call("reset_simulation", scope=2)
    assert (stamp_ns(sim.of("ego").header.stamp), sim.of("ego").twist.linear.x) == (
        25 * 10**7,
        approx(10),
    )
    sim.call("reset_simulation", UNSUPPORTED, scope=8)

    sim.call("step_simulation", steps=2000)
    sim.call("reset_simulation")
    probe.until(lambda: stamp_ns(states[-1].header.stamp) == 0)
    states.clear()
    sim.set(PLAYING)
    braking = probe.until(lambda: next((s for s in states if s.brake_applied), None))
    assert 0.3e9 <= stamp_ns(braking.header.stamp) < 2e9
    assert off == []


def test_entities_are_listed_read_and_moved(up, sim):
    scene = one_car(
        agent={"name": "ego"},
        obstacles=[box((20, 0, 1), (2, 2, 2), id="crate 1"), cylinder((0, 30, 1), 1, 2, id="drum")],
    )
    up(scene, udp=False, paused=True)
    assert sim.names() == ["ego", "crate 1", "drum"]
    assert sim.names(filter="^[[:alpha:]]+ [[:digit:]]$") == ["crate 1"]
    assert sim.names(categories=[msg.EntityCategory(category=1)]) == ["ego"]
    for centre, radius, found in (((23, 5, 1), 20**0.5, "crate 1"), ((3, 34, 1), 4, "drum")):
        for slack, expected in ((0.01, [found]), (-0.01, [])):
            points = [
                Vector3(**dict(zip("xyz", map(float, centre), strict=True))),
                Vector3(x=radius + slack),
            ]
            assert sim.names(bounds=msg.Bounds(type=3, points=points)) == expected
    sim.names(UNSUPPORTED, bounds=msg.Bounds(type=1))
    sim.names(FAILED, filter="(")
    sim.spawn("a" * 99, pose=pose_at(-50), resource_string=CUBE)
    sim.names(FAILED, filter="^(a|aa|a?)+(?<!a)$")
    sim.call("delete_entity", entity="a" * 99)
    sim.call("get_entity_state", NOT_FOUND, entity="eggo")

    sim.put("ego", pose_at(5, 6, pi / 2), vy=8.0)
    ego = sim.of("ego")
    assert (*place(ego), ego.twist.linear.x, ego.twist.linear.y) == approx(
        (5, 6, pi / 2, 0, 8), abs=1e-9
    )
    sim.put("crate 1", pose_at(10, 0, 0, 1), frame="ego")
    sim.call("step_simulation", steps=20)
    everything = sim.call("get_entities_states")
    assert list(map(place, everything.states[:2])) == [
        approx((5, 6.8, pi / 2), abs=0.01),
        approx((5, 16, pi / 2)),
    ]
    sim.put("drum", pose_at(), FAILED, vx=1.0)
    for pose, frame in ((pose_at(float("nan")), ""), (pose_at(), "moon")):
        sim.put("ego", pose, srv.SetEntityState.Response.INVALID_POSE, frame)


def test_a_spawned_robot_has_its_topics_sees_a_spawned_box_and_is_deleted(up, probe, sim, tmp_path):
    link = Port()
    channels = [{"listen": {"port": free_port()}}, {"source": "1.state", "to": [link.address]}]
    agents = [{"id": k, "name": f"car{k}", "spawn": {"y": 100 + 10 * k}} for k in (0, 1)]
    program = up(
        {"agents": agents, "comms": {"channels": channels}},
        record=tmp_path / "bag",
        out=tmp_path / "out",
    )
    robot = "{vehicle: {blueprint: amr.standard}, ros: {profile: nav2}}"
    sim.spawn("bot", pose=pose_at(3, 4, pi / 2), resource_string=robot, entity_namespace="hall")
    assert place(sim.of("bot")) == approx((3, 4, pi / 2), abs=1e-3)
    sim.spawn(
        "box", srv.SpawnEntity.Response.INVALID_POSE, pose_at(3, 4, 0, 0.5), resource_string=CUBE
    )
    sim.spawn("box", pose=pose_at(3, 9, 0, 0.5), resource_string=CUBE)
    scans, static = (
        probe.listen(LaserScan, "/hall/scan"),
        probe.listen(TFMessage, "/tf_static", latched=True),
    )
    assert min(probe.until(lambda: scans)[-1].ranges) == approx(4.5, abs=0.01)
    twist = Twist()
    twist.linear.x = 0.5
    probe.send_until("/hall/cmd_vel", twist, lambda: min(scans[-1].ranges) < 4.3)
    assert probe.set_parameter("bot.lidar.enabled", False).successful
    probe.until(lambda: static and "hall/base_scan" in links(static[-1:]))

    # The bridge goes on with the agent that is left, whose place in the fleet has changed.
    sim.call("delete_entity", entity="car0")
    sim.put("car1", pose_at(0, 70))
    wait_until(lambda: decode_state(link.read()).state.y == approx(70), lambda: None)
    sim.call("reset_simulation", scope=4)
    assert sim.names() == ["car1"]
    probe.until(
        lambda: (
            not probe.node.count_publishers("/hall/scan")
            + probe.node.count_subscribers("/hall/cmd_vel")
        )
    )
    probe.until(lambda: "hall/base_scan" not in links(static[-1:]))
    sim.call("reset_simulation")
    assert sim.names() == ["car0", "car1"]
    sim.set(QUITTING)
    assert program.status() == 0
    assert decoded(tmp_path / "bag", "/hall/scan")["/hall/scan"]
    assert (tmp_path / "out/bot.csv").exists()


def test_spawning_takes_each_kind_of_resource_and_says_why_it_refuses(up, sim, tmp_path):
    up(one_car(agent={"name": "ego"}), udp=False, paused=True)
    codes, far = srv.SpawnEntity.Response, pose_at(50, 0, 1)
    file = write(tmp_path / "my car.yaml", {"name": "taxi", "spawn": {"y": 9, "vx": 3}})
    mesh = write(
        tmp_path / "tetra.obj",
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    )
    assert sim.spawn("", uri=file.as_uri()).entity_name == "taxi"
    assert sim.spawn("ego", pose=far, uri="sedan", allow_renaming=True).entity_name == "ego_1"
    sim.spawn("rock", pose=pose_at(7, 8, 2), uri=str(mesh))
    assert (sim.of("taxi").pose.position.y, sim.of("taxi").twist.linear.x) == approx((9, 3))
    assert (*place(sim.of("ego_1")), *place(sim.of("rock"))) == approx((50, 0, 1, 7, 8, 2))
    for name, code, words, fields in (
        ("rock", codes.NAME_NOT_UNIQUE, "already", {"uri": "sedan"}),
        ("", codes.NAME_INVALID, "expected", {"resource_string": CUBE}),
        ("my car", codes.NAME_INVALID, "a letter", {"uri": "sedan"}),
        ("x", codes.NO_RESOURCE, "empty", {}),
        ("x", codes.UNSUPPORTED_FORMAT, "YAML", {"resource_string": "<robot/>"}),
        ("x", codes.UNSUPPORTED_FORMAT, "YAML", {"uri": "file:///robot.urdf"}),
        ("x", NOT_FOUND, "no file", {"uri": "gone.yaml"}),
        ("x", codes.RESOURCE_PARSE_ERROR, "unknown blueprint", {"uri": "sedam"}),
        (
            "x",
            codes.RESOURCE_PARSE_ERROR,
            "resource_string:1: sise",
            {"resource_string": "{shape: box, sise: 1}"},
        ),
        ("x", codes.RESOURCE_PARSE_ERROR, "expected a map", {"resource_string": "- 1"}),
        ("x", codes.NAMESPACE_INVALID, "nav2", {"uri": "sedan", "entity_namespace": "y"}),
    ):
        assert words in sim.spawn(name, code, **fields).result.error_message
    assert sim.names() == ["ego", "taxi", "ego_1", "rock"]
    for name in sim.names():
        sim.call("delete_entity", entity=name)
    sim.call("step_simulation", steps=3)
    sim.call("delete_entity", NOT_FOUND, entity="ego")


def test_an_sdf_model_is_spawned_seen_deleted_and_reset(up, probe, sim):
    workshop = Path(__file__).parents[2] / "examples/workshop"
    up(workshop / "worlds/workshop.sdf", paused=True)
    codes, own = srv.SpawnEntity.Response, ["robot", "walls", "bench", "side_bench", "drum"]
    features = probe.call(srv.GetSimulatorFeatures, "/sim/get_simulator_features").features
    assert ("sdf" in features.spawn_formats, sim.names()) == (True, own)
    crate = """<?xml version="1.0"?><sdf version="1.9"><model name="crate"><static>1</static>
    <pose>1.25 0 0 0 0 0</pose><link name="l"><collision name="c">
    <geometry><box><size>0.5 0.5 1</size></box></geometry></collision></link></model></sdf>"""
    assert sim.spawn("", resource_string=crate).entity_name == "crate"
    sim.spawn("named", pose=pose_at(-3, 1, 1), uri="model://bench")
    sim.spawn("file", pose=pose_at(0, -2), uri=(workshop / "models/bench/model.sdf").as_uri())
    assert (*place(sim.of("crate")), *place(sim.of("named"))) == approx((1.25, 0, 0, -3, 1, 1))
    # The walls surround this sphere, and none of them reaches into it.
    sphere = msg.Bounds(type=msg.Bounds.TYPE_SPHERE, points=[Vector3(x=1.2, z=0.8), Vector3(x=0.4)])
    assert sim.names(bounds=sphere) == ["crate"]
    scans = probe.listen(LaserScan, "/scan")
    sim.set(PLAYING)
    assert min(probe.until(lambda: scans[1:])[-1].ranges) == approx(1, abs=0.01)
    for code, words, fields in (
        (NOT_FOUND, "the model 'sofa'", {"uri": "model://sofa"}),
        (NOT_FOUND, "Fuel model", {"uri": "https://fuel.gazebosim.org/1.0/Us/models/Sofa"}),
        (codes.UNSUPPORTED_FORMAT, "is a world", {"uri": str(workshop / "worlds/workshop.sdf")}),
        (codes.RESOURCE_PARSE_ERROR, "resource_string:3", {"resource_string": crate[:-9]}),
    ):
        assert words in sim.spawn("x", code, **fields).result.error_message
    sim.call("delete_entity", entity="crate")
    assert sim.names() == [*own, "named", "file"]
    sim.call("reset_simulation")
    assert sim.names() == own


@pytest.mark.parametrize("change", ["move", "reset"])
def test_in_lockstep_an_answer_from_before_a_change_is_not_obeyed(change, up, probe, sim):
    scene = one_car(agent={"name": "ego"}, sim={"control_rate": 10})
    program = up(scene, udp=False, paused=True, lockstep=True)
    states, commands = (
        probe.listen(VehicleState, "/ego/state"),
        probe.publisher(VehicleCommand, "/ego/cmd"),
    )
    commands.publish(VehicleCommand(throttle=1.0))
    for _ in range(2):
        heard = len(states)
        probe.until(lambda heard=heard: len(states) > heard)
    if change == "move":
        sim.put("ego", pose_at(100))
    else:
        sim.call("reset_simulation", scope=2)
    sim.call("step_simulation", steps=20)
    assert sim.of("ego").twist.linear.x == 0
    probe.ask(srv.StepSimulation, "/sim/step_simulation")
    program.wait_for("to the state of 0.1 s from ego")


def test_a_free_obstacle_is_spawned_and_thrown_and_has_a_frame(up, probe, sim):
    up(one_car(0), udp=False)
    sim.spawn("crate", pose=pose_at(9, 9, 0, 1), resource_string=CUBE.replace("{", "{mass: 5, ", 1))
    dynamic = msg.EntityCategory(category=msg.EntityCategory.CATEGORY_DYNAMIC_OBJECT)
    assert sim.names(categories=[dynamic]) == ["crate"]
    poses = probe.listen(TFMessage, "/vdsim/obstacles", latched=True)
    probe.until(lambda: poses and poses[-1].transforms[0].transform.translation.z < 0.51)
    sim.put("crate", pose_at(9, 9, 0, 900), vx=2.0)
    assert sim.of("crate").twist.linear.x == approx(2)
    probe.until(lambda: poses[-1].transforms[0].transform.translation.x > 9.1)
