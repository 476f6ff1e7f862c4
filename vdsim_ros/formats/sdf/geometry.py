"""SDF's `<geometry>`, with SDF's defaults. Files are named here, and read by whoever needs them."""

from dataclasses import dataclass, field, replace

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.xml.elements import Element

_ONES, _LARGEST_M = (1.0, 1.0, 1.0), 1e6
Outline = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Primitive:
    """A box, cylinder, sphere, ellipsoid, capsule or cone, by the extents of its bounding box."""

    kind: str
    size: Vector


@dataclass(frozen=True)
class Plane:
    """It has no end as a collision. `size` is for a visual."""

    normal: Vector
    size: tuple[float, float]


@dataclass(frozen=True)
class Polylines:
    """Outlines, raised from z = 0 to `height`. One that lies inside another is a hole."""

    outlines: tuple[Outline, ...]
    height: float


@dataclass(frozen=True)
class MeshFile:
    """A mesh, or one named piece of it."""

    uri: Element = field(compare=False)
    scale: Vector
    submesh: str
    is_centered: bool  # whether the submesh is moved to the origin


@dataclass(frozen=True)
class HeightMap:
    """A grey image around `pos`, with its top row at +y. Its brightest pixel is size z high."""

    uri: Element = field(compare=False)
    size: Vector
    pos: Vector
    tile: float | None  # the side of its first texture's square [m], if it has a texture


Geometry = Primitive | Plane | Polylines | MeshFile | HeightMap


def read_geometry(geometry: Element) -> Geometry | None:
    """None for an empty one, and for a kind that is not known here."""
    if lines := geometry.all("polyline"):
        outlines = tuple(tuple(map(_point, line.all("point"))) for line in lines)
        return Polylines(outlines, lines[0].number_at("height", 1.0))
    if mesh := geometry.find("mesh"):
        uri = mesh.require("filename" if mesh.find("filename") and not mesh.find("uri") else "uri")
        name = mesh.text_at("submesh/name").replace("__default__", "")
        return MeshFile(uri, mesh.vector_at("scale", _ONES), name, mesh.flag_at("submesh/center"))
    if heights := geometry.find("heightmap"):
        size, pos = heights.vector_at("size", _ONES), heights.vector_at("pos", (0.0, 0.0, 0.0))
        texture = heights.find("texture")
        tile = texture.number_at("size", 10.0) if texture else None
        return HeightMap(heights.require("uri"), size, pos, tile)
    if plane := geometry.find("plane"):
        extents = plane.find("size")
        length, width = extents.numbers(2, 3)[:2] if extents and extents.text else (1.0, 1.0)
        if not any(normal := plane.vector_at("normal", (0.0, 0.0, 1.0))):
            raise plane.error("its normal is zero")
        return Plane(normal, (length, width))
    shapes = geometry.all("box", "cylinder", "sphere", "ellipsoid", "capsule", "cone")
    return _primitive(shapes[0]) if shapes else None


def _point(point: Element) -> tuple[float, float]:
    x, y = point.numbers(2)
    return x, y


def _primitive(shape: Element) -> Primitive:
    width = 2 * shape.number_at("radius", 0.5 if shape.tag in ("capsule", "cone") else 1.0)
    length = shape.number_at("length", 1.0)
    size = width, width, {"sphere": width, "capsule": length + width}.get(shape.tag, length)
    if shape.tag == "box":
        size = shape.vector_at("size", _ONES)
    elif shape.tag == "ellipsoid":
        size = _times(shape.vector_at("radii", _ONES), (2.0, 2.0, 2.0))
    if not all(0 <= extent <= _LARGEST_M for extent in size):
        found = " by ".join(f"{extent:g}" for extent in size)
        raise shape.error(f"expected extents from 0 to {_LARGEST_M:g} m, found {found}")
    return Primitive(shape.tag, size)


def scaled(geometry: Geometry, scale: Vector) -> Geometry:
    """The geometry as Gazebo Classic's scale tool leaves it: what is round stays round."""
    if isinstance(geometry, MeshFile):
        return replace(geometry, scale=_times(geometry.scale, scale))
    if not isinstance(geometry, Primitive):
        return geometry
    across, most = max(scale[:2]), max(scale)
    factors = {"cylinder": (across, across, scale[2]), "sphere": (most, most, most)}
    return replace(geometry, size=_times(geometry.size, factors.get(geometry.kind, scale)))


def _times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]
