"""Starts the real processes, each system in a ROS domain of its own."""

import fcntl
import itertools
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from builders import write
from sockets import PATIENCE_S, wait_until

from vdsim_ros.ros.doctor.host import simulator_domains

# The ports of higher domains reach the ephemeral range.
DOMAINS = range(30, 100)
_next_domains = itertools.cycle(DOMAINS)


@contextmanager
def claimed_domain():
    """One that no other test has, and in which no simulator is left from a run that was killed."""
    with socket.socket(socket.AF_UNIX) as claim:
        for number in _next_domains:
            if number in simulator_domains():
                continue
            with suppress(OSError):
                claim.bind(f"\0vdsim_ros/test/{number}")
                break
        yield number


@pytest.fixture
def domain(request, monkeypatch):
    """Tests marked `dds_ports` run alone, since any ROS process takes such a port."""
    alone = request.node.get_closest_marker("dds_ports")
    with Path(tempfile.gettempdir(), f"vdsim_ros_test_{os.getuid()}.lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        with claimed_domain() as number:
            monkeypatch.setenv("ROS_DOMAIN_ID", str(number))
            yield number


@pytest.fixture
def spare_domain(domain):
    with claimed_domain() as number:
        assert number != domain
        yield number


class Program:
    """A process in its own group, with its output in a file."""

    def __init__(self, command, log):
        self._log = log
        with log.open("w") as stream:
            self.process = subprocess.Popen(
                command, stdout=stream, stderr=stream, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, text):
        wait_until(lambda: self.process.poll() is not None or text in self.output)
        assert text in self.output, self.output
        return self

    def children(self):
        """The nodes, by name."""
        found = psutil.Process(self.process.pid).children(recursive=True)
        return {
            words[words.index("vdsim_ros.ros.main") + 1]: child
            for child in found
            if "vdsim_ros.ros.main" in (words := child.cmdline())
        }

    def status(self):
        status = self.process.wait(PATIENCE_S)
        # The launcher kills a node that is slow to stop, and says so.
        assert not re.search("Traceback|was killed|escalating", self.output), self.output
        return status

    def end(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        print(self.output)


@pytest.fixture
def start(domain, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "ros_log"))
    programs = []

    def start_program(*command):
        programs.append(
            Program(list(map(str, command)), tmp_path / f"{domain}_{len(programs)}.log")
        )
        return programs[-1]

    yield start_program
    for program in programs:
        program.end()


@pytest.fixture
def scene_file(tmp_path):
    def as_file(scene):
        return (
            write(tmp_path / "내 장면: #1" / 'it\'s a "scene".yaml', scene)
            if isinstance(scene, dict)
            else scene
        )

    return as_file


@pytest.fixture
def up(start, scene_file):
    pytest.importorskip("rclpy", reason="this installation has no ROS")

    def start_up(scene, **arguments):
        words = [
            f"{name}:={value}" for name, value in {"scene": scene_file(scene), **arguments}.items()
        ]
        return start(sys.executable, "-m", "vdsim_ros.cli", "up", *words)

    return start_up


@pytest.fixture
def realtime(start, scene_file):
    def start_realtime(scene, **flags):
        words = [
            f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
            for name, value in {"scene": scene_file(scene), **flags}.items()
        ]
        return start(sys.executable, "-m", "vdsim_ros.cli", "realtime", *words)

    return start_realtime


@pytest.fixture(params=["up", "realtime"])
def server(request):
    """Both ways to serve UDP."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def probe(domain):
    pytest.importorskip("rclpy", reason="this installation has no ROS")
    from probe import Probe

    probe = Probe(domain)
    yield probe
    probe.close()
