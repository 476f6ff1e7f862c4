import struct

import mujoco
import numpy as np
import pytest
from builders import run_for
from worlds import (
    NOSE,
    box,
    car,
    cylinder,
    looking,
    map_keys,
    mounted,
    mujoco_world,
    random_shapes,
    save_image,
)

from vdsim_ros import SceneError, Simulation, SpeedCommand


def driving(*agents, **top):
    steady = [agent | {"control": "internal", "level": "K"} for agent in agents]
    return Simulation.load({"agents": steady, "collisions": "report", **top}, strict=True)


def test_a_car_through_a_wall_is_one_event_when_and_where_its_nose_arrives():
    sim = driving(car(vx=10), obstacles=[box((20.1, 0, 1), (0.2, 10, 2), id="wall")])
    run_for(sim, 4)
    (event,) = sim.contacts
    assert (event.agent, event.other, event.kind) == ("agent0", "wall", "obstacle")
    assert event.time == pytest.approx((20 - NOSE) / 10, abs=0.012)
    assert event.position[:2] == pytest.approx((20, 0), abs=0.06)
    assert event.speed == pytest.approx(10, abs=0.05)
    assert sim.metrics(0)["contacts"] == 1
    assert sim.state(0).vx == pytest.approx(10, abs=0.05)


def test_a_head_on_meeting_is_one_event_that_counts_for_both():
    sim = driving(car(vx=10), car(1, x=40, yaw=np.pi, vx=5), car(2, y=1.85, vx=10))
    run_for(sim, 4)
    (event,) = sim.contacts
    assert (event.agent, event.other, event.kind) == ("agent0", "agent1", "agent")
    assert event.time == pytest.approx((40 - 2 * NOSE) / 15, abs=0.012)
    assert event.speed == pytest.approx(15, abs=0.1)
    assert [sim.metrics(k)["contacts"] for k in range(3)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("shape", "touched"),
    [
        (cylinder((10, 1.02, 0.5), 0.1, 1), False),
        (cylinder((10, 0.99, 0.5), 0.1, 1), True),
        (box((10, 0, 2.02), (1, 9, 1)), False),
        (box((10, 0, 1.98), (1, 9, 1)), True),
        (box((10, 0, 0.005), (3, 9, 0.01)), False),
        (box((10, 0, 0.06), (0.2, 9, 0.12)), False),
        (box((10, 0, 0.125), (0.2, 9, 0.25)), True),
        (box((10, 0, 0.06), (0.2, 0.5, 0.12)), False),
    ],
    ids=[
        "beside",
        "grazed",
        "bridge",
        "low bridge",
        "mat",
        "kerb",
        "step",
        "brick between the wheels",
    ],
)
def test_what_a_passing_car_touches(shape, touched):
    sim = driving(car(vx=10), obstacles=[shape])
    run_for(sim, 2)
    assert bool(sim.contacts) == touched


def test_a_long_step_does_not_jump_a_thin_wall():
    coarse = {"dt": 0.25, "max_substeps": 250}
    for x in np.linspace(30, 42, 7).tolist():
        agents = (car(vx=50), car(1, x=x + 100, yaw=np.pi, vx=50))
        sim = driving(*agents, obstacles=[box((x, 0, 1), (0.01, 10, 2))], sim=coarse)
        run_for(sim, 1.75)
        assert [event.kind for event in sim.contacts] == ["obstacle", "agent"]


def test_touching_agrees_with_mujocos_distances():
    rng = np.random.default_rng(0)

    def is_no_ground(shape):
        """It is over the bumpers, and leaves room for the car's middle."""
        (x, y, z), size = shape["pos"], shape.get("size") or (2 * shape["radius"], shape["height"])
        return min(z - 0.65, np.hypot(x - 0.38, y - 0.08)) > np.linalg.norm(size) / 2

    shapes = list(filter(is_no_ground, random_shapes(rng, 16000, 3.0, 1.0)))
    shapes = [s | {"id": str(k)} for k, s in enumerate(shapes)]
    sim = Simulation.load({"agents": [car(0, -1, -0.5, 0.4)], "obstacles": shapes})
    turn = np.array([[np.cos(0.4), -np.sin(0.4), 0], [np.sin(0.4), np.cos(0.4), 0], [0, 0, 1]])
    parts = []
    for part in sim.world.agents.parts:
        pos, half = turn @ part["pos"] + (-1, -0.5, 0), part["half_size"]
        wheel = cylinder(pos, 0.8 * half[0], 2 * half[2], rpy=(np.pi / 2, 0, 0.4))
        parts.append(wheel if part["wheel"] >= 0 else box(pos, 2 * half, rpy=(0, 0, 0.4)))
    model, data = mujoco_world(parts + shapes, floor=False)
    gaps = np.array(
        [
            min(mujoco.mj_geomDistance(model, data, part, 6 + k, 1.0, None) for part in range(6))
            for k in range(len(shapes))
        ]
    )
    touched = np.isin(np.arange(len(shapes)), [int(event.other) for event in sim.contacts])
    clear_cut = abs(gaps) > 1e-4
    assert min((gaps < 0).sum(), ((gaps > 0) & (gaps < 0.05)).sum()) > 50
    assert (touched == (gaps < 0))[clear_cut].all()


