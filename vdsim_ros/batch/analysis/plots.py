"""The pictures of a campaign's report. Needs matplotlib."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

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


@contextmanager
def styled() -> Iterator[None]:
    """For making a figure and for saving it."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def data_url(figure: Figure) -> str:
    """As SVG."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def label(value: object) -> str:
    """Short enough for an axis."""
    if isinstance(value, float):
        # A place far from the origin needs more than a few digits.
        value = f"{value:.4g}" if abs(value) < 10 else f"{round(value, 3):.15g}"
    text = printable(str(value))
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def with_unit(metric: str) -> str:
    """If it is one of ours."""
    return label(metric) + (f" [{UNITS[metric]}]" if metric in UNITS else "")


def _panels(rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((min(3.4 * columns + 0.6, 11.5), 2.1 * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def _values(rows: Sequence[Row], metric: str) -> Any:
    return np.array([row.metrics.get(metric) for row in rows], float)


def _keep_noise_flat(panel: Any, values: Any) -> None:
    """Or rounding errors would fill the panel, and look like an effect."""
    if np.isfinite(values).any() and np.nanmax(values) - np.nanmin(values) < 1e-4 * abs(
        middle := np.nanmean(values)
    ):
        panel.set_ylim(sorted((middle * (1 - 1e-3), middle * (1 + 1e-3))))


def metric_against_parameter(
    rows: Sequence[Row], metrics: Sequence[str], keys: Sequence[str]
) -> Figure:
    """A line joins the runs that differ in nothing else."""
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
        for panel, metric in zip(panels[:, column], metrics, strict=True):
            for name, line in lines.items() if is_grid else [("", own)]:
                ordered = sorted(line, key=lambda row: row.axes[key]) if is_numeric else line
                x, y = [place(row.axes[key]) for row in ordered], _values(ordered, metric)
                style = (
                    {"ms": 4, "lw": 1} if is_grid else {"ms": 3, "lw": 0, "alpha": 0.55, "mew": 0}
                )
                panel.plot(
                    x, y, "o-", label=label(name), rasterized=len(x) > _MOST_VECTOR_POINTS, **style
                )
            _keep_noise_flat(panel, _values(rows, metric))
            panel.set_ylabel("" if column else with_unit(metric))
        panels[-1, column].set_xlabel(label(key))
        if is_grid and len(lines) > 1:
            panels[0, column].legend(
                loc="lower left", bbox_to_anchor=(0, 1), ncols=1, frameon=False, fontsize=8
            )
    return figure


def distributions(rows: Sequence[Row], metrics: Sequence[str]) -> Figure:
    """Each with its median, and the span that holds nine runs of ten."""
    columns = min(len(metrics), 4)
    figure, panels = _panels(-(-len(metrics) // columns), columns)
    for panel, metric in zip(panels.flat, metrics, strict=False):
        values = (everything := _values(rows, metric))[np.isfinite(everything)]
        low, middle, high = np.percentile(values, (5, 50, 95))
        slack = max(abs(middle), 1.0) * 1e-3 * (np.ptp(values) <= 1e-9 * abs(middle))
        span = (values.min() - slack, values.max() + slack)
        panel.hist(
            values, bins=int(np.clip(len(values) ** 0.5 * 1.5, 5, 40)), range=span, alpha=0.8
        )
        panel.axvline(middle, color="black", lw=1)
        panel.set_title(f"median {middle:.4g}; 90 % in {low:.4g} to {high:.4g}", fontsize=8)
        panel.set(xlabel=with_unit(metric), ylabel="runs")
        panel.locator_params(axis="x", nbins=4)
    for panel in panels.flat[len(metrics) :]:
        panel.set_visible(False)
    return figure


def trajectories(trails: Sequence[tuple[Row, Any]]) -> Figure:
    """A few are named. Among more, red has not passed, and orange lacks a metric."""
    points = np.vstack([trail for _, trail in trails])
    width, height = np.ptp(points, axis=0) + 1e-9
    # A lane change is lost in a plot to scale.
    is_long = width > 8 * height
    figure = Figure((9, 3 if is_long else 5), layout="constrained")
    panel, named = figure.subplots(), set()
    for row, trail in trails:
        kind = (
            (RED, "not passed")
            if not row.has_passed
            else ("C1", "lacks a metric")
            if row.note
            else ("C0", "ok")
        )
        name = None if kind in named else kind[1]
        named.add(kind)
        color: str | None = kind[0]
        if 1 < len(trails) <= _MOST_LINES:
            varied = ", ".join(map(label, row.axes.values())) or label(row.run_id)
            color, name = None, varied + f": {kind[1]}" * (kind[1] != "ok")
        alpha = 0.9 if len(trails) < 10 else 0.45
        panel.plot(*np.transpose(trail), color=color, lw=0.9, alpha=alpha, label=name)
    panel.plot(*trails[0][1][0], "ko", ms=4, label="start")
    panel.set(xlabel="x [m]", ylabel="y [m]" + ", stretched" * bool(is_long))
    if not is_long:
        panel.set_aspect("equal", adjustable="datalim")
    elif height < 1:
        panel.set_ylim(points[:, 1].mean() + np.array([-1.0, 1.0]))
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
