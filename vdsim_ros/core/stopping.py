"""Turns SIGINT and SIGTERM into a flag, so that a loop ends between two of its passes."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from types import FrameType
from typing import NoReturn, TypeVar

from vdsim_ros.core.errors import RunError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_Result = TypeVar("_Result")


class StoppedError(Exception):
    """A signal came during start-up. End the process with `exit_now`."""


class StopRequest:
    """True once a signal has come. Creating one takes both signals over for good."""

    def __init__(self) -> None:
        self._requested = False
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle)
        # A launcher starts us with both blocked, so that none can come before the handlers.
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def __bool__(self) -> bool:
        return self._requested

    def _handle(self, _number: int, _frame: FrameType | None) -> None:
        self._requested = True

    def unless_stopped(self, work: Callable[[], _Result], *, must_run: bool = False) -> _Result:
        """Runs work that cannot be interrupted, such as compiling.

        Raises StoppedError, or RunError for a run that fails unless it takes place.
        """
        future: Future[_Result] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:  # noqa: BLE001
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([future], timeout=0.05).done:
            if self:
                raise RunError("stopped before the run began") if must_run else StoppedError
        return future.result()


def exit_now(status: int) -> NoReturn:
    """Skips the interpreter's teardown, which a compiler in another thread would not survive."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
