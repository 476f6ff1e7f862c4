import json
import os
import re
import signal
import subprocess
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import psutil
import pytest
from bags import decoded
from builders import COMMAND, cli, numbered, write
from campaigns import batch, campaign_file, results, single, summary, sweep
from sockets import free_port, wait_until
from worlds import car, map_keys, mounted, save_image

OWN_CODE = """
import os, signal, time
from pathlib import Path
from vdsim_ros import Command

calls = 0

def drive(t, state, fate="none"):
    global calls
    calls += 1
    assert calls <= 100, "another run has left its state"
    if t > 0.1:
        if fate == "raise":
            raise ValueError("<b>broken</b>")
        if fate == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fate == "gate" and not Path({home!r}, "open").exists():
            Path({home!r}, "waiting").write_text(str(os.getppid()))
            while not Path({home!r}, "open").exists():
                time.sleep(0.01)
        if fate == "nan":
            return Command(throttle=float("nan"))
        while fate == "hang":
            pass
    return Command(throttle=0.5)

def last_x(trace):
    return trace.x[-1]
"""


def controlled(*fates, **top):
    write(Path("mine.py"), OWN_CODE.format(home=str(Path.cwd())))
    grid = {"controller.params.fate": list(fates)}
    return sweep("step_steer", grid, controller="mine:drive", duration=0.5, **top)


def finished():
    index = Path("out/index.jsonl")
    return index.read_text().count("\n") if index.exists() else 0


def started(keys, *words):
    command = [*COMMAND, "batch", "run", campaign_file(keys), "--out=out", "--no-report", *words]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_results_do_not_depend_on_parallel_and_a_resolved_file_repeats_its_run():
    vary = {"vehicle.mass": {"mean": 1500, "std": 50}, "mu": {"lo": 0.7, "hi": 1}}
    keys = {"runs": [{"monte_carlo": {"base": "skidpad", "n": 5, "vary": vary}}], "duration": 2}
    batch(keys, "--parallel=1", out="one")
    batch(keys, "--parallel=2")
    assert results("one") == results("out")
    assert len(results("out")) == 11
    cli("run", "out/resolved/skidpad__mc0003.yaml", "--out=again", "--strict")
    assert Path("again/ego.csv").read_bytes() == Path("out/skidpad__mc0003.csv").read_bytes()
    rows = np.genfromtxt("again/ego.csv", delimiter=",", names=True)
    assert (len(rows), len(rows.dtype), rows["t"][0]) == (400, 35, 0.005)
    assert float(summary()[3]["peak_ay"]) == pytest.approx(np.abs(rows["ay"]).max(), abs=1e-5)


def test_a_resolved_scene_takes_its_files_along_and_a_bag_is_recorded():
    keys = controlled("none")
    write(Path("hall.yaml"), map_keys(save_image("hall.png", [[0]]), origin=[50, 0, 0]))
    write(Path("s.yaml"), numbered({}, {"spawn": {"y": 9}}, occupancy_map="hall.yaml"))
    batch(single("s.yaml", controller=keys["controller"], duration=0.5), "--bag")
    for name in ("mine.py", "hall.yaml", "hall.png", "s.yaml"):
        Path(name).unlink()
    Path("out").rename("moved")
    cli("run", "moved/resolved/s.yaml", "--out=again")
    assert Path("again/agent0.csv").read_bytes() == Path("moved/s.csv").read_bytes()
    assert len(decoded("moved/bags/s", "/agent1/state")["/agent1/state"]) == 101


def test_each_kind_of_failure_marks_only_its_own_row():
    keys = controlled("nan", "raise", "die", "hang", "none", timeout=3, metrics=["mine:last_x"])
    keys["runs"] += sweep("step_steer", {"vehicle.mass": [-1, 1500]})["runs"]
    assert "5 of 7 runs have failed" in batch(keys, status=1).stderr
    rows = summary()
    assert [row["ok"] for row in rows] == list("0000101")
    for row, words in zip(rows, ["nan", "broken", "SIGKILL", "hung", "", "mass", ""], strict=True):
        assert words in row["error"]
    assert float(rows[4]["last_x"]) == pytest.approx(0.5 * 22.2, rel=0.03)
    assert ET.parse("out/junit.xml").find("testsuite").get("failures") == "5"


def test_a_car_that_diverges_leaves_the_rest_of_its_fleet_alone():
    batch(
        sweep("step_steer", {"vehicle.aero_drag_coeff": [1e9, 0.3]}, duration=1),
        "--parallel=1",
        status=1,
    )
    assert [(row["ok"], row["error"][:8]) for row in summary()] == [("0", "diverged"), ("1", "")]


