"""The contacts of one convex geom with the triangles of a mesh, which has two sides.

The deepest triangle gives a normal. Every other that the geom would also leave along that normal
shares it, so the edges within a wall catch nothing. Those triangles together give at most four
points, however many they are. The rest then do the same.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats, Indices
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.vectors import (
    cross,
    dot,
    into,
    length,
    minus,
    moved,
    out_of,
    plus,
    store,
    times,
    unit,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import nearest_point
from vdsim_ros.world.geometry.shapes import CYLINDER, SPHERE, Solid
from vdsim_ros.world.geometry.triangles import corners_of

_MOST_NORMALS = 8
# A triangle's own normal is taken unless a face of the geom has a way out this many times shorter.
_FACE_BIAS = 2.0
# A triangle shares a normal if it reaches no more than this many times deeper along it.
_SHARED_DEPTH = 1.5
_SAME_M = 1e-7


class Polytopes(NamedTuple):
    """Face k has the `corners` from `starts[k]` to `starts[k + 1]`, anticlockwise from outside."""

    normals: Floats
    starts: Indices
    corners: Floats


class Convex(NamedTuple):
    """A sphere, or the faces from `first` to before `end`, which `scale` stretches."""

    solid: Solid
    first: int
    end: int
    scale: Vector


class Touch(NamedTuple):
    """A point of the mesh, which the geom leaves when it moves by `depth` along `normal`."""

    point: Vector
    normal: Vector
    depth: float


@subroutine
def touches_of(convex: Convex, faces: Polytopes, triangles: list[Solid]) -> list[Touch]:
    """The contacts with these triangles, in the world."""
    solid, found = convex.solid, [Touch(convex.scale, convex.scale, 0.0) for _ in range(0)]
    polygon = np.empty((2, convex.end - convex.first + 4, 3))
    normals, depths = np.empty((len(triangles), 3)), np.empty(len(triangles))
    for k, triangle in enumerate(triangles):
        normal, depths[k] = _way_out(convex, faces, triangle, polygon)
        store(normals[k], normal)
    for _ in range(min(_MOST_NORMALS, len(triangles))):
        deepest = 0
        for k in range(len(depths)):
            deepest = k if depths[k] > depths[deepest] else deepest
        normal, depth = vector(normals[deepest]), depths[deepest]
        if not depth > 0:
            break
        if solid.kind == SPHERE:
            found.append(Touch(moved(solid.centre, depth - solid.half[0], normal), normal, depth))
            for k, triangle in enumerate(triangles):
                arm = minus(nearest_point(triangle, solid.centre), solid.centre)
                if dot(arm, normal) + solid.half[0] < depth + _SAME_M:
                    depths[k] = 0.0
        else:
            points = _sharing(convex, faces, triangles, depths, deepest, normal, polygon)
            _keep_outermost(points, found)
        depths[deepest] = 0.0
    return found


@subroutine
def _way_out(
    convex: Convex, faces: Polytopes, triangle: Solid, polygon: Floats
) -> tuple[Vector, float]:
    """The direction and the distance in which the geom leaves a triangle, or 0 if it is clear."""
    solid, normal = convex.solid, triangle.axes[2]
    if dot(normal, minus(solid.centre, triangle.centre)) < 0:
        normal = times(-1.0, normal)
    if solid.kind == SPHERE:
        away = minus(solid.centre, nearest_point(triangle, solid.centre))
        return unit(away) if length(away) > _SAME_M else normal, solid.half[0] - length(away)
    solid = _facing(solid, normal)
    count = _put_triangle(polygon, solid, triangle)
    for face in range(convex.first, convex.end):
        corner = _corner(convex, faces, faces.starts[face])
        count = _clip(polygon, count, vector(faces.normals[face]), corner)
        if count == 0:
            return normal, 0.0
    way, least = normal, inf
    for face in range(convex.first, convex.end):
        outward, depth = vector(faces.normals[face]), 0.0
        corner = _corner(convex, faces, faces.starts[face])
        for k in range(count):
            depth = max(depth, dot(outward, minus(corner, vector(polygon[0, k]))))
        if depth < least:
            way, least = times(-1.0, out_of(solid.axes, outward)), depth
    behind = _leading_face(convex, faces, into(solid.axes, normal))[1]
    depth = dot(normal, minus(triangle.centre, solid.centre)) - behind
    return (normal, depth) if depth <= _FACE_BIAS * least else (way, least)


@subroutine
def _sharing(
    convex: Convex,
    faces: Polytopes,
    triangles: list[Solid],
    depths: Floats,
    deepest: int,
    normal: Vector,
    polygon: Floats,
) -> list[Touch]:
    """The points of the triangles that share the deepest one's normal. Clears their `depths`."""
    solid, points = _facing(convex.solid, normal), [Touch(normal, normal, 0.0) for _ in range(0)]
    way, limit = into(solid.axes, normal), _SHARED_DEPTH * depths[deepest] + _SAME_M
    face, behind = _leading_face(convex, faces, way)
    start, end, outward = faces.starts[face], faces.starts[face + 1], vector(faces.normals[face])
    origin = _corner(convex, faces, start)
    for k, triangle in enumerate(triangles):
        if not depths[k] > 0:
            continue
        count, whole = _put_triangle(polygon, solid, triangle), -inf
        for at in range(count):
            whole = max(whole, dot(way, vector(polygon[0, at])) - behind)
        before = _corner(convex, faces, end - 1)
        for at in range(start, end):
            corner = _corner(convex, faces, at)
            count, before = _clip(polygon, count, cross(way, minus(corner, before)), corner), corner
        had, reach = len(points), 0.0
        for at in range(count):
            point = vector(polygon[0, at])
            depth = dot(outward, minus(point, origin)) / dot(outward, way)
            if depth > 0:
                place, reach = plus(solid.centre, out_of(solid.axes, point)), max(reach, depth)
                points.append(Touch(place, normal, min(depth, limit)))
        if k == deepest or (reach if reach > 0 else whole) <= limit:
            depths[k] = 0.0
        else:
            while len(points) > had:
                points.pop()
    return points


