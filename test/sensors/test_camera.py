import numpy as np
import pytest
import zxingcpp
from transforms3d.euler import euler2mat
from worlds import (
    box,
    car,
    cylinder,
    looking,
    mounted,
    mujoco_distances,
    mujoco_world,
    random_shapes,
    save_image,
)

from vdsim_ros import Simulation

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
QUARTERS = [[RED, GREEN], [BLUE, WHITE]]
PI = np.pi


def picture(sim):
    return sim.measure(0, "camera")


def hue(pixel):
    """The colour, whatever the light."""
    return tuple(np.where(pixel > 100, 255, 0).tolist())


@pytest.mark.parametrize("seed", range(6))
def test_depth_agrees_with_mujoco_for_a_tilted_camera(seed):
    rng = np.random.default_rng(seed)
    shapes = random_shapes(rng, *[(40, 6), (300, 25), (12, 10, 30)][seed % 3])
    pos, rpy = (*rng.uniform(-2, 2, 2), rng.uniform(0.2, 5)), rng.uniform(-1, 1, 3) * (3, 1, 3)
    fov = [20, 90, 160][seed // 2]
    camera = mounted("camera", pos, rpy, width=81, height=60, fov_deg=fov, range_min=0)
    focal = 40.5 / np.tan(np.radians(fov / 2))
    right, down = np.meshgrid((np.arange(81) - 40) / focal, (np.arange(60) - 29.5) / focal)
    rays = np.stack([np.ones_like(right), -right, -down], -1).reshape(-1, 3) @ euler2mat(*rpy).T
    expected = mujoco_distances(mujoco_world(shapes), pos, rays).reshape(60, 81)
    depth = picture(looking(camera, obstacles=shapes)).depth
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, np.where(expected > 1000, np.inf, expected), rtol=2e-7)


def test_depth_is_along_the_axis_and_limited_as_rep_117_says():
    shapes = [box((5.5, 0, 0), (1, 100, 6)), box((0.6, 0, 1), (0.2, 0.1, 0.1))]
    sample = picture(looking(mounted("camera", range_min=1, range_max=20), obstacles=shapes))
    assert (sample.rgb.shape, sample.rgb.dtype) == ((480, 640, 3), np.uint8)
    assert (sample.depth[150] == 5).all()
    assert (sample.depth[0, 0], sample.depth[240, 320]) == (np.inf, -np.inf)


@pytest.mark.parametrize(
    ("face", "rpy"),
    [
        ("front", (0, 0, PI)),
        ("back", (0, 0, 0)),
        ("left", (0, 0, PI / 2)),
        ("right", (0, 0, -PI / 2)),
        ("top", (PI / 2, 0, -PI / 2)),
        ("bottom", (PI / 2, 0, PI / 2)),
    ],
)
def test_an_image_stands_upright_and_unmirrored_on_its_face_alone(face, rpy, tmp_path):
    texture = {face: save_image(tmp_path / "quarters.png", QUARTERS)}
    crate = box((1.5, 0, 1), rpy=rpy, color="black", texture=texture, id="crate")
    sim = looking(mounted("camera", width=40, height=40), obstacles=[crate])
    rgb = picture(sim).rgb
    assert [[hue(rgb[y, x]) for x in (15, 25)] for y in (15, 25)] == QUARTERS
    sim.move_obstacle("crate", rpy=np.add(rpy, (0, 0, PI)))
    sim.step(20)
    assert not picture(sim).rgb[12:28, 12:28].any()


def test_an_image_goes_round_a_cylinder_with_its_middle_on_x(tmp_path):
    texture = save_image(tmp_path / "quarters.png", QUARTERS)
    drum = cylinder((1.5, 0, 1), 0.5, 1, rpy=[0, 0, PI], texture=texture)
    rgb = picture(looking(mounted("camera", width=40, height=40), obstacles=[drum])).rgb
    assert [[hue(rgb[y, x]) for x in (17, 23)] for y in (15, 25)] == QUARTERS


def test_a_transparent_image_shows_the_colour_and_a_fine_one_its_mean(tmp_path):
    checks = np.indices((400, 400)).sum(axis=0) % 3 == 0
    images = {"clear": np.zeros((2, 2, 4)), "fine": 255 * checks, "white": np.full((2, 2), 255)}
    seen = {}
    for name, pixels in images.items():
        crate = box((1.5, 0, 1), color="lime", texture=save_image(tmp_path / f"{name}.png", pixels))
        rgb = picture(looking(mounted("camera", width=200, height=200), obstacles=[crate])).rgb
        seen[name] = rgb[60:140, 60:140] / 1.0
    assert hue(seen["clear"][0, 0]) == GREEN
    np.testing.assert_allclose(seen["fine"] / seen["white"], 1 / 3, atol=0.07)


@pytest.mark.parametrize(("distance", "legible"), [(0.5, True), (1.5, True), (8, False)])
def test_a_qr_label_is_read_from_the_pixels_until_it_is_too_far(distance, legible, tmp_path):
    code = zxingcpp.create_barcode("ORDER-0042", zxingcpp.BarcodeFormat.QRCode)
    label = save_image(tmp_path / "label.png", zxingcpp.write_barcode_to_image(code))
    parcel = box(
        (distance + 0.2, 0, 1), (0.4, 0.4, 0.4), rpy=[0.2, 0.1, 0.3], texture={"back": label}
    )
    rgb = picture(looking(mounted("camera"), obstacles=[parcel])).rgb
    assert [found.text for found in zxingcpp.read_barcodes(rgb)] == ["ORDER-0042"] * legible


def test_faces_differ_in_light():
    rgb = picture(
        looking(
            mounted("camera"),
            obstacles=[box((3, 0, 0.25), (1, 1, 0.5), rpy=[0, 0, 0.7], color="red")],
        )
    ).rgb.reshape(-1, 3)
    shades = np.unique(rgb[~rgb[:, 1:].any(axis=1), 0])
    assert len(shades) == 3
    assert shades.min() >= 127


@pytest.mark.parametrize("count", [40, 5000])
def test_the_road_is_7_m_wide_along_the_maps_line(count):
    overhead = mounted("camera", (0, 0, 50), (0, PI / 2, 0), width=400, height=400)
    line = {"driving_line": {"shape": "circle", "R": 30, "n": count}}
    rgb = picture(looking(overhead, map=line)).rgb.astype(int)
    off_line = abs(np.hypot(*(np.indices((400, 400)) - 199.5)) / 4 - 30)
    is_green = rgb[..., 1] > rgb[..., 2] + 20
    assert not is_green[off_line < 3.35].any()
    assert is_green[off_line > 3.65].all()
    assert rgb[(off_line > 1) & (off_line < 2.5)].max() < 90
    assert rgb[abs(off_line - 3.25) < 0.1].mean() > 110


def test_another_car_shows_in_its_colour_and_ones_own_does_not():
    inside = mounted("camera", (1, 0, 0.6), width=65, height=49)
    sim = Simulation.load({"agents": [car(sensors=[inside]), car(1, x=10)]})
    sample = picture(sim)
    assert sample.depth[24, 32] == pytest.approx(8)
    assert np.isinf(sample.depth[0]).all()
    assert (sample.rgb[24, 32] != sample.rgb[24, 0]).any()
