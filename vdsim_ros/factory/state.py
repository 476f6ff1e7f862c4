"""All that a working factory remembers, and the log of what has happened in it."""

import random
from collections import Counter, defaultdict, deque
from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.arms.transfers import Plan, Spot
from vdsim_ros.factory.vision.reader import Reading
from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.factory.keys import Factory, Station

# The name under which the orders that wait to enter have their activity.
ORDERS = "orders"
# The states in which something does its job.
WORKING = ("running", "reading", "working", "moving", "jogging", "driving")


class Event(NamedTuple):
    """An entry of the factory's log. `who` is equipment or a robot, and `order` may be empty."""

    time: float
    kind: str
    order: str
    who: str
    detail: str


class Activity(NamedTuple):
    """What a robot or a piece of equipment does, in one word, and why if it stands."""

    state: str
    reason: str = ""


class Cause(NamedTuple):
    """The part for which something stands for good, and what is wrong with it."""

    who: str
    reason: str


class Order(NamedTuple):
    """An order for one box."""

    id: str
    due: float
    product: str
    source: str
    to: str
    label: str | None
    misplaced: tuple[float, float]  # how far to the left, and how much turned, its box enters
    number: int = 0  # its place in the sequence of issue, so a lower one is older


class Frame(NamedTuple):
    """What a camera saw when it read. `problem` is empty if the cargo was recognised."""

    time: float
    rgb: NDArray[np.uint8]
    reading: Reading
    problem: str


@dataclass
class Item:
    """A box in the hall. Its `order` is the one it was `made_for`, until a label says another."""

    made_for: Order
    order: Order
    product: str
    top: Texture
    # The belt, buffer or robot that it lies on, or the arm that holds it. Empty on the floor.
    place: str = ""
    along: float = 0.0
    # For how long it has lain there without sliding.
    settled_s: float = 0.0
    # How far along it has come, and for how long a running belt has not moved it on from there.
    reached: float = 0.0
    stuck_s: float = 0.0
    read_by: tuple[str, ...] = ()
    delivered_at: float | None = None
    is_lost: bool = False

    @property
    def is_settled(self) -> bool:
        """Whether it has been delivered or has fallen, so that no order waits for it."""
        return self.is_lost or self.delivered_at is not None


class Failure(NamedTuple):
    """When a robot was last stuck on its way to a dock, how far from it, and why."""

    time: float
    distance: float
    reason: str


@dataclass
class Job:
    """What a robot does for the factory. `dock` is the one that it is bound for."""

    position: tuple[float, float] = (0.0, 0.0)  # at the last decision
    dock: str = ""
    goal: Goal | None = None
    is_docked: bool = False
    load: str = ""
    sent_at: float = 0.0
    stuck_since: float = inf
    # By dock, until it has come nearer.
    failures: dict[str, Failure] = field(default_factory=dict)


class Handover(NamedTuple):
    """What an arm's moves count on: where its box lies, and the deck of the robot, if any."""

    plan: Plan
    box: int
    source: Spot
    robot: str | None
    target: Spot


class Grip(NamedTuple):
    """A box, and its pose in the tool's frame."""

    box: int
    pose_t: NDArray[np.float64]


@dataclass
class Arbiter:
    """Says which order goes first where several streams of cargo meet.

    Only those ask that wait for nothing but that place, so one that cannot go holds up no other.
    """

    # By place, the lowest number of an order that has asked for it: now, and one decision ago.
    _now: dict[str, int] = field(default_factory=dict)
    _before: dict[str, int] = field(default_factory=dict)

    def begin_decision(self) -> None:
        self._before, self._now = self._now, {}

    def ask(self, place: str, number: int) -> None:
        self._now[place] = min(number, self._now.get(place, number))

    def is_first(self, place: str, number: int) -> bool:
        """Whether no older order waits for the place."""
        return all(number <= asked.get(place, number) for asked in (self._now, self._before))


