"""Steps one group of jobs, and measures each run."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import isfinite

import numpy as np

from vdsim_ros.batch.analysis.metrics import BUILT_IN
from vdsim_ros.batch.analysis.trace import COLUMNS, FROM_BODIES, NoValueError, Trace
from vdsim_ros.batch.execution.jobs import Job, Outcome, shared_ground
from vdsim_ros.core.bodies import Floats, flat_rows
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.results.csv_rows import CSV_COLUMNS, CSV_HEADER, csv_text
from vdsim_ros.results.recording import record_run
from vdsim_ros.scene.model import Scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.sim.plugins import called, described, imported
from vdsim_ros.sim.simulation import Simulation

_TRAIL_POINTS = 100
# Called with the number of steps done, whenever the work has moved on.
OnProgress = Callable[[int], None]
_Totals = dict[str, float | None]


def outcomes(jobs: list[Job], on_progress: OnProgress) -> Iterator[Outcome]:
    """The outcome of each job of a group, in order. Raises SceneError or RunError."""
    # Compiles the CSV kernel before the first step, from which the timeout counts.
    csv_text(np.zeros((0, len(CSV_COLUMNS))))
    began = time.perf_counter()
    sim, table, totals = _simulate(jobs, on_progress)
    verdicts = [(f"{v.agent}: {v.name}", v.passed, v.found) for v in sim.verdicts()]
    for number, job in enumerate(jobs):
        rows = np.ascontiguousarray(table[:, number])
        places = rows[np.isfinite(rows[:, 1]), 1:3]
        if len(places) < len(rows):
            outcome = Outcome(job.index, "diverged", f"diverged at {rows[len(places), 0]:g} s")
        elif len(jobs) == 1 and sim.diverged:
            outcome = Outcome(job.index, "diverged", f"diverged: {', '.join(sim.diverged)}")
        else:
            outcome = _measured(job, Trace(rows, job.scene, totals[number]))
        picked = np.linspace(0, len(places) - 1, min(_TRAIL_POINTS, len(places))).astype(int)
        trail = places[picked].round(3).tolist()
        csv = CSV_HEADER + csv_text(rows[:, : len(CSV_COLUMNS)]) if job.scene.agents else b""
        wall_s = (time.perf_counter() - began) / len(jobs)
        yield replace(outcome, verdicts=verdicts, trail=trail, csv=csv, wall_s=wall_s)
        on_progress(job.steps)


def trace_of(scene: Scene) -> Trace:
    """Runs a scene in this process."""
    _, table, totals = _simulate([Job(0, scene, {})], lambda _: None)
    return Trace(table[:, 0], scene, totals[0])


def _simulate(jobs: list[Job], on_progress: OnProgress) -> tuple[Simulation, Floats, list[_Totals]]:
    """The finished simulation, the rows by step, job and column, and each job's totals."""
    first, is_shared = jobs[0], len(jobs) > 1
    scene = _shared_scene(jobs) if is_shared else first.scene
    sim, cars = Simulation(scene), scene.agents[: len(jobs)]
    sim.ray_sensors.compile()
    with record_run(sim, None, first.bag):
        table = _recorded(sim, len(cars), first.steps, on_progress)
    of_factory = sim.factory.counts() if scene.factory else {}
    if not cars:
        return sim, np.zeros((0, 1, len(COLUMNS))), [of_factory]
    totals = [of_factory | sim.metrics(car.id) for car in cars]
    for own in totals if is_shared and not first.needs_contacts else ():
        del own["contacts"]
    return sim, table, totals


def _recorded(sim: Simulation, count: int, steps: int, on_progress: OnProgress) -> Floats:
    """Steps, and returns the rows of the first `count` agents by step, agent and column."""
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


def _shared_scene(jobs: list[Job]) -> Scene:
    """Each car has a world of its own. No sensor's sample reaches it, so it carries none."""
    scenes = [job.scene for job in jobs]
    for scene in scenes:
        check_physics(scene)
    cars = tuple(
        replace(
            scene.agents[0],
            id=number,
            world=number,
            name=f"run{number}",
            sensors=(),
            road_mu=scene.ground.mu if scene.ground.mu == scene.ground.mu_right else None,
        )
        for number, scene in enumerate(scenes)
    )
    scene = replace(scenes[0], agents=cars, ground=shared_ground(scenes[0].ground))
    return scene if jobs[0].needs_contacts else replace(scene, obstacles=(), occupancy_map=None)


def _measured(job: Job, trace: Trace) -> Outcome:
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
    return Outcome(job.index, "ok", metrics=values, notes=notes)
