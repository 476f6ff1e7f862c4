"""Where the cars were within their last step, in which MuJoCo takes several of its own.

Each moves and turns evenly from its pose before that step to its pose after it.
"""

import numpy as np

from vdsim_ros.core.bodies import Bodies, Floats, Indices, Table, record_of_floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math import vectors
from vdsim_ros.core.math.quaternions import (
    axes_from,
    conjugate,
    product,
    quaternion,
    quaternion_of,
    rotation_vector,
)
from vdsim_ros.core.math.vectors import length, minus, moved, out_of, plus, store, times, vector
from vdsim_ros.world.geometry.agent_parts import AgentParts, placed
from vdsim_ros.world.geometry.shapes import BOX, SHAPE, ShapeSet, Solid, leaves_in_order, put_solid

# A car's row, the pose of its base_link before the step, and the motion of that in the step.
_PATH = np.dtype([("row", "i8"), *record_of_floats(pos_w=3, quat_w=4, vel_w=3, spin_w=3).descr])
# The columns of a part's motion: its centre, the velocity of that, and its angular velocity.
CENTRE, VELOCITY, SPIN = range(3)


class MovingCars:
    """The cars as MuJoCo meets them. A car is named by its row in the set that `swept` gives."""

    def __init__(self, agents: AgentParts, bodies: Bodies) -> None:
        self._agents, self._bodies = agents, bodies
        # MuJoCo's bodies are all in the first world.
        rows = agents.cars[agents.members["world"][agents.cars] == 0]
        self._paths: Table = np.zeros(len(rows), _PATH)
        self._paths["row"], self._leaves = rows, leaves_in_order(len(rows))

    def note_poses(self) -> None:
        if len(self._paths):
            _note_poses(self._paths, self._bodies)

    def swept(self, dt: float, seconds: float) -> ShapeSet | None:
        """Boxes around the cars' paths in the last `seconds`, after a step of `dt`, if any."""
        if not len(self._paths):
            return None
        table = np.empty(len(self._paths), SHAPE)
        _sweep(self._paths, self._agents.hulls, self._bodies, dt, seconds, table)
        return ShapeSet(table, self._leaves)

    def rows(self, cars: Indices) -> Indices:
        """Theirs in the body table."""
        return self._paths["row"][cars]

    def speeds(self) -> Floats:
        """Each car's, in the step that `swept` has last seen."""
        speeds: Floats = np.sqrt(np.square(self._paths["vel_w"]).sum(axis=1))
        return speeds

    def parts(self, cars: Indices, seconds_ago: float) -> tuple[Table, Floats]:
        """The shapes of these cars, and the motion of each. One that has diverged has none."""
        agents = self._agents
        return _parts(self._paths, cars, agents.hulls, agents.pool.table, self._bodies, seconds_ago)


@kernel
def _note_poses(paths: Table, bodies: Bodies) -> None:
    for path in paths:
        store(path.pos_w, vector(bodies[path.row].base_pos_w))
        store(path.quat_w, quaternion(bodies[path.row].base_quat_w))


@kernel
def _sweep(
    paths: Table, hulls: Table, bodies: Bodies, dt: float, seconds: float, boxes: Table
) -> None:
    for k in range(len(paths)):
        path, body, hull = paths[k], bodies[paths[k].row], hulls[paths[k].row]
        velocity = spin = (0.0, 0.0, 0.0)
        if dt:
            turned = product(quaternion(body.base_quat_w), conjugate(quaternion(path.quat_w)))
            velocity = times(1 / dt, minus(vector(body.base_pos_w), vector(path.pos_w)))
            spin = times(1 / dt, rotation_vector(turned))
        store(path.vel_w, velocity)
        store(path.spin_w, spin)
        _, centre, axes, half = placed(hull, body)
        x, y, z = vectors.into(axes, times(seconds / 2, velocity))
        swing = length(spin) * seconds * (length(vector(hull.pos)) + length(half))
        half = plus(half, (abs(x) + swing, abs(y) + swing, abs(z) + swing))
        put_solid(boxes[k], Solid(BOX, moved(centre, -seconds / 2, velocity), axes, half))


@kernel
def _parts(
    paths: Table, cars: Indices, hulls: Table, parts: Table, bodies: Bodies, seconds_ago: float
) -> tuple[Table, Floats]:
    most = 0
    for car in cars:
        most += hulls[paths[car].row].end - hulls[paths[car].row].first
    shapes, motions, count = np.empty(most, SHAPE), np.empty((most, 3, 3)), 0
    for car in cars:
        path, body, hull = paths[car], bodies[paths[car].row], hulls[paths[car].row]
        base, velocity, spin = vector(body.base_pos_w), vector(path.vel_w), vector(path.spin_w)
        back = axes_from(quaternion_of(times(-seconds_ago, spin)))
        for index in range(hull.first, hull.first if body.diverged else hull.end):
            kind, centre, (x, y, z), half = placed(parts[index], body)
            arm = out_of(back, minus(centre, base))
            centre = plus(moved(base, -seconds_ago, velocity), arm)
            axes = (out_of(back, x), out_of(back, y), out_of(back, z))
            put_solid(shapes[count], Solid(kind, centre, axes, half))
            shapes[count].entity = path.row
            store(motions[count, CENTRE], centre)
            store(motions[count, VELOCITY], plus(velocity, vectors.cross(spin, arm)))
            store(motions[count, SPIN], spin)
            count += 1
    return shapes[:count], motions[:count]
