"""Runs groups of jobs on a Dask cluster, whose workers share no disk with this process."""

import logging
import pickle
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from vdsim_ros.batch.execution.jobs import Job, Outcome, pickled
from vdsim_ros.batch.execution.sandbox import Sandbox
from vdsim_ros.batch.execution.user_code import Digests, digests_of
from vdsim_ros.core.errors import RunError, missing_extra
from vdsim_ros.core.resources import source_digest
from vdsim_ros.formats.files import writing_to
from vdsim_ros.results.bag_files import bag_files, is_bag_file, remove_bag

log = logging.getLogger(__name__)

_CONNECT_S = 15
# A bag travels in pieces, so that no process holds more than a few.
_PIECE_BYTES, _MOST_PIECES = 2**21, 4
_SENDER_POLL_S, _RECEIVER_POLL_S = 0.02, 0.1
_SANDBOXES = defaultdict[int, Sandbox](Sandbox)  # by a Dask worker's thread


def _run_on_worker(jobs: list[Job], digest: str, queue: str) -> list[Outcome]:
    from distributed import Queue, get_worker

    if digest != source_digest():
        raise RunError("a worker has another version of vdsim_ros, and would give other results")
    worker, sandbox = get_worker(), _SANDBOXES[threading.get_ident()]
    task = worker.state.tasks[worker.get_current_task()]

    def is_wanted() -> bool:
        """Dask lets a task run on when its client has gone."""
        return bool(task.state != "cancelled")

    if not jobs[0].bag:
        return sandbox.run(jobs, is_wanted)
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
        job = replace(jobs[0], bag=Path(folder), bag_is_temporary=True)
        outcomes = sandbox.run([job], is_wanted)
        if is_wanted():
            with closing(Queue(queue)) as pieces:
                _send(Path(folder), pieces, is_wanted)
    return outcomes


def _send(bag: Path, pieces: Any, is_wanted: Callable[[], bool]) -> None:
    # A piece without a name voids whatever a worker that has died has sent.
    pieces.put(("", b""))
    for file in bag_files(bag):
        with file.open("rb") as stream:
            while is_wanted() and (piece := stream.read(_PIECE_BYTES)):
                pieces.put((file.name, piece))
                while is_wanted() and pieces.qsize() >= _MOST_PIECES:
                    time.sleep(_SENDER_POLL_S)


class ClusterPool:
    """Jobs and results travel through the scheduler, which repeats those of a worker that dies."""

    def __init__(self, address: str) -> None:
        """Connects to the scheduler. Raises RunError."""
        if not find_spec("distributed"):
            raise RunError(missing_extra("--scheduler", "distributed", "cluster"))
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"no Dask scheduler answers at {address}: {error}") from None
        self._tasks: set[Any] = set()
        self._receivers: list[threading.Thread] = []
        self._closing = threading.Event()
        if not self._client.nthreads():
            log.warning("The scheduler at %s has no workers yet", address)

    @property
    def width(self) -> int:
        try:
            return max(sum(self._client.nthreads().values()), 1)
        except (OSError, AttributeError):
            raise RunError("the scheduler is gone") from None

    def digests(self, paths: list[str]) -> Digests:
        """The checksums of these files, as the workers see them."""
        try:
            return dict(self._start(partial(digests_of, paths)).result())
        except Exception as error:  # noqa: BLE001 - the cluster may raise anything
            raise _failure(error) from None

    def submit(self, jobs: list[Job]) -> "Future[list[Outcome]]":
        from distributed import KilledWorker

        result: Future[list[Outcome]] = Future()
        queue, bag = f"vdsim-bag-{uuid4().hex}", jobs[0].bag

        def fetch(task: Any) -> None:
            try:
                if bag:
                    self._receive(queue, task, bag)
                result.set_result([] if self._closing.is_set() else task.result())
            except KilledWorker:
                error_text = "its Dask workers died"
                result.set_result([Outcome(job.index, "killed", error_text) for job in jobs])
            except BaseException as error:  # noqa: BLE001 - the cluster may raise anything
                result.set_exception(_failure(error))
            self._tasks.discard(task)

        task = self._start(partial(_run_on_worker, jobs, source_digest(), queue))
        self._tasks.add(task)
        if bag:
            receiver = threading.Thread(target=fetch, args=[task], daemon=True)
            receiver.start()
            self._receivers = [*filter(threading.Thread.is_alive, self._receivers), receiver]
        else:
            task.add_done_callback(fetch)
        return result

    def _start(self, work: Callable[[], object]) -> Any:
        # The work goes as bytes, so that the scheduler need not have our package.
        return self._client.submit(lambda packed: pickle.loads(packed)(), pickled(work), pure=False)

    def _receive(self, queue: str, task: Any, bag: Path) -> None:
        from distributed import Queue

        with closing(Queue(queue, self._client)) as pieces:
            while not self._closing.is_set():
                is_done, arrived = task.done(), pieces.get(batch=True)
                with writing_to(bag):
                    for name, piece in arrived:
                        if is_bag_file(name):
                            bag.mkdir(parents=True, exist_ok=True)
                            with (bag / name).open("ab") as stream:
                                stream.write(piece)
                        else:
                            remove_bag(bag)
                if is_done:
                    return
                if not arrived:
                    self._closing.wait(_RECEIVER_POLL_S)

    def close(self) -> None:
        self._closing.set()
        for receiver in self._receivers:
            receiver.join(_CONNECT_S)
        self._client.close()


def _failure(error: BaseException) -> RunError:
    cure = "; each worker needs vdsim_ros installed" * isinstance(error, ImportError)
    return RunError(f"the cluster failed: {str(error) or repr(error)}{cure}")
