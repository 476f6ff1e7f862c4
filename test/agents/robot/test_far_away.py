"""Robots navigate, sense and collide at UTM-sized coordinates as they do at the origin."""

import numpy as np
import pytest
from bags import decoded
from builders import numbered, run_for, write
from factories import ferry, running, step_until
from pytest import approx
from worlds import NOSE, box, car, cylinder, map_keys, mounted, save_image

from validation.layouts import robot, run_to_goals
from vdsim_ros import Recorder, Simulation, TwistCommand
from vdsim_ros.agents.robot.navigation.grid import MAX_CELLS, OCCUPIED, Grid, cell_of

EAST, NORTH = 691_234.0, 5_334_567.0


def amr(x, y, yaw=0.0, **vehicle):
    return {
        "spawn": {"x": x, "y": y, "yaw": yaw},
        "vehicle": {"blueprint": "amr.standard", **vehicle},
    }


@pytest.mark.parametrize("seed", range(4))
def test_robots_collide_as_at_the_origin_even_with_one_left_there(seed):
    shift, ends = np.random.default_rng(seed).uniform(0, 1, 2), []
    for x, y in np.add(shift, [(0, 0), (EAST, NORTH)]).tolist():
        shapes = [box((x + 0.7, y, 0.5), (0.02, 1, 1)), cylinder((x, y + 2.7, 0.5), 0.05, 1)]
        agents = [amr(x, y, payload_kg=20), amr(x, y + 2, np.pi / 2)]
        agents += [amr(x - 3, y - 1, np.pi / 2), amr(x - 3, y + 0.3, -np.pi / 2), amr(-50, 0)]
        sim = Simulation.load(numbered(*agents, obstacles=shapes, rate=100))
        for k in range(4):
            sim.set_input(k, TwistCommand(0.4, 0))
        sim.step(100)
        places = sim.bodies["base_pos_w"][:4] - (x, y, 0)
        ends.append([*places.flat, *sim.bodies["cargo_pos_b"][0], *(c.time for c in sim.contacts)])
        assert len(sim.contacts) == 3
    assert ends[1] == approx(ends[0], abs=2e-3)


def test_a_car_strikes_a_robot_there():
    driven = car(0, EAST, NORTH, vx=30, control="internal", level="K", collisions="report")
    sim = Simulation.load(numbered(driven, amr(EAST + NOSE + 1, NORTH), rate=100))
    sim.step(5)
    assert sim.state(1).vx == approx(33, rel=0.01)


def test_no_ray_slips_between_the_pieces_of_a_wall(tmp_path):
    # Rows of unequal length do not merge, so the wall has a joint at every cell.
    pixels = np.full((40, 2), 255)
    pixels[:, 0] = pixels[::2, 1] = 0
    grid = map_keys(save_image(tmp_path / "m.png", pixels), resolution=0.05)
    grid["origin"] = [EAST + 5, NORTH + 0.013, 0]
    mounts = [mounted("lidar", (0, 0.013 + 0.05 * k, 0.5), beams=4) for k in range(1, 40)]
    sensors = [mount | {"id": f"lidar{k}"} for k, mount in enumerate(mounts)]
    sim = Simulation.load({"agents": [car(0, EAST, NORTH, sensors=sensors)], "occupancy_map": grid})
    assert [sim.measure(0, s["id"]).ranges[2] for s in sensors] == approx([5] * 39, abs=1e-5)


def test_it_finds_its_way_round_a_wall_and_shows_its_hits_to_the_millimetre():
    shapes = [box((EAST + 2, NORTH, 0.5), (0.2, 1.5, 1))]
    driver = robot(0, (EAST, NORTH), (EAST + 4, NORTH, 1.0))
    sim = Simulation.load({"agents": [driver], "obstacles": shapes, "rate": 100})
    assert run_to_goals(sim, 30)
    state = run_for(sim, 1 + -sim.steps % 100 * sim.dt)
    assert (state.x - EAST, state.y - NORTH, state.yaw) == approx((4, 0, 1), abs=0.05)
    assert not sim.contacts
    Recorder(sim, "bag").close()
    hits = decoded("bag")["/agent0/hits"][0]
    assert hits.header.frame_id == "agent0/base_link"
    points_b = np.frombuffer(hits.data, "<f4").reshape(-1, 4)[:, :3]
    points_w = sim.bodies["base_pos_w"][0] + points_b @ sim.bodies["base_rot_w"][0].T
    assert len(points_w) > 10
    assert points_w[:, 0] - EAST == approx(2.1, abs=1e-3)


def test_a_robot_that_is_put_far_from_its_map_sees_and_drives_there():
    shapes = [box((EAST + 2, NORTH, 0.5), (0.2, 1.5, 1))]
    sim = Simulation.load({"agents": [robot(0, (0, 0))], "obstacles": shapes, "rate": 100})
    sim.move_agent(0, x=EAST, y=NORTH)
    sim.set_goals(0, [(EAST + 4, NORTH)])
    assert run_to_goals(sim, 30)
    assert not sim.contacts


def test_a_full_map_moves_along_and_keeps_what_is_near():
    grid = Grid(0.1, 10.0, 1.0)
    for x in (0.0, 300.0, 600.0):
        grid = grid.following(12.5, (x, x))
        assert grid
        grid.states[cell_of(grid, x, x)] = OCCUPIED
    assert grid.states.size <= MAX_CELLS
    grid = grid.following(12.5, (700.0, 700.0))
    assert grid
    assert not grid.following(12.5, (700.0, 700.0), (0.0, 0.0))
    assert np.argwhere(grid.states == OCCUPIED).tolist() == [list(cell_of(grid, 600, 600))]


def test_a_factory_delivers_there():
    keys = ferry((EAST + 2, NORTH - 1.5))
    for kind in ("conveyors", "buffers", "arms", "docks"):
        for part in keys["factory"][kind]:
            for name in part.keys() & {"from", "to", "pos"}:
                part[name] = [part[name][0] + EAST, part[name][1] + NORTH, *part[name][2:]]
    sim = running(keys)
    step_until(sim, lambda: sim.factory.counts()["delivered"])
    assert not sim.contacts


def test_a_mesh_may_have_its_points_there(tmp_path):
    corners = [(EAST, NORTH, 0), (EAST + 2, NORTH, 0), (EAST, NORTH + 0.1, 1)]
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in corners) + "f 1 2 3\n"
    mesh = {
        "id": "m",
        "shape": "mesh",
        "file": str(write(tmp_path / "m.obj", text)),
        "pos": [0, 0, 0],
    }
    found = Simulation.load({"agents": [car()], "obstacles": [mesh]}).obstacles["m"]
    assert (*found.parts[0].centre, *found.size) == approx(
        (EAST + 1, NORTH + 0.05, 0.5, 2, 0.1, 1), abs=1e-6
    )
