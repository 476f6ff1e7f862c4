"""Writes scene files into one folder, and only such as `check` accepts."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.folders import write_whole
from vdsim_ros.core.user_text import file_stem
from vdsim_ros.scene.entry import Report, entry_from_python
from vdsim_ros.scene.export import scene_to_yaml
from vdsim_ros.scene.finder import Finder
from vdsim_ros.scene.loader import resolve_scene

_SUFFIX = ".yaml"


def target_file(folder: Path, name: str) -> Path:
    """Raises SceneError for a name that would lead anywhere else."""
    stem = name.strip().removesuffix(_SUFFIX)
    if file_stem(stem) != stem:
        raise SceneError(f"expected a plain file name, such as '{file_stem(stem)}'; found '{name}'")
    return folder / f"{stem}{_SUFFIX}"


def checked_text(keys: dict[str, Any], source: Path | None) -> str:
    """With every id resolved, as it is beside the file `source`. Raises SceneError."""
    text = scene_to_yaml(resolve_scene(entry_from_python(keys), None, Finder(source), Report()))
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, "scene.yaml")
        trial.write_text(text, encoding="utf-8")
        command = [sys.executable, "-m", "vdsim_ros.cli", "check", str(trial)]
        check = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    if check.returncode:
        problem = check.stderr.rpartition("error: ")[2]
        raise SceneError(re.sub(rf"{re.escape(str(trial))}(:\d+)?: ", "", problem).strip())
    return text


def write_scene(file: Path, text: str, *, replace: bool) -> None:
    """Whole or not at all. A link of that name is replaced, never followed. Raises RunError."""
    if not replace and os.path.lexists(file):
        raise SceneError("has been made meanwhile; save again to replace it", str(file))
    write_whole(file, text)
