"""`vdsim-ros map`, read back as map_server and PCL read its files."""

from math import pi
from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from builders import cli, sample, write
from PIL import Image
from pytest import approx
from worlds import box, cylinder, mounted

from validation.layouts import block, hall
from vdsim_ros import SceneError, Simulation
from vdsim_ros.cli.maps import MapOptions, write_maps
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
OPTIONS = MapOptions(True, False, None, None, None, None, with_loose=False, replace=True)
LIDAR = mounted("lidar", (0, 0, 0.3), range_max=30) | {"id": "lidar"}


def scene_of(obstacles, x=1.0, y=1.0, **top):
    vehicle = {"blueprint": "amr.small", "sensors": [LIDAR]}
    agent = {"id": 0, "spawn": {"x": x, "y": y}, "vehicle": vehicle}
    return {"agents": [agent], "obstacles": obstacles, **top}


class Grid:
    def __init__(self, file):
        keys = yaml.safe_load(Path(file).read_text())
        occupancy = 1 - np.array(Image.open(Path(file).parent / keys["image"]))[::-1] / 255
        states = [occupancy > keys["occupied_thresh"], occupancy < keys["free_thresh"]]
        self.cells = np.select(states, [OCCUPIED, FREE], UNKNOWN)
        self.origin, self.resolution = np.array(keys["origin"][:2]), keys["resolution"]

    def at(self, *places):
        columns, rows = ((places - self.origin) // self.resolution).astype(int).T
        return self.cells[rows, columns].tolist()

    def area(self, state):
        return np.count_nonzero(self.cells == state) * self.resolution**2

    def centres(self, state):
        return self.origin + (np.argwhere(self.cells == state)[:, ::-1] + 0.5) * self.resolution


def grid_of(scene, **options):
    write_maps(load_scene(scene), Path("maps"), OPTIONS._replace(**options))
    return Grid("maps/map.yaml")


def read_pcd(file):
    head, _, data = Path(file).read_bytes().partition(b"DATA binary\n")
    keys = {name: values for name, *values in map(str.split, head.decode().splitlines())}
    assert [keys[name] for name in ("FIELDS", "SIZE", "TYPE")] == [[*"xyz"], [*"444"], [*"FFF"]]
    assert int(keys["WIDTH"][0]) * int(keys["HEIGHT"][0]) == int(keys["POINTS"][0])
    return np.frombuffer(data, "<f4").reshape(int(keys["POINTS"][0]), 3).astype(float)


def cloud_of(scene, **options):
    write_maps(load_scene(scene), Path("maps"), OPTIONS._replace(grid=False, cloud=True, **options))
    return read_pcd("maps/pointcloud_map.pcd")


def mesh(shape, pos=(0, 0, 0), name="mesh", **keys):
    shape.export(f"{name}.stl")
    return {"shape": "mesh", "file": f"{name}.stl", "pos": list(pos), **keys}


def nearest(points, others):
    return np.array([np.linalg.norm(others - point, axis=1).min() for point in points])


def test_walls_on_the_lines_of_the_grid_take_just_their_own_cells():
    closet = [block(3, 0, 3.1, 2), block(3, 2, 6, 2.1)]
    grid = grid_of(scene_of([*hall(6, 4), *closet, block(1, 2, 2, 3)]))
    assert grid.area(OCCUPIED) == approx(6.4 * 4.4 - 24 + 0.2 + 0.3 + 1)
    assert grid.area(FREE) == approx(24 - 3 * 2.1 - 1)
    places = (1.5, 2.5), (2.99, 1), (3.01, 1), (4, 1), (-0.5, 1), (4, 3)
    assert grid.at(*places) == [OCCUPIED, FREE, OCCUPIED, UNKNOWN, UNKNOWN, FREE]


@pytest.mark.parametrize(
    ("options", "radius"), [({}, 0.51**0.5), ({"height": 1.6}, 0.8), ({"band": (0.1, 1.2)}, 1)]
)
def test_a_sphere_is_cut_at_the_lidars_height_or_the_one_given(options, radius):
    ball = {"shape": "sphere", "radius": 1, "pos": [4, 0, 6]}
    grid = grid_of(scene_of([ball], ground_height=5), resolution=0.01, **options)
    assert grid.area(OCCUPIED) == approx(pi * radius**2, rel=0.03)
    assert grid.centres(OCCUPIED).mean(axis=0) == approx((4, 0), abs=0.002)


@pytest.mark.parametrize("yaw", [0, 0.01, pi / 4, 1])
def test_walls_without_thickness_leave_no_gap_even_across_corners(yaw):
    room = trimesh.creation.box((8**0.5, 8**0.5, 2))
    room.update_faces(abs(room.face_normals[:, 2]) < 0.5)
    grid = grid_of(scene_of([mesh(room, rpy=[0, 0, yaw])], 0, 0))
    assert 7.5 < grid.area(FREE) < 8
    free, outside = grid.cells == FREE, grid.cells == UNKNOWN
    for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
        assert not (
            np.roll(free, shift, (0, 1)) & outside | np.roll(outside, shift, (0, 1)) & free
        ).any()


def test_a_closed_mesh_is_filled_and_the_room_within_a_ring_is_not():
    ring = mesh(trimesh.creation.annulus(0.5, 1, 2), (4, 0, 0), scale=[-1, 1, 1])
    sheet = trimesh.Trimesh([(0, 0, 0), (0, 0.4, 0), (0, 0, 2)], [(0, 1, 2)])
    grid = grid_of(scene_of([ring, mesh(sheet, (3.8, -0.2, 0), "sheet")]))
    assert grid.at((4.75, 0), (4.2, 0), (5.2, 0)) == [OCCUPIED, UNKNOWN, FREE]


def test_only_what_stays_and_what_lidars_see_is_mapped():
    things = [
        box((3, 0, 0.5), mass=5),
        box((5, 0, 0.5), scanned=False),
        box((7, 0, 0.5), solid=False, scanned=True),
    ]
    places = (3, 0), (5, 0), (7, 0)
    assert grid_of(scene_of(things)).at(*places) == [FREE, FREE, OCCUPIED]
    assert grid_of(scene_of(things), with_loose=True).at(*places) == [OCCUPIED, FREE, OCCUPIED]


def test_heights_count_from_a_sloping_ground():
    posts = [cylinder((10, 0, 1.3), 0.3, 0.2), cylinder((10, 3, 0.3), 0.3, 0.2)]
    grid = grid_of(scene_of(posts, y=4, grade=0.1))
    assert grid.at((10, 0), (10, 3)) == [OCCUPIED, FREE]


def test_heights_count_from_a_terrain_that_is_a_mesh():
    corners = [(-5, -5, 2), (15, -5, 4), (15, 5, 4), (-5, 5, 2)]
    trimesh.Trimesh(corners, [(0, 1, 2), (0, 2, 3)]).export("hill.stl")
    scene = scene_of([box((10, 0, 3.8), (1, 1, 0.4)), box((5, 0, 3.8))], terrain="hill.stl")
    grid = grid_of(scene, height=0.2)
    assert (grid.area(OCCUPIED), grid.at((10, 0), (5, 0))) == (approx(1), [OCCUPIED, FREE])
    cloud = cloud_of(scene_of([], terrain="hill.stl"))
    assert cloud[:, 2] == approx(2.5 + cloud[:, 0] / 10, abs=1e-5)


def test_the_map_is_of_the_storey_on_which_the_agent_starts():
    scene = scene_of([box((0, 0, 2.9), (12, 12, 0.2)), box((3, 0, 0.5)), box((0, 3, 3.5))])
    assert grid_of(scene).centres(OCCUPIED).mean(axis=0) == approx((3, 0))
    scene["agents"][0]["spawn"]["z"] = 3
    assert grid_of(scene).centres(OCCUPIED).mean(axis=0) == approx((0, 3))


def test_a_map_of_a_map_is_that_map_and_never_replaces_it():
    first = grid_of(scene_of([*hall(4, 3), cylinder((3, 2, 1), 0.4, 2)]), resolution=0.04)
    Path("maps").rename("own")
    scene = scene_of([], occupancy_map="own/map.yaml")
    again = grid_of(scene)
    for state in (FREE, OCCUPIED):
        assert again.centres(state) == approx(first.centres(state))
    with pytest.raises(SceneError, match="is an input"):
        write_maps(load_scene(scene), Path("own"), OPTIONS)


def test_a_factorys_belts_count_up_to_their_tops():
    scene = load_scene("factory")
    belt = scene.factory.keys.conveyors[0]
    write_maps(scene, Path("maps"), OPTIONS._replace(height=belt.height - 0.01))
    assert Grid("maps/map.yaml").at(belt.point(belt.length / 2)) == [OCCUPIED]


def test_a_scan_ends_on_the_walls_of_both_maps():
    things = [
        mesh(trimesh.creation.icosphere(2, 0.6), (4, 1, 0.5)),
        box((1, 3, 0.4), rpy=[0.3, 0.4, 0.5]),
        cylinder((3, 3, 1), 0.005, 2),
    ]
    scene = scene_of([*hall(6, 4), *things])
    ranges = np.asarray(Simulation.load(scene).measure(0, "lidar").ranges).ravel()
    rays = load_scene(scene).agents[0].sensors[0].ray_pattern
    angles = rays.first[0] + rays.step[0] * np.arange(rays.columns)
    ways = np.column_stack([np.cos(angles), np.sin(angles)])
    ends = 1 + (ranges[:, None] + 1e-4) * ways
    grid = grid_of(scene)
    assert set(grid.at(*ends)) == {OCCUPIED}
    assert grid.at((3, 3)) == [OCCUPIED]
    cloud = cloud_of(scene, spacing=0.1)
    assert nearest([*np.insert(ends, 2, 0.3, axis=1), (3, 3, 1.5)], cloud).max() < 0.11


@pytest.mark.parametrize("subdivisions", [0, 5])
def test_the_clouds_density_does_not_depend_on_the_triangles(subdivisions):
    wall = trimesh.creation.box((4, 0.04, 2))
    for _ in range(subdivisions):
        wall = wall.subdivide()
    x, y, z = cloud_of(scene_of([mesh(wall, (0, 3.05, 1))]), spacing=0.1).T
    for face in (3.03, 3.07):
        on_face = (abs(y - face) < 1e-5) & (abs(x) < 1.999) & (z > 0) & (z < 1.999)
        assert np.count_nonzero(on_face) == 40 * 20


def test_the_cloud_has_the_ground_and_nothing_hidden():
    ball = {"shape": "sphere", "radius": 1, "pos": [8, 0, 3]}
    cloud = cloud_of(scene_of([block(2, 0, 3, 1), block(3, 0, 4, 1), ball], grade=0.05))
    above = cloud[:, 2] - np.tan(0.05) * cloud[:, 0]
    assert above.min() == approx(0, abs=1e-6)
    assert not (abs(cloud - (3, 0.5, 1)) < (0.999, 0.499, 0.999)).all(axis=1).any()
    ground = cloud[(abs(above) < 1e-6) & (cloud[:, 0] > 5) & (cloud[:, 0] < 7)]
    assert len(ground) == 20 * (round(np.ptp(ground[:, 1]) / 0.1) + 1)
    radii = np.linalg.norm(cloud[cloud[:, 2] > 2.01] - (8, 0, 3), axis=1)
    assert radii == approx(1, abs=0.004)
    assert 0.8 < len(radii) * 0.1**2 / (4 * pi) < 1.8


def test_the_command_writes_autowares_files_and_replaces_nothing_unasked():
    projection = {"projector_type": "MGRS", "mgrs_grid": "54SUE"}
    far = scene_of([box((81_003.01, 49_000, 1))], 81_000, 49_000, projection=projection)
    scene = write(Path("scene.yaml"), far)
    assert "at 0.3 m" in cli("map", scene, "--out", "out").stdout
    written = yaml.safe_load(Path("out/map_projector_info.yaml").read_text())
    assert written == projection | {"vertical_datum": "WGS84"}
    cloud = read_pcd("out/pointcloud_map.pcd")
    assert cloud[cloud[:, 2] > 0, 0].min() == approx(81_002.51, abs=0.004)
    Path("out/map.pgm").write_text("edited")
    assert "pass --replace" in cli("map", scene, "--out", "out", status=2).stderr
    assert Path("out/map.pgm").read_text() == "edited"


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (900, {}, r"902 by 902 m make .* pass --resolution 0.12,"),
        (900, {"resolution": 1}, "pass --spacing 0.22,"),
        (3e5, {"grid": False}, "300 km from its origin"),
    ],
)
def test_an_oversize_map_is_refused_before_anything_is_written(x, options, words):
    scene = load_scene(scene_of([box((x, x, 0.5))]))
    with pytest.raises(SceneError, match=words):
        write_maps(scene, Path("maps"), OPTIONS._replace(cloud=True, **options))
    assert not Path("maps").exists()


