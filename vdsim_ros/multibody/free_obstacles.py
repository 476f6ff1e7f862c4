"""Which free obstacles are awake, and their way between MuJoCo and the world.

One that sleeps is not in MuJoCo's model, so it costs nothing and cannot creep. It wakes when
anything that moves comes near, or when an obstacle next to it is changed. Its neighbours wake with
it, and they fall asleep together.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats, Indices, Table, record_of_floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.quaternions import axes_from
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.math.vectors import out_of, store, vector
from vdsim_ros.multibody.collision_proxies import rows_within
from vdsim_ros.multibody.obstacle_bodies import ObstacleBody
from vdsim_ros.multibody.robots import RUNAWAY_M_S, free_joint_quaternion
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry.obstacles import Obstacles, ObstacleShapes
from vdsim_ros.world.geometry.rigid_motion import MOTION
from vdsim_ros.world.geometry.shapes import solid_of

# MuJoCo's state of a free joint, and its `qpos` at the last review.
_JOINT = record_of_floats(qpos=7, qvel=6, warm_start=6, reviewed=7)
# More than the reach of a body that stands still, or its neighbours would wake it again at once.
_NEIGHBOUR_M = 0.05
# A body rests if it has moved less than this between two reviews, in metres and radians.
_REVIEW_STEPS, _RESTING_SHIFT, _RESTING_SPEED = 50, 1e-4, 2e-3


class SavedObstacles(NamedTuple):
    """The awake ones with their joints, the obstacles as last seen, and the steps to a review."""

    awake: dict[str, ObstacleBody]
    joints: Table
    seen: ObstacleShapes | None
    steps: int


class FreeObstacles:
    """`awake` has the bodies that the model needs. It must be attached anew while `is_detached`."""

    def __init__(self, obstacles: Obstacles) -> None:
        self._obstacles = obstacles
        self.restore(SavedObstacles({}, np.zeros(0, _JOINT), None, 0))

    def save(self) -> SavedObstacles:
        self._read_joints()
        return SavedObstacles(dict(self.awake), self._joints.copy(), self._seen, self._steps)

    def restore(self, saved: SavedObstacles) -> None:
        self.awake, self._joints = dict(saved.awake), saved.joints.copy()
        self._seen, self._steps = saved.seen, saved.steps
        self._views: dict[str, Floats] = {}
        self.is_detached = True
        self._index()

    def fingerprint(self) -> bytes:
        free = (o for o in self._obstacles.by_id.values() if o.mass)
        return np.array([(o.pos, o.rpy, o.velocity, o.angular_velocity) for o in free]).tobytes()

    def attach(self, model: Any, data: Any) -> None:
        """Moves into a model that has the bodies of `awake`."""
        self.detach()
        if count := len(self.awake):
            joint = model.joint("obstacle0")
            place, dof = joint.qposadr[0], joint.dofadr[0]
            self._views = {
                "qpos": data.qpos[place : place + 7 * count].reshape(-1, 7),
                "qvel": data.qvel[dof : dof + 6 * count].reshape(-1, 6),
                "warm_start": data.qacc_warmstart[dof : dof + 6 * count].reshape(-1, 6),
            }
        for name, view in self._views.items():
            view[:] = self._joints[name]
        self.is_detached = False

    def follow_changes(self) -> None:
        """Wakes what has been added or put elsewhere, and all around its old and its new place."""
        before, now = self._seen, self._obstacles.shapes
        if before and before.edition is now.edition:
            return
        self._seen = now
        if not (self.awake or now.has_free):
            self.has_any = False
            return
        old = {o.id: o for o in before.everything} if before else {}
        new = self._obstacles.by_id
        changed = {name for name in old.keys() | new.keys() if old.get(name) is not new.get(name)}
        self._keep([name not in changed for name in self.awake])
        for shapes in filter(None, (before, now) if self.has_any else ()):
            is_changed = np.array([o.id in changed for o in shapes.obstacles], bool)
            self.wake(self.near(shapes.table[is_changed]))

    def near(self, solids: Table) -> Indices:
        """The rows of the obstacles' shapes that are next to these."""
        return _rows_near(solids, *self._obstacles.shapes.tree)

    def wake(self, rows: Indices) -> None:
        """Wakes those that sleep of these rows of the obstacles' shapes, and their neighbours."""
        if not self._is_asleep[rows].any():
            return
        self.detach()
        woken = self._spread(rows, self._is_asleep)
        joints = np.zeros(len(woken), _JOINT)
        for joint, obstacle in zip(joints, woken.values(), strict=True):
            self.awake[obstacle.id] = ObstacleBody.of(obstacle)
            _put_joint(joint, obstacle)
        self._joints = np.concatenate([self._joints, joints])
        self._index()

    def without_awake(self, rows: Indices) -> Indices:
        """Those of these rows of the obstacles' shapes that need a proxy."""
        return rows[~self._is_awake[rows]] if self.awake else rows

    def entity_of(self, body: int) -> int:
        """That of one of the awake."""
        return self._obstacles.shapes.placed[list(self.awake)[body]].entity

    def read_out(self) -> str | None:
        """Moves the world's obstacles. Returns the id of one that has run away, if any."""
        if self.awake:
            motions = np.empty(len(self.awake), MOTION)
            if (index := _read_motions(self._views["qpos"], self._views["qvel"], motions)) >= 0:
                return list(self.awake)[index]
            self._move(self.awake, motions)
        return None

    def is_review_due(self, steps: int) -> bool:
        """Counts MuJoCo's steps."""
        self._steps = self._steps + steps if self.awake else 0
        return self._steps >= _REVIEW_STEPS

    def review(self, disturbed: Indices) -> None:
        """Lets those sleep that rest, unless they are next to these rows or to one that moves."""
        self._read_joints()
        joints, shapes, self._steps = self._joints, self._obstacles.shapes, 0
        rests = np.abs(joints["qpos"] - joints["reviewed"]).max(axis=1) < _RESTING_SHIFT
        rests &= np.abs(joints["qvel"]).max(axis=1) < _RESTING_SPEED
        joints["reviewed"] = joints["qpos"]
        if not rests.any():
            return
        moving = {name for name, is_still in zip(self.awake, rests, strict=True) if not is_still}
        rows = np.flatnonzero([obstacle.id in moving for obstacle in shapes.obstacles])
        kept = self._spread(np.concatenate([rows, disturbed]), self._is_awake)
        if len(kept) < len(self.awake):
            stays, motions = (
                np.array([n in kept for n in self.awake]),
                np.empty(len(joints), MOTION),
            )
            _read_motions(joints["qpos"].copy(), np.zeros((len(joints), 6)), motions)
            self._move([name for name in self.awake if name not in kept], motions[~stays])
            self._keep(stays.tolist())

    def _move(self, names: Iterable[str], motions: Table) -> None:
        self._obstacles.move(list(names), motions)
        self._seen = self._obstacles.shapes

    def _spread(self, rows: Indices, among: Any) -> dict[str, Obstacle]:
        """The obstacles of these rows, and in turn their neighbours, within a mask of the rows."""
        shapes, left = self._obstacles.shapes, among.copy()
        entities = shapes.table["entity"]
        while len(rows := rows[left[rows]]):
            is_new = np.isin(entities, entities[rows])
            left &= ~is_new
            rows = self.near(shapes.table[is_new])
        found = map(shapes.obstacles.__getitem__, np.flatnonzero(among & ~left).tolist())
        return {obstacle.id: obstacle for obstacle in found}

    def _keep(self, stays: list[bool]) -> None:
        if not all(stays):
            self.detach()
            pairs = zip(self.awake.items(), stays, strict=True)
            self.awake, self._joints = dict(p for p, keep in pairs if keep), self._joints[stays]
        self._index()

    def _index(self) -> None:
        self.has_any = bool(self._seen and self._seen.has_free)
        owners = self._seen.obstacles if self._seen and self.has_any else ()
        self._is_awake = np.array([obstacle.id in self.awake for obstacle in owners], bool)
        self._is_asleep = np.array([bool(o.mass) for o in owners], bool) & ~self._is_awake

    def _read_joints(self) -> None:
        for name, view in self._views.items():
            self._joints[name] = view

    def detach(self) -> None:
        """Leaves the model, which no longer fits."""
        self._read_joints()
        self._views, self.is_detached = {}, True


