"""Proxy bodies in MuJoCo, for the world's shapes that a body that moves could touch soon.

So the model grows only with what is in reach, and no change of an obstacle has it compiled again.
"""

from copy import copy
from math import isnan
from typing import Any, NamedTuple

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.quaternions import axes_from, product, quaternion_from
from vdsim_ros.core.math.vectors import ZERO, cross, into, length, out_of, plus, vector
from vdsim_ros.multibody.geoms import GEOM_TYPES, Geoms, geoms_of, half_size
from vdsim_ros.multibody.materials import SOLID, contact_law
from vdsim_ros.multibody.robots import RUNAWAY_M_S, free_joint_quaternion
from vdsim_ros.scene.world.obstacles import FRICTION, RESTITUTION
from vdsim_ros.world.geometry.convex import boxes_apart
from vdsim_ros.world.geometry.primitives import half_dimensions
from vdsim_ros.world.geometry.shapes import BOX, MESH, ShapeSet, Solid, next_near, solid_of

_MARGIN_M = 0.02
# The columns of a free geom's row: where it is in MuJoCo's arrays.
_GEOM, _QPOS, _DOF = range(3)
# Of a coordinate: more than single precision can lose of it.
_ROUNDING = 2.0**-21
# Above a robot's and a cargo's, for an obstacle that has a friction or a restitution of its own.
_OWN_PRIORITY = 3
_NONE: Indices = np.zeros(0, np.int64)


class _Free(NamedTuple):
    """`places` and `speeds` have a row for each free geom. The others are MuJoCo's arrays.

    It is flat, because numba takes a nested tuple in more slowly.
    """

    places: Indices
    speeds: Floats
    qpos: Floats
    qvel: Floats
    types: Counts
    sizes: Floats
    bits: Counts
    offsets: Floats
    turns: Floats


class FreeGeoms:
    """The geoms of free bodies that meet shapes, each as the box around it."""

    def __init__(self, model: Any, data: Any) -> None:
        free_bodies = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
        is_solid = model.geom_contype & SOLID > 0
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, free_bodies) & is_solid)
        joints = model.body_jntadr[model.geom_bodyid[geoms]]
        places = np.column_stack([geoms, model.jnt_qposadr[joints], model.jnt_dofadr[joints]])
        model.geom_aabb[geoms, :3] = 0.0
        arrays = (data.qpos, data.qvel, *geoms_of(model), model.geom_pos, model.geom_quat)
        self._free = _Free(places.astype(np.int64), np.zeros(len(places)), *arrays)
        self._bounds = (model.geom_aabb, model.geom_rbound)

    def update_speeds(self) -> float:
        """Notes each box's speed for the calls below, and returns the highest."""
        return _update_speeds(self._free, *self._bounds)

    def in_reach(self, shapes: ShapeSet | None, spare_speed: float, seconds: float) -> Indices:
        """The rows of the shapes that any box could touch, were it this much faster."""
        if not (shapes and len(shapes.table)):
            return _NONE
        rows = _in_reach(self._free, spare_speed, seconds, *shapes.tree)
        return np.unique(rows) if len(rows) > 1 else rows

    def before(self, geom: int) -> "FreeGeoms":
        """Only those with a lower number."""
        part, free = copy(self), self._free
        count = np.searchsorted(free.places[:, _GEOM], geom)
        part._free = free._replace(places=free.places[:count], speeds=free.speeds[:count])
        return part

    def any_has_sped_up(self, spare_speed: float) -> bool:
        return _any_has_sped_up(self._free, spare_speed)


class CollisionProxies:
    """The model's mocap bodies, which have its last geoms, from `first` on.

    A mesh's proxy meets nothing. It only names the mesh in the contacts that are added for it.
    """

    def __init__(self, model: Any, data: Any) -> None:
        self.capacity: int = model.nmocap
        self.first: int = model.ngeom - model.nmocap
        own = slice(self.first, None)
        self._model = model
        self._switches = (model.geom_contype[own], model.body_contype[-self.capacity :])
        self._geoms: tuple[Any, ...] = (model.geom_type[own], model.geom_size[own])
        self._geoms += (model.geom_aabb[own], model.geom_rbound[own])
        self._geoms += (data.mocap_pos, data.mocap_quat, model.geom_priority[own], *self._switches)
        self._count = self.capacity

    def assign(self, shapes: Table, rows: Indices, start: int) -> None:
        """Makes the proxies from `start` on stand for these rows of a table of shapes."""
        _write_geoms(shapes, rows, start, *self._geoms)

    def give_surfaces(self, surfaces: Floats, start: int) -> None:
        """Gives the proxies from `start` on each friction and restitution that is not NaN."""
        for geom, (friction, restitution) in enumerate(surfaces.tolist(), self.first + start):
            if not (isnan(friction) and isnan(restitution)):
                law = contact_law(
                    FRICTION if isnan(friction) else friction,
                    RESTITUTION if isnan(restitution) else restitution,
                )
                for name, value in (law | {"priority": _OWN_PRIORITY}).items():
                    getattr(self._model, f"geom_{name}")[geom] = value

    def use(self, count: int) -> None:
        """Switches all but this many proxies off."""
        if count < self._count:
            for switches in self._switches:
                switches[count:] = 0
        self._count = count


