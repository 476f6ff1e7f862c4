"""Finds a place for the default robot of a bare world, by cuts through the world's triangles."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Above the ground, up to the default robot's top.
_CUT_HEIGHTS_M = (0.011, 0.051, 0.131, 0.251)
_TIGHT_M, _ROOMY_M = 0.3, 0.5
_GRID, _RAYS = 21, 16
# Some rays leave a room by its doors.
_INDOOR_RAYS = 14


def free_place(corners: Floats, ground_height: float) -> tuple[float, float]:
    """A place with room, indoors if there is one. It is the origin where that will do.

    `corners` are those of the solid triangles, counter-clockwise from outside.
    """
    cuts = [_cut(corners, ground_height + height) for height in _CUT_HEIGHTS_M]
    ends = np.concatenate(cuts).reshape(-1, 2)
    if not len(ends):
        return 0.0, 0.0
    low, high = ends.min(axis=0), ends.max(axis=0)
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _GRID + 2)[1:-1].T), -1).reshape(-1, 2)
    grid = grid[np.argsort(np.hypot(*(grid - np.median(ends, axis=0)).T), kind="stable")]
    best, best_merits = high + 1.0, (True, False, False)
    for place in [np.zeros(2), *grid.round(2)]:
        if (merits := _merits([cut - place for cut in cuts])) > best_merits:
            best, best_merits = place, merits
        if all(best_merits):
            break
    return float(best[0]), float(best[1])


def _cut(corners: Floats, height: float) -> Floats:
    """The lines in which a level plane cuts the triangles, each with the solid to its left."""
    is_above = corners[..., 2] > height
    crossing = is_above.any(axis=1) & ~is_above.all(axis=1)
    start, is_above = corners[crossing], is_above[crossing]
    end, ends_above = np.roll(start, -1, axis=1), np.roll(is_above, -1, axis=1)
    points = []
    for edge in (is_above & ~ends_above, ~is_above & ends_above):
        a, b = start[edge], end[edge]
        points.append((a + (b - a) * ((height - a[:, 2]) / (b[:, 2] - a[:, 2]))[:, None])[:, :2])
    return np.stack(points, axis=1)


def _merits(cuts: list[Floats]) -> tuple[bool, bool, bool]:
    """Whether the origin of these cuts is free, whether it is indoors, and whether it has room."""
    a, b = np.concatenate(cuts).transpose(1, 2, 0)
    along = b - a
    share = np.clip(-(a * along).sum(axis=0) / np.maximum((along**2).sum(axis=0), 1e-18), 0, 1)
    if (gap := float(np.hypot(*(a + share * along)).min())) < _TIGHT_M:
        return False, False, False
    # Seen from inside a solid, its outline goes once around.
    if any(_swept(cut).sum() > 1.5 * np.pi for cut in cuts):
        return False, False, False
    lines = cuts[2]
    swept, bearing = _swept(lines), np.arctan2(lines[:, 0, 1], lines[:, 0, 0])
    rays = (np.arange(_RAYS)[:, None] + 0.3) * (2 * np.pi / _RAYS)
    hits = ((rays - bearing - np.minimum(swept, 0)) % (2 * np.pi) <= np.abs(swept)).any(axis=1)
    return True, bool(hits.sum() >= _INDOOR_RAYS), gap >= _ROOMY_M


def _swept(lines: Floats) -> Floats:
    """The signed angle that each line covers, as seen from the origin."""
    a, b = lines.transpose(1, 2, 0)
    return np.asarray(np.arctan2(a[0] * b[1] - a[1] * b[0], (a * b).sum(axis=0)))
