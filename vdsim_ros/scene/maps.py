"""Map files: a road surface and a driving line."""

from typing import Annotated, NamedTuple

from vdsim_ros.scene.entry import Entry, Report
from vdsim_ros.scene.finder import Finder
from vdsim_ros.scene.form import (
    Form,
    NotNegative,
    OneOf,
    Positive,
    Raw,
    Text,
    not_supported,
    read_form,
)
from vdsim_ros.scene.paths import (
    PointCount,
    Points,
    Route,
    Shape,
    ShapeName,
    read_path,
    read_points,
    shape_route,
)


class Surface(Form):
    """What the road is made of."""

    ref: Text = "flat"
    mu: NotNegative | None = None


class Road(Form):
    """A map's road."""

    surface: Surface = Surface.model_construct()


class DrivingLine(Form):
    """A map's reference line, in either of VDSim's spellings."""

    type: Annotated[str, OneOf("shape", "straight", "waypoints")] = "shape"
    source: Annotated[Entry | None, Raw(str)] = None
    length: Positive = 500.0
    points: Points = None
    path: Text = ""
    shape: ShapeName = "oval"
    R: Positive = 50.0
    L: NotNegative = 150.0
    n: PointCount = 160


class MapFile(Form):
    """A road that all agents share."""

    id: Text = ""
    name: Text = ""
    label: Text = ""
    description: Text = ""
    road: Road = Road.model_construct()
    driving_line: DrivingLine | None = None


class Map(NamedTuple):
    """What a map file sets."""

    mu: float | None = None
    line: Route | None = None


def read_map(reference: Entry, finder: Finder, report: Report) -> Map:
    """The map behind a name, a file or an inline map."""
    document = finder.load(reference, "maps")
    form = read_form(MapFile, document, report)
    surface = form.road.surface
    if surface.ref.lower() != "flat":
        ref = document.value["road"].value["surface"].value["ref"]
        raise ref.error(f"{not_supported('rough roads')}; expected flat, found {ref.describe()}")
    if form.driving_line is None:
        return Map(surface.mu)
    return Map(surface.mu, _line(form.driving_line, document.value["driving_line"], finder, report))


def _line(line: DrivingLine, entry: Entry, finder: Finder, report: Report) -> Route:
    source = line.source.text.lower() if line.source else ""
    if line.source and source in ("xodr", "rd5"):
        raise line.source.error(not_supported(f"'{source}' driving lines"))
    if line.type == "straight":
        return Route(((0.0, 0.0, 0.0), (line.length, 0.0, 0.0)))
    if line.points:
        return read_points(line.points, report)
    if line.source and source not in ("shape", "waypoints"):
        return read_path(finder.load(line.source, "paths"), report)
    if "waypoints" in (source, line.type):
        raise entry.error("waypoints need 'points', or a path file as 'source'")
    return shape_route(Shape(type=line.shape, R=line.R, L=line.L, n=line.n), entry)
