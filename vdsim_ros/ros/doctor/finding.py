"""What the doctor has to say."""

from collections.abc import Iterable
from typing import NamedTuple

_MOST_NAMED = 6


class Finding(NamedTuple):
    """A problem and its cure. `kind` is a stable word for programs."""

    kind: str
    problem: str
    cure: str


def listed(names: Iterable[str]) -> str:
    """The names in words: each once, and not too many."""
    distinct = sorted(set(names))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
