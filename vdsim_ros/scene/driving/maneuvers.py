"""`maneuver:`, which drives a scene's first agent through a standard test or a table of inputs."""

from itertools import pairwise
from typing import Annotated, Any

from vdsim_ros.formats.schema import (
    AtKeyError,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Schema,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue

_Angle = Annotated[float, bounded(ge=-1.5, le=1.5)]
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
    """The inputs at one time. A table's first and last rows hold beyond its ends."""

    t: Number = key(0.0, "s", "The time of this row.")
    throttle: Number = key(0.0, "1", "The throttle, clamped to 0 to 1.")
    brake: Number = key(0.0, "1", "The brake, clamped to 0 to 1.")
    steer: Number = key(0.0, "rad", "The steering angle, positive to the left.")
    gear: Annotated[int, bounded(ge=-100, le=100)] = key(
        1, "1", "0 is neutral, and -1 reverse. It is held, never interpolated."
    )


class MuRow(Schema):
    """The road's friction at one time. It is linear between rows."""

    t: Number = key(..., "s", "The time of this row.")
    mu: Number = key(..., "1", "The friction, in place of the ground's.")


class Maneuver(Schema):
    """A standard test. Each type reads some of the keys, and has its own defaults for them."""

    type: Annotated[str, OneOf(*DEFAULTS)] = key(
        "constant_speed",
        "",
        "The test. If absent: `table` with `controls`, `path` if the agent has a path, else "
        "`constant_speed`.",
    )
    v: Annotated[float, bounded(ge=-1000, le=1000)] = key(
        20.0,
        "m/s",
        "The speed at the start, or that `accel_brake` reaches. If absent, the agent's own speed "
        "unless that is 0, else the type's.",
    )
    speed_hold: Annotated[str, OneOf("throttle", "exact")] = key(
        "exact", "", "VDSim's `throttle` never brakes, and settles below `v`. The type's if absent."
    )
    steer: _Angle = key(0.0, "rad", "The step's angle, or the sine's; the type's if absent.")
    at: NotNegative = key(0.0, "s", "When the step or the sine begins; 2 if absent.")
    brake: Fraction = key(0.0, "1", "The brake pedal while it brakes; the type's if absent.")
    radius: Annotated[float, bounded(ge=1, le=1e4)] = key(
        150.0, "m", "The radius of the skidpad's left turn."
    )
    frequency: Annotated[float, bounded(ge=0.01, le=100)] = key(0.7, "Hz", "The sine's frequency.")
    dwell: NotNegative = key(0.5, "s", "How long the sine rests at its second peak.")
    interpolation: Annotated[str, OneOf("zoh", "linear")] = key(
        "zoh", "", "Whether a table's inputs are held or interpolated between rows."
    )
    controls: tuple[ControlRow, ...] = key((), "", "A table's inputs, by rising time.")
    mu_profile: tuple[MuRow, ...] = key((), "", "A table's road friction, by rising time.")

    def check_keys(self) -> None:
        for name in ("controls", "mu_profile"):
            for before, after in pairwise(row.t for row in getattr(self, name)):
                if after < before:
                    problem = f"expected rows by rising t, found {after:g} after {before:g}"
                    raise AtKeyError(name, problem)

    @property
    def steering_ends(self) -> float:
        """The time at which a sine with dwell ends."""
        return self.at + 1 / self.frequency + self.dwell

    def written(self) -> dict[str, Any]:
        """The keys that its type reads."""
        keys = self.model_dump(mode="json")
        return {key: keys[key] for key in ("type", *DEFAULTS[self.type])}


def read_maneuver(
    entry: SourceValue, default_type: str, own_speed: float, report: Report
) -> Maneuver:
    """The maneuver with its type's defaults. The agent's `own_speed`, unless 0, is that of `v`."""
    keyed = entry.holding({"type": entry}) if entry.is_scalar else entry
    written = read_schema(Maneuver, keyed, report)
    kind = written.type if keyed.get("type") else "table" if keyed.get("controls") else default_type
    values: dict[str, Any] = DEFAULTS[kind] | {"type": kind}
    if own_speed > 0 and kind not in FROM_REST:
        values["v"] = own_speed
    for name in written.model_fields_set - {"type"}:
        if name in DEFAULTS[kind]:
            values[name] = getattr(written, name)
        else:
            report.no_effect(keyed.get(name), f"in a maneuver of type {kind}", warn=True)
    if values.get("v", 0) < 0 and kind != "table":
        raise keyed.error_at("v", f"expected a speed of at least 0, found {values['v']:g}")
    return Maneuver.model_validate(values)
