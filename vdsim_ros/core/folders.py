"""Output folders."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vdsim_ros.core.errors import RunError, SceneError

NEVER_REPLACED = "a bag is never replaced, so name a new folder"


def require_unused(folder: Path, cure: str = "name a new folder") -> None:
    """Raises SceneError unless the folder is absent or empty. Makes nothing."""
    with _usable(folder):
        try:
            occupied = any(folder.iterdir())
        except FileNotFoundError:
            return
    if occupied:
        raise SceneError(f"is not empty; {cure}", str(folder))


def claim_folder(folder: Path, *, replace: bool = False, cure: str = "name a new folder") -> None:
    """Makes the folder. Raises SceneError if it holds anything, unless that may be replaced."""
    if not replace:
        require_unused(folder, cure)
    with _usable(folder):
        folder.mkdir(parents=True, exist_ok=True)


def cache_root() -> Path:
    """For files that can be made again. Raises RuntimeError for a user without a home."""
    caches = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return Path(caches or Path.home() / ".cache", "vdsim_ros")


def cached_file(name: str, text: str) -> Path | None:
    """A file for another program, named after its text. None where nothing can be written."""
    content = text.encode()
    try:
        file = cache_root() / f"{hashlib.sha256(content).hexdigest()[:12]}_{name}"
        # One that is there may hold what the user has since saved from that program.
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(f".{os.getpid()}")
            unfinished.write_bytes(content)
            unfinished.replace(file)
    except (OSError, RuntimeError):
        return None
    return file


def write_whole(file: Path, content: str | bytes) -> None:
    """The file is there in full, or as it was. Raises RunError."""
    unfinished = file.with_name(f"{file.name}.partial")
    with writing_to(file.parent):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            # It may be a link, which must not be written through.
            unfinished.unlink(missing_ok=True)
            unfinished.write_bytes(content.encode() if isinstance(content, str) else content)
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)


@contextmanager
def writing_to(folder: Path, kept: str = "") -> Iterator[None]:
    """Turns a failed write, whose own error names no file, into a RunError."""
    try:
        yield
    except OSError as error:
        raise RunError(f"{folder}: cannot be written: {error.strerror}{kept}") from None


@contextmanager
def _usable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SceneError(f"cannot be used as a folder: {error.strerror}", str(folder)) from None
