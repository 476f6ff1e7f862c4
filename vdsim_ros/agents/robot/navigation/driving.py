"""Drives one route: keeps it clear of the map, claims it piece by piece, and follows it."""

from math import ceil, hypot

import numpy as np

from vdsim_ros.agents.robot.drives.differential import DriveLimits
from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.agents.robot.navigation.following import (
    ARRIVED_M,
    MOTION_LIMITS,
    STANDING_M_S,
    Pose,
    follow,
    progress,
)
from vdsim_ros.agents.robot.navigation.footprint_recovery import guarded, hits_near, outline_points
from vdsim_ros.agents.robot.navigation.grid import Grid, Place, room_at
from vdsim_ros.agents.robot.navigation.mapping import MAPPING_RANGE_M
from vdsim_ros.agents.robot.navigation.planning import Area, first_cramped, plan, room_along
from vdsim_ros.agents.robot.navigation.traffic import (
    MARGIN_M,
    SWEEP_S,
    Beacon,
    Board,
    first_conflict,
    narrow_section,
)
from vdsim_ros.core.bodies import Floats, Table

# The room beyond a robot's circle that a route must have, and that it prefers.
LEAST_ROOM_M, EASY_ROOM_SHARE = 0.02, 0.7
# A map always has a rim of unseen cells, through which a route can be tried.
MAP_REACH_M = MAPPING_RANGE_M + 2.5
_NO_ROUTE = np.zeros((0, 2))
_OFF_ROUTE_SHARE = 0.5
_MOST_ACCEL, _MOST_TURN_RATE, _MOST_TURN_ACCEL = 1.0, 1.2, 3.0
_CRUISE_SHARE = 0.8


def grid_for(radius: float) -> Grid:
    """An empty map, as fine as a robot of this size needs."""
    cell_m = 0.1 if radius > 0.35 else 0.05
    return Grid(cell_m, 1 / cell_m, (1 + EASY_ROOM_SHARE) * radius + LEAST_ROOM_M)


def braking_distance(limits: DriveLimits, speed: float | None) -> float:
    """The distance in which a robot that drives itself stops from its cruising speed."""
    return cruise_speed(limits, speed) ** 2 / (2 * _within(_usable_accel(limits), _MOST_ACCEL))


def cruise_speed(limits: DriveLimits, speed: float | None) -> float:
    """The speed at which a robot drives itself, given the one that its scene asks for."""
    return min(speed or _CRUISE_SHARE * limits.top_speed, 0.95 * limits.top_speed)


def _usable_accel(limits: DriveLimits) -> float:
    """The acceleration that leaves force for steering, and never moves the cargo."""
    return min(0.6 * limits.accel, 0.5 * limits.cargo_accel)


def _within(accel: float, most: float) -> float:
    return max(min(accel, most), 1e-3)


