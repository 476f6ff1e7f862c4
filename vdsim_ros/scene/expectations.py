"""`expect:`, the conditions under which a run passes."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from pydantic import model_validator

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.names import is_one_line
from vdsim_ros.formats.schema import (
    AtKeyError,
    Number,
    OneOf,
    Positive,
    Schema,
    Text,
    read_schema,
    sized,
)
from vdsim_ros.formats.source_value import Report, SourceValue

METRICS = (
    *("dist", "vmax", "peak_ay", "max_Fz", "rms_slip", "cte_rms", "cte_max"),
    *("lap_time", "best_lap_time", "laps", "contacts", "goals_reached"),
)
FACTORY_METRICS = (
    *("orders_issued", "entered_line", "delivered", "contact_checks", "amr_contacts"),
    *("read_failures", "arm_contacts", "cargo_lost", "mean_lead_time"),
    *("orders_open", "oldest_open_age", "blocked"),
)
MAP_WALLS = "map"
_KEYS = {"metric": ("min", "max", "touching"), "reach": ("radius", "by")}


class Expectation(Schema):
    """A `metric` within `min` and `max`, or a place to `reach`. Without `agent`, for all."""

    name: Text | None = None
    agent: Text | None = None
    metric: Annotated[str, OneOf(*METRICS, *FACTORY_METRICS)] | None = None
    min: Number | None = None
    max: Number | None = None
    touching: Text | None = None
    reach: Annotated[tuple[Number, ...], sized(2)] | None = None
    radius: Positive | None = None
    by: Positive | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "Expectation":
        if (self.metric is None) == (self.reach is None):
            raise ValueError("expected either 'metric' or 'reach'")
        other = "reach" if self.metric else "metric"
        for key in _KEYS[other]:
            if getattr(self, key) is not None:
                raise AtKeyError(key, f"belongs to an expectation with '{other}'")
        if self.metric:
            require_limits(self.min, self.max)
        if self.touching is not None and self.metric != "contacts":
            raise AtKeyError("touching", "belongs to 'metric: contacts'")
        if self.name is not None and not is_one_line(self.name):
            raise AtKeyError("name", "expected text on one line")
        return self


def require_limits(low: float | None, high: float | None) -> None:
    """For the validator of a form with `min` and `max`."""
    if low is None and high is None:
        raise AtKeyError("max", "missing; a metric needs 'min', 'max' or both")
    if low is not None and high is not None and high < low:
        raise AtKeyError("max", f"expected at least min, {low:g}")


def read_expectations(
    entries: SourceValue,
    agent_names: dict[str, str],
    shape_names: Sequence[str],
    *,
    has_factory: bool,
) -> tuple[Expectation, ...]:
    """`agent_names` is by id and by name. Raises SceneError."""
    expectations, touchable = [], Counter([*shape_names, *agent_names])
    for entry in entries.elements():
        form = read_schema(Expectation, entry, Report())
        if form.metric in FACTORY_METRICS and (form.agent or not has_factory):
            raise entry.error_at(
                "metric", "is of a whole factory; it needs 'factory:', and no agent"
            )
        if form.metric not in FACTORY_METRICS and not agent_names:
            raise entry.error("is about an agent, and the scene has none")
        for key, known in (("agent", agent_names), ("touching", touchable)):
            if (name := getattr(form, key)) is not None and name not in known:
                kind = "agent" if key == "agent" else "agent, obstacle or occupancy map"
                raise entry.error_at(key, f"no {kind} is called '{name}'{suggestion(name, known)}")
        agent, other = agent_names.get(form.agent or ""), form.touching
        if other is not None and touchable[other] > 1:
            raise entry.error_at("touching", f"two things are called '{other}'; rename one")
        other = agent_names.get(other or "", other)
        if agent and other == agent:
            raise entry.error_at("touching", "an agent cannot touch itself")
        expectations.append(form.model_copy(update={"agent": agent, "touching": other}))
    return tuple(expectations)
