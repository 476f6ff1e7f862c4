"""Drives one route: keeps it clear of the map, claims it piece by piece, and follows it."""

from math import ceil, hypot

import numpy as np

from vdsim_ros.agents.robot.navigation.following import (
    ARRIVED_M,
    GAIT,
    STANDING_M_S,
    Pose,
    follow,
    progress,
)
from vdsim_ros.agents.robot.navigation.footprint_recovery import guarded, hits_near, outline_points
from vdsim_ros.agents.robot.navigation.grid import Grid, room_at
from vdsim_ros.agents.robot.navigation.planning import Area, first_cramped, plan, room_along
from vdsim_ros.agents.robot.navigation.traffic import (
    MARGIN_M,
    SWEEP_S,
    Beacon,
    Board,
    first_conflict,
    narrow_section,
    sweep,
)
from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.scene.agents.amr import Amr
from vdsim_ros.scene.agents.drive import DriveLimits, turn_accel_per_accel

# Beyond its circle, what a route must have, and what it likes to have.
LEAST_ROOM_M, EASY_ROOM_SHARE = 0.02, 0.7
_NO_ROUTE = np.zeros((0, 2))
_OFF_ROUTE_SHARE = 0.5
_MOST_ACCEL, _MOST_TURN_RATE, _MOST_TURN_ACCEL = 1.0, 1.2, 3.0
_CRUISE_SHARE = 0.8


def grid_for(radius: float) -> Grid:
    """An empty map, as fine as a robot of this size needs."""
    cell_m = 0.1 if radius > 0.35 else 0.05
    return Grid(cell_m, (1 + EASY_ROOM_SHARE) * radius + LEAST_ROOM_M)


def braking_distance(limits: DriveLimits, speed: float | None) -> float:
    """From its cruise, as gently as it brakes when it drives itself."""
    return _cruise(limits, speed) ** 2 / (2 * _within(_usable_accel(limits), _MOST_ACCEL))


def _cruise(limits: DriveLimits, speed: float | None) -> float:
    return min(speed or _CRUISE_SHARE * limits.top_speed, 0.95 * limits.top_speed)


def _usable_accel(limits: DriveLimits) -> float:
    """With force left for steering, and never so hard that the cargo moves."""
    return min(0.6 * limits.accel, 0.5 * limits.cargo_accel)


def _within(accel: float, most: float) -> float:
    return max(min(accel, most), 1e-3)