class Driving:
    """`route` may be empty. Its points up to `last` are claimed, and `index` is the nearest."""

    def __init__(
        self, board: Board, own: Beacon, amr: Amr, limits: DriveLimits, cruise: float, lag: float
    ) -> None:
        self.board, self.beacon, self.grid = board, own, grid_for(amr.radius)
        self.cruise, self._radius, self._lag = cruise, amr.radius, lag
        self._needs: Floats = np.zeros(0)
        self.set_load(amr, limits)
        self.drop_route()

    def set_load(self, amr: Amr, limits: DriveLimits) -> None:
        """Sets the pace that suits the robot with this cargo, within the same outline."""
        self.cargo, usable = amr.cargo, _usable_accel(limits)
        self.accel = _within(usable, _MOST_ACCEL)
        self.turn_accel = _within(usable * amr.drive.turn_accel_per_accel, _MOST_TURN_ACCEL)
        turn_rate = min(self.cruise / amr.radius, _MOST_TURN_RATE)
        pace = (self.cruise, self.accel, turn_rate, self.turn_accel, self._lag)
        self.limits: Table = np.array([(amr.radius, *amr.half_size, *pace)], MOTION_LIMITS)

    def extend_map(self, *places: Place) -> bool:
        """Makes the map hold these places. Returns False if they lie too far apart."""
        grid = self.grid.following(MAP_REACH_M, *places)
        self.grid = grid or self.grid
        return grid is not None

    @property
    def remaining(self) -> Floats:
        return self.route[self.index :]

    @property
    def is_cramped(self) -> bool:
        """Whether the map has changed so that the route no longer fits."""
        return self._cramped < len(self.route)

    def drop_route(self) -> None:
        self.route: Floats = _NO_ROUTE
        self.index = self.last = self._cramped = 0
        self.blocker: Beacon | None = None

    def can_plan(self, pose: Pose) -> bool:
        """At speed, a new route starts with as much of the old as braking takes."""
        return pose.is_slow or self.index + self._braking_points(pose) <= self.last

    def plan(self, pose: Pose, goal: Place | list[Area], avoided: list[Area]) -> bool:
        """Takes a new route if there is one, and else keeps the old."""
        joint = self.index + self._braking_points(pose)
        kept, least_m = self.route[self.index : joint], self._radius + LEAST_ROOM_M
        x, y = pose[:2] if pose.is_slow else self.route[joint]
        if (route := plan(self.grid, least_m, (x, y), goal, avoided)) is None:
            return False
        self.route, self.index, self.last = np.vstack([kept, route]), 0, len(kept)
        self._needs = np.minimum(room_along(self.grid, self.route), least_m)
        self._cramped = len(self.route)
        return True

    def review(self, pose: Pose) -> None:
        """Finds the robot's place on the route, and how far that is still clear."""
        if len(self.route):
            grid = self.grid
            # A hairpin is there to brake in, so only a robot that stands may skip it.
            slack = grid.cell_m + (self._radius if pose.is_slow else 0.0)
            self.index, off = progress(self.route, self.index, self.last, pose.x, pose.y, slack)
            self._cramped = first_cramped(grid, self.route, self._needs, self.index)
            if off > _OFF_ROUTE_SHARE * self._radius + grid.cell_m:
                self.drop_route()

    def has_arrived(self, pose: Pose) -> bool:
        is_at_end = len(self.route) and self.index >= len(self.route) - 2
        if not is_at_end or abs(pose.speed) > STANDING_M_S:
            return False
        return hypot(self.route[-1, 0] - pose.x, self.route[-1, 1] - pose.y) < ARRIVED_M

    def advance(self, pose: Pose) -> tuple[float, float]:
        """Renews the robot's claim, and returns the twist that stays within it."""
        if not len(self.route):
            seconds = max(SWEEP_S, abs(pose.speed) / self.accel / 2)
            if pose.is_slow:
                self.board.claim(self.beacon, np.array([pose[:2]]), abs(pose.speed) * seconds)
            else:
                self.board.claim_sweep(self.beacon, seconds)
            return 0.0, 0.0
        self.last = max(self._claimable(pose) - 1, self.index)
        # It cannot give up what it needs for braking, whoever has come into it.
        held = max(self.last, min(self.index + self._braking_points(pose), len(self.route) - 1))
        claim = self.route[self.index : held + 1].copy()
        claim[0] = pose.x, pose.y
        self.board.claim(self.beacon, claim, len(claim) * self.grid.cell_m)
        twist = follow(self.limits, self.grid, self.route, self.index, self.last, pose)
        return self.guarded(pose, *twist)

    def guarded(self, pose: Pose, linear: float, angular: float) -> tuple[float, float]:
        """Routes and claims hold for a circle. Where that is not clear, the body is checked."""
        if not (linear or angular):
            return linear, angular
        peers = self.board.overlapping(self.beacon)
        if not peers and room_at(self.grid, pose.x, pose.y) >= self._radius:
            return linear, angular
        for peer in peers:
            # Of two that are so near, only one moves at a time.
            if peer.is_driving or not peer.pose.is_still:
                self.blocker = peer
                return 0.0, 0.0
        points = [hits_near(self.grid, pose.x, pose.y, 3.2 * self._radius)]
        points += [outline_points(*peer.pose[:3], *peer.half_size) for peer in peers]
        twist = guarded(self.limits, np.vstack(points), pose[:3], linear, angular)
        self.blocker = peers[0] if peers and not any(twist) else self.blocker
        return twist

    def _points(self, metres: float) -> int:
        return ceil(metres / self.grid.cell_m)

    def _braking_points(self, pose: Pose) -> int:
        speed = abs(pose.speed)
        metres = speed * (speed / (1.6 * self.accel) + self._lag)
        return 0 if pose.is_slow else self._points(metres)

    def _claimable(self, pose: Pose) -> int:
        """One past the last point that the robot may claim. Notes who keeps it from more."""
        grid, index = self.grid, self.index
        ahead_s = self.cruise / (1.6 * self.accel) + SWEEP_S + self._lag
        horizon = self._points(self.cruise * ahead_s) + 2
        # From here it waits for a narrow section, with room for another to come out.
        standoff = self._points(3 * self._radius + 4 * MARGIN_M)
        clear = len(self.route) if not self.is_cramped else max(self._cramped - 2, index + 1)
        looked = min(index + horizon + standoff, clear)
        entry, exit_ = narrow_section(grid, self.route, index, looked, self._radius)
        end = min(index + horizon, clear)
        wanted = min(max(exit_, end), clear) if entry < looked else end
        free, self.blocker = wanted, None
        for peer in self.board.near(self.beacon, (wanted - index) * grid.cell_m):
            apart = self._radius + peer.radius + MARGIN_M
            if (conflict := first_conflict(self.route, index, free, peer.claim, apart)) < free:
                free, self.blocker = conflict, peer
        if self.blocker and index < entry < looked and free < exit_:
            soonest = min(index + self._braking_points(pose), self.last) + 1
            outside = max(entry - standoff, soonest)
            return min(free, outside, entry)
        return free
