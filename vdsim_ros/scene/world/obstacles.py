"""Obstacles: boxes and cylinders, with a colour and images on their faces."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainValidator
from transforms3d.euler import euler2mat

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.limits import MAX_LIST
from vdsim_ros.core.names import is_one_line
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import MAX_TEXELS, Texture, read_texture
from vdsim_ros.formats.meshes import mesh_proxy
from vdsim_ros.formats.schema import (
    AtKeyError,
    Coordinate,
    OneOf,
    Raw,
    Schema,
    Text,
    Triple,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.files.finder import Finder

# A box's are +x, -x, +y, -y, +z and -z. Both shapes keep their ends in the last two places.
FACES = {
    "box": ("front", "back", "left", "right", "top", "bottom"),
    "cylinder": ("side", "", "", "", "top", "bottom"),
}
_SIZE_KEYS = {"box": ("size",), "cylinder": ("radius", "height"), "mesh": ("file",)}
_MAX_TEXELS_IN_ALL = 8 * MAX_TEXELS
_LARGEST_MESH_M = 100.0
_ZERO = (0.0, 0.0, 0.0)
_Extent = Annotated[float, bounded(ge=1e-6, le=1e6)]
_Place = Triple[Coordinate]


def _color(value: Any) -> Vector:
    if isinstance(value, list) and len(value) == 3:
        if all(type(share) in (int, float) and 0 <= share <= 1 for share in value):
            return float(value[0]), float(value[1]), float(value[2])
        raise ValueError(f"expected red, green and blue from 0 to 1, found {value}")
    from PIL import ImageColor

    name = str(value).lower()
    if not (name in ImageColor.colormap or re.fullmatch("#([0-9a-f]{3}){1,2}", name)):
        hint = suggestion(name, ImageColor.colormap)
        expected = "a CSS colour name, '#rrggbb' or [r, g, b]"
        raise ValueError(f"expected {expected}; found {value!r}{hint}")
    red, green, blue = ImageColor.getrgb(name)[:3]
    return red / 255, green / 255, blue / 255


Color = Annotated[Any, PlainValidator(_color, json_schema_input_type=str | list[float])]


class Placement(Schema):
    """An obstacle's pose in the world."""

    pos: _Place | None = key(None, "m", "Its centre, or a mesh's own origin.")
    rpy: _Place | None = key(None, "rad", "Its roll, pitch and yaw; zeros if absent.")


class ObstacleEntry(Placement):
    """A box, a cylinder or a mesh. It stays where it is put, on the ground or not."""

    id: Text | None = key(None, "", "Unique, of up to 200 characters; `obstacle<index>` if absent.")
    shape: Annotated[str, OneOf(*_SIZE_KEYS)] = key(
        ..., "", "A `mesh` acts as the box or the upright cylinder around it."
    )
    pos: _Place = key(..., "m", "Its centre in the world, or a mesh's own origin.")
    size: Triple[_Extent] | None = key(None, "m", "A box's full extent.")
    radius: _Extent | None = key(None, "m", "A cylinder's radius.")
    height: _Extent | None = key(None, "m", "A cylinder's length, along its own z.")
    file: Raw[str] | None = key(None, "", "A mesh's STL or OBJ file.")
    scale: _Extent = key(1.0, "m", "The length of one unit of a mesh's file.")
    color: Color = key(
        None, "1", "A CSS name, `'#rrggbb'` or `[r, g, b]` from 0 to 1; light grey if absent."
    )
    texture: Raw[str | dict[str, str]] | None = key(
        None,
        "",
        "An image for every face, or images by face: `top` and `bottom`; a box's `front`, `back`, "
        "`left` and `right`; a cylinder's `side`.",
    )

    def check_keys(self) -> None:
        needed = _SIZE_KEYS[self.shape]
        rule = f"a {self.shape} takes {' and '.join(needed)}"
        for name in ("size", "radius", "height", "file"):
            if (getattr(self, name) is None) == (name in needed):
                problem = f"missing; {rule}" if name in needed else f"{rule} instead"
                raise AtKeyError(name, problem)
        if self.id is not None and not (0 < len(self.id) <= 200 and is_one_line(self.id)):
            raise AtKeyError("id", "expected 1 to 200 characters on one line")


@dataclass(frozen=True)
class Obstacle:
    """A shape that stands still. A cylinder's `size` is its diameter twice, then its height."""

    id: str
    shape: str
    size: Vector
    pos: Vector
    rpy: Vector
    color: Vector
    textures: tuple[Texture | None, ...]  # in the order of FACES, or empty
    # From the point that its `pos` was given for, which for a mesh is its origin, to its centre.
    offset: Vector = field(default=_ZERO, compare=False)
    # A part of the factory, which cannot be moved or removed by itself.
    is_equipment: bool = False