def test_thresholds_set_the_status_and_are_junit_cases():
    limits = [{"name": "slow", "metric": "vmax", "max": 15}, {"metric": "dist", "min": 1}]
    keys = sweep("skidpad", {"maneuver.v": [10, 20]}, duration=1, expect=limits)
    assert "skidpad__v=20: slow" in batch(keys, status=1).stderr
    assert [(row["ok"], row["passed"]) for row in summary()] == [("1", "1"), ("1", "0")]
    cases = list(ET.parse("out/junit.xml").iter("testcase"))
    assert [c.get("name") for c in cases if c.find("failure") is not None] == ["slow"]
    assert len(cases) == 6
    limits[0]["max"] = 25
    assert "Keeping 2" in batch(keys, "--resume").stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_resume_keeps_what_finished_and_redoes_what_is_torn(ending):
    keys = controlled("a", "b", "c", "gate", "d")
    with started(keys, "--parallel=1") as process:
        wait_until(lambda: Path("waiting").exists() and finished() == 3)
        workers = psutil.Process(process.pid).children()
        process.send_signal(ending)
        assert process.wait() == (1 if ending == signal.SIGINT else -ending)
        wait_until(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    # In the order in which they finished. The last one's line is torn.
    kept, torn, _ = map(
        Path("out").joinpath,
        re.findall(r"step_steer__fate=.\.csv", Path("out/index.jsonl").read_text()),
    )
    written = kept.stat().st_mtime_ns
    torn.write_bytes(torn.read_bytes()[:999])
    os.truncate("out/index.jsonl", Path("out/index.jsonl").stat().st_size - 9)
    Path("open").touch()
    assert "Keeping 1 finished" in batch(keys, "--resume").stderr
    assert kept.stat().st_mtime_ns == written
    batch(keys, out="whole")
    assert results("out") == results("whole")


def test_earlier_results_are_never_overwritten_unasked():
    batch(single("skidpad", duration=0.1))
    before = results("out")
    write(Path("out/notes.txt"), "mine")
    assert "--resume" in batch(single("skidpad", duration=0.1), status=2).stderr
    assert "other parameters" in batch(single("skidpad", duration=1), "--resume", status=2).stderr
    assert results("out") == before
    other = single("step_steer", duration=0.1)
    assert "another campaign" in batch(other, "--resume", status=2).stderr
    write(Path("foreign/index.jsonl"), '{"mine": 1}')
    assert "no campaign" in batch(other, "--replace", out="foreign", status=2).stderr
    campaign_file(other, "out/campaign.yaml")
    cli("batch", "run", "out/campaign.yaml", "--out=out", "--replace", "--no-report")
    assert set(results("out")) == {"step_steer.csv", "step_steer.yaml", "summary.csv"}
    assert Path("out/notes.txt").read_text() == "mine"


def test_dry_and_check_list_the_runs_and_write_nothing():
    keys = sweep("skidpad", {"mu": [0.5, 1]})
    lines = batch(keys, "--dry").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["skidpad__mu=0.5", "skidpad__mu=1"]
    assert len(json.loads(cli("check", "campaign.yaml", "--json").stdout)["runs"]) == 2
    assert list(Path().iterdir()) == [Path("campaign.yaml")]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_user_text_stays_text_and_the_report_needs_no_other_file():
    hostile = '=HYPERLINK("x")<script>$^$/../'
    keys = controlled(hostile, "raise", *"abcdefghijklmnopqrs", name=hostile)
    batch(keys, status=1, report=True)
    assert summary()[0]["controller.params.fate"] == f"'{hostile}"
    assert len(list(Path("out").glob("step_steer*.csv"))) == 20
    page = Page(Path("out/report.html").read_text("utf-8"))
    assert not page.tags & {"script", "b"}
    for words in (hostile, "<b>broken</b>", "against parameter", "Distributions", "Trajectories"):
        assert words in page.text
    assert [source[:11] for source in page.sources] == ["data:image/"] * 3


@pytest.fixture
def cluster(tmp_path):
    """Its processes have another working directory, and so none of the campaign's files."""
    address = f"tcp://127.0.0.1:{free_port()}"
    dask = [COMMAND[0], "-m", "dask"]
    quiet = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads=1", "--no-nanny", *quiet]
    worker += [f"--local-directory={tmp_path / 'scratch'}"]
    scheduler = [*dask, "scheduler", f"--port={address.rpartition(':')[2]}", *quiet]
    processes = [
        subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
        for command in (scheduler, worker, worker)
    ]
    yield address, {process.pid: process for process in processes[1:]}
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_same_results_although_a_worker_is_killed(cluster):
    address, workers = cluster
    keys = controlled("a", "b", "c", "gate", "d", "e", metrics=["mine:last_x", "vmax"])
    with started(keys, "--scheduler", address) as process:
        wait_until(
            lambda: finished() >= 2 and Path("waiting").exists() and Path("waiting").read_text()
        )
        workers[int(Path("waiting").read_text())].kill()
        Path("open").touch()
        assert process.wait() == 0, process.stderr.read()
    batch(keys, out="local")
    assert results("out") == results("local")


def test_a_cluster_sends_bags_home_and_keeps_none_when_it_is_stopped(cluster, tmp_path):
    address, _ = cluster
    lidar = mounted("lidar", channels=16, beams=1000, range_noise_std=0.1)
    write(Path("s.yaml"), {"agents": [car(sensors=[lidar])]})
    keys = single("s.yaml", duration=4, bag=True)
    batch(keys, "--scheduler", address, out="far")
    batch(keys, out="local")
    for name in ("bag_0000.mcap", "metadata.yaml"):
        assert Path("far/bags/s", name).read_bytes() == Path("local/bags/s", name).read_bytes()
    assert "Keeping 1" in batch(keys, "--resume", out="far").stderr

    def on_workers():
        return [
            name for *_, names in os.walk(tmp_path / "scratch") for name in names if "bag" in name
        ]

    with started(keys | {"duration": 9000}, "--scheduler", address) as process:
        wait_until(on_workers)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    wait_until(lambda: not on_workers())
    assert not list(Path("out").rglob("*.mcap"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_bag_is_recorded_in_its_place_and_an_unfinished_one_does_not_stay(ending):
    with started(controlled("gate", bag=True)) as process:
        wait_until(Path("waiting").exists)
        assert Path("out/bags/step_steer__fate=gate/bag_0000.mcap").exists()
        workers = psutil.Process(process.pid).children()
        process.send_signal(ending)
        process.wait()
        wait_until(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    if ending == signal.SIGKILL:
        batch(single("skidpad", duration=0.1), "--replace")
    assert not list(Path("out/bags").iterdir())
