"""A line's steps in CSV. What has two readings is refused, and what is left out is told."""

import csv
import io
import logging
import re
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.user_text import printable
from vdsim_ros.scene.csv_file import delimiter_of, number, require_one_decimal_mark, require_small
from vdsim_ros.scene.entry import Entry
from vdsim_ros.scene.files import read_bytes, read_text

log = logging.getLogger(__name__)

_TARGET = r"(target|takt)( cycle| time)*"
_STEP = "(step|process|operation|task|station|activity)"
# For each key, the titles that stand for it, from the surest down.
_TITLES = {
    "target_cycle": [_TARGET],
    "unit": ["(time )?units?"],
    "time": [
        "(cycle )?time",
        f"duration|seconds|cycle|ct|{_STEP} time",
        r".*\b(time|duration)\b.*",
    ],
    "stations": [
        "(parallel |(number|no) of )?(work ?)?stations|(number|no) of (work ?)?station|parallel",
        "((number|no) of )?machines",
        "((number|no) of )?(operators|workers)",
        "count",
    ],
    "name": [
        f"({_STEP} )?name",
        "description",
        "step",
        "process|operation|task|activity",
        "(work ?)?station",
    ],
}
_UNITS = {
    spelling: seconds
    for spellings, seconds in {
        "ms": 1e-3,
        "s sec secs second seconds": 1.0,
        "m min mins minute minutes": 60.0,
        "h hr hrs hour hours": 3600.0,
    }.items()
    for spelling in spellings.split()
}
# As a title's unit, each has the seconds of the first of two fields, as in 1:30.
_CLOCKS = {"m:ss": 60.0, "mm:ss": 60.0, "h:mm": 3600.0, "hh:mm": 3600.0}
_CLOCKS |= {"h:mm:ss": 60.0, "hh:mm:ss": 60.0}
_CLOCK = re.compile(r"(\d{1,6}):(\d\d?(?:[.,]\d+)?)(?::(\d\d(?:[.,]\d+)?))?")
_AMOUNT = re.compile(r"(.*?[\d.,]) ?([a-z]*)", re.IGNORECASE)
_TOTAL = "(grand |sub ?)?(total|sum|average|mean)( cycle| time)*"
_LONGEST_CELL = 500

_Row = tuple[int, list[str]]


def read_line_csv(path: Path) -> Entry:
    """As the keys of a `Line`. Raises SceneError."""
    rows, delimiter = _rows(path)
    header = next((row for row in rows if _is_header(row[1])), None)
    if header is None:
        raise SceneError("expected a header such as 'step,time,stations'", str(path))
    sheet = _Sheet(path, delimiter, header)
    steps, targets = [], []
    for line, cells in (row for row in rows if row is not header):
        if target := sheet.target_of(line, cells):
            targets.append(target)
        elif line > header[0] and not sheet.is_total(cells):
            step = sheet.step_of(line, cells)
            targets += [step.pop("target_cycle")] if "target_cycle" in step else []
            steps.append(Entry(step, file=path, line=line))
    if not steps:
        raise SceneError("has no steps below its header", f"{path}:{header[0]}")
    require_one_decimal_mark([*(step.value["time"] for step in steps), *targets])
    for target in targets:
        if target.value != targets[0].value:
            raise target.error(f"disagrees with row {targets[0].line}")
    keys = {"target_cycle": targets[0]} if targets else {}
    return Entry({"steps": Entry(steps, "steps", path), **keys}, file=path)


def _rows(path: Path) -> tuple[list[_Row], str]:
    """With the numbers that a spreadsheet gives them."""
    try:
        text = read_text(path)
    except SceneError:
        text = read_bytes(path).decode("cp1252", "replace")
    require_small(text, path)
    if stated := re.match(r'"?sep=(.)"?\s*\n', text):
        text = text[stated.end() :]
    delimiter = stated[1] if stated else delimiter_of(text.splitlines()).replace(" ", ",")
    try:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        rows = [[" ".join(cell.split())[:_LONGEST_CELL] for cell in cells] for cells in reader]
    except (csv.Error, ValueError) as error:
        raise SceneError(f"not valid CSV: {error}", str(path)) from None
    return [(k, cells) for k, cells in enumerate(rows, 1) if any(cells)], delimiter


def _parts(title: str) -> tuple[str, str]:
    """Its words, and its unit: `Time [min]`, `time_min` and `Time in min` have the same."""
    outside, _, inside = re.sub(r"[\[/]", "(", title.lower(), count=1).partition("(")
    words = re.findall(r"[^\W_]+", outside)
    if len(words) > 1 and words[-1] in _UNITS and not inside:
        inside = words.pop()
    unit = re.split("[/,]| per ", inside.strip(" )]"))[0].removeprefix("in ").strip(" .")
    return " ".join(words).removesuffix(" in"), unit


