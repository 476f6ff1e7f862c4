"""`check` takes each file for what it is, and runs none of the user's code."""

import json
import re
from pathlib import Path

import pytest
from builders import cli, one_car, sample, write

from vdsim_ros import SceneError
from vdsim_ros.cli.check import check_file
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.loader import load_scene


@pytest.fixture
def check(capsys):
    def checked(file):
        check_file(str(file), as_json=True, strict=False)
        return json.loads(capsys.readouterr().out)

    return checked


@pytest.mark.parametrize(
    ("pattern", "kinds"),
    [
        ("blueprints/*", {"blueprint"}),
        ("parts/*/*.*", {"part", "arm", "tire property file"}),
        ("parts/*/kin/*", {"linkage"}),
        ("roads/*", {"road"}),
        ("maps/*", {"map"}),
        ("paths/*", {"path"}),
        ("sensors/*", {"noise model"}),
        ("solvers/*", {"solver"}),
        ("comms/*", {"comms"}),
        ("lines/*", {"production line"}),
        ("catalog/*", {"catalog manifest"}),
        ("nav2/rooms.yaml", {"occupancy map"}),
        ("autoware/*", {"sensor calibration", "vehicle info", "map projection"}),
    ],
)
def test_each_built_in_file_is_valid_as_its_own_kind(check, pattern, kinds):
    assert {check(file)["kind"] for file in config_dir().glob(pattern)} == kinds


def test_each_of_vdsims_files_is_valid(check):
    for file in sample("vdsim-configs/configs").rglob("*.yaml"):
        # Its height map is not among the samples.
        if file.stem != "terrain_hill_demo":
            assert not any("unknown key" in warning for warning in check(file)["warnings"])


def test_a_blueprint_and_a_vehicle_are_reported_with_their_own_figures(check):
    (agent,) = check(config_dir() / "blueprints/fsk_formula.yaml")["scene"]["agents"]
    own = load_scene(one_car(agent={"vehicle": {"blueprint": "fsk_formula"}})).agents[0]
    assert agent["vehicle"]["blueprint"]["mass"] == own.model.params.mass < 400
    assert re.search(
        r"vehicle +van.yaml.*2345",
        cli("check", write(Path("van.yaml"), "mass: 2345")).stdout,
        re.DOTALL,
    )


def test_a_vehicle_without_a_mass_is_checked_with_the_tire_that_it_names(check):
    with pytest.raises(SceneError, match=r"tire_yaml: 'gone\.yaml' was not found"):
        check(write(Path("van.yaml"), {"cg_height": 0.6, "tire_yaml": "gone.yaml"}))


def test_a_tire_is_reported_with_its_stiffness(check):
    file = write(Path("t.yaml"), {"B_lat": 10, "C_lat": 1.5, "Fz_nominal": 2000})
    assert check(file)["facts"]["cornering stiffness [N/rad]"] == 10 * 1.5 * 2000


def part(kind, schema, **body):
    return {"id": "a", "type": kind, "schema": schema, "version": 1, "label": "a", "body": body}


def test_a_gearbox_needs_no_engine_to_be_valid(check):
    keys = part("drivetrain", "drivetrain_v3", powertrain={"gearbox": {"final_drive": 3}})
    assert check(write(Path("p.yaml"), keys))["kind"] == "part"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", {"parts": {"body": "nope"}, "overrides": {}}, "no part in the required slots"),
        ("a.yaml", {"id": "vehicle.a", "overrides": {}}, "parts: missing"),
        ("a.yaml", {"mass": 1500, "wheelbse": 3}, "did you mean 'wheelbase'"),
        ("a.yaml", {"mass": 1500, "tire_yaml": "gone.yaml"}, "'gone.yaml' was not found"),
        ("a.yaml", {"blueprint": "sedam"}, "unknown blueprint"),
        ("a.yaml", part("body", "body_v1", mass=-1), "body.mass: expected a number above 0"),
        ("a.yaml", part("tire", "pacejka_mf96_v1", B_lats=1), "did you mean 'B_lat'"),
        ("a.yaml", part("motor", "amr_motor_v1", efficiency=2), "efficiency: expected"),
        ("a.yaml", part("chassis", "kinematics_l3_native_v1", path="k.yaml"), "was not found"),
        ("a.yaml", part("drivetrain", "drivetrain_v3", powertrain={"gerbox": {}}), "'gearbox'"),
        ("a.yaml", {"mu": -1, "psd": {"gd_n0": 1e-5}}, "mu: expected a number of at least 0"),
        ("a.tir", "PKY1 = 15\nPDY1 = 1", "PKY1: expected PKY1 and PKY2 of opposite signs"),
        ("a.csv", "x,y\n0,0\n1,oops", "y: expected a number"),
        ("a.csv", "step,time\nCut,0", "row 2 .*time: expected a number above 0"),
        ("a.yaml", "node: {ros__parameters: {a: 1}}", "is a ROS parameter file"),
    ],
)
def test_a_bad_file_gets_the_error_of_its_own_kind(check, name, content, message):
    with pytest.raises(SceneError, match=message):
        check(write(Path(name), content))


