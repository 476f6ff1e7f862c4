"""Where groups of jobs run: in this machine's processes, or on a Dask cluster."""

import logging
import os
import pickle
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol

from vdsim_ros.batch.jobs import Job, Outcome
from vdsim_ros.batch.sandbox import Sandbox
from vdsim_ros.core.errors import RunError, missing_extra
from vdsim_ros.core.resources import source_digest

log = logging.getLogger(__name__)

_CONNECT_S = 15
_own = threading.local()


class Pool(Protocol):
    """`width` is how many groups it can step at once."""

    @property
    def width(self) -> int: ...

    def submit(self, jobs: list[Job], timeout_s: float) -> "Future[list[Outcome]]": ...

    def close(self) -> None: ...


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _own_sandbox() -> Sandbox:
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

    def _run(self, jobs: list[Job], timeout_s: float) -> list[Outcome]:
        if (sandbox := _own_sandbox()) not in self._sandboxes:
            self._sandboxes.append(sandbox)
        return [] if self._is_closed else sandbox.run(jobs, timeout_s)

    def close(self) -> None:
        self._is_closed = True
        for sandbox in self._sandboxes:
            sandbox.close()
        self._threads.shutdown(cancel_futures=True)


def _run_on_cluster(jobs: list[Job], timeout_s: float, digest: str) -> list[Outcome]:
    if digest != source_digest():
        raise RunError("a worker has another version of vdsim_ros, and would give other results")
    return _own_sandbox().run(jobs, timeout_s)


class ClusterPool:
    """Jobs and results travel through the scheduler, which repeats those of a worker that dies."""

    def __init__(self, address: str) -> None:
        """Raises RunError."""
        if not find_spec("distributed"):
            raise RunError(missing_extra("--scheduler", "distributed", "cluster"))
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"no Dask scheduler answers at {address}: {error}") from None
        self._tasks: set[Any] = set()
        if not self._client.nthreads():
            log.warning("The scheduler at %s has no workers yet", address)

    @property
    def width(self) -> int:
        try:
            return max(sum(self._client.nthreads().values()), 1)
        except (OSError, AttributeError):
            raise RunError("the scheduler is gone") from None

    def submit(self, jobs: list[Job], timeout_s: float) -> "Future[list[Outcome]]":
        from distributed import KilledWorker

        result: Future[list[Outcome]] = Future()

        def fetch(task: Any) -> None:
            try:
                result.set_result(task.result())
            except KilledWorker:
                result.set_result(
                    [Outcome(j.index, "killed", "its Dask workers died") for j in jobs]
                )
            except BaseException as error:  # noqa: BLE001 - the cluster may raise anything
                cure = "; each worker needs vdsim_ros installed" * isinstance(error, ImportError)
                result.set_exception(RunError(f"the cluster failed: {error or repr(error)}{cure}"))
            self._tasks.discard(task)

        # As bytes, so that the scheduler need not have our package.
        work = pickle.dumps(partial(_run_on_cluster, jobs, timeout_s, source_digest()))
        task = self._client.submit(lambda packed: pickle.loads(packed)(), work, pure=False)
        self._tasks.add(task)
        task.add_done_callback(fetch)
        return result

    def close(self) -> None:
        self._client.close()
