"""The picture of a comparison. Needs matplotlib."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from vdsim_ros.batch.analysis.compare import Entrant
from vdsim_ros.batch.analysis.plots import label, styled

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


def comparison_png(cars: Sequence[Entrant]) -> bytes:
    """The yaw rates over each other, and bars below them."""
    names, colors = [label(car.name) for car in cars], [f"C{k}" for k in range(len(cars))]
    overlays = [name for name in _OVERLAYS if name in cars[0].yaw_rates]
    bars = [key for key in _BARS if key in cars[0].cells]
    heights = [3.4] * bool(overlays) + [0.9 + 0.3 * len(cars)]
    with styled():
        figure = Figure((11, sum(heights)), layout="constrained")
        halves = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
        if overlays:
            for panel, name in zip(
                halves[0].subplots(1, len(overlays), squeeze=False)[0], overlays, strict=True
            ):
                lines = [panel.plot(*car.yaw_rates[name], lw=1.4)[0] for car in cars]
                title, span = _OVERLAYS[name]
                panel.set(title=title, xlim=span, xlabel="time [s]", ylabel="yaw rate [rad/s]")
            panel.legend(lines, names, frameon=False)
        panels = halves[-1].subplots(1, len(bars), sharey=True, squeeze=False)[0]
        for panel, key in zip(panels, bars, strict=True):
            values = [car.cells[key] for car in cars]
            drawn = panel.barh(
                range(len(cars)), [v or 0 for v in values], color=colors, tick_label=names
            )
            panel.bar_label(drawn, ["none" if v is None else f"{v:.3g}" for v in values], padding=3)
            panel.set_title(_BARS[key], fontsize=9)
            panel.margins(x=0.2)
            panel.grid(visible=False, axis="y")
        panels[0].invert_yaxis()
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
