"""Contacts with concave meshes, which MuJoCo would take for their convex hulls.

They are found here in each step, and added to those that MuJoCo has found.
"""

from math import pi
from typing import Any, NamedTuple

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.vectors import ZERO, axes_of, cross, moved, store, unit, vector
from vdsim_ros.multibody.geoms import KIND_OF_TYPE, Geoms, geoms_of, half_size, kind_of
from vdsim_ros.multibody.manifolds import Convex, Polytopes, Touch, touches_of
from vdsim_ros.world.geometry.convex import boxes_apart
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.shapes import BOX, CYLINDER, MESH, ShapeSet, Solid, solid_of
from vdsim_ros.world.geometry.triangles import triangles_near

# A contact to add: the geom that stands for what is fixed, the geom that moves, and their Touch.
Added = tuple[int, int, Touch]
ADDED = np.dtype(
    [("geoms", "i8", 2), ("point", "f8", 3), ("normal", "f8", 3), ("depth", "f8")],
)
_PRISM_SIDES = 24
_LEAST_MU = 1e-5


class MovingGeoms(NamedTuple):
    """`faces_of` has each geom's range of `faces`. The poses are as of MuJoCo's last kinematics."""

    numbers: Indices
    faces_of: Indices
    faces: Polytopes
    geoms: Geoms
    positions: Floats
    rotations: Floats


class MeshContacts:
    """Finds and adds contacts for every geom that moves, whatever joints it hangs on."""

    def __init__(self, model: Any, data: Any) -> None:
        self._model, self._data = model, data
        numbers = np.flatnonzero(model.body_dofnum[model.body_weldid[model.geom_bodyid]])
        poses = (data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3))
        self.moving = MovingGeoms(numbers, *_polytopes(model), geoms_of(model), *poses)
        self._materials = (model.geom_priority, model.geom_condim, model.geom_friction)
        self._springs = (model.geom_solref, model.geom_solimp)
        self._blank = mujoco.MjContact()
        self._blank.flex = self._blank.elem = self._blank.vert = (-1, -1)

    def find(self, shapes: ShapeSet, rows: Indices, stand_ins: Indices, bits: int) -> Table:
        """The contacts of these meshes with the geoms that have one of these contact bits.

        `stand_ins` has for each row the fixed geom that the contacts will name.
        """
        assert shapes.meshes
        return _find(self.moving, bits, shapes.table, shapes.meshes, rows, stand_ins)

    def add(self, found: Table) -> None:
        """Adds rows of ADDED to MuJoCo's contacts, after its collision stage."""
        first = self._data.ncon
        for _ in range(len(found)):
            if mujoco.mj_addContact(self._model, self._data, self._blank):
                return
        own = self._data.contact
        _place(found, first, own.geom, own.dist, own.pos, own.frame)
        laws = (own.dim, own.friction, own.solref, own.solimp)
        _give_laws(found, first, *self._materials, *self._springs, *laws)


def constrain(model: Any, data: Any) -> None:
    """Repeats the stages of `mj_step1` that depend on the contacts."""
    mujoco.mj_makeConstraint(model, data)
    mujoco.mj_island(model, data)
    mujoco.mj_projectConstraint(model, data)
    mujoco.mj_fwdVelocity(model, data)


def _prism(outline: Floats) -> list[Floats]:
    low, high = (np.column_stack([outline, np.full(len(outline), z)]) for z in (-1.0, 1.0))
    sides = [np.array([low[k - 1], low[k], high[k], high[k - 1]]) for k in range(len(outline))]
    return [*sides, high, low[::-1]]


