import struct

import numpy as np
import pytest
from transforms3d.euler import euler2mat
from worlds import (
    NOSE,
    beam_directions,
    box,
    car,
    cylinder,
    looking,
    map_keys,
    mounted,
    mujoco_distances,
    mujoco_world,
    random_shapes,
    save_image,
)

from vdsim_ros import Command, Simulation, TwistCommand

TOLERANCE_M = 1e-6
CIRCLE = np.arange(-180, 180)


def only_seen(shapes):
    """The car must not come to stand on one of them."""
    return [shape | {"solid": False, "scanned": True} for shape in shapes]


def ranges(sim):
    return sim.measure(0, "lidar").ranges


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE_M)


def test_a_wall_and_a_post_lie_where_the_closed_forms_say():
    shapes = [box((5, 0, 1), (0.2, 10, 2)), cylinder((-3, 0, 0.5), 0.5, 1)]
    found = ranges(looking(mounted("lidar", (0, 0, 0.5)), obstacles=shapes))
    cos, sin = np.cos(np.radians(CIRCLE)), np.sin(np.radians(CIRCLE))
    with np.errstate(invalid="ignore"):
        to_post = np.where(cos < 0, -3 * cos - np.sqrt(0.25 - 9 * sin**2), np.nan)
    expected = np.where((cos > 0) & (abs(4.9 * sin) <= 5 * cos), 4.9 / cos, to_post)
    assert_same(found, np.nan_to_num(expected, nan=np.inf))


def test_a_lidar_mounted_on_the_ground_sees_along_it_and_is_warned_of():
    sim = looking({"type": "lidar", "mount": [0, 0, 0]}, obstacles=[box((5, 0, 1), (0.2, 10, 2))])
    assert ranges(sim)[180] == pytest.approx(4.9)
    assert np.isinf(ranges(sim)[:90]).all()
    assert "lies on the ground" in sim.warnings[0]


@pytest.mark.parametrize("seed", range(12))
def test_ranges_agree_with_mujoco_for_a_tilted_lidar_among_random_shapes(seed):
    rng = np.random.default_rng(seed)
    shapes = random_shapes(rng, *[(40, 6), (300, 25), (12, 10, 30)][seed % 3])
    pos, rpy = (*rng.uniform(-2, 2, 2), rng.uniform(0.2, 5)), rng.uniform(-np.pi, np.pi, 3)
    fov, low, high = [(360, -90, 90), (270, -25, 15), (40, 10, 60), (360, -15, 15)][seed % 4]
    params = {"fov_deg": fov, "v_fov_min_deg": low, "v_fov_max_deg": high, "range_max": 1000}
    lidar = mounted("lidar", pos, rpy, beams=240, channels=24, range_min=0, **params)
    azimuths = np.linspace(-fov / 2, fov / 2, 240, endpoint=fov < 360)
    rays = beam_directions(azimuths, np.linspace(low, high, 24), rpy)
    expected = mujoco_distances(mujoco_world(shapes), pos, rays)
    expected[expected > 1000] = np.inf
    sample = looking(lidar, obstacles=only_seen(shapes)).measure(0, "lidar")
    assert_same(sample.ranges, expected)
    hit = np.isfinite(expected)
    assert_same(sample.points @ euler2mat(*rpy).T, rays[hit] * expected[hit, None])


@pytest.mark.parametrize("seed", range(4))
def test_a_tilted_planar_scan_from_a_turned_car_agrees_with_mujoco(seed):
    rng = np.random.default_rng(seed)
    shapes, rpy, yaw = random_shapes(rng, 500, 40), rng.uniform(-0.3, 0.3, 3), rng.uniform(-3, 3)
    lidar = mounted("lidar", (2, 0.5, 1), rpy, range_min=0)
    agents = [car(0, 7, -4, yaw, sensors=[lidar])]
    sim = Simulation.load({"agents": agents, "obstacles": only_seen(shapes)})
    turn = euler2mat(0, 0, yaw)
    rays = beam_directions(CIRCLE, rpy=rpy) @ turn.T
    expected = mujoco_distances(mujoco_world(shapes), turn @ (2, 0.5, 1) + (7, -4, 0), rays)
    assert_same(ranges(sim), np.where(expected > 30, np.inf, expected))


def test_a_ray_along_a_cylinders_axis_meets_its_end():
    pipe = cylinder((5, 0.1, 1), 0.2, 2, rpy=[0, np.pi / 2, 0])
    assert_same(ranges(looking(mounted("lidar", beams=1), obstacles=[pipe])), [4])


