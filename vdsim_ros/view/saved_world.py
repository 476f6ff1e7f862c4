"""Puts `world` back into a scene that is saved. The running scene has only its obstacles."""

import glob
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.detection import is_world
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.loader import resolve_scene
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.imported.reader import read_world, search_paths
from vdsim_ros.scene.world.imported.world import bare_scene


def keys_with_world(scene: Scene, source: Path | None) -> dict[str, Any]:
    """The scene's keys, with the `world` of the file `source` in place of its unchanged models.

    Where that would load as another scene, as after a plan was moved, all obstacles are listed.
    """
    keys = scene_to_dict(scene)
    with suppress(SceneError):
        if source and (kept := _with_world(keys, scene, source)):
            loaded = resolve_scene(
                source_value_of(kept), None, Finder(source), Report(is_edited=True)
            )
            return kept if _in_order(loaded) == _in_order(scene) else keys
    return keys


def _with_world(keys: dict[str, Any], scene: Scene, source: Path) -> dict[str, Any] | None:
    document = bare_scene(source) if is_world(source) else read_yaml(source)
    if not (entry := document.get("world")):
        return None
    paths, saved = document.get("model_paths"), {o.id: o for o in scene.obstacles}
    world = read_world(entry, paths, Finder(source), Report())
    unchanged = {model.id for model in world.obstacles if saved.get(model.id) == model}
    if not unchanged:
        return None
    named = (entry.plain() if entry.is_map else {}) | {"file": str(world.file)}
    if changed := [glob.escape(model.id) for model in world.obstacles if model.id not in unchanged]:
        named["leave_out"] = [*(named.get("leave_out") or ()), *changed]
    kept = keys | {"world": named, "ground_height": scene.ground.height}
    if scene.occupancy_map:
        kept["occupancy_walls"] = scene.occupancy_map.has_walls
    kept["obstacles"] = [own for own in keys["obstacles"] if own["id"] not in unchanged]
    kept["model_paths"] = [str(folder) for folder in search_paths(paths, Report())]
    return {name: value for name, value in kept.items() if value != []}


def _in_order(scene: Scene) -> Scene:
    return replace(scene, obstacles=tuple(sorted(scene.obstacles, key=attrgetter("id"))))
