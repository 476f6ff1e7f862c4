"""What robots tell each other by radio, and the claims that keep them apart.

A robot drives only along the part of its route that it has claimed, and can always stop within it.
No two claims overlap. A narrow section is claimed whole or not at all.
"""

from dataclasses import dataclass, field
from math import hypot, inf

import numpy as np

from vdsim_ros.agents.robot.navigation.following import Pose
from vdsim_ros.agents.robot.navigation.grid import OCCUPIED, Grid, cell_of, is_within
from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined, kernel, subroutine

SWEEP_S = 0.6
# Between two robots' circles.
MARGIN_M = 0.1
_NOWHERE = np.zeros((0, 2))
_SWEEP_POINTS = 8


@dataclass(eq=False)
class Beacon:
    """One robot's broadcast. Lines are rows of x and y, from where it is."""

    name: str
    radius: float
    half_size: tuple[float, float]  # of its outline with its cargo
    pose: Pose = Pose(0.0, 0.0, 0.0, 0.0, 0.0)  # noqa: RUF009
    index: int = 0  # on the board
    # Whether it has told its wheels to turn.
    is_driving: bool = False
    claim: Floats = field(default_factory=_NOWHERE.copy)
    # What it drives now, and its way to its goal. They differ while it gives way.
    route: Floats = field(default_factory=_NOWHERE.copy)
    intent: Floats = field(default_factory=_NOWHERE.copy)
    # Each changes with a new task: a goal, or a place in which to give way.
    goal_number: int = 0
    refuge_number: int = 0
    # Whether it would give way if asked.
    can_move: bool = False
    last_moved: float = 0.0
    waiting_for: "Beacon | None" = None
    # Among robots that wait for each other, the lowest goes first.
    rank: float = inf
    asks: "Beacon | None" = None
    # The ways that it is keeping clear. Whoever gives way to it must keep these clear too.
    yield_requests: "list[YieldRequest]" = field(default_factory=list)
    is_deadlocked: bool = False

    def waiting_ring(self) -> "list[Beacon]":
        """The robots that wait for each other, if this is one of them."""
        ring = [self]
        while (peer := ring[-1].waiting_for) and peer not in ring:
            ring.append(peer)
        return ring if peer is self else []


@dataclass(frozen=True)
class YieldRequest:
    """Another robot's way to its goal or to its refuge, for as long as it has that task."""

    peer: Beacon
    to_goal: bool
    number: int

    @property
    def way(self) -> Floats:
        peer = self.peer
        if self.number != (peer.goal_number if self.to_goal else peer.refuge_number):
            return _NOWHERE
        return peer.intent if self.to_goal else peer.route


class Board:
    """Every robot's beacon. `circles` has a row of x, y and radius for each."""

    def __init__(self) -> None:
        self.beacons: list[Beacon] = []
        # By robot, how far its claim reaches from it.
        self._reaches = np.zeros(0)
        self._tickets = 0

    def relist(self, beacons: list[Beacon]) -> None:
        """Lists these beacons from now on. One that is left out falls silent."""
        reaches = dict(zip(self.beacons, self._reaches.tolist(), strict=True))
        for beacon in reaches.keys() - beacons:
            beacon.claim = beacon.route = beacon.intent = _NOWHERE
            beacon.waiting_for = beacon.asks = None
        self.beacons = beacons
        for index, beacon in enumerate(beacons):
            beacon.index = index
        self.circles: Floats = np.array([(0.0, 0.0, beacon.radius) for beacon in beacons])
        self._reaches = np.array([reaches.get(beacon, 0.0) for beacon in beacons])
        self._no_reaches = np.zeros(len(beacons))

    def ticket(self) -> int:
        """Ranks a new goal behind all earlier ones."""
        self._tickets += 1
        return self._tickets

    def claim(self, own: Beacon, points: Floats, reach: float) -> None:
        own.claim, self._reaches[own.index] = points, reach

    def claim_sweep(self, own: Beacon, seconds: float = SWEEP_S) -> None:
        """Claims where a robot will be, if it goes on as it does."""
        pose, dt = own.pose, seconds / _SWEEP_POINTS
        yaws = pose.yaw + pose.yaw_rate * dt * (np.arange(_SWEEP_POINTS) + 0.5)
        steps = pose.speed * dt * np.column_stack([np.cos(yaws), np.sin(yaws)])
        points = np.cumsum(np.vstack([(pose.x, pose.y), steps]), axis=0)
        self.claim(own, points, abs(pose.speed) * seconds)

    def overlapping(self, own: Beacon) -> list[Beacon]:
        """The other robots whose circles cut this one's."""
        found = _near(self.circles, self._no_reaches, own.index, -MARGIN_M)
        return [self.beacons[k] for k in found]

    def near(self, own: Beacon, reach: float) -> list[Beacon]:
        """The other robots whose claims may come this near to this one's circle."""
        return [self.beacons[k] for k in _near(self.circles, self._reaches, own.index, reach)]


