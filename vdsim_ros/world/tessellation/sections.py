"""Cuts triangles with level planes. A triangle's corners are x, y, z and any further numbers."""

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats, Indices

_SAME_POINT_DECIMALS = 6


def _crossings(corners: Floats, height: float) -> tuple[Floats, NDArray[np.bool_]]:
    """Where the edge from each corner to the next passes a height, and whether it does."""
    ends = np.roll(corners, -1, axis=1)
    falls = corners[..., 2:3] > ends[..., 2:3]
    # From the lower end, so that the two triangles of an edge get the very same point.
    low, high = np.where(falls, ends, corners), np.where(falls, corners, ends)
    passes = (low[..., 2] <= height) & (height < high[..., 2])
    share = (height - low[..., 2]) / np.where(passes, high[..., 2] - low[..., 2], np.inf)
    return low + share[..., None] * (high - low), passes


def reaching(corners: Floats, low: float, high: float) -> Floats:
    """The triangles that have a point between two heights."""
    heights = corners[..., 2]
    return np.asarray(corners[(heights >= low).any(axis=1) & (heights <= high).any(axis=1)])


def band_points(corners: Floats, low: float, high: float) -> Floats:
    """For each triangle, x and y of nine points whose hull is its share between two heights.

    Each triangle must reach between them. Points that it does not need repeat another.
    """
    cuts = [_crossings(corners, height) for height in (low, high)]
    points = np.concatenate([corners, *(at for at, _ in cuts)], axis=1)[..., :2]
    is_between = (low <= corners[..., 2]) & (corners[..., 2] <= high)
    exists = np.concatenate([is_between, *(passes for _, passes in cuts)], axis=1)
    first = points[np.arange(len(points)), exists.argmax(axis=1)]
    return np.where(exists[..., None], points, first[:, None])


def cross_section(corners: Floats, height: float) -> Floats:
    """The two ends of each line in which a height cuts the triangles. A solid is to their left."""
    corners = reaching(corners, height, height)
    points, passes = _crossings(corners, height)
    is_above = corners[..., 2] > height
    return np.stack([points[passes & is_above], points[passes & ~is_above]], axis=1)


def closed_loops(lines: Floats) -> Floats:
    """Those lines of a cross section that go all around something, unlike a lone sheet's."""
    ends = lines[..., :2].reshape(-1, 2).round(_SAME_POINT_DECIMALS)
    points, numbers = np.unique(ends[:, 0] + 1j * ends[:, 1], return_inverse=True)
    starts, stops = numbers.reshape(-1, 2).T
    leaving, arriving = (np.bincount(side, minlength=len(points)) for side in (starts, stops))
    component = _components(len(points), starts, stops)
    return np.asarray(lines[~np.isin(component[starts], component[leaving != arriving])])


def _components(count: int, starts: Indices, stops: Indices) -> Indices:
    """For each node of a graph, the lowest node that it is connected with."""
    roots = np.arange(count)
    while ((one := roots[starts]) != (other := roots[stops])).any():
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
        while (roots != (further := roots[roots])).any():
            roots = further
    return roots


def clipped_below(corners: Floats, height: float) -> Floats:
    """What is left of the triangles up to a height."""
    is_above = corners[..., 2] > height
    kept = [corners[~is_above.any(axis=1)]]
    for above in (1, 2):
        own = is_above.sum(axis=1) == above
        # The corner that is alone on its side comes first.
        order = ((is_above[own] == (above == 1)).argmax(axis=1)[:, None] + np.arange(3)) % 3
        turned = np.take_along_axis(corners[own], order[..., None], axis=1)
        a, b, c = turned.transpose(1, 0, 2)
        ab, _, ca = _crossings(turned, height)[0].transpose(1, 0, 2)
        pieces = [(ab, b, c), (ab, c, ca)] if above == 1 else [(a, ab, ca)]
        kept += [np.stack(piece, axis=1) for piece in pieces]
    return np.concatenate(kept)
