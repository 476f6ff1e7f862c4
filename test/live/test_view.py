"""The view in a real browser, judged by the simulation's state."""

import io
import sys
from math import pi, radians
from pathlib import Path

import numpy as np
import pytest
from builders import cli, numbered, one_car, write
from factories import cell
from PIL import Image
from pytest import approx
from sockets import free_tcp_port, wait_until
from worlds import box

from tools.browser import (
    NO_CHROMIUM,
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
from sensor_msgs.msg import JointState
from simulation_interfaces.srv import DeleteEntity, GetEntityState, SpawnEntity
from vdsim_ros.msg import AmrStatus, ArmStatus, VehicleState

WIDTH, HEIGHT, PICTURE_WIDTH = 900, 450, 510
MARKUP = "<img src=x onerror=\"document.title='run'\"> {1} **a**"
MAGENTA = box((0, 0, 0.5), id="crate", color="magenta")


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
        pages.append(open_view(browser, port, WIDTH, HEIGHT, detail=0.4))
        pages[-1].get_by_text("Options").dispatch_event("click")
        # They are most of what drawing in software costs.
        tick(pages[-1], "Shadows")
        return pages[-1], programs[-1]

    yield open_page
    for page in (page for page in pages if not page.is_closed()):
        assert not page.page_errors()
    assert not any("Traceback" in program.output for program in programs)


def tick(page, label):
    press(page, label, "checkbox")


def pixels(page, fits, least=10):
    """x and y of those in the 3D picture whose red, green and blue fit, once there are some."""

    def find():
        image = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)
        found = np.argwhere(fits(*image[:, :PICTURE_WIDTH].transpose(2, 0, 1)))[:, ::-1]
        return [found] if len(found) > least else None

    return wait_until(find)[0]


def crate_from_above(page):
    """Its middle in the picture, once the camera is there."""
    press(page, "Top")
    middle = np.array([PICTURE_WIDTH, HEIGHT]) / 2

    def is_centred():
        found = pixels(page, lambda red, green, blue: (red - green > 80) & (blue - green > 80))
        width, height = np.ptp(found, axis=0) + 1
        is_square = abs(width - height) <= 3 and len(found) > 0.85 * width * height
        return (
            is_square and abs(found.mean(axis=0) - middle).max() < 8 and found.mean(axis=0).tolist()
        )

    return wait_until(is_centred)


def position(probe, name):
    point = probe.call(GetEntityState, "/sim/get_entity_state", entity=name).state.pose.position
    return point.x, point.y


def saved(page, name):
    page.get_by_text(f"Saved {Path('scenes', name).absolute()}").wait_for()
    return Path("scenes", name)


def test_pausing_stepping_driving_and_the_failsafe_when_the_page_closes(viewing, probe):
    camera = [
        {"id": "cam", "type": "camera", "mount": [2, 0, 1], "params": {"width": 64, "height": 40}}
    ]
    scene = one_car(
        agent={"name": "ego"}, sensors=camera, label=MARKUP, obstacles=[box((0, 30, 1), id=MARKUP)]
    )
    page, program = viewing(scene | {"map": {"driving_line": {"type": "straight"}}})
    states = probe.listen(VehicleState, "/ego/state")

    def stamps():
        return [state.header.stamp.sec + state.header.stamp.nanosec / 1e9 for state in states[-3:]]

    press(page, "Pause")
    probe.until(lambda: len(states) > 3 and len(set(stamps())) == 1)
    paused_at = stamps()[-1]
    # The blue car, and the road under it.
    pixels(page, lambda red, green, blue: (blue - red > 100) & (green < 160), least=500)
    pixels(page, lambda red, green, blue: (green < 100) & (red > 45) & (blue > green), least=10_000)
    press(page, "Step")
    probe.until(lambda: stamps()[0] > paused_at and len(set(stamps())) == 1)
    assert stamps()[-1] == approx(paused_at + 0.005)
    page.get_by_text(f"{stamps()[-1]:.2f} s", exact=True).wait_for()
    press(page, "Reset")
    probe.until(lambda: stamps()[-1] == 0)
    fill(page, "Time scale", 2)
    press(page, "Play")
    fill(page, "Steer [°]", 10)
    fill(page, "Brake, throttle", 0.5)
    probe.until(lambda: states[-1].vx > 3 and states[-1].throttle_applied == 0.5)
    assert states[-1].steer_applied == approx(-radians(10))
    assert states[-1].yaw_rate < 0
    assert probe.get_parameter("time_scale") == 2
    page.keyboard.press("Tab")
    page.mouse.click(100, 400)
    page.keyboard.press("i")
    probe.until(lambda: states[-1].throttle_applied == approx(0.6))
    page.wait_for_function("[...document.images].some(image => image.naturalWidth == 64)")

    show_tab(page, "Edit")
    tick(page, "Edit the scene")
    choose(page, "Selected", MARKUP)
    page.get_by_role("button", name="Delete it").wait_for()
    assert page.get_by_text(MARKUP, exact=True).count()
    assert not page.locator("img[src=x]").count()

    probe.call(SpawnEntity, "/sim/spawn_entity", name="other", uri="sedan")
    choose(page, "Selected", "other")
    heard = len(states)
    probe.until(lambda: len(states) > heard + 200)
    assert page.get_by_label("Drive it").is_checked()
    page.close()
    probe.until(lambda: states[-1].brake_applied == 0.3 and abs(states[-1].vx) < 0.01)
    assert "Commands for ego stopped" in program.output