def as_vector(values: tuple[float, ...]) -> Vector:
    """A list whose length of three has been checked, as a Vector."""
    x, y, z = values
    return x, y, z


def _shifted(pos: tuple[float, ...], rpy: Vector, offset: Vector, sign: int) -> Vector:
    return as_vector((pos + sign * euler2mat(*rpy) @ offset).tolist() if any(offset) else pos)


class ObstacleReader:
    """Reads obstacles, and each image once."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder = finder
        self._report = report
        self._proxy = cache(mesh_proxy)
        self._textures: dict[Path, Texture] = {}

    def read_all(self, entries: SourceValue) -> tuple[Obstacle, ...]:
        keys: dict[str, str] = {}
        obstacles = []
        for index, entry in enumerate(entries.elements()):
            obstacle = self.read(entry, f"obstacle{index}")
            if (first := keys.setdefault(obstacle.id, entry.key)) != entry.key:
                raise entry.error_at("id", f"repeated id '{obstacle.id}'; {first} has it too")
            obstacles.append(obstacle)
        return tuple(obstacles)

    def read(self, entry: SourceValue, default_id: str) -> Obstacle:
        try:
            return self._read(entry, default_id)
        except SceneError as error:
            if (label := entry.get("id")) and error.key.startswith(entry.key or "\0"):
                error.key += f" (id={label.text})"
            raise

    def _read(self, entry: SourceValue, default_id: str) -> Obstacle:
        keys = read_schema(ObstacleEntry, entry, self._report)
        if (color := entry.value.get("color")) and color.value is None and not color.text:
            self._report.warn(color, "is empty; '#' starts a comment, so put '#rrggbb' in quotes")
        diameter, shape, offset = 2 * (keys.radius or 0.0), keys.shape, _ZERO
        size = as_vector(keys.size or (diameter, diameter, keys.height or 0.0))
        if keys.file:
            shape, size, offset = self._proxy(self._finder.find(keys.file), keys.scale)
            if max(size) > _LARGEST_MESH_M and not entry.get("scale"):
                problem = f"is {max(size):.0f} m across; for millimetres, set 'scale: 0.001'"
                self._report.warn(keys.file, problem)
        else:
            self._report.no_effect(entry.get("scale"), "but on a mesh", warn=True)
        rpy = as_vector(keys.rpy or _ZERO)
        return Obstacle(
            id=keys.id or default_id,
            shape=shape,
            size=size,
            pos=_shifted(keys.pos, rpy, offset, 1),
            rpy=rpy,
            color=keys.color or (0.7, 0.7, 0.7),
            textures=self._faces(keys.texture, shape) if keys.texture else (),
            offset=offset,
        )

    def _faces(self, entry: SourceValue, shape: str) -> tuple[Texture | None, ...]:
        faces = list(filter(None, FACES[shape]))
        files = entry.without_remarks().items() if entry.is_map else dict.fromkeys(faces, entry)
        for face, reference in files.items():
            if face not in faces:
                raise reference.error(f"unknown face; a {shape} has {', '.join(faces)}")
        return tuple(self._texture(files[face]) if face in files else None for face in FACES[shape])

    def _texture(self, reference: SourceValue) -> Texture:
        path = self._finder.find(reference)
        if path not in self._textures:
            self._textures[path] = read_texture(path)
            if sum(t.width * t.height for t in self._textures.values()) > _MAX_TEXELS_IN_ALL:
                raise reference.error(f"the textures pass {_MAX_TEXELS_IN_ALL:,} pixels in all")
        return self._textures[path]


def new_obstacle(
    keys: Mapping[str, Any] | SourceValue, taken: Collection[str], scene: Path | None
) -> Obstacle:
    """An obstacle to add. Its images are looked for as the scene's are. Raises SceneError."""
    entry = keys if isinstance(keys, SourceValue) else source_value_of(keys)
    free_id = next(name for k in count(len(taken)) if (name := f"obstacle{k}") not in taken)
    obstacle = ObstacleReader(Finder(scene), Report(strict=True)).read(entry, free_id)
    if obstacle.id in taken:
        raise SceneError(f"there is an obstacle '{obstacle.id}' already", key="id")
    if len(taken) >= MAX_LIST:
        raise SceneError(f"there are {MAX_LIST:,} obstacles already, which is the limit")
    return obstacle


def moved_obstacle(obstacle: Obstacle, pos: object, rpy: object) -> Obstacle:
    """The obstacle at another pose, in which None keeps a value. Raises SceneError."""
    keys = read_schema(Placement, source_value_of({"pos": pos, "rpy": rpy}), Report(strict=True))
    origin = keys.pos or _shifted(obstacle.pos, obstacle.rpy, obstacle.offset, -1)
    turned = as_vector(keys.rpy or obstacle.rpy)
    return replace(obstacle, pos=_shifted(origin, turned, obstacle.offset, 1), rpy=turned)
