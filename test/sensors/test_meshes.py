"""Lidars and cameras against triangles and spheres."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import write
from mesh_files import SQUARE, embree_distances, lines, mesh, save_obj, save_square, triangles_of
from pytest import approx
from transforms3d.euler import euler2mat
from worlds import beam_directions, box, car, looking, mounted, save_image

from vdsim_ros import Simulation

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
QUARTERS = [[RED, GREEN], [BLUE, WHITE]]
# Far enough above the ground that no ray reaches it.
HIGH = 500.0
# The light on a face that looks toward -x.
LIGHT = 0.75 + 0.25 * 0.36
ANGLES = (np.arange(360) - 180.0, np.linspace(-60, 60, 17))


def lidar(rpy=(0, 0, 0)):
    fan = {"channels": 17, "v_fov_min_deg": -60, "v_fov_max_deg": 60}
    return mounted("lidar", (0, 0, HIGH), rpy, range_min=0, range_max=100, **fan)


def ranges(sim):
    return sim.measure(0, "lidar").ranges.ravel()


def scattered(dice):
    ring = trimesh.creation.torus(1, 0.3)
    save_obj("ring.obj", ring.vertices + 1, ring.faces)
    save_obj("shards.obj", dice.normal(size=(90, 3)), np.arange(90).reshape(-1, 3))
    return [
        mesh(
            ("ring.obj", "shards.obj")[k % 2],
            (dice.uniform(-9, 9, 3) + np.array((0, 0, HIGH))).tolist(),
            rpy=dice.uniform(-3, 3, 3).tolist(),
            scale=(dice.uniform(0.3, 2, 3) * dice.choice((-1, 1), 3)).tolist(),
        )
        for k in range(20)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_lidar_and_a_camera_agree_with_embree_within_a_millimetre(seed):
    dice = np.random.default_rng(seed)
    rpy, origin = dice.uniform(-1, 1, 3), (0, 0, HIGH)
    camera = mounted("camera", origin, rpy, width=80, height=60, range_min=0, range_max=100)
    sim = looking(lidar(rpy), camera, obstacles=scattered(dice))
    triangles = triangles_of(sim.obstacles.values())
    expected = embree_distances(triangles, origin, beam_directions(*ANGLES, rpy))
    assert np.isfinite(expected).mean() > 0.1
    np.testing.assert_allclose(ranges(sim), expected, atol=1e-3)
    right, down = np.meshgrid((np.arange(80) - 39.5) / 40, (np.arange(60) - 29.5) / 40)
    rays = np.stack([np.ones_like(right), -right, -down], -1).reshape(-1, 3) @ euler2mat(*rpy).T
    depth = sim.measure(0, "camera").depth.ravel()
    np.testing.assert_allclose(depth, embree_distances(triangles, origin, rays), atol=1e-3)


@pytest.mark.parametrize("place", [(0.0, 0.0), (691_234.5, 5_334_567.8)], ids=["origin", "UTM"])
@pytest.mark.parametrize("is_in_file", [False, True])
def test_no_ray_slips_through_the_corner_that_it_is_aimed_at(place, is_in_file):
    rays, centre = beam_directions(*ANGLES), np.array((*place, HIGH))
    k = np.arange(16 * 360)
    beside = k - k % 360 + (k + 1) % 360
    faces = np.column_stack([k, beside, beside + 360, k + 360])
    save_obj("globe.obj", 7 * rays + centre * is_in_file, faces)
    globe = mesh("globe.obj", (centre * (not is_in_file)).tolist())
    sim = Simulation.load({"agents": [car(0, *place, sensors=[lidar()])], "obstacles": [globe]})
    assert ranges(sim)[360:-360] == approx(7, abs=1e-6)


def test_a_triangle_without_area_or_in_the_scan_s_plane_is_not_seen():
    corners = [(2, -1, 1), (2, 0.1, 1), (2, 1, 1), (3, 0, 1)]
    flat = mesh(save_obj("flat.obj", corners, [(0, 1, 2), (0, 2, 3), (1, 1, 1)]), rpy=[0, 0, 0.3])
    assert np.isinf(ranges(looking(mounted("lidar"), obstacles=[flat]))).all()


@pytest.mark.parametrize("x", [0.5, 5.0], ids=["inside", "outside"])
def test_a_sphere_has_the_ranges_of_its_equation(x):
    sim = looking(lidar(), obstacles=[{"shape": "sphere", "radius": 2, "pos": [x, 0, HIGH]}])
    along = x * beam_directions(*ANGLES)[:, 0]
    room = along**2 - x**2 + 4
    reach = along + np.sqrt(np.abs(room)) * (1 if x < 2 else -1)
    np.testing.assert_allclose(ranges(sim), np.where((room > 0) & (reach > 0), reach, np.inf), 1e-6)


def test_lidars_see_what_is_solid_and_cameras_what_is_visible():
    def seen(*parts):
        obstacles = [{"pos": [1, 0, 1], "parts": list(parts)}]
        sim = looking(mounted("lidar"), mounted("camera", width=9, height=9), obstacles=obstacles)
        return ranges(sim)[180], sim.measure(0, "camera").depth[4, 4]

    square = save_square("square.obj", "")
    assert seen(box((2.5, 0, 0), visible=False), mesh(square, (4, 0, 0), solid=False)) == approx(
        (3, 5)
    )
    assert seen(box((2.5, 0, 0), scanned=False), mesh(square, (4, 0, 0))) == approx((5, 3))
    assert seen(mesh(square, (4, 0, 0), collision="box")) == approx((4.99, 5))


def test_a_mesh_is_seen_where_it_is_moved_added_and_restored():
    square = save_square("square.obj", "")
    sim = looking(mounted("lidar", rate=200), obstacles=[mesh(square, (5, 0, 1), id="a")])
    saved = pickle.dumps(sim.snapshot())
    for change, expected in (
        (lambda: sim.move_obstacle("a", (7, 0, 1)), 7),
        (lambda: sim.add_obstacle(mesh(square, (6, 0, 1), scale=2)), 6),
        (lambda: sim.restore(pickle.loads(saved)), 5),
        (lambda: sim.remove_obstacle("a"), np.inf),
    ):
        change()
        sim.step()
        assert ranges(sim)[180] == approx(expected)


def picture(obstacle, width=40):
    """A square at x = 0.5 m fills it. The light is taken out."""
    sim = looking(mounted("camera", width=width, height=width), obstacles=[obstacle])
    return sim.measure(0, "camera").rgb / LIGHT


def quarters(rgb):
    return rgb[10::20, 10::20]


def test_a_camera_shows_a_mesh_s_texture_upright_unless_the_scene_gives_another_look():
    save_image(Path("quarters.png"), QUARTERS)
    save_image(Path("turned.png"), QUARTERS[::-1])
    square = mesh(save_square("square.obj", "Kd 0 0 0\nmap_Kd quarters.png"), (0.5, 0, 1))
    for keys, expected in (
        ({}, QUARTERS),
        ({"scale": [1, -1, 1]}, np.fliplr(QUARTERS)),
        ({"color": "blue"}, [[BLUE] * 2] * 2),
        ({"texture": "turned.png"}, QUARTERS[::-1]),
        ({"texture": {"back": "turned.png"}}, QUARTERS[::-1]),
    ):
        assert quarters(picture(square | keys)) == approx(np.array(expected), abs=1)


def test_an_image_is_cast_on_a_mesh_without_texture_coordinates():
    square = mesh(save_obj("square.obj", SQUARE, [(0, 1, 2, 3)]), (0.5, 0, 1))
    image = save_image(Path("quarters.png"), QUARTERS)
    assert quarters(picture(square | {"texture": image})) == approx(np.array(QUARTERS), abs=1)


def test_a_texture_repeats_and_blends_to_its_mean_from_afar():
    save_image(Path("quarters.png"), QUARTERS)
    twice = picture(mesh(save_square("a.obj", "map_Kd quarters.png", 2), (0.5, 0, 1)))
    assert twice[5::10, 5::10] == approx(np.tile(QUARTERS, (2, 2, 1)), abs=1)
    fine = picture(mesh(save_square("b.obj", "map_Kd quarters.png", 333), (0.5, 0, 1)))
    assert fine == approx(127.5, abs=2)


def test_a_camera_shows_materials_and_blends_the_corners_colours():
    painted = picture(mesh(save_square("a.obj", "Kd 1 0.5 0"), (0.5, 0, 1)))
    assert painted[20, 20] == approx((255, 127.5, 0), abs=1)
    corners = np.column_stack([SQUARE, np.divide([RED, BLUE, BLUE, RED], 255)])
    blended = picture(mesh(write(Path("b.obj"), lines("v", corners) + "f 1 2 3 4"), (0.5, 0, 1)))
    assert blended[7, :, 2] == approx((np.arange(40) + 0.5) / 40 * 255, abs=1)


def test_an_image_goes_round_a_sphere_with_its_middle_at_x():
    ball = {"shape": "sphere", "radius": 0.9, "pos": [1.1, 0, 1], "rpy": [0, 0, np.pi]}
    rgb = picture(ball | {"texture": save_image(Path("quarters.png"), QUARTERS)})
    assert ((quarters(rgb) > 100) * 255 == QUARTERS).all()