@dataclass
class State:
    """All that changes in a factory. `time` is its own, and a reset of the clock leaves it."""

    arms: dict[str, Arm]
    jobs: dict[str, Job]
    steps: int = 0
    time: float = 0.0
    backlog: dict[str, deque[Order]] = field(default_factory=dict)  # by the belt to enter
    issue_times: dict[str, float] = field(default_factory=dict)  # by order
    items: dict[int, Item] = field(default_factory=dict)  # by box
    grips: dict[str, Grip] = field(default_factory=dict)  # by arm
    transfers: dict[str, Station] = field(default_factory=dict)  # by arm
    handovers: dict[str, Handover] = field(default_factory=dict)  # by arm, until it lets go
    arbiter: Arbiter = field(default_factory=Arbiter)
    next_tries: dict[str, float] = field(default_factory=dict)  # by camera or arm
    frames: dict[str, dict[str, Frame]] = field(default_factory=dict)  # by camera and outcome
    activities: dict[str, Activity] = field(default_factory=dict)
    # What stands for good: by box, by the belt that orders wait for, and by unloading station.
    standing_boxes: dict[int, Cause] = field(default_factory=dict)
    standing_backlogs: dict[str, Cause] = field(default_factory=dict)
    standing_stations: dict[Station, Cause] = field(default_factory=dict)
    # By part, why it cannot go on; and since when it has seemed so.
    blocked: dict[str, str] = field(default_factory=dict)
    suspected: dict[str, float] = field(default_factory=dict)
    moved_at: float = 0.0
    seconds: dict[str, defaultdict[Activity, float]] = field(default_factory=dict)
    unsearched_rad: dict[str, float] = field(default_factory=dict)  # by arm
    touched_at: dict[tuple[str, str, str], float] = field(default_factory=dict)  # by arm's contact
    delivered: dict[str, float] = field(default_factory=dict)  # by order, its lead time
    counts: Counter[str] = field(default_factory=Counter)  # of events, by kind
    events: list[Event] = field(default_factory=list)
    latest: list[Event] = field(default_factory=list)  # of the last step

    @property
    def issued(self) -> int:
        return len(self.issue_times)

    def copy(self) -> "State":
        """Events and frames never change, so the copy shares them."""
        copy = deepcopy(replace(self, events=[], frames={}))
        copy.events, copy.frames = list(self.events), {k: dict(v) for k, v in self.frames.items()}
        return copy

    def log(self, kind: str, order: str, who: str, detail: str = "") -> None:
        event = Event(self.time, kind, order, who, detail)
        self.counts[kind] += 1
        self.latest.append(event)
        self.events.append(event)

    def items_on(self, place: str) -> dict[int, Item]:
        return {box: item for box, item in self.items.items() if item.place == place}

    def item_on(self, robot: str) -> Item | None:
        return next(iter(self.items_on(robot).values()), None)

    def oldest_first(self) -> list[tuple[int, Item]]:
        return sorted(self.items.items(), key=lambda pair: pair[1].order.number)

    def order_held_by(self, arm: str) -> str | None:
        return self.items[grip.box].order.id if (grip := self.grips.get(arm)) else None

    def arm_at(self, place: str) -> str | None:
        """The arm that is taking cargo from there, or bringing it."""
        return next((arm for arm, s in self.transfers.items() if place in (s.source, s.to)), None)

    def docked_at(self, dock: str) -> str | None:
        return next((name for name, j in self.jobs.items() if j.is_docked and j.dock == dock), None)


def orders_of(factory: Factory, seed: int) -> list[Order]:
    """The orders, by when they are due; belts take turns among those that are due together.

    Each one's draws depend on its id alone.
    """
    orders: list[tuple[float, int, Order]] = []
    together: Counter[tuple[str, float]] = Counter()
    for keys in factory.keys.orders:
        for number, name in enumerate(keys.ids):
            rng = random.Random(f"{seed}:{name}")
            due = keys.start + number * keys.every + rng.random() * keys.jitter
            product = rng.choice(keys.products or list(factory.products))
            misplaced = (rng.uniform(-0.01, 0.01), rng.uniform(-0.05, 0.05))
            order = Order(name, due, product, keys.source, keys.to, keys.label, misplaced)
            together[keys.source, due] += 1
            orders.append((due, together[keys.source, due], order))
    orders.sort(key=lambda entry: entry[:2])
    return [order._replace(number=number) for number, (*_, order) in enumerate(orders)]
