"""The scene files of a campaign's runs, whose long lists are mostly those of the run before."""

import re
from collections import deque
from dataclasses import replace
from functools import lru_cache
from typing import Any

from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.files.export import dumped, scene_to_dict
from vdsim_ros.scene.model import Scene

_SHORTEST, _MOST_KEPT = 50, 16
# A placeholder for a list. YAML spells its NUL with a backslash.
_MARK = "\0list"
_MARKED_LINE = re.compile(r'^( *)- \["\\0list", (\d+)\]\n', re.MULTILINE)


def keys_without_routes(scene: Scene) -> dict[str, Any]:
    """As from `scene_to_dict`, but the `points` of a long route are still that route."""
    routes = (scene.driving_line, *(agent.route for agent in scene.agents))
    stubs = {
        id(route): replace(route, points=route.points[:2], stops=())
        for route in routes
        if route and len(route.points) >= _SHORTEST
    }
    line = stubs.get(id(scene.driving_line), scene.driving_line)
    agents = tuple(replace(a, route=stubs.get(id(a.route), a.route)) for a in scene.agents)
    keys = scene_to_dict(replace(scene, agents=agents, driving_line=line))
    for holder, route in zip(_holders_of_routes(keys), routes, strict=True):
        if holder and id(route) in stubs:
            holder["points"] = route
    return keys


def _holders_of_routes(keys: dict[str, Any]) -> list[dict[str, Any] | None]:
    return [keys.get("map", {}).get("driving_line"), *(a.get("path") for a in keys["agents"])]


class SceneTexts:
    """Turns each long route, and each long list of obstacles, into text once."""

    def __init__(self) -> None:
        self._route_text = lru_cache(_MOST_KEPT)(lambda route: _text(route.written()["points"]))
        self._obstacles: deque[tuple[list[Any], str]] = deque(maxlen=_MOST_KEPT)

    def of(self, keys: dict[str, Any]) -> str:
        """The text that `dumped` would give. It alters `keys`, from `keys_without_routes`."""
        texts: list[str] = []
        for holder in _holders_of_routes(keys):
            if holder and isinstance(route := holder["points"], Route):
                holder["points"] = [[_MARK, len(texts)]]
                texts.append(self._route_text(route))
        if len(obstacles := keys.get("obstacles", ())) >= _SHORTEST:
            keys["obstacles"] = [[_MARK, len(texts)]]
            texts.append(self._obstacles_text(obstacles))

        def filled(line: re.Match[str]) -> str:
            # textwrap.indent would go through the lines in Python.
            return line[1] + texts[int(line[2])].replace("\n", f"\n{line[1]}").rstrip(" ")

        return _MARKED_LINE.sub(filled, dumped(keys))

    def _obstacles_text(self, obstacles: list[Any]) -> str:
        for others, text in self._obstacles:
            if others == obstacles:
                return text
        self._obstacles.appendleft((obstacles, _text(obstacles)))
        return self._obstacles[0][1]


def _text(members: list[Any]) -> str:
    return dumped({"list": members}).partition("\n")[2]
