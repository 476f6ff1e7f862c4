import json
import py_compile
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from builders import cli, numbered, one_car, write
from campaigns import batch, resolved, results, single, summary, sweep
from mesh_files import mesh, save_square
from numpy.random import _bounded_integers
from plugins import install

from vdsim_ros.results.csv_rows import SHORT_CSV_HEADER
from vdsim_ros.scene.files.export import dumped, scene_to_dict

CONTROLLER = """
import importlib
from pathlib import Path
from vdsim_ros import Command

def drive(t, state, way):
    if way == "data":
        return Command(throttle=float(Path("gain.txt").read_text()))
    module = importlib.import_module(way)
    module.calls += 1
    assert module.calls <= 20, "another run has left its state"
    return Command(throttle=module.gain())
"""
FILES = {
    "mine.py": CONTROLLER,
    "fixed.py": "calls = 0\ndef gain(): return 0.25",
    "indirect.py": "calls = 0\ndef gain():\n    from parts import deep\n    return deep.GAIN",
    "parts/deep.py": "GAIN = 0.25",
    "gain.txt": "0.25",
    "installed/site-packages/boxed/__init__.py": "from boxed.inner import *\ncalls = -99",
    "installed/site-packages/boxed/inner.py": "def gain(): return 0.25",
}


def test_resume_repeats_the_runs_whose_code_or_data_has_changed(monkeypatch):
    for name, text in FILES.items():
        write(Path(name), text)
    monkeypatch.setenv("PYTHONPATH", str(Path("installed/site-packages").absolute()), prepend=":")
    ways = ["fixed", "fixed", "indirect", "indirect", "data", "boxed", "boxed"]
    keys = sweep("step_steer", {"controller.params.way": ways}, controller="mine:drive")
    keys |= {"duration": 0.1, "parallel": 1}
    batch(keys)
    assert "Keeping 7 " in batch(keys, "--resume").stderr
    before = results("out")
    for name in ("parts/deep.py", "gain.txt", "installed/site-packages/boxed/inner.py"):
        write(Path(name), FILES[name].replace("0.25", "1.0"))
    told = batch(keys, "--resume").stderr
    assert ("Keeping 2 " in told, "deep.py has changed" in told) == (True, True)
    changed = {name for name, data in results("out").items() if data != before[name]}
    assert changed == {"summary.csv", *(f"{row['run_id']}.csv" for row in summary()[2:])}


def test_resume_sees_what_a_metric_imports_and_a_module_that_takes_its_place():
    write(Path("scores/metric.py"), "import limits\ndef score(trace): return limits.SCORE")
    write(Path("limits.py"), "SCORE = 1")
    keys = single("step_steer", duration=0.1, metrics=["scores/metric.py:score"])
    keys["expect"] = [{"metric": "score", "max": 5}]
    batch(keys)
    write(Path("scores/limits.py"), "SCORE = 10")
    assert "score is 10" in batch(keys, "--resume", status=1).stderr


PLUG_INS = """
from pathlib import Path
from vdsim_ros import Phase, SensorType, System
import own_units

class Tow(System):
    phases = (Phase.CONTROL,)

    def step(self, _phase):
        self.sim.push(0, (own_units.SCALE * float(Path("force.txt").read_text()), 0, 0), self.dt)

class Idle(System):
    pass

class Probe(SensorType):
    def measure(self, context):
        return 0

    def topics(self):
        return {}
"""


def install_own(monkeypatch):
    write(Path("site-packages/own_units.py"), "SCALE = 1")
    source = write(Path("source/own_kinds.py"), PLUG_INS)
    install(monkeypatch, source, systems={"tow": "Tow"}, sensors={"probe": "Probe"})


