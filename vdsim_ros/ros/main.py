"""Starts a node by name: `python -m vdsim_ros.ros.main sim --ros-args ...`.

It imports little, so that the signal handlers are in place before anything slow.
"""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import STOP_SIGNALS, StoppedError, StopRequest, exit_now
from vdsim_ros.ros.startup import end_with_launcher

_MODULES = {
    "sim": "ros.nodes.sim_node",
    "vds1_bridge": "ros.nodes.bridge",
    "nmea_bridge": "ros.nodes.bridge",
    "view": "view.node",
}


def main(name: str, arguments: list[str]) -> NoReturn:
    """Exits with 0 when done or stopped, 1 when the run failed, and 2 on bad input."""
    end_with_launcher()
    if name == "rviz":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        os.execvp("rviz2", ["rviz2", *arguments])
    stop = StopRequest()
    # Otherwise a frozen reader would block the sender.
    os.environ.setdefault("RMW_FASTRTPS_PUBLICATION_MODE", "ASYNCHRONOUS")
    # The nodes multiply no large matrices, and idle BLAS threads spin at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage.
    gc.set_threshold(50_000)
    try:
        importlib.import_module(f"vdsim_ros.{_MODULES[name]}").run(name, arguments, stop)
    except StoppedError:
        pass
    except (SceneError, RunError) as error:
        print(f"[{name}] ERROR: {error}", file=sys.stderr)
        exit_now(2 if isinstance(error, SceneError) else 1)
    exit_now(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
