"""The program that steps jobs. Pickles come on its standard input, and go on its output."""

import os
import pickle
import queue
import sys
import threading
import time
from typing import IO, Any, NoReturn

from vdsim_ros.batch.stepping import outcomes
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import exit_now
from vdsim_ros.sim.plugins import described

_PROGRESS_S = 0.1


def _listen(source: IO[bytes], groups: "queue.Queue[bytes]") -> NoReturn:
    """Ends the process when its parent has gone, even in the middle of a run."""
    try:
        while True:
            groups.put(pickle.load(source))
    finally:
        exit_now(0)


def main() -> NoReturn:
    """For each group it sends step counts, outcomes, and then None or what has gone wrong."""
    source, channel = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a user's controller prints or reads must not touch the pickles.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr
    groups: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=[source, groups], daemon=True).start()
    next_word = 0.0

    def send(message: Any) -> None:
        pickle.dump(message, channel)
        channel.flush()

    def on_progress(steps: int) -> None:
        nonlocal next_word
        if (now := time.monotonic()) >= next_word or not steps:
            next_word = now + _PROGRESS_S
            send(steps)

    while True:
        try:
            for outcome in outcomes(pickle.loads(groups.get()), on_progress):
                send(outcome)
            send(None)
        except BrokenPipeError:
            exit_now(0)
        except Exception as error:  # noqa: BLE001 - one run's fault must not end the others
            send(str(error) if isinstance(error, SceneError | RunError) else described(error))


if __name__ == "__main__":
    main()
