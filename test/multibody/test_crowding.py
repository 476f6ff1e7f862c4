"""Every shape that a robot can touch acts, however many there are."""

import numpy as np
import pytest
from builders import numbered, run_for
from factories import BOX, belt
from pytest import approx
from worlds import box, car, map_keys, save_image

from vdsim_ros import SceneError, Simulation, TwistCommand
from vdsim_ros.core.contact import Contact

AHEAD = TwistCommand(0.5, 0)


def amr(x=0.0, y=0.0, yaw=0.0, **vehicle):
    return {
        "spawn": {"x": x, "y": y, "yaw": yaw},
        "vehicle": {"blueprint": "amr.standard", **vehicle},
    }


def bins(count, x=0.0, y=0.0):
    """Along both sides of a standard robot, 1 cm from it."""
    places = np.linspace(x - 0.4, x + 0.4, count // 2).tolist()
    return [
        box((at, y + side * 0.32, 0.15), (0.02, 0.02, 0.1)) for at in places for side in (1, -1)
    ]


def wall(x, y=0.0):
    return box((x, y, 0.5), (0.02, 2, 1), id="wall")


def test_shapes_beside_one_robot_do_not_open_a_wall_to_another():
    sim = Simulation.load(numbered(amr(y=5), amr(), obstacles=[*bins(200, y=5), wall(0.8)]))
    sim.set_input(1, AHEAD)
    sim.step(round(1.5 / sim.dt))
    assert sim.state(1).x == approx(0.34, abs=0.003)
    assert [(event.agent, event.other) for event in sim.contacts] == [("agent1", "wall")]


def test_a_slanting_wall_of_a_fine_map_stops_it(tmp_path):
    image = save_image(tmp_path / "m.png", 255 - 255 * np.eye(300)[::-1])
    grid = map_keys(image, resolution=0.01)
    sim = Simulation.load(numbered(amr(2, 1, 0.75 * np.pi), occupancy_map=grid))
    state = run_for(sim, 1.5, AHEAD)
    assert (state.x - state.y) / 2**0.5 == approx(0.45 + 0.01 / 2**0.5, abs=0.003)
    assert [event.other for event in sim.contacts] == ["map"]


def test_each_of_thousands_of_shapes_that_are_touched_at_once_has_its_event(caplog):
    """They take more memory than MuJoCo gives a model of this size."""
    ys, zs = np.linspace(-0.28, 0.28, 100).tolist(), np.linspace(0.05, 0.28, 30).tolist()
    pins = [box((0.485, y, z), (0.05, 0.004, 0.004)) for y in ys for z in zs]
    robot = amr()
    robot["spawn"]["vx"] = 1
    sim = Simulation.load(numbered(robot, obstacles=pins, rate=100))
    state = run_for(sim, 0.04)
    assert len({event.other for event in sim.contacts}) == len(pins)
    assert (state.x, state.vx) == (approx(0.01, abs=0.008), approx(0, abs=0.15))
    assert "MuJoCo" not in caplog.text


def test_a_robot_is_not_put_inside_the_last_of_many_shapes():
    post = box((5, 0, 0.15), (0.1, 0.1, 0.1), id="post")
    sim = Simulation.load(numbered(amr(), obstacles=[*bins(200, x=5), post]))
    before = sim.snapshot()
    with pytest.raises(SceneError, match="inside 'post'"):
        sim.move_agent(0, x=5)
    refused = run_for(sim, 0.1, AHEAD)
    sim.restore(before)
    assert run_for(sim, 0.1, AHEAD) == refused


def test_a_run_has_the_same_bits_whether_or_not_it_has_met_a_crowd_before():
    keys = belt(orders=[{"products": ["part"]}, {"id": "big", "products": ["crate"], "start": 1}])
    products = [BOX, {"id": "crate", "color": "blue", "mass": 9, "size": [0.3, 0.3, 0.1]}]
    keys["factory"] |= {"cameras": [], "products": products}
    obstacles = [*bins(120, x=1.1, y=4), wall(1.3, 4)]
    scene = keys | numbered(amr(y=4, payload_kg=20), obstacles=obstacles, mu=0.7)
    sim = Simulation.load(scene)
    run_for(sim, 0.2, AHEAD)
    sim.push(0, (20, 0, 0), 3)
    early, hashes = sim.snapshot(), []
    for spawns in (False, False, True):
        sim.restore(early)
        sim.step(150)
        if spawns:
            sim.remove_agent(sim.add_agent(car(9, y=40)))
        sim.step(100)
        hashes.append(sim.state_hash())
    assert hashes == hashes[:1] * 3
    assert [event.other for event in sim.contacts] == ["wall"]


def test_the_model_shrinks_when_the_crowd_has_gone_and_the_bits_stay():
    sim = Simulation.load(numbered(amr(payload_kg=20), obstacles=bins(160, x=1), rate=50))
    physics, start, hashes, sizes = sim.system("mujoco").physics, sim.snapshot(), [], []
    for _ in range(2):
        sim.restore(start)
        for seconds in (2, 6):
            run_for(sim, seconds, TwistCommand(1, 0))
            sizes.append(physics.model.nmocap)
        hashes.append(sim.state_hash())
    assert sizes[1] < 20 < 100 < sizes[0]
    assert hashes[0] == hashes[1]


@pytest.mark.parametrize("rate", [2, 100])
def test_a_robot_that_is_flung_within_a_step_meets_the_wall(rate):
    sim = Simulation.load(numbered(amr(), obstacles=[wall(2.5)], rate=rate))
    sim.push(0, (70 * 20 / sim.dt, 0, 0), sim.dt)
    assert run_for(sim, 0.5).x < 2.05
    assert sim.contacts[0].other == "wall"


def test_cargo_that_flies_off_a_stopped_robot_meets_the_wall():
    fast = amr(
        payload_kg=5, payload={"friction": 0, "size": [0.1] * 3}, overrides={"motor_rpm": 20000}
    )
    fast["spawn"]["vx"] = 6
    kerb = box((0.6, 0, 0.125), (0.2, 2, 0.25), id="kerb")
    sim = Simulation.load(numbered(fast, obstacles=[kerb, wall(1.6)], rate=10))
    run_for(sim, 0.6)
    assert sim.bodies["base_pos_w"][0, 0] + sim.bodies["cargo_pos_b"][0, 0] < 1.6
    assert {event.other for event in sim.contacts} == {"kerb", "wall"}


def test_a_long_run_keeps_every_event():
    sim = Simulation.load(numbered(amr()))
    event = Contact(0.0, "arm", "floor", "floor", (0.0, 0.0, 0.0), 0.0, (0.0, 0.0, 1.0), 0.01)
    sim.system("contacts").begun += [event] * 150_000
    sim.step()
    assert len(sim.contacts) == 150_000
