"""The colours and images of a shape set's meshes, packed for kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Counts, Indices, Table
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.vectors import moved, times
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.meshes.mesh import GREY, NO_COLORS, NO_UV, Mesh
from vdsim_ros.scene.world.parts import Part
from vdsim_ros.sensors.rendering.textures import Bytes
from vdsim_ros.world.geometry.mesh_trees import distinct_meshes, tree_order

NONE = -1
# `image` is the first of its rows in `levels`, or NONE. The colour shows through the image that a
# part is given, and tints that of a mesh's own material.
_MATERIAL = np.dtype([("color", "f8", 3), ("image", "i8"), ("shows_through", "i8")])
# By a shape's row: the material that replaces its mesh's, and where that mesh's arrays begin.
_LOOK = np.dtype([("material", "i8"), ("first_uv", "i8"), ("first_color", "i8")])
Uv = tuple[float, float]


class Materials(NamedTuple):
    """`material_of`, `uv` and `colors` are in the order of the meshes' trees.

    A row of `levels` is an image's first texel, width and height. The next row has half that size,
    down to one texel.
    """

    looks: Table
    table: Table
    material_of: Counts
    uv: NDArray[np.float32]
    colors: Bytes
    levels: Indices
    texels: Bytes


class _Pyramids:
    def __init__(self) -> None:
        self.levels: list[tuple[int, int, int]] = []
        self.texels = bytearray()
        self._firsts: dict[tuple[Texture, bool], int] = {}

    def add(self, texture: Texture | None, *, is_opaque: bool) -> int:
        from PIL import Image

        if texture and (texture, is_opaque) not in self._firsts:
            self._firsts[texture, is_opaque] = len(self.levels)
            image = Image.frombytes("RGBA", (texture.width, texture.height), texture.rgba)
            if is_opaque:
                image.putalpha(255)
            for _ in range(max(image.size).bit_length()):
                self.levels.append((len(self.texels) // 4, *image.size))
                self.texels += image.tobytes()
                halved = max(image.width // 2, 1), max(image.height // 2, 1)
                image = image.resize(halved, Image.Resampling.BOX)
        return self._firsts[texture, is_opaque] if texture else NONE


def pack_materials(parts: Sequence[Part]) -> Materials:
    """Those of a set whose rows are these parts, of which some are meshes."""
    images, table = _Pyramids(), list[tuple[Vector, int, bool]]()
    material_of, uv, colors = [], [NO_UV], [NO_COLORS]
    firsts: dict[Mesh, tuple[int, int]] = {}
    uv_count = color_count = 0
    for mesh in distinct_meshes(parts):
        order = tree_order(mesh)
        material_of.append(mesh.material_of[order] + np.int32(len(table)))
        for color, texture in mesh.materials:
            table.append((color, images.add(texture, is_opaque=True), False))
        firsts[mesh] = uv_count if len(mesh.uv) else NONE, color_count if len(mesh.colors) else NONE
        uv += [mesh.uv[order]] if len(mesh.uv) else []
        colors += [mesh.colors[order]] if len(mesh.colors) else []
        uv_count, color_count = uv_count + len(mesh.uv), color_count + len(mesh.colors)
    looks = np.zeros(len(parts), _LOOK)
    for row, part in enumerate(parts):
        if part.mesh and (part.color or part.textures):
            looks[row] = len(table), firsts[part.mesh][0], NONE
            cover = part.textures[0] if len(part.textures) == 1 else None
            table.append((part.color or GREY, images.add(cover, is_opaque=False), True))
        elif part.mesh:
            looks[row] = NONE, *firsts[part.mesh]
    return Materials(
        looks,
        np.array(table, _MATERIAL),
        np.concatenate(material_of),
        np.concatenate(uv),
        np.concatenate(colors),
        np.array(images.levels, np.int64).reshape(-1, 3),
        np.frombuffer(images.texels, np.uint8).reshape(-1, 4),
    )


@inlined
def sampled(materials: Materials, level: int, uv: Uv, across: Uv, down: Uv) -> tuple[Vector, float]:
    """A repeating image's mean over a pixel with these sides: its colour times alpha, and alpha."""
    levels, texels = materials.levels, materials.texels
    span_u, span_v = max(abs(across[0]), abs(down[0])), max(abs(across[1]), abs(down[1]))
    while max(span_u * levels[level, 1], span_v * levels[level, 2]) > 2.0:
        if levels[level, 1] * levels[level, 2] == 1:
            break
        level += 1
    start, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
    total, covered = (0.0, 0.0, 0.0), 0.0
    for a, b in ((-0.25, -0.25), (0.25, -0.25), (-0.25, 0.25), (0.25, 0.25)):
        column = _wrapped(uv[0] + a * across[0] + b * down[0], width)
        row = height - 1 - _wrapped(uv[1] + a * across[1] + b * down[1], height)
        at = start + row * width + column
        rgb = (float(texels[at, 0]), float(texels[at, 1]), float(texels[at, 2]))
        total, covered = moved(total, float(texels[at, 3]), rgb), covered + texels[at, 3]
    return times(0.25 / 255**2, total), covered * (0.25 / 255)


@inlined
def _wrapped(share: float, count: int) -> int:
    inside = share - np.floor(share)
    return min(int(inside * count), count - 1) if inside > 0 else 0
