"""The `vds1_bridge` and `nmea_bridge` nodes: the UDP endpoint, fed by topics."""

import gc
import logging
import select
import socket
import threading
import time
from contextlib import closing
from functools import partial
from typing import Any

from vdsim_ros.core.commands import Command
from vdsim_ros.core.drops import DropCounter
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.core.stopping import StoppedError, StopRequest
from vdsim_ros.messages.diagnostics import OK, WARN, Status
from vdsim_ros.messages.types import FLEET_TYPE, SAMPLE_TYPE, STRING_TYPE, VEHICLE_COMMAND_TYPE
from vdsim_ros.ros.launcher.plan import routing_for, scene_for
from vdsim_ros.ros.nodes.diagnostics import Diagnostics
from vdsim_ros.ros.nodes.node import (
    READY_TOPIC,
    create_publisher,
    create_subscription,
    declare_options,
    latched_qos,
    message_class,
    publish,
    running_node,
)
from vdsim_ros.ros.options import BRIDGE_PARAMETERS
from vdsim_ros.ros.startup import report_joined
from vdsim_ros.scene.model import Scene
from vdsim_ros.topics import udp
from vdsim_ros.topics.naming import FLEET_TOPIC
from vdsim_ros.topics.states import FleetReader
from vdsim_ros.wire.endpoint import Endpoint, SampleSource

try:
    # Ten times cheaper per message, and absent from Jazzy's first releases.
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:
    from rclpy.executors import SingleThreadedExecutor as Executor

log = logging.getLogger(__name__)

_WAKE_S = 0.1
_DEPTH = 100
# Under a flood the receiving thread rests, so that the sending one gets its share.
_FLOOD_REST_S = 0.001


def run(name: str, arguments: list[str], stop: StopRequest) -> None:
    """Carries the scene's channels until a stop."""
    with running_node(name, arguments) as node:
        launcher = report_joined()
        options = declare_options(node, BRIDGE_PARAMETERS)
        scene = scene_for(options)
        if launcher:
            _wait_for_ports(launcher, stop)
        with closing(Endpoint(scene, routing_for(scene, options), DropCounter(), name)) as endpoint:
            _Bridge(node, name, scene, endpoint).serve(stop)


def _wait_for_ports(launcher: socket.socket, stop: StopRequest) -> None:
    while not select.select([launcher], [], [], _WAKE_S)[0]:
        if stop:
            raise StoppedError


