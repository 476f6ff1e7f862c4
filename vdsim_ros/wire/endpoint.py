"""The UDP side of a run, shared by `realtime` and both bridges."""

import logging
import socket
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from math import inf, isfinite

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.commands import Command
from vdsim_ros.core.drops import DropCounter
from vdsim_ros.core.samples import make_sample
from vdsim_ros.core.state import NS_PER_S, state_from_row
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.vdsim.comms import Address, Sender
from vdsim_ros.wire import json_text, nmea, vds1
from vdsim_ros.wire.claims import claimed
from vdsim_ros.wire.inbox import Inbox
from vdsim_ros.wire.routing import Routing

log = logging.getLogger(__name__)

TEMPLATES = ("vds1", "json", "nmea_gga")
MAX_SUBSCRIBERS = 16
_SUBSCRIPTION_S = 2.0
_MAX_TEXT_BYTES = 511


class Endpoint:
    """Serves the channels of some templates. Commands and single-port mode go with `vds1`."""

    def __init__(
        self,
        scene: Scene,
        routing: Routing,
        drops: DropCounter,
        templates: Sequence[str] = TEMPLATES,
    ) -> None:
        self._scene = scene
        self._templates = templates
        self.dds_ports = routing.dds_ports
        if "vds1" not in templates:
            routing = replace(routing, listeners=(), single_port=False, subscriber=None)
        own = tuple(sender for sender in routing.senders if sender.template in templates)
        with ExitStack() as stack:
            free = stack.enter_context(claimed(replace(routing, senders=own, warnings=())))
            self.inbox = Inbox(scene, free, drops)
            self._claims = stack.pop_all()
        for warning in free.warnings:
            log.warning("%s", warning)
        self._single_port = routing.single_port
        self._permanent = [free.subscriber] if free.subscriber else []
        self._heard_at: dict[Address, float] = {}
        self._timing = scene.timing
        # A controller in lockstep is silent for as long as it waits for a state.
        self._subscription_s = inf if scene.timing.lockstep else _SUBSCRIPTION_S
        # An answer echoes its state's stamp to the nanosecond.
        self._t_decimals = 9 if scene.timing.lockstep else 3
        self._names = {agent.id: agent.name for agent in scene.agents}
        self.follow(list(self._names))
        self._state_senders = [sender for sender in routing.senders if not sender.sensor]
        # The channels of each (agent id, sensor name).
        self.sensor_senders: dict[tuple[int, str], list[Sender]] = {}
        for sender in routing.senders:
            if sender.template in templates:
                log.info("Sending %s", self._described(sender))
                if sender.sensor:
                    self.sensor_senders.setdefault((sender.agent_id, sender.sensor), []).append(
                        sender
                    )
        self._kinds = {(a.id, s.name): s.kind for a in scene.agents for s in a.sensors}
        self._own_socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._own_socket.setblocking(False)
        # A single-port client may accept packets only from the port that it sends to.
        replying = self._single_port and self.inbox.sockets
        self._socket = self.inbox.sockets[0] if replying else self._own_socket
        for address in self._permanent:
            log.info("Sending every agent's state to %s:%d and to whoever commands", *address)
        self._seq = 0
        self._warned: set[object] = set()
        self.sent = 0
        self.unsent = 0

    def _described(self, sender: Sender) -> str:
        name = self._names[sender.agent_id]
        places = ", ".join(f"{ip}:{port}" for ip, port in sender.destinations)
        return f"{name}'s {sender.sensor or 'state'} as {sender.template} to UDP {places}"

    def follow(self, agent_ids: Sequence[int]) -> None:
        """Whose rows `send_states` gets from now on. Only the scene's own agents are served."""
        self._rows = {number: row for row, number in enumerate(agent_ids) if number in self._names}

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
                    self._warn_once(
                        "full", f"{MAX_SUBSCRIBERS} clients get state already; no more do"
                    )
            # Replaced whole, because a bridge sends from another thread.
            self._heard_at = heard
        return commands

    def send_states(self, states: Floats, time_ns: int = 0) -> None:
        """One tick's packets, from each agent's flat row. In lockstep, only those to answer."""
        if time_ns % (self._timing.control_steps * self._timing.dt_ns):
            return
        now = time.monotonic()
        stamp = time_ns / NS_PER_S if self._timing.lockstep else now
        if self._single_port:
            recent = (a for a, at in self._heard_at.items() if now - at <= self._subscription_s)
            subscribers, rows = [*self._permanent, *recent], states.tolist()
            for agent_id, row in self._rows.items():
                self._send(vds1.encode_state(rows[row], agent_id, self._seq, stamp), subscribers)
                self._seq += 1
        for sender in self._state_senders:
            if sender.template in self._templates and sender.agent_id in self._rows:
                own = states[self._rows[sender.agent_id]].tolist()
                self._send(self._state_datagram(sender, own, stamp), sender.destinations)
            self._seq += 1

    def _state_datagram(self, sender: Sender, row: list[float], now: float) -> bytes:
        if sender.template == "vds1":
            return vds1.encode_state(row, sender.agent_id, self._seq, now, version=sender.version)
        state = state_from_row(tuple(row))
        if sender.template == "json":
            return json_text.encode_state(state, sender.agent_id, now, self._t_decimals)
        return self._gga(sender, (state.m_gnss_x, state.m_gnss_y, state.z), now)

    def send_sample(
        self, source: tuple[int, str], sim_time: float, channels: Sequence[float]
    ) -> None:
        """One sample of the sensor with this (agent id, name), on each of its channels."""
        stamp = sim_time if self._timing.lockstep else time.monotonic()
        for sender in self.sensor_senders[source]:
            if sender.template == "nmea_gga":
                datagram = self._gga(sender, channels[:3], stamp)
            else:
                earth = sender.origin or self._scene.georeference
                sample = make_sample(self._kinds[source], sim_time, channels, earth)
                datagram = json_text.encode_sample(sample, *source, stamp, self._t_decimals)
            self._send(datagram, sender.destinations)

    def _gga(self, sender: Sender, position: Sequence[float], stamp: float) -> bytes:
        east, north, up = position
        earth = sender.origin or self._scene.georeference
        if isfinite(east + north) and not earth.coverage.has(east, north):
            reason = earth.coverage.no_fix_reason(east, north)
            self._warn_once(("fix", sender.agent_id), f"{self._described(sender)}: {reason}")
        utc_s = stamp if self._timing.lockstep else time.time()
        return nmea.encode_gga(earth.geodetic(east, north, up), utc_s)

    def _send(self, datagram: bytes, destinations: Iterable[Address]) -> None:
        if len(datagram) > _MAX_TEXT_BYTES:
            self.unsent += 1
            self._warn_once("long", f"A text frame of {len(datagram)} bytes is too long to send")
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
        self._own_socket.close()
        self._claims.close()