@subroutine
def _keep_outermost(points: list[Touch], kept: list[Touch]) -> None:
    """Keeps the deepest, the farthest from that, and the farthest on each side of their line."""
    if not len(points):
        return
    first = points[0]
    for touch in points:
        first = touch if touch.depth > first.depth else first
    kept.append(first)
    second, span = first, _SAME_M
    for touch in points:
        distance = length(cross(first.normal, minus(touch.point, first.point)))
        if distance > span:
            second, span = touch, distance
    if span == _SAME_M:
        return
    kept.append(second)
    across = unit(cross(first.normal, minus(second.point, first.point)))
    for side in (1.0, -1.0):
        third, width = first, _SAME_M
        for touch in points:
            distance = side * dot(across, minus(touch.point, first.point))
            if distance > width:
                third, width = touch, distance
        if width > _SAME_M:
            kept.append(third)


@subroutine
def _facing(solid: Solid, normal: Vector) -> Solid:
    """Turns a cylinder's prism so that an edge leads against the normal, and so it rolls evenly."""
    x, y, _ = into(solid.axes, normal)
    size = sqrt(x * x + y * y)
    if solid.kind != CYLINDER or size < 1e-3:
        return solid
    ahead, axis = out_of(solid.axes, (-x / size, -y / size, 0.0)), solid.axes[2]
    return Solid(solid.kind, solid.centre, (ahead, cross(axis, ahead), axis), solid.half)


@inlined
def _corner(convex: Convex, faces: Polytopes, k: int) -> Vector:
    x, y, z = convex.scale
    return faces.corners[k, 0] * x, faces.corners[k, 1] * y, faces.corners[k, 2] * z


@subroutine
def _leading_face(convex: Convex, faces: Polytopes, way: Vector) -> tuple[int, float]:
    """Of the faces at the corner that is least far along `way`, the squarest; and how far it is."""
    best, lowest, squarest = convex.first, inf, inf
    for face in range(convex.first, convex.end):
        slant = dot(way, vector(faces.normals[face]))
        for k in range(faces.starts[face], faces.starts[face + 1]):
            level = dot(way, _corner(convex, faces, k))
            if level < lowest or (level == lowest and slant < squarest):
                best, lowest, squarest = face, level, slant
    return best, lowest


@subroutine
def _put_triangle(polygon: Floats, solid: Solid, triangle: Solid) -> int:
    for k, corner in enumerate(corners_of(triangle)):
        store(polygon[0, k], into(solid.axes, minus(corner, solid.centre)))
    return 3


@inlined
def _clip(polygon: Floats, count: int, outward: Vector, origin: Vector) -> int:
    """Keeps what is behind a plane of `polygon[0]`, and returns its number of corners."""
    kept, before = 0, vector(polygon[0, max(count - 1, 0)])
    was = dot(outward, minus(before, origin))
    for k in range(count):
        corner = vector(polygon[0, k])
        out = dot(outward, minus(corner, origin))
        if (out > 0) != (was > 0) and kept < polygon.shape[1]:
            store(polygon[1, kept], moved(before, was / (was - out), minus(corner, before)))
            kept += 1
        if out <= 0 and kept < polygon.shape[1]:
            store(polygon[1, kept], corner)
            kept += 1
        before, was = corner, out
    for k in range(kept):
        store(polygon[0, k], vector(polygon[1, k]))
    return kept
