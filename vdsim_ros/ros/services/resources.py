"""Reads the resource of a SpawnEntity request into the keys of an agent or an obstacle."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

from simulation_interfaces.srv import SpawnEntity

from vdsim_ros.core.kinds import PROFILES
from vdsim_ros.core.names import TOPIC
from vdsim_ros.formats.detection import is_sdf, is_world
from vdsim_ros.formats.meshes.reader import FORMATS as MESH_FORMATS
from vdsim_ros.formats.source_value import SourceValue, source_value_of
from vdsim_ros.formats.xml.uris import FUEL_URL
from vdsim_ros.formats.yaml_file import parse_yaml, read_yaml
from vdsim_ros.ros.services.refusals import NOT_FOUND, RefusedError
from vdsim_ros.ros.services.sdf_resources import read_model
from vdsim_ros.scene.files.finder import is_file
from vdsim_ros.scene.model import Scene

SPAWN_FORMATS = ["yaml", "sdf", *(suffix[1:] for suffix in MESH_FORMATS)]
_CODES = SpawnEntity.Response
_FOREIGN_SUFFIXES = (".urdf", ".xacro", ".usd", ".usda", ".xml")
_FORMATS = "give an agent or an obstacle as YAML, a blueprint's id, an SDF model or a mesh"


def _with(entry: SourceValue, **keys: Any) -> SourceValue:
    return entry.holding(entry.items() | source_value_of(keys, entry.key).value)


def agent_keys(resource: SourceValue, name: str, namespace: str) -> SourceValue:
    """The resource's keys, with the request's name and namespace. Raises RefusedError."""
    agent = _with(resource, name=name)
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


def read_string(request: Any) -> SourceValue:
    """The YAML of `resource_string`. Raises SceneError."""
    return parse_yaml(request.resource_string, Path("resource_string"))


def _names_sdf(uri: str, text: str) -> bool:
    if not uri:
        return is_sdf(text.encode())
    path = Path(unquote(uri.removeprefix("file://")))
    if ".urdf" in path.suffixes or path.suffix.lower() in (".yaml", ".yml", ".dxf", *MESH_FORMATS):
        return False
    is_named = uri.startswith(("model://", "package://")) or bool(FUEL_URL.fullmatch(uri))
    is_model = is_file(path / "model.config") or is_file(path / "model.sdf")
    is_xml = path.suffix.lower() in (".sdf", ".config") or (is_file(path) and is_world(path))
    return is_named or is_xml or (is_model and "/" in uri)


def read_resource(request: Any, scene: Scene) -> SourceValue:
    """From `uri`, or else from `resource_string`. Raises RefusedError or SceneError."""
    uri, text = request.uri, request.resource_string
    if not (uri or text.strip()):
        raise RefusedError(_CODES.NO_RESOURCE, f"uri and resource_string are empty; {_FORMATS}")
    if _names_sdf(uri, text):
        return read_model(uri, text, scene)
    path = Path(unquote(uri[len("file://") :]) if uri.startswith("file://") else uri)
    suffix, is_remote = path.suffix.lower(), "://" in uri.removeprefix("file://")
    if is_remote or suffix in _FOREIGN_SUFFIXES or (not uri and text.lstrip().startswith("<")):
        raise RefusedError(_CODES.UNSUPPORTED_FORMAT, f"{_FORMATS}, on this host")
    if not uri:
        return read_string(request)
    if suffix not in (".yaml", ".yml", *MESH_FORMATS) and "/" not in uri:
        return source_value_of({"vehicle": {"blueprint": uri}})
    if not is_file(path):
        raise RefusedError(NOT_FOUND, f"there is no file {path.absolute()}")
    if suffix in MESH_FORMATS:
        return source_value_of({"shape": "mesh", "file": path})
    return read_yaml(path.absolute())
