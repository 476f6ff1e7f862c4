"""The view in a real browser, judged by the simulation's state."""

import io
import sys
from math import pi, radians
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from builders import cli, numbered, one_car, write
from factories import cell, shipped
from PIL import Image
from playwright.sync_api import expect
from pytest import approx
from sockets import PATIENCE_S, free_tcp_port, wait_until
from worlds import box

from tools.browser import (
    NO_CHROMIUM,
    box_of,
    choose,
    chromium,
    chromium_path,
    fill,
    open_view,
    press,
    show_tab,
)
from validation.layouts import floor_scene, robot
from vdsim_ros import Simulation
from vdsim_ros.scene.loader import load_scene

pytest.importorskip("rclpy", reason="this installation has no ROS")

from nav_msgs.msg import Path as Route
from rcl_interfaces.msg import ParameterEvent
from sensor_msgs.msg import JointState
from simulation_interfaces.srv import (
    DeleteEntity,
    GetEntityState,
    ResetSimulation,
    SpawnEntity,
    StepSimulation,
)
from vdsim_ros.msg import AmrStatus, ArmStatus, FactoryEvent, VehicleState

WIDTH, HEIGHT, PICTURE_WIDTH = 1280, 800, 890
MARKUP = "<img src=x onerror=\"document.title='run'\"> {1} **a**"
MAGENTA = box((0, 0, 0.5), id="crate", color="magenta")
CAMERA = {"id": "cam", "type": "camera", "mount": [2, 0, 1], "params": {"width": 64, "height": 40}}
HAS_CAMERA_IMAGE = "[...document.images].some(image => image.naturalWidth == 64)"
expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture
def browser():
    if not chromium_path():
        pytest.skip(NO_CHROMIUM)
    with chromium() as browser:
        yield browser


@pytest.fixture
def viewing(up, browser):
    """Starts a scene with its view, and opens that."""
    programs, pages = [], []

    def open_page(scene, **arguments):
        port = free_tcp_port()
        programs.append(up(scene, udp=False, view=True, view_port=port, **arguments))
        programs[-1].wait_for(f"Open the view at http://127.0.0.1:{port}")
        pages.append(open_view(browser, port, WIDTH, HEIGHT, detail=0.3))
        lighten(pages[-1])
        return pages[-1], programs[-1]

    yield open_page
    for page in (page for page in pages if not page.is_closed()):
        assert not page.page_errors()
    assert not any("Traceback" in program.output for program in programs)


def tick(page, label):
    press(page, label, "checkbox")


def lighten(page):
    """Shadows are most of what drawing in software costs."""
    page.get_by_text("Options").dispatch_event("click")
    tick(page, "Shadows")


def pixels_now(page, fits):
    """x and y of those in the 3D picture whose red, green and blue fit."""
    shot = page.screenshot(style="[role=alert] {display: none}")
    image = np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int)
    return np.argwhere(fits(*image[:, :PICTURE_WIDTH].transpose(2, 0, 1)))[:, ::-1]


def pixels(page, fits, least=10):
    """Once there are some."""
    return wait_until(lambda: len(found := pixels_now(page, fits)) > least and [found])[0]


def is_blue_car(red, green, blue):
    return (blue - red > 100) & (green < 160)


def is_red_box(red, green, blue):
    return (red - green > 100) & (abs(green - blue) < 25)


def tile(page, name):
    """Its figure."""
    return page.get_by_text(name, exact=True).locator("xpath=preceding-sibling::div")


def notice(page, words):
    """Once it lies wholly in the window."""
    found = page.get_by_role("alert").filter(has_text=words)
    expect(found).to_be_in_viewport(ratio=0.99)
    return found


def begin_editing(page):
    show_tab(page, "Edit")
    tick(page, "Edit the scene")


def select(page, name, words="Delete it"):
    """Waits for its form, which has these words, and for its place in that."""
    before = page.get_by_role("button", name="Move it there").element_handles()
    choose(page, "Selected", name)
    for button in before:
        button.wait_for_element_state("hidden")
    page.get_by_text(words).wait_for()


def move(page, *place):
    fill(page, "x, y [m], yaw [°]", *place)
    press(page, "Move it there")


def crate_from_above(page):
    """Its middle in the picture, once the camera is there."""
    press(page, "Top")
    middle = np.array([PICTURE_WIDTH, HEIGHT]) / 2

    def is_centred():
        found = pixels(page, lambda red, green, blue: (red - green > 80) & (blue - green > 80))
        width, height = np.ptp(found, axis=0) + 1
        is_square = abs(width - height) <= 6 and len(found) > 0.85 * width * height
        return (
            is_square and abs(found.mean(axis=0) - middle).max() < 8 and found.mean(axis=0).tolist()
        )

    return wait_until(is_centred)


def position(probe, name):
    point = probe.call(GetEntityState, "/sim/get_entity_state", entity=name).state.pose.position
    return point.x, point.y


def saved(page, name):
    notice(page, f"Saved {Path('scenes', name).absolute()}")
    return Path("scenes", name)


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


def test_a_dragged_obstacle_and_a_changed_car_are_saved_and_run_the_same(viewing, probe):
    cars = [
        {"name": "ego", "control": "internal", "speed": 5, "spawn": {"x": -25, "y": 20}},
        {"name": "b", "spawn": {"x": 25, "y": -20}},
    ]
    page, program = viewing(
        numbered(*cars, obstacles=[MAGENTA | {"size": [30, 30, 1]}]), paused=True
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
    assert (ego.name, ego.machine) == ("ego", wanted.agents[0].machine)
    assert (ego.sensors[-1].type, ego.sensors[-1].pos, ego.spawn.yaw) == (
        "lidar",
        (1, 0.5, 2),
        pi / 2,
    )
    assert scene.obstacles[0].pos == approx((*crate, 0.5))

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


def test_the_view_outlives_one_simulation_and_shows_the_next(up, start, browser):
    port = free_tcp_port()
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
        cell(cameras=[{"id": "eye", "conveyor": "belt", "at": 0.6}], line=line), time_scale=3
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
