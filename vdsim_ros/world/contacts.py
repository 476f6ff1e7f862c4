"""Contact events: one each time that an agent begins to touch something."""

import logging
from collections import Counter
from collections.abc import Callable, Container, Mapping
from itertools import groupby
from math import hypot
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Bodies, Body, Floats, Indices
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.state import Vector
from vdsim_ros.core.system import Phase, System
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry import collision
from vdsim_ros.world.geometry.collision import pair_of
from vdsim_ros.world.geometry.shapes import ShapeSet

log = logging.getLogger(__name__)

_MOST_LOGGED = 10
# A body that presses on another bounces; it has let go only after this long.
LET_GO_S = 0.25
_NO_PAIRS: Indices = np.zeros(0, np.int64)
_PAIR, _EARLINESS = attrgetter("pair"), attrgetter("overlap_share", "depth")


class ContactPoint(NamedTuple):
    """An agent's row against an entity of this kind."""

    kind: str
    row: int
    entity: int
    position: Vector
    speed: float
    normal: Vector
    depth: float
    closing_speed: float
    impulse: float | None = None  # if the system that reports it has not measured one

    @classmethod
    def between(
        cls,
        bodies: Bodies,
        pair: tuple[str, int, int],
        point: Vector,
        normal: Vector,
        depth: float,
        obstacle: Obstacle | None = None,
    ) -> "ContactPoint":
        """`pair` is the kind, the row and the entity. `normal` points towards that row's agent.

        The `obstacle`, if that is the entity, may be moving.
        """
        kind, row, entity = pair
        velocities = _velocities(bodies[row], point)
        if kind == "agent":
            velocities -= _velocities(bodies[entity], point)
        elif obstacle and obstacle.mass:
            velocities -= obstacle.velocity
            velocities[1] -= np.cross(obstacle.angular_velocity, np.subtract(point, obstacle.pos))
        speed, closing = hypot(*velocities[0].tolist()), max(-float(velocities[1] @ normal), 0.0)
        return cls(kind, row, entity, point, speed, normal, depth, closing)


def _velocities(body: Body, point: Vector) -> Floats:
    """Those of its base_link and of a point, in the world."""
    rot = body["base_rot_w"]
    base, (p, q, r) = rot @ body["base_vel_b"], (rot @ body["ang_vel_b"]).tolist()
    x, y, z = (point - body["base_pos_w"]).tolist()
    return np.array([base, base + np.array([q * z - r * y, r * x - p * z, p * y - q * x])])


class Resolved(NamedTuple):
    """The cars that a system has kept out of things in this step, and whose contacts it reports.

    `passing` has the kind, row and entity of each pair that it lets through. Unless `may_overlap`,
    no pair is near that it leaves to the search for overlaps.
    """

    rows: Container[int]
    passing: Container[tuple[str, int, int]]
    may_overlap: bool


