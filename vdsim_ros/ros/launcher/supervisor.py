"""`vdsim-ros up`: runs a plan's processes without ROS's launch system."""

import logging
import os
import signal
import subprocess
import sys
import time

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import STOP_SIGNALS, StopRequest
from vdsim_ros.ros.launcher.plan import Plan
from vdsim_ros.ros.startup import LAUNCHER_VARIABLE, PortGuard

log = logging.getLogger(__name__)

_POLL_S = 0.05


def supervise(plan: Plan, stop: StopRequest) -> None:
    """Returns when the run has ended or been stopped. Raises RunError if it has failed."""
    guard = PortGuard(plan.held_ports, len(plan.nodes) + bool(plan.view))
    environment = {
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {severity}: {message}",
        **os.environ,
        LAUNCHER_VARIABLE: guard.address,
        # With -m, a file in the working directory could otherwise shadow a library.
        "PYTHONSAFEPATH": "1",
    }
    commands = plan.nodes | {
        name: words for name in ("view", "rviz") if (words := getattr(plan, name))
    }
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, arguments in commands.items():
            own = plan.sim_environment if name == "sim" else {}
            children[name] = _start(name, arguments, environment | own)
        _watch({name: children[name] for name in plan.nodes}, stop)
    finally:
        _end(children, plan.grace_s)
    if plan.must_finish and children["sim"].returncode:
        raise RunError("the run has failed")


def _start(name: str, arguments: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    # The child inherits the mask, and lifts it once it can stop quietly.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        command = [sys.executable, "-m", "vdsim_ros.ros.main", name, *arguments]
        return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _watch(nodes: dict[str, subprocess.Popen[bytes]], stop: StopRequest) -> None:
    while True:
        ended = {
            name: status for name, node in nodes.items() if (status := node.poll()) is not None
        }
        # Asked after the poll, because Ctrl-C reaches the nodes too.
        if stop or ended.get("sim") == 0:
            return
        for name, status in ended.items():
            if status == 2:
                raise SceneError(f"{name} has refused its input, so the run stops")
            cause = f"status {status}" if status >= 0 else f"signal {-status}"
            raise RunError(f"{name} ended with {cause}, so the run stops")
        time.sleep(_POLL_S)


def _end(children: dict[str, subprocess.Popen[bytes]], grace_s: float) -> None:
    for child in children.values():
        child.terminate()
    deadline = time.monotonic() + grace_s
    for name, child in children.items():
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            log.warning("%s did not stop within %g s, and was killed", name, grace_s)
            child.kill()
            child.wait()
