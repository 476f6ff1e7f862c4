"""Reads COLLADA, with its unit and its nodes' transforms.

As in Gazebo and rviz, `up_axis` turns nothing: many files declare one that they do not have.
"""

from collections.abc import Iterator
from io import BytesIO
from itertools import count
from typing import Any
from urllib.parse import unquote

import collada
import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.meshes.mesh import FARTHEST_M
from vdsim_ros.formats.meshes.parsed import (
    MOST_NODES,
    MaterialEntry,
    Parsed,
    Piece,
    color_of,
    joined,
)
from vdsim_ros.formats.meshes.polygons import triangulated

_OF_NUMBERS = ("float_array", "matrix", "translate", "rotate", "scale", "color", "float")


class _Document(collada.Collada):  # type: ignore[misc]
    """Puts up with faults in all that is not a shape, as exporters write many."""

    def _loadAssetInfo(self) -> None:  # noqa: N802
        """The first step of loading. 3ds Max writes the decimal comma of its user's language."""
        for element in (e for name in _OF_NUMBERS for e in self.xmlnode.iter(self.tag(name))):
            element.text = element.text and element.text.replace(",", ".")
        for unit in self.xmlnode.iter(self.tag("unit")):
            unit.set("meter", unit.get("meter", "1").replace(",", "."))
        super()._loadAssetInfo()

    def _loadMaterials(self) -> None:  # noqa: N802
        """Unbinds the materials that did not load, whose shapes pycollada would drop."""
        super()._loadMaterials()
        for bindings in self.xmlnode.findall(f".//{self.tag('instance_material')}/.."):
            bindings[:] = [b for b in bindings if self.materials.get(b.get("target", "")[1:])]

    def _loadGeometry(self) -> None:  # noqa: N802
        known = len(self.errors)
        super()._loadGeometry()
        for error in self.errors[known:]:
            if not isinstance(error, collada.common.DaeUnsupportedError):
                raise SceneError(f"has a damaged geometry: {error.msg}")


def parse_collada(content: bytes) -> Parsed:
    """Each named node is a submesh. Raises SceneError, or one of pycollada's errors."""
    document = _Document(BytesIO(content), ignore=[collada.common.DaeError])
    if not (scene := document.scene or next(iter(document.scenes), None)):
        raise SceneError("has no visual scene, and so no triangles")
    unit = document.assetInfo.unitmeter or 1.0
    return joined(_pieces(scene.nodes, np.diag([unit, unit, unit, 1.0]), "", count()))


def _pieces(nodes: list[Any], matrix: Floats, name: str, visits: Iterator[int]) -> Iterator[Piece]:
    for node in nodes:
        if next(visits) > MOST_NODES:
            raise SceneError(f"has more than {MOST_NODES:,} nodes")
        if isinstance(node, collada.scene.Node):
            own_name = node.xmlnode.get("name", name)
            # Some exports hold stray nodes light-years away, which nobody has ever seen.
            if not np.abs(node.matrix[:3, 3]).max() > FARTHEST_M:
                yield from _pieces(node.children, matrix @ node.matrix, own_name, visits)
        elif isinstance(node, collada.scene.GeometryNode):
            yield from _instance(name, node.geometry, node.materials, matrix)
        elif isinstance(node, collada.scene.ControllerNode):
            geometry, bind_shape = _at_rest(node.controller)
            yield from _instance(name, geometry, node.materials, matrix @ bind_shape)


def _at_rest(controller: Any) -> tuple[Any, Floats]:
    """The geometry of a skin or a morph, and its transform before any animation."""
    if isinstance(controller, collada.controller.Skin):
        return controller.geometry, controller.bind_shape_matrix
    return controller.source_geometry, np.eye(4)


def _instance(name: str, geometry: Any, bindings: list[Any], matrix: Floats) -> Iterator[Piece]:
    materials = {bound.symbol: _material(bound.target.effect) for bound in bindings}
    for faces in geometry.primitives:
        if len(faces) and not isinstance(faces, collada.lineset.LineSet):
            yield _piece(name, faces, materials.get(faces.material, MaterialEntry())).placed(matrix)


def _piece(name: str, faces: Any, material: MaterialEntry) -> Piece:
    corners = faces.vertex_index.reshape(-1)
    sizes = getattr(faces, "vcounts", np.full(len(corners) // 3, 3))
    rows = triangulated(faces.vertex, corners, np.asarray(sizes, np.int64))
    uv = colors = None
    if faces.texcoordset:
        uv = faces.texcoordset[0][faces.texcoord_indexset[0].reshape(-1)[rows], :2]
    if (vertex_colors := faces.sources.get("COLOR")) and not material.image:
        offset, *_, source = vertex_colors[0]
        colors = source.data[faces.index.reshape(len(corners), -1)[rows, offset], :3]
        material = MaterialEntry()
    return Piece(name, faces.vertex, corners[rows], material, uv, colors)


def _material(effect: Any) -> MaterialEntry:
    """An unlit material has only an emission."""
    diffuse = effect.emission if effect.shadingtype == "constant" else effect.diffuse
    if isinstance(diffuse, collada.material.Map):
        return MaterialEntry(image=unquote((diffuse.sampler.surface.image.path or "").strip()))
    return MaterialEntry(color=color_of(diffuse) if diffuse else None)
