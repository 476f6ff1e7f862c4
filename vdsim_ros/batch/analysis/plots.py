"""The pictures of a campaign's report and of a comparison. Needs matplotlib."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from vdsim_ros.batch.analysis.compare import Candidate
from vdsim_ros.batch.analysis.metrics import UNITS
from vdsim_ros.batch.analysis.summary import Row
from vdsim_ros.formats.html_page import RED
from vdsim_ros.formats.user_text import printable

_STYLE: Any = {
    # A user's `$` is no formula, and the browser has more letters than matplotlib's font.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "vdsim_ros",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.25,
}
_MOST_LINES = 10
_MOST_VECTOR_POINTS = 100
_LONGEST_LABEL = 32
_LINE, _DOTS = {"ms": 4, "lw": 1}, {"ms": 3, "lw": 0, "alpha": 0.55, "mew": 0}
_STATE_COLORS: dict[str, Any] = {"ok": "C0", "lacks a metric": "C1", "not passed": RED}
_BARS = {
    "step_steer.r_ss[rad/s]": "Steady yaw rate [rad/s]",
    "skidpad.K_us[deg/g]": "Understeer gradient [deg/g]",
    "dlc.peak_ay[g]": "Peak lateral acceleration in the lane change [g]",
}
# By maneuver: the title, and the span of time that is shown.
_OVERLAYS = {
    "step_steer": ("Step of 0.03 rad at 20 m/s", (-0.2, 2.0)),
    "dlc": ("Double lane change at 14 m/s", (0.0, 6.5)),
}


@contextmanager
def styled() -> Iterator[None]:
    """The style in which every figure is both made and saved."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def data_url(figure: Figure) -> str:
    """The figure as an SVG image in a URL."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def label(value: object) -> str:
    """The value as a text that is short enough for an axis."""
    if isinstance(value, float):
        # A place far from the origin needs more than a few digits.
        value = f"{value:.4g}" if abs(value) < 10 else f"{round(value, 3):.15g}"
    text = printable(str(value))
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def with_unit(metric: str) -> str:
    """The metric's name, with its unit if it is a built-in one."""
    return label(metric) + (f" [{UNITS[metric]}]" if metric in UNITS else "")