def test_a_blueprint_is_not_run_as_a_scene():
    with pytest.raises(SceneError, match=r"expected a scene .* 'blueprint'"):
        load_scene(config_dir() / "blueprints/race_gt.yaml")


CODE = "open('ran', 'w')\ndef drive(time, state, gain=1): ...\n"


@pytest.mark.parametrize("controller", ["code.py:drive", "mine.inner:drive"])
def test_no_code_is_run_for_a_scene_or_a_campaign(check, controller):
    for name in ("code.py", "mine/__init__.py", "mine/inner.py"):
        write(Path(name), CODE)
    wall = {"shape": "box", "pos": [50, 0, 0], "size": [1, 1, 1]}
    scene = write(Path("s.yaml"), one_car(controller=controller, obstacles=[wall]))
    keys = {"base": "s.yaml", "duration": 1, "metrics": [controller]}
    assert [check(f)["kind"] for f in (scene, write(Path("c.yaml"), keys))] == ["scene", "campaign"]
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        ("code.py:driv", "did you mean 'drive'"),
        ({"path": "code.py:drive", "params": {"gian": 2}}, "did you mean 'gain'"),
        ("broken.py:drive", "is not valid Python.*line 1"),
        ("nowhere.inner:drive", "no module named 'nowhere'"),
    ],
)
def test_reading_the_code_still_finds_its_faults(check, controller, message):
    write(Path("code.py"), CODE)
    write(Path("broken.py"), "def drive(:")
    with pytest.raises(SceneError, match=message):
        check(write(Path("s.yaml"), one_car(controller=controller)))


FOREIGN = [
    ("a.urdf", b'<?xml version="1.0"?>\n<!-- a: <sdf> -->\n<robot name="a"/>', "URDF"),
    ("a.urdf", b'<robot xmlns:xacro="x"/>', "xacro"),
    ("a.xodr", b"<OpenDRIVE/>", "OpenDRIVE"),
    ("a.xml", b"<OpenSCENARIO/>", "OpenSCENARIO"),
    ("a.osm", b"<osm/>", "Lanelet2"),
    ("a.fbx", b"Kaydara FBX Binary  \0", "a mesh"),
]


@pytest.mark.parametrize(("name", "content", "words"), FOREIGN)
def test_a_format_that_is_not_read_is_named_wherever_it_is_given(check, name, content, words):
    Path(name).write_bytes(content)
    keys = ("map", "comms", "terrain", "occupancy_map", "projection", "vehicle", "tire")
    cars = ({"blueprint": name}, {"parts": {"tire": name}}, {"vehicle_info": name})
    scenes = [
        *(one_car(**{key: name}) for key in keys),
        *(one_car(agent={"vehicle": car}) for car in cars),
        one_car(agent={"path": name}),
        one_car(obstacles=[{"shape": "mesh", "pos": [9, 0, 0], "file": name}]),
    ]
    message = f"{words}.*this version does not read"
    for scene in (name, *scenes):
        with pytest.raises(SceneError, match=message):
            load_scene(scene)
    for file in (name, write(Path("c.yaml"), {"base": name})):
        with pytest.raises(SceneError, match=message):
            check(file)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.stl", b"solid a", "a mesh"),
        ("a.pgm", b"P2 1 1 9 0", "an image"),
        ("a", b"\0\1", "a binary"),
    ],
)
def test_a_file_that_is_no_yaml_is_named(check, name, content, words):
    Path(name).write_bytes(content)
    with pytest.raises(SceneError, match=f"expected YAML, found {words}"):
        check(name)


def test_real_robots_and_roads_are_named(check):
    suffixes = (".urdf", ".xacro", ".xodr", ".osm", ".xosc")
    for file in sample("samples").rglob("*"):
        if file.suffix.lower() in suffixes and ".sdf" not in file.suffixes:
            with pytest.raises(SceneError, match="a format that this version does not read"):
                check(file)