def _polytopes(model: Any) -> tuple[Indices, Polytopes]:
    """A cube, a prism for cylinders, and each mesh's hull, with every geom's range of faces."""
    angles = np.arange(_PRISM_SIDES) * 2 * pi / _PRISM_SIDES
    cube = _prism(np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]))
    loops = cube + _prism(np.column_stack([np.cos(angles), np.sin(angles)]))
    normals = np.array([np.cross(b - a, c - b) for a, b, c, *_ in loops])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    faces_of, kinds = np.zeros((model.ngeom, 2), np.int64), KIND_OF_TYPE[model.geom_type]
    faces_of[kinds == BOX], faces_of[kinds == CYLINDER] = (0, len(cube)), (len(cube), len(loops))
    meshes = model.geom_dataid[kinds == MESH]
    faces_of[kinds == MESH, 0] = len(loops) + model.mesh_polyadr[meshes]
    faces_of[kinds == MESH, 1] = faces_of[kinds == MESH, 0] + model.mesh_polynum[meshes]
    offsets = np.repeat(np.repeat(model.mesh_vertadr, model.mesh_polynum), model.mesh_polyvertnum)
    corners = np.vstack([*loops, model.mesh_vert[model.mesh_polyvert + offsets]])
    starts = np.cumsum([0, *map(len, loops), *model.mesh_polyvertnum], dtype=np.int64)
    return faces_of, Polytopes(np.vstack([normals, model.mesh_polynormal]), starts, corners)


@inlined
def convex_of(moving: MovingGeoms, geom: int) -> Convex:
    """A geom where it is now. Its solid's box bounds it."""
    kind, half = kind_of(moving.geoms, geom), half_size(moving.geoms, geom)
    solid = Solid(kind, vector(moving.positions[geom]), axes_of(moving.rotations[geom]), half)
    scale = (1.0, 1.0, 1.0) if kind == MESH else half
    return Convex(solid, moving.faces_of[geom, 0], moving.faces_of[geom, 1], scale)


@subroutine
def as_table(added: list[Added]) -> Table:
    """Rows of ADDED."""
    table = np.empty(len(added), ADDED)
    for k, (fixed, geom, touch) in enumerate(added):
        table[k].geoms[0], table[k].geoms[1], table[k].depth = fixed, geom, touch.depth
        store(table[k].point, touch.point)
        store(table[k].normal, touch.normal)
    return table


@kernel
def _find(
    moving: MovingGeoms, bits: int, shapes: Table, meshes: Meshes, rows: Indices, stand_ins: Indices
) -> Table:
    added = []
    for geom in moving.numbers:
        if not moving.geoms.bits[geom] & bits:
            continue
        convex = convex_of(moving, geom)
        for k in range(len(rows)):
            mesh = solid_of(shapes[rows[k]])
            if not boxes_apart(convex.solid, mesh, ZERO):
                triangles = triangles_near(meshes, rows[k], mesh, convex.solid, ZERO)
                for touch in touches_of(convex, moving.faces, triangles):
                    added.append((stand_ins[k], geom, touch))  # noqa: PERF401
    return as_table(added)


@kernel
def _place(
    found: Table, first: int, geoms: Counts, gaps: Floats, points: Floats, frames: Floats
) -> None:
    for k in range(first, first + len(found)):
        own = found[k - first]
        normal = vector(own.normal)
        tangent = unit(cross(normal, (0.0, 1.0, 0.0) if abs(normal[1]) < 0.5 else (0.0, 0.0, 1.0)))
        geoms[k, 0], geoms[k, 1], gaps[k] = own.geoms[0], own.geoms[1], -own.depth
        store(points[k], moved(vector(own.point), -own.depth / 2, normal))
        store(frames[k], (*normal, *tangent, *cross(normal, tangent)))


@kernel
def _give_laws(
    found: Table,
    first: int,
    priorities: Counts,
    geom_dimensions: Counts,
    geom_frictions: Floats,
    geom_springs: Floats,
    geom_impedances: Floats,
    dimensions: Counts,
    frictions: Floats,
    springs: Floats,
    impedances: Floats,
) -> None:
    """As in MuJoCo's own contacts, the geom of the higher priority gives the law."""
    for k in range(first, first + len(found)):
        fixed, geom = found[k - first].geoms[0], found[k - first].geoms[1]
        geom = fixed if priorities[fixed] > priorities[geom] else geom
        dimensions[k] = geom_dimensions[geom]
        springs[k, 0], springs[k, 1] = geom_springs[geom, 0], geom_springs[geom, 1]
        for at, source in enumerate((0, 0, 1, 2, 2)):
            frictions[k, at] = max(geom_frictions[geom, source], _LEAST_MU)
            impedances[k, at] = geom_impedances[geom, at]
