"""Takes the standstills out of a recorded path.

A receiver that stands goes on writing points, whose jitter adds up to many metres of line in
every direction. A path without such tangles keeps all its points.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import atan2, dist, hypot, pi, remainder

# x, y, and the speed there, if it has one.
Sample = tuple[float, float, float | None]
# Most jitter stays within this radius, or this share of a small path's size.
_RADIUS_M, _RADIUS_PER_SIZE = 1.0, 0.1
# Wider jitter leaves a circle, and comes back within this share of its radius.
_RETURN = 0.75
# A tangle turns this far in all, or this sharply beside a step of this share of the radius.
_MOST_TURNING, _KINK, _SHORT_STEP = 1.5 * pi, pi / 4, 0.25
# The least and the most that a standing car's speed may read. Both shrink on a slower path.
_AT_REST_MPS, _SLOW_PATH_MPS = (-0.2, 0.05), 2.5
_CRAWL_MPS = 0.5
_MOST_PASSES = 8


def without_standstills(points: list[Sample], *, closed: bool) -> list[Sample]:
    """Each standstill becomes one point, whose speed is exactly 0 if the path says it stood."""
    # Until nothing changes, so that a path that is stored and loaded again stays the same.
    for _ in range(_MOST_PASSES if len(points) > 2 else 0):
        xs, ys, _ = zip(*points, strict=True)
        radius = min(_RADIUS_M, _RADIUS_PER_SIZE * hypot(max(xs) - min(xs), max(ys) - min(ys)))
        kept = _with_single_stops(points, radius)
        if closed and len(kept) > 2 and kept[-1][2] == 0 and gap(kept[0], kept[-1]) < 2 * radius:
            kept = _joined(kept, radius)
        ends = sorted({0, len(kept) - 1, *(k for k, point in enumerate(kept) if point[2] == 0)})
        stretches = (_untangled(kept[a : b + 1], radius) for a, b in pairwise(ends))
        kept = kept[:1] + [point for stretch in stretches for point in stretch[1:]]
        if kept == points:
            break
        points = kept
    return points


def gap(a: Sample, b: Sample) -> float:
    """The distance between two points in the plane."""
    return dist(a[:2], b[:2])


def _with_single_stops(points: list[Sample], radius: float) -> list[Sample]:
    """A stop takes in later ones nearby with all between them, and the crawl around it."""
    top = max(abs(vx or 0.0) for *_, vx in points)
    least, most = (speed * min(top / _SLOW_PATH_MPS, 1.0) for speed in _AT_REST_MPS)

    def is_part_of(stop: Sample, point: Sample) -> bool:
        is_slow = point[2] is not None and abs(point[2]) < _CRAWL_MPS
        return gap(stop, point) <= radius * (0.5 if is_slow else 1e-6)

    kept: list[Sample] = []
    # The last stop's index, until the path has left it.
    last: int | None = None
    for point in points:
        if last is not None and gap(kept[last], point) > 2 * radius:
            last = None
        if point[2] is None or not least <= point[2] <= most:
            if last != len(kept) - 1 or not is_part_of(kept[-1], point):
                kept.append(point)
        elif last is not None:
            del kept[last + 1 :]
        else:
            while kept and kept[-1][2] != 0 and is_part_of(point, kept[-1]):
                kept.pop()
            last = len(kept)
            kept.append((*point[:2], 0.0))
    return kept


def _joined(loop: list[Sample], radius: float) -> list[Sample]:
    """A loop that ends at rest where it began has one stop there."""
    if loop[0][2] == 0 or gap(loop[0], loop[-1]) < radius / 2:
        return [(*loop[0][:2], 0.0), *loop[1:-1]]
    return loop


def _untangled(points: list[Sample], radius: float) -> list[Sample]:
    """Steps straight across each tangle. The first point and the last stay."""
    kept, first = points[:1], 0
    while first < len(points) - 1:
        beyond = _first_outside(points, first, radius)
        if wider := _past_wide_jitter(points, first, radius):
            beyond = wider
        # With the step before, so that a kink at the first point counts.
        elif not _is_tangled([*kept[-2:-1], *points[first : beyond + 1]], radius):
            kept += points[first + 1 : beyond]
        kept.append(points[beyond])
        first = beyond
    if len(kept) < len(points):
        # A short step of a recording has any direction, and the ends' steps aim the car.
        for end, neighbour in (0, 1), (-1, -2):
            while len(kept) > 2 and gap(kept[end], kept[neighbour]) < radius:
                del kept[neighbour]
    return kept


def _first_outside(points: list[Sample], centre: int, radius: float) -> int:
    """The index at which the path leaves the circle about one of its points, or else ends."""
    inner = range(centre + 1, len(points) - 1)
    return next((k for k in inner if gap(points[centre], points[k]) > radius), len(points) - 1)


def _past_wide_jitter(points: list[Sample], centre: int, radius: float) -> int | None:
    """Where a path that keeps coming back into this circle leaves a wider one for good."""
    past, beyond = None, _first_outside(points, centre, radius)
    for reach in radius, 2 * radius:
        wider = _first_outside(points, centre, 2 * reach)
        if all(gap(points[centre], point) > _RETURN * reach for point in points[beyond:wider]):
            break
        past = beyond = wider
    return past


def _is_tangled(points: list[Sample], radius: float) -> bool:
    turning = 0.0
    for (heading, length), (next_heading, next_length) in pairwise(_steps(points)):
        turn = abs(remainder(next_heading - heading, 2 * pi))
        turning += turn
        if turn > _KINK and min(length, next_length) < _SHORT_STEP * radius:
            return True
    return turning > _MOST_TURNING


def _steps(points: list[Sample]) -> Iterator[tuple[float, float]]:
    """The heading and the length of each step that has a length."""
    for a, b in pairwise(points):
        if length := gap(a, b):
            yield atan2(b[1] - a[1], b[0] - a[0]), length
