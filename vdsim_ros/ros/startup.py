"""What a launcher and its nodes agree on while they start. Needs neither ROS nor a scene."""

import ctypes
import os
import secrets
import signal
import socket
import threading
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from vdsim_ros.core.errors import RunError
from vdsim_ros.wire.host_lock import host_lock

# Names the launcher's socket, in the environment of the processes that it starts.
LAUNCHER_VARIABLE = "VDSIM_ROS_LAUNCHER"
DOMAIN_LOCK = "vdsim_ros/domain/"
_PR_SET_PDEATHSIG = 1
# The ports of higher domains reach the ephemeral range.
_PORTABLE_DOMAINS = 100


def domain_id() -> int:
    """The ROS domain of this process."""
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (text.isascii() and text.isdigit() and int(text) <= 232):
        raise RunError(f"ROS_DOMAIN_ID: expected a number from 0 to 232, found '{text}'")
    return int(text)


def second_simulator_error() -> RunError:
    """Two simulators in one domain would both publish /clock."""
    domain = domain_id()
    others = ((domain + k) % _PORTABLE_DOMAINS for k in range(1, _PORTABLE_DOMAINS))
    free = next(filter(_is_free, others), domain + 1)
    return RunError(
        f"another simulator is running in ROS domain {domain}. Stop it, or start this one with "
        f"ROS_DOMAIN_ID={free}, and with udp:=false unless it has UDP ports of its own"
    )


def claim_domain() -> socket.socket:
    """A lock on this host's ROS domain, which ends with its process however that dies."""
    if not (lock := host_lock(f"{DOMAIN_LOCK}{domain_id()}")):
        raise second_simulator_error()
    return lock


def _is_free(domain: int) -> bool:
    if lock := host_lock(f"{DOMAIN_LOCK}{domain}"):
        lock.close()
    return bool(lock)


def hold_ports(ports: Iterable[int]) -> ExitStack:
    """Keeps these UDP ports from DDS until it is closed."""
    held = ExitStack()
    for port in ports:
        holder = held.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        # A port that the user's program has already is as safe from DDS as one that we hold.
        with suppress(OSError):
            holder.bind(("127.0.0.1", port))
    return held


class PortGuard:
    """Holds UDP ports until every node has joined DDS, which would otherwise take them."""

    def __init__(self, ports: Iterable[int], node_count: int) -> None:
        self.address = f"vdsim_ros/launcher/{secrets.token_hex(8)}"
        self._held = hold_ports(ports)
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(f"\0{self.address}")
        self._server.listen()
        threading.Thread(target=self._release_after, args=[node_count], daemon=True).start()

    def _release_after(self, node_count: int) -> None:
        with self._server, ExitStack() as nodes, self._held:
            for _ in range(node_count):
                nodes.enter_context(self._server.accept()[0])


def report_joined() -> socket.socket | None:
    """Tells the launcher, if there is one, that this node has its DDS ports.

    The launcher closes the returned connection once the scene's ports are free.
    """
    if not (address := os.environ.get(LAUNCHER_VARIABLE)):
        return None
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(f"\0{address}")
    except OSError:
        connection.close()
        raise RunError("the launcher is gone") from None
    return connection


def end_with_launcher() -> None:
    """Has the kernel send SIGTERM when the launcher dies, even by SIGKILL."""
    if os.environ.get(LAUNCHER_VARIABLE):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
