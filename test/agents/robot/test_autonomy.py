"""What one robot makes of what it sees."""

from math import hypot, pi

import numpy as np
import pytest
from bags import decoded
from builders import run_for
from pytest import approx
from transforms3d.euler import euler2mat
from worlds import box, car, mounted

from validation.layouts import block, floor_scene, hall, robot, run_to_goals
from vdsim_ros import Recorder, SceneError, Simulation

# Of amr.standard.
DIAMETER = hypot(0.9, 0.6)
LIDAR = mounted("lidar", (0, 0, 0.1))
CAMERA = mounted("camera", (0.45, 0, 0.25), width=80, height=60)


def load(obstacles, *agents, **top):
    return Simulation.load(floor_scene(obstacles, *agents, **top), strict=True)


def divided_hall(aisle):
    return [*hall(12, 6), block(5, 0, 7, 3 - aisle / 2), block(5, 3 + aisle / 2, 7, 6)]


def published(sim, folder="bag"):
    """What its topics would show now."""
    sim.step(-sim.steps % 100)
    Recorder(sim, folder).close()
    return {topic.rpartition("/")[2]: messages[0] for topic, messages in decoded(folder).items()}


def cell(grid, x, y):
    origin, size = grid.info.origin.position, grid.info.resolution
    return grid.data[int((y - origin.y) / size) * grid.info.width + int((x - origin.x) / size)]


@pytest.mark.parametrize("kind", ["standard", "heavy", "small"])
def test_it_reaches_its_goals_in_turn_and_faces_as_asked(kind):
    sim = load(
        [*hall(9, 7), block(4, 0, 4.5, 3.5)], robot(0, (2, 2), (7, 2), (7, 5, 2.0), kind=kind)
    )
    assert run_to_goals(sim, 120)
    state = run_for(sim, 1)
    assert (state.x, state.y, state.yaw) == approx((7, 5, 2.0), abs=0.05)
    assert sim.status(0)[:2] == ("arrived", "at its last goal")
    assert (sim.metrics(0)["goals_reached"], sim.contacts) == (2, [])


def test_its_map_keeps_free_occupied_and_unseen_apart_and_it_plans_by_that_alone():
    sim = load([block(3.03, -2, 4, 2), block(6, -30, 6.5, 30)], robot(0, (0, 0), (9, 0)))
    topics = published(sim)
    grid = topics["map"]
    assert [cell(grid, *place) for place in ((2, 0), (3.05, 0.55), (5, 0), (6.05, 0))] == [
        0,
        100,
        -1,
        -1,
    ]
    route = np.array([(p.pose.position.x, p.pose.position.y) for p in topics["route"].poses])
    assert route[-1] == approx((9, 0))
    assert np.hypot(route[:, 0] - 3.03, np.maximum(abs(route[:, 1]) - 2, 0)).min() > DIAMETER / 2
    # Straight through the part of the far wall that it has not seen.
    assert abs(route[abs(route[:, 0] - 6.25) < 0.3, 1]).max() < 4


def test_a_free_route_is_straight():
    sim = load([], robot(0, (0, 0, 0.5), (12, 5)))
    assert run_to_goals(sim, 20)
    assert sim.metrics(0)["dist"] == approx(13, abs=0.06)


@pytest.mark.parametrize(("aisle", "fits"), [(DIAMETER - 0.01, False), (DIAMETER + 0.16, True)])
def test_an_aisle_narrower_than_its_circle_gives_no_route(aisle, fits):
    sim = load(divided_hall(aisle), robot(0, (2, 2), (10, 2)))
    assert run_to_goals(sim, 30) == fits
    assert sim.contacts == []
    if not fits:
        assert sim.status(0)[:2] == ("no_route", "no route to (10, 2) that is 1.08 m wide")
        assert sim.state(0).x < 5
        assert abs(sim.state(0).vx) < 1e-3


@pytest.mark.parametrize("yaw", [0.2, 1.1])
def test_a_slanted_aisle_with_25_cm_to_spare_is_passed(yaw):
    turn = euler2mat(0, 0, yaw)
    walls = [
        wall | {"pos": turn @ wall["pos"], "rpy": [0, 0, yaw]}
        for wall in divided_hall(DIAMETER + 0.25)
    ]
    sim = load(walls, robot(0, (turn @ (2, 2, 0))[:2], (turn @ (10, 2, 0))[:2]))
    assert run_to_goals(sim, 40)
    assert sim.contacts == []


def test_its_cargo_counts_toward_its_circle():
    long_load = {"payload_kg": 30, "payload": {"size": [1.5, 0.5, 0.2]}}
    sim = load(divided_hall(1.5), robot(0, (2, 2), (10, 2), **long_load))
    run_for(sim, 20)
    assert sim.status(0).state == "no_route"


def test_moved_equipment_is_seen_and_its_old_place_clears():
    walls = [*hall(12, 8), block(5.03, 0, 6, 1), block(5.03, 3, 6, 5), block(5.03, 7, 6, 8)]
    sim = load([*walls, block(5.03, 5, 6, 7, id="rack")], robot(0, (1, 4), (10, 4)))
    run_for(sim, 1)
    before = published(sim, "before")
    sim.move_obstacle("rack", (5.515, 2, 1))
    run_for(sim, 1)
    after = published(sim, "after")
    assert [cell(t["map"], 5.05, y) for t in (before, after) for y in (6.05, 2.05)] == [
        100,
        0,
        0,
        100,
    ]
    middles = [np.median([p.pose.position.y for p in t["route"].poses]) for t in (before, after)]
    assert middles[0] < 3.5 < 4.5 < middles[1]
    assert run_to_goals(sim, 40)
    assert sim.contacts == []


