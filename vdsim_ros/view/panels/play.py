"""Time, the camera, and what the picture shows."""

from contextlib import suppress
from functools import partial
from typing import Any

from vdsim_ros.core.errors import RunError
from vdsim_ros.messages.types import DIAGNOSTICS_TYPE
from vdsim_ros.scene.model import Scene
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.link import Feed
from vdsim_ros.view.panels import html
from vdsim_ros.view.picture.camera import MODES

_LAYERS = {
    "trails": "Trails",
    "paths": "Paths and routes",
    "frames": "Sensor frames",
    "points": "Lidar points",
    "shadows": "Shadows",
}
_SLOWEST, _FASTEST = 0.05, 5.0
_MOST_STEPS = 100_000
# The bridges' diagnostics come between the sim node's.
_DIAGNOSTICS_DEPTH = 8


class PlayPanel:
    """It follows what others do to the simulation, within a second."""

    def __init__(self, context: ViewContext, scene: Scene) -> None:
        self._context, page, gui = context, context.page, context.page.gui
        self._feed = Feed(context.link, "/diagnostics", DIAGNOSTICS_TYPE, depth=_DIAGNOSTICS_DEPTH)
        self._heading = html.title(scene.id.removeprefix("scene.")) + html.line(scene.label)
        self._pace, self._factor, self._alarm, self._scale = "running", "–", "", -1.0
        self._status = gui.add_html("")
        page.buttons(
            "Time",
            {
                "Play": partial(self._pause, paused=False),
                "Pause": partial(self._pause, paused=True),
                "Step": self._step,
                "Reset": context.draft.restart,
            },
        )
        self._slider: Any = gui.add_slider(
            "Time scale", _SLOWEST, _FASTEST, _SLOWEST, 1.0, marks=(1.0,)
        )
        page.on_change(self._slider, self._set_scale)
        page.buttons("Camera", {mode: partial(context.picture.look, mode) for mode in MODES})
        with gui.add_folder("Options", expand_by_default=False):
            self._steps = gui.add_number(
                "Steps",
                1,
                min=1,
                max=_MOST_STEPS,
                step=1,
                hint=f"For each press of Step; one is {scene.timing.dt:g} s",
            )
            for layer, label in _LAYERS.items():
                page.on_change(
                    gui.add_checkbox(label, initial_value=True),
                    partial(context.picture.show, layer),
                )

    def update(self) -> None:
        statuses = {s.name: s for raw in self._feed.raw() for s in self._feed.decoded(raw).status}
        if pacing := statuses.get("sim: pacing"):
            values = {pair.key: pair.value for pair in pacing.values}
            self._pace, self._factor = pacing.message, f"{float(values['real_time_factor']):.2f}×"
            physics = statuses["sim: physics"]
            self._alarm = physics.message if physics.level else ""
            if float(values["time_scale"]) != self._scale and self._context.running.is_there:
                # That figure may be older than what the user is typing.
                with suppress(RunError):
                    self._show_scale(float(self._context.remote.get("time_scale")[0] or 0.0))
        pace = self._pace if self._context.running.is_there else "ended"
        word, _, rest = pace.partition(" ")
        figures = [
            (f"{self._context.fleet.time:.2f} s", "simulation time"),
            (self._factor, "real-time factor"),
            (word, rest or "state"),
        ]
        self._status.content = html.block(
            self._heading,
            html.tiles(figures, 3),
            html.line("The time scale is 0, so it runs as fast as it can." * (self._scale == 0)),
            html.line(self._alarm, html.BAD),
        )

    def _set_scale(self, scale: float) -> None:
        """The box passes on each digit, such as the 0 of 0.25, which would mean no pacing."""
        if self._slider.min <= scale <= self._slider.max:
            self._context.remote.set("time_scale", float(scale))
            self._scale = scale

    def _show_scale(self, scale: float) -> None:
        if scale != self._scale:
            self._slider.min, self._slider.max = (
                min(scale or _SLOWEST, _SLOWEST),
                max(scale, _FASTEST),
            )
            self._scale = self._slider.value = scale

    def _pause(self, *, paused: bool) -> None:
        self._context.remote.pause(paused=paused)
        self._pace = "paused" if paused else "running"

    def _step(self) -> None:
        self._context.remote.step(min(max(int(self._steps.value), 1), _MOST_STEPS))
        self._pace = "paused"