@inlined
def _box_and_speed(free: _Free, k: int) -> tuple[Solid, float]:
    """A free box and its fastest point's speed, capped lest a runaway reach every shape."""
    geom, start, dof = free.places[k, _GEOM], free.places[k, _QPOS], free.places[k, _DOF]
    qpos, offset = free.qpos, vector(free.offsets[geom])
    half = half_size(Geoms(free.types, free.sizes, free.bits), geom)
    attitude, turn = free_joint_quaternion(qpos, start), free.turns[geom]
    axes = axes_from(attitude)
    spin = vector(free.qvel[dof + 3 :])
    velocity = plus(into(axes, vector(free.qvel[dof:])), cross(spin, offset))
    speed = length(velocity) + length(spin) * length(half)
    own_axes = axes_from(product(attitude, (turn[1], turn[2], turn[3], turn[0])))
    box = Solid(BOX, plus(vector(qpos[start:]), out_of(axes, offset)), own_axes, half)
    return box, min(RUNAWAY_M_S, speed)


@kernel
def _update_speeds(free: _Free, boxes: Floats, radii: Floats) -> float:
    fastest = 0.0
    for k in range(len(free.places)):
        geom = free.places[k, _GEOM]
        if free.bits[geom]:
            box, free.speeds[k] = _box_and_speed(free, k)
            fastest = max(fastest, free.speeds[k])
            # MuJoCo sorts these bounds in single precision, and would miss pairs that are far out.
            pad = _ROUNDING * length(box.centre)
            boxes[geom, 3], boxes[geom, 4], boxes[geom, 5] = plus(box.half, (pad, pad, pad))
            radii[geom] = length(box.half) + pad
    return fastest


@kernel
def _any_has_sped_up(free: _Free, spare_speed: float) -> bool:
    for k in range(len(free.places)):
        gain = _box_and_speed(free, k)[1] - free.speeds[k]
        if free.bits[free.places[k, _GEOM]] and gain > spare_speed:
            return True
    return False


@subroutine
def rows_within(
    margin: float, solid: Solid, shapes: Table, leaves: Indices, bounds: Floats
) -> list[int]:
    """The rows of the shapes whose boxes meet a solid's, once that has grown by the margin."""
    reach = Solid(solid.kind, solid.centre, solid.axes, plus(solid.half, (margin, margin, margin)))
    rows = []
    leaf = next_near(leaves, bounds, reach, ZERO, -1)
    while leaf >= 0:
        if not boxes_apart(reach, solid_of(shapes[leaves[leaf]]), ZERO):
            rows.append(leaves[leaf])
        leaf = next_near(leaves, bounds, reach, ZERO, leaf)
    return rows


@kernel
def _in_reach(
    free: _Free, spare_speed: float, seconds: float, shapes: Table, leaves: Indices, bounds: Floats
) -> Indices:
    """The rows of the shapes in reach. A row repeats for each box that it is near."""
    rows = []
    for k in range(len(free.places)):
        if not free.bits[free.places[k, _GEOM]]:
            continue
        margin = _MARGIN_M + (free.speeds[k] + spare_speed) * seconds
        rows.extend(rows_within(margin, _box_and_speed(free, k)[0], shapes, leaves, bounds))
    return np.array(rows, np.int64)


@kernel
def _write_geoms(
    shapes: Table,
    rows: Indices,
    start: int,
    kinds: Counts,
    sizes: Floats,
    boxes: Floats,
    radii: Floats,
    positions: Floats,
    quaternions: Floats,
    priorities: Counts,
    geom_bits: Counts,
    body_bits: Counts,
) -> None:
    for k in range(start, start + len(rows)):
        solid = solid_of(shapes[rows[k - start]])
        geom_bits[k] = body_bits[k] = 0 if solid.kind == MESH else SOLID
        kinds[k] = GEOM_TYPES[BOX if solid.kind == MESH else solid.kind]
        radii[k], priorities[k] = length(solid.half), 0
        sizes[k, 0], sizes[k, 1], sizes[k, 2] = half_dimensions(solid)
        boxes[k, 3], boxes[k, 4], boxes[k, 5] = solid.half
        positions[k, 0], positions[k, 1], positions[k, 2] = solid.centre
        x, y, z, w = quaternion_from(solid.axes)
        quaternions[k, 0], quaternions[k, 1], quaternions[k, 2], quaternions[k, 3] = w, x, y, z
