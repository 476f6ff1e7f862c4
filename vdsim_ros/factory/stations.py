"""Sets the arms to work, and lets their tools take and leave cargo."""

import logging
from math import atan2, dist, remainder, tau

import numpy as np

from vdsim_ros.core.errors import UnreachableError
from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.arms.transfers import Spot, Transfer
from vdsim_ros.factory.flow import cameras_ahead, is_at_end, is_entry_clear, next_hop
from vdsim_ros.factory.robots import FactoryRobots
from vdsim_ros.factory.state import Activity, Grip, Handover, Item, State
from vdsim_ros.multibody.cargo import Boxes
from vdsim_ros.scene.factory.keys import Buffer, Conveyor, Dock, Factory, Station
from vdsim_ros.scene.model import Scene

log = logging.getLogger(__name__)

# The tool holds a box whose surface is this near to its point.
_GRIP_M = 0.005
_AT_REST_M_S = 0.01
_SETTLED_S = 0.2
_RETRY_S = 2.0
# A box or a deck that has moved further is not where the arm's moves count on it.
_SHIFT_M, _TURN_RAD = 0.03, 0.1


class _NotNowError(Exception):
    """Why a station cannot begin."""


def manual_activity(arm: Arm) -> Activity:
    """The activity of an arm that is under commands."""
    if arm.is_busy:
        return Activity("jogging" if arm.is_jogging else "moving")
    return Activity("manual", arm.refusal or "it waits for commands")


def _has_moved(spot: Spot, planned: Spot) -> bool:
    turned = abs(remainder(spot.yaw - planned.yaw, tau))
    return dist(spot[:3], planned[:3]) > _SHIFT_M or turned > _TURN_RAD


