import csv
import json
import signal
import subprocess
from pathlib import Path

import pytest
from builders import COMMAND, cli, one_car, write
from pytest import approx
from sockets import wait_until

from vdsim_ros import Simulation
from vdsim_ros.scene.loader import load_scene


def test_run_writes_what_the_python_api_gives():
    cli("run", "figure8", "--duration", 1, "--seed", 4, "--out", "out dir")
    sim = Simulation.load("figure8", seed=4)
    sim.step(200)
    summary = json.loads(Path("out dir/summary.json").read_text())
    assert (summary["sim_time"], summary["state_hash"]) == (1, sim.state_hash())
    assert summary["agents"] == {name: sim.metrics(name) for name in ("ego", "coupe", "gt")}
    header, *rows = csv.reader(Path("out dir/coupe.csv").read_text().splitlines())
    wheels = [f"{name}{w}" for name in ("Fz", "Fx", "Fy", "a", "k") for w in range(4)]
    assert header[:30] == ["t", "x", "y", "yaw", "vx", "vy", "r", "ax", "ay", "steer", *wheels]
    assert (len(rows), rows[0][0]) == (200, "0.005")
    s = sim.state("coupe")
    last = [
        1,
        s.x,
        s.y,
        s.yaw,
        s.vx,
        s.vy,
        s.yaw_rate,
        s.ax,
        s.ay,
        s.steer_applied,
        *s.Fz,
        *s.Fx,
        *s.Fy,
        *s.slip_angle,
        *s.slip_ratio,
    ]
    assert list(map(float, rows[-1][:30])) == approx(last, rel=1e-5)


def test_run_never_overwrites_unasked():
    kept = write(Path("out/summary.json"), "mine")
    assert (
        "is not empty" in cli("run", "figure8", "--duration", 0.1, "--out", "out", status=2).stderr
    )
    cli("run", "figure8", "--duration", 0.1, "--out", "out", "--replace", status=2)
    assert kept.read_text() == "mine"
    kept.unlink()
    cli("run", "figure8", "--duration", 0.1, "--out", "out", "--replace")
    assert json.loads(kept.read_text())["completed"]
    write(Path("out/notes.csv"), "mine too")
    cli("run", "two_vehicle_race", "--duration", 0.1, "--out", "out", "--replace")
    assert {path.stem for path in Path("out").iterdir()} == {"agent0", "agent1", "notes", "summary"}


def test_a_diverged_run_fails_and_keeps_its_files():
    scene = write(Path("s.yaml"), one_car(50, {"aero_drag_coeff": 1e9}, sim={"t_end": 0.1}))
    assert "diverged: agent0" in cli("run", scene, "--out", "out", status=1).stderr
    assert json.loads(Path("out/summary.json").read_text())["diverged"] == ["agent0"]


def test_an_interrupted_run_leaves_whole_files():
    rows = Path("out/gt.csv")
    with subprocess.Popen(
        [*COMMAND, "run", "figure8", "--duration", "1e6", "--out", "out"]
    ) as process:
        wait_until(lambda: rows.exists() and rows.stat().st_size > 1000)
        process.send_signal(signal.SIGINT)
    summary = json.loads(Path("out/summary.json").read_text())
    assert (process.returncode, summary["completed"]) == (1, False)
    assert float(rows.read_text().splitlines()[-1].split(",")[0]) == summary["sim_time"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run figure8 --out out", "pass --duration"),
        ("run figure8 --out out --duration nan", "--duration"),
        ("run nowhere --out out", "the shipped scenes are"),
        ("up scene:=nowhere", "no scene 'nowhere'"),
        ("up sceen:=figure8", "did you mean 'scene'"),
        ("up figure8", "scene:=figure8"),
        ("up time_scale:=-1", "at least 0"),
        ("up view_port:=0", "a port from 1 to 65535"),
        ("up scene:=nav2 lockstep:=true", "cannot run in lockstep"),
        ("up scene:=autoware lockstep:=true", "cannot run in lockstep"),
        ("up scene:=autoware map_path:=nowhere", "map_path: there is no folder"),
        ("up scene:=autoware vehicle_model:=van", "no package van_description"),
        ("up record:=bag out:=bag", "a bag needs a folder of its own"),
        ("realtime", "--scene"),
        ("realtime --scene=figure8 --state-ip=localhost", "dotted IPv4"),
        ("realtime --scene=api.yaml", "run.mode"),
        ("check slip.yaml", "slip.yaml:1: aim: unknown key"),
    ],
)
def test_bad_input_is_status_2_and_leaves_nothing(words, message):
    write(Path("api.yaml"), "run: {mode: api}\nfleet: [{id: 0}]")
    write(Path("slip.yaml"), "aim: 1\nfleet: [{id: 0}]")
    result = cli(*words.split(), status=2)
    assert message in result.stderr
    assert (result.stdout, Path("out").exists()) == ("", False)