def test_resume_sees_a_plug_in_systems_imports_its_data_and_its_entry_point(monkeypatch):
    def distances_after(reason):
        assert re.search(f"Repeating 2 .*{reason} has changed", batch(keys, "--resume").stderr)
        return [float(row["dist"]) for row in summary()]

    install_own(monkeypatch)
    write(Path("force.txt"), "1000")
    write(Path("scene.yaml"), one_car(mu=0, sim={"t_end": 0.5}, tow={}))
    keys = sweep("scene.yaml", {"vehicle.mass": [1000, 2000]}, metrics=["dist"], parallel=1)
    batch(keys)
    assert "Keeping 2 " in batch(keys, "--resume").stderr
    per_kilonewton = np.array([1, 0.5]) * 0.5**2 / 2
    write(Path("force.txt"), "2000")
    assert distances_after("force.txt") == pytest.approx(2 * per_kilonewton, rel=1e-2)
    write(Path("site-packages/own_units.py"), "SCALE = 1.5")
    assert distances_after("own_units.py") == pytest.approx(3 * per_kilonewton, rel=1e-2)
    points = Path("site-packages/own_kinds-1.dist-info/entry_points.txt")
    points.write_text(points.read_text().replace(":Tow", ":Idle"))
    assert distances_after("entry point") == [0, 0]


def test_resume_sees_a_plug_in_sensor_and_keeps_the_runs_that_came_before_its_use(monkeypatch):
    install_own(monkeypatch)
    write(Path("probed.yaml"), numbered({"vehicle": {"sensors": [{"type": "probe"}]}}))
    runs = [{"scenario": "step_steer"}, {"scenario": "probed.yaml"}]
    keys = {"runs": runs, "duration": 0.1, "parallel": 1, "bag": True}
    batch(keys)
    assert "Keeping 2 " in batch(keys, "--resume").stderr
    write(Path("site-packages/own_kinds.py"), PLUG_INS.replace("return 0", "return 0.5"))
    told = batch(keys, "--resume").stderr
    assert ("Keeping 1 " in told, "own_kinds.py has changed" in told) == (True, True)


def rewrite_records(change):
    records = list(map(json.loads, Path("out/index.jsonl").read_text().splitlines()))
    lines = (json.dumps(change(record), separators=(",", ":")) + "\n" for record in records)
    Path("out/index.jsonl").write_text("".join(lines))


def test_resume_repeats_what_another_version_has_run():
    keys = single("step_steer", duration=0.1)
    batch(keys)
    rewrite_records(lambda record: record | {"simulator": "other", "param_hash": "other"})
    assert "Repeating 1 finished runs, since another version" in batch(keys, "--resume").stderr


def test_a_folder_of_the_first_release_is_resumed_and_replaced():
    def as_first_release(record):
        csv = Path("out", f"{record['run_id']}.csv")
        csv.write_bytes(SHORT_CSV_HEADER)
        record["files"][csv.name] = zlib.crc32(SHORT_CSV_HEADER)
        later = ("inputs", "simulator", "search_path", "plug_ins")
        return {k: v for k, v in record.items() if k not in later}

    keys = sweep("step_steer", {"mu": [0.5, 1]}, duration=0.1)
    batch(keys)
    fresh = results("out")
    rewrite_records(as_first_release)
    Path("out/resolved/.campaign-checksum").unlink()
    assert "Repeating 2 " in batch(keys, "--resume").stderr
    assert results("out") == fresh
    rewrite_records(as_first_release)
    batch(single("skidpad", duration=0.1), "--replace")
    assert set(results("out")) == {"skidpad.csv", "skidpad.yaml", "summary.csv"}


def test_a_campaign_file_that_is_put_where_the_first_releases_copy_was_stays():
    keys = single("step_steer", duration=0.1)
    batch(keys)
    Path("out/resolved/.campaign-checksum").unlink()
    cli("batch", "run", "step_steer", "--out=out", "--replace", "--no-report")
    write(Path("out/campaign.yaml"), "mine")
    assert "campaign.yaml: is not known" in batch(keys, "--replace", status=2).stderr


def test_replace_takes_no_file_of_the_users_and_no_input():
    batch(single("step_steer", duration=0.1, bag=True))
    note = write(Path("out/bags/step_steer/note.txt"), "mine")
    other = single("skidpad", duration=0.1)
    for name in ("skidpad.csv", "summary.csv", "campaign.yaml"):
        earlier = Path("out", name).read_bytes() if name != "skidpad.csv" else None
        file = write(Path("out", name), "mine")
        assert name in batch(other, "--replace", status=2).stderr
        assert file.read_text() == "mine"
        file.write_bytes(earlier) if earlier else file.unlink()
    own = single("out/resolved/step_steer.yaml")
    assert "is an input" in batch(own, "--replace", status=2).stderr
    batch(other, "--replace")
    assert list(note.parent.iterdir()) == [note]


