"""Cargo enters the hall, rides the belts, is delivered and leaves."""

from bisect import insort
from collections import deque
from collections.abc import Sequence
from math import cos, inf, sin, sqrt

from vdsim_ros.factory.arms.kinematics import pose_from
from vdsim_ros.factory.state import ORDERS, Activity, Item, Order, State
from vdsim_ros.factory.vision.labels import top_of
from vdsim_ros.multibody.cargo import BELT_ACCEL, Boxes
from vdsim_ros.scene.factory.keys import ROBOTS, Buffer, Conveyor, Factory, Hop, StationCamera

# Cargo counts as at a stop within this.
AT_STOP_M = 0.01
_SETTLED_S, _LOST_S = 0.3, 2.0
_AT_REST_M_S = 0.02
# A belt's last centimetres take about this long, so that a late decision cannot overshoot.
_TAPER_S = 0.2
# A jammed box rattles, so only headway past where it has been counts.
_JAMMED_S, _HEADWAY_M = 3.0, 0.01
_DROP_M = 0.001


def next_hop(factory: Factory, item: Item) -> Hop | None:
    """A box's next hop. None if it has arrived, or if nothing leads on from where it is."""
    node = item.place if item.place in factory.places else ROBOTS
    route = factory.routes.get((node, item.order.to)) if item.delivered_at is None else None
    return route[0] if route else None


def is_at_end(factory: Factory, item: Item) -> bool:
    """Whether a box has reached the last stop of a belt."""
    belt = factory.conveyors.get(item.place)
    return belt is not None and item.along >= factory.last_stop(belt) - AT_STOP_M


def cameras_ahead(factory: Factory, item: Item) -> list[StationCamera]:
    """The cameras of its belt that have yet to recognise a box."""
    return [camera for camera in factory.cameras_on(item.place) if camera.id not in item.read_by]


def is_entry_clear(factory: Factory, state: State, belt: Conveyor) -> bool:
    """Whether a belt's start is free of arms and boxes, with no box crossing onto it."""
    needed = factory.end_m + factory.largest[0] + belt.gap
    is_clear = all(item.along >= needed for item in state.items_on(belt.id).values())
    is_crossing = any(
        item.along > factory.last_stop(feeder) + AT_STOP_M
        for feeder in factory.keys.conveyors
        if feeder.next == belt.id
        for item in state.items_on(feeder.id).values()
    )
    return is_clear and not is_crossing and not state.arm_at(belt.id)


