"""What a launcher prints to get its user going."""

import os
import shlex
import sys

from vdsim_ros.core.resources import share_dir
from vdsim_ros.ros.startup import domain_id
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.comms import DEFAULT_TEMPLATE, LOOPBACK, Source
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.wire.routing import EVERYWHERE, Routing

_DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def hints(scene: Scene, routing: Routing, *, with_stack: bool) -> list[str]:
    """`with_stack` says that the launch file starts the profile's stack too."""
    reach = os.environ.get(_DISCOVERY_RANGE, "SUBNET")
    lines = [f"ROS domain {domain_id()}, discovery range {reach}"]
    if reach == "LOCALHOST":
        lines[0] += f"; {_DISCOVERY_RANGE}=SUBNET opens it to other hosts"
    agent = next((agent for agent in scene.agents if not agent.internal), None)
    if agent is None and scene.factory:
        return [*lines, "The factory works by itself; /vdsim/factory has its counters"]
    if agent is None:
        return [*lines, "Every agent drives itself; give one 'control: external' to drive it"]
    if stack := agent.profile.stack:
        cure = "" if with_stack else f"Start {stack} with use_sim_time:=true. "
        lines.append(f"{agent.name} listens on {topic_name(agent, agent.profile.command_topic[0])}")
        return [*lines, f"{cure}If nothing moves, run `vdsim-ros doctor`"]
    by_topic = [f"{_DISCOVERY_RANGE}={reach}", f"ROS_DOMAIN_ID={domain_id()}"]
    by_topic += [*_example("topic_controller"), "--agent", agent.name]
    for leaf in ("state", "cmd"):
        if topic_name(agent, leaf) != f"/{agent.name}/{leaf}":
            by_topic += ["--ros-args", "-r", f"{leaf}:={topic_name(agent, leaf)}", "--"]
    lines.append(f"Drive {agent.name} from a second terminal:\n  {shlex.join(by_topic)}")
    if by_udp := _udp_example(agent, routing):
        lines.append(f"Or over UDP:\n  {shlex.join(by_udp)}")
    return lines


def _example(name: str) -> list[str]:
    return [sys.executable, str(share_dir() / "examples" / f"{name}.py")]


def _udp_example(agent: Agent, routing: Routing) -> list[str] | None:
    """The command that runs the example client, which speaks the default template."""
    ports = [
        port
        for ip, port, _, channel in routing.listeners
        if ip in (LOOPBACK, EVERYWHERE) and channel.template == DEFAULT_TEMPLATE
    ]
    states = [
        port
        for sender in routing.senders
        if (sender.template, sender.resolved) == (DEFAULT_TEMPLATE, Source(agent.id))
        for ip, port in sender.destinations
        if ip == LOOPBACK
    ]
    if not (ports and (states or routing.single_port)):
        return None
    words = [*_example("udp_controller"), "--id", str(agent.id), "--cmd-port", str(ports[0])]
    return [*words, "--state-port", str(states[0])] if states else words
