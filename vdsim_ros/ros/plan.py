"""Checks a scene and lists the processes that run it, for `up` and for the launch file.

As a program it takes `name:=value` arguments and prints the plan as JSON, because the launch
file runs in ROS's own Python, which lacks our dependencies.
"""

import importlib.util
import json
import os
import shlex
import shutil
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.folders import NEVER_REPLACED, cached_file, require_unused
from vdsim_ros.core.resources import config_dir, share_dir
from vdsim_ros.ros.options import BRIDGE_PARAMETERS, SIM_PARAMETERS, Options, parse_assignments
from vdsim_ros.ros.shared_memory import sim_environment
from vdsim_ros.ros.startup import claim_domain, domain_id
from vdsim_ros.scene.comms import LOOPBACK
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.topics.naming import check_names, topic_name
from vdsim_ros.topics.rviz import rviz_configuration
from vdsim_ros.wire.routing import Routing, UdpOptions, route

# The templates that each bridge carries.
BRIDGES = {"vds1_bridge": ("vds1", "json"), "nmea_bridge": ("nmea_gga",)}
_ROS_PACKAGES = ("rclpy", "vdsim_ros.msg", "tf2_msgs", "ackermann_msgs", "nav_msgs", "sensor_msgs")
_GRACE_S, _GRACE_TO_FINISH_S = 1.5, 300.0
_DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


@dataclass(frozen=True)
class Plan:
    """`nodes` and `rviz` give command-line arguments. rviz may end without ending the run."""

    nodes: dict[str, list[str]]
    rviz: list[str] | None
    sim_environment: dict[str, str]
    held_ports: list[int]
    # Whether the sim node has a verdict to give, or files to close, when it is stopped.
    must_finish: bool
    grace_s: float  # how long it may take to stop
    warnings: list[str]
    hints: list[str]


def missing_ros() -> str | None:
    """What to install before the nodes can run, or None."""
    absent = next((name for name in _ROS_PACKAGES if not importlib.util.find_spec(name)), None)
    if absent in (None, "rclpy", "vdsim_ros.msg"):
        return absent and (
            "this installation has no ROS 2: it was made with VDSIM_ROS_DISTRO=none, or where no "
            "ROS wheel fits. The nodes need Linux on x86-64, or a colcon build in a ROS 2 workspace"
        )
    package = f"ros-{os.environ.get('ROS_DISTRO', 'jazzy')}-{str(absent).replace('_', '-')}"
    return f"the message package {absent} is missing; run `rosdep install`, or install {package}"


def scene_for(options: Options) -> Scene:
    """The scene, with the arguments that outrank it."""
    return load_scene(
        options.scene, seed=options.seed, t_end=options.t_end, time_scale=options.time_scale
    )


def routing_for(scene: Scene, options: Options) -> Routing:
    """The scene's UDP sockets, with the arguments that outrank it."""
    return route(
        scene, UdpOptions(options.listen_ip, options.cmd_port, options.state_ip, options.state_port)
    )


def output_folders(options: Options) -> tuple[Path | None, Path | None]:
    """Those of `out` and `record`. Raises SceneError unless they are free."""
    out, bag = (
        Path(text).expanduser().absolute() if text else None
        for text in (options.out, options.record)
    )
    if out:
        require_unused(out)
    if bag:
        require_unused(bag, NEVER_REPLACED)
    if out and bag and out.resolve().is_relative_to(bag.resolve()):
        raise SceneError(f"a bag needs a folder of its own, such as {out / 'bag'}", key="record")
    return out, bag


