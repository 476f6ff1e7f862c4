"""`clearance`, and the proxies of meshes."""

import json
from math import hypot, pi
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import cli, one_car, write
from PIL import Image
from pytest import approx
from transforms3d.euler import euler2mat
from worlds import box, cylinder

from validation.layouts import block, floor_scene, hall, robot
from vdsim_ros import SceneError, Simulation
from vdsim_ros.scene.loader import load_scene

RADIUS = hypot(0.9, 0.6) / 2


def survey(obstacles, *agents):
    scene = write(Path("scene.yaml"), floor_scene([*hall(12, 6), *obstacles], *agents))
    return json.loads(cli("clearance", scene, "--json").stdout)["goals"]


def frontend(width):
    return [block(5, 0, 7, 3 - width / 2, id="a"), block(5, 3 + width / 2, 7, 6, id="b")]


def test_the_figures_are_the_layouts():
    beam = box((6, 3, 1.1), (0.3, 6, 0.2), id="beam")
    near, far, heavy = survey(
        [*frontend(1.37), beam],
        robot(0, (2, 3), (3, 1), (10, 3), payload_kg=100),
        robot(1, (2, 5), (10, 3), kind="heavy"),
    )
    assert (near["turning_room"], near["headroom"]) == (approx(1 - RADIUS), None)
    assert (far["reachable"], far["between"], far["overhead"]) == (True, ["a", "b"], "beam")
    assert (far["narrowest"], far["margin"]) == approx((1.37, 1.37 - 2 * RADIUS))
    assert far["headroom"] == approx(1.0 - 0.6)
    assert far["stopping_distance"] == approx(
        (0.4 * pi) ** 2 * 170.7 / (2 * (148.75 + 25.007)), rel=1e-3
    )
    assert (heavy["problem"], heavy["margin"]) == (
        "too narrow; 1.88 will do",
        approx(1.37 - hypot(1.35, 0.91)),
    )
    colors = {color for _, color in Image.open("clearance.png").getcolors(10**6)}
    assert {(0x1E, 0x8E, 0x3E), (0xD9, 0x30, 0x25)} <= colors


def test_a_gap_between_a_post_and_a_turned_corner_is_measured_across():
    corner = box((6, 0, 1), (3, 3, 2), rpy=[0, 0, pi / 4], id="corner")
    (leg,) = survey([corner, cylinder((6, 5, 1), 1, 2, id="tank")], robot(0, (2, 3), (10, 3)))
    assert leg["narrowest"] == approx(4 - 3 / 2**0.5, abs=0.005)


@pytest.mark.parametrize(
    ("obstacles", "problem"),
    [
        ([box((6, 3, 0.6), (0.3, 6, 0.2), id="beam")], "too tall for beam"),
        ([block(5, 0, 7, 6)], "walled off"),
        ([block(9, 2, 11, 4, id="press")], "the goal is in press"),
        ([block(10.3, 2, 11, 4, id="press")], "the goal is too near press"),
    ],
)
def test_it_says_why_a_goal_cannot_be_reached(obstacles, problem):
    (leg,) = survey(obstacles, robot(0, (2, 3), (10, 3), payload_kg=50))
    assert (leg["reachable"], leg["problem"]) == (False, problem)


def test_the_table_and_the_picture_replace_only_their_own():
    for _ in range(2):
        assert cli("clearance", "warehouse").stdout.count(" yes ") == 10
    Image.new("RGB", (1, 1)).save("mine.png")
    assert (
        "no earlier picture"
        in cli("clearance", "warehouse", "--picture", "mine.png", status=2).stderr
    )
    assert "no AMR" in cli("clearance", "figure8", status=2).stderr


def with_mesh(file, **keys):
    return one_car(
        obstacles=[{"id": "m", "shape": "mesh", "file": file, "pos": [20, 1, 0], **keys}]
    )


