"""Headless Chromium on the view, for the tests, the benchmark and the README's pictures."""

import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from playwright.sync_api import Browser, Locator, Page, sync_playwright

NO_CHROMIUM = "no Chromium is on the path (apt install chromium)"
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    *("--enable-unsafe-swiftshader", "--use-angle=swiftshader"),
    *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_PATIENCE_MS = 120_000
# Drawing in software as fast as it can, the browser would take every core.
_FEW_FRAMES = """{
  const request = window.requestAnimationFrame.bind(window), due = new Set();
  let last = 0;
  window.cancelAnimationFrame = id => due.delete(id);
  window.requestAnimationFrame = callback => {
    const id = ++last;
    due.add(id);
    setTimeout(() => request(now => due.delete(id) && callback(now)), 200 - Date.now() % 200);
    return id;
  };
}"""


def chromium_path() -> str | None:
    """Of the one that is installed."""
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    """It draws in software, and knows no host but this one."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path(), args=_FLAGS) as browser,
    ):
        yield browser


def open_view(browser: Browser, port: int, width: int, height: int, detail: float = 1.0) -> Page:
    """Once it shows a simulation. The 3D picture has `detail` pixels for each of the page's."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(_PATIENCE_MS)
    _wait_for_server(port)
    page.add_init_script(_FEW_FRAMES)
    page.goto(f"http://127.0.0.1:{port}/?fixedDpr={detail}")
    page.get_by_text("simulation time").wait_for()
    return page


def _wait_for_server(port: int) -> None:
    deadline = time.monotonic() + _PATIENCE_MS / 1000
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)


def press(page: Page, label: str, role: Literal["button", "option", "checkbox"] = "button") -> None:
    """A click that does not wait for frames to be drawn, which takes long in software."""
    page.get_by_role(role, name=label, exact=True).dispatch_event("click")
    _let_it_go_out(page)


def box_of(page: Page, label: str, index: int = 0) -> Locator:
    """One of a control's boxes, from the left."""
    row = f"xpath=//label[.='{label}']/ancestor::div[.//input][1]"
    return page.locator(f"{row}//input[not(@type='hidden')]").nth(index)


def show_tab(page: Page, label: str) -> None:
    """Tabs take only a real click."""
    page.get_by_role("tab", name=label, exact=True).click()


def choose(page: Page, label: str, option: str) -> None:
    """In a dropdown."""
    page.get_by_label(label, exact=True).first.click()
    press(page, option, "option")


def fill(page: Page, label: str, *values: object) -> None:
    """A control's boxes, from the left."""
    for index, value in enumerate(values):
        box_of(page, label, index).fill(str(value))
        _let_it_go_out(page)


def _let_it_go_out(page: Page) -> None:
    """viser drops an input that follows another within 50 ms. This timer comes after its own."""
    page.evaluate("new Promise(done => setTimeout(done, 60))")
