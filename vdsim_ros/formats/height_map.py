"""Height maps: grey images, and VDSim's files.

Those have a header, then rows of heights from south to north, all little-endian.
"""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.files import MAX_BINARY_BYTES, read_bytes
from vdsim_ros.formats.images import read_shares

_HEADER = struct.Struct("<2i4d")
_MAX_METRES, _MAX_PIXELS = 1e9, 4097 * 4097
_IMAGES = (
    ".png",
    ".pgm",
    ".ppm",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".tga",
)


@dataclass(frozen=True)
class HeightMap:
    """A grid of heights, whose node (ix, iy) lies at (x0 + ix dx, y0 + iy dy)."""

    nx: int
    ny: int
    x0: float
    y0: float
    dx: float
    dy: float
    content: bytes = field(repr=False)
    file: Path = field(compare=False)
    # The size and the position with which an image was read.
    placing: tuple[Vector, Vector] | None = field(default=None, compare=False)

    def written(self) -> str | dict[str, object]:
        """Its entry in a resolved scene."""
        if not self.placing:
            return str(self.file)
        return {"file": str(self.file), "size": list(self.placing[0]), "pos": list(self.placing[1])}

    @property
    def heights(self) -> Floats:
        """The heights by iy, then ix."""
        return np.frombuffer(self.content, "<f8", offset=_HEADER.size).reshape(self.ny, self.nx)


def is_image(path: Path) -> bool:
    """By the file's name."""
    return path.suffix.lower() in _IMAGES


def read_height_image(path: Path, size: Vector, pos: Vector) -> HeightMap:
    """An image whose top is north, and whose outer pixels lie on the edges. Raises SceneError."""
    heights = pos[2] + size[2] * read_shares(path, _MAX_PIXELS)[::-1]
    ny, nx = heights.shape
    if min(nx, ny) < 2:
        raise SceneError(f"expected at least 2 by 2 pixels, found {nx} by {ny}", str(path))
    grid = (pos[0] - size[0] / 2, pos[1] - size[1] / 2, size[0] / (nx - 1), size[1] / (ny - 1))
    content = _HEADER.pack(nx, ny, *grid) + heights.astype("<f8").tobytes()
    return HeightMap(nx, ny, *grid, content, path.absolute(), (size, pos))


def read_height_map(path: Path) -> HeightMap:
    """The height map in a file. Raises SceneError."""
    content = read_bytes(path, MAX_BINARY_BYTES)

    def broken(problem: str) -> SceneError:
        return SceneError(f"is no height map: {problem}", str(path), key="terrain")

    if len(content) < _HEADER.size:
        raise broken(f"it has {len(content)} bytes, and the header alone takes {_HEADER.size}")
    nx, ny, x0, y0, dx, dy = _HEADER.unpack_from(content)
    if min(nx, ny) < 2:
        raise broken(f"expected nx and ny of at least 2, found {nx} and {ny}")
    if len(content) != (size := _HEADER.size + 8 * nx * ny):
        raise broken(f"{nx} by {ny} float64 heights make {size} bytes, and it has {len(content)}")
    if not all(1e-6 <= step < _MAX_METRES for step in (dx, dy)):
        raise broken(f"expected dx and dy above 0, found {dx:g} and {dy:g}")
    if not all(abs(start) < _MAX_METRES for start in (x0, y0)):
        raise broken(f"expected x0 and y0 in metres, found {x0:g} and {y0:g}")
    terrain = HeightMap(nx, ny, x0, y0, dx, dy, content, path.absolute())
    if len(bad := np.argwhere(~(np.abs(terrain.heights) < _MAX_METRES))):
        iy, ix = bad[0]
        raise broken(f"the height at ix {ix}, iy {iy} is {terrain.heights[iy, ix]:g}")
    return terrain
