"""The normal and the depth of a contact between two convex solids.

The first solid overlaps the second while the offset between their centres lies in their Minkowski
difference. The expanding polytope algorithm (EPA) grows a polytope inside that, always at the face
that is nearest to the offset, until that face lies on the difference's surface.
"""

from math import inf
from typing import NamedTuple

from vdsim_ros.core.jit import subroutine
from vdsim_ros.core.math.vectors import cross, dot, length, minus, moved, times, unit
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import support_of_difference
from vdsim_ros.world.geometry.shapes import TRIANGLE, Solid

_MOST_ROUNDS = 100
# Shares of the solids' size: how good the depth is, and how near a corner in a face's plane lies.
_TOLERANCE, _COPLANAR = 1e-9, 1e-12


class Penetration(NamedTuple):
    """Moving the first solid by `depth` along the unit `normal` frees it of the second.

    `overlap_share` is the part of the step that has passed since they first touched, up to 1.
    """

    normal: Vector
    depth: float
    overlap_share: float


class _Face(NamedTuple):
    """A triangle, anticlockwise from outside, in the plane where normal . point = level."""

    corners: tuple[Vector, Vector, Vector]
    normal: Vector
    level: float


@subroutine
def penetration(a: Solid, b: Solid, trail: Vector) -> Penetration:
    """How `a` has entered `b`, which it meets. `trail` leads from `a` back to the step's start.

    The normal is that of their first touch on the way, so it holds even if `a` has passed through.
    If they overlapped at the start, or stand still, it is the shortest way out from there.
    """
    offset, size = minus(a.centre, b.centre), length(a.half) + length(b.half)
    # The first faces must lie within the difference, and a triangle does not fill its box.
    full = b if a.kind == TRIANGLE else a
    x, y = times(full.half[0], full.axes[0]), times(full.half[1], full.axes[1])
    faces = [_face(x, y, times(-1.0, x)), _face(y, x, times(-1.0, x))]
    normal, least_overlap, share = a.axes[2], inf, 1.0
    for _ in range(_MOST_ROUNDS):
        point, outward, inside = moved(offset, share, trail), normal, inf
        for face in faces:
            if face.level - dot(face.normal, point) < inside:
                outward, inside = face.normal, face.level - dot(face.normal, point)
        if least_overlap - inside < _TOLERANCE * size:
            break
        corner = support_of_difference(b, a, outward)
        overlap = dot(outward, minus(corner, point))
        if overlap < least_overlap:
            normal, least_overlap = outward, overlap
        if overlap < 0:
            # This direction separates them, so `a` goes on along its way until the gap has closed.
            if share * dot(outward, trail) < -overlap:
                break
            share, least_overlap = share + overlap / dot(outward, trail), 0.0
        count, faces = len(faces), _expanded(faces, corner, _COPLANAR * size)
        # A corner adds at most two faces. More mean that rounding has folded the polytope.
        if len(faces) > count + 2:
            break
    corner = support_of_difference(b, a, normal)
    return Penetration(normal, max(dot(normal, minus(corner, offset)), 0.0), share)


@subroutine
def _face(first: Vector, second: Vector, third: Vector) -> _Face:
    normal = unit(cross(minus(second, first), minus(third, first)))
    return _Face((first, second, third), normal, dot(normal, first))


@subroutine
def _expanded(faces: list[_Face], corner: Vector, margin: float) -> list[_Face]:
    """The polytope with one more corner, which is joined to the rim of the faces that it sees."""
    kept, edges = [], []
    for face in faces:
        if dot(face.normal, corner) > face.level + margin:
            first, second, third = face.corners
            edges.append((first, second))
            edges.append((second, third))
            edges.append((third, first))
        else:
            kept.append(face)
    for start, end in edges:
        if (end, start) not in edges:
            kept.append(_face(start, end, corner))
    return kept
