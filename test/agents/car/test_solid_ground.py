"""Cars on meshes, images and the tops of fixed obstacles."""

from math import atan, cos, sqrt, tan

import numpy as np
import pytest
import yaml
from grounds import save_strips, tilted_box, trace
from PIL import Image
from worlds import box, cylinder

from vdsim_ros import Command, SceneError, Simulation, SpeedCommand
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene

LEVELS = ["K", "L2", "L3", "L5"]
UTM = (5e5, 5.4e6, 300.0)
# A kerb, a ramp of 20 %, a deck, and a wall.
ROAD = [(-10, 0), (8, 0), (8, 0.12), (14, 0.12), (24, 2.12), (34, 2.12), (34, 5)]


def start(level, spawn=None, **top):
    return Simulation.load(
        {"level": level, "agents": [{"id": 0, "spawn": spawn or {}}], **top}, strict=True
    )


def base_z(sim):
    return sim.bodies["base_pos_w"][0, 2]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("origin", [(0, 0, 0), UTM])
def test_a_car_climbs_a_kerb_and_a_ramp_and_is_stopped_by_the_same_mesh(tmp_path, level, origin):
    road = save_strips(tmp_path / "road.obj", ROAD, origin=origin)
    sim = start(level, {"x": origin[0], "y": origin[1], "vx": 5}, terrain=road)
    sim.set_input(0, SpeedCommand(speed=5.0))
    x, pitch = trace(sim, 5.8, "x", "pitch")
    assert np.interp(19, x - origin[0], pitch) == pytest.approx(-atan(0.2), abs=0.02)
    assert sim.metrics(0)["contacts"] == 0
    sim.step(600)
    assert 30 < sim.state(0).x - origin[0] < 33
    assert base_z(sim) - origin[2] == pytest.approx(2.12, abs=0.05)
    assert sim.metrics(0)["contacts"] >= 1


@pytest.mark.parametrize("level", LEVELS)
def test_a_tilted_box_is_the_slope_that_a_grade_is(level):
    spawn = {"x": 15, "z": 3, "vx": 5, "yaw": 0.3}
    on_box = start(level, spawn, obstacles=[tilted_box(0.0, 0.15, length=60, width=40)])
    on_plane = start(level, spawn, grade=0.15)
    fields = ("x", "y", "z", "pitch", "roll", "vx")
    assert trace(on_box, 2, *fields) == pytest.approx(trace(on_plane, 2, *fields), abs=2e-3)
    assert on_box.metrics(0)["contacts"] == 0


@pytest.mark.parametrize("level", ["L2", "L5"])
def test_a_steep_box_and_a_round_speed_bump_make_no_event(level):
    bump = cylinder((6, 0, -0.4), 0.5, 6, rpy=[np.pi / 2, 0, 0])
    sim = start(level, {"vx": 6}, obstacles=[bump, tilted_box(14.0, 0.3)])
    sim.set_input(0, SpeedCommand(speed=6.0))
    x, z = trace(sim, 3.5, "x", "z")
    assert 0.02 < z[x < 10].max() - z[0] < 0.1
    assert z[-1] == pytest.approx((x[-1] - 14) * tan(0.3) + z[0] / cos(0.3), abs=0.05)
    assert sim.metrics(0)["contacts"] == 0


@pytest.mark.parametrize("level", ["L3", "L5"])
@pytest.mark.parametrize("speed", [2, 10, 40])
def test_a_sprung_wheel_rolls_onto_a_kerb(level, speed):
    kerb = box((208, 0, 0.05), (400, 8, 0.1))
    sim = start(level, {"vx": speed, "x": 3}, obstacles=[kerb])
    sim.set_input(0, SpeedCommand(speed=speed))
    at_rest, params = sim.state(0).susp[0], sim.agent(0).model.params
    x, susp = np.array(
        [(sim.step(), sim.state(0).x, sim.state(0).susp[0])[1:] for _ in range(1200)]
    ).T
    # A circle meets a step of height h this far before its hub is over it.
    reach = sqrt(0.1 * (2 * params.wheel_radius_nominal - 0.1))
    hub_x = x[np.argmax(np.abs(np.diff(susp)) > 5e-4) + 1] + params.cg_to_front
    assert hub_x == pytest.approx(8 - reach, abs=0.05 + speed * 0.008)
    assert 0.01 < susp.max() - at_rest < 0.2
    assert base_z(sim) == pytest.approx(0.1, abs=0.02)
    assert sim.metrics(0)["contacts"] == 0


@pytest.mark.parametrize("level", ["L2", "L5"])
def test_a_car_that_touches_nothing_has_the_bits_of_an_empty_world(level):
    # The kerb runs 12 cm beside the middle of the left tires.
    track = start(level).agent(0).model.params.track_front
    beside = [box((20, track / 2 + 0.62, 0.06), (60, 1, 0.12)), box((10, 0, 4), (5, 20, 0.3))]
    runs = [start(level, {"vx": 10}, obstacles=listed) for listed in (beside, [])]
    near, empty = (trace(sim, 2, "x", "y", "z", "roll") for sim in runs)
    assert np.array_equal(near, empty)


