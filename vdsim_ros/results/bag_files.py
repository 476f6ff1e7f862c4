"""The files of a bag's folder, as against those that a user has put there."""

import re
from contextlib import suppress
from os.path import lexists
from pathlib import Path

from vdsim_ros.formats.files import unfinished_name
from vdsim_ros.results.folders import JOURNAL

METADATA = "metadata.yaml"
_LEFT_BY_A_KILL = (JOURNAL, unfinished_name(Path(METADATA)).name)
_STORAGE = re.compile(r"bag_\d{4,}\.mcap")


def storage_name(number: int) -> str:
    """The name of one of a bag's MCAP files, which count from 0."""
    return f"bag_{number:04}.mcap"


def is_bag_file(name: str) -> bool:
    """Whether a recorder gives this name to a file."""
    return name == METADATA or bool(_STORAGE.fullmatch(name))


def bag_files(folder: Path) -> list[Path]:
    """The recorder's files in a folder. Empty if the folder is absent, or is a link."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    return sorted(file for file in folder.iterdir() if is_bag_file(file.name))


def other_files(folder: Path) -> list[Path]:
    """What `remove_bag` would leave in the way of a new bag."""
    if folder.is_symlink() or not folder.is_dir():
        return [folder] * lexists(folder)
    return [f for f in folder.iterdir() if not (is_bag_file(f.name) or f.name in _LEFT_BY_A_KILL)]


def remove_bag(folder: Path) -> None:
    """The folder goes too, unless it holds anything else. Raises OSError."""
    if folder.is_dir() and not folder.is_symlink():
        for file in (*bag_files(folder), *(folder / name for name in _LEFT_BY_A_KILL)):
            file.unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
