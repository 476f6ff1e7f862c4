"""The shapes that agents are made of, and where they are."""

from functools import cached_property, lru_cache
from math import cos, hypot, sin
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Bodies, Body, Indices, Record, Table
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, quaternion
from vdsim_ros.core.math.vectors import axes_of, out_of, plus, vector
from vdsim_ros.core.tables import Pool, grown
from vdsim_ros.scene.agents.shapes import CARGO_COLOR, TIRE_COLOR
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.geometry.shapes import (
    BOX,
    CYLINDER,
    SHAPE,
    SHAPE_FIELDS,
    ShapeSet,
    Solid,
    leaves_in_order,
    put_solid,
)

FIXED, CARGO = -1, -2
# `pos` is from base_link. `wheel` is a wheel's number in the body table, FIXED or CARGO.
# A hull is a box around all of an agent's parts, which are the rows `first` to before `end`.
# It has none if the agent's own system finds its contacts.
PART = np.dtype([*SHAPE_FIELDS, ("wheel", "i8"), ("first", "i8"), ("end", "i8")])
# `arrival` rises with each spawn, and is 0 in a row that no agent has.
_MEMBER = np.dtype([("arrival", "i8"), ("world", "i8"), ("is_solid", "i8")])
_UPRIGHT = np.eye(3)
_leaves = lru_cache(maxsize=64)(leaves_in_order)


class AgentParts:
    """`pool` has the parts of each agent together, and `hulls` has the rows of the body table."""

    def __init__(self) -> None:
        self.pool = Pool(PART)
        self.hulls: Table = np.zeros(0, PART)
        self.members: Table = np.zeros(0, _MEMBER)
        self._arrivals = 0

    def put(self, row: int, agent: Agent) -> None:
        """Adds an agent, or gives the one in this row other parts."""
        self.hulls, self.members = grown(self.hulls, row + 1), grown(self.members, row + 1)
        self._arrivals += 1
        arrival = self.members["arrival"][row] or self._arrivals
        self.remove(row)
        parts, hull = _parts_and_hull(row, agent)
        first = self.pool.reserve(len(parts), row)
        self.pool.table[first : first + len(parts)] = parts
        end = first if agent.model.resolves_contacts else first + len(parts)
        self.hulls[row] = (*hull, first, end)
        self.members[row] = (arrival, agent.world, agent.is_solid)

    def remove(self, row: int) -> None:
        self.pool.release(row)
        if row < len(self.hulls):  # a spawn may fail before its parts are put
            self.hulls[row] = self.members[row] = 0
        for name in ("parts", "cars", "can_cars_meet"):
            vars(self).pop(name, None)

    @cached_property
    def parts(self) -> Table:
        """Every part, by its agent's arrival. It never changes, so a sample can keep it."""
        table = self.pool.table
        rows = np.flatnonzero(table["half_size"].any(axis=1))
        by_arrival: Indices = rows.take(
            self.members["arrival"][table["owner"][rows]].argsort(kind="stable")
        )
        return table.take(by_arrival)

    @cached_property
    def cars(self) -> Indices:
        """The rows whose hulls have parts, by arrival."""
        rows = np.flatnonzero(self.hulls["first"] < self.hulls["end"])
        return rows.take(np.argsort(self.members["arrival"][rows]))

    @cached_property
    def can_cars_meet(self) -> bool:
        """Whether any two of those share a world."""
        return len(set(self.members["world"][self.cars].tolist())) < len(self.cars)

    def shapes(self, bodies: Bodies, parts: Table | None = None) -> ShapeSet:
        """Every part, or these, in the world."""
        parts = self.parts if parts is None else parts
        table = np.empty(len(parts), SHAPE)
        _place(parts, bodies, table)
        return ShapeSet(table, _leaves(len(parts)))


def _parts_and_hull(row: int, agent: Agent) -> tuple[list[tuple[Any, ...]], tuple[Any, ...]]:
    """Records of PART. The hull lacks its `first` and `end`."""
    parts: list[tuple[Any, ...]] = []
    for box in agent.model.boxes:
        half, color = np.array(box.size) / 2, box.color or agent.color
        parts.append((BOX, row, row, half, box.centre, _UPRIGHT, color[:3], FIXED, 0, 0))
    spans = [(centre, half) for _, _, _, half, centre, *_ in parts]
    for wheel, (_, centre, radius, width, *_) in enumerate(agent.model.wheels):
        half = np.array([radius, radius, width / 2])
        parts.append((CYLINDER, row, row, half, centre, _UPRIGHT, TIRE_COLOR[:3], wheel, 0, 0))
        # Wherever it is steered, and however far its spring lets it travel.
        spans.append((centre, np.array([*[hypot(radius, width / 2)] * 2, 2 * radius])))
    centres, halves = np.array(spans).transpose(1, 0, 2)
    low, high = (centres - halves).min(axis=0), (centres + halves).max(axis=0)
    if cargo := agent.model.cargo_box:
        half = np.array(cargo.size) / 2
        parts.append((BOX, row, row, half, 0.0, _UPRIGHT, CARGO_COLOR[:3], CARGO, 0, 0))
    return parts, (BOX, row, row, (high - low) / 2, (high + low) / 2, _UPRIGHT, 0.0, FIXED)


@inlined
def placed(part: Record, body: Body) -> Solid:
    """A part or a hull in the world."""
    base, offset = axes_of(body.base_rot_w), vector(part.pos)
    axes = base
    if part.wheel == CARGO:
        offset, (x, y, z) = vector(body.cargo_pos_b), axes_from(quaternion(body.cargo_quat_b))
        axes = (out_of(base, x), out_of(base, y), out_of(base, z))
    elif part.wheel != FIXED:
        steer = body.joint_angle[4 + part.wheel] if part.wheel < 2 else 0.0
        offset = plus(offset, (0.0, 0.0, body.joint_angle[6 + part.wheel]))
        c, s = cos(steer), sin(steer)
        axes = (out_of(base, (c, s, 0.0)), base[2], out_of(base, (s, -c, 0.0)))
    centre = plus(vector(body.base_pos_w), out_of(base, offset))
    return Solid(part.kind, centre, axes, vector(part.half_size))


@kernel
def _place(parts: Table, bodies: Bodies, shapes: Table) -> None:
    for index in range(len(parts)):
        part, shape = parts[index], shapes[index]
        put_solid(shape, placed(part, bodies[part.owner]))
        shape.owner, shape.entity = part.owner, part.entity
        shape.color[0], shape.color[1], shape.color[2] = vector(part.color)
