"""Sets the arms to work, and lets their tools take and leave cargo."""

import logging
from math import atan2, dist

import numpy as np

from vdsim_ros.core.errors import UnreachableError
from vdsim_ros.factory.arm import Arm
from vdsim_ros.factory.cargo import Boxes
from vdsim_ros.factory.dispatch import Carriers
from vdsim_ros.factory.flow import AT_STOP_M, is_entry_clear, next_hop
from vdsim_ros.factory.state import Activity, Grip, Item, State
from vdsim_ros.factory.transfers import Spot, Transfer
from vdsim_ros.scene.factory import Buffer, Conveyor, Dock, Factory, Station
from vdsim_ros.scene.model import Scene

log = logging.getLogger(__name__)

# The tool holds a box whose surface is this near to its point.
GRIP_M = 0.005
_AT_REST_M_S = 0.01
_SETTLED_S = 0.2
_RETRY_S = 2.0


class _NotNowError(Exception):
    """Why a station cannot begin."""


def manual_activity(arm: Arm) -> Activity:
    """Of one that is under commands."""
    if arm.is_busy:
        return Activity("jogging" if arm.is_jogging else "moving")
    return Activity("manual", arm.refusal or "it waits for commands")


class Stations:
    """Both places of a transfer are the arm's alone until it has let go and risen."""

    def __init__(
        self, scene: Scene, factory: Factory, arms: dict[str, Arm], boxes: Boxes, carriers: Carriers
    ) -> None:
        """Raises SceneError for a station out of reach."""
        self._factory, self._boxes, self._carriers = factory, boxes, carriers
        self._transfers = {
            s: Transfer(scene, factory, s, arms[s.arm]) for s in factory.keys.stations
        }

    def use_tool(self, state: State, arm: Arm, action: str) -> None:
        if action == "release" and (grip := state.grips.pop(arm.name, None)):
            self._boxes.hold(grip.box, is_held=False)
            station = state.transfers.get(arm.name) if arm.manual is None else None
            state.log(
                "released", state.items[grip.box].order.id, arm.name, station.to if station else ""
            )
        elif (
            action == "grip" and arm.name not in state.grips and (problem := self._grip(state, arm))
        ):
            arm.refusal = problem
            log.warning("%s grips nothing at %g s: %s", arm.name, state.time, problem)
            state.log("grip_failed", "", arm.name, problem)
            if arm.manual is None and arm.name in state.transfers:
                # It only rises and goes home.
                _, rise, *_, home = arm.work
                arm.work.clear()
                arm.work.extend([rise, home])

    def _grip(self, state: State, arm: Arm) -> str:
        boxes, tool_w = self._boxes, arm.chain.base_w @ arm.chain.tool(arm.joints)
        for box, item in state.items.items():
            pose_w, product = boxes.pose(box), boxes.product(box)
            outside = np.abs((np.linalg.inv(pose_w) @ tool_w)[:3, 3]) - np.divide(product.size, 2)
            if abs(outside.max()) <= GRIP_M and not boxes.table["is_held"][box]:
                if product.mass > arm.keys.model.payload_kg:
                    return f"{product.id} is heavier than its {arm.keys.model.payload_kg:g} kg"
                state.grips[arm.name] = Grip(box, np.linalg.inv(tool_w) @ pose_w)
                boxes.hold(box, is_held=True)
                state.log("picked", item.order.id, arm.name, item.place)
                item.place, arm.refusal = arm.name, ""
                return ""
        return "no cargo is at its tool"

    def assign(self, state: State) -> None:
        for name, arm in state.arms.items():
            if name in state.transfers and len(arm.work) <= 1:
                del state.transfers[name]
            if arm.manual is not None:
                state.activities[name] = manual_activity(arm)
            elif arm.work:
                state.activities[name] = Activity("working")
            else:
                state.activities[name] = self._begin(state, arm)

    def _begin(self, state: State, arm: Arm) -> Activity:
        """With the oldest order that it can."""
        if arm.name in state.grips and any(s.arm == arm.name for s in self._transfers):
            return Activity("blocked", "it still holds a box")
        if state.time < state.next_tries.get(arm.name, 0.0):
            return state.activities[arm.name]
        reason = ""
        for box, item in sorted(state.items.items(), key=lambda pair: pair[1].order.due):
            is_placed = item.place and item.place not in state.arms
            station = hop[0] if is_placed and (hop := next_hop(self._factory, item)) else None
            if not (
                station and station.arm == arm.name and self._is_ready(state, station, box, item)
            ):
                continue
            try:
                if other := state.arm_at(station.source) or state.arm_at(station.to):
                    raise _NotNowError(f"{other} is working there")
                height = self._boxes.product(box).size[2]
                arm.work.extend(
                    self._transfers[station].actions(
                        self._spot(box), self._room(state, station), height
                    )
                )
            except _NotNowError as why:
                reason = reason or str(why)
            except UnreachableError as error:
                state.next_tries[arm.name] = state.time + _RETRY_S
                return Activity("blocked", str(error))
            else:
                state.transfers[arm.name] = station
                return Activity("working")
        return Activity("waiting", reason) if reason else Activity("idle")

    def _is_ready(self, state: State, station: Station, box: int, item: Item) -> bool:
        source = self._factory.places[station.source]
        if item.settled_s < _SETTLED_S or self._boxes.table["speed"][box] > _AT_REST_M_S:
            return False
        if isinstance(source, Conveyor):
            cameras = (c.id for c in self._factory.keys.cameras if c.conveyor == source.id)
            is_at_end = item.along >= source.length - self._factory.end_m - AT_STOP_M
            return is_at_end and all(camera in item.read_by for camera in cameras)
        return isinstance(source, Buffer) or self._docked(state, source) == item.place

    def _docked(self, state: State, dock: Dock) -> str | None:
        return next(
            (name for name, e in state.errands.items() if e.is_docked and e.dock == dock.id), None
        )

    def _spot(self, box: int) -> Spot:
        shape = self._boxes.shapes[box]
        x, y, z = shape["pos"].tolist()
        return Spot(x, y, z - shape["half_size"][2], atan2(shape["rot"][1, 0], shape["rot"][0, 0]))

    def _room(self, state: State, station: Station) -> Spot:
        target, spots = self._factory.places[station.to], self._transfers[station].targets
        if isinstance(target, Dock):
            if (robot := self._docked(state, target)) is None or state.items_on(robot):
                raise _NotNowError(f"no empty robot is at {target.id}")
            return self._carriers.deck(robot)
        if isinstance(target, Conveyor):
            if not is_entry_clear(self._factory, state, target):
                raise _NotNowError(f"{target.id} has no room")
            return spots[0]
        taken = [self._boxes.shapes["pos"][box, :2] for box in state.items_on(target.id)]
        for spot in spots:
            if all(dist(spot[:2], place) > 0.9 * min(self._factory.slot_m) for place in taken):
                return spot
        raise _NotNowError(f"{target.id} is full")
