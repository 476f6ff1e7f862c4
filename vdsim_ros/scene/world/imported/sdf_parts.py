"""Turns the collisions and visuals of SDF links into parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import acos, atan2, hypot
from pathlib import Path
from typing import Any

import numpy as np

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import read_levels
from vdsim_ros.formats.meshes.mesh import Mesh, make_mesh
from vdsim_ros.formats.meshes.reader import MeshReader
from vdsim_ros.formats.sdf import surfaces
from vdsim_ros.formats.sdf.geometry import HeightMap, MeshFile, Plane, Polylines, Primitive
from vdsim_ros.formats.sdf.model import Link, Shape
from vdsim_ros.formats.sdf.poses import Pose
from vdsim_ros.formats.xml.uris import Locator
from vdsim_ros.scene.world.parts import Part, as_vector, covered, mesh_part

_THINNEST_M, _MAX_HEIGHTS = 1e-5, 1025 * 1025
# A plane becomes a box: a thick one behind a collision, and a thin one around a visual.
_WALL_M, _DECAL_M = 0.5, 0.002


class PartMaker:
    """Reads each mesh once. A visual that cannot be read is a warning, and a collision an error."""

    def __init__(
        self, locator: Locator, warn: Callable[[str], None], *, scans_visuals: bool
    ) -> None:
        self._locator, self._warn, self._scans_visuals = locator, warn, scans_visuals
        self._meshes = MeshReader()
        self._made, self._heights = cache(_made_mesh), cache(_height_mesh)

    def of_link(self, link: Link, pose: Pose) -> list[Part]:
        """The parts of a link that is at this pose in its obstacle."""
        solids = [p for shape in link.collisions for p in self._parts(shape, pose, is_solid=True)]
        visuals = [part for shape in link.visuals for part in self._visual(shape, pose)]
        if not visuals:
            return solids
        # A visual that has a collision's very shape and pose is one part with it.
        unmatched, parts = dict.fromkeys(solids), []
        for visual in visuals:
            if (bare := replace(visual, color=None, textures=())) in unmatched:
                del unmatched[bare]
                parts.append(visual)
            else:
                parts.append(replace(visual, solid=False, scanned=self._scans_visuals or None))
        scanned = False if self._scans_visuals else None
        return [*(replace(part, visible=False, scanned=scanned) for part in unmatched), *parts]

    def _visual(self, shape: Shape, pose: Pose) -> list[Part]:
        color, image = shape.material.color, shape.material.texture
        parts = []
        try:
            parts = [replace(p, color=color) for p in self._parts(shape, pose, is_solid=False)]
            return [covered(p, self._meshes.textures.read(image)) if image else p for p in parts]
        except SceneError as error:
            self._warn(f"a {'texture' if parts else 'visual'} is left out: {error}")
            return parts

    def _parts(self, shape: Shape, link_pose: Pose, *, is_solid: bool) -> list[Part]:
        geometry, pose = shape.geometry, link_pose.then(shape.pose)
        try:
            match geometry:
                case MeshFile():
                    return self._of_file(geometry, pose)
                case HeightMap():
                    file = self._locator.use(self._locator.require(geometry.uri))
                    mesh = self._heights(file, geometry.size, None if is_solid else geometry.tile)
                    return [mesh_part(mesh, **_at(pose, geometry.pos))]
                case Plane():
                    return [_of_plane(geometry, pose, is_solid=is_solid)]
                case Primitive(kind="box" | "cylinder" | "sphere" | "capsule"):
                    return _of_primitive(geometry, pose)
                case _:
                    return [mesh_part(self._made(geometry), **_at(pose))]
        except SceneError as error:
            raise error if error.place else shape.element.error(error.problem) from None

    def _of_file(self, geometry: MeshFile, pose: Pose) -> list[Part]:
        if not all(1e-6 <= abs(factor) <= 1e6 for factor in geometry.scale):
            raise SceneError("expected a mesh's scale between 1e-06 and 1e+06")
        file = self._locator.use(self._locator.require(geometry.uri))
        mesh = self._meshes.read(file, self._warn, geometry.submesh, up="z")
        if mesh.is_point_cloud:
            raise SceneError("has points, but no triangles", str(file))
        for _, asset in mesh.source.assets if mesh.source else ():
            self._locator.use(asset, beside=file)
        shift = -mesh.bounds.mean(axis=0) * geometry.scale * geometry.is_centered
        return [mesh_part(mesh, geometry.scale, **_at(pose, as_vector(shift.tolist())))]


def _at(pose: Pose, offset: Vector = (0.0, 0.0, 0.0)) -> dict[str, Any]:
    return {"pos": pose.then(Pose(offset)).pos, "rpy": pose.rpy}


def _of_primitive(shape: Primitive, pose: Pose) -> list[Part]:
    length, width, height = (max(extent, _THINNEST_M) for extent in shape.size)
    if shape.kind != "capsule":
        return [Part(shape.kind, (length, width, height), **_at(pose))]
    half = max(height - width, _THINNEST_M) / 2
    ends = (Part("sphere", (width, width, width), **_at(pose, (0, 0, z))) for z in (-half, half))
    return [Part("cylinder", (width, width, 2 * half), **_at(pose)), *ends]


def facing(plane: Plane) -> Pose:
    """The frame whose z is the plane's normal."""
    x, y, z = plane.normal
    return Pose(rpy=(0.0, acos(z / hypot(x, y, z)), atan2(y, x) if x or y else 0.0))


def _of_plane(plane: Plane, pose: Pose, *, is_solid: bool) -> Part:
    length, width = (min(max(extent, _THINNEST_M), 1e6) for extent in plane.size)
    depth, centre = (_WALL_M, -_WALL_M / 2) if is_solid else (_DECAL_M, 0.0)
    return Part("box", (length, width, depth), **_at(pose.then(facing(plane)), (0, 0, centre)))


def _made_mesh(geometry: Primitive | Polylines) -> Mesh:
    if isinstance(geometry, Primitive):
        corners = surfaces.round_surface(geometry)
    elif sum(map(len, geometry.outlines)) > surfaces.MAX_OUTLINE_POINTS:
        raise SceneError(f"has more than {surfaces.MAX_OUTLINE_POINTS:,} points")
    else:
        corners = surfaces.raised_surface(geometry.outlines, geometry.height)
    vertices, triangles = np.unique(corners.reshape(-1, 3) + 0.0, axis=0, return_inverse=True)
    return make_mesh(vertices, triangles)


def _height_mesh(file: Path, size: Vector, tile: float | None) -> Mesh:
    """A texture's first tile lies in the corner at -x and +y."""
    vertices, triangles = surfaces.height_surface(read_levels(file, _MAX_HEIGHTS), size)
    if not tile:
        return make_mesh(vertices, triangles)
    uv = (vertices.reshape(-1, 3)[:, :2] + np.multiply(size[:2], (0.5, -0.5))) / tile
    return make_mesh(vertices, triangles, uv[triangles.reshape(-1, 3)])
