"""The topics about the world: its map, its picture, its description and its contacts."""

from dataclasses import replace
from functools import partial

from vdsim_ros.core.contact import Contact
from vdsim_ros.core.memo import Memo
from vdsim_ros.formats.nav2_map import OccupancyMap
from vdsim_ros.messages.arrays import grid_fields
from vdsim_ros.messages.template import serialise, stamped
from vdsim_ros.messages.topic import Topic, constant_topic
from vdsim_ros.messages.types import CONTACT_TYPE, MAP_TYPE, MARKERS_TYPE, STRING_TYPE
from vdsim_ros.scene.files.export import assembled_yaml
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.markers import numbered, scene_markers
from vdsim_ros.topics.naming import (
    CONTACTS_TOPIC,
    MARKERS_TOPIC,
    SCENE_TOPIC,
    SCENERY_TOPIC,
    WORLD_FRAME,
    map_topics,
)
from vdsim_ros.topics.obstacle_markers import (
    MOST_OTHER_TRIANGLES,
    MOST_SCENERY_TRIANGLES,
    Scenery,
    obstacle_pieces,
)

# While obstacles move, each of these is built anew at most this often.
_MARKERS_PERIOD_S, _TEXT_PERIOD_S = 0.1, 1.0
_CONTACTS_KEPT = 1000


class WorldTopics:
    """All are latched. The picture and the description keep each agent's part from last time."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._marker_parts, self._scenery_parts, self._text_parts = Memo(), Memo(), Memo()
        self._scenery = Scenery(sim.scene.obstacles)

    def now(self) -> list[Topic]:
        sim = self._sim
        # Free obstacles move in frames of their own, so physics does not change these.
        latched = partial(
            Topic, subject=lambda: sim.world.obstacles.shapes.edition, latched=True, depth=1
        )
        markers_every = round(_MARKERS_PERIOD_S / sim.dt)
        text_every = round(_TEXT_PERIOD_S / sim.dt)
        topics = [
            # rviz clears its displays when the clock of a new run starts again from 0.
            latched(MARKERS_TOPIC, MARKERS_TYPE, self._markers, markers_every, refreshed=True),
            latched(SCENE_TOPIC, STRING_TYPE, self._description, text_every),
            Topic(
                CONTACTS_TOPIC,
                CONTACT_TYPE,
                None,
                events=lambda: [partial(_contact, event) for event in sim.latest_contacts],
                latched=True,
                depth=_CONTACTS_KEPT,
            ),
        ]
        if self._scenery.exists:
            scenery = latched(SCENERY_TOPIC, MARKERS_TYPE, self._scenery_markers, markers_every)
            topics.append(
                replace(scenery, subject=self._standing, refreshed=True, ignores_agents=True)
            )
        if grid := sim.scene.occupancy_map:
            render = partial(_grid, grid)
            topics += [
                constant_topic(name, MAP_TYPE, render, grid) for name in map_topics(sim.scene)
            ]
        return topics

    def _scene(self) -> Scene:
        return replace(self._sim.scene, obstacles=self._sim.world.obstacles.shapes.everything)

    def _markers(self, _stamp_ns: int) -> bytes:
        more = [marker for system in self._sim.systems.values() for marker in system.markers()]
        scene, memo, standing = self._scene(), self._marker_parts, {o.id for o in self._standing()}
        others = [obstacle for obstacle in scene.obstacles if obstacle.id not in standing]
        with memo:
            obstacles = obstacle_pieces(others, MOST_OTHER_TRIANGLES, memo)
            return scene_markers(scene, self._sim.world.surface, obstacles, more, memo)

    def _standing(self) -> tuple[Obstacle, ...]:
        self._scenery.follow(self._sim.world.obstacles.by_id)
        return self._scenery.obstacles

    def _scenery_markers(self, _stamp_ns: int) -> bytes:
        with self._scenery_parts:
            return numbered(
                obstacle_pieces(self._standing(), MOST_SCENERY_TRIANGLES, self._scenery_parts)
            )

    def _description(self, _stamp_ns: int) -> bytes:
        with self._text_parts:
            return serialise(STRING_TYPE, {"data": assembled_yaml(self._scene(), self._text_parts)})


def _contact(event: Contact, stamp_ns: int) -> bytes:
    fields = event._asdict() | {"header": stamped(WORLD_FRAME, stamp_ns)}
    del fields["time"]
    return serialise(CONTACT_TYPE, fields)


def _grid(grid: OccupancyMap, stamp_ns: int) -> bytes:
    fields = grid_fields(grid.grid, grid.resolution, grid.origin)
    return serialise(MAP_TYPE, {"header": stamped(WORLD_FRAME, stamp_ns), **fields})
