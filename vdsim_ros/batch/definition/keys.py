"""The keys of a campaign file, in both of VDSim's forms."""

from typing import Annotated, Any

from vdsim_ros.formats.schema import (
    NO_EFFECT,
    AtKeyError,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Raw,
    Schema,
    Seed,
    Text,
    bounded,
    key,
)
from vdsim_ros.scene.expectations import require_limits
from vdsim_ros.scene.files.plugins import ControllerEntry
from vdsim_ros.scene.vdsim.experiments import ExperimentFile

MOST_RUNS = 1_000_000
_Count = Annotated[int, bounded(ge=1, le=MOST_RUNS)]
_Base = Raw[str | ExperimentFile] | None
_Overrides = Raw[dict[str, Any]] | None
_BASE = "What the runs vary; the campaign's if absent."
PARAMETERS = {"normal": ("mean", "std"), "uniform": ("lo", "hi")}


class Distribution(Schema):
    """How a key is drawn. The draws are VDSim's own, and are not truncated."""

    dist: Annotated[str, OneOf(*PARAMETERS)] | None = key(None, "", "If absent, told by its keys.")
    mean: Number | None = key(None, "as the key", "The mean of a normal distribution.")
    std: NotNegative | None = key(None, "as the key", "Its standard deviation.")
    lo: Number | None = key(None, "as the key", "The lower end of a uniform distribution.")
    hi: Number | None = key(None, "as the key", "Its upper end.")

    @property
    def kind(self) -> str:
        return self.dist or ("uniform" if self.mean is None else "normal")

    def check_keys(self) -> None:
        rule = f"a {self.kind} distribution takes {' and '.join(PARAMETERS[self.kind])}"
        for name in ("mean", "std", "lo", "hi"):
            if (getattr(self, name) is None) == (is_needed := name in PARAMETERS[self.kind]):
                raise AtKeyError(name, f"missing; {rule}" if is_needed else rule)
        if self.lo is not None and self.hi is not None and self.hi < self.lo:
            raise AtKeyError("hi", f"expected at least lo, {self.lo:g}")


class Sweep(Schema):
    """A run for each combination of values."""

    base: _Base = key(None, "", _BASE)
    grid: Raw[dict[str, list[Any]]] | None = key(
        None, "", "A list of values for each dotted key. The last key varies fastest."
    )
    combinations: Raw[list[dict[str, Any]]] | None = key(
        None, "", "The overrides of each run, in place of `grid`.", alias="list"
    )
    repeat: _Count = key(1, "1", "The runs of each combination, each with its own noise.")


class MonteCarlo(Schema):
    """Runs with values that are drawn at random."""

    base: _Base = key(None, "", _BASE)
    n: _Count = key(..., "1", "The number of runs.")
    vary: Raw[dict[str, Distribution]] = key(..., "", "A distribution for each dotted key.")


class RunsEntry(Schema):
    """An entry of `runs`, which has exactly one of its first three keys."""

    scenario: _Base = key(None, "", "One run of this base.")
    sweep: Raw[Sweep] | None = key(None, "", "A run for each combination of values.")
    monte_carlo: Raw[MonteCarlo] | None = key(
        None, "", "Runs with values that are drawn at random."
    )
    fixed: _Overrides = key(None, "", "Overrides that win over the campaign's.", alias="set")


class Threshold(Schema):
    """What a metric must be for a run to pass. A metric without a value fails."""

    name: Text | None = key(None, "", "The test's name; made from the other keys if absent.")
    metric: Text = key(..., "", "A built-in metric, or one of yours under `metrics`.")
    min: Number | None = key(None, "as the metric", "The least value that passes.")
    max: Number | None = key(None, "as the metric", "The greatest value that passes.")
    runs: Text = key("*", "", "A pattern of the ids of the runs that it judges.")

    def check_keys(self) -> None:
        require_limits(self.min, self.max)


class CampaignFile(Schema):
    """Many headless runs: `runs`, or else a `base` with a `sweep`.

    A base is a file, an inline experiment, or a name that is looked up among `experiments/`,
    `scenes/` and then `maneuvers/`.
    """

    name: Text | None = key(None, "", "The campaign's name; the file's if absent.")
    runs: Raw[list[RunsEntry]] | None = key(None, "", "Single runs, sweeps and Monte Carlo draws.")
    base: _Base = key(None, "", "The base of `sweep`, and of the entries of `runs` that name none.")
    sweep: Raw[Sweep] | None = key(
        None, "", "In place of `runs`: one sweep, whose runs are numbered from `000`."
    )
    fixed: _Overrides = key(None, "", "Overrides for all runs, by dotted key.", alias="set")
    duration: Raw[Positive] | None = key(
        None, "s", "The length of every run; its base's if absent."
    )
    controller: Raw[str | ControllerEntry] | None = key(
        None, "", "Your own Python that drives in every run; its base's if absent."
    )
    seed: Seed | None = key(
        None,
        "1",
        "Seeds the draws; 1000 if absent. If it is given, or runs repeat or are numbered, each "
        "run's sensor noise gets a seed of its own from it.",
    )
    metrics: Raw[list[str | dict[str, str]]] | None = key(
        None,
        "",
        "Built-in ones, or yours as `module:name` or `{label: module:name}`. If absent: `peak_ay`,"
        " `vmax`, `dist` and the maneuver's own, or a factory's.",
    )
    expect: Raw[list[Threshold]] | None = key(
        None, "", "Thresholds on the metrics. A scene's own `expect` counts too."
    )
    output: Text | None = key(
        None, "", "The results' folder, from the working directory; `results/<name>` if absent."
    )
    out: Text | None = key(None, "", "Stands for an `output` of `<out>/<name>`.")
    parallel: _Count | None = key(None, "1", "The most workers; at most, and if absent, the cores.")
    jobs: _Count | None = key(None, "1", "Stands in for `parallel`.")
    bag: bool = key(False, "", "Whether each run records a bag.")
    timeout: Positive = key(60.0, "s", "A run hangs after so long on the wall clock with no step.")
    render: Raw[Any] | None = key(None, "", NO_EFFECT)
