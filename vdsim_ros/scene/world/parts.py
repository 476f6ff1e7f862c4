"""The shapes that an obstacle is made of: boxes, cylinders, spheres and meshes."""

import re
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainValidator
from transforms3d.euler import euler2mat

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.limits import MAX_TEXT
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture, Textures
from vdsim_ros.formats.meshes.mesh import Mesh
from vdsim_ros.formats.meshes.packing import packed, unpacked
from vdsim_ros.formats.meshes.proxy import mesh_proxy
from vdsim_ros.formats.meshes.reader import MeshReader, usual_up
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
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.files.finder import Finder

# A box's are +x, -x, +y, -y, +z and -z. Every shape keeps its ends in the last two places.
_BOX_FACES = ("front", "back", "left", "right", "top", "bottom")
FACES = {
    "box": _BOX_FACES,
    "cylinder": ("side", "", "", "", "top", "bottom"),
    "sphere": ("side", "", "", "", "", ""),
    "mesh": _BOX_FACES,
}
ZERO, UNSCALED = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
_SIZE_KEYS = {
    "box": ("size",),
    "cylinder": ("radius", "height"),
    "sphere": ("radius",),
    "mesh": ("file",),
}
_MESH_KEYS = ("scale", "submesh", "up", "collision")
_LARGEST_MESH_M = 100.0
_Extent = Annotated[float, bounded(ge=1e-6, le=1e6)]
_Factors = Triple[Annotated[float, bounded(ge=-1e6, le=1e6)]]
Place = Triple[Coordinate]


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


