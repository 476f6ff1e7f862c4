"""The orbit, chase and top cameras. The mouse turns and zooms each of them."""

from math import inf, radians, tan
from typing import NamedTuple

import numpy as np
import viser

from vdsim_ros.core.bodies import Floats
from vdsim_ros.view.picture.backdrop import Extent

ORBIT, CHASE, TOP = MODES = ("Orbit", "Chase", "Top")
_FOV = radians(42)
_MARGIN = 1.15
_LOOP_HALF_WIDTH_M = 6.0
# viser draws the sky just beyond this distance.
_SKY_M = 0.9


class Subject(NamedTuple):
    """What the chase camera follows. `size` is its length, or the radius of a loop."""

    pos_w: Floats
    yaw: float
    size: float
    is_loop: bool = False
    is_indoors: bool = False


def aim(client: viser.ClientHandle, mode: str, extent: Extent, subject: Subject) -> None:
    """Places a page's camera. Its origin is the scene's centre, or in a chase the subject."""
    camera, size, aspect = client.camera, subject.size, max(client.camera.aspect, 0.3)
    chase = (size * np.array([-2.5, -1.15, 1.0]), size * np.array([0.55, 0.1, 0.1]))
    if subject.is_indoors:
        # From above its own way, or the racks along an aisle would hide it.
        chase = (size * np.array([-2.3, -0.35, 1.9]), chase[1])
    if subject.is_loop:
        # Through its open side, from where the track hides no part of the way round.
        away = _MARGIN * size / (min(aspect, 1.0) * tan(_FOV / 2)) + _LOOP_HALF_WIDTH_M
        chase = (np.array([-0.5 * size, -away, 0.2 * size]), np.zeros(3))
    width, depth = extent.size
    fitting = _MARGIN * max(depth, width / aspect) / (2 * tan(_FOV / 2))
    position, target = {
        ORBIT: (fitting * np.array([-0.08, -0.52, 0.98]), (-0.02 * width, -0.07 * depth, 0.0)),
        # Not quite above, so that north is up.
        TOP: (fitting * np.array([0.0, -0.002, 1.05]), (0.0, 0.0, 0.0)),
        CHASE: chase,
    }[mode]
    with client.atomic():
        camera.fov = _FOV
        camera.near = min(0.03 * float(np.linalg.norm(position)), _SKY_M if mode == CHASE else inf)
        camera.far = 40 * extent.span
        camera.position, camera.look_at, camera.up_direction = position, target, (0.0, 0.0, 1.0)
