"""`expect:`, the conditions under which a run passes."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.names import is_one_line
from vdsim_ros.formats.schema import (
    AtKeyError,
    Number,
    OneOf,
    Pair,
    Positive,
    Schema,
    Text,
    key,
    read_schema,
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
    """A condition for a run to pass: a `metric` within inclusive limits, or a place to `reach`."""

    name: Text | None = key(None, "", "The test's name; made from the other keys if absent.")
    agent: Text | None = key(None, "", "An agent's id or name; each agent if absent.")
    metric: Annotated[str, OneOf(*METRICS, *FACTORY_METRICS)] | None = key(
        None, "", "Judged at the end of the run. A metric that has no value fails."
    )
    min: Number | None = key(None, "as the metric", "The least value that passes.")
    max: Number | None = key(None, "as the metric", "The greatest value that passes.")
    touching: Text | None = key(
        None, "", "Counts `contacts` only with this agent, obstacle of the scene, or `map`."
    )
    reach: Pair[Number] | None = key(None, "m", "The x and y for the centre of gravity to reach.")
    radius: Positive | None = key(None, "m", "How near to `reach` it must come; 1 if absent.")
    by: Positive | None = key(None, "s", "The simulation time by which it must; any if absent.")

    def check_keys(self) -> None:
        if (self.metric is None) == (self.reach is None):
            raise ValueError("expected either 'metric' or 'reach'")
        other = "reach" if self.metric else "metric"
        for name in _KEYS[other]:
            if getattr(self, name) is not None:
                raise AtKeyError(name, f"belongs to an expectation with '{other}'")
        if self.metric:
            require_limits(self.min, self.max)
        if self.touching is not None and self.metric != "contacts":
            raise AtKeyError("touching", "belongs to 'metric: contacts'")
        if self.name is not None and not is_one_line(self.name):
            raise AtKeyError("name", "expected text on one line")


def require_limits(low: float | None, high: float | None) -> None:
    """Raises AtKeyError unless a schema's `min` and `max` make a range."""
    if low is None and high is None:
        raise AtKeyError("max", "missing; a metric needs 'min', 'max' or both")
    if low is not None and high is not None and high < low:
        raise AtKeyError("max", f"expected at least min, {low:g}")


def read_expectations(
    entries: SourceValue | None,
    agent_names: dict[str, str],
    shape_names: Sequence[str],
    *,
    has_factory: bool,
) -> tuple[Expectation, ...]:
    """The scene's `expect`. `agent_names` is by id and by name. Raises SceneError."""
    expectations, touchable = [], Counter([*shape_names, *agent_names])
    for entry in entries.elements() if entries else ():
        keys = read_schema(Expectation, entry, Report())
        if keys.metric in FACTORY_METRICS and (keys.agent or not has_factory):
            problem = "is of a whole factory; it needs 'factory:', and no agent"
            raise entry.error_at("metric", problem)
        if keys.metric not in FACTORY_METRICS and not agent_names:
            raise entry.error("is about an agent, and the scene has none")
        for role, known in (("agent", agent_names), ("touching", touchable)):
            if (name := getattr(keys, role)) is not None and name not in known:
                kind = "agent" if role == "agent" else "agent, obstacle or occupancy map"
                raise entry.error_at(role, f"no {kind} is called '{name}'{suggestion(name, known)}")
        agent, other = agent_names.get(keys.agent or ""), keys.touching
        if other is not None and touchable[other] > 1:
            raise entry.error_at("touching", f"two things are called '{other}'; rename one")
        other = agent_names.get(other or "", other)
        if agent and other == agent:
            raise entry.error_at("touching", "an agent cannot touch itself")
        expectations.append(keys.model_copy(update={"agent": agent, "touching": other}))
    return tuple(expectations)
