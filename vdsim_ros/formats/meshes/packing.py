"""A mesh that no file holds, as text for a resolved scene."""

from base64 import b64decode, b64encode
from functools import lru_cache
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import MAX_BINARY_BYTES
from vdsim_ros.formats.meshes.mesh import Mesh, make_mesh

_ARRAYS = ("vertices", "triangles", "uv", "colors")


@lru_cache(maxsize=64)
def packed(mesh: Mesh) -> str:
    """The arguments of `make_mesh`, as a compressed NumPy archive in base 64."""
    archive = BytesIO()
    arrays: dict[str, Any] = {name: _differences(getattr(mesh, name)) for name in _ARRAYS}
    np.savez_compressed(archive, **arrays)
    return b64encode(archive.getvalue()).decode()


def unpacked(text: str) -> Mesh:
    """The inverse of `packed`. Raises SceneError."""
    try:
        content = b64decode(text)
        if sum(item.file_size for item in ZipFile(BytesIO(content)).infolist()) > MAX_BINARY_BYTES:
            raise SceneError(f"holds more than {MAX_BINARY_BYTES >> 20} MB")
        with np.load(BytesIO(content)) as arrays:
            return make_mesh(*(_sums(arrays[name]) for name in _ARRAYS))
    except SceneError:
        raise
    except Exception:  # noqa: BLE001 - each layer fails in its own way
        raise SceneError("is not a mesh as a resolved scene holds it") from None


def _differences(array: NDArray[Any]) -> NDArray[Any]:
    """Each row's bits less those of the row two before. On a grid they repeat, and so compress."""
    bits = array.view(f"u{array.itemsize}")
    return np.concatenate([bits[:2], bits[2:] - bits[:-2]]).view(array.dtype)


def _sums(differences: NDArray[Any]) -> NDArray[Any]:
    bits = differences.view(f"u{differences.itemsize}")
    for rows in (bits[::2], bits[1::2]):
        rows[:] = rows.cumsum(axis=0, dtype=bits.dtype)
    return bits.view(differences.dtype)
