"""`vdsim-ros batch run`, and `check` of a campaign."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from vdsim_ros.batch.analysis.summary import Row, rows_of, summary_junit, table_of
from vdsim_ros.batch.definition.campaign import Campaign
from vdsim_ros.batch.definition.resolving import Resolver
from vdsim_ros.batch.execution.cluster import ClusterPool
from vdsim_ros.batch.execution.pools import LocalPool
from vdsim_ros.batch.execution.runner import Runner
from vdsim_ros.batch.folder import Folder
from vdsim_ros.batch.resuming import finished_runs
from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import RunError, missing_extra
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.formats.files import write_whole
from vdsim_ros.formats.user_text import csv_of
from vdsim_ros.results.earlier_run import JUNIT, REPORT, SUMMARY_CSV

log = logging.getLogger(__name__)

_MOST_PRINTED = 20
_LOG_PERIOD_S = 10.0


def checked(campaign: Campaign, *, runs_code: bool = True) -> Resolver:
    """Logs its warnings. Raises SceneError."""
    resolver = Resolver(campaign)
    resolver.check(runs_code=runs_code)
    for warning in resolver.warnings:
        log.warning("%s", warning)
    return resolver


def list_runs(campaign: Campaign, *, as_json: bool = False, runs_code: bool = True) -> None:
    """`--dry`."""
    warnings = list(checked(campaign, runs_code=runs_code).warnings)
    if as_json:
        runs = [{"run_id": run.id, "axes": run.axes, "seed": run.seed} for run in campaign.runs()]
        keys: dict[str, object] = {
            "file": str(campaign.file),
            "warnings": warnings,
            "kind": "campaign",
            "name": campaign.name,
        }
        keys |= {"output": str(campaign.output), "metrics": list(campaign.metrics), "runs": runs}
        print(json.dumps(keys, indent=1))
        return
    for run in campaign.runs():
        print(run.id, *(f"{key}={value!r}" for key, value in run.axes.items()), sep="  ")
    log.info("%d runs, into %s", len(campaign), campaign.output)


def run_campaign(
    campaign: Campaign,
    stop: StopRequest,
    scheduler: str,
    *,
    resume: bool,
    replace: bool,
    report: bool,
) -> None:
    """Raises RunError unless every run is ok and within its limits."""
    if report and not find_spec("matplotlib"):
        raise RunError(missing_extra("the report", "matplotlib", "plot") + ", or pass --no-report")
    began, resolver = (
        time.monotonic(),
        stop.unless_stopped(lambda: checked(campaign), must_run=True),
    )
    pool = ClusterPool(scheduler) if scheduler else LocalPool(campaign.parallel)
    with closing(pool), closing(Folder(campaign.output, resume=resume, replace=replace)) as folder:
        look = partial(finished_runs, campaign, resolver, folder, pool)
        finished = set() if replace else stop.unless_stopped(look, must_run=True)
        if finished:
            log.info("Keeping %d finished runs", len(finished))
        folder.begin(campaign, finished, resolver.inputs, report=report)
        with _progress(len(campaign), len(finished)) as on_done, closing(pool):
            Runner(campaign, resolver, folder, stop.__bool__, on_done).run(pool, finished)
        rows = rows_of(campaign, folder)
        write_whole(folder.path / SUMMARY_CSV, csv_of(table_of(rows)))
        write_whole(folder.path / JUNIT, summary_junit(campaign.name, rows))
        if report and not stop:
            from vdsim_ros.batch.analysis.report import report_html

            write_whole(folder.path / REPORT, report_html(campaign, rows, folder))
    _conclude(rows, campaign.output, time.monotonic() - began)


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[bool], None]]:
    """A bar on a terminal, and else a line now and then."""
    failed, next_line = 0, time.monotonic() + _LOG_PERIOD_S
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Running", total=total, completed=done)

        def on_done(is_ok: bool) -> None:
            nonlocal done, failed, next_line
            done, failed = done + 1, failed + (not is_ok)
            bar.update(
                task, completed=done, description="Running" + f", {failed} failed" * bool(failed)
            )
            if bar.disable and time.monotonic() >= next_line:
                next_line = time.monotonic() + _LOG_PERIOD_S
                log.info("%d of %d runs done, %d failed", done, total, failed)

        yield on_done


def _conclude(rows: Sequence[Row], folder: Path, seconds: float) -> None:
    if len(rows) <= _MOST_PRINTED:
        heading, *lines = table_of(rows)
        print_table(heading[:-1], (line[:-1] for line in lines))
    failures = [row for row in rows if not row.has_passed and row.status != "skipped"]
    for row in failures[:_MOST_PRINTED]:
        log.error("%s: %s", row.run_id, row.faults)
    noted = sum(bool(row.note) for row in rows)
    lacking = f", {noted} of them without some metric (see its note)" * bool(noted)
    ok = sum(row.is_ok for row in rows)
    print(f"{ok} of {len(rows)} runs ok{lacking}, in {seconds:.1f} s; results in {folder}")
    if left := sum(row.status == "skipped" for row in rows):
        raise RunError(f"stopped with {left} runs left; --resume goes on from here")
    if failures:
        raise RunError(f"{len(failures)} of {len(rows)} runs have failed")
