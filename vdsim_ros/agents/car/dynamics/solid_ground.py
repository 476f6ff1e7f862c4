"""Finds the plane under each car's wheels among the fixed solids, before a step."""

from math import inf, nan, sqrt

from vdsim_ros.agents.car.lanes import get, put
from vdsim_ros.core.bodies import Bodies, Body, Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import (
    axes_of,
    cross,
    dot,
    flattened,
    length,
    moved,
    out_of,
    plus,
    times,
    unit,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.shapes import BOX, Solid, any_near
from vdsim_ros.world.ground.envelope import (
    FLUSH_M,
    LEAST_UPWARD,
    WHEEL_ASPECT,
    Touch,
    Wheel,
    nearest_touch,
    no_touch,
    touch_of_plane,
)
from vdsim_ros.world.ground.solids import Face, Solids, faces_near
from vdsim_ros.world.ground.surface import gap_to_shape

# A wheel looks for ground within this many radii of its hub.
_REACH = 2.0
# A wheel without springs that has lost its ground sinks, to at most this far under the others.
_SINKING_M_S, _LOWEST_HANG_M = 3.0, 0.3


@kernel
def any_needs_planes(
    blocks: Table, bodies: Bodies, dt: float, leaves: Indices, bounds: Floats
) -> bool:
    """Whether `find_planes` has work. It takes only the solids' tree, and so is quicker to call."""
    for block in blocks:
        for i in range(block.count):
            if _needs_planes(block.planes, i, bodies[block.body_row[i]], dt, leaves, bounds):
                return True
    return False


@kernel
def find_planes(
    blocks: Table,
    bodies: Bodies,
    grounds: Table,
    data: Floats,
    dt: float,
    is_sprung: bool,
    solids: Solids,
) -> None:
    """Writes each car's WHEEL_PLANES for the next `dt`."""
    for block in blocks:
        planes = block.planes
        for i in range(block.count):
            body = bodies[block.body_row[i]]
            if _needs_planes(planes, i, body, dt, solids.leaves, solids.bounds):
                _find_for_car(planes, i, body, grounds[0], data, dt, is_sprung, solids)


@inlined
def _needs_planes(
    planes: Record, i: int, body: Body, dt: float, leaves: Indices, bounds: Floats
) -> bool:
    if body.diverged:
        return False
    return bool(planes.was_on_solid[i]) or any_near(
        leaves, bounds, _around_wheels(planes, i, body, dt)
    )


@inlined
def _around_wheels(planes: Record, i: int, body: Body, dt: float) -> Solid:
    axes, front = axes_of(body.base_rot_w), get(planes.hub_b, 0, i)
    spare = _REACH * planes.radius[i] + length(vector(body.base_vel_b)) * dt
    centre = plus(vector(body.base_pos_w), out_of(axes, (front[0] / 2, 0.0, front[2])))
    return Solid(BOX, centre, axes, (front[0] / 2 + spare, front[1] + spare, spare))


@subroutine
def _find_for_car(
    planes: Record,
    i: int,
    body: Body,
    ground: Record,
    data: Floats,
    dt: float,
    is_sprung: bool,
    solids: Solids,
) -> None:
    axes, radius = axes_of(body.base_rot_w), planes.radius[i]
    up, highest, hanging = axes[2], -inf, 0
    for w in range(4):
        hub_b = plus(get(planes.hub_b, 3 * w, i), (0.0, 0.0, body.joint_angle[6 + w]))
        velocity = plus(vector(body.base_vel_b), cross(vector(body.ang_vel_b), hub_b))
        way = out_of(axes, (velocity[0] * dt, velocity[1] * dt, 0.0))
        hub = plus(vector(body.base_pos_w), out_of(axes, hub_b))
        reach, spare = _REACH * radius, length(way) / 2
        width = reach / WHEEL_ASPECT + abs(velocity[1]) * dt
        half = (reach + spare, width, reach + abs(velocity[2]) * dt)
        faces = faces_near(solids, Solid(BOX, moved(hub, 0.5, way), axes, half))
        wheel = Wheel(hub, axes[1], radius, WHEEL_ASPECT)
        if is_sprung:
            _lay_chord(planes, w, i, faces, wheel, way, ground, data)
        else:
            is_hanging = _lay_under(planes, w, i, faces, wheel, way, up, ground, data)
            hanging, highest = hanging | is_hanging << w, max(highest, hub[2])
        planes.was_on_solid[i] = max(planes.was_on_solid[i], planes.has_plane[w, i])
    for w in range(4):
        if hanging >> w & 1:
            hub_z = body.base_pos_w[2] + out_of(axes, get(planes.hub_b, 3 * w, i))[2]
            sinking = clamp(hub_z - highest + _LOWEST_HANG_M, 0.0, _SINKING_M_S * dt)
            planes.level_w[w, i] -= radius / 2 if hanging == 0b1111 else sinking


@subroutine
def _touch(
    faces: list[Face], wheel: Wheel, shift: Vector, ground: Record, data: Floats
) -> tuple[Touch, bool]:
    """The ground that is nearest to a shifted wheel, and whether that is a solid."""
    wheel = Wheel(plus(wheel.hub, shift), wheel.axle, wheel.radius, wheel.aspect)
    distance, normal = gap_to_shape(ground, data, wheel.hub)
    own = touch_of_plane(wheel, distance, normal, nan)
    solid = nearest_touch(faces, wheel, no_touch())
    is_solid = solid.touching_radius < own.touching_radius + FLUSH_M
    return solid if is_solid else own, is_solid


@subroutine
def _lay_chord(
    planes: Record,
    w: int,
    i: int,
    faces: list[Face],
    wheel: Wheel,
    way: Vector,
    ground: Record,
    data: Floats,
) -> None:
    """The plane that has the true gaps at both ends of a sprung wheel's way.

    A tangent at a kerb's edge would go on rising, and throw a fast wheel.
    """
    first, starts_on_solid = _touch(faces, wheel, times(0.0, way), ground, data)
    last, ends_on_solid = _touch(faces, wheel, way, ground, data)
    planes.has_plane[w, i] = starts_on_solid or ends_on_solid
    normal, distance = unit(plus(first.normal, last.normal)), length(way)
    if distance > 1e-3:
        along = times(1 / distance, way)
        sine = clamp((last.gap - first.gap) / distance, LEAST_UPWARD**2 - 1, 1 - LEAST_UPWARD**2)
        normal = moved(times(sine, along), sqrt(1 - sine**2), unit(flattened(normal, along)))
    # The chassis takes the wheel for a disc.
    extent = wheel.radius * sqrt(max(1 - dot(normal, wheel.axle) ** 2, 0.0))
    put(planes.normal_w, 3 * w, i, normal)
    planes.level_w[w, i] = dot(normal, wheel.hub) - extent - first.gap
    planes.mu[w, i] = last.friction


@subroutine
def _lay_under(
    planes: Record,
    w: int,
    i: int,
    faces: list[Face],
    wheel: Wheel,
    way: Vector,
    up: Vector,
    ground: Record,
    data: Floats,
) -> bool:
    """The plane under a wheel without springs, once that is lowered onto the ground.

    Returns whether it has no ground in reach, and so stays as high as it is.
    """
    drop, is_on_solid, mu = 0.0, False, nan
    for _ in range(3):
        touch, is_solid = _touch(faces, wheel, moved(way, -drop, up), ground, data)
        drop += touch.gap / max(dot(touch.normal, up), LEAST_UPWARD)
        is_on_solid, mu = is_on_solid or is_solid, touch.friction
        if abs(touch.gap) < 1e-6 or drop > wheel.radius:
            break
    is_hanging = bool(planes.was_on_solid[i] and drop > wheel.radius)
    planes.has_plane[w, i], planes.mu[w, i] = (
        is_hanging or (is_on_solid and drop <= wheel.radius),
        mu,
    )
    put(planes.normal_w, 3 * w, i, up)
    planes.level_w[w, i] = dot(up, wheel.hub) - wheel.radius - (0.0 if is_hanging else drop)
    return is_hanging
