"""A scene's maps: a road surface with a driving line, and an occupancy map."""

import re
from dataclasses import replace
from typing import Annotated, NamedTuple

from vdsim_ros.formats.nav2_map import OccupancyMap, read_nav2_map
from vdsim_ros.formats.schema import (
    NO_EFFECT,
    NotNegative,
    OneOf,
    Positive,
    Raw,
    Schema,
    Text,
    key,
    not_supported,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.driving.paths import (
    PathReader,
    PointCount,
    Points,
    Route,
    Shape,
    ShapeName,
    shape_route,
)
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.world.ground import ISO_CLASSES, Patch, Psd, iso_8608


class RoadFile(Schema):
    """A road's friction and roughness."""

    name: Text = key("", "", "Descriptive; has no effect.")
    description: Text = key("", "", "A line that describes it in lists.")
    mu: NotNegative = key(1.0, "1", "The friction. If written, it wins over the surface's.")
    psd: Psd = key(..., "", "The spectrum of its roughness.")


class Surface(Schema):
    """The roughness and the friction of a map's road."""

    ref: Raw[str | RoadFile] | None = key(
        None, "", "`flat`, as if absent; `iso8608`; or a road: a name in `roads/`, a file or a map."
    )
    road_class: Annotated[str | None, OneOf(*ISO_CLASSES)] = key(
        None, "", "The roughness class of `iso8608`; C if absent.", alias="class"
    )
    mu: NotNegative | None = key(None, "1", "The friction, unless the scene has its own.")


class Road(Schema):
    """A map's road."""

    surface: Surface = key(Surface.model_construct(), "", "Its roughness and its friction.")
    friction_patches: tuple[Patch, ...] = key((), "", "Areas of another friction.")


class DrivingLine(Schema):
    """A map's line: a `straight`, its `points`, a path as `source`, or else a `shape`.

    It is drawn as the road, and agents without a path are measured against it.
    """

    type: Annotated[str, OneOf("shape", "straight", "waypoints")] = key(
        "shape", "", "A `straight` runs along x. `waypoints` needs `points` or `source`."
    )
    source: Raw[str] | None = key(
        None, "", "A path's name or file. VDSim's `xodr` and `rd5` are refused."
    )
    length: Positive = key(500.0, "m", "The length of a `straight`.")
    points: Points = key(None, "m, m, m/s", "The line's points, or a CSV file, as in a path.")
    closed: bool | None = key(None, "", "Whether it is a loop; as its path is, if absent.")
    path: Text = key("", "", NO_EFFECT)
    shape: ShapeName = key("oval", "", "A generated line, as in a path.")
    R: Positive = key(50.0, "m", "The shape's radius.")
    L: NotNegative = key(150.0, "m", "The length of an oval's straights.")
    n: PointCount = key(160, "1", "The number of the shape's points.")


class MapFile(Schema):
    """A road that all agents share."""

    id: Text = key("", "", "Descriptive; has no effect.")
    name: Text = key("", "", "Describes it in lists, without a `label` or `description`.")
    label: Text = key("", "", "A line that describes it in lists.")
    description: Text = key("", "", "Stands in for `label`.")
    road: Road = key(Road.model_construct(), "", "Its surface.")
    driving_line: DrivingLine | None = key(None, "", "Its reference line.")


class Map(NamedTuple):
    """What a map file sets. `rough` is the key that asks for the roughness."""

    mu: float | None = None
    psd: Psd | None = None
    rough: SourceValue | None = None
    friction_patches: tuple[Patch, ...] = ()
    line: Route | None = None


def read_map(reference: SourceValue, finder: Finder, report: Report) -> Map:
    """The map behind a name, a file or an inline map."""
    document = finder.load(reference, "maps")
    if document.get("image") and document.get("resolution"):
        raise reference.error("this is a Nav2 map; name it as 'occupancy_map'")
    keys = read_schema(MapFile, document, report)
    road = _surface(keys.road.surface, document, finder, report)
    line = None
    if keys.driving_line:
        paths = PathReader(finder, report)
        line = _line(keys.driving_line, document.value["driving_line"], paths, report)
    return road._replace(friction_patches=keys.road.friction_patches, line=line)


def _surface(surface: Surface, document: SourceValue, finder: Finder, report: Report) -> Map:
    ref = surface.ref
    if ref and ref.text.lower().startswith("iso8608"):
        named = re.fullmatch(r"(?i)iso8608[-_. ]?(?:class[-_. ]?)?([A-H])", ref.text)
        letter = named[1].upper() if named else surface.road_class or "C"
        if surface.road_class not in (None, letter):
            raise ref.error(f"disagrees with 'class: {surface.road_class}'; keep one of them")
        return Map(surface.mu, iso_8608(ISO_CLASSES.index(letter)), ref)
    report.no_effect(document.at("road.surface.class"), "unless 'ref' is iso8608", warn=True)
    if not ref or ref.text.lower() == "flat":
        return Map(surface.mu)
    file = finder.load(ref, "roads")
    road = read_schema(RoadFile, file, report)
    mu = road.mu if file.get("mu") or surface.mu is None else surface.mu
    if surface.mu not in (None, mu):
        reason = f"beside the road file's own {mu:g}; the scene's mu wins over both"
        report.no_effect(document.at("road.surface.mu"), reason, warn=True)
    analytic = ("gd_n0", "waviness", "n_break", "waviness_high")
    for name in analytic if road.psd.type == "table" else ("n", "gd"):
        report.no_effect(file.at(f"psd.{name}"), f"in a spectrum of type {road.psd.type}")
    return Map(mu, road.psd, ref)


def _line(line: DrivingLine, entry: SourceValue, paths: PathReader, report: Report) -> Route:
    source = line.source.text.lower() if line.source else ""
    if line.source and source in ("xodr", "rd5"):
        raise line.source.error(not_supported(f"'{source}' driving lines"))
    if line.type == "straight":
        route, read = Route(((0.0, 0.0, 0.0), (line.length, 0.0, 0.0)), closed=False), "length"
    elif line.points:
        route, read = paths.points(line.points, line.closed), "points"
    elif line.source and source not in ("shape", "waypoints"):
        route, read = paths.read(line.source), ""
    elif "waypoints" in (source, line.type):
        raise entry.error("waypoints need 'points', or a path file as 'source'")
    else:
        route = shape_route(Shape(type=line.shape, R=line.R, L=line.L, n=line.n), entry)
        read = "shape R L n"
    for name in DrivingLine.model_fields:
        if name not in ("type", "source", "closed", *read.split()):
            report.no_effect(entry.get(name), "in this kind of driving line")
    return route if line.closed is None else replace(route, closed=line.closed)


def read_occupancy_map(reference: SourceValue, finder: Finder, report: Report) -> OccupancyMap:
    """The Nav2 map that a scene names or holds inline. Raises SceneError."""
    if reference.text.lower().endswith((".pgm", ".png", ".bmp", ".jpg", ".jpeg")):
        raise reference.error("expected the map's YAML file, which names the image and its scale")
    find_image = finder.find if reference.is_map else finder.find_beside
    return read_nav2_map(finder.load(reference, "maps"), find_image, report)
