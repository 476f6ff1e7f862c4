"""Whether two solids meet, and where.

`trail` leads from the first solid back to where it was, and it counts as filling all of that way.
"""

from vdsim_ros.core.jit import subroutine
from vdsim_ros.core.math.vectors import axes_into, cross, dot, into, minus, moved, plus, times
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import nearest_point, support_of_difference
from vdsim_ros.world.geometry.shapes import Solid, reach_along_frame

_MOST_ROUNDS = 48
_SAME_POINT_M2 = 1e-18


@subroutine
def boxes_apart(a: Solid, b: Solid, trail: Vector) -> bool:
    """A quick test: whether a face of one's bounding box keeps the other out."""
    between = moved(minus(a.centre, b.centre), 0.5, trail)
    for own, other in ((a, b), (b, a)):
        gap, swept = into(own.axes, between), into(own.axes, trail)
        reach = reach_along_frame(axes_into(own.axes, other.axes), other.half)
        for k in range(3):
            if abs(gap[k]) > own.half[k] + reach[k] + abs(swept[k]) / 2:
                return True
    return False


@subroutine
def meet(a: Solid, b: Solid, trail: Vector) -> tuple[bool, Vector]:
    """Whether the solids meet, and a point of `b` that is in `a` or next to it."""
    if boxes_apart(a, b, trail):
        return False, a.centre
    point = a.centre
    # Stepping to the nearest point of each in turn ends in both, and at once if they cross deeply.
    for step in range(_MOST_ROUNDS):
        on_b = nearest_point(b, point)
        point = nearest_point(a, on_b)
        if dot(minus(point, on_b), minus(point, on_b)) < _SAME_POINT_M2:
            break
        if step == 0 and not _overlap(a, b, trail):
            return False, on_b
    return True, on_b


@subroutine
def _overlap(a: Solid, b: Solid, trail: Vector) -> bool:
    """Gilbert, Johnson and Keerthi: whether points of a - b can be found around the origin."""
    between = minus(a.centre, b.centre)
    # The corners so far, newest first.
    first, second, third, count = between, between, between, 1
    toward = times(-1.0, between)
    for _ in range(_MOST_ROUNDS):
        if dot(toward, toward) < 1e-60:
            return True
        new = plus(between, support_of_difference(a, b, toward))
        new = plus(new, trail) if dot(trail, toward) > 0 else new
        if dot(new, toward) < 0:
            return False
        to_origin = times(-1.0, new)
        if count == 3:
            if dot(cross(minus(first, new), minus(second, new)), to_origin) > 0:
                pass
            elif dot(cross(minus(second, new), minus(third, new)), to_origin) > 0:
                first, second = second, third
            elif dot(cross(minus(third, new), minus(first, new)), to_origin) > 0:
                first, second = third, first
            else:
                return True
        edge = minus(first, new)
        if count > 1:
            other = minus(second, new)
            normal = cross(edge, other)
            if dot(cross(normal, other), to_origin) > 0 and dot(other, to_origin) > 0:
                first, edge = second, other
            elif dot(cross(edge, normal), to_origin) <= 0:
                above = dot(normal, to_origin) > 0
                second, third = (first, second) if above else (second, first)
                first, count, toward = new, 3, normal if above else times(-1.0, normal)
                continue
        first, second, count, toward = new, first, 2, cross(cross(edge, to_origin), edge)
    return True
