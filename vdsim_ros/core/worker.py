"""A thread that does jobs in order, behind a queue of fixed length."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress


class Worker:
    """A caller that gets too far ahead waits, so no job is dropped and memory stays bounded.

    After a job has raised, the rest are skipped, and each later call raises the same.
    """

    def __init__(self, most_waiting: int) -> None:
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue(most_waiting)
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        self._raise_error()
        self._jobs.put(job)

    def close(self, *, finish: bool = True) -> None:
        """Waits for every job; without `finish`, only for the one in hand."""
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

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                if not self._error:
                    job()
            except Exception as error:  # noqa: BLE001
                self._error = error