class Contacts(System):
    """`events` holds them all, and `latest` those of the last step. It finds overlaps itself."""

    phases = (Phase.CONTACT,)
    agent_fields = ()

    def setup(self) -> None:
        self.events: list[Contact] = []
        self.latest: list[Contact] = []
        self.counts: dict[str, Counter[str]] = {}  # by agent, then by the other's name
        # Other systems report here, earlier in the step: what touches, and what has just begun to.
        self.felt: list[ContactPoint] = []
        self.begun: list[Contact] = []
        self.resolved: Resolved | None = None
        self._touching: dict[str, Indices] = {}  # by kind, the sorted numbers of the pairs
        self._last_felt: dict[tuple[str, int, int], float] = {}

    def step(self, _phase: Phase) -> None:
        self.latest, self.begun = self.begun, []
        had_overlapped = dict(self._touching) if self.felt else {}
        if not self.resolved or self.resolved.may_overlap or self._touching:
            self._find_overlaps()
        self.resolved = None
        if self.felt or self._last_felt:
            self._note_felt(self.engine.time, had_overlapped)
        for event in self.latest:
            self.events.append(event)
            self.counts.setdefault(event.agent, Counter())[event.other] += 1
            if event.kind == "agent":
                self.counts.setdefault(event.other, Counter())[event.agent] += 1
            if len(self.events) <= _MOST_LOGGED and event.time:
                rest = "; later contacts are not logged" * (len(self.events) == _MOST_LOGGED)
                log.info("%s touches %s at %g s%s", event.agent, event.other, event.time, rest)

    def metrics(self, row: int) -> dict[str, float | None]:
        return {"contacts": self.count(self.agents[row].name)}

    def count(self, agent: str, other: str | None = None) -> int:
        """How often the agent began to touch this, or anything."""
        counts = self.counts.get(agent, Counter())
        return counts.total() if other is None else counts[other]

    def save(self) -> tuple[Any, ...]:
        counts = {name: counts.copy() for name, counts in self.counts.items()}
        pairs = (dict(self._touching), dict(self._last_felt))
        return tuple(self.events), tuple(self.latest), counts, *pairs

    def restore(self, saved: tuple[Any, ...]) -> None:
        """Only a run's start happens anew, so other events are not the latest again."""
        events, latest, counts, touching, last_felt = saved
        self.events, self.latest = list(events), [event for event in latest if event.time == 0]
        self.counts = {name: counter.copy() for name, counter in counts.items()}
        self._touching, self._last_felt = dict(touching), dict(last_felt)
        self.felt, self.begun = [], []

    def keep_results(self, saved: tuple[Any, ...], _old_rows: Mapping[int, int]) -> None:
        """Goes on with these events and counts, whatever touches now."""
        events, _, self.counts, *_ = saved
        self.events = list(events)

    def remove(self, row: int, _agent: Agent) -> None:
        for kind, pairs in self._touching.items():
            rows, entities = pair_of(pairs)
            self._touching[kind] = pairs[(rows != row) & ((entities != row) | (kind != "agent"))]
        for kind, first, entity in list(self._last_felt):
            if row == first or (kind, entity) == ("agent", row):
                del self._last_felt[kind, first, entity]

    def shift_clock(self, _steps: int, seconds: float) -> None:
        """Past events keep their times."""
        self.latest = []
        self._last_felt = {pair: last + seconds for pair, last in self._last_felt.items()}

    def described(self, point: ContactPoint) -> Contact:
        """The event, now. Of two agents, the earlier is its `agent`."""
        kind, row, entity = (point := self._earlier_first(point))[:3]
        other = self.agents[entity].name if kind == "agent" else kind
        if kind == "obstacle":
            other = self._obstacle(entity).id
        impulse = self._central_impulse(point) if point.impulse is None else point.impulse
        return Contact(self.engine.time, self.agents[row].name, other, kind, *point[3:-1], impulse)

    def _central_impulse(self, point: ContactPoint) -> float:
        """That of two free bodies which meet head-on. A soft contact has barely begun to act."""
        rows = (point.row, point.entity) if point.kind == "agent" else (point.row,)
        agents = [self.agents[row] for row in rows]
        are_solid = all(agent.is_solid for agent in agents)
        models = [agent.model for agent in agents if are_solid or agent.model.resolves_contacts]
        restitution = max(model.restitution for model in models)
        return (1 + restitution) * point.closing_speed / sum(1 / model.mass for model in models)

    def _find_overlaps(self) -> None:
        world = self.engine.world
        if world.agents.can_cars_meet:
            self._find("agent", collision.touching_agents, None)
        for kind, shapes in (("obstacle", world.obstacles.shapes), ("map", world.walls)):
            if (len(shapes.table) or kind in self._touching) and len(world.agents.cars):
                self._find(kind, collision.touching_shapes, shapes)

    def _is_resolved(self, kind: str, number: int) -> bool:
        """Whether another system reports this pair's contact, as that of any free obstacle."""
        row, entity = pair_of(number)
        if kind == "obstacle" and self._obstacle(entity).mass:
            return True
        if not self.resolved:
            return False
        cars, passing, _ = self.resolved
        if (kind, row, entity) in passing:
            return False
        if kind == "agent":
            are_solid = self.agents[row].is_solid and self.agents[entity].is_solid
            return (
                are_solid and (row in cars or entity in cars) and (kind, entity, row) not in passing
            )
        return row in cars and (kind == "map" or self._obstacle(entity).stops_cars)

    def _obstacle(self, entity: int) -> Obstacle:
        return self.engine.world.obstacles.shapes.owner(entity)

    def _note_felt(self, time: float, had_overlapped: Mapping[str, Indices]) -> None:
        """A pair that had overlapped until this step has had its event."""
        since = time - self.dt - LET_GO_S
        self._last_felt = {pair: last for pair, last in self._last_felt.items() if last >= since}
        felt, self.felt = self.felt, []
        for point in map(self._earlier_first, felt):
            known = had_overlapped.get(point.kind, _NO_PAIRS)
            if point[:3] not in self._last_felt and point[1:3] not in map(pair_of, known):
                self.latest.append(self.described(point))
            self._last_felt[point[:3]] = time

    def _earlier_first(self, point: ContactPoint) -> ContactPoint:
        arrivals = self.engine.world.agents.members["arrival"]
        if point.kind != "agent" or arrivals[point.row] < arrivals[point.entity]:
            return point
        x, y, z = point.normal
        return point._replace(row=point.entity, entity=point.row, normal=(-x, -y, -z))

    def _find(self, kind: str, search: Callable[..., Any], shapes: ShapeSet | None) -> None:
        engine, known = self.engine, self._touching.get(kind, _NO_PAIRS)
        agents, dt = engine.world.agents, self.dt if engine.steps else 0.0
        tables = (agents.cars, agents.hulls, agents.pool.table, engine.bodies)
        pairs, new = search(*tables, dt, known, *((*shapes.tree, shapes.meshes) if shapes else ()))
        if self.resolved or (dt and engine.world.obstacles.shapes.has_free):
            pairs = [pair for pair in pairs if not self._is_resolved(kind, pair)]
            new = [contact for contact in new if not self._is_resolved(kind, contact.pair)]
        if not new and len(set(pairs)) == len(known):
            return
        self._touching[kind] = np.array(sorted(set(pairs)), np.int64)
        if not pairs:
            del self._touching[kind]
        found, arrivals = {}, agents.members["arrival"]
        for number, group in groupby(sorted(new, key=_PAIR), _PAIR):
            _, points, penetrations = zip(*group, strict=True)
            # Of a wall's pieces, only the one that was touched first is sure to show an outer face.
            normal, depth, _ = max(penetrations, key=_EARLINESS)
            row, entity = pair_of(number)
            pair = (kind, row, entity)
            point = ContactPoint.between(engine.bodies, pair, points[0], normal, depth)
            point = point._replace(impulse=0.0)
            found[arrivals[row], arrivals[entity] if kind == "agent" else entity] = point
        self.latest += [self.described(found[order]) for order in sorted(found)]
