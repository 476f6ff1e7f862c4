"""SpawnEntity: an entry of `agents:` or of `obstacles:`, a blueprint, or a mesh."""

import logging
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from simulation_interfaces.srv import SpawnEntity
from transforms3d.euler import mat2euler

from vdsim_ros.core.errors import PlacementError, SceneError
from vdsim_ros.core.kinds import PROFILES
from vdsim_ros.core.names import MAX_LENGTH, TOPIC, is_one_line, is_valid_name
from vdsim_ros.formats.source_value import SourceValue, source_value_of
from vdsim_ros.formats.yaml_file import parse_yaml, read_yaml
from vdsim_ros.ros.packages import missing_for_profiles
from vdsim_ros.ros.services.entities import Entities
from vdsim_ros.ros.services.results import FAILED, NOT_FOUND, RefusedError
from vdsim_ros.scene.files.finder import is_file
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.topics.poses import Pose, read_pose

log = logging.getLogger(__name__)

SPAWN_FORMATS = ["yaml", "stl", "obj"]
_CODES = SpawnEntity.Response
_FOREIGN_SUFFIXES = (".urdf", ".xacro", ".sdf", ".usd", ".usda", ".xml", ".dae", ".glb")
_FORMATS = "give an agent or an obstacle as YAML, a blueprint's id, or an STL or OBJ file"


class Spawner:
    """A request that is refused changes nothing."""

    def __init__(self, loop: LiveLoop, entities: Entities) -> None:
        self._loop, self._sim, self._entities = loop, loop.sim, entities

    def spawn(self, request: Any) -> dict[str, Any]:
        """Raises RefusedError."""
        try:
            resource = _resource(request)
            is_obstacle = "shape" in resource.items()
            name = self._name(
                request, resource.get("id" if is_obstacle else "name"), is_obstacle=is_obstacle
            )
            start = request.initial_pose
            pose = self._entities.frame(start.header.frame_id).then(read_pose(start.pose))
            # A pose that was left unset yields to one in the resource.
            is_unset = (
                start.pose == type(start.pose)()
                and start.header.frame_id not in self._entities.by_name()
            )
            if is_obstacle:
                self._add_obstacle(resource, name, pose, yields=is_unset)
            else:
                has_own = any(map(resource.get, ("spawn", "x0", "y0", "yaw0")))
                keys = _with_namespace(resource, name, request.entity_namespace)
                self._add_agent(keys, name, None if is_unset and has_own else pose)
        except PlacementError as error:
            raise RefusedError(_CODES.INVALID_POSE, error) from None
        except SceneError as error:
            raise RefusedError(_CODES.RESOURCE_PARSE_ERROR, error) from None
        log.info("%s is spawned", name)
        return {"entity_name": name}

    def _name(self, request: Any, written: SourceValue | None, *, is_obstacle: bool) -> str:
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

    def _add_obstacle(self, resource: SourceValue, name: str, pose: Pose, *, yields: bool) -> None:
        place = {"pos": pose.pos, "rpy": mat2euler(pose.rot)}
        place = {key: value for key, value in place.items() if not (yields and resource.get(key))}
        self._sim.add_obstacle(resource, id=name, **place)

    def _add_agent(self, resource: SourceValue, name: str, pose: Pose | None) -> None:
        sim = self._sim
        agent = sim.read_agent(_with(resource, name=name), pose=pose.planar if pose else None)
        try:
            sim.admit(replace(sim.scene, agents=(*sim.scene.agents, agent)))
        except SceneError as error:
            raise RefusedError(_CODES.NAMESPACE_INVALID, error) from None
        if problem := missing_for_profiles([agent]):
            raise RefusedError(FAILED, problem)
        try:
            sim.add_agent(agent)
        except PlacementError:
            raise
        except SceneError as error:
            raise RefusedError(FAILED, error) from None
        self._loop.note_change(agent.id)


def _with(entry: SourceValue, **keys: Any) -> SourceValue:
    return entry.holding(entry.items() | source_value_of(keys, entry.key).value)


def _with_namespace(agent: SourceValue, name: str, namespace: str) -> SourceValue:
    ros, profile = agent.get("ros"), agent.at("ros.profile")
    kind = PROFILES.get(profile.text.lower()) if profile else None
    if namespace and ros and kind and "namespace" in kind.model_fields:
        if namespace != "/" and not TOPIC.fullmatch(namespace):
            raise RefusedError(_CODES.NAMESPACE_INVALID, f"'{namespace}' is no ROS namespace")
        return agent.holding(agent.items() | {"ros": _with(ros, namespace=namespace)})
    if namespace.strip("/") not in ("", name):
        problem = "only a profile such as nav2 takes a namespace; other topics lie under the name"
        raise RefusedError(_CODES.NAMESPACE_INVALID, problem)
    return agent


def _resource(request: Any) -> SourceValue:
    uri, text = request.uri, request.resource_string
    if not (uri or text.strip()):
        raise RefusedError(_CODES.NO_RESOURCE, f"uri and resource_string are empty; {_FORMATS}")
    path = Path(unquote(uri[len("file://") :]) if uri.startswith("file://") else uri)
    suffix, is_remote = path.suffix.lower(), "://" in uri.removeprefix("file://")
    if is_remote or suffix in _FOREIGN_SUFFIXES or (not uri and text.lstrip().startswith("<")):
        raise RefusedError(_CODES.UNSUPPORTED_FORMAT, f"{_FORMATS}, on this host")
    if not uri:
        return parse_yaml(text, Path("resource_string"))
    if suffix not in (".yaml", ".yml", ".stl", ".obj") and "/" not in uri:
        return source_value_of({"vehicle": {"blueprint": uri}})
    if not is_file(path):
        raise RefusedError(NOT_FOUND, f"there is no file {path.absolute()}")
    if suffix in (".stl", ".obj"):
        return source_value_of({"shape": "mesh", "file": path})
    return read_yaml(path.absolute())
