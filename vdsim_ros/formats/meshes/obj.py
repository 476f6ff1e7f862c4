"""Reads Wavefront OBJ, and the colours and images of its MTL files.

trimesh's reader fills in concave faces, such as a wall's doorway, and counts negative indices from
the end of the file.
"""

import re
from array import array
from collections.abc import Iterator

import numpy as np

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import lines_of
from vdsim_ros.formats.meshes.mesh import NO_COLORS, NO_UV, WHITE, check_corners
from vdsim_ros.formats.meshes.parsed import (
    MaterialEntry,
    Parsed,
    Piece,
    bad_line,
    color_bytes,
    color_of,
    joined,
)
from vdsim_ros.formats.meshes.polygons import triangulated

# What may stand before an image's name, such as `-s 1 1 1` or `-clamp on`.
_MAP_OPTIONS = re.compile(r"^(?:-[a-z]+(?:\s+(?:on|off|[-+.\d]+)(?=\s))+\s+)*")


def _lines(content: bytes) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each line that has any."""
    words: list[str] = []
    for number, line in enumerate(lines_of(content), 1):
        words += line.split()
        if words and words[-1].endswith("\\"):
            words[-1:] = words[-1][:-1].split()
        elif words:
            yield number, words
            words = []


def _before_comment(words: list[str]) -> list[str]:
    return " ".join(words).partition("#")[0].split()


class _Reader:
    """Gathers a file's statements in flat arrays, which take far less memory than lists."""

    def __init__(self) -> None:
        self.points, self.vertex_colors, self.uvs = array("d"), array("f"), array("f", (0, 0))
        # By corner; the first of the uvs is for corners that name none.
        self.corners, self.uv_indices = array("q"), array("q")
        self.faces = array("i")  # each one's size, material and submesh
        self.materials, self.submeshes, self.material, self.submesh = {"": 0}, {"": 0}, 0, 0
        self.libraries: list[str] = []

    def vertex(self, words: list[str]) -> None:
        if len(words) != 4 or "#" in words[3]:
            words = _before_comment(words)
        self.points.extend((float(words[1]), float(words[2]), float(words[3])))
        if len(words) >= 7:
            self.vertex_colors.extend([1.0] * (len(self.points) - 3 - len(self.vertex_colors)))
            self.vertex_colors.extend(map(float, words[4:7]))

    def texcoord(self, words: list[str]) -> None:
        u, v, *_ = (*_before_comment(words)[1:], "0")
        self.uvs.extend((float(u), float(v)))

    def face(self, words: list[str]) -> None:
        """A negative number counts back from the latest vertex."""
        corners = _before_comment(words)[1:]
        for corner in corners:
            vertex, _, rest = corner.partition("/")
            number, uv = int(vertex), int(rest.partition("/")[0] or 0)
            self.corners.append(number - 1 if number >= 0 else len(self.points) // 3 + number)
            self.uv_indices.append(uv if uv >= 0 else len(self.uvs) // 2 + uv)
        self.faces.extend((len(corners), self.material, self.submesh))

    def use_material(self, words: list[str]) -> None:
        self.material = self.materials.setdefault(" ".join(words[1:]), len(self.materials))

    def begin_submesh(self, words: list[str]) -> None:
        self.submesh = self.submeshes.setdefault(" ".join(words[1:]), len(self.submeshes))

    def add_libraries(self, words: list[str]) -> None:
        """A name may have spaces, and a line several names."""
        names = " ".join(_before_comment(words)[1:])
        self.libraries += filter(None, re.split(r"(?<=\.mtl) ", names, flags=re.IGNORECASE))


def parse_obj(content: bytes) -> Parsed:
    """Each object or group is a submesh. Raises SceneError."""
    file = _Reader()
    statements = {
        "v": file.vertex,
        "vt": file.texcoord,
        "f": file.face,
        "usemtl": file.use_material,
    }
    statements |= {"o": file.begin_submesh, "g": file.begin_submesh, "mtllib": file.add_libraries}
    for number, words in _lines(content):
        if read := statements.get(words[0]):
            try:
                read(words)
            except (ValueError, IndexError, OverflowError):
                raise bad_line(number, words) from None
    vertices, corners = np.asarray(file.points).reshape(-1, 3), np.asarray(file.corners)
    if len(vertices) and not file.faces:
        # A point cloud: each triangle is one point.
        return joined([Piece("", vertices, np.arange(len(vertices)).repeat(3).reshape(-1, 3))])
    check_corners(vertices, corners)
    faces = np.asarray(file.faces).reshape(-1, 3)
    rows = triangulated(vertices, corners, faces[:, 0])
    triangles, uv, colors = corners[rows].astype(np.int32), NO_UV, NO_COLORS
    if len(uvs := np.nan_to_num(file.uvs).reshape(-1, 2)) > 1:
        uv = uvs.take(np.asarray(file.uv_indices)[rows], axis=0, mode="clip")
    if file.vertex_colors:
        file.vertex_colors.extend([1.0] * (len(file.points) - len(file.vertex_colors)))
        shares = np.asarray(file.vertex_colors).reshape(-1, 3)
        colors = color_bytes(shares / 255 if shares.max() > 2 else shares)[triangles]
    material_of, submesh_of = np.repeat(faces[:, 1:], np.maximum(faces[:, 0] - 2, 0), axis=0).T
    materials = [
        MaterialEntry(name, WHITE if file.vertex_colors else None) for name in file.materials
    ]
    names = (materials, [*file.submeshes], file.libraries)
    return Parsed(vertices, triangles, material_of, submesh_of, uv, colors, *names)


def parse_mtl(content: bytes) -> dict[str, MaterialEntry]:
    """The diffuse colour or image of each material. Raises SceneError."""
    materials, name = {}, ""
    for number, (word, *values) in _lines(content):
        if word == "newmtl":
            name = " ".join(values)
            materials[name] = MaterialEntry(name)
        elif word.lower() == "map_kd" and name in materials:
            materials[name] = materials[name]._replace(image=_MAP_OPTIONS.sub("", " ".join(values)))
        elif word.lower() == "kd" and name in materials:
            try:
                # One number is a grey.
                color = color_of([float(share) for share in (_before_comment(values) * 3)[:3]])
            except ValueError:
                raise SceneError(f"line {number} has no red, green and blue") from None
            materials[name] = materials[name]._replace(color=color)
    return materials
