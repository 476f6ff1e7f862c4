"""A value that remembers where it was written, so that any error can point at it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from vdsim_ros.core.errors import SceneError, UnknownKeyError, suggestion
from vdsim_ros.core.limits import MAX_DEPTH, MAX_LIST, MAX_LISTED_IN_ALL, MAX_VALUES
from vdsim_ros.formats.detection import unread_by_name

_KEY_END = 80
# With any key that starts with OWN_PREFIX, these are the user's own in every map.
REMARKS, OWN_PREFIX = ("notes", "description", "comment", "author"), "x-"
# How like a known key another program's key may be, before it counts as a typo of it.
_TYPO_LIKENESS = 0.8


def is_remark(name: str) -> bool:
    """Whether a key is one that users may put anywhere, and that nothing reads."""
    return name in REMARKS or name.startswith(OWN_PREFIX)


@dataclass(frozen=True)
class SourceValue:
    """A scalar, a list of entries or a map of entries."""

    value: Any
    key: str = ""  # its dotted key, from the top of the file
    file: Path | None = None
    line: int = 0
    text: str = ""  # a scalar as it was spelt
    span: tuple[int, int] = (0, 0)  # a scalar's place, in the file's characters
    holds_anchor: bool = False  # a YAML anchor is defined under its key, at any depth
    is_foreign: bool = False  # another program wrote it, and may have keys of its own

    @property
    def is_map(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    @property
    def is_scalar(self) -> bool:
        return not (self.is_map or self.is_list or self.value is None)

    @property
    def is_override(self) -> bool:
        return "overrides." in self.key

    def leaves(self) -> Iterator["SourceValue"]:
        """The entries under nested maps."""
        for child in self.items().values() if self.is_map else ():
            yield from child.leaves() if child.is_map else [child]

    def get(self, key: str) -> "SourceValue | None":
        """The map's entry under this key, unless it is absent or null."""
        child: SourceValue | None = self.value.get(key) if self.is_map else None
        return None if child is None or child.value is None else child

    def items(self) -> dict[str, "SourceValue"]:
        """The entries of a map that are not null."""
        if not self.is_map:
            raise self.error(f"expected a map, found {self.describe()}")
        return {key: child for key, child in self.value.items() if child.value is not None}

    def elements(self, most: int = 0) -> list["SourceValue"]:
        """The entries of a list, which may have a limit of its own."""
        if not self.is_list:
            raise self.error(f"expected a list, found {self.describe()}")
        if most and len(self.value) > most:
            raise self.error(f"expected at most {most:,}, found {len(self.value):,}")
        return list(self.value)

    def holding(self, value: Any) -> "SourceValue":
        """Another value at the same place."""
        return replace(self, value=value, text=value if isinstance(value, str) else self.text)

    def as_foreign(self) -> "SourceValue":
        """A copy in which this map and those in it are another program's."""
        inner = {k: v.as_foreign() for k, v in self.value.items()} if self.is_map else self.value
        return replace(self, value=inner, is_foreign=True)

    def without_remarks(self) -> "SourceValue":
        """A copy without the user's own keys, for a map that has no list of known keys."""
        if not self.is_map:
            return self
        return self.holding({k: v for k, v in self.value.items() if not is_remark(k)})

    def plain(self) -> Any:
        if self.is_map:
            return {key: child.plain() for key, child in self.value.items()}
        return [child.plain() for child in self.value] if self.is_list else self.value

    def describe(self) -> str:
        if self.is_scalar:
            return repr(self.text if len(self.text) <= 60 else self.text[:57] + "...")
        if self.is_list:
            return f"a list of {len(self.value)}"
        return "a map" if self.is_map else "nothing"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else str(self.file or "")

    def error(self, problem: str) -> SceneError:
        return SceneError(problem, self.place, key=self.key)

    def unknown(self, problem: str) -> UnknownKeyError:
        return UnknownKeyError(problem, self.place, key=self.key)

    def at(self, dotted_key: str) -> "SourceValue | None":
        """The entry under a key of nested maps, if it was written."""
        first, _, rest = dotted_key.partition(".")
        child = self.get(first)
        return child.at(rest) if child and rest else child

    def error_at(self, dotted_key: str, problem: str) -> SceneError:
        """An error at a key of this map, or at the map if the key was not written."""
        absent = replace(self, key=child_key(self.key, dotted_key))
        return (self.at(dotted_key) or absent).error(problem)


def child_key(parent: str, name: str) -> str:
    """The dotted key of a map's entry."""
    key = f"{parent}.{name}" if parent else name
    # Every entry below holds a copy.
    return key if len(key) <= 2 * _KEY_END else f"{key[:_KEY_END]}…{key[-_KEY_END:]}"


def source_value_of(value: Any, key: str = "") -> SourceValue:
    """Wraps a scene that was built in Python."""
    _size(value, key, 0, {})
    return _wrapped(value, key)


