"""AMRs over DDS and UDP."""

import pytest
from pytest import approx

from validation.layouts import block, floor_scene, robot

pytest.importorskip("rclpy", reason="this installation has no ROS")

from geometry_msgs.msg import Point, PoseStamped, Twist, Vector3
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import AmrStatus, VehicleState


def test_cmd_vel_drives_it_and_silence_stops_it(up, probe):
    external = {"id": 0, "name": "amr", "vehicle": {"blueprint": "amr.standard", "payload_kg": 50}}
    up(floor_scene([], external), udp=False)
    odometry, transforms = probe.listen(Odometry, "/amr/odom"), probe.listen(TFMessage, "/tf")
    states = probe.listen(VehicleState, "/amr/state")
    twist = Twist(linear=Vector3(x=0.5), angular=Vector3(z=0.4))
    probe.send_until(
        "/amr/cmd_vel", twist, lambda: odometry and odometry[-1].pose.pose.position.y > 0.2
    )
    moving = odometry[-1].twist.twist
    assert (moving.linear.x, moving.angular.z) == approx((0.5, 0.4), abs=0.01)
    probe.until(lambda: states and abs(states[-1].vx) < 1e-3)
    links = {(t.header.frame_id, t.child_frame_id) for m in transforms for t in m.transforms}
    below = {("amr/base_link", f"amr/{leaf}") for leaf in ("wheel_left", "wheel_right", "cargo")}
    assert links == {("map", "amr/odom"), ("amr/odom", "amr/base_link"), *below}


@pytest.mark.parametrize(
    ("topic", "x", "y"), [("/goal_pose", 0.0, 0.0), ("/agent0/goal_pose", 691_234.3, 5_334_567.2)]
)
def test_rvizs_goal_tool_sends_it_on_its_way(up, probe, topic, x, y):
    wall = block(x + 2, y - 1, x + 2.5, y + 1)
    up(floor_scene([wall], robot(0, (x, y))), udp=False, time_scale=4)
    statuses, routes = (
        probe.listen(AmrStatus, "/agent0/status"),
        probe.listen(Path, "/agent0/route"),
    )
    maps = probe.listen(OccupancyGrid, "/agent0/map")
    probe.until(lambda: statuses and routes and maps)
    assert (statuses[0].state, set(maps[0].data)) == ("idle", {-1, 0, 100})
    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position = "map", Point(x=x + 5, y=y)
    probe.send_until(topic, goal, lambda: statuses[-1].goals_left)
    probe.until(lambda: statuses[-1].state == "arrived")
    assert any(r.poses and r.poses[-1].pose.position == goal.pose.position for r in routes)
    states = probe.listen(VehicleState, "/agent0/state")
    probe.until(lambda: states)
    assert (states[-1].x - x, states[-1].y - y) == approx((5, 0), abs=0.05)


def test_a_spawn_in_a_wall_is_bad_input(up):
    system = up(floor_scene([block(0, -1, 1, 1, id="wall")], robot(0, (0, 0))), udp=False)
    assert system.status() == 2
    assert "starts inside 'wall'" in system.output
