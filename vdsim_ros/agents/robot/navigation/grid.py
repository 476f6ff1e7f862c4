"""A robot's own map: an occupancy grid, with each cell's distance from the nearest hit."""

from math import ceil, floor, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.jit import inlined, kernel, subroutine

# As in an OccupancyGrid.
UNSEEN, FREE, OCCUPIED = -1, 0, 100
# The places in a cell of `spans`: the box around its hits, in 255ths of the cell, and their height.
X_LOW, X_HIGH, Y_LOW, Y_HIGH, HEIGHT = range(5)
HEIGHT_UNIT_M = 0.02
TILE = 16
MAX_CELLS = 4096 * 4096

Place = tuple[float, float]
# A rectangle of tiles: the first along x and y, and those after the last. Or empty, for none.
_Tiles = tuple[int, ...]


class Grid(NamedTuple):
    """Arrays run by y, then x. `clearance` is from a cell's centre, and at most `farthest_m`."""

    cell_m: float
    per_m: float
    farthest_m: float
    west: float = 0.0
    south: float = 0.0
    states: NDArray[np.int8] = np.zeros((0, 0), np.int8)
    spans: NDArray[np.uint8] = np.zeros((0, 0, 5), np.uint8)
    clearance: NDArray[np.float32] = np.zeros((0, 0), np.float32)
    stale_tiles: NDArray[np.bool_] = np.zeros((0, 0), np.bool_)

    def covering(self, reach: float, *places: Place) -> "Grid | None":
        """The map, grown to hold a square around each place; None if that exceeds MAX_CELLS."""
        tiles = _joined(self._tiles_around(reach, places), self._tiles())
        return self._resized(tiles) if _fits(tiles) else None

    def following(self, reach: float, *places: Place) -> "Grid | None":
        """Like `covering`, but forgets the farthest cells if that makes room for the places."""
        needed, own = self._tiles_around(reach, places), self._tiles()
        if not _fits(needed):
            return None
        tiles, kept_around = _joined(needed, own), MAX_CELLS // TILE**2
        while not _fits(tiles):
            kept_around //= 2
            near = tuple(np.add(needed, np.array([-1, -1, 1, 1]) * kept_around).tolist())
            tiles = _joined(needed, _shared(own, near))
        return self._resized(tiles)

    def _tiles(self) -> _Tiles:
        side, (rows, columns) = TILE * self.cell_m, self.stale_tiles.shape
        x, y = round(self.west / side), round(self.south / side)
        return (x, y, x + columns, y + rows) if rows else ()

    def _tiles_around(self, reach: float, places: tuple[Place, ...]) -> _Tiles:
        side, (xs, ys) = TILE * self.cell_m, zip(*places, strict=True)
        low = (floor((min(xs) - reach) / side), floor((min(ys) - reach) / side))
        return (*low, ceil((max(xs) + reach) / side), ceil((max(ys) + reach) / side))

    def _resized(self, new: _Tiles) -> "Grid":
        if new == (old := self._tiles()):
            return self

        def moved(array: Any, fill: float, per_tile: int = TILE) -> Any:
            shape = ((new[3] - new[1]) * per_tile, (new[2] - new[0]) * per_tile, *array.shape[2:])
            result = np.full(shape, fill, array.dtype)
            if kept := _shared(old, new):
                result[_part(kept, new, per_tile)] = array[_part(kept, old, per_tile)]
            return result

        return self._replace(
            west=new[0] * (TILE * self.cell_m),
            south=new[1] * (TILE * self.cell_m),
            states=moved(self.states, UNSEEN),
            spans=moved(self.spans, 0),
            clearance=moved(self.clearance, self.farthest_m),
            stale_tiles=moved(self.stale_tiles, 0, per_tile=1),
        )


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
def cell_of(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The row and column of the cell that holds a point."""
    return floor((y - grid.south) * grid.per_m), floor((x - grid.west) * grid.per_m)


@inlined
def is_within(cells: Any, row: int, column: int) -> bool:
    """Whether the array has this cell."""
    return bool(0 <= row < cells.shape[0] and 0 <= column < cells.shape[1])


@inlined
def clearance_at(grid: Grid, x: float, y: float) -> float:
    """The clearance at a point, interpolated between the four nearest cells' centres."""
    u, v = (x - grid.west) * grid.per_m - 0.5, (y - grid.south) * grid.per_m - 0.5
    column, row, clearance = floor(u), floor(v), grid.clearance
    if not (is_within(clearance, row, column) and is_within(clearance, row + 1, column + 1)):
        return grid.farthest_m
    u, v = u - column, v - row
    south = (1 - u) * clearance[row, column] + u * clearance[row, column + 1]
    north = (1 - u) * clearance[row + 1, column] + u * clearance[row + 1, column + 1]
    return float((1 - v) * south + v * north)


@kernel
def room_at(grid: Grid, x: float, y: float) -> float:
    """`clearance_at`, for callers in Python."""
    return clearance_at(grid, x, y)


@inlined
def mark_stale(grid: Grid, row: int, column: int) -> None:
    """Marks every tile whose clearance this cell bears on."""
    reach, stale = ceil(grid.farthest_m / grid.cell_m) + 1, grid.stale_tiles
    west, east = max(column - reach, 0) // TILE, min((column + reach) // TILE + 1, stale.shape[1])
    for j in range(max(row - reach, 0) // TILE, min((row + reach) // TILE + 1, stale.shape[0])):
        for i in range(west, east):
            stale[j, i] = True


@subroutine
def lower_around(grid: Grid, row: int, column: int) -> None:
    """Lets an occupied cell's hits bear on the clearance of its neighbours."""
    reach, cell_m = ceil(grid.farthest_m * grid.per_m) + 1, grid.cell_m
    spans, clearance = grid.spans, grid.clearance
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


@subroutine
def refresh_clearance(grid: Grid) -> None:
    """Works out the clearance anew in the stale tiles."""
    reach, states = ceil(grid.farthest_m * grid.per_m) + 1, grid.states
    rows, columns = states.shape
    for (j, i), is_stale in np.ndenumerate(grid.stale_tiles):
        if not is_stale:
            continue
        south, west, grid.stale_tiles[j, i] = j * TILE, i * TILE, False
        grid.clearance[south : south + TILE, west : west + TILE] = grid.farthest_m
        for row in range(max(south - reach, 0), min(south + TILE + reach, rows)):
            for column in range(max(west - reach, 0), min(west + TILE + reach, columns)):
                if states[row, column] == OCCUPIED:
                    lower_around(grid, row, column)
