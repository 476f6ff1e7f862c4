"""Teleoperation: the sliders and keys with which a user drives the chosen agent."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from math import degrees, inf, radians
from typing import Any

from vdsim_ros.core.commands import FAILSAFE_COMMAND, Command, TwistCommand
from vdsim_ros.core.errors import RunError
from vdsim_ros.messages.template import stamped
from vdsim_ros.messages.types import TWIST_TYPES, VEHICLE_COMMAND_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.ros_client import Publisher

_GEARS = {"Drive": 1, "Neutral": 0, "Reverse": -1}
# viser's camera has W, A, S, D, Q, E and the arrows.
_KEYS = {
    "I": "Faster",
    "K": "Slower",
    "J": "Steer left",
    "L": "Steer right",
    "R": "Reverse or drive",
    "O": "Stop",
}
_HELP = "Use the sliders, or the keys: I faster, K slower, J left, L right, O to stop"
_CENTRED = (0.0, 0.0, "Drive")
# The share of a slider's range for each press of a key.
_NOTCH = 0.1
# A reset from this page shows in the clock within this time.
_OWN_RESET_S = 3.0
_PERIOD_S = 0.02
# The last command is repeated, since the topics are best effort.
_LAST_REPEATS = 3


class _CommandSender(threading.Thread):
    """Repeats the command, so that a busy view does not brake the car.

    It falls silent when its page closes. In a scene without a failsafe, it brakes first.
    """

    def __init__(self, context: ViewContext, agent: Agent) -> None:
        super().__init__(daemon=True)
        self._view, self.client = context, context.page.client
        profile, timeout_s = agent.profile, context.live.scene.timing.cmd_timeout
        self._has_failsafe = not profile.holds_commands if timeout_s is None else timeout_s > 0
        self._is_bare = profile.cmd_vel == "twist"
        twist = TWIST_TYPES["twist" if self._is_bare else "stamped"]
        has_pedals = _command_of(agent) is Command
        leaf, kind = ("cmd", VEHICLE_COMMAND_TYPE) if has_pedals else ("cmd_vel", twist)
        self._publisher = Publisher(context.ros, topic_name(agent, leaf), kind)
        self._last = FAILSAFE_COMMAND if has_pedals else TwistCommand(0.0, 0.0)
        self.command: Command | TwistCommand = self._last
        self._ended = threading.Event()
        self.start()

    def run(self) -> None:
        while not self._ended.wait(_PERIOD_S) and self.client in self._view.page.clients:
            self._publisher.send(**self._fields(self.command))
        for _ in range(0 if self._has_failsafe else _LAST_REPEATS):
            self._publisher.send(**self._fields(self._last))
            time.sleep(_PERIOD_S)

    def end(self) -> None:
        self._ended.set()
        self.join()
        self._publisher.close()

    def _fields(self, command: Command | TwistCommand) -> dict[str, Any]:
        header = stamped("", self._view.fleet.stamp_ns or 0)
        if isinstance(command, Command):
            return {"header": header, **asdict(command)}
        twist = {"linear": (command.linear, 0.0, 0.0), "angular": (0.0, 0.0, command.angular)}
        return twist if self._is_bare else {"header": header, "twist": twist}


class TeleopControls:
    """The first input takes the agent over. Sliders hold, and right is to the right.

    It outlives the agent's panel, so that no key is lost, and an edit does not end the drive.
    """

    def __init__(self, context: ViewContext) -> None:
        self._context, page = context, context.page
        self._agent: Agent | None = None
        self._sender: _CommandSender | None = None
        self._time, self._reset_at = 0.0, -inf
        self._keys = [page.hotkey(_KEYS[key], key, partial(self._press, key)) for key in _KEYS]
        self._keys.append(page.hotkey("Stop, if it is driven", "O", self._stop_if_driven, "shift"))
        context.draft.around_reset = self._around_reset

    @property
    def is_driving(self) -> bool:
        return self._sender is not None

    def follow(self, agent: Agent | None) -> None:
        """Takes the chosen agent. One that still takes the same commands is driven on."""
        if not (agent and self._agent and _interface(agent) == _interface(self._agent)):
            self._release()
            self._agent = None

    def show(self, agent: Agent) -> None:
        """Adds the controls to the panel that is being built."""
        page, gui = self._context.page, self._context.page.gui
        if agent.internal:
            gui.add_html(html.note("It drives itself. To drive it, make it external under Edit."))
            return
        if not (command := _command_of(agent)):
            return
        held, self._agent, self._has_pedals = self._held(), agent, command is Command
        self._switch = page.checkbox("Drive it", self._switched, on=self.is_driving)
        ahead, turn = agent.model.manual_limits(self._context.live.scene)
        turn_deg = round(degrees(turn))
        if self._has_pedals:
            ranges = [("Brake, throttle", ahead, 0.01), ("Steer [°]", turn_deg, 0.5)]
        else:
            ranges = [("Speed [m/s]", round(ahead, 2), 0.01), ("Turn [°/s]", turn_deg, 1.0)]
        sliders = [
            gui.add_slider(label, -most, most, step, 0.0, marks=(0.0,))
            for label, most, step in ranges
        ]
        gear = gui.add_dropdown("Gear", list(_GEARS), visible=self._has_pedals)
        self._ahead, self._right, self._gear = (
            page.on_change(control, lambda _: self._take_over()) for control in (*sliders, gear)
        )
        gui.add_html(html.note(_HELP + (", R for reverse and back." if self._has_pedals else ".")))
        self._hold(*held)

    def update(self) -> None:
        if self._sender and not self._sender.is_alive():
            self._release()
        is_own_reset = time.monotonic() - self._reset_at < _OWN_RESET_S
        if self._context.fleet.stamp_ns is not None:
            if self._context.fleet.time < self._time and not is_own_reset:
                self._hold(*_CENTRED)
            self._time = self._context.fleet.time

    def close(self) -> None:
        self.follow(None)
        while self._keys:
            self._keys.pop().remove()

    def _press(self, key: str) -> None:
        if self._agent:
            self._hold(*self._after(key))
            self._take_over()

    def _stop_if_driven(self) -> None:
        if self._sender:
            self._hold(*self._after("O"))

    def _after(self, key: str) -> tuple[float, float, str]:
        """The controls' values after a press of this key."""
        ahead, right, gear = self._held()
        match key:
            case "I":
                # A car's brake is let go at once.
                ahead = (max(ahead, 0.0) if self._has_pedals else ahead) + _NOTCH * self._ahead.max
            case "K":
                ahead -= _NOTCH * self._ahead.max
            case "J":
                right -= _NOTCH * self._right.max
            case "L":
                right += _NOTCH * self._right.max
            case "R" if self._has_pedals:
                # The throttle is lifted, so that the car does not leap the other way.
                ahead, gear = min(ahead, 0.0), "Drive" if gear == "Reverse" else "Reverse"
            case "O":
                ahead, right = -1.0 if self._has_pedals else 0.0, 0.0
        return round(ahead, 6), round(right, 6), gear

    @contextmanager
    def _around_reset(self) -> Iterator[None]:
        """The new run gets none of the old command, and a run that goes on keeps it."""
        held, self._reset_at = self._held(), time.monotonic()
        self._hold(*_CENTRED)
        try:
            yield
        except RunError:
            self._reset_at = -inf
            self._hold(*held)
            raise

    def _held(self) -> tuple[float, float, str]:
        return (self._ahead.value, self._right.value, self._gear.value) if self._agent else _CENTRED

    def _hold(self, ahead: float, right: float, gear: str) -> None:
        if self._agent:
            self._ahead.value = _in_range(ahead, self._ahead)
            self._right.value, self._gear.value = _in_range(right, self._right), gear
            self._send()

    def _switched(self, is_on: bool) -> None:
        if is_on:
            self._take_over()
        else:
            self._release()

    def _take_over(self) -> None:
        """Drives the agent from the page that has just acted."""
        assert self._agent
        if self._sender and self._sender.client is not self._context.page.client:
            self._sender.end()
            self._sender = None
        self._sender = self._sender or _CommandSender(self._context, self._agent)
        self._switch.value = True
        self._send()

    def _send(self) -> None:
        if self._sender:
            # A slider's box passes on whatever is typed.
            ahead, right = (_in_range(s.value, s) for s in (self._ahead, self._right))
            left, gear = -radians(right), _GEARS[self._gear.value]
            pedals = Command(left, max(ahead, 0.0), max(-ahead, 0.0), gear)
            self._sender.command = pedals if self._has_pedals else TwistCommand(ahead, left)

    def _release(self) -> None:
        if self._sender:
            self._sender.end()
            self._sender, self._switch.value = None, False
            self._ahead.value = self._right.value = 0.0


def _command_of(agent: Agent) -> type | None:
    """The first of the agent's classes of command that the sliders can give."""
    return next((kind for kind in agent.model.commands if kind in (Command, TwistCommand)), None)


def _interface(agent: Agent) -> tuple[object, ...]:
    return agent.name, agent.internal, agent.ros, _command_of(agent)


def _in_range(value: float, slider: Any) -> float:
    return float(min(max(value, slider.min), slider.max))
