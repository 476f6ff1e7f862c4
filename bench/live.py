"""The running system, measured from a subscriber in this process."""

import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

import psutil
import rclpy
from library import fleet_scene
from nav_msgs.msg import Odometry
from programs import PATIENCE_S, free_port, scene_file, system
from rclpy.experimental import EventsExecutor
from sensing import CAMERA, SIDE_M, lidar, random_shapes, sensing_scene
from sensor_msgs.msg import Image, PointCloud2
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import FleetState, VehicleState

from tools.browser import chromium, open_view

_SHADERS_S = 10
_FIGURE8_STATE_PORT = 6902
_STAMP = struct.Struct("<4xiI")


class Load(NamedTuple):
    """What a subscribed scene costs."""

    real_time_factor: float
    delivered: float
    sim_cpu: float
    sim_megabytes: float


class Reader:
    """Counts raw messages, and keeps the newest stamp."""

    def __init__(self, topics: dict[str, Any]) -> None:
        self.node = rclpy.create_node("bench")
        self.counts = dict.fromkeys(topics, 0)
        self.stamp = 0.0
        for topic, kind in topics.items():
            self.node.create_subscription(
                kind, topic, lambda data, t=topic: self._note(t, data), 100, raw=True
            )
        self._executor = EventsExecutor()
        self._executor.add_node(self.node)

    def _note(self, topic: str, data: bytes) -> None:
        self.counts[topic] += 1
        if topic != "/tf":
            seconds, nanoseconds = _STAMP.unpack_from(data)
            self.stamp = max(self.stamp, seconds + nanoseconds * 1e-9)

    def spin_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._executor.spin_once(timeout_sec=0.01)

    def spin_until_all_heard(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not all(self.counts.values()):
            if time.monotonic() > deadline:
                raise TimeoutError("the simulator stayed silent")
            self.spin_for(0.01)

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()


def _stop_time(process: subprocess.Popen[bytes]) -> float:
    start = time.monotonic()
    process.send_signal(signal.SIGINT)
    process.wait()
    return time.monotonic() - start


def start_and_stop_times() -> tuple[float, float, float]:
    """Seconds from `up` to the default scene's first state, and from SIGINT to the end.

    The first is at a UDP client, the second at a ROS subscriber that was already waiting.
    """
    reader = Reader({"/ego/state": VehicleState})
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client, ThreadPoolExecutor() as pool:
        client.bind(("127.0.0.1", _FIGURE8_STATE_PORT))
        client.settimeout(PATIENCE_S)
        start = time.monotonic()
        over_udp = pool.submit(lambda: client.recv(512) and time.monotonic() - start)
        with system() as process:
            reader.spin_until_all_heard()
            over_dds = time.monotonic() - start
            reader.spin_for(1)
            times = (over_udp.result(), over_dds, _stop_time(process))
    reader.close()
    return times


def fleet_load(count: int, leaves: tuple[str, ...], seconds: float) -> tuple[Load, float]:
    """With these topics of every car read, and the UDP bridge on. Also returns the time to stop."""
    kinds = {"state": VehicleState, "odom": Odometry}
    topics = {f"/agent{k}/{leaf}": kinds[leaf] for k in range(count) for leaf in leaves}
    return _load(fleet_scene(count), topics, 200 * len(topics), seconds)


def crowd_load(count: int, seconds: float) -> Load:
    """So many that they have no topics of their own, and no wheels on /tf."""
    topics = {"/vdsim/fleet": FleetState, "/tf": TFMessage}
    return _load(fleet_scene(count) | {"run": {"mode": "api"}}, topics, 2 * 200, seconds)[0]


def paused_cpu(seconds: float) -> float:
    """The share of a core that `up` and its nodes take together."""
    reader = Reader({"/ego/state": VehicleState})
    with system("paused:=true") as process:
        reader.spin_until_all_heard()
        reader.spin_for(6)
        everyone = [launcher := psutil.Process(process.pid), *launcher.children()]
        before = sum(sum(each.cpu_times()[:2]) for each in everyone)
        reader.spin_for(seconds)
        used = sum(sum(each.cpu_times()[:2]) for each in everyone) - before
    reader.close()
    return used / seconds


def view_load(count: int, seconds: float) -> Load:
    """With the view open in a browser on this machine, which draws in software."""
    return _load(fleet_scene(count), {"/agent0/state": VehicleState}, 200, seconds, watched=True)[0]


def sensor_load(seconds: float) -> Load:
    """A car that circles among 200 shapes, with its cloud, both images and its state read."""
    shapes = random_shapes(200, SIDE_M)
    scene = sensing_scene(shapes, lidar(32, 1024), CAMERA)
    circle = {"shape": {"type": "circle", "R": 15}}
    scene["agents"][0] |= {"control": "internal", "path": circle, "speed": 6}
    kinds = {"lidar/points": PointCloud2, "camera/image_raw": Image, "camera/depth": Image}
    topics = {f"/agent0/{leaf}": kind for leaf, kind in (kinds | {"state": VehicleState}).items()}
    return _load(scene, topics, 200 + 3 * 10, seconds)[0]


def _load(
    keys: dict[str, Any],
    topics: dict[str, Any],
    messages_per_s: float,
    seconds: float,
    *,
    watched: bool = False,
) -> tuple[Load, float]:
    reader = Reader(topics)
    with scene_file(keys) as scene:
        ports = {name: free_port() for name in ("cmd_port", "state_port", "view_port")}
        words = [
            f"{name}:={value}" for name, value in {"scene": scene, "view": watched, **ports}.items()
        ]
        with system(*words) as process, ExitStack() as browser:
            reader.spin_until_all_heard()
            if watched:
                open_view(
                    browser.enter_context(chromium()), ports["view_port"], 1280, 720, detail=0.5
                )
                reader.spin_for(_SHADERS_S)
            reader.spin_for(3)
            sim = next(
                child
                for child in psutil.Process(process.pid).children()
                if "sim" in child.cmdline()
            )
            sim.cpu_percent()
            wall, stamp, received = time.monotonic(), reader.stamp, sum(reader.counts.values())
            reader.spin_for(seconds)
            simulated = reader.stamp - stamp
            load = Load(
                real_time_factor=simulated / (time.monotonic() - wall),
                delivered=(sum(reader.counts.values()) - received) / (simulated * messages_per_s),
                sim_cpu=sim.cpu_percent() / 100,
                sim_megabytes=sim.memory_info().rss / 1e6,
            )
            stop = _stop_time(process)
    reader.close()
    return load, stop
