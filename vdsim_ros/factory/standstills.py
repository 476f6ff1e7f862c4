"""Tells cargo that waits its turn from cargo that stands for good, and finds the cause.

A box stands for good if all that it waits for does. That ends at a part that cannot go on by
itself, such as a full table that nobody empties, or in a ring of boxes that wait for each other.
"""

import logging
from collections.abc import Callable, Iterable
from functools import partial

from vdsim_ros.factory.flow import is_at_end, is_entry_clear, next_hop
from vdsim_ros.factory.state import ORDERS, WORKING, Activity, Cause, Item, State
from vdsim_ros.scene.factory.keys import Buffer, Conveyor, Factory, Station

log = logging.getLogger(__name__)

# A cause counts when it has lasted this long, so a box that is changing hands is none.
_PATIENCE_S = 2.0
# Robots that sort out who goes first stand for less than this.
_ALL_STILL_S = 30.0
# What a box that stays can cause, besides a full buffer.
_HALL_IS_FULL = Cause(ORDERS, "boxes that have fallen, or that have no dwell, take up its in_line")


def find_standstills(factory: Factory, state: State) -> None:
    """Marks each cause `blocked`, and logs those that are new. It comes last in a decision."""
    boxes, backlogs, stations = _Waits(factory, state).solve()
    found = [*boxes.values(), *backlogs.values(), *stations.values()]
    state.suspected = {cause.who: state.suspected.get(cause.who, state.time) for cause in found}
    lasting = {who for who, since in state.suspected.items() if state.time >= since + _PATIENCE_S}
    own = {who: a.reason for who, a in state.activities.items() if a.state == "blocked"}
    lasting |= own.keys()
    state.standing_boxes = {box: c for box, c in boxes.items() if c.who in lasting}
    state.standing_backlogs = {belt: c for belt, c in backlogs.items() if c.who in lasting}
    state.standing_stations = {s: c for s, c in stations.items() if c.who in lasting}
    held_up = [(state.items[box].order, cause) for box, cause in state.standing_boxes.items()]
    held_up += [(state.backlog[belt][0], cause) for belt, cause in state.standing_backlogs.items()]
    held_up = sorted(held_up, key=lambda pair: pair[0].number)
    before, state.blocked = state.blocked, dict(cause for _, cause in reversed(held_up)) | own
    for who, reason in state.blocked.items():
        if state.activities.get(who, Activity("")).state in ("waiting", "idle"):
            state.activities[who] = Activity("blocked", reason)
        if who not in before:
            order = next((order.id for order, cause in held_up if cause.who == who), "")
            state.log("blocked", order, who, reason)
            if who not in own:
                log.warning("%s is blocked at %g s: %s", who, state.time, reason)


def _unless_any_goes_on(causes: Iterable[Cause | None], otherwise: Cause) -> Cause | None:
    """The cause of a wait that any of several things can end."""
    first = None
    for cause in causes:
        if cause is None:
            return None
        first = first or cause
    return first or otherwise


