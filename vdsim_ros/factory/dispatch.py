"""Sends the robots to the docks where they are needed, one to each at a time."""

from collections import Counter
from collections.abc import Sequence
from math import dist
from typing import Protocol

from vdsim_ros.factory.flow import next_hop
from vdsim_ros.factory.state import Activity, Errand, State
from vdsim_ros.factory.transfers import DOCKED_M, Spot
from vdsim_ros.scene.amr import Goal
from vdsim_ros.scene.factory import ROBOTS, Dock, Factory, Product

# A dock passes to another robot only if that is this much nearer.
_KEEPS_M = 3.0
_STUCK = ("no_route", "deadlock", "stalled", "sensors_off", "overloaded")


class Carriers(Protocol):
    """The robots, by name."""

    @property
    def names(self) -> Sequence[str]:
        """Of those that there are now."""

    def deck(self, robot: str) -> Spot: ...

    def home(self, robot: str) -> Goal: ...

    def activity(self, robot: str) -> Activity:
        """Its pilot's."""

    def has_goal(self, robot: str) -> bool: ...

    def send(self, robot: str, goal: Goal) -> None: ...

    def hold(self, robot: str, reason: str) -> None:
        """It stands, and gives way to nobody, until the reason is empty."""

    def load(self, robot: str, product: Product | None) -> None:
        """It drives by this from now on."""


class Dispatcher:
    """It gives goals only. The robots find their own way."""

    def __init__(self, factory: Factory, carriers: Carriers) -> None:
        self._factory, self._carriers = factory, carriers

    def call_roll(self, state: State) -> None:
        """Robots may have come or gone."""
        for name in state.errands.keys() - {*self._carriers.names}:
            state.activities.pop(name, None)
        state.errands = {name: state.errands.get(name, Errand()) for name in self._carriers.names}

    def dispatch(self, state: State) -> None:
        errands = state.errands
        places = {name: self._carriers.deck(name)[:2] for name in errands}
        self._bind(state, errands, places)
        goals = {name: self._carriers.home(name) for name in errands}
        for dock in self._factory.keys.docks:
            goals |= self._line_up(state, dock, errands, places)
        for name, errand in errands.items():
            self._steer(state, name, errand, goals[name], places[name])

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
        for dock in self._demand(state):
            served[dock.id] -= 1
            if free and served[dock.id] < 0:
                ways = {
                    r: dist(places[r], dock.pos) - _KEEPS_M * (errands[r].dock == dock.id)
                    for r in free
                }
                free.remove(robot := min(ways, key=ways.__getitem__))
                errands[robot].dock = dock.id
        for name in free:
            errands[name].dock = ""

    def _demand(self, state: State) -> list[Dock]:
        """For each box that has yet to board a robot, oldest first, the dock at which it will."""
        docks = []
        for item in sorted(state.items.values(), key=lambda item: item.order.due):
            route = self._factory.routes.get((item.place, item.order.to), ())
            docks += [station.to for station, node in route if station and node == ROBOTS][:1]
        return [dock for name in docks for dock in self._factory.keys.docks if dock.id == name]

    def _line_up(
        self,
        state: State,
        dock: Dock,
        errands: dict[str, Errand],
        places: dict[str, tuple[float, float]],
    ) -> dict[str, Goal]:
        """Loaded robots come first, since an empty one may wait long for its cargo."""
        at_dock = Goal(dock.pos[0], dock.pos[1], dock.yaw)

        def rank(name: str) -> tuple[bool, bool, float]:
            errand = errands[name]
            is_worked_on = (
                errand.is_docked and errand.goal == at_dock and bool(state.arm_at(dock.id))
            )
            way = dist(places[name], dock.pos) - _KEEPS_M * (errand.goal == at_dock)
            return not is_worked_on, not errand.load, way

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
            errand.goal = goal
            carriers.send(name, goal)
        activity = self._activity(state, name, errand)
        if (
            activity.state == "blocked"
            and state.activities.get(name, Activity("")).state != "blocked"
        ):
            state.log(
                "blocked",
                next((i.order.id for i in state.items_on(name).values()), ""),
                name,
                activity.reason,
            )
        state.activities[name] = activity

    def _activity(self, state: State, name: str, errand: Errand) -> Activity:
        if errand.is_docked:
            arm = state.arm_at(errand.dock)
            is_served = arm and state.arms[arm].manual is None
            return (
                Activity("working")
                if is_served
                else Activity("waiting", f"nothing happens at {errand.dock}")
            )
        word, reason = self._carriers.activity(name)
        if word in _STUCK:
            return Activity("blocked", reason)
        if word in ("waiting", "giving_way"):
            return Activity("waiting", reason)
        if self._carriers.has_goal(name):
            return Activity("driving")
        if errand.load and not errand.dock:
            return Activity("blocked", "no station takes its cargo on")
        return Activity("waiting", f"{errand.dock} is taken") if errand.dock else Activity("idle")
