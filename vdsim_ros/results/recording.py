"""Records a run, headless or live, into its result files and its bag, and judges it."""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vdsim_ros.core.bodies import Floats, flat_rows
from vdsim_ros.core.errors import RunError
from vdsim_ros.formats.files import write_whole, writing_to
from vdsim_ros.results.csv_rows import BODY_COLUMNS, CSV_COLUMNS, CSV_HEADER, csv_text
from vdsim_ros.results.earlier_run import BAG, JUNIT, SUMMARY, make_room
from vdsim_ros.results.folders import LockedFolder, foreign_file
from vdsim_ros.results.junit import junit_xml
from vdsim_ros.results.worker import Worker
from vdsim_ros.sim.expectations import Verdict
from vdsim_ros.sim.simulation import Simulation

if TYPE_CHECKING:
    from vdsim_ros.topics.scene_topics import SceneTopics

log = logging.getLogger(__name__)

_SUMMARY_FORMAT = 1
_MOST_ROWS_IN_MEMORY = 20_000
_MOST_STEPS_IN_MEMORY = 1000


@contextmanager
def record_run(
    sim: Simulation,
    results: Path | None,
    bag: Path | None,
    topics: "SceneTopics | None" = None,
    *,
    replace: bool = False,
) -> Iterator[dict[str, Any]]:
    """Gives the summary, filled at the end. The files and the bag are closed even if one fails.

    Raises SceneError if a folder is not free.
    """
    summary: dict[str, Any] = {}
    with ExitStack() as stack:
        if results:
            folder = stack.enter_context(closing(LockedFolder(results, reuse=replace)))
            make_room(folder, sim.scene, bag)
            stack.enter_context(_ResultFiles(sim, folder).finishing(summary))
            if bag == results / BAG:
                folder.add_to_journal(BAG)
        if bag:
            # Imported here because its libraries would slow every start.
            from vdsim_ros.results.recorder import Recorder

            stack.enter_context(Recorder(sim, bag, topics))
        yield summary


