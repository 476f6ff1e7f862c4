"""Models that fill a unit box around their origin, or stand on it, and are scaled to size."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats

Rgb = tuple[int, int, int]
_GLASS, _TIRE, _METAL, _TRIM = (24, 32, 44), (22, 22, 25), (205, 208, 214), (38, 40, 46)
_WHITE, _RED = (255, 250, 225), (215, 20, 25)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2
# Along a car from its tail: x, half of its width, its underside and its waist.
_CAR_SECTIONS = (
    (-0.5, 0.4, 0.26, 0.56),
    (-0.47, 0.46, 0.17, 0.65),
    (-0.3, 0.485, 0.13, 0.67),
    (0.2, 0.485, 0.13, 0.64),
    (0.38, 0.47, 0.13, 0.58),
    (0.47, 0.43, 0.15, 0.5),
    (0.5, 0.34, 0.22, 0.42),
)
# Likewise for its cabin: x, half of its width at the top, and its height.
_CABIN_SECTIONS = (
    (-0.39, 0.39, 0.66),
    (-0.24, 0.33, 0.96),
    (-0.08, 0.34, 0.985),
    (0.06, 0.33, 0.96),
    (0.24, 0.39, 0.62),
)


class Part(NamedTuple):
    """Three rows of `corners` make a triangle. Without a colour, it takes its instance's."""

    corners: Floats
    color: Rgb | None = None


Model = tuple[Part, ...]


def _loft(rings: Iterable[ArrayLike]) -> Floats:
    """A skin over convex outlines with as many corners each, closed at both ends."""
    outlines = np.array(list(rings), float)
    ends = [np.broadcast_to(outlines[k].mean(axis=0), outlines[k].shape) for k in (0, -1)]
    here = np.array([ends[0], *outlines, ends[1]])
    beside = np.roll(here, -1, axis=1)
    a, b, c, d = here[:-1], beside[:-1], beside[1:], here[1:]
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    has_area = np.cross(*(triangles[:, k] - triangles[:, 0] for k in (1, 2))).any(axis=1)
    # A negative volume means that its faces look inwards.
    sense = 1 if np.linalg.det(triangles).sum() > 0 else -1
    return np.asarray(triangles[has_area, ::sense].reshape(-1, 3))


def _prism(outline: ArrayLike, levels: Sequence[tuple[float, float]]) -> Floats:
    """An extruded outline. Each level has a height, and the outline's scale there."""
    return _loft(np.insert(np.multiply(outline, scale), 2, z, axis=1) for z, scale in levels)


def _box(centre: ArrayLike, size: ArrayLike) -> Floats:
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    return np.asarray(_prism(square, [(-0.5, 1), (0.5, 1)]) * np.array(size) + np.array(centre))


def _mirrored(x: float, half: Sequence[tuple[float, float]]) -> list[tuple[float, float, float]]:
    return [(x, y, z) for y, z in half] + [(x, -y, z) for y, z in reversed(half)]


def _pair(x: float, y: float, z: float, size: ArrayLike) -> Floats:
    return np.vstack([_box((x, side * y, z), size) for side in (1, -1)])


def _wheel() -> Model:
    """A wheel around its origin, with its axle along y. Its spokes show it turning."""
    profile = [(-0.5, 0.7), (-0.5, 0.92), (-0.35, 1), (0.35, 1), (0.5, 0.92), (0.5, 0.7)]
    spoke, angles = _box((0.17, 0, 0), (0.34, 0.085, 1.04)), np.arange(5) * 2 * np.pi / 5
    spokes = np.vstack([SO3.from_z_radians(angle).apply(spoke) for angle in angles])
    onto_y = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])
    return Part(_prism(_CIRCLE, profile) @ onto_y, _TIRE), Part(spokes @ onto_y, _METAL)


def _car() -> Model:
    """A car on its origin, with its nose along x."""
    body = _loft(
        _mirrored(x, [(0.93 * y, low), (y, low + 0.08), (y, waist - 0.1), (0.86 * y, waist)])
        for x, y, low, waist in _CAR_SECTIONS
    )
    cabin = _loft(_mirrored(x, [(0.42, 0.6), (y, top)]) for x, y, top in _CABIN_SECTIONS)
    roof = _loft(
        _mirrored(x, [(y + 0.012, top - 0.03), (y - 0.02, top + 0.015)])
        for x, y, top in _CABIN_SECTIONS[1:-1]
    )
    mirrors = _pair(0.16, 0.47, 0.68, (0.025, 0.08, 0.06))
    trim = [_box((0.49, 0, 0.3), (0.025, 0.42, 0.1)), _box((-0.49, 0, 0.27), (0.025, 0.7, 0.07))]
    return (
        Part(np.vstack([body, roof, mirrors])),
        Part(np.vstack([cabin, *trim]), _GLASS),
        Part(_pair(0.477, 0.28, 0.43, (0.04, 0.17, 0.06)), _WHITE),
        Part(_pair(-0.49, 0.28, 0.52, (0.025, 0.22, 0.07)), _RED),
    )


def _amr() -> Model:
    """An AMR on its origin, with a white lamp ahead and red ones behind."""
    side = [(0.5, 0.38), (0.48, 0.46), (0.42, 0.495)]
    half = [*side, *((-x, y) for x, y in reversed(side))]
    outline = [*half, *((-x, -y) for x, y in half)]
    shell = _prism(outline, [(0.3, 0.985), (0.84, 0.985), (0.96, 0.93)])
    skirt, deck = _prism(outline, [(0.08, 1), (0.3, 1)]), _prism(outline, [(0.9, 0.85), (1, 0.85)])
    return (
        Part(shell),
        Part(np.vstack([skirt, deck]), _TRIM),
        Part(_box((0.49, 0, 0.62), (0.02, 0.6, 0.12)), _WHITE),
        Part(_pair(-0.49, 0.27, 0.62, (0.02, 0.16, 0.12)), _RED),
    )


BOX = (Part(_box((0, 0, 0), (1, 1, 1))),)
CYLINDER = (Part(_prism(_CIRCLE, [(-0.5, 1), (0.5, 1)])),)
SPHERE = (
    Part(_prism(_CIRCLE, [(np.sin(a) / 2, np.cos(a)) for a in np.linspace(-1.55, 1.55, 13)])),
)
PRIMITIVES = {"box": BOX, "cylinder": CYLINDER, "sphere": SPHERE}
WHEEL = _wheel()
# By a model's `mesh`.
BODIES = {"car": _car(), "amr": _amr()}
