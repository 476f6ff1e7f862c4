"""Editing and saving in a real browser, judged by the simulation's state."""

from math import pi
from pathlib import Path

import numpy as np
import pytest
from builders import numbered, one_car, write
from factories import shipped
from playwright.sync_api import expect
from pytest import approx
from sockets import wait_until

from tools.browser import choose, fill, press
from vdsim_ros import Simulation
from vdsim_ros.scene.loader import load_scene

pytest.importorskip("rclpy", reason="this installation has no ROS")

from simulation_interfaces.srv import DeleteEntity, StepSimulation
from vdsim_ros.msg import FactoryEvent, VehicleState
from viewer import (
    HEIGHT,
    MAGENTA,
    PICTURE_WIDTH,
    begin_editing,
    browser_fixture,  # noqa: F401
    crate_from_above,
    is_red_box,
    move,
    notice,
    pixels,
    position,
    saved,
    select,
    viewing_fixture,  # noqa: F401
)


def test_a_dragged_obstacle_and_a_changed_car_are_saved_and_run_the_same(viewing, probe):
    cars = [
        {"name": "ego", "control": "internal", "speed": 5, "spawn": {"x": -25, "y": 20}},
        {"name": "b", "spawn": {"x": 25, "y": -20}},
    ]
    page, program = viewing(
        numbered(*cars, obstacles=[MAGENTA | {"size": [30, 30, 10], "pos": [0, 0, 5]}]), paused=True
    )
    begin_editing(page)
    page.mouse.click(*crate_from_above(page))
    # All of the handle lies over the crate.
    arrow = pixels(page, lambda red, green, blue: (red > 220) & (green < 70) & (blue < 110))
    x, y = arrow[arrow[:, 0] > arrow[:, 0].max() - 20].mean(axis=0)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=3)
    page.mouse.up()
    wait_until(lambda: position(probe, "crate")[0] > 3)
    crate = position(probe, "crate")
    assert crate[1] == approx(0, abs=1e-3)

    select(page, "ego", "Apply")
    move(page, -10, 25, 90)
    wait_until(lambda: position(probe, "ego") == approx((-10, 25), abs=1e-3))
    choose(page, "Blueprint", "vehicle.race_gt")
    page.get_by_text("Parts", exact=True).click()
    choose(page, "Tire", "tire.low_mu")
    press(page, "Add the sensor")
    wait_until(lambda: probe.node.count_publishers("/ego/lidar/scan"))
    fill(page, "lidar at [m]", 1, 0.5, 2)
    press(page, "Apply")
    wait_until(lambda: program.output.count("ego is replaced") == 2)

    for name in ("../outside", str(Path("outside").absolute())):
        fill(page, "File name", name)
        press(page, "Save")
        page.get_by_text(f"found '{name}'").wait_for()
    file = write(Path("scenes/mine.yaml"), "earlier work")
    fill(page, "File name", "mine")
    press(page, "Save")
    press(page, "Cancel")
    page.get_by_role("dialog").wait_for(state="detached")
    assert file.read_text() == "earlier work"
    press(page, "Save")
    press(page, "Replace")
    scene = load_scene(saved(page, "mine.yaml"), strict=True)
    assert [path.as_posix() for path in Path().rglob("*")] == ["scenes", "scenes/mine.yaml"]
    wanted = load_scene(
        one_car(agent={"vehicle": {"blueprint": "race_gt", "parts": {"tire": "low_mu"}}})
    )
    ego = scene.agents[0]
    assert (ego.name, ego.model) == ("ego", wanted.agents[0].model)
    assert (ego.sensors[-1].type, ego.sensors[-1].pos, ego.spawn.yaw) == (
        "lidar",
        (1, 0.5, 2),
        pi / 2,
    )
    assert scene.obstacles[0].pos == approx((*crate, 5))

    press(page, "Reset")
    program.wait_for("Reset, with the scope")
    states = probe.listen(VehicleState, "/ego/state")
    fill(page, "Steps", 200)
    press(page, "Step")
    probe.until(lambda: states and states[-1].header.stamp.sec == 1)
    offline = Simulation.load(file)
    offline.step(200)
    assert (states[-1].x, states[-1].y, states[-1].vx) == tuple(
        offline.state("ego")[k] for k in (0, 1, 6)
    )
    assert states[-1].vx > 0.5
    assert position(probe, "crate") == approx(crate)
    assert all(r.url.startswith(("blob:", "data:", "http://127.0.0.1:")) for r in page.requests())

    probe.call(DeleteEntity, "/sim/delete_entity", entity="crate")
    page.get_by_text("lacks the edits of crate").wait_for()
    press(page, "Discard the edits")
    press(page, "Discard")
    wait_until(lambda: position(probe, "ego")[0] < -20)
    assert position(probe, "crate") == (0, 0)


