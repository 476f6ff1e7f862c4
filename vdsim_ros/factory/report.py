"""A factory run's report and its event log."""

import base64
import io
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from PIL import Image

from vdsim_ros.core.bar_chart import Bar, bar_chart
from vdsim_ros.core.html_page import RED, page, table, text
from vdsim_ros.core.user_text import cell_text, csv_of
from vdsim_ros.factory.line_review import findings, line_chart, review
from vdsim_ros.factory.state import WORKING, Event, State
from vdsim_ros.factory.works import Works
from vdsim_ros.scene.factory import ROBOTS

NOT_COMPUTED = (
    "Localisation error and SLAM: the robots know where they are, and the arms where cargo is",
    "Uneven floors",
    "Device drivers",
    "General object detection: the cameras read one QR code and one colour",
    "Collision shapes that a manufacturer has verified, and an arm's contacts with itself",
    "Arm torques: programs are played back, and an arm passes through what it touches",
)
_PHASES = {
    "waits to enter": "#c9ced6",
    "on a belt or a buffer": "#3b7dc4",
    "not recognised": RED,
    "in an arm": "#e8a33d",
    "on a robot": "#3c9d5d",
    "lost": "#1c2430",
}
_PHASE_AFTER = {
    "issued": "waits to enter",
    "entered": "on a belt or a buffer",
    "read": "on a belt or a buffer",
}
_PHASE_AFTER |= {
    "read_failed": "not recognised",
    "picked": "in an arm",
    "lost": "lost",
    "delivered": "",
}
_STATES = {"working": "#3c9d5d", "waiting": "#e8a33d", "blocked": RED, "idle": "#c9ced6"}
_MOST_ORDERS = 200
_LEAST_WAIT_S = 1.0


def waits_of(state: State) -> list[dict[str, Any]]:
    """For how long each part has stood for each reason, longest first."""
    waits = [
        {
            "who": who,
            "state": activity.state,
            "reason": activity.reason,
            "seconds": round(seconds, 3),
        }
        for who, spent in state.seconds.items()
        for activity, seconds in spent.items()
        if activity.reason and seconds
    ]
    return sorted(waits, key=lambda wait: -wait["seconds"])


def events_csv(state: State) -> str:
    """With a header."""
    rows = ([f"{event.time:.12g}", *map(cell_text, event[1:])] for event in state.events)
    return csv_of([Event._fields, *rows])


def report_html(works: Works) -> str:
    """What stands in the way comes first."""
    state, counts = works.state, works.counts()
    blocked = [(who, a.reason) for who, a in state.activities.items() if a.state == "blocked"]
    troubles = [e for e in state.events if e.kind in ("contact", "lost", "grip_failed")]
    tally = (
        f"{counts['delivered']} of {counts['orders_issued']} orders delivered in {state.time:g} s"
    )
    parts = [f"<p class={'bad' if blocked or troubles else 'good'}>{tally}"]
    parts += [f"<p class=bad>{text(who)} is blocked: {text(reason)}" for who, reason in blocked]
    figures = ["-" if value is None else f"{round(value, 1):,}" for value in counts.values()]
    parts.append(table([[name.replace("_", " ") for name in counts], figures], 1))
    if troubles:
        rows = ([f"{e.time:g}", *e[1:]] for e in troubles)
        parts += [
            "<h2>Contacts and mishaps</h2>",
            table([Event._fields, *rows], len(troubles), "factory-events.csv"),
        ]
    parts += [*_timeline(works), *_utilisation(state), *_waiting(state), *_frames(state)]
    if line := works.factory.keys.line:
        found = review(line)
        parts += [
            "<h2>Line review</h2><p class=quiet>From the planned step times, and not from this run."
        ]
        parts += [table(zip(*findings(found), strict=True), 1), line_chart(found)]
    parts += [
        "<h2>What is not computed</h2><ul>",
        *(f"<li>{item}" for item in NOT_COMPUTED),
        "</ul>",
    ]
    return page(works.scene.label or works.scene.id, parts)


def _timeline(works: Works) -> Iterator[str]:
    state, factory = works.state, works.factory
    changes: dict[str, list[tuple[float, str]]] = {
        order: [] for order in list(state.issue_times)[:_MOST_ORDERS]
    }
    for event in (event for event in state.events if event.order in changes):
        if event.kind == "released":
            is_aboard = event.detail in factory.places and factory.node(event.detail) == ROBOTS
            changes[event.order].append(
                (event.time, "on a robot" if is_aboard else _PHASE_AFTER["entered"])
            )
        elif event.kind in _PHASE_AFTER:
            changes[event.order].append((event.time, _PHASE_AFTER[event.kind]))
    bars = []
    for order, every in changes.items():
        phases = [next(same) for _, same in groupby(every, itemgetter(1))]
        ends = [*(time for time, _ in phases[1:]), state.time]
        spans = [
            (start, end, phase) for (start, phase), end in zip(phases, ends, strict=False) if phase
        ]
        lead = state.delivered.get(order)
        bars.append(Bar(order, spans, "" if lead is None else f"delivered after {lead:.0f} s"))
    if bars:
        yield "<h2>Order timeline</h2>" + bar_chart(bars, _PHASES, "time [s]", state.time)
    if len(state.issue_times) > _MOST_ORDERS:
        yield f"<p class=quiet>The first {_MOST_ORDERS}; factory-events.csv has all."


def _utilisation(state: State) -> Iterator[str]:
    bars = []
    for who, spent in sorted(state.seconds.items()):
        shares = dict.fromkeys(_STATES, 0.0)
        for (word, _), seconds in spent.items():
            kind = "working" if word in WORKING else word if word in _STATES else "idle"
            shares[kind] += 100 * seconds / (sum(spent.values()) or 1)
        spans, start = [], 0.0
        for kind in _STATES:
            spans += [(start, start := start + shares[kind], kind)] * bool(shares[kind])
        bars += [Bar(who, spans, f"{shares['working']:.0f} % working")] * (who != "orders")
    if bars:
        yield "<h2>Utilisation</h2>" + bar_chart(bars, _STATES, "share of the run [%]", 100)


def _waiting(state: State) -> Iterator[str]:
    rows = [
        [wait["who"], f"{wait['seconds']:.1f}", wait["state"], wait["reason"]]
        for wait in waits_of(state)
        if wait["seconds"] >= _LEAST_WAIT_S
    ]
    if rows:
        yield "<h2>Waiting reasons</h2>" + table(
            [["who", "seconds", "state", "why"], *rows], len(rows), "summary.json"
        )


def _frames(state: State) -> Iterator[str]:
    if state.frames:
        yield "<h2>Camera frames</h2><p class=quiet>The last one of each outcome.</p>"
    for camera, frames in state.frames.items():
        for time, rgb, (code, color, confidence), problem in frames.values():
            png = io.BytesIO()
            Image.fromarray(rgb).save(png, "PNG")
            source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
            read = "no code" if code is None else code[:100]
            caption = text(f"{camera} at {time:g} s: {read}; {color}, {confidence:.0%}")
            caption += f"<br><span class=bad>{text(problem)}</span>" * bool(problem)
            yield f'<figure><img alt="frame" src="{source}"><figcaption>{caption}</figure>'
