"""The chosen car: its speed, steering and tires, now and lately, and its camera."""

from collections import deque
from math import degrees, hypot
from time import monotonic
from typing import Any

import numpy as np

from vdsim_ros.core.state import WHEELS, State
from vdsim_ros.scene.model import Agent
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.sensors import SensorSwitches, agent_camera
from vdsim_ros.view.panels.teleop import TeleopControls

_SAMPLES, _PLOT_S = 200, 0.25
_COLORS = ("#1c6ecd", "#e8590c", "#2b8a3e", "#9c36b5")
_CORNERS = [wheel.upper() for wheel in WHEELS]
_PLOTS = {
    "Speed and steering": ["m/s", "steer right [°]", "ay [m/s²]"],
    "Tire loads [kN]": _CORNERS,
    "Slip angles [°]": _CORNERS,
}


def _steer_right_deg(state: State) -> float:
    """The steering angle as its slider counts it. The state counts to the left."""
    return -degrees(state.steer_applied)


def _sample(time: float, state: State) -> list[float]:
    motion = [hypot(state.vx, state.vy), _steer_right_deg(state), state.ay]
    return [time, *motion, *(load / 1e3 for load in state.Fz), *map(degrees, state.slip_angle)]


class CarPanel:
    """A car's read-outs. The plots take what the page shows, ten samples a second."""

    def __init__(self, context: ViewContext, agent: Agent, teleop: TeleopControls) -> None:
        self._context, self._name, gui = context, agent.name, context.page.gui
        self._figures = gui.add_html("")
        teleop.show(agent)
        self._camera = agent_camera(context, agent)
        self._tires = gui.add_html("")
        self._samples: deque[list[float]] = deque(maxlen=_SAMPLES)
        self._next_plot, self._is_plotted = 0.0, True
        with gui.add_folder("Plots"):
            self._plots = [self._plot(title, labels) for title, labels in _PLOTS.items()]
        self._switches = SensorSwitches(context, agent)

    def _plot(self, title: str, labels: list[str]) -> Any:
        lines = [{"label": n, "stroke": _COLORS[k], "width": 1.5} for k, n in enumerate(labels)]
        series: Any = ({"label": "s"}, *lines)
        return self._context.page.gui.add_uplot(
            tuple(np.zeros((len(series), 1))),
            series,
            title=title,
            scales={"x": {"time": False}},
            height=170,
            legend={"live": False},
        )

    def update(self) -> None:
        self._switches.update()
        self._camera.update()
        time, state = self._context.fleet.time, self._context.fleet.state(self._name)
        figures = [
            (f"{3.6 * hypot(state.vx, state.vy):.0f}", "km/h"),
            (f"{html.fixed(_steer_right_deg(state), 1)}°", "steering"),
            (f"{state.throttle_applied:.0%}", "throttle"),
            (f"{state.brake_applied:.0%}", "brake"),
        ]
        self._figures.content = html.block(html.tiles(figures, 4))
        tires = [
            ("Tire", *_CORNERS),
            ("Load [N]", *(f"{load:.0f}" for load in state.Fz)),
            ("Slip ratio [%]", *(html.fixed(100 * slip, 1) for slip in state.slip_ratio)),
            ("Slip angle [°]", *(html.fixed(degrees(slip), 1) for slip in state.slip_angle)),
        ]
        self._tires.content = html.block(html.rows(tires))
        if self._samples and time < self._samples[-1][0]:
            self._samples.clear()
        if not self._samples or time > self._samples[-1][0]:
            self._samples.append(_sample(time, state))
            self._is_plotted = False
        if not self._is_plotted and monotonic() > self._next_plot:
            self._next_plot, self._is_plotted = monotonic() + _PLOT_S, True
            times, *columns = np.transpose(self._samples).copy()
            for plot, labels in zip(self._plots, _PLOTS.values(), strict=True):
                plot.data, columns = (times, *columns[: len(labels)]), columns[len(labels) :]

    def close(self) -> None:
        """The panel holds nothing but its controls."""
