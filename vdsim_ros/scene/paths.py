"""Path files, and the shapes that stand for a list of points."""

from dataclasses import dataclass
from itertools import pairwise
from math import cos, dist, pi, sin
from typing import Annotated

from pydantic import Field

from vdsim_ros.scene.entry import Entry, Report
from vdsim_ros.scene.form import NO_BOOL, Form, Number, OneOf, Positive, Raw, Text, read_form

# x, y, and the speed there, which is 0 where the agent's own applies.
Point = tuple[float, float, float]
PointCount = Annotated[int, Field(ge=3, le=100_000), NO_BOOL]
ShapeName = Annotated[str, OneOf("oval", "circle", "figure8")]
_SAME_PLACE_M = 1e-6


@dataclass(frozen=True)
class Route:
    """A closed loop of points, no two neighbours in one place."""

    points: tuple[Point, ...]


class Waypoint(Form):
    """A point of a path."""

    x: Number
    y: Number
    vx: Number = 0.0


class Shape(Form):
    """A generated path: radius R, straights of length L, n points."""

    type: ShapeName = "oval"
    R: Positive = 50.0
    L: Annotated[Number, Field(ge=0)] = 150.0
    n: PointCount = 160


Points = Annotated[Entry | None, Raw(list[list[float] | Waypoint])]


class PathFile(Form):
    """A closed path. `points` wins over `shape`."""

    name: Text = ""
    description: Text = ""
    points: Points = None
    shape: Shape | None = None


def read_path(document: Entry, report: Report) -> Route:
    """The route of a path file."""
    form = read_form(PathFile, document, report)
    if form.points:
        return read_points(form.points, report)
    if form.shape is None:
        raise document.error("a path needs 'points' or 'shape'")
    return shape_route(form.shape, document)


def read_points(points: Entry, report: Report) -> Route:
    """A list of `[x, y]`, `[x, y, vx]` or `{x, y, vx}`."""
    read = []
    for entry in points.elements():
        if not entry.is_map and not (entry.is_list and len(entry.value) in (2, 3)):
            raise entry.error(f"expected [x, y], [x, y, vx] or a map, found {entry.describe()}")
        keyed = entry.holding(dict(zip(("x", "y", "vx"), entry.value, strict=False)))
        point = read_form(Waypoint, entry if entry.is_map else keyed, report)
        read.append((point.x, point.y, max(point.vx, 0.0)))
    return _route(read, points)


def shape_route(shape: Shape, place: Entry) -> Route:
    """The points of a shape, counter-clockwise."""
    r, half = shape.R, shape.L / 2
    if shape.type == "oval":
        count = max(1, shape.n // 4)
        steps = [i / count for i in range(count)]
        lower = [(half * (2 * t - 1), -r) for t in steps]
        lower += [(half + r * sin(pi * t), -r * cos(pi * t)) for t in steps]
        xy = [*lower, *((-x, -y) for x, y in lower)]
    else:
        angles = [2 * pi * i / shape.n for i in range(shape.n)]
        circle = shape.type == "circle"
        xy = [(r * cos(a) if circle else r + r * sin(2 * a), r * sin(a)) for a in angles]
    return _route([(x, y, 0.0) for x, y in xy], place)


def _route(points: list[Point], place: Entry) -> Route:
    kept = points[:1] + [b for a, b in pairwise(points) if dist(a[:2], b[:2]) > _SAME_PLACE_M]
    while len(kept) > 1 and dist(kept[0][:2], kept[-1][:2]) <= _SAME_PLACE_M:
        kept.pop()
    if len(kept) < 2:
        raise place.error(f"expected at least 2 different points, found {len(kept)}")
    return Route(tuple(kept))
