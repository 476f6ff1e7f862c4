"""Contact events: one each time that an agent begins to touch something."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from math import hypot
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Table
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry import collision
from vdsim_ros.world.geometry.collision import pair_number, pair_of
from vdsim_ros.world.geometry.shapes import Indices, ShapeSet
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

_MOST_LOGGED = 10
# A body that presses on another bounces; it has let go only after this long.
LET_GO_S = 0.25
_NO_PAIRS: Indices = np.zeros(0, np.int64)
_PAIR, _EARLINESS = attrgetter("pair"), attrgetter("overlap_share", "depth")


class ContactPoint(NamedTuple):
    """An agent's row against an entity of this kind. Of two agents, `row` is the earlier."""

    kind: str
    row: int
    entity: int
    position: Vector
    speed: float
    normal: Vector
    depth: float

    @classmethod
    def between(
        cls, bodies: Table, pair: tuple[str, int, int], point: Vector, normal: Vector, depth: float
    ) -> "ContactPoint":
        """`pair` is the kind, the row and the entity. `normal` points towards that row's agent."""
        kind, row, entity = pair
        velocity = bodies["base_rot_w"][row] @ bodies["base_vel_b"][row]
        if kind == "agent":
            velocity -= bodies["base_rot_w"][entity] @ bodies["base_vel_b"][entity]
            if entity < row:
                row, entity, normal = entity, row, (-normal[0], -normal[1], -normal[2])
        return cls(kind, row, entity, point, hypot(*velocity.tolist()), normal, depth)


class Contacts:
    """`events` holds them all, and `latest` those of the last step."""

    def __init__(self, names: list[str], world: World, bodies: Table) -> None:
        self.events: list[Contact] = []
        self.latest: list[Contact] = []
        self.counts: dict[str, Counter[str]] = {}  # by agent, then by the other's name
        self._names = names
        self._world = world
        self._bodies = bodies
        self._touching: dict[str, Indices] = {}  # by kind, the sorted numbers of the pairs
        self._last_felt: dict[tuple[str, int, int], float] = {}
        hulls = world.agents.hulls
        self._cars = int((hulls["first"] < hulls["end"]).sum())

    def update(
        self,
        time: float,
        dt: float,
        felt: Sequence[ContactPoint] = (),
        of_arms: Sequence[Contact] = (),
    ) -> None:
        """After a step of `dt`, in which bodies with contact physics have `felt` these."""
        self.latest = [contact._replace(time=time) for contact in of_arms]
        if self._cars > 1:
            self._find("agent", collision.touching_agents, None, time, dt)
        for kind, shapes in (
            ("obstacle", self._world.obstacles.shapes),
            ("map", self._world.walls),
        ):
            if self._cars and (len(shapes.table) or len(self._touching.get(kind, ()))):
                self._find(kind, collision.touching_shapes, shapes, time, dt)
        if self._last_felt:
            since = time - dt - LET_GO_S
            self._last_felt = {
                pair: last for pair, last in self._last_felt.items() if last >= since
            }
        for touch in felt:
            if touch[:3] not in self._last_felt:
                self.latest.append(self.described(time, touch))
            self._last_felt[touch[:3]] = time
        for event in self.latest:
            self.counts.setdefault(event.agent, Counter())[event.other] += 1
            if event.kind == "agent":
                self.counts.setdefault(event.other, Counter())[event.agent] += 1
        self.events += self.latest

    def count(self, agent: str, other: str | None = None) -> int:
        """How often the agent began to touch this, or anything."""
        counts = self.counts.get(agent, Counter())
        return counts.total() if other is None else counts[other]

    def saved(self) -> tuple[Any, ...]:
        counts = {name: counts.copy() for name, counts in self.counts.items()}
        return (
            tuple(self.events),
            tuple(self.latest),
            counts,
            dict(self._touching),
            dict(self._last_felt),
        )

    def restore(self, saved: tuple[Any, ...]) -> None:
        """Only a run's start happens anew, so other events are not the latest again."""
        events, latest, counts, touching, last_felt = saved
        self.events, self.latest = list(events), [event for event in latest if event.time == 0]
        self.counts = {name: counter.copy() for name, counter in counts.items()}
        self._touching, self._last_felt = dict(touching), dict(last_felt)

    def resume(self, saved: tuple[Any, ...]) -> None:
        """Goes on with these events and counts, whatever touches now."""
        events, _, self.counts, *_ = saved
        self.events = list(events)

    def take_over(self, old: "Contacts", old_rows: Mapping[int, int]) -> None:
        """`old_rows` has, by row, where an agent was in the old table. Rows keep their order."""
        rows = {before: row for row, before in old_rows.items()}

        def moved(kind: str, row: int, entity: int) -> tuple[int, int] | None:
            if row not in rows or (kind == "agent" and entity not in rows):
                return None
            return rows[row], rows[entity] if kind == "agent" else entity

        self.restore(old.saved())
        self.latest = old.latest
        self._touching = {
            kind: np.array(
                [pair_number(*new) for p in pairs.tolist() if (new := moved(kind, *pair_of(p)))],
                np.int64,
            )
            for kind, pairs in self._touching.items()
        }
        self._last_felt = {
            (pair[0], *new): last for pair, last in self._last_felt.items() if (new := moved(*pair))
        }

    def shift_time(self, seconds: float) -> None:
        """The clock jumps. Past events keep their times."""
        self.latest = []
        self._last_felt = {pair: last + seconds for pair, last in self._last_felt.items()}

    def _find(
        self, kind: str, search: Callable[..., Any], shapes: ShapeSet | None, time: float, dt: float
    ) -> None:
        agents, known = self._world.agents, self._touching.get(kind, _NO_PAIRS)
        tree = shapes.tree if shapes else ()
        pairs, new = search(agents.hulls, agents.parts, self._bodies, dt, known, *tree)
        if not new and len(set(pairs)) == len(known):
            return
        self._touching[kind] = np.array(sorted(set(pairs)), np.int64)
        for number, group in groupby(sorted(new, key=_PAIR), _PAIR):
            _, points, penetrations = zip(*group, strict=True)
            # Of a wall's pieces, only the one that was touched first is sure to show an outer face.
            normal, depth, _ = max(penetrations, key=_EARLINESS)
            pair = (kind, *pair_of(number))
            touch = ContactPoint.between(self._bodies, pair, points[0], normal, depth)
            self.latest.append(self.described(time, touch))

    def described(self, time: float, touch: ContactPoint) -> Contact:
        other = self._names[touch.entity] if touch.kind == "agent" else touch.kind
        if touch.kind == "obstacle":
            shapes = self._world.obstacles.shapes
            other = shapes.obstacles[np.searchsorted(shapes.table["entity"], touch.entity)].id
        agent = self._names[touch.row]
        return Contact(time, agent, other, touch.kind, *touch[3:])


def log_contacts(contacts: Contacts) -> None:
    """Those of the last step, if they are among the run's first."""
    for number, event in enumerate(
        contacts.latest, len(contacts.events) - len(contacts.latest) + 1
    ):
        if number <= _MOST_LOGGED:
            rest = "; later contacts are not logged" * (number == _MOST_LOGGED)
            log.info("%s touches %s at %g s%s", event.agent, event.other, event.time, rest)
