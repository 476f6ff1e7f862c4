"""Contact events: one each time that an agent begins to touch something."""

import logging
from collections import Counter
from collections.abc import Callable
from math import hypot
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Table
from vdsim_ros.core.state import Vector
from vdsim_ros.scene.expectations import MAP_WALLS
from vdsim_ros.world.shapes import ShapeSet
from vdsim_ros.world.touching import pair_of, touching_agents, touching_shapes
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

MAX_EVENTS = 100_000
_MOST_LOGGED = 10


class Contact(NamedTuple):
    """`kind` says what `other` names: an `agent`, an `obstacle`, or the `map` with all its walls.

    `position` is in the world. `speed` is that of the agent's base_link relative to the other.
    """

    time: float
    agent: str
    other: str
    kind: str
    position: Vector
    speed: float


class Contacts:
    """`events` holds the first MAX_EVENTS, `latest` those of the last step, and `counts` all."""

    def __init__(self, names: list[str], world: World, bodies: Table) -> None:
        self.events: list[Contact] = []
        self.latest: list[Contact] = []
        self.counts: dict[str, Counter[str]] = {}  # by agent, then by the other's name
        self._names = names
        self._world = world
        self._bodies = bodies
        self._touching: dict[str, frozenset[int]] = {}  # by kind
        self._pairs, self._points = np.empty(64, np.int64), np.empty((64, 3))

    def update(self, time: float, dt: float) -> None:
        """After a step of `dt`."""
        self.latest = []
        if len(self._names) > 1:
            self._find("agent", touching_agents, None, time, dt)
        for kind, shapes in (
            ("obstacle", self._world.obstacles.shapes),
            ("map", self._world.walls),
        ):
            if len(shapes.table) or self._touching.get(kind):
                self._find(kind, touching_shapes, shapes, time, dt)
        for event in self.latest:
            self.counts.setdefault(event.agent, Counter())[event.other] += 1
            if event.kind == "agent":
                self.counts.setdefault(event.other, Counter())[event.agent] += 1
            if len(self.events) < MAX_EVENTS:
                self.events.append(event)

    def count(self, agent: str, other: str | None = None) -> int:
        """How often the agent began to touch this, or anything."""
        counts = self.counts.get(agent, Counter())
        return counts.total() if other is None else counts[other]

    def saved(self) -> tuple[Any, ...]:
        counts = {name: counts.copy() for name, counts in self.counts.items()}
        return tuple(self.events), tuple(self.latest), counts, dict(self._touching)

    def restore(self, saved: tuple[Any, ...]) -> None:
        events, latest, counts, touching = saved
        self.events, self.latest = list(events), list(latest)
        self.counts = {name: counter.copy() for name, counter in counts.items()}
        self._touching = dict(touching)

    def _find(
        self, kind: str, search: Callable[..., int], shapes: ShapeSet | None, time: float, dt: float
    ) -> None:
        agents = self._world.agents
        tree = (shapes.table, shapes.leaves, shapes.bounds) if shapes else ()
        while True:
            found = self._pairs, self._points
            count = search(agents.hulls, agents.parts, self._bodies, dt, *found, *tree)
            if count <= len(self._pairs):
                break
            self._pairs, self._points = np.empty(2 * count, np.int64), np.empty((2 * count, 3))
        before = self._touching.get(kind, frozenset())
        if not (count or before):
            return
        pairs = self._pairs[:count].tolist()
        self._touching[kind] = frozenset(pairs)
        for pair in sorted(self._touching[kind] - before):
            row, entity = pair_of(pair)
            velocity = self._velocity(row)
            if shapes is None:
                other, velocity = self._names[entity], velocity - self._velocity(entity)
            elif shapes.obstacles:
                other = shapes.obstacles[np.searchsorted(shapes.table["entity"], entity)].id
            else:
                other = MAP_WALLS
            x, y, z = self._points[pairs.index(pair)].tolist()
            self.latest.append(
                Contact(time, self._names[row], other, kind, (x, y, z), hypot(*velocity))
            )

    def _velocity(self, row: int) -> Any:
        return self._bodies["base_rot_w"][row] @ self._bodies["base_vel_b"][row]


def log_contacts(contacts: Contacts) -> None:
    """Those of the last step, if they are among the run's first."""
    for number, event in enumerate(
        contacts.latest, len(contacts.events) - len(contacts.latest) + 1
    ):
        if number <= _MOST_LOGGED:
            rest = "; later contacts are not logged" * (number == _MOST_LOGGED)
            log.info("%s touches %s at %g s%s", event.agent, event.other, event.time, rest)
