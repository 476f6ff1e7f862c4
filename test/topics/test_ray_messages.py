"""What a user's node can work out from the messages and TF alone."""

import numpy as np
import pytest
import yaml
from bags import decoded, nanoseconds, records
from builders import ROOT
from pytest import approx
from transforms3d.quaternions import quat2mat
from worlds import box, car, cylinder, looking, map_keys, mounted, save_image

from vdsim_ros import Recorder, Simulation, TwistCommand
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.topics.rviz import rviz_configuration


def recorded(sim, seconds):
    with Recorder(sim, "bag"):
        sim.step(round(seconds / sim.dt))
    return decoded("bag")


def pose_of(message, messages, root):
    """The message's frame in `root`, from transforms of exactly its stamp."""
    moving = [
        t for m in messages["/tf"] for t in m.transforms if nanoseconds(t) == nanoseconds(message)
    ]
    links = {t.child_frame_id: t for t in [*messages["/tf_static"][0].transforms, *moving]}
    pose, frame = np.eye(4), message.header.frame_id
    while frame != root:
        q, p = links[frame].transform.rotation, links[frame].transform.translation
        step = np.eye(4)
        step[:3, :3], step[:3, 3] = quat2mat((q.w, q.x, q.y, q.z)), (p.x, p.y, p.z)
        pose, frame = step @ pose, links[frame].header.frame_id
    return pose


@pytest.mark.parametrize("level", ["L2", "L3"])
def test_scans_of_a_wall_taken_while_turning_fall_on_one_line_in_odom(level):
    lidar = mounted("lidar", (2, 0.4, 1.5), (0, 0, 0.7), rate=7, beams=271, fov_deg=270)
    sim = looking(lidar, obstacles=[box((15.5, 0, 0), (1, 200, 20))], level=level)
    sim.set_input(0, TwistCommand(5, 0.6))
    messages = recorded(sim, 4)
    assert len(messages["/agent0/lidar/scan"]) == 29
    assert sim.state(0).yaw > 1.5
    for scan in messages["/agent0/lidar/scan"]:
        angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        assert (angles[-1], scan.time_increment) == (approx(scan.angle_max), 0)
        hit = np.isfinite(ranges := np.array(scan.ranges))
        local = ranges[hit] * [np.cos(angles[hit]), np.sin(angles[hit])]
        pose = pose_of(scan, messages, "agent0/odom")
        x, _, z = pose[:3, :2] @ local + pose[:3, 3:]
        assert (z > 0.01).sum() > 30
        assert x[z > 0.01] == approx(15, abs=2e-5)


def test_a_known_point_lands_on_the_pixel_that_camera_info_and_tf_predict():
    camera = mounted("camera", (1.7, -0.3, 1.4), (0.2, 0.1, 0.3), width=500, height=301, fov_deg=70)
    spot = np.array([14, 7, 0.9])
    sim = looking(camera, obstacles=[box(spot, (0.3, 0.3, 0.3), color="magenta")], level="L3")
    sim.set_input(0, TwistCommand(4, 0.3))
    messages = recorded(sim, 1.5)
    topics = [messages[f"/agent0/camera/{leaf}"] for leaf in ("camera_info", "image_raw", "depth")]
    for info, image, depth in zip(*topics, strict=True):
        assert info.header.frame_id == image.header.frame_id == "agent0/camera_optical"
        assert nanoseconds(info) == nanoseconds(image) == nanoseconds(depth)
        assert (image.encoding, image.step, depth.encoding) == ("rgb8", 1500, "32FC1")
        seen = np.linalg.inv(pose_of(info, messages, "map")) @ [*spot, 1]
        u, v, w = np.reshape(info.p, (3, 4)) @ seen
        rgb = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
        rows, columns = np.nonzero(rgb[..., 1] == 0)
        assert (columns.mean(), rows.mean()) == approx((u / w, v / w), abs=0.5)
        # Each of its pixels, taken back out by its depth, lies on the cube's surface.
        metres = np.frombuffer(depth.data, "<f4").reshape(rgb.shape[:2])[rows, columns]
        rays = np.linalg.solve(np.reshape(info.k, (3, 3)), [columns, rows, np.ones(len(rows))])
        pose = pose_of(depth, messages, "map")
        points = (pose[:3, :3] @ (rays * metres)).T + pose[:3, 3]
        assert abs(points - spot).max(axis=1) == approx(0.15, abs=1e-5)


def test_a_cloud_holds_the_returns_with_their_rings():
    lidar = mounted("lidar", (0, 0, 2), channels=3, v_fov_min_deg=-45, v_fov_max_deg=45, beams=8)
    sim = looking(lidar, obstacles=[cylinder((5, 0, 2), 1, 1)])
    (cloud,) = recorded(sim, 0)["/agent0/lidar/points"]
    formats = {7: "<f4", 4: "<u2"}
    layout = {f.name: (formats[f.datatype], f.offset) for f in cloud.fields}
    points = np.ndarray(cloud.width, np.dtype(layout), cloud.data, strides=cloud.point_step)
    assert (cloud.height, cloud.row_step, cloud.is_dense) == (1, len(cloud.data), True)
    assert points["ring"].tolist() == [0] * 8 + [1]
    assert points["z"][:8] == approx(-2)
    assert tuple(points[8])[:3] == approx((4, 0, 0), abs=1e-6)


def test_the_clock_and_tf_come_before_each_sample_of_their_stamp():
    sim = looking(mounted("lidar", rate=30), mounted("camera", width=8, height=8), mounted("imu"))
    recorded(sim, 0.5)
    covered = {}
    for _, channel, message in records("bag"):
        if channel.topic in ("/tf", "/clock"):
            covered[channel.topic] = message.log_time
        elif channel.topic.startswith("/agent0/"):
            assert covered == {"/tf": message.log_time, "/clock": message.log_time}


def test_the_map_is_published_unless_an_agent_leaves_it_to_a_server(tmp_path):
    grid = map_keys(
        save_image(tmp_path / "m.png", [[0, 205, 254], [254, 254, 0]]), origin=[5, 6, 0.5]
    )
    (message,) = recorded(looking(occupancy_map=grid), 0)["/map"]
    info = message.info
    assert list(message.data) == [0, 0, 100, 100, -1, 0]
    assert (message.header.frame_id, info.width, info.height, info.resolution) == ("map", 3, 2, 0.5)
    assert (info.origin.position.y, info.origin.orientation.z) == (6, approx(np.sin(0.25)))
    sim = Simulation.load({"agents": [car(ros={"publish_map": False})], "occupancy_map": grid})
    Recorder(sim, "other").close()
    assert "/map" not in decoded("other")


def test_rviz_is_given_the_running_scenes_sensors():
    shipped = yaml.safe_load((ROOT / "config/scene.rviz").read_text())
    assert yaml.safe_load(rviz_configuration(load_scene("figure8"))) == shipped
    renamed = car(sensors=[mounted("lidar")], ros={"topics": {"lidar/scan": "/scan"}})
    scene = load_scene({"agents": [renamed, car(1, y=5, sensors=[mounted("lidar", channels=2)])]})
    displays = yaml.safe_load(rviz_configuration(scene))["Visualization Manager"]["Displays"]
    (group,) = [display["Displays"] for display in displays if "Displays" in display]
    assert [(d["Class"].split("/")[1], d["Topic"]["Value"], d["Enabled"]) for d in group] == [
        ("LaserScan", "/scan", True),
        ("PointCloud2", "/agent1/lidar/points", False),
    ]