def test_replace_removes_the_copies_of_meshes():
    square = mesh(save_square("m.obj", "Kd 1 0 0").absolute(), (9, 9, 0))
    batch(single(str(write(Path("s.yaml"), json.dumps(one_car(obstacles=[square])))), duration=0.1))
    assert len(list(Path("out/resolved/files").glob("*/m.*"))) == 2
    mine = write(Path("out/resolved/files/mine/m.obj"), "mine")
    batch(single("skidpad", duration=0.1), "--replace")
    assert sorted(Path("out/resolved/files").rglob("*")) == [mine.parent, mine]


def test_replace_keeps_an_edited_scene_and_a_bag_that_no_run_recorded():
    keys = single("step_steer", duration=0.1)
    batch(keys)
    mine = [write(Path("out/bags/step_steer/metadata.yaml"), "mine")]
    assert "metadata.yaml" in batch(keys, "--replace", "--bag", status=2).stderr
    mine += [write(Path("out/resolved/step_steer.yaml"), "mine")]
    assert "step_steer.yaml" in batch(keys, "--replace", status=2).stderr
    batch(single("skidpad", duration=0.1), "--replace")
    assert [file.read_text() for file in mine] == ["mine"] * 2
    assert not Path("out/step_steer.csv").exists()


def test_resume_sees_ctypes_libraries_and_modules_whose_bytecode_lies_elsewhere(monkeypatch):
    library = Path(shutil.copy(_bounded_integers.__file__, "gains.so")).absolute()
    helper = write(Path("helper.py"), "").absolute()
    bytecode = Path("bytecode").absolute()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "pycache_prefix", str(bytecode))
        py_compile.compile(str(helper))
    code = f"""
import ctypes, sys
def score(trace):
    sys.pycache_prefix = {str(bytecode)!r}
    import helper
    ctypes.CDLL("./gains.so")
    return 1
"""
    write(Path("metric.py"), code)
    batch(single("step_steer", duration=0.1, metrics=["metric.py:score"]))
    inputs = json.loads(Path("out/index.jsonl").read_text())["inputs"]
    assert {path for path, digest in inputs.items() if digest} == {str(library), str(helper)}


def test_a_rebuilt_library_of_the_same_size_changes_its_package():
    package = Path("site-packages/mine").absolute()
    write(package / "gains.so", "1")
    code = (
        f"from vdsim_ros.batch.execution.user_code import *; print(digests_of([{str(package)!r}]))"
    )
    before = subprocess.check_output([sys.executable, "-c", code])
    write(package / "gains.so", "2")
    assert subprocess.check_output([sys.executable, "-c", code]) != before


def test_the_runs_share_what_they_do_not_vary_and_each_file_has_it_all():
    angles = np.linspace(0, 6, 300)
    rows = (f"{90 * np.sin(a)},{90 - 90 * np.cos(a)}" for a in angles)
    write(Path("lap.csv"), "x,y\n" + "\n".join(rows))
    cones = [{"shape": "box", "size": [1, 1, 1], "pos": [k, -9, 0]} for k in range(60)]
    agents = [{"id": k, "control": "internal", "path": "lap.csv"} for k in range(2)]
    agents[1]["spawn"] = {"x": -20}
    base = {"agents": agents, "obstacles": cones}
    first, second = resolved(sweep(base, {"vehicle.mass": [1400, 1500]}, duration=1))
    assert first.scene.agents[0].route is second.scene.agents[0].route
    assert first.scene.obstacles[0] is second.scene.obstacles[0]
    assert second.text == dumped(scene_to_dict(second.scene))


def test_a_controller_that_spawns_an_agent_still_has_its_rows():
    code = "def drive(t, state, sim):\n    if not t: sim.add_agent(name='b', spawn={'y': 9})"
    write(Path("mine.py"), code)
    base = {"agents": [{"id": 0, "spawn": {"vx": 10}}]}
    batch(single(base, controller="mine:drive", duration=0.5))
    rows = np.genfromtxt("out/inline.csv", delimiter=",", names=True)
    assert rows["x"][-1] == pytest.approx(5, rel=0.02)
