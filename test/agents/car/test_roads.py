"""Cars on shaped, rough and patched ground."""

from math import atan, cos, hypot, pi, sin, sqrt, tan

import numpy as np
import pytest
from builders import G, one_car, run_for, sample, simulate, write
from pytest import approx

from validation.rig import NO_LOSSES, TIRE_LEVELS, car, record, run, start, write_height_map
from vdsim_ros import Command, SceneError, Simulation, SpeedCommand
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.world.ground import Psd
from vdsim_ros.world.ground.roughness import PERIOD_M, profiles

LEVELS = ("K", *TIRE_LEVELS)
CONE = {"ground": "banked", "center_x": 5, "center_z": -3, "radius_m": 40}
SQUARE = [[20, -10], [60, -10], [60, 10], [20, 10]]


def test_a_height_map_of_a_plane_drives_like_that_plane(tmp_path):
    x, y = np.arange(-50, 150, 4.0), np.arange(-90, 90, 3.0)
    terrain = write_height_map(tmp_path / "plane.bin", x, y, 0.1 * x + -0.15 * y[:, None])
    cars, command = [car(level, x=3, y=-2, yaw=0.4, vx=12) for level in LEVELS], Command(0.08, 0.3)
    expected = run(start(cars, command, grade=atan(0.1), bank=-atan(0.15)), 4)
    for state, on_plane in zip(
        run(start(cars, command, terrain=terrain), 4), expected, strict=True
    ):
        assert state[:14] == approx(on_plane[:14], abs=1e-6)


@pytest.mark.parametrize("level", LEVELS)
def test_a_car_spawns_where_it_is_told_on_a_slope(level):
    state = simulate(
        agent={"spawn": {"x": 7, "y": -4, "yaw": 2}}, level=level, grade=0.2, bank=0.1
    ).state(0)
    height = 7 * tan(0.2) - 4 * tan(0.1) + 0.54 * sqrt(1 + tan(0.2) ** 2 + tan(0.1) ** 2)
    assert (state.x, state.y, state.z, state.yaw) == approx((7, -4, height, 2), abs=1e-9)


def test_a_crest_unloads_the_tires_by_its_curvature(tmp_path):
    x, y = np.arange(-100, 100, 0.5), np.array([-9.0, 9.0])
    terrain = write_height_map(tmp_path / "hill.bin", x, y, np.outer([1, 1], -(x**2) / 400))
    sim = start((car(level, NO_LOSSES, x=-50, vx=22) for level in LEVELS), terrain=terrain)
    log = record(sim, 3.5)
    for index in range(len(LEVELS)):
        top = np.abs(log["x"][:, index]) < 1
        speed = log["vx"][top, index].mean()
        assert log["Fz"][top, index].sum(axis=1).mean() == approx(
            1540 * (G - speed**2 / 200), rel=0.01
        )
        assert log["z"][top, index].max() == approx(0.54, abs=0.04)
        assert log["pitch_rate"][top, index].mean() == approx(speed / 200, rel=0.03)


def test_a_height_map_keeps_its_edge_heights_beyond_them(tmp_path):
    terrain = write_height_map(
        tmp_path / "a.bin", np.array([0, 10]), np.array([0, 10]), [[1, 2], [3, 5]]
    )
    heights = simulate(terrain=terrain).world.surface.heights([[5, 5], [-9, -9], [99, 99], [5, -9]])
    assert heights == approx([2.75, 1, 5, 1.5])


@pytest.mark.parametrize("level", TIRE_LEVELS)
def test_a_banked_turn_at_its_neutral_speed_needs_no_side_force(level):
    speed = sqrt(G * 40 * tan(0.3))
    circle = [[5 + 40 * cos(a), -3 + 40 * sin(a)] for a in np.arange(0, 2 * pi, 0.02)]
    driver = {"control": "internal", "path": {"points": circle}, "path_lookahead": 4}
    agent = car(level, x=45, y=-3, yaw=pi / 2, vx=speed) | driver
    state = run(start([agent], stunt=CONE, bank=0.3), 15)[0]
    assert hypot(state.x - 5, state.y + 3) == approx(40, abs=0.3)
    assert sum(state.Fz) == approx(1540 * G / cos(0.3), rel=2e-3)
    assert abs(sum(state.Fy)) < 0.01 * 1540 * G
    assert state.roll == approx(-0.3, abs=0.005)


