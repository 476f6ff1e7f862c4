"""The shapes that agents are made of, and where they are."""

from collections.abc import Sequence
from functools import cache
from math import cos, hypot, sin
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Record, Table
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from
from vdsim_ros.core.math.vectors import axes_of, out_of, plus, vector
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.geometry.agent_shape import (
    CARGO_COLOR,
    TIRE_COLOR,
    body_boxes,
    tire_width,
    wheel_centres,
    wheel_radius,
)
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
# An AMR's has none, because MuJoCo finds its contacts.
PART = np.dtype([*SHAPE_FIELDS, ("wheel", "i8"), ("first", "i8"), ("end", "i8")])
_UPRIGHT = np.eye(3)
_leaves = cache(leaves_in_order)


class AgentParts:
    """`parts` has the rows of each agent together, and `hulls` one row for each agent."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        parts: list[tuple[Any, ...]] = []
        hulls = []
        for row, agent in enumerate(agents):
            first = len(parts)
            for box in body_boxes(agent):
                half = np.array(box.size) / 2
                parts.append(
                    (BOX, row, row, half, box.centre, _UPRIGHT, box.color[:3], FIXED, 0, 0)
                )
            spans = [(centre, half) for _, _, _, half, centre, *_ in parts[first:]]
            radius, half_width = wheel_radius(agent), tire_width(agent) / 2
            for wheel, centre in enumerate(wheel_centres(agent).values()):
                half = np.array([radius, radius, half_width])
                parts.append(
                    (CYLINDER, row, row, half, centre, _UPRIGHT, TIRE_COLOR[:3], wheel, 0, 0)
                )
                # Wherever it is steered, and however far its spring lets it travel.
                spans.append((centre, np.array([*[hypot(radius, half_width)] * 2, 2 * radius])))
            centres, halves = np.array(spans).transpose(1, 0, 2)
            low, high = (centres - halves).min(axis=0), (centres + halves).max(axis=0)
            hull = (BOX, row, row, (high - low) / 2, (high + low) / 2, _UPRIGHT, 0.0, FIXED)
            hulls.append((*hull, first, first if agent.amr else len(parts)))
            if agent.amr and agent.amr.cargo:
                half = np.array(agent.amr.cargo.size) / 2
                parts.append((BOX, row, row, half, 0.0, _UPRIGHT, CARGO_COLOR[:3], CARGO, 0, 0))
        self.parts: Table = np.array(parts, PART)
        self.hulls: Table = np.array(hulls, PART)

    def shapes(self, bodies: Table, parts: Table = None) -> ShapeSet:
        """Every part, or these, in the world."""
        parts = self.parts if parts is None else parts
        table = np.empty(len(parts), SHAPE)
        _place(parts, bodies, table)
        return ShapeSet(table, _leaves(len(parts)))


@inlined
def placed(part: Record, body: Record) -> Solid:
    """A part or a hull in the world."""
    base, offset = axes_of(body.base_rot_w), vector(part.pos)
    axes = base
    if part.wheel == CARGO:
        offset, quat = vector(body.cargo_pos_b), body.cargo_quat_b
        x, y, z = axes_from((quat[0], quat[1], quat[2], quat[3]))
        axes = (out_of(base, x), out_of(base, y), out_of(base, z))
    elif part.wheel != FIXED:
        steer = body.joint_angle[4 + part.wheel] if part.wheel < 2 else 0.0
        offset = plus(offset, (0.0, 0.0, body.joint_angle[6 + part.wheel]))
        c, s = cos(steer), sin(steer)
        axes = (out_of(base, (c, s, 0.0)), base[2], out_of(base, (s, -c, 0.0)))
    centre = plus(vector(body.base_pos_w), out_of(base, offset))
    return Solid(part.kind, centre, axes, vector(part.half_size))


@kernel
def _place(parts: Table, bodies: Table, shapes: Table) -> None:
    for index in range(len(parts)):
        part, shape = parts[index], shapes[index]
        put_solid(shape, placed(part, bodies[part.owner]))
        shape.owner, shape.entity = part.owner, part.entity
        shape.color[0], shape.color[1], shape.color[2] = vector(part.color)
