"""Keeps what users wrote harmless in a file's name, a spreadsheet's cell and XML."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Sequence

_MOST_BYTES = 150
_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def file_stem(text: str) -> str:
    """The text as one level of a path that any common file system takes."""
    stem = re.sub(r"[^\w.=+-]", "_", text)
    stem = re.sub(r"^[.=+-]|\.$", "_", stem) or "_"
    if len(stem.encode()) > _MOST_BYTES:
        digest = hashlib.sha256(stem.encode()).hexdigest()[:8]
        stem = f"{stem.encode()[: _MOST_BYTES - 9].decode(errors='ignore')}_{digest}"
    return f"_{stem}" if _DEVICES.match(stem) else stem


def printable(text: str) -> str:
    """The text without control characters, which XML cannot hold even escaped."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def cell_text(text: str) -> str:
    """The text so that a spreadsheet shows it, and does not take it for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_of(lines: Iterable[Sequence[str]]) -> str:
    """Rows as CSV text, with the line ends of the runs' own files."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()
