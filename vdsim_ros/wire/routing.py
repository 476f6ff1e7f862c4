"""Which UDP sockets a run uses: the scene's channels, or VDSim's single-port mode."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import NamedTuple

from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.vdsim.comms import LOOPBACK, Address, Channel, Sender

DEFAULT_CMD_PORT = 7001
DEFAULT_STATE_PORT = 7002
# Every Fast DDS process binds the first free port of these.
DDS_PORTS = range(7000, 7400)
EVERYWHERE = "0.0.0.0"


@dataclass(frozen=True)
class UdpOptions:
    """The UDP flags of the command line. None where the user gave none."""

    listen_ip: str | None = None
    cmd_port: int | None = None
    state_ip: str | None = None
    state_port: int | None = None


class Listener(NamedTuple):
    """A command port. If it has `hosts`, it takes commands only from those and from loopback."""

    ip: str
    port: int
    hosts: frozenset[str] = frozenset()
    channel: Channel = Channel()

    def accepts(self, host: str) -> bool:
        return not self.hosts or host in self.hosts or is_loopback(host)


@dataclass(frozen=True)
class Routing:
    """In single-port mode there are no senders, and `subscriber` gets all of `agent_ids`."""

    listeners: tuple[Listener, ...]
    senders: tuple[Sender, ...] = ()
    single_port: bool = False
    subscriber: Address | None = None
    agent_ids: tuple[int, ...] = ()
    # A run can do without a default address that is busy, but not without one that the user named.
    default_listener: bool = False
    default_subscriber: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def destinations(self) -> list[Address]:
        listed = [address for sender in self.senders for address in sender.destinations]
        return [self.subscriber] if self.subscriber else listed

    @property
    def bridges(self) -> set[str]:
        """The nodes that serve these sockets under ROS."""
        channels = (*self.senders, *(listener.channel for listener in self.listeners))
        return {channel.codec.bridge for channel in channels}

    @property
    def dds_ports(self) -> list[int]:
        """This host's ports that a starting ROS node could take."""
        local = {port for ip, port in self.destinations if is_loopback(ip)}
        return sorted((local | {listener.port for listener in self.listeners}) & set(DDS_PORTS))


def is_loopback(ip: str) -> bool:
    """Whether a dotted address is this host's alone."""
    return ip.startswith("127.")


def route(scene: Scene, options: UdpOptions) -> Routing:
    """Commands come from loopback and from the destinations' hosts, unless an address is named."""
    if scene.comms is None:
        subscriber = (options.state_ip or LOOPBACK, options.state_port or DEFAULT_STATE_PORT)
        port = options.cmd_port or DEFAULT_CMD_PORT
        return Routing(
            _listeners(port, Channel(), {options.listen_ip}, _other_hosts([subscriber])),
            single_port=True,
            subscriber=subscriber,
            agent_ids=tuple(agent.id for agent in scene.agents),
            default_listener=options.cmd_port is None,
            default_subscriber=options.state_ip is None and options.state_port is None,
        )
    senders = scene.comms.senders
    hosts = _other_hosts(address for sender in senders for address in sender.destinations)
    channels = {listen.port: channel for listen, channel in scene.comms.listeners}
    ips: dict[int, set[str | None]] = {}
    for listen, _ in scene.comms.listeners:
        ips.setdefault(listen.port, set()).add(options.listen_ip or listen.ip)
    warnings = tuple(
        f"{name} is ignored, because the scene's comms channels say where packets go"
        for name in ("cmd_port", "state_ip", "state_port")
        if getattr(options, name) is not None
    )
    listeners = tuple(each for k in ips for each in _listeners(k, channels[k], ips[k], hosts))
    return Routing(listeners, senders, warnings=warnings)


def _other_hosts(destinations: Iterable[Address]) -> frozenset[str]:
    """A multicast or broadcast address names no host."""
    addresses = {IPv4Address(ip) for ip, _ in destinations}
    return frozenset(
        str(a)
        for a in addresses
        if not (a.is_loopback or a.is_unspecified or a.is_multicast or a.is_reserved)
    )


def _listeners(
    port: int, channel: Channel, ips: set[str | None], hosts: frozenset[str]
) -> tuple[Listener, ...]:
    """The sockets of one port. None among `ips` is a channel that names no address."""
    if EVERYWHERE in ips:
        return (Listener(EVERYWHERE, port, channel=channel),)
    if hosts and None in ips and all(is_loopback(ip) for ip in ips if ip):
        return (Listener(EVERYWHERE, port, hosts, channel),)
    return tuple(
        Listener(ip, port, channel=channel) for ip in sorted({ip or LOOPBACK for ip in ips})
    )
