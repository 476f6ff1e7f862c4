"""The sim node, from another node's side."""

import shlex
from math import cos, nan, sin
from xml.etree import ElementTree

import numpy as np
import pyproj
import pytest
import yaml
from builders import G, one_car
from pytest import approx
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

pytest.importorskip("rclpy", reason="this installation has no ROS")

from ackermann_msgs.msg import AckermannDrive, AckermannDriveStamped
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from probe import stamp_ns
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState, NavSatFix
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import FleetState, VehicleCommand, VehicleState
from visualization_msgs.msg import MarkerArray

from vdsim_ros import Simulation
from vdsim_ros.scene.loader import load_scene


def xyz(vector):
    return vector.x, vector.y, vector.z


def diagnostic(reports, name):
    statuses = [s for report in reports for s in report.status if s.name == name]
    return {pair.key: pair.value for pair in statuses[-1].values} if statuses else {}


def test_every_topic_tells_of_the_same_run_as_the_python_api(up, probe):
    sensors = [
        {"type": "gnss", "mount": [1, 0.3, 1.5], "noise_std": 0.5},
        {"type": "imu", "mount": {"rpy": [0, 0, 1]}, "rate": 50},
        {"id": "wheels", "type": "wheel_speed", "rate": 10},
        {"type": "steer", "rate": 10},
    ]
    agent = {
        "name": "ego",
        "control": "internal",
        "path": {"shape": {"type": "circle"}},
        "spawn": {"x": 50, "yaw": 1.6, "vx": 10},
    }
    scene = one_car(agent=agent, sensors=sensors, origin={"lat": 37, "lon": 127, "alt": 40})
    up(scene, udp=False, seed=3, time_scale=0.5)
    kinds = {
        "/ego/state": VehicleState,
        "/ego/odom": Odometry,
        "/ego/joint_states": JointState,
        "/vdsim/fleet": FleetState,
        "/ego/imu/data": Imu,
        "/ego/gnss/fix": NavSatFix,
        "/ego/gnss/vel": TwistStamped,
        "/ego/wheels/joint_states": JointState,
        "/ego/steer/joint_states": JointState,
    }
    heard = {topic: probe.listen(kind, topic) for topic, kind in kinds.items()}
    tf, clock = probe.listen(TFMessage, "/tf"), probe.listen(Clock, "/clock")

    def shared_stamps():
        stamps = [{stamp_ns(m.header.stamp) for m in messages} for messages in heard.values()]
        base = {stamp_ns(m.transforms[0].header.stamp) for m in tf if len(m.transforms) == 1}
        return base.intersection({stamp_ns(m.clock) for m in clock}, *stamps) - {0}

    stamp = min(probe.until(shared_stamps))
    at = {
        topic: next(m for m in messages if stamp_ns(m.header.stamp) == stamp)
        for topic, messages in heard.items()
    }
    sim = Simulation.load(scene, seed=3)
    sim.step(stamp // 5_000_000)
    state, behind = sim.state(0), sim.scene.agents[0].model.params.cg_to_rear

    for message in (at["/ego/state"], at["/vdsim/fleet"].states[0]):
        for name, value in state._asdict().items():
            np.testing.assert_array_equal(getattr(message, name.lower()), value)
    odom = at["/ego/odom"]
    rear_axle = (state.x - behind * cos(state.yaw), state.y - behind * sin(state.yaw), 0)
    assert (odom.header.frame_id, odom.child_frame_id) == ("ego/odom", "ego/base_link")
    assert xyz(odom.pose.pose.position) == approx(rear_axle)
    attitude = odom.pose.pose.orientation
    assert (attitude.z, attitude.w) == approx((sin(state.yaw / 2), cos(state.yaw / 2)))
    assert xyz(odom.twist.twist.linear) == approx((state.vx, state.vy - behind * state.yaw_rate, 0))
    base = next(
        m.transforms[0]
        for m in tf
        if stamp_ns(m.transforms[0].header.stamp) == stamp and len(m.transforms) == 1
    )
    assert (xyz(base.transform.translation), base.transform.rotation) == (
        xyz(odom.pose.pose.position),
        attitude,
    )

    imu, fix, gnss = at["/ego/imu/data"], at["/ego/gnss/fix"], sim.measure(0, "gnss")
    assert (imu.header.frame_id, imu.linear_acceleration.z) == ("ego/imu", approx(G))
    assert xyz(imu.linear_acceleration) == sim.measure(0, "imu").accel
    assert imu.orientation.z == approx(sin((state.yaw + 1) / 2))
    assert (fix.status.status, fix.position_covariance[0], fix.altitude) == (
        0,
        0.25,
        approx(40 + gnss.position[2], abs=1e-3),
    )
    assert pyproj.Geod(ellps="WGS84").inv(127, 37, fix.longitude, fix.latitude)[2] == approx(
        np.hypot(*gnss.position[:2]), abs=1e-3
    )
    assert xyz(at["/ego/gnss/vel"].twist.linear) == gnss.velocity
    assert (
        tuple(at["/ego/wheels/joint_states"].velocity)
        == tuple(at["/ego/joint_states"].velocity[:4])
        == state.wheel_spin
    )
    assert list(at["/ego/steer/joint_states"].position) == [state.steer_applied]


def test_a_late_reader_gets_one_tf_tree_that_holds_every_link_and_marker(up, probe):
    scene = one_car(
        sensors=[{"id": "cam", "type": "camera", "mount": [1.6, 0, 1.2]}], map="figure8"
    )
    scene["agents"].append(
        {
            "id": 1,
            "spawn": {"y": 9},
            "ros": {
                "frames": {"base_link": "base"},
                "topics": {"robot_description": "/robot_description"},
            },
        }
    )
    up(scene, udp=False, paused=True).wait_for("Running")
    static, text = (
        probe.listen(TFMessage, "/tf_static", latched=True),
        probe.listen(String, "/vdsim/scene", latched=True),
    )
    urdfs = [
        probe.listen(String, topic, latched=True)
        for topic in ("/agent0/robot_description", "/robot_description")
    ]
    markers, tf = (
        probe.listen(MarkerArray, "/vdsim/markers", latched=True),
        probe.listen(TFMessage, "/tf"),
    )
    probe.until(lambda: all((static, text, *urdfs, markers)) and len(tf) > 3)

    edges = {(t.child_frame_id, t.header.frame_id) for m in (*static, *tf) for t in m.transforms}
    parents = dict(edges)
    assert len(parents) == len(edges)
    assert set(parents.values()) - set(parents) == {"map"}
    assert [parents[f] for f in ("agent0/cam_optical", "agent0/cam", "base", "agent1/odom")] == [
        "agent0/cam",
        "agent0/base_link",
        "agent1/odom",
        "map",
    ]
    for urdf in urdfs:
        joints = ElementTree.fromstring(urdf[0].data).findall("joint")
        assert len(joints) == 8
        assert {
            (j.find("child").get("link"), j.find("parent").get("link")) for j in joints
        } <= edges
    assert {m.header.frame_id for m in markers[0].markers} <= {"map", *parents}
    assert len({(m.ns, m.id) for m in markers[0].markers}) == len(markers[0].markers)
    assert load_scene(yaml.safe_load(text[0].data)).agents == load_scene(scene).agents


def test_heave_roll_and_pitch_reach_tf_the_imu_and_the_wheels(up, probe):
    scene = one_car(
        10, level="L3", iso_class="D", stunt={"ground": "ramp", "x_start": 1e3, "x_top": 1004}
    )
    up(scene, udp=False)
    states = probe.listen(VehicleState, "/agent0/state")
    imus, tf = probe.listen(Imu, "/agent0/imu/data"), probe.listen(TFMessage, "/tf")
    urdf = probe.listen(String, "/agent0/robot_description", latched=True)
    markers = probe.listen(MarkerArray, "/vdsim/markers", latched=True)

    def common_stamp():
        """A stamp at which everything was heard, well after the start."""
        heard = {}
        for message in (*states, *imus):
            heard.setdefault(stamp_ns(message.header.stamp), {})[type(message)] = message
        for t in (t for message in tf for t in message.transforms):
            heard.setdefault(stamp_ns(t.header.stamp), {})[t.child_frame_id] = t.transform
        wanted = {VehicleState, Imu, "agent0/base_link", "agent0/susp_rl"}
        return next((at for ns, at in heard.items() if ns > 5e8 and wanted <= set(at)), None)

    probe.until(lambda: urdf and markers and common_stamp())
    at = common_stamp()
    state, base = at[VehicleState], at["agent0/base_link"]
    assert min(abs(state.roll), abs(state.pitch), abs(state.z - 0.54)) > 1e-6
    axes = euler2mat(state.roll, state.pitch, state.yaw)
    for q in (base.rotation, at[Imu].orientation):
        assert quat2mat((q.w, *xyz(q))) == approx(axes)
    assert xyz(base.translation) + axes @ (1.53, 0, 0.54) == approx((state.x, state.y, state.z))
    assert xyz(at[Imu].angular_velocity) == approx(
        (state.roll_rate, state.pitch_rate, state.yaw_rate)
    )
    sag = (1540 * 1.22 / 2.75 / 2 - 38) * 9.80665 / 27000
    assert xyz(at["agent0/susp_rl"].translation) == approx((0, 0.78, 0.32 + state.susp[2] - sag))
    joints = ElementTree.fromstring(urdf[0].data).findall("joint")
    assert [joint.get("type") for joint in joints].count("prismatic") == 4
    (ramp,) = (marker for marker in markers[0].markers if marker.ns == "ground")
    assert max(point.z for point in ramp.points) == approx(0.6, abs=0.02)


def test_every_command_topic_drives_and_cmd_vel_takes_either_type(up, probe):
    up(one_car(), udp=False)
    states = probe.listen(VehicleState, "/agent0/state", depth=1)
    forward, backward = (Twist(linear=Vector3(x=speed)) for speed in (3.0, -1.0))
    for topic, message, reached in [
        (
            "cmd",
            VehicleCommand(steer=0.1, throttle=0.4),
            lambda s: s.vx > 0.3 and s.steer_applied == 0.1,
        ),
        (
            "cmd_ackermann",
            AckermannDriveStamped(drive=AckermannDrive(speed=1.0, steering_angle=-0.25)),
            lambda s: s.steer_applied == -0.25,
        ),
        ("cmd_vel", forward, lambda s: s.vx > 2),
        ("cmd_vel", TwistStamped(twist=backward), lambda s: s.vx < -0.5),
        ("cmd_vel", forward, lambda s: s.vx > 0.5),
    ]:
        probe.send_until(
            f"/agent0/{topic}", message, lambda reached=reached: states and reached(states[-1])
        )
    probe.until(lambda: states[-1].brake_applied == 0.3)


def test_diagnostics_tell_of_pace_failsafe_and_dropped_commands(up, probe):
    program = up(one_car(), udp=False)
    reports = probe.listen(DiagnosticArray, "/diagnostics")
    probe.send_until(
        "/agent0/cmd",
        VehicleCommand(steer=nan),
        lambda: "not_finite" in diagnostic(reports, "sim: dropped commands"),
    )
    probe.until(lambda: float(diagnostic(reports, "sim: pacing")["real_time_factor"]) > 0)
    assert diagnostic(reports, "sim: failsafe") == {"agent0": "no command yet"}
    assert program.output.count("Dropped a command from /agent0/cmd") == 1


def test_parameters_pause_pace_and_switch_sensors(up, probe):
    program = up(one_car(), udp=False, paused=True)
    clock, imu = probe.listen(Clock, "/clock"), probe.listen(Imu, "/agent0/imu/data")
    fixes = probe.listen(NavSatFix, "/agent0/gnss/fix")
    probe.until(lambda: len(clock) > 3)
    assert {stamp_ns(message.clock) for message in clock} == {0}
    assert not probe.set_parameter("time_scale", -1.0).successful
    assert not probe.set_parameter("scene", "figure8").successful
    assert probe.set_parameter("agent0.imu.enabled", False).successful
    assert probe.set_parameter("paused", False).successful
    probe.until(lambda: len(fixes) > 2)
    assert all(stamp_ns(message.header.stamp) == 0 for message in imu)
    assert probe.set_parameter("time_scale", 100000).successful
    program.wait_for("Running slow")


def test_the_printed_line_drives_the_car(up, start, probe):
    scene = one_car(agent={"name": "car", "ros": {"topics": {"cmd": "/drive"}}})
    output = up(scene, udp=False).wait_for("topic_controller").output
    start(
        "env",
        *shlex.split(next(line for line in output.splitlines() if "topic_controller" in line)),
    )
    states = probe.listen(VehicleState, "/car/state", depth=1)
    assert probe.until(lambda: states and states[-1].vx > 1 and states[-1].yaw_rate > 0)


def test_past_100_agents_an_internal_one_has_topics_only_if_it_asks(up, probe):
    agents = [{"id": k, "control": "internal", "spawn": {"y": 4 * k, "vx": 1}} for k in range(101)]
    agents[7]["ros"] = {}
    up({"agents": agents}, udp=False, paused=True)
    fleet, asked = (
        probe.listen(FleetState, "/vdsim/fleet"),
        probe.listen(VehicleState, "/agent7/state"),
    )
    probe.until(lambda: fleet and asked)
    assert (
        len(fleet[0].states),
        fleet[0].names[100],
        probe.node.count_publishers("/agent6/state"),
    ) == (101, "agent100", 0)