def test_ranges_outside_the_limits_follow_rep_117():
    shapes = [box((1, 0, 1), (0.2, 0.2, 2)), box((0, 4, 1)), box((0, -7, 1))]
    sample = looking(mounted("lidar", beams=4, range_min=1, range_max=6), obstacles=shapes).measure(
        0, "lidar"
    )
    assert_same(sample.ranges, [np.inf, np.inf, -np.inf, 3.5])
    assert_same(sample.points, [[0, 3.5, 0]])


def test_it_is_blind_to_its_own_body_and_sees_another():
    inside = mounted("lidar", (1, 0, 0.5), beams=4)
    sim = looking(inside, others=[car(1, x=10), car(2, y=5), car(3, x=-10)])
    assert_same(ranges(sim), [11 - NOSE, np.inf, 10 - 1 - 1, 5 - 0.9])


def test_map_walls_are_2_m_high_and_seamless(tmp_path):
    pixels = np.full((40, 40), 254)
    pixels[[0, -1]] = pixels[:, [0, -1]] = 0
    pixels[5:9, 30:33] = 0
    grid = map_keys(save_image(tmp_path / "room.pgm", pixels), origin=[-10, -10, 0])
    cells = [
        box((-9.75 + column / 2, 9.75 - row / 2, 1), (0.5, 0.5, 2))
        for row, column in np.argwhere(pixels == 0).tolist()
    ]
    pos = (0.013, 0.021, 1.5)
    sim = looking(mounted("lidar", pos, channels=16), occupancy_map=grid)
    rays = beam_directions(CIRCLE, np.linspace(-15, 15, 16))
    assert_same(ranges(sim), mujoco_distances(mujoco_world(cells), pos, rays))
    # These beams run exactly into the corners, where two pieces meet.
    assert np.isfinite(ranges(looking(mounted("lidar"), occupancy_map=grid))).all()


def terrain(path, nx=17, ny=14, dx=2.0, dy=3.0):
    x0, y0 = -14, -19.5
    x, y = np.meshgrid(x0 + dx * np.arange(nx), y0 + dy * np.arange(ny))
    heights = np.random.default_rng(3).uniform(0, 0.75 * dx, (ny, nx)) + np.sin(x / 3) * np.sin(
        y / 2
    )
    heights[np.hypot(x, y) < 6] = 0
    path.write_bytes(struct.pack("<2i4d", nx, ny, x0, y0, dx, dy) + heights.tobytes())

    def height(x, y):
        u, v = np.clip((x - x0) / dx, 0, nx - 1), np.clip((y - y0) / dy, 0, ny - 1)
        i, j = np.minimum(u.astype(int), nx - 2), np.minimum(v.astype(int), ny - 2)
        south = heights[j, i] + (u - i) * (heights[j, i + 1] - heights[j, i])
        north = heights[j + 1, i] + (u - i) * (heights[j + 1, i + 1] - heights[j + 1, i])
        return south + (v - j) * (north - south)

    return {"terrain": str(path)}, lambda x, y, z: z - height(x, y)


def ramp(start):
    def gap(x, _y, z):
        rise = 0.75 * (1 - np.cos(np.pi * np.clip((x - start) / 4, 0, 1)))
        return z - np.where(x <= start + 5, rise, 0)

    keys = {"x_start": start, "x_top": start + 4, "height_m": 1.5, "lip_m": 1}
    return {"stunt": {"ground": "ramp", **keys}}, gap


def banked(bank):
    keys = {"ground": "banked", "center_x": 0, "center_z": 12, "radius_m": 12}
    return {
        "stunt": keys,
        "bank": bank,
    }, lambda x, y, z: z - (np.hypot(x, y - 12) - 12) * np.tan(bank)


GROUNDS = {
    "slope": lambda _: (
        {"grade": 0.2, "bank": -0.1},
        lambda x, y, z: z - x * np.tan(0.2) - y * np.tan(-0.1),
    ),
    "terrain": terrain,
    "fine terrain": lambda path: terrain(path, 530, 301, 0.06, 0.13),
    "ramp ahead": lambda _: ramp(6),
    "ramp behind": lambda _: ramp(-10),
    "bowl": lambda _: banked(0.3),
    "hill": lambda _: banked(-0.2),
    "loop": lambda _: (
        {"stunt": {"ground": "loop", "center_x": 0, "center_z": 10}, "level": "L5"},
        lambda x, _y, z: 10 - np.hypot(x, z - 10),
    ),
}


