"""How far the formulas of a .tir tire are used.

A file's ranges say what was measured, and no force stops there. The formulas go on beyond them
for as long as they behave like a tire.
"""

from math import sqrt
from typing import Any

_MOST_NOMINAL_LOADS = 3.0
_MOST_CAMBER = 0.5
# The share by which camber may change the friction and the cornering stiffness.
_MOST_CHANGE_BY_CAMBER = 0.25


def largest_load(c: Any) -> float:
    """Above this load [N], the forces keep their proportion to it."""
    # A factor a + b dfz, times the load, has its peak at (1 - a / b) / 2 nominal loads.
    factors = ((c.PDX1, c.PDX2), (c.PDY1, c.PDY2), (c.PKX1, c.PKX2))
    loads = min([_MOST_NOMINAL_LOADS, *((1 - a / b) / 2 for a, b in factors if a * b < 0)])
    return float(max(c.FZMAX, max(loads, 1.0) * c.FNOMIN * c.LFZO))


def camber_range(c: Any) -> tuple[float, float]:
    """Beyond these inclinations [rad], more has no effect."""
    squared = max(abs(c.PDX3) * c.LGAX**2, abs(c.PDY3) * c.LGAY**2)
    per_rad = max(
        sqrt(squared / _MOST_CHANGE_BY_CAMBER),
        abs(c.PKY3 * c.LGAY) / _MOST_CHANGE_BY_CAMBER,
        1 / _MOST_CAMBER,
    )
    return min(c.CAMMIN, -1 / per_rad), max(c.CAMMAX, 1 / per_rad)