def test_check_prints_names_and_files_and_keeps_text_as_text():
    scene = write(
        Path("[b]s.yaml"),
        one_car(sensors=[{"id": "[red]front cam", "type": "imu"}], comms="hil_setup"),
    )
    result = cli("check", scene)
    for text in (
        "[red]front cam",
        "/agent0/red_front_cam/data",
        "comms/hil_setup.yaml",
        "[b]s.yaml",
    ):
        assert text in result.stdout
    assert "no sensor 'gnss'" in result.stderr


def test_check_json_loads_back_as_the_same_scene():
    assert load_scene(json.loads(cli("check", "figure8", "--json").stdout)["scene"]) == load_scene(
        "figure8"
    )


def test_check_reads_comms_files():
    report = json.loads(cli("check", "json_nmea", "--json").stdout)
    assert [c["template"] for c in report["comms"]["channels"]] == ["json", "nmea_gga", "vds1_cmd"]


def test_catalog_lists_what_can_be_named():
    words = cli("catalog").stdout.split()
    for name in (
        "vehicle.race_gt",
        "tire.low_mu",
        "map.figure8",
        "hil_setup",
        "noisy",
        "rk4_1ms",
        "two_vehicle_race",
    ):
        assert name in words


def test_init_makes_a_commented_copy_whose_edits_count():
    cli("init", "my scene")
    scene = load_scene("my scene/scene.yaml", strict=True)
    assert scene == load_scene("figure8")
    assert all(found.path.is_relative_to(Path.cwd() / "my scene") for found in scene.found)
    assert "# 2 is twice real time" in Path("my scene/scene.yaml").read_text()
    brake = Path("my scene/configs/parts/brake/sedan.yaml")
    brake.write_text(brake.read_text().replace("5600", "1234"))
    assert load_scene("my scene").agents[0].model.params.max_brake_torque == 1234
    assert "is not empty" in cli("init", "my scene", status=2).stderr


def test_init_takes_along_files_from_anywhere(tmp_path):
    for folder, b_lat in (("a", 7), ("b", 8)):
        write(tmp_path / folder / "tire.yaml", {"B_lat": b_lat})
    parts = {"tire": "../a/tire.yaml", "tire_rear": str(tmp_path / "b/tire.yaml")}
    original = write(
        tmp_path / "src/s.yaml",
        {
            "label": "서킷 é",
            "fleet": [
                {"id": 0, "name": "x", "sensors": [{"id": "é", "type": "imu"}], "parts": parts}
            ],
        },
    )
    original.write_text("# 한글 주석\n" + original.read_text())
    cli("init", "copy", "--from", original)
    scene = load_scene("copy/scene.yaml")
    assert [tire.B_lat for tire in scene.agents[0].model.tires] == [7, 7, 8, 8]
    assert all(found.path.is_relative_to(Path.cwd()) for found in scene.found)


def test_check_lists_the_keys_that_have_no_effect():
    scene = one_car(0, {"tire.crown_radius": 0.1})
    scene["agents"].append({"id": 1, "level": "L4", "spawn": {"y": 5}})
    file = write(Path("scene.yaml"), scene)
    result = cli("check", file)
    assert "crown_radius: has no effect at L2; it needs L3" in result.stderr
    assert "damper_coefficient" in result.stdout
    unused = json.loads(cli("check", file, "--json").stdout)["no_effect"]
    (damper,) = (entry for entry in unused if entry["key"].endswith("damper_coefficient"))
    assert (damper["reason"], damper["agents"]) == ("at L2; it needs L3", ["agent 0"])
    assert "ride/sedan.yaml:" in damper["place"]
