"""The program that steps jobs. Pickles come on its standard input, and go on its output."""

import io
import os
import pickle
import queue
import shutil
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NoReturn

from vdsim_ros.batch.execution.jobs import Job, JobUnpickler, user_code_of
from vdsim_ros.batch.execution.stepping import outcomes
from vdsim_ros.batch.execution.user_code import InputWatch
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import exit_now
from vdsim_ros.sim.plugins import described

_PROGRESS_S = 0.1


def _listen(source: IO[bytes], groups: "queue.Queue[bytes]", temporary: list[Path]) -> NoReturn:
    """Ends the process when its parent has gone, even in the middle of a run."""
    try:
        while True:
            groups.put(pickle.load(source))
    finally:
        for folder in temporary:
            shutil.rmtree(folder, ignore_errors=True)
        exit_now(0)


def main() -> NoReturn:
    """For each group it sends step counts, outcomes, and then None or what has gone wrong."""
    source, channel = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a user's controller prints or reads must not touch the pickles.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr
    groups: queue.Queue[bytes] = queue.Queue()
    temporary: list[Path] = []
    listener = threading.Thread(target=_listen, args=[source, groups, temporary], daemon=True)
    listener.start()
    watch, next_report = InputWatch(), 0.0

    def send(message: Any) -> None:
        try:
            pickle.dump(message, channel)
            channel.flush()
        except BrokenPipeError:
            # The parent has gone, and the listener ends the process.
            listener.join()

    def on_progress(steps: int) -> None:
        nonlocal next_report
        if (now := time.monotonic()) >= next_report or not steps:
            next_report = now + _PROGRESS_S
            send(steps)

    while True:
        try:
            jobs: list[Job] = JobUnpickler(io.BytesIO(groups.get())).load()
            temporary[:] = [job.bag for job in jobs if job.bag and job.bag_is_temporary]
            results = outcomes(jobs, on_progress)
            for job in jobs:
                with watch.watching(user_code_of(job.scene, job.metrics)) as inputs:
                    outcome = next(results)
                send(replace(outcome, inputs=inputs))
            send(None)
        except Exception as error:  # noqa: BLE001 - one run's fault must not end the others
            send(str(error) if isinstance(error, SceneError | RunError) else described(error))


if __name__ == "__main__":
    main()