@kernel
def _near(circles: Floats, reaches: Floats, index: int, reach: float) -> list[int]:
    x, y, radius = circles[index, 0], circles[index, 1], circles[index, 2]
    return [
        k
        for k in range(len(circles))
        if k != index
        and hypot(circles[k, 0] - x, circles[k, 1] - y)
        < reach + radius + circles[k, 2] + reaches[k] + MARGIN_M
    ]


@kernel
def first_conflict(route: Floats, first: int, end: int, others: Floats, apart: float) -> int:
    """The first point of these that is less than `apart` from any of `others`, or else `end`.

    Two that are too near already may still part.
    """
    for k in range(len(others)):
        x, y = others[k, 0], others[k, 1]
        least = min(apart**2, (route[first, 0] - x) ** 2 + (route[first, 1] - y) ** 2 - 1e-3)
        for index in range(first + 1, end):
            if (route[index, 0] - x) ** 2 + (route[index, 1] - y) ** 2 < least:
                end = index
                break
    return end


@kernel
def come_near(one: Floats, other: Floats, apart: float) -> bool:
    """Whether two lines are anywhere less than `apart`."""
    for j in range(len(one)):
        for k in range(len(other)):
            if (one[j, 0] - other[k, 0]) ** 2 + (one[j, 1] - other[k, 1]) ** 2 < apart**2:
                return True
    return False


@kernel
def narrow_section(
    grid: Grid, route: Floats, first: int, end: int, radius: float
) -> tuple[int, int]:
    """Where two robots cannot pass: the first such point before `end`, and one clear of the last.

    Both are `end` if there is none.
    """
    start = first
    while start < end and not _is_narrow(grid, route, start, radius):
        start += 1
    if start == end:
        return end, end
    # A wide place counts only if it is more than a junction.
    last, k = start, start
    while k < min(last + 4 * radius / grid.cell_m, len(route)):
        last, k = k if _is_narrow(grid, route, k, radius) else last, k + 1
    return start, min(last + int(0.6 * radius / grid.cell_m) + 1, len(route))


@subroutine
def _is_narrow(grid: Grid, route: Floats, k: int, radius: float) -> bool:
    before, after = max(k - 2, 0), min(k + 2, len(route) - 1)
    dx, dy = route[after, 0] - route[before, 0], route[after, 1] - route[before, 1]
    step = grid.cell_m / 2 / (hypot(dx, dy) + 1e-9)
    most = int((4 * radius + 2 * MARGIN_M) / (grid.cell_m / 2))
    left = _open_steps(grid, route[k, 0], route[k, 1], -dy * step, dx * step, most)
    right = _open_steps(grid, route[k, 0], route[k, 1], dy * step, -dx * step, most - left)
    return left + right < most


@inlined
def _open_steps(grid: Grid, x: float, y: float, dx: float, dy: float, most: int) -> int:
    for k in range(most):
        row, column = cell_of(grid, x + k * dx, y + k * dy)
        if is_within(grid.states, row, column) and grid.states[row, column] == OCCUPIED:
            return k
    return most
