"""Paths in CSV, as race lines and spreadsheets are saved."""

import csv
import logging
import re
from itertools import zip_longest
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.scene.csv_file import (
    COMMENT,
    delimiter_of,
    number,
    require_one_decimal_mark,
    require_small,
)
from vdsim_ros.scene.entry import Entry
from vdsim_ros.scene.files import read_text

log = logging.getLogger(__name__)

_NAMES = {
    "x": ("x", "pos_x", "x_pos", "east", "easting"),
    "y": ("y", "pos_y", "y_pos", "north", "northing"),
    "vx": ("vx", "v", "speed", "velocity", "vel"),
}
_LENGTHS = {"": 1.0, "m": 1.0, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "ft": 0.3048}
_SPEEDS = {"": 1.0, "mps": 1.0, "m_s": 1.0, "ms": 1.0, "mph": 0.44704}
_SPEEDS |= dict.fromkeys(("kmh", "km_h", "kph", "kmph"), 1 / 3.6)
# Some planners' files put these after a name, as in `x_ref_m`.
_QUALIFIERS = {"ref", "racetraj", "target", "des", "in"}
_LIKE_A_SPEED = re.compile(r"(?i)(speed|vel|vx?[ _])")

_Row = tuple[int, list[str]]


def read_path_csv(path: Path) -> Entry:
    """A list of maps of `x`, `y` and perhaps `vx`, in SI units. Raises SceneError."""
    # A spreadsheet writes titles in the system's encoding, and only ASCII counts.
    require_small(content := read_text(path, errors="replace"), path)
    lines = content.splitlines()
    delimiter = delimiter_of(lines)
    rows = [
        (count, [cell.strip() for cell in cells])
        for count, line in enumerate(lines, 1)
        if any(cells := _split(COMMENT.sub("", line), delimiter, f"{path}:{count}"))
    ]
    data = [row for row in rows if not COMMENT.match(lines[row[0] - 1])]
    first = next((line for line, cells in data if _is_data(cells, delimiter)), None)
    if first is None:
        raise SceneError("holds no rows of numbers; expected columns x and y", str(path))
    data = [row for row in data if row[0] >= first]
    columns, width = _columns([row for row in rows if row[0] < first], data[0], delimiter, path)
    points = []
    for line, cells in data:
        if any(cells[width:]):
            problem = f"expected {width} columns, found {len(cells)}"
            hint = "; decimal commas need ';' between the columns" * (delimiter == ",")
            raise SceneError(problem + hint, f"{path}:{line}")
        point = {}
        for key, (index, scale) in columns.items():
            text = cells[index] if index < len(cells) else ""
            value = number(text, delimiter)
            if text or key != "vx":
                point[key] = Entry(text if value is None else value * scale, key, path, line, text)
        points.append(Entry(point, file=path, line=line))
    require_one_decimal_mark([cell for point in points for cell in point.value.values()])
    return Entry(points, file=path)


def _split(line: str, delimiter: str, place: str) -> list[str]:
    if delimiter == " ":
        # A unit in brackets belongs to the name before it.
        line = re.sub(r" (?=[(\[])", "", re.sub(" +", " ", line))
    try:
        return next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise SceneError(f"not valid CSV: {error}", place) from None


def _is_data(cells: list[str], delimiter: str) -> bool:
    numbers = sum(number(cell, delimiter) is not None for cell in cells)
    return numbers >= 1 and (numbers >= 2 or number(cells[0], delimiter) is not None)


def _columns(
    above: list[_Row], first: _Row, delimiter: str, path: Path
) -> tuple[dict[str, tuple[int, float]], int]:
    """The index and the unit's scale of each wanted column, and how many columns there are."""
    for line, cells in reversed(_with_units(above)):
        found: dict[str, tuple[int, float]] = {}
        for index, cell in enumerate(cells):
            key, scale = _meaning(cell, f"{path}:{line}") or ("", 0.0)
            if key and found.setdefault(key, (index, scale))[0] != index:
                both = f"'{cells[found[key][0]]}' and '{cell}'"
                raise SceneError(f"{both} could each be it; rename one", f"{path}:{line}", key=key)
        if found.keys() >= {"x", "y"}:
            if delimiter == " " and len(cells) != len(first[1]):
                problem = (
                    f"has {len(cells)} names for {len(first[1])} columns; separate them by commas"
                )
                raise SceneError(problem, f"{path}:{line}")
            for cell in () if "vx" in found else filter(_LIKE_A_SPEED.match, cells):
                log.warning(
                    "%s:%d: '%s' is left out; a speed is titled like 'speed_kmh'", path, line, cell
                )
            return found, len(cells)
    line, cells = first
    width = max(index for index, cell in enumerate(cells) if cell) + 1
    has_header = above and sum(map(bool, above[-1][1])) == width
    if has_header or width not in (2, 3):
        line, cells = above[-1] if has_header else first
        problem = "expected a header that names the columns x and y, such as '# x_m,y_m,vx_mps'"
        raise SceneError(f"{problem}; found {', '.join(cells)[:80]}", f"{path}:{line}")
    return {key: (index, 1.0) for index, key in enumerate(list(_NAMES)[:width])}, width


def _with_units(above: list[_Row]) -> list[_Row]:
    """A row of units below the titles becomes part of them."""
    if len(above) < 2:
        return above
    (line, titles), (_, units) = above[-2:]
    bare = [unit.strip("[]() ") for unit in units]
    if sum(bool(unit) and unit.lower() in _LENGTHS for unit in bare) < 2:
        return above
    pairs = zip_longest(titles, bare, fillvalue="")
    return [(line, [f"{title} ({unit})" if unit else title for title, unit in pairs])]


def _meaning(title: str, place: str) -> tuple[str, float] | None:
    """The key and the scale that a title such as `x_m` or `Speed (km/h)` stands for."""
    words = "_".join(w for w in re.findall("[a-z0-9]+", title.lower()) if w not in _QUALIFIERS)
    for key, names in _NAMES.items():
        units = _SPEEDS if key == "vx" else _LENGTHS
        for name in names:
            if words == name or words.startswith(f"{name}_"):
                if (unit := words[len(name) + 1 :]) in units:
                    return key, units[unit]
                if re.fullmatch(rf"{name}\s*[(\[].*[)\]]", title.lower()):
                    known = ", ".join(filter(None, units))
                    raise SceneError(f"expected a unit of {known}", place, key=title)
    return None
