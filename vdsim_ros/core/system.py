"""The base of all that a simulation steps: physics, sensors, controllers and plug-ins."""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Body
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.tables import Pool, restored

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.status import AmrStatus
    from vdsim_ros.core.commands import AnyCommand
    from vdsim_ros.formats.schema import Schema
    from vdsim_ros.messages.topic import Input, Topic
    from vdsim_ros.scene.agents.amr import Goal
    from vdsim_ros.scene.keys import Spawn
    from vdsim_ros.scene.model import Agent, Scene
    from vdsim_ros.scene.world.obstacles import Obstacle
    from vdsim_ros.sim.engine import Engine
    from vdsim_ros.sim.expectations import Verdict


class Phase(IntEnum):
    """The parts of a step, in order. The clock advances after CONTROL.

    The phases from CONTACT on also run once at time 0, before the first step.
    """

    CONTROL = 0  # commands and forces for this step; plug-ins come before the shipped systems
    PHYSICS = 1  # bodies move; from here on, plug-ins come after the shipped systems
    CONTACT = 2  # what touches what
    SENSE = 3  # sensors take their samples
    DECIDE = 4  # autonomy and dispatchers choose what to do next
    SCORE = 5  # metrics and expectations, which only read


class Placement(NamedTuple):
    """Where an agent starts anew. `before` is its body until now, or None for a new agent."""

    spawn: "Spawn"
    before: Body | None = None