def test_a_wheel_follows_the_waves_of_rough_amp():
    sim = simulate(0.5, level="L3", rough_amp=0.02, rough_wl=30)
    sim.set_input(0, SpeedCommand(0.5))
    for _ in range(12):
        s = run_for(sim, 2)
        front, rear = (
            0.02 * (sin(2 * pi * x / 30) + sin(2 * pi * x / 11.1 + 1.3) / 2)
            for x in (s.x + 1.22, s.x - 1.53)
        )
        assert s.z - 0.54 == approx((1.53 * front + 1.22 * rear) / 2.75, abs=3e-4)


@pytest.mark.parametrize(
    ("psd", "variance"),
    [
        ({"gd_n0": 1e-4, "waviness": 3, "n_max": 2}, 1e-7 / 2 * (0.011**-2 - 2**-2)),
        (
            {"gd_n0": 1e-4, "waviness": 1, "n_break": 0.5, "waviness_high": 3},
            1e-5 * np.log(0.5 / 0.011) + 2e-5 * 0.5**3 / 2 * (0.5**-2 - 4**-2),
        ),
        ({"type": "table", "n": [0.1, 1], "gd": [1e-4, 1e-6]}, 1e-4 * 0.089 + 1e-6 * 9 + 1e-6 * 9),
    ],
)
def test_a_profile_has_the_variance_of_its_spectrum(psd, variance):
    left, right = profiles(Psd.model_validate(psd), seed=3)
    assert left[:, 0].var() == approx(variance, rel=1e-3)
    assert abs(np.corrcoef(left[:, 1], right[:, 1])[0, 1]) < 0.05
    slopes = np.gradient(left[:, 0], PERIOD_M / len(left))
    assert np.std(slopes - left[:, 1]) < 0.1 * slopes.std()


def test_a_rough_road_is_the_same_on_every_heading_and_changes_with_its_seed():
    def loads(yaw=0.0, **scene):
        return run(start([car("L3", yaw=yaw, vx=15)], **scene), 2)[0].Fz

    by_map = {"road": {"surface": {"ref": "iso8608", "class": "d"}}}
    assert loads(iso_class=3) == loads(map=by_map) == approx(loads(2.0, iso_class="D"), rel=1e-6)
    assert (
        loads(iso_class=3, seed=2) != loads(iso_class=3) == loads(iso_class=3, seed=2, rough_seed=1)
    )


def test_a_road_file_gives_its_friction_and_its_spectrum(tmp_path):
    road = write(tmp_path / "gravel.yaml", {"mu": 0.6, "psd": {"gd_n0": 1e-3}})
    for ref, mu, level in ((str(road), 0.6, 1e-3), ("minor_road", 0.9, 1.4e-4)):
        ground = load_scene(one_car(map={"road": {"surface": {"ref": ref, "mu": 0.2}}})).ground
        assert (ground.mu, ground.psd.gd_n0) == (mu, level)


@pytest.mark.parametrize("level", ["L2", "L3"])
@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        (0, 0, [1, 0.8, 1, 0.8]),
        (20, 5, [0.2, 0.2, 1, 1]),
        (40, 0, [0.2] * 4),
        (40, 10, [1, 0.2, 1, 0.2]),
        (55, 0, [0.5] * 4),
        (57, 8.9, [0.2] * 4),  # inside the triangle's box, and outside the triangle
    ],
)
def test_each_wheel_has_the_friction_of_the_topmost_patch(level, x, y, expected):
    triangle = {"polygon": [[50, -9], [70, 0], [50, 9]], "mu": 0.5}
    road = {"map": {"road": {"friction_patches": [{"polygon": SQUARE, "mu": 0.2}]}}}
    sim = start([car(level, x=x, y=y)], friction_patches=[triangle], mu_right=0.8, **road)
    assert sim.internals(0).road_mu == approx(expected)


