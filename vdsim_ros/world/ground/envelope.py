"""Where a round wheel meets the ground, so that it rolls over an edge and does not jump at it.

A wheel is an ellipsoid, which stretching along its axle makes a ball.
"""

from math import inf, nan, sqrt
from typing import NamedTuple

from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import cross, dot, length, minus, moved, plus, times, unit
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.triangles import corners_of
from vdsim_ros.world.ground.solids import Face

# A wheel climbs a step of up to this share of its radius. A higher one is a wall.
HIGHEST_STEP = 0.65
# The least upward part of the normal of a face that is ground.
LEAST_UPWARD = 1 - HIGHEST_STEP
# A wheel's diameter over its width.
WHEEL_ASPECT = 4.0
# A solid that lies flush with the scene's own ground is the one that carries the wheel.
FLUSH_M = 1e-6
# A point that is no higher than this over a plane is a part of it.
_FLAT_M = 1e-4


class Wheel(NamedTuple):
    """In the world. A ball has an `aspect` of 1."""

    hub: Vector
    axle: Vector
    radius: float
    aspect: float


class Touch(NamedTuple):
    """The ground's tangent plane, `gap` from the wheel's surface. `friction` may be NaN.

    `touching_radius` is that of a wheel of the same hub and aspect that would just touch.
    """

    touching_radius: float
    gap: float
    normal: Vector
    friction: float


@inlined
def no_touch() -> Touch:
    """Farther than any ground."""
    return Touch(inf, inf, (0.0, 0.0, 1.0), nan)


@inlined
def _extent(wheel: Wheel, normal: Vector) -> float:
    """How far a wheel reaches from its hub toward a plane."""
    return wheel.radius * sqrt(1 - (1 - wheel.aspect**-2.0) * dot(normal, wheel.axle) ** 2)


@inlined
def touch_of_plane(wheel: Wheel, distance: float, normal: Vector, friction: float) -> Touch:
    """With a plane that is this far from the hub."""
    extent = _extent(wheel, normal)
    return Touch(distance * wheel.radius / extent, distance - extent, normal, friction)


@inlined
def lowest_point(wheel: Wheel, normal: Vector) -> Vector:
    """The point of a wheel that is nearest to a plane."""
    toward = _stretched(normal, wheel.axle, wheel.aspect**-2.0 - 1)
    return moved(wheel.hub, -(wheel.radius**2) / _extent(wheel, normal), toward)


@inlined
def is_upward(face: Face) -> bool:
    """Whether a wheel can stand on it."""
    upward = face.triangle.axes[2][2]
    return (abs(upward) if face.is_of_mesh else upward) >= LEAST_UPWARD


@subroutine
def nearest_touch(faces: list[Face], wheel: Wheel, beside: Touch) -> Touch:
    """With the nearest upward face. Only what rises over the plane of `beside` counts."""
    best, stretch = no_touch(), wheel.aspect - 1
    beside_m = beside.gap + _extent(wheel, beside.normal) - _FLAT_M
    for face in faces:
        if not is_upward(face):
            continue
        a, b, c = corners_of(face.triangle)
        point, is_inner = _nearest_to_origin(
            _stretched(minus(a, wheel.hub), wheel.axle, stretch),
            _stretched(minus(b, wheel.hub), wheel.axle, stretch),
            _stretched(minus(c, wheel.hub), wheel.axle, stretch),
        )
        to_point = _stretched(point, wheel.axle, 1 / wheel.aspect - 1)
        is_low = to_point[2] < (0.0 if is_inner else -LEAST_UPWARD * wheel.radius)
        is_new = -dot(to_point, beside.normal) < beside_m
        if is_low and is_new and length(point) < best.touching_radius:
            normal = unit(times(-1.0, _stretched(point, wheel.axle, stretch)))
            best = touch_of_plane(wheel, -dot(normal, to_point), normal, face.friction)
    return best


@inlined
def _stretched(offset: Vector, axis: Vector, by: float) -> Vector:
    return moved(offset, by * dot(offset, axis), axis)


@subroutine
def _nearest_to_origin(a: Vector, b: Vector, c: Vector) -> tuple[Vector, bool]:
    """A triangle's nearest point, and whether that lies inside it."""
    normal = cross(minus(b, a), minus(c, a))
    best, is_inner = plus(a, (inf, 0.0, 0.0)), True
    for start, end in ((a, b), (b, c), (c, a)):
        edge = minus(end, start)
        if dot(cross(start, edge), normal) < 0:
            point = moved(start, clamp(-dot(start, edge) / dot(edge, edge), 0.0, 1.0), edge)
            best, is_inner = point if dot(point, point) < dot(best, best) else best, False
    return times(dot(a, normal) / dot(normal, normal), normal) if is_inner else best, is_inner
