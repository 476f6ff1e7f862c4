"""An L5 body against the ground: its corners and sills press on it, stick and slide."""

from math import sqrt

import numpy as np

from vdsim_ros.agents.car.dynamics.masses import SprungBody, stop_stiffness
from vdsim_ros.agents.car.dynamics.sprung import equations
from vdsim_ros.agents.car.dynamics.sprung.equations import point_w, velocity_of
from vdsim_ros.agents.car.lanes import fill, get, lane_record, put, to_local, to_world
from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import subroutine
from vdsim_ros.core.math.vectors import ZERO, dot, flattened, length, moved, times
from vdsim_ros.scene.vdsim.parameters import VehicleParams
from vdsim_ros.world.ground.surface import gap_to_shape

_POINTS = 14
_BUMPER_RADII = 1.25
_DAMPING_RATIO = 0.4

HULL = lane_record(
    # Parameters
    solid=1,
    point=3 * _POINTS,
    damper=1,
    friction=1,
    # Whether a point, and any point, can reach the ground within the step
    near=_POINTS,
    any_near=1,
    # Held for a substep
    normal_w=3 * _POINTS,
    level_w=_POINTS,
    # State: how far each point has crept from where it stuck
    shear_w=3 * _POINTS,
    # Output
    normal_force=1,
)


@subroutine
def find_near_points(block: Record, i: int, ground: Record, data: Floats, dt: float) -> None:
    """Marks the points that can reach the ground within the step; the substeps skip the rest."""
    hull, chassis = block.hull, block.chassis
    hull.any_near[i] = hull.normal_force[i] = 0.0
    if not hull.solid[i]:
        return
    for k in range(_POINTS):
        point = get(hull.point, 3 * k, i)
        gap, normal_w = gap_to_shape(ground, data, point_w(chassis, i, point))
        velocity_w = to_world(chassis.axes_w, i, velocity_of(chassis, i, point))
        # The ground may turn toward the point, and the point may gather speed.
        closing = abs(dot(velocity_w, normal_w)) + 0.3 * length(velocity_w) + 2.0
        hull.near[k, i] = gap < closing * dt
        hull.any_near[i] += hull.near[k, i]
        if not hull.near[k, i]:
            put(hull.shear_w, 3 * k, i, ZERO)


@subroutine
def begin_substep(block: Record, i: int, ground: Record, data: Floats, substep_s: float) -> None:
    """The plane under each near point, and its shear, which gives way at the friction's limit."""
    hull, chassis = block.hull, block.chassis
    for k in range(_POINTS):
        if hull.near[k, i]:
            point = get(hull.point, 3 * k, i)
            place_w = point_w(chassis, i, point)
            gap, normal_w = gap_to_shape(ground, data, place_w)
            put(hull.normal_w, 3 * k, i, normal_w)
            hull.level_w[k, i] = dot(normal_w, place_w) - gap
            velocity_w = to_world(chassis.axes_w, i, velocity_of(chassis, i, point))
            shear_w = flattened(moved(get(hull.shear_w, 3 * k, i), substep_s, velocity_w), normal_w)
            kept = min(hull.friction[i] * max(-gap, 0.0) / (length(shear_w) + 1e-30), 1.0)
            put(hull.shear_w, 3 * k, i, times(kept, shear_w))


@subroutine
def add_loads(block: Record, i: int) -> None:
    """Adds the ground's forces to those on the body."""
    hull, chassis = block.hull, block.chassis
    spring, damper = chassis.stop_spring[i], hull.damper[i]
    hull.normal_force[i] = 0.0
    for k in range(_POINTS):
        if hull.near[k, i]:
            point, normal_w = get(hull.point, 3 * k, i), get(hull.normal_w, 3 * k, i)
            depth = hull.level_w[k, i] - dot(normal_w, point_w(chassis, i, point))
            normal, velocity = to_local(chassis.axes_w, i, normal_w), velocity_of(chassis, i, point)
            load = equations.stop_force(spring, damper, depth, -dot(velocity, normal))
            shear = to_local(chassis.axes_w, i, get(hull.shear_w, 3 * k, i))
            stuck = moved(times(spring, shear), damper, flattened(velocity, normal))
            held = min(hull.friction[i] * load / (length(stuck) + 1e-30), 1.0)
            equations.add_load(chassis, i, point, moved(times(load, normal), -held, stuck), ZERO)
            hull.normal_force[i] += load


def configure(hull: Record, car: VehicleParams, body: SprungBody) -> None:
    """Writes one car's hull: bumpers, sills, the ends of bonnet and boot, and the roof."""
    front, rear = car.cg_to_front + car.front_overhang, -car.cg_to_rear - car.rear_overhang
    middle, span = (car.cg_to_front - car.cg_to_rear) / 2, front - rear
    bumper = max(_BUMPER_RADII * car.wheel_radius_nominal, car.ground_clearance)
    waist, roof = max(0.62 * car.body_height, bumper), max(car.body_height, bumper)
    outline = [(front, bumper), (rear, bumper), (middle, car.ground_clearance)]
    outline += [(front, waist), (rear, waist), (0.2 * span, roof), (-0.25 * span, roof)]
    points = [
        (x, side * car.body_width / 2, z - car.cg_height) for x, z in outline for side in (1, -1)
    ]
    from_body = np.array(points) + body.car_cg
    # The mass that a corner feels.
    levers = (from_body**2).sum(axis=1, keepdims=True) - from_body**2
    mass = 1 / (1 / body.mass + (levers / body.inertia).sum(axis=1).max())
    values = {
        "solid": 1.0,
        "point": from_body.reshape(-1),
        "damper": 2 * _DAMPING_RATIO * sqrt(stop_stiffness(car) * mass),
        "friction": car.body_friction,
    }
    fill(hull, values)
