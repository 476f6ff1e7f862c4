import csv
import json
import resource
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from bags import saved_s
from builders import COMMAND, cli, write
from hypothesis import given
from hypothesis import strategies as st
from sockets import wait_until

from vdsim_ros import Recorder, RunError, SceneError, Simulation
from vdsim_ros.batch.analysis.summary import cell
from vdsim_ros.results.csv_rows import CSV_COLUMNS, CSV_HEADER, SHORT_CSV_HEADER, csv_text
from vdsim_ros.results.folders import LockedFolder
from vdsim_ros.results.recording import record_run

PLACES = ("t", "x", "y", "z", "yaw", "base_x", "base_y")


def cars(*names, **top):
    agents = [{"id": k, "name": name, "spawn": {"y": 9 * k}} for k, name in enumerate(names)]
    return {"agents": agents, **top}


def run(keys, *, bag=False):
    sim = Simulation.load(keys)
    with record_run(sim, Path("out"), Path("out/bag") if bag else None, replace=True):
        sim.step(2)


def listing(folder="out"):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def as_python_writes(row):
    cells = []
    for name, value in zip(CSV_COLUMNS, row, strict=False):
        digits = 12 if name == "t" else 6
        if name in PLACES and 1 <= abs(value) < np.inf:
            digits = min(max(digits, len(str(int(abs(value)))) + 6), 17)
        cells.append(f"{value:.{digits}g}")
    return ",".join(cells) + "\n"


@given(st.lists(st.floats(), min_size=2, max_size=6))
def test_numbers_are_written_as_python_formats_them(row):
    assert csv_text(np.array([row])).decode() == as_python_writes(row)


def test_also_those_of_every_size_and_on_a_tie():
    dice, shape = np.random.default_rng(0), (1000, len(CSV_COLUMNS))
    rows = dice.integers(-(10**7), 10**7, shape) * 10.0 ** dice.integers(-14, 2, shape)
    assert csv_text(rows).decode() == "".join(map(as_python_writes, rows))


def test_a_csv_keeps_micrometres_far_from_the_origin_and_has_base_link():
    spawn = {"x": 691234.567, "y": 5334567.891, "yaw": 0.785, "vx": 5}
    sim = Simulation.load({"agents": [{"id": 0, "spawn": spawn}]})
    with record_run(sim, Path("out"), None):
        sim.step(7)
    *_, row = csv.DictReader(Path("out/agent0.csv").read_text().splitlines())
    state, arm = sim.state(0), sim.agent(0).model.params.cg_to_rear
    assert list(row)[30:] == ["z", "roll", "pitch", "base_x", "base_y"]
    for name in ("x", "y", "z", "roll", "pitch"):
        assert float(row[name]) == pytest.approx(getattr(state, name), rel=0, abs=1e-6)
    base = state.x - arm * np.cos(state.yaw), state.y - arm * np.sin(state.yaw)
    assert (float(row["base_x"]), float(row["base_y"])) == pytest.approx(base, rel=0, abs=1e-3)


