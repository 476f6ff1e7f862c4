"""Reads a scene's `world`, and makes a scene of a bare one."""

import os
from collections.abc import Iterable
from pathlib import Path

from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.files.finder import Finder, Found
from vdsim_ros.scene.world.imported.free_place import free_place
from vdsim_ros.scene.world.imported.plan import read_plan
from vdsim_ros.scene.world.imported.sdf_world import read_sdf_world
from vdsim_ros.scene.world.imported.world import (
    PLAN_KEYS,
    SDF_KEYS,
    World,
    WorldEntry,
    corners_of,
)
from vdsim_ros.scene.world.obstacles import Obstacle

_LIDAR = {"id": "lidar", "type": "lidar", "mount": [0, 0, 0.132], "params": {"range_max": 30}}


def read_world(
    entry: SourceValue, model_paths: SourceValue | None, finder: Finder, report: Report
) -> World:
    """Raises SceneError."""
    entry = entry if entry.is_map else entry.holding({"file": entry})
    keys = read_schema(WorldEntry, entry, report)
    found = finder.find(keys.file)
    file = Path(os.path.abspath(found))  # noqa: PTH100
    is_plan = file.suffix.lower() == ".dxf"
    for name in SDF_KEYS if is_plan else PLAN_KEYS:
        report.no_effect(entry.get(name), "in a plan" if is_plan else "in SDF", warn=True)
    if is_plan:
        return read_plan(file, keys, entry, report)
    world = read_sdf_world(file, keys, search_paths(model_paths, report), report)
    others = dict.fromkeys(used.path for used in world.used if used.path != file)
    finder.found += [Found(keys.file, path, is_indirect=True) for path in others]
    return world


def search_paths(model_paths: SourceValue | None, report: Report) -> list[Path]:
    """The folders of `model_paths`. A relative one counts from the file that names it."""
    folders = []
    for entry in model_paths.elements() if model_paths else ():
        if not entry.is_scalar:
            raise entry.error(f"expected a folder, found {entry.describe()}")
        base = entry.file.absolute().parent if entry.file else Path.cwd()
        folders.append(base / os.path.expanduser(entry.text))  # noqa: PTH111
        if not os.path.isdir(folders[-1]):  # noqa: PTH112
            report.warn(entry, f"there is no folder {folders[-1]}")
    return folders


def default_robot(obstacles: Iterable[Obstacle], ground_height: float) -> SourceValue:
    """`agents` for a world that has none: a small robot with a lidar, at a free place."""
    parts = [corners_of(o, part) for o in obstacles for part in o.parts if part.solid]
    robot = {
        "id": 0,
        "name": "robot",
        "spawn": free_place(parts, ground_height),
        "ros": {"profile": "nav2", "localization": "ground_truth"},
        "vehicle": {"blueprint": "amr.small", "sensors": [{"id": "imu", "type": "imu"}, _LIDAR]},
    }
    return source_value_of([robot], "agents")
