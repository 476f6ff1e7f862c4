"""`make pictures`: the pictures of the README and the manual, most from the view in Chromium."""

import os
import runpy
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
import tutorial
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
from matplotlib.figure import Figure
from playwright.sync_api import Page
from simulation_interfaces.srv import StepSimulation

from vdsim_ros import Simulation, SpeedCommand
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.loader import load_scene

_WIDTH, _HEIGHT = 1440, 810
# Clear of the default domain, the benchmark's and the tests'.
_ENVIRONMENT = {"ROS_DOMAIN_ID": "28", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
_DRAWING_MS, _STRIDE_S = 10_000, 0.1


@contextmanager
def open_scene(scene: str | Path, *arguments: str) -> Iterator[Page]:
    """The view's page, on a run of the scene with these launch arguments."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [f"scene:={scene}", *arguments, "udp:=false", "view:=true", f"view_port:={port}"]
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
        with open_scene(scene, "paused:=true") as page:
            run_for(7, 0.005, pace=0.5)
            shoot(page, file)


def factory(file: Path) -> None:
    """As the second box is loaded."""
    with open_scene("factory", "paused:=true") as page:
        show_tab(page, "Watch")
        choose(page, "Chosen", "amr2")
        press(page, "Chase")
        show_tab(page, "Factory")
        run_for(33, 0.01, pace=1)
        page.mouse.move(500, 750)
        page.mouse.wheel(0, 250)
        shoot(page, file)


def workshop(file: Path) -> None:
    """The example world, with the scan of its default robot."""
    world = Path(__file__).parents[1] / "examples/workshop/worlds/workshop.sdf"
    with open_scene(world, "paused:=true") as page:
        run_for(1, load_scene(world).timing.dt, pace=0.5)
        shoot(page, file)


@contextmanager
def tutorial_folder() -> Iterator[Path]:
    """A folder with the tutorial's files, as they are first written."""
    with tempfile.TemporaryDirectory() as folder:
        for step in tutorial.steps(tutorial.TUTORIAL):
            if isinstance(step, tutorial.Listing) and not step.is_appended:
                step.save(Path(folder))
        yield Path(folder)


def tutorial_speed(file: Path) -> None:
    """The car's speed along the road, without and with the tutorial's controller."""
    with tutorial_folder() as folder:
        sim = Simulation.load(folder / "scene.yaml")
        target_speed = runpy.run_path(str(folder / "braking.py"))["target_speed"]
    barrier = sim.obstacles["barrier"]
    face = barrier.pos[0] - barrier.size[0] / 2
    figure = Figure(figsize=(7.5, 3), dpi=130, layout="constrained")
    axes = figure.subplots()
    for label, color in (("coasting", "gray"), ("with braking.py", "tab:blue")):
        sim.reset()
        samples = []
        while sim.time < sim.scene.timing.t_end:
            samples.append((sim.state("ego").x, sim.state("ego").vx))
            if label != "coasting":
                speed = target_speed(sim.measure("ego", "front").ranges)
                sim.set_input("ego", SpeedCommand(speed=speed))
            sim.step(10)
        axes.plot(*zip(*samples, strict=True), label=label, color=color)
    axes.axvline(face, color="firebrick", linewidth=3, label="the barrier")
    axes.set(xlabel="x of the centre of gravity [m]", ylabel="speed [m/s]", xlim=(0, 120))
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)
    figure.savefig(file, metadata={"Software": None})


def tutorial_view(file: Path) -> None:
    """As the tutorial's node brakes the car."""
    with (
        tutorial_folder() as folder,
        open_scene(folder / "scene.yaml", "paused:=true", "lockstep:=true") as page,
        subprocess.Popen([sys.executable, folder / "node.py"]) as node,
    ):
        try:
            run_for(7, 0.005, pace=2)
            shoot(page, file)
        finally:
            node.terminate()


if __name__ == "__main__":
    if not chromium_path():
        sys.exit(NO_CHROMIUM)
    os.environ |= _ENVIRONMENT
    rclpy.init()
    out = Path(sys.argv[1])
    out.mkdir(exist_ok=True)
    pictures = {
        "cars.jpg": cars,
        "factory.jpg": factory,
        "tutorial_speed.png": tutorial_speed,
        "tutorial_view.jpg": tutorial_view,
        "workshop.jpg": workshop,
    }
    for name in sys.argv[2:] or pictures:
        pictures[name](out / name)
