"""The box or cylinder that stands in for a mesh."""

from codecs import BOM_UTF8
from io import BytesIO
from math import pi
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.errors import SceneError, missing_extra
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.files import MAX_BINARY_BYTES, read_bytes

# A proxy is this much larger than its mesh, on every side.
MARGIN_M = 0.01


class Proxy(NamedTuple):
    """A box or cylinder in the mesh's own axes. `size` is the full extent."""

    shape: str
    size: Vector
    centre: Vector


def mesh_proxy(path: Path, scale: float) -> Proxy:
    """A box, or a cylinder along z if that is smaller. Raises SceneError."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("stl", "obj"):
        raise SceneError("expected a mesh in a file ending in .stl or .obj", str(path))
    try:
        from trimesh.exchange import obj, stl
    except ImportError:
        raise SceneError(missing_extra("a mesh", "trimesh", "factory"), str(path)) from None
    content = read_bytes(path, MAX_BINARY_BYTES)
    if kind == "obj" or len(content) != 84 + 50 * int.from_bytes(content[80:84], "little"):
        # trimesh passes over a vertex that is indented, or follows a byte order mark.
        lines = content.removeprefix(BOM_UTF8).decode("ascii", "ignore").splitlines()
        content = "".join(f"\n{' '.join(line.split())}" for line in lines).encode() + b"\n"
    try:
        if kind == "stl":
            loaded = stl.load_stl(BytesIO(content))
        else:
            loaded = obj.load_obj(BytesIO(content), skip_materials=True)
        pieces = loaded.get("geometry", {"": loaded}).values()
        points = scale * np.vstack([np.asarray(p["vertices"], float)[:, :3] for p in pieces])
    except Exception:  # noqa: BLE001 - each reader fails in its own way
        raise SceneError(f"is no {kind.upper()} mesh, or is damaged", str(path)) from None
    if not (len(points) and np.abs(points).max() < 1e9):
        raise SceneError("has no points, or one that is not a number of metres", str(path))
    low, high = points.min(axis=0), points.max(axis=0)
    length, width, height = (high - low + 2 * MARGIN_M).tolist()
    x, y, z = ((low + high) / 2).tolist()
    diameter = 2 * (float(np.hypot(points[:, 0] - x, points[:, 1] - y).max()) + MARGIN_M)
    if pi / 4 * diameter**2 < length * width:
        return Proxy("cylinder", (diameter, diameter, height), (x, y, z))
    return Proxy("box", (length, width, height), (x, y, z))
