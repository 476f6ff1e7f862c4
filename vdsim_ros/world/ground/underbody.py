"""Tells what a car drives over from what its body hits."""

from typing import NamedTuple

from vdsim_ros.core.bodies import Body, Record, Table
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import Axes, axes_of, dot, into, minus, moved, out_of, plus, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.primitives import nearest_point
from vdsim_ros.world.geometry.shapes import BOX, TRIANGLE, Solid
from vdsim_ros.world.ground.envelope import HIGHEST_STEP

_BUMPER_RADII = 1.25
# A face that is steeper than this to the car is a wall.
_RAMP_COS = 0.7
# The sine of the slope below which a surface cannot stop a car that stays in the road's plane.
LEAST_SLOPE = 0.1


class Underbody(NamedTuple):
    """A car's outline, from the ground under its rear axle. Without wheels, `radius` is 0."""

    base: Vector
    axes: Axes
    rear: float
    front: float
    half_width: float
    wheelbase: float
    radius: float


@subroutine
def underbody_of(hull: Record, parts: Table, body: Body) -> Underbody:
    """Of the agent that has this hull, whose first part is its body."""
    axes, box = axes_of(body.base_rot_w), parts[hull.first]
    wheelbase = radius = travel = 0.0
    for index in range(hull.first, hull.end):
        part = parts[index]
        if part.wheel >= 0:
            wheelbase, radius = max(wheelbase, part.pos[0]), part.half_size[0]
            travel = max(travel, body.joint_angle[6 + part.wheel])
    base, half = moved(vector(body.base_pos_w), travel, axes[2]), vector(box.half_size)
    ends = box.pos[0] - half[0], box.pos[0] + half[0]
    return Underbody(base, axes, ends[0], ends[1], half[1], wheelbase, radius)


@subroutine
def is_under(car: Underbody, solid: Solid) -> bool:
    """Whether a fixed solid is for the wheels to feel: a low step, or a ramp that they reach."""
    if not car.radius:
        return False
    up, step, bumper = car.axes[2], HIGHEST_STEP * car.radius, _BUMPER_RADII * car.radius
    # The solid's point that is nearest to the outline at the height of the bumpers.
    point = car.base
    for _ in range(3):
        x, y, _z = into(car.axes, minus(point, car.base))
        x, y = clamp(x, car.rear, car.front), clamp(y, -car.half_width, car.half_width)
        point = nearest_point(solid, plus(car.base, out_of(car.axes, (x, y, bumper))))
    height = dot(up, minus(point, car.base))
    if height < step or height > bumper + step:
        return height < step
    normal, level = _top_plane(solid, up)
    if solid.kind == TRIANGLE:
        # A mesh's walls are triangles of their own.
        return dot(normal, up) > _RAMP_COS or min(normal[2], up[2]) > _RAMP_COS
    rear = moved(minus(car.base, solid.centre), step, up)
    front = moved(rear, car.wheelbase, car.axes[0])
    is_reached = min(dot(normal, rear), dot(normal, front)) > level
    is_on_top = dot(normal, minus(point, solid.centre)) > level - bumper
    return solid.kind == BOX and dot(normal, up) > _RAMP_COS and is_reached and is_on_top


@inlined
def _top_plane(solid: Solid, up: Vector) -> tuple[Vector, float]:
    """The normal of a box's or a triangle's most upward face, and its distance from the centre."""
    top = 2
    for k in range(2 if solid.kind == BOX else 0):
        top = k if abs(dot(solid.axes[k], up)) > abs(dot(solid.axes[top], up)) else top
    x, y, z = solid.axes[top]
    return (x, y, z) if dot((x, y, z), up) > 0 else (-x, -y, -z), solid.half[top]
