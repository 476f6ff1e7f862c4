"""Finds a place for the default robot of a bare world, by cuts through the world's triangles."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats, Indices

# Above the ground, up to the default robot's top.
_CUT_HEIGHTS_M = (0.011, 0.051, 0.131, 0.251)
_TIGHT_M, _ROOMY_M = 0.3, 0.5
_LEVEL_M, _HIGHEST_FLOOR_M, _SMALLEST_FLOOR_M2 = 0.002, 0.3, 9.0
_GRID, _RAYS = 21, 16
# Some rays leave a room by its doors.
_INDOOR_RAYS = 14


class _Cut(NamedTuple):
    """The lines in which a level plane cuts the triangles, each with the solid to its left."""

    lines: Floats
    part_of: Indices

    def gap(self, place: Floats) -> float:
        a, b = (self.lines - place).transpose(1, 2, 0)
        along = b - a
        share = np.clip(-(a * along).sum(axis=0) / np.maximum((along**2).sum(axis=0), 1e-18), 0, 1)
        return float(np.hypot(*(a + share * along)).min(initial=np.inf))

    def encloses(self, place: Floats) -> bool:
        """Seen from inside a part, its outline goes once around."""
        return bool((np.bincount(self.part_of, _swept(self.lines - place)) > 1.5 * np.pi).any())


def free_place(parts: list[Floats], ground_height: float) -> dict[str, float]:
    """The keys of a spawn with room, indoors if there is one. It is the origin where that will do.

    `parts` has the corners of each solid part's triangles, counter-clockwise from outside.
    """
    corners = np.concatenate([np.zeros((0, 3, 3)), *parts])
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    cut = partial(_cut, corners, part_of)
    floors = [ground_height, *_raised_floor(corners, ground_height)]
    cuts = {z: [cut(z + height) for height in _CUT_HEIGHTS_M] for z in floors}
    slabs = {z: cut(z - _LEVEL_M) for z in floors[1:]}
    ends = np.concatenate([own.lines for own in cuts[ground_height]]).reshape(-1, 2)
    if not len(ends):
        return {"x": 0.0, "y": 0.0}
    low, high = ends.min(axis=0), ends.max(axis=0)
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _GRID + 2)[1:-1].T), -1).reshape(-1, 2)
    grid = grid[np.argsort(np.hypot(*(grid - np.median(ends, axis=0)).T), kind="stable")]
    best, best_z, best_merits = (high + 1.0).round(2), ground_height, (True, False, False)
    for place, z in product([np.zeros(2), *grid.round(2)], floors):
        if (slab := slabs.get(z)) and not (slab.encloses(place) and slab.gap(place) >= _TIGHT_M):
            continue
        if (merits := _merits(cuts[z], place)) > best_merits:
            best, best_z, best_merits = place, z, merits
        if all(best_merits):
            break
    return {"x": float(best[0]), "y": float(best[1])} | ({"z": best_z} if best_z in slabs else {})


def _raised_floor(corners: Floats, ground_height: float) -> list[float]:
    """The height of the widest floor just over the ground, such as one of tiles, if any."""
    low, high = corners[..., 2].min(axis=1), corners[..., 2].max(axis=1)
    is_near = (low > ground_height + _CUT_HEIGHTS_M[0]) & (high < ground_height + _HIGHEST_FLOOR_M)
    a, b, c = corners[is_near & (high - low < _LEVEL_M)].transpose(1, 0, 2)
    heights, which = np.unique(a[:, 2].round(3), return_inverse=True)
    areas = np.bincount(which, np.maximum(np.cross(b - a, c - a)[:, 2] / 2, 0))
    return [float(heights[areas.argmax()])] if areas.max(initial=0) >= _SMALLEST_FLOOR_M2 else []


def _cut(corners: Floats, part_of: Indices, height: float) -> _Cut:
    is_above = corners[..., 2] > height
    crossing = is_above.any(axis=1) & ~is_above.all(axis=1)
    start, is_above = corners[crossing], is_above[crossing]
    end, ends_above = np.roll(start, -1, axis=1), np.roll(is_above, -1, axis=1)
    points = []
    for edge in (is_above & ~ends_above, ~is_above & ends_above):
        a, b = start[edge], end[edge]
        points.append((a + (b - a) * ((height - a[:, 2]) / (b[:, 2] - a[:, 2]))[:, None])[:, :2])
    return _Cut(np.stack(points, axis=1), part_of[crossing])


def _merits(cuts: list[_Cut], place: Floats) -> tuple[bool, bool, bool]:
    """Whether a place is free, whether it is indoors, and whether it has room."""
    gap = min(cut.gap(place) for cut in cuts)
    if gap < _TIGHT_M or any(cut.encloses(place) for cut in cuts):
        return False, False, False
    lines = cuts[2].lines - place
    swept, bearing = _swept(lines), np.arctan2(lines[:, 0, 1], lines[:, 0, 0])
    rays = (np.arange(_RAYS)[:, None] + 0.3) * (2 * np.pi / _RAYS)
    hits = ((rays - bearing - np.minimum(swept, 0)) % (2 * np.pi) <= np.abs(swept)).any(axis=1)
    return True, bool(hits.sum() >= _INDOOR_RAYS), gap >= _ROOMY_M


def _swept(lines: Floats) -> Floats:
    """The signed angle that each line covers, as seen from the origin."""
    a, b = lines.transpose(1, 2, 0)
    return np.asarray(np.arctan2(a[0] * b[1] - a[1] * b[0], (a * b).sum(axis=0)))