def _put_joint(joint: Any, obstacle: Obstacle) -> None:
    x, y, z, w = quaternion_from_rpy(obstacle.rpy)
    joint["qpos"], joint["reviewed"] = (*obstacle.pos, w, x, y, z), np.inf
    joint["qvel"] = (*obstacle.velocity, *(obstacle.angular_velocity @ euler2mat(*obstacle.rpy)))


@kernel
def _read_motions(qpos: Floats, qvel: Floats, motions: Table) -> int:
    """Returns the index of one that has run away, or -1."""
    for k in range(len(motions)):
        if not abs(qvel[k, 0]) + abs(qvel[k, 1]) + abs(qvel[k, 2]) < RUNAWAY_M_S:
            return k
        quat = free_joint_quaternion(qpos[k], 0)
        store(motions[k].pos, vector(qpos[k]))
        store(motions[k].quat, quat)
        store(motions[k].velocity, vector(qvel[k]))
        store(motions[k].angular_velocity, out_of(axes_from(quat), vector(qvel[k, 3:])))
    return -1


@kernel
def _rows_near(solids: Table, shapes: Table, leaves: Indices, bounds: Floats) -> Indices:
    rows = []
    for solid in solids:
        rows.extend(rows_within(_NEIGHBOUR_M, solid_of(solid), shapes, leaves, bounds))
    return np.array(rows, np.int64)
