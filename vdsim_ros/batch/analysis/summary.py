"""One row for each run of a campaign, with its verdicts; as summary.csv and as junit.xml."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from vdsim_ros.batch.definition.campaign import Campaign
from vdsim_ros.batch.definition.expansion import Run
from vdsim_ros.batch.folder import CampaignFolder, RunRecord
from vdsim_ros.formats.user_text import cell_text
from vdsim_ros.results.junit import junit_xml
from vdsim_ros.sim.expectations import Verdict, judge_metric

_NOT_RUN: RunRecord = {"status": "skipped", "error": "it has not been run", "metrics": {}}
_NOT_RUN |= {"notes": {}, "verdicts": [], "wall_s": 0.0}
_LONGEST_ERROR = 150
_DECIMALS, _DIGITS = 5, 6
# Enough to tell any two runs apart, and too few to show a float's own rounding.
_AXIS_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Row:
    """A run in the summary. The campaign's thresholds add `verdicts` only to a run that is ok."""

    run_id: str
    block: int
    axes: dict[str, Any]
    status: str
    error: str
    metrics: dict[str, float | None]
    note: str
    verdicts: list[Verdict]
    wall_s: float

    @property
    def is_ok(self) -> bool:
        return self.status == "ok"

    @property
    def has_passed(self) -> bool:
        return self.is_ok and all(verdict.passed for verdict in self.verdicts)

    @property
    def faults(self) -> str:
        """Why the run has not passed."""
        failed = (f"{v.name}, but {v.found}" for v in self.verdicts if not v.passed)
        return self.error or "; ".join(failed)


def rows_of(campaign: Campaign, folder: CampaignFolder) -> list[Row]:
    """A row for each run, in the order of the campaign."""
    return [_row(campaign, run, folder.record(run.id) or _NOT_RUN) for run in campaign.runs()]


def _row(campaign: Campaign, run: Run, record: RunRecord) -> Row:
    verdicts = [Verdict(run.id, *verdict) for verdict in record["verdicts"]]
    for limit in campaign.thresholds if record["status"] == "ok" else ():
        if fnmatchcase(run.id, limit.runs):
            value, why_none = record["metrics"][limit.metric], record["notes"].get(limit.metric)
            name, passed, found = judge_metric(limit.metric, value, limit.min, limit.max)
            found += f": {why_none}" if why_none else ""
            verdicts.append(Verdict(run.id, limit.name or name, passed, found))
    note = "; ".join(f"no {name}: {reason}" for name, reason in record["notes"].items())
    status, error, metrics, wall_s = (record[k] for k in ("status", "error", "metrics", "wall_s"))
    return Row(run.id, run.block, run.axes, status, error, metrics, note, verdicts, wall_s)


def cell(value: Any, digits: int = _DIGITS) -> str:
    """Harmless text, or a number to five decimals or to `digits` digits, whichever keeps more."""
    if value is None:
        return "nan"
    if type(value) in (int, float):
        is_small = type(value) is float and abs(value) < 10 ** (digits - _DECIMALS)
        return str(float(f"{value:.{digits}g}") if is_small else round(value, _DECIMALS))
    return cell_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def table_of(rows: Sequence[Row]) -> Iterator[list[str]]:
    """The heading, and then each row's cells."""
    axes = list(dict.fromkeys(key for row in rows for key in row.axes))
    metrics = list(dict.fromkeys(name for row in rows for name in row.metrics))
    judged = ["passed"] * any(row.verdicts for row in rows)
    yield ["run_id", "ok", *map(cell_text, (*axes, *metrics)), *judged, "note", "error"]
    for row in rows:
        cells = [cell(row.axes[key], _AXIS_DIGITS) if key in row.axes else "" for key in axes]
        cells += [cell(row.metrics[name]) if name in row.metrics else "" for name in metrics]
        cells += [str(int(row.has_passed))] * len(judged)
        error = cell_text(row.error)[:_LONGEST_ERROR]
        yield [row.run_id, str(int(row.is_ok)), *cells, cell_text(row.note), error]


def summary_junit(name: str, rows: Sequence[Row]) -> str:
    """Each run is a class, with a test that it completes and one for each threshold."""
    verdicts = []
    for row in rows:
        verdicts.append(Verdict(row.run_id, "completes", row.is_ok, row.error or row.note))
        verdicts += row.verdicts
    return junit_xml(name, verdicts, sum(row.wall_s for row in rows))