class Stations:
    """Both places of a transfer are the arm's alone until it has let go and risen."""

    def __init__(
        self, scene: Scene, factory: Factory, state: State, boxes: Boxes, robots: FactoryRobots
    ) -> None:
        """Raises SceneError for a station out of reach."""
        self._factory, self._state, self._boxes, self._robots = factory, state, boxes, robots
        stations = factory.keys.stations
        self._transfers = {s: Transfer(scene, factory, s, state.arms[s.arm]) for s in stations}

    def use_tool(self, arm: Arm, action: str) -> None:
        state, holds = self._state, arm.name in self._state.grips
        if self._calls_off(arm):
            return
        if action == "release" and holds:
            self._release(arm)
        elif action == "grip" and not holds and (problem := self._grip(arm)):
            arm.refusal = problem
            log.warning("%s grips nothing at %g s: %s", arm.name, state.time, problem)
            state.log("grip_failed", "", arm.name, problem)
            if arm.manual is None and (handover := state.handovers.pop(arm.name, None)):
                arm.replace_work([handover.plan.over_source, handover.plan.home])

    def _release(self, arm: Arm) -> None:
        state, box = self._state, self._state.grips.pop(arm.name).box
        self._boxes.hold(box, is_held=False)
        handover, item, place = state.handovers.pop(arm.name, None), state.items[box], ""
        if arm.manual is None and (station := state.transfers.get(arm.name)):
            place = station.to if handover else station.source
        if place and handover and handover.robot:
            item.place = handover.robot
        state.log("released", item.order.id, arm.name, place)

    def _calls_off(self, arm: Arm) -> bool:
        """Turns the arm back if its box or its robot has gone. A box in hand is put back."""
        state = self._state
        if arm.manual is not None or (handover := state.handovers.get(arm.name)) is None:
            return False
        station, holds = state.transfers[arm.name], arm.name in state.grips
        robot, item = handover.robot, state.items.get(handover.box)
        if robot and (
            state.docked_at(station.to) != robot
            or _has_moved(self._robots.deck(robot), handover.target)
        ):
            problem = f"{robot} has moved from its place at {station.to}"
        elif not holds and (not item or _has_moved(self._spot(handover.box), handover.source)):
            problem = f"its box has moved from its place at {station.source}"
        else:
            return False
        state.log("called_off", item.order.id if item else "", arm.name, problem)
        arm.replace_work(handover.plan.way_back(len(arm.work), holds=holds))
        del state.handovers[arm.name]
        return True

    def _grip(self, arm: Arm) -> str:
        """Takes the box at the tool. Returns why it cannot, if so."""
        state, boxes = self._state, self._boxes
        tool_w = arm.chain.base_w @ arm.chain.tool(arm.joints)
        for box, item in state.items.items():
            pose_w, product = boxes.pose(box), boxes.product(box)
            outside = np.abs((np.linalg.inv(pose_w) @ tool_w)[:3, 3]) - np.divide(product.size, 2)
            if abs(outside.max()) <= _GRIP_M and not boxes.table["is_held"][box]:
                if product.mass > arm.keys.model.payload_kg:
                    return f"{product.id} is heavier than its {arm.keys.model.payload_kg:g} kg"
                state.grips[arm.name] = Grip(box, np.linalg.inv(tool_w) @ pose_w)
                boxes.hold(box, is_held=True)
                state.log("picked", item.order.id, arm.name, item.place)
                item.place, arm.refusal = arm.name, ""
                return ""
        return "no cargo is at its tool"

    def assign(self) -> None:
        state = self._state
        for name, arm in state.arms.items():
            if name in state.transfers and len(arm.work) <= 1:
                del state.transfers[name]
                state.handovers.pop(name, None)
            self._calls_off(arm)
            if arm.manual is not None:
                state.activities[name] = manual_activity(arm)
            elif arm.work:
                state.activities[name] = Activity("working")
            else:
                state.activities[name] = self._begin(arm)

    def _begin(self, arm: Arm) -> Activity:
        """Starts the transfer of the oldest order that the arm can take."""
        state, reason = self._state, ""
        if arm.name in state.grips and any(s.arm == arm.name for s in self._transfers):
            return Activity("blocked", "it still holds a box")
        if state.time < state.next_tries.get(arm.name, 0.0):
            return state.activities[arm.name]
        for box, item in state.oldest_first():
            is_placed = item.place and item.place not in state.arms
            station = hop.station if is_placed and (hop := next_hop(self._factory, item)) else None
            if not (station and station.arm == arm.name and self._is_ready(station, box, item)):
                continue
            try:
                self._take_turn(station, item)
                source, target = self._spot(box), self._room(station)
                height = self._boxes.product(box).size[2]
                plan = self._transfers[station].plan(source, target, height)
            except _NotNowError as why:
                reason = reason or str(why)
            except UnreachableError as error:
                state.next_tries[arm.name] = state.time + _RETRY_S
                return Activity("blocked", str(error))
            else:
                arm.work.extend(plan.actions)
                state.transfers[arm.name] = station
                robot = state.docked_at(station.to)
                state.handovers[arm.name] = Handover(plan, box, source, robot, target)
                return Activity("working")
        return Activity("waiting", reason) if reason else Activity("idle")

    def _take_turn(self, station: Station, item: Item) -> None:
        state = self._state
        if not (other := state.arm_at(station.source)):
            state.arbiter.ask(station.to, item.order.number)
        if other := other or state.arm_at(station.to):
            raise _NotNowError(f"{other} is working there")
        if not state.arbiter.is_first(station.to, item.order.number):
            raise _NotNowError(f"an older order waits for {station.to}")

    def _is_ready(self, station: Station, box: int, item: Item) -> bool:
        source = self._factory.places[station.source]
        if item.settled_s < _SETTLED_S or self._boxes.table["speed"][box] > _AT_REST_M_S:
            return False
        if isinstance(source, Conveyor):
            return is_at_end(self._factory, item) and not cameras_ahead(self._factory, item)
        return isinstance(source, Buffer) or self._state.docked_at(source.id) == item.place

    def _spot(self, box: int) -> Spot:
        shape = self._boxes.shapes[box]
        x, y, z = shape["pos"].tolist()
        return Spot(x, y, z - shape["half_size"][2], atan2(shape["rot"][1, 0], shape["rot"][0, 0]))

    def _room(self, station: Station) -> Spot:
        state, target = self._state, self._factory.places[station.to]
        spots = self._transfers[station].targets
        if isinstance(target, Dock):
            if (robot := state.docked_at(target.id)) is None or state.items_on(robot):
                raise _NotNowError(f"no empty robot is at {target.id}")
            return self._robots.deck(robot)
        if isinstance(target, Conveyor):
            if not is_entry_clear(self._factory, state, target):
                raise _NotNowError(f"{target.id} has no room")
            return spots[0]
        taken = [self._boxes.shapes["pos"][box, :2] for box in state.items_on(target.id)]
        for spot in spots:
            if all(dist(spot[:2], place) > 0.9 * min(self._factory.slot_m) for place in taken):
                return spot
        raise _NotNowError(f"{target.id} is full")
