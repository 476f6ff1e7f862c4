"""Lidars, cameras, the map, contacts, bags and verdicts of a live run."""

import json
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from bags import information, records, saved_s
from builders import cli
from sockets import wait_until
from worlds import box, car, map_keys, mounted, save_image

pytest.importorskip("rclpy", reason="this installation has no ROS")

from nav_msgs.msg import OccupancyGrid
from probe import stamp_ns
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import Contact

from vdsim_ros import Simulation


def scene(**top):
    sensors = [mounted("lidar", range_noise_std=0.01), mounted("camera", width=64, height=48)]
    ego = car(vx=10, sensors=sensors, control="internal")
    return {"agents": [ego], "obstacles": [box((9, 0, 1), id="crate")], **top}


def test_samples_the_map_and_contacts_arrive_and_equal_the_bags(up, probe, tmp_path):
    keys = scene(
        occupancy_map=map_keys(save_image(tmp_path / "m.png", [[0, 254]]), origin=[0, 5, 0])
    )
    system = up(keys, udp=False, paused=True, record="bag")
    heard = {
        "/agent0/lidar/scan": probe.listen(LaserScan, "/agent0/lidar/scan"),
        "/agent0/camera/image_raw": probe.listen(Image, "/agent0/camera/image_raw"),
    }
    scans, images = heard.values()
    transforms = probe.listen(TFMessage, "/tf")
    probe.until(lambda: transforms)
    probe.set_parameter("paused", False)
    probe.until(lambda: len(scans) > 8 and len(images) > 8)
    # Both are kept for a reader that comes late.
    heard["/map"] = probe.listen(OccupancyGrid, "/map", latched=True)
    heard["/vdsim/contacts"] = contacts = probe.listen(Contact, "/vdsim/contacts", latched=True)
    stamps = {stamp_ns(sample.header.stamp) for sample in scans + images}
    probe.until(lambda: stamps <= {stamp_ns(m.transforms[0].header.stamp) for m in transforms})
    probe.until(lambda: heard["/map"] and contacts)
    system.process.send_signal(signal.SIGINT)
    assert system.status() == 0
    assert (contacts[0].other, contacts[0].position.x) == ("crate", pytest.approx(8.5, abs=0.06))
    for topic, messages in heard.items():
        stored = [m.data for _, channel, m in records("bag") if channel.topic == topic]
        assert deserialize_message(stored[0], type(messages[0])) == messages[0]
    sim = Simulation.load(keys)
    for scan in scans:
        sim.step(stamp_ns(scan.header.stamp) // 5_000_000 - sim.steps)
        assert (np.array(scan.ranges) == sim.measure(0, "lidar").ranges.astype("f4")).all()


def test_a_live_run_leaves_the_same_files_as_a_headless_one(up, scene_file):
    keys = scene(expect=[{"metric": "contacts", "max": 0}])
    assert up(keys, udp=False, t_end=9, time_scale=0, out="live", record="live/bag").status() == 1
    headless = {**keys, "sim": {"time_scale": 0}}
    cli("run", scene_file(headless), "--duration", 9, "--out", "run", "--bag", status=1)
    for name in ("agent0.csv", "bag/metadata.yaml", "bag/bag_0000.mcap"):
        assert Path("live", name).read_bytes() == Path("run", name).read_bytes()
    live, run = (json.loads(Path(f, "summary.json").read_text()) for f in ("live", "run"))
    assert live | {"wall_time": 0} == run | {"wall_time": 0}
    assert ElementTree.parse("live/junit.xml").getroot().get("failures") == "1"
    refused = up(keys, udp=False, record="live/bag")
    assert (refused.status(), "never replaced" in refused.output) == (2, True)


@pytest.mark.parametrize(("place", "t_end", "status"), [(8, 0, 0), (-8, 0, 1), (8, 1e6, 1)])
def test_a_run_that_is_stopped_still_has_its_verdict(up, place, t_end, status):
    keys = scene(expect=[{"reach": [place, 0]}], collisions="report")
    system = up(keys, udp=False, out="out", t_end=t_end)
    system.wait_for("touches crate")
    wait_until(lambda: Path("out/agent0.csv").stat().st_size > 1000)
    system.process.send_signal(signal.SIGINT)
    assert system.status() == status
    assert ElementTree.parse("out/junit.xml").getroot().get("failures") == str(status)


def test_a_run_with_expectations_that_is_stopped_while_it_starts_has_failed(up):
    system = up(scene(expect=[{"metric": "contacts", "max": 9}]), udp=False, t_end=1e6)
    system.wait_for("ROS domain").process.send_signal(signal.SIGINT)
    assert system.status() == 1


def test_a_killed_sim_node_leaves_a_bag_that_opens(up):
    system = up(scene(), udp=False, time_scale=0, record="bag")
    wait_until(lambda: saved_s("bag") > 8)
    system.children()["sim"].kill()
    assert system.status() == 1
    assert sum(1 for _ in records("bag")) >= information("bag")["message_count"] > 1600


def test_best_effort_readers_get_whole_images_and_clouds(up, probe):
    up("figure8", udp=False)
    images, clouds = [], []
    probe.node.create_subscription(Image, "/ego/cam/depth", images.append, qos_profile_sensor_data)
    probe.node.create_subscription(
        PointCloud2, "/ego/lidar/points", clouds.append, qos_profile_sensor_data
    )
    probe.until(lambda: len(images) > 3 and len(clouds) > 3)
    assert len(images[0].data) == 640 * 480 * 4
    assert clouds[0].width > 10_000
