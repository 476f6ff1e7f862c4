"""A factory's boxes and belts in MuJoCo, and what each box lies on.

The model has a fixed pool of boxes. One takes a product's size and mass when it enters the hall,
and waits under the floor when it has left.
"""

from collections.abc import Mapping
from math import cos, sin
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Bodies, Body, Counts, Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, quaternion_from
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import axes_of, into, length, minus, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.core.tables import copy_views
from vdsim_ros.multibody.materials import CARGO_BITS, SOLID
from vdsim_ros.multibody.model import box_count, fit_boxes
from vdsim_ros.multibody.robots import RUNAWAY_M_S, free_joint_quaternion
from vdsim_ros.scene.factory.keys import Factory, Product
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.geometry.shapes import BOX, NOBODY, SHAPE, Solid, put_solid, reach_along_frame

# `surface` is the row of what it lies on, or -1; `along` is from that one's rear end.
BOX_STATE = np.dtype(
    [(name, "i8") for name in ("in_use", "is_held", "product", "surface")]
    + [(name, "f8") for name in ("along", "speed")]
)
BELT = record_of_floats(speed=1, wanted=1)
# `pos` is the middle of its top. A deck follows its robot's `row` in the body table.
_SURFACE = np.dtype([("row", "i8"), ("pos", "f8", 3), ("yaw", "f8"), ("half_size", "f8", 2)])
# Far less than any cargo's friction bears.
BELT_ACCEL = 1.0
_LYING_M = 0.05
_STORED_Z = -1000.0


