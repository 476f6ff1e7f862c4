"""Output folders: one run at a time writes to each, and a user's files are never replaced."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import writing_to

NEVER_REPLACED = "a bag is never replaced, so name a new folder"
JOURNAL = ".vdsim-writing"
_IN_USE = "another run is writing here; wait for it, or name a new folder"


class LockedFolder:
    """An output folder that one run has to itself, until it is closed or its process ends.

    The lock lies on a journal, which names each file before that is made. It stays behind after a
    kill, and so tells the killed run's files from the user's.
    """

    def __init__(self, path: Path, *, reuse: bool = False, cure: str = "name a new folder") -> None:
        """Raises SceneError if the folder is locked, or has files and is not to be reused."""
        self.path = path
        if not reuse:
            require_unused(path, cure)
        with _usable(path):
            path.mkdir(parents=True, exist_ok=True)
            self._journal = _locked(path / JOURNAL)
            self._journal.seek(0)
            # The files that a run which did not finish has named, by their paths from the folder.
            *self.left_behind, _ = self._journal.read().decode(errors="replace").split("\n")
        # Another run may have come and gone since the first look.
        if not reuse and _has_files(path):
            self.close()
            raise SceneError(f"is not empty; {cure}", str(path))

    def add_to_journal(self, *names: str) -> None:
        """Notes files in the journal, before they are made. Raises RunError."""
        with writing_to(self.path):
            self._journal.write("".join(f"{name}\n" for name in names).encode())
            self._journal.flush()

    def clear_journal(self) -> None:
        """Empties the journal, once its files are gone or have another record. Raises RunError."""
        with writing_to(self.path):
            self._journal.truncate(0)
        self.left_behind = []

    def close(self) -> None:
        """Releases the lock. The journal stays if it names anything."""
        if self._journal.closed:
            return
        with suppress(OSError), self._journal:
            if not self._journal.seek(0, os.SEEK_END):
                if sys.platform == "win32":
                    # An open file cannot be removed there.
                    self._journal.close()
                (self.path / JOURNAL).unlink()


def _locked(file: Path) -> BinaryIO:
    while True:
        if file.is_symlink():
            raise SceneError("is a link; remove it", str(file))
        stream = file.open("a+b")
        if not _take_lock(stream):
            stream.close()
            raise SceneError(_IN_USE, str(file.parent))
        # Its last holder may have removed it between the opening and the locking.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(stream.fileno()), file.stat()):
                return stream
        stream.close()


def _take_lock(stream: BinaryIO) -> bool:
    """Locks the file without waiting. False if another process has the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            stream.seek(0)
            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error is that of a network file system without locks.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


def require_unused(folder: Path, cure: str = "name a new folder") -> None:
    """Raises SceneError unless the folder is absent or empty. Makes nothing."""
    if _has_files(folder):
        raise SceneError(_IN_USE if _is_locked(folder) else f"is not empty; {cure}", str(folder))


def is_abandoned(folder: Path) -> bool:
    """Whether the process that locked this folder was killed."""
    return (folder / JOURNAL).is_file() and not _is_locked(folder)


def _is_locked(folder: Path) -> bool:
    with suppress(OSError), (folder / JOURNAL).open("r+b") as journal:
        return not _take_lock(journal)
    return False


def _has_files(folder: Path) -> bool:
    with _usable(folder), suppress(FileNotFoundError):
        return any(file.name != JOURNAL for file in folder.iterdir())
    return False


def begins_with(file: Path, *openings: bytes) -> bool:
    """Whether a plain file has one of these openings, or was cut off inside one."""
    if file.is_file() and not file.is_symlink():
        with suppress(OSError), file.open("rb") as stream:
            start = stream.read(max(map(len, openings)))
            return any(opening.startswith(start[: len(opening)]) for opening in openings)
    return False


def foreign_file(file: Path) -> str:
    """The message for a user's file that is in the way of a run's output."""
    return f"{file}: is not known as a run's, so it is not replaced; move it, or name a new folder"


def require_no_input(outdated: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises SceneError if a file that is about to be removed is one that the run reads."""
    read = {file.resolve() for file in inputs}
    cure = "move it, or name a new folder"
    for file in outdated:
        if file.resolve() in read:
            raise SceneError(f"is an input of this run, so it is not replaced; {cure}", str(file))


@contextmanager
def _usable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SceneError(f"cannot be used as a folder: {error.strerror}", str(folder)) from None
