"""Sends the robots to the docks where they are needed, one to each at a time."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from math import dist, inf
from typing import Protocol

from vdsim_ros.factory.arms.transfers import DOCKED_M, Spot
from vdsim_ros.factory.flow import next_hop
from vdsim_ros.factory.state import ORDERS, Activity, Errand, Item, Setback, State
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.factory.keys import ROBOTS, Dock, Factory, Product, Station

# A dock passes to another robot only if that is this much nearer.
_KEEPS_M = 3.0
# A robot that has been stuck for this long has had a setback, which ends with this much headway.
_STUCK_S, _HEADWAY_M = 3.0, 0.5
# Robots that have all had setbacks try in turn, each for this long.
_RETRY_S = 30.0
# A box that needs longer to reach its belt's end gets a robot only if no other box needs one.
_SOON_S = 30.0


class Carriers(Protocol):
    """The robots, by name."""

    @property
    def names(self) -> Sequence[str]:
        """Of those that work for the factory now."""

    @property
    def bystanders(self) -> Sequence[str]:
        """Of the others that drive themselves."""

    def deck(self, robot: str) -> Spot: ...

    def home(self, robot: str) -> Goal: ...

    def activity(self, robot: str) -> Activity:
        """Its pilot's: `driving`, `waiting`, `blocked` or `idle`."""

    def has_goal(self, robot: str) -> bool: ...

    def send(self, robot: str, goal: Goal) -> None: ...

    def hold(self, robot: str, reason: str) -> None:
        """It stands, and gives way to nobody, until the reason is empty."""

    def load(self, robot: str, cargo: Product | None) -> None:
        """It drives by this from now on."""


def _is_stuck(state: State, errand: Errand) -> bool:
    return state.time >= errand.stuck_since + _STUCK_S


