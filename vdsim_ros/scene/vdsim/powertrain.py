"""The keys of `powertrain:`: an engine map and a gearbox."""

from typing import Annotated

from vdsim_ros.formats.schema import (
    ASCENDING,
    AtKeyError,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    at_least,
    bounded,
    key,
)


class EngineMap(Schema):
    """An engine's torque over its speed and its throttle; bilinear, and held at the edges."""

    idle_rpm: NotNegative = key(
        800.0,
        "rpm",
        "From below this speed, the clutch slips and passes no braking, until the gearbox meets "
        "the engine, which full throttle holds at half the redline.",
    )
    redline_rpm: Positive = key(6500.0, "rpm", "The fuel is cut within 2 % above this speed.")
    inertia: NotNegative = key(0.25, "kg m^2", "The engine's rotating inertia.")
    rpm_breaks: Annotated[tuple[NotNegative, ...], at_least(2), ASCENDING] = key(
        ..., "rpm", "The rising engine speeds of the map's columns."
    )
    throttle_breaks: Annotated[tuple[Fraction, ...], at_least(1), ASCENDING] = key(
        ..., "1", "The rising throttle positions of the map's rows."
    )
    torque_map: tuple[tuple[Number, ...], ...] = key(..., "N m", "A row for each throttle break.")

    def check_keys(self) -> None:
        if self.redline_rpm <= self.idle_rpm:
            raise AtKeyError("redline_rpm", f"expected more than idle_rpm, {self.idle_rpm:g}")
        rows, columns = len(self.throttle_breaks), len(self.rpm_breaks)
        if (found := [len(row) for row in self.torque_map]) != [columns] * rows:
            expected = f"{rows} rows (throttle_breaks) of {columns} values (rpm_breaks)"
            lengths = ", ".join(map(str, sorted(set(found)))) or 0
            raise AtKeyError("torque_map", f"expected {expected}, found {len(found)} of {lengths}")


class Gearbox(Schema):
    """A gearbox and its final drive. A ratio is input turns per output turn."""

    gear_ratios: Annotated[tuple[Positive, ...], at_least(1)] = key(
        (3.5, 2.1, 1.4, 1.0, 0.8), "1", "The forward gears, from the first up."
    )
    reverse_ratio: Positive = key(3.2, "1", "The reverse gear's ratio.")
    final_drive: Positive = key(4.1, "1", "The final drive's ratio.")
    efficiency: Annotated[float, bounded(gt=0, le=1)] = key(
        0.92, "1", "The share of the torque that it passes on."
    )
    shift_time: NotNegative = key(
        0.3, "s", "A shift's time without torque or another shift. The engine's speed jumps."
    )


class Shift(Schema):
    """When gears change.

    Internal drivers, and speed, twist and acceleration commands, shift a manual gearbox at the same
    engine speeds.
    """

    mode: Annotated[str, OneOf("manual", "auto_rpm", "auto")] = key(
        "manual",
        "",
        "`manual` takes a command's gear, if the gearbox has it. `auto`, or `auto_rpm`, takes only"
        " forward, neutral or reverse from it.",
    )
    upshift_rpm: Positive = key(5500.0, "rpm", "The engine speed at which it shifts up.")
    downshift_rpm: NotNegative = key(1800.0, "rpm", "The engine speed at which it shifts down.")
    start_gear: Annotated[int, bounded(ge=-1)] = key(1, "1", "The gear at the start; 0 is neutral.")

    def check_keys(self) -> None:
        if self.downshift_rpm >= self.upshift_rpm:
            problem = f"expected less than upshift_rpm, {self.upshift_rpm:g}"
            raise AtKeyError("downshift_rpm", problem)


class Powertrain(Schema):
    """An engine and a gearbox. The three blocks may come from different parts."""

    engine: EngineMap = key(..., "", "The engine's torque map.")
    gearbox: Gearbox = key(Gearbox.model_construct(), "", "The gears' ratios.")
    shift: Shift = key(Shift.model_construct(), "", "When gears change.")

    def check_keys(self) -> None:
        if self.shift.start_gear > (gears := len(self.gearbox.gear_ratios)):
            raise AtKeyError("shift.start_gear", f"expected one of the gearbox's {gears} gears")
        if self.shift.mode != "manual" and self.shift.upshift_rpm > self.engine.redline_rpm:
            redline = f"engine.redline_rpm, {self.engine.redline_rpm:g}"
            raise AtKeyError("shift.upshift_rpm", f"expected at most {redline}")
