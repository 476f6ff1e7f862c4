"""The triangles of boxes, cylinders, spheres and meshes, by triangle and corner.

Corners run anticlockwise from outside. A round shape's triangles lie just around it.
"""

from collections.abc import Iterator
from functools import cache
from math import cos, pi
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.world.parts import Part
from vdsim_ros.world.geometry.shapes import BOX, KINDS, MESH, ShapeSet

# With n sides, a polygon around a circle stands out by 1 / cos(pi / n) - 1 of the radius.
_SIDES = np.array([16, 32, 64, 128, 256])
_TOLERANCE_M = 0.002
_CHUNK = 200_000


def grid_triangles(grid: Floats) -> Floats:
    """Two for each cell of a grid of points, as rows of x, y and z of which three make one."""
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3)


def normals_of(corners: Floats) -> Floats:
    """Each triangle's normal, whose length is twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def unit_normals(corners: Floats) -> Floats:
    """Zero for a triangle without an area."""
    normals = normals_of(corners)
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-300))


@cache
def unit_triangles(shape: str, sides: int) -> Floats:
    """Of a box, a cylinder or a sphere of size 1 about the origin."""
    widening = 1 / cos(pi / sides)
    # The ring closes on the very same point, so that the surface has no seam.
    turns = (np.arange(sides + 1) % sides) * 2 * pi / sides
    ring = widening * np.column_stack([np.cos(turns), np.sin(turns)])
    profile = np.array([(0.0, -1.0), (1.0, -1.0), (1.0, 1.0), (0.0, 1.0)])
    if shape == "box":
        ring = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0), (1.0, 1.0)])
    if shape == "sphere":
        latitudes = np.linspace(-pi / 2, pi / 2, sides // 2 + 1)
        profile = widening * np.column_stack([np.cos(latitudes).round(15), np.sin(latitudes)])
    grid = np.array([np.insert(ring * radius, 2, z, axis=1) for radius, z in profile]) / 2
    corners = grid_triangles(grid).reshape(-1, 3, 3)
    return np.asarray(corners[normals_of(corners).any(axis=1)])


def part_triangles(part: Part) -> Floats:
    """Of a part, scaled and about its centre."""
    if not part.mesh:
        return np.asarray(unit_triangles(part.shape, _sides_for(part.size[0] / 2)) * part.size)
    vertices = (part.mesh.vertices - part.mesh.bounds.mean(axis=0)) * part.scale
    return np.asarray(vertices[part.mesh.triangles[:, :: -1 if np.prod(part.scale) < 0 else 1]])


def row_triangles(shapes: ShapeSet, row: int) -> Floats:
    """Of the part in a row of a set, in the world."""
    shape = shapes.table[row]
    return np.asarray(part_triangles(shapes.parts[row]) @ shape["rot"].T + shape["pos"])


def world_triangles(shapes: ShapeSet) -> Iterator[Floats]:
    """Of a whole set in the world, in portions that bound the memory."""
    table = shapes.table
    for row in np.flatnonzero(table["kind"] == MESH).tolist():
        corners = row_triangles(shapes, row)
        yield from (corners[first : first + _CHUNK] for first in range(0, len(corners), _CHUNK))
    sides = np.where(table["kind"] == BOX, _SIDES[0], _sides_for(table["half_size"][:, 0]))
    for kind, count in sorted(set(zip(table["kind"].tolist(), sides.tolist(), strict=True))):
        if kind == MESH:
            continue
        unit = unit_triangles(KINDS[kind], count).reshape(-1, 3)
        alike, step = table[(table["kind"] == kind) & (sides == count)], 3 * _CHUNK // len(unit)
        for some in (alike[first : first + step] for first in range(0, len(alike), step)):
            turned = (2 * some["half_size"][:, None] * unit) @ some["rot"].transpose(0, 2, 1)
            yield (turned + some["pos"][:, None]).reshape(-1, 3, 3)


def _sides_for(radii: ArrayLike) -> Any:
    largest_radii = _TOLERANCE_M / (1 / np.cos(pi / _SIDES) - 1)
    return _SIDES[np.searchsorted(largest_radii[:-1], radii)]
