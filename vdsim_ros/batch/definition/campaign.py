"""Reads a campaign file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from vdsim_ros.batch.analysis.metrics import BUILT_IN
from vdsim_ros.batch.definition import expansion
from vdsim_ros.batch.definition.expansion import DEFAULT_SEED, Block, Overrides, Run
from vdsim_ros.batch.definition.keys import (
    MOST_ENTRIES,
    MOST_RUNS,
    MOST_THRESHOLDS,
    CampaignFile,
    Threshold,
)
from vdsim_ros.core.errors import suggestion
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.files.finder import Finder, is_file
from vdsim_ros.scene.files.plugins import Plugin, read_plugin
from vdsim_ros.scene.vdsim.experiments import AGENT_LISTS

CAMPAIGN_KEYS = {"runs", "base", "sweep", "metrics", "output"}
# The columns of summary.csv that are no metric.
OWN_COLUMNS = ("run_id", "ok", "passed", "note", "error")
# By name: the user's function, or None for one of ours.
Metrics = dict[str, Plugin | None]


@dataclass(frozen=True)
class Campaign:
    """With `has_default_metrics`, each run also gets those of its maneuver."""

    name: str
    file: Path | None
    blocks: tuple[Block, ...]
    fixed: Overrides
    seed: int | None
    by_number: bool
    metrics: Metrics
    has_default_metrics: bool
    thresholds: tuple[Threshold, ...]
    output: Path
    parallel: int | None
    bag: bool
    timeout_s: float
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return sum(block.count for block in self.blocks)

    def runs(self) -> Iterator[Run]:
        return expansion.expand(self.blocks, self.seed, by_number=self.by_number)


def is_campaign(document: SourceValue) -> bool:
    """A list under `run` is a slip for `runs`, and a scene may keep an anchor under `base`."""
    keys = document.value if document.is_map else {}
    if keys.keys() & {*AGENT_LISTS, "factory", "maneuver"} and not keys.keys() & {"runs", "sweep"}:
        return False
    return bool(keys.keys() & CAMPAIGN_KEYS) or ("run" in keys and keys["run"].is_list)


def load_campaign(name: str) -> Campaign:
    """An experiment, a scene or a maneuver table counts as a campaign of one run."""
    path = Path(name).expanduser().absolute()
    if is_file(path):
        document = read_yaml(path)
        if not document.is_map or is_campaign(document):
            return read_campaign(document)
    run = SourceValue({"scenario": SourceValue(name, text=name)})
    campaign = read_campaign(SourceValue({"runs": SourceValue([run])}))
    label = campaign.blocks[0].label
    return replace(campaign, name=label, output=Path("results", file_stem(label)))


def read_campaign(document: SourceValue) -> Campaign:
    """Raises SceneError."""
    report, file = Report(), document.file
    keys = read_schema(CampaignFile, document, report)
    report.no_effect(keys.render, "here: report.html has the pictures", warn=True)
    seed = DEFAULT_SEED if keys.seed is None else keys.seed
    if keys.runs:
        if keys.sweep:
            raise keys.sweep.error("cannot stand beside runs; make it an entry there")
        blocks = [
            expansion.read_block(e, keys.base, seed, report)
            for e in keys.runs.elements(MOST_ENTRIES)
        ]
    elif keys.sweep:
        blocks = [expansion.read_sweep(keys.sweep, keys.base, report)]
    else:
        blocks = [expansion.single(keys.base)] if keys.base else []
    if not 0 < (count := sum(block.count for block in blocks)) <= MOST_RUNS:
        raise document.error_at("runs", f"expected 1 to {MOST_RUNS:,} runs, found {count:,}")
    name = keys.name or (file.stem if file else "campaign")
    shared = {key: entry for key in ("duration", "controller") if (entry := document.get(key))}
    metrics = _metrics(keys.metrics, Finder(file))
    judged = [
        (entry, read_schema(Threshold, entry, report))
        for entry in (keys.expect.elements(MOST_THRESHOLDS) if keys.expect else ())
    ]
    for entry, threshold in judged:
        if threshold.metric not in metrics:
            _known(entry.value["metric"], metrics)
    campaign = Campaign(
        name=name,
        file=file,
        blocks=tuple(blocks),
        fixed=shared | expansion.overrides_in(keys.fixed),
        seed=keys.seed if keys.runs else seed,
        by_number=not keys.runs,
        metrics=metrics,
        has_default_metrics=not keys.metrics,
        thresholds=tuple(threshold for _, threshold in judged),
        output=Path(keys.output or Path(keys.out or "results", file_stem(name))).expanduser(),
        parallel=keys.parallel or keys.jobs,
        bag=keys.bag,
        timeout_s=keys.timeout,
        warnings=tuple(report.warnings),
    )
    unmet, runs = (
        {threshold.runs: entry for entry, threshold in reversed(judged)},
        iter(campaign.runs()),
    )
    while unmet and (run := next(runs, None)):
        unmet = {pattern: e for pattern, e in unmet.items() if not fnmatchcase(run.id, pattern)}
    for pattern, entry in reversed(unmet.items()):
        raise entry.error_at("runs", f"no run's id fits '{pattern}'; --dry lists them")
    return campaign


def _known(entry: SourceValue, own: Metrics) -> str:
    if not entry.is_scalar or entry.text not in BUILT_IN:
        names = [*own, *BUILT_IN]
        hint = suggestion(entry.text, names) or f"; there are {', '.join(dict.fromkeys(names))}"
        raise entry.unknown(f"unknown metric {entry.describe()}{hint}")
    return entry.text


def _metrics(entries: SourceValue | None, finder: Finder) -> Metrics:
    if entries is None:
        return dict.fromkeys(("peak_ay", "vmax", "dist"))
    metrics: Metrics = {}
    for entry in entries.elements():
        if not entry.is_map and not {":", "."} & set(entry.text):
            metrics[_known(entry, {})] = None
            continue
        for label, reference in entry.items().items() if entry.is_map else [("", entry)]:
            plugin = read_plugin(reference, finder)
            if (name := label or plugin.name) in (*metrics, *BUILT_IN, *OWN_COLUMNS):
                cure = f"give it another, as in {{my_{name}: '{reference.text}'}}"
                raise reference.error(f"the name '{name}' is taken; {cure}")
            metrics[name] = plugin
    return metrics
