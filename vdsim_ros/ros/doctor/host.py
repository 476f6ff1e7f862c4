"""What this host's own tables say about DDS. Nothing is sent."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from vdsim_ros.ros.doctor.finding import Finding, listed
from vdsim_ros.ros.startup import DOMAIN_LOCK
from vdsim_ros.wire.routing import DDS_PORTS

# RTPS gives each domain 250 ports from 7400 up, and its participants those from the tenth.
_RTPS_BASE, _PORTS_PER_DOMAIN, _FIRST_UNICAST = 7400, 250, 10
_DDS_LIBRARY = re.compile(r"/lib(fastrtps|fastdds|ddsc)[^/]*\.so")


class DdsProcess(NamedTuple):
    """A process with DDS. `stray_ports` are those that Fast DDS has taken from 7000 up."""

    label: str
    domain: int | None
    stray_ports: list[int]


def dds_processes() -> list[DdsProcess]:
    """This user's processes that have joined a domain."""
    addresses = defaultdict(list)
    with suppress(psutil.Error, OSError):
        for link in psutil.net_connections("udp4"):
            if link.pid and link.laddr:
                addresses[link.pid].append(link.laddr)
    found = []
    for pid, bound in addresses.items():
        with suppress(psutil.Error, OSError):
            if _DDS_LIBRARY.search(Path(f"/proc/{pid}/maps").read_text(errors="replace")):
                found.append(_described(psutil.Process(pid), bound))
    return found


def _described(process: psutil.Process, bound: list[tuple[str, int]]) -> DdsProcess:
    places = [divmod(port - _RTPS_BASE, _PORTS_PER_DOMAIN) for _, port in sorted(bound)]
    domains = [number for number, offset in places if number >= 0 and offset >= _FIRST_UNICAST]
    strays = sorted(port for ip, port in bound if port in DDS_PORTS and ip == "0.0.0.0")
    words = process.cmdline()
    program = next((w for w in words[1:3] if w.endswith(".py")), words[0] if words else "?")
    return DdsProcess(
        f"{Path(program).name} (pid {process.pid})", min(domains, default=None), strays
    )


def simulator_domains() -> set[int]:
    """The domains in which a sim node runs on this host."""
    with suppress(OSError):
        table = Path("/proc/net/unix").read_text(errors="replace")
        return set(map(int, re.findall(rf"@{DOMAIN_LOCK}(\d+)$", table, re.MULTILINE)))
    return set()


def taken_ports(processes: list[DdsProcess], wanted: Collection[int]) -> Iterator[Finding]:
    """Finds ROS processes that hold a UDP port which a scene needs."""
    for process in processes:
        for port in (port for port in process.stray_ports if port in wanted):
            yield Finding(
                "udp_port",
                f"UDP port {port} is held by the ROS process {process.label}; Fast DDS takes the "
                "first free port from 7000 up",
                "Restart that process after the simulator and its UDP clients, or move the scene's "
                "ports out of 7000 to 7399",
            )


def other_domains(processes: list[DdsProcess], domain: int) -> Iterator[Finding]:
    """Finds where the controller may be, for a simulator that nobody commands."""
    others = [f"domain {p.domain}'s {p.label}" for p in processes if p.domain not in (None, domain)]
    if others:
        yield Finding(
            "domain",
            f"The simulator is in ROS domain {domain}, and does not see {listed(others)}",
            f"If the controller is among them, start it with ROS_DOMAIN_ID={domain}",
        )
