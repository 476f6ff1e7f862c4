"""The fixed obstacles as ground: their upward faces carry wheels, on any number of levels."""

from functools import cache
from math import inf, pi
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Floats, Indices, Table
from vdsim_ros.core.jit import subroutine
from vdsim_ros.core.math.vectors import ZERO
from vdsim_ros.formats.meshes.mesh import Mesh, make_mesh
from vdsim_ros.scene.world.parts import mesh_part
from vdsim_ros.world.geometry.mesh_trees import Meshes, meshes_of
from vdsim_ros.world.geometry.obstacles import Obstacles, ObstacleShapes
from vdsim_ros.world.geometry.shapes import MESH, Solid, next_near, solid_of
from vdsim_ros.world.geometry.triangles import triangles_near

# The facets of a round shape lie within 0.12 % of its radius.
_SIDES = 64
# A ramp rises by between 1 and 40 %. Less sloping area than this [m^2] is a detail of some object.
_RAMP_SINES, _SMALLEST_RAMP_M2 = (0.01, 0.37), 0.5


class Solids(NamedTuple):
    """The obstacles' solid parts, for kernels. A `friction` is NaN where the scene gives none.

    `primitives` has boxes, cylinders and spheres as meshes, so that one search serves all.
    """

    shapes: Table
    leaves: Indices
    bounds: Floats
    is_fixed: NDArray[np.bool_]
    friction: Floats
    meshes: Meshes
    primitives: Meshes


class Face(NamedTuple):
    """A triangle of the part in this row. A mesh's may be wound either way."""

    triangle: Solid
    row: int
    is_of_mesh: bool
    friction: float


class SolidGround:
    """Follows the obstacles as they come, move and go."""

    def __init__(self, obstacles: Obstacles) -> None:
        self._obstacles = obstacles
        self._shapes: ObstacleShapes | None = None
        self._solids: Solids | None = None
        self._ramps: tuple[object, float] = (None, inf)

    def __reduce__(self) -> tuple[Any, ...]:
        return SolidGround, (self._obstacles,)

    @property
    def solids(self) -> Solids | None:
        """None while no obstacle is fixed and solid."""
        if (shapes := self._obstacles.shapes) is not self._shapes:
            if not (self._shapes and shapes.selections is self._shapes.selections):
                self._solids = _solids_of(shapes)
            elif self._solids:
                table, _, bounds = shapes.tree
                self._solids = self._solids._replace(shapes=table, bounds=bounds)
            self._shapes = shapes
        return self._solids

    @property
    def lowest_ramp(self) -> float:
        """The height at which the lowest ramp begins; infinite without any."""
        if not (solids := self.solids):
            return inf
        if self._ramps[0] is not (shapes := self._obstacles.shapes).selections:
            self._ramps = (shapes.selections, _lowest_ramp(shapes, solids))
        return self._ramps[1]


def _solids_of(shapes: ObstacleShapes) -> Solids | None:
    is_fixed = np.array([not obstacle.mass for obstacle in shapes.obstacles], bool)
    if not is_fixed.any():
        return None
    units = _unit_trees()
    instances = units.instances.take(shapes.table["kind"], mode="clip")
    instances["scale"] = shapes.table["half_size"]
    primitives, friction = units._replace(instances=instances), shapes.surfaces[:, 0].copy()
    return Solids(*shapes.tree, is_fixed, friction, shapes.meshes or primitives, primitives)


@cache
def no_solids() -> Solids:
    """For a kernel that must run without any."""
    tree, units = Obstacles(()).shapes.tree, _unit_trees()
    return Solids(*tree, np.zeros(0, bool), np.zeros(0), units, units)


@cache
def _unit_trees() -> Meshes:
    trees = meshes_of([mesh_part(mesh) for mesh in _unit_meshes()])
    assert trees
    return trees


@cache
def _unit_meshes() -> tuple[Mesh, ...]:
    """A box, a cylinder and a sphere, each from -1 to 1."""
    square = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
    angles = np.arange(_SIDES) * (2 * pi / _SIDES)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]).round(15)
    prism = np.array([(0.0, -1.0), (1.0, -1.0), (1.0, 1.0), (0.0, 1.0)])
    meridian = np.roll(circle, _SIDES // 4, axis=0)[: _SIDES // 2 + 1]
    return _swept(square, prism), _swept(circle, prism), _swept(circle, meridian)


def _swept(outline: Floats, profile: Floats) -> Mesh:
    """The surface through copies of an outline, each with a scale and a height of the profile."""
    points = [[(scale * x, scale * y, z) for x, y in outline] for scale, z in profile]
    ring = np.arange(len(profile) * len(outline)).reshape(len(profile), -1)
    after = np.roll(ring, -1, axis=1)
    a, b, c, d = ring[:-1], after[:-1], after[1:], ring[1:]
    # Where the outline shrinks to a point, a cell has only one triangle.
    halves = [np.stack([a, b, c], axis=-1)[1:], np.stack([a, c, d], axis=-1)[:-1]]
    return make_mesh(points, np.concatenate(halves))


def _lowest_ramp(shapes: ObstacleShapes, solids: Solids) -> float:
    table, lowest = shapes.table, inf
    is_tilted = (np.abs(table["rot"][:, 2]).max(axis=1) < 1 - 1e-6) | (table["kind"] == MESH)
    for row in np.flatnonzero(solids.is_fixed & is_tilted):
        shape, part = table[row], shapes.parts[row]
        mesh = part.mesh or _unit_meshes()[shape["kind"]]
        scale = part.scale if part.mesh else shape["half_size"]
        points = (mesh.vertices - mesh.bounds.mean(axis=0)) * scale @ shape["rot"].T
        a, b, c = points[mesh.triangles.T]
        normals = np.cross(b - a, c - a)
        areas, leaning = np.linalg.norm(normals, axis=1), np.hypot(normals[:, 0], normals[:, 1])
        slopes = (_RAMP_SINES[0] * areas < leaning) & (leaning < _RAMP_SINES[1] * areas)
        if areas[slopes].sum() / 2 >= _SMALLEST_RAMP_M2:
            lowest = min(lowest, shape["pos"][2] + points[mesh.triangles[slopes], 2].min())
    return float(lowest)


@subroutine
def faces_near(solids: Solids, box: Solid) -> list[Face]:
    """The fixed parts' triangles that may meet a box, in a fixed order."""
    faces = []
    leaf = next_near(solids.leaves, solids.bounds, box, ZERO, -1)
    while leaf >= 0:
        row = solids.leaves[leaf]
        if solids.is_fixed[row]:
            solid = solid_of(solids.shapes[row])
            trees = solids.meshes if solid.kind == MESH else solids.primitives
            for triangle in triangles_near(trees, row, solid, box, ZERO):
                faces.append(Face(triangle, row, solid.kind == MESH, solids.friction[row]))  # noqa: PERF401
        leaf = next_near(solids.leaves, solids.bounds, box, ZERO, leaf)
    return faces
