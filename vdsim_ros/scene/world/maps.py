"""A scene's maps: a road surface with a driving line, and an occupancy map."""

import re
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field

from vdsim_ros.formats.nav2_map import OccupancyMap, read_nav2_map
from vdsim_ros.formats.schema import (
    NotNegative,
    OneOf,
    Positive,
    Raw,
    Schema,
    Text,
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

    name: Text = ""
    description: Text = ""
    mu: NotNegative = 1.0
    psd: Psd


class Surface(Schema):
    """`ref` is `flat`, `iso8608` with a `class`, or a road file."""

    ref: Annotated[SourceValue | None, Raw(str | RoadFile)] = None
    road_class: Annotated[str | None, OneOf(*ISO_CLASSES), Field(alias="class")] = None
    mu: NotNegative | None = None


class Road(Schema):
    """A map's road."""

    surface: Surface = Surface.model_construct()
    friction_patches: tuple[Patch, ...] = ()


class DrivingLine(Schema):
    """A map's reference line, in either of VDSim's spellings."""

    type: Annotated[str, OneOf("shape", "straight", "waypoints")] = "shape"
    source: Annotated[SourceValue | None, Raw(str)] = None
    length: Positive = 500.0
    points: Points = None
    closed: bool | None = None
    path: Text = ""
    shape: ShapeName = "oval"
    R: Positive = 50.0
    L: NotNegative = 150.0
    n: PointCount = 160


class MapFile(Schema):
    """A road that all agents share."""

    id: Text = ""
    name: Text = ""
    label: Text = ""
    description: Text = ""
    road: Road = Road.model_construct()
    driving_line: DrivingLine | None = None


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
    form = read_schema(MapFile, document, report)
    road = _surface(form.road.surface, document, finder, report)
    line = None
    if form.driving_line:
        paths = PathReader(finder, report)
        line = _line(form.driving_line, document.value["driving_line"], paths, report)
    return road._replace(friction_patches=form.road.friction_patches, line=line)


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
    for key in analytic if road.psd.type == "table" else ("n", "gd"):
        report.no_effect(file.at(f"psd.{key}"), f"in a spectrum of type {road.psd.type}")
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
    for key in DrivingLine.model_fields:
        if key not in ("type", "source", "closed", *read.split()):
            report.no_effect(entry.get(key), "in this kind of driving line")
    return route if line.closed is None else replace(route, closed=line.closed)


def read_occupancy_map(reference: SourceValue, finder: Finder, report: Report) -> OccupancyMap:
    """The Nav2 map that a scene names or holds inline. Raises SceneError."""
    if reference.text.lower().endswith((".pgm", ".png", ".bmp", ".jpg", ".jpeg")):
        raise reference.error("expected the map's YAML file, which names the image and its scale")
    find_image = finder.find if reference.is_map else finder.find_beside
    return read_nav2_map(finder.load(reference, "maps"), find_image, report)
