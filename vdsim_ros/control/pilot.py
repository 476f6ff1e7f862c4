"""An AMR's autonomy. It knows its samples, its own pose and load, and the other robots' beacons."""

from collections import deque
from collections.abc import Iterable
from math import dist, inf, remainder, tau

import numpy as np

from vdsim_ros.control.driving import Driving
from vdsim_ros.control.following import STANDING_M_S, Pose, turn_toward
from vdsim_ros.control.mapping import MAPPING_RANGE_M
from vdsim_ros.control.planning import Area
from vdsim_ros.control.traffic import MARGIN_M, Beacon, Board, Favour, come_near, waiting_ring
from vdsim_ros.scene.amr import Goal

# Its map always has a rim of unseen cells, through which a route can try its luck.
MAP_REACH_M = MAPPING_RANGE_M + 2.5
_ALIGNED_RAD = 0.02
_AT_HOME_M = 0.25
_RETRY_S, _REPLAN_S, _PATIENCE_S = 1.0, 0.2, 0.6
# It stops waiting in its refuge for a robot that has stood for this long.
_FAVOUR_S = 6.0
# So many requests with no headway are a deadlock, and it then rests before the next.
_MOST_REQUESTS, _DEADLOCK_REST_S = 6, 15.0
_STALL_M, _STALL_S, _STALL_REST_S = 0.02, 2.0, 30.0
_STUCK = ("no_route", "deadlock", "stalled", "cargo_lost", "sensors_off")
_HEADWAY_M = 0.5
_TRAFFIC_REACH_M = 8.0
# What a metre through another robot's claim adds.
_MOVING, _STANDING, _FAVOURED, _IMMOVABLE = 2, 12, 60, 250


