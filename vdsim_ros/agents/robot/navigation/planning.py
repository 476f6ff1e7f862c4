"""A* over a robot's map, for a circle. What the robot has not seen counts as open."""

import heapq
from collections.abc import Iterable
from math import ceil, hypot, inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.agents.robot.navigation.grid import Grid, Place, cell_of, clearance_at, is_within
from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined, kernel, subroutine

Marks = NDArray[np.uint8]
# A metre beside a wall counts as this many more.
_WALL_COST = 2.0
_MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))
_START, _DONE = 9, 16
_SLACK_M = 0.015


class Area(NamedTuple):
    """All within `radius` of some rows of x and y. A metre in it counts as `cost` more."""

    points: Floats
    radius: float
    cost: int = 1


def plan(
    grid: Grid, least_m: float, start: Place, goal: Place | list[Area], avoided: Iterable[Area] = ()
) -> Floats | None:
    """A route of points about a cell apart: to a place, or to the nearest one outside some areas.

    Each point is `least_m` from every hit, unless the route starts nearer and only gains room.
    """
    costs = _painted(grid, avoided)
    end, taken = (goal, costs[:0]) if isinstance(goal, tuple) else (start, _painted(grid, goal))
    points = _search(grid, costs, taken, least_m, start, end)
    if not len(points):
        return None
    points = np.vstack([start, points[1:]] if len(taken) else [start, points[1:-1], end])
    return _evenly_spaced(points[_corners(grid, costs, least_m, points)], grid.cell_m)


def _evenly_spaced(corners: Floats, spacing: float) -> Floats:
    """At least two points along a line, at most `spacing` apart."""
    along = np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(corners, axis=0).T))])
    marks = np.linspace(0, along[-1], max(ceil(along[-1] / spacing), 1) + 1)
    return np.column_stack([np.interp(marks, along, corners[:, k]) for k in range(2)])


def _painted(grid: Grid, areas: Iterable[Area]) -> Marks:
    marks = np.zeros(grid.states.shape, np.uint8)
    for points, radius, cost in areas:
        _paint(grid, np.ascontiguousarray(points), radius, cost, marks)
    return marks


@kernel
def _paint(grid: Grid, points: Floats, radius: float, cost: int, marks: Marks) -> None:
    reach = radius / grid.cell_m
    for k in range(len(points)):
        x = (points[k, 0] - grid.west) / grid.cell_m - 0.5
        y = (points[k, 1] - grid.south) / grid.cell_m - 0.5
        for row in range(max(ceil(y - reach), 0), min(ceil(y + reach), marks.shape[0])):
            half = sqrt(max(reach**2 - (row - y) ** 2, 0.0))
            for column in range(max(ceil(x - half), 0), min(ceil(x + half), marks.shape[1])):
                marks[row, column] = max(marks[row, column], cost)


@inlined
def _per_metre(grid: Grid, least_m: float, room: float, cost: int) -> float:
    nearness = (grid.farthest_m - room) / (grid.farthest_m - least_m)
    return 1.0 + cost + _WALL_COST * nearness**2


