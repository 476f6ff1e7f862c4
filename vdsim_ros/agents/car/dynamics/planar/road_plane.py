"""The plane in which a planar car moves. On curved ground it is fitted anew after each step."""

from vdsim_ros.agents.car.dynamics.planar.equations import COS, SIN, VX, VY, X, Y
from vdsim_ros.agents.car.dynamics.wheel_planes import height_under
from vdsim_ros.agents.car.lanes import get, put, to_world
from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import ZERO, cross, dot, flattened, moved, plus, times, unit
from vdsim_ros.core.state import GRAVITY, Vector

# A step in the ground would otherwise load the tires without limit.
_MOST_NORMAL_GRAVITY = 5 * GRAVITY
_SETTLING_ROUNDS = 8


@inlined
def pose_w(chassis: Record, i: int) -> tuple[Vector, Vector, Vector]:
    """The ground under the centre of gravity, and the directions forward and to the left."""
    now, axes = chassis.motion.now, chassis.axes_w
    c, s = now[COS, i], now[SIN, i]
    foot = plus(get(chassis.origin_w, 0, i), to_world(axes, i, (now[X, i], now[Y, i], 0.0)))
    return foot, to_world(axes, i, (c, s, 0.0)), to_world(axes, i, (-s, c, 0.0))


@inlined
def contact_w(chassis: Record, w: int, i: int, pose: tuple[Vector, Vector, Vector]) -> Vector:
    """Where a wheel stands, even at L1, whose forces act on the centre line."""
    to_left = chassis.half_track[w // 2, i] * (-1.0 if w % 2 else 1.0)
    return moved(moved(pose[0], chassis.wheel_x[w, i], pose[1]), to_left, pose[2])


@subroutine
def settle(block: Record, i: int, ground: Record, data: Floats) -> None:
    """Tilts a level plane onto the ground, and keeps the car's place and heading on the map."""
    chassis = block.chassis
    spawn, heading = get(chassis.origin_w, 0, i), get(chassis.axes_w, 0, i)
    for _ in range(_SETTLING_ROUNDS):
        point, normal = _fit_plane(block, i, ground, data)
        foot = _onto_plane(moved(spawn, -chassis.cg_height[i], normal), point, normal)
        forward = unit((heading[0], heading[1], -dot(heading, normal) / normal[2]))
        _move_plane(chassis, i, foot, forward, normal)


@subroutine
def follow_ground(block: Record, i: int, ground: Record, data: Floats, dt: float) -> None:
    """Tilts the plane onto the ground under the wheels, without turning the car in it."""
    chassis = block.chassis
    foot, forward, left = pose_w(chassis, i)
    point, normal = _fit_plane(block, i, ground, data)
    foot = _onto_plane(foot, point, normal)
    _move_plane(chassis, i, foot, unit(flattened(forward, normal)), normal)
    chassis.tilt_rate[0, i] = roll_rate = -dot(left, normal) / dt
    chassis.tilt_rate[1, i] = pitch_rate = dot(forward, normal) / dt
    centripetal = chassis.motion.now[VY, i] * roll_rate - chassis.motion.now[VX, i] * pitch_rate
    normal_gravity = clamp(chassis.gravity[2, i] + centripetal, 0.0, _MOST_NORMAL_GRAVITY)
    chassis.az[i] = normal_gravity - chassis.gravity[2, i]
    chassis.gravity[2, i] = normal_gravity


@inlined
def _onto_plane(place: Vector, point: Vector, normal: Vector) -> Vector:
    """Projects a place vertically. Along the normal, a step in the ground would push cars back."""
    x, y, _ = place
    return x, y, point[2] - dot((x - point[0], y - point[1], 0.0), normal) / normal[2]


@subroutine
def _fit_plane(block: Record, i: int, ground: Record, data: Floats) -> tuple[Vector, Vector]:
    """A point and the normal of the plane that is nearest to the ground at the four wheels."""
    chassis = block.chassis
    pose = pose_w(chassis, i)
    middle = along = across = ZERO
    for w in range(4):
        x, y, _ = contact_w(chassis, w, i, pose)
        point = (x, y, height_under(block.planes, w, i, ground, data, x, y))
        middle = plus(middle, point)
        from_foot = moved(point, -1.0, pose[0])
        along = moved(along, 1.0 if w < 2 else -1.0, from_foot)
        across = moved(across, -1.0 if w % 2 else 1.0, from_foot)
    return times(0.25, middle), unit(cross(along, across))


@subroutine
def _move_plane(chassis: Record, i: int, foot: Vector, forward: Vector, normal: Vector) -> None:
    """Puts the plane's origin under the car, and its x along the car."""
    left = cross(normal, forward)
    put(chassis.origin_w, 0, i, foot)
    put(chassis.axes_w, 0, i, forward)
    put(chassis.axes_w, 3, i, left)
    put(chassis.axes_w, 6, i, normal)
    for rows in (chassis.motion.now, chassis.motion.start):
        rows[X, i], rows[Y, i], rows[COS, i], rows[SIN, i] = 0.0, 0.0, 1.0, 0.0
    put(chassis.gravity, 0, i, times(GRAVITY, (-forward[2], -left[2], normal[2])))
