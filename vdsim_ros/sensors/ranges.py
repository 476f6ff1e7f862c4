"""The kernels that turn the hits of rays into ranges, depths and points."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.jit import long_kernel
from vdsim_ros.sensors.noise import normal
from vdsim_ros.world.rays.grid import NOTHING


@long_kernel
def report_ranges(
    ranges: Floats,
    what: Counts,
    range_min: float,
    range_max: float,
    noise_std: float,
    key: np.uint64,
    step: int,
) -> None:
    """Adds the noise, and then marks what is out of range as REP 117 does."""
    for beam in range(len(ranges) if noise_std else 0):
        if what[beam] != NOTHING:
            ranges[beam] += noise_std * normal(key, step * len(ranges) + beam)
    for beam in range(len(ranges)):
        found = -inf if ranges[beam] < range_min else ranges[beam]
        ranges[beam] = inf if (what[beam] == NOTHING) | (found > range_max) else found


@long_kernel
def report_depths(
    distance: Floats, what: Counts, range_min: float, range_max: float, depth: NDArray[np.float32]
) -> None:
    """Fills a depth image, and marks what is out of range as REP 117 does."""
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            found = -inf if distance[row, column] < range_min else distance[row, column]
            depth[row, column] = (
                inf if (what[row, column] == NOTHING) | (found > range_max) else found
            )


@long_kernel
def to_points(ranges: Floats, columns: Floats, rows: Floats, points: Floats) -> None:
    """Fills a row of `points` for each finite range of a grid's rays."""
    count = 0
    for row in range(rows.shape[1]):
        for column in range(columns.shape[1]):
            found = ranges[row * columns.shape[1] + column]
            if abs(found) < inf:
                points[count, 0] = found * rows[0, row] * columns[0, column]
                points[count, 1] = found * rows[0, row] * columns[1, column]
                points[count, 2] = found * rows[1, row]
                count += 1
