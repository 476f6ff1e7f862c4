"""Driving a car, a robot and an arm from a real browser."""

from math import radians
from pathlib import Path

import numpy as np
import pytest
from builders import cli, numbered
from factories import cell
from playwright.sync_api import expect
from plugins import install
from pytest import approx
from worlds import box

from tools.browser import box_of, choose, fill, press, show_tab
from validation.layouts import floor_scene, robot
from vdsim_ros.scene.loader import load_scene

pytest.importorskip("rclpy", reason="this installation has no ROS")

from nav_msgs.msg import Path as Route
from sensor_msgs.msg import JointState
from simulation_interfaces.srv import ResetSimulation, SpawnEntity
from vdsim_ros.msg import AmrStatus, ArmStatus, VehicleState
from viewer import (
    MAGENTA,
    MARKUP,
    begin_editing,
    browser_fixture,  # noqa: F401
    crate_from_above,
    is_blue_car,
    move,
    notice,
    pixels,
    position,
    saved,
    select,
    tick,
    tile,
    viewing_fixture,  # noqa: F401
)


def test_a_car_is_driven_by_the_keys_through_an_edit_and_brakes_when_the_page_closes(
    viewing, probe
):
    amr = {"name": "amr", "spawn": {"y": -20}, "vehicle": {"blueprint": "amr.standard"}}
    page, program = viewing(
        numbered(amr, {"name": "ego"}, label=MARKUP, obstacles=[box((0, 300, 1), id=MARKUP)])
    )
    states = probe.listen(VehicleState, "/ego/state", depth=1)

    def keys(letters, **wanted):
        """Presses them, and waits until the state has these values."""
        for letter in letters:
            page.keyboard.press(letter)
        probe.until(
            lambda: states and {k: getattr(states[-1], k) for k in wanted} == approx(wanted)
        )

    def pick(label, option):
        page.get_by_label(label, exact=True).first.click()
        page.get_by_role("option", name=option, exact=True).click()

    robot_states = probe.listen(VehicleState, "/amr/state", depth=1)
    page.get_by_label("Drive it").click()
    for letters, fits in (("ii", lambda vx: vx > 0.2), ("okk", lambda vx: vx < -0.2)):
        page.keyboard.type(letters)
        probe.until(lambda fits=fits: robot_states and fits(robot_states[-1].vx))

    pick("Chosen", "ego")
    keys("ii", throttle_applied=0.2)
    expect(page.get_by_label("Chosen").first).to_have_value("ego")
    keys("o", brake_applied=1, throttle_applied=0)
    keys("I", brake_applied=0, throttle_applied=0.1)
    page.get_by_label("Drive it").click()
    keys("", brake_applied=0.3)
    page.get_by_label("Drive it").click()
    keys("iii", throttle_applied=0.3)
    probe.until(lambda: states[-1].vx > 0.5)

    fill(page, "Steer [°]", 10)
    keys("", steer_applied=-radians(10))
    probe.until(lambda: states[-1].yaw_rate < 0)
    expect(tile(page, "steering")).to_have_text("10.0°")
    keys("o", brake_applied=1, steer_applied=0)
    pick("Gear", "Reverse")
    keys("iii", throttle_applied=0.3)
    probe.until(lambda: states[-1].vx < -0.5)
    keys("r", throttle_applied=0)
    keys("iiii", throttle_applied=0.4)
    probe.until(lambda: states[-1].vx > 0.5)
    keys("riii", throttle_applied=0.3)
    probe.until(lambda: states[-1].vx < -0.5)

    press(page, "Reset")
    probe.until(lambda: states[-1].throttle_applied == 0 and abs(states[-1].vx) < 0.1)
    expect(box_of(page, "Brake, throttle")).to_have_value("0")
    keys("iii", throttle_applied=0.3)
    probe.until(lambda: states[-1].vx > 0.5)

    # A text takes its letters, and its O stops the car too.
    show_tab(page, "Edit")
    fill(page, "File name", "")
    keys("kilo", brake_applied=1)
    assert box_of(page, "File name").input_value() == "kilo"
    tick(page, "Edit the scene")
    select(page, "ego", "Apply")
    keys("ii", throttle_applied=0.2)
    probe.until(lambda: states[-1].x > 2)
    press(page, "Add the sensor")
    program.wait_for("ego is replaced")
    page.get_by_text("lidar (lidar)").wait_for()
    states.clear()
    probe.until(lambda: len(states) > 50)
    keys("", throttle_applied=0.2)
    assert states[-1].x > 2
    probe.call(ResetSimulation, "/sim/reset_simulation")
    probe.until(lambda: states[-1].throttle_applied == 0 and abs(states[-1].vx) < 0.3)
    # The view hears of this reset a frame later, and would undo a key that came before.
    expect(box_of(page, "Brake, throttle")).to_have_value("0")
    keys("i", throttle_applied=0.1)

    select(page, MARKUP)
    assert page.get_by_text(MARKUP, exact=True).count()
    assert not page.locator("img[src=x]").count()

    probe.call(SpawnEntity, "/sim/spawn_entity", name="other", uri="sedan")
    choose(page, "Selected", "other")
    heard = len(states)
    probe.until(lambda: len(states) > heard + 200)
    assert states[-1].throttle_applied == approx(0.1)
    page.close()
    probe.until(lambda: states[-1].brake_applied == 0.3 and abs(states[-1].vx) < 0.01)
    assert "Commands for ego stopped" in program.output


