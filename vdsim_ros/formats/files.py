"""Reads a file of bounded size, and writes one so that it is never half there."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path

from vdsim_ros.core.errors import RunError, SceneError

MAX_BYTES = 32 * 2**20
# For images and height maps.
MAX_BINARY_BYTES = 256 * 2**20
# A million triangles take 300 MB as STL text.
MAX_MESH_BYTES = 512 * 2**20


def read_head(path: Path, count: int) -> bytes:
    """The file's first bytes. Raises SceneError."""
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise SceneError(f"cannot be read: {error.strerror}", str(path)) from None


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    """A file of at most this many bytes. Raises SceneError."""
    if len(data := read_head(path, most + 1)) > most:
        raise SceneError(f"is larger than {most >> 20} MB", str(path))
    return data


def _encoding(data: bytes) -> str:
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def lines_of(data: bytes) -> Iterator[str]:
    """The lines of a text that may be too large to hold twice. A bad byte becomes U+FFFD."""
    with TextIOWrapper(BytesIO(data), _encoding(data), "replace") as lines:
        yield from lines


def read_text(path: Path, errors: str = "strict", most: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file, or of a UTF-16 one with a byte order mark."""
    data = read_bytes(path, most)
    try:
        return data.decode(_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SceneError("is not UTF-8 text; save it as UTF-8", f"{path}:{line}") from None


def in_any_case(path: Path) -> Path | None:
    """The file of this name, or of one that differs only in case, as Windows would find it."""
    try:
        if path.is_file():
            return path
        names = sorted(file.name for file in path.parent.iterdir())
    except (OSError, ValueError):
        return None
    alike = (path.with_name(name) for name in names if name.lower() == path.name.lower())
    return next(filter(Path.is_file, alike), None)


def unfinished_name(file: Path) -> Path:
    """The hidden name under which `write_whole` writes a file. No user's file has such a name."""
    return file.with_name(f".{file.name}.vdsim-partial")


def write_whole(file: Path, content: str | bytes) -> None:
    """The file is there in full, or as it was. Raises RunError."""
    unfinished = unfinished_name(file)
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
