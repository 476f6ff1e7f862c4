"""Reads STL, binary or text."""

import re
from collections.abc import Iterator

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import decoded
from vdsim_ros.formats.meshes.parsed import Parsed, Piece, joined

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_VERTEX = re.compile(r"vertex\s+(\S+\s+\S+\s+\S+)")
_SOLID = re.compile(r"solid[ \t]*([^\r\n]*)", re.IGNORECASE)
_END = re.compile(r"end ?solid[^\r\n]*")
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def parse_stl(content: bytes) -> Parsed:
    """Each `solid` of a text file is a submesh. Raises SceneError or ValueError."""
    count = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    # Binary files may begin with "solid" too. Text in the count's place reads as a vast number.
    if count and len(content) >= _HEADER + count * _FACET.itemsize:
        corners = np.frombuffer(content, _FACET, count, _HEADER)["corners"]
        return joined([_welded("", corners.astype(float).reshape(-1, 3))])
    return joined(_solids(decoded(content, "replace")))


def _solids(text: str) -> Iterator[Piece]:
    lower, start = text.lower(), 0
    if "\0" in text[:1000] or not _SOLID.search(text, 0, 1000):
        raise SceneError("is no STL mesh, or is cut short")
    while solid := _SOLID.search(text, start):
        if not (end := _END.search(lower, solid.end())):
            raise SceneError("is cut short: its last solid has no 'endsolid'")
        numbers = " ".join(_VERTEX.findall(lower, solid.end(), end.start()))
        if numbers:
            yield _welded(solid[1].strip(), np.fromstring(numbers, sep=" ").reshape(-1, 3))
        start = end.end()


def _welded(name: str, corners: Floats) -> Piece:
    """STL repeats a vertex for each of its triangles. Sorting by a hash brings those together."""
    bits = corners.view(np.uint64)
    order = np.argsort((bits ^ (bits >> np.uint64(32))) @ _MIXERS, kind="stable")
    corners = corners[order]
    is_new = np.append(True, (corners[1:] != corners[:-1]).any(axis=1))
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(is_new) - 1
    return Piece(name, corners[is_new], numbers.reshape(-1, 3))
