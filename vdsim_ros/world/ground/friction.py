"""The road's friction at a place."""

from math import inf, sqrt

import numpy as np

from vdsim_ros.core.bodies import Body, Floats, Record
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.scene.world.ground import Patch

# A packed patch starts with these, and its corners follow.
_CORNERS, _MU, _BLEND, _WEST, _SOUTH, _EAST, _NORTH, _HEADER = range(8)


def packed_patches(patches: tuple[Patch, ...]) -> list[float]:
    """The patches' numbers, one patch after the other, as `friction` reads them."""
    numbers: list[float] = []
    for patch in patches:
        corners = np.array(patch.polygon)
        box = (*corners.min(axis=0), *corners.max(axis=0))
        numbers += [len(corners), patch.mu, patch.blend, *box, *corners.flat]
    return numbers


@inlined
def friction(ground: Record, data: Floats, body: Body, x: float, y: float) -> float:
    """The friction under a body's wheel. A later patch lies on top of an earlier one."""
    mu: float = ground.mu if y >= ground.mu_boundary_y else ground.mu_right
    mu = body.own_mu if body.has_own_mu else mu
    at = ground.patch_start
    for _ in range(ground.patch_count):
        if (
            data[at + _WEST] <= x <= data[at + _EAST]
            and data[at + _SOUTH] <= y <= data[at + _NORTH]
        ):
            share = _share(data, at, x, y)
            mu = (1.0 - share) * mu + share * data[at + _MU]
        at += _HEADER + 2 * int(data[at + _CORNERS])
    return mu


@subroutine
def _share(data: Floats, at: int, x: float, y: float) -> float:
    """A patch's weight at a place: 0 outside, rising smoothly to 1 across its blended edge."""
    first, count = at + _HEADER, int(data[at + _CORNERS])
    inside, nearest_squared = False, inf
    x0, y0 = data[first + 2 * count - 2] - x, data[first + 2 * count - 1] - y
    for corner in range(count):
        x1, y1 = data[first + 2 * corner] - x, data[first + 2 * corner + 1] - y
        dx, dy = x1 - x0, y1 - y0
        if (y0 > 0) != (y1 > 0) and x0 - y0 * dx / dy > 0:
            inside = not inside
        along = clamp(-(x0 * dx + y0 * dy) / (dx * dx + dy * dy + 1e-30), 0.0, 1.0)
        nearest_squared = min(nearest_squared, (x0 + along * dx) ** 2 + (y0 + along * dy) ** 2)
        x0, y0 = x1, y1
    if not inside:
        return 0.0
    depth = min(sqrt(nearest_squared) / data[at + _BLEND], 1.0) if data[at + _BLEND] else 1.0
    return depth * depth * (3.0 - 2.0 * depth)