class Boxes:
    """`shapes` has each box in the world. `surface_names` are of belts, buffers and robots."""

    def __init__(self, factory: Factory, floor_z: float, model: Any, data: Any) -> None:
        self._factory, self._floor_z, self._products = factory, floor_z, factory.keys.products
        count, belts = box_count(factory), factory.keys.conveyors
        self.table: Table = np.zeros(count, BOX_STATE)
        self.belts: Table = np.zeros(len(belts), BELT)
        self.shapes: Table = np.zeros(count, SHAPE)
        self.shapes["kind"] = BOX
        self.attach(model, data)
        for index in range(count):
            self.store(index)

    def follow(self, robots: Mapping[int, Agent], model: Any, data: Any) -> None:
        """Moves, as they are, into the model of these robots."""
        before = [table.copy() for table in self.tables()]
        self.surface_names, self._surfaces = _surfaces(self._factory, robots, self._floor_z)
        self.attach(model, data)
        copy_views(self.tables(), before)

    def load_of(self, robot: Agent, body: Body) -> dict[int, Floats]:
        """The pose of each box that lies on a robot, in the frame of its deck."""
        is_on_deck = self.table["surface"] == self.surface_names.index(robot.name)
        into_deck = np.linalg.inv(_deck(robot, body))
        lying = np.flatnonzero(is_on_deck & (self.table["is_held"] == 0)).tolist()
        return {box: into_deck @ self.pose(box) for box in lying}

    def put_load(self, robot: Agent, body: Body, load: dict[int, Floats]) -> None:
        """Puts boxes on a robot's deck where that is now, and as fast."""
        vx, vy, vz = (body["base_rot_w"] @ body["base_vel_b"]).tolist()
        for box, pose in load.items():
            self.bring(box, self.product(box), _deck(robot, body) @ pose, (vx, vy, vz))

    def attach(self, model: Any, data: Any) -> None:
        """Takes views of a new model and its data."""
        count, belts = len(self.table), len(self.belts)
        self._model, self._fitted = model, [-1] * count
        geom = body = place = dof = belt = 0
        if count:
            joint, geom = model.joint("box0"), model.geom("box0").id
            body, place, dof = joint.bodyid[0], joint.qposadr[0], joint.dofadr[0]
        if belts:
            belt = model.geom("belt0").id
        self.geoms, bodies = slice(geom, geom + count), slice(body, body + count)
        self._qpos = data.qpos[place : place + 7 * count].reshape(-1, 7)
        self._qvel = data.qvel[dof : dof + 6 * count].reshape(-1, 6)
        self._warm_start = data.qacc_warmstart[dof : dof + 6 * count]
        self._types = (model.geom_contype[self.geoms], model.body_contype[bodies])
        self._affinities = (model.geom_conaffinity[self.geoms], model.body_conaffinity[bodies])
        self._belt_velocities = model.geom_surfacevel[belt : belt + belts]
        self.fit_model()

    def tables(self) -> list[NDArray[Any]]:
        """The arrays that a step changes. They have the same shapes whatever agents there are."""
        own = [self.table, self.belts, self.shapes, self._qpos, self._qvel, self._warm_start]
        return [*own, *self._types, *self._affinities]

    def product(self, index: int) -> Product:
        return self._products[int(self.table["product"][index])]

    def fit_model(self) -> None:
        """Gives the model's boxes the sizes and masses of the products in the table."""
        wanted = self.table["product"].tolist()
        if changed := [k for k, own in enumerate(wanted) if own != self._fitted[k]]:
            fit_boxes(self._model, {k: self.product(k) for k in changed})
            self._fitted = wanted

    def pose(self, index: int) -> Floats:
        pose, shape = np.eye(4), self.shapes[index]
        pose[:3, :3], pose[:3, 3] = shape["rot"], shape["pos"]
        return pose

    def bring(self, index: int, product: Product, pose_w: Floats, velocity_w: Vector) -> None:
        """Puts a box into the hall, as this product."""
        self.table[index] = (True, False, self._products.index(product), NOBODY, 0.0, 0.0)
        self.shapes["half_size"][index] = np.divide(product.size, 2)
        self.shapes["color"][index] = product.color
        self.fit_model()
        self._put(index, pose_w)
        self._qvel[index] = (*velocity_w, 0.0, 0.0, 0.0)
        self._switch(index, is_solid=True)

    def store(self, index: int) -> None:
        """Takes a box out of the hall."""
        self.table[index] = (False, False, self.table["product"][index], NOBODY, 0.0, 0.0)
        self._put(index, np.eye(4))
        self.shapes["pos"][index, 2] = self._qpos[index, 2] = self._floor_z + _STORED_Z
        self._switch(index, is_solid=False)

    def hold(self, index: int, *, is_held: bool) -> None:
        """Grips a box or lets it go, when it keeps the speed that it was given."""
        self.table["is_held"][index] = is_held
        self._switch(index, is_solid=not is_held)

    def carry(self, index: int, pose_w: Floats, dt: float) -> None:
        """Moves a held box, after each step."""
        shape = self.shapes[index]
        turn = shape["rot"].T @ pose_w[:3, :3]
        spin_b = (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2
        self._qvel[index] = np.concatenate([pose_w[:3, 3] - shape["pos"], spin_b]) / dt
        self._put(index, pose_w)

    def drive_belts(self, dt: float) -> None:
        _ramp_belts(self.belts, dt, self._belt_velocities)

    def read_out(self, bodies: Bodies, row_of_geom: Counts) -> bool:
        """Reads the boxes' poses; False if one ran away. One on a deck is a part of that robot."""
        motion, carriers = (self._qpos, self._qvel), row_of_geom[self.geoms]
        return _read_out(self.table, self.shapes, self._surfaces, bodies, *motion, carriers)

    def _put(self, index: int, pose_w: Floats) -> None:
        self._qpos[index] = (*pose_w[:3, 3], *_quaternion(pose_w))
        self.shapes["pos"][index], self.shapes["rot"][index] = pose_w[:3, 3], pose_w[:3, :3]

    def _switch(self, index: int, *, is_solid: bool) -> None:
        for types, affinities in zip(self._types, self._affinities, strict=True):
            types[index], affinities[index] = CARGO_BITS * is_solid, SOLID * is_solid


def _deck(robot: Agent, body: Body) -> Floats:
    pose = np.eye(4)
    pose[:3, :3] = body["base_rot_w"]
    pose[:3, 3] = body["base_pos_w"] + body["base_rot_w"][:, 2] * robot.model.size[2]
    return pose


def _surfaces(
    factory: Factory, robots: Mapping[int, Agent], floor_z: float
) -> tuple[list[str], Table]:
    rows: dict[str, tuple[Any, ...]] = {}
    for belt in factory.keys.conveyors:
        middle = (*belt.point(belt.length / 2), floor_z + belt.height)
        rows[belt.id] = (NOBODY, middle, belt.yaw, (belt.length / 2, belt.width / 2))
    for buffer in factory.keys.buffers:
        half_size = np.multiply(buffer.slots, factory.slot_m) / 2
        rows[buffer.id] = (NOBODY, (*buffer.pos, floor_z + buffer.height), buffer.yaw, half_size)
    for row, agent in robots.items():
        length, width, height = agent.model.size
        rows[agent.name] = (row, (0, 0, floor_z + height), 0.0, (length / 2, width / 2))
    return list(rows), np.array(list(rows.values()), _SURFACE)


@kernel
def _quaternion(pose: Floats) -> tuple[float, float, float, float]:
    """A pose's quaternion in MuJoCo's order, with w first."""
    x, y, z, w = quaternion_from(axes_of(pose))
    return w, x, y, z


@kernel
def _ramp_belts(belts: Table, dt: float, velocities: Floats) -> None:
    for k in range(len(belts)):
        belt = belts[k]
        belt.speed += clamp(belt.wanted - belt.speed, -BELT_ACCEL * dt, BELT_ACCEL * dt)
        velocities[k, 0] = belt.speed


@kernel
def _read_out(
    boxes: Table,
    shapes: Table,
    surfaces: Table,
    bodies: Bodies,
    qpos: Floats,
    qvel: Floats,
    carriers: Counts,
) -> bool:
    for surface in surfaces:
        if surface.row != NOBODY:
            body = bodies[surface.row]
            surface.pos[0], surface.pos[1], _ = vector(body.base_pos_w)
            surface.yaw = body.yaw
    for k in range(len(boxes)):
        box, shape = boxes[k], shapes[k]
        box.surface = carriers[k] = shape.owner = NOBODY
        if not box.in_use:
            qpos[k, 2], qvel[k] = shape.pos[2], 0.0
            continue
        box.speed = length(vector(qvel[k]))
        if not box.speed < RUNAWAY_M_S:
            return False
        if not box.is_held:
            axes = axes_from(free_joint_quaternion(qpos[k], 0))
            put_solid(shape, Solid(BOX, vector(qpos[k]), axes, vector(shape.half_size)))
        box.surface, box.along = _lying_on(shape, surfaces)
        if box.surface != NOBODY:
            carriers[k] = shape.owner = surfaces[box.surface].row
    return True


@inlined
def _lying_on(box: Record, surfaces: Table) -> tuple[int, float]:
    """The surface under a box, and how far along it. Ends overlap, to leave no gap in a line."""
    half_height = reach_along_frame(axes_of(box.rot), vector(box.half_size))[2]
    for index in range(len(surfaces)):
        surface = surfaces[index]
        c, s = cos(surface.yaw), sin(surface.yaw)
        level = ((c, s, 0.0), (-s, c, 0.0), (0.0, 0.0, 1.0))
        x, y, z = into(level, minus(vector(box.pos), vector(surface.pos)))
        is_over = abs(x) <= surface.half_size[0] + _LYING_M and abs(y) <= surface.half_size[1]
        if is_over and abs(z - half_height) <= _LYING_M:
            return index, x + surface.half_size[0]
    return NOBODY, 0.0
