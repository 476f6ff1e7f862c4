"""The services behind the view's edits. Both have the type SpawnEntity."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simulation_interfaces.srv import SpawnEntity

from vdsim_ros.core.errors import PlacementError, SceneError
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.yaml_file import parse_yaml
from vdsim_ros.ros.packages import missing_for_profiles
from vdsim_ros.ros.services.results import FAILED, NOT_FOUND, RefusedError
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.world.obstacles import new_obstacle
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.sim.refitting import has_same_body

log = logging.getLogger(__name__)

_LISTS = ("agents", "obstacles")


class Editor:
    """Each public method raises RefusedError, and then has changed nothing."""

    def __init__(self, loop: LiveLoop, reset: Callable[[], None]) -> None:
        self._loop, self._sim, self._reset = loop, loop.sim, reset

    def replace(self, request: Any) -> dict[str, Any]:
        """The agent `name` gets the keys of `resource_string`, and goes on from where it is."""
        sim, report = self._sim, Report(strict=True)
        if request.name not in sim.agents:
            raise RefusedError(NOT_FOUND, f"no agent '{request.name}'")
        before = sim.agent(request.name)
        with _refusing():
            agent = _served(sim.entities.read_successor(_resource(request), before, report))
            warnings = sim.entities.replace_agent(agent)
        self._loop.note_change(*[agent.id] * (not has_same_body(agent, before)))
        for warning in report.warnings + warnings:
            log.warning("%s", warning)
        log.info("%s is replaced", agent.name)
        return {"entity_name": agent.name}

    def reset_with(self, request: Any) -> None:
        """`agents` and `obstacles` have, by name, the keys of each that differs, or else null."""
        entities, report = self._sim.entities, Report(strict=True)
        with _refusing():
            lists = _resource(request).items()
            if unknown := lists.keys() - {*_LISTS}:
                raise lists[min(unknown)].error("expected agents or obstacles")
            agents, obstacles = (lists[key].value or {} if key in lists else {} for key in _LISTS)
            if not (isinstance(agents, dict) and isinstance(obstacles, dict)):
                raise SceneError("expected maps by name", key="agents, obstacles")
            own = {agent.name: agent for agent in entities.first_scene.agents}

            def read(name: str, keys: SourceValue) -> Agent:
                if name in own:
                    return _served(entities.read_successor(keys, own[name], report))
                return _served(entities.read_agent(keys, report))

            start = entities.edited_start(
                {n: None if k.value is None else read(n, k) for n, k in agents.items()},
                {
                    name: None
                    if keys.value is None
                    else new_obstacle(keys, (), self._sim.scene.file)
                    for name, keys in obstacles.items()
                },
            )
        self._reset()
        entities.restore(start)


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
