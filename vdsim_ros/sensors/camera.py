"""Pinhole cameras."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import long_kernel
from vdsim_ros.core.samples import CameraSample
from vdsim_ros.scene.agents.sensor_params import Camera
from vdsim_ros.sensors.rendering.shading import Painter
from vdsim_ros.world.rays.casting import cast
from vdsim_ros.world.rays.grid import NOTHING, Counts, RayGrid
from vdsim_ros.world.world import WorldSnapshot

# How far the colour image reaches, unless the depth image reaches further.
_HORIZON_M = 10_000.0


class CameraSensor:
    """Takes colour and depth in one instant, with one ray through the centre of each pixel."""

    # Columns run to the right and rows downward.
    GRID_AXES = np.diag([1.0, -1.0, -1.0])

    def __init__(self, camera: Camera, body_row: int, painter: Painter) -> None:
        self._camera = camera
        self._body_row = body_row
        self._painter = painter
        columns, rows = (
            np.stack([np.ones(count), (np.arange(count) - centre) / camera.focal_px])
            for count, centre in zip((camera.width, camera.height), camera.centre_px, strict=True)
        )
        self._rays = RayGrid(columns, rows, pinhole=True)

    def take(self, moment: WorldSnapshot, eye: Floats, _step: int, time: float) -> CameraSample:
        camera = self._camera
        hits = cast(moment, self._rays, eye, max(_HORIZON_M, camera.range_max), self._body_row)
        rgb = self._painter.paint(moment, self._rays, eye, hits, 1 / camera.focal_px)
        depth = np.empty(self._rays.shape, np.float32)
        _report(*hits, camera.range_min, camera.range_max, depth)
        rgb.flags.writeable = depth.flags.writeable = False
        return CameraSample(time, rgb, depth)


@long_kernel
def _report(
    distance: Floats, what: Counts, range_min: float, range_max: float, depth: NDArray[np.float32]
) -> None:
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            found = -inf if distance[row, column] < range_min else distance[row, column]
            depth[row, column] = (
                inf if (what[row, column] == NOTHING) | (found > range_max) else found
            )
