"""The chosen agent, of a model that has no panel of its own: its motion and its sensors."""

from math import degrees, hypot

from vdsim_ros.scene.model import Agent
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.sensors import SensorSwitches, agent_camera
from vdsim_ros.view.panels.teleop import TeleopControls


class AgentPanel:
    """The read-outs that every agent's state has."""

    def __init__(self, context: ViewContext, agent: Agent, teleop: TeleopControls) -> None:
        self._context, self._name = context, agent.name
        self._figures = context.page.gui.add_html("")
        teleop.show(agent)
        self._parts = (SensorSwitches(context, agent), agent_camera(context, agent))

    def update(self) -> None:
        for part in self._parts:
            part.update()
        state = self._context.fleet.state(self._name)
        figures = [
            (html.fixed(hypot(state.vx, state.vy), 2), "speed [m/s]"),
            (html.fixed(degrees(state.yaw_rate), 0), "turns left [°/s]"),
        ]
        self._figures.content = html.block(html.tiles(figures, 2))

    def close(self) -> None:
        """The panel holds nothing but its controls."""
