"""The base class of all kinds of agent.

Loading a scene imports a model's file, so those files import kernels only inside their methods.
"""
# ruff: noqa: ARG002, ARG003

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import cos, inf, sin
from typing import TYPE_CHECKING, Any, ClassVar, TypeGuard, TypeVar

from vdsim_ros.agents.body_system import BodySystem
from vdsim_ros.core.commands import STOP_COMMANDS, AnyCommand, TwistCommand
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.schema import Schema, key_names, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.messages.topic import Topic
from vdsim_ros.scene.agents.sensors import Placement
from vdsim_ros.scene.agents.shapes import Box, Joint, Wheel, joints_of
from vdsim_ros.scene.files.export import plain
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.vehicle import overridden

if TYPE_CHECKING:
    from vdsim_ros.scene.agents.reader import ModelSource
    from vdsim_ros.sim.simulation import Simulation

_Model = TypeVar("_Model", bound="AgentModel")
# Where a level lidar meets a car's body.
_SCAN_HEIGHT_M = 0.18


@dataclass(frozen=True)
class AgentModel:
    """A kind of agent. Each agent's `vehicle:` becomes one frozen instance, its `agent.model`.

    A new model sets `Params`, `commands` and `system`, and defines `boxes`. The simulator sees to
    sensors, contacts, topics, results and the view. Positions are from base_link, on the ground.
    """

    name: str
    """The name under which it is registered, and by which `model:` chooses it."""
    params: Any
    """Its own keys, as an instance of `Params`."""
    written: SourceValue = field(compare=False, repr=False)
    """Internal: those keys as they were written, at which errors point."""

    Params: ClassVar[type[Schema] | None] = Schema
    """Its keys, which stand beside `model:`. None for a vehicle from the catalog."""
    system: ClassVar[type[BodySystem]] = BodySystem
    """The system that moves all agents of this model. `Simulation.system` has it by `name`."""
    commands: ClassVar[tuple[type[AnyCommand], ...]] = ()
    """The classes of command that it takes. The view drives it by the first that it can send."""
    takes_goals: ClassVar[bool] = False
    """Whether its system reads `agent.goals`, and defines `set_goals`."""
    is_indoors: ClassVar[bool] = False
    """Whether it is made for halls. A scene of only such agents is shown as a hall."""
    has_deck: ClassVar[bool] = False
    """Internal: whether a factory can put products on it."""
    takes_maneuvers: ClassVar[bool] = False
    """Internal: whether a `maneuver:` can drive it."""
    resolves_contacts: ClassVar[bool] = False
    """Internal: whether its system finds its contacts and pushes it out of what it overlaps."""
    shares_simulation: ClassVar[bool] = False
    """Internal: whether a campaign may step its runs together, each in a world of its own."""
    step_ns: ClassVar[int] = 1
    """Internal: the step of a system that has its own. Its messages carry that step's time."""
    max_count: ClassVar[float] = inf
    """Internal: how many of it a scene may have."""
    mesh: ClassVar[str] = ""
    """Internal: the view's mesh for it, in place of its boxes."""
    blueprint_prefix: ClassVar[str] = ""
    """Internal: the first word in the ids of its blueprints, if the catalog has any."""

    # The scene

    @classmethod
    def is_model_of(cls: type[_Model], agent: Agent) -> "TypeGuard[Agent[_Model]]":
        """Whether the agent is of this kind, for code that is about no other."""
        return isinstance(agent.model, cls)

    @classmethod
    def recognises(cls, source: "ModelSource") -> bool:
        """Internal: whether a shipped model takes an entry that has no `model:`."""
        return False

    @classmethod
    def read(cls, name: str, source: "ModelSource") -> "AgentModel":
        """Internal: resolves an entry's keys. Raises SceneError."""
        schema, holder = cls.Params or Schema, source.holder
        names = key_names(schema)
        own = holder.holding({key: value for key, value in holder.items().items() if key in names})
        own = overridden(own, source.keys.overrides, names)
        return cls(name, read_schema(schema, own, source.report), own)

    def written_back(self, agent: Agent[Any]) -> dict[str, Any]:
        """Internal: its keys in a resolved scene's entry, from which `read` makes it again."""
        return {"vehicle": {"model": self.name, **plain(self.params)}}

    def check_keys(self, agent: Agent[Any], report: Report) -> None:
        """Internal: notes the agent's keys that have no effect, and refuses those that cannot."""
        for key in ("level", "path_lookahead", "spawn.drop", "drop0"):
            report.no_effect(agent.entry.at(key), f"on {self.noun}")

    def check(self, agent: Agent[Any], scene: Scene) -> Iterable[str]:
        """Yields what is doubtful, and raises `agent.error(problem, key)` for what cannot run."""
        return ()

    def summary(self, scene: Scene) -> dict[str, str]:
        """What `vdsim-ros check` prints of it, by the heading of each column."""
        return {}

    def choices(self, catalog: Sequence[str]) -> dict[str, Sequence[str]]:
        """Internal: what the view's form offers as its `level`, `blueprint` and each part."""
        return {}

    def systems(self, agent: Agent[Any]) -> tuple[str, ...]:
        """Internal: the names of the systems that the agent needs. The first moves its body."""
        return self.name, "true_odometry"

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.name

    @property
    def noun(self) -> str:
        """Internal: the title with its article."""
        return f"{'an' if self.title[0].lower() in 'aeiou' else 'a'} {self.title}"

    @property
    def ignored_ground(self) -> dict[str, str]:
        """Internal: the ground's `roughness` or `friction` if that has no effect, with why."""
        return {"roughness": f"on {self.noun}"}

    @property
    def delay_s(self) -> float:
        """Internal: the sum of its dead times, which take memory."""
        return 0.0

    # Its shape

    @property
    def boxes(self) -> tuple[Box, ...]:
        """Its body, as sensors, contacts, the URDF and the view know it. The largest is first."""
        raise NotImplementedError(f"{type(self).__name__} does not define boxes")

    @property
    def wheels(self) -> tuple[Wheel, ...]:
        """At most four wheels, each of which has a joint and a frame."""
        return ()

    @property
    def cg(self) -> Vector:
        """Its centre of gravity, the point of its spawn and its state: the first box's centre."""
        return self.boxes[0].centre

    def urdf(self, agent: Agent[Any]) -> str | None:
        """A URDF in place of the one of its boxes and wheels. `agent.frame` names its links."""
        return None

    @property
    def size(self) -> Vector:
        """Internal: the length and the width of its body, and the height of its top."""
        length, width, _ = self.boxes[0].size
        return length, width, max(box.centre[2] + box.size[2] / 2 for box in self.boxes)

    @property
    def height(self) -> float:
        """Internal: the height of its top, with its cargo."""
        return self.size[2] + (self.cargo_box.size[2] if self.cargo_box else 0.0)

    @property
    def cargo_box(self) -> Box | None:
        """Internal: a box that lies loose on it, where that starts. The body table has its pose."""
        return None

    @property
    def joints(self) -> list[Joint]:
        """Internal: its moving joints, in the order of the body table."""
        return joints_of(self.wheels)

    @property
    def mass(self) -> float:
        """Internal: what an impact has to move [kg]. Infinite if it yields to nothing."""
        return inf

    @property
    def restitution(self) -> float:
        """Internal: its own, if its system resolves its contacts."""
        return 0.0

    @property
    def wheelbase(self) -> float:
        """Internal: how far ahead its steered axle is. 0 without one."""
        return 0.0

    @property
    def susp_at_rest(self) -> Sequence[float]:
        """Internal: what the state's `susp` reads when no wheel has travelled."""
        return 0.0, 0.0, 0.0, 0.0

    @property
    def lies_in_road(self) -> bool:
        """Internal: whether base_link lies in the road, whatever the state's roll and pitch."""
        return False

    # Sensors, commands and topics

    def default_sensors(self) -> dict[str, Vector]:
        """The sensors of an agent that lists none: by type, each one's position."""
        return {"imu": self.cg, "gnss": self.cg}

    def mount(self, placement: Placement, yaw: float) -> Vector:
        """Where a sensor sits that is given no position, from its `placement` and its yaw.

        By default all are below its top, and a `facing` one is in the side that it looks out of.
        """
        length, width, height = self.size
        if placement != "facing":
            return 0.0, 0.0, min(_SCAN_HEIGHT_M, 0.7 * height)
        x, y = cos(yaw), sin(yaw)
        reach = min(length / abs(x) if x else inf, width / abs(y) if y else inf) / 2
        return reach * x, reach * y, 0.85 * height

    def stop_command(self, sim: "Simulation", agent: Agent[Any]) -> AnyCommand | None:
        """The command with which the failsafe stops it."""
        return next((stop for stop in STOP_COMMANDS if isinstance(stop, self.commands)), None)

    def manual_limits(self, scene: Scene) -> tuple[float, float]:
        """The ends of the view's two sliders: speed and yaw rate, or throttle and steering."""
        return 1.0, 1.5

    def topic_names(self, agent: Agent[Any]) -> list[str]:
        """The short names of its own topics, so that renames and the check of clashes know them."""
        return []

    def outputs(self, sim: "Simulation", row: int, agent: Agent[Any]) -> Iterable[Topic]:
        """What it publishes besides what every agent does, by the names of `topic_names`."""
        return ()

    def applied_commands(self, sim: "Simulation", row: int, agent: Agent[Any]) -> Iterable[Topic]:
        """Internal: the commands that it obeyed in the last step, as topics for a bag."""
        from vdsim_ros.messages.twist import twist_topic

        held, frame = sim.system(self.name).commands, agent.frame("base_link")
        yield twist_topic(
            frame,
            lambda: (held[row].linear, held[row].angular),
            when=lambda: isinstance(held.get(row), TwistCommand),
        )


def by_slot(ids: Sequence[str], prefix: str, slots: Iterable[str]) -> dict[str, Sequence[str]]:
    """Sorts ids of the catalog into the blueprints that have this prefix, and each slot's parts."""
    prefixes = {"blueprint": prefix} | {slot: slot for slot in slots}
    return {key: [i for i in ids if i.startswith(f"{word}.")] for key, word in prefixes.items()}
