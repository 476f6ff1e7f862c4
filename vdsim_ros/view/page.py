"""The open pages. What their users do is queued, so that one thread has all of the view's state."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from queue import Empty, SimpleQueue
from typing import Any

import viser

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.user_text import printable

Action = Callable[[], object]
_NOTICE_S, _ERROR_S = 5.0, 15.0
_CHOSEN_VALUE = attrgetter("target.value")


class Page:
    """The controls, which all open pages share. `client` is the page whose action is running."""

    def __init__(self, server: viser.ViserServer) -> None:
        self.server, self.gui = server, server.gui
        self.client: viser.ClientHandle | None = None
        self._actions: SimpleQueue[Action] = SimpleQueue()
        self._announcements: list[Any] = []

    @property
    def clients(self) -> list[viser.ClientHandle]:
        return list(self.server.get_clients().values())

    def later(self, action: Action, client: Any = None, control: Any = None) -> None:
        """Queues an action, from any thread."""
        self._actions.put(partial(self._run, action, client, control))

    def queued(self, action: Callable[[Any], object], read: Any = lambda event: event) -> Any:
        """A callback for viser, which ignores the changes that we make ourselves.

        The action gets what `read` takes from the event at once, before we can show another value.
        """

        # viser runs coroutines in order, and plain functions in a pool.
        async def enqueue(event: Any) -> None:
            if client := getattr(event, "client", event):
                self.later(partial(action, read(event)), client, getattr(event, "target", None))

        return enqueue

    def on_change(self, control: Any, action: Callable[[Any], object]) -> Any:
        control.on_update(self.queued(action, _CHOSEN_VALUE))
        return control

    def checkbox(self, label: str, action: Callable[[bool], object], *, on: bool = False) -> Any:
        return self.on_change(self.gui.add_checkbox(label, on), action)

    def button(self, label: str, action: Action, color: Any = None) -> Any:
        button = self.gui.add_button(label, color=color)
        button.on_click(self.queued(lambda _: action()))
        return button

    def button_row(self, label: str, actions: dict[str, Action]) -> None:
        row = self.gui.add_button_group(label, list(actions))
        row.on_click(self.queued(lambda pressed: actions[pressed](), _CHOSEN_VALUE))

    def hotkey(self, label: str, key: Any, action: Action, modifier: Any = None) -> Any:
        """Whatever has the focus, the page's script passes on the driving keys and Escape."""
        command = self.gui.add_command(label, hotkey=key, modifier=modifier)
        command.on_trigger(self.queued(lambda _: action()))
        return command

    def run_actions(self, until: float) -> None:
        """Runs the actions that come until this time, and those that are waiting then."""
        with suppress(Empty):
            while (left_s := until - time.monotonic()) > 0:
                self._actions.get(timeout=left_s)()
        for _ in range(self._actions.qsize()):
            self._actions.get()()

    def _run(self, action: Action, client: Any, control: Any) -> None:
        # An earlier action may have removed the control, as the first click of a double one does.
        if control and control._impl.removed:
            return
        self.client = client
        try:
            action()
        except (SceneError, RunError) as error:
            self.notify("That did not work", str(error), is_error=True)
        self.client = None

    def notify(self, title: str, body: str, *, is_error: bool = False) -> None:
        """Tells the user who acted, or else all users."""
        color: Any = "red" if is_error else "green"
        seconds = _ERROR_S if is_error else _NOTICE_S
        for client in [self.client] if self.client else self.clients:
            client.add_notification(title, _one_line(body), color=color, auto_close_seconds=seconds)

    def announce(self, title: str, body: str, color: Any, seconds: float | None = None) -> None:
        """Tells all, in place of the last announcement. Without a time, it stays until closed."""
        for announcement in self._announcements:
            announcement.remove()
        self._announcements = [
            client.add_notification(title, _one_line(body), color=color, auto_close_seconds=seconds)
            for client in self.clients
        ]

    def confirm(self, question: str, yes: str, action: Action) -> None:
        """Runs the action if the user who acted agrees."""
        assert self.client
        gui = self.client.gui

        def agree(_: object) -> None:
            dialog.close()
            action()

        with gui.add_modal(printable(question)) as dialog:
            gui.add_button(yes, color="red").on_click(self.queued(agree))
            gui.add_button("Cancel").on_click(self.queued(lambda _: dialog.close()))


def _one_line(words: str) -> str:
    return printable(" ".join(words.split()))
