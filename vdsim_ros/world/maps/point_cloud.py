"""A point cloud of the surfaces and the ground.

Points lie on a lattice of the world, so their density does not depend on the size of triangles.
"""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats, Indices, Table
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import UNTURNED, ZERO, length, minus
from vdsim_ros.formats.pcd import FARTHEST_M
from vdsim_ros.world.geometry.primitives import nearest_point
from vdsim_ros.world.geometry.shapes import BOX, MESH, Solid, next_near, solid_of
from vdsim_ros.world.maps.site import Site
from vdsim_ros.world.tessellation.solids import normals_of, unit_normals

MAX_POINTS = 20_000_000
# How far the ground reaches beyond all else, by whether the scene is indoors.
_MARGIN_M = {True: 1.0, False: 30.0}
# A surface is hidden if something solid lies this near before it.
_TOUCHING_M = 1e-4
# In spacings. The lattice is shifted by this, so that no face at a round coordinate lies on it.
_SHIFT = 1e-6


def point_cloud(site: Site, spacing: float) -> Floats:
    """Rows of x, y and z, without what lies under the ground or in a box, cylinder or sphere.

    Raises SceneError if there would be too many, or if they lie too far from the origin.
    """
    low, high = _checked_extent(site, spacing)
    portions = [_surface_points(site, corners, spacing) for corners in site.triangles()]
    points, voxels = np.zeros((0, 3)), np.zeros((0, 4), np.int32)
    if portions:
        points, voxels = (np.concatenate(arrays) for arrays in zip(*portions, strict=True))
    points = points[_first_of_each(voxels)]
    # The plane lies hidden under a terrain that is a mesh.
    return points if site.mesh_terrain else np.vstack([points, _ground(site, low, high, spacing)])


def _ground(site: Site, low: Floats, high: Floats, spacing: float) -> Floats:
    x, y = (
        (np.arange(np.floor(first), np.ceil(last)) + 0.5) * spacing
        for first, last in zip(low / spacing, high / spacing, strict=True)
    )
    places = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    ground = np.column_stack([places, site.surface.heights(places)])
    return np.asarray(ground[~_is_in_solid(site, np.add(ground, (0, 0, _TOUCHING_M)))])


def _checked_extent(site: Site, spacing: float) -> tuple[Floats, Floats]:
    """The lowest and the highest x and y of the ground that is sampled."""
    places, area = [site.places], 0.0
    for corners in site.triangles():
        places.append(np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])[:, :2])
        area += np.abs(normals_of(corners)).max(axis=1).sum() / 2
    points, margin = np.vstack(places), _MARGIN_M[site.is_indoors]
    points = points if len(points) else np.zeros((1, 2))
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    if terrain := site.scene.ground.terrain:
        first, cell = np.array([terrain.x0, terrain.y0]), (terrain.dx, terrain.dy)
        last = first + np.multiply((terrain.nx - 1, terrain.ny - 1), cell)
        low, high = np.minimum(low, first), np.maximum(high, last)
    if (farthest := np.abs([low, high]).max()) > FARTHEST_M:
        raise SceneError(
            f"the world reaches {farthest / 1000:,.0f} km from its origin, where a PCD file's "
            "32-bit numbers are centimetres apart; move it nearer, or pass --no-cloud"
        )
    if (count := (area + (high - low).prod() * (not site.mesh_terrain)) / spacing**2) > MAX_POINTS:
        enough = 1.1 * spacing * sqrt(count / MAX_POINTS)
        raise SceneError(
            f"the cloud would have {count:,.0f} points, and the limit is {MAX_POINTS:,}; "
            f"pass --spacing {enough:.2g}, or --no-cloud"
        )
    return low, high


def _surface_points(
    site: Site, corners: Floats, spacing: float
) -> tuple[Floats, NDArray[np.int32]]:
    """The points, and for each its voxel and which of six ways it faces.

    Both sides of a wall that is thinner than a voxel so keep their points.
    """
    corners = corners[normals_of(corners).any(axis=1)]
    normals, scaled = unit_normals(corners), corners / spacing - _SHIFT
    axes = np.abs(normals).argmax(axis=1)
    facing = 2 * axes + (normals[np.arange(len(axes)), axes] < 0)
    samples = [_on_lattice(scaled, normals, axes), _along_longest_edge(scaled)]
    points, owners = (np.concatenate(arrays) for arrays in zip(*samples, strict=True))
    voxels = np.column_stack([np.floor(points), facing[owners]]).astype(np.int32)
    points = (points + _SHIFT) * spacing
    before = points + _TOUCHING_M * normals[owners]
    is_open = ~_is_in_solid(site, before) & (before[:, 2] > site.surface.heights(before[:, :2]))
    points, voxels = points[is_open], voxels[is_open]
    kept = _first_of_each(voxels)
    return points[kept], voxels[kept]


