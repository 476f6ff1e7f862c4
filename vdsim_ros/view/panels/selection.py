"""What can be selected under Edit, and the gizmo by which it is dragged and turned."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.factory.arms import ArmKeys
from vdsim_ros.scene.factory.equipment import DOCK_SIZE
from vdsim_ros.scene.factory.keys import Buffer, Conveyor
from vdsim_ros.scene.world.parts import ZERO, as_vector
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import AGENTS, OBSTACLES
from vdsim_ros.view.fleet import Place
from vdsim_ros.view.live_scene import arms_of
from vdsim_ros.view.picture.canvas import Canvas

_ARM_ACROSS_M = 0.4
_GIZMO_PX, _REACH_M = 110, 1e6
_OUTLINE = (255, 160, 0)


class Entity(NamedTuple):
    """An agent, an obstacle, or a belt, buffer, dock or arm of the factory."""

    kind: str  # its list in the scene; empty for the factory's equipment
    size: Vector  # of a box around it
    centre: Vector  # of that box, from its place
    place: Callable[[], Place]
    move: Callable[[Place], None]  # raises RunError or SceneError


def _agent(context: ViewContext, name: str) -> Entity:
    agent = context.fleet.agents[context.fleet.rows[name]]
    size, move = agent.model.size, partial(context.draft.move_agent, name)
    centre = (agent.model.boxes[0].centre[0], 0.0, size[2] / 2)
    return Entity(AGENTS, size, centre, lambda: context.fleet.place(name), move)


def _obstacle(context: ViewContext, name: str) -> Entity:
    def place() -> Place:
        keys = context.draft.listed(OBSTACLES)[name]
        x, y, z = keys["pos"]
        return context.picture.obstacles.free_place(name) or Place(x, y, keys["rpy"][2], z)

    obstacle = context.live.obstacles.get(context.draft.listed(OBSTACLES)[name])
    # The gizmo has the obstacle's yaw, but neither its roll nor its pitch.
    bounds = replace(obstacle, pos=ZERO, rpy=(*obstacle.rpy[:2], 0.0)).part_bounds()
    low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
    size, centre = as_vector((high - low).tolist()), as_vector(((low + high) / 2).tolist())
    return Entity(OBSTACLES, size, centre, place, partial(context.draft.move_obstacle, name))


def _equipment(context: ViewContext, name: str) -> Entity:
    """Its place is where the saved scene will have it."""
    factory, draft = context.live.scene.factory, context.draft
    assert factory
    match (factory.places | arms_of(context.live.scene))[name]:
        case Conveyor() as belt:
            size = (belt.length, belt.width, belt.height)
        case Buffer() as table:
            length, width = factory.slot_m
            size = (table.slots[0] * length, table.slots[1] * width, table.height)
        case ArmKeys() as arm:
            size = (_ARM_ACROSS_M, _ARM_ACROSS_M, arm.pos[2] + _ARM_ACROSS_M)
        case _:
            size = DOCK_SIZE
    z, move = context.picture.extent.centre[2], partial(draft.move_equipment, name)
    centre = (0.0, 0.0, size[2] / 2)
    return Entity("", size, centre, lambda: draft.equipment()[name]._replace(z=z), move)


def selectable(context: ViewContext) -> dict[str, Callable[[ViewContext, str], Entity]]:
    """By name, what makes each entity. An agent hides an obstacle of its name, as in services."""
    agents = [name for name in context.draft.listed(AGENTS) if name in context.fleet.rows]
    found = dict.fromkeys(agents, _agent) | dict.fromkeys(context.draft.equipment(), _equipment)
    obstacles = [name for name in context.draft.listed(OBSTACLES) if name not in found]
    return found | dict.fromkeys(obstacles, _obstacle)


class Gizmo:
    """The handle on the selected entity, with its outline. `drop` gets the place where it ends."""

    def __init__(self, canvas: Canvas, entity: Entity, drop: Callable[[Place], None]) -> None:
        self._canvas, self.entity, self._drop, self._is_held = canvas, entity, drop, False
        self.node = canvas.scene.add_transform_controls(
            # By this name, the page's script gives it the mouse first.
            f"{canvas.name()}-handle",
            _GIZMO_PX,
            line_width=4,
            fixed=True,
            active_axes=(True, True, False),
            translation_limits=((-_REACH_M, _REACH_M),) * 3,
            depth_test=False,
            visible=False,
        )
        name, size = f"{self.node.name}/outline", np.multiply(entity.size, 1.02)
        canvas.scene.add_box(
            name, _OUTLINE, size, opacity=0.35, cast_shadow=False, position=entity.centre
        )
        self.node.on_update(self._dragged)

    def show(self, place: Place) -> None:
        if not self._is_held:
            self.node.position = self._canvas.local((place.x, place.y, place.z))
            self.node.wxyz, self.node.visible = SO3.from_z_radians(place.yaw).wxyz, True

    async def _dragged(self, event: Any) -> None:
        """Runs on viser's thread, so that `show` cannot take the handle back before it is read."""
        self._is_held = True
        if event.phase == "end":
            x, y, _ = self._canvas.origin + self.node.position
            yaw = SO3(self.node.wxyz).compute_yaw_radians()
            place = Place(round(float(x), 3), round(float(y), 3), round(float(yaw), 4))
            self._canvas.page.later(partial(self._let_go, place), control=self.node)

    def _let_go(self, place: Place) -> None:
        self._is_held = False
        self._drop(place)
