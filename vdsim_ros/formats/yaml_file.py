"""YAML files, which are read with the scalars of YAML 1.2: `1e-3` is a number, and `off` text."""

import re
from bisect import bisect
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Any

import yaml

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.limits import MAX_DEPTH, MAX_LIST, MAX_TEXT, MAX_VALUES
from vdsim_ros.formats.detection import require_text
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.source_value import SourceValue, child_key

# A long text counts as several values.
_LETTERS_PER_VALUE = 100

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_TOO_LARGE = f"nests or expands past {MAX_DEPTH} levels or {MAX_VALUES:,} values"
_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_LONGEST_CACHED = 30_000
_ODD_SPACE = re.compile(r"(?:^ *|[:,-])[\u00a0\u2007\u202f\u3000]", re.MULTILINE)
_NOT_FINITE = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)


@dataclass
class _Anchor:
    """Where in the text an anchor is defined and last used. An unused one is kept for later."""

    place: int
    last_use: float = inf


def dump_yaml(data: object, **options: Any) -> str:
    """Plain data as YAML, with its keys in their order. `options` are those of PyYAML."""
    return str(yaml.dump(data, Dumper=_Dumper, sort_keys=False, **options))


def read_yaml(path: Path) -> SourceValue:
    """The file's one document. Callers share it, so none may change it. Raises SceneError."""
    require_text(path, "YAML")
    text = read_text(path)
    return (_parse_once if len(text) <= _LONGEST_CACHED else parse_yaml)(text, path)


def parse_yaml(text: str, path: Path) -> SourceValue:
    """Parses a text as if it had been read from this file. Raises SceneError."""
    try:
        anchors = _scan(text, path)
        node = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)
        reason = ", ".join(filter(None, (error.context, error.problem)))
        if mark and text[mark.index : mark.index + 1] == "\t":
            reason += "; indent with spaces, not tabs"
        elif odd := _ODD_SPACE.search(text):
            line = text.count("\n", 0, odd.start()) + 1
            reason += f"; line {line} has a no-break or wide space, where YAML needs a plain one"
        raise SceneError(f"not valid YAML: {reason}", place) from None
    except yaml.YAMLError as error:
        raise SceneError(f"not valid YAML: {str(error).splitlines()[0]}", str(path)) from None
    if node is None:
        return SourceValue(None, file=path)
    return _Builder(path, text, anchors).build(node, "", 0)


# Each spawn reads its parts anew, and parsing them would cost more than all the rest.
_parse_once = lru_cache(maxsize=128)(parse_yaml)


def _scan(text: str, path: Path) -> list[_Anchor]:
    """The text's anchors, in order. Checks its size first, since depth would crash libyaml."""
    values, anchors, named = 0, list[_Anchor](), dict[str, _Anchor]()
    # For each open list or map: its anchor, the values before it, and the entries that it may add.
    opened: list[tuple[str | None, int]] = []
    room: list[int] = [MAX_LIST]
    anchor_sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        size, problem = 1, ""
        if isinstance(event, yaml.NodeEvent):
            room[-1] -= 1
            if event.anchor and event.start_mark:
                if not isinstance(event, yaml.AliasEvent):
                    named[event.anchor] = _Anchor(event.start_mark.index)
                    anchors.append(named[event.anchor])
                elif event.anchor in named:
                    named[event.anchor].last_use = event.start_mark.index
        if isinstance(event, yaml.ScalarEvent):
            size = anchor_sizes[event.anchor] = 1 + len(event.value) // _LETTERS_PER_VALUE
            if len(event.value) > MAX_TEXT:
                problem = f"has a text of over {MAX_TEXT:,} characters"
        elif isinstance(event, yaml.AliasEvent):
            size = anchor_sizes.get(event.anchor, 1)
        if room[-1] < 0:
            problem = f"has a list or a map of over {MAX_LIST:,} entries"
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            room.append(MAX_LIST * (2 if isinstance(event, yaml.MappingStartEvent) else 1))
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, values_before), _ = opened.pop(), room.pop()
            anchor_sizes[anchor] = values - values_before
        values += size
        if problem or len(opened) > MAX_DEPTH or values > MAX_VALUES:
            line = event.start_mark.line + 1 if event.start_mark else 0
            raise SceneError(problem or _TOO_LARGE, f"{path}:{line}")
    return anchors


def scalar(text: str) -> object:
    """The number, truth value or null that a text spells, or else the text."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    if _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text


@dataclass
class _Builder:
    """Turns YAML's nodes into source values, and expands aliases and merge keys."""

    _path: Path
    _text: str
    _anchors: list[_Anchor]

    def build(self, node: yaml.Node, key: str, depth: int, line: int = 0) -> SourceValue:
        line = line or node.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise SceneError(_TOO_LARGE, f"{self._path}:{line}")
        if isinstance(node, yaml.ScalarNode):
            value = node.value if node.style else scalar(node.value)
            span = (node.start_mark.index, node.end_mark.index)
            return SourceValue(value, key, self._path, line, node.value, span)
        if isinstance(node, yaml.SequenceNode):
            items = [self.build(n, f"{key}[{i}]", depth + 1) for i, n in enumerate(node.value)]
            return SourceValue(items, key, self._path, line)
        return SourceValue(self._map(node, key, depth), key, self._path, line)

    def _map(self, node: yaml.Node, key: str, depth: int) -> dict[str, SourceValue]:
        merged: dict[str, SourceValue] = {}
        own: dict[str, SourceValue] = {}
        for name_node, value_node in node.value:
            line = name_node.start_mark.line + 1
            if not isinstance(name_node, yaml.ScalarNode):
                raise SceneError("a key must be plain text", f"{self._path}:{line}", key=key)
            name = name_node.value
            if name == "<<":
                bases = self.build(value_node, key, depth + 1, line)
                for base in bases.value if bases.is_list else [bases]:
                    merged = base.items() | merged
                continue
            child = self.build(value_node, child_key(key, name), depth + 1, line)
            start, end = name_node.end_mark.index, value_node.end_mark.index
            if child.value is None and start <= end and ":" not in self._text[start:end]:
                # As in `{x:5}` and `{mass: 1,650}`, which YAML reads without a word.
                cure = "put a space after a colon, and quotes around text with a comma"
                raise child.unknown(f"is read as a key without a value; {cure}")
            if name in own:
                raise child.error(f"repeated key; it also stands on line {own[name].line}")
            is_anchored = self._has_anchor(name_node.start_mark.index, end)
            own[name] = replace(child, holds_anchor=True) if is_anchored else child
        return merged | own

    def _has_anchor(self, start: int, end: int) -> bool:
        """Whether this span defines an anchor for use elsewhere, unlike `x: [&one {}, *one]`.

        An alias defines none: its node ends before its key starts.
        """
        first, last = (bisect(self._anchors, at, key=lambda a: a.place) for at in (start, end - 1))
        return any(self._anchors[k].last_use >= end for k in range(first, last))