def _candidates(titles: list[str]) -> dict[str, list[int]]:
    """By key, the columns with its surest title."""
    words, found = dict(enumerate(_parts(title)[0] for title in titles)), {}
    for key, patterns in _TITLES.items():
        fitting = ([k for k, own in words.items() if re.fullmatch(p, own)] for p in patterns)
        if columns := next(filter(None, fitting), None):
            found[key] = columns
            words = {k: own for k, own in words.items() if k not in columns}
    return found


def _is_header(cells: list[str]) -> bool:
    return _candidates(cells).keys() >= {"name", "time"}


class _Sheet:
    def __init__(self, path: Path, delimiter: str, header: _Row) -> None:
        self._path, self._delimiter, (self._header_line, self._titles) = path, delimiter, header
        place, self._columns = f"{path}:{self._header_line}", {}
        for key, columns in _candidates(self._titles).items():
            if len(columns) > 1:
                both = " and ".join(f"'{self._titles[k]}'" for k in columns[:2])
                raise SceneError(f"{both} could each be it; rename one", place, key=key)
            self._columns[key] = columns[0]
        used = {k: key for key, k in self._columns.items()}
        if ignored := [title for k, title in enumerate(self._titles) if title and k not in used]:
            read = ", ".join(f"'{self._titles[k]}' as {key}" for k, key in sorted(used.items()))
            rest = ", ".join(f"'{title}'" for title in ignored[:20])
            log.warning("%s", printable(f"{place}: reads {read}; leaves out {rest}"))

    def is_total(self, cells: list[str]) -> bool:
        name = self._cell(cells, "name") or next(filter(None, cells))
        return bool(re.fullmatch(_TOTAL, _parts(name)[0]))

    def target_of(self, line: int, cells: list[str]) -> Entry | None:
        """Of a row that holds nothing but the target cycle."""
        label = next((cell for cell in cells if re.fullmatch(_TARGET, _parts(cell)[0])), None)
        if label is None:
            return None
        others = [cell for cell in cells if cell and cell != label]
        units = [_parts(label)[1], *(cell.lower() for cell in others if cell.lower() in _UNITS)]
        text = next((cell for cell in others if cell.lower() not in _UNITS), "?")
        return self._timed(
            "target_cycle", line, text, next(filter(None, units), self._unit("time"))
        )

    def step_of(self, line: int, cells: list[str]) -> dict[str, Entry]:
        if any(cells[len(self._titles) :]):
            hint = "; decimal commas need ';' between the columns" * (self._delimiter == ",")
            raise SceneError(
                f"row {line} has more cells than the header{hint}", f"{self._path}:{line}"
            )
        name, unit = (
            self._cell(cells, "name"),
            self._cell(cells, "unit").lower() or self._unit("time"),
        )
        step = {
            "name": Entry(name or None, "name", self._path, line, name),
            "time": self._timed("time", line, self._cell(cells, "time"), unit),
        }
        if text := self._cell(cells, "stations"):
            count = number(text, self._delimiter)
            step["stations"] = Entry(
                text if count is None else count, "stations", self._path, line, text
            )
        if text := self._cell(cells, "target_cycle"):
            step["target_cycle"] = self._timed(
                "target_cycle", line, text, self._unit("target_cycle") or unit
            )
        return step

    def _cell(self, cells: list[str], key: str) -> str:
        index = self._columns.get(key, len(cells))
        return cells[index] if index < len(cells) else ""

    def _unit(self, key: str) -> str:
        return _parts(self._titles[self._columns[key]])[1]

    def _timed(self, key: str, line: int, text: str, unit: str) -> Entry:
        """It holds the text, if that is no time."""
        entry = Entry(text or None, key, self._path, line, text)
        if unit and unit not in _UNITS | _CLOCKS:
            raise entry.error(f"expected a unit of ms, s, min, h, m:ss or h:mm, found '{unit}'")
        if clock := _CLOCK.fullmatch(text):
            first, second, third = (float(part.replace(",", ".")) for part in clock.groups("0"))
            scale = (
                3600.0
                if clock[3]
                else _CLOCKS.get(unit, 3600.0 if _UNITS.get(unit) == 3600 else 60.0)
            )
            return entry.holding(scale * first + scale / 60 * second + third)
        amount = _AMOUNT.fullmatch(text)
        value = number(amount[1], self._delimiter) if amount else None
        if (
            amount is None
            or value is None
            or (own := amount[2].lower() or unit or "s") not in _UNITS
        ):
            return entry
        return entry.holding(float(f"{value * _UNITS[own]:.12g}"))
