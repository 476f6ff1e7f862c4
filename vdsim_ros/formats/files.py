"""Reads a file of bounded size."""

import codecs
from pathlib import Path

from vdsim_ros.core.errors import SceneError

MAX_BYTES = 32 * 2**20


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    """A file of at most this many bytes. Raises SceneError."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise SceneError(f"cannot be read: {error.strerror}", str(path)) from None
    if len(data) > most:
        raise SceneError(f"is larger than {most >> 20} MB", str(path))
    return data


def read_text(path: Path, errors: str = "strict", most: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file, or of a UTF-16 one with a byte order mark."""
    data = read_bytes(path, most)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SceneError("is not UTF-8 text; save it as UTF-8", f"{path}:{line}") from None
