"""Each finding, provoked."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from builders import COMMAND, one_car, write

pytest.importorskip("simulation_interfaces", reason="this installation has no ROS")

from autoware_control_msgs.msg import Control
from autoware_vehicle_msgs.msg import Engage
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

IDLE_NODE = """
import rclpy
rclpy.init()
node = rclpy.create_node("idle")
print("up", flush=True)
rclpy.spin(node)
"""


@pytest.fixture
def doctor(start, probe):
    def findings(*words, env=()):
        """By kind. The probe goes on with its timers meanwhile."""
        command = ("env", *env, *COMMAND, "doctor", "--json", *words)
        program = start("sh", "-c", 'exec "$@" > findings.json', "sh", *command)
        probe.until(lambda: program.process.poll() is not None)
        found = {}
        for finding in json.loads(Path("findings.json").read_text()):
            found[finding["kind"]] = (
                found.get(finding["kind"], "") + f"{finding['problem']}. {finding['cure']}. "
            )
        assert program.status() == bool(found)
        return found

    return findings


def keep_sending(probe, topic, message, period=0.02, qos=1):
    publisher = probe.node.create_publisher(type(message), topic, qos)
    probe.node.create_timer(period, lambda: publisher.publish(message))


def wait_for_status(probe, name, text):
    heard = probe.listen(DiagnosticArray, "/diagnostics")
    probe.until(
        lambda: any(s.name == f"sim: {name}" and text in s.message for m in heard for s in m.status)
    )


def without(package, tmp_path):
    """An environment in which Python does not find it."""
    folder = write(
        tmp_path / package / "sitecustomize.py", f"import sys; sys.modules['{package}'] = None"
    ).parent
    return "PYTHONPATH=" + os.pathsep.join(
        filter(None, (str(folder), os.environ.get("PYTHONPATH")))
    )


def test_a_sound_system_has_no_finding_until_a_node_on_wall_time_reads_it(up, probe, doctor):
    up(one_car(agent={"name": "ego"}, cmd_timeout=30), udp=False)
    keep_sending(probe, "/ego/cmd_vel", Twist())
    wait_for_status(probe, "commands", "arriving")
    assert doctor() == {}
    probe.listen(Odometry, "/ego/odom", depth=1)
    assert "decades old: /probe" in doctor()["wall_time"]
    probe.listen(Clock, "/clock", depth=1)
    assert doctor() == {}


def test_autoware_with_the_wrong_qos_no_gear_and_a_second_clock_and_localiser(up, probe, doctor):
    up("autoware").wait_for("Running")
    keep_sending(probe, "/control/command/control_cmd", Control(), qos=qos_profile_sensor_data)
    keep_sending(probe, "/clock", Clock())
    pose = TransformStamped(child_frame_id="base_link")
    pose.header.frame_id = "map"
    keep_sending(probe, "/tf", TFMessage(transforms=[pose]))
    found = doctor()
    assert "nothing from /probe reaches /sim: best effort publisher" in found["qos"]
    assert "ego is in PARK" in found["gear"]
    assert "No commands reach ego" in found["no_commands"]
    assert "/probe, /sim" in found["second_clock"]
    assert "publishes base_link (under map)" in found["second_tf_owner"]


def test_nav2_with_the_wrong_type_topic_domain_and_time_scale(up, probe, doctor, start, domain):
    agent = {"name": "ego", "ros": {"profile": "nav2", "cmd_vel": "twist"}}
    up(one_car(agent=agent), udp=False, time_scale=2).wait_for("Running")
    keep_sending(probe, "/cmd_vel", TwistStamped())
    keep_sending(probe, "/ego/cmd_vel", Twist())
    # Neither the tests nor the benchmark run there.
    stray = start("env", "ROS_DOMAIN_ID=28", sys.executable, "-c", IDLE_NODE).wait_for("up")
    found = doctor()
    assert "/probe sends geometry_msgs/msg/TwistStamped, and /sim expects" in found["type"]
    assert "on /ego/cmd_vel. The simulator listens on /cmd_vel" in found["unread_commands"]
    assert "time scale is 2" in found["time_scale"]
    assert re.search(rf"domain 28's \S+ \(pid {stray.process.pid}\)", found["domain"])
    elsewhere = doctor("--seconds=0", env=["ROS_DOMAIN_ID=28"])["domain"]
    assert str(domain) in elsewhere.partition("a simulator runs in")[2]


def test_slow_commands_a_pause_and_missing_packages(start, probe, doctor, scene_file, tmp_path):
    scene = scene_file(one_car(agent={"name": "ego"}))
    start(
        "env",
        without("simulation_interfaces", tmp_path),
        *COMMAND,
        "up",
        f"scene:={scene}",
        "udp:=false",
    )
    keep_sending(probe, "/ego/cmd_vel", Twist(), period=0.8)
    wait_for_status(probe, "command rate", "too slow")
    found = doctor()
    assert found.keys() == {"slow_commands", "missing_package"}
    assert "the timeout is 0.5 s" in found["slow_commands"]
    assert "-simulation-interfaces" in found["missing_package"]
    probe.set_parameter("paused", True)
    found = doctor("--scene=autoware", env=[without("autoware_vehicle_msgs", tmp_path)])
    assert "paused" in found
    assert "needs the message package autoware_vehicle_msgs" in found["missing_package"]


def test_an_uncommanded_scene_then_bad_commands_and_a_car_that_is_not_engaged(up, probe, doctor):
    assert doctor("--seconds=0").keys() <= {"no_simulator", "domain"}
    sensors = [{"type": "gnss"}]
    agent = {"name": "ego", "ros": {"profile": "autoware", "initial_gear": "DRIVE"}}
    up(one_car(agent=agent, sensors=sensors), udp=False).wait_for("Running")
    assert doctor().keys() - {"domain"} == {"no_commands"}
    broken = Control()
    broken.longitudinal.acceleration = float("nan")
    keep_sending(probe, "/control/command/control_cmd", broken)
    keep_sending(probe, "/vehicle/engage", Engage(engage=False))
    wait_for_status(probe, "autoware", "not engaged")
    found = doctor()
    assert ("not_finite" in found["dropped_commands"], "not_engaged" in found) == (True, True)


def test_a_simulator_that_discovery_does_not_find(doctor):
    from vdsim_ros.ros.startup import claim_domain

    with claim_domain():
        assert "discovery does not find it" in doctor("--seconds=0")["discovery"]


def test_a_car_that_has_diverged(up, doctor):
    up(one_car(50, {"aero_drag_coeff": 1e9}, {"name": "ego"}), udp=False).wait_for("Diverged")
    assert "Diverged: ego" in doctor()["diverged"]


def test_lockstep_says_whom_it_awaits(up, doctor):
    up(one_car(agent={"name": "ego"}), udp=False, lockstep=True).wait_for("Lockstep waits")
    assert "lockstep waits for ego" in doctor()["lockstep"]


@pytest.mark.dds_ports
def test_a_port_that_dds_has_taken(start, doctor, scene_file):
    import psutil

    thief = start(sys.executable, "-c", IDLE_NODE).wait_for("up")
    ports = [link.laddr.port for link in psutil.Process(thief.process.pid).net_connections("udp")]
    if not (taken := [port for port in ports if 7000 <= port < 7400]):
        pytest.skip("this DDS takes no port from 7000 up")
    scene = scene_file(one_car(comms={"channels": [{"listen": {"port": taken[0]}}]}))
    found = doctor("--seconds=0", f"--scene={scene}")
    assert f"UDP port {taken[0]} is held by the ROS process" in found["udp_port"]
    assert f"(pid {thief.process.pid})" in found["udp_port"]
