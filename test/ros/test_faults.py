"""What a live run does when the things around it break."""

import resource
import signal
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from bags import decoded, nanoseconds
from builders import ROOT, one_car
from sockets import Port, free_port, wait_until
from worlds import mounted

from vdsim_ros.wire.vds1 import decode_state

pytest.importorskip("rclpy", reason="this installation has no ROS")

READER = """
import rclpy
from sensor_msgs.msg import Image
from vdsim_ros.msg import VehicleState
rclpy.init()
node = rclpy.create_node("reader")
node.create_subscription(VehicleState, "/ego/state", lambda _: None, 1000)
node.create_subscription(Image, "/ego/camera/image_raw", lambda _: print("image", flush=True), 10)
rclpy.spin(node)
"""
STEP_NS = 5_000_000


def state_when(link, condition):
    return wait_until(lambda: condition(s := decode_state(link.read()).state) and s, lambda: None)


def assert_every_step_is_kept():
    stamps = list(map(nanoseconds, decoded("bag", "/ego/state")["/ego/state"]))
    assert {after - before for before, after in pairwise(stamps)} == {STEP_NS}
    return stamps


def test_a_frozen_reader_a_killed_controller_a_lost_port_and_a_killed_bridge_in_turn(up, start):
    link = Port()
    channels = [{"listen": {"port": free_port()}}, {"source": "0.state", "to": [link.address]}]
    camera = mounted("camera", width=320, height=240)
    scene = one_car(agent={"name": "ego"}, sensors=[camera], comms={"channels": channels})
    program = up(scene, record="bag", out="out")
    reader = start(sys.executable, "-c", READER).wait_for("image")
    reader.process.send_signal(signal.SIGSTOP)
    controller = start(sys.executable, ROOT / "examples/topic_controller.py", "--agent", "ego")
    link.drain()
    state_when(link, lambda state: state.vx > 4)

    controller.process.kill()
    state_when(link, lambda state: state.brake_applied == 0.3 and abs(state.vx) < 0.01)
    reader.process.kill()

    # Nothing listens there for a while, so each datagram comes back as an error.
    last = decode_state(link.read()).seq
    link.socket.close()
    rows = Path("out/ego.csv").stat().st_size
    wait_until(lambda: Path("out/ego.csv").stat().st_size > rows)
    assert decode_state(Port(link.number).read()).seq > last

    program.children()["vds1_bridge"].kill()
    assert program.status() == 1
    assert "vds1_bridge ended with signal 9" in program.output
    times = np.loadtxt("out/ego.csv", delimiter=",", skiprows=1, usecols=0)
    assert np.round(times * 1e9).tolist() == assert_every_step_is_kept()[1:]


def test_a_disk_that_fills_ends_a_live_run_and_leaves_a_bag_that_opens(up, probe):
    lidar = mounted("lidar", channels=2, beams=500, range_noise_std=0.1)
    scene = one_car(agent={"name": "ego"}, sensors=[lidar])
    program = up(scene, udp=False, time_scale=0, record="bag", paused=True)
    assert probe.get_parameter("paused")
    # The kernel then fails each write past this size, as it does on a full disk.
    program.children()["sim"].rlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))
    probe.set_parameter("paused", False)
    assert program.status() == 1
    assert "bag: cannot be written: File too large" in program.output
    assert assert_every_step_is_kept()[-1] >= 8 * 10**9
