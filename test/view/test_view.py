"""Watching in a real browser, as simulations come and go."""

import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from builders import numbered, one_car
from playwright.sync_api import expect
from pytest import approx
from sockets import free_port, wait_until
from worlds import box

from tools.browser import box_of, choose, fill, open_view, press, show_tab

pytest.importorskip("rclpy", reason="this installation has no ROS")

from rcl_interfaces.msg import ParameterEvent
from vdsim_ros.msg import VehicleState
from viewer import (
    CAMERA,
    HAS_CAMERA_IMAGE,
    HEIGHT,
    WIDTH,
    begin_editing,
    browser_fixture,  # noqa: F401
    is_blue_car,
    lighten,
    pixels,
    pixels_now,
    saved,
    tick,
    tile,
    viewing_fixture,  # noqa: F401
)


def test_time_is_paused_stepped_and_scaled_and_a_paused_car_shows_its_sensors(viewing, probe):
    lidar = {"id": "lidar", "type": "lidar", "mount": [2, 0, 2.5], "params": {"beams": 3600}}
    cars = [
        {"name": "ego", "control": "internal", "speed": 14, "spawn": {"vx": 14}},
        {"name": "b", "spawn": {"y": 200}, "vehicle": {"sensors": [CAMERA, lidar]}},
    ]
    wall = box((5, 200, 1.5), (0.1, 8, 3), color="black")
    page, _ = viewing(numbered(*cars, obstacles=[wall], map={"driving_line": {"type": "straight"}}))
    states = probe.listen(VehicleState, "/ego/state", depth=1)

    def stamps():
        return [state.header.stamp.sec + state.header.stamp.nanosec / 1e9 for state in states[-3:]]

    def stands_after(time):
        probe.until(lambda: len(states) > 3 and stamps()[0] > time and len(set(stamps())) == 1)
        return stamps()[-1]

    # The chased car is in the same part of the picture at 50 km/h as when it stands.
    pixels(page, is_blue_car, least=2000)
    tick(page, "Trails")
    tick(page, "Paths and routes")
    moving = [pixels_now(page, is_blue_car) for _ in range(4)]
    press(page, "Pause")
    paused_at = stands_after(0)
    page.get_by_text(f"{paused_at:.2f} s", exact=True).wait_for()
    standing = np.median(pixels(page, is_blue_car, least=2000), axis=0)
    for found in moving:
        assert np.median(found, axis=0) == approx(standing, abs=20)

    press(page, "Step")
    assert stands_after(paused_at) == approx(paused_at + 0.005)
    press(page, "Reset")
    probe.until(lambda: stamps()[-1] == 0)
    # The road.
    pixels(page, lambda red, green, blue: (green < 100) & (red > 45) & (blue > green), least=10_000)
    fill(page, "Steps", 100_000)
    press(page, "Step")
    press(page, "Step")
    probe.until(lambda: stamps()[-1] > 0)
    press(page, "Pause")
    assert stands_after(0) < 100_000 * 0.005
    fill(page, "Steps", 10)
    paused_at = stands_after(0)
    for _ in range(3):
        press(page, "Step")
    assert stands_after(paused_at + 0.149) == approx(paused_at + 0.15)

    changes = probe.listen(ParameterEvent, "/parameter_events")
    scale = box_of(page, "Time scale")
    scale.select_text()
    page.keyboard.type("0")
    # Once this later input has been obeyed, so has the 0.
    page.wait_for_timeout(100)
    press(page, "Step")
    stands_after(paused_at + 0.199)
    assert (probe.get_parameter("time_scale"), scale.input_value()) == (1, "0")
    page.keyboard.type(".25", delay=100)
    probe.until(lambda: probe.get_parameter("time_scale") == 0.25)
    taken = [p for event in changes for p in event.changed_parameters if p.name == "time_scale"]
    assert {parameter.value.double_value for parameter in taken} <= {0.2, 0.25}
    assert scale.input_value() == "0.25"
    probe.set_parameter("time_scale", 0.0)
    page.get_by_text("as fast as it can").wait_for()

    tick(page, "Sensor frames")
    choose(page, "Chosen", "b")
    page.wait_for_function(HAS_CAMERA_IMAGE)
    # The lidar's points on the wall.
    pixels(page, lambda r, g, b: (r - g > 30) & (r - b > 50) & (g > r / 3), least=800)
    page.get_by_text("Sensors", exact=True).dispatch_event("click")
    tick(page, "cam")
    page.get_by_text("The camera cam is switched off").wait_for()
    page.wait_for_function(f"!{HAS_CAMERA_IMAGE}")
    tick(page, "cam")
    page.wait_for_function(HAS_CAMERA_IMAGE)
    probe.set_parameter("b.cam.enabled", False)
    page.wait_for_function(f"!{HAS_CAMERA_IMAGE}")


def test_the_view_outlives_one_simulation_and_shows_the_next(up, start, browser):
    port = free_port()
    view = start(sys.executable, "-m", "vdsim_ros.cli", "view", "--port", port)
    first = up(one_car(id="first"), udp=False)
    view.wait_for("Open the view")
    page = open_view(browser, port, WIDTH, HEIGHT, detail=0.2)
    begin_editing(page)
    choose(page, "New thing", "amr.small")
    fill(page, "At x, y [m]", 8, 0)
    press(page, "Add it")
    first.wait_for("amr1 is spawned").end()
    page.get_by_text("The simulator has gone. Waiting for a simulation").wait_for()
    press(page, "Save")
    second = up(file := saved(page, "my_first.yaml"), udp=False, paused=True).wait_for(
        "agent0, amr1"
    )
    page.get_by_text("paused", exact=True).wait_for()
    show_tab(page, "Watch")
    choose(page, "Chosen", "amr1")
    page.get_by_text("stops within [m]").wait_for()
    begin_editing(page)
    press(page, "Add it")
    page.get_by_text("unsaved edits").wait_for()
    second.end()
    up(file, udp=False)
    page.get_by_text("running", exact=True).wait_for()
    show_tab(page, "Edit")
    page.get_by_text("Scenes are saved in").wait_for()
    assert not page.get_by_text("unsaved edits").count()
    view.end()
    assert view.status() == 0


def test_a_page_waits_for_its_simulator_to_start_again_and_shows_both_stunts(viewing, up):
    page, first = viewing("loop", time_scale=0.5)
    # The car is seen at the bottom of the loop and at its top.
    for is_there in (lambda y: y > 0.75 * HEIGHT, lambda y: y < 0.25 * HEIGHT):
        wait_until(lambda fits=is_there: fits(np.median(pixels(page, is_blue_car, 200)[:, 1])))

    first.end()
    gone = page.get_by_text("The simulator has gone")
    expect(gone.last).to_be_in_viewport()
    # After a dozen attempts, Chromium holds a page's sockets back.
    wait_until(lambda: sum(bool(request.failure) for request in page.requests()) > 24)
    up("jump", udp=False, view=True, view_port=urlsplit(page.url).port)
    page.get_by_text("jumps off a ramp").wait_for()
    expect(gone).to_have_count(0)
    lighten(page)
    wait_until(lambda: float(tile(page, "simulation time").inner_text().removesuffix(" s")) > 8)
    page.wait_for_function(r"/Load \[N\](\s+0){4}\s/.test(document.body.innerText)", polling=50)
    pixels(page, is_blue_car, least=2000)
