"""A production line's steps, from YAML or from CSV as spreadsheets save it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.csv.line import read_line_csv
from vdsim_ros.formats.csv.sheet import SUFFIXES
from vdsim_ros.formats.schema import Schema, Text, at_least, bounded, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.yaml_file import read_yaml

_MOST_STEPS = 10_000
_Time = Annotated[float, bounded(gt=0, le=1e9)]


class LineStep(Schema):
    """One step of a production line."""

    name: Text = key("", "", "What the review calls it.")
    time: _Time = key(..., "s", "How long one piece takes at one station.")
    stations: Annotated[int, bounded(ge=1, le=10**6)] = key(1, "1", "Its parallel stations.")


class Line(Schema):
    """A production line's step times, for `vdsim-ros line` and a factory's report."""

    name: Text = key("", "", "What the review calls it.")
    target_cycle: _Time | None = key(None, "s", "The wanted time from one piece to the next.")
    steps: Annotated[tuple[LineStep, ...], at_least(1), Field(max_length=_MOST_STEPS)] = key(
        ..., "", "The steps, in order."
    )


def read_line(path: Path) -> Line:
    """Reads a line from a file. Raises SceneError, which names the row."""
    keys = line_keys(path)
    listed = keys.value["steps"].elements(_MOST_STEPS) if keys.get("steps") else []
    for count, step in enumerate(listed, 1):
        try:
            read_schema(LineStep, step, Report())
        except SceneError as error:
            error.agent = f"row {step.line}" if path.suffix.lower() in SUFFIXES else f"step {count}"
            error.agent += f" ({name.describe()})" if (name := step.get("name")) else ""
            error.key = error.key.rpartition(".")[2]
            raise
    return read_schema(Line, keys, Report())


def line_keys(path: Path) -> SourceValue:
    """Either kind of file, as the keys of a `Line`."""
    return read_line_csv(path) if path.suffix.lower() in SUFFIXES else read_yaml(path)