def test_a_dragged_obstacle_and_a_changed_car_are_saved_and_run_the_same(viewing, probe):
    cars = [
        {"name": "ego", "control": "internal", "speed": 5, "spawn": {"x": -25, "y": 20}},
        {"name": "b", "spawn": {"x": 25, "y": -20}},
    ]
    page, program = viewing(numbered(*cars, obstacles=[MAGENTA | {"size": [8, 8, 1]}]), paused=True)
    show_tab(page, "Edit")
    tick(page, "Edit the scene")
    page.mouse.click(*crate_from_above(page))
    arrow = pixels(page, lambda red, green, blue: (red > 220) & (green < 90) & (blue < 150))
    x, y = arrow[arrow[:, 0] > arrow[:, 0].max() - 20].mean(axis=0)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=3)
    page.mouse.up()
    wait_until(lambda: position(probe, "crate")[0] > 3)
    crate = position(probe, "crate")
    assert crate[1] == approx(0, abs=1e-3)

    choose(page, "Selected", "ego")
    page.get_by_role("button", name="Apply").wait_for()
    fill(page, "x, y [m], yaw [°]", -10, 15, 90)
    press(page, "Move it there")
    wait_until(lambda: position(probe, "ego") == approx((-10, 15), abs=1e-3))
    choose(page, "Blueprint", "vehicle.race_gt")
    page.get_by_text("Parts", exact=True).click()
    choose(page, "Tire", "tire.low_mu")
    press(page, "Add the sensor")
    wait_until(lambda: probe.node.count_publishers("/ego/lidar/scan"))
    fill(page, "lidar at [m]", 1, 0.5, 2)
    press(page, "Apply")
    wait_until(lambda: program.output.count("ego is spawned") == 2)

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
    wait_until(lambda: program.output.count("ego is spawned") == 3)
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


@pytest.mark.thorough
def test_the_view_outlives_one_simulation_and_shows_the_next(up, start, browser):
    port = free_tcp_port()
    view = start(sys.executable, "-m", "vdsim_ros.cli", "view", "--port", port)
    first = up(one_car(id="first"), udp=False)
    view.wait_for("Open the view")
    page = open_view(browser, port, WIDTH, HEIGHT, detail=0.2)
    show_tab(page, "Edit")
    tick(page, "Edit the scene")
    choose(page, "New thing", "amr.small")
    fill(page, "At x, y [m]", 8, 0)
    press(page, "Add it")
    first.wait_for("amr1 is spawned").end()
    page.get_by_text("Waiting for a simulation").wait_for()
    press(page, "Save")
    second = up(file := saved(page, "my_first.yaml"), udp=False, paused=True).wait_for(
        "agent0, amr1"
    )
    page.get_by_text("paused", exact=True).wait_for()
    show_tab(page, "Watch")
    choose(page, "Chosen", "amr1")
    page.get_by_text("stops within [m]").wait_for()
    show_tab(page, "Edit")
    tick(page, "Edit the scene")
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


def test_a_robot_goes_where_one_clicks_replans_round_a_moved_rack_and_stops_when_blind(
    viewing, probe
):
    rack = box((0, -3, 0.5), (0.5, 2, 1), id="rack")
    high = MAGENTA | {"pos": [0, 0, 3], "size": [0.5, 0.5, 0.01]}
    scene = floor_scene([], robot(0, (-3, 0)) | {"speed": 0.2}) | {
        "obstacles": [high, rack, box((3, 3, 0.5))]
    }
    page, _ = viewing(scene, paused=True)
    statuses, routes = (
        probe.listen(AmrStatus, "/agent0/status"),
        probe.listen(Route, "/agent0/route"),
    )
    tick(page, "Click to set its goal")
    x, y = crate_from_above(page)
    page.mouse.click(x + 120, y)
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
    show_tab(page, "Edit")
    tick(page, "Edit the scene")
    choose(page, "Selected", "rack")
    page.get_by_role("button", name="Delete it").wait_for()
    fill(page, "x, y [m], yaw [°]", -3, 0, 0)
    press(page, "Move it there")
    page.get_by_text("it would overlap agent0").wait_for()
    fill(page, "x, y [m], yaw [°]", 0.25, 0, 0)
    press(page, "Move it there")
    press(page, "Play")
    probe.until(lambda: detour() > 1.3)
    show_tab(page, "Watch")
    tick(page, "lidar")
    probe.until(lambda: statuses[-1].state == "sensors_off")
    page.get_by_text("sensors off").wait_for()


@pytest.mark.thorough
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

    show_tab(page, "Edit")
    tick(page, "Edit the scene")
    choose(page, "Selected", "table")
    page.get_by_text("cannot be rebuilt").wait_for()
    fill(page, "x, y [m], yaw [°]", 9, -0.55, 90)
    press(page, "Move it there")
    press(page, "Save")
    page.get_by_text("out of reach").wait_for()
    assert not Path("scenes").exists()
    fill(page, "x, y [m], yaw [°]", 2.8, -0.55, 90)
    press(page, "Move it there")
    fill(page, "File name", "cell")
    press(page, "Save")
    cli("check", file := saved(page, "cell.yaml"), "--strict")
    keys = load_scene(file).factory.keys
    assert keys.buffers[0].pos == (2.8, -0.55)
    probe.until(lambda: keys.arms[0].poses[-1].joints == approx(joints[-1].position))
