"""Cargo enters the hall, rides the belts, is delivered and leaves."""

from bisect import insort
from collections import deque
from collections.abc import Sequence
from math import cos, inf, sin, sqrt

from vdsim_ros.factory.arms.kinematics import pose_from
from vdsim_ros.factory.state import ORDERS, Activity, Item, Order, State
from vdsim_ros.factory.vision.labels import top_of
from vdsim_ros.multibody.cargo import BELT_ACCEL, Boxes
from vdsim_ros.scene.factory.keys import ROBOTS, Buffer, Conveyor, Factory, Station

# Cargo counts as at a stop within this.
AT_STOP_M = 0.01
_SETTLED_S, _LOST_S = 0.3, 2.0
_AT_REST_M_S = 0.02
# A belt's last centimetres take about this long, so that a late decision cannot overshoot.
_TAPER_S = 0.2
# A jammed box rattles, so only headway past where it has been counts.
_JAMMED_S, _HEADWAY_M = 3.0, 0.01
_DROP_M = 0.001


def next_hop(factory: Factory, item: Item) -> tuple[Station | None, str] | None:
    """None if it has arrived, or if nothing leads on from where it is."""
    node = item.place if item.place in factory.places else ROBOTS
    route = factory.routes.get((node, item.order.to)) if item.delivered_at is None else None
    return route[0] if route else None


def is_entry_clear(factory: Factory, state: State, belt: Conveyor) -> bool:
    """Whether a box can be put on its start."""
    needed = factory.end_m + factory.largest[0] + belt.gap
    is_clear = all(item.along >= needed for item in state.items_on(belt.id).values())
    return is_clear and not _is_being_crossed_onto(factory, state, belt)


def _is_being_crossed_onto(factory: Factory, state: State, belt: Conveyor) -> bool:
    """Whether a box of a belt before it has passed its last stop."""
    return any(
        item.along > feeder.length - factory.end_m + AT_STOP_M
        for feeder in factory.keys.conveyors
        if feeder.next == belt.id
        for item in state.items_on(feeder.id).values()
    )


