"""Finds and reads the files that a mesh names: materials, images and buffers."""

import os
import posixpath
import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import MAX_BINARY_BYTES, in_any_case, read_bytes
from vdsim_ros.formats.images import Texture, Textures
from vdsim_ros.formats.meshes.mesh import MeshSource

# Where Gazebo's models keep their images, from the mesh's folder.
_TEXTURES = "../materials/textures"
_USUAL_FOLDERS = (".", _TEXTURES, "textures", "../textures")
_LEVELS_ABOVE = 4


class AssetFinder:
    """`found` has the files that were used, by their paths from the mesh's folder."""

    def __init__(self, mesh: Path, textures: Textures, warn: Callable[[str], None]) -> None:
        self._mesh, self.textures, self._warn = mesh, textures, warn
        self.found: dict[str, Path] = {}

    def warn(self, problem: str) -> None:
        self._warn(f"{self._mesh.name}: {problem}")

    def find(self, name: str) -> Path:
        """The file of this name. Raises SceneError.

        Exporters write their own machine's paths, so the bare name is tried too, in any case.
        The model of a `model://` name is looked for in the folders above the mesh.
        """
        written = name.strip('"').removeprefix("file://").replace("\\", "/")
        bare = PureWindowsPath(written).name
        # Gazebo also counts a name from the model's textures, whether that folder exists or not.
        places = [written, posixpath.normpath(posixpath.join(_TEXTURES, written))]
        if uri := re.match("(?:model|package)://(.*)", written):
            places = ["../" * levels + uri[1] for levels in range(1, _LEVELS_ABOVE + 1)]
        for place in (*places, *(f"{f}/{bare}" for f in _USUAL_FOLDERS)):
            if path := in_any_case(self._mesh.parent / place):
                near = "" if posixpath.isabs(place) else posixpath.dirname(place)
                self.found[posixpath.normpath(posixpath.join(near, path.name))] = path
                return path
        raise SceneError(f"'{name}' was not found")

    def read(self, name: str) -> bytes:
        """Raises SceneError."""
        return read_bytes(self.find(name), MAX_BINARY_BYTES)

    def texture(self, name: str) -> Texture | None:
        """None, with a warning, for an image that is missing or cannot be read."""
        try:
            return self.textures.read(self.find(name))
        except SceneError as error:
            self.warn(f"a texture is left out: {error}")
            return None


def copy_paths(source: MeshSource) -> dict[Path, Path]:
    """A mesh's files by their paths in a folder of copies, where it still finds them.

    The mesh itself comes first.
    """
    depth = max((Path(name).parts.count("..") for name, _ in source.assets), default=0)
    above = ("meshes",) * depth + source.file.parent.parts[1:]
    folder = Path(*above[len(above) - depth :])
    named = ((source.file.name, source.file), *source.assets)
    return {Path(os.path.normpath(folder / name)): path for name, path in named}