class Driving:
    """`route` may be empty. Its points up to `last` are claimed, and `index` is the nearest."""

    def __init__(
        self,
        amr: Amr,
        limits: DriveLimits,
        speed: float | None,
        lag: float,
        board: Board,
        index: int,
    ) -> None:
        self.grid = grid_for(amr.radius)
        self.route: Floats = _NO_ROUTE
        self.index = self.last = 0
        self.blocker: Beacon | None = None
        self.cruise = _cruise(limits, speed)
        self._radius, self._lag = amr.radius, lag
        self.set_load(amr, limits)
        self._needs: Floats = np.zeros(0)
        self._cramped = 0
        self.join(board, index)

    def set_load(self, amr: Amr, limits: DriveLimits) -> None:
        """The robot with other cargo, within the same outline."""
        self.cargo = amr.cargo
        usable = _usable_accel(limits)
        self.accel = _within(usable, _MOST_ACCEL)
        self.turn_accel = _within(usable * turn_accel_per_accel(amr), _MOST_TURN_ACCEL)
        turn_rate = min(self.cruise / amr.radius, _MOST_TURN_RATE)
        pace = (self.cruise, self.accel, turn_rate, self.turn_accel, self._lag)
        self.gait: Table = np.array([(amr.radius, *amr.half_size, *pace)], GAIT)

    def join(self, board: Board, index: int) -> None:
        self._board, self._own = board, index

    @property
    def remaining(self) -> Floats:
        return self.route[self.index :]

    @property
    def is_cramped(self) -> bool:
        """Whether the map has changed so that the route no longer fits."""
        return self._cramped < len(self.route)

    def drop_route(self) -> None:
        self.route, self.index, self.last, self.blocker, self._cramped = _NO_ROUTE, 0, 0, None, 0

    def can_plan(self, pose: Pose) -> bool:
        """At speed, a new route starts with as much of the old as braking takes."""
        return (
            abs(pose.speed) < STANDING_M_S or self.index + self._braking_points(pose) <= self.last
        )

    def plan(self, pose: Pose, goal: tuple[float, float] | list[Area], shunned: list[Area]) -> bool:
        """Takes a new route if there is one, and else keeps the old."""
        kept = self.route[:0]
        start = (pose.x, pose.y)
        if abs(pose.speed) >= STANDING_M_S:
            joint = self.index + self._braking_points(pose)
            kept, start = (
                self.route[self.index : joint],
                (self.route[joint, 0], self.route[joint, 1]),
            )
        least_m = self._radius + LEAST_ROOM_M
        if (route := plan(self.grid, least_m, start, goal, shunned)) is None:
            return False
        self.route, self.index, self.last = np.vstack([kept, route]), 0, len(kept)
        self._needs = np.minimum(
            room_along(self.grid.frame, self.grid.clearance, self.route), least_m
        )
        self._cramped = len(self.route)
        return True

    def review(self, pose: Pose) -> None:
        """Finds its place on the route, and how far that is still clear."""
        if len(self.route):
            grid = self.grid
            # A hairpin is there to brake in, so only a robot that stands may skip it.
            slack = grid.cell_m + (self._radius if abs(pose.speed) < STANDING_M_S else 0.0)
            self.index, off = progress(self.route, self.index, self.last, pose.x, pose.y, slack)
            self._cramped = first_cramped(
                grid.frame, grid.clearance, self.route, self._needs, self.index
            )
            if off > _OFF_ROUTE_SHARE * self._radius + grid.cell_m:
                self.drop_route()

    def has_arrived(self, pose: Pose) -> bool:
        if (
            not len(self.route)
            or self.index < len(self.route) - 2
            or abs(pose.speed) > STANDING_M_S
        ):
            return False
        return hypot(self.route[-1, 0] - pose.x, self.route[-1, 1] - pose.y) < ARRIVED_M

    def advance(self, pose: Pose) -> tuple[float, float]:
        """Renews its claim, and returns the twist that stays within it."""
        if not len(self.route):
            seconds = max(SWEEP_S, abs(pose.speed) / self.accel / 2)
            is_still = abs(pose.speed) < STANDING_M_S
            claim = np.array([(pose.x, pose.y)]) if is_still else sweep(pose, seconds)
            self._board.claim(self._own, claim, abs(pose.speed) * seconds)
            return 0.0, 0.0
        self.last = max(self._claimable(pose) - 1, self.index)
        # It cannot give up what it needs for braking, whoever has come into it.
        held = max(self.last, min(self.index + self._braking_points(pose), len(self.route) - 1))
        claim = self.route[self.index : held + 1].copy()
        claim[0] = pose.x, pose.y
        grid = self.grid
        self._board.claim(self._own, claim, len(claim) * grid.cell_m)
        way = (self.route, self.index, self.last)
        return self.guarded(pose, *follow(self.gait, grid.frame, grid.clearance, *way, *pose))

    def guarded(self, pose: Pose, linear: float, angular: float) -> tuple[float, float]:
        """Routes and claims hold for a circle. Where that is not clear, the body is checked."""
        grid, place = self.grid, (pose.x, pose.y, pose.yaw)
        if not (linear or angular):
            return linear, angular
        peers = self._board.overlapping(self._own)
        if not peers and room_at(grid.frame, grid.clearance, pose.x, pose.y) >= self._radius:
            return linear, angular
        for peer in peers:
            # Of two that are so near, only one moves at a time.
            if peer.is_driving or not peer.pose.is_still:
                self.blocker = peer
                return 0.0, 0.0
        points = [
            hits_near(grid.frame, grid.states, grid.spans, pose.x, pose.y, 3.2 * self._radius)
        ]
        points += [outline_points(*peer.pose[:3], *peer.half_size) for peer in peers]
        twist = guarded(self.gait, np.vstack(points), place, linear, angular)
        self.blocker = peers[0] if peers and not any(twist) else self.blocker
        return twist

    def _points(self, metres: float) -> int:
        return ceil(metres / self.grid.cell_m)

    def _braking_points(self, pose: Pose) -> int:
        speed = abs(pose.speed)
        return (
            self._points(speed * (speed / (1.6 * self.accel) + self._lag))
            if speed >= STANDING_M_S
            else 0
        )

    def _claimable(self, pose: Pose) -> int:
        """One past the last point that it may claim. Notes who keeps it from more."""
        grid, index = self.grid, self.index
        horizon = (
            self._points(self.cruise * (self.cruise / (1.6 * self.accel) + SWEEP_S + self._lag)) + 2
        )
        # From here it waits for a narrow section, with room for another to come out.
        standoff = self._points(3 * self._radius + 4 * MARGIN_M)
        clear = len(self.route) if not self.is_cramped else max(self._cramped - 2, index + 1)
        looked = min(index + horizon + standoff, clear)
        entry, exit_ = narrow_section(
            grid.frame, grid.states, self.route, index, looked, self._radius
        )
        end = min(index + horizon, clear)
        wanted = min(max(exit_, end), clear) if entry < looked else end
        free, self.blocker = wanted, None
        for peer in self._board.near(self._own, (wanted - index) * grid.cell_m):
            apart = self._radius + peer.radius + MARGIN_M
            if (conflict := first_conflict(self.route, index, free, peer.claim, apart)) < free:
                free, self.blocker = conflict, peer
        if self.blocker and index < entry < looked and free < exit_:
            soonest = min(index + self._braking_points(pose), self.last) + 1
            outside = max(entry - standoff, soonest)
            return min(free, outside, entry)
        return free
