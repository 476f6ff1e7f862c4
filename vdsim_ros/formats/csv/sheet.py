"""The CSV reader: a table under a header, as spreadsheets and planners save it."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.limits import MAX_LIST, MAX_TEXT, MAX_VALUES
from vdsim_ros.formats.detection import require_text
from vdsim_ros.formats.files import read_bytes
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.formats.yaml_file import scalar

SUFFIXES = (".csv", ".tsv", ".txt")
# A spreadsheet's errors, such as #DIV/0! and #N/A, start no comment.
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|#+([,;\t]|$))")
_NUMBER_START = re.compile(r'[-+−.," \t]*\d')
# Between spaces, a `#` and a unit in brackets belong to their name.
_JOINED = re.compile(r"(?<=#) +|(?<! ) +$|(?<![ )\]]) +(?=[(\[])")
_ROWS_ABOVE_HEADER = 1000
# The comma comes late, because it may be the decimal mark.
_DELIMITERS = ";\t|, "

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


class Column(NamedTuple):
    """A column to look for. `titles` are patterns for its title's words, the likeliest first."""

    titles: list[str]
    units: Mapping[str, float] = {}  # as words, each with its size in SI


def split_title(title: str, units: Collection[str]) -> tuple[str, str]:
    """A title's words and unit. `Time [min]`, `time_min` and `Time in min` give the same."""
    named = re.fullmatch(rf"(.+?)(?: in)? ({'|'.join(units)})", _words(title))
    if named and not re.search(r"[(\[]", title):
        return named[1], named[2]
    name, unit, *_ = *re.split(r"[(\[/]", title, maxsplit=1), ""
    unit = unit if _words(unit) in units else re.split("[/,]| per ", unit)[0]
    return _words(name).removesuffix(" in" if unit else ""), _words(unit).removeprefix("in ")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


