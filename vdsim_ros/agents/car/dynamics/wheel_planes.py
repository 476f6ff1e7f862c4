"""The plane under each wheel that stands on a fixed solid, which holds for one step.

`solid_ground.py` finds these, so that the chassis' kernels know nothing of shapes.
"""

from math import isnan

import numpy as np

from vdsim_ros.agents.car.lanes import fill, get, lane_record
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Body, Floats, Record
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.vectors import dot
from vdsim_ros.core.state import Vector
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.ground.friction import friction
from vdsim_ros.world.ground.storeys import levels_under_wheels
from vdsim_ros.world.ground.surface import Gap, gap_to_shape, height_and_slopes
from vdsim_ros.world.world import World

WHEEL_PLANES = lane_record(
    # Parameters
    hub_b=12,  # at rest, from base_link
    radius=1,
    # Whether a wheel has a plane, in place of the scene's own ground: normal . point = level
    has_plane=4,
    normal_w=12,
    level_w=4,
    mu=4,  # NaN for the road's
    # Whether any wheel has had one since the spawn
    was_on_solid=1,
)


def configure(planes: Record, agent: Agent[Car], world: World) -> None:
    """Writes one car's wheels, and what they stand on at its spawn."""
    car, solids = agent.model, world.solid_ground.solids
    radius, places = car.params.wheel_radius_nominal, np.array(car.params.wheel_places)
    fill(planes, {"hub_b": np.ravel([wheel.centre for wheel in car.wheels]), "radius": radius})
    if solids is None:
        return
    levels = levels_under_wheels(world.surface, solids, agent.spawn, places, radius, car.size[2])
    values = {
        "has_plane": [level.row >= 0 for level in levels],
        "normal_w": np.ravel([level.normal for level in levels]),
        "level_w": [np.dot(level.normal, level.point) for level in levels],
        "mu": [level.friction for level in levels],
        "was_on_solid": any(level.row >= 0 for level in levels),
    }
    fill(planes, values)


@inlined
def gap_under(planes: Record, w: int, i: int, ground: Record, data: Floats, hub_w: Vector) -> Gap:
    """From a wheel's hub to its ground, without the roughness."""
    if not planes.has_plane[w, i]:
        return gap_to_shape(ground, data, hub_w)
    normal_w = get(planes.normal_w, 3 * w, i)
    return dot(normal_w, hub_w) - planes.level_w[w, i], normal_w


@inlined
def height_under(
    planes: Record, w: int, i: int, ground: Record, data: Floats, x: float, y: float
) -> float:
    """The height of a wheel's ground at a place."""
    if not planes.has_plane[w, i]:
        return height_and_slopes(ground, data, x, y)[0]
    east, north, up = get(planes.normal_w, 3 * w, i)
    height: float = (planes.level_w[w, i] - east * x - north * y) / up
    return height


@inlined
def friction_under(
    planes: Record, w: int, i: int, ground: Record, data: Floats, body: Body, place: Vector
) -> float:
    """That of the solid under a wheel if it has its own, or else the road's."""
    mu: float = planes.mu[w, i]
    if planes.has_plane[w, i] and not isnan(mu):
        return mu
    return friction(ground, data, body, place[0], place[1])
