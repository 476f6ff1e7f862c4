"""Clients with Nav2's names, types and QoS."""

import sys
from math import cos, sin

import pytest
import yaml
from builders import ROOT, numbered
from pytest import approx

pytest.importorskip("rclpy", reason="this installation has no ROS")

from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from probe import links, pose_at, yaw_of
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage


def robot(name, y, blueprint="amr.small", **ros):
    return {
        "name": name,
        "spawn": {"x": -2, "y": y},
        "ros": {"profile": "nav2", **ros},
        "vehicle": {"blueprint": blueprint},
    }


def in_map(frames, prefix=""):
    odom, base = (frames[prefix + name].transform for name in ("odom", "base_footprint"))
    turn, x, y = yaw_of(odom.rotation), base.translation.x, base.translation.y
    return (
        odom.translation.x + cos(turn) * x - sin(turn) * y,
        odom.translation.y + sin(turn) * x + cos(turn) * y,
        turn + yaw_of(base.rotation),
    )


class Stack:
    def __init__(self, probe, namespace):
        self.odometry = probe.listen(Odometry, f"{namespace}/odom", depth=1)
        self.scans = probe.listen(LaserScan, f"{namespace}/scan", qos=qos_profile_sensor_data)
        self.tf = probe.listen(TFMessage, f"{namespace}/tf", depth=10)
        self.static = probe.listen(TFMessage, f"{namespace}/tf_static", latched=True)
        probe.until(
            lambda: self.odometry and self.scans and self.static and "base_footprint" in self.frames
        )

    @property
    def frames(self):
        return links(self.static + self.tf[-10:])

    @property
    def twist(self):
        twist = self.odometry[-1].twist.twist
        return twist.linear.x, twist.angular.z


def test_two_robots_have_their_own_namespaces_and_trees_and_one_overview(up, probe):
    agents = [robot("a", -0.5), robot("b", -2, localization="external")]
    up(numbered(*agents, occupancy_map="nav2/rooms.yaml", rate=50), udp=False)
    a, b = Stack(probe, "/a"), Stack(probe, "/b")
    for stack in (a, b):
        odometry, scan = stack.odometry[-1], stack.scans[-1]
        assert (odometry.header.frame_id, odometry.child_frame_id, scan.header.frame_id) == (
            "odom",
            "base_footprint",
            "base_scan",
        )
        assert scan.ranges[0] == approx(2, abs=0.01)
        assert stack.frames["base_scan"].header.frame_id == "base_link"
    assert ("odom" in a.frames, "odom" in b.frames) == (True, False)
    maps = probe.listen(OccupancyGrid, "/a/map", latched=True)
    assert probe.until(lambda: maps)[0].info.width == 168
    assert (
        probe.node.count_publishers("/b/map") == probe.node.count_subscribers("/b/initialpose") == 0
    )

    forward, turning = Twist(), TwistStamped()
    forward.linear.x, turning.twist.angular.z = 0.2, 1.0
    probe.send_until("/a/cmd_vel", forward, lambda: a.twist == approx((0.2, 0), abs=0.01))
    probe.send_until("/b/cmd_vel", turning, lambda: b.twist == approx((0, 1), abs=0.01))
    # A controller that is killed sends no zero.
    probe.until(lambda: (*a.twist, *b.twist) == approx([0] * 4, abs=1e-4))

    before, elsewhere = a.odometry[-1].pose.pose.position.x, PoseWithCovarianceStamped()
    elsewhere.header.frame_id, elsewhere.pose.pose = "map", pose_at(2, 1, 0.5)
    probe.send_until("/a/initialpose", elsewhere, lambda: in_map(a.frames)[0] > 0)
    assert in_map(a.frames) == approx((2, 1, 0.5), abs=1e-3)
    assert a.frames["base_footprint"].transform.translation.x == approx(before, abs=1e-3)

    overview = probe.listen(TFMessage, "/tf", depth=10)
    frames = probe.until(lambda: {"a/odom", "b/odom"} <= links(overview).keys() and links(overview))
    assert in_map(frames, "a/") == approx((2, 1, 0.5), abs=1e-3)
    assert in_map(frames, "b/")[:2] == approx((-2, -2), abs=0.01)


def test_a_car_follows_cmd_vel_and_a_time_scale_is_warned_of(up, probe):
    program = up(numbered(robot("car", 0, "sedan"), rate=100), udp=False, time_scale=2)
    car, twist = Stack(probe, ""), Twist()
    twist.linear.x, twist.angular.z = 2.0, 0.2
    probe.send_until("/cmd_vel", twist, lambda: car.twist == approx((2, 0.2), rel=0.02))
    assert "Nav2's loops run on the wall clock" in program.output


@pytest.mark.parametrize(("is_quick", "status"), [(True, 0), (False, 1)])
def test_the_regression_example_judges_a_robot_that_drives_itself(is_quick, status, up, start):
    scene = yaml.safe_load((ROOT / "config/scenes/nav2.yaml").read_text())
    scene["agents"][0] |= {"control": "internal", "speed": 0.25 if is_quick else 0.05}
    up(scene, time_scale=10)
    chosen = [] if is_quick else ["-k", "near"]
    example = start(
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        ROOT / "examples/test_navigation.py",
        *chosen,
    )
    assert example.status() == status
    assert ("2 passed" if is_quick else "after 45 s it is at") in example.output
