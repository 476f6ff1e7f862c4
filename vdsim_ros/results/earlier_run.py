"""Which files of a results folder a run has written, so that `--replace` takes no other."""

import json
from contextlib import suppress
from functools import cache
from os.path import lexists
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.kinds import SYSTEMS, keyed_systems
from vdsim_ros.core.names import is_valid_name
from vdsim_ros.formats.files import unfinished_name, writing_to
from vdsim_ros.formats.html_page import PAGE_OPENING
from vdsim_ros.results.bag_files import bag_files, other_files, remove_bag
from vdsim_ros.results.csv_rows import CSV_HEADER, SHORT_CSV_HEADER
from vdsim_ros.results.folders import (
    NEVER_REPLACED,
    LockedFolder,
    begins_with,
    foreign_file,
    is_abandoned,
    require_no_input,
    require_unused,
)
from vdsim_ros.scene.model import Scene

SUMMARY, JUNIT, REPORT = "summary.json", "junit.xml", "report.html"
BAG = "bag"
INDEX, SUMMARY_CSV = "index.jsonl", "summary.csv"  # of a campaign
_OPENINGS = {
    SUMMARY: b'{\n  "format": ',
    JUNIT: b'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites tests=',
    REPORT: PAGE_OPENING,
}


def looks_like_a_result(file: Path) -> bool:
    """Whether a file begins as a result file of its name does."""
    if opening := _OPENINGS.get(file.name) or _system_openings().get(file.name):
        return begins_with(file, opening)
    return begins_with(file, CSV_HEADER, SHORT_CSV_HEADER)


def make_room(folder: LockedFolder, scene: Scene, bag: Path | None) -> None:
    """Removes the files of earlier runs, but not the bag of one that has finished.

    Raises SceneError, and then removes nothing, if the scene's files would take another's place.
    """
    path = folder.path
    planned = {SUMMARY, *(f"{agent.name}.csv" for agent in scene.agents)}
    planned |= {JUNIT} if scene.expect or scene.settings else set()
    planned |= {name for system in scene.settings for name in SYSTEMS[system].file_openings}
    if lexists(path / INDEX):
        raise SceneError("holds a campaign; name a new folder", str(path))
    names = {*folder.left_behind, *_in_summary(path)}
    # The summary goes last, since it stands for the others.
    named = [path / n for n in sorted(filter(_is_result_name, names), key=SUMMARY.__eq__)]
    outdated = list(filter(looks_like_a_result, named))
    for name in sorted(planned - {file.name for file in outdated}):
        if lexists(path / name):
            raise SceneError(foreign_file(path / name))
    # The user may have moved a killed run's bag away, and put another in its place.
    has_killed_bag = BAG in names and is_abandoned(path / BAG)
    killed_bag = bag_files(path / BAG) if has_killed_bag else []
    require_no_input([*outdated, *killed_bag], inputs_of(scene))
    if bag and (bag != path / BAG or not has_killed_bag or other_files(bag)):
        require_unused(bag, NEVER_REPLACED)
    with writing_to(path):
        if has_killed_bag:
            remove_bag(path / BAG)
        for file in (*map(unfinished_name, named), *outdated):
            file.unlink(missing_ok=True)
    folder.clear_journal()


def inputs_of(scene: Scene) -> list[Path]:
    """The files that a scene reads, or that its controller is told to read."""
    named = scene.controller.named_files() if scene.controller else []
    named += [path for found in scene.found if found.mesh for _, path in found.mesh.assets]
    return [*(found.path for found in scene.found), *named]


@cache
def _system_openings() -> dict[str, bytes]:
    """How the systems' files begin. This reads the entry points, so a new folder does not ask."""
    files = (SYSTEMS[system].file_openings.items() for system in keyed_systems())
    return {name: opening for pairs in files for name, opening in pairs}


def _is_result_name(name: str) -> bool:
    is_agents = name.endswith(".csv") and is_valid_name(name.removesuffix(".csv"))
    return is_agents or name in _OPENINGS or name in _system_openings()


def _in_summary(folder: Path) -> list[str]:
    if looks_like_a_result(folder / SUMMARY):
        with suppress(OSError, ValueError, KeyError, TypeError):
            summary = json.loads((folder / SUMMARY).read_bytes())
            names = [SUMMARY, *(f"{name}.csv" for name in summary["agents"])]
            names += [JUNIT] if summary["expect"] else []
            for system in filter(summary.__contains__, keyed_systems()):
                names += SYSTEMS[system].file_openings
            return names if summary["state_hash"] else []
    return []
