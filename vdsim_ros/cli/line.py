"""`vdsim-ros line`."""

import json
from pathlib import Path

from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import SceneError
from vdsim_ros.factory.line_review import findings, line_chart, review
from vdsim_ros.formats.bar_chart import MARK
from vdsim_ros.formats.files import read_bytes, write_whole
from vdsim_ros.formats.source_value import source_value_of
from vdsim_ros.formats.user_text import printable
from vdsim_ros.scene.factory.line import read_line
from vdsim_ros.scene.files.finder import Finder


def review_line(name: str, cycle: float | None, chart: Path, *, as_json: bool) -> None:
    """Prints a line's review and writes its chart. `cycle` wins over the file's target."""
    if cycle is not None and not 1e-9 <= cycle <= 1e9:
        raise SceneError(f"expected seconds above 0, found {cycle:g}", key="--cycle")
    if chart.suffix.lower() != ".svg":
        raise SceneError("expected a file name that ends in .svg", str(chart))
    if chart.exists() and not read_bytes(chart).startswith(MARK.encode()):
        raise SceneError("exists, and is no earlier chart; name another with --chart", str(chart))
    line = read_line(Finder(None).find(source_value_of(name), "lines"))
    found = review(line.model_copy(update={"target_cycle": cycle or line.target_cycle}))
    write_whole(chart, line_chart(found))
    if as_json:
        steps = [step._asdict() for step in found.steps]
        print(json.dumps(found._asdict() | {"steps": steps, "chart": str(chart)}, indent=1))
        return
    rows = []
    for step in found.steps:
        given = [printable(step.name), f"{step.time:g}", str(step.stations)]
        derived = [f"{step.cycle:.4g}", f"{step.utilisation:.0%}", str(step.stations_needed or "-")]
        rows.append(given + derived)
    print_table(["step", "time [s]", "stations", "cycle [s]", "busy", "needed"], rows)
    for subject, words in [*findings(found), ("Chart", str(chart))]:
        print(f"{subject}: {printable(words)}")
