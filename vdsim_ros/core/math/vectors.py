"""Vectors as tuples, which kernels keep in registers."""

from math import sqrt

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.state import Vector

# A frame's x, y and z axes, in the frame around it.
Axes = tuple[Vector, Vector, Vector]
ZERO = (0.0, 0.0, 0.0)
UNTURNED = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@inlined
def vector(values: Floats) -> Vector:
    """An array's first three numbers."""
    return values[0], values[1], values[2]


@inlined
def store(array: Floats, values: tuple[float, ...]) -> None:
    """Writes a vector or a quaternion into an array."""
    for k in range(len(values)):
        array[k] = values[k]


@inlined
def axes_of(rotation: Floats) -> Axes:
    """The columns of a rotation matrix."""
    return (
        (rotation[0, 0], rotation[1, 0], rotation[2, 0]),
        (rotation[0, 1], rotation[1, 1], rotation[2, 1]),
        (rotation[0, 2], rotation[1, 2], rotation[2, 2]),
    )


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    """The sum."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    """The difference."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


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


@inlined
def into(axes: Axes, a: Vector) -> Vector:
    """The vector's components along these axes."""
    return dot(axes[0], a), dot(axes[1], a), dot(axes[2], a)


@inlined
def out_of(axes: Axes, a: Vector) -> Vector:
    """The vector that has these components along the axes."""
    return moved(moved(times(a[0], axes[0]), a[1], axes[1]), a[2], axes[2])


@inlined
def axes_into(axes: Axes, others: Axes) -> Axes:
    """Other axes, as these see them."""
    return into(axes, others[0]), into(axes, others[1]), into(axes, others[2])
