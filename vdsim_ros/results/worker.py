"""A thread that does jobs in order, behind a queue of fixed length."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

_IDLE_S = 0.2


class Worker:
    """A caller that gets too far ahead waits, so no job is dropped and memory stays bounded.

    After a job has raised, the rest are skipped, and each later call raises the same.
    """

    def __init__(self, most_waiting: int, when_idle: Callable[[], object] | None = None) -> None:
        """The thread calls `when_idle` whenever it has had no job for a while."""
        self._when_idle = when_idle
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue(most_waiting)
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        self._raise_error()
        self._jobs.put(job)

    def close(self, *, finish: bool = True) -> None:
        """Waits for every job; without `finish`, only for the one that is running."""
        with suppress(queue.Empty):
            while not finish:
                self._jobs.get_nowait()
        if self._thread.is_alive():
            self._jobs.put(None)
            self._thread.join()
        self._raise_error()

    def _raise_error(self) -> None:
        if self._error:
            raise self._error

    def _next_job(self) -> Callable[[], object] | None:
        try:
            return self._jobs.get(timeout=_IDLE_S if self._when_idle else None)
        except queue.Empty:
            return self._when_idle

    def _work(self) -> None:
        while job := self._next_job():
            try:
                if not self._error:
                    job()
            except Exception as error:  # noqa: BLE001
                self._error = error
