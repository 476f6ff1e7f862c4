"""The contents of scene.launch.py."""

import json
import subprocess
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchDescription
from vdsim_ros.core.errors import RunError
from vdsim_ros.ros.options import ARGUMENTS, UNSUPPORTED, Options
from vdsim_ros.ros.startup import LAUNCHER_VARIABLE, PortGuard

_PACKAGE = "vdsim_ros"


def scene_launch_description() -> Any:
    """Declares the arguments, and plans the processes once their values are known."""
    arguments = [
        DeclareLaunchArgument(name, default_value=_default(name), description=description)
        for name, (_, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions)])


def _default(name: str) -> str:
    value = getattr(Options, name)
    return "" if value is None else str(value).lower()


def _actions(context: Any) -> list[Any]:
    python = ExecutableInPackage("python", _PACKAGE).perform(context)
    given = context.launch_configurations
    words = [f"{name}:={given[name]}" for name in (*ARGUMENTS, *UNSUPPORTED) if name in given]
    planning = subprocess.run(
        [python, "-m", "vdsim_ros.ros.plan", *words],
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
    guard = PortGuard(plan["held_ports"], len(plan["nodes"]))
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
    if plan["rviz"]:
        command = [python, "-m", "vdsim_ros.ros.main", "rviz", *plan["rviz"]]
        actions.append(
            ExecuteProcess(cmd=command, name="rviz", additional_env=environment, **shared)
        )
    return actions


def _exit_handler(name: str) -> Any:
    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        if name == "sim" and event.returncode == 0:
            return Shutdown(reason="the simulation has ended")
        # Only an exception makes `ros2 launch` return 1.
        raise RunError(f"{name} ended with status {event.returncode}, so the run stops")

    return on_exit
