"""A cache for what is worked out for each agent, so that a spawn need not redo it for all."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class Memo:
    """Knows its subjects by identity. Each `with` block drops what that block did not ask for."""

    def __init__(self) -> None:
        # Each value comes with its subject, whose id() so stays its own.
        self._asked: dict[Hashable, tuple[object, Any]] = {}
        self._older: dict[Hashable, tuple[object, Any]] = {}

    def __enter__(self) -> None:
        self._older, self._asked = self._asked, {}

    def __exit__(self, *_error: object) -> None:
        self._older = {}

    def __call__(self, make: Callable[..., _Value], subject: object, *more: Hashable) -> _Value:
        """What `make(subject, *more)` gives."""
        key = (make, id(subject), more)
        entry = self._older.get(key) or self._asked.get(key) or (subject, make(subject, *more))
        self._asked[key] = entry
        value: _Value = entry[1]
        return value
