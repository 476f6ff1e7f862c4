"""The fields of PointCloud2, Image and OccupancyGrid messages, from arrays."""

from typing import Any

import numpy as np

from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import Vector
from vdsim_ros.messages.sensor_topic import Fields

# PointField's codes.
_DATATYPES = {"uint8": 2, "uint16": 4, "uint32": 6, "float32": 7}
UINT16, FLOAT32 = _DATATYPES["uint16"], _DATATYPES["float32"]
XYZ_FIELDS = [("x", 0, FLOAT32, 1), ("y", 4, FLOAT32, 1), ("z", 8, FLOAT32, 1)]


def cloud_fields(cloud: Any, layout: list[tuple[str, int, int, int]] | None = None) -> Fields:
    """A PointCloud2 without its header. The `layout` is by default that of the array's records."""
    records = cloud.dtype.fields.items()
    return {
        "height": 1,
        "width": len(cloud),
        "fields": layout or [(name, at, _DATATYPES[kind.name], 1) for name, (kind, at) in records],
        "point_step": cloud.itemsize,
        "row_step": cloud.nbytes,
        "data": cloud.view(np.uint8),
        "is_dense": True,
    }


def image_fields(pixels: Any, encoding: str) -> Fields:
    """An Image without its header."""
    height, width = pixels.shape[:2]
    layout = {"height": height, "width": width, "encoding": encoding, "step": pixels[0].nbytes}
    return layout | {"data": pixels.view(np.uint8)}


def grid_fields(cells: Any, resolution: float, origin: Vector) -> Fields:
    """An OccupancyGrid without its header. `origin` is x, y and yaw."""
    (height, width), (x, y, yaw) = cells.shape, origin
    pose = ((x, y, 0.0), quaternion_from_rpy((0.0, 0.0, yaw)))
    info = {"resolution": resolution, "width": width, "height": height, "origin": pose}
    return {"info": info, "data": cells}
