"""The geometry that differs between the kinds of solid. A mesh counts as its box here.

The ray caster alone chooses between the `ray_to_*` itself, so that its loops vectorise.
"""

from math import atan2, copysign, inf, pi, sqrt

from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import cross, dot, into, minus, moved, out_of, plus, times
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.shapes import APEX_SCALE, CYLINDER, SPHERE, TRIANGLE, Solid

# The faces at the ends of a solid's third axis. A box's others are +x, -x, +y and -y.
TOP, BOTTOM = 4, 5


@subroutine
def nearest_point(solid: Solid, point: Vector) -> Vector:
    """The solid's point that is nearest to this one."""
    x, y, z = into(solid.axes, minus(point, solid.centre))
    half = solid.half
    if solid.kind == TRIANGLE:
        (x, y), z = _nearest_in_triangle(half, x, y), 0.0
    elif solid.kind == SPHERE:
        share = half[0] / max(sqrt(x * x + y * y + z * z), half[0])
        x, y, z = share * x, share * y, share * z
    elif solid.kind == CYLINDER:
        share = half[0] / max(sqrt(x * x + y * y), half[0])
        x, y = share * x, share * y
    else:
        x, y = clamp(x, -half[0], half[0]), clamp(y, -half[1], half[1])
    return plus(solid.centre, out_of(solid.axes, (x, y, clamp(z, -half[2], half[2]))))


@subroutine
def _nearest_in_triangle(half: Vector, x: float, y: float) -> tuple[float, float]:
    apex = half[2] / APEX_SCALE
    if y <= -half[1]:
        # The angles at the longest edge are acute, so nothing else is nearer from below it.
        return clamp(x, -half[0], half[0]), -half[1]
    # The base's ends, then the apex, as seen from the point.
    left, right, foot = -half[0] - x, half[0] - x, -half[1] - y
    apex_x, apex_y = apex - x, half[1] - y
    if right * apex_y - foot * apex_x >= 0 and apex_x * foot - apex_y * left >= 0:
        return x, y
    ax, ay = _nearest_to_origin(left, foot, apex_x, apex_y)
    bx, by = _nearest_to_origin(right, foot, apex_x, apex_y)
    return (x + ax, y + ay) if ax * ax + ay * ay < bx * bx + by * by else (x + bx, y + by)


@inlined
def _nearest_to_origin(x: float, y: float, end_x: float, end_y: float) -> tuple[float, float]:
    run, rise = end_x - x, end_y - y
    share = clamp(-(x * run + y * rise) / (run * run + rise * rise), 0.0, 1.0)
    return x + share * run, y + share * rise


@inlined
def support_point(solid: Solid, direction: Vector) -> Vector:
    """The solid's farthest point in a direction, measured from its centre."""
    x, y, z = into(solid.axes, direction)
    half = solid.half
    if solid.kind == CYLINDER:
        share = half[0] / max(sqrt(x * x + y * y), 1e-150)
        own = share * x, share * y, copysign(half[2], z)
    elif solid.kind == SPHERE:
        share = half[0] / max(sqrt(x * x + y * y + z * z), 1e-150)
        own = share * x, share * y, share * z
    elif solid.kind == TRIANGLE:
        apex = half[2] / APEX_SCALE
        is_apex = apex * x + 2 * half[1] * y > half[0] * abs(x)
        own = (apex, half[1], 0.0) if is_apex else (copysign(half[0], x), -half[1], 0.0)
    else:
        own = copysign(half[0], x), copysign(half[1], y), copysign(half[2], z)
    return out_of(solid.axes, own)


@subroutine
def support_of_difference(a: Solid, b: Solid, direction: Vector) -> Vector:
    """The farthest of all points of `a` less a point of `b`, each measured from its centre."""
    # Every solid but a triangle is its own mirror image through its centre.
    sign = -1.0 if b.kind == TRIANGLE else 1.0
    return moved(support_point(a, direction), sign, support_point(b, times(sign, direction)))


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
def ray_to_sphere(origin: Vector, ray: Vector, radius: float) -> float:
    """How far a ray goes to a sphere, from its centre's frame; infinite if it misses."""
    squares, passing = dot(ray, ray), cross(origin, ray)
    room = radius * radius * squares - dot(passing, passing)
    middle, chord, per_square = -dot(origin, ray), sqrt(abs(room)), 1.0 / squares
    found = _first_face(((middle - chord) * per_square, (middle + chord) * per_square))
    return found if room >= 0 else inf


@inlined
def face_at(solid: Solid, point: Vector) -> tuple[int, Vector]:
    """The face that a surface point in the solid's frame lies on, and its outward normal."""
    x, y, z = point
    past_end = abs(z) - solid.half[2]
    if solid.kind == SPHERE:
        return 0, times(1.0 / solid.half[0], point)
    if solid.kind == CYLINDER:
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
    return solid.kind in (CYLINDER, SPHERE) and face < TOP


@inlined
def place_on_face(solid: Solid, face: int, point: Vector) -> tuple[float, float]:
    """Rightward and downward from 0 to 1, seen from outside with z up, or with y up on the ends."""
    x, y, z = point[0] / solid.half[0], point[1] / solid.half[1], point[2] / solid.half[2]
    if face >= TOP:
        right, up = x if face == TOP else -x, y
    else:
        right, up = atan2(y, x) / pi if is_round(solid, face) else (y, -y, -x, x)[face], z
    if solid.kind == SPHERE:
        up = atan2(z, sqrt(x * x + y * y)) / (pi / 2)
    return (1.0 + right) / 2, (1.0 - up) / 2


@inlined
def half_dimensions(solid: Solid) -> Vector:
    """A box's three half sizes, or a round solid's radius and half length."""
    return (solid.half[0], solid.half[2], 0.0) if is_round(solid, 0) else solid.half
