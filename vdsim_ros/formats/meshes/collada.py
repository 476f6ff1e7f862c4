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
from vdsim_ros.formats.meshes.parsed import MOST_NODES, Paint, Parsed, Piece, color_of, joined
from vdsim_ros.formats.meshes.polygons import triangulated


class _Document(collada.Collada):  # type: ignore[misc]
    """Puts up with faults in all that is not a shape, as exporters write many."""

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
            yield from _pieces(node.children, matrix @ node.matrix, own_name, visits)
        elif isinstance(node, collada.scene.GeometryNode):
            paints = {bound.symbol: _paint(bound.target.effect) for bound in node.materials}
            for faces in node.geometry.primitives:
                if len(faces) and not isinstance(faces, collada.lineset.LineSet):
                    yield _piece(name, faces, paints.get(faces.material, Paint())).placed(matrix)


def _piece(name: str, faces: Any, paint: Paint) -> Piece:
    corners = faces.vertex_index.reshape(-1)
    sizes = getattr(faces, "vcounts", np.full(len(corners) // 3, 3))
    rows = triangulated(faces.vertex, corners, np.asarray(sizes, np.int64))
    uv = colors = None
    if faces.texcoordset:
        uv = faces.texcoordset[0][faces.texcoord_indexset[0].reshape(-1)[rows], :2]
    if (tints := faces.sources.get("COLOR")) and not paint.image:
        offset, *_, source = tints[0]
        colors = source.data[faces.index.reshape(len(corners), -1)[rows, offset], :3]
        paint = Paint()
    return Piece(name, faces.vertex, corners[rows], paint, uv, colors)


def _paint(effect: Any) -> Paint:
    """An unlit material has only an emission."""
    diffuse = effect.emission if effect.shadingtype == "constant" else effect.diffuse
    if isinstance(diffuse, collada.material.Map):
        return Paint(image=unquote((diffuse.sampler.surface.image.path or "").strip()))
    return Paint(color=color_of(diffuse) if diffuse else None)