class _Bridge:
    def __init__(self, node: Any, name: str, scene: Scene, endpoint: Endpoint) -> None:
        self._node, self._name, self._endpoint = node, name, endpoint
        self._stamp_ns = 0
        self._dt_ns = scene.timing.dt_ns
        self._missed_steps = 0
        self._heard_fleet = False
        self._other_scene = False
        self._is_lockstep = scene.timing.lockstep
        self._fleet = FleetReader()
        self._members = [(agent.id, agent.name) for agent in scene.agents]
        # The routes fill these. The lock keeps them from changing under the receiving thread.
        self._heard_routes, self._routes_lock = threading.Event(), threading.Lock()
        self._sources: dict[int, SampleSource] = {}
        self._command_topics: dict[int, str | None] = {}
        self._command_publishers: dict[str | None, Any] = {}
        for channel in endpoint.sensor_channels:
            topic, on_sample = udp.sample_topic(channel), partial(self._on_sample, channel)
            create_subscription(node, SAMPLE_TYPE, topic, on_sample, _DEPTH, raw=True)
        routes_qos = latched_qos(_DEPTH)
        create_subscription(node, STRING_TYPE, udp.ROUTES_TOPIC, self._on_routes, routes_qos)
        create_subscription(node, FLEET_TYPE, FLEET_TOPIC, self._on_fleet, _DEPTH, raw=True)
        self._ready = create_publisher(node, STRING_TYPE, READY_TOPIC, latched_qos())
        drops = endpoint.inbox.drops if endpoint.inbox.sockets else None
        self._diagnostics = Diagnostics(node, self._statuses, drops)

    def _on_routes(self, message: Any) -> None:
        topics, self._sources = udp.read_routes(message.data)
        inbox, publishers = self._endpoint.inbox, self._command_publishers
        with self._routes_lock:
            inbox.follow({agent_id: topic is None for agent_id, topic in topics.items()})
            self._command_topics = topics
            wanted = {topic for topic in topics.values() if topic and inbox.sockets}
            for topic in publishers.keys() - wanted:
                self._node.destroy_publisher(publishers.pop(topic))
            for topic in wanted - publishers.keys():
                publishers[topic] = create_publisher(self._node, VEHICLE_COMMAND_TYPE, topic, 10)
        self._heard_routes.set()

    def serve(self, stop: StopRequest) -> None:
        executor = Executor()
        executor.add_node(self._node)
        done = threading.Event()
        receiver = threading.Thread(target=self._forward_commands, args=[done], daemon=True)
        receiver.start()
        gc.freeze()
        announced = False
        try:
            while not stop:
                executor.spin_once(timeout_sec=_WAKE_S)
                self._diagnostics.publish_if_due(self._stamp_ns)
                if self._other_scene:
                    raise RunError("the simulator runs another scene; give both the same `scene`")
                if not announced and (announced := self._is_connected()):
                    self._ready.publish(message_class(STRING_TYPE)(data=self._name))
            # The run's last steps may still be queued.
            for _ in range(_DEPTH):
                executor.spin_once(timeout_sec=0)
        finally:
            done.set()
            receiver.join()
            executor.shutdown()

    def _is_connected(self) -> bool:
        commands = self._command_publishers.values()
        has_heard = self._heard_fleet and self._heard_routes.is_set()
        return has_heard and all(p.get_subscription_count() for p in commands)

    def _on_fleet(self, data: bytes) -> None:
        try:
            stamp_ns, states = self._fleet.read(data)
        except ValueError:
            self._other_scene = True
            return
        if (members := self._fleet.members) is not self._members:
            if members != self._members and not self._heard_fleet:
                self._other_scene = True
                return
            self._members = members
            self._endpoint.follow(members)
        missed = (stamp_ns - self._stamp_ns) // self._dt_ns - 1
        if self._heard_fleet and missed > 0:
            if not self._missed_steps:
                log.warning("Missing steps: the simulation outruns this bridge. Lower time_scale")
            self._missed_steps += missed
        self._stamp_ns, self._heard_fleet = stamp_ns, True
        self._endpoint.send_states(states, stamp_ns)

    def _on_sample(self, channel: int, data: bytes) -> None:
        if source := self._sources.get(channel):
            self._endpoint.send_sample(channel, source, *udp.read_sample(data))

    def _forward_commands(self, done: threading.Event) -> None:
        inbox = self._endpoint.inbox
        message = message_class(VEHICLE_COMMAND_TYPE)()
        while inbox.sockets and not done.is_set():
            if not self._heard_routes.wait(_WAKE_S):
                continue
            select.select(inbox.sockets, [], [], _WAKE_S)
            with self._routes_lock:
                for agent_id, command in self._endpoint.receive().items():
                    stamp_ns = inbox.stamp_ns(agent_id) if self._is_lockstep else self._stamp_ns
                    _fill(message, command, -1 if stamp_ns is None else stamp_ns)
                    publish(self._command_publishers[self._command_topics[agent_id]], message)
            if inbox.flooded:
                time.sleep(_FLOOD_REST_S)

    def _statuses(self) -> list[Status]:
        endpoint = self._endpoint
        counts = {
            "accepted": endpoint.inbox.accepted,
            "sent": endpoint.sent,
            "unsent": endpoint.unsent,
            "missed_steps": self._missed_steps,
            "ports": " ".join(map(str, endpoint.dds_ports)),
        }
        lossy = endpoint.unsent or self._missed_steps
        message = "some datagrams were not sent" if lossy else "running"
        return [Status("udp", WARN if lossy else OK, message, counts)]


def _fill(message: Any, command: Command, stamp_ns: int) -> None:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, NS_PER_S)
    # A plug-in's codec may give whole numbers, on which rclpy would abort.
    message.steer, message.throttle = float(command.steer), float(command.throttle)
    message.brake = float(command.brake)
    message.gear, message.handbrake = int(command.gear), bool(command.handbrake)
