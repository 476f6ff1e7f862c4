"""`make pictures`: the README's two pictures, from the view in headless Chromium."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy
import yaml
from browser import (
    NO_CHROMIUM,
    choose,
    chromium,
    chromium_path,
    open_view,
    press,
    show_tab,
)
from playwright.sync_api import Page
from simulation_interfaces.srv import StepSimulation

from vdsim_ros.core.resources import config_dir

_WIDTH, _HEIGHT = 1440, 810
# Clear of the default domain, the benchmark's and the tests'.
_ENVIRONMENT = {"ROS_DOMAIN_ID": "28", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
_DRAWING_MS, _STRIDE_S = 10_000, 0.1


@contextmanager
def paused_view(scene: str | Path) -> Iterator[Page]:
    """At time 0."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [f"scene:={scene}", "paused:=true", "udp:=false", "view:=true", f"view_port:={port}"]
    command = [sys.executable, "-m", "vdsim_ros.cli", "up", *words]
    with subprocess.Popen(command) as system:
        try:
            with chromium() as browser:
                yield open_view(browser, port, _WIDTH, _HEIGHT, detail=1.5)
        finally:
            system.send_signal(signal.SIGINT)


def run_for(seconds: float, dt: float, pace: float) -> None:
    """By steps, so that the picture is of the same moment on any machine."""
    node = rclpy.create_node("pictures")
    client = node.create_client(StepSimulation, "/sim/step_simulation")
    client.wait_for_service()
    for _ in range(round(seconds / _STRIDE_S)):
        answer = client.call_async(StepSimulation.Request(steps=round(_STRIDE_S / dt)))
        rclpy.spin_until_future_complete(node, answer)
        time.sleep(_STRIDE_S / pace)
    node.destroy_node()


def shoot(page: Page, file: Path) -> None:
    """Without viser's warning of software rendering."""
    page.add_style_tag(content="[role=alert] {display: none}")
    page.wait_for_timeout(_DRAWING_MS)
    page.screenshot(path=file, quality=85)


def cars(file: Path) -> None:
    """figure8, with its ego among the others on the track."""
    keys = yaml.safe_load((config_dir() / "scenes/figure8.yaml").read_text())
    ego, coupe, gt = keys["agents"]
    ego |= {"control": "internal", "path": coupe["path"], "spawn": {"x": -6, "y": -1.5, "vx": 12}}
    coupe["spawn"]["x"], gt["spawn"]["x"] = 4, 14
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "figure8.yaml")
        scene.write_text(yaml.safe_dump(keys))
        with paused_view(scene) as page:
            run_for(7, 0.005, pace=0.5)
            shoot(page, file)


def factory(file: Path) -> None:
    """As the second box is loaded."""
    with paused_view("factory") as page:
        show_tab(page, "Watch")
        choose(page, "Chosen", "amr2")
        press(page, "Chase")
        show_tab(page, "Factory")
        run_for(33, 0.01, pace=1)
        page.mouse.move(500, 750)
        page.mouse.wheel(0, 250)
        shoot(page, file)


if __name__ == "__main__":
    if not chromium_path():
        sys.exit(NO_CHROMIUM)
    os.environ |= _ENVIRONMENT
    rclpy.init()
    out = Path(sys.argv[1])
    out.mkdir(exist_ok=True)
    cars(out / "cars.jpg")
    factory(out / "factory.jpg")
