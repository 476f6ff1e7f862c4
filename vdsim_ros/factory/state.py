"""All that a working factory remembers, and the log of what has happened in it."""

import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.factory.arm import Arm
from vdsim_ros.factory.reader import Reading
from vdsim_ros.scene.amr import Goal
from vdsim_ros.scene.factory import Factory, Station
from vdsim_ros.scene.images import Texture

_MOST_EVENTS = 200_000
# The states in which something does its job.
WORKING = ("running", "reading", "working", "moving", "jogging", "driving")


class Event(NamedTuple):
    """`who` is the equipment or the robot, and `order` may be empty."""

    time: float
    kind: str
    order: str
    who: str
    detail: str


class Activity(NamedTuple):
    """One word, and why if it stands."""

    state: str
    reason: str = ""


class Order(NamedTuple):
    """`misplaced` is how far to the left, and how much turned, its box is put on the belt."""

    id: str
    due: float
    product: str
    source: str
    to: str
    label: str | None
    misplaced: tuple[float, float]


class Frame(NamedTuple):
    """What a camera saw when it read. `problem` is empty if the cargo was recognised."""

    time: float
    rgb: NDArray[np.uint8]
    reading: Reading
    problem: str


@dataclass
class Item:
    """A box in the hall. Its `order` is that for which it was made, until a label says another."""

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


@dataclass
class Errand:
    """A robot's. `dock` is the one that it is bound for."""

    dock: str = ""
    goal: Goal | None = None
    is_docked: bool = False
    load: str = ""


class Grip(NamedTuple):
    """A box, and its pose in the tool's frame."""

    box: int
    pose_t: NDArray[np.float64]


@dataclass
class State:
    """A snapshot copies it. `time` is the factory's own, and a reset of the clock leaves it."""

    arms: dict[str, Arm]
    errands: dict[str, Errand]
    steps: int = 0
    time: float = 0.0
    # How many of the orders have been issued; and by belt, those that wait to enter it.
    issued: int = 0
    backlog: dict[str, deque[Order]] = field(default_factory=dict)
    # By id, when each was issued.
    issue_times: dict[str, float] = field(default_factory=dict)
    items: dict[int, Item] = field(default_factory=dict)  # by box
    grips: dict[str, Grip] = field(default_factory=dict)  # by arm
    transfers: dict[str, Station] = field(default_factory=dict)  # by arm
    next_tries: dict[str, float] = field(default_factory=dict)  # by camera or arm
    frames: dict[str, dict[str, Frame]] = field(
        default_factory=dict
    )  # by camera, the last of each kind
    activities: dict[str, Activity] = field(default_factory=dict)
    seconds: dict[str, defaultdict[Activity, float]] = field(default_factory=dict)
    unsearched_rad: defaultdict[str, float] = field(default_factory=partial(defaultdict, float))
    touching: dict[tuple[str, str, str], float] = field(default_factory=dict)
    delivered: dict[str, float] = field(default_factory=dict)  # by order, its lead time
    counts: Counter[str] = field(default_factory=Counter)  # of events, by kind
    events: list[Event] = field(default_factory=list)
    latest: list[Event] = field(default_factory=list)  # of the last step

    def log(self, kind: str, order: str, who: str, detail: str = "") -> None:
        event = Event(self.time, kind, order, who, detail)
        self.counts[kind] += 1
        self.latest.append(event)
        if len(self.events) < _MOST_EVENTS:
            self.events.append(event)

    def items_on(self, place: str) -> dict[int, Item]:
        return {box: item for box, item in self.items.items() if item.place == place}

    def arm_at(self, place: str) -> str | None:
        """The one that is taking cargo from there, or bringing it."""
        return next((arm for arm, s in self.transfers.items() if place in (s.source, s.to)), None)


def orders_of(factory: Factory, seed: int) -> list[Order]:
    """By the time at which they are due. Each one's draws depend on its id alone."""
    orders = []
    for keys in factory.keys.orders:
        for number, name in enumerate(keys.ids):
            dice = random.Random(f"{seed}:{name}")
            due = keys.start + number * keys.every + dice.random() * keys.jitter
            product = dice.choice(keys.products or list(factory.products))
            misplaced = (dice.uniform(-0.01, 0.01), dice.uniform(-0.05, 0.05))
            orders.append(Order(name, due, product, keys.source, keys.to, keys.label, misplaced))
    return sorted(orders, key=lambda order: order.due)