def _first_of_each(rows: NDArray[np.int32]) -> Indices:
    order = np.lexsort(rows.T)
    is_first = np.ones(len(rows), bool)
    is_first[1:] = np.diff(rows[order], axis=0).any(axis=1)
    return np.asarray(order[is_first])


def _centres_between(low: Floats, high: Floats) -> tuple[Floats, Indices]:
    """The numbers that end in .5 within some ranges, and the range of each."""
    first = np.ceil(low - 0.5)
    counts = (np.floor(high - 0.5) - first + 1).clip(0).astype(np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    return (first - np.cumsum(counts) + counts)[owners] + np.arange(len(owners)) + 0.5, owners


def _on_lattice(corners: Floats, normals: Floats, axes: Indices) -> tuple[Floats, Indices]:
    """Where lines through the voxels' centres meet each triangle, along the axis that it faces."""
    order = (axes[:, None] + (1, 2, 0)) % 3
    corners = np.take_along_axis(corners, order[:, None], axis=2)
    normals = np.take_along_axis(normals, order, axis=1)
    v, owners = _centres_between(corners[..., 1].min(axis=1), corners[..., 1].max(axis=1))
    starts, ends = corners[owners], np.roll(corners, -1, axis=1)[owners]
    crosses = (starts[..., 1] < v[:, None]) != (ends[..., 1] < v[:, None])
    share = (v[:, None] - starts[..., 1]) / np.where(crosses, ends[..., 1] - starts[..., 1], np.inf)
    at, is_met = starts[..., 0] + share * (ends[..., 0] - starts[..., 0]), crosses.any(axis=1)
    left = np.where(crosses, at, np.inf)[is_met].min(axis=1)
    u, rows = _centres_between(left, np.where(crosses, at, -np.inf)[is_met].max(axis=1))
    v, owners = v[is_met][rows], owners[is_met][rows]
    (u0, v0, w0), (nu, nv, nw) = corners[owners, 0].T, normals[owners].T
    points = np.empty((len(u), 3))
    turned = np.column_stack([u, v, w0 - (nu * (u - u0) + nv * (v - v0)) / nw])
    np.put_along_axis(points, order[owners], turned, axis=1)
    return points, owners


def _along_longest_edge(corners: Floats) -> tuple[Floats, Indices]:
    """Points for poles and rails, which are so thin that the lattice may miss them."""
    edges, each = np.roll(corners, -1, axis=1) - corners, np.arange(len(corners))
    lengths = np.linalg.norm(edges, axis=2)
    longest, counts = lengths.argmax(axis=1), np.ceil(lengths.max(axis=1))
    along, owners = _centres_between(np.zeros(len(counts)), counts)
    steps = edges[each, longest] / counts[:, None]
    return corners[each, longest][owners] + along[:, None] * steps[owners], owners


def _is_in_solid(site: Site, points: Floats) -> NDArray[np.bool_]:
    found = np.zeros(len(points), bool)
    for shapes in site.shape_sets:
        if len(shapes.table):
            _find_in_solids(*shapes.tree, points, found)
    return found


@kernel
def _find_in_solids(
    table: Table, leaves: Indices, bounds: Floats, points: Floats, found: NDArray[np.bool_]
) -> None:
    for k in range(len(points)):
        point = (points[k, 0], points[k, 1], points[k, 2])
        probe = Solid(BOX, point, UNTURNED, ZERO)
        leaf = next_near(leaves, bounds, probe, ZERO, -1)
        while leaf >= 0 and not found[k]:
            solid = solid_of(table[leaves[leaf]])
            if solid.kind != MESH:
                found[k] = length(minus(nearest_point(solid, point), point)) < _TOUCHING_M / 100
            leaf = next_near(leaves, bounds, probe, ZERO, leaf)
