"""The contents of our launch files."""

import json
import subprocess
from itertools import groupby
from operator import itemgetter
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchDescription
from vdsim_ros.core.errors import RunError
from vdsim_ros.ros.options import ARGUMENTS, Options
from vdsim_ros.ros.startup import LAUNCHER_VARIABLE, PortGuard

_PACKAGE = "vdsim_ros"


def launch_description(stack: str, own: dict[str, str] | None = None, /, **defaults: str) -> Any:
    """The contents of `<stack>.launch.py`, which plan the processes once the arguments are known.

    `own` describes the arguments that only this file has.
    """
    described = {name: text for name, (_, text) in ARGUMENTS.items()} | (own or {})
    defaults = {name: _text(getattr(Options, name, None)) for name in described} | defaults
    arguments = [
        DeclareLaunchArgument(name, default_value=defaults[name], description=description)
        for name, description in described.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions, args=[stack])])


def _text(value: object) -> str:
    return "" if value is None else str(value).lower()


def _actions(context: Any, stack: str) -> list[Any]:
    python = ExecutableInPackage("python", _PACKAGE).perform(context)
    given = context.launch_configurations.items()
    # launch_ros keeps lists of its own among them.
    words = [f"{name}:={value}" for name, value in given if isinstance(value, str)]
    planning = subprocess.run(
        [python, "-m", "vdsim_ros.ros.launcher.plan", stack, *words],
        capture_output=True,
        text=True,
        check=False,
        env={**context.environment, "PYTHONSAFEPATH": "1"},
    )
    if planning.returncode:
        lacks_packages = "ModuleNotFoundError" in planning.stderr
        cure = "\nRun `make deps` in vdsim_ros's source folder." if lacks_packages else ""
        raise RunError(planning.stderr.strip() + cure)
    plan = json.loads(planning.stdout)
    guard = PortGuard(plan["held_ports"], len(plan["nodes"]) + bool(plan["view"]))
    environment = {LAUNCHER_VARIABLE: guard.address}
    shared = {
        "output": "screen",
        "sigterm_timeout": f"{plan['grace_s'] - 0.5:g}",
        "sigkill_timeout": "0.5",
    }
    actions = [LogInfo(msg=f"warning: {warning}") for warning in plan["warnings"]]
    actions += [LogInfo(msg=hint) for hint in plan["hints"]]
    for name, arguments in plan["nodes"].items():
        own = plan["sim_environment"] if name == "sim" else {}
        options = {"on_exit": _exit_handler(name), "additional_env": environment | own, **shared}
        actions.append(Node(package=_PACKAGE, executable=name, arguments=arguments, **options))
    if plan["view"]:
        options = {"arguments": plan["view"], "additional_env": environment, **shared}
        actions.append(Node(package=_PACKAGE, executable="view", **options))
    if plan["rviz"]:
        command = [python, "-m", "vdsim_ros.ros.main", "rviz", *plan["rviz"]]
        actions.append(
            ExecuteProcess(cmd=command, name="rviz", additional_env=environment, **shared)
        )
    # Scoped, so that one robot's arguments do not become the next one's defaults.
    groups = groupby(plan["includes"], itemgetter("group"))
    return actions + [GroupAction(list(map(_included, includes))) for _, includes in groups]


def _included(include: dict[str, Any]) -> Any:
    source = AnyLaunchDescriptionSource(include["file"])
    return IncludeLaunchDescription(source, launch_arguments=include["arguments"].items())


def _exit_handler(name: str) -> Any:
    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        if name == "sim" and event.returncode == 0:
            return Shutdown(reason="the simulation has ended")
        # Only an exception makes `ros2 launch` return 1.
        raise RunError(f"{name} ended with status {event.returncode}, so the run stops")

    return on_exit
