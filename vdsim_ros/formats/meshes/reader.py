"""Reads a mesh file of any format, with its materials and textures."""

import posixpath
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.formats.array_cache import cached_arrays
from vdsim_ros.formats.files import MAX_MESH_BYTES, read_bytes
from vdsim_ros.formats.images import Texture, Textures
from vdsim_ros.formats.meshes.assets import AssetFinder
from vdsim_ros.formats.meshes.mesh import GREY, WHITE, Material, Mesh, MeshSource, check_corners
from vdsim_ros.formats.meshes.obj import parse_mtl, parse_obj
from vdsim_ros.formats.meshes.parsed import MaterialEntry, Parsed, as_arrays, from_arrays
from vdsim_ros.formats.meshes.stl import parse_stl

FORMATS = {".stl": "STL", ".obj": "OBJ", ".dae": "COLLADA", ".gltf": "glTF", ".glb": "glTF"}
# A smaller file is read in no time.
_FEWEST_CACHED_BYTES = 2**20
Warn = Callable[[str], None]


def usual_up(path: Path) -> str:
    """The axis that points up in a file of this format. Only glTF lays one down."""
    return "y" if FORMATS.get(path.suffix.lower()) == "glTF" else "z"


class MeshReader:
    """Reads the meshes of one scene, and each file and image once."""

    def __init__(self, textures: Textures | None = None) -> None:
        self.textures = textures or Textures()
        self._files: dict[Path, tuple[Mesh, Parsed]] = {}
        self._meshes: dict[tuple[Path, str, str], Mesh] = {}

    def read(self, path: Path, warn: Warn, submesh: str = "", up: str = "") -> Mesh:
        """A file's mesh, or its submeshes of one name. Raises SceneError.

        The file's axis `up`, "y" or "z", becomes z. `warn` hears of missing materials and images.
        """
        path, up = path.absolute(), up or usual_up(path)
        if (path, submesh, up) not in self._meshes:
            try:
                if path not in self._files:
                    self._files[path] = _read(path, AssetFinder(path, self.textures, warn))
                self._meshes[path, submesh, up] = _chosen(*self._files[path], submesh, up)
            except SceneError as error:
                raise SceneError(error.problem, error.place or str(path)) from None
        return self._meshes[path, submesh, up]


def _chosen(whole: Mesh, parsed: Parsed, submesh: str, up: str) -> Mesh:
    kept = np.ones(len(whole.triangles), bool)
    if submesh:
        names = [parsed.submeshes[k] for k in np.unique(parsed.submesh_of)]
        if submesh not in names:
            known = ", ".join(filter(None, names[:20])) or "none with a name"
            hint = suggestion(submesh, names) or f"; it has {known}"
            raise SceneError(f"has no submesh '{submesh}'{hint}")
        kept = parsed.submesh_of == parsed.submeshes.index(submesh)
    mesh = whole.only(kept)
    vertices = mesh.vertices[:, [0, 2, 1]] * (1, -1, 1) if up == "y" else mesh.vertices
    source = whole.source and whole.source._replace(submesh=submesh, up=up)
    return replace(mesh, vertices=np.ascontiguousarray(vertices), source=source)


def _read(path: Path, assets: AssetFinder) -> tuple[Mesh, Parsed]:
    if not (name := FORMATS.get(path.suffix.lower())):
        raise SceneError(f"expected a mesh in a file that ends in one of {', '.join(FORMATS)}")
    content = read_bytes(path, MAX_MESH_BYTES)
    if content.startswith(b"version https://git-lfs"):
        raise SceneError("is only a pointer to a mesh in Git LFS; run 'git lfs pull'")
    try:
        with np.errstate(all="ignore"):
            parsed = _parse(name, content, assets)
    except SceneError:
        raise
    except RecursionError:
        raise SceneError("has a node that holds itself, or is nested too deeply") from None
    except Exception as error:  # noqa: BLE001 - each format fails in its own way
        reason = " ".join(str(error).split())[:200]
        raise SceneError(f"is no {name} mesh, or is damaged: {reason}") from None
    check_corners(parsed.vertices, parsed.triangles)
    materials = tuple(_material(material, assets) for material in _material_entries(parsed, assets))
    source = MeshSource(path, "", "z", tuple(assets.found.items()))
    arrays = (parsed.vertices, parsed.triangles, parsed.material_of)
    return Mesh(*arrays, materials, parsed.uv, parsed.colors, source), parsed


def _parse(name: str, content: bytes, assets: AssetFinder) -> Parsed:
    if name == "glTF":
        from vdsim_ros.formats.meshes.gltf import parse_gltf

        return parse_gltf(content, assets)
    parse = {"STL": parse_stl, "OBJ": parse_obj, "COLLADA": _parse_collada}[name]
    if len(content) < _FEWEST_CACHED_BYTES:
        return parse(content)
    return from_arrays(cached_arrays(name, content, lambda: as_arrays(parse(content))))


def _parse_collada(content: bytes) -> Parsed:
    from vdsim_ros.formats.meshes.collada import parse_collada

    return parse_collada(content)


def _material_entries(parsed: Parsed, assets: AssetFinder) -> list[MaterialEntry]:
    """The file's materials, as its libraries have them."""
    known: dict[str, MaterialEntry] = {}
    for library in parsed.libraries:
        try:
            materials = parse_mtl(assets.read(library))
        except SceneError as error:
            assets.warn(f"the materials of {library} are left out: {error.problem}")
            continue
        for name, material in materials.items():
            image = material.image and posixpath.join(
                posixpath.dirname(library), str(material.image)
            )
            # Exporters write any colour beside an image, and mean the image alone.
            texture = image and len(parsed.uv) and assets.texture(image)
            known[name] = (
                MaterialEntry(name, WHITE, texture)
                if texture
                else MaterialEntry(name, material.color)
            )
    # Vertex colours are all that a scan has, whatever its material says.
    return (
        parsed.materials
        if len(parsed.colors) and not len(parsed.uv)
        else [known.get(material.name, material) for material in parsed.materials]
    )


def _material(material: MaterialEntry, assets: AssetFinder) -> Material:
    image = material.image
    texture = image if isinstance(image, Texture) else assets.texture(image) if image else None
    return Material(material.color or (WHITE if texture else GREY), texture)
