"""The services of the type SpawnEntity: spawning, and the two behind the view's edits."""

import logging
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from simulation_interfaces.srv import SpawnEntity
from transforms3d.euler import mat2euler

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.names import MAX_LENGTH, is_one_line, is_valid_name
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.ros.packages import missing_for_profiles
from vdsim_ros.ros.services.entities import Entities
from vdsim_ros.ros.services.refusals import FAILED, NOT_FOUND, RefusedError, refusing
from vdsim_ros.ros.services.resources import agent_keys, read_resource, read_string
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.sim.live.warm_up import WarmUp
from vdsim_ros.topics.poses import Pose, read_pose

log = logging.getLogger(__name__)

_CODES = SpawnEntity.Response
_LISTS = ("agents", "obstacles")

# It yields while the loop is to go on, and returns the response's fields.
_Work = Generator[None, None, dict[str, Any]]


class Editor:
    """Each public method raises RefusedError, and then has changed nothing."""

    def __init__(
        self, loop: LiveLoop, entities: Entities, warm_up: WarmUp, reset: Callable[[], None]
    ) -> None:
        self._loop, self._sim = loop, loop.sim
        self._entities, self._warm_up, self._reset = entities, warm_up, reset

    def spawn(self, request: Any) -> _Work:
        """An entry of `agents:` or of `obstacles:`, a blueprint, an SDF model or a mesh."""
        with refusing(_CODES.RESOURCE_PARSE_ERROR):
            resource = read_resource(request, self._sim.scene)
            is_obstacle = bool({"shape", "parts"} & resource.items().keys())
            name = self._name(request, resource, is_obstacle=is_obstacle)
            self._pose(request)  # a bad one is refused before any wait
            add = self._add_obstacle if is_obstacle else self._add_agent
            yield from add(request, resource, name)
        log.info("%s is spawned", name)
        return {"entity_name": name}

    def replace(self, request: Any) -> _Work:
        """The agent `name` gets the keys of `resource_string`, and goes on from where it is."""
        sim = self._sim
        if not sim.has_agent(request.name):
            raise RefusedError(NOT_FOUND, f"no agent '{request.name}'")
        before = sim.agent(request.name)
        with refusing():
            agent = self._read_agent(read_string(request), before)
            yield from self._warm_up.ready_for([agent])
            sim.replace_agent(agent.name, agent)
        self._loop.note_change(*[agent.id] * agent.differs(before, BODY_FIELDS))
        log.info("%s is replaced", agent.name)
        return {"entity_name": agent.name}

    def reset_with(self, request: Any) -> _Work:
        """`agents` and `obstacles` have, by name, the keys of each that differs, or else null."""
        own = {agent.name: agent for agent in self._sim.first_scene.agents}
        with refusing():
            edited, obstacles = _edits(read_string(request))
            agents = {
                name: self._read_agent(keys, own.get(name)) if keys else None
                for name, keys in edited.items()
            }
            yield from self._warm_up.ready_for(
                list(filter(None, agents.values())), list(filter(None, obstacles.values()))
            )
            start = self._sim.edited_start(agents, obstacles)
        self._reset()
        self._sim.restore(start)
        return {}

    def _name(self, request: Any, resource: SourceValue, *, is_obstacle: bool) -> str:
        written = resource.get("id" if is_obstacle else "name")
        name: str = request.name or (written.text if written else "")
        if not name and request.allow_renaming:
            name = "obstacle" if is_obstacle else "agent"
        if not (0 < len(name) <= 200 and is_one_line(name) if is_obstacle else is_valid_name(name)):
            rule = f"a letter, then up to {MAX_LENGTH - 1} letters, digits and single underscores"
            rule = "1 to 200 characters on one line" if is_obstacle else rule
            raise RefusedError(_CODES.NAME_INVALID, f"name: expected {rule}; found '{name}'")
        taken = self._entities.by_name()
        if name not in taken:
            return name
        if not request.allow_renaming:
            raise RefusedError(_CODES.NAME_NOT_UNIQUE, f"there is an entity '{name}' already")
        stem = name[: MAX_LENGTH - 8].rstrip("_")
        return next(free for number in count(1) if (free := f"{stem}_{number}") not in taken)

    def _pose(self, request: Any) -> tuple[Pose, bool]:
        """The pose in the world now, and whether it was left unset, and so yields to the keys'."""
        pose, frame = request.initial_pose.pose, request.initial_pose.header.frame_id
        is_unset = pose == type(pose)() and frame not in self._entities.by_name()
        return self._entities.frame(frame).then(read_pose(pose)), is_unset

    def _add_obstacle(self, request: Any, keys: SourceValue, name: str) -> Iterator[None]:
        yield from self._warm_up.ready_for(obstacles=[keys])
        pose, is_unset = self._pose(request)
        place = {"pos": pose.pos, "rpy": mat2euler(pose.rot)}
        place = {key: value for key, value in place.items() if not (is_unset and keys.get(key))}
        self._sim.add_obstacle(keys, id=name, **place)

    def _add_agent(self, request: Any, keys: SourceValue, name: str) -> Iterator[None]:
        sim = self._sim
        agent = self._read_agent(agent_keys(keys, name, request.entity_namespace))
        with refusing(_CODES.NAMESPACE_INVALID):
            sim.admit(replace(sim.scene, agents=(*sim.scene.agents, agent)))
        yield from self._warm_up.ready_for([agent])
        pose, is_unset = self._pose(request)
        if not (is_unset and any(map(keys.get, ("spawn", "x0", "y0", "yaw0")))):
            agent = sim.agent_at(agent, pose.planar)
        with refusing():
            sim.add_agent(agent)
        self._loop.note_change(agent.id)

    def _read_agent(self, keys: SourceValue, replacing: Agent | None = None) -> Agent:
        agent = self._sim.read_agent(keys, replacing=replacing)
        if problem := missing_for_profiles([agent]):
            raise RefusedError(FAILED, problem)
        return agent


def _edits(resource: SourceValue) -> list[dict[str, SourceValue | None]]:
    """The agents' keys and the obstacles', by name."""
    lists = resource.items()
    if unknown := lists.keys() - {*_LISTS}:
        raise lists[min(unknown)].error("expected agents or obstacles")
    maps = [lists[key].value or {} if key in lists else {} for key in _LISTS]
    if not all(isinstance(by_name, dict) for by_name in maps):
        raise SceneError("expected maps by name", key="agents, obstacles")
    return [{k: None if v.value is None else v for k, v in by_name.items()} for by_name in maps]