class _Waits:
    """Each method gives the cause for which its subject stands for good, or None."""

    def __init__(self, factory: Factory, state: State) -> None:
        self._factory, self._state = factory, state
        self._known: dict[int | str, Cause | None] = {}
        self._has_met_ring = False

    def solve(self) -> tuple[dict[int, Cause], dict[str, Cause], dict[Station, Cause]]:
        """The causes by box, by the belt that orders wait to enter, and by unloading station."""
        factory, state, going_on = self._factory, self._state, -1
        # What led back to itself may have met a wait that has since been found to end.
        while len(self._known) > going_on:
            going_on, self._has_met_ring = len(self._known), False
            boxes = {box: cause for box in state.items if (cause := self._box(box))}
            if not self._has_met_ring:
                break
            self._known = {key: None for key, cause in self._known.items() if cause is None}
        waiting = [belt for belt, orders in state.backlog.items() if orders]
        backlogs = {belt: cause for belt in waiting if (cause := self._backlog(belt))}
        stations = {s: cause for s in factory.unloaders if (cause := self._station(s))}
        if cause := self._all_still():
            boxes = {box: boxes.get(box, cause) for box in state.items}
            backlogs = {belt: backlogs.get(belt, cause) for belt in waiting}
        return {k: c for k, c in boxes.items() if not state.items[k].is_settled}, backlogs, stations

    def _once(self, key: int | str, who: str, find: Callable[[], Cause | None]) -> Cause | None:
        ring = Cause(who, "deadlock: its cargo waits for room that cannot come before it has left")
        if key not in self._known:
            self._known[key] = ring
            self._known[key] = find()
        else:
            self._has_met_ring |= self._known[key] == ring
        return self._known[key]

    def _all_still(self) -> Cause | None:
        """Whatever they wait for, nothing comes of a hall in which no part works on cargo."""
        state = self._state
        will_leave = (
            item.delivered_at is not None and place.dwell is not None
            for item in state.items.values()
            if isinstance(place := self._factory.places.get(item.place), Buffer)
        )
        is_open = any(state.backlog.values()) or not all(i.is_settled for i in state.items.values())
        if not is_open or self._is_at_work() or any(will_leave):
            state.moved_at = state.time
        if state.time < state.moved_at + _ALL_STILL_S:
            return None
        return Cause(ORDERS, f"nothing has moved since {state.moved_at:g} s")

    def _is_at_work(self) -> bool:
        """A robot with goals of its own counts only while one of the factory's may wait for it."""
        factory, state = self._factory, self._state
        working = {who for who, a in state.activities.items() if a.state in WORKING}
        working -= {arm.id for arm in factory.keys.arms if arm.program}
        is_held_up = any(
            state.activities[name].state == "waiting" and not job.is_docked
            for name, job in state.jobs.items()
        )
        return bool(working if is_held_up else working & {*factory.names, *state.jobs})

    def _part(self, who: str) -> Cause | None:
        state, reason = self._state.activities.get(who, Activity(""))
        if state == "manual":
            return Cause(who, "a command has suspended its work, and it has not been resumed")
        return Cause(who, reason) if state == "blocked" else None

    def _box(self, box: int) -> Cause | None:
        item = self._state.items[box]
        return self._once(box, item.place, partial(self._item, item))

    def _item(self, item: Item) -> Cause | None:
        state, place = self._state, self._factory.places.get(item.place)
        if item.is_lost:
            return _HALL_IS_FULL
        if not item.place or item.place in state.arms:
            return self._part(item.place)
        if isinstance(place, Conveyor):
            return self._belt(place)
        if isinstance(place, Buffer) and item.delivered_at is not None:
            return _HALL_IS_FULL if place.dwell is None else None
        if isinstance(place, Buffer):
            return self._onward(item)
        if (job := state.jobs.get(item.place)) is None:
            return Cause(item.place, "it has a box, and does not work for the factory")
        if job.is_docked:
            return self._onward(item)
        return self._part(item.place) or self._dock(job.dock) or self._onward(item)

    def _onward(self, item: Item) -> Cause | None:
        factory, to = self._factory, item.order.to
        if (hop := next_hop(factory, item)) is None:
            return None if item.place == to else Cause(item.place, f"nothing leads on to {to}")
        if hop.station is None:
            return self._belt(factory.conveyors[hop.to])
        unloader = factory.unloader(hop.station, to)
        return self._station(hop.station) or (self._station(unloader) if unloader else None)

    def _belt(self, belt: Conveyor) -> Cause | None:
        def find() -> Cause | None:
            factory, state = self._factory, self._state
            if arm := state.arm_at(belt.id):
                return self._part(arm)
            if state.activities[belt.id].state != "waiting":
                return self._part(belt.id)
            causes = [self._part(camera.id) for camera in factory.cameras_on(belt.id)]
            items = state.items_on(belt.id).values()
            causes += [self._onward(item) for item in items if is_at_end(factory, item)]
            return next(filter(None, causes), None)

        return self._once(belt.id, belt.id, find)

    def _entry(self, belt: Conveyor) -> Cause | None:
        return None if is_entry_clear(self._factory, self._state, belt) else self._belt(belt)

    def _station(self, station: Station) -> Cause | None:
        state, target = self._state, self._factory.places[station.to]
        if station in state.transfers.values():
            return self._part(station.arm)
        arms = (station.arm, state.arm_at(station.source), state.arm_at(station.to))
        if cause := next(filter(None, map(self._part, filter(None, arms))), None):
            return cause
        if isinstance(target, Conveyor):
            return self._entry(target)
        if isinstance(target, Buffer):
            boxes = state.items_on(target.id)
            if len(boxes) < target.slots[0] * target.slots[1]:
                return None
            has_dwell = target.dwell is not None
            leaving = (box for box, item in boxes.items() if has_dwell or item.delivered_at is None)
            full = Cause(station.arm, f"{target.id} is full, and has no dwell to empty it")
            return _unless_any_goes_on(map(self._box, leaving), full)
        none = Cause(station.arm, "no robot works for the factory")
        robots = (self._robot(name, target.id) for name in state.jobs)
        return self._dock(target.id) or _unless_any_goes_on(robots, none)

    def _dock(self, dock: str) -> Cause | None:
        """A robot keeps its dock until it has been unloaded."""
        robot = self._state.docked_at(dock)
        return self._cargo_of(robot) if robot else None

    def _robot(self, name: str, dock: str) -> Cause | None:
        """Why a robot cannot come to a dock, empty."""
        job = self._state.jobs[name]
        if job.dock != dock and (failure := job.failures.get(dock)):
            return Cause(name, failure.reason)
        return self._part(name) or self._cargo_of(name)

    def _cargo_of(self, robot: str) -> Cause | None:
        return next(map(self._box, self._state.items_on(robot)), None)

    def _backlog(self, belt: str) -> Cause | None:
        state = self._state
        if cause := self._entry(self._factory.conveyors[belt]):
            return cause
        if len(state.items) < self._factory.keys.in_line:
            return None
        # A box that could still go on says more than one that has arrived or has fallen.
        boxes = sorted(state.items, key=lambda box: state.items[box].is_settled)
        return _unless_any_goes_on(map(self._box, boxes), _HALL_IS_FULL)