def test_a_patch_blends_in_across_its_edge():
    cars = (car("L2", x=20 + depth - 1.22) for depth in (-0.1, 1, 2, 4))
    sim = start(cars, friction_patches=[{"polygon": SQUARE, "mu": 0.2, "blend": 4}])
    shares = [(1 - sim.internals(name).road_mu[0]) / 0.8 for name in sim.agents]
    assert shares == approx([0, 5 / 32, 0.5, 1])


def test_a_ramps_wall_stops_a_car_that_reverses_into_it():
    sim = simulate(agent={"spawn": {"x": 30}}, level="L5", stunt={"ground": "ramp", "height_m": 1})
    state = run_for(sim, 20, Command(throttle=0.1, gear=-1))
    assert state.x == approx(24.4 + 1.53 + 1.0, abs=0.02)
    assert state.z == approx(0.54, abs=0.02)


def turns_in_loop(sim, centre_x, centre_z, radius, seconds):
    log = record(sim, seconds)
    x, z = log["x"][:, 0] - centre_x, log["z"][:, 0] - centre_z
    assert np.hypot(x, z).max() < radius
    on_wall = np.cumprod(np.hypot(x, z) > radius - 1) > 0
    return np.unwrap(np.arctan2(x, -z))[on_wall][-1] / (2 * pi)


def test_a_loop_holds_a_fast_car_and_drops_a_slow_one():
    loop = {"ground": "loop", "center_x": 0, "center_z": 15, "radius_m": 15}
    least = sqrt(5 * G * (15 - 0.54))
    slow, fast = (start([car("L5", NO_LOSSES, vx=k * least)], stunt=loop) for k in (0.85, 1.1))
    assert turns_in_loop(slow, 0, 15, 15, 6) < 0.5
    assert turns_in_loop(fast, 0, 15, 15, 6) > 1


def test_the_shipped_stunts_work():
    assert turns_in_loop(Simulation.load("loop"), 0, 12, 12, 10) > 3
    log = record(Simulation.load("jump"), 8)
    assert (log["Fz"].sum(axis=2) == 0).sum() * 0.005 > 0.8
    assert (log["z"][-1, 0], log["vx"][-1, 0]) == approx((0.54, 16), abs=0.01)


def test_a_resolved_scene_keeps_its_ground_and_its_cars(tmp_path):
    terrain = write_height_map(tmp_path / "a.bin", np.array([0, 9]), np.array([0, 9]), np.eye(2))
    winged = {"parts": {"aero": {"aero": {"elements": [{"ClA": 1, "x": 0, "z": 1}]}}}}
    for source in (
        "five_levels",
        "loop",
        one_car(level="L3", terrain=terrain, iso_class=2, rough_seed=5),
        one_car(agent={"vehicle": winged}, map={"driving_line": {"type": "straight"}}),
    ):
        scene = load_scene(source)
        assert load_scene(scene_to_dict(scene), strict=True) == scene


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stunt": {"ground": "halfpipe"}}, "stunt.ground: expected one of ramp, loop, banked"),
        ({"stunt": {"ground": "ramp", "x_top": 3}}, "x_top: expected more than x_start"),
        ({"stunt": {"ground": "loop", "radius_m": 1}}, "radius_m: expected a number of at least 2"),
        ({"stunt": {"ground": "loop", "rail_guide": True}}, "rail_guide: .* a guide rail"),
        ({"stunt": {"ground": "loop"}}, "a loop needs 'level: L5', found L2"),
        ({"stunt": {"ground": "loop"}, "level": "L5"}, "on the loop's floor, x from 45 to 55"),
        ({"iso_class": 8}, "iso_class: expected a number of at most 7"),
        ({"terrain": "hill.bin"}, "terrain: 'hill.bin' was not found"),
        ({"map": {"road": {"surface": {"ref": "cobbles"}}}}, "ref: 'cobbles' was not found"),
        ({"map": {"road": {"surface": {"ref": {"psd": {}}}}}}, "psd.gd_n0: missing"),
        ({"friction_patches": [{"polygon": SQUARE[:2], "mu": 1}]}, r"\[0\].polygon: .* at least 3"),
        ({"friction_patches": [{"polygon": [[0, 0], [1, 1], [2, 2]], "mu": 1}]}, "on one line"),
        ({"friction_patches": [{"polygon": SQUARE}]}, r"\[0\].mu: missing"),
    ],
)
def test_bad_grounds_are_refused_by_name(keys, message):
    with pytest.raises(SceneError, match=message):
        Simulation.load(one_car(**keys))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:20], "the header alone takes 40"),
        (lambda data: data[:-8], "3 by 2 float64 heights make 88 bytes, and it has 80"),
        (lambda data: b"\xff" * 4 + data[4:], "expected nx and ny of at least 2, found -1"),
        (lambda data: data[:24] + bytes(8) + data[32:], "expected dx and dy above 0"),
        (lambda data: data[:-8] + b"\xff" * 8, "the height at ix 2, iy 1 is -?nan"),
    ],
)
def test_a_broken_height_map_names_its_file_and_its_fault(tmp_path, damage, message):
    file = write_height_map(tmp_path / "hill.bin", np.arange(3), np.arange(2), np.zeros((2, 3)))
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(SceneError, match=f"hill.bin: terrain: .*{message}"):
        load_scene(one_car(terrain=file))