@pytest.mark.parametrize("name", ["m.stl", "m.OBJ", "text.stl"])
@pytest.mark.parametrize(
    ("mesh", "shape"),
    [(trimesh.creation.cone(400, 900), "cylinder"), (trimesh.creation.box((800, 300, 500)), "box")],
)
def test_a_mesh_gets_a_proxy_that_holds_it_with_1_cm_to_spare(mesh, shape, name):
    mesh = mesh.copy().apply_translation((1000, 0, 250))
    mesh.export(name, "stl_ascii" if name == "text.stl" else name[-3:].lower())
    sim = Simulation.load(with_mesh(name, scale=0.001, rpy=[0, 0, 1], collision="box"), strict=True)
    for origin, yaw in (((20, 1, 0), 1), ((30, 0, 0), 1), ((30, 0, 0), 2)):
        sim.move_obstacle("m", origin, (0, 0, yaw))
        proxy, turn = sim.obstacles["m"].parts[0], euler2mat(0, 0, yaw)
        local = (
            mesh.vertices / 1000 @ turn.T + origin - sim.obstacles["m"].pose_of(proxy)[0]
        ) @ turn
        assert proxy.shape == shape
        assert abs(local).max(axis=0) + 0.01 == approx(np.divide(proxy.size, 2), abs=1e-4)
    assert "scale: 0.001" in load_scene(with_mesh(name)).warnings[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [("m.stl", "solid"), ("m.obj", "hello"), ("m.obj", "v 0 nan 0"), ("m.dae", "x")],
)
def test_a_broken_mesh_names_its_file(name, content):
    with pytest.raises(SceneError, match=name):
        load_scene(with_mesh(write(Path(name), content)))


@pytest.mark.parametrize(
    ("start", "line"),
    [(b"\xef\xbb\xbf", "{}\n"), (b"# caf\xe9\n", "  {}\r\n"), (b"", "\t{}\r")],
    ids=["byte order mark", "indented", "tabs"],
)
def test_an_obj_file_reads_the_same_however_it_was_saved(start, line):
    rows = ["v 0 0 3", "v 0 0 0", "v 2 0 0", "v 0\t1 0", "f 1 2 3", "f 2 3 4"]
    Path("m.obj").write_bytes(start + "".join(map(line.format, rows)).encode())
    assert load_scene(with_mesh("m.obj")).obstacles[0].size == approx((2, 1, 3))


@pytest.mark.parametrize("subdivisions", [0, 5])
def test_the_door_of_a_building_that_is_one_mesh_is_open(subdivisions):
    spans = [((5, 0, 0), (5.2, 2.3, 3)), ((5, 3.7, 0), (5.2, 6, 3)), ((5, 2.3, 2), (5.2, 3.7, 3))]
    spans += [((0, 0, -0.2), (12, 6, 0))]
    building = trimesh.util.concatenate([trimesh.creation.box(bounds=span) for span in spans])
    for _ in range(subdivisions):
        building = building.subdivide()
    building.export("hut.stl")
    hut = {"id": "hut", "shape": "mesh", "file": "hut.stl", "pos": [0, 0, 0.2]}
    (leg,) = survey([hut], robot(0, (2, 3), (10, 3)))
    assert (leg["reachable"], leg["overhead"]) == (True, "hut")
    assert (leg["narrowest"], leg["headroom"]) == approx((1.4, 2 - 0.3), abs=0.001)
    picture = Image.open("clearance.png").convert("RGB")
    assert picture.getpixel((700, 200)) == (255, 255, 255)


def test_a_sphere_is_as_wide_as_it_is_at_the_robots_height():
    ball = {"id": "ball", "shape": "sphere", "radius": 2, "pos": [6, 0, 1.9]}
    (leg,) = survey([ball], robot(0, (2, 3), (10, 3)))
    assert leg["narrowest"] == approx(6 - (2**2 - (1.9 - 0.3) ** 2) ** 0.5, abs=0.005)
