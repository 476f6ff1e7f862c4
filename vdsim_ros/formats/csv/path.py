"""What the columns of a path's CSV file mean."""

import logging
import re
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.csv.sheet import COMMENT, Column, Row, Sheet
from vdsim_ros.formats.source_value import SourceValue

log = logging.getLogger(__name__)

_LENGTHS = {"m": 1.0, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "ft": 0.3048}
_LENGTHS |= dict.fromkeys(("meter", "meters", "metre", "metres"), 1.0)
_SPEEDS = {"mps": 1.0, "m s": 1.0, "ms": 1.0, "mph": 0.44704}
_SPEEDS |= dict.fromkeys(("kmh", "km h", "kph", "kmph"), 1 / 3.6)
# Some planners put one of these beside a name, as in `x_ref_m`.
_TITLE = "((ref|racetraj|target|des) )?({})( (ref|racetraj|target|des))?"
_COLUMNS = {
    "x": Column([_TITLE.format("x|pos x|x pos|east|easting")], _LENGTHS),
    "y": Column([_TITLE.format("y|pos y|y pos|north|northing")], _LENGTHS),
    "vx": Column([_TITLE.format("vx|v|speed|velocity|vel")], _SPEEDS),
}


def read_path_csv(path: Path) -> SourceValue:
    """A list of maps of `x`, `y` and perhaps `vx`, in SI units. Raises SceneError."""
    sheet = Sheet(path, _COLUMNS, {"x", "y"})
    rows = sheet.rows if sheet.titles else _without_header(sheet)
    for title in () if "vx" in sheet.index else sheet.titles:
        if re.match("(?i)speed|vel|vx?[ _]", title):
            log.warning("%s: '%s' is left out; a speed is titled like 'speed_kmh'", path, title)
    points, scales = [], {k: _COLUMNS[k].units[unit] for k, unit in sheet.units.items() if unit}
    for row in (row for row in rows if not COMMENT.match(row[1][0])):
        sheet.require_width(row)
        point = {
            key: sheet.number(row[0], key, text, scales.get(key, 1.0))
            for key in sheet.index
            if (text := sheet.text(row, key)) or key != "vx"
        }
        points.append(SourceValue(point, file=path, line=row[0]))
    sheet.require_one_decimal_mark()
    return SourceValue(points, file=path)


def _without_header(sheet: Sheet) -> list[Row]:
    """Two or three columns are x, y and vx, unless titles call them something else."""
    titles: Row = (0, [])
    for at, (line, cells) in enumerate(sheet.above):
        numbers = [bool(re.fullmatch(r"[-+−.,]*\d[-+.,\deE]*", cell)) for cell in cells]
        if (numbers[0] or sum(numbers) > 1) and not COMMENT.match(cells[0]):
            width = max(k for k, cell in enumerate(cells, 1) if cell)
            if (is_titled := sum(map(bool, titles[1])) == width) or width not in (2, 3):
                line, cells = titles if is_titled else (line, cells)  # noqa: PLW2901
                problem = "expected a header that names the columns x and y, such as 'x_m,y_m'"
                raise sheet.error(line, f"{problem}; found {', '.join(cells)[:80]}")
            sheet.titles = list(_COLUMNS)[:width]
            sheet.index = {key: k for k, key in enumerate(sheet.titles)}
            return sheet.above[at:]
        titles = line, cells
    raise SceneError("holds no rows of numbers; expected columns x and y", str(sheet.path))
