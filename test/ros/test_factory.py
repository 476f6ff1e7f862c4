from functools import reduce

import numpy as np
import pytest
from factories import cell, lone_arm
from pytest import approx
from transforms3d.affines import compose
from transforms3d.quaternions import quat2mat

pytest.importorskip("rclpy", reason="this installation has no ROS")
from geometry_msgs.msg import PoseStamped, TwistStamped
from probe import links
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import ArmStatus, FactoryEvent, FactoryState, Reading
from visualization_msgs.msg import MarkerArray


def xyz(point):
    return point.x, point.y, point.z


def matrix(link):
    turn = link.transform.rotation
    return compose(xyz(link.transform.translation), quat2mat([turn.w, *xyz(turn)]), np.ones(3))


def test_an_arm_takes_targets_jogs_and_commands_and_tf_follows(up, probe):
    statuses, joints = (
        probe.listen(ArmStatus, "/arm/status"),
        probe.listen(JointState, "/arm/joint_states", depth=1),
    )
    frames, fixed = (
        probe.listen(TFMessage, "/tf", depth=1),
        probe.listen(TFMessage, "/tf_static", latched=True),
    )
    urdfs = probe.listen(String, "/arm/robot_description", latched=True)
    system = up(lone_arm(yaw=0.5), udp=False, time_scale=3)
    target = PoseStamped()
    target.header.frame_id, target.pose.orientation.x, target.pose.orientation.w = "map", 1.0, 0.0
    target.pose.position.x, target.pose.position.y, target.pose.position.z = 0.7, 0.2, 0.9
    targets, commands = (
        probe.publisher(PoseStamped, "/arm/target_pose"),
        probe.publisher(String, "/arm/cmd", 9),
    )
    probe.until(lambda: statuses and urdfs and fixed)
    targets.publish(target)

    def tool_w():
        tree = links([*fixed, *frames[-1:]])
        chain = ["base_link", *(f"link{k}" for k in range(1, 7)), "tool"]
        return reduce(np.matmul, (matrix(tree[f"arm/{name}"]) for name in chain))[:3, 3]

    probe.until(
        lambda: frames and statuses[-1].state == "manual" and tool_w() == approx((0.7, 0.2, 0.9))
    )
    commands.publish(String(data="teach there"))
    probe.until(lambda: "there" in statuses[-1].poses)
    target.pose.position.x = 5.0
    targets.publish(target)
    probe.until(lambda: "out of reach" in statuses[-1].reason)
    jog = TwistStamped()
    jog.twist.linear.z = 0.1
    probe.send_until("/arm/jog", jog, lambda: tool_w()[2] > 0.95)
    probe.until(lambda: statuses[-1].state == "manual")
    assert tool_w()[:2] == approx((0.7, 0.2))
    probe.publisher(JointState, "/arm/target_joints").publish(
        JointState(name=["joint6"], position=[1.0])
    )
    probe.until(lambda: joints[-1].position[5] == 1)
    commands.publish(String(data="play home there"))
    probe.until(lambda: tool_w() == approx((0.7, 0.2, 0.9)))
    assert all(name in urdfs[0].data for name in joints[-1].name)
    assert "dropped" in system.output


def test_a_station_camera_the_counters_and_the_events_are_published(up, probe):
    images, infos = (
        probe.listen(Image, "/cam/image_raw", depth=1),
        probe.listen(CameraInfo, "/cam/camera_info"),
    )
    states, cargo = (
        probe.listen(FactoryState, "/vdsim/factory"),
        probe.listen(MarkerArray, "/vdsim/factory/cargo"),
    )
    events = probe.listen(FactoryEvent, "/vdsim/factory/events", latched=True)
    readings = probe.listen(Reading, "/cam/reading", latched=True)
    up(
        cell(cameras=[{"id": "cam", "conveyor": "belt", "at": 0.6, "rate": 1}]),
        udp=False,
        time_scale=4,
    )
    probe.until(
        lambda: states and states[-1].delivered and images and infos and cargo and len(events) == 6
    )
    assert [event.kind for event in events] == [
        "issued",
        "entered",
        "read",
        "picked",
        "released",
        "delivered",
    ]
    assert (readings[-1].text, readings[-1].color) == ("order", "red")
    assert (images[0].width, images[0].header.frame_id) == (infos[0].width, "cam/camera_optical")
    assert cargo[-1].markers[1].pose.position.x == approx(2.85, abs=0.01)