def test_it_sets_off_when_a_way_opens_and_stops_for_what_drops_in_front():
    sim = load([*divided_hall(2), block(5, 2, 7, 4, id="door")], robot(0, (2, 3), (10, 3)))
    run_for(sim, 15)
    assert sim.status(0).state == "no_route"
    sim.remove_obstacle("door")
    while sim.state(0).x < 4.7 and sim.time < 40:
        sim.step()
    sim.add_obstacle(block(6.5, 2, 7, 4))
    assert abs(run_for(sim, 5).vx) < 0.01
    assert (sim.status(0).state, sim.contacts) == ("no_route", [])


@pytest.mark.parametrize("sensors", [[LIDAR], [LIDAR, CAMERA]], ids=["lidar", "camera too"])
def test_only_a_camera_saves_its_cargo_from_a_low_beam(sensors):
    beam = box((4, 0, 0.55), (0.2, 2, 0.2), id="beam")
    sim = load([beam], robot(0, (0, 0), (8, 0), payload_kg=50, sensors=sensors))
    hits = published(sim)["hits"]
    colors = set(np.frombuffer(hits.data, "<u4")[3::4].tolist())
    assert (run_to_goals(sim, 25) and not sim.contacts) == (CAMERA in sensors)
    assert colors == ({0xFF8C1A} if CAMERA in sensors else set())


def test_a_3d_lidar_and_noise_do_as_well():
    lidar = mounted("lidar", (0, 0, 0.6), channels=16, beams=900, range_noise_std=0.02)
    sim = load(divided_hall(1.6), robot(0, (2, 1), (10, 1), sensors=[lidar]))
    assert run_to_goals(sim, 40)
    assert sim.contacts == []


def test_with_every_sensor_off_it_stops_and_says_so():
    sim = load([], robot(0, (0, 0), (12, 0), sensors=[LIDAR, CAMERA]))
    sim.switch_sensor(0, "lidar", enabled=False)
    assert run_for(sim, 3).vx > 0.9
    sim.switch_sensor(0, "camera", enabled=False)
    assert abs(run_for(sim, 2).vx) < 1e-3
    assert sim.status(0).state == "sensors_off"
    sim.switch_sensor(0, "lidar", enabled=True)
    assert run_to_goals(sim, 25)


@pytest.mark.parametrize("yaw", [0, pi / 2])
def test_it_drives_round_a_parked_car(yaw):
    sim = load([], robot(0, (0, 0), (14, 0)), car(1, x=7, y=-yaw, yaw=yaw))
    assert run_to_goals(sim, 40)
    assert sim.contacts == []


def test_against_what_it_cannot_see_it_stops_and_says_so(caplog):
    sim = load([box((3, 0, 0.04), (0.2, 4, 0.08), id="sill")], robot(0, (0, 0), (8, 0)))
    run_for(sim, 12)
    assert (sim.status(0).state, sim.status(0).motor_rpm) == ("stalled", approx((0, 0), abs=1))
    assert "stalled" in caplog.text
    sim.remove_obstacle("sill")
    assert run_to_goals(sim, 60)


def test_an_overloaded_robot_stands():
    sim = load([], robot(0, (0, 0), (5, 0), payload_kg=151))
    assert abs(run_for(sim, 3).x) < 1e-3
    assert sim.status(0)[:2] == ("overloaded", "it carries 151 kg and is rated for 150")


def test_it_drives_gently_enough_for_slippery_cargo():
    sim = load([], robot(0, (0, 0), (4, 0), (4, 3), payload_kg=50, payload={"friction": 0.05}))
    assert run_to_goals(sim, 60)
    assert hypot(*sim.bodies["cargo_pos_b"][0, :2]) < 0.02


@pytest.mark.parametrize(
    "spawn",
    [(2, 0.36, 0), (2, 0.48, -pi / 2), (0.5, 0.35, pi)],
    ids=["alongside", "nose in", "corner"],
)
def test_it_edges_away_from_a_wall_that_leaves_no_room_to_turn(spawn):
    sim = load(hall(8, 5), robot(0, spawn, (3, 3)))
    assert run_to_goals(sim, 40)
    assert sim.contacts == []


@pytest.mark.parametrize("rate", [10, 30, 1000])
def test_it_drives_at_any_scene_rate(rate):
    sim = load(divided_hall(1.6), robot(0, (3, 1), (9, 1)), rate=rate)
    assert run_to_goals(sim, 40)
    assert sim.contacts == []


def test_goals_come_from_python_also_at_speed():
    sim = load([], robot(0, (0, 0)))
    assert sim.status(0)[:2] == ("idle", "no goal")
    sim.set_goals(0, [(40, 0)])
    run_for(sim, 4)
    status = sim.status(0)
    assert status.stopping_distance == approx(status.speed**2 / (2 * status.braking_limit))
    sim.set_goals(0, np.array([(-1, 1)]))
    assert run_to_goals(sim, 20)
    assert sim.state(0)[:2] == approx((-1, 1), abs=0.05)
    with pytest.raises(SceneError, match=r"goals\[0\]"):
        sim.set_goals(0, [(1, np.inf)])
    sim.set_goals(0, [(1e5, 1e5)])
    run_for(sim, 1)
    assert "too far away" in sim.status(0).reason


def test_two_runs_and_a_restored_one_give_one_hash():
    first, second = Simulation.load("warehouse"), Simulation.load("warehouse")
    first.step(800)
    saved = first.snapshot()
    first.step(700)
    second.step(1500)
    hashes = {first.state_hash(), second.state_hash()}
    for sim, start in ((second, saved), (first, None)):
        sim.restore(start) if start else sim.reset()
        sim.step(1500 - sim.steps)
        hashes.add(sim.state_hash())
    assert len(hashes) == 1
