"""The open pages. What their users do is queued, so that one thread has all of the view's state."""

from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import viser

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.user_text import printable

_NOTICE_S, _PROBLEM_S = 5.0, 15.0


class Page:
    """All pages show the same controls."""

    def __init__(self, server: viser.ViserServer) -> None:
        self.server, self.gui = server, server.gui
        self._actions: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._announced: list[Any] = []
        # Of the action that is running.
        self.client: viser.ClientHandle | None = None

    @property
    def clients(self) -> list[viser.ClientHandle]:
        return list(self.server.get_clients().values())

    def later(self, action: Callable[[], object]) -> None:
        """From any thread."""
        self._actions.put(action)

    def queued(self, action: Callable[[Any], object]) -> Callable[[Any], Any]:
        """A callback for viser, which ignores the changes that we make ourselves."""

        # viser runs coroutines in order, and plain functions in a pool.
        async def enqueue(event: Any) -> None:
            if client := getattr(event, "client", event):
                self.later(
                    partial(self._run_for, client, getattr(event, "target", None), action, event)
                )

        return enqueue

    def button(self, label: str, action: Callable[[], object], **options: Any) -> Any:
        button = self.gui.add_button(label, **options)
        button.on_click(self.queued(lambda _: action()))
        return button

    def buttons(self, label: str, actions: dict[str, Callable[[], object]]) -> Any:
        """In one row."""
        row = self.gui.add_button_group(label, list(actions))
        self.on_change(row, lambda choice: actions[choice]())
        return row

    def key(self, label: str, key: Any, action: Callable[[], object], modifier: Any = None) -> Any:
        """Whatever has the focus, the page's script passes on the driving keys and Escape."""
        command = self.gui.add_command(label, hotkey=key, modifier=modifier)
        command.on_trigger(self.queued(lambda _: action()))
        return command

    def on_change(self, handle: Any, action: Callable[[Any], object]) -> Any:
        """The action gets the value that the user chose, even if we have since shown another."""

        async def enqueue(event: Any) -> None:
            if event.client:
                self.later(partial(self._run_for, event.client, handle, action, handle.value))

        (handle.on_click if isinstance(handle, viser.GuiButtonGroupHandle) else handle.on_update)(
            enqueue
        )
        return handle

    def run_actions(self, patience_s: float) -> None:
        """Waits this long for one."""
        try:
            action = self._actions.get(timeout=max(patience_s, 0.0))
        except Empty:
            return
        for left in range(self._actions.qsize(), -1, -1):
            try:
                action()
            except (SceneError, RunError) as error:
                self.tell("That did not work", str(error), is_problem=True)
            self.client = None
            if left:
                action = self._actions.get()

    def tell(self, title: str, body: str, *, is_problem: bool = False) -> None:
        """To the user who acted, or else to all."""
        for client in [self.client] if self.client else self.clients:
            client.add_notification(
                title,
                _one_line(body),
                color="red" if is_problem else "green",
                auto_close_seconds=_PROBLEM_S if is_problem else _NOTICE_S,
            )

    def announce(self, title: str, body: str, color: Any, seconds: float | None = None) -> None:
        """To all, in place of the last announcement. Without a time, it stays until closed."""
        while self._announced:
            self._announced.pop().remove()
        self._announced = [
            client.add_notification(title, _one_line(body), color=color, auto_close_seconds=seconds)
            for client in self.clients
        ]

    def ask(self, question: str, yes: str, action: Callable[[], object]) -> None:
        """Only the user who acted sees it."""
        assert self.client
        gui = self.client.gui

        def answer(agrees: bool) -> None:
            if dialogs:
                dialogs.pop().close()
                if agrees:
                    action()

        with gui.add_modal(printable(question)) as dialog:
            gui.add_button(yes, color="red").on_click(self.queued(lambda _: answer(agrees=True)))
            gui.add_button("Cancel").on_click(self.queued(lambda _: answer(agrees=False)))
        # A double click must not answer twice.
        dialogs = [dialog]

    def _run_for(
        self, client: Any, control: Any, action: Callable[[Any], object], value: Any
    ) -> None:
        # An action before it in the queue may have replaced its panel.
        if not (control and control._impl.removed):
            self.client = client
            action(value)


def _one_line(words: str) -> str:
    return printable(" ".join(words.split()))
