"""Keeps the user's Python of one run apart from the next, and notes the files that it depends on.

Only running a controller, a metric or a plug-in shows what it imports and reads, so a worker
listens to Python's audit events.
"""

import hashlib
import os
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

from vdsim_ros.core.registry import load_plug_in, plug_in_packages
from vdsim_ros.core.resources import PACKAGE_DIR
from vdsim_ros.scene.files.plugins import Plugin
from vdsim_ros.sim import plugins

# Checksums by the path of a file or of an installed package. None for one that is not there.
Digests = dict[str, str | None]
_SITES = ("site-packages", "dist-packages")
_NO_INPUTS = (sysconfig.get_path("stdlib"), str(PACKAGE_DIR), "/proc", "/sys")
_EVENTS = ("open", "import", "ctypes.dlopen")
_KERNEL_CACHES = (".nbi", ".nbc")
_BLOCK_BYTES, _LARGE_BYTES = 2**20, 2**24


def digests_of(paths: Iterable[str]) -> Digests:
    """The checksums of these files and packages, as they are now."""
    return {path: _digest(Path(path)) for path in paths}


def short_hash(value: object) -> str:
    """A hash of the value's `repr`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _digest(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_dir():
            return _package_digest(path) if path.parent.name in _SITES else None
        if path.is_file():
            status = path.stat()
            return _file_digest(path, status.st_size, status.st_ctime_ns)
    return None


@lru_cache(maxsize=1024)
def _file_digest(file: Path, _size: int, _changed_ns: int) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()[:16]


@cache
def _package_digest(folder: Path) -> str:
    files = (f for f in sorted(folder.rglob("*")) if f.is_file() and "__pycache__" not in f.parts)
    return short_hash([(str(file.relative_to(folder)), _member_digest(file)) for file in files])


def _member_digest(file: Path) -> object:
    """A package may have gigabytes, so a large file counts by its size and its time."""
    status = file.stat()
    return (status.st_size, status.st_mtime_ns) if status.st_size > _LARGE_BYTES else _digest(file)


def _installed_package(path: Path) -> Path | None:
    return next((place for place in (path, *path.parents) if place.parent.name in _SITES), None)


def _is_users_own(path: Path) -> bool:
    return not (_installed_package(path) or any(map(path.is_relative_to, _NO_INPUTS)))


@contextmanager
def fresh_imports() -> Iterator[None]:
    """Afterwards the user's own modules are forgotten, with whatever state they hold.

    A package with compiled parts stays, since it cannot be imported twice.
    """
    search_path, before = list(sys.path), set(sys.modules)
    try:
        yield
    finally:
        sys.path[:] = search_path
        packages: dict[str, list[str]] = {}
        for name in sys.modules.keys() - before:
            packages.setdefault(name.partition(".")[0], []).append(name)
        for names in (names for top, names in packages.items() if top not in before):
            files = [Path(file) for file in map(_file_of, names) if file]
            if files and all(file.suffix == ".py" and _is_users_own(file) for file in files):
                for name in names:
                    del sys.modules[name]


def _file_of(module: str) -> str | None:
    # Not as an attribute, which a lazy module would answer by importing.
    file = getattr(sys.modules[module], "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


class InputWatch:
    """Notes the files that the user's code reads, for the rest of the process's life."""

    def __init__(self) -> None:
        self._folders: list[Path] = []
        self._found: Digests = {}
        # An installed plug-in is imported once, so every later run may depend on what it has read.
        self._read_by_plug_ins: Digests = {}
        self._written: set[Path] = set()
        self._thread = threading.local()
        sys.addaudithook(self._on_event)

    @contextmanager
    def watching(self, used: list[Plugin]) -> Iterator[Digests]:
        """Gives a run's inputs, complete after the block, each as it was when it was first read."""
        self._folders = list(dict.fromkeys(f for plugin in used for f in plugin.folders))
        kept, self._written = self._found, set()
        self._found = inputs = dict(kept) if used else {}
        # A compiled library opens its files without an audit event, such as a network's weights.
        _note(inputs, (file for plugin in used for file in plugin.named_files()))
        try:
            with fresh_imports() if used else nullcontext():
                yield inputs
        finally:
            self._folders = []
            self._found = kept | _still_imported(inputs) if used else kept
            inputs |= self._read_by_plug_ins

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_watching = self._folders or plug_in_packages
        if event not in _EVENTS or not is_watching or hasattr(self._thread, "is_busy"):
            return
        self._thread.is_busy = True
        try:
            # An error here would become one of the audited call.
            with suppress(OSError, ValueError):
                stack = [frame for frame, _ in walk_stack(sys._getframe(1))]
                if any(map(_is_of_an_installed_plug_in, stack)):
                    _note(self._read_by_plug_ins, self._files_of(event, arguments, stack[0]))
                elif self._folders and _is_under_user_code(stack):
                    _note(self._found, self._files_of(event, arguments, stack[0]))
        finally:
            del self._thread.is_busy

    def _files_of(self, event: str, arguments: Any, caller: FrameType) -> Iterator[Path]:
        """The files on which an audited call depends."""
        if event == "import":
            top, compiled = arguments[0].partition(".")[0], arguments[1]
            if compiled:
                yield Path(compiled)
            elif top not in sys.stdlib_module_names and _is_users_own(_source_of(caller)):
                # A module that appears in these places would be imported instead.
                for folder in self._folders:
                    yield from (folder / f"{top}.py", folder / top / "__init__.py")
        elif event == "ctypes.dlopen":
            # A bare name is that of one of the system's libraries.
            if os.sep in (name := os.fsdecode(arguments[0] or "")):
                yield Path(name).absolute()
        elif not isinstance(arguments[0], int):
            file = Path(os.fsdecode(arguments[0])).absolute()
            if arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self._written.add(file)
            elif file.suffix == ".pyc" and f".{sys.implementation.cache_tag}" in file.suffixes:
                yield Path(source_from_cache(str(file)))
            elif file not in self._written and file.suffix not in _KERNEL_CACHES:
                yield file


def _note(found: Digests, files: Iterable[Path]) -> None:
    for file in files:
        package = None if file.is_relative_to(PACKAGE_DIR) else _installed_package(file)
        if (package or _is_users_own(file)) and (path := str(package or file)) not in found:
            found[path] = _digest(Path(path))


def _still_imported(found: Digests) -> Digests:
    """The modules and packages that the next run may use without opening them."""
    files = set(map(_file_of, list(sys.modules)))
    return {p: digest for p, digest in found.items() if p in files or Path(p).parent.name in _SITES}


def _source_of(frame: FrameType) -> Path:
    name = frame.f_code.co_filename
    # Such as `<frozen importlib._bootstrap>`.
    return PACKAGE_DIR if name.startswith("<") else Path(name)


def _is_of_an_installed_plug_in(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return frame.f_code is load_plug_in.__code__ or package in plug_in_packages - {"vdsim_ros"}


def _is_under_user_code(stack: list[FrameType]) -> bool:
    """Whether a call comes from a controller, a metric, or a thread that is none of ours."""
    files = [frame.f_code.co_filename for frame in stack]
    is_our_thread = any(file.startswith(f"{PACKAGE_DIR}{os.sep}") for file in files)
    return plugins.__file__ in files or not is_our_thread
