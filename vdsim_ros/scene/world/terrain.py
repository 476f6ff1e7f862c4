"""The key `terrain`: a height map, from a binary file or an image, or a mesh."""

from dataclasses import replace
from typing import Annotated

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.height_map import HeightMap, is_image, read_height_image, read_height_map
from vdsim_ros.formats.meshes.reader import FORMATS
from vdsim_ros.formats.schema import OneOf, Raw, Schema, Text, Triple, bounded, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.world.imported.world import solid_corners
from vdsim_ros.scene.world.obstacles import Obstacle, ObstacleReader
from vdsim_ros.scene.world.parts import ZERO, Color, Place, Scale, as_vector

TERRAIN_ID = "terrain"
# The plane lies this far under a mesh, so that a camera never sees the two mixed.
_PLANE_BELOW_M = 1e-5
_MESH_KEYS = ("rpy", "scale", "up", "submesh", "color", "texture", "friction")


class TerrainEntry(Schema):
    """A height map or a mesh as the ground. A file's name alone stands for `file`."""

    file: Raw[str] = key(
        ..., "", "A binary height map, a grey image, or a mesh in STL, OBJ, COLLADA or glTF."
    )
    size: Triple[Annotated[float, bounded(ge=1e-3, le=1e6)]] | None = key(
        None, "m", "Image: its extent along x and y, and the height of white over black."
    )
    pos: Place | None = key(
        None, "m", "Where an image's middle lies if black, or a mesh's own origin; zeros if absent."
    )
    rpy: Place | None = key(None, "rad", "Mesh: its roll, pitch and yaw; zeros if absent.")
    scale: Scale | None = key(None, "1", "Mesh: its factor, or one for each axis; 1 if absent.")
    up: Annotated[str, OneOf("y", "z")] | None = key(
        None, "", "Mesh: the axis of its file that points up; if absent, y in glTF and else z."
    )
    submesh: Text = key("", "", "Mesh: the one object or node of the file to take; all if absent.")
    color: Color = key(None, "1", "Mesh: a colour in place of its own, as for an obstacle.")
    texture: Raw[str] | None = key(None, "", "Mesh: an image in place of its own.")
    friction: Annotated[float, bounded(ge=0, le=100)] | None = key(
        None, "1", "Mesh: its friction; if absent, the scene's `mu` and patches."
    )


def read_terrain(entry: SourceValue, finder: Finder, report: Report) -> HeightMap | Obstacle:
    """A mesh is the fixed obstacle `terrain`. Raises SceneError."""
    if not entry.is_map:
        entry = entry.holding({"file": entry})
    keys = read_schema(TerrainEntry, entry, report)
    suffix = "." + keys.file.text.rpartition(".")[2].lower()
    if suffix in FORMATS:
        report.no_effect(entry.get("size"), "on a mesh; see scale", warn=True)
        return _read_mesh(entry, finder, report)
    for name in _MESH_KEYS:
        report.no_effect(entry.get(name), "on a height map", warn=True)
    path = finder.find(keys.file)
    if not is_image(path):
        for name in ("size", "pos"):
            report.no_effect(entry.get(name), "on a binary height map", warn=True)
        return read_height_map(path)
    if not keys.size:
        raise entry.error("an image needs its size, as in {file: hills.png, size: [100, 100, 5]}")
    try:
        return read_height_image(path, as_vector(keys.size), as_vector(keys.pos or ZERO))
    except SceneError as error:
        raise SceneError(error.problem, str(path), key="terrain") from None


def _read_mesh(entry: SourceValue, finder: Finder, report: Report) -> Obstacle:
    # With a scale, nobody asks whether a mesh of over 100 m is in millimetres.
    usual = source_value_of({"shape": "mesh", "pos": [0, 0, 0], "scale": 1}, entry.key).value
    own = {name: entry.value[name] for name in ("file", "pos", *_MESH_KEYS) if entry.get(name)}
    return ObstacleReader(finder, report).read(replace(entry, value=usual | own), TERRAIN_ID)


def plane_under(obstacles: tuple[Obstacle, ...]) -> float:
    """The height of a plane that hides no part of these solids."""
    return float(solid_corners(obstacles)[..., 2].min()) - _PLANE_BELOW_M
