"""The user's edits. Each is made in the running simulation at once, if that can take it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from math import atan2, dist
from typing import Any

from vdsim_ros.core.errors import RunError
from vdsim_ros.scene.factory.keys import beside
from vdsim_ros.scene.files.export import dumped
from vdsim_ros.view.fleet import Place
from vdsim_ros.view.live_scene import NO_POSE, LiveScene, shown_scene
from vdsim_ros.view.sim_client import SimClient

Keys = dict[str, Any]
AGENTS, OBSTACLES = "agents", "obstacles"
_NAME_KEY = {AGENTS: "name", OBSTACLES: "id"}
_SAME_PLACE_M = 1e-6
# The lists of `factory` whose entries have a place of their own.
_EQUIPMENT = ("conveyors", "buffers", "docks", "arms")


@dataclass
class Edits:
    """`entities` has, by list and name, an agent's or obstacle's keys, or None if it is deleted."""

    entities: dict[tuple[str, str], Keys | None] = field(default_factory=dict)
    equipment: dict[str, Place] = field(default_factory=dict)
    poses: dict[str, dict[str, list[float]]] = field(default_factory=dict)


class Draft:
    """The scene with its edits. One that the simulation refuses raises RunError, and is dropped."""

    def __init__(self, live: LiveScene, sim: SimClient) -> None:
        self._live, self._sim = live, sim
        self.edits, self.saved_edits = Edits(), Edits()
        self.around_reset: Callable[[], AbstractContextManager[None]] = nullcontext
        # An agent that others delete and spawn goes last, yet the first has a part to play.
        self._order = {keys["name"]: k for k, keys in enumerate(live.keys[AGENTS])}
        self._highest_id: int = max((keys["id"] for keys in live.keys[AGENTS]), default=-1)
        # The scene's topic may have a free obstacle where it has been pushed to.
        self._starts = {k: keys for k, keys in self._running(OBSTACLES).items() if "mass" in keys}

    def listed(self, kind: str) -> dict[str, Keys]:
        """The agents or the obstacles, by name. Callers must not alter their keys."""
        edited = {name: keys for (own, name), keys in self.edits.entities.items() if own == kind}
        running = self._running(kind)
        for name, start in self._starts.items() if kind == OBSTACLES else ():
            if name in running and running[name] | NO_POSE == start | NO_POSE:
                running[name] = start
        return {name: keys for name, keys in (running | edited).items() if keys}

    def undone(self) -> list[str]:
        """The edited entities that somebody else has since deleted, brought back or moved."""
        running = {kind: self._running(kind) for kind in _NAME_KEY}

        def is_undone(wanted: Keys | None, found: Keys | None) -> bool:
            if wanted and found and "pos" in wanted and "mass" not in wanted:
                return dist(wanted["pos"], found["pos"]) > _SAME_PLACE_M
            return bool(wanted) != bool(found)

        return [
            name
            for (kind, name), keys in self.edits.entities.items()
            if is_undone(keys, running[kind].get(name))
        ]

    def _running(self, kind: str) -> dict[str, Keys]:
        return {keys[_NAME_KEY[kind]]: keys for keys in self._live.keys.get(kind, ())}

    def free_id(self) -> int:
        """An id for a new agent. With a deleted agent's, it would get that one's channels."""
        return 1 + max([self._highest_id, *(keys["id"] for keys in self.listed(AGENTS).values())])

    def put(self, kind: str, keys: Keys) -> None:
        """Adds an entity, or gives these keys to the agent of their name, which goes on."""
        name = keys[_NAME_KEY[kind]]
        if kind == AGENTS and name in self._running(kind):
            self._sim.call("replace_entity", name=name, resource_string=dumped(keys))
        else:
            self._sim.call("spawn_entity", resource_string=dumped(keys))
        self.edits.entities[kind, name] = keys

    def delete(self, kind: str, name: str) -> None:
        self._sim.call("delete_entity", entity=name, missing_ok=True)
        self.edits.entities[kind, name] = None

    def move_obstacle(self, name: str, place: Place) -> None:
        keys = self.listed(OBSTACLES)[name]
        pos, rpy = (place.x, place.y, keys["pos"][2]), (keys["rpy"][0], keys["rpy"][1], place.yaw)
        self._sim.place(name, pos, rpy)
        self.edits.entities[OBSTACLES, name] = keys | {"pos": list(pos), "rpy": list(rpy)}

    def move_agent(self, name: str, base: Place) -> None:
        """Moves an agent's base_link. It starts there from rest, now and in the saved scene."""
        keys = self.listed(AGENTS)[name]
        agent = next((a for a in self._live.scene.agents if a.name == name), None)
        if agent is None:
            raise RunError(f"{name} is not in the simulation")
        self._sim.place(name, (base.x, base.y, 0.0), (0.0, 0.0, base.yaw))
        x, y = beside(base, base.yaw, *agent.model.cg[:2])
        self.edits.entities[AGENTS, name] = keys | {"spawn": {"x": x, "y": y, "yaw": base.yaw}}

    def move_equipment(self, name: str, place: Place) -> None:
        """Moves it only in the saved scene, since a factory is built once. Raises SceneError."""
        places = self.edits.equipment | {name: place}
        shown_scene(self._live.keys | {"factory": self._factory(places)})
        self.edits.equipment = places

    def restart(self) -> None:
        """Starts from time 0 with all of the edits, as the saved scene would, or not at all."""
        lists: dict[str, Keys] = {}
        for (kind, name), keys in self.edits.entities.items():
            lists.setdefault(kind, {})[name] = keys
        try:
            with self.around_reset():
                self._sim.reset(lists)
        except RunError as error:
            raise RunError(f"The run goes on, since it cannot start again: {error}") from None

    def discard(self) -> None:
        with self.around_reset():
            self._sim.reset({})
        self.edits, self.saved_edits = Edits(), Edits()

    def scene_keys(self) -> Keys:
        """The running scene with the edits."""
        agents = self.listed(AGENTS)
        in_order = sorted(agents, key=lambda name: self._order.get(name, len(self._order)))
        keys = self._live.keys | {
            AGENTS: [agents[name] for name in in_order],
            OBSTACLES: list(self.listed(OBSTACLES).values()),
        }
        if "factory" in keys:
            keys["factory"] = self._factory(self.edits.equipment)
        return deepcopy(keys)

    def equipment(self) -> dict[str, Place]:
        """Where each part of the factory will be. A belt's place is that of its middle."""
        parts = _equipment(self._live.keys.get("factory", {}))
        return {keys["id"]: _place_of(keys) for keys in parts} | self.edits.equipment

    def _factory(self, places: dict[str, Place]) -> Keys:
        factory: Keys = deepcopy(self._live.keys["factory"])
        for keys in _equipment(factory):
            if place := places.get(keys["id"]):
                _shift(keys, place)
            if taught := self.edits.poses.get(keys["id"]):
                poses = {pose["id"]: pose for pose in keys.get("poses", ())}
                poses |= {name: {"id": name, "joints": joints} for name, joints in taught.items()}
                keys["poses"] = list(poses.values())
        return factory


def _equipment(factory: Keys) -> list[Keys]:
    return [keys for kind in _EQUIPMENT for keys in factory.get(kind, ())]


def _place_of(keys: Keys) -> Place:
    if "from" not in keys:
        return Place(keys["pos"][0], keys["pos"][1], keys["yaw"])
    (x0, y0), (x1, y1) = keys["from"], keys["to"]
    return Place((x0 + x1) / 2, (y0 + y1) / 2, atan2(y1 - y0, x1 - x0))


def _shift(keys: Keys, place: Place) -> None:
    if "from" in keys:
        half = dist(keys["from"], keys["to"]) / 2
        keys["from"] = list(beside(place, place.yaw, -half, 0.0))
        keys["to"] = list(beside(place, place.yaw, half, 0.0))
    else:
        keys["pos"][:2], keys["yaw"] = (place.x, place.y), place.yaw