def test_a_refused_reset_keeps_the_command_and_boxes_show_what_is_in_force(viewing, probe):
    page, program = viewing(numbered({"name": "amr", "vehicle": {"blueprint": "amr.standard"}}))
    states = probe.listen(VehicleState, "/amr/state", depth=1)
    (chosen := page.get_by_label("Chosen", exact=True).first).click()
    page.keyboard.type("x")
    page.keyboard.press("Escape")
    expect(chosen).to_have_value("amr")

    fill(page, "Speed [m/s]", 0.8)
    probe.until(lambda: states and states[-1].x > 2)
    begin_editing(page)
    fill(page, "At x, y [m]", 0, 0)
    press(page, "Add it")
    program.wait_for("box1 is spawned")
    press(page, "Reset")
    notice(page, "cannot start again")
    page.keyboard.type("l")
    probe.until(lambda: states[-1].yaw_rate < -0.1)
    probe.until(lambda: states[-1].vx == approx(0.8, abs=0.05))
    expect(box_of(page, "Speed [m/s]")).to_have_value("0.8")

    fill(page, "File name", "../outside")
    press(page, "Save")
    expect(notice(page, "plain file name")).to_contain_text("Not saved")

    box_of(page, "Time scale").fill("10")
    page.keyboard.press("Enter")
    expect(box_of(page, "Time scale")).to_have_value("5")
    probe.until(lambda: probe.get_parameter("time_scale") == 5)


def test_a_robot_goes_where_one_clicks_replans_round_a_moved_rack_and_stops_when_blind(
    viewing, probe
):
    rack = box((0, -3, 0.5), (0.5, 2, 1), id="rack")
    high = MAGENTA | {"pos": [0, 0, 3], "size": [0.5, 0.5, 0.01]}
    scene = floor_scene([], robot(0, (-3, 0)) | {"speed": 0.2}) | {
        "obstacles": [high, rack, box((3, 3, 0.5))]
    }
    page, program = viewing(scene, paused=True)
    statuses, routes = (
        probe.listen(AmrStatus, "/agent0/status"),
        probe.listen(Route, "/agent0/route"),
    )
    tick(page, "Click to set its goal")
    x, y = crate_from_above(page)
    page.mouse.click(x + 210, y)
    press(page, "Play")
    probe.until(lambda: statuses and len(statuses[-1].goal) and routes and routes[-1].poses)
    assert statuses[-1].goal[0] > 1.5
    assert statuses[-1].goal[1] == approx(0, abs=0.2)

    def detour():
        return max((abs(pose.pose.position.y) for pose in routes[-1].poses), default=0)

    assert detour() < 0.3
    press(page, "Pause")
    page.wait_for_function(
        "[...document.images].some(i => Math.max(i.naturalWidth, i.naturalHeight) >= 640)"
    )
    # No click on the Edit tab sets a goal, before Edit is ticked or after.
    show_tab(page, "Edit")
    page.mouse.click(x, y - 100)
    tick(page, "Edit the scene")
    page.mouse.click(x, y)
    expect(page.get_by_label("Selected").first).to_have_value("crate")
    select(page, "rack")
    move(page, *np.round(position(probe, "agent0"), 2), 0)
    notice(page, "it would overlap agent0")
    assert program.output.count("has the goal") == 1
    move(page, 0.25, 0, 0)
    press(page, "Play")
    probe.until(lambda: detour() > 1.3)
    show_tab(page, "Watch")
    tick(page, "lidar")
    probe.until(lambda: statuses[-1].state == "sensors_off")
    page.get_by_text("sensors off").wait_for()