class Flow:
    """Admits cargo and runs the belts. A belt stands while any of its cargo must."""

    def __init__(self, factory: Factory, state: State, boxes: Boxes, floor_z: float) -> None:
        self._factory, self._state, self._boxes, self._floor_z = factory, state, boxes, floor_z

    def follow_cargo(self, dt: float) -> None:
        """Finds each box, and sees whether it has arrived or has fallen."""
        state, boxes, table = self._state, self._boxes, self._boxes.table.tolist()
        holders = {grip.box: arm for arm, grip in state.grips.items()}
        paces = dict(zip(self._factory.conveyors, boxes.belts["speed"].tolist(), strict=True))
        for box, item in list(state.items.items()):
            *_, surface, item.along, speed = table[box]
            place = holders.get(box) or (boxes.surface_names[surface] if surface >= 0 else "")
            if not place and item.place and item.place not in (*boxes.surface_names, *state.arms):
                self._withdraw(box, item)
                continue
            is_calm = place == item.place and (bool(place) or speed < _AT_REST_M_S)
            if place != item.place or item.along > item.reached + _HEADWAY_M:
                item.reached, item.stuck_s = item.along, 0.0
            else:
                # A slow belt needs longer to show that it does not move a box.
                item.stuck_s += dt * min(paces.get(place, 0.0) * _JAMMED_S / (5 * _HEADWAY_M), 1.0)
            item.place, item.settled_s = place, item.settled_s + dt if is_calm else 0.0
            item.is_lost &= not place
            if not (place or item.is_lost) and item.settled_s > _LOST_S:
                x, y, _ = boxes.shapes["pos"][box]
                item.is_lost, where = True, f"({x:.2f}, {y:.2f})"
                state.log("lost", item.order.id, "", f"it has fallen, and lies at {where}")
            elif place in self._factory.places:
                self._see_arrival(box, item)

    def _remove(self, box: int, event: str, detail: str = "") -> None:
        item = self._state.items.pop(box)
        self._state.log(event, item.order.id, item.place, detail)
        self._boxes.store(box)

    def _withdraw(self, box: int, item: Item) -> None:
        """A robot that is removed takes its box along, and the order waits to enter again."""
        self._remove(box, "withdrawn", "the robot was removed with its box")
        order = item.made_for
        insort(self._state.backlog[order.source], order, key=lambda order: order.number)

    def _see_arrival(self, box: int, item: Item) -> None:
        factory, state, order = self._factory, self._state, item.order
        if item.delivered_at is None:
            is_there = item.place == order.to and item.settled_s >= _SETTLED_S
            if not is_there or cameras_ahead(factory, item):
                return
            item.delivered_at = state.time
            state.delivered.setdefault(order.id, state.time - state.issue_times[order.id])
            state.log("delivered", order.id, item.place)
        dwell = place.dwell if isinstance(place := factory.places[item.place], Buffer) else None
        if is_at_end(factory, item) if dwell is None else state.time >= item.delivered_at + dwell:
            self._remove(box, "left")

    def admit(self, orders: Sequence[Order]) -> None:
        """Issues the orders that are due, and lets the oldest enter for which there is room."""
        factory, state, reason = self._factory, self._state, ""
        while state.issued < len(orders) and (order := orders[state.issued]).due <= state.time:
            state.issue_times[order.id] = state.time
            state.backlog.setdefault(order.source, deque()).append(order)
            state.log("issued", order.id, order.source, order.product)
        firsts = (waiting[0] for waiting in state.backlog.values() if waiting)
        for order in sorted(firsts, key=lambda order: order.number):
            belt = factory.conveyors[order.source]
            if len(state.items) >= factory.keys.in_line:
                reason = f"the hall holds {len(state.items)} boxes, which is its in_line"
                break
            state.arbiter.ask(belt.id, order.number)
            is_first = state.arbiter.is_first(belt.id, order.number)
            if is_first and is_entry_clear(factory, state, belt):
                self._enter(state.backlog[belt.id].popleft(), belt)
            else:
                reason = reason or f"no room on {belt.id}"
        if orders:
            state.activities[ORDERS] = Activity("waiting" if reason else "idle", reason)

    def _enter(self, order: Order, belt: Conveyor) -> None:
        factory, state, boxes = self._factory, self._state, self._boxes
        product, (left, turn) = factory.products[order.product], order.misplaced
        box = next(k for k in range(len(boxes.table)) if k not in state.items)
        z = self._floor_z + belt.height + product.size[2] / 2 + _DROP_M
        pose = pose_from((*belt.point(factory.end_m, left), z), (0, 0, belt.yaw + turn))
        speed = boxes.belts["speed"][list(factory.conveyors).index(belt.id)]
        boxes.bring(box, product, pose, (speed * cos(belt.yaw), speed * sin(belt.yaw), 0.0))
        top = top_of(product, factory.labels[order.label] if order.label else order.id)
        state.items[box] = Item(order, order, product.id, top, belt.id, factory.end_m)
        state.log("entered", order.id, belt.id, product.id)

    def drive_belts(self) -> None:
        state, belts = self._state, self._factory.keys.conveyors
        for record, belt in zip(self._boxes.belts, belts, strict=True):
            way, reason = self._way(belt)
            if not any(state.items_on(b.id) for b in belts if belt.id in (b.id, b.next)):
                speed, activity = 0.0, Activity("idle")
            elif way < AT_STOP_M / 2:
                speed, activity = 0.0, Activity("waiting", reason)
            else:
                speed = min(belt.speed, sqrt(BELT_ACCEL * way), way / _TAPER_S)
                activity = self._jam(belt) or Activity("running")
            record["wanted"], state.activities[belt.id] = speed, activity

    def _jam(self, belt: Conveyor) -> Activity | None:
        """A belt goes on running under a jam, so that clears when what is in its way has gone."""
        stuck = [i.along for i in self._state.items_on(belt.id).values() if i.stuck_s > _JAMMED_S]
        if not stuck:
            return None
        if (before := self._state.activities[belt.id]).state == "blocked":
            return before
        x, y = belt.point(max(stuck))
        return Activity("blocked", f"its cargo is jammed at ({x:.2f}, {y:.2f})")

    def _way(self, belt: Conveyor) -> tuple[float, str]:
        """How far a belt may move, and what stops it then."""
        factory, state, stops, leaving = self._factory, self._state, [(inf, "")], []
        if arm := state.arm_at(belt.id):
            return 0.0, f"{arm} is working at it"
        for item in state.items_on(belt.id).values():
            stops += [
                (camera.at - item.along, f"{camera.id} has not recognised its cargo")
                for camera in cameras_ahead(factory, item)
            ]
            to_end, hop = factory.last_stop(belt) - item.along, next_hop(factory, item)
            if hop and hop.station:
                stops.append((to_end, f"its cargo waits for {hop.station.arm}"))
            elif hop:
                leaving.append((to_end, item.order.number, factory.conveyors[hop.to]))
            elif item.delivered_at is None:
                stops.append((to_end, f"nothing leads on to {item.order.to}"))
        is_free = min(stops)[0] >= AT_STOP_M / 2
        for to_end, number, after in leaving:
            if is_free and abs(to_end) <= AT_STOP_M:
                state.arbiter.ask(after.id, number)
            stops.append(self._way_onto(after, to_end, number))
        return min(stops)

    def _way_onto(self, after: Conveyor, to_end: float, number: int) -> tuple[float, str]:
        """Past its own stop, a box goes only in its turn, and as far as the next belt takes it."""
        factory, state = self._factory, self._state
        if to_end >= -AT_STOP_M and not state.arbiter.is_first(after.id, number):
            return max(to_end, 0.0), f"an older order waits for {after.id}"
        last = min((item.along for item in state.items_on(after.id).values()), default=inf)
        spare = last + factory.end_m + to_end - factory.largest[0] - after.gap / 2
        onward = self._way(after)[0] if spare > 0 else 0.0
        return max(to_end, 0.0) + onward, f"{after.id} has no room"
