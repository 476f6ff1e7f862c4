"""An AMR's autonomy. It knows its samples, its own pose and load, and the other robots' beacons."""

from collections import deque
from collections.abc import Iterable
from math import dist, inf, remainder, tau

import numpy as np

from vdsim_ros.agents.robot.navigation.driving import Driving
from vdsim_ros.agents.robot.navigation.following import Pose, turn_toward
from vdsim_ros.agents.robot.navigation.right_of_way import RETRY_S, YIELD_S, RightOfWay, Task
from vdsim_ros.agents.robot.navigation.traffic import come_near
from vdsim_ros.scene.agents.amr import Goal

_ALIGNED_RAD = 0.02
_AT_HOME_M = 0.25
_REPLAN_S = 0.2
_STALL_M, _STALL_S, _STALL_REST_S = 0.02, 2.0, 30.0
_STUCK = ("no_route", "deadlock", "stalled", "cargo_lost", "sensors_off", "overloaded")
_STALLED = "its wheels do not move it: they slip, or it is against what it cannot see"
# A robot that tries again is free when it has come this far from where it stalled.
_FREED_M = 0.25


class Navigator:
    """Pursues a robot's goals. `state` is one word, and `reason` says why the robot stands."""

    def __init__(self, driving: Driving, *, repeats: bool) -> None:
        self.driving, self.beacon = driving, driving.beacon
        self.goals: deque[Goal] = deque()
        self.goals_reached = 0
        self.state, self.reason = "idle", "no goal"
        # Set by whoever feeds its map.
        self.map_has_opened = False
        # Set by a dispatcher: why it must stay where it is.
        self.held_for = ""
        self._board, self._repeats = driving.board, repeats
        self._task, self._has_no_route, self._is_too_far = Task(), False, False
        self._right_of_way = RightOfWay(driving, self._task)
        self._last_headway, self._stalled_until = (0.0, self.beacon.pose), -inf
        # Whether it stands for a reason that will not pass by itself.
        self.is_stuck = False
        self._stalled_at: tuple[float, float] | None = None

    @property
    def hindrance(self) -> str:
        """Why the robot is stuck, also while it tries again in vain; or else empty."""
        return self.reason if self.is_stuck else _STALLED if self._stalled_at else ""

    def set_goals(self, goals: Iterable[Goal]) -> None:
        """Replaces the robot's goals."""
        self.goals, self._task.home = deque(goals), None
        self._stalled_until = -inf
        self._start_task()

    def start_anew(self) -> None:
        """The robot has been put elsewhere, and keeps its goals and its map."""
        self.driving.drop_route()
        self.beacon.yield_requests = []
        self.set_goals(self.goals)

    def decide(self, time: float, halt: tuple[str, str] | None) -> tuple[float, float]:
        """The robot's next twist. `halt` is a state and a reason for which it must not drive."""
        driving, beacon, right_of_way = self.driving, self.beacon, self._right_of_way
        pose = beacon.pose
        halt = halt or (("docked", self.held_for) if self.held_for else self._stall(time, pose))
        beacon.can_move = halt is None
        driving.review(pose)
        turning = 0.0
        if halt:
            driving.drop_route()
            beacon.yield_requests, beacon.intent = [], driving.route
        else:
            right_of_way.hear_requests(time, pose)
            if beacon.yield_requests:
                right_of_way.give_way(time, pose)
            if not beacon.yield_requests:
                turning = self._pursue_goal(time, pose)
        linear, angular = driving.advance(pose)
        if turning:
            linear, angular = driving.guarded(pose, 0.0, turning)
        beacon.is_driving = bool(linear or angular)
        is_held = driving.blocker and not beacon.is_driving and pose.is_slow
        beacon.route, beacon.waiting_for = driving.remaining, driving.blocker if is_held else None
        right_of_way.waiting_since = min(right_of_way.waiting_since, time) if is_held else inf
        beacon.asks = right_of_way.whom_to_ask(time, has_goal=bool(self.goals))
        self.is_stuck = False
        self.state, self.reason = halt or self._describe(time, is_moving=beacon.is_driving)
        self.is_stuck |= self.state in _STUCK
        return linear, angular

    def _stall(self, time: float, pose: Pose) -> tuple[str, str] | None:
        """A robot rests after driving its wheels for a while without getting anywhere."""
        since, then = self._last_headway
        turned = abs(remainder(pose.yaw - then.yaw, tau)) * self.beacon.radius
        if not self.beacon.is_driving or dist(pose[:2], then[:2]) + turned > _STALL_M:
            self._last_headway = (time, pose)
        elif time - since > _STALL_S:
            self._stalled_until, self._stalled_at = time + _STALL_REST_S, (pose.x, pose.y)
        if self._stalled_at and dist(self._stalled_at, pose[:2]) > _FREED_M:
            self._stalled_at = None
        return ("stalled", _STALLED) if time < self._stalled_until else None

    def _start_task(self) -> None:
        self._task.ticket, self._task.must_replan = self._board.ticket(), True
        self._task.is_in_place = self._has_no_route = False
        self._task.planned_at, self._stalled_at = -inf, None
        self._right_of_way.begin_task()
        self.beacon.goal_number += 1
        self.beacon.intent = self.beacon.intent[:0]

    def _pursue_goal(self, time: float, pose: Pose) -> float:
        """Plans as needed. At its goal, returns the yaw rate that turns it to face as asked."""
        driving, beacon = self.driving, self.beacon
        goal = self.goals[0] if self.goals else self._way_home(pose)
        beacon.rank = self._task.ticket if self.goals else inf
        if goal is None:
            driving.drop_route()
            beacon.intent = driving.route
            return 0.0
        if driving.has_arrived(pose) and not self._task.must_replan:
            driving.drop_route()
            self._task.is_in_place = True
        if self._task.is_in_place:
            wanted = pose.yaw if goal.yaw is None else goal.yaw
            off, rate = turn_toward(driving.limits, pose.yaw, wanted)
            if off > _ALIGNED_RAD:
                return rate
            self._finish_goal(goal)
            return 0.0
        if self._is_time_to_plan(time, pose):
            fits = driving.extend_map((pose.x, pose.y), (goal.x, goal.y))
            found = fits and driving.plan(pose, (goal.x, goal.y), self._right_of_way.traffic())
            self._has_no_route, self._is_too_far, self._task.planned_at = not found, not fits, time
            self._task.must_replan = self.map_has_opened = False
            if not found:
                driving.drop_route()
        elif self._task.must_replan:
            driving.drop_route()
        beacon.intent = driving.remaining
        self._right_of_way.note_way_left(len(beacon.intent) * driving.grid.cell_m)
        return 0.0

    def _finish_goal(self, goal: Goal) -> None:
        self._task.home = goal
        if self.goals:
            self.goals.popleft()
            self.goals_reached += 1
            # One goal, over and over, would only count up.
            if self._repeats and self.goals:
                self.goals.append(goal)
        self._start_task()

    def _way_home(self, pose: Pose) -> Goal | None:
        """The robot's last goal, if it has left that and nobody else needs the place."""
        home = self._task.home
        is_on_its_way = len(self.driving.route) or self._task.is_in_place
        if home is None or not (is_on_its_way or dist(pose[:2], (home.x, home.y)) > _AT_HOME_M):
            return None
        place = np.array([(home.x, home.y)])
        for peer in self._board.beacons:
            lines = (peer.claim, peer.route, peer.intent) if peer is not self.beacon else ()
            if any(come_near(place, line, self._right_of_way.apart(peer)) for line in lines):
                return None
        return home

    def _is_time_to_plan(self, time: float, pose: Pose) -> bool:
        driving, since = self.driving, time - self._task.planned_at
        if not driving.can_plan(pose):
            return False
        if self._has_no_route and not self._task.must_replan:
            # Only what has gone from the map, or its having been moved, can open a way.
            has_moved = self.beacon.last_moved > self._task.planned_at
            return since >= RETRY_S and (self.map_has_opened or has_moved)
        if self._task.must_replan or not len(driving.route):
            return True
        if driving.is_cramped:
            return since >= _REPLAN_S
        return bool(driving.blocker) and since >= RETRY_S

    def _describe(self, time: float, *, is_moving: bool) -> tuple[str, str]:
        beacon, blocker = self.beacon, self.beacon.waiting_for
        shares_deadlock = blocker and blocker.is_deadlocked and beacon.waiting_ring()
        if blocker and (beacon.is_deadlocked or shares_deadlock):
            return "deadlock", f"it and {blocker.name} are in each other's way, and cannot get past"
        if blocker:
            is_fixed = not blocker.can_move and time - blocker.last_moved > RETRY_S
            self.is_stuck = is_fixed and time - self._right_of_way.waiting_since > YIELD_S
            return "waiting", f"waiting for {blocker.name}" + ", which cannot give way" * is_fixed
        if beacon.yield_requests:
            names = dict.fromkeys(request.peer.name for request in beacon.yield_requests)
            return "giving_way", f"giving way to {', '.join(names)}"
        if not self.goals and is_moving:
            return "returning", ""
        if not self.goals:
            return ("arrived", "at its last goal") if self.goals_reached else ("idle", "no goal")
        if self._has_no_route:
            goal, width = self.goals[0], 2 * beacon.radius
            place = f"({goal.x:.10g}, {goal.y:.10g})"
            if self._is_too_far:
                return "no_route", f"{place} is too far away for its map"
            return "no_route", f"no route to {place} that is {width:.2f} m wide"
        if not is_moving and time - beacon.last_moved > RETRY_S and len(self.driving.route):
            return "no_route", "no room to turn"
        return "driving", ""
