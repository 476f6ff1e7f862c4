"""`vdsim-ros run`, `up` and `realtime`: the commands that run a scene."""

import logging
import sys
import time
from dataclasses import replace as with_fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vdsim_ros.agents.car.model import with_lugre
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.results.folders import require_unused
from vdsim_ros.ros.launcher.plan import make_plan, output_folders, routing_for, scene_for
from vdsim_ros.ros.launcher.supervisor import supervise
from vdsim_ros.ros.options import Options, parse_options
from vdsim_ros.ros.packages import missing_ros
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.model import Scene
from vdsim_ros.topics.naming import check_names

if TYPE_CHECKING:
    from vdsim_ros.sim.simulation import Simulation

log = logging.getLogger(__name__)

# Long enough for a lap of the default scene.
_FALLBACK_DURATION_S = 40.0
_STEPS_PER_UPDATE = 200


def run_up(options: Options, stop: StopRequest, *, or_headless: bool) -> None:
    """Starts the nodes and supervises them, for `up`."""
    if or_headless and (problem := missing_ros()):
        scene = scene_for(options)
        if not scene.timing.t_end:
            scene = scene_for(with_fields(options, t_end=_FALLBACK_DURATION_S))
        log.warning("%s.\nRunning headless instead; `vdsim-ros realtime` serves UDP.", problem)
        out, bag = output_folders(options)
        run_headless(scene, out or Path("results", time.strftime("%Y%m%d-%H%M%S")), bag, stop)
        return
    plan = make_plan(options)
    for warning in plan.warnings:
        log.warning("%s", warning)
    for hint in plan.hints:
        log.info("%s", hint)
    supervise(plan, stop)


def run_realtime(
    texts: dict[str, str], extra_words: list[str], stop: StopRequest, **timing: float | None
) -> None:
    """Serves UDP, for `realtime`. `texts` holds the flags that are also launch arguments."""
    options = parse_options(texts)
    pacing: dict[str, Any] = {"time_scale": options.time_scale, "lockstep": options.lockstep}
    scene = load_scene(options.scene, strict=False, **pacing, **timing)
    if scene.mode == "api":
        problem = "'api' opens no UDP channels; set it to rt_comms, or use `vdsim-ros run`"
        raise SceneError(problem, str(scene.file), key="run.mode")
    for word in extra_words:
        flag, _, value = word.partition("=")
        if flag in ("--lugre", "--no-lugre"):
            scene = with_lugre(scene, enabled=flag == "--lugre" and _is_on(value))
        elif "lockstep" in word:
            raise SceneError(f"expected --lockstep, found '{word}'")
        else:
            log.warning("%s is ignored", word)
    routing = routing_for(scene, options)
    for warning in routing.warnings:
        log.warning("%s", warning)
    sim = _build(scene, stop, must_run=bool(scene.expect))
    from vdsim_ros.results.recording import require_success
    from vdsim_ros.sim.live.loop import LiveLoop
    from vdsim_ros.sim.live.realtime import serve

    serve(LiveLoop(sim, scale_is_given=options.time_scale is not None), routing, stop)
    require_success(sim, stopped=bool(stop))


def _is_on(text: str) -> bool:
    try:
        return text.lower() in ("", "on", "true") or float(text) > 0.5
    except ValueError:
        return False


def run_headless(
    scene: Scene, folder: Path, bag: Path | None, stop: StopRequest, *, replace: bool = False
) -> None:
    """Runs the scene to its end, for `run`. A stop leaves the files whole."""
    if not scene.timing.t_end:
        raise SceneError("the scene has no end; pass --duration", str(scene.file), key="sim.t_end")
    if bag:
        check_names(scene)
    if not replace:
        require_unused(folder, "name a new folder, or pass --replace")
    sim = _build(scene, stop, must_run=True)
    from rich.console import Console
    from rich.progress import Progress

    from vdsim_ros.results.recording import record_run, require_success

    steps = scene.timing.steps_to_reach(scene.timing.t_end)
    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with bar, record_run(sim, folder, bag, replace=replace) as summary:
        task = bar.add_task("Running", total=steps)
        while sim.steps < steps and not stop:
            sim.step()
            if sim.steps % _STEPS_PER_UPDATE == 0:
                bar.update(task, completed=sim.steps)
    if not bag and (folder / "bag").exists():
        log.warning("%s is from an earlier run, and stays", folder / "bag")
    _print_summary(sim, summary, folder)
    if not summary["completed"]:
        raise RunError(f"stopped at {sim.time:g} s; the files hold the run up to there")
    require_success(sim)


def _build(scene: Scene, stop: StopRequest, *, must_run: bool) -> "Simulation":
    def build() -> "Simulation":
        from vdsim_ros.sim.simulation import Simulation

        return Simulation(scene)

    sim = stop.unless_stopped(build, must_run=must_run)
    for warning in sim.warnings:
        log.warning("%s", warning)
    return sim


def _short(value: float | None) -> str:
    if value is None:
        return "-"
    # Anything smaller is a solver's residue, as across the line of a central crash.
    return f"{value:.2g}" if 1e-4 <= abs(value) < 0.1 else f"{value:.2f}"


def _print_summary(sim: "Simulation", summary: dict[str, Any], folder: Path) -> None:
    from vdsim_ros.cli.tables import print_table

    shown = ("dist", "vmax", "peak_ay", "cte_max", "lap_time")
    rows = [
        [name, *(_short(metrics[key]) for key in shown), str(metrics["contacts"])]
        for name, metrics in summary["agents"].items()
    ]
    if rows:
        print_table(["agent", *shown, "contacts"], rows)
    for system in sim.systems.values():
        for line in system.summary_lines(folder):
            print(line)
    simulated, wall = summary["sim_time"], summary["wall_time"]
    print(f"{simulated:.12g} s simulated in {wall:.2f} s; results in {folder}")
