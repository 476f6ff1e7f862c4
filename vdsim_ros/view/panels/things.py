"""What can be selected under Edit, and how each kind is placed."""

from abc import ABC, abstractmethod

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.factory.arms import ArmKeys
from vdsim_ros.scene.factory.equipment import DOCK_SIZE
from vdsim_ros.scene.factory.keys import Buffer, Conveyor
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import AGENTS, OBSTACLES, Place
from vdsim_ros.view.picture.vehicles import body_size
from vdsim_ros.world.geometry.agent_shape import body_boxes

_ARM_ACROSS_M = 0.4


class Thing(ABC):
    """`kind` is its list in the scene, or empty for a part of the factory."""

    kind = ""

    def __init__(self, context: ViewContext, name: str) -> None:
        self.context, self.name = context, name

    @property
    def is_gone(self) -> bool:
        return bool(self.kind) and self.name not in self.context.draft.listed(self.kind)

    @abstractmethod
    def where(self) -> tuple[Place, float]:
        """With its height."""

    @abstractmethod
    def outline(self) -> tuple[Vector, Vector]:
        """The size of a box around it, and that box's middle."""

    @abstractmethod
    def move(self, place: Place) -> None:
        """Raises RunError or SceneError."""


class AgentThing(Thing):
    """Its place is that of its base_link."""

    kind = AGENTS

    def where(self) -> tuple[Place, float]:
        fleet = self.context.fleet
        return self.context.place_of(self.name), float(fleet.bases().pos[fleet.rows[self.name], 2])

    def outline(self) -> tuple[Vector, Vector]:
        agent = self.context.fleet.agents[self.context.fleet.rows[self.name]]
        size = body_size(agent)
        return size, (body_boxes(agent)[0].centre[0], 0.0, size[2] / 2)

    def move(self, place: Place) -> None:
        self.context.draft.move_agent(self.name, place)


class ObstacleThing(Thing):
    """It keeps its height above the world's origin."""

    kind = OBSTACLES

    def where(self) -> tuple[Place, float]:
        keys = self.context.draft.listed(OBSTACLES)[self.name]
        x, y, z = keys["pos"]
        return Place(x, y, keys["rpy"][2]), z

    def outline(self) -> tuple[Vector, Vector]:
        keys = self.context.draft.listed(OBSTACLES)[self.name]
        x, y, z = keys.get("size") or (2 * keys["radius"], 2 * keys["radius"], keys["height"])
        return (x, y, z), (0.0, 0.0, 0.0)

    def move(self, place: Place) -> None:
        self.context.draft.move_obstacle(self.name, place, self.where()[1])


class Equipment(Thing):
    """A belt, a buffer, a dock or an arm. Its outline shows where the saved scene will have it."""

    def where(self) -> tuple[Place, float]:
        return self.context.draft.equipment()[self.name], float(
            self.context.picture.extent.centre[2]
        )

    def outline(self) -> tuple[Vector, Vector]:
        scene = self.context.scene
        assert scene.factory
        parts = scene.factory.places | {arm.id: arm for arm in scene.factory.keys.arms}
        match parts[self.name]:
            case Conveyor() as belt:
                size = (belt.length, belt.width, belt.height)
            case Buffer() as table:
                length, width = scene.factory.slot_m
                size = (table.slots[0] * length, table.slots[1] * width, table.height)
            case ArmKeys() as arm:
                size = (_ARM_ACROSS_M, _ARM_ACROSS_M, arm.pos[2] + _ARM_ACROSS_M)
            case _:
                size = DOCK_SIZE
        return size, (0.0, 0.0, size[2] / 2)

    def move(self, place: Place) -> None:
        self.context.draft.move_equipment(self.name, place)


def things(context: ViewContext) -> dict[str, type[Thing]]:
    """By name. An agent hides an obstacle of its name, as it does in the services."""
    agents = [name for name in context.draft.listed(AGENTS) if name in context.fleet.rows]
    found: dict[str, type[Thing]] = dict.fromkeys(agents, AgentThing)
    found |= dict.fromkeys(context.draft.equipment(), Equipment)
    return found | {
        name: ObstacleThing for name in context.draft.listed(OBSTACLES) if name not in found
    }
