"""Reads a campaign file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from vdsim_ros.batch.analysis.metrics import BUILT_IN
from vdsim_ros.batch.definition import expansion
from vdsim_ros.batch.definition.expansion import DEFAULT_SEED, Block, Overrides, Run
from vdsim_ros.batch.definition.keys import MOST_RUNS, CampaignFile, Threshold
from vdsim_ros.core.errors import suggestion
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.files.finder import Finder, is_file
from vdsim_ros.scene.files.plugins import Plugin, read_plugin
from vdsim_ros.scene.vdsim.experiments import AGENT_LISTS

_MOST_ENTRIES, _MOST_THRESHOLDS = 10_000, 100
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
    """Checks a campaign file's own keys, but not yet its bases. Raises SceneError."""
    report, file = Report(), document.file
    keys = read_schema(CampaignFile, document, report)
    report.no_effect(keys.render, "here: report.html has the pictures", warn=True)
    seed = DEFAULT_SEED if keys.seed is None else keys.seed
    if keys.runs:
        if keys.sweep:
            raise keys.sweep.error("cannot stand beside runs; make it an entry there")
        entries = keys.runs.elements(_MOST_ENTRIES)
        blocks = [expansion.read_block(entry, keys.base, seed, report) for entry in entries]
    elif keys.sweep:
        blocks = [expansion.read_sweep(keys.sweep, keys.base, report)]
    else:
        blocks = [expansion.single(keys.base)] if keys.base else []
    if not 0 < (count := sum(block.count for block in blocks)) <= MOST_RUNS:
        raise document.error_at("runs", f"expected 1 to {MOST_RUNS:,} runs, found {count:,}")
    name = keys.name or (file.stem if file else "campaign")
    shared = {key: entry for key in ("duration", "controller") if (entry := document.get(key))}
    metrics = _metrics(keys.metrics, Finder(file))
    expected = keys.expect.elements(_MOST_THRESHOLDS) if keys.expect else []
    thresholds = [read_schema(Threshold, entry, report) for entry in expected]
    for entry, threshold in zip(expected, thresholds, strict=True):
        if threshold.metric not in metrics:
            _require_built_in(entry.value["metric"], metrics)
    campaign = Campaign(
        name=name,
        file=file,
        blocks=tuple(blocks),
        fixed=shared | expansion.overrides_in(keys.fixed),
        seed=keys.seed if keys.runs else seed,
        by_number=not keys.runs,
        metrics=metrics,
        has_default_metrics=not keys.metrics,
        thresholds=tuple(thresholds),
        output=Path(keys.output or Path(keys.out or "results", file_stem(name))).expanduser(),
        parallel=keys.parallel or keys.jobs,
        bag=keys.bag,
        timeout_s=keys.timeout,
        warnings=tuple(report.warnings),
    )
    ids = [run.id for run in campaign.runs()] if thresholds else []
    for entry, threshold in zip(expected, thresholds, strict=True):
        if not any(fnmatchcase(run_id, threshold.runs) for run_id in ids):
            raise entry.error_at("runs", f"no run's id fits '{threshold.runs}'; --dry lists them")
    return campaign


def _require_built_in(entry: SourceValue, own: Metrics) -> None:
    if not entry.is_scalar or entry.text not in BUILT_IN:
        names = [*own, *BUILT_IN]
        hint = suggestion(entry.text, names) or f"; there are {', '.join(dict.fromkeys(names))}"
        raise entry.unknown(f"unknown metric {entry.describe()}{hint}")


def _metrics(entries: SourceValue | None, finder: Finder) -> Metrics:
    if entries is None:
        return dict.fromkeys(("peak_ay", "vmax", "dist"))
    metrics: Metrics = {}
    for entry in entries.elements():
        if not entry.is_map and not {":", "."} & set(entry.text):
            _require_built_in(entry, {})
            metrics[entry.text] = None
            continue
        for label, reference in entry.items().items() if entry.is_map else [("", entry)]:
            plugin = read_plugin(reference, finder)
            if (name := label or plugin.name) in (*metrics, *BUILT_IN, *OWN_COLUMNS):
                cure = f"give it another, as in {{my_{name}: '{reference.text}'}}"
                raise reference.error(f"the name '{name}' is taken; {cure}")
            metrics[name] = plugin
    return metrics