def make_plan(options: Options) -> Plan:
    """Raises SceneError or RunError if the run could not start."""
    scene = scene_for(options)
    check_names(scene)
    warnings = [*scene.warnings, *check_physics(scene)]
    if problem := missing_ros():
        raise RunError(problem)
    if options.rviz and not shutil.which("rviz2"):
        raise RunError("rviz:=true needs rviz2, which comes with a ROS 2 installation; source one")
    out, bag = output_folders(options)
    claim_domain().close()
    udp = scene.mode != "api" if options.udp is None else options.udp
    routing = routing_for(scene, options) if udp else None
    bridges = _bridges(routing) if routing else []
    # The nodes get the file itself, so that they cannot find another.
    values = asdict(options) | {"scene": str(scene.file)}
    values |= {"out": out and str(out), "record": bag and str(bag)}
    nodes = {"sim": _parameters(values, SIM_PARAMETERS, bridges=bridges or None)}
    nodes |= {bridge: _parameters(values, BRIDGE_PARAMETERS) for bridge in bridges}
    must_finish = bool(out or bag or scene.expect)
    return Plan(
        nodes=nodes,
        rviz=_rviz_arguments(scene) if options.rviz else None,
        sim_environment=sim_environment(scene),
        must_finish=must_finish,
        grace_s=_GRACE_TO_FINISH_S if must_finish else _GRACE_S,
        held_ports=routing.dds_ports if routing else [],
        warnings=warnings + list(routing.warnings if routing else ()),
        hints=_hints(scene, routing),
    )


def _rviz_arguments(scene: Scene) -> list[str]:
    file = cached_file("scene.rviz", rviz_configuration(scene)) or config_dir() / "scene.rviz"
    return ["-d", str(file), "--ros-args", "-p", "use_sim_time:=true"]


def _bridges(routing: Routing) -> list[str]:
    templates = {sender.template for sender in routing.senders}
    if routing.listeners:
        templates.add("vds1")
    return [name for name, carried in BRIDGES.items() if templates & set(carried)]


def _parameters(values: dict[str, Any], names: tuple[str, ...], **more: Any) -> list[str]:
    chosen = {name: values[name] for name in names} | more
    # JSON is YAML, and its quotes keep any file name a string.
    pairs = [
        f"{k}:={json.dumps(v, ensure_ascii=False)}" for k, v in chosen.items() if v is not None
    ]
    return ["--ros-args", *(word for pair in pairs for word in ("-p", pair))]


def _hints(scene: Scene, routing: Routing | None) -> list[str]:
    reach = os.environ.get(_DISCOVERY_RANGE, "SUBNET")
    hints = [f"ROS domain {domain_id()}, discovery range {reach}"]
    if reach == "LOCALHOST":
        hints[0] += f"; {_DISCOVERY_RANGE}=SUBNET opens it to other hosts"
    agent = next((agent for agent in scene.agents if not agent.internal), None)
    if agent is None:
        return [*hints, "Every agent drives itself; give one 'control: external' to drive it"]
    by_topic = [f"{_DISCOVERY_RANGE}={reach}", f"ROS_DOMAIN_ID={domain_id()}"]
    by_topic += [*_example("topic_controller"), "--agent", agent.name]
    for leaf in ("state", "cmd"):
        if agent.ros and leaf in agent.ros.topics:
            by_topic += ["--ros-args", "-r", f"{leaf}:={topic_name(agent, leaf)}", "--"]
    hints.append(f"Drive {agent.name} from a second terminal:\n  {shlex.join(by_topic)}")
    if routing and (by_udp := _udp_example(agent, routing)):
        hints.append(f"Or over UDP:\n  {shlex.join(by_udp)}")
    return hints


def _example(name: str) -> list[str]:
    return [sys.executable, str(share_dir() / "examples" / f"{name}.py")]


def _udp_example(agent: Agent, routing: Routing) -> list[str] | None:
    ports = [port for ip, port in routing.listeners if ip in (LOOPBACK, "0.0.0.0")]
    states = [
        port
        for sender in routing.senders
        if (sender.template, sender.agent_id) == ("vds1", agent.id)
        for ip, port in sender.destinations
        if ip == LOOPBACK
    ]
    if not (ports and (states or routing.subscriber)):
        return None
    words = [*_example("udp_controller"), "--id", str(agent.id), "--cmd-port", str(ports[0])]
    return [*words, "--state-port", str(states[0])] if states else words


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(make_plan(parse_assignments(sys.argv[1:])))))
    except (SceneError, RunError) as error:
        sys.exit(str(error))