def _by_axis(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * 3


Color = Annotated[Any, PlainValidator(_color, json_schema_input_type=str | list[float])]
Scale = Annotated[_Factors, BeforeValidator(_by_axis, json_schema_input_type=float | _Factors)]
Shape = Annotated[str, OneOf(*_SIZE_KEYS)]


class PartEntry(Schema):
    """One of the shapes of an obstacle."""

    shape: Shape = key(..., "", "Its kind.")
    pos: Place | None = key(
        None, "m", "Its centre, or a mesh's own origin, in the obstacle; zeros if absent."
    )
    rpy: Place | None = key(None, "rad", "Its roll, pitch and yaw; zeros if absent.")
    size: Triple[_Extent] | None = key(None, "m", "A box's full extent.")
    radius: _Extent | None = key(None, "m", "A cylinder's or a sphere's radius.")
    height: _Extent | None = key(None, "m", "A cylinder's length, along its own z.")
    file: Raw[str] | None = key(None, "", "A mesh's STL, OBJ, COLLADA or glTF file.")
    data: Raw[str | list[str]] | None = key(
        None, "", "In place of `file`, the mesh itself. Resolved scenes write it."
    )
    submesh: Text = key("", "", "The one object or node of the file to take; all if absent.")
    up: Annotated[str, OneOf("y", "z")] | None = key(
        None, "", "The axis of a mesh's file that points up; if absent, y in glTF and else z."
    )
    scale: Scale = key(
        UNSCALED,
        "1",
        "A mesh's factor, or one for each axis, such as 0.001 for a file in millimetres. "
        "A negative one mirrors. 1 if absent.",
    )
    collision: Annotated[str, OneOf("mesh", "box")] = key(
        "mesh",
        "",
        "With `box`, contacts and lidars meet the box or upright cylinder 1 cm around a mesh.",
    )
    color: Color = key(
        None,
        "1",
        "A CSS name, `'#rrggbb'` or `[r, g, b]` from 0 to 1; if absent, a mesh's own colours and "
        "textures, or light grey.",
    )
    texture: Raw[str | dict[str, str]] | None = key(
        None,
        "",
        "An image for every face, or images by face: `top` and `bottom`; a box's or a mesh's "
        "`front`, `back`, `left` and `right`; a cylinder's `side`.",
    )
    solid: bool = key(True, "", "Whether it can be touched.")
    visible: bool = key(True, "", "Whether cameras, rviz and the view show it.")
    scanned: bool | None = key(None, "", "Whether lidars see it; as `solid` if absent.")

    def check_keys(self) -> None:
        needed = ("data",) if self.data and self.shape == "mesh" else _SIZE_KEYS[self.shape]
        rule = f"a {self.shape} takes {' and '.join(needed)}"
        for name in ("size", "radius", "height", "file", "data"):
            if (getattr(self, name) is None) == (name in needed):
                problem = f"missing; {rule}" if name in needed else f"{rule} instead"
                raise AtKeyError(name, problem)
        if min(map(abs, self.scale)) < 1e-6:
            raise AtKeyError("scale", "expected factors whose size is at least 1e-06")


@dataclass(frozen=True)
class Part:
    """A shape at a pose in its obstacle. `pos` is its centre, or a mesh's own origin.

    `size` is its full extent along its own axes, which is a round shape's diameter. `mesh_part`
    makes a mesh's. Without a `color` or `textures`, a mesh shows its own materials.
    """

    shape: str
    size: Vector
    pos: Vector = ZERO
    rpy: Vector = ZERO
    color: Vector | None = None
    # In the order of FACES, or empty. A single one lies on a mesh by its texture coordinates.
    textures: tuple[Texture | None, ...] = ()
    mesh: Mesh | None = None
    scale: Vector = UNSCALED
    solid: bool = True
    visible: bool = True
    scanned: bool | None = None  # by lidars and other range sensors; None for as `solid`

    @property
    def centre(self) -> Vector:
        """The centre of the box of its `size`, in the obstacle."""
        if not self.mesh:
            return self.pos
        return shifted(self.pos, self.rpy, self.mesh.bounds.mean(axis=0) * self.scale)

    def written(self) -> dict[str, Any]:
        """Its keys in a resolved scene."""
        keys: dict[str, Any] = {"shape": self.shape}
        if self.mesh:
            keys |= _written_mesh(self.mesh) | {"scale": list(self.scale)}
        else:
            sizes = {"size": list(self.size), "radius": self.size[0] / 2, "height": self.size[2]}
            keys |= {name: sizes[name] for name in _SIZE_KEYS[self.shape]}
        keys |= {"pos": list(self.pos), "rpy": list(self.rpy)}
        keys |= {"color": list(self.color)} if self.color else {}
        faces = zip(FACES[self.shape], self.textures, strict=False)
        if files := {face: str(texture.file) for face, texture in faces if texture}:
            keys["texture"] = files.popitem()[1] if len(self.textures) == 1 else files
        flags = {"solid": True, "visible": True, "scanned": None}
        return keys | {k: getattr(self, k) for k in flags if getattr(self, k) != flags[k]}


def _written_mesh(mesh: Mesh) -> dict[str, Any]:
    if not (source := mesh.source):
        text = packed(mesh)
        return {"data": [text[at : at + MAX_TEXT] for at in range(0, len(text), MAX_TEXT)]}
    keys = {"file": str(source.file)} | ({"submesh": source.submesh} if source.submesh else {})
    return keys | ({"up": source.up} if source.up != usual_up(source.file) else {})


def as_vector(values: tuple[float, ...]) -> Vector:
    """A list whose length of three has been checked, as a Vector."""
    x, y, z = values
    return x, y, z


def shifted(pos: Vector, rpy: Vector, offset: Any) -> Vector:
    """The point at this offset in a frame of this pose."""
    return as_vector((pos + euler2mat(*rpy) @ offset).tolist()) if any(offset) else pos


def mesh_part(mesh: Mesh, scale: Vector = UNSCALED, **fields: Any) -> Part:
    """A part that is a mesh, with any further fields of Part."""
    size = as_vector(np.abs((mesh.bounds[1] - mesh.bounds[0]) * scale).tolist())
    return Part("mesh", size, mesh=mesh, scale=scale, **fields)


def covered(part: Part, texture: Texture) -> Part:
    """The part with one image all over it."""
    if part.mesh and len(part.mesh.uv):
        return replace(part, textures=(texture,))
    return replace(part, textures=tuple(texture if face else None for face in FACES[part.shape]))


class PartReader:
    """Reads parts, and each mesh and image once."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder, self._report = finder, report
        self._textures = Textures()
        self._meshes = MeshReader(self._textures)
        self._proxy, self._unpacked = cache(mesh_proxy), cache(unpacked)

    def read(self, keys: PartEntry, entry: SourceValue, pos: Vector, rpy: Vector) -> list[Part]:
        """One part, or a mesh and the box that stands in for it. Raises SceneError."""
        if (color := entry.value.get("color")) and color.value is None and not color.text:
            self._report.warn(color, "is empty; '#' starts a comment, so put '#rrggbb' in quotes")
        fields: dict[str, Any] = {"pos": pos, "rpy": rpy, "color": keys.color}
        fields |= {"solid": keys.solid, "visible": keys.visible, "scanned": keys.scanned}
        if reference := keys.file or keys.data:
            part = mesh_part(self._mesh(keys, reference), as_vector(keys.scale), **fields)
            if max(part.size) > _LARGEST_MESH_M and not entry.get("scale"):
                problem = f"is {max(part.size):.0f} m across; for millimetres, set 'scale: 0.001'"
                self._report.warn(reference, problem)
            if part.mesh and part.mesh.is_point_cloud:
                shape, size, centre = self._proxy(part.mesh, part.scale)
                fields["pos"] = shifted(pos, rpy, centre)
                part = Part(shape, size, **fields)
        else:
            width = 2 * (keys.radius or 0.0)
            size = as_vector(keys.size or (width, width, keys.height or width))
            part = Part(keys.shape, size, **fields)
            for name in _MESH_KEYS:
                self._report.no_effect(entry.get(name), "but on a mesh", warn=True)
        part = self._textured(part, keys.texture) if keys.texture else part
        if not (part.mesh and keys.collision == "box"):
            return [part]
        shape, size, centre = self._proxy(part.mesh, part.scale)
        fields |= {"pos": shifted(pos, rpy, centre), "visible": False}
        return [Part(shape, size, **fields), replace(part, solid=False, scanned=None)]

    def _mesh(self, keys: PartEntry, reference: SourceValue) -> Mesh:
        if keys.data:
            pieces = reference.elements() if reference.is_list else [reference]
            try:
                return self._unpacked("".join(piece.text for piece in pieces))
            except SceneError as error:
                raise reference.error(error.problem) from None
        choice = (keys.submesh, keys.up or "")
        return self._finder.once(reference, partial(self._file, reference, *choice), *choice)

    def _file(self, reference: SourceValue, submesh: str, up: str) -> Mesh:
        path, warn = self._finder.find(reference), partial(self._report.warn, reference)
        mesh = self._meshes.read(path, warn, submesh, up)
        self._finder.note_mesh(mesh)
        return mesh

    def _textured(self, part: Part, entry: SourceValue) -> Part:
        if not entry.is_map:
            return covered(part, self._texture(entry))
        files, faces = entry.without_remarks().items(), FACES[part.shape]
        if part.mesh and "side" in files:
            files = dict.fromkeys(faces[:4], files["side"]) | files
            del files["side"]
        for face, reference in files.items():
            if not (face and face in faces):
                known = ", ".join(filter(None, faces))
                raise reference.error(f"unknown face; a {part.shape} has {known}")
        textures = tuple(self._texture(files[face]) if face in files else None for face in faces)
        return replace(part, textures=textures if files else ())

    def _texture(self, reference: SourceValue) -> Texture:
        try:
            return self._textures.read(self._finder.find(reference))
        except SceneError as error:
            raise error if error.place else reference.error(error.problem) from None
