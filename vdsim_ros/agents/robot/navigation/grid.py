"""A robot's own map: what it has seen of each cell, and how far each is from what it has hit."""

from functools import reduce
from math import ceil, floor, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined, kernel, subroutine

# As in an OccupancyGrid.
UNSEEN, FREE, OCCUPIED = -1, 0, 100
# The places in `frame`.
WEST, SOUTH, CELL, PER_M, FARTHEST = range(5)
# The places in a cell of `spans`: the box around its hits, in 255ths of the cell, and their height.
X_LOW, X_HIGH, Y_LOW, Y_HIGH, HEIGHT = range(5)
HEIGHT_UNIT_M = 0.02
TILE = 16
MAX_CELLS = 4096 * 4096

States = NDArray[np.int8]
Spans = NDArray[np.uint8]
Field = NDArray[np.float32]
Flags = NDArray[np.bool_]
# A rectangle of tiles: the first along x and y, and those after the last. Or empty, for none.
_Tiles = tuple[int, ...]


class Grid:
    """Arrays run by y, then x. `clearance` is from a cell's centre, and at most `farthest_m`."""

    def __init__(self, cell_m: float, farthest_m: float) -> None:
        self.frame: Floats = np.array([0.0, 0.0, cell_m, 1 / cell_m, farthest_m])
        self.states: States = np.zeros((0, 0), np.int8)
        self.spans: Spans = np.zeros((0, 0, 5), np.uint8)
        self.clearance: Field = np.zeros((0, 0), np.float32)
        self.stale_tiles: Flags = np.zeros((0, 0), np.bool_)
        self.cell_m = cell_m
        self._tiles: _Tiles = ()

    def cover(self, x: float, y: float, reach: float) -> bool:
        """Grows to hold this square, unless that would take more than MAX_CELLS."""
        tiles = _joined(self._tiles_around(x, y, reach), self._tiles)
        if fits := _fits(tiles):
            self._resize(tiles)
        return fits

    def follow(self, reach: float, *places: tuple[float, float]) -> bool:
        """Holds the squares around these places, and forgets the farthest cells if it must.

        Returns False, and changes nothing, if the places alone would take more than MAX_CELLS.
        """
        needed = reduce(_joined, [self._tiles_around(x, y, reach) for x, y in places])
        tiles, kept_around = _joined(needed, self._tiles), MAX_CELLS // TILE**2
        if tiles == self._tiles:
            return True
        if not _fits(needed):
            return False
        while not _fits(tiles):
            kept_around //= 2
            near = tuple(np.add(needed, np.array([-1, -1, 1, 1]) * kept_around).tolist())
            tiles = _joined(needed, _shared(self._tiles, near))
        self._resize(tiles)
        return True

    def _tiles_around(self, x: float, y: float, reach: float) -> _Tiles:
        side = TILE * self.cell_m
        low = (floor((x - reach) / side), floor((y - reach) / side))
        return (*low, ceil((x + reach) / side), ceil((y + reach) / side))

    def _resize(self, new: _Tiles) -> None:
        if new == self._tiles:
            return
        old, kept = self._tiles, _shared(self._tiles, new)

        def moved(array: Any, fill: float, per_tile: int = TILE) -> Any:
            shape = ((new[3] - new[1]) * per_tile, (new[2] - new[0]) * per_tile, *array.shape[2:])
            result = np.full(shape, fill, array.dtype)
            if kept:
                result[_part(kept, new, per_tile)] = array[_part(kept, old, per_tile)]
            return result

        self.states, self.spans = moved(self.states, UNSEEN), moved(self.spans, 0)
        self.clearance = moved(self.clearance, self.frame[FARTHEST])
        self.stale_tiles = moved(self.stale_tiles, 0, per_tile=1)
        side = TILE * self.cell_m
        self.frame[WEST], self.frame[SOUTH], self._tiles = new[0] * side, new[1] * side, new

    def refresh(self) -> None:
        """Works out `clearance` anew where cells have been freed."""
        _refresh(self.frame, self.states, self.spans, self.stale_tiles, self.clearance)


def _fits(tiles: _Tiles) -> bool:
    return (tiles[2] - tiles[0]) * (tiles[3] - tiles[1]) * TILE * TILE <= MAX_CELLS


def _joined(a: _Tiles, b: _Tiles) -> _Tiles:
    return (min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])) if b else a


