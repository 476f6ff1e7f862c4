"""`maneuver:`, which drives a scene's first agent through a standard test or a table of inputs."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, model_validator

from vdsim_ros.formats.schema import (
    NO_BOOL,
    AtKeyError,
    NotNegative,
    Number,
    OneOf,
    Schema,
    bounded,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue

_Angle = Annotated[float, bounded(ge=-1.5, le=1.5), NO_BOOL]
# Each type's keys, with their defaults. The first five are VDSim's.
DEFAULTS: dict[str, dict[str, Any]] = {
    "constant_speed": {"v": 20.0, "speed_hold": "throttle"},
    "step_steer": {"v": 20.0, "steer": 0.03, "at": 2.0, "speed_hold": "throttle"},
    "accel": {},
    "brake": {"v": 25.0, "brake": 0.8},
    "path": {"v": 20.0, "speed_hold": "throttle"},
    "skidpad": {"v": 25.0, "radius": 150.0, "speed_hold": "exact"},
    "sine_with_dwell": {"v": 80 / 3.6, "steer": 0.05, "at": 2.0, "frequency": 0.7, "dwell": 0.5},
    "double_lane_change": {"v": 50 / 3.6},
    "accel_brake": {"v": 100 / 3.6, "brake": 1.0},
    "table": {"v": 0.0, "interpolation": "zoh", "controls": (), "mu_profile": ()},
}
FROM_REST = ("accel", "accel_brake")


class ControlRow(Schema):
    """The inputs from time `t` on."""

    t: Number = 0.0
    throttle: Number = 0.0
    brake: Number = 0.0
    steer: Number = 0.0
    gear: Annotated[int, Field(ge=-100, le=100), NO_BOOL] = 1


class MuRow(Schema):
    """The road's friction at time `t`."""

    t: Number
    mu: Number


class Maneuver(Schema):
    """Each type reads some of the keys. `v` is in m/s, and `at` is when the steering starts."""

    type: Annotated[str, OneOf(*DEFAULTS)] = "constant_speed"
    v: Annotated[float, bounded(ge=-1000, le=1000), NO_BOOL] = 20.0
    speed_hold: Annotated[str, OneOf("throttle", "exact")] = "exact"
    steer: _Angle = 0.0
    at: NotNegative = 0.0
    brake: Annotated[float, bounded(ge=0, le=1), NO_BOOL] = 0.0
    radius: Annotated[float, bounded(ge=1, le=1e4), NO_BOOL] = 150.0
    frequency: Annotated[float, bounded(ge=0.01, le=100), NO_BOOL] = 0.7
    dwell: NotNegative = 0.5
    interpolation: Annotated[str, OneOf("zoh", "linear")] = "zoh"
    controls: tuple[ControlRow, ...] = ()
    mu_profile: tuple[MuRow, ...] = ()

    @model_validator(mode="after")
    def _is_in_order(self) -> "Maneuver":
        for key in ("controls", "mu_profile"):
            for before, after in pairwise(row.t for row in getattr(self, key)):
                if after < before:
                    raise AtKeyError(
                        key, f"expected rows by rising t, found {after:g} after {before:g}"
                    )
        return self

    @property
    def steering_ends(self) -> float:
        """Of a sine with dwell."""
        return self.at + 1 / self.frequency + self.dwell

    def written(self) -> dict[str, Any]:
        """The keys that its type reads."""
        keys = self.model_dump(mode="json")
        return {key: keys[key] for key in ("type", *DEFAULTS[self.type])}


def read_maneuver(
    entry: SourceValue, default_type: str, own_speed: float, report: Report
) -> Maneuver:
    """`own_speed` is the agent's, which unless it is 0 stands in for a `v` that is not written."""
    keyed = entry.holding({"type": entry}) if entry.is_scalar else entry
    form = read_schema(Maneuver, keyed, report)
    kind = form.type if keyed.get("type") else "table" if keyed.get("controls") else default_type
    values: dict[str, Any] = DEFAULTS[kind] | {"type": kind}
    if own_speed > 0 and kind not in FROM_REST:
        values["v"] = own_speed
    for key in form.model_fields_set - {"type"}:
        if key in DEFAULTS[kind]:
            values[key] = getattr(form, key)
        else:
            report.no_effect(keyed.get(key), f"in a maneuver of type {kind}", warn=True)
    if values.get("v", 0) < 0 and kind != "table":
        raise keyed.error_at("v", f"expected a speed of at least 0, found {values['v']:g}")
    return Maneuver.model_validate(values)
