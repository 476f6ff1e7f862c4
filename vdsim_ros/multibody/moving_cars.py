"""Where the cars were within their last step, in which MuJoCo takes several of its own.

Each moves and turns evenly from its pose before that step to its pose after it.
"""

from math import atan2, copysign, cos, sin

import numpy as np

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, conjugate, product
from vdsim_ros.core.math.rotation import Quaternion
from vdsim_ros.core.math.vectors import (
    cross,
    into,
    length,
    minus,
    moved,
    out_of,
    plus,
    times,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.agent_parts import AgentParts, placed
from vdsim_ros.world.geometry.shapes import (
    BOX,
    SHAPE,
    Indices,
    ShapeSet,
    Solid,
    leaves_in_order,
    put_solid,
)

# Of base_link: the pose before the step, and the motion in it.
_WAY = np.dtype(
    [
        ("row", "i8"),
        ("pos_w", "f8", 3),
        ("quat_w", "f8", 4),
        ("vel_w", "f8", 3),
        ("spin_w", "f8", 3),
    ]
)
# The columns of a part's motion: its centre, the velocity of that, and its angular velocity.
CENTRE, VELOCITY, SPIN = range(3)


class MovingCars:
    """A car is named by its row in the set that `swept` gives."""

    def __init__(self, agents: AgentParts, bodies: Table) -> None:
        self._agents, self._bodies = agents, bodies
        rows = np.flatnonzero(agents.hulls["first"] < agents.hulls["end"])
        self._ways: Table = np.zeros(len(rows), _WAY)
        self._ways["row"], self._leaves = rows, leaves_in_order(len(rows))

    def note_poses(self) -> None:
        if len(self._ways):
            _note_poses(self._ways, self._bodies)

    def swept(self, dt: float, seconds: float) -> ShapeSet | None:
        """Boxes around their ways in the last `seconds`, after a step of `dt`, if any."""
        if not len(self._ways):
            return None
        table = np.empty(len(self._ways), SHAPE)
        _sweep(self._ways, self._agents.hulls, self._bodies, dt, seconds, table)
        return ShapeSet(table, self._leaves)

    def parts(self, cars: Indices, seconds_ago: float) -> tuple[Table, Floats]:
        """The shapes of these cars, and the motion of each. One that has diverged has none."""
        agents = self._agents
        return _parts(self._ways, cars, agents.hulls, agents.parts, self._bodies, seconds_ago)


@inlined
def _quaternion(values: Floats) -> Quaternion:
    return values[0], values[1], values[2], values[3]


@inlined
def _turn_of(quat: Quaternion) -> Vector:
    """The shorter way, as its axis times its angle."""
    axis = (quat[0], quat[1], quat[2])
    sine = max(length(axis), 1e-150)
    return times(copysign(2 * atan2(sine, abs(quat[3])) / sine, quat[3]), axis)


@inlined
def _quaternion_of(turn: Vector) -> Quaternion:
    angle = max(length(turn), 1e-150)
    x, y, z = times(sin(angle / 2) / angle, turn)
    return x, y, z, cos(angle / 2)


@kernel
def _note_poses(ways: Table, bodies: Table) -> None:
    for way in ways:
        body = bodies[way.row]
        way.pos_w[0], way.pos_w[1], way.pos_w[2] = vector(body.base_pos_w)
        way.quat_w[0], way.quat_w[1], way.quat_w[2], way.quat_w[3] = _quaternion(body.base_quat_w)


@kernel
def _sweep(
    ways: Table, hulls: Table, bodies: Table, dt: float, seconds: float, boxes: Table
) -> None:
    for k in range(len(ways)):
        way, body, hull = ways[k], bodies[ways[k].row], hulls[ways[k].row]
        velocity = spin = (0.0, 0.0, 0.0)
        if dt:
            turned = product(_quaternion(body.base_quat_w), conjugate(_quaternion(way.quat_w)))
            velocity = times(1 / dt, minus(vector(body.base_pos_w), vector(way.pos_w)))
            spin = times(1 / dt, _turn_of(turned))
        way.vel_w[0], way.vel_w[1], way.vel_w[2] = velocity
        way.spin_w[0], way.spin_w[1], way.spin_w[2] = spin
        _, centre, axes, half = placed(hull, body)
        x, y, z = into(axes, times(seconds / 2, velocity))
        swing = length(spin) * seconds * (length(vector(hull.pos)) + length(half))
        half = plus(half, (abs(x) + swing, abs(y) + swing, abs(z) + swing))
        put_solid(boxes[k], Solid(BOX, moved(centre, -seconds / 2, velocity), axes, half))


@kernel
def _parts(
    ways: Table, cars: Indices, hulls: Table, parts: Table, bodies: Table, seconds_ago: float
) -> tuple[Table, Floats]:
    most = 0
    for car in cars:
        most += hulls[ways[car].row].end - hulls[ways[car].row].first
    shapes, motions, count = np.empty(most, SHAPE), np.empty((most, 3, 3)), 0
    for car in cars:
        way, body, hull = ways[car], bodies[ways[car].row], hulls[ways[car].row]
        base, velocity, spin = vector(body.base_pos_w), vector(way.vel_w), vector(way.spin_w)
        back = axes_from(_quaternion_of(times(-seconds_ago, spin)))
        for index in range(hull.first, hull.first if body.diverged else hull.end):
            kind, centre, (x, y, z), half = placed(parts[index], body)
            arm = out_of(back, minus(centre, base))
            centre = plus(moved(base, -seconds_ago, velocity), arm)
            axes = (out_of(back, x), out_of(back, y), out_of(back, z))
            put_solid(shapes[count], Solid(kind, centre, axes, half))
            shapes[count].entity, own = way.row, plus(velocity, cross(spin, arm))
            for k in range(3):
                motions[count, CENTRE, k], motions[count, VELOCITY, k] = centre[k], own[k]
                motions[count, SPIN, k] = spin[k]
            count += 1
    return shapes[:count], motions[:count]
