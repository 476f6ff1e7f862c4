"""What the columns and rows of a production line's CSV file mean."""

import logging
import re
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.csv.sheet import Column, Row, Sheet, split_title
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.formats.user_text import printable

log = logging.getLogger(__name__)

_SECONDS = {"ms": 1e-3} | dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
_SECONDS |= dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0)
_SECONDS |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0)
# A clock such as m:ss has the seconds of the first of two fields.
_UNITS = _SECONDS | dict.fromkeys(("m ss", "mm ss", "h mm ss", "hh mm ss"), 60.0)
_UNITS |= dict.fromkeys(("h mm", "hh mm"), 3600.0)
_TARGET = "(target|takt)( cycle| time)*"
_TOTAL = "(grand |sub ?)?(total|sum|average|mean)( cycle| time)*"
_STEP, _COUNT = "(step|process|operation|task|station|activity)", "((number|no) of )"
_TIMES = ["(cycle )?time", f"duration|seconds|cycle|ct|{_STEP} time", r".*\b(time|duration)\b.*"]
_STATIONS = f"(parallel |{_COUNT})?(work ?)?stations|{_COUNT}(work ?)?station|parallel"
_NAMES = ["description", "step", "process|operation|task|activity", "(work ?)?station"]
_COLUMNS = {
    "target_cycle": Column([_TARGET], _UNITS),
    "unit": Column(["(time )?units?"]),
    "time": Column(_TIMES, _UNITS),
    "stations": Column([_STATIONS, f"{_COUNT}?machines", f"{_COUNT}?(operators|workers)", "count"]),
    "name": Column([f"({_STEP} )?name", *_NAMES]),
}
_CLOCK = re.compile(r"(\d{1,6}):(\d\d?(?:[.,]\d+)?)(?::(\d\d(?:[.,]\d+)?))?")


def is_line_csv(path: Path) -> bool:
    """Whether it has a line's header, and no columns x and y beside it."""
    titles = Sheet(path, _COLUMNS, {"name", "time"}).titles
    return bool(titles) and not {split_title(title, ["m"])[0] for title in titles} >= {"x", "y"}


def read_line_csv(path: Path) -> SourceValue:
    """The file as the keys of a `Line`. Warns of columns left out. Raises SceneError."""
    sheet = Sheet(path, _COLUMNS, {"name", "time"})
    if not sheet.titles:
        raise SceneError("expected a header such as 'step,time,stations'", str(path))
    if ignored := [t for k, t in enumerate(sheet.titles) if t and k not in sheet.index.values()]:
        read = ", ".join(f"'{sheet.titles[k]}' as {key}" for key, k in sheet.index.items())
        log.warning("%s", printable(f"{path}: reads {read}; leaves out {str(ignored[:20])[1:-1]}"))
    steps, targets = [], []
    for row in sheet.above + sheet.rows:
        name = sheet.text(row, "name") or next(filter(None, row[1]))
        if target := _target(sheet, row):
            targets.append(target)
        elif row[0] > sheet.line and not re.fullmatch(_TOTAL, split_title(name, _UNITS)[0]):
            step = _step(sheet, row)
            targets += [step.pop("target_cycle")] if "target_cycle" in step else []
            steps.append(SourceValue(step, file=path, line=row[0]))
    if not steps:
        raise sheet.error(sheet.line, "has no steps below its header")
    sheet.require_one_decimal_mark()
    if other := next((target for target in targets if target.value != targets[0].value), None):
        raise other.error(f"disagrees with row {targets[0].line}")
    keys = {"target_cycle": targets[0]} if targets else {}
    return SourceValue({"steps": SourceValue(steps, "steps", path), **keys}, file=path)


def _target(sheet: Sheet, row: Row) -> SourceValue | None:
    """The target cycle, if the row holds nothing but that."""
    for label in (cell for cell in row[1] if re.fullmatch(_TARGET, split_title(cell, _UNITS)[0])):
        others = [cell.lower() for cell in row[1] if cell and cell != label]
        unit = split_title(label, _UNITS)[1] or next(filter(_SECONDS.get, others), "")
        text = next((cell for cell in others if cell not in _SECONDS), "?")
        return _seconds(sheet, row[0], "target_cycle", text, unit or sheet.units["time"])
    return None


def _step(sheet: Sheet, row: Row) -> dict[str, SourceValue]:
    sheet.require_width(row)
    line, cells = row[0], {key: sheet.text(row, key) for key in _COLUMNS}
    unit = cells["unit"].lower().replace(":", " ") or sheet.units["time"]
    step = {"name": SourceValue(cells["name"] or None, "name", sheet.path, line, cells["name"])}
    step["time"] = _seconds(sheet, line, "time", cells["time"], unit)
    if text := cells["stations"]:
        step["stations"] = sheet.number(line, "stations", text)
    if text := cells[key := "target_cycle"]:
        step[key] = _seconds(sheet, line, key, text, sheet.units[key] or unit)
    return step


def _seconds(sheet: Sheet, line: int, key: str, text: str, unit: str) -> SourceValue:
    """A cell's time in seconds, or its text if that is no time."""
    entry = SourceValue(text or None, key, sheet.path, line, text)
    if unit and unit not in _UNITS:
        raise entry.error(f"expected a unit of ms, s, min, h, m:ss or h:mm, found '{unit}'")
    if clock := _CLOCK.fullmatch(text):
        first, second, third = (float(part.replace(",", ".")) for part in clock.groups("0"))
        scale = 3600.0 if clock[3] or _UNITS.get(unit) == 3600 else 60.0
        return entry.holding(scale * first + scale / 60 * second + third)
    amount = re.fullmatch("(.*[0-9.,]) ?([a-z]*)", text.lower())
    if not (amount and (own := _SECONDS.get(amount[2] or unit or "s"))):
        return entry
    value = sheet.number(line, key, amount[1], own).value
    return entry.holding(float(f"{value:.12g}")) if isinstance(value, float) else entry
