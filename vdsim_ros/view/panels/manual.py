"""The controls with which a user drives the chosen agent."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import degrees, inf, radians
from typing import Any

from vdsim_ros.core.commands import Command, TwistCommand
from vdsim_ros.core.errors import RunError
from vdsim_ros.scene.agents.drive import drive_limits
from vdsim_ros.scene.model import Agent
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.driving import Driver
from vdsim_ros.view.panels import html

_GEARS = {"Drive": 1, "Neutral": 0, "Reverse": -1}
_HELP = "Use the sliders, or the keys: I faster, K slower, J left, L right, O to stop"
_CENTRED = (0.0, 0.0, "Drive")
_AMR_TURN_RAD_S = 1.5
# Of a slider's range, for each press of a key.
_NOTCH = 0.1
# A reset from this page shows in the clock within this time.
_OWN_RESET_S = 3.0


class ManualControls:
    """The first touch takes the agent over. Sliders hold, and right is to the right.

    It outlives the agent's panel, so that no key is lost, and an edit does not end the drive.
    """

    def __init__(self, context: ViewContext) -> None:
        self._context, page = context, context.page
        self._agent: Agent | None = None
        self._driver: Driver | None = None
        self._ahead: Any = None
        self._aside: Any = None
        self._gear: Any = None
        self._switch: Any = None
        self._time, self._reset_at = 0.0, -inf
        # viser's camera has W, A, S, D, Q, E and the arrows.
        actions: list[tuple[str, str, Callable[[], None]]] = [
            ("Faster", "I", self._faster),
            ("Slower", "K", partial(self._nudge, -_NOTCH, 0)),
            ("Steer left", "J", partial(self._nudge, 0, -_NOTCH)),
            ("Steer right", "L", partial(self._nudge, 0, _NOTCH)),
            ("Reverse or drive", "R", self._reverse),
            ("Stop", "O", self._stop),
        ]
        self._keys = [
            page.key(label, key, partial(self._pressed, action)) for label, key, action in actions
        ]
        self._keys.append(page.key("Stop, if it is driven", "O", self._stop_if_driven, "shift"))
        context.draft.around_reset = self._around_reset

    @property
    def is_driving(self) -> bool:
        return self._driver is not None

    def follow(self, agent: Agent | None) -> None:
        """The chosen agent. One that still takes the same commands is driven on."""
        if not (agent and self._agent and _interface(agent) == _interface(self._agent)):
            self._release()
            self._agent = None

    def show(self, agent: Agent) -> None:
        """In the panel that is being built."""
        page, gui = self._context.page, self._context.page.gui
        if agent.internal:
            gui.add_html(html.note("It drives itself. To drive it, make it external under Edit."))
            return
        held, self._agent = self._held(), agent
        self._switch = page.on_change(
            gui.add_checkbox("Drive it", initial_value=self.is_driving), self._switched
        )
        self._ahead, self._aside = (
            page.on_change(
                gui.add_slider(label, -most, most, step, _within(value, most), marks=(0.0,)),
                self._touched,
            )
            for (label, most, step), value in zip(self._ranges(agent), held[:2], strict=True)
        )
        self._gear = page.on_change(
            gui.add_dropdown("Gear", list(_GEARS), initial_value=held[2], visible=not agent.amr),
            self._touched,
        )
        gui.add_html(html.note(_HELP + ("." if agent.amr else ", R for reverse and back.")))
        self._send()

    def update(self) -> None:
        if self._driver and not self._driver.is_driving:
            self._release()
        is_own = time.monotonic() - self._reset_at < _OWN_RESET_S
        if self._context.fleet.stamp_ns is not None:
            if self._context.fleet.time < self._time and not is_own:
                self._hold(_CENTRED)
            self._time = self._context.fleet.time

    def close(self) -> None:
        self.follow(None)
        while self._keys:
            self._keys.pop().remove()

    def _ranges(self, agent: Agent) -> list[tuple[str, float, float]]:
        """Each slider's label, its end and its step."""
        if amr := agent.amr:
            top_speed = drive_limits(amr, self._context.scene.ground.mu).top_speed
            turn = round(degrees(_AMR_TURN_RAD_S))
            return [("Speed [m/s]", round(top_speed, 2), 0.01), ("Turn [°/s]", turn, 1.0)]
        steer = round(degrees(agent.vehicle.params.max_steer_angle_wheel))
        return [("Brake, throttle", 1.0, 0.01), ("Steer [°]", steer, 0.5)]

    def _pressed(self, action: Callable[[], None]) -> None:
        if self._agent:
            action()
            self._touched()

    def _switched(self, is_on: bool) -> None:
        if is_on:
            self._touched()
        else:
            self._release()

    def _nudge(self, ahead: float, aside: float) -> None:
        for slider, share in ((self._ahead, ahead), (self._aside, aside)):
            slider.value = round(_within(slider.value + share * slider.max, slider.max), 6)

    def _faster(self) -> None:
        """A car's brake is let go at once."""
        if self._agent and not self._agent.amr:
            self._ahead.value = max(self._ahead.value, 0.0)
        self._nudge(_NOTCH, 0)

    def _reverse(self) -> None:
        """The throttle is lifted, so that the car does not leap the other way."""
        if self._agent and not self._agent.amr:
            self._gear.value = "Drive" if self._gear.value == "Reverse" else "Reverse"
            self._ahead.value = min(self._ahead.value, 0.0)

    def _stop(self) -> None:
        self._ahead.value = 0.0 if self._agent and self._agent.amr else -1.0
        self._aside.value = 0.0

    def _stop_if_driven(self) -> None:
        if self._driver:
            self._stop()
            self._send()

    @contextmanager
    def _around_reset(self) -> Iterator[None]:
        """The new run gets none of the old command, and a run that goes on keeps it."""
        held, self._reset_at = self._held(), time.monotonic()
        self._hold(_CENTRED)
        try:
            yield
        except RunError:
            self._reset_at = -inf
            self._hold(held)
            raise

    def _held(self) -> tuple[float, float, str]:
        return (self._ahead.value, self._aside.value, self._gear.value) if self._agent else _CENTRED

    def _hold(self, values: tuple[float, float, str]) -> None:
        if self._agent:
            self._ahead.value, self._aside.value, self._gear.value = values
            self._send()

    def _touched(self, _value: object = None) -> None:
        assert self._agent
        if self._driver and not self._driver.belongs_to(self._context.page.client):
            self._driver.end()
            self._driver = None
        self._driver = self._driver or Driver(self._context, self._agent)
        self._switch.value = True
        self._send()

    def _send(self) -> None:
        if self._driver and self._agent:
            # A slider's box passes on whatever is typed.
            ahead, right = (_within(s.value, s.max) for s in (self._ahead, self._aside))
            left, gear = -radians(right), _GEARS[self._gear.value]
            self._driver.command = (
                TwistCommand(ahead, left)
                if self._agent.amr
                else Command(left, max(ahead, 0.0), max(-ahead, 0.0), gear)
            )

    def _release(self) -> None:
        if self._driver:
            self._driver.end()
            self._driver, self._switch.value = None, False
            self._ahead.value = self._aside.value = 0.0


def _interface(agent: Agent) -> tuple[object, ...]:
    return agent.name, agent.internal, agent.ros, bool(agent.amr)


def _within(value: float, most: float) -> float:
    return float(min(max(value, -most), most))
