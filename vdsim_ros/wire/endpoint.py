"""The UDP side of a run, shared by `realtime` and both bridges."""

import logging
import socket
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.commands import Command
from vdsim_ros.core.drops import DropCounter
from vdsim_ros.core.kinds import SENSOR_TYPES
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.comms import Address, Channel
from vdsim_ros.wire.claims import claimed
from vdsim_ros.wire.codec import Codec
from vdsim_ros.wire.inbox import Inbox
from vdsim_ros.wire.routing import Routing

if TYPE_CHECKING:
    from vdsim_ros.sensors.sensor_type import SensorType

log = logging.getLogger(__name__)

MAX_SUBSCRIBERS = 16
_SUBSCRIPTION_S = 2.0


class SampleSource(NamedTuple):
    """What a channel needs to know of the sensor that feeds it."""

    agent_id: int
    name: str
    type: str

    @classmethod
    def of(cls, agent: Agent, sensor: "SensorType") -> "SampleSource":
        return cls(agent.id, sensor.name, sensor.type)


class Endpoint:
    """Serves the channels of one bridge, or with no `bridge` all of them.

    A channel's number is its place among the routing's senders.
    """

    def __init__(
        self, scene: Scene, routing: Routing, drops: DropCounter, bridge: str = ""
    ) -> None:
        def serves(channel: Channel) -> bool:
            return bridge in ("", channel.codec.bridge)

        self.dds_ports = routing.dds_ports
        self._senders = routing.senders
        self._codecs = {k: s.codec(s, scene) for k, s in enumerate(routing.senders) if serves(s)}
        self.sensor_channels = [k for k in self._codecs if self._senders[k].source.sensor]
        default = Channel()
        is_single_port = routing.single_port and serves(default)
        self._single_port = default.codec(default, scene) if is_single_port else None
        own = replace(
            routing,
            senders=tuple(filter(serves, routing.senders)),
            listeners=tuple(each for each in routing.listeners if serves(each.channel)),
            subscriber=routing.subscriber if is_single_port else None,
            warnings=(),
        )
        with ExitStack() as stack:
            own = stack.enter_context(claimed(own))
            self.inbox = Inbox(scene, own, drops)
            self._own_socket = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            self._resources = stack.pop_all()
        self._own_socket.setblocking(False)
        # A single-port client may accept packets only from the port that it sends to.
        is_replying = is_single_port and self.inbox.sockets
        self._socket = self.inbox.sockets[0] if is_replying else self._own_socket
        self._permanent = [own.subscriber] if own.subscriber else []
        self._heard_at: dict[Address, float] = {}
        self._timing = scene.timing
        # A controller in lockstep is silent for as long as it waits for a state.
        self._subscription_s = inf if scene.timing.lockstep else _SUBSCRIPTION_S
        self._warned: set[object] = set()
        self._seq = self.sent = self.unsent = 0
        self.follow([(agent.id, agent.name) for agent in scene.agents])
        for warning in own.warnings:
            log.warning("%s", warning)
        for sender in own.senders:
            log.info("Sending %s", sender.label)
        for address in self._permanent:
            log.info("Sending every agent's state to %s:%d and to whoever commands", *address)

    def follow(self, agents: Sequence[tuple[int, str]]) -> None:
        """Takes the id and the name of each agent whose row `send_states` gets from now on."""
        self._agent_ids = [agent_id for agent_id, _ in agents]
        rows = {handle: row for row, agent in enumerate(agents) for handle in agent}
        # The other bridge's channels and those of absent agents are listed, since they raise `seq`.
        self._state_channels = [
            (self._codecs.get(number), rows.get(sender.source.agent), sender.destinations)
            for number, sender in enumerate(self._senders)
            if not sender.source.sensor
        ]

    def receive(self) -> dict[int, Command]:
        """Each external agent's newest command since the last call. Never blocks."""
        commands, senders = self.inbox.receive()
        if self._single_port and senders:
            now = time.monotonic()
            heard = dict(self._heard_at)
            if len(heard.keys() | senders) > MAX_SUBSCRIBERS:
                heard = {a: at for a, at in heard.items() if now - at <= _SUBSCRIPTION_S}
            for sender in senders.difference(self._permanent):
                if sender in heard or len(heard) < MAX_SUBSCRIBERS:
                    heard[sender] = now
                else:
                    problem = f"{MAX_SUBSCRIBERS} clients get state already; no more do"
                    self._warn_once("full", problem)
            # Replaced whole, because a bridge sends from another thread.
            self._heard_at = heard
        return commands

    def send_states(self, states: Floats, time_ns: int = 0) -> None:
        """Sends one step, from each agent's flat row. In lockstep, only a step to answer."""
        if time_ns % (self._timing.control_steps * self._timing.dt_ns):
            return
        now = time.monotonic()
        stamp = time_ns / NS_PER_S if self._timing.lockstep else now
        if codec := self._single_port:
            recent = (a for a, at in self._heard_at.items() if now - at <= self._subscription_s)
            subscribers = [*self._permanent, *recent]
            for agent_id, numbers in zip(self._agent_ids, states.tolist(), strict=True):
                datagram = codec.encode_row(numbers, agent_id, self._seq, stamp)
                self._send(codec, datagram, subscribers)
                self._seq += 1
        for codec, row, destinations in self._state_channels:
            if codec and row is not None:
                agent_id, numbers = self._agent_ids[row], states[row].tolist()
                datagram = codec.encode_row(numbers, agent_id, self._seq, stamp)
                self._send(codec, datagram, destinations)
            self._seq += 1

    def send_sample(
        self, channel: int, source: SampleSource, sim_time: float, numbers: Sequence[float]
    ) -> None:
        """Sends a sample, given as its raw numbers, on one of the `sensor_channels`."""
        codec = self._codecs[channel]
        sample = SENSOR_TYPES[source.type].sample(sim_time, numbers, codec.georeference)
        stamp = sim_time if self._timing.lockstep else time.monotonic()
        datagram = codec.encode_sample(sample, source.agent_id, source.name, stamp)
        self._send(codec, datagram, self._senders[channel].destinations)

    def _send(self, codec: Codec, datagram: bytes, destinations: Iterable[Address]) -> None:
        if len(datagram) > codec.max_bytes:
            self.unsent += 1
            frame = f"A {codec.channel.template} frame of {len(datagram)} bytes"
            self._warn_once(codec.channel.template, f"{frame} is too long to send")
            return
        for destination in destinations:
            try:
                self._socket.sendto(datagram, destination)
                self.sent += 1
            except OSError as error:
                self.unsent += 1
                ip, port = destination
                self._warn_once(destination, f"Cannot send to UDP {ip}:{port}: {error.strerror}")

    def _warn_once(self, topic: object, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning("%s", message)

    def close(self) -> None:
        self.inbox.close()
        self._resources.close()
