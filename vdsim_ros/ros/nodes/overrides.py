"""The parameter values that a node was started with, from `-p` and from parameter files."""

import logging
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rclpy.parameter import Parameter

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.ros.options import parse_flag
from vdsim_ros.scene.model import Scene

log = logging.getLogger(__name__)

# rcl knows no null, and reads as text what `ros2 param dump` writes for an unset parameter.
_NULLS = ("null", "Null", "NULL", "~")
_SWITCH = ".enabled"
_SECTION = "ros__parameters"
_OF_ROS = ("qos_overrides.", "use_sim_time", "start_type_description_service")

_Path = tuple[str, ...]


def clean_overrides(node: Any) -> None:
    """Unsets the nulls, and makes the sensors' switches flags. Raises SceneError."""
    overrides = node._parameter_overrides
    for name, parameter in list(overrides.items()):
        if parameter.value in (None, *_NULLS):
            del overrides[name]
        elif _is_switch(name):
            overrides[name] = Parameter(name, value=parse_flag(name, str(parameter.value)))


def refuse_unknown(node: Any, arguments: list[str], known: Collection[str]) -> None:
    """Raises SceneError for a name that is meant for this node alone, and that it does not have.

    A section such as `/**` may hold the parameters of other nodes.
    """
    for name, place in _addressed_to(node, arguments):
        if not (name in known or name.startswith(_OF_ROS) or _is_switch(name)):
            hint = suggestion(name, known) or f"; it has {', '.join(known)}"
            raise SceneError(f"not a parameter of {node.get_name()}{hint}", place, key=name)


def refuse_unknown_sensors(node: Any, scene: Scene) -> None:
    """Raises SceneError. A switch may also be for an agent that is spawned later."""
    sensors = {agent.name: [sensor.name for sensor in agent.sensors] for agent in scene.agents}
    for name in node._parameter_overrides:
        agent, _, sensor = name.removesuffix(_SWITCH).partition(".")
        if not _is_switch(name) or sensor in sensors.get(agent, ()):
            continue
        if agent in sensors:
            hint = suggestion(sensor, sensors[agent])
            raise SceneError(f"{agent} has no sensor '{sensor}'{hint}", key=name)
        log.warning("%s waits for an agent '%s', which the scene does not have", name, agent)


def _is_switch(name: str) -> bool:
    return name.endswith(_SWITCH) and name.count(".") == 2


def _values_of(arguments: list[str], *flags: str) -> list[str]:
    return [value for flag, value in pairwise(arguments) if flag in flags]


def _addressed_to(node: Any, arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Each name, with the file and line that give it."""
    for assignment in _values_of(arguments, "-p", "--param"):
        target, _, name = assignment.partition(":=")[0].rpartition(":")
        if target in ("", node.get_name()):
            yield name, ""
    own = (node.get_fully_qualified_name().strip("/"), f"**/{node.get_name()}")
    for file in _values_of(arguments, "--params-file"):
        # rcl has read it already, and unlike our reader takes a section twice, and many documents.
        documents = yaml.compose_all(Path(file).read_bytes(), yaml.BaseLoader)
        for path, line in (leaf for document in documents for leaf in _leaves(document, ())):
            if _SECTION in path:
                split = path.index(_SECTION)
                if "/".join(part.strip("/") for part in path[:split]) in own:
                    yield ".".join(path[split + 1 :]), f"{file}:{line}"


def _leaves(node: yaml.Node, path: _Path) -> Iterator[tuple[_Path, int]]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(value, yaml.MappingNode):
            yield from _leaves(value, (*path, key.value))
        else:
            yield (*path, key.value), key.start_mark.line + 1
