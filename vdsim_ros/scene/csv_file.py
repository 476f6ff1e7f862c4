"""What all readers of a spreadsheet's CSV share."""

import re
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.scene.entry import Entry
from vdsim_ros.scene.limits import MAX_LIST, MAX_TEXT, MAX_VALUES
from vdsim_ros.scene.yaml_file import scalar

SUFFIXES = (".csv", ".tsv", ".txt")
# A spreadsheet's errors, such as #DIV/0! and #N/A, start no comment.
COMMENT = re.compile(r"^\s*#(?![A-Z/0]+[!?]|N/A|#+[,;\t])")


def delimiter_of(lines: list[str]) -> str:
    """A comma counts only where no other does, because it may be the decimal mark."""
    data = [line for line in lines if re.search(r"\d", line) and not COMMENT.match(line)] or lines
    common = (mark for mark in ";\t," if 2 * sum(mark in line for line in data) >= len(data))
    return next(common, " ")


def number(text: str, delimiter: str) -> float | None:
    """None for a cell that holds none."""
    text = text.replace("\N{MINUS SIGN}", "-")
    value = scalar(text if delimiter == "," else text.replace(",", "."))
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def require_small(text: str, path: Path) -> None:
    """Before it is split, since a cell costs far more than its characters. Raises SceneError."""
    lines, cells = text.splitlines(), sum(map(text.count, ",;\t "))
    if max(map(len, lines), default=0) > MAX_TEXT:
        raise SceneError(f"has a line of over {MAX_TEXT:,} characters", str(path))
    if len(lines) > 2 * MAX_LIST or cells > 2 * MAX_VALUES:
        raise SceneError(f"has over {2 * MAX_LIST:,} lines or {2 * MAX_VALUES:,} cells", str(path))


def require_one_decimal_mark(cells: list[Entry]) -> None:
    """Beside 12,5, the dot of 1.200 would stand for thousands. Raises SceneError."""
    numbers = [cell for cell in cells if isinstance(cell.value, float)]
    for mark, other in (".,", ",."):
        if beside := next((cell for cell in numbers if other in cell.text), None):
            for cell in numbers:
                if re.match(rf"-?[1-9]\d?\d?\{mark}\d\d\d(?!\d)", cell.text):
                    problem = (
                        f"'{cell.text}' is unclear beside '{beside.text}' in row {beside.line}"
                    )
                    raise cell.error(f"{problem}; write it without a mark for thousands")
