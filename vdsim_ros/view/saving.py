"""Writes scene files into one folder, and only such as `check` accepts."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import write_whole
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.scene.files.export import dumped
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.loader import resolve_scene
from vdsim_ros.scene.model import Scene
from vdsim_ros.view.live_scene import arms_of
from vdsim_ros.view.saved_world import keys_with_world

_SUFFIX, _TRIAL = ".yaml", "scene.yaml"


def target_file(folder: Path, name: str) -> Path:
    """The folder's file of this name. Raises SceneError for a name that would lead elsewhere."""
    stem = name.strip().removesuffix(_SUFFIX)
    if file_stem(stem) != stem:
        raise SceneError(f"expected a plain file name, such as '{file_stem(stem)}'; found '{name}'")
    return folder / f"{stem}{_SUFFIX}"


def checked_scene(keys: dict[str, Any], source: Path | None) -> tuple[str, list[str]]:
    """A scene's text, and the warnings of `clearance` and `check`. Raises SceneError.

    Every id is resolved, as it is beside the file `source`.
    """
    scene = resolve_scene(source_value_of(keys), None, Finder(source), Report(is_edited=True))
    text = dumped(keys_with_world(scene, source))
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, _TRIAL)
        trial.write_text(text, encoding="utf-8")
        warnings = [_without_file(words, trial) for words in _report("check", trial)["warnings"]]
        if any(agent.model.has_deck for agent in scene.agents) or arms_of(scene):
            try:
                warnings[:0] = _clearance_warnings(_report("clearance", trial), scene)
            except SceneError as error:
                warnings.insert(0, f"its clearance is unknown: {error}")
    return text, warnings


def _report(command: str, file: Path) -> Any:
    """A command's JSON report. It runs in its own process, since it builds a whole simulation."""
    words = [sys.executable, "-m", "vdsim_ros.cli", command, str(file), "--json"]
    run = subprocess.run(words, capture_output=True, text=True, cwd=file.parent, check=False)
    if not run.stdout:
        raise SceneError(_without_file(run.stderr.rpartition("error: ")[2], file))
    return json.loads(run.stdout)


def _without_file(message: str, file: Path) -> str:
    return re.sub(rf"{re.escape(str(file))}(:\d+)?: ", "", message).strip()


def _clearance_warnings(clearance: dict[str, Any], scene: Scene) -> list[str]:
    docks = scene.factory.keys.docks if scene.factory else ()
    places = {tuple(spot[:2]): f"the queue of {dock.id}" for dock in docks for spot in dock.queue}
    places |= {tuple(dock.pos): dock.id for dock in docks}
    robots: dict[str, list[str]] = {}
    for leg in (leg for leg in clearance["goals"] if leg["problem"]):
        words = f"cannot drive: {leg['problem']}"
        if goal := leg["goal"]:
            place = places.get(tuple(goal), f"({goal[0]:.10g}, {goal[1]:.10g})")
            words = f"cannot reach {place}: {leg['problem']}"
        robots.setdefault(words, []).append(leg["agent"])
    return [
        *(f"{', '.join(dict.fromkeys(names))} {words}" for words, names in robots.items()),
        *(f"{sweep['arm']} sweeps through {sweep['other']}" for sweep in clearance["sweeps"]),
    ]


def write_scene(file: Path, text: str, *, replace: bool) -> None:
    """Writes all or nothing. A link of that name is replaced, never followed. Raises RunError."""
    if not replace and os.path.lexists(file):
        raise SceneError("has been made meanwhile; save again to replace it", str(file))
    write_whole(file, text)
