"""The moves by which an arm takes a box from one place to another."""

from collections.abc import Iterator
from math import pi, remainder
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import UnreachableError
from vdsim_ros.factory.arms.arm import Action, Arm, Move
from vdsim_ros.factory.arms.kinematics import pose_from
from vdsim_ros.scene.factory.arms import HOME
from vdsim_ros.scene.factory.keys import Buffer, Conveyor, Factory, Station
from vdsim_ros.scene.model import Scene

# A robot counts as docked within this.
DOCKED_M = 0.06
_LET_GO_M = 0.002
# While the tool takes hold, or lets go.
_WAIT = Move(None, 0.2)
_USUAL_DECK_M = 0.3


class Spot(NamedTuple):
    """Where a box stands: the middle of its underside, in the world."""

    x: float
    y: float
    z: float
    yaw: float


class Plan(NamedTuple):
    """The moves of one transfer."""

    over_source: Move
    at_source: Move
    over_target: Move
    at_target: Move
    home: Move

    @property
    def actions(self) -> list[Action]:
        taking: list[Action] = [self.over_source, self.at_source, "grip", _WAIT, self.over_source]
        leaving: list[Action] = [self.at_target, "release", _WAIT, self.over_target]
        return [*taking, self.over_target, *leaving, self.home]

    def way_back(self, left: int, *, holds: bool) -> list[Action]:
        """Home by the way that it came with `left` actions to go, putting back what it holds."""
        actions: list[Action] = []
        for action in reversed(self.actions[:-left]):
            if isinstance(action, Move) and action.joints is not None:
                actions.append(action)
                actions += ["release", _WAIT] if holds and action is self.at_source else []
        return [*actions, self.home]


def spots_of(scene: Scene, factory: Factory, name: str, *, is_source: bool) -> list[Spot]:
    """Where boxes are meant to stand at a place. A dock has a spot for each height of deck."""
    place, floor_z = factory.places[name], scene.ground.height
    if isinstance(place, Conveyor):
        along = factory.last_stop(place) if is_source else factory.end_m
        return [Spot(*place.point(along), floor_z + place.height, place.yaw)]
    if isinstance(place, Buffer):
        return [Spot(x, y, floor_z + place.height, place.yaw) for x, y in factory.slots(place)]
    decks = {a.model.size[2] for a in scene.agents if a.name in factory.robots}
    x, y = place.pos
    return [Spot(x, y, floor_z + height, place.yaw) for height in sorted(decks) or [_USUAL_DECK_M]]


class Transfer:
    """Plans a station's moves. All poses are solved from two, so the arm keeps its posture."""

    def __init__(self, scene: Scene, factory: Factory, station: Station, arm: Arm) -> None:
        """Raises SceneError for a place that the arm cannot reach."""
        self._chain, self._home, self._seconds = arm.chain, arm.poses[HOME], arm.keys.move_seconds
        self.sources = spots_of(scene, factory, station.source, is_source=True)
        self.targets = spots_of(scene, factory, station.to, is_source=False)
        self._travel_z = max(s.z for s in (*self.sources, *self.targets)) + station.lift
        # A lift out of a buffer must also clear the boxes beside it.
        places = (factory.places[station.source], factory.places[station.to])
        if any(isinstance(place, Buffer) and max(place.slots) > 1 for place in places):
            self._travel_z += factory.largest[2]
        heights = {product.size[2] for product in factory.keys.products} or {factory.largest[2]}
        self._postures: list[tuple[Floats, float]] = []
        near = self._home
        ends = (("from", station.source, self.sources), ("to", station.to, self.targets))
        for key, name, spots in ends:
            slack = DOCKED_M * (name in factory.docks)
            try:
                self._postures.append(self._posture(spots[len(spots) // 2], max(heights), near))
                near = self._postures[-1][0]
                for spot in _with_slack(spots, slack):
                    for height in heights:
                        self._above_and_at(self._postures[-1], spot, height)
            except UnreachableError as error:
                problem = f"{arm.name} cannot reach {name}: {error}"
                raise factory.entry_of(station).error_at(key, problem) from None

    def plan(self, source: Spot, target: Spot, height: float) -> Plan:
        """The moves for a box of this height. Raises UnreachableError."""
        over_source, at_source = self._above_and_at(self._postures[0], source, height)
        target = target._replace(z=target.z + _LET_GO_M)
        over_target, at_target = self._above_and_at(self._postures[1], target, height)
        return Plan(over_source, at_source, over_target, at_target, Move(self._home, self._seconds))

    def _posture(self, spot: Spot, height: float, near: Floats) -> tuple[Floats, float]:
        """A box is the same after half a turn, so the tool takes whichever yaw is nearer."""
        found, errors = [], []
        for yaw in (spot.yaw, spot.yaw + pi):
            target = self._tool(spot, self._travel_z + height, yaw)
            try:
                found.append((self._chain.solve(target, near), yaw))
            except UnreachableError as error:
                errors.append(error)
        if not found:
            raise errors[0]
        return min(found, key=lambda posture: np.abs(posture[0] - near).sum())

    def _above_and_at(self, posture: tuple[Floats, float], spot: Spot, height: float) -> list[Move]:
        chain, (joints, usual_yaw), moves = self._chain, posture, []
        yaw = usual_yaw + remainder(spot.yaw - usual_yaw, pi)
        for z in (self._travel_z + height, spot.z + height):
            target = self._tool(spot, z, yaw)
            reached = chain.descend(target, joints)
            joints = chain.solve(target, joints) if reached is None else chain.checked(reached)
            moves.append(Move(joints, self._seconds))
        return moves

    def _tool(self, spot: Spot, z: float, yaw: float) -> Floats:
        return self._chain.in_base(pose_from((spot.x, spot.y, z), (pi, 0.0, yaw)))


def _with_slack(spots: list[Spot], slack: float) -> Iterator[Spot]:
    for spot in spots:
        for dx, dy in dict.fromkeys([(slack, 0.0), (-slack, 0.0), (0.0, slack), (0.0, -slack)]):
            yield spot._replace(x=spot.x + dx, y=spot.y + dy)