def test_a_full_disk_leaves_only_whole_rows():
    sim, limits = Simulation.load(cars("a")), resource.getrlimit(resource.RLIMIT_FSIZE)
    # Compiled first, since its cache is a file too.
    csv_text(np.zeros((0, 2)))
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_001, limits[1]))
    try:
        with pytest.raises(RunError, match="cannot be written"), record_run(sim, Path("out"), None):
            sim.step(5000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(np.loadtxt("out/a.csv", delimiter=",", skiprows=1)) == 1000


def test_a_summary_keeps_small_numbers_and_far_places():
    assert list(map(cell, (3.2e-6, 0.00123456, 5334567.89123, 2.0, 0.0, 7))) == [
        *("3.2e-06", "0.00123456", "5334567.89123", "2.0", "0.0", "7")
    ]


def test_a_folder_that_is_being_written_is_refused_to_every_writer():
    with closing(LockedFolder(Path("out"))):
        for words in (
            "run figure8 --duration 0.1 --replace",
            "batch run step_steer --no-report",
            "compare sedan --no-plot",
        ):
            assert "another run" in cli(*words.split(), "--out=out", status=2).stderr
        with pytest.raises(SceneError, match="another run"):
            Recorder(Simulation.load(cars("a")), "out")
    assert not listing()


@pytest.mark.parametrize("name", ["b.csv", "junit.xml", "summary.json"])
@pytest.mark.parametrize("has_run", [False, True])
def test_replace_refuses_to_take_the_place_of_a_users_file(name, has_run):
    judged = cars("a", "b", expect=[{"metric": "contacts", "max": 0}])
    if has_run:
        run(judged)
    write(Path("out", name), "mine")
    before = listing()
    with pytest.raises(SceneError, match="is not replaced"):
        run(judged)
    assert listing() == before


def test_replace_keeps_copies_and_the_scenes_own_input():
    run(cars("a", "b"))
    Path("out/copy.csv").write_bytes(Path("out/a.csv").read_bytes())
    write(Path("out/junit.xml"), "mine")
    run(cars("c"))
    assert set(listing()) == {"c.csv", "copy.csv", "junit.xml", "summary.json"}
    sim = Simulation.load({"agents": [{"id": 0, "name": "c", "spawn": {"vx": 20}}]})
    with record_run(sim, Path("out"), None, replace=True):
        sim.step(200)
    with pytest.raises(SceneError, match="is an input"):
        run({"agents": [{"id": 0, "control": "internal", "path": "out/c.csv"}]})


def test_an_agent_that_is_spawned_takes_no_users_file():
    sim = Simulation.load(cars("a"))
    mine = write(Path("out/late.csv"), "mine")
    sim.observers.append(lambda **_: "late" in sim.agents or sim.add_agent(name="late"))
    with pytest.raises(RunError, match="late"), record_run(sim, Path("out"), None, replace=True):
        sim.step(3)
    assert mine.read_text() == "mine"


def test_replace_leaves_none_of_a_killed_runs_files():
    scene = write(Path("scene.yaml"), cars("a", "b"))
    words = ["run", scene, "--duration=1e6", "--out=out", "--bag"]
    with subprocess.Popen([*COMMAND, *words]) as process:
        try:
            wait_until(lambda: saved_s("out/bag"))
        finally:
            process.send_signal(signal.SIGKILL)
    write(Path("out/notes.csv"), "mine")
    run(cars("c"))
    assert set(listing()) == {"c.csv", "notes.csv", "summary.json"}


def test_a_folder_of_the_first_release_is_replaced_but_for_the_users_copies():
    Path("out").mkdir()
    for name in ("a", "b", "baseline"):
        Path(f"out/{name}.csv").write_bytes(SHORT_CSV_HEADER + b"0.005,0")
    summary = {"format": 1, "state_hash": "0", "agents": {"a": {}, "b": {}}, "expect": []}
    write(Path("out/summary.json"), json.dumps(summary, indent=2))
    run(cars("a"))
    assert set(listing()) == {"a.csv", "baseline.csv", "summary.json"}


@pytest.mark.parametrize("header", [SHORT_CSV_HEADER, CSV_HEADER])
def test_a_csv_is_not_taken_for_a_runs_by_its_header_alone(header):
    Path("out").mkdir()
    Path("out/a.csv").write_bytes(header)
    with pytest.raises(SceneError, match="is not replaced"):
        run(cars("a"))
    run(cars("b"))
    assert listing()["a.csv"] == header


def test_replace_keeps_a_csv_that_the_controller_is_to_read():
    run(cars("a"))
    write(Path("replay.py"), "def drive(t, state, logs): pass")
    with pytest.raises(SceneError, match="is an input"):
        run(cars("a", controller={"path": "replay:drive", "params": {"logs": ["out/a.csv"]}}))


def killed_with_a_bag():
    """Leaves the files as they are in the middle of a run."""
    sim = Simulation.load(cars("a"))
    with record_run(sim, Path("live"), Path("live/bag")):
        shutil.copytree("live", "out", ignore=shutil.ignore_patterns("*-partial"))


@pytest.mark.parametrize("meddling", ["note", "link", "other bag"])
def test_replace_changes_nothing_if_a_killed_runs_bag_cannot_make_way(meddling):
    killed_with_a_bag()
    if meddling == "note":
        write(Path("out/bag/note.txt"), "mine")
    else:
        Path("out/bag").rename("saved")
        if meddling == "link":
            Path("out/bag").symlink_to("../saved")
        else:
            Path("live/bag").rename("out/bag")
    before = listing(), listing("out/bag/")
    with pytest.raises(SceneError, match="never replaced"):
        run(cars("b"), bag=True)
    assert (listing(), listing("out/bag/")) == before
    run(cars("b"))
    assert listing("out/bag/") == ({"note.txt": b"mine"} if meddling == "note" else before[1])


def test_a_new_bag_takes_the_place_of_a_killed_runs():
    killed_with_a_bag()
    run(cars("b"), bag=True)
    assert set(listing()) == {"b.csv", "summary.json", "bag/bag_0000.mcap", "bag/metadata.yaml"}
