"""Starts and stops what is measured."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import yaml

PATIENCE_S = 120
PROGRAM = [sys.executable, "-m", "vdsim_ros.cli"]


def free_port() -> int:
    """On loopback."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def scene_file(keys: dict[str, Any]) -> Iterator[Path]:
    """Until the block ends."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scene.yaml")
        file.write_text(yaml.safe_dump(keys))
        yield file


@contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Likewise."""
    # As from a shell, where the wheels restart Python once to set their library path.
    environment = {k: v for k, v in os.environ.items() if k != "_ROS_WHEELS_BOOTSTRAP_COMPLETE"}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def system(*arguments: str) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """`up`."""
    return running([*PROGRAM, "up", *arguments])
