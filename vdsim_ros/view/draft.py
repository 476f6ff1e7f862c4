"""The user's edits. Each is made in the running simulation at once, if that can take it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from math import atan2, dist
from typing import Any, NamedTuple

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.scene.factory.keys import beside
from vdsim_ros.view.fleet import cg_in_base
from vdsim_ros.view.remote import Remote
from vdsim_ros.view.running import Running, shown_scene

Keys = dict[str, Any]
AGENTS, OBSTACLES = "agents", "obstacles"
_NAME_KEY = {AGENTS: "name", OBSTACLES: "id"}
_SAME_PLACE_M = 1e-6
# The lists of `factory` whose entries have a place of their own.
EQUIPMENT = ("conveyors", "buffers", "docks", "arms")


class Place(NamedTuple):
    """In the world. A belt's is that of its middle."""

    x: float
    y: float
    yaw: float


@dataclass
class Edits:
    """By list and name: each edited agent's or obstacle's keys, or None if it was deleted."""

    things: dict[tuple[str, str], Keys | None] = field(default_factory=dict)
    equipment: dict[str, Place] = field(default_factory=dict)
    poses: dict[str, dict[str, list[float]]] = field(default_factory=dict)


class Draft:
    """An edit that the simulation refuses raises RunError, and is not kept."""

    def __init__(self, running: Running, remote: Remote) -> None:
        self._running, self._remote = running, remote
        self.edits = Edits()
        self._saved = Edits()
        self.around_reset: Callable[[], AbstractContextManager[None]] = nullcontext
        # An agent that others delete and spawn goes last, yet the first has a part to play.
        self._order = {keys["name"]: k for k, keys in enumerate(running.keys[AGENTS])}
        self._highest_id: int = max((keys["id"] for keys in running.keys[AGENTS]), default=-1)

    @property
    def is_saved(self) -> bool:
        return self.edits == self._saved

    def mark_saved(self, edits: Edits) -> None:
        self._saved = edits

    def listed(self, kind: str) -> dict[str, Keys]:
        """The agents or the obstacles, by name. Not to be altered."""
        edited = {name: keys for (own, name), keys in self.edits.things.items() if own == kind}
        return {name: keys for name, keys in (self._running_now(kind) | edited).items() if keys}

    def undone(self) -> list[str]:
        """The edited things that somebody else has since deleted, brought back or moved."""
        running = {kind: self._running_now(kind) for kind in _NAME_KEY}

        def is_undone(wanted: Keys | None, found: Keys | None) -> bool:
            if wanted and found and "pos" in wanted:
                return dist(wanted["pos"], found["pos"]) > _SAME_PLACE_M
            return bool(wanted) != bool(found)

        return [
            name
            for (kind, name), keys in self.edits.things.items()
            if is_undone(keys, running[kind].get(name))
        ]

    def _running_now(self, kind: str) -> dict[str, Keys]:
        return {keys[_NAME_KEY[kind]]: keys for keys in self._running.keys.get(kind, ())}

    def free_id(self) -> int:
        """For a new agent. Not that of a deleted one either, whose channels it would get."""
        return 1 + max([self._highest_id, *(keys["id"] for keys in self.listed(AGENTS).values())])

    def put(self, kind: str, keys: Keys) -> None:
        """Adds it, or gives the agent of its name these keys."""
        name = keys[_NAME_KEY[kind]]
        is_there = kind == AGENTS and name in self._running_now(kind)
        (self._remote.replace if is_there else self._remote.spawn)(keys)
        self.edits.things[kind, name] = keys

    def delete(self, kind: str, name: str) -> None:
        self._remote.delete(name)
        self.edits.things[kind, name] = None

    def move_obstacle(self, name: str, place: Place, z: float) -> None:
        keys = self.listed(OBSTACLES)[name]
        pos, rpy = (place.x, place.y, z), (keys["rpy"][0], keys["rpy"][1], place.yaw)
        self._remote.place(name, pos, rpy)
        self.edits.things[OBSTACLES, name] = keys | {"pos": list(pos), "rpy": list(rpy)}

    def move_agent(self, name: str, base: Place) -> None:
        """Its base_link. It starts there from rest, now and in the saved scene."""
        scene, keys = self._running.scene, self.listed(AGENTS)[name]
        agent = next((a for a in (scene.agents if scene else ()) if a.name == name), None)
        if agent is None:
            raise RunError(f"{name} is not in the simulation")
        self._remote.place(name, (base.x, base.y, 0.0), (0.0, 0.0, base.yaw))
        x, y = beside(base, base.yaw, *cg_in_base(agent)[:2])
        self.edits.things[AGENTS, name] = keys | {"spawn": {"x": x, "y": y, "yaw": base.yaw}}

    def move_equipment(self, name: str, place: Place) -> None:
        """Only in the saved scene, since a factory is built once. Raises SceneError."""
        before = dict(self.edits.equipment)
        self.edits.equipment[name] = place
        try:
            shown_scene(self._running.keys | {"factory": self._factory()})
        except SceneError:
            self.edits.equipment = before
            raise

    def teach(self, arm: str, pose: str, joints: list[float]) -> None:
        self.edits.poses.setdefault(arm, {})[pose] = joints

    def restart(self) -> None:
        """From time 0 with all of the edits, so the run is the saved scene's, or not at all."""
        lists: dict[str, Keys] = {}
        for (kind, name), keys in self.edits.things.items():
            lists.setdefault(kind, {})[name] = keys
        try:
            with self.around_reset():
                self._remote.reset(lists)
        except RunError as error:
            raise RunError(f"The run goes on, since it cannot start again: {error}") from None

    def discard(self) -> None:
        with self.around_reset():
            self._remote.reset()
        self.edits, self._saved = Edits(), Edits()

    def scene_keys(self) -> Keys:
        """The running scene with the edits."""
        agents = self.listed(AGENTS)
        in_order = sorted(agents, key=lambda name: self._order.get(name, len(self._order)))
        keys = self._running.keys | {
            AGENTS: [agents[name] for name in in_order],
            OBSTACLES: list(self.listed(OBSTACLES).values()),
        }
        return deepcopy(keys | ({"factory": self._factory()} if "factory" in keys else {}))

    def equipment(self) -> dict[str, Place]:
        """Where each part of the factory will be."""
        factory = self._running.keys.get("factory", {})
        parts = (keys for kind in EQUIPMENT for keys in factory.get(kind, ()))
        return {keys["id"]: _place_of(keys) for keys in parts} | self.edits.equipment

    def _factory(self) -> Keys:
        factory: Keys = deepcopy(self._running.keys["factory"])
        for keys in (keys for kind in EQUIPMENT for keys in factory.get(kind, ())):
            if place := self.edits.equipment.get(keys["id"]):
                _shift(keys, place)
            if taught := self.edits.poses.get(keys["id"]):
                poses = {pose["id"]: pose for pose in keys.get("poses", ())}
                poses |= {name: {"id": name, "joints": joints} for name, joints in taught.items()}
                keys["poses"] = list(poses.values())
        return factory


def _place_of(keys: Keys) -> Place:
    if "from" not in keys:
        return Place(keys["pos"][0], keys["pos"][1], keys["yaw"])
    (x0, y0), (x1, y1) = keys["from"], keys["to"]
    return Place((x0 + x1) / 2, (y0 + y1) / 2, atan2(y1 - y0, x1 - x0))


def _shift(keys: Keys, place: Place) -> None:
    if "from" in keys:
        half = dist(keys["from"], keys["to"]) / 2
        keys["from"], keys["to"] = (
            list(beside(place, place.yaw, way, 0.0)) for way in (-half, half)
        )
    else:
        keys["pos"][:2], keys["yaw"] = (place.x, place.y), place.yaw
