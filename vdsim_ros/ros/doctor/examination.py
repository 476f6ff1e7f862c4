"""Puts the doctor's findings together."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from vdsim_ros.ros.doctor import host
from vdsim_ros.ros.doctor.finding import Finding, listed
from vdsim_ros.ros.packages import missing_for_profiles, missing_ros
from vdsim_ros.ros.startup import domain_id, hold_ports
from vdsim_ros.scene.model import Scene
from vdsim_ros.wire.routing import DDS_PORTS, UdpOptions, route

if TYPE_CHECKING:
    from vdsim_ros.ros.doctor.survey import Survey

# While it joins, so that the doctor does not itself take a port that a scene needs.
_HELD_PORTS = DDS_PORTS[:100]


def examine(scene: Scene | None, seconds: float) -> list[Finding]:
    """`scene` is one that will not start, whose packages and ports are then checked too."""
    if problem := missing_ros():
        return [_missing(problem)]
    findings = [_missing(p) for p in [missing_for_profiles(scene.agents if scene else ())] if p]
    processes, domain, domains = host.dds_processes(), domain_id(), host.simulator_domains()
    survey = _survey(seconds, expects_simulator=domain in domains)
    from vdsim_ros.ros.doctor import graph, simulator

    ports = set(route(scene, UdpOptions()).dds_ports if scene else ())
    for status in (s for s in survey.statuses.values() if s.name.endswith(": udp")):
        ports.update(map(int, str(status.values.get("ports", "")).split()))
    findings += [*host.taken_ports(processes, ports), *graph.graph_findings(survey)]
    if not survey.simulator:
        return findings + list(_absence(domain, domains))
    findings += simulator.simulator_findings(survey)
    if simulator.uncommanded(survey):
        findings += [*graph.unread_commands(survey), *host.other_domains(processes, domain)]
    return findings


def _missing(problem: str) -> Finding:
    what, _, cure = problem.partition("; ") if "; " in problem else problem.partition(". ")
    return Finding("missing_package", what[0].upper() + what[1:], cure[0].upper() + cure[1:])


def _survey(seconds: float, *, expects_simulator: bool) -> "Survey":
    from vdsim_ros.ros.doctor.survey import take_survey
    from vdsim_ros.ros.nodes.node import running_node

    with ExitStack() as stack:
        with hold_ports(_HELD_PORTS):
            node = stack.enter_context(running_node(f"_vdsim_doctor_{os.getpid()}", []))
        return take_survey(node, seconds, expects_simulator=expects_simulator)


def _absence(domain: int, domains: set[int]) -> Iterator[Finding]:
    if domain in domains:
        yield Finding(
            "discovery",
            f"A simulator runs in ROS domain {domain} on this host, but discovery does not find it",
            "Give both terminals the same RMW_IMPLEMENTATION and ROS_AUTOMATIC_DISCOVERY_RANGE",
        )
    elif domains:
        others = listed(map(str, domains))
        yield Finding(
            "domain",
            f"This terminal is in ROS domain {domain}, and a simulator runs in domain {others}",
            f"Run `export ROS_DOMAIN_ID={min(domains)}` here, and wherever your nodes start",
        )
    else:
        cure = "Start one with `vdsim-ros up`; if it will not start, name it with --scene"
        yield Finding("no_simulator", f"No simulator runs in ROS domain {domain}", cure)
