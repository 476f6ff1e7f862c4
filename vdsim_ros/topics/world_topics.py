"""The topics about the world: its map, its picture, its description and its contacts."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.contact import Contact
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.nav2_map import OccupancyMap
from vdsim_ros.messages.template import serialise, stamped
from vdsim_ros.messages.topic import Render, Topic, constant_topic
from vdsim_ros.messages.types import CONTACT_TYPE, MAP_TYPE, MARKERS_TYPE, STRING_TYPE
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming
from vdsim_ros.topics.markers import scene_markers
from vdsim_ros.world.geometry.shapes import ShapeSet

# While obstacles move, each of these is built anew at most this often.
_MARKERS_PERIOD_S, _SCENE_PERIOD_S = 0.1, 1.0
_CONTACTS_KEPT = 1000


def world_topics(sim: Simulation) -> list[Topic]:
    """All are latched."""

    @lru_cache(maxsize=1)
    def markers(shapes: ShapeSet) -> bytes:
        more = [marker for system in sim.systems.values() for marker in system.markers()]
        return scene_markers(
            replace(sim.scene, obstacles=shapes.obstacles), sim.world.surface, more
        )

    def description(shapes: ShapeSet) -> bytes:
        text = scene_to_yaml(replace(sim.scene, obstacles=shapes.obstacles))
        return serialise(STRING_TYPE, {"data": text})

    def contacts() -> list[Render]:
        return [partial(_contact, event) for event in sim.latest_contacts]

    def obstacles() -> ShapeSet:
        return sim.world.obstacles.shapes

    of_obstacles = partial(Topic, subject=obstacles, latched=True, depth=1)
    topics = [
        of_obstacles(
            naming.MARKERS_TOPIC,
            MARKERS_TYPE,
            lambda _: markers(obstacles()),
            round(_MARKERS_PERIOD_S / sim.dt),
            # rviz clears its displays when the clock of a new run starts again from 0.
            refreshed=True,
        ),
        of_obstacles(
            naming.SCENE_TOPIC,
            STRING_TYPE,
            lambda _: description(obstacles()),
            round(_SCENE_PERIOD_S / sim.dt),
        ),
        Topic(
            naming.CONTACTS_TOPIC,
            CONTACT_TYPE,
            None,
            events=contacts,
            latched=True,
            depth=_CONTACTS_KEPT,
        ),
    ]
    if grid := sim.scene.occupancy_map:
        render = partial(_grid, grid)
        topics += [constant_topic(n, MAP_TYPE, render, grid) for n in naming.map_topics(sim.scene)]
    return topics


def _contact(event: Contact, stamp_ns: int) -> bytes:
    fields = event._asdict() | {"header": stamped(naming.WORLD_FRAME, stamp_ns)}
    del fields["time"], fields["normal"], fields["depth"]
    return serialise(CONTACT_TYPE, fields)


def grid_fields(cells: NDArray[np.int8], resolution: float, origin: Vector) -> dict[str, Any]:
    """Of an OccupancyGrid without its header. `origin` is x, y and yaw."""
    (height, width), (x, y, yaw) = cells.shape, origin
    pose = ((x, y, 0.0), quaternion_from_rpy((0.0, 0.0, yaw)))
    info = {"resolution": resolution, "width": width, "height": height, "origin": pose}
    return {"info": info, "data": cells}


def _grid(grid: OccupancyMap, stamp_ns: int) -> bytes:
    fields = grid_fields(grid.grid, grid.resolution, grid.origin)
    return serialise(MAP_TYPE, {"header": stamped(naming.WORLD_FRAME, stamp_ns), **fields})