def test_a_crowd_has_the_pairs_that_comparing_all_would_find():
    places = np.random.default_rng(1).uniform(-60, 60, (400, 2))
    sim = Simulation.load({"agents": [car(k, x, y) for k, (x, y) in enumerate(places.tolist())]})
    dx, dy = abs(places[:, None] - places).transpose(2, 0, 1)
    found = {(int(e.agent[5:]), int(e.other[5:])) for e in sim.contacts}
    surely, maybe = (
        set(map(tuple, np.argwhere(np.triu((dx < NOSE + 1) & (dy < width), 1)).tolist()))
        for width in (1.8, 1.9)
    )
    assert len(surely) > 64
    assert surely <= found <= maybe


def test_all_of_a_maps_walls_are_one_thing(tmp_path):
    pixels = np.full((8, 60), 254)
    pixels[::2, 20] = pixels[1::2, 21] = pixels[:, 50] = 0
    grid = map_keys(save_image(tmp_path / "walls.pgm", pixels), origin=[0, -2, 0])
    sim = driving(car(vx=10), occupancy_map=grid)
    run_for(sim, 3)
    assert [(e.other, e.kind) for e in sim.contacts] == [("map", "map")] * 2
    assert [e.time for e in sim.contacts] == pytest.approx([0.64, 2.14], abs=0.012)


@pytest.mark.parametrize("grade", [0.0, 0.1])
def test_a_long_wall_stands_2_m_high_on_a_ridge_or_a_slope(grade, tmp_path):
    heights = np.tile([0.0, 3, 3, 0], (2, 1))
    (ridge := tmp_path / "r.bin").write_bytes(
        struct.pack("<2i4d", 4, 2, -30, -30, 20, 60) + heights.tobytes()
    )
    grid = map_keys(save_image(tmp_path / "m.pgm", np.zeros((1, 140))), origin=[-35, 5, 0])
    lidars = [
        mounted("lidar", (0, 0, z), beams=4) | {"id": f"at{k}"}
        for k, z in enumerate((0.1, 1.9, 2.1))
    ]
    sim = looking(
        *lidars, occupancy_map=grid, **({"grade": grade} if grade else {"terrain": ridge})
    )
    assert [sim.measure(0, f"at{k}").ranges[3] for k in range(3)] == pytest.approx([5, 5, np.inf])


def test_a_fast_car_meets_a_thin_high_step_wherever_it_lies():
    for x in np.linspace(10, 10.4, 9).tolist():
        sim = driving(car(vx=40), obstacles=[box((x, 0, 0.125), (0.02, 9, 0.25))], rate=100)
        run_for(sim, 0.4)
        assert sim.contacts


def test_shapes_come_move_and_go_while_running():
    sim = looking(obstacles=[box((50, 0, 1), id="far")])
    name = sim.add_obstacle(shape="cylinder", radius=0.2, height=1, pos=(8, 0, 0.5))
    for pos, events in (((8, 0, 0.5), 0), ((3, 0, 0.5), 1), ((2, 0, 0.5), 1), ((8, 0, 0.5), 1)):
        sim.move_obstacle(name, pos)
        sim.step()
        assert len(sim.contacts) == events
    sim.move_obstacle(name, (3, 0, 0.5))
    sim.step()
    sim.remove_obstacle("far")
    sim.step()
    assert [event.other for event in sim.contacts] == [name, name]
    sim.remove_obstacle(name)
    sim.step()
    sim.add_obstacle(box((3, 0, 0.5), id=name))
    sim.step()
    assert len(sim.contacts) == 3


def test_a_bad_change_is_refused_and_changes_nothing():
    sim = looking(obstacles=[box((50, 0, 1), id="crate")])
    before = dict(sim.obstacles)
    with pytest.raises(SceneError, match="'crate' already"):
        sim.add_obstacle(box((9, 0, 1), id="crate"))
    with pytest.raises(SceneError, match="colour: unknown key; did you mean 'color'"):
        sim.add_obstacle(box((9, 0, 1), colour="red"))
    with pytest.raises(SceneError, match=r"pos\[1\]: expected a finite number"):
        sim.move_obstacle("crate", (0, np.nan, 0))
    with pytest.raises(KeyError, match="did you mean 'crate'"):
        sim.remove_obstacle("crates")
    assert sim.obstacles == before


def test_a_snapshot_holds_the_contacts_and_what_is_being_touched():
    sim = looking(obstacles=[box((6, 0, 1)), box((16, 0, 1))], collisions="report")
    run_for(sim, 2, SpeedCommand(5, 0))
    saved = sim.snapshot()
    run_for(sim, 3)
    events = sim.contacts
    sim.restore(saved)
    assert sim.contacts == events[:1]
    run_for(sim, 3)
    assert (sim.contacts, sim.metrics(0)["contacts"]) == (events, 2)
    sim.reset()
    assert sim.contacts == []


def test_a_spawn_inside_a_shape_warns():
    sim = looking(obstacles=[box((1, 0, 1), id="crate")])
    assert sim.warnings == ["agent 0: agents[0]: starts touching 'crate'"]
    assert sim.contacts[0].time == 0
