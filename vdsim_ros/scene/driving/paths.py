"""Path files, and the shapes that stand for a list of points."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from math import cos, pi, sin
from typing import Annotated, Any

from vdsim_ros.core.limits import MAX_LIST, MAX_PATH_POINTS_IN_ALL
from vdsim_ros.formats.csv.path import read_path_csv
from vdsim_ros.formats.csv.sheet import SUFFIXES
from vdsim_ros.formats.schema import (
    NotNegative,
    Number,
    OneOf,
    Positive,
    Raw,
    Schema,
    Text,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.driving.standstills import Sample, gap, without_standstills
from vdsim_ros.scene.files.finder import Finder

# x, y, and the speed there, which is 0 at a stop and where the agent's own applies.
Point = tuple[float, float, float]
PointCount = Annotated[int, bounded(ge=3, le=MAX_LIST)]
ShapeName = Annotated[str, OneOf("oval", "circle", "figure8")]
# The width of the road that is drawn along a map's line.
ROAD_WIDTH_M = 7.0
_SAME_PLACE_M = 1e-6
_GAP_PER_STEP = 1.5
_GAP_PER_LENGTH = 0.4


@dataclass(frozen=True)
class Route:
    """Points, no two neighbours in one place. A closed route leads from its last to its first."""

    points: tuple[Point, ...]
    closed: bool = True
    # The indices of the points at which a driver comes to rest.
    stops: tuple[int, ...] = ()
    # Whether it was written with speeds that are all 0, and so count as none.
    has_blank_speeds: bool = field(default=False, compare=False)

    # Many agents may share a long one, so what takes all its points is done once.
    def __hash__(self) -> int:
        return hash((len(self.points), self.points[:2], self.closed))

    @cached_property
    def slowest(self) -> Point:
        """The first point with the least speed."""
        return min(self.points, key=lambda point: point[2])

    @cached_property
    def uses_own_speed(self) -> bool:
        """Whether a driver aims at a point that has no speed. It never does at an open end."""
        aimed_at = self.points if self.closed else self.points[:-1]
        return sum(not vx for *_, vx in aimed_at) > sum(k < len(aimed_at) for k in self.stops)

    @cached_property
    def dead_end(self) -> Point | None:
        """The first of two stops in a row, which a driver never leaves."""
        ends = {k or len(self.points) * self.closed for k in self.stops}
        return next((self.points[k] for k in self.stops if k + 1 in ends), None)

    def written(self) -> dict[str, Any]:
        """The route as `points` and `closed`, which load as an equal route."""
        stops = set(self.stops)
        points = [list(p if p[2] or k in stops else p[:2]) for k, p in enumerate(self.points)]
        return {"points": points, "closed": self.closed}


class Waypoint(Schema):
    """A point of a path, also written as `[x, y]` or `[x, y, vx]`."""

    x: Number = key(..., "m", "The position along the world's x.")
    y: Number = key(..., "m", "The position along the world's y.")
    vx: Number | None = key(None, "m/s", "The speed there; the spawn's if absent. 0 is a stop.")


class Shape(Schema):
    """A generated path."""

    type: ShapeName = key(
        "oval", "", "An `oval` or `circle` runs anticlockwise about 0, 0; a `figure8` about R, 0."
    )
    R: Positive = key(50.0, "m", "The radius; half the width of a `figure8`.")
    L: NotNegative = key(150.0, "m", "The length of an oval's straights.")
    n: PointCount = key(160, "1", "The number of its points.")


Points = Raw[list[list[float] | Waypoint] | str] | None


class PathFile(Schema):
    """A path for a driver to pursue."""

    name: Text = key("", "", "Describes it in lists, without a `description`.")
    description: Text = key("", "", "A line that describes it in lists.")
    v: Number | None = key(None, "m/s", "Has no effect; see the agent's `speed`.")
    lookahead: Number | None = key(None, "m", "Has no effect; see the agent's `path_lookahead`.")
    points: Points = key(None, "m, m, m/s", "A list of points, or a CSV file. Wins over `shape`.")
    shape: Shape | None = key(None, "", "A generated path.")
    closed: bool | None = key(
        None, "", "Whether it is a loop. If absent it is, but a CSV file only if its ends are near."
    )
    zero_speed: Annotated[str | None, OneOf("stop", "own")] = key(
        None, "", "With `own`, a `vx` of 0 or less counts as absent, as in VDSim; `stop` if absent."
    )


class PathReader:
    """Reads paths, and each file once, so that agents on one path share its route."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder = finder
        self._report = report
        self._routes: dict[tuple[object, ...], Route] = {}
        self._points = 0

    def read(self, reference: SourceValue, agent: SourceValue | None = None) -> Route:
        """The route behind a name, a YAML or CSV file, or an inline map. `agent` names it."""
        if reference.text.lower().endswith(SUFFIXES):
            return self.points(reference, None)
        document = self._finder.load(reference, "paths")
        keys = read_schema(PathFile, document, self._report)
        for name, own in (("v", "speed"), ("lookahead", "path_lookahead")):
            reason = f"in a path; see the agent's {own}"
            self._report.no_effect(document.get(name), reason, warn=True)
        if keys.points:
            self._report.no_effect(document.get("shape"), "beside 'points'")
            default = "own" if agent and _is_resolved(agent) and reference.is_map else "stop"
            has_stops = (keys.zero_speed or default) == "stop"
            return self.points(keys.points, keys.closed, has_stops=has_stops)
        if keys.shape is None:
            raise document.error("a path needs 'points' or 'shape'")
        if (key := (keys.shape, keys.closed is not False)) not in self._routes:
            self._count(keys.shape.n, document)
            self._routes[key] = replace(shape_route(keys.shape, document), closed=key[1])
        return self._routes[key]

    def points(self, points: SourceValue, closed: bool | None, *, has_stops: bool = True) -> Route:
        """The route of a CSV file, or of a list of `[x, y]`, `[x, y, vx]` or `{x, y, vx}`."""
        if isinstance(points.value, str):
            points = self._finder.read(self._finder.find(points), read_path_csv)
        elif closed is None:
            closed = True
        if (key := (id(points), closed, has_stops)) not in self._routes:
            self._count(len(points.elements(MAX_LIST)), points)
            make = partial(self._route, points, closed, has_stops=has_stops)
            self._routes[key] = self._finder.once(points, make, "route", closed, has_stops)
        return self._routes[key]

    def _route(self, listed: SourceValue, closed: bool | None, *, has_stops: bool) -> Route:
        """Unless told, a route is closed if its ends are about as near as its neighbours."""
        points = list(map(self._point, listed.value))
        # Tools that plan no speeds fill their column with zeros.
        is_blank = has_stops and all(vx == 0 for *_, vx in points)
        if is_blank or not has_stops:
            points = [(x, y, vx if vx and vx > 0 else None) for x, y, vx in points]
        if closed is None:
            line = _distinct(without_standstills(points, closed=False))
            steps = [gap(a, b) for a, b in pairwise(line)] or [0.0]
            widest_gap = min(_GAP_PER_STEP * max(steps), _GAP_PER_LENGTH * sum(steps))
            closed = len(line) > 3 and gap(line[0], line[-1]) <= widest_gap
        route = _checked(without_standstills(points, closed=closed), listed, closed=closed)
        return replace(route, has_blank_speeds=is_blank)

    def _count(self, points: int, place: SourceValue) -> None:
        self._points += points
        if self._points > MAX_PATH_POINTS_IN_ALL:
            raise place.error(f"with this, the paths pass {MAX_PATH_POINTS_IN_ALL:,} points in all")

    def _point(self, entry: SourceValue) -> Sample:
        if not entry.is_map and not (entry.is_list and len(entry.value) in (2, 3)):
            raise entry.error(f"expected [x, y], [x, y, vx] or a map, found {entry.describe()}")
        keyed = entry.holding(dict(zip(("x", "y", "vx"), entry.value, strict=False)))
        point = read_schema(Waypoint, entry if entry.is_map else keyed, self._report)
        return point.x, point.y, point.vx


def _is_resolved(agent: SourceValue) -> bool:
    """Whether the agent is in a stored run. One without `zero_speed` has 0 for an absent vx."""
    return all(map(agent.at, ("path_lookahead", "vehicle.noise", "vehicle.blueprint.rack_per_rad")))


def shape_route(shape: Shape, place: SourceValue) -> Route:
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
    return _checked([(x, y, None) for x, y in xy], place, closed=True)


def _distinct(points: list[Sample]) -> list[Sample]:
    return points[:1] + [b for a, b in pairwise(points) if gap(a, b) > _SAME_PLACE_M]


def _checked(points: list[Sample], place: SourceValue, *, closed: bool) -> Route:
    kept = _distinct(points)
    while closed and len(kept) > 1 and gap(kept[0], kept[-1]) <= _SAME_PLACE_M:
        kept.pop()
    if len(kept) < 2:
        raise place.error(f"expected at least 2 different points, found {len(kept)}")
    stops = tuple(k for k, (*_, vx) in enumerate(kept) if vx == 0)
    return Route(tuple((x, y, vx or 0.0) for x, y, vx in kept), closed, stops)
