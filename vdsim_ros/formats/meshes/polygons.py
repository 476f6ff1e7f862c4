"""Cuts a mesh's polygons into triangles, concave ones too."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats, Indices
from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.meshes.mesh import check_count

# The time that a concave polygon takes grows with the square of its corners.
_MOST_CONCAVE_CORNERS = 10_000


def triangulated(vertices: Floats, corners: NDArray[Any], sizes: NDArray[Any]) -> Indices:
    """Rows of three indices into `corners`, which lists the vertices of one polygon after another.

    A polygon of n corners gives n - 2 rows, in the polygons' order. Raises SceneError.
    """
    counts = np.maximum(sizes - 2, 0)
    check_count(int(counts.sum()))
    starts, first_rows = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    hubs = np.repeat(starts, counts)
    steps = np.arange(len(hubs)) - np.repeat(first_rows, counts)
    rows = np.column_stack([hubs, hubs + steps + 1, hubs + steps + 2])
    for size in np.unique(sizes[sizes > 3]).tolist():
        polygons = np.flatnonzero(sizes == size)
        points = vertices[corners[starts[polygons, None] + np.arange(size)]]
        points = points - points[:, :1]
        fans = np.cross(points[:, 1:-1], points[:, 2:])
        normals = fans.sum(axis=1)
        # A fan covers its polygon exactly unless one of its triangles faces backward.
        for k in np.flatnonzero((np.einsum("ptk,pk->pt", fans, normals) < 0).any(axis=1)):
            first = first_rows[polygons[k]]
            rows[first : first + size - 2] = starts[polygons[k]] + _ears(points[k], normals[k])
    return rows


def _ears(points: Floats, normal: Floats) -> Indices:
    """Clips one corner after another whose triangle holds no other corner."""
    if len(points) > _MOST_CONCAVE_CORNERS:
        raise SceneError(f"has a concave face of over {_MOST_CONCAVE_CORNERS:,} corners")
    axis = int(np.abs(normal).argmax())
    flat = points[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * points[:, (axis + 2) % 3]
    left, rows, at, misses = list(range(len(points))), [], 0, 0
    while len(left) > 2:
        ear = [left[(at + k) % len(left)] for k in range(3)]
        # A polygon that crosses itself may have no ear.
        if misses >= len(left) or _is_ear(flat, *flat[ear]):
            rows.append(ear)
            left.remove(ear[1])
            misses = 0 if misses < len(left) else misses
        else:
            misses += 1
        at = (at + 1) % len(left)
    return np.array(rows)


def _is_ear(points: NDArray[Any], a: complex, b: complex, c: complex) -> bool:
    if ((b - a).conjugate() * (c - b)).imag <= 0:
        return a == b or b == c
    inside = (points != a) & (points != b) & (points != c)
    for start, end in ((a, b), (b, c), (c, a)):
        inside &= ((end - start).conjugate() * (points - start)).imag >= 0
    return not inside.any()
