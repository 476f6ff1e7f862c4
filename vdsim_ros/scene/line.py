"""A production line's steps, from YAML or from CSV as spreadsheets save it."""

import csv
import io
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from vdsim_ros.core.errors import SceneError
from vdsim_ros.scene.csv_file import SUFFIXES, delimiter_of, number
from vdsim_ros.scene.entry import Entry, Report
from vdsim_ros.scene.form import NO_BOOL, Form, Text, at_least, bounded, read_form
from vdsim_ros.scene.yaml_file import read_bytes, read_text, read_yaml

_MOST_STEPS = 10_000
_Time = Annotated[float, bounded(gt=0, le=1e9), NO_BOOL]
# A column's title has one of these words. The first that fits wins.
_TITLES = {
    "target_cycle": ("target", "takt"),
    "time": ("time", "duration", "seconds", "cycle"),
    "stations": ("stations", "parallel", "machines", "count"),
    "name": ("name", "step", "process", "operation", "task", "station"),
}
_UNITS = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "seconds": 1.0, "min": 60.0, "minutes": 60.0}
_UNITS |= {"mins": 60.0, "secs": 1.0, "h": 3600.0, "hours": 3600.0}
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):(\d\d(?:[.,]\d+)?)")
_TARGET_ROW = re.compile(r"(target|takt)([ _](cycle|time))*\b(\W+\w+\W*)?", re.IGNORECASE)
_TOTAL_ROW = re.compile(r"(total|sum)\W*", re.IGNORECASE)


class LineStep(Form):
    """One piece takes `time` seconds at one of its parallel `stations`."""

    name: Text = ""
    time: _Time
    stations: Annotated[int, Field(ge=1, le=10**6), NO_BOOL] = 1


class Line(Form):
    """`target_cycle` is the seconds from one finished piece to the next."""

    name: Text = ""
    target_cycle: _Time | None = None
    steps: Annotated[tuple[LineStep, ...], at_least(1)]


def read_line(path: Path) -> Line:
    """Raises SceneError, which names the row."""
    keys = line_keys(path)
    listed = keys.value["steps"].elements() if keys.get("steps") else []
    if len(listed) > _MOST_STEPS:
        raise keys.error_at("steps", f"expected at most {_MOST_STEPS:,}, found {len(listed):,}")
    for count, step in enumerate(listed, 1):
        try:
            read_form(LineStep, step, Report(strict=True))
        except SceneError as error:
            error.agent = f"row {step.line}" if path.suffix.lower() in SUFFIXES else f"step {count}"
            error.agent += f" ({name.describe()})" if (name := step.get("name")) else ""
            error.key = error.key.rpartition(".")[2]
            raise
    return read_form(Line, keys, Report(strict=True))


def line_keys(path: Path) -> Entry:
    """Either kind of file, as the keys of a `Line`."""
    if read_bytes(path).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SceneError("is a workbook; save its sheet as CSV", str(path))
    return _from_csv(path) if path.suffix.lower() in SUFFIXES else read_yaml(path)


def _rows(path: Path) -> tuple[list[tuple[int, list[str]]], str]:
    """With the numbers that a spreadsheet gives them."""
    try:
        text = read_text(path)
    except SceneError:
        text = read_bytes(path).decode("cp1252", "replace")
    if stated := re.match(r'"?sep=(.)"?\s*\n', text):
        text = text[stated.end() :]
    delimiter = stated[1] if stated else delimiter_of(text.splitlines()).replace(" ", ",")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [[" ".join(cell.split()) for cell in cells] for cells in reader]
    except csv.Error as error:
        raise SceneError(f"not valid CSV: {error}", f"{path}:{reader.line_num}") from None
    return [(k, cells) for k, cells in enumerate(rows, 1) if any(cells)], delimiter


def _columns(titles: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, title in enumerate(titles):
        words = set(re.findall("[a-z]+", title.lower()))
        key = next((key for key, names in _TITLES.items() if words & {*names}), None)
        # "Step" may be a number, beside a "Name".
        if key and (key not in columns or "name" in words):
            columns[key] = index
    return columns


def _unit(title: str, default: float = 1.0) -> float:
    return next((_UNITS[w] for w in re.findall("[a-z]+", title.lower()) if w in _UNITS), default)


def _seconds(text: str, unit: float, delimiter: str) -> float | str:
    """Or the text, if it is no time."""
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    digits, _, word = text.partition(" ")
    value = number(digits, delimiter)
    if value is None or (word and word.lower() not in _UNITS):
        return text
    return float(f"{value * _UNITS.get(word.lower(), unit):.12g}")


def _from_csv(path: Path) -> Entry:
    rows, delimiter = _rows(path)
    header = next((row for row in rows if _columns(row[1]).keys() >= {"name", "time"}), None)
    if header is None:
        raise SceneError("expected a header such as 'step,time,stations'", str(path))
    columns, titles = _columns(header[1]), header[1]
    targets: list[Entry] = []
    steps = []

    def timed(key: str, text: str, unit: float, line: int) -> Entry:
        return Entry(_seconds(text, unit, delimiter) if text else None, key, path, line, text)

    for line, cells in rows:
        first, *others = filter(None, cells)
        if line != header[0] and _TARGET_ROW.fullmatch(first):
            unit = _unit(first, _unit(titles[columns["time"]]))
            targets.append(timed("target_cycle", others[0] if others else "?", unit, line))
        elif line > header[0] and not _TOTAL_ROW.fullmatch(first):
            if any(cells[len(titles) :]):
                hint = "; decimal commas need ';' between the columns" * (delimiter == ",")
                raise SceneError(
                    f"row {line} has more cells than the header{hint}", f"{path}:{line}"
                )
            texts = {key: cells[k] if k < len(cells) else "" for key, k in columns.items()}
            step = {"name": Entry(texts["name"] or None, "name", path, line, texts["name"])}
            step["time"] = timed("time", texts["time"], _unit(titles[columns["time"]]), line)
            if text := texts.get("stations"):
                step["stations"] = timed("stations", text, 1.0, line)
            if text := texts.get("target_cycle"):
                targets.append(
                    timed("target_cycle", text, _unit(titles[columns["target_cycle"]]), line)
                )
            steps.append(Entry(step, file=path, line=line))
    for target in targets:
        if target.value != targets[0].value:
            raise target.error(f"disagrees with row {targets[0].line}")
    keys = {"steps": Entry(steps, "steps", path)} | (
        {"target_cycle": targets[0]} if targets else {}
    )
    return Entry(keys, file=path)
