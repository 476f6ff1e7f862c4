"""Which files of a results folder a run has written, so that `--replace` takes no other."""

import json
from contextlib import suppress
from os.path import lexists
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.names import is_valid_name
from vdsim_ros.formats.files import unfinished_name, writing_to
from vdsim_ros.results.bag_files import bag_files, other_files, remove_bag
from vdsim_ros.results.csv_rows import CSV_HEADER, SHORT_CSV_HEADER
from vdsim_ros.results.folders import (
    NEVER_REPLACED,
    HeldFolder,
    begins_with,
    foreign_file,
    is_abandoned,
    require_no_input,
    require_unused,
)
from vdsim_ros.scene.model import Scene

# No agent's name has a hyphen.
SUMMARY, JUNIT, EVENTS, REPORT = "summary.json", "junit.xml", "factory-events.csv", "report.html"
BAG = "bag"
INDEX, SUMMARY_CSV = "index.jsonl", "summary.csv"  # of a campaign
_OPENINGS = {
    SUMMARY: b'{\n  "format": ',
    JUNIT: b'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites tests=',
    EVENTS: b"time,",
    REPORT: b'<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport"',
}


def looks_like_a_result(file: Path) -> bool:
    """Whether it begins as we begin a file of its name."""
    if file.name in _OPENINGS:
        return begins_with(file, _OPENINGS[file.name])
    return begins_with(file, CSV_HEADER, SHORT_CSV_HEADER)


def make_room(folder: HeldFolder, scene: Scene, bag: Path | None) -> None:
    """Removes the files of earlier runs, but not the bag of one that has finished.

    Raises SceneError, and then removes nothing, if the scene's files would take another's place.
    """
    path = folder.path
    planned = {SUMMARY, *(f"{agent.name}.csv" for agent in scene.agents)}
    planned |= {JUNIT} if scene.expect else set()
    planned |= {JUNIT, EVENTS, REPORT} if scene.factory else set()
    if lexists(path / INDEX):
        raise SceneError("holds a campaign; name a new folder", str(path))
    names = {*folder.left_behind, *_in_summary(path)}
    # The summary goes last, since it stands for the others.
    named = [path / n for n in sorted(filter(_is_result_name, names), key=SUMMARY.__eq__)]
    doomed = list(filter(looks_like_a_result, named))
    for name in sorted(planned - {file.name for file in doomed}):
        if lexists(path / name):
            raise SceneError(foreign_file(path / name))
    # The user may have moved a killed run's bag away, and put another in its place.
    has_killed_bag = BAG in names and is_abandoned(path / BAG)
    killed_bag = bag_files(path / BAG) if has_killed_bag else []
    require_no_input([*doomed, *killed_bag], inputs_of(scene))
    if bag and (bag != path / BAG or not has_killed_bag or other_files(bag)):
        require_unused(bag, NEVER_REPLACED)
    with writing_to(path):
        if has_killed_bag:
            remove_bag(path / BAG)
        for file in (*map(unfinished_name, named), *doomed):
            file.unlink(missing_ok=True)
    folder.forget()


def inputs_of(scene: Scene) -> list[Path]:
    """The files that it reads, or that its controller is told to."""
    named = scene.controller.named_files() if scene.controller else []
    return [*(found.path for found in scene.found), *named]


def _is_result_name(name: str) -> bool:
    return name in _OPENINGS or (name.endswith(".csv") and is_valid_name(name[: -len(".csv")]))


def _in_summary(folder: Path) -> list[str]:
    if looks_like_a_result(folder / SUMMARY):
        with suppress(OSError, ValueError, KeyError, TypeError):
            summary = json.loads((folder / SUMMARY).read_bytes())
            names = [SUMMARY, *(f"{name}.csv" for name in summary["agents"])]
            names += [JUNIT] if summary["expect"] else []
            names += [EVENTS, REPORT] if "factory" in summary else []
            return names if summary["state_hash"] else []
    return []
