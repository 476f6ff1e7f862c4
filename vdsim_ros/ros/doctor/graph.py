"""Findings about who publishes and subscribes to what."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSCompatibility, qos_check_compatible

from vdsim_ros.core.kinds import PROFILES
from vdsim_ros.messages.types import ACKERMANN_TYPE, TWIST_TYPES, VEHICLE_COMMAND_TYPE
from vdsim_ros.ros.doctor.finding import Finding, listed
from vdsim_ros.ros.doctor.survey import Survey, node_name

_COMMAND_TYPES = {VEHICLE_COMMAND_TYPE, ACKERMANN_TYPE, *TWIST_TYPES.values()}
# Helpers that tf2 and the command line start, and endpoints whose node is not known yet.
_CLOCKLESS = ("transform_listener_impl", "_")
_TIMELESS_TYPES = ("vdsim_ros/", "rcl_interfaces/", "diagnostic_msgs/")


def graph_findings(survey: Survey) -> Iterator[Finding]:
    """Looks at every topic, since a command may be lost long before it reaches the simulator."""
    for topic, publishers in survey.publishers.items():
        yield from _mismatches(topic, publishers, survey.subscribers[topic])
    if len(clocks := survey.publishers.get("/clock", [])) > 1:
        yield Finding(
            "second_clock",
            f"/clock has {len(clocks)} publishers: {listed(map(node_name, clocks))}",
            "Stop all but the simulator, or time jumps to and fro; play bags without --clock",
        )
    yield from _contested_frames(survey)
    yield from _wall_time(survey)


def _mismatches(topic: str, publishers: list[Any], subscribers: list[Any]) -> Iterator[Finding]:
    findings = {}
    for writer, reader in product(publishers, subscribers):
        sender, taker = node_name(writer), node_name(reader)
        if writer.topic_type != reader.topic_type:
            is_twist = {writer.topic_type, reader.topic_type} == set(TWIST_TYPES.values())
            switches = "; Nav2 has enable_stamped_cmd_vel, and a scene ros.cmd_vel" * is_twist
            problem = f"{sender} sends {writer.topic_type}, and {taker} expects {reader.topic_type}"
            findings[problem] = ("type", f"Give both the same type{switches}")
            continue
        verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
        if verdict == QoSCompatibility.ERROR:
            causes = [part.partition(": ")[2] for part in reason.split(";") if "ERROR" in part]
            problem = f"nothing from {sender} reaches {taker}: {'; '.join(causes).lower()}"
            cure = (
                "A subscriber may ask for no more reliability or durability than its publisher has"
            )
            findings[problem] = ("qos", cure)
    for problem, (kind, cure) in findings.items():
        yield Finding(kind, f"On {topic}, {problem}", cure)


def _contested_frames(survey: Survey) -> Iterator[Finding]:
    contested: dict[str, list[str]] = {}
    for (topic, frame), owners in survey.frames.items():
        if owners.is_contested:
            contested.setdefault(topic, []).append(
                f"{frame} (under {' and '.join(sorted(owners.parents))})"
            )
    for topic, frames in contested.items():
        publishers = [
            e for name in (topic, f"{topic}_static") for e in survey.publishers.get(name, [])
        ]
        nodes = listed(map(node_name, publishers))
        yield Finding(
            "second_tf_owner",
            f"On {topic}, more than one of {nodes} publishes {listed(frames)}",
            "Leave each frame to one node: 'ros: {localization: external}' leaves the pose to your "
            "localiser, and 'publish_description: false' the body to your robot_state_publisher",
        )


def _wall_time(survey: Survey) -> Iterator[Finding]:
    """A node with use_sim_time subscribes to /clock. One that only answers `state` needs none."""
    on_sim_time = {node_name(reader) for reader in survey.subscribers.get("/clock", [])}
    stamped = [
        topic
        for topic, publishers in survey.publishers.items()
        for writer in publishers
        if node_name(writer) == survey.simulator
        and not writer.topic_type.startswith(_TIMELESS_TYPES)
        and writer.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
    ]
    readers = [reader for topic in stamped for reader in survey.subscribers[topic]]
    nodes = {node_name(r) for r in readers if not r.node_name.startswith(_CLOCKLESS)}
    nodes -= {*on_sim_time, "/view"}
    if nodes:
        yield Finding(
            "wall_time",
            f"On wall time, so that the simulator's stamps look decades old: {listed(nodes)}",
            "Start each with use_sim_time:=true",
        )


def unread_commands(survey: Survey) -> Iterator[Finding]:
    """Finds commands that go astray, for a simulator that nobody commands."""
    types = _COMMAND_TYPES | {profile.command_topic[1] for profile in PROFILES.values()}
    inputs = [
        topic
        for topic, readers in survey.subscribers.items()
        if any(node_name(r) == survey.simulator and r.topic_type in types for r in readers)
    ]
    for topic, writers in survey.publishers.items():
        senders = [node_name(writer) for writer in writers if writer.topic_type in types]
        # A twist is a measurement as often as a command, and only its topic's name tells which.
        if senders and not survey.subscribers[topic] and ("cmd" in topic or "command" in topic):
            yield Finding(
                "unread_commands",
                f"Nobody reads the commands of {listed(senders)} on {topic}",
                f"The simulator listens on {listed(inputs)}; remap, or rename with ros.topics",
            )
