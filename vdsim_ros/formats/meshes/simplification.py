"""Fewer triangles for a picture, by vertex clustering: the vertices in a grid's cell become one."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from vdsim_ros.formats.meshes.mesh import Mesh

# The grid has up to 2 ** _FINEST cells along the mesh's longest side.
_FINEST, _BISECTIONS = 13, 6


@lru_cache(maxsize=256)
def simplified(mesh: Mesh, most: int) -> Mesh:
    """The mesh, or a coarser one of at most this many triangles. That may have none."""
    if len(mesh.triangles) <= most:
        return mesh
    shares = (mesh.vertices - mesh.bounds[0]) / max(np.ptp(mesh.bounds, axis=0).max(), 1e-300)
    clusters, kept = np.zeros(len(shares), np.int64), np.zeros(len(mesh.triangles), bool)
    coarse, fine = 0.0, float(_FINEST)
    for _ in range(_BISECTIONS):
        level = (coarse + fine) / 2
        cells = (shares * 2**level + 0.5).astype(np.int64) @ (2 << _FINEST) ** np.arange(3)
        a, b, c = cells[mesh.triangles].T
        if np.count_nonzero(left := (a != b) & (b != c) & (c != a)) > most:
            fine = level
        else:
            coarse, clusters, kept = level, cells, left
    clusters = np.unique(clusters, return_inverse=True)[1]
    triangles = clusters[mesh.triangles].astype(np.int32)
    sums = np.column_stack([np.bincount(clusters, column) for column in mesh.vertices.T])
    vertices = sums / np.bincount(clusters)[:, None]
    return replace(mesh, vertices=vertices, triangles=triangles).only(kept)