@pytest.mark.parametrize("level", ["L2", "L5"])
@pytest.mark.parametrize(("z", "storey"), [(0, 0), (3, 0), (4, 4), (4.6, 4), (50, 8), (-9, 0)])
def test_the_spawn_chooses_the_storey(tmp_path, level, z, storey):
    decks = save_strips(tmp_path / "decks.obj", *([(-20, h), (40, h)] for h in (0, 4, 8)))
    sim = start(level, {"z": z, "vx": 10}, terrain=decks)
    assert base_z(sim) == pytest.approx(storey, abs=1e-6)
    sim.step(200)
    sim.replace_agent(0, {"level": "L3"})
    assert base_z(sim) == pytest.approx(storey, abs=0.01)
    sim.place_agent(0, (0, 0, 0), z=8.0)
    assert (base_z(sim), sim.scene.ground.height) == pytest.approx((8, 0), abs=1e-4)


@pytest.mark.parametrize("level", ["K", "L5"])
def test_off_the_edge_of_a_mesh_is_the_plane(tmp_path, level):
    deck = save_strips(tmp_path / "deck.obj", [(-5, 0.5), (5, 0.5)])
    sim = start(level, {"vx": 10}, terrain=deck, ground_height=0)
    assert base_z(sim) == pytest.approx(0.5)
    sim.step(800)
    assert base_z(sim) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("level", ["L2", "L5"])
def test_a_solid_has_its_own_friction(level):
    plate = box((0, 0, -0.1), (200, 20, 0.2), friction=0.3)
    runs = [start(level, {"vx": 20}, **top) for top in ({"obstacles": [plate]}, {"mu": 0.3})]
    for sim in runs:
        sim.set_input(0, Command(brake=1.0))
        sim.step(400)
    assert runs[0].state(0).vx == pytest.approx(runs[1].state(0).vx, abs=0.05)


def test_the_ground_follows_the_obstacles_and_the_snapshots():
    sim = start("L2", {"vx": 5})
    sim.add_obstacle(box((10, 0, 0.05), (14, 6, 0.1), id="slab"))
    sim.step(300)
    saved, ahead = sim.snapshot(), trace(sim, 0.2, "x", "z")
    assert base_z(sim) == pytest.approx(0.1)
    sim.remove_obstacle("slab")
    sim.step(5)
    assert base_z(sim) == pytest.approx(0, abs=1e-6)
    sim.restore(saved)
    assert np.array_equal(trace(sim, 0.2, "x", "z"), ahead)


@pytest.mark.parametrize(("kind", "white"), [(np.uint8, 255), (np.uint16, 65535)])
def test_an_image_is_a_height_map_with_north_at_its_top(tmp_path, kind, white):
    Image.fromarray(np.array([[white] * 2, [0] * 2], kind)).save(tmp_path / "slope.png")
    terrain = {"file": str(tmp_path / "slope.png"), "size": [40, 20, 2], "pos": [100, 0, 7]}
    sim = start("L2", {"x": 100, "y": 5, "yaw": np.pi / 2}, terrain=terrain)
    _, y, z = sim.bodies["base_pos_w"][0]
    assert z == pytest.approx(8 + 0.1 * y)
    assert load_scene(yaml.safe_load(scene_to_yaml(sim.scene))).ground == sim.scene.ground
    with pytest.raises(SceneError, match="needs its size"):
        start("L2", terrain=terrain["file"])


def test_a_mesh_takes_a_scale_and_a_pose(tmp_path):
    file = save_strips(tmp_path / "mm.obj", [(-9e3, -1e3), (9e3, 1e3)], half_width=9e3)
    terrain = {"file": file, "scale": 0.001, "pos": [0, 0, -3], "rpy": [0, 0, np.pi]}
    sim = start("L2", terrain=terrain)
    x, _, z = sim.bodies["base_pos_w"][0]
    assert z == pytest.approx(-3 - x / 9)
    assert load_scene(yaml.safe_load(scene_to_yaml(sim.scene))) == sim.scene


@pytest.mark.parametrize("level", ["L2", "L5"])
def test_bumps_that_reach_up_to_the_bumpers_make_no_event(tmp_path, level):
    waves = [(1.5 * k, 0.4 * (k > 3) * (k % 4 > 1)) for k in range(-3, 40)]
    sim = start(level, {"vx": 3}, terrain=save_strips(tmp_path / "waves.obj", waves))
    sim.set_input(0, SpeedCommand(speed=3.0))
    sim.step(2000)
    assert sim.state(0).x > 20
    assert not sim.contacts
