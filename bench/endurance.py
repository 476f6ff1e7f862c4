"""A long live run of cars and AMRs, while subscribers and agents come and go and it is reset."""

import random
import struct
import time
from collections import Counter
from itertools import count
from statistics import median
from typing import Any, NamedTuple

import psutil
import rclpy
from library import fleet_scene
from nav_msgs.msg import OccupancyGrid, Odometry
from programs import free_port, scene_file, system
from sensor_msgs.msg import Image, Imu, LaserScan, PointCloud2
from simulation_interfaces import srv
from tf2_msgs.msg import TFMessage
from vdsim_ros.msg import FleetState, VehicleState

from validation.layouts import random_layout

_DT_NS = 10_000_000
_STAMP = struct.Struct("<4xiI")
_TOPICS = {
    "/car0/state": VehicleState,
    "/car1/odom": Odometry,
    "/car0/lidar/points": PointCloud2,
    "/car0/camera/image_raw": Image,
    "/car2/imu/data": Imu,
    "/agent0/lidar/scan": LaserScan,
    "/agent1/map": OccupancyGrid,
    "/tf": TFMessage,
}
_VISITORS = (
    "{vehicle: {blueprint: race_gt}, control: internal, speed: 5, spawn: {x: -300, y: %d}}",
    "{vehicle: {blueprint: amr.small}, control: internal, spawn: {x: -200, y: %d}}",
    "{shape: box, size: [1, 1, 1], pos: [-250, %d, 0.5]}",
)
_CHANGE_S, _CHANGES_PER_RESET, _MOST_VISITORS = 1.0, 60, 4


class Endurance(NamedTuple):
    """`megabytes` has each node's median in each sixth of the run."""

    steps: int
    faults: int
    events: Counter[str]
    megabytes: dict[str, list[float]]


class _Stamps:
    """A topic's. They may repeat, and return to 0 once for each reset."""

    def __init__(self, *, every_step: bool) -> None:
        self._every_step, self._last = every_step, -1
        self.steps = self.faults = self.returns = 0

    def note(self, data: bytes) -> None:
        seconds, nanoseconds = _STAMP.unpack_from(data)
        stamp, last = seconds * 10**9 + nanoseconds, self._last
        self._last = stamp
        self.steps += stamp > last
        self.returns += stamp < last
        if self._every_step and last >= 0:
            self.faults += stamp - last not in (0, _DT_NS) and stamp != 0


def _scene() -> dict[str, Any]:
    keys, cars = random_layout(1, 3), fleet_scene(6)
    rays = [
        {"type": "lidar", "mount": [1, 0, 2], "params": {"channels": 16}},
        {"type": "camera", "mount": [2, 0, 1], "params": {"width": 320, "height": 240}},
    ]
    cars["agents"][0]["vehicle"]["sensors"] = rays
    for robot in keys["agents"]:
        robot["repeat_goals"] = True
    for k, car in enumerate(cars["agents"]):
        keys["agents"].append(car | {"id": 10 + k, "name": f"car{k}", "level": ("L2", "L3")[k % 2]})
    return keys | {"sensors": "standard"}


class _User:
    def __init__(self) -> None:
        self.node, self.events = rclpy.create_node("endurance"), Counter[str]()
        self.fleet, self.faults = _Stamps(every_step=True), 0
        self.node.create_subscription(FleetState, "/vdsim/fleet", self.fleet.note, 1000, raw=True)
        kinds = {
            "spawn_entity": srv.SpawnEntity,
            "delete_entity": srv.DeleteEntity,
            "reset_simulation": srv.ResetSimulation,
        }
        self._clients = {
            name: self.node.create_client(kind, f"/sim/{name}") for name, kind in kinds.items()
        }
        self._dice, self._numbers = random.Random(1), count()
        self._readers: dict[str, tuple[Any, _Stamps, int]] = {}
        self._visitors: list[str] = []

    def spin_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def change(self, *, may_reset: bool) -> None:
        number = next(self._numbers)
        self._toggle(self._dice.choice(list(_TOPICS)))
        if may_reset and number % _CHANGES_PER_RESET == _CHANGES_PER_RESET - 1:
            self._call("reset_simulation", "resets")
            self._visitors.clear()
        elif number % 3 == 0 and len(self._visitors) < _MOST_VISITORS:
            keys = self._dice.choice(_VISITORS) % (10 * number)
            self._visitors.append(f"visitor{number}")
            self._call("spawn_entity", "spawns", name=self._visitors[-1], resource_string=keys)
        elif number % 3 == 0:
            self._call("delete_entity", "deletes", entity=self._visitors.pop(0))

    def close(self) -> None:
        for topic in list(self._readers):
            self._toggle(topic)
        self.node.destroy_node()

    def _toggle(self, topic: str) -> None:
        resets = self.events["resets"]
        if topic in self._readers:
            reader, stamps, resets_before = self._readers.pop(topic)
            self.node.destroy_subscription(reader)
            self.faults += max(stamps.returns - (resets - resets_before), 0)
        else:
            stamps = _Stamps(every_step=False)
            # There, the first transform's stamp follows their count.
            note = (lambda data: stamps.note(data[4:])) if topic == "/tf" else stamps.note
            reader = self.node.create_subscription(_TOPICS[topic], topic, note, 10, raw=True)
            self._readers[topic] = reader, stamps, resets
            self.events["subscribers"] += 1

    def _call(self, service: str, what: str, **fields: Any) -> None:
        client = self._clients[service]
        client.wait_for_service()
        answer = client.call_async(client.srv_type.Request(**fields))
        rclpy.spin_until_future_complete(self.node, answer)
        if (result := answer.result().result).result != result.RESULT_OK:
            raise RuntimeError(f"{service}: {result.error_message}")
        self.events[what] += 1


def _own_megabytes(process: psutil.Process) -> float:
    """Without mapped files, whose pages the system may take back, which would hide a leak."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def endure(seconds: float) -> Endurance:
    """Resets end at half-time, so that what grows with an unbroken run shows too."""
    user, sizes = _User(), []
    with (
        scene_file(_scene()) as file,
        system(
            f"scene:={file}", f"cmd_port:={free_port()}", f"state_port:={free_port()}"
        ) as process,
    ):
        while not user.fleet.steps:
            if process.poll() is not None:
                raise RuntimeError("the simulator has not started")
            user.spin_for(_CHANGE_S)
        nodes = {child.cmdline()[3]: child for child in psutil.Process(process.pid).children()}
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            user.change(may_reset=end - time.monotonic() > seconds / 2)
            user.spin_for(_CHANGE_S)
            sizes.append({name: _own_megabytes(node) for name, node in nodes.items()})
    user.close()
    sixth = len(sizes) // 6
    megabytes = {
        name: [median(size[name] for size in sizes[k * sixth :][:sixth]) for k in range(6)]
        for name in nodes
    }
    faults = user.faults + user.fleet.faults + abs(user.fleet.returns - user.events["resets"])
    return Endurance(user.fleet.steps, faults, user.events, megabytes)