class System:
    """One part of a step. Override only what you need: every default does nothing.

    A system that the scene switches on has every agent; one that agents name has only those.
    `agents` lists them by their rows in the body table, in order of arrival. `sim` is the
    simulation, `dt` is its step, and `settings` holds the scene's keys for this system.
    """

    #: The Schema of the scene key that has the system's registered name, and switches it on.
    keys: ClassVar["type[Schema] | None"] = None
    #: The phases in which `step` is called.
    phases: tuple[Phase, ...] = ()
    #: The attributes that change during a run. Snapshots and resets copy them.
    saved: tuple[str, ...] = ()
    #: Arrays with a record for each row of the body table, as attributes of these names. They
    #: grow with it, are saved, and hold zeros for a new agent.
    tables: Mapping[str, np.dtype[Any]] = {}
    #: The fields of an Agent whose change calls for `replace`. None stands for all.
    agent_fields: tuple[str, ...] | None = None
    #: Of those, the ones that `add` reads. If only others change, the agent is just placed anew.
    add_fields: tuple[str, ...] | None = None
    #: By name, how each of its `files` begins. By that a later run knows what it may replace.
    file_openings: Mapping[str, bytes] = {}
    #: What it has found doubtful at time 0.
    warnings: tuple[str, ...] = ()

    def __init__(self, engine: "Engine", name: str) -> None:
        self.engine, self.sim, self.dt = engine, engine.sim, engine.scene.timing.dt
        self.agents: Mapping[int, Agent] = engine.members[name]
        self.settings: Any = engine.scene.settings.get(name)
        for attribute, record in self.tables.items():
            setattr(self, attribute, np.zeros(len(engine.bodies), record))
        self.setup()
        if name not in SYSTEMS.shipped and not self.phases and type(self).step is not System.step:
            raise SceneError(f"the system '{name}' defines step(), but names no `phases` for it")

    def setup(self) -> None:
        """Gives its attributes their first values, before any agent is added."""

    def step(self, phase: Phase, /) -> None:
        """Does its part of one step, in each of its `phases`."""

    def save(self) -> Any:
        """A copy of all that its future depends on, which must be picklable."""
        return {name: deepcopy(getattr(self, name)) for name in (*self.tables, *self.saved)}

    def restore(self, saved: Any, /) -> None:
        """Returns to what `save` gave, which must stay as it is. `agents` is already as then."""
        for name in (*self.tables, *self.saved):
            setattr(self, name, restored(getattr(self, name), saved[name]))

    def keep_results(self, saved: Any, old_rows: Mapping[int, int], /) -> None:
        """After a reset of the state alone, takes back what the run will be judged by.

        `old_rows` has, by an agent's row, the one that it had in `saved`.
        """

    def shift_clock(self, steps: int, seconds: float, /) -> None:
        """The clock has been set ahead by this much, or back, and nothing else has changed."""

    # Agents that come and go. A SceneError refuses the change, and the engine then undoes it.

    def add(self, row: int, agent: "Agent", /) -> None:
        """Takes an agent in. Its body is not there yet; `place` follows."""

    def place(self, placements: Mapping[int, Placement], /) -> None:
        """These agents have been spawned or moved, and start anew from where they now are."""

    def remove(self, row: int, agent: "Agent", /) -> None:
        """Forgets an agent, whose row the next one may get."""
        self.clear(row)

    def replace(self, row: int, before: "Agent", placement: Placement, /) -> None:
        """The agent in this row has other keys now."""
        if self.add_fields is None or self.agents[row].differs(before, self.add_fields):
            self.remove(row, before)
            self.add(row, self.agents[row])
        self.place({row: placement})

    def clear(self, row: int) -> None:
        """Zeroes a row of its `tables`, and releases what that owns in its `saved` pools."""
        for name in self.tables:
            getattr(self, name)[row] = 0
        for name in self.saved:
            if isinstance(pool := getattr(self, name), Pool):
                pool.release(row)

    def require_room(self, rows: Collection[int], /) -> None:
        """Raises PlacementError if one of these agents cannot stay where it has been put."""

    def require_room_for(self, obstacle: "Obstacle", /) -> None:
        """Raises PlacementError if this obstacle cannot be put into the world."""

    # What is asked of the systems that an agent names. None leaves it to another of them.

    def set_command(self, row: int, command: "AnyCommand", /) -> bool | None:
        """Holds the command. Returns False, and keeps the last one, if a number is not finite."""

    def set_goals(self, row: int, goals: "Iterable[Goal]", /) -> bool | None:
        """Replaces the agent's goals, and returns True."""

    def status(self, row: int, /) -> "AmrStatus | None":
        """What the agent is doing, and why it stands."""

    def internals(self, row: int, /) -> dict[str, Any]:
        """Its fields of `Simulation.internals`."""
        return {}

    # Results and topics.

    def metrics(self, row: int, /) -> Mapping[str, float | None]:
        """What it adds to an agent's metrics, by name."""
        return {}

    def verdicts(self) -> "list[Verdict]":
        """The tests that the run must pass, as they stand so far."""
        return []

    def fingerprint(self) -> bytes:
        """What it adds to the state hash."""
        return b""

    def summary(self) -> Any:
        """Plain data for summary.json, where it stands under the system's name."""

    def summary_lines(self, folder: Path, /) -> list[str]:
        """What `vdsim-ros run` prints for it at the end. `folder` has the result files."""
        return []

    def files(self) -> dict[str, str]:
        """The text of each result file of its own, by the names of `file_openings`."""
        return {}

    def topics(self) -> "Iterable[Topic]":
        """What it publishes, live and in bags. It is asked again when agents have changed."""
        return ()

    def inputs(self) -> "Iterable[Input]":
        """What it subscribes to in a live run. It is asked again when agents have changed."""
        return ()

    def static_frames(self) -> list[dict[str, Any]]:
        """The fields of each TransformStamped that it adds to /tf_static."""
        return []

    def markers(self) -> list[dict[str, Any]]:
        """The fields of each Marker that it adds to the picture of the scene."""
        return []

    # What `check` and the launcher ask of a system that has `keys`, before anything is built.

    @classmethod
    def check(cls, scene: "Scene", /) -> None:
        """Raises SceneError for a scene that it cannot run."""

    @classmethod
    def names(cls, scene: "Scene", /) -> dict[str, list[str]]:
        """Under "topics" and "frames", the names that no agent may use."""
        return {}

    @classmethod
    def displays(cls, scene: "Scene", /) -> dict[str, str]:
        """By topic, the kind of display that rviz opens for it, such as "MarkerArray"."""
        return {}
