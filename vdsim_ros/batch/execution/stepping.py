"""Steps one group of jobs, and measures each run."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from math import isfinite

import numpy as np

from vdsim_ros.batch.analysis.metrics import BUILT_IN
from vdsim_ros.batch.analysis.trace import COLUMNS, FROM_BODIES, NoValueError, Trace
from vdsim_ros.batch.execution.jobs import Job, Outcome, has_one_mu, needs_contacts, shared_ground
from vdsim_ros.core.bodies import Floats, flat_rows
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.results.csv_rows import CSV_COLUMNS, CSV_HEADER, csv_text
from vdsim_ros.scene.model import Scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.sim.plugins import called, described, imported
from vdsim_ros.sim.simulation import Simulation

_TRAIL_POINTS = 100
# Told how many steps are done, whenever the work has moved on.
OnProgress = Callable[[int], None]


def outcomes(jobs: list[Job], on_progress: OnProgress) -> Iterator[Outcome]:
    """Raises SceneError or RunError."""
    csv_text(np.zeros((0, len(CSV_COLUMNS))))
    began = time.perf_counter()
    runs = _together(jobs, on_progress) if len(jobs) > 1 else [_alone(jobs[0], on_progress)]
    for job, run in zip(jobs, runs, strict=True):
        yield replace(_finished(job, *run), wall_s=(time.perf_counter() - began) / len(jobs))
        on_progress(job.steps)


def _finished(job: Job, rows: Floats, totals: dict[str, float | None], outcome: Outcome) -> Outcome:
    if not job.scene.agents:
        return _measured(job, Trace(rows, job.scene, totals), outcome)
    rows = np.ascontiguousarray(rows)
    places = rows[np.isfinite(rows[:, 1]), 1:3]
    if len(places) < len(rows):
        outcome = replace(
            outcome, status="diverged", error=f"diverged at {rows[len(places), 0]:g} s"
        )
    if outcome.status == "ok":
        outcome = _measured(job, Trace(rows, job.scene, totals), outcome)
    picked = np.linspace(0, len(places) - 1, min(_TRAIL_POINTS, len(places))).astype(int)
    csv = CSV_HEADER + csv_text(rows[:, : len(CSV_COLUMNS)])
    return replace(outcome, csv=csv, trail=places[picked].round(3).tolist())


def trace_of(job: Job) -> Trace:
    """Of one run, in this process."""
    rows, totals, _ = _alone(job, lambda _: None)
    return Trace(rows, job.scene, totals)


_Run = tuple[Floats, dict[str, float | None], Outcome]


def _recorded(sim: Simulation, count: int, steps: int, on_progress: OnProgress) -> Floats:
    """The first `count` agents, by step, agent and column."""
    rows, revision = np.empty((steps, count, len(COLUMNS))), None
    rows[:, :, 0] = np.arange(1, steps + 1)[:, None] * sim.scene.timing.dt_ns / NS_PER_S
    cars = sim.scene.agents[:count]
    for done, row in enumerate(rows):
        on_progress(done)
        sim.step()
        # A controller may spawn or delete agents.
        if revision != sim.revision:
            revision = sim.revision
            if any(k not in sim.rows or sim.rows[k].id != car.id for k, car in enumerate(cars)):
                raise RunError(f"{cars[0].name} was removed at {sim.time:g} s")
            bodies = flat_rows(sim.bodies)[:count]
            errors = sim.system("routes").tracks["error"][:count]
        row[:, 1:-1], row[:, -1] = bodies[:, FROM_BODIES], errors
    return rows


def _alone(job: Job, on_progress: OnProgress) -> _Run:
    sim = Simulation(job.scene)
    sim.ray_sensors.compile()
    with ExitStack() as stack:
        if job.bag:
            from vdsim_ros.results.recorder import Recorder

            stack.enter_context(Recorder(sim, job.bag))
        rows = _recorded(sim, len(job.scene.agents[:1]), job.steps, on_progress)
    verdicts = [(f"{v.agent}: {v.name}", v.passed, v.found) for v in sim.verdicts()]
    outcome = Outcome(job.index, "ok", verdicts=verdicts)
    if sim.diverged:
        outcome = replace(outcome, status="diverged", error=f"diverged: {', '.join(sim.diverged)}")
    totals = sim.factory.counts() if job.scene.factory else {}
    if not job.scene.agents:
        return np.zeros((0, len(COLUMNS))), totals, outcome
    return rows[:, 0], totals | sim.metrics(job.scene.agents[0].id), outcome


def _together(jobs: list[Job], on_progress: OnProgress) -> Iterator[_Run]:
    for job in jobs:
        check_physics(job.scene)
    sim = Simulation(_shared_scene(jobs))
    rows = _recorded(sim, len(jobs), jobs[0].steps, on_progress)
    for number, job in enumerate(jobs):
        totals = sim.metrics(number)
        if not needs_contacts(job):
            del totals["contacts"]
        yield rows[:, number], totals, Outcome(job.index, "ok")


def _shared_scene(jobs: list[Job]) -> Scene:
    """Each car has a world of its own. No sensor's sample reaches it, so it carries none."""
    scenes = [job.scene for job in jobs]
    cars = tuple(
        replace(
            scene.agents[0],
            id=number,
            world=number,
            name=f"run{number}",
            sensors=(),
            road_mu=scene.ground.mu if has_one_mu(scene.ground) else None,
        )
        for number, scene in enumerate(scenes)
    )
    scene = replace(scenes[0], agents=cars, ground=shared_ground(scenes[0].ground))
    return scene if needs_contacts(jobs[0]) else replace(scene, obstacles=(), occupancy_map=None)


def _measured(job: Job, trace: Trace, outcome: Outcome) -> Outcome:
    values: dict[str, float | None] = dict.fromkeys(job.metrics)
    notes = {}
    for name, plugin in job.metrics.items():
        metric = imported(plugin) if plugin else BUILT_IN[name]
        try:
            with np.errstate(all="ignore"):
                found = called(metric, trace)
            if found is None or not isfinite(value := float(found)):
                raise NoValueError(f"it is {found}")
            values[name] = value
        except NoValueError as reason:
            notes[name] = str(reason)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it may be the user's code
            notes[name] = described(error)
    return replace(outcome, metrics=values, notes=notes)