class Sheet:
    """A table whose header is the first row with the `needed` columns, or else all is `above`."""

    def __init__(self, path: Path, columns: dict[str, Column], needed: set[str]) -> None:
        self.path, self._columns, self._numbers = path, columns, list[SourceValue]()
        lines = _text(path).split("\n")
        self.delimiter, at = self._find_header(lines, needed)
        rows = list(_rows(lines, self.delimiter, path))
        at = len(rows) if at is None else at
        self.above, self.rows = rows[:at], rows[at + 1 :]
        self.line, self.titles = header = rows[at] if at < len(rows) else (0, [])
        self.index: dict[str, int] = {}
        self.units: dict[str, str] = {}
        for key, (first, *others) in self._fit(header).items():
            if others:
                both = f"'{self.titles[first]}' and '{self.titles[others[0]]}'"
                raise self.error(self.line, f"{both} could each be it; rename one", key)
            self.index[key] = first
            self.units[key] = split_title(self.titles[first], columns[key].units)[1]
        self._read_units()

    def _find_header(self, lines: list[str], needed: set[str]) -> tuple[str, int | None]:
        """The delimiter under which a row is the header, and which. Else the first numbers tell."""
        numbers = filter(_NUMBER_START.match, lines)
        plain = next((m for line in numbers for m in _DELIMITERS if m in line.strip()), "")
        # Any sentence about x and y would be a header between spaces.
        for mark in _DELIMITERS if plain in ("", " ") else _DELIMITERS.rstrip():
            # Under the wrong delimiter, quotes may seem to be open.
            with suppress(SceneError):
                for at, row in enumerate(islice(_rows(lines, mark, self.path), _ROWS_ABOVE_HEADER)):
                    if len(row[1]) >= len(needed) and needed <= self._fit(row).keys():
                        return mark, at
        return plain or ",", None

    def _fit(self, row: Row) -> dict[str, list[int]]:
        """For each column, the cells that match its likeliest title."""
        free, found = dict(enumerate(row[1])), {}
        for key, (patterns, units) in self._columns.items():
            names = {k: split_title(title, units)[0] for k, title in free.items()}
            fitting = ([k for k in names if re.fullmatch(p, names[k])] for p in patterns)
            if cells := next(filter(None, fitting), None):
                found[key], free = cells, {k: free[k] for k in free if k not in cells}
        return found

    def _read_units(self) -> None:
        """Checks the titles' units, and takes a row of units from under them."""
        known = {key: self._columns[key].units for key in self.index if self._columns[key].units}
        below = {key: self.text(row, key).strip("#[( ") for key in known for row in self.rows[:1]}
        stated = {key: split_title(f"({text}", known[key])[1] for key, text in below.items()}
        has_unit = any(stated[key] in known[key] for key in stated)
        is_dashes = below and not _words("".join(self.rows[0][1]))
        cells = (self.text(row, key) for key in self.index for row in self.rows[:1])
        if is_dashes or (has_unit and not any(map(_NUMBER_START.match, cells))):
            line, _ = self.rows.pop(0)
            for key, unit in stated.items():
                if len({known[key].get(own) for own in (unit, self.units[key]) if own}) > 1:
                    raise self.error(line, f"'{unit}' disagrees with the title's unit", key)
                self.units[key] = unit or self.units[key]
        for key, units in known.items():
            if (unit := self.units[key]) and unit not in units:
                problem = f"expected a unit of {', '.join(units)}, found '{unit}'"
                raise self.error(self.line, problem, self.titles[self.index[key]])

    def error(self, line: int, problem: str, key: str = "") -> SceneError:
        return SceneError(problem, f"{self.path}:{line}", key=key)

    def text(self, row: Row, key: str) -> str:
        index = self.index.get(key, len(row[1]))
        return row[1][index] if index < len(row[1]) else ""

    def require_width(self, row: Row) -> None:
        line, cells = row
        if self.delimiter == " " and len(cells) != len(self.titles):
            problem = f"has {len(self.titles)} names for {len(cells)} columns"
            raise self.error(line, f"{problem}; separate them by commas")
        if any(cells[len(self.titles) :]):
            hint = "; decimal commas need ';' between the columns" * (self.delimiter == ",")
            raise self.error(line, f"expected {len(self.titles)} columns, found {len(cells)}{hint}")

    def number(self, line: int, key: str, text: str, scale: float = 1.0) -> SourceValue:
        """A cell's number times `scale`, or its text if that is no number."""
        plain = text.replace("\N{MINUS SIGN}", "-")
        value = scalar(plain if self.delimiter == "," else plain.replace(",", "."))
        if not isinstance(value, int | float) or isinstance(value, bool):
            return SourceValue(text, key, self.path, line, text)
        self._numbers.append(SourceValue(value * scale, key, self.path, line, text))
        return self._numbers[-1]

    def require_one_decimal_mark(self) -> None:
        """Checks the numbers read so far. Beside 12,5, the dot of 1.200 may mean thousands."""
        for mark, other in (".,", ",."):
            beside = next((cell for cell in self._numbers if other in cell.text), None)
            for cell in self._numbers:
                if beside and re.match(rf"-?[1-9]\d?\d?\{mark}\d\d\d(?!\d)", cell.text):
                    other_cell = f"'{beside.text}' in row {beside.line}"
                    cure = "write it without a mark for thousands"
                    raise cell.error(f"'{cell.text}' is unclear beside {other_cell}; {cure}")


def _text(path: Path) -> str:
    require_text(path, "CSV", SUFFIXES)
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "is not UTF-8 text; save it as UTF-8, which a spreadsheet calls 'CSV UTF-8'"
        raise SceneError(problem, f"{path}:{line}") from None
    # Before it is split, since a cell costs far more than its characters.
    lines, cells = text.splitlines(), sum(map(text.count, ",;\t "))
    if max(map(len, lines), default=0) > MAX_TEXT:
        raise SceneError(f"has a line of over {MAX_TEXT:,} characters", str(path))
    if len(lines) > 2 * MAX_LIST or cells > 2 * MAX_VALUES:
        raise SceneError(f"has over {2 * MAX_LIST:,} lines or {2 * MAX_VALUES:,} cells", str(path))
    return re.sub("\r\n?", "\n", text)


def _rows(lines: list[str], delimiter: str, path: Path) -> Iterator[Row]:
    """The rows that are not empty."""

    def texts(part: list[str]) -> Iterator[str]:
        return (f"{_JOINED.sub('', line) if delimiter == ' ' else line}\n" for line in part)

    reader, start = csv.reader(texts(lines), delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                # A quote that is left open would swallow the rows after it.
                list(csv.reader(texts(lines[start : reader.line_num]), reader.dialect, strict=True))
            if any(row := [" ".join(cell.split()) for cell in cells]):
                yield start + 1, row
            start = reader.line_num
    except csv.Error as error:
        raise SceneError(f"not valid CSV: {error}; see its quotes", f"{path}:{start + 1}") from None