class _ResultFiles:
    """Adds a row to each agent's CSV after every step. A failed write raises RunError."""

    def __init__(self, sim: Simulation, folder: LockedFolder) -> None:
        self._sim, self._lock, self._folder = sim, folder, folder.path
        # Every agent that has a file. One that a reset took away has no metrics.
        self._agents: dict[str, dict[str, float | None]] = {}
        self._follow_agents()
        self._writer = Worker(1)
        self._started = time.perf_counter()
        sim.observers.append(self._add_row)

    @contextmanager
    def finishing(self, summary: dict[str, Any]) -> Iterator[None]:
        """Ends the CSV files after the block, and then writes `junit.xml` and `summary.json`."""
        try:
            yield
        except Exception as error:
            # The first error is the one to tell.
            with suppress(RunError):
                self._finish(failure=str(error) or repr(error))
            raise
        summary.update(self._finish(failure=""))

    def _finish(self, failure: str) -> dict[str, Any]:
        sim = self._sim
        sim.observers.remove(self._add_row)
        self._flush()
        self._writer.close()
        wall_time, verdicts = time.perf_counter() - self._started, _final_verdicts(sim)
        verdicts += [Verdict("run", "has no error", False, failure)] if verdicts and failure else []
        summary = {
            "format": _SUMMARY_FORMAT,
            "scene": sim.scene.id,
            "seed": sim.scene.seed,
            "completed": _has_ended(sim),
            "error": failure or None,
            "sim_time": sim.time,
            "wall_time": wall_time,
            "state_hash": sim.state_hash(),
            "diverged": sim.diverged,
            "agents": self._agents
            | {name: sim.metrics(name) for name in (*sim.agents, *sim.departed)},
            "contacts": [event._asdict() for event in sim.contacts],
            "expect": [verdict._asdict() for verdict in verdicts],
        }
        for name, system in sim.systems.items():
            if (own := system.summary()) is not None:
                summary[name] = own
            for file, text in system.files().items():
                write_whole(self._new_file(file), text)
        if verdicts:
            write_whole(self._new_file(JUNIT), junit_xml(sim.scene.id, verdicts, wall_time))
        write_whole(self._new_file(SUMMARY), json.dumps(summary, indent=2) + "\n")
        self._lock.clear_journal()
        return summary

    def _new_file(self, name: str) -> Path:
        if lexists(file := self._folder / name):
            raise RunError(foreign_file(file))
        self._lock.add_to_journal(name)
        return file

    def _follow_agents(self) -> None:
        """Starts a file for each new agent. An agent that comes back goes on in its own."""
        sim = self._sim
        for name in sim.agents:
            if name not in self._agents:
                with writing_to(self._folder):
                    self._new_file(f"{name}.csv").write_bytes(CSV_HEADER)
                self._agents[name] = {}
        self._revision, self._bodies = sim.revision, flat_rows(sim.bodies)
        starts = np.array([*sim.rows], np.int64) * self._bodies.shape[1]
        self._columns = np.add.outer(starts, BODY_COLUMNS)
        self._files = [self._folder / f"{name}.csv" for name in sim.agents]
        steps = min(_MOST_STEPS_IN_MEMORY, -(-_MOST_ROWS_IN_MEMORY // max(len(self._files), 1)))
        self._chunk = np.empty((steps, len(self._files), len(CSV_COLUMNS)))
        self._filled = 0

    def _add_row(self, *, restored: bool) -> None:
        if restored:
            return
        if self._revision != self._sim.revision:
            self._flush()
            self._follow_agents()
        row = self._chunk[self._filled]
        row[:, 0], row[:, 1:] = self._sim.time, self._bodies.take(self._columns)
        self._filled += 1
        if self._filled == len(self._chunk):
            self._flush()

    def _flush(self) -> None:
        rows, self._filled = self._chunk[: self._filled].copy(), 0
        self._writer.submit(partial(self._append, self._files, rows))

    def _append(self, files: list[Path], rows: Floats) -> None:
        for index, file in enumerate(files):
            with writing_to(self._folder):
                whole_rows = file.stat().st_size
                try:
                    with file.open("ab") as stream:
                        stream.write(csv_text(rows[:, index]))
                except OSError:
                    # A number that a full disk has cut short would read as another.
                    os.truncate(file, whole_rows)
                    raise


def _has_ended(sim: Simulation) -> bool:
    """Whether the scene has a `t_end`, and the run has reached it."""
    timing = sim.scene.timing
    return timing.t_end > 0 and sim.steps >= timing.steps_to_reach(timing.t_end)


def _final_verdicts(sim: Simulation) -> list[Verdict]:
    """A run that broke off must not pass merely because nothing had gone wrong yet."""
    if not (verdicts := sim.verdicts()):
        return []
    verdicts += [Verdict(name, "stays finite", False, "diverged") for name in sim.diverged]
    if (t_end := sim.scene.timing.t_end) and not _has_ended(sim):
        verdicts.append(Verdict("run", f"lasts {t_end:g} s", False, f"stopped at {sim.time:g} s"))
    return verdicts


def require_success(sim: Simulation, *, stopped: bool = False) -> None:
    """Logs each verdict. Raises RunError if one failed, or if a car diverged.

    A run that was `stopped` by hand and expects nothing has not failed.
    """
    verdicts = _final_verdicts(sim)
    for verdict in verdicts:
        level, word = (logging.INFO, "passed") if verdict.passed else (logging.ERROR, "FAILED")
        log.log(level, "%s %s: %s (%s)", word, verdict.agent, verdict.name, verdict.found)
    if sim.diverged and (verdicts or not stopped):
        raise RunError(f"diverged: {', '.join(sim.diverged)}")
    if failed := sum(not verdict.passed for verdict in verdicts):
        raise RunError(f"{failed} of {len(verdicts)} expectations failed")
