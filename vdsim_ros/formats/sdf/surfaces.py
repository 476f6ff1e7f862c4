"""The triangles of those SDF shapes that no file holds: round ones, polylines and height maps."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.sdf.geometry import Outline, Primitive

# Corners by triangle, counter-clockwise from outside.
Corners = NDArray[np.float64]
MAX_OUTLINE_POINTS = 2000
_SIDES, _RINGS = 48, 12


def round_surface(shape: Primitive) -> Corners:
    """A cone with its tip at +z, or an ellipsoid."""
    if shape.kind == "cone":
        radii, heights = np.array([0.0, 1.0, 0.0]), np.array([-1.0, -1.0, 1.0])
    else:
        latitudes = np.linspace(-np.pi / 2, np.pi / 2, 2 * _RINGS + 1)
        radii, heights = np.cos(latitudes).round(12), np.sin(latitudes)
    angles = np.arange(_SIDES + 1) % _SIDES * (2 * np.pi / _SIDES)
    x, y = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))
    grid = np.stack([x, y, np.broadcast_to(heights[:, None], x.shape)], axis=-1)
    return _with_area(_of_grid(grid * np.divide(shape.size, 2)))


def height_surface(levels: NDArray[np.float64], size: Vector) -> tuple[Corners, NDArray[Any]]:
    """The vertices and triangles over an image's rows from the top, around the origin."""
    rows, columns = levels.shape
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, columns), np.linspace(-0.5, 0.5, rows))
    vertices = np.stack([x, y, levels[::-1] / (levels.max() or 1.0)], axis=-1) * size
    return vertices, _of_grid(np.arange(levels.size).reshape(rows, columns, 1))


def raised_surface(outlines: tuple[Outline, ...], height: float) -> Corners:
    """The prism over what lies inside an odd number of outlines."""
    edges = np.array([edge for line in outlines for edge in pairwise([*line, *line[:1]])])
    edges = edges.reshape(-1, 2, 2)
    edges = edges[(edges[:, 0] != edges[:, 1]).any(axis=1)]
    flat = np.array([t for y in pairwise(np.unique(edges[..., 1])) for t in _strip(edges, *y)])
    flat = flat.reshape(-1, 3, 2)
    sides = [
        _of_grid(np.stack([_at(edge, 0.0), _at(edge, height)]))
        for edge in (e if _has_inside_left(e, edges) else e[::-1] for e in edges)
    ]
    return _with_area(np.concatenate([_at(flat, height), _at(flat[:, ::-1], 0.0), *sides]))


def _crossings(edges: Corners, y: float, x_at: float) -> NDArray[np.float64]:
    """Of each edge that crosses the line at `y`, its x where y is `x_at`."""
    a, b = edges[(edges[:, 0, 1] > y) != (edges[:, 1, 1] > y)].transpose(1, 2, 0)
    return np.asarray(a[0] + (x_at - a[1]) * (b[0] - a[0]) / (b[1] - a[1]))


def _strip(edges: Corners, low: float, high: float) -> list[list[tuple[float, float]]]:
    """The triangles between two lines that have no corner between them."""
    below, above = (_crossings(edges, (low + high) / 2, y) for y in (low, high))
    order = np.argsort(below + above)
    return [
        triangle
        for i, j in order.reshape(-1, 2)
        for triangle in (
            [(below[i], low), (below[j], low), (above[j], high)],
            [(below[i], low), (above[j], high), (above[i], high)],
        )
    ]


def _has_inside_left(edge: Corners, edges: Corners) -> bool:
    along = edge[1] - edge[0]
    x, y = edge.mean(axis=0) + 1e-6 * np.array([-along[1], along[0]])
    return bool((_crossings(edges, y, y) > x).sum() % 2)


def _at(points: Corners, z: float) -> Corners:
    return np.concatenate([points, np.full((*points.shape[:-1], 1), z)], axis=-1)


def _of_grid(grid: NDArray[Any]) -> NDArray[Any]:
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, grid.shape[-1])


def _with_area(corners: Corners) -> Corners:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return corners[normals.any(axis=1)]