def vdsim_scene(name):
    return Simulation.load(sample(f"vdsim-configs/configs/scenes/{name}.yaml"))


@pytest.mark.parametrize(
    "name",
    [
        "banked_oval",
        "jump_ramp_demo",
        "l3_sedan_kinematics",
        "lugre_grade_demo",
        "two_vehicle_race",
        "vertical_loop_demo",
    ],
)
def test_vdsims_scenes_stay_finite_for_20_s(name):
    assert all(np.isfinite(values).all() for values in record(vdsim_scene(name), 20).values())


def test_vdsims_terrain_scene_names_its_missing_height_map():
    with pytest.raises(SceneError, match=r"terrain: 'assets/terrain/hill_demo\.bin' was not found"):
        vdsim_scene("terrain_hill_demo")


def test_vdsims_grade_car_holds():
    sim = vdsim_scene("lugre_grade_demo")
    settled = run_for(sim, 3, Command(brake=1))
    assert abs(settled.x) < 0.01
    assert run_for(sim, 20)[:3] == approx(settled[:3], abs=1e-6)


def test_vdsims_banked_car_laps():
    sim = vdsim_scene("banked_oval")
    log = record(sim, 30, lambda _: SpeedCommand(8.9, atan(2.7 * cos(0.2) / 40)))
    x, y = log["x"][:, 0], log["y"][:, 0]
    assert np.unwrap(np.arctan2(y, x))[-1] > 2 * pi
    assert np.hypot(x, y) == approx(40, abs=1)


def test_vdsims_jumper_lands():
    log = record(vdsim_scene("jump_ramp_demo"), 8, lambda _: Command(throttle=0.1))
    assert (log["Fz"].sum(axis=2) == 0).sum() * 0.005 > 0.5
    assert [log[name][-1, 0] for name in ("z", "roll", "pitch")] == approx([0.55, 0, 0], abs=0.005)
    assert log["vx"][-1, 0] > 10


@pytest.mark.parametrize("throttle", [0, 1])
def test_vdsims_loop_car_completes_a_loop(throttle):
    sim = vdsim_scene("vertical_loop_demo")
    sim.set_input(0, Command(throttle=throttle))
    assert turns_in_loop(sim, 50, 15, 10, 4) > 1


@pytest.mark.parametrize("level", ["K", "L1", "L2"])
@pytest.mark.parametrize("speed", [2, 16])
def test_a_planar_car_drives_on_past_a_ramps_edge(level, speed):
    ramp = {"ground": "ramp", "x_start": 10, "x_top": 18, "height_m": 1, "lip_m": 0}
    state = run(start([car(level, vx=speed)], SpeedCommand(speed), stunt=ramp), 20)[0]
    assert (state.x, state.z) == approx((20 * speed, 0.54), rel=0.03)
