"""What each format's reader returns: a file's triangles, before its images are looked for."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.array_cache import Arrays
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.meshes.mesh import NO_COLORS, NO_UV, WHITE, check_corners, check_count

# Nodes may each use another several times, so that a small file holds any number of them.
MOST_NODES = 100_000


class MaterialEntry(NamedTuple):
    """A material as a file has it. `image` is a file's name, or an image that the file holds."""

    name: str = ""
    color: Vector | None = None
    image: str | Texture = ""


class Parsed(NamedTuple):
    """The arrays are a Mesh's. `libraries` are the files that define its named materials."""

    vertices: Floats
    triangles: Counts
    material_of: Counts
    submesh_of: Counts
    uv: NDArray[np.float32]
    colors: NDArray[np.uint8]
    materials: list[MaterialEntry]
    submeshes: list[str]
    libraries: list[str]


class Piece(NamedTuple):
    """Triangles of one material. `uv` and `colors`, from 0 to 1, are by triangle and corner."""

    submesh: str
    vertices: NDArray[Any]
    triangles: NDArray[Any]
    material: MaterialEntry = MaterialEntry()
    uv: NDArray[Any] | None = None
    colors: NDArray[Any] | None = None

    def placed(self, matrix: Floats) -> "Piece":
        """Under a 4 by 4 transform. One that mirrors must not turn the triangles inside out."""
        piece = self._replace(vertices=self.vertices @ matrix[:3, :3].T + matrix[:3, 3])
        if np.linalg.det(matrix[:3, :3]) >= 0:
            return piece
        uv, colors = (None if a is None else a[:, ::-1] for a in (self.uv, self.colors))
        return piece._replace(triangles=self.triangles[:, ::-1], uv=uv, colors=colors)


def as_arrays(parsed: Parsed) -> Arrays:
    """What the cache keeps of a file that holds no image."""
    fields = parsed._asdict()
    names = json.dumps([fields.pop(name) for name in ("materials", "submeshes", "libraries")])
    return fields | {"names": np.array(names)}


def from_arrays(arrays: Arrays) -> Parsed:
    """The inverse of `as_arrays`."""
    written, submeshes, libraries = json.loads(arrays.pop("names").item())
    materials = [
        MaterialEntry(name, color and color_of(color), image) for name, color, image in written
    ]
    return Parsed(**arrays, materials=materials, submeshes=submeshes, libraries=libraries)


def bad_line(number: int, words: list[str]) -> SceneError:
    """The error for a line of text whose numbers cannot be read."""
    return SceneError(f"line {number} lacks a number, or has a wrong one: {' '.join(words)[:60]!r}")


def color_of(shares: Any) -> Vector:
    """The first three of these numbers, each held between 0 and 1."""
    red, green, blue = np.clip(np.nan_to_num(np.asarray(shares[:3], float)), 0, 1).tolist()
    return red, green, blue


def color_bytes(shares: NDArray[Any]) -> NDArray[np.uint8]:
    """Shares from 0 to 1, as levels from 0 to 255."""
    return np.asarray(np.rint(np.clip(np.nan_to_num(shares), 0, 1) * 255), np.uint8)


def joined(found: Iterable[Piece]) -> Parsed:
    """All the pieces of a file. Raises SceneError."""
    pieces: list[Piece] = []
    count = 0
    for piece in found:
        check_corners(piece.vertices, piece.triangles)
        check_count(count := count + len(piece.triangles))
        pieces.append(piece)
    has_uv = any(piece.uv is not None for piece in pieces)
    has_colors = any(piece.colors is not None for piece in pieces)
    uv = np.zeros((count, 3, 2), np.float32) if has_uv else NO_UV
    colors = np.full((count, 3, 3), 255, np.uint8) if has_colors else NO_COLORS
    triangles = np.empty((count, 3), np.int32)
    material_of, submesh_of = np.empty(count, np.int32), np.empty(count, np.int32)
    materials: dict[MaterialEntry, int] = {}
    submeshes: dict[str, int] = {}
    start = first_vertex = 0
    for piece in pieces:
        own, material = slice(start, start + len(piece.triangles)), piece.material
        triangles[own] = piece.triangles + first_vertex
        if piece.uv is not None:
            uv[own] = np.nan_to_num(piece.uv)
        if piece.colors is not None:
            colors[own] = color_bytes(piece.colors)
            material = material._replace(color=material.color or WHITE)
        material_of[own] = materials.setdefault(material, len(materials))
        submesh_of[own] = submeshes.setdefault(piece.submesh, len(submeshes))
        start, first_vertex = own.stop, first_vertex + len(piece.vertices)
    vertices = np.concatenate([np.zeros((0, 3)), *(piece.vertices for piece in pieces)])
    return Parsed(
        vertices, triangles, material_of, submesh_of, uv, colors, [*materials], [*submeshes], []
    )
