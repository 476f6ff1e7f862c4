"""The shortest way between two convex solids, by Gilbert, Johnson and Keerthi's algorithm (GJK)."""

from math import inf, sqrt

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.vectors import ZERO, cross, dot, minus, moved, plus, store, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import support_point
from vdsim_ros.world.geometry.shapes import Solid

_MOST_ROUNDS = 64
_TOLERANCE_M = 1e-10
# Any nearer, and the direction between two solids is lost to rounding.
_MEETING_M = 1e-6


@subroutine
def separation(a: Solid, b: Solid, simplex: Floats) -> tuple[Vector, Vector]:
    """The shortest vector from `b` to `a`, or ZERO if they meet, and the point of `a` at its end.

    `simplex` is working room of shape (3, 2, 3): corners of a - b, each with its point of `a`.
    """
    between = minus(a.centre, b.centre)
    nearest, on_a, least, count = between, ZERO, inf, 0
    for _ in range(_MOST_ROUNDS):
        own = support_point(a, times(-1.0, nearest))
        new = minus(plus(between, own), support_point(b, nearest))
        if count and least - dot(nearest, new) < _TOLERANCE_M * sqrt(least):
            break
        if count == 3 and dot(nearest, new) <= 0 and _encloses_origin(simplex, new):
            return ZERO, a.centre
        point, first, second, s, t = _nearest_on_faces(simplex, count, new)
        if not dot(point, point) < least:
            break
        nearest, least, on_a, count = point, dot(point, point), own, 0
        if least < _MEETING_M**2:
            return ZERO, a.centre
        for kept, share in ((first, s), (second, t)):
            if kept >= 0:
                on_a = moved(on_a, share, minus(vector(simplex[kept, 1]), own))
                store(simplex[count, 0], vector(simplex[kept, 0]))
                store(simplex[count, 1], vector(simplex[kept, 1]))
                count += 1
        store(simplex[count, 0], new)
        store(simplex[count, 1], own)
        count += 1
    return nearest, plus(a.centre, on_a)


@inlined
def _encloses_origin(simplex: Floats, new: Vector) -> bool:
    a, b, c = vector(simplex[0, 0]), vector(simplex[1, 0]), vector(simplex[2, 0])
    ab, bc, ca = cross(a, b), cross(b, c), cross(c, a)
    volumes = (dot(new, ab), dot(new, bc), dot(new, ca), -dot(a, bc))
    return min(volumes) >= 0 or max(volumes) <= 0


@inlined
def _nearest_on_faces(
    simplex: Floats, count: int, new: Vector
) -> tuple[Vector, int, int, float, float]:
    """The nearest point on the new corner's edges and faces, their other corners, and the weights.

    The corners come in order, and -1 stands for none.
    """
    best = (new, -1, -1, 0.0, 0.0)
    for i in range(count):
        edge = minus(vector(simplex[i, 0]), new)
        s = -dot(new, edge) / dot(edge, edge)
        point = moved(new, s, edge)
        if 0 < s <= 1 and dot(point, point) < dot(best[0], best[0]):
            best = (point, i, -1, s, 0.0)
        for j in range(i + 1, count):
            other = minus(vector(simplex[j, 0]), new)
            normal = cross(edge, other)
            dual = times(1.0 / dot(normal, normal), normal)
            s, t = dot(cross(other, new), dual), dot(cross(new, edge), dual)
            point = times(dot(new, normal), dual)
            if s > 0 and t > 0 and s + t <= 1 and dot(point, point) < dot(best[0], best[0]):
                best = (point, i, j, s, t)
    return best
