"""An agent that is replaced in a running scene goes on with what it was doing."""

from math import hypot

import pytest
from builders import one_car, run_for
from factories import events, running, shipped, step_until
from pytest import approx
from worlds import box

from validation.layouts import floor_scene, robot
from vdsim_ros import Command, Simulation
from vdsim_ros.core.errors import SceneError
from vdsim_ros.scene.files.export import scene_to_dict

CAMERA = {"id": "e", "type": "camera", "mount": [0.4, 0, 0.2], "params": {"width": 8, "height": 6}}


def successor(sim, name, sensor=None, blueprint=None, **changes):
    """From the keys that /vdsim/scene has, as the view makes it."""
    keys = next(a for a in scene_to_dict(sim.scene)["agents"] if a["name"] == name) | changes
    keys["vehicle"]["sensors"] += [sensor] if sensor else []
    keys["vehicle"] |= {"blueprint": blueprint, "parts": {}} if blueprint else {}
    return sim.read_agent(keys, replacing=sim.agent(name))


def edit(sim, name, **changes):
    sim.replace_agent(name, successor(sim, name, **changes))


@pytest.mark.parametrize(
    "scene",
    [
        "figure8",
        "loop",
        one_car(20, maneuver={"type": "double_lane_change"}),
        one_car(
            10,
            sensor_delay=0.05,
            sensors=[{"type": "imu", "bias_rw": 0.1, "params": {"delay_s": 2}}],
        ),
    ],
)
def test_a_car_with_another_sensor_keeps_its_bits(scene):
    edited, untouched = Simulation.load(scene), Simulation.load(scene)
    for sim in (edited, untouched):
        sim.set_input(0, Command(steer=0.02, throttle=0.4))
        sim.step(300)
    edit(edited, edited.agents[0], sensor=CAMERA)
    assert edited.measure(0, "e").rgb.shape == (6, 8, 3)
    for sim in (edited, untouched):
        sim.step(300)
    assert edited.state_hash() == untouched.state_hash()
    assert edited.metrics(0) == untouched.metrics(0)
    for sensor in untouched.agent(0).sensors:
        if sensor.type == "imu":
            assert edited.measure(0, sensor.name) == untouched.measure(0, sensor.name)


@pytest.mark.parametrize("change", [{"blueprint": "vehicle.race_gt"}, {"level": "L3"}])
def test_a_rebuilt_car_keeps_its_place_its_speed_and_its_command(change):
    sim = Simulation.load(one_car(10))
    run_for(sim, 2, Command(steer=0.03, throttle=0.25))
    before, distance = sim.bodies[0].copy(), sim.metrics(0)["dist"]
    edit(sim, "agent0", **change)
    assert sim.bodies["base_pos_w"][0, :2] == approx(before["base_pos_w"][:2], abs=0.01)
    assert (sim.state(0).vx, sim.state(0).yaw) == approx((before["vx"], before["yaw"]), abs=0.01)
    run_for(sim, 0.5)
    assert (sim.state(0).throttle_applied, sim.state(0).steer_applied) == approx((0.25, 0.03))
    assert sim.metrics(0)["dist"] == approx(distance + 0.5 * sim.state(0).vx, abs=0.5)


def test_a_replaced_agent_is_not_one_that_was_spawned():
    sim = Simulation.load(one_car())
    edit(sim, "agent0", level="L1")
    sim.reset(time=False, state=False)
    assert sim.agent(0).model.level == "L1"
    sim.reset(added=False)
    assert sim.agent(0).model.level == "L2"


def test_a_robot_whose_spawn_is_covered_is_edited_and_a_refusal_changes_nothing():
    sim = Simulation.load(floor_scene([], robot(0, (0, 0))))
    sim.set_goals(0, [(3, 0), (3, 2)])
    step_until(sim, lambda: sim.state(0).x > 2)
    sim.add_obstacle(rack := box((0, 0, 0.5), id="rack"))
    edit(sim, "agent0", sensor=CAMERA)
    assert sim.status(0).goals_left == 2

    sim.add_obstacle(box((sim.state(0).x, 0.9, 0.5), id="near"))
    scene, before = sim.scene, sim.state_hash()
    with pytest.raises(SceneError, match="would be inside 'near'"):
        edit(sim, "agent0", blueprint="amr.heavy")
    with pytest.raises(SceneError, match="would be inside 'rack'"):
        sim.edited_start({}, {"rack": rack})
    assert (sim.scene, sim.state_hash(), list(sim.obstacles)) == (scene, before, ["rack", "near"])

    sim.remove_obstacle("near")
    edit(sim, "agent0", blueprint="amr.small")
    step_until(sim, lambda: sim.status(0).goals_reached == 2)
    assert hypot(sim.state(0).x - 3, sim.state(0).y - 2) < 0.15
    assert not sim.contacts


def test_the_start_with_edits_is_that_of_the_edited_scene():
    agents = [robot(0, (0, 0), (4, 0)), robot(1, (0, 3), (4, 3)), robot(2, (0, 6))]
    sim = Simulation.load(floor_scene([box((2, 0, 0.5), id="old")], *agents))
    sim.step(50)
    # The first two change places.
    swapped = {f"agent{k}": successor(sim, f"agent{k}", spawn={"y": 3 - 3 * k}) for k in (0, 1)}
    new = box((2, 6, 0.5), id="new")
    obstacles = {"old": None, "new": new}
    sim.restore(sim.edited_start(swapped | {"agent2": None}, obstacles))
    edited = Simulation.load(floor_scene([new], robot(0, (0, 3), (4, 0)), robot(1, (0, 0), (4, 3))))
    for each in (sim, edited):
        each.step(200)
    assert sim.state_hash() == edited.state_hash()
    assert list(sim.obstacles) == ["new"]


def test_a_loaded_robot_delivers_its_order_after_every_kind_of_edit():
    keys = shipped(orders=[{"from": "infeed", "to": "outfeed"}], cameras=[], robots=1)
    sim = running(keys | {"agents": keys["agents"][:1], "comms": None})
    step_until(sim, lambda: events(sim, "departed"))
    run_for(sim, 3)
    edit(sim, "amr1", sensor=CAMERA)
    run_for(sim, 1)
    with pytest.raises(SceneError, match="amr1"):
        edit(sim, "amr1", blueprint="amr.small")
    edit(sim, "amr1", blueprint="amr.heavy")
    run_for(sim, 1)
    assert sim.status(0).payload_kg > 0
    edit(sim, "amr1", blueprint="amr.standard")
    with pytest.raises(SceneError, match="rack_south"):
        sim.move_agent("amr1", x=15.5, y=2)
    run_for(sim, 1)
    sim.move_agent("amr1", x=23, y=6, yaw=1)
    step_until(sim, lambda: events(sim, "delivered"))
    assert not events(sim, "lost")
    assert not sim.contacts


def test_the_shipped_jump_repeats():
    sim, flights = Simulation.load("jump"), []
    for _ in range(3):
        flights.append(0)
        for _ in range(round(8 / sim.dt)):
            sim.step()
            flights[-1] += not any(sim.state(0).Fz)
    assert flights[0] * sim.dt > 0.8
    assert flights == approx([flights[0]] * 3, abs=1)
