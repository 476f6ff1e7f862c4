"""Reads STL, binary or text.

trimesh's reader takes 1.9 GB for a million triangles as text, which is four times as much.
"""

from array import array
from collections.abc import Iterator

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import lines_of
from vdsim_ros.formats.meshes.parsed import Parsed, Piece, bad_line, joined

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_MOST_RECENT = 50_000
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def parse_stl(content: bytes) -> Parsed:
    """Each `solid` of a text file is a submesh. Raises SceneError."""
    count = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    # Binary files may begin with "solid" too. Text in the count's place reads as a vast number.
    if count and len(content) >= _HEADER + count * _FACET.itemsize:
        corners = np.frombuffer(content, _FACET, count, _HEADER)["corners"]
        return joined([_welded("", corners.astype(float).reshape(-1, 3))])
    return joined(_solids(content))


def _solids(content: bytes) -> Iterator[Piece]:
    name, numbers, has_ended = "", array("d"), False
    # Most lines repeat a recent one, and looking those up is far quicker than reading them.
    recent: dict[str, array[float]] = {}
    for number, line in enumerate(lines_of(content), 1):
        if (known := recent.get(line)) is not None:
            numbers += known
            continue
        if len(recent) > _MOST_RECENT:
            recent.clear()
        words = line.split()
        word = words[0].lower() if words else ""
        if word == "vertex":
            try:
                recent[line] = array("d", (float(words[1]), float(words[2]), float(words[3])))
            except (ValueError, IndexError):
                raise bad_line(number, words) from None
            numbers += recent[line]
        elif word in ("outer", "endloop", "endfacet"):
            recent[line] = array("d")
        elif word == "solid":
            name, has_ended = " ".join(words[1:]), False
        elif word in ("endsolid", "end") and "".join(words).lower().startswith("endsolid"):
            if len(numbers) % 9:
                raise SceneError(f"has a facet without three vertices, before line {number}")
            if numbers:
                yield _welded(name, np.asarray(numbers).reshape(-1, 3))
            numbers, has_ended = array("d"), True
    if numbers or not has_ended:
        raise SceneError("is no STL mesh, or is cut short")


def _welded(name: str, corners: Floats) -> Piece:
    """STL repeats a vertex for each of its triangles. Sorting by a hash brings those together."""
    bits = corners.view(np.uint64)
    order = np.argsort((bits ^ (bits >> np.uint64(32))) @ _MIXERS, kind="stable")
    corners = corners[order]
    is_new = np.append(True, (corners[1:] != corners[:-1]).any(axis=1))
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(is_new) - 1
    return Piece(name, corners[is_new], numbers.reshape(-1, 3))
