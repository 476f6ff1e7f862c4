"""Reads the SDF model of a SpawnEntity request into the keys of an obstacle."""

import logging
from pathlib import Path

from simulation_interfaces.srv import SpawnEntity

from vdsim_ros.formats.sdf.reader import SdfReader
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.formats.xml.uris import Locator
from vdsim_ros.formats.xml.xacro import parse_description
from vdsim_ros.ros.services.refusals import NOT_FOUND, RefusedError
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.imported.reader import search_paths
from vdsim_ros.scene.world.imported.sdf_models import as_obstacle, is_robot
from vdsim_ros.scene.world.imported.sdf_parts import PartMaker

log = logging.getLogger(__name__)


def read_model(uri: str, text: str, scene: Scene) -> SourceValue:
    """From the URI, or else from the text. Raises RefusedError or SceneError."""
    here = Path.cwd() / "resource_string"
    paths = search_paths(scene.keys.model_paths, Report())
    # Names are looked up as in the scene's world, and from a model's own file as in that.
    locator = Locator((scene.world.file if scene.world else scene.file) or here, paths)
    file = locator.find(uri, here) if uri else None
    if uri and not file:
        raise RefusedError(NOT_FOUND, locator.why_missing(uri))
    if file:
        locator = Locator(file, [*paths, *locator.near])
    reader = SdfReader(locator)
    model = reader.read(file) if file else reader.parse(parse_description(text, here, locator))
    if model.element.tag == "world":
        problem = "the resource is a world; spawn a model, or name the world in a scene"
        raise RefusedError(SpawnEntity.Response.UNSUPPORTED_FORMAT, problem)
    maker = PartMaker(locator, reader.warnings.append, scans_visuals=False)
    if not (obstacle := as_obstacle(model, maker)):
        raise model.element.error("has no collision and no visual")
    if is_robot(model):
        reader.warnings.append(f"{obstacle.id} is a robot; it becomes one rigid obstacle")
    for warning in reader.warnings:
        log.warning("%s", warning)
    return source_value_of(obstacle.written())