def _shared(a: _Tiles, b: _Tiles) -> _Tiles:
    both = (*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:]))
    return both if both and both[0] < both[2] and both[1] < both[3] else ()


def _part(inner: _Tiles, outer: _Tiles, per_tile: int) -> tuple[slice, ...]:
    """Where one rectangle lies in the array of another."""
    return tuple(
        slice((inner[k] - outer[k]) * per_tile, (inner[k + 2] - outer[k]) * per_tile)
        for k in (1, 0)
    )


@inlined
def cell_of(frame: Floats, x: float, y: float) -> tuple[int, int]:
    """Row and column."""
    return floor((y - frame[SOUTH]) * frame[PER_M]), floor((x - frame[WEST]) * frame[PER_M])


@inlined
def is_within(cells: Any, row: int, column: int) -> bool:
    """Whether the array has this cell."""
    return bool(0 <= row < cells.shape[0] and 0 <= column < cells.shape[1])


@inlined
def clearance_at(frame: Floats, clearance: Field, x: float, y: float) -> float:
    """Between the four nearest cells' centres."""
    u, v = (x - frame[WEST]) * frame[PER_M] - 0.5, (y - frame[SOUTH]) * frame[PER_M] - 0.5
    column, row = floor(u), floor(v)
    if not (is_within(clearance, row, column) and is_within(clearance, row + 1, column + 1)):
        return float(frame[FARTHEST])
    u, v = u - column, v - row
    south = (1 - u) * clearance[row, column] + u * clearance[row, column + 1]
    north = (1 - u) * clearance[row + 1, column] + u * clearance[row + 1, column + 1]
    return float((1 - v) * south + v * north)


@kernel
def room_at(frame: Floats, clearance: Field, x: float, y: float) -> float:
    """The same, for Python."""
    return clearance_at(frame, clearance, x, y)


@inlined
def mark_stale(frame: Floats, stale_tiles: Flags, row: int, column: int) -> None:
    """Every tile whose clearance this cell bears on."""
    reach = ceil(frame[FARTHEST] / frame[CELL]) + 1
    for j in range(
        max(row - reach, 0) // TILE, min((row + reach) // TILE + 1, stale_tiles.shape[0])
    ):
        for i in range(
            max(column - reach, 0) // TILE, min((column + reach) // TILE + 1, stale_tiles.shape[1])
        ):
            stale_tiles[j, i] = True


@subroutine
def lower_around(frame: Floats, spans: Spans, clearance: Field, row: int, column: int) -> None:
    """Lets an occupied cell's hits bear on the clearance of its neighbours."""
    reach, cell_m = ceil(frame[FARTHEST] * frame[PER_M]) + 1, frame[CELL]
    west, east = column + spans[row, column, X_LOW] / 255, column + spans[row, column, X_HIGH] / 255
    south, north = row + spans[row, column, Y_LOW] / 255, row + spans[row, column, Y_HIGH] / 255
    first, end = max(column - reach, 0), min(column + reach + 1, clearance.shape[1])
    for j in range(max(row - reach, 0), min(row + reach + 1, clearance.shape[0])):
        dy = max(south - j - 0.5, j + 0.5 - north, 0.0)
        # Unsigned, and with no call to min or max, so that it vectorises.
        for i in range(np.uint64(first), np.uint64(end)):
            dx = abs(i + 0.5 - (west + east) / 2) - (east - west) / 2
            room = sqrt((dx * dx if dx > 0 else 0.0) + dy * dy) * cell_m
            clearance[j, i] = min(clearance[j, i], room)


@kernel
def _refresh(frame: Floats, states: States, spans: Spans, stale: Flags, clearance: Field) -> None:
    reach = ceil(frame[FARTHEST] * frame[PER_M]) + 1
    for south in range(0, states.shape[0], TILE):
        for west in range(0, states.shape[1], TILE):
            if not stale[south // TILE, west // TILE]:
                continue
            stale[south // TILE, west // TILE] = False
            clearance[south : south + TILE, west : west + TILE] = frame[FARTHEST]
            for row in range(max(south - reach, 0), min(south + TILE + reach, states.shape[0])):
                for column in range(
                    max(west - reach, 0), min(west + TILE + reach, states.shape[1])
                ):
                    if states[row, column] == OCCUPIED:
                        lower_around(frame, spans, clearance, row, column)
