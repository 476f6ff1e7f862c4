"""Lends MuJoCo the world's shapes that a robot or its cargo could touch in the next step.

So the model never grows with the world, and no change of an obstacle has it compiled again.
"""

from typing import Any

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.quaternions import quaternion_from
from vdsim_ros.core.vectors import length, plus, vector
from vdsim_ros.factory.model import SOLID
from vdsim_ros.world.agent_parts import placed
from vdsim_ros.world.convex import boxes_apart
from vdsim_ros.world.rays import Counts
from vdsim_ros.world.shapes import (
    BOX,
    SHAPE,
    STACK_SIZE,
    Indices,
    ShapeSet,
    Solid,
    next_near,
    solid_of,
)

_BOX, _CYLINDER = int(mujoco.mjtGeom.mjGEOM_BOX), int(mujoco.mjtGeom.mjGEOM_CYLINDER)
_MARGIN_M = 0.02
# What a push may add to a speed within a step.
_SPARE_SPEED = 1.0
_NONE_LOOSE = (np.zeros(0, SHAPE), np.zeros(0))


class StandIns:
    """Stand-in k is MuJoCo's mocap body k, which is body and geom k + 1."""

    def __init__(self, model: Any, data: Any, parts: Table) -> None:
        """`parts` are those that MuJoCo moves."""
        self._parts = parts
        # By stand-in: which of the sets it is from, and its row there.
        self.sources: Indices = np.zeros((model.nmocap, 2), np.int64)
        own = slice(1, 1 + model.nmocap)
        self._switches = (model.geom_contype[own], model.body_contype[own])
        self._geoms: tuple[Any, ...] = (
            model.geom_type[own],
            model.geom_size[own],
            model.geom_aabb[own],
        )
        self._geoms += (model.geom_rbound[own], data.mocap_pos, data.mocap_quat)
        self._count = -1

    def lend(
        self,
        sets: list[ShapeSet | None],
        bodies: Table,
        loose: tuple[Table, Floats] | None,
        dt: float,
    ) -> None:
        """`loose` has the shapes and the speeds of what moves and is no robot's part."""
        count, (others, speeds) = 0, loose or _NONE_LOOSE
        for number, shapes in enumerate(sets):
            if shapes and len(shapes.table):
                first, tree = count, (shapes.table, shapes.leaves, shapes.bounds)
                count = _find(
                    self._parts,
                    bodies,
                    others,
                    speeds,
                    dt,
                    *tree,
                    number,
                    self.sources,
                    count,
                )
                if count > first:
                    _shape(shapes.table, self.sources, first, count, *self._geoms)
        if count != self._count:
            self._count = count
            for switches in self._switches:
                switches[:count], switches[count:] = SOLID, 0


@kernel
def _find(
    parts: Table,
    bodies: Table,
    loose: Table,
    loose_speeds: Floats,
    dt: float,
    shapes: Table,
    leaves: Indices,
    bounds: Floats,
    number: int,
    sources: Indices,
    count: int,
) -> int:
    first, stack, still = count, np.empty(STACK_SIZE, np.int64), (0.0, 0.0, 0.0)
    for row in range(len(parts) + len(loose)):
        if row < len(parts):
            body = bodies[parts[row].owner]
            kind, centre, axes, half = placed(parts[row], body)
            speed = length(vector(body.base_vel_b)) + length(vector(body.ang_vel_b)) * length(half)
        else:
            kind, centre, axes, half = solid_of(loose[row - len(parts)])
            speed = loose_speeds[row - len(parts)]
        margin = _MARGIN_M + (speed + _SPARE_SPEED) * dt
        reach = Solid(kind, centre, axes, plus(half, (margin, margin, margin)))
        stack[0] = 1
        index, waiting = next_near(leaves, bounds, reach, still, stack, 1)
        while index >= 0 and count < len(sources):
            is_new = not boxes_apart(reach, solid_of(shapes[index]), still)
            for k in range(first, count):
                is_new &= sources[k, 1] != index
            if is_new:
                sources[count, 0], sources[count, 1] = number, index
                count += 1
            index, waiting = next_near(leaves, bounds, reach, still, stack, waiting)
    return count


@kernel
def _shape(
    shapes: Table,
    sources: Indices,
    first: int,
    end: int,
    kinds: Counts,
    sizes: Floats,
    boxes: Floats,
    radii: Floats,
    positions: Floats,
    quaternions: Floats,
) -> None:
    for k in range(first, end):
        kind, centre, axes, half = solid_of(shapes[sources[k, 1]])
        kinds[k], radii[k] = _BOX if kind == BOX else _CYLINDER, length(half)
        sizes[k, 0], sizes[k, 1], sizes[k, 2] = half if kind == BOX else (half[0], half[2], 0.0)
        boxes[k, 3], boxes[k, 4], boxes[k, 5] = half
        positions[k, 0], positions[k, 1], positions[k, 2] = centre
        x, y, z, w = quaternion_from(axes)
        quaternions[k, 0], quaternions[k, 1], quaternions[k, 2], quaternions[k, 3] = w, x, y, z
