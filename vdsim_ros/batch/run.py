"""A headless run, and the files that it leaves."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import BODY, columns
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.scene.names import is_valid_name
from vdsim_ros.sim.simulation import Simulation

SUMMARY_FORMAT = 1
# Column, field of the state.
_SCALARS = {name: name for name in ("x", "y", "yaw", "vx", "vy")} | {
    "r": "yaw_rate",
    "ax": "ax",
    "ay": "ay",
    "steer": "steer_applied",
}
_PER_WHEEL = {"Fz": "Fz", "Fx": "Fx", "Fy": "Fy", "a": "slip_angle", "k": "slip_ratio"}
CSV_HEADER = ["t", *_SCALARS, *(f"{name}{w}" for name in _PER_WHEEL for w in range(4))]
# Six digits would merge neighbouring times of a long run.
_ROW_FORMAT = ",".join(["%.12g", *["%.6g"] * (len(CSV_HEADER) - 1)]) + "\n"
_ROWS_IN_MEMORY = 20_000


def run_to_files(
    sim: Simulation, steps: int, folder: Path, stop: StopRequest, on_progress: Callable[[int], None]
) -> dict[str, Any]:
    """Writes one CSV per agent, then `summary.json`, which it returns. A stop keeps both whole."""
    summary_file = folder / "summary.json"
    _remove_earlier_run(summary_file)
    files = [folder / f"{name}.csv" for name in sim.agents]
    for file in files:
        file.write_text(",".join(CSV_HEADER) + "\n", newline="")
    fields = columns(BODY)
    wanted = np.hstack([fields[name] for name in (*_SCALARS.values(), *_PER_WHEEL.values())])
    bodies = sim.bodies.view(np.float64).reshape(len(files), -1)
    chunk = np.empty((max(1, _ROWS_IN_MEMORY // len(files)), len(files), len(CSV_HEADER)))
    started = time.perf_counter()
    while sim.steps < steps and not stop:
        rows = chunk[: steps - sim.steps]
        for row in rows:
            sim.step()
            row[:, 0] = sim.time
            row[:, 1:] = bodies[:, wanted]
        for index, file in enumerate(files):
            with file.open("a", newline="") as stream:
                stream.writelines(_ROW_FORMAT % tuple(row) for row in rows[:, index].tolist())
        on_progress(sim.steps)
    summary = {
        "format": SUMMARY_FORMAT,
        "scene": sim.scene.id,
        "seed": sim.scene.seed,
        "completed": sim.steps >= steps,
        "sim_time": sim.time,
        "wall_time": time.perf_counter() - started,
        "state_hash": sim.state_hash(),
        "diverged": sim.diverged,
        "agents": {name: sim.metrics(name) for name in sim.agents},
        # Not an empty list, which would say that there were none.
        "contacts": None,
    }
    partial = summary_file.with_suffix(".partial")
    partial.write_text(json.dumps(summary, indent=2) + "\n")
    partial.replace(summary_file)
    return summary


def _remove_earlier_run(summary_file: Path) -> None:
    """Takes away the files that an earlier summary names, and no others."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        for name in filter(is_valid_name, json.loads(summary_file.read_text())["agents"]):
            summary_file.with_name(f"{name}.csv").unlink(missing_ok=True)
    summary_file.unlink(missing_ok=True)