def test_the_sandboxs_map_is_the_one_that_nav2_ships():
    worlds = "samples/robots/nav2_minimal_turtlebot_simulation/nav2_minimal_tb3_sim/worlds"
    ours = grid_of(sample(f"{worlds}/tb3_sandbox.sdf.xacro"))
    nav2 = Grid(sample("samples/robots/navigation2/nav2_bringup/maps/tb3_sandbox.yaml"))
    assert np.quantile(nearest(nav2.centres(OCCUPIED), ours.centres(OCCUPIED)), 0.99) < 0.1
    assert nearest(ours.centres(FREE), nav2.centres(FREE)).max() < 0.15
    assert ours.area(FREE) == approx(nav2.area(FREE), rel=0.05)


@pytest.mark.parametrize(("walls", "over_the_crate"), [(None, np.inf), (True, 2.5)])
def test_a_world_s_own_map_is_published_and_adds_no_walls(walls, over_the_crate):
    shape = "<collision><geometry><box><size>1 1 1</size></box></geometry></collision>"
    crate = f"<static>1</static><pose>4 1 0.5 0 0 0</pose><link name='l'>{shape}</link>"
    write(Path("w.sdf"), f"<sdf><world name='w'><model name='crate'>{crate}</model></world></sdf>")
    keys = scene_of([], world="w.sdf")
    grid_of(keys)
    keys["agents"][0]["vehicle"]["sensors"] = [mounted("lidar", (0, 0, 1.5)) | {"id": "high"}]
    scene = load_scene(keys | {"occupancy_map": "maps/map.yaml", "occupancy_walls": walls})
    assert (scene.occupancy_map.grid == OCCUPIED).any()
    assert min(Simulation(scene).measure(0, "high").ranges) == approx(over_the_crate, abs=0.06)
    assert load_scene(scene_to_dict(scene)) == scene
