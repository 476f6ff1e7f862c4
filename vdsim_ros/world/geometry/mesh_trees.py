"""Each mesh's triangles under a tree of bounding boxes, which all its instances share."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Table
from vdsim_ros.formats.array_cache import cached_arrays
from vdsim_ros.formats.meshes.mesh import Mesh
from vdsim_ros.scene.world.parts import Part

LEAF_SIZE = 4
# Fewer triangles are sorted in no time.
_FEWEST_CACHED = 50_000
# Node k of a tree is `first_node + k`. Its root is node 1, node k has the children 2k and 2k + 1,
# and the nodes from `leaves` on hold the triangles in order.
INSTANCE = np.dtype(
    [
        ("first_node", "i8"),
        ("leaves", "i8"),
        ("first_triangle", "i8"),
        ("triangles", "i8"),
        ("scale", "f8", 3),
    ]
)


class Meshes(NamedTuple):
    """The meshes of a shape set, for kernels. `instances` has the rows of its table.

    `boxes` has each node's centre and half size, and `corners` each triangle's. Both are measured
    from the centre of their mesh's bounds, before its scale.
    """

    instances: Table
    boxes: Floats
    corners: Floats


_orders: WeakKeyDictionary[Mesh, Counts] = WeakKeyDictionary()


def tree_order(mesh: Mesh) -> Counts:
    """The numbers of a mesh's triangles, in the order of its tree's leaves."""
    if (order := _orders.get(mesh)) is None:
        if len(mesh.triangles) < _FEWEST_CACHED:
            order = _sorted_by_place(mesh)
        else:
            key = mesh.digest.encode()
            order = cached_arrays("tree", key, lambda: {"order": _sorted_by_place(mesh)})["order"]
        _orders[mesh] = order
    return order


def distinct_meshes(parts: Sequence[Part]) -> tuple[Mesh, ...]:
    """The parts' meshes, in the order in which `meshes_of` has their triangles."""
    return tuple(dict.fromkeys(part.mesh for part in parts if part.mesh))


def meshes_of(parts: Sequence[Part]) -> Meshes | None:
    """The meshes of a set whose rows are these parts, or None if it has none."""
    if not (meshes := distinct_meshes(parts)):
        return None
    places, boxes, corners = _trees(meshes)
    instances = np.zeros(len(parts), INSTANCE)
    for row, part in enumerate(parts):
        if part.mesh:
            instances[row] = (*places[part.mesh], part.scale)
    return Meshes(instances, boxes, corners)


def _leaf_count(mesh: Mesh) -> int:
    return 1 << ((len(mesh.triangles) - 1) // LEAF_SIZE).bit_length()


# Enough for what is solid, visible and scanned, so that a new box packs no mesh again.
@lru_cache(maxsize=3)
def _trees(meshes: tuple[Mesh, ...]) -> tuple[dict[Mesh, tuple[int, ...]], Floats, Floats]:
    boxes = np.empty((sum(2 * _leaf_count(mesh) for mesh in meshes), 2, 3))
    corners = np.empty((sum(len(mesh.triangles) for mesh in meshes), 3, 3))
    places: dict[Mesh, tuple[int, ...]] = {}
    node = first = 0
    for mesh in meshes:
        leaves, count = _leaf_count(mesh), len(mesh.triangles)
        places[mesh], own = (node, leaves, first, count), corners[first : first + count]
        vertices = mesh.vertices - mesh.bounds.mean(axis=0)
        vertices.take(mesh.triangles[tree_order(mesh)], axis=0, out=own, mode="clip")
        _fit_boxes(own, boxes[node : node + 2 * leaves])
        node, first = node + 2 * leaves, first + count
    return places, boxes, corners


def _sorted_by_place(mesh: Mesh) -> Counts:
    """Halves each node's triangles across their widest spread, a whole level at a time.

    The spare places of the last leaves hold NaN, which stays at the end in every sort.
    """
    count, width = len(mesh.triangles), _leaf_count(mesh) * LEAF_SIZE
    order, centres = np.arange(width, dtype=np.int32), np.full((3, width), np.nan, np.float32)
    for axis, values in enumerate((mesh.vertices - mesh.bounds[0]).T):
        centres[axis, :count] = values[mesh.triangles].sum(axis=1)
    while width > LEAF_SIZE:
        nodes = -(-count // width)
        points = centres[:, : nodes * width].reshape(3, nodes, width)
        spread = np.fmax.reduce(points, axis=2) - np.fmin.reduce(points, axis=2)
        along = points[spread.argmax(axis=0), np.arange(nodes)]
        # A partition would be quicker, but its order differs between processors.
        moves = along.argsort(axis=1, kind="stable") + width * np.arange(nodes)[:, None]
        order, centres = order.take(moves.ravel()), centres.take(moves.ravel(), axis=1)
        width //= 2
    return order[:count]


def _fit_boxes(corners: Floats, boxes: Floats) -> None:
    leaves, points = len(boxes) // 2, corners.reshape(-1, 3)
    starts = np.arange(0, len(points), 3 * LEAF_SIZE)
    low, high = np.full((len(boxes), 3), np.inf), np.full((len(boxes), 3), -np.inf)
    for ends, outer in ((low, np.minimum), (high, np.maximum)):
        ends[leaves : leaves + len(starts)] = outer.reduceat(points, starts)
        level = leaves
        while level > 1:
            pairs = ends[level : 2 * level]
            ends[level // 2 : level], level = outer(pairs[::2], pairs[1::2]), level // 2
    is_empty = low[:, 0] > high[:, 0]
    low[is_empty], high[is_empty] = 1.0, -1.0
    boxes[:, 0], boxes[:, 1] = (low + high) / 2, (high - low) / 2
