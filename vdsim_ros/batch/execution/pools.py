"""Where groups of jobs run, and the pool of this machine's processes."""

import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from vdsim_ros.batch.execution.jobs import Job, Outcome
from vdsim_ros.batch.execution.sandbox import Sandbox
from vdsim_ros.batch.execution.user_code import Digests, digests_of

_own = threading.local()


class Pool(Protocol):
    """`width` is how many groups it can step at once."""

    @property
    def width(self) -> int: ...

    def submit(self, jobs: list[Job], timeout_s: float) -> "Future[list[Outcome]]": ...

    def digests(self, paths: list[str]) -> Digests:
        """Of these files, as its workers see them."""

    def close(self) -> None: ...


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def own_sandbox() -> Sandbox:
    """The calling thread's."""
    if not hasattr(_own, "sandbox"):
        _own.sandbox = Sandbox()
    sandbox: Sandbox = _own.sandbox
    return sandbox


class LocalPool:
    """More workers than cores would only take more memory."""

    def __init__(self, most: int | None) -> None:
        self.width = min(most or cores(), cores())
        self._sandboxes: list[Sandbox] = []
        self._threads = ThreadPoolExecutor(self.width)
        self._is_closed = False

    def submit(self, jobs: list[Job], timeout_s: float) -> "Future[list[Outcome]]":
        return self._threads.submit(self._run, jobs, timeout_s)

    def digests(self, paths: list[str]) -> Digests:
        return digests_of(paths)

    def _run(self, jobs: list[Job], timeout_s: float) -> list[Outcome]:
        if (sandbox := own_sandbox()) not in self._sandboxes:
            self._sandboxes.append(sandbox)
        return [] if self._is_closed else sandbox.run(jobs, timeout_s)

    def close(self) -> None:
        self._is_closed = True
        for sandbox in self._sandboxes:
            sandbox.close()
        self._threads.shutdown(cancel_futures=True)