class Pilot:
    """`state` is one word, and `reason` says why it stands whenever it does."""

    def __init__(self, driving: Driving, board: Board, index: int, *, repeats: bool) -> None:
        self.driving = driving
        self.goals: deque[Goal] = deque()
        self.goals_reached = 0
        self.state, self.reason = "idle", "no goal"
        self.beacon = board.beacons[index]
        # Set by whoever feeds its map.
        self.map_has_opened = False
        # Set by a dispatcher: why it must stay where it is.
        self.held_for = ""
        self._board, self._index, self._repeats = board, index, repeats
        self._ticket = inf
        # Its last goal, to which it returns after giving way.
        self._home: Goal | None = None
        self._is_in_place = self._has_no_route = self._must_replan = False
        self._planned_at = self._next_request = -inf
        self._waiting_since = self._least_left_m = inf
        self._requests = 0
        self._last_headway, self._stalled_until = (0.0, self.beacon.pose), -inf
        self._is_too_far = False
        # Whether it stands for a reason that will not pass by itself.
        self.is_stuck = False

    def set_goals(self, goals: Iterable[Goal]) -> None:
        """In place of those that it has."""
        self.goals, self._home = deque(goals), None
        self._stalled_until = -inf
        self._start_task()

    def join(self, board: Board, index: int) -> None:
        """Another board lists its beacon from now on."""
        self._board, self._index = board, index
        self.driving.join(board, index)

    def start_anew(self) -> None:
        """It has been put elsewhere, and keeps its goals and its map."""
        self.driving.drop_route()
        self.beacon.favours = []
        self.set_goals(self.goals)

    def decide(self, time: float, pose: Pose, halt: tuple[str, str] | None) -> tuple[float, float]:
        """Its next twist. `halt` is a state and a reason for which it must not drive."""
        driving, beacon = self.driving, self.beacon
        halt = halt or (("docked", self.held_for) if self.held_for else self._stall(time, pose))
        beacon.can_move = halt is None
        driving.review(pose)
        turning = 0.0
        if halt:
            driving.drop_route()
            beacon.favours, beacon.intent = [], driving.route
        else:
            self._hear_requests(time, pose)
            if beacon.favours:
                self._give_way(time, pose)
            if not beacon.favours:
                turning = self._pursue_goal(time, pose)
        linear, angular = driving.advance(pose)
        if turning:
            linear, angular = driving.guarded(pose, 0.0, turning)
        beacon.is_driving = bool(linear or angular)
        is_held = driving.blocker and not beacon.is_driving and abs(pose.speed) < STANDING_M_S
        beacon.route, beacon.waiting_for = driving.remaining, driving.blocker if is_held else None
        self._waiting_since = min(self._waiting_since, time) if is_held else inf
        beacon.asks = self._whom_to_ask(time)
        self.is_stuck = False
        self.state, self.reason = halt or self._describe(time, is_moving=beacon.is_driving)
        self.is_stuck |= self.state in _STUCK
        return linear, angular

    def _stall(self, time: float, pose: Pose) -> tuple[str, str] | None:
        """It rests after driving its wheels for a while without getting anywhere."""
        since, then = self._last_headway
        turned = abs(remainder(pose.yaw - then.yaw, tau)) * self.beacon.radius
        if not self.beacon.is_driving or dist(pose[:2], then[:2]) + turned > _STALL_M:
            self._last_headway = (time, pose)
        elif time - since > _STALL_S:
            self._stalled_until = time + _STALL_REST_S
        if time < self._stalled_until:
            return (
                "stalled",
                "its wheels do not move it: they slip, or it is against what it cannot see",
            )
        return None

    def _start_task(self) -> None:
        self._ticket, self._must_replan = self._board.ticket(), True
        self._is_in_place = self._has_no_route = self.beacon.is_deadlocked = False
        self._least_left_m, self._requests, self._planned_at = inf, 0, -inf
        self.beacon.goal_number += 1
        self.beacon.intent = self.beacon.intent[:0]

    def _pursue_goal(self, time: float, pose: Pose) -> float:
        """Plans as needed. At its goal, returns the yaw rate that turns it to face as asked."""
        driving, beacon = self.driving, self.beacon
        goal = self.goals[0] if self.goals else self._way_home(pose)
        beacon.rank = self._ticket if self.goals else inf
        if goal is None:
            driving.drop_route()
            beacon.intent = driving.route
            return 0.0
        if driving.has_arrived(pose) and not self._must_replan:
            driving.drop_route()
            self._is_in_place = True
        if self._is_in_place:
            off, rate = turn_toward(
                driving.gait, pose.yaw, pose.yaw if goal.yaw is None else goal.yaw
            )
            if off > _ALIGNED_RAD:
                return rate
            self._finish_goal(goal)
            return 0.0
        if self._is_time_to_plan(time, pose):
            fits = driving.grid.cover(goal.x, goal.y, MAP_REACH_M)
            found = fits and driving.plan(pose, (goal.x, goal.y), self._traffic())
            self._has_no_route, self._must_replan, self.map_has_opened = not found, False, False
            self._planned_at, self._is_too_far = time, not fits
            if not found:
                driving.drop_route()
        elif self._must_replan:
            driving.drop_route()
        beacon.intent = driving.remaining
        left_m = len(beacon.intent) * driving.grid.cell_m
        if 0 < left_m < self._least_left_m - _HEADWAY_M:
            self._least_left_m, self._requests, beacon.is_deadlocked = left_m, 0, False
        return 0.0

    def _finish_goal(self, goal: Goal) -> None:
        self._home = goal
        if self.goals:
            self.goals.popleft()
            self.goals_reached += 1
            # One goal, over and over, would only count up.
            if self._repeats and self.goals:
                self.goals.append(goal)
        self._start_task()

    def _way_home(self, pose: Pose) -> Goal | None:
        """Its last goal, if it has left that and nobody else needs the place."""
        home = self._home
        is_on_its_way = len(self.driving.route) or self._is_in_place
        if home is None or not (is_on_its_way or dist(pose[:2], (home.x, home.y)) > _AT_HOME_M):
            return None
        place = np.array([(home.x, home.y)])
        for peer in self._board.beacons:
            lines = (peer.claim, peer.route, peer.intent) if peer is not self.beacon else ()
            if any(come_near(place, line, self._apart(peer)) for line in lines):
                return None
        return home

    def _is_time_to_plan(self, time: float, pose: Pose) -> bool:
        driving, since = self.driving, time - self._planned_at
        if not driving.can_plan(pose):
            return False
        if self._has_no_route and not self._must_replan:
            # Only what has gone from the map, or its having been moved, can open a way.
            return since >= _RETRY_S and (
                self.map_has_opened or self.beacon.last_moved > self._planned_at
            )
        if self._must_replan or not len(driving.route):
            return True
        return (
            since >= _REPLAN_S
            if driving.is_cramped
            else bool(driving.blocker) and since >= _RETRY_S
        )

    def _apart(self, peer: Beacon) -> float:
        return self.beacon.radius + peer.radius + MARGIN_M + self.driving.grid.cell_m

    def _traffic(self) -> list[Area]:
        """The others' claims, as places that a route would rather avoid."""
        favoured = [favour.peer for favour in self.beacon.favours]
        near = self._board.near(self._index, _TRAFFIC_REACH_M)
        areas = [Area(peer.claim[::-2], self._apart(peer), _MOVING) for peer in near]
        # One that stands counts however far off, or a long way round it would soon be given up.
        for peer in (peer for peer in self._board.beacons if peer is not self.beacon):
            if (
                peer in favoured
                or peer.waiting_for
                or len(peer.claim) < 2
                or (peer.pose.is_still and not peer.can_move)
            ):
                cost = _FAVOURED if peer in favoured else _STANDING if peer.can_move else _IMMOVABLE
                areas.append(Area(peer.claim[:1], self._apart(peer), cost))
        return areas

    def _whom_to_ask(self, time: float) -> Beacon | None:
        """The robot in its way, if that has nowhere to go, or if this one leads a waiting ring."""
        beacon, blocker = self.beacon, self.beacon.waiting_for
        if not (blocker and blocker.can_move) or time < max(
            self._waiting_since + _PATIENCE_S, self._next_request
        ):
            return None
        ring = waiting_ring(beacon)
        leads = bool(ring) and min(ring, key=lambda peer: (peer.rank, peer.name)) is beacon
        is_parked = not len(blocker.route) and time - blocker.last_moved >= _PATIENCE_S
        if not (leads or is_parked):
            return None
        if not (self.goals or beacon.favours):
            # Its way home is not worth anyone's trouble.
            self._home = None
            return None
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            beacon.is_deadlocked, self._requests = True, _MOST_REQUESTS - 2
            self._next_request = time + _DEADLOCK_REST_S
            self._stop_giving_way()
            return None
        self._next_request = time + _RETRY_S
        return blocker

    def _hear_requests(self, time: float, pose: Pose) -> None:
        beacon = self.beacon
        for peer in self._board.beacons:
            if peer.asks is not beacon or not self.driving.can_plan(pose):
                continue
            to_goal = not peer.favours
            asked = Favour(peer, to_goal, peer.goal_number if to_goal else peer.refuge_number)
            inherited = [favour for favour in peer.favours if favour.peer is not beacon]
            before = beacon.favours
            beacon.favours = list(dict.fromkeys([*before, *inherited, asked]))
            if not before and not len(beacon.intent):
                beacon.intent = np.array([(pose.x, pose.y)])
            if self._seek_refuge(time, pose):
                beacon.refuge_number += 1
                self._is_in_place = False
            else:
                beacon.favours = before
            # Whether on its way or with nowhere to go, it is now the one to be let through.
            beacon.rank = min(beacon.rank, peer.rank) - 1e-3
            self._ticket = self._ticket if beacon.favours else beacon.rank

    def _seek_refuge(self, time: float, pose: Pose) -> bool:
        """Plans to the nearest place that is clear of the favoured ways and of every claim."""
        spare = self.driving.grid.cell_m
        taken = [Area(f.way[::-2], self._apart(f.peer) + spare) for f in self.beacon.favours]
        taken += [
            Area(p.claim, self._apart(p)) for p in self._board.near(self._index, _TRAFFIC_REACH_M)
        ]
        self._planned_at = time
        return self.driving.plan(pose, taken, self._traffic())

    def _give_way(self, time: float, pose: Pose) -> None:
        driving, beacon = self.driving, self.beacon
        is_parked = not len(driving.route)
        beacon.favours = [
            favour
            for favour in beacon.favours
            if come_near(beacon.intent, favour.way, self._apart(favour.peer))
            or (not is_parked and len(favour.way))
            if not is_parked or time - max(favour.peer.last_moved, beacon.last_moved) < _FAVOUR_S
        ]
        if not beacon.favours:
            self._stop_giving_way()
        elif driving.has_arrived(pose):
            driving.drop_route()
        elif (
            not is_parked
            and self._is_time_to_plan_refuge(time, pose)
            and not self._seek_refuge(time, pose)
        ):
            self._stop_giving_way()

    def _is_time_to_plan_refuge(self, time: float, pose: Pose) -> bool:
        driving = self.driving
        is_hindered = driving.is_cramped or driving.blocker is not None
        return is_hindered and driving.can_plan(pose) and time - self._planned_at >= _RETRY_S

    def _stop_giving_way(self) -> None:
        self.beacon.favours, self._must_replan = [], True
        self.beacon.refuge_number += 1

    def _describe(self, time: float, *, is_moving: bool) -> tuple[str, str]:
        beacon, blocker = self.beacon, self.beacon.waiting_for
        if blocker and (beacon.is_deadlocked or (blocker.is_deadlocked and waiting_ring(beacon))):
            return "deadlock", f"it and {blocker.name} are in each other's way, and cannot get past"
        if blocker:
            is_fixed = not blocker.can_move and time - blocker.last_moved > _RETRY_S
            self.is_stuck = is_fixed and time - self._waiting_since > _FAVOUR_S
            return "waiting", f"waiting for {blocker.name}" + ", which cannot give way" * is_fixed
        if beacon.favours:
            names = dict.fromkeys(favour.peer.name for favour in beacon.favours)
            return "giving_way", f"giving way to {', '.join(names)}"
        if not self.goals:
            return (
                ("returning", "")
                if is_moving
                else ("arrived", "at its last goal")
                if self.goals_reached
                else ("idle", "no goal")
            )
        if self._has_no_route:
            goal, width = self.goals[0], 2 * beacon.radius
            if self._is_too_far:
                return "no_route", f"({goal.x:g}, {goal.y:g}) is too far away for its map"
            return "no_route", f"no route to ({goal.x:g}, {goal.y:g}) that is {width:.2f} m wide"
        if not is_moving and time - beacon.last_moved > _RETRY_S and len(self.driving.route):
            return "no_route", "no room to turn"
        return "driving", ""
