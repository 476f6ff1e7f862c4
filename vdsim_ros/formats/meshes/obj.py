"""Reads Wavefront OBJ, and the colours and images of its MTL files."""

import re
from array import array
from collections.abc import Iterator

import numpy as np

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import lines_of
from vdsim_ros.formats.meshes.mesh import NO_COLORS, NO_UV, WHITE, check_corners
from vdsim_ros.formats.meshes.parsed import Paint, Parsed, bad_line, color_bytes, color_of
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


def _before_remark(words: list[str]) -> list[str]:
    return " ".join(words).partition("#")[0].split()


class _Reader:
    """Gathers a file's statements in flat arrays, which take far less memory than lists."""

    def __init__(self) -> None:
        self.points, self.tints, self.places = array("d"), array("f"), array("f", (0, 0))
        # By corner; the first of the places is for corners that name none.
        self.corners, self.corner_places = array("q"), array("q")
        self.faces = array("i")  # each one's size, paint and submesh
        self.paints, self.submeshes, self.paint, self.submesh = {"": 0}, {"": 0}, 0, 0
        self.libraries: list[str] = []

    def vertex(self, words: list[str]) -> None:
        if len(words) != 4 or "#" in words[3]:
            words = _before_remark(words)
        self.points.extend((float(words[1]), float(words[2]), float(words[3])))
        if len(words) >= 7:
            self.tints.extend([1.0] * (len(self.points) - 3 - len(self.tints)))
            self.tints.extend(map(float, words[4:7]))

    def place(self, words: list[str]) -> None:
        u, v, *_ = (*_before_remark(words)[1:], "0")
        self.places.extend((float(u), float(v)))

    def face(self, words: list[str]) -> None:
        """A negative number counts back from the latest vertex."""
        corners = _before_remark(words)[1:]
        for corner in corners:
            vertex, _, rest = corner.partition("/")
            number, place = int(vertex), int(rest.partition("/")[0] or 0)
            self.corners.append(number - 1 if number >= 0 else len(self.points) // 3 + number)
            self.corner_places.append(place if place >= 0 else len(self.places) // 2 + place)
        self.faces.extend((len(corners), self.paint, self.submesh))

    def use_paint(self, words: list[str]) -> None:
        self.paint = self.paints.setdefault(" ".join(words[1:]), len(self.paints))

    def begin_submesh(self, words: list[str]) -> None:
        self.submesh = self.submeshes.setdefault(" ".join(words[1:]), len(self.submeshes))

    def add_libraries(self, words: list[str]) -> None:
        """A name may have spaces, and a line several names."""
        names = " ".join(_before_remark(words)[1:])
        self.libraries += filter(None, re.split(r"(?<=\.mtl) ", names, flags=re.IGNORECASE))


def parse_obj(content: bytes) -> Parsed:
    """Each object or group is a submesh. Raises SceneError."""
    file = _Reader()
    statements = {"v": file.vertex, "vt": file.place, "f": file.face, "usemtl": file.use_paint}
    statements |= {"o": file.begin_submesh, "g": file.begin_submesh, "mtllib": file.add_libraries}
    for number, words in _lines(content):
        if read := statements.get(words[0]):
            try:
                read(words)
            except (ValueError, IndexError, OverflowError):
                raise bad_line(number, words) from None
    vertices, corners = np.asarray(file.points).reshape(-1, 3), np.asarray(file.corners)
    check_corners(vertices, corners)
    faces = np.asarray(file.faces).reshape(-1, 3)
    rows = triangulated(vertices, corners, faces[:, 0])
    triangles, uv, colors = corners[rows].astype(np.int32), NO_UV, NO_COLORS
    if len(places := np.nan_to_num(file.places).reshape(-1, 2)) > 1:
        uv = places.take(np.asarray(file.corner_places)[rows], axis=0, mode="clip")
    if file.tints:
        file.tints.extend([1.0] * (len(file.points) - len(file.tints)))
        tints = np.asarray(file.tints).reshape(-1, 3)
        colors = color_bytes(tints / 255 if tints.max() > 2 else tints)[triangles]
    paint_of, submesh_of = np.repeat(faces[:, 1:], np.maximum(faces[:, 0] - 2, 0), axis=0).T
    paints = [Paint(name, WHITE if file.tints else None) for name in file.paints]
    names = (paints, [*file.submeshes], file.libraries)
    return Parsed(vertices, triangles, paint_of, submesh_of, uv, colors, *names)


def parse_mtl(content: bytes) -> dict[str, Paint]:
    """The diffuse colour or image of each material. Raises SceneError."""
    paints, name = {}, ""
    for number, (word, *values) in _lines(content):
        if word == "newmtl":
            name = " ".join(values)
            paints[name] = Paint(name)
        elif word.lower() == "map_kd" and name in paints:
            paints[name] = paints[name]._replace(image=_MAP_OPTIONS.sub("", " ".join(values)))
        elif word.lower() == "kd" and name in paints:
            try:
                # One number is a grey.
                color = color_of([float(share) for share in (_before_remark(values) * 3)[:3]])
            except ValueError:
                raise SceneError(f"line {number} has no red, green and blue") from None
            paints[name] = paints[name]._replace(color=color)
    return paints
