"""A headless run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.results.recording import record_run
from vdsim_ros.sim.simulation import Simulation

_STEPS_PER_REPORT = 200


def run_to_files(
    sim: Simulation,
    folder: Path,
    bag: Path | None,
    stop: StopRequest,
    on_progress: Callable[[int], None],
    *,
    replace: bool,
) -> dict[str, Any]:
    """Runs to `t_end` and returns the summary. A stop keeps the files whole."""
    steps = sim.scene.timing.steps_to_reach(sim.scene.timing.t_end)
    with record_run(sim, folder, bag, replace=replace) as summary:
        while sim.steps < steps and not stop:
            sim.step()
            if sim.steps % _STEPS_PER_REPORT == 0:
                on_progress(sim.steps)
    return summary
