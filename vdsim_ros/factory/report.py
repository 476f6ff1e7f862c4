"""A factory run's report and its event log."""

import base64
import io
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

from PIL import Image

from vdsim_ros.factory.line_review import findings, line_chart, review
from vdsim_ros.factory.production import Production
from vdsim_ros.factory.state import ORDERS, WORKING, Cause, Event, State
from vdsim_ros.formats.bar_chart import Bar, bar_chart
from vdsim_ros.formats.html_page import RED, page, table, text
from vdsim_ros.formats.user_text import cell_text, csv_of

_NOT_COMPUTED = (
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
    "released": "on a belt or a buffer",
    "read_failed": "not recognised",
    "picked": "in an arm",
    "lost": "lost",
    "withdrawn": "waits to enter",
    "delivered": "",
}
_STATES = {"working": "#3c9d5d", "waiting": "#e8a33d", "blocked": RED, "idle": "#c9ced6"}
_MISHAPS = ("contact", "lost", "grip_failed", "called_off", "relieved", "withdrawn")
_MOST_ORDERS = 200
_LEAST_WAIT_S = 1.0


def _waits_of(state: State) -> list[dict[str, Any]]:
    """For how long each part has stood for each reason, longest first."""
    waits = [
        {"who": who, **activity._asdict(), "seconds": round(seconds, 3)}
        for who, spent in state.seconds.items()
        for activity, seconds in spent.items()
        if activity.reason and seconds
    ]
    return sorted(waits, key=lambda wait: -wait["seconds"])


def _open_orders_of(state: State) -> list[dict[str, Any]]:
    """The open orders, oldest first. Only one that stands for good has a `blocked_by`."""
    found: dict[str, tuple[str, str | None]] = {}

    def words(cause: Cause | None) -> str | None:
        return ": ".join(cause) if cause else None

    for belt, orders in state.backlog.items():
        where = (f"waits to enter {belt}", words(state.standing_backlogs.get(belt)))
        found |= dict.fromkeys((order.id for order in orders), where)
    for box, item in state.items.items():
        problem = "its box has fallen" if item.is_lost else words(state.standing_boxes.get(box))
        found[item.order.id] = (item.place or "the floor", problem)
    relabelled = ("", "its box had another order's label")
    return [
        {"order": order, "age": round(state.time - issued, 3)}
        | dict(zip(("place", "blocked_by"), found.get(order, relabelled), strict=True))
        for order, issued in state.issue_times.items()
        if order not in state.delivered
    ]


def _outcome_of(production: Production) -> str:
    """`blocked`, `mishaps`, `unfinished` or `complete`: the first that holds."""
    state = production.state
    if state.blocked:
        return "blocked"
    if any(state.counts[kind] for kind in _MISHAPS):
        return "mishaps"
    return "unfinished" if len(state.delivered) < len(production.orders) else "complete"


def summary_of(production: Production) -> dict[str, Any]:
    """`factory` in summary.json."""
    state = production.state
    return {
        "outcome": _outcome_of(production),
        **production.counts(),
        "causes": [{"who": who, "reason": reason} for who, reason in state.blocked.items()],
        "open_orders": _open_orders_of(state),
        "waiting": _waits_of(state),
    }


def events_csv(state: State) -> str:
    """The event log as CSV, with a header."""
    rows = ([f"{event.time:.12g}", *map(cell_text, event[1:])] for event in state.events)
    return csv_of([Event._fields, *rows])


def report_html(production: Production) -> str:
    """The report's page, on which what stands in the way comes first."""
    state, counts = production.state, production.counts()
    troubles, open_orders = [e for e in state.events if e.kind in _MISHAPS], _open_orders_of(state)
    parts = list(_headlines(production, open_orders))
    figures = ["-" if value is None else f"{round(value, 1):,}" for value in counts.values()]
    parts.append(table([[name.replace("_", " ") for name in counts], figures], 1))
    if troubles:
        rows = ([f"{e.time:g}", *e[1:]] for e in troubles)
        parts.append("<h2>Contacts and mishaps</h2>")
        parts.append(table([Event._fields, *rows], len(troubles), "factory-events.csv"))
    parts += _open_orders(open_orders)
    parts += [*_timeline(production), *_utilisation(state), *_waiting(state), *_frames(state)]
    if line := production.factory.keys.line:
        found, note = review(line), "From the planned step times, and not from this run."
        parts.append(f"<h2>Line review</h2><p class=quiet>{note}")
        parts += [table(zip(*findings(found), strict=True), 1), line_chart(found)]
    parts += ["<h2>What is not computed</h2><ul>", *(f"<li>{i}" for i in _NOT_COMPUTED), "</ul>"]
    return page(production.scene.label or production.scene.id, parts)


def _headlines(production: Production, open_orders: list[dict[str, Any]]) -> Iterator[str]:
    """Green only when there were orders, and all have been delivered with nothing amiss."""
    state, outcome = production.state, _outcome_of(production)
    is_good = outcome == "complete" and production.orders
    style = " class=bad" if outcome in ("blocked", "mishaps") else " class=good" if is_good else ""
    yield f"<p{style}>{len(state.delivered)} of {state.issued} orders delivered in {state.time:g} s"
    for who, reason in state.blocked.items():
        yield f"<p class=bad>{text(who)} is blocked: {text(reason)}"
    standing = sum(order["blocked_by"] is not None for order in open_orders)
    counts = {
        "cannot go on": standing,
        "under way": len(open_orders) - standing,
        "not yet due": len(production.orders) - state.issued,
    }
    if rest := ", ".join(f"{count:,} {words}" for words, count in counts.items() if count):
        yield f"<p>The run ended before its orders did: {rest}."


def _open_orders(open_orders: list[dict[str, Any]]) -> Iterator[str]:
    rows = ([o["order"], f"{o['age']:.1f}", o["place"], o["blocked_by"] or ""] for o in open_orders)
    if open_orders:
        yield "<h2>Open orders</h2><p class=quiet>The mean lead time leaves these out.</p>"
        heading = ["order", "age [s]", "place", "held up by"]
        yield table([heading, *rows], len(open_orders), "summary.json")


def _timeline(production: Production) -> Iterator[str]:
    state, factory = production.state, production.factory
    shown = list(state.issue_times)[:_MOST_ORDERS]
    changes: dict[str, list[tuple[float, str]]] = {order: [] for order in shown}
    for time, kind, order, _, detail in state.events:
        if order in changes and kind in _PHASE_AFTER:
            is_aboard = kind == "released" and detail in factory.docks
            changes[order].append((time, "on a robot" if is_aboard else _PHASE_AFTER[kind]))
    bars = []
    for order, every in changes.items():
        phases = [*(next(same) for _, same in groupby(every, itemgetter(1))), (state.time, "")]
        spans = [(start, end, phase) for (start, phase), (end, _) in pairwise(phases) if phase]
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
        bars += [Bar(who, spans, f"{shares['working']:.0f} % working")] * (who != ORDERS)
    if bars:
        yield "<h2>Utilisation</h2>" + bar_chart(bars, _STATES, "share of the run [%]", 100)


def _waiting(state: State) -> Iterator[str]:
    rows = [
        [wait["who"], f"{wait['seconds']:.1f}", wait["state"], wait["reason"]]
        for wait in _waits_of(state)
        if wait["seconds"] >= _LEAST_WAIT_S
    ]
    if rows:
        heading = ["who", "seconds", "state", "why"]
        yield "<h2>Waiting reasons</h2>" + table([heading, *rows], len(rows), "summary.json")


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