def _size(given: Any, key: str, depth: int, known: dict[tuple[int, int], tuple[Any, int]]) -> int:
    """Refuses too much before anything is built. What is shared is walked once for each depth."""
    if depth > MAX_DEPTH:
        raise SceneError(f"nested deeper than {MAX_DEPTH} levels", key=key)
    if (id(given), depth) in known:
        return known[id(given), depth][1]
    value = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(value, Mapping | list | tuple):
        return 1
    if len(value) > MAX_LIST:
        raise SceneError(f"expected at most {MAX_LIST:,} entries, found {len(value):,}", key=key)
    size, is_map = 1, isinstance(value, Mapping)
    for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        child = child_key(key, str(name)) if is_map else f"{key}[{name}]"
        if (size := size + _size(item, child, depth + 1, known)) > MAX_VALUES:
            raise SceneError(f"with this, the scene passes {MAX_VALUES:,} values", key=child)
    # Holding the object keeps its id from being reused.
    known[id(given), depth] = given, size
    return size


def _wrapped(value: Any, key: str) -> SourceValue:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        items = {str(k): _wrapped(item, child_key(key, str(k))) for k, item in value.items()}
        return SourceValue(items, key)
    if isinstance(value, list | tuple):
        return SourceValue([_wrapped(item, f"{key}[{i}]") for i, item in enumerate(value)], key)
    if isinstance(value, PathLike):
        value = fspath(value)
    if not isinstance(value, str | int | float | None):
        raise SceneError(f"expected text, a number, a list or a map, found {value!r}", key=key)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return SourceValue(value, key, text=text)


class Unused(NamedTuple):
    """A known key that has no effect. `agent` is empty for a key of the scene."""

    key: str
    place: str
    reason: str
    agent: str


@dataclass
class Report:
    """Collects the warnings of one load."""

    # Whether an unknown key is an error in another program's file too.
    strict: bool = False
    # A campaign's file, in which every key is meant to act.
    strict_file: Path | None = None
    # Whether the view has edited the scene, and so may have removed a sensor that a channel names.
    is_edited: bool = False
    warnings: list[str] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)
    _agent: str = ""
    _seen: set[str] = field(default_factory=set)
    _listed: int = 0

    def count_list(self, entry: SourceValue) -> None:
        """Counts a list each time that it is read. Raises SceneError past the scene's limit."""
        self._listed += len(entry.value)
        if self._listed > MAX_LISTED_IN_ALL:
            problem = f"the scene's lists pass {MAX_LISTED_IN_ALL:,} entries in all"
            raise entry.error(f"with this, {problem}")

    def warn(self, entry: SourceValue, problem: str) -> None:
        warning = entry.error(problem)
        # A part that fifty agents share is reported once.
        if str(warning) not in self._seen:
            self._seen.add(str(warning))
            warning.agent = self._agent
            self.warnings.append(str(warning))

    def no_effect(self, entry: SourceValue | None, reason: str, *, warn: bool = False) -> None:
        """Notes a key for `check`, if it was written. An override was meant to act, so it warns."""
        if entry:
            self.unused.append(Unused(entry.key, entry.place, reason, self._agent))
            if warn or entry.is_override or (entry.file and entry.file == self.strict_file):
                self.warn(entry, f"has no effect {reason}")
            for leaf in entry.leaves():
                if leaf.is_override and not entry.is_override:
                    self.no_effect(leaf, reason)

    def known(
        self,
        entry: SourceValue,
        names: Collection[str],
        parent_of: Callable[[str], str] = lambda _: "",
    ) -> dict[str, SourceValue]:
        """The entries of a map under these keys, less the null ones. Raises for an unknown key.

        `parent_of` gives the key under which a misplaced one would be known.
        """
        written = entry.items()
        for name, child in entry.value.items():
            if name not in names and not self._is_tolerated(child, name, set(names) - set(written)):
                parent = parent_of(name)
                hint = f"; it belongs under '{parent}:'" if parent else suggestion(name, names)
                if unread := unread_by_name(child.text):
                    hint = f", and {child.describe()} {unread}{hint}"
                listed = f"the keys here are {', '.join(names)}, and your own that start with 'x-'"
                raise child.unknown(f"unknown key{hint or '; ' + listed}")
        return {name: child for name, child in written.items() if name in names}

    def _is_tolerated(self, entry: SourceValue, name: str, absent: Collection[str]) -> bool:
        """Whether an unknown key is the user's own, or another program's and no typo of ours."""
        # A robot's "description" is its URDF, and no remark.
        is_robot = entry.key.endswith("vehicle.description") and " " not in entry.text
        if is_remark(name) and not (is_robot and unread_by_name(entry.text)):
            return True
        if entry.holds_anchor:
            self.unused.append(Unused(entry.key, entry.place, "but as a YAML anchor", self._agent))
            return True
        is_typo = get_close_matches(name.lower()[:_KEY_END], absent, 1, _TYPO_LIKENESS)
        if self.strict or is_typo or not entry.is_foreign:
            return False
        self.warn(entry, "is not read here")
        return True

    @contextmanager
    def about(self, agent: str) -> Iterator[None]:
        """Names an agent in the errors and warnings of a block."""
        self._agent = agent
        try:
            yield
        except SceneError as error:
            error.agent = error.agent or agent
            raise
        finally:
            self._agent = ""
