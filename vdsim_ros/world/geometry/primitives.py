"""The geometry that differs between a box and a cylinder.

The ray caster alone chooses between the two `ray_to_*` itself, so that its loops vectorise.
"""

from math import atan2, copysign, inf, pi, sqrt

from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import dot, into, minus, out_of, plus
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.shapes import BOX, Solid

# The faces at the ends of a solid's third axis. A box's others are +x, -x, +y and -y.
TOP, BOTTOM = 4, 5


@subroutine
def nearest_point(solid: Solid, point: Vector) -> Vector:
    """The solid's point that is nearest to this one."""
    x, y, z = into(solid.axes, minus(point, solid.centre))
    half = solid.half
    if solid.kind == BOX:
        x, y = clamp(x, -half[0], half[0]), clamp(y, -half[1], half[1])
    else:
        share = half[0] / max(sqrt(x * x + y * y), half[0])
        x, y = share * x, share * y
    return plus(solid.centre, out_of(solid.axes, (x, y, clamp(z, -half[2], half[2]))))


@inlined
def support_point(solid: Solid, direction: Vector) -> Vector:
    """The solid's farthest point in a direction, measured from its centre."""
    x, y, z = into(solid.axes, direction)
    if solid.kind == BOX:
        x, y = copysign(solid.half[0], x), copysign(solid.half[1], y)
    else:
        share = solid.half[0] / max(sqrt(x * x + y * y), 1e-150)
        x, y = share * x, share * y
    return out_of(solid.axes, (x, y, copysign(solid.half[2], z)))


@inlined
def _between_planes(origin: float, rate: float, half: float) -> tuple[float, float]:
    per_metre = 1.0 / rate
    one, other = (-half - origin) * per_metre, (half - origin) * per_metre
    return (one, other) if one < other else (other, one)


@inlined
def _intersection(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    return max(b[0], a[0]), min(b[1], a[1])


@inlined
def _first_face(inside: tuple[float, float]) -> float:
    """The distance to the first face ahead. From within a solid, the ray leaves through it."""
    enters, leaves = inside
    found = enters if enters > 0 else leaves
    return found if (enters <= leaves) & (found > 0) else inf


@inlined
def ray_to_box(origin: Vector, ray: Vector, half: Vector) -> float:
    """How far a ray goes to a box, in the box's frame; infinite if it misses."""
    x, y = _between_planes(origin[0], ray[0], half[0]), _between_planes(origin[1], ray[1], half[1])
    z = _between_planes(origin[2], ray[2], half[2])
    return _first_face(_intersection(_intersection(x, y), z))


@inlined
def ray_to_cylinder(origin: Vector, ray: Vector, half: Vector) -> float:
    """How far a ray goes to a cylinder, in the cylinder's frame; infinite if it misses."""
    # A ray along the axis must still have a side to pass on.
    across = (ray[0] + 1e-40, ray[1], 0.0)
    squares, passing = dot(across, across), origin[0] * across[1] - origin[1] * across[0]
    room = half[0] * half[0] * squares - passing * passing
    middle, chord, per_square = -dot(origin, across), sqrt(abs(room)), 1.0 / squares
    side = ((middle - chord) * per_square, (middle + chord) * per_square)
    found = _first_face(_intersection(side, _between_planes(origin[2], ray[2], half[2])))
    return found if room >= 0 else inf


@inlined
def face_at(solid: Solid, point: Vector) -> tuple[int, Vector]:
    """The face that a surface point in the solid's frame lies on, and its outward normal."""
    x, y, z = point
    past_end = abs(z) - solid.half[2]
    if solid.kind != BOX:
        radius = sqrt(x * x + y * y)
        if radius - solid.half[0] > past_end:
            return 0, (x / radius, y / radius, 0.0)
    elif abs(x) - solid.half[0] > max(abs(y) - solid.half[1], past_end):
        return 0 if x > 0 else 1, (copysign(1.0, x), 0.0, 0.0)
    elif abs(y) - solid.half[1] > past_end:
        return 2 if y > 0 else 3, (0.0, copysign(1.0, y), 0.0)
    return TOP if z > 0 else BOTTOM, (0.0, 0.0, copysign(1.0, z))


@inlined
def is_round(solid: Solid, face: int) -> bool:
    """Whether the face goes all the way round, so that its right edge joins its left."""
    return solid.kind != BOX and face < TOP


@inlined
def place_on_face(solid: Solid, face: int, point: Vector) -> tuple[float, float]:
    """Rightward and downward from 0 to 1, seen from outside with z up, or with y up on the ends."""
    x, y, z = point[0] / solid.half[0], point[1] / solid.half[1], point[2] / solid.half[2]
    if face >= TOP:
        right, up = x if face == TOP else -x, y
    else:
        right, up = atan2(y, x) / pi if is_round(solid, face) else (y, -y, -x, x)[face], z
    return (1.0 + right) / 2, (1.0 - up) / 2


@inlined
def half_dimensions(solid: Solid) -> Vector:
    """A box's three half sizes, or a cylinder's radius and half length."""
    return solid.half if solid.kind == BOX else (solid.half[0], solid.half[2], 0.0)