@kernel
def _search(
    grid: Grid, costs: Marks, taken: Marks, least_m: float, start: Place, goal: Place
) -> Floats:
    """The centres of the cells on the way, or none. With `taken`, any cell outside it is a goal."""
    (row, column), (goal_row, goal_column) = cell_of(grid, *start), cell_of(grid, *goal)
    to_place, clearance, width = len(taken) == 0, grid.clearance, grid.clearance.shape[1]
    if not (is_within(clearance, row, column) and is_within(clearance, goal_row, goal_column)):
        return np.zeros((0, 2))
    if to_place and clearance[goal_row, goal_column] < least_m:
        return np.zeros((0, 2))
    # By cell, the cheapest cost so far, and the move that gave it, counted from 1.
    best, came = np.empty(clearance.shape, np.float32), np.zeros(clearance.shape, np.uint8)
    best[row, column], came[row, column] = 0.0, _START
    heap = [(0.0, row * width + column)]
    while heap:
        row, column = divmod(heapq.heappop(heap)[1], width)
        if came[row, column] & _DONE:
            continue
        came[row, column] |= _DONE
        room = clearance[row, column]
        is_free = not to_place and room >= least_m and not taken[row, column]
        if is_free or (to_place and row == goal_row and column == goal_column):
            return _way_back(grid, came, row, column)
        for move in range(8):
            j, i = row + _MOVES[move][0], column + _MOVES[move][1]
            if not is_within(came, j, i) or came[j, i] & _DONE:
                continue
            if clearance[j, i] < min(least_m, room):
                continue
            step = _per_metre(grid, least_m, clearance[j, i], costs[j, i])
            cost = best[row, column] + (step if move < 4 else step * sqrt(2.0))
            if not came[j, i] or cost < best[j, i] - 1e-3:
                best[j, i], came[j, i] = cost, move + 1
                straight = sqrt((j - goal_row) ** 2 + (i - goal_column) ** 2) if to_place else 0.0
                heapq.heappush(heap, (cost + straight, j * width + i))
    return np.zeros((0, 2))


@subroutine
def _way_back(grid: Grid, came: Marks, row: int, column: int) -> Floats:
    cells = [(row, column)]
    while came[row, column] != _START | _DONE:
        move = _MOVES[came[row, column] - _DONE - 1]
        row, column = row - move[0], column - move[1]
        cells.append((row, column))
    points = np.empty((len(cells), 2))
    for k, (j, i) in enumerate(cells):
        points[-1 - k, 0] = grid.west + (i + 0.5) * grid.cell_m
        points[-1 - k, 1] = grid.south + (j + 0.5) * grid.cell_m
    return points


@kernel
def _corners(grid: Grid, costs: Marks, least_m: float, points: Floats) -> NDArray[np.bool_]:
    """Which points are left when a straight line replaces each stretch that it does not worsen."""
    kept = np.zeros(len(points), np.bool_)
    kept[0] = kept[-1] = True
    anchor, cost, room = 0, 0.0, least_m
    for k in range(1, len(points)):
        step_cost, step_room = _line(grid, costs, least_m, points, k - 1, k)
        cost, room = cost + step_cost, min(room, step_room)
        line_cost, line_room = _line(grid, costs, least_m, points, anchor, k)
        if line_cost > 1.01 * cost + grid.cell_m / 2 or line_room < room - 1e-6:
            kept[k - 1] = True
            anchor, cost, room = k - 1, step_cost, min(least_m, step_room)
    return kept


@subroutine
def _line(
    grid: Grid, costs: Marks, least_m: float, points: Floats, a: int, b: int
) -> tuple[float, float]:
    """A segment's cost, and its least clearance."""
    dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    count = int(hypot(dx, dy) / grid.cell_m) + 1
    cost, least = 0.0, inf
    for k in range(count):
        x, y = points[a, 0] + dx * (k + 0.5) / count, points[a, 1] + dy * (k + 0.5) / count
        room, (row, column) = clearance_at(grid, x, y), cell_of(grid, x, y)
        cost, least = cost + _per_metre(grid, least_m, room, costs[row, column]), min(least, room)
    return cost * hypot(dx, dy) / count, least


@kernel
def room_along(grid: Grid, points: Floats) -> Floats:
    """The clearance at each point."""
    rooms = np.empty(len(points))
    for k in range(len(points)):
        rooms[k] = clearance_at(grid, points[k, 0], points[k, 1])
    return rooms


@kernel
def first_cramped(grid: Grid, points: Floats, needs: Floats, start: int) -> int:
    """The first point from `start` that has less clearance than it needs, or one past the last."""
    for k in range(start, len(points)):
        if clearance_at(grid, points[k, 0], points[k, 1]) < needs[k] - _SLACK_M:
            return k
    return len(points)
