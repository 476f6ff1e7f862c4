"""The keys of `powertrain:`: an engine map and a gearbox."""

from typing import Annotated

from pydantic import Field, model_validator

from vdsim_ros.formats.schema import (
    ASCENDING,
    NO_BOOL,
    AtKeyError,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    at_least,
    bounded,
)


class EngineMap(Schema):
    """`torque_map` [N m] has a row for each throttle break, and a column for each rpm break."""

    idle_rpm: NotNegative = 800.0
    redline_rpm: Positive = 6500.0
    inertia: NotNegative = 0.25
    rpm_breaks: Annotated[tuple[NotNegative, ...], at_least(2), ASCENDING]
    throttle_breaks: Annotated[tuple[Fraction, ...], at_least(1), ASCENDING]
    torque_map: tuple[tuple[Number, ...], ...]

    @model_validator(mode="after")
    def _is_an_engine(self) -> "EngineMap":
        if self.redline_rpm <= self.idle_rpm:
            raise AtKeyError("redline_rpm", f"expected more than idle_rpm, {self.idle_rpm:g}")
        rows, columns = len(self.throttle_breaks), len(self.rpm_breaks)
        if (found := [len(row) for row in self.torque_map]) != [columns] * rows:
            raise AtKeyError(
                "torque_map",
                f"expected {rows} rows (throttle_breaks) of {columns} values (rpm_breaks), found "
                f"{len(found)} of {', '.join(map(str, sorted(set(found)))) or 0}",
            )
        return self


class Gearbox(Schema):
    """Ratios are engine turns per output turn, from first gear up."""

    gear_ratios: Annotated[tuple[Positive, ...], at_least(1)] = (3.5, 2.1, 1.4, 1.0, 0.8)
    reverse_ratio: Positive = 3.2
    final_drive: Positive = 4.1
    efficiency: Annotated[float, bounded(gt=0, le=1), NO_BOOL] = 0.92
    shift_time: NotNegative = 0.3


class Shift(Schema):
    """The built-in drivers shift a manual gearbox at the same engine speeds."""

    mode: Annotated[str, OneOf("manual", "auto_rpm", "auto")] = "manual"
    upshift_rpm: Positive = 5500.0
    downshift_rpm: NotNegative = 1800.0
    start_gear: Annotated[int, Field(ge=-1), NO_BOOL] = 1

    @model_validator(mode="after")
    def _has_a_band(self) -> "Shift":
        if self.downshift_rpm >= self.upshift_rpm:
            raise AtKeyError(
                "downshift_rpm", f"expected less than upshift_rpm, {self.upshift_rpm:g}"
            )
        return self


class Powertrain(Schema):
    """Takes the place of the flat motor torque."""

    engine: EngineMap
    gearbox: Gearbox = Gearbox.model_construct()
    shift: Shift = Shift.model_construct()

    @model_validator(mode="after")
    def _can_shift(self) -> "Powertrain":
        if self.shift.start_gear > (gears := len(self.gearbox.gear_ratios)):
            raise AtKeyError("shift.start_gear", f"expected one of the gearbox's {gears} gears")
        if self.shift.mode != "manual" and self.shift.upshift_rpm > self.engine.redline_rpm:
            redline = f"engine.redline_rpm, {self.engine.redline_rpm:g}"
            raise AtKeyError("shift.upshift_rpm", f"expected at most {redline}")
        return self
