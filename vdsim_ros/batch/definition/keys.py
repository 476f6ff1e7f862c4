"""The keys of a campaign file, in both of VDSim's forms."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from vdsim_ros.formats.schema import (
    NO_BOOL,
    AtKeyError,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Raw,
    Schema,
    Seed,
    Text,
)
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.expectations import require_limits

MOST_RUNS = 1_000_000
MOST_ENTRIES, MOST_THRESHOLDS, MOST_OVERRIDES = 10_000, 100, 1_000
_Count = Annotated[int, Field(ge=1, le=MOST_RUNS), NO_BOOL]
_Optional = Annotated[SourceValue | None, Raw(Any)]
_Required = Annotated[SourceValue, Raw(Any)]
_PARAMETERS = {"normal": ("mean", "std"), "uniform": ("lo", "hi")}


class Distribution(Schema):
    """Without `dist`, its other keys say which it is."""

    dist: Annotated[str, OneOf(*_PARAMETERS)] | None = None
    mean: Number | None = None
    std: NotNegative | None = None
    lo: Number | None = None
    hi: Number | None = None

    @property
    def kind(self) -> str:
        return self.dist or ("uniform" if self.mean is None else "normal")

    @model_validator(mode="after")
    def _is_whole(self) -> "Distribution":
        rule = f"a {self.kind} distribution takes {' and '.join(_PARAMETERS[self.kind])}"
        for key in ("mean", "std", "lo", "hi"):
            if (getattr(self, key) is None) == (is_needed := key in _PARAMETERS[self.kind]):
                raise AtKeyError(key, f"missing; {rule}" if is_needed else rule)
        if self.lo is not None and self.hi is not None and self.hi < self.lo:
            raise AtKeyError("hi", f"expected at least lo, {self.lo:g}")
        return self


class Sweep(Schema):
    """The product of the axes in `grid`, or the combinations in `list`."""

    base: _Optional = None
    grid: _Optional = None
    combinations: Annotated[SourceValue | None, Raw(Any), Field(alias="list")] = None
    repeat: _Count = 1


class MonteCarlo(Schema):
    """`vary` has a distribution for each key."""

    base: _Optional = None
    n: _Count
    vary: _Required


class RunsEntry(Schema):
    """One of its first three keys. `set` holds overrides for all of its runs."""

    scenario: _Optional = None
    sweep: _Optional = None
    monte_carlo: _Optional = None
    fixed: Annotated[SourceValue | None, Raw(Any), Field(alias="set")] = None


class Threshold(Schema):
    """What a metric must be, in the runs whose ids fit the pattern `runs`."""

    name: Text | None = None
    metric: Text
    min: Number | None = None
    max: Number | None = None
    runs: Text = "*"

    @model_validator(mode="after")
    def _has_a_limit(self) -> "Threshold":
        require_limits(self.min, self.max)
        return self


class CampaignFile(Schema):
    """`runs`, or else `base` with a `sweep`."""

    name: Text | None = None
    runs: _Optional = None
    base: _Optional = None
    sweep: _Optional = None
    fixed: Annotated[SourceValue | None, Raw(Any), Field(alias="set")] = None
    duration: _Optional = None
    controller: _Optional = None
    seed: Seed | None = None
    metrics: _Optional = None
    expect: _Optional = None
    output: Text | None = None
    out: Text | None = None
    parallel: _Count | None = None
    jobs: _Count | None = None
    bag: bool = False
    timeout: Positive = 60.0
    render: _Optional = None
