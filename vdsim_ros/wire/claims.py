"""Keeps two simulators on one host from feeding one client, which could not tell them apart."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from vdsim_ros.core.errors import RunError
from vdsim_ros.scene.vdsim.comms import DEFAULT_TEMPLATE, Address
from vdsim_ros.wire.host_lock import host_lock
from vdsim_ros.wire.routing import Routing

# Each claim costs a file descriptor, and the first few show a second run of the same channels.
_MOST_CLAIMS = 64
_ANY = "its state"


@contextmanager
def claimed(routing: Routing) -> Iterator[Routing]:
    """Holds the destinations, and gives the routing without the defaults that another run has.

    Raises RunError if another run sends the same agent to a destination that the user named.
    """
    streams = sorted(
        {
            (to, f"agent {sender.resolved.agent} as {sender.template}")
            for sender in routing.senders
            for to in sender.destinations
        }
    )
    if client := routing.subscriber:
        states = (f"agent {agent_id} as {DEFAULT_TEMPLATE}" for agent_id in routing.agent_ids)
        streams = [(client, source) for source in (_ANY, *states)]
    with ExitStack() as claims:
        for to, source in streams[:_MOST_CLAIMS]:
            if _claim(claims, to, source):
                # Channels may share a destination, but a run in single-port mode shall keep off.
                _claim(claims, to, _ANY)
                continue
            problem = f"another simulator sends {source} to UDP {to[0]}:{to[1]}"
            if not routing.default_subscriber:
                raise RunError(f"{problem}. Stop it, or {other_ports_cure(routing)}")
            claims.close()
            routing = _without_defaults(routing, problem)
            break
        yield routing


def other_ports_cure(routing: Routing) -> str:
    """What a user can do about an address that is taken."""
    keys = "cmd_port and state_port" if routing.single_port else "the scene's comms channels"
    return f"choose other ports with {keys}. Under ROS, udp:=false runs without UDP"


def _without_defaults(routing: Routing, problem: str) -> Routing:
    if routing.default_listener:
        routing = replace(routing, listeners=())
        warning = f"{problem}, so this one runs without UDP; cmd_port and state_port name its own"
    else:
        warning = f"{problem}, so this one answers only those who command it"
    return replace(routing, subscriber=None, warnings=(*routing.warnings, warning))


def _claim(claims: ExitStack, to: Address, source: str) -> bool:
    if sys.platform != "linux":
        return True
    if lock := host_lock(f"vdsim_ros/udp/{to[0]}:{to[1]}/{source}"):
        claims.enter_context(lock)
    return bool(lock)
