"""Obstacles, occupancy maps, and the params of lidars and cameras."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import yaml
from builders import cli, one_car, sample, write
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from worlds import box, cylinder, map_keys, save_image

from vdsim_ros import SceneError
from vdsim_ros.formats.nav2_map import OccupancyMap
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene


def load_map(image, **keys):
    file = write(
        Path("maps/map.yaml"), {k: v for k, v in map_keys(image, **keys).items() if v is not None}
    )
    return load_scene(one_car(occupancy_map=str(file)))


def cells(pixels, name="map.png", **keys):
    Path("maps").mkdir(exist_ok=True)
    save_image(Path("maps", name), pixels)
    return load_map(name, **keys).occupancy_map.grid.tolist()


# The expected cells are what loadMapFromYaml of Nav2 1.3.13 gives.
GREYS = [[0, 51, 89, 90, 102, 150, 204, 205, 206, 255]]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [100, 100, 100, -1, -1, -1, -1, -1, 0, 0]),
        ({"free_thresh": 0.25}, [100, 100, 100, -1, -1, -1, 0, 0, 0, 0]),
        ({"free_thresh": 0.2, "occupied_thresh": 0.6}, [100, 100, 100, 100, 100, -1, 0, 0, 0, 0]),
        ({"negate": True}, [0, -1, -1, -1, -1, -1, 100, 100, 100, 100]),
        ({"negate": 2}, [0, -1, -1, -1, -1, -1, 100, 100, 100, 100]),
        ({"mode": "Scale"}, [100, 100, 100, 99, 89, 48, 1, 0, 0, 0]),
        ({"mode": "raw", "negate": 1}, [0, 51, 89, 90, -1, -1, -1, -1, -1, -1]),
    ],
)
def test_greys_become_map_servers_cells(keys, expected):
    assert cells(GREYS, **keys) == [expected]


def test_colour_alpha_depth_and_the_order_of_rows():
    assert cells([[(255, 0, 0), (0, 150, 0), (0, 0, 255)]], mode="raw") == [[76, 88, 29]]
    faint = [[(0, 0, 0, 254), (0, 0, 0, 255)]]
    assert (cells(faint), cells(faint, mode="raw")) == ([[-1, 100]], [[0, 0]])
    assert cells([[0], [255]], "map.bmp") == [[0], [100]]
    Image.fromarray(np.array([[257 * 40, 65535]], np.uint16)).save("maps/deep.png")
    assert load_map("deep.png", mode="raw").occupancy_map.grid.tolist() == [[40, -1]]
    Path("maps/c.pgm").write_bytes(b"P5\n# Cartographer map; 0.05 m/pixel\n2 1\n255\n\x00\xfe")
    assert load_map("c.pgm").occupancy_map.grid.tolist() == [[100, 0]]


def test_the_image_is_looked_for_beside_its_file_only():
    save_image("here.png", [[0]])
    with pytest.raises(SceneError, match=r"map.yaml:\d+: image: 'here.png' was not found"):
        load_map("here.png")


def test_a_yaw_and_a_map_without_walls_warn(tmp_path):
    warnings = load_map(save_image(tmp_path / "m.png", [[255]]), origin=[0, 0, 1]).warnings
    assert ["Nav2 ignores" in warnings[0], "no cell is occupied" in warnings[1]] == [True, True]


@pytest.mark.parametrize(
    ("name", "free", "occupied"), [("tb3_sandbox", 7903, 870), ("warehouse", 1422292, 30951)]
)
def test_nav2s_own_maps_have_map_servers_counts(name, free, occupied):
    file = sample(f"samples/robots/navigation2/nav2_bringup/maps/{name}.yaml")
    grid = load_scene(one_car(occupancy_map=file), strict=True).occupancy_map.grid
    assert ((grid == 0).sum(), (grid == 100).sum()) == (free, occupied)


@given(
    arrays(
        np.int8, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.sampled_from([0, 100])
    )
)
def test_walls_cover_each_occupied_cell_once(grid):
    covered = np.zeros(grid.shape)
    for x, y, wide, high in OccupancyMap(*grid.shape[::-1], 1, (0, 0, 0), grid.tobytes(), {}).walls:
        covered[y : y + high, x : x + wide] += 100
    assert (covered == grid).all()


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"<html>", "is no image"),
        (b"P5\n10 10\n255\n12345", "cut short"),
        (b"P5\n10 x\n255\n", "damaged"),
        (png_header(9, 9), "cut short"),
        (png_header(9000, 9000), "9000 by 9000 pixels, and the limit"),
        (png_header(90_000, 90_000), "limit"),
    ],
)
def test_a_broken_image_names_the_file_and_the_cause(content, cause):
    write(Path("maps/bad.img"), "").write_bytes(content)
    with pytest.raises(SceneError, match=f"bad.img: .*{cause}"):
        load_map("bad.img")
    with pytest.raises(SceneError, match=f"bad.img: .*{cause}"):
        load_scene(one_car(obstacles=[box((9, 0, 0), texture="maps/bad.img")]))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"negate": None}, "negate: missing"),
        ({"origin": [0, 0]}, "origin: expected a list of 3"),
        ({"resolution": 0}, "resolution: expected a number of at least"),
        ({"mode": "binary"}, "mode: expected one of trinary"),
    ],
)
def test_a_broken_map_names_the_file_and_the_key(keys, message, tmp_path):
    with pytest.raises(SceneError, match=f"map.yaml:.*{message}"):
        load_map(save_image(tmp_path / "m.png", [[0]]), **keys)


def test_a_map_of_noise_is_refused(tmp_path):
    with pytest.raises(SceneError, match="more than 500,000 separate pieces"):
        load_map(save_image(tmp_path / "m.png", np.indices((1100, 1000)).sum(axis=0) % 2 * 255))


def sensor(kind, **params):
    return one_car(sensors=[{"type": kind, "mount": [0, 0, 1], "params": params}])


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (sensor("lidar", beams=4096, channels=1024), "beams.*at most 2,097,152"),
        (sensor("lidar", beams=0), "beams.*at least 1"),
        (sensor("lidar", beams=10.5), "beams.*whole number"),
        (sensor("lidar", fov_deg=361), "fov_deg.*at most 360"),
        (sensor("lidar", range_min=40), "range_max.*more than range_min"),
        (sensor("lidar", channels=2, v_fov_min_deg=20), "v_fov_max_deg"),
        (sensor("camera", width=4000, height=4000), "width.*at most 8,388,608 pixels"),
        (sensor("camera", fov_deg=180), "fov_deg.*at most 179"),
        (one_car(obstacles=[{"shape": "box", "pos": [0, 0, 0]}]), r"obstacles\[0\].size: missing"),
        (
            one_car(obstacles=[box((0, 0, 0), radius=1, id="a")]),
            r"radius \(id=a\): a box takes size",
        ),
        (one_car(obstacles=[box((0, 0, 0), (1, 0, 1))]), r"size\[1\]: expected a number"),
        (one_car(obstacles=[box((0, 0, 0), shape="torus")]), "expected one of box, cylinder"),
        (one_car(obstacles=[box((0, 0, 0), color="rde")]), "did you mean 'red'"),
        (one_car(obstacles=[box((0, 0, 0), color=[255, 0, 0])]), "from 0 to 1"),
        (one_car(obstacles=[box((0, 0, 0), id="a")] * 2), "repeated id 'a'"),
        (one_car(obstacles=[cylinder((0, 0, 0), 1, 1, texture={"front": "a"})]), "has side, top"),
        (one_car(occupancy_map="map.pgm"), "expected the map's YAML file"),
    ],
)
def test_what_cannot_be_is_refused_at_load(scene, message):
    with pytest.raises(SceneError, match=message):
        load_scene(scene)


def test_export_and_init_carry_the_world_with_its_images():
    Path("site/images").mkdir(parents=True)
    save_image("site/images/hall.pgm", [[0, 255]])
    save_image("site/label.png", [[(1, 2, 3)]])
    write(Path("site/hall.yaml"), map_keys("images/hall.pgm", origin=[50, 0, 0]))
    shapes = [box((9, 0, 1), texture={"top": "label.png"}, color="#f80"), cylinder((0, 9, 1), 1, 2)]
    expect = [{"metric": "contacts", "touching": "map", "max": 0}, {"agent": 0, "reach": [1, 2]}]
    keys = {"occupancy_map": "hall.yaml", "obstacles": shapes, "expect": expect, "id": "site"}
    scene = load_scene(write(Path("site/scene.yaml"), sensor("lidar", channels=2) | keys))
    assert scene.obstacles[0].color == (1, 0x88 / 255, 0)
    assert load_scene(yaml.safe_load(scene_to_yaml(scene)), strict=True) == scene
    cli("init", "copy", "--from", "site")
    Path("site").rename("gone")
    assert load_scene("copy", strict=True) == scene
