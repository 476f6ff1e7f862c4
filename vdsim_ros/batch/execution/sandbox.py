"""Runs jobs in a process of their own, so that one that hangs or crashes marks only its own row.

Each thread of the local pool has one such sandbox, and so has each thread of a Dask worker.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from math import inf
from typing import Any

from vdsim_ros.batch.execution.jobs import Job, Outcome, pickled
from vdsim_ros.batch.execution.user_code import digests_of
from vdsim_ros.core.resources import PACKAGE_DIR

# Before its first step, a worker may have to compile the physics.
_START_S = 900.0
_WATCH_S, _EXIT_S = 0.1, 2.0
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}


class LocalPool:
    """Steps `width` groups of jobs at once. More workers than cores would only take more memory."""

    digests = staticmethod(digests_of)

    def __init__(self, most: int | None) -> None:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        self.width = min(most or cores, cores)
        self._sandboxes = defaultdict[int, Sandbox](Sandbox)  # by thread
        self._threads = ThreadPoolExecutor(self.width)
        self._is_open = True

    def submit(self, jobs: list[Job]) -> "Future[list[Outcome]]":
        return self._threads.submit(
            lambda: self._sandboxes[threading.get_ident()].run(jobs, lambda: self._is_open)
        )

    def close(self) -> None:
        self._is_open = False
        for sandbox in list(self._sandboxes.values()):
            sandbox.kill()
        self._threads.shutdown(cancel_futures=True)


class Sandbox:
    """A worker process, which is started when first needed, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._deadline, self._has_hung = inf, False
        self._is_wanted: Callable[[], bool] = lambda: True

    def run(self, jobs: list[Job], is_wanted: Callable[[], bool]) -> list[Outcome]:
        """When a group fails, the runs that it has left are tried one by one.

        The work is killed as soon as it is not wanted.
        """
        if not is_wanted():
            return []
        self._is_wanted = is_wanted
        done, status, error = self._attempt(jobs)
        if len(jobs) == 1:
            return done or [Outcome(jobs[0].index, status, error)]
        left = jobs[len(done) :]
        return done + [outcome for job in left for outcome in self.run([job], is_wanted)]

    def kill(self) -> None:
        """Ends the worker, from any thread."""
        if process := self._process:
            process.kill()

    def _attempt(self, jobs: list[Job]) -> tuple[list[Outcome], str, str]:
        """The outcomes that have arrived, and the status and the error of the other jobs."""
        done, timeout_s = list[Outcome](), jobs[0].timeout_s
        steps, self._has_hung, self._deadline = None, False, time.monotonic() + _START_S
        process: Any = self._process or self._start()
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(pickled(jobs), process.stdin)
            process.stdin.flush()
            while isinstance(message := pickle.load(process.stdout), int | Outcome):
                self._deadline = time.monotonic() + timeout_s
                if isinstance(message, Outcome):
                    done.append(message)
                else:
                    steps = message
            self._deadline = inf
            return done, "error", message or ""
        self._process = None
        with suppress(OSError), process:
            # A worker that is exiting by itself has a status of its own to tell.
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_S)
            process.kill()
        when = "before its first step"
        if steps is not None:
            when = f"at or after {steps * jobs[0].scene.timing.dt:g} s"
        if self._has_hung:
            return done, "killed", f"hung {when}; the timeout is {timeout_s:g} s without a step"
        return done, "killed", f"its worker {_exit_reason(process.wait())} {when}"

    def _start(self) -> "subprocess.Popen[bytes]":
        # The worker must find these very sources, however this process did.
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
            is_busy = self._deadline < inf
            if is_busy and (time.monotonic() > self._deadline or not self._is_wanted()):
                self._has_hung = True
                process.kill()
                return
            time.sleep(_WATCH_S)


def _exit_reason(status: int) -> str:
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"
