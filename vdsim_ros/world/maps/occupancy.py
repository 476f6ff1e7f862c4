"""The occupancy grid of what lies between two heights above the ground."""

from math import ceil, floor, inf, sqrt

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.formats.nav2_map import FREE, MAX_CELLS, OCCUPIED, UNKNOWN, OccupancyMap
from vdsim_ros.world.maps.site import Site
from vdsim_ros.world.tessellation.sections import band_points, closed_loops, cross_section, reaching
from vdsim_ros.world.tessellation.solids import unit_normals

Cells = NDArray[np.int8]
_MARGIN_M = 1.0
# In cells. A face on the line between two cells goes to the one on its solid's side, and a shape
# that only ends on such a line does not pass it.
_INWARD, _GRAZE = 1e-4, 1e-3


def occupancy_map(site: Site, resolution: float, low: float, high: float) -> OccupancyMap:
    """Each cell that a surface passes through is occupied, so that no wall has gaps.

    Cells that the agents' spawns connect with are free. Of the rest, those within a closed solid
    are occupied, and the others unknown. Raises SceneError if there would be too many.
    """
    pieces, cuts = [np.zeros((0, 9, 2))], [np.zeros((0, 2, 3))]
    for portion in site.triangles():
        corners = reaching(site.above_floor(portion), low, high)
        inward = -_INWARD * resolution * unit_normals(corners)[:, None, :2]
        pieces.append(band_points(corners, low, high) + inward)
        cuts.append(cross_section(corners, low))
    outlines = np.concatenate(pieces)
    origin, width, height = _extent(site, outlines.reshape(-1, 2), resolution)
    cells = np.full((height, width), UNKNOWN, np.int8)
    _mark(cells, (outlines - origin) / resolution)
    _close_diagonal_gaps(cells)
    # Without agents, the free space is what lies outside.
    for x, y in (site.spawns - origin) / resolution if len(site.spawns) else [(0, 0)]:
        _flood(cells, int(y), int(x))
    loops = (closed_loops(np.concatenate(cuts))[..., :2] - origin) / resolution
    cells[(cells == UNKNOWN) & (_winding_numbers(loops, height, width) != 0)] = OCCUPIED
    x, y = origin.tolist()
    return OccupancyMap(width, height, resolution, (x, y, 0.0), cells.tobytes(), {})


def _extent(site: Site, points: Floats, resolution: float) -> tuple[Floats, int, int]:
    """The origin, and the numbers of columns and rows. Cells line up with the scene's own map."""
    points = np.vstack([points, site.places if len(points) + len(site.places) else [(0, 0)]])
    own = site.scene.occupancy_map
    anchor, margin = np.array(own.origin[:2] if own else (0, 0)), max(_MARGIN_M, 2 * resolution)
    first = np.floor((points.min(axis=0) - margin - anchor) / resolution + _GRAZE)
    width, height = np.ceil((points.max(axis=0) + margin - anchor) / resolution - _GRAZE) - first
    if width * height > MAX_CELLS:
        enough = 1.1 * resolution * sqrt(width * height / MAX_CELLS)
        raise SceneError(
            f"{width * resolution:,.0f} by {height * resolution:,.0f} m make {width:,.0f} by "
            f"{height:,.0f} cells, and the limit is {MAX_CELLS:,} in all; "
            f"pass --resolution {enough:.2g}, or --no-grid"
        )
    return (anchor + first * resolution).round(9) + 0.0, int(width), int(height)


def _close_diagonal_gaps(cells: Cells) -> None:
    """A planner could slip between two occupied cells that meet only at a corner."""
    for mirrored in (cells, cells[:, ::-1]):
        wall = mirrored == OCCUPIED
        is_gap = wall[:-1, :-1] & wall[1:, 1:] & ~wall[:-1, 1:] & ~wall[1:, :-1]
        mirrored[:-1, 1:][is_gap] = OCCUPIED


@inlined
def _span(low: float, high: float) -> tuple[int, int]:
    """The first and the last cell that a stretch does more than graze, and at least one."""
    first = floor(min(low + _GRAZE, (low + high) / 2))
    return first, max(floor(high - _GRAZE), first)


@kernel
def _mark(cells: Cells, outlines: Floats) -> None:
    """Occupies the cells that the hull of each outline's points overlaps."""
    for points in outlines:
        south, north = inf, -inf
        for k in range(len(points)):
            south, north = min(south, points[k, 1]), max(north, points[k, 1])
        first_row, last_row = _span(south, north)
        for row in range(first_row, last_row + 1):
            west, east = inf, -inf
            for i in range(len(points)):
                x, y = points[i, 0], points[i, 1]
                if row <= y <= row + 1:
                    west, east = min(west, x), max(east, x)
                for j in range(i):
                    for side in range(row, row + 2):
                        if (y < side) != (points[j, 1] < side):
                            at = x + (side - y) / (points[j, 1] - y) * (points[j, 0] - x)
                            west, east = min(west, at), max(east, at)
            first, last = _span(west, east)
            for column in range(first, last + 1):
                cells[row, column] = OCCUPIED


@kernel
def _flood(cells: Cells, row: int, column: int) -> None:
    """Frees the unknown cells that one is connected with, a run along a row at a time."""
    height, width = cells.shape
    waiting = [(row, column)]
    while waiting:
        row, first = waiting.pop()
        if cells[row, first] != UNKNOWN:
            continue
        while first > 0 and cells[row, first - 1] == UNKNOWN:
            first -= 1
        column = first
        while column < width and cells[row, column] == UNKNOWN:
            cells[row, column] = FREE
            for beside in range(row - 1, row + 2, 2):
                is_open = 0 <= beside < height and cells[beside, column] == UNKNOWN
                if is_open and (column == first or cells[beside, column - 1] != UNKNOWN):
                    waiting.append((beside, column))
            column += 1


def _winding_numbers(loops: Floats, height: int, width: int) -> Cells:
    """How often the loops go around each cell's centre."""
    changes = np.zeros((height, width), np.int8)
    _count_crossings(changes, loops - 0.5)
    return np.cumsum(changes, axis=1, dtype=np.int8, out=changes)


@kernel
def _count_crossings(changes: Cells, lines: Floats) -> None:
    for line in lines:
        x0, y0, x1, y1 = line[0, 0], line[0, 1], line[1, 0], line[1, 1]
        for row in range(ceil(min(y0, y1)), ceil(max(y0, y1))):
            changes[row, ceil(x0 + (row - y0) / (y1 - y0) * (x1 - x0))] += 1 if y1 < y0 else -1
