"""`vdsim-ros compare`."""

import logging
from contextlib import closing, nullcontext
from importlib.util import find_spec
from pathlib import Path

from vdsim_ros.batch.analysis.compare import MANEUVERS, Candidate, run_maneuvers
from vdsim_ros.batch.analysis.summary import cell
from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import RunError, SceneError, missing_extra, suggestion
from vdsim_ros.formats.files import write_whole
from vdsim_ros.formats.user_text import csv_of
from vdsim_ros.results.folders import LockedFolder

log = logging.getLogger(__name__)


def compare_vehicles(
    words: list[str],
    chosen: list[str],
    tire: str | None,
    level: str | None,
    out: Path | None,
    *,
    plot: bool,
) -> None:
    """As in VDSim, `--maneuvers` may be followed by several, which then arrive among `words`."""
    presets = [word for word in words if not (chosen and word in MANEUVERS)]
    maneuvers = [name for text in chosen for name in text.split(",")]
    maneuvers += [word for word in words if word not in presets]
    if unknown := [name for name in maneuvers if name not in MANEUVERS]:
        hint = suggestion(unknown[0], MANEUVERS) or f"; there are {', '.join(MANEUVERS)}"
        raise SceneError(f"unknown maneuver '{unknown[0]}'{hint}", key="--maneuvers")
    if not presets:
        raise SceneError("name at least one vehicle, such as sedan; `vdsim-ros catalog` lists them")
    if out and plot and not find_spec("matplotlib"):
        raise RunError(missing_extra("the picture", "matplotlib", "plot") + ", or pass --no-plot")
    cars = [Candidate(preset, tire, level) for preset in presets]
    with closing(LockedFolder(out)) if out else nullcontext():
        run_maneuvers(cars, [name for name in MANEUVERS if name in (maneuvers or MANEUVERS)])
        _report(cars, out, plot=plot)


def _report(cars: list[Candidate], out: Path | None, *, plot: bool) -> None:
    for warning in (warning for car in cars for warning in car.warnings):
        log.warning("%s", warning)
    columns = list(cars[0].results)
    rows = ([key, *(cell(car.results[key]) for car in cars)] for key in columns)
    print_table(["", *(car.name for car in cars)], rows)
    if not out:
        return
    lines = [list(map(cell, (car.name, *car.results.values()))) for car in cars]
    write_whole(out / "compare.csv", csv_of([["vehicle", *columns], *lines]))
    if plot:
        from vdsim_ros.batch.analysis.plots import comparison_png

        write_whole(out / "compare.png", comparison_png(cars))
    log.info("Wrote %s", ", ".join(map(str, sorted(out.glob("compare.*")))))
