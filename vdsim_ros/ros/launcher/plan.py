"""Checks a scene and lists the processes that run it, for `up` and for the launch file.

As a program it takes a launch file's name and its `name:=value` arguments, and prints the plan as
JSON, because a launch file runs in ROS's own Python, which lacks our dependencies.
"""

import json
import shutil
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.resources import cached_file, config_dir
from vdsim_ros.results.folders import NEVER_REPLACED, require_unused
from vdsim_ros.ros.launcher import autoware, nav2
from vdsim_ros.ros.launcher.hints import hints
from vdsim_ros.ros.launcher.stacks import Include
from vdsim_ros.ros.launcher.viewing import check_view
from vdsim_ros.ros.options import (
    ARGUMENTS,
    BRIDGE_PARAMETERS,
    SIM_PARAMETERS,
    VIEW_PARAMETERS,
    Options,
    parse_options,
    whole_path,
)
from vdsim_ros.ros.packages import missing_for_profiles, missing_ros
from vdsim_ros.ros.shared_memory import sim_environment
from vdsim_ros.ros.startup import claim_domain
from vdsim_ros.scene.model import Scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.topics.naming import check_names
from vdsim_ros.topics.rviz import rviz_configuration
from vdsim_ros.wire.claims import claimed
from vdsim_ros.wire.codec import BRIDGES
from vdsim_ros.wire.routing import Routing, UdpOptions, route

# By the name of the launch file that starts it too.
_STACKS = {"autoware": autoware.includes, "nav2": nav2.includes}
# Only a node that hangs should be killed. One that is starting on a busy machine takes seconds.
_GRACE_S, _GRACE_TO_FINISH_S = 15.0, 300.0


@dataclass(frozen=True)
class Plan:
    """The first three give command-line arguments. The run outlives the view and rviz."""

    nodes: dict[str, list[str]]
    view: list[str] | None
    rviz: list[str] | None
    sim_environment: dict[str, str]
    held_ports: list[int]
    # Whether the sim node has a verdict to give, or files to close, when it is stopped.
    must_finish: bool
    grace_s: float  # how long it may take to stop
    warnings: list[str]
    hints: list[str]
    includes: list[Include]


def read_launch_arguments(words: list[str]) -> tuple[Options, dict[str, str]]:
    """Our own, and the rest, which are for the included files. Raises SceneError."""
    passed_on = dict(word.split(":=", 1) for word in words)
    ours = {key: passed_on.pop(key) for key in ARGUMENTS if key in passed_on}
    return parse_options(ours), passed_on


def includes_for(
    stack: str, scene: Scene, options: Options, given: dict[str, str]
) -> list[Include]:
    """With the command line's values, which an include's own arguments would overwrite."""
    return [
        replace(include, arguments={k: given.get(k, v) for k, v in include.arguments.items()})
        for include in _STACKS[stack](scene, options, given)
    ]


def scene_for(options: Options) -> Scene:
    """The scene, with the arguments that outrank it."""
    names = ("seed", "t_end", "time_scale", "lockstep")
    return autoware.load_with_files(options, **{name: getattr(options, name) for name in names})


def routing_for(scene: Scene, options: Options) -> Routing:
    """The scene's UDP sockets, with the arguments that outrank it."""
    return route(
        scene, UdpOptions(options.listen_ip, options.cmd_port, options.state_ip, options.state_port)
    )


def output_folders(options: Options) -> tuple[Path | None, Path | None]:
    """The folders of `out` and `record`. Raises SceneError unless they are free."""
    out, bag = (whole_path(text) if text else None for text in (options.out, options.record))
    if out:
        require_unused(out)
    if bag:
        require_unused(bag, NEVER_REPLACED)
    if out and bag and out.resolve().is_relative_to(bag.resolve()):
        raise SceneError(f"a bag needs a folder of its own, such as {out / 'bag'}", key="record")
    return out, bag


def make_plan(options: Options, passed_on: dict[str, str] | None = None, stack: str = "") -> Plan:
    """Raises SceneError or RunError if the run could not start."""
    scene = scene_for(options)
    includes = includes_for(stack, scene, options, passed_on or {}) if stack in _STACKS else []
    if any("rviz" in include.arguments for include in includes):  # the stack starts its own
        options = replace(options, rviz=False)
    check_names(scene)
    warnings = [*scene.warnings, *check_physics(scene)]
    if problem := missing_ros() or missing_for_profiles(scene.agents):
        raise RunError(problem)
    warnings += dict.fromkeys(w for a in scene.agents for w in a.profile.launch_warnings(scene, a))
    if options.rviz and not shutil.which("rviz2"):
        raise RunError("rviz:=true needs rviz2, which comes with a ROS 2 installation; source one")
    out, bag = output_folders(options)
    claim_domain().close()
    udp = scene.mode != "api" if options.udp is None else options.udp
    with claimed(routing_for(scene, options) if udp else Routing(listeners=())) as routing:
        bridges = sorted(routing.bridges, key=BRIDGES.index)
    # The nodes get the file itself, so that they cannot find another.
    values = asdict(options) | {"scene": str(scene.file)}
    values |= {"out": out and str(out), "record": bag and str(bag)}
    nodes = {"sim": _parameters(values, SIM_PARAMETERS, bridges=bridges or None)}
    nodes |= {bridge: _parameters(values, BRIDGE_PARAMETERS) for bridge in bridges}
    must_finish = bool(out or bag or scene.expect)
    return Plan(
        nodes=nodes,
        view=view_arguments(options) if options.view else None,
        rviz=_rviz_arguments(scene) if options.rviz else None,
        sim_environment=sim_environment(scene),
        must_finish=must_finish,
        grace_s=_GRACE_TO_FINISH_S if must_finish else _GRACE_S,
        held_ports=routing.dds_ports,
        warnings=[*warnings, *routing.warnings],
        hints=hints(scene, routing, with_stack=bool(includes)),
        includes=includes,
    )


def view_arguments(options: Options) -> list[str]:
    """Raises SceneError or RunError if the view could not start."""
    check_view(options)
    return _parameters(asdict(options), VIEW_PARAMETERS)


def _rviz_arguments(scene: Scene) -> list[str]:
    file = cached_file("scene.rviz", rviz_configuration(scene)) or config_dir() / "scene.rviz"
    return ["-d", str(file), "--ros-args", "-p", "use_sim_time:=true"]


def _parameters(values: dict[str, Any], names: tuple[str, ...], **more: Any) -> list[str]:
    chosen = {name: values[name] for name in names} | more
    # JSON is YAML, and its quotes keep any file name a string.
    pairs = [
        f"{k}:={json.dumps(v, ensure_ascii=False)}" for k, v in chosen.items() if v is not None
    ]
    return ["--ros-args", *(word for pair in pairs for word in ("-p", pair))]


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(make_plan(*read_launch_arguments(sys.argv[2:]), sys.argv[1]))))
    except (SceneError, RunError) as error:
        sys.exit(str(error))