class Flow:
    """A belt moves all of its cargo alike, so it stands while any of that must."""

    def __init__(
        self, factory: Factory, orders: Sequence[Order], boxes: Boxes, floor_z: float
    ) -> None:
        self._factory, self._orders, self._boxes, self._floor_z = factory, orders, boxes, floor_z

    def follow_cargo(self, state: State, dt: float) -> None:
        """Finds each box, and sees whether it has arrived or has fallen."""
        boxes, holders = self._boxes, {grip.box: arm for arm, grip in state.grips.items()}
        table = boxes.table.tolist()
        paces = dict(zip(self._factory.conveyors, boxes.belts["speed"].tolist(), strict=True))
        for box, item in list(state.items.items()):
            *_, surface, item.along, speed = table[box]
            place = holders.get(box) or (boxes.surface_names[surface] if surface >= 0 else "")
            if not place and item.place and item.place not in (*boxes.surface_names, *state.arms):
                self._withdraw(state, box, item)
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
                item.is_lost = True
                state.log(
                    "lost", item.order.id, "", f"it has fallen, and lies at ({x:.2f}, {y:.2f})"
                )
            elif place in self._factory.places:
                self._see_arrival(state, box, item)

    def _withdraw(self, state: State, box: int, item: Item) -> None:
        """A robot that is removed takes its box along, and the order waits to enter again."""
        state.log("withdrawn", item.order.id, item.place, "the robot was removed with its box")
        order = item.made_for
        insort(state.backlog[order.source], order, key=lambda order: order.number)
        self._boxes.store(box)
        del state.items[box]

    def _see_arrival(self, state: State, box: int, item: Item) -> None:
        place, order = self._factory.places[item.place], item.order
        is_unread = any(
            c.conveyor == place.id and c.id not in item.read_by for c in self._factory.keys.cameras
        )
        if (
            item.delivered_at is None
            and place.id == order.to
            and item.settled_s >= _SETTLED_S
            and not is_unread
        ):
            item.delivered_at = state.time
            state.delivered.setdefault(order.id, state.time - state.issue_times[order.id])
            state.log("delivered", order.id, place.id)
        if isinstance(place, Buffer):
            since = inf if item.delivered_at is None else item.delivered_at
            leaves = place.dwell is not None and state.time >= since + place.dwell
        else:
            is_at_end = (
                isinstance(place, Conveyor)
                and item.along >= place.length - self._factory.end_m - AT_STOP_M
            )
            leaves = is_at_end and item.delivered_at is not None
        if leaves:
            state.log("left", order.id, place.id)
            self._boxes.store(box)
            del state.items[box]

    def admit(self, state: State) -> None:
        """Issues the orders that are due, and lets the oldest enter for which there is room."""
        while state.issued < len(self._orders) and self._orders[state.issued].due <= state.time:
            order = self._orders[state.issued]
            state.issued, state.issue_times[order.id] = state.issued + 1, state.time
            state.backlog.setdefault(order.source, deque()).append(order)
            state.log("issued", order.id, order.source, order.product)
        reason = ""
        firsts = (waiting[0] for waiting in state.backlog.values() if waiting)
        for order in sorted(firsts, key=lambda order: order.number):
            belt = self._factory.conveyors[order.source]
            if len(state.items) >= self._factory.keys.in_line:
                reason = f"the hall holds {len(state.items)} boxes, which is its in_line"
                break
            state.turns.ask(belt.id, order.number)
            if (
                state.turns.is_first(belt.id, order.number)
                and not state.arm_at(belt.id)
                and is_entry_clear(self._factory, state, belt)
            ):
                self._enter(state, state.backlog[belt.id].popleft(), belt)
            else:
                reason = reason or f"no room on {belt.id}"
        if self._orders:
            state.activities[ORDERS] = Activity("waiting" if reason else "idle", reason)

    def _enter(self, state: State, order: Order, belt: Conveyor) -> None:
        factory, boxes, product = self._factory, self._boxes, self._factory.products[order.product]
        box = next(k for k in range(len(boxes.table)) if k not in state.items)
        left, turn = order.misplaced
        pos = (
            *belt.point(factory.end_m, left),
            self._floor_z + belt.height + product.size[2] / 2 + _DROP_M,
        )
        speed = boxes.belts["speed"][list(factory.conveyors).index(belt.id)]
        boxes.bring(
            box,
            product,
            pose_from(pos, (0, 0, belt.yaw + turn)),
            (speed * cos(belt.yaw), speed * sin(belt.yaw), 0.0),
        )
        top = top_of(product, factory.labels[order.label] if order.label else order.id)
        state.items[box] = Item(order, order, product.id, top, belt.id, factory.end_m)
        state.log("entered", order.id, belt.id, product.id)

    def drive_belts(self, state: State) -> None:
        for record, belt in zip(self._boxes.belts, self._factory.keys.conveyors, strict=True):
            way, reason = self._way(state, belt)
            is_empty = not state.items_on(belt.id) and not self._is_fed(state, belt)
            if is_empty or way < AT_STOP_M / 2:
                record["wanted"] = 0.0
                state.activities[belt.id] = (
                    Activity("idle") if is_empty else Activity("waiting", reason)
                )
            else:
                record["wanted"] = min(belt.speed, sqrt(BELT_ACCEL * way), way / _TAPER_S)
                state.activities[belt.id] = self._jam(state, belt) or Activity("running")

    def _jam(self, state: State, belt: Conveyor) -> Activity | None:
        """The belt goes on running under it, so it clears when what is in its way has gone."""
        stuck = [item for item in state.items_on(belt.id).values() if item.stuck_s > _JAMMED_S]
        if (first := max(stuck, key=lambda item: item.along, default=None)) is None:
            return None
        if (before := state.activities[belt.id]).state == "blocked":
            return before
        x, y = belt.point(first.along)
        reason = f"its cargo is jammed at ({x:.2f}, {y:.2f})"
        return Activity("blocked", reason)

    def _is_fed(self, state: State, belt: Conveyor) -> bool:
        return any(c.next == belt.id and state.items_on(c.id) for c in self._factory.keys.conveyors)

    def _way(self, state: State, belt: Conveyor) -> tuple[float, str]:
        """How far it may move, and what stops it then."""
        if arm := state.arm_at(belt.id):
            return 0.0, f"{arm} is working at it"
        factory, stops, leaving = self._factory, [(inf, "")], []
        for item in state.items_on(belt.id).values():
            stops += [
                (camera.at - item.along, f"{camera.id} has not recognised its cargo")
                for camera in factory.keys.cameras
                if camera.conveyor == belt.id and camera.id not in item.read_by
            ]
            to_end, hop = belt.length - factory.end_m - item.along, next_hop(factory, item)
            if hop and not hop[0]:
                leaving.append((to_end, item.order.number, factory.conveyors[hop[1]]))
            elif hop and hop[0]:
                stops.append((to_end, f"its cargo waits for {hop[0].arm}"))
            elif item.delivered_at is None:
                stops.append((to_end, f"nothing leads on to {item.order.to}"))
        is_free = min(stops)[0] >= AT_STOP_M / 2
        for to_end, number, after in leaving:
            if is_free and abs(to_end) <= AT_STOP_M:
                state.turns.ask(after.id, number)
            stops.append(self._way_onto(state, after, to_end, number))
        return min(stops)

    def _way_onto(
        self, state: State, after: Conveyor, to_end: float, number: int
    ) -> tuple[float, str]:
        """Past its own stop, a box goes only in its turn, and as far as the next belt takes it."""
        factory = self._factory
        if to_end >= -AT_STOP_M and not state.turns.is_first(after.id, number):
            return max(to_end, 0.0), f"an older order waits for {after.id}"
        last = min((item.along for item in state.items_on(after.id).values()), default=inf)
        spare = last + factory.end_m + to_end - factory.largest[0] - after.gap / 2
        onward = self._way(state, after)[0] if spare > 0 else 0.0
        return max(to_end, 0.0) + onward, f"{after.id} has no room"
