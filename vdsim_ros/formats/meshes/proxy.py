"""The box or cylinder that can stand in for a mesh."""

from math import pi
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.meshes.mesh import Mesh

# A proxy is this much larger than its mesh, on every side.
MARGIN_M = 0.01


class Proxy(NamedTuple):
    """A box or cylinder in the mesh's own axes. `size` is the full extent."""

    shape: str
    size: Vector
    centre: Vector


def mesh_proxy(mesh: Mesh, scale: Vector) -> Proxy:
    """A box, or a cylinder along z if that is smaller."""
    points = mesh.vertices * scale
    low, high = points.min(axis=0), points.max(axis=0)
    length, width, height = (high - low + 2 * MARGIN_M).tolist()
    x, y, z = ((low + high) / 2).tolist()
    diameter = 2 * (float(np.hypot(points[:, 0] - x, points[:, 1] - y).max()) + MARGIN_M)
    if pi / 4 * diameter**2 < length * width:
        return Proxy("cylinder", (diameter, diameter, height), (x, y, z))
    return Proxy("box", (length, width, height), (x, y, z))
