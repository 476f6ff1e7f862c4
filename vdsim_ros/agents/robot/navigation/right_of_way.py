"""How an AMR gets on with the others: it avoids their claims, asks for room, and gives way."""

from dataclasses import dataclass
from math import inf

import numpy as np

from vdsim_ros.agents.robot.navigation.driving import Driving
from vdsim_ros.agents.robot.navigation.following import Pose
from vdsim_ros.agents.robot.navigation.planning import Area
from vdsim_ros.agents.robot.navigation.traffic import MARGIN_M, Beacon, YieldRequest, come_near
from vdsim_ros.scene.agents.amr import Goal

RETRY_S = 1.0
# A robot stops waiting in its refuge for a robot that has stood for this long.
YIELD_S = 6.0
_PATIENCE_S = 0.6
# So many requests with no headway are a deadlock, and it then rests before the next.
_MOST_REQUESTS, _DEADLOCK_REST_S = 6, 15.0
_HEADWAY_M = 0.5
_TRAFFIC_REACH_M = 8.0
# What a metre through another robot's claim adds.
_MOVING, _STANDING, _YIELDED_TO, _IMMOVABLE = 2, 12, 60, 250


@dataclass
class Task:
    """How the pursuit of a goal stands. Giving way interrupts it."""

    ticket: float = inf
    # Its last goal, to which it returns after giving way.
    home: Goal | None = None
    is_in_place: bool = False
    must_replan: bool = False
    planned_at: float = -inf


class RightOfWay:
    """Drives in the navigator's place while the robot's beacon has yield requests."""

    def __init__(self, driving: Driving, task: Task) -> None:
        self._driving, self._task = driving, task
        self._board, self._beacon = driving.board, driving.beacon
        self.waiting_since, self._next_request = inf, -inf
        self.begin_task()

    def begin_task(self) -> None:
        self._least_left_m, self._requests, self._beacon.is_deadlocked = inf, 0, False

    def note_way_left(self, left_m: float) -> None:
        """Headway ends a deadlock."""
        if 0 < left_m < self._least_left_m - _HEADWAY_M:
            self.begin_task()
            self._least_left_m = left_m

    def apart(self, peer: Beacon) -> float:
        return self._beacon.radius + peer.radius + MARGIN_M + self._driving.grid.cell_m

    def traffic(self) -> list[Area]:
        """The others' claims, as places that a route would rather avoid."""
        askers = [request.peer for request in self._beacon.yield_requests]
        near = self._board.near(self._beacon, _TRAFFIC_REACH_M)
        areas = [Area(peer.claim[::-2], self.apart(peer), _MOVING) for peer in near]
        # One that stands counts however far off, or a long way round it would soon be given up.
        for peer in (peer for peer in self._board.beacons if peer is not self._beacon):
            is_fixed = peer.pose.is_still and not peer.can_move
            if peer in askers or peer.waiting_for or len(peer.claim) < 2 or is_fixed:
                cost = _YIELDED_TO if peer in askers else _STANDING if peer.can_move else _IMMOVABLE
                areas.append(Area(peer.claim[:1], self.apart(peer), cost))
        return areas

    def whom_to_ask(self, time: float, *, has_goal: bool) -> Beacon | None:
        """The robot in its way, if that has nowhere to go, or if this one leads a waiting ring."""
        beacon, blocker = self._beacon, self._beacon.waiting_for
        earliest = max(self.waiting_since + _PATIENCE_S, self._next_request)
        if not (blocker and blocker.can_move) or time < earliest:
            return None
        ring = beacon.waiting_ring()
        leads = bool(ring) and min(ring, key=lambda peer: (peer.rank, peer.name)) is beacon
        is_parked = not len(blocker.route) and time - blocker.last_moved >= _PATIENCE_S
        if not (leads or is_parked):
            return None
        if not (has_goal or beacon.yield_requests):
            # Its way home is not worth anyone's trouble.
            self._task.home = None
            return None
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            beacon.is_deadlocked, self._requests = True, _MOST_REQUESTS - 2
            self._next_request = time + _DEADLOCK_REST_S
            self._stop_giving_way()
            return None
        self._next_request = time + RETRY_S
        return blocker

    def hear_requests(self, time: float, pose: Pose) -> None:
        beacon = self._beacon
        for peer in self._board.beacons:
            if peer.asks is not beacon or not self._driving.can_plan(pose):
                continue
            to_goal = not peer.yield_requests
            asked = YieldRequest(peer, to_goal, peer.goal_number if to_goal else peer.refuge_number)
            inherited = [request for request in peer.yield_requests if request.peer is not beacon]
            before = beacon.yield_requests
            beacon.yield_requests = list(dict.fromkeys([*before, *inherited, asked]))
            if not before and not len(beacon.intent):
                beacon.intent = np.array([(pose.x, pose.y)])
            if self._seek_refuge(time, pose):
                beacon.refuge_number += 1
                self._task.is_in_place = False
            else:
                beacon.yield_requests = before
            # Whether on its way or with nowhere to go, it is now the one to be let through.
            beacon.rank = min(beacon.rank, peer.rank) - 1e-3
            self._task.ticket = self._task.ticket if beacon.yield_requests else beacon.rank

    def _seek_refuge(self, time: float, pose: Pose) -> bool:
        """Plans to the nearest place that is clear of the requested ways and of every claim."""
        spare, near = self._driving.grid.cell_m, self._board.near(self._beacon, _TRAFFIC_REACH_M)
        taken = [Area(r.way[::-2], self.apart(r.peer) + spare) for r in self._beacon.yield_requests]
        taken += [Area(peer.claim, self.apart(peer)) for peer in near]
        self._task.planned_at = time
        return self._driving.plan(pose, taken, self.traffic())

    def give_way(self, time: float, pose: Pose) -> None:
        driving, beacon = self._driving, self._beacon
        is_parked = not len(driving.route)
        beacon.yield_requests = [
            request
            for request in beacon.yield_requests
            if come_near(beacon.intent, request.way, self.apart(request.peer))
            or (not is_parked and len(request.way))
            if not is_parked or time - max(request.peer.last_moved, beacon.last_moved) < YIELD_S
        ]
        is_hindered = not is_parked and (driving.is_cramped or driving.blocker is not None)
        may_plan = driving.can_plan(pose) and time - self._task.planned_at >= RETRY_S
        if not beacon.yield_requests:
            self._stop_giving_way()
        elif driving.has_arrived(pose):
            driving.drop_route()
        elif is_hindered and may_plan and not self._seek_refuge(time, pose):
            self._stop_giving_way()

    def _stop_giving_way(self) -> None:
        self._beacon.yield_requests, self._task.must_replan = [], True
        self._beacon.refuge_number += 1
