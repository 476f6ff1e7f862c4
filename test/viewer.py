"""The fixtures and the gestures of the view's tests in a real browser."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from simulation_interfaces.srv import GetEntityState
from sockets import PATIENCE_S, free_port, wait_until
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

WIDTH, HEIGHT, PICTURE_WIDTH = 1280, 800, 890
MARKUP = "<img src=x onerror=\"document.title='run'\"> {1} **a**"
MAGENTA = box((0, 0, 0.5), id="crate", color="magenta")
CAMERA = {"id": "cam", "type": "camera", "mount": [2, 0, 1], "params": {"width": 64, "height": 40}}
HAS_CAMERA_IMAGE = "[...document.images].some(image => image.naturalWidth == 64)"
expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(name="browser")
def browser_fixture():
    if not chromium_path():
        pytest.skip(NO_CHROMIUM)
    with chromium() as browser:
        yield browser


@pytest.fixture(name="viewing")
def viewing_fixture(up, browser):
    """Starts a scene with its view, and opens that."""
    programs, pages = [], []

    def open_page(scene, **arguments):
        port = free_port()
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