@pytest.mark.parametrize("height", [1.0, 2.5])
@pytest.mark.parametrize("ground", GROUNDS)
def test_rays_end_where_they_first_cross_the_ground(ground, height, tmp_path):
    keys, gap = GROUNDS[ground](tmp_path / "hills.bin")
    params = {"beams": 36, "channels": 21, "v_fov_min_deg": -30, "v_fov_max_deg": 10}
    sim = looking(mounted("lidar", (0, 0, height), **params), **keys)
    rot = sim.bodies["base_rot_w"][0]
    origin = sim.bodies["base_pos_w"][0] + rot @ (0, 0, height)
    rays = beam_directions(CIRCLE[::10], np.linspace(-30, 10, 21)) @ rot.T
    # The first sign change among fine steps, and then bisection.
    steps = np.linspace(0, 30, 12001)
    below = gap(*(origin + steps[:, None, None] * rays).transpose(2, 0, 1)) < 0
    low, high = steps[below.argmax(axis=0) - 1], steps[below.argmax(axis=0)]
    for _ in range(30):
        middle = (low + high) / 2
        under = gap(*(origin + middle[:, None] * rays).T) < 0
        low, high = np.where(under, low, middle), np.where(under, middle, high)
    assert below.any(axis=0).mean() > 0.3
    assert_same(ranges(sim), np.where(below.any(axis=0), high, np.inf))


def test_noise_has_its_spread_and_depends_on_nothing_but_its_keys():
    tube = [cylinder((0, 0, 5), 10, 10)]
    lidar = mounted("lidar", beams=20_000, range_noise_std=0.03)
    sim = looking(lidar, obstacles=tube)
    first = ranges(sim) - 10
    assert first.std() == pytest.approx(0.03, rel=0.02)
    assert abs(first.mean()) < 1e-3
    sim.step(20)
    assert abs(np.corrcoef(first, ranges(sim))[0, 1]) < 0.03
    busier = looking(mounted("camera"), lidar, others=[car(1, x=50)], obstacles=tube)
    busier.step(20)
    assert (ranges(busier) == ranges(sim)).all()
    assert (ranges(looking(lidar, obstacles=tube, seed=2)) - 10 != first).all()


def test_a_sample_read_late_shows_the_world_of_its_own_step():
    scene = {
        "agents": [car(vx=10, sensors=[mounted("lidar", (0, 0, 0.5))]), car(1, y=6, vx=-5)],
        "obstacles": [box((20, 0, 1), id="crate")],
    }
    prompt, late = Simulation.load(scene), Simulation.load(scene)
    prompt.step(20)
    late.step(30)
    late.move_obstacle("crate", (15, 0, 1))
    late.step(9)
    assert late.measure(0, "lidar").time == 0.1
    assert (ranges(late) == ranges(prompt)).all()
    late.step()
    assert ranges(late)[180] == pytest.approx(14.5 - late.bodies["base_pos_w"][0, 0])


def test_reading_sensors_never_changes_the_physics():
    hashes = set()
    for sensors, reads in (([], 0), ([mounted("lidar"), mounted("camera")], 1)):
        sim = looking(mounted("imu"), *sensors, sensors="noisy", obstacles=[box((9, 0, 1))])
        sim.set_input(0, Command(steer=0.1, throttle=0.5))
        for _ in range(20):
            sim.step(10)
            assert all(sim.measure(0, s["type"]).time <= sim.time for s in sensors * reads)
        hashes.add(sim.state_hash())
    assert len(hashes) == 1


def test_a_restored_run_has_the_same_samples_and_obstacles():
    sim = looking(mounted("lidar", range_noise_std=0.01), obstacles=[box((9, 0, 1), id="a")])
    sim.set_input(0, TwistCommand(3, 0.2))
    sim.step(130)
    sim.add_obstacle(box((0, 5, 1), id="b"))
    saved, then = sim.snapshot(), ranges(sim)
    sim.step(100)
    later = ranges(sim)
    sim.remove_obstacle("a")
    sim.step(100)
    sim.restore(saved)
    assert (ranges(sim) == then).all()
    sim.step(100)
    assert (ranges(sim) == later).all()
    sim.reset()
    assert list(sim.obstacles) == ["a"]


def test_a_lidar_that_is_off_keeps_its_last_sample():
    sim = looking(mounted("lidar"), mounted("camera", rate=50), obstacles=[box((9, 0, 1), id="a")])
    sim.switch_sensor(0, "lidar", enabled=False)
    sim.remove_obstacle("a")
    sim.step(100)
    assert (sim.measure(0, "lidar").time, ranges(sim)[180]) == (0, pytest.approx(8.5))
    assert sim.measure(0, "camera").time == 0.5
