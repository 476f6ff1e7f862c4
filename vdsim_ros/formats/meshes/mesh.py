"""A triangle mesh with its colours and textures."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture

MAX_TRIANGLES = 5_000_000
GREY, WHITE = (0.7, 0.7, 0.7), (1.0, 1.0, 1.0)
NO_UV: NDArray[np.float32] = np.zeros((0, 3, 2), np.float32)
NO_COLORS: NDArray[np.uint8] = np.zeros((0, 3, 3), np.uint8)
FARTHEST_M = 1e9


class Material(NamedTuple):
    """A surface shows the product of `color`, the texture and its corners' colours."""

    color: Vector = GREY
    texture: Texture | None = None


class MeshSource(NamedTuple):
    """How a mesh was read. `assets` are its other files, by their paths from its folder."""

    file: Path
    submesh: str
    up: str
    assets: tuple[tuple[str, Path], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Never changes, and equals any mesh of the same content. `make_mesh` makes one.

    `triangles` has rows of three `vertices` [m], anticlockwise from outside. `uv` and `colors` are
    by triangle and corner, or else empty. v runs upward from an image's lower edge.
    """

    vertices: Floats
    triangles: Counts
    material_of: Counts
    materials: tuple[Material, ...] = (Material(),)
    uv: NDArray[np.float32] = field(default_factory=lambda: NO_UV)
    colors: NDArray[np.uint8] = field(default_factory=lambda: NO_COLORS)
    source: MeshSource | None = None

    @cached_property
    def digest(self) -> str:
        """A hash of the content, textures included."""
        digest = hashlib.sha256()
        for array in (self.vertices, self.triangles, self.material_of, self.uv, self.colors):
            digest.update(b"%d;" % len(array))
            digest.update(np.ascontiguousarray(array).reshape(-1).data)
        for color, texture in self.materials:
            digest.update(repr((color, texture and texture.digest)).encode())
        return digest.hexdigest()

    @cached_property
    def bounds(self) -> Floats:
        """The lowest and the highest corner of the box around it."""
        return np.array([(column.min(), column.max()) for column in self.vertices.T]).T

    @cached_property
    def is_point_cloud(self) -> bool:
        """Whether each triangle is one point, as for a file without faces."""
        return bool((self.triangles == self.triangles[:, :1]).all())

    def __eq__(self, other: Any) -> bool:
        return self is other or (isinstance(other, Mesh) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Mesh({len(self.triangles)} triangles, {self.digest[:16]})"

    def only(self, kept: NDArray[np.bool_]) -> "Mesh":
        """These of its triangles with their vertices, as a mesh that no file holds."""
        is_used = np.zeros(len(self.vertices), bool)
        is_used[triangles := self.triangles[kept]] = True
        return replace(
            self,
            vertices=self.vertices[is_used],
            triangles=(np.cumsum(is_used, dtype=np.int32) - np.int32(1))[triangles],
            material_of=self.material_of[kept],
            uv=self.uv[kept] if len(self.uv) else NO_UV,
            colors=self.colors[kept] if len(self.colors) else NO_COLORS,
            source=None,
        )


def make_mesh(
    vertices: ArrayLike,
    triangles: ArrayLike,
    uv: ArrayLike = NO_UV,
    colors: ArrayLike = NO_COLORS,
) -> Mesh:
    """A grey mesh, or one with `colors` from 0 to 255. Raises SceneError."""
    points, corners = np.asarray(vertices, float).reshape(-1, 3), np.reshape(triangles, (-1, 3))
    check_count(len(corners))
    check_corners(points, corners)
    uvs = np.asarray(uv, np.float32).reshape(-1, 3, 2)
    levels = np.asarray(colors, np.uint8).reshape(-1, 3, 3)
    if not {len(uvs), len(levels)} <= {0, len(corners)}:
        raise SceneError("has texture coordinates or colours for only some of its triangles")
    materials = (Material(WHITE if len(levels) else GREY),)
    first = np.zeros(len(corners), np.int32)
    mesh = Mesh(points, corners.astype(np.int32), first, materials, np.nan_to_num(uvs), levels)
    return mesh.only(np.ones(len(corners), bool))


def check_count(triangles: int) -> None:
    """Raises SceneError for too many triangles."""
    if triangles > MAX_TRIANGLES:
        raise SceneError(f"has more than {MAX_TRIANGLES:,} triangles, which is the limit")


def check_corners(vertices: Floats, corners: NDArray[Any]) -> None:
    """Raises SceneError unless there are corners, which are all vertices at a point in space."""
    if not np.abs(vertices).max(initial=0.0) < FARTHEST_M:
        raise SceneError("has a point that is not a number, or lies over a million km away")
    if not len(corners):
        raise SceneError("has no triangles")
    if corners.min() < 0 or corners.max() >= len(vertices):
        raise SceneError(f"has a face with a corner that is none of its {len(vertices)} vertices")
