"""The errors that reach users as a message, never as a traceback."""

import difflib
from collections.abc import Iterable
from itertools import islice

_MOST_COMPARED, _LONGEST_WORD = 200, 100


class SceneError(ValueError):
    """Bad input. Reads as `file:line: agent: key: problem`, less the parts that do not apply."""

    def __init__(self, problem: str, place: str = "", agent: str = "", key: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.place = place
        self.agent = agent
        self.key = key

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.place, self.agent, self.key, self.problem)))


class UnknownKeyError(SceneError):
    """A name that is misspelt, whatever its value."""


class PlacementError(SceneError):
    """There is no room where something is to be put."""


class UnreachableError(SceneError):
    """An arm cannot take a pose."""


class RunError(RuntimeError):
    """The input was good, but the run cannot start or go on."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """`; did you mean 'x'?` for the known word nearest to this one, or nothing."""
    by_lower_case = {name.lower(): name for name in islice(known, _MOST_COMPARED)}
    nearest = difflib.get_close_matches(word.lower()[:_LONGEST_WORD], by_lower_case, n=1)
    return f"; did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def missing_extra(feature: str, package: str, extra: str) -> str:
    """The message that tells what to install for a feature."""
    cure = f"`pip install '.[{extra}]'` in vdsim_ros's source folder, or `make deps` in a workspace"
    return f"{feature} needs the package {package}; run {cure}"
