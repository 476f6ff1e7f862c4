"""The images on obstacles' faces: packed for kernels, and averaged over a pixel."""

from collections.abc import Sequence
from math import floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Indices
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.vectors import dot, moved, plus, times
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.world.geometry.primitives import is_round, place_on_face
from vdsim_ros.world.geometry.shapes import Solid

Bytes = NDArray[np.uint8]
# A pixel takes the mean of this many texels along each of its sides.
_TAPS = 4


class Skins(NamedTuple):
    """By shape and face, an image's first texel, its width and its height; 0 wide for none."""

    faces: Indices
    texels: Bytes


def pack_skins(textures: Sequence[tuple[Texture | None, ...]]) -> Skins:
    """From each shape's textures. `faces` is empty if none has any."""
    faces = np.zeros((len(textures) if any(textures) else 0, 6, 3), np.int64)
    starts: dict[Texture, int] = {}
    size = 0
    for shape, of_shape in enumerate(textures):
        for face, texture in enumerate(of_shape):
            if texture:
                if texture not in starts:
                    starts[texture], size = size, size + texture.width * texture.height
                faces[shape, face] = starts[texture], texture.width, texture.height
    texels = np.frombuffer(bytearray().join(texture.rgba for texture in starts), np.uint8)
    return Skins(faces, texels.reshape(-1, 4))


@subroutine
def textured(
    solid: Solid,
    face: int,
    normal: Vector,
    point: Vector,
    ray: Vector,
    pixel_sides: tuple[Vector, Vector],
    skin: tuple[int, int, int],
    texels: Bytes,
    color: Vector,
) -> Vector:
    """The image over the colour, at a pixel whose sides are given at the point, across the ray."""
    start, width, height = skin
    u, v = place_on_face(solid, face, point)
    closing = dot(normal, ray)
    # Each side's shadow on the face, along the ray.
    across, down = pixel_sides
    across = moved(plus(point, across), -dot(normal, across) / closing, ray)
    down = moved(plus(point, down), -dot(normal, down) / closing, ray)
    (u1, v1), (u2, v2) = place_on_face(solid, face, across), place_on_face(solid, face, down)
    u1, v1, u2, v2 = u1 - u, v1 - v, u2 - u, v2 - v
    if is_round(solid, face):
        u1, u2 = u1 - floor(u1 + 0.5), u2 - floor(u2 + 0.5)
    reach_u, reach_v = (abs(u1) + abs(u2)) / 2, (abs(v1) + abs(v2)) / 2
    one_column = _texel(u - reach_u, width) == _texel(u + reach_u, width)
    taps = 1 if one_column and _texel(v - reach_v, height) == _texel(v + reach_v, height) else _TAPS
    total, covered = (0.0, 0.0, 0.0), 0.0
    for j in range(taps):
        for i in range(taps):
            a, b = (i + 0.5) / taps - 0.5, (j + 0.5) / taps - 0.5
            row, column = _texel(v + a * v1 + b * v2, height), _texel(u + a * u1 + b * u2, width)
            at = start + row * width + column
            alpha = float(texels[at, 3])
            rgb = (float(texels[at, 0]), float(texels[at, 1]), float(texels[at, 2]))
            total, covered = moved(total, alpha, rgb), covered + alpha
    whole = 255.0 * taps * taps
    return moved(times(1.0 / (255.0 * whole), total), 1.0 - covered / whole, color)


@inlined
def _texel(share: float, count: int) -> int:
    return int(min(share * count, count - 1.0)) if share > 0 else 0
