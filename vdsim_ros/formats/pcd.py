"""Point clouds as PCL's binary PCD files."""

import numpy as np

from vdsim_ros.core.bodies import Floats

# PCL's point types hold 32-bit floats, which round by up to 8 mm below this and 16 mm above it.
FARTHEST_M = 2.0**18


def pcd_bytes(points: Floats) -> bytes:
    """An unorganised cloud of `pcl::PointXYZ`, from rows of x, y and z."""
    header = (
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
        f"WIDTH {len(points)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(points)}\n"
        "DATA binary\n"
    )
    return header.encode() + np.asarray(points, "<f4").tobytes()
