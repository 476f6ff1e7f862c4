"""Time, the camera, and what the picture shows."""

from contextlib import suppress
from functools import partial

from vdsim_ros.core.errors import RunError
from vdsim_ros.messages.types import DIAGNOSTICS_TYPE
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.picture.camera import MODES
from vdsim_ros.view.ros_client import Subscription

_SLOWEST, _FASTEST = 0.05, 5.0
_MOST_STEPS = 100_000
# The bridges' diagnostics come between the sim node's.
_DIAGNOSTICS_DEPTH = 8


class PlayPanel:
    """The controls above the tabs. They follow what others do to the run, within a second."""

    def __init__(self, context: ViewContext) -> None:
        self._context, page, gui = context, context.page, context.page.gui
        ros, scene = context.ros, context.live.scene
        self._diagnostics = Subscription(ros, "/diagnostics", DIAGNOSTICS_TYPE, _DIAGNOSTICS_DEPTH)
        self._heading = html.title(scene.id.removeprefix("scene.")) + html.line(scene.label)
        self._pace, self._factor, self._alarm, self._scale = "running", "–", "", -1.0
        self._status = gui.add_html("")
        play, pause = partial(self._pause, paused=False), partial(self._pause, paused=True)
        reset = context.draft.restart
        page.button_row("Time", {"Play": play, "Pause": pause, "Step": self._step, "Reset": reset})
        slider = gui.add_slider("Time scale", _SLOWEST, _FASTEST, _SLOWEST, 1.0, marks=(1.0,))
        self._slider = page.on_change(slider, self._set_scale)
        page.button_row("Camera", {mode: partial(context.picture.look, mode) for mode in MODES})
        with gui.add_folder("Options", expand_by_default=False):
            hint = f"For each press of Step; one is {scene.timing.dt:g} s"
            self._steps = gui.add_number("Steps", 1, min=1, max=_MOST_STEPS, step=1, hint=hint)
            for layer, is_shown in context.picture.shown.items():
                page.checkbox(layer, partial(context.picture.show, layer), on=is_shown)

    def update(self) -> None:
        statuses = {s.name: s for message in self._diagnostics.messages() for s in message.status}
        if pacing := statuses.get("sim: pacing"):
            values = {pair.key: pair.value for pair in pacing.values}
            self._pace, self._factor = pacing.message, f"{float(values['real_time_factor']):.2f}×"
            physics = statuses["sim: physics"]
            self._alarm = physics.message if physics.level else ""
            if float(values["time_scale"]) != self._scale and self._context.live.is_running:
                # That figure may be older than what the user is typing.
                with suppress(RunError):
                    self._show_scale(float(self._context.sim.get("time_scale") or 0.0))
        pace = self._pace if self._context.live.is_running else "ended"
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
            self._context.sim.set("time_scale", float(scale))
            self._scale = scale

    def _show_scale(self, scale: float) -> None:
        if scale != self._scale:
            self._slider.min = min(scale or _SLOWEST, _SLOWEST)
            self._slider.max = max(scale, _FASTEST)
            self._scale = self._slider.value = scale

    def _pause(self, *, paused: bool) -> None:
        self._context.sim.pause(paused=paused)
        self._pace = "paused" if paused else "running"

    def _step(self) -> None:
        self._context.sim.step(min(max(int(self._steps.value), 1), _MOST_STEPS))
        self._pace = "paused"