def test_edits_keep_a_loaded_robot_at_work_and_save_names_a_dock_out_of_reach(viewing, probe):
    keys = shipped(
        orders=[{"from": "infeed", "to": "outfeed", "products": ["gears"]}], cameras=[], robots=1
    )
    keys |= {"agents": keys["agents"][:1], "comms": None, "sim": {"rate": 100}}
    page, program = viewing(keys, paused=True)
    events = probe.listen(FactoryEvent, "/vdsim/factory/events", latched=True)

    def has_happened(kind):
        return any(event.kind == kind for event in events)

    def step_until(condition):
        for _ in range(150):
            probe.call(StepSimulation, "/sim/step_simulation", steps=100)
            if condition():
                return
        pytest.fail(str(events))

    step_until(lambda: has_happened("departed") and position(probe, "amr1")[0] > 8)
    here = position(probe, "amr1")
    begin_editing(page)
    choose(page, "New thing", "rack")
    fill(page, "At x, y [m]", 7.5, 2)
    press(page, "Add it")
    program.wait_for("rack1 is spawned")
    page.get_by_text("Delete it").wait_for()
    select(page, "amr1", "Apply")
    choose(page, "Blueprint", "amr.small")
    press(page, "Apply")
    notice(page, "amr1")
    choose(page, "Blueprint", "as it is")
    press(page, "Add the sensor")
    page.get_by_text("lidar2 (lidar)").wait_for()
    press(page, "Reset")
    notice(page, "amr1 would be inside 'rack1'")
    assert (position(probe, "amr1"), position(probe, "rack1")) == (here, (7.5, 2))
    press(page, "Save")
    expect(notice(page, "Not saved")).to_contain_text("rack1")
    # Chase shows the robot between the racks too, with the box on its deck.
    step_until(lambda: position(probe, "amr1")[0] > 15.5)
    press(page, "Chase")
    middle = approx((PICTURE_WIDTH / 2, HEIGHT / 2), abs=120)
    wait_until(lambda: np.median(pixels(page, is_red_box, least=2000), axis=0) == middle)
    step_until(lambda: has_happened("delivered") or has_happened("lost"))
    assert not has_happened("lost")

    # The rack shuts the only aisle.
    select(page, "rack1")
    move(page, 13, 5, 90)
    wait_until(lambda: position(probe, "rack1") == (13, 5))
    press(page, "Save")
    expect(notice(page, "Saved")).to_contain_text("amr1 cannot reach unload_dock")
    press(page, "Reset")
    wait_until(lambda: position(probe, "amr1") == approx((7.5, 2), abs=0.1))
    assert position(probe, "rack1") == (13, 5)
    wait_until(lambda: probe.node.count_publishers("/amr1/lidar2/scan"))


def test_the_page_says_that_it_waits_for_a_slow_answer(viewing, probe):
    page, program = viewing(one_car(obstacles=[MAGENTA | {"size": [1, 1, 1], "pos": [9, 9, 0.5]}]))
    begin_editing(page)
    select(page, "crate")
    sim, waiting = program.children()["sim"], page.get_by_text("Waiting for the simulator")
    sim.suspend()
    try:
        move(page, 20, 9, 0)
        expect(waiting).to_be_visible()
    finally:
        sim.resume()
    expect(waiting).to_be_hidden()
    assert position(probe, "crate")[0] == approx(20)
