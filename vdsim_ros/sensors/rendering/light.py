"""One distant sun, even light around it, and no shadows."""

import numpy as np

from vdsim_ros.core.jit import inlined
from vdsim_ros.core.state import Vector
from vdsim_ros.sensors.rendering.textures import Bytes

TO_SUN = (-0.36, -0.48, 0.8)


@inlined
def brightness(normal_to_sun: float) -> float:
    """From 0.5 facing away to 1 facing the sun, so that no face hides its label."""
    return 0.75 + 0.25 * normal_to_sun


@inlined
def put_pixel(rgb: Bytes, row: int, column: int, color: Vector) -> None:
    """Stores a colour whose shares are from 0 to 1."""
    rgb[row, column, 0] = np.int32(255.0 * color[0] + 0.5)
    rgb[row, column, 1] = np.int32(255.0 * color[1] + 0.5)
    rgb[row, column, 2] = np.int32(255.0 * color[2] + 0.5)
