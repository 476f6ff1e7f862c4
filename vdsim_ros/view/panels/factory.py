"""The factory: its counters, its cameras with what they read, its parts, and the line review."""

from collections import deque
from typing import Any

from vdsim_ros.factory.line_review import findings, line_chart, review
from vdsim_ros.factory.topics.names import EVENTS_TOPIC, STATE_TOPIC
from vdsim_ros.messages.types import FACTORY_EVENT_TYPE, FACTORY_STATE_TYPE, READING_TYPE
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.sensors import CameraImage
from vdsim_ros.view.ros_client import Subscription, stamp_ns

_COUNTERS = {
    "orders_issued": "issued",
    "entered_line": "entered the line",
    "delivered": "delivered",
    "cargo_lost": "lost",
    "read_failures": "failed reads",
    "amr_contacts": "AMR contacts",
    "arm_contacts": "arm contacts",
    "contact_checks": "steps checked",
}
_EVENTS_SHOWN = 6
_CHART_PX = 480
_FRAMES_KEPT, _NEAR_NS = 8, 150_000_000


class FactoryPanel:
    """The Factory tab. Its line review is the computation of `vdsim-ros line`."""

    def __init__(self, context: ViewContext, factory: Factory) -> None:
        gui, ros, cameras = context.page.gui, context.ros, [c.id for c in factory.keys.cameras]
        self._state = Subscription(ros, STATE_TOPIC, FACTORY_STATE_TYPE)
        self._log = Subscription(ros, EVENTS_TOPIC, FACTORY_EVENT_TYPE, _EVENTS_SHOWN, latched=True)
        self._lines: deque[tuple[str, str]] = deque(maxlen=_EVENTS_SHOWN)
        self._context, self._time = context, 0.0
        self._counters = gui.add_html("")
        with gui.add_folder("Station camera", visible=bool(cameras)):
            self._station = _StationCameras(context, cameras) if cameras else None
        with gui.add_folder("Who does what"):
            self._activities = gui.add_html("")
        with gui.add_folder("Events"):
            self._events = gui.add_html("")
        with gui.add_folder("Line review"):
            if factory.keys.line:
                found = review(factory.keys.line)
                chart = html.chart(line_chart(found, _CHART_PX))
                gui.add_html(html.block(html.rows(findings(found)), chart))
            else:
                gui.add_html(html.note("Give the factory a `line` of step times to have one."))

    def record(self) -> None:
        if self._context.fleet.time < self._time:
            self._lines.clear()
        self._time = self._context.fleet.time
        if self._station:
            self._station.record()

    def update(self) -> None:
        if self._station:
            self._station.update()
        if state := self._state.new():
            counts = [(f"{getattr(state, name):,}", label) for name, label in _COUNTERS.items()]
            self._counters.content = html.block(html.tiles(counts, 4))
            doing = [(a.name, html.activity(a.state, a.reason)) for a in state.activities]
            self._activities.content = html.block(html.rows(doing))
        for event in self._log.messages():
            words = (event.kind, event.order, event.who, event.detail)
            line = (f"{stamp_ns(event) / 1e9:.1f} s", " · ".join(filter(None, words)))
            if line not in self._lines:
                self._lines.appendleft(line)
        self._events.content = html.block(html.rows(self._lines))


class _StationCameras:
    """A camera mostly sees an empty belt, so this keeps the frame of its last reading."""

    def __init__(self, context: ViewContext, cameras: list[str]) -> None:
        self._readings = {
            name: Subscription(context.ros, f"/{name}/reading", READING_TYPE, latched=True)
            for name in cameras
        }
        self._frames: deque[Any] = deque(maxlen=_FRAMES_KEPT)
        self._words = context.page.gui.add_html("")
        self._camera = CameraImage(context, {name: f"/{name}/image_raw" for name in cameras})
        self._live = context.page.gui.add_checkbox("Live image", initial_value=False)
        # The frame of the last reading, and the one on the page.
        self._kept: Any = None
        self._shown: Any = None

    def record(self) -> None:
        self._frames += self._camera.samples.messages()
        self._reading = self._readings[self._camera.name].latest()
        if self._reading:
            candidates = filter(None, (self._kept, *self._frames))
            self._kept = next((frame for frame in candidates if _is_of(frame, self._reading)), None)

    def update(self) -> None:
        if not (reading := self._reading):
            return
        own = [f for f in self._frames if f.header.frame_id == reading.header.frame_id]
        is_live = self._live.value or not self._kept
        frame = next(reversed(own), None) if is_live else self._kept
        if frame and frame is not self._shown:
            self._camera.show(frame)
            self._shown = frame
        code = reading.text or "no code"
        seen = f"Last read: {code}, {reading.color} ({reading.confidence:.0%})"
        self._words.content = html.block(
            html.line(seen if reading.color else "Nothing has been read yet", html.PLAIN),
            html.line(reading.problem, html.BAD),
            html.line("The image is live" if is_live else "The image is of that moment"),
        )


def _is_of(frame: Any, reading: Any) -> bool:
    is_near = abs(stamp_ns(frame) - stamp_ns(reading)) <= _NEAR_NS
    return bool(reading.color) and frame.header.frame_id == reading.header.frame_id and is_near
