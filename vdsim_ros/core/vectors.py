"""Vectors as tuples, which kernels keep in registers."""

from math import sqrt

from vdsim_ros.core.jit import inlined
from vdsim_ros.core.state import Vector


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    """The sum."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def times(factor: float, a: Vector) -> Vector:
    """The vector, scaled."""
    return factor * a[0], factor * a[1], factor * a[2]


@inlined
def moved(a: Vector, distance: float, direction: Vector) -> Vector:
    """`a` plus a multiple of `direction`."""
    return (
        a[0] + distance * direction[0],
        a[1] + distance * direction[1],
        a[2] + distance * direction[2],
    )


@inlined
def dot(a: Vector, b: Vector) -> float:
    """The scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    """The vector product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def length(a: Vector) -> float:
    """The Euclidean norm."""
    return sqrt(dot(a, a))


@inlined
def unit(a: Vector) -> Vector:
    """The direction of a vector that is not zero."""
    size = length(a)
    return a[0] / size, a[1] / size, a[2] / size


@inlined
def flattened(a: Vector, normal: Vector) -> Vector:
    """The part of `a` that lies in the plane with this unit normal."""
    return moved(a, -dot(a, normal), normal)
