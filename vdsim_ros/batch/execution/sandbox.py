"""Runs jobs in a process of their own, so that one that hangs or crashes marks only its own row.

A thread here and a task on a cluster use it alike.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vdsim_ros.batch.execution.jobs import Job, Outcome, pickled
from vdsim_ros.core.resources import PACKAGE_DIR

# Before its first step, a worker may have to compile the physics.
_START_S = 900.0
_WATCH_S, _LEAVING_S = 0.1, 2.0
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}


class Sandbox:
    """Its worker is started when first needed, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._deadline = float("inf")
        self._has_hung = self._is_closed = False
        self._is_wanted: Callable[[], bool] = lambda: True

    def run(
        self, jobs: list[Job], timeout_s: float, is_wanted: Callable[[], bool] = lambda: True
    ) -> list[Outcome]:
        """When a group fails, the runs that it has left are tried one by one.

        The work is killed as soon as it is not wanted.
        """
        self._is_wanted = is_wanted
        done, status, error = self._attempt(jobs, timeout_s)
        left = jobs[len(done) :]
        if len(jobs) == 1 or self._is_closed or not is_wanted():
            return done + [Outcome(job.index, status, error) for job in left]
        return done + [outcome for job in left for outcome in self.run([job], timeout_s, is_wanted)]

    def close(self) -> None:
        """From any thread. What is running is killed."""
        self._is_closed = True
        if process := self._process:
            process.kill()

    def _attempt(self, jobs: list[Job], timeout_s: float) -> tuple[list[Outcome], str, str]:
        process: Any = self._process or self._start()
        done: list[Outcome] = []
        steps, self._has_hung, self._deadline = None, False, time.monotonic() + _START_S
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(pickled(jobs), process.stdin)
            process.stdin.flush()
            while isinstance(message := pickle.load(process.stdout), int | Outcome):
                self._deadline = time.monotonic() + timeout_s
                if isinstance(message, Outcome):
                    done.append(message)
                else:
                    steps = message
            self._deadline = float("inf")
            return done, "error", message or ""
        self._process = None
        with suppress(OSError), process:
            # One that is leaving by itself has a status of its own to tell.
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LEAVING_S)
            process.kill()
        when = "before its first step"
        if steps is not None:
            when = f"at or after {steps * jobs[0].scene.timing.dt:g} s"
        if self._has_hung:
            return done, "killed", f"hung {when}; the timeout is {timeout_s:g} s without a step"
        return done, "killed", f"its worker {_fate(process.wait())} {when}"

    def _start(self) -> "subprocess.Popen[bytes]":
        # It must find these very sources, however this process did.
        paths = [os.environ.get("PYTHONPATH"), str(PACKAGE_DIR.parent)]
        self._process = process = subprocess.Popen(
            [sys.executable, "-m", "vdsim_ros.batch.execution.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
            # Ctrl-C is for its parent to act on.
            start_new_session=True,
        )
        threading.Thread(target=self._watch, args=[process], daemon=True).start()
        return process

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        while process.poll() is None:
            is_idle = self._deadline == float("inf")
            is_dropped = self._is_closed or not (is_idle or self._is_wanted())
            if is_dropped or time.monotonic() > self._deadline:
                self._has_hung = True
                process.kill()
                return
            time.sleep(_WATCH_S)


def _fate(status: int) -> str:
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"