def _panels(rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((min(3.4 * columns + 0.6, 11.5), 2.1 * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def _values(rows: Sequence[Row], metric: str) -> Any:
    return np.array([row.metrics.get(metric) for row in rows], float)


def _keep_noise_flat(panel: Any, values: Any) -> None:
    """Widens the y axis where rounding errors would fill the panel, and look like an effect."""
    values = values[np.isfinite(values)]
    if len(values) and np.ptp(values) < 1e-4 * abs(middle := values.mean()):
        panel.set_ylim(sorted((middle * (1 - 1e-3), middle * (1 + 1e-3))))


def metric_against_parameter(
    rows: Sequence[Row], metrics: Sequence[str], keys: Sequence[str]
) -> Figure:
    """A panel for each metric and key. A line joins the runs that differ in nothing else."""
    figure, panels = _panels(len(metrics), len(keys), sharex="col", sharey="row")
    for column, key in enumerate(keys):
        own = [row for row in rows if key in row.axes]
        is_numeric = all(type(row.axes[key]) in (int, float) for row in own)
        place: Callable[[Any], Any] = float if is_numeric else label
        lines: dict[str, list[Row]] = {}
        for row in own:
            others = (f"{k.rpartition('.')[2]} {label(v)}" for k, v in row.axes.items() if k != key)
            lines.setdefault(", ".join(others), []).append(row)
        is_grid = len(lines) <= _MOST_LINES and all(
            len({str(r.axes[key]) for r in line}) == len(line) > 1 for line in lines.values()
        )
        is_grid &= len(own) <= _MOST_VECTOR_POINTS
        style = (_LINE if is_grid else _DOTS) | {"rasterized": len(own) > _MOST_VECTOR_POINTS}
        for panel, metric in zip(panels[:, column], metrics, strict=True):
            for name, line in lines.items() if is_grid else [("", own)]:
                ordered = sorted(line, key=lambda row: row.axes[key]) if is_numeric else line
                x, y = [place(row.axes[key]) for row in ordered], _values(ordered, metric)
                panel.plot(x, y, "o-", label=label(name), **style)
            _keep_noise_flat(panel, _values(rows, metric))
            panel.set_ylabel("" if column else with_unit(metric))
        panels[-1, column].set_xlabel(label(key))
        if is_grid and len(lines) > 1:
            panel = panels[0, column]
            panel.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=8)
    return figure


def distributions(rows: Sequence[Row], metrics: Sequence[str]) -> Figure:
    """A histogram of each metric, with its median and the span that holds nine runs of ten."""
    columns = min(len(metrics), 4)
    figure, panels = _panels(-(-len(metrics) // columns), columns)
    for panel, metric in zip(panels.flat, metrics, strict=False):
        values = (everything := _values(rows, metric))[np.isfinite(everything)]
        low, middle, high = np.percentile(values, (5, 50, 95))
        slack = max(abs(middle), 1.0) * 1e-3 * (np.ptp(values) <= 1e-9 * abs(middle))
        span = (values.min() - slack, values.max() + slack)
        bins = int(np.clip(len(values) ** 0.5 * 1.5, 5, 40))
        panel.hist(values, bins=bins, range=span, alpha=0.8)
        panel.axvline(middle, color="black", lw=1)
        panel.set_title(f"median {middle:.4g}; 90 % in {low:.4g} to {high:.4g}", fontsize=8)
        panel.set(xlabel=with_unit(metric), ylabel="runs")
        panel.locator_params(axis="x", nbins=4)
    for panel in panels.flat[len(metrics) :]:
        panel.set_visible(False)
    return figure


def trajectories(trails: Sequence[tuple[Row, Any]]) -> Figure:
    """The runs' paths in plan view. A few are named, and more are coloured by their state."""
    points = np.vstack([trail for _, trail in trails])
    width, height = np.ptp(points, axis=0) + 1e-9
    # A lane change is lost in a plot to scale.
    is_long = width > 8 * height
    figure = Figure((9, 3 if is_long else 5), layout="constrained")
    panel, named, alpha = figure.subplots(), set(), 0.9 if len(trails) < 10 else 0.45
    for row, trail in trails:
        state = "not passed" if not row.has_passed else "lacks a metric" if row.note else "ok"
        color, name = _STATE_COLORS[state], None if state in named else state
        named.add(state)
        if 1 < len(trails) <= _MOST_LINES:
            varied = ", ".join(map(label, row.axes.values())) or label(row.run_id)
            color, name = None, varied if state == "ok" else f"{varied}: {state}"
        panel.plot(*np.transpose(trail), color=color, lw=0.9, alpha=alpha, label=name)
    panel.plot(*trails[0][1][0], "ko", ms=4, label="start")
    panel.set(xlabel="x [m]", ylabel="y [m]" + ", stretched" * bool(is_long))
    if not is_long:
        panel.set_aspect("equal", adjustable="datalim")
    elif height < 1:
        panel.set_ylim(points[:, 1].mean() + np.array([-1.0, 1.0]))
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def comparison_png(cars: Sequence[Candidate]) -> bytes:
    """The cars' yaw rates over each other, and bars of their results below."""
    names, colors = [label(car.name) for car in cars], [f"C{k}" for k in range(len(cars))]
    overlays = [name for name in _OVERLAYS if name in cars[0].yaw_rates]
    bars = [key for key in _BARS if key in cars[0].results]
    heights = [3.4] * bool(overlays) + [0.9 + 0.3 * len(cars)]
    with styled():
        figure = Figure((11, sum(heights)), layout="constrained")
        halves = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
        if overlays:
            panels = halves[0].subplots(1, len(overlays), squeeze=False)[0]
            for panel, name in zip(panels, overlays, strict=True):
                lines = [panel.plot(*car.yaw_rates[name], lw=1.4)[0] for car in cars]
                title, span = _OVERLAYS[name]
                panel.set(title=title, xlim=span, xlabel="time [s]", ylabel="yaw rate [rad/s]")
            panel.legend(lines, names, frameon=False)
        panels = halves[-1].subplots(1, len(bars), sharey=True, squeeze=False)[0]
        for panel, key in zip(panels, bars, strict=True):
            values = [car.results[key] for car in cars]
            lengths = [value or 0 for value in values]
            drawn = panel.barh(range(len(cars)), lengths, color=colors, tick_label=names)
            panel.bar_label(drawn, ["none" if v is None else f"{v:.3g}" for v in values], padding=3)
            panel.set_title(_BARS[key], fontsize=9)
            panel.margins(x=0.2)
            panel.grid(visible=False, axis="y")
        panels[0].invert_yaxis()
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
