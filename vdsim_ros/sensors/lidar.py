"""Lidars."""

from math import inf, radians

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import long_kernel
from vdsim_ros.core.samples import LidarSample
from vdsim_ros.scene.agents.sensor_params import Lidar
from vdsim_ros.sensors.noise import normal
from vdsim_ros.world.rays.casting import cast
from vdsim_ros.world.rays.grid import NOTHING, Counts, RayGrid
from vdsim_ros.world.world import WorldSnapshot


class LidarSensor:
    """Takes a whole scan in one instant."""

    # The axes of its rays' grid, as rows in the sensor's frame.
    GRID_AXES = np.eye(3)

    def __init__(self, lidar: Lidar, body_row: int, noise_key: int) -> None:
        self._lidar = lidar
        self._body_row = body_row
        self._key = np.uint64(noise_key)
        azimuths = lidar.angle_min + lidar.angle_increment * np.arange(lidar.beams)
        span = (lidar.v_fov_min_deg, lidar.v_fov_max_deg) if lidar.channels > 1 else (0.0, 0.0)
        elevations = np.linspace(radians(span[0]), radians(span[1]), lidar.channels)
        columns, rows = (np.stack([np.cos(a), np.sin(a)]) for a in (azimuths, elevations))
        self._rays = RayGrid(columns, rows, pinhole=False)

    def take(self, moment: WorldSnapshot, eye: Floats, step: int, time: float) -> LidarSample:
        lidar = self._lidar
        distance, what = cast(moment, self._rays, eye, lidar.range_max, self._body_row)
        ranges = distance.reshape(-1)
        limits = (lidar.range_min, lidar.range_max, lidar.range_noise_std)
        _report(ranges, what.reshape(-1), *limits, self._key, step)
        ranges.flags.writeable = False
        return LidarSample(time, ranges, self._points)

    def _points(self, ranges: Floats) -> Floats:
        points = np.empty((np.count_nonzero(np.isfinite(ranges)), 3))
        _to_points(ranges, self._rays.columns, self._rays.rows, points)
        points.flags.writeable = False
        return points


@long_kernel
def _report(
    ranges: Floats,
    what: Counts,
    range_min: float,
    range_max: float,
    noise_std: float,
    key: np.uint64,
    step: int,
) -> None:
    """Adds the noise, and then marks what is out of range as REP-117 does."""
    for beam in range(len(ranges) if noise_std else 0):
        if what[beam] != NOTHING:
            ranges[beam] += noise_std * normal(key, step * len(ranges) + beam)
    for beam in range(len(ranges)):
        found = -inf if ranges[beam] < range_min else ranges[beam]
        ranges[beam] = inf if (what[beam] == NOTHING) | (found > range_max) else found


@long_kernel
def _to_points(ranges: Floats, columns: Floats, rows: Floats, points: Floats) -> None:
    count = 0
    for row in range(rows.shape[1]):
        for column in range(columns.shape[1]):
            found = ranges[row * columns.shape[1] + column]
            if abs(found) < inf:
                points[count, 0] = found * rows[0, row] * columns[0, column]
                points[count, 1] = found * rows[0, row] * columns[1, column]
                points[count, 2] = found * rows[1, row]
                count += 1
