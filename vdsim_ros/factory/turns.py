"""Who goes first where several streams of cargo meet."""

from dataclasses import dataclass, field


@dataclass
class Turns:
    """By place, the lowest number of an order that has asked for it: now, and one decision ago.

    Only those ask that wait for nothing but that place, so one that cannot go holds up no other.
    """

    _now: dict[str, int] = field(default_factory=dict)
    _before: dict[str, int] = field(default_factory=dict)

    def begin_decision(self) -> None:
        self._before, self._now = self._now, {}

    def ask(self, place: str, number: int) -> None:
        self._now[place] = min(number, self._now.get(place, number))

    def is_first(self, place: str, number: int) -> bool:
        """Whether no older order waits for the place."""
        return all(number <= asked.get(place, number) for asked in (self._now, self._before))
