"""Which UDP sockets a run uses: the scene's channels, or VDSim's single-port mode."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from vdsim_ros.scene.comms import LOOPBACK, Address, Sender
from vdsim_ros.scene.model import Scene

DEFAULT_CMD_PORT = 7001
DEFAULT_STATE_PORT = 7002
# Every Fast DDS process binds the first free port of these.
DDS_PORTS = range(7000, 7400)
_EVERYWHERE = "0.0.0.0"


@dataclass(frozen=True)
class UdpOptions:
    """What the user gave on the command line. None where they gave nothing."""

    listen_ip: str | None = None
    cmd_port: int | None = None
    state_ip: str | None = None
    state_port: int | None = None


@dataclass(frozen=True)
class Routing:
    """In single-port mode there are no senders, and `subscriber` gets every agent's state."""

    listeners: tuple[Address, ...]
    senders: tuple[Sender, ...]
    subscriber: Address | None
    # Whether the user named the ports, so that a busy one ends the run.
    named: bool
    warnings: tuple[str, ...]

    @property
    def destinations(self) -> list[Address]:
        listed = [address for sender in self.senders for address in sender.destinations]
        return [self.subscriber] if self.subscriber else listed

    @property
    def dds_ports(self) -> list[int]:
        """This host's ports that a starting ROS node could take."""
        local = [*self.listeners, *filter(is_loopback, self.destinations)]
        return sorted({port for _, port in local if port in DDS_PORTS})


def is_loopback(address: Address) -> bool:
    """Whether the address is this host's alone."""
    return IPv4Address(address[0]).is_loopback


def route(scene: Scene, options: UdpOptions) -> Routing:
    """Listens on loopback unless told otherwise, or unless a destination is another host."""
    if scene.comms is None:
        subscriber = (options.state_ip or LOOPBACK, options.state_port or DEFAULT_STATE_PORT)
        ip = options.listen_ip or (LOOPBACK if is_loopback(subscriber) else _EVERYWHERE)
        listener = (ip, options.cmd_port or DEFAULT_CMD_PORT)
        return Routing((listener,), (), subscriber, options.cmd_port is not None, ())
    senders = scene.comms.senders
    local = all(is_loopback(address) for sender in senders for address in sender.destinations)
    ips: dict[int, set[str]] = {}
    for listen in scene.comms.listeners:
        ip = options.listen_ip or listen.ip or (LOOPBACK if local else _EVERYWHERE)
        ips.setdefault(listen.port, set()).add(ip)
    listeners = tuple(
        (ip, port)
        for port, wanted in ips.items()
        for ip in ([_EVERYWHERE] if _EVERYWHERE in wanted else sorted(wanted))
    )
    warnings = tuple(
        f"{name} is ignored, because the scene's comms channels say where packets go"
        for name in ("cmd_port", "state_ip", "state_port")
        if getattr(options, name) is not None
    )
    return Routing(listeners, senders, None, True, warnings)