def test_the_factory_shows_what_it_read_and_an_arm_is_moved_jogged_and_taught(viewing, probe):
    line = {"steps": [{"name": MARKUP, "time": 12}, {"name": "b", "time": 6}]}
    page, _ = viewing(
        cell(cameras=[{"id": "cam", "conveyor": "belt", "at": 0.6}], line=line), time_scale=3
    )
    joints, statuses = (
        probe.listen(JointState, "/arm/joint_states"),
        probe.listen(ArmStatus, "/arm/status"),
    )
    for words in ("Last read: order, red", "300.0 an hour", "75.0 %", "delivered · order"):
        page.get_by_text(words).wait_for()
    assert not page.locator("img[src=x]").count()
    probe.until(lambda: statuses and statuses[-1].state == "idle")

    show_tab(page, "Watch")
    fill(page, "Joint 1", 30)
    probe.until(
        lambda: (
            joints
            and joints[-1].position[0] == approx(radians(30))
            and statuses[-1].state == "manual"
        )
    )
    before = statuses[-1].tool.position
    press(page, "Z +")
    probe.until(
        lambda: statuses[-1].tool.position.z > before.z + 0.04 and statuses[-1].state == "manual"
    )
    after = statuses[-1].tool.position
    assert (after.x, after.y, after.z) == approx((before.x, before.y, before.z + 0.05), abs=2e-3)
    page.get_by_text(f"{1e3 * after.z:.1f} mm").wait_for()
    fill(page, "Pose name", "lifted")
    press(page, "Teach this pose")
    probe.until(lambda: "lifted" in statuses[-1].poses)

    begin_editing(page)
    choose(page, "Selected", "table")
    page.get_by_text("cannot be rebuilt").wait_for()
    fill(page, "x, y [m], yaw [°]", 9, -0.55, 90)
    press(page, "Move it there")
    press(page, "Save")
    expect(notice(page, "Not saved")).to_contain_text("out of reach")
    assert not Path("scenes").exists()
    fill(page, "x, y [m], yaw [°]", 2.8, -0.55, 90)
    press(page, "Move it there")
    fill(page, "File name", "cell")
    press(page, "Save")
    cli("check", file := saved(page, "cell.yaml"), "--strict")
    keys = load_scene(file).factory.keys
    assert keys.buffers[0].pos == (2.8, -0.55)
    probe.until(lambda: keys.arms[0].poses[-1].joints == approx(joints[-1].position))


def test_a_plug_ins_agent_is_drawn_driven_and_edited(viewing, probe, monkeypatch):
    source = Path(__file__).parents[1] / "extending/person_model.py"
    install(monkeypatch, source, agents={"person": "Person"})
    page, program = viewing(numbered({"name": "ann", "vehicle": {"model": "person"}}))
    states = probe.listen(VehicleState, "/ann/state", depth=1)
    press(page, "Chase")
    pixels(page, is_blue_car)
    page.keyboard.press("i")
    probe.until(lambda: states and states[-1].vx == approx(0.1))
    expect(tile(page, "speed [m/s]")).to_have_text("0.10")
    begin_editing(page)
    select(page, "ann")
    press(page, "Add the sensor")
    program.wait_for("ann is replaced")
