"""mypy, with our plug-in, finds the misuses of tables and records."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
USES = """\
from vdsim_ros.core.bodies import Bodies, Floats, Table

def use(bodies: Bodies, table: Table, row: int) -> None:
    body = bodies[row]
    speed: float = body.vx + body["az"] + body.base_pos_w[0]
    body.typo  # wrong
    bodies["typo"]  # wrong
    loads: float = body["Fz"]  # wrong
    body["x"] = (1.0, 2.0)  # wrong
    numbers: Floats = table  # wrong
    use(table, table, row)  # wrong
"""


def test_mypy_finds_each_misuse_and_nothing_else(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(ROOT)
    (file := tmp_path / "uses.py").write_text(USES)
    report, _, _ = api.run(["--cache-dir", str(tmp_path), str(file)])
    found = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert found == {k for k, line in enumerate(USES.splitlines(), 1) if "# wrong" in line}, report
