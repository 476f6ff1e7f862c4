"""The services behind the view's edits. Both have the type SpawnEntity."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simulation_interfaces.srv import SpawnEntity

from vdsim_ros.core.errors import PlacementError, SceneError
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.formats.yaml_file import parse_yaml
from vdsim_ros.ros.packages import missing_for_profiles
from vdsim_ros.ros.services.results import FAILED, NOT_FOUND, RefusedError
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.sim.live.loop import LiveLoop

log = logging.getLogger(__name__)

_LISTS = ("agents", "obstacles")


class Editor:
    """Each public method raises RefusedError, and then has changed nothing."""

    def __init__(self, loop: LiveLoop, reset: Callable[[], None]) -> None:
        self._loop, self._sim, self._reset = loop, loop.sim, reset

    def replace(self, request: Any) -> dict[str, Any]:
        """The agent `name` gets the keys of `resource_string`, and goes on from where it is."""
        sim = self._sim
        if not sim.has_agent(request.name):
            raise RefusedError(NOT_FOUND, f"no agent '{request.name}'")
        before = sim.agent(request.name)
        with _refusing():
            agent = _served(sim.read_agent(_resource(request), replacing=before))
            sim.replace_agent(agent.name, agent)
        self._loop.note_change(*[agent.id] * agent.differs(before, BODY_FIELDS))
        log.info("%s is replaced", agent.name)
        return {"entity_name": agent.name}

    def reset_with(self, request: Any) -> None:
        """`agents` and `obstacles` have, by name, the keys of each that differs, or else null."""
        sim = self._sim
        with _refusing():
            lists = _resource(request).items()
            if unknown := lists.keys() - {*_LISTS}:
                raise lists[min(unknown)].error("expected agents or obstacles")
            agents, obstacles = (lists[key].value or {} if key in lists else {} for key in _LISTS)
            if not (isinstance(agents, dict) and isinstance(obstacles, dict)):
                raise SceneError("expected maps by name", key="agents, obstacles")
            own = {agent.name: agent for agent in sim.first_scene.agents}
            start = sim.edited_start(
                {
                    name: None
                    if keys.value is None
                    else _served(sim.read_agent(keys, replacing=own.get(name)))
                    for name, keys in agents.items()
                },
                {name: None if keys.value is None else keys for name, keys in obstacles.items()},
            )
        self._reset()
        sim.restore(start)


def _resource(request: Any) -> SourceValue:
    return parse_yaml(request.resource_string, Path("resource_string"))


def _served(agent: Agent) -> Agent:
    if problem := missing_for_profiles([agent]):
        raise RefusedError(FAILED, problem)
    return agent


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except PlacementError as error:
        raise RefusedError(SpawnEntity.Response.INVALID_POSE, error) from None
    except SceneError as error:
        raise RefusedError(FAILED, error) from None