class Dispatcher:
    """It gives goals only. The robots find their own way."""

    def __init__(self, factory: Factory, carriers: Carriers) -> None:
        self._factory, self._carriers = factory, carriers
        stations = (s for s in factory.keys.stations if factory.node(s.source) == ROBOTS)
        self._has_several_ways_out = len(list(stations)) > 1

    def call_roll(self, state: State) -> None:
        """Robots may have come or gone."""
        present = {*self._carriers.names, *self._carriers.bystanders, *self._factory.names, ORDERS}
        state.activities = {who: a for who, a in state.activities.items() if who in present}
        state.errands = {name: state.errands.get(name, Errand()) for name in self._carriers.names}

    def dispatch(self, state: State) -> None:
        errands = state.errands
        places = {name: self._carriers.deck(name)[:2] for name in errands}
        for name, errand in errands.items():
            self._note_setback(state, name, errand, places[name])
        stuck = {name: e.dock for name, e in errands.items() if e.dock and _is_stuck(state, e)}
        self._bind(state, errands, places)
        for name, dock_id in stuck.items():
            if errands[name].dock != dock_id and (setback := errands[name].setbacks.get(dock_id)):
                state.log("relieved", "", name, f"of its job at {dock_id}: {setback.reason}")
        goals = {name: self._carriers.home(name) for name in errands}
        for dock in self._factory.keys.docks:
            goals |= self._line_up(state, dock, errands, places)
        for name, errand in errands.items():
            self._steer(state, name, errand, goals[name], places[name])
        state.activities |= {
            name: self._carriers.activity(name) for name in self._carriers.bystanders
        }

    def _note_setback(
        self, state: State, name: str, errand: Errand, place: tuple[float, float]
    ) -> None:
        word, reason = self._carriers.activity(name)
        errand.stuck_since = min(errand.stuck_since, state.time) if word == "blocked" else inf
        if not isinstance(dock := self._factory.places.get(errand.dock), Dock):
            return
        distance, setback = dist(place, dock.pos), errand.setbacks.get(dock.id)
        if state.time >= max(errand.stuck_since, errand.sent_at) + _STUCK_S:
            errand.setbacks[dock.id] = Setback(state.time, distance, reason)
        elif setback and (errand.is_docked or distance < setback.distance - _HEADWAY_M):
            del errand.setbacks[dock.id]

    def _bind(
        self, state: State, errands: dict[str, Errand], places: dict[str, tuple[float, float]]
    ) -> None:
        """A loaded robot goes where its cargo must, and an empty one where cargo is coming."""
        free = []
        for name, errand in errands.items():
            item = next(iter(state.items_on(name).values()), None)
            if (load := item.product if item else "") != errand.load:
                errand.load = load
                self._carriers.load(name, self._factory.products.get(load))
            if not (errand.is_docked and state.arm_at(errand.dock)):
                hop = item and next_hop(self._factory, item)
                if item:
                    errand.dock = hop[0].source if hop and hop[0] else ""
                else:
                    free.append(name)
        # A robot that is about to be loaded has its box, though that still lies on the belt.
        served = Counter(s.to for s in state.transfers.values() if "grip" in state.arms[s.arm].work)
        unmet = []
        for dock in self._demand(state):
            served[dock.id] -= 1
            if served[dock.id] < 0:
                ways = {
                    r: dist(places[r], dock.pos) - _KEEPS_M * (errands[r].dock == dock.id)
                    for r in free
                    if not (dock.id in errands[r].setbacks or _is_stuck(state, errands[r]))
                }
                if ways:
                    free.remove(robot := min(ways, key=ways.__getitem__))
                    errands[robot].dock = dock.id
                else:
                    unmet.append(dock.id)
        self._bind_the_rest({name: errands[name] for name in free}, unmet)

    def _bind_the_rest(self, errands: dict[str, Errand], docks: list[str]) -> None:
        """Where no sound robot is left, that one tries whose setback there is the oldest."""

        def failed_at(pair: tuple[str, str]) -> float:
            dock, errand = pair[0], errands[pair[1]]
            setback = errand.setbacks.get(dock)
            return setback.time - _RETRY_S * (errand.dock == dock) if setback else -inf

        while errands and docks:
            dock, robot = min(product(dict.fromkeys(docks), errands), key=failed_at)
            errands.pop(robot).dock = dock
            docks.remove(dock)
        for errand in errands.values():
            errand.dock = ""

    def _demand(self, state: State) -> list[Dock]:
        """For each box that has yet to board a robot, the dock at which it will.

        Each dock gets one robot before any gets a second, and else the oldest order comes first.
        """
        factory, ranked, ahead = self._factory, [], Counter[str]()
        for box, item in sorted(state.items.items(), key=lambda pair: pair[1].order.number):
            route = factory.routes.get((item.place, item.order.to), ())
            station = next((station for station, node in route if node == ROBOTS), None)
            if station and not self._would_strand_robot(state, station, item):
                cause = state.standing_boxes.get(box)
                stands = cause is not None and cause.who not in state.errands
                belt = factory.conveyors.get(item.place)
                is_far = (
                    belt is not None
                    and belt.length - factory.end_m - item.along > _SOON_S * belt.speed
                )
                ranked.append(((stands, is_far, ahead[station.to]), factory.places[station.to]))
                ahead[station.to] += 1
        ranked.sort(key=lambda pair: pair[0])
        return [dock for _, dock in ranked if isinstance(dock, Dock)]

    def _would_strand_robot(self, state: State, loading: Station, item: Item) -> bool:
        """A line that cannot unload must not take the robots from one that can."""
        unloading = self._factory.unloading(loading, item.order.to)
        return self._has_several_ways_out and unloading in state.standing_stations

    def _line_up(
        self,
        state: State,
        dock: Dock,
        errands: dict[str, Errand],
        places: dict[str, tuple[float, float]],
    ) -> dict[str, Goal]:
        """Loaded robots come first, since an empty one may wait long for its cargo.

        One that has had a setback comes last; if it is loaded, only for a while.
        """
        at_dock = Goal(dock.pos[0], dock.pos[1], dock.yaw)

        def rank(name: str) -> tuple[bool, bool, bool, float]:
            errand = errands[name]
            is_worked_on = (
                errand.is_docked and errand.goal == at_dock and bool(state.arm_at(dock.id))
            )
            way = dist(places[name], dock.pos) - _KEEPS_M * (errand.goal == at_dock)
            setback = errand.setbacks.get(dock.id)
            has_failed = setback is not None and (
                not errand.load or state.time < setback.time + _RETRY_S
            )
            return not is_worked_on, has_failed, not errand.load, way

        bound = sorted((name for name, e in errands.items() if e.dock == dock.id), key=rank)
        goals, queue = dict.fromkeys(bound[:1], at_dock), [Goal(*place) for place in dock.queue]
        goals |= {
            name: goal for name in bound[1:] if (goal := errands[name].goal) and goal in queue
        }
        unused = [goal for goal in queue if goal not in goals.values()]
        return goals | dict(
            zip((name for name in bound if name not in goals), unused, strict=False)
        )

    def _steer(
        self, state: State, name: str, errand: Errand, goal: Goal, place: tuple[float, float]
    ) -> None:
        carriers, dock = self._carriers, self._factory.places.get(errand.dock)
        has_dock = isinstance(dock, Dock) and (goal.x, goal.y) == dock.pos
        is_there = dist(place, (goal.x, goal.y)) <= DOCKED_M
        is_parked = not errand.goal and not errand.dock
        was_docked, stands = errand.is_docked, not carriers.has_goal(name)
        errand.is_docked = has_dock and is_there and goal == errand.goal and (stands or was_docked)
        if errand.is_docked != was_docked:
            carriers.hold(name, f"at {errand.dock}" * errand.is_docked)
            order = next((item.order.id for item in state.items_on(name).values()), "")
            state.log("docked" if errand.is_docked else "departed", order, name, errand.dock)
        if (goal != errand.goal and not is_parked) or (
            has_dock and stands and not errand.is_docked
        ):
            errand.goal, errand.sent_at = goal, state.time
            carriers.send(name, goal)
        state.activities[name] = self._activity(state, name, errand)

    def _activity(self, state: State, name: str, errand: Errand) -> Activity:
        if errand.is_docked:
            arm = state.arm_at(errand.dock)
            is_served = arm and state.arms[arm].manual is None
            return (
                Activity("working")
                if is_served
                else Activity("waiting", f"nothing happens at {errand.dock}")
            )
        if (activity := self._carriers.activity(name)).state != "idle":
            return activity
        if errand.load and not errand.dock:
            return Activity("blocked", "no station takes its cargo on")
        return Activity("waiting", f"{errand.dock} is taken") if errand.dock else Activity("idle")
