"""The controls with which a user drives the chosen agent."""

from functools import partial
from math import degrees, radians
from typing import Any

from vdsim_ros.core.commands import Command, TwistCommand
from vdsim_ros.scene.drive import drive_limits
from vdsim_ros.scene.model import Agent
from vdsim_ros.view.desk import Desk
from vdsim_ros.view.driving import Driver
from vdsim_ros.view.panels import html

_GEARS = {"Drive": 1, "Neutral": 0, "Reverse": -1}
# viser's camera has W, A, S, D and the arrows.
_KEYS = {
    "I": ("Faster", 0.1, 0),
    "K": ("Slower", -0.1, 0),
    "J": ("Steer left", 0, -0.1),
    "L": ("Steer right", 0, 0.1),
}
_HELP = "Use the sliders, or the keys: I faster, K slower, J left, L right, O to stop."
_AMR_TURN_RAD_S = 1.5


class ManualControls:
    """The first touch takes the agent over. Sliders hold, and right is to the right."""

    def __init__(self, desk: Desk, agent: Agent) -> None:
        self._desk, self._agent, page, gui = desk, agent, desk.page, desk.page.gui
        self._driver: Driver | None = None
        self._keys: list[Any] = []
        if agent.internal:
            gui.add_html(html.note("It drives itself. To drive it, make it external under Edit."))
            return
        self._switch = page.on_change(
            gui.add_checkbox("Drive it", initial_value=False), self._switched
        )
        if amr := agent.amr:
            ahead = (
                "Speed [m/s]",
                round(drive_limits(amr, desk.scene.ground.mu).top_speed, 2),
                0.01,
            )
            aside = ("Turn [°/s]", round(degrees(_AMR_TURN_RAD_S)), 1.0)
        else:
            ahead = ("Brake, throttle", 1.0, 0.01)
            aside = ("Steer [°]", round(degrees(agent.vehicle.params.max_steer_angle_wheel)), 0.5)
        self._ahead, self._aside = (
            page.on_change(
                gui.add_slider(label, -most, most, step, 0.0, marks=(0.0,)), self._touched
            )
            for label, most, step in (ahead, aside)
        )
        self._gear = page.on_change(
            gui.add_dropdown("Gear", list(_GEARS), visible=not agent.amr), self._touched
        )
        gui.add_html(html.note(_HELP))
        actions = {
            key: (label, partial(self._nudge, *shares)) for key, (label, *shares) in _KEYS.items()
        }
        for key, (label, action) in (actions | {"O": ("Stop", self._stop)}).items():
            self._keys.append(gui.add_command(label, hotkey=key))  # type: ignore[arg-type]
            self._keys[-1].on_trigger(page.queued(lambda _, action=action: action()))  # type: ignore[misc]

    def update(self) -> None:
        if self._driver and not self._driver.is_driving:
            self._release()

    def close(self) -> None:
        self._release()
        while self._keys:
            self._keys.pop().remove()

    def _switched(self, is_on: bool) -> None:
        if is_on:
            self._touched()
        else:
            self._release()

    def _nudge(self, ahead: float, aside: float) -> None:
        for slider, share in ((self._ahead, ahead), (self._aside, aside)):
            slider.value = round(
                min(max(slider.value + share * slider.max, slider.min), slider.max), 6
            )
        self._touched()

    def _stop(self) -> None:
        self._ahead.value, self._aside.value = 0.0 if self._agent.amr else -1.0, 0.0
        self._touched()

    def _touched(self, _value: object = None) -> None:
        desk, ahead, left = self._desk, self._ahead.value, -radians(self._aside.value)
        command = (
            TwistCommand(ahead, left)
            if self._agent.amr
            else Command(left, max(ahead, 0.0), max(-ahead, 0.0), _GEARS[self._gear.value])
        )
        if self._driver and not self._driver.belongs_to(desk.page.client):
            self._driver.end()
            self._driver = None
        self._driver = self._driver or Driver(desk, self._agent)
        self._driver.command, self._switch.value = command, True

    def _release(self) -> None:
        if self._driver:
            self._driver.end()
            self._driver, self._switch.value = None, False
            self._ahead.value = self._aside.value = 0.0
