"""Receives commands, and applies the address and sequence rules."""

import errno
import logging
import socket
from collections.abc import Mapping
from math import isfinite

from vdsim_ros.core.commands import Command
from vdsim_ros.core.drops import Drop, DropCounter
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.vdsim.comms import Address
from vdsim_ros.wire.claims import other_ports_cure
from vdsim_ros.wire.codec import Codec, PacketError
from vdsim_ros.wire.routing import DDS_PORTS, Listener, Routing, is_loopback

log = logging.getLogger(__name__)

# A pass reads at most this many datagrams from a socket, and two more for each agent.
_DATAGRAMS_PER_PASS = 32


class Inbox:
    """The listening sockets. Raises RunError if a port that the user named cannot be bound."""

    def __init__(self, scene: Scene, routing: Routing, drops: DropCounter) -> None:
        self.drops = drops
        # In lockstep the timestamp says what a packet answers, and every answer counts.
        self._lockstep = scene.timing.lockstep
        self._first_id = scene.agents[0].id if scene.agents else None
        self._last_seq: dict[int, int] = {}
        self._timestamps: dict[int, float] = {}
        self.follow({agent.id: agent.internal for agent in scene.agents})
        self.sockets: list[socket.socket] = []
        self._listeners: list[tuple[Listener, Codec]] = []
        self.accepted = 0
        self.flooded = False
        try:
            for listener in routing.listeners:
                self._listen(listener, listener.channel.codec(listener.channel, scene), routing)
        except RunError:
            self.close()
            raise

    def follow(self, is_internal: Mapping[int, bool]) -> None:
        """Takes the agents that there are now, by id. A new one's `seq` starts afresh."""
        self._internal = is_internal
        self._last_seq = {agent_id: self._last_seq.get(agent_id, 0) for agent_id in is_internal}
        if self._first_id is None:
            self._first_id = next(iter(is_internal), None)

    def _listen(self, listener: Listener, codec: Codec, routing: Routing) -> None:
        address = (listener.ip, listener.port)
        opened = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            opened.bind(address)
        except OSError as error:
            opened.close()
            problem = f"cannot listen on UDP {listener.ip}:{listener.port}: {error.strerror}"
            if error.errno == errno.EADDRINUSE:
                problem += f". Stop the program that has it, or {other_ports_cure(routing)}"
            if error.errno == errno.EADDRINUSE and listener.port in DDS_PORTS:
                problem += (
                    ". Every ROS 2 process on Fast DDS takes the first free port from 7000 up, so "
                    "start the simulator first, or choose a port outside 7000 to 7399"
                )
            if not routing.default_listener:
                raise RunError(problem) from None
            log.warning("%s. Running without UDP commands", problem)
            return
        opened.setblocking(False)
        self.sockets.append(opened)
        self._listeners.append((listener, codec))
        if listener.hosts:
            reach = f"this host and {', '.join(sorted(listener.hosts))} only"
        elif is_loopback(listener.ip):
            reach = "this host only; listen_ip 0.0.0.0 opens it"
        else:
            reach = "open to other hosts"
        template = listener.channel.template.upper()
        log.info("Listening for %s commands on UDP %s:%d (%s)", template, *address, reach)

    def receive(self) -> tuple[dict[int, Command], set[Address]]:
        """Each external agent's newest command, and who sent an accepted packet."""
        commands: dict[int, Command] = {}
        senders: set[Address] = set()
        self.flooded = False
        most = _DATAGRAMS_PER_PASS + 2 * len(self._internal)
        for opened, (listener, codec) in zip(self.sockets, self._listeners, strict=True):
            for _ in range(most):
                try:
                    datagram, sender = opened.recvfrom(codec.max_bytes)
                except OSError:
                    break
                reason: Drop | None = Drop.UNKNOWN_HOST
                if listener.accepts(sender[0]):
                    reason = self._take(datagram, codec, commands)
                if reason:
                    self.drops.add(reason, f"UDP {sender[0]}:{sender[1]}")
                # Commanding an internal agent is how a client asks to watch it.
                if reason in (None, Drop.INTERNAL_AGENT):
                    senders.add(sender)
            else:
                self.flooded = True
        return commands, senders

    def _take(self, datagram: bytes, codec: Codec, commands: dict[int, Command]) -> Drop | None:
        """Puts the datagram's command among `commands`, or returns why it is dropped."""
        try:
            packet = codec.decode_command(datagram)
        except PacketError as error:
            return error.reason
        except Exception as error:  # noqa: BLE001 - no datagram may end a run
            if not self.drops.counts[Drop.MALFORMED]:
                log.warning("%s cannot decode a datagram: %r", codec.channel.template, error)
            return Drop.MALFORMED
        agent_id = self._first_id if packet.agent_id is None else packet.agent_id
        command = packet.command
        if agent_id is None or agent_id not in self._last_seq:
            return Drop.UNKNOWN_VEHICLE
        if 0 < packet.seq <= self._last_seq[agent_id] and not self._lockstep:
            return Drop.STALE_SEQ
        numbers = (command.steer, command.throttle, command.brake)
        if not (self._lockstep or all(map(isfinite, numbers))):
            return Drop.NOT_FINITE
        self._last_seq[agent_id] = packet.seq
        if self._internal[agent_id]:
            return Drop.INTERNAL_AGENT
        commands[agent_id], self._timestamps[agent_id] = command, packet.timestamp
        self.accepted += 1
        return None

    def stamp_ns(self, agent_id: int) -> int | None:
        """The timestamp of the agent's newest command, if that can be a simulation time."""
        seconds = self._timestamps[agent_id]
        return round(seconds * NS_PER_S) if 0 <= seconds < 2**31 - 1 else None

    def close(self) -> None:
        for opened in self.sockets:
            opened.close()
