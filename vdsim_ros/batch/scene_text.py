"""The scene files of a campaign's runs, whose long lists are mostly those of the run before."""

import re
from collections import deque
from textwrap import indent
from typing import Any

from vdsim_ros.scene.export import dumped

_LONG_LISTS = ("points", "obstacles")
_SHORTEST, _MOST_KEPT = 50, 16
# Stands in for a list. YAML spells its NUL with a backslash.
_MARK = "\0list"
_MARKED_LINE = re.compile(r'^( *)- \["\\0list", (\d+)\]\n', re.MULTILINE)


class SceneTexts:
    """Gives what `dumped` does, and turns each long list into text once."""

    def __init__(self) -> None:
        self._kept: deque[tuple[list[Any], str]] = deque(maxlen=_MOST_KEPT)

    def of(self, keys: dict[str, Any]) -> str:
        """Takes the long lists out of `keys`."""
        texts: list[str] = []
        self._mark(keys, texts)
        for agent in keys.get("agents", ()):
            self._mark(agent.get("path"), texts)
        self._mark(keys.get("map", {}).get("driving_line"), texts)
        return _MARKED_LINE.sub(lambda line: indent(texts[int(line[2])], line[1]), dumped(keys))

    def _mark(self, holder: dict[str, Any] | None, texts: list[str]) -> None:
        for key in _LONG_LISTS:
            if holder and len(members := holder.get(key, ())) >= _SHORTEST:
                holder[key] = [[_MARK, len(texts)]]
                texts.append(self._text(members))

    def _text(self, members: list[Any]) -> str:
        if (text := next((text for other, text in self._kept if other == members), None)) is None:
            text = dumped({"list": members}).partition("\n")[2]
            self._kept.appendleft((members, text))
        return text
