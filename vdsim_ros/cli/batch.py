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
from vdsim_ros.batch.execution.jobs import Outcome
from vdsim_ros.batch.execution.runner import run_remaining
from vdsim_ros.batch.execution.sandbox import LocalPool
from vdsim_ros.batch.folder import CampaignFolder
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


def _checked(campaign: Campaign, *, runs_code: bool = True) -> Resolver:
    """Checks the campaign, and logs its warnings. Raises SceneError."""
    resolver = Resolver(campaign)
    resolver.check(runs_code=runs_code)
    for warning in resolver.warnings:
        log.warning("%s", warning)
    return resolver


def list_runs(campaign: Campaign, *, as_json: bool = False, runs_code: bool = True) -> None:
    """Checks the campaign and prints its runs, for `--dry` and for `check`."""
    warnings = list(_checked(campaign, runs_code=runs_code).warnings)
    if as_json:
        runs = [{"run_id": run.id, "axes": run.axes, "seed": run.seed} for run in campaign.runs()]
        about = {"file": str(campaign.file), "warnings": warnings, "kind": "campaign"}
        about |= {"name": campaign.name, "output": str(campaign.output)}
        print(json.dumps(about | {"metrics": list(campaign.metrics), "runs": runs}, indent=1))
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
    """Runs the campaign. Raises RunError unless every run is ok and within its limits."""
    if report and not find_spec("matplotlib"):
        raise RunError(missing_extra("the report", "matplotlib", "plot") + ", or pass --no-report")
    began, out = time.monotonic(), campaign.output
    resolver = stop.unless_stopped(lambda: _checked(campaign), must_run=True)
    pool = ClusterPool(scheduler) if scheduler else LocalPool(campaign.parallel)
    with closing(pool), closing(CampaignFolder(out, resume=resume, replace=replace)) as folder:
        if not replace:
            look = partial(finished_runs, resolver, folder, pool.digests)
            folder.kept = stop.unless_stopped(look, must_run=True)
        if folder.kept:
            log.info("Keeping %d finished runs", len(folder.kept))
        folder.begin(campaign, resolver.inputs, report=report)
        with _progress(len(campaign), len(folder.kept)) as on_done, closing(pool):
            run_remaining(resolver, folder, pool, stop, on_done)
        rows = rows_of(campaign, folder)
        write_whole(out / SUMMARY_CSV, csv_of(table_of(rows)))
        write_whole(out / JUNIT, summary_junit(campaign.name, rows))
        if report and not stop:
            from vdsim_ros.batch.analysis.report import report_html

            write_whole(out / REPORT, report_html(campaign, rows, folder))
    _conclude(rows, out, time.monotonic() - began)


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[Outcome], None]]:
    """Shows a progress bar on a terminal, and else a line now and then."""
    failed, next_line = 0, time.monotonic() + _LOG_PERIOD_S
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console, is_terminal = Console(stderr=True), sys.stderr.isatty()
    with Progress(*columns, console=console, transient=True, disable=not is_terminal) as bar:
        task = bar.add_task("Running", total=total, completed=done)

        def on_done(outcome: Outcome) -> None:
            nonlocal done, failed, next_line
            done, failed = done + 1, failed + (outcome.status != "ok")
            description = f"Running, {failed} failed" if failed else "Running"
            bar.update(task, completed=done, description=description)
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
