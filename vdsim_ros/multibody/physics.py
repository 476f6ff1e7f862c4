"""Takes MuJoCo's steps among the world's shapes and the cars, and notes what the robots touch."""

import logging
from collections.abc import Callable
from functools import cached_property
from math import ceil
from typing import Any

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Bodies, Counts, Floats, Indices, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.tables import copy_views
from vdsim_ros.multibody.collision_proxies import CollisionProxies, FreeBoxes
from vdsim_ros.multibody.impacts import apply_impact_law
from vdsim_ros.multibody.mesh_contacts import MeshContacts
from vdsim_ros.multibody.model import SOLID, STEP_S
from vdsim_ros.multibody.moving_cars import VELOCITY, MovingCars
from vdsim_ros.multibody.robots import RUNAWAY_M_S
from vdsim_ros.world.contacts import ContactPoint
from vdsim_ros.world.geometry.shapes import MESH, NOBODY, ShapeSet, leaves_in_order
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

# The first contact of each pair, by the other's kind, the robot's row and the other's entity.
_Found = dict[tuple[str, int, int], ContactPoint]
# The kind of some shapes, their set, and the rows that are in reach.
_Nearby = tuple[str, ShapeSet, Indices]

# Shapes in reach are searched for anew after so many steps, or when a body has gained this speed.
_STEPS_PER_SEARCH, _SPARE_SPEED = 10, 1.0
# Up to this, a body sinks no more than about 2 cm into MuJoCo's springs.
_FAST_M_S = 3.0
# How far a body or a car may get in one substep.
_SUBSTEP_M = 0.01
# Each proxy costs time, in use or not. A model that has had far too many for this long shrinks.
_FEWEST_PROXIES, _SPARE_PROXIES, _REVIEW_STEPS = 8, 100, 1000
_OUT_OF_MEMORY = slice(
    int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL) + 1
)
# What is written into a model while it runs, but for the boxes' sizes and masses.
_SETTINGS = ("geom_friction", "geom_surfacevel", "geom_contype", "geom_conaffinity")
_BODY_SETTINGS = ("body_contype", "body_conaffinity")


class Physics:
    """`model` and `data` are replaced in a step that needs another number of proxies or bytes.

    Their size has no bearing on the results, so a snapshot need not keep it.
    """

    def __init__(self, build: Callable[[int, int], Any], world: World, bodies: Bodies) -> None:
        """`build` makes the model, from a number of proxies and of bytes, or -1 for the usual."""
        # MuJoCo would otherwise write its warnings to a file in the working directory.
        mujoco.set_mju_user_warning(_log_warning)
        self._build = build
        self.follow(world, bodies)
        self._adopt(build(_FEWEST_PROXIES, -1))
        # The robot that each geom is a part of. The proxies are not listed.
        self.row_of_geom: Counts = np.full(self._proxies.first, NOBODY, np.int32)
        # Called with the new model and data, by whoever holds views of the old.
        self.on_rebuild: Callable[[Any, Any], None] | None = None
        self._nearby: list[_Nearby] = []
        # A set, its rows that are meshes in reach, and the geoms of their proxies.
        self._meshes_in_reach: list[tuple[ShapeSet, Indices, Indices]] = []
        self._most_used = self._steps_since_review = 0

    def follow(self, world: World, bodies: Bodies) -> None:
        """Takes up the cars that there are now. That needs no other model."""
        self._world, self._bodies = world, bodies
        self.cars = MovingCars(world.agents, bodies)

    def advance(self, steps: int, dt: float = 0.0, lag: float = 0.0) -> list[ContactPoint]:
        """Takes steps that end `lag` before the cars' step of `dt` did; with none, the cars stand.

        Returns the robots' contacts, with the speeds that the body table has from before the steps.
        """
        found: _Found = {}
        self._review_size(steps)
        cars = self.cars.swept(dt, steps * STEP_S + lag)
        while steps:
            before, so_far = [values.copy() for values in self.state], dict(found)
            try:
                taken = self._step_batch(steps, cars, lag, so_far)
            except mujoco.FatalError as error:
                if not _is_out_of_memory(str(error)):
                    raise
                taken = 0
            if taken and not any(self._overflows.tolist()):
                steps, found = steps - taken, so_far
            else:
                copy_views(self.state, before)
                self._rebuild(self._proxies.capacity, 4 * self.model.narena)
        return list(found.values())

    def overlaps(self, shapes_only: ShapeSet | None = None) -> list[ContactPoint]:
        """The robots' contacts where they stand: with all the world, or else with these obstacles.

        They are found in batches, so that the model is kept.
        """
        found: _Found = {}
        self._boxes.update_speeds()
        near = self._boxes.in_reach(self.cars.swept(0.0, 0.0), 0.0, 0.0)
        nearby, most = self._in_reach(0.0, 0.0), self._proxies.capacity
        if shapes_only:
            nearby = [("obstacle", shapes_only, self._boxes.in_reach(shapes_only, 0.0, 0.0))]
        elif len(near):
            nearby.append(_car_parts(self.cars.parts(near, 0.0)[0]))
        batches = [
            [(kind, shapes, rows[start : start + most])]
            for kind, shapes, rows in nearby
            for start in range(0, len(rows), most)
        ]
        for batch in batches or [[]]:
            self._assign_proxies(batch)
            mujoco.mj_kinematics(self.model, self.data)
            mujoco.mj_collision(self.model, self.data)
            self._add_contacts()
            self._note_contacts(found)
        return list(found.values())

    def _step_batch(self, most: int, cars: ShapeSet | None, lag: float, found: _Found) -> int:
        """Takes at least one step with the shapes that are now in reach, and returns how many."""
        count = min(most, _STEPS_PER_SEARCH)
        fastest = self._boxes.update_speeds()
        near = self._boxes.in_reach(cars, _SPARE_SPEED + 2 * fastest, count * STEP_S)
        if len(near) or fastest > _FAST_M_S:
            self._step_impacts(fastest, near, most * STEP_S + lag, found)
            return 1
        self._assign_proxies(self._in_reach(_SPARE_SPEED, count * STEP_S))
        for taken in range(1, count + 1):
            if self._meshes_in_reach:
                self._begin_step()
                mujoco.mj_step2(self.model, self.data)
            else:
                mujoco.mj_step(self.model, self.data)
            self._note_contacts(found)
            if taken < count and self._boxes.any_has_sped_up(_SPARE_SPEED):
                return taken
        return count

    def _step_impacts(
        self, fastest: float, cars: Indices, seconds_ago: float, found: _Found
    ) -> None:
        """Takes one step, in substeps so short that nothing gets far into anything unnoticed."""
        parts, motions = self.cars.parts(cars, seconds_ago)
        car_speed = float(np.linalg.norm(motions[:, VELOCITY], axis=1).max(initial=0.0))
        closing = fastest + min(car_speed, RUNAWAY_M_S)
        # Nothing leaves an impact at more than twice the closing speed.
        fixed = self._in_reach(_SPARE_SPEED + 2 * closing, STEP_S)
        self._assign_proxies([*fixed, _car_parts(parts)])
        start = sum(len(rows) for _, _, rows in fixed)
        count = max(ceil(closing * STEP_S / _SUBSTEP_M), 1)
        self.model.opt.timestep = dt = STEP_S / count
        for substep in range(count):
            if substep and len(parts):
                parts, motions = self.cars.parts(cars, seconds_ago - substep * dt)
                self._proxies.assign(parts, np.arange(len(parts)), start)
            self._begin_step()
            if any(self._overflows.tolist()):
                return
            apply_impact_law(self.model, self.data, self._proxies.first + start, motions, dt)
            mujoco.mj_step2(self.model, self.data)
            self._note_contacts(found)
        self.model.opt.timestep = STEP_S

    def _begin_step(self) -> None:
        """The first half of a step, with the contacts that MuJoCo does not find itself."""
        mujoco.mj_step1(self.model, self.data)
        if self._add_contacts():
            self._mesh_contacts.constrain()

    def _add_contacts(self) -> bool:
        """Returns whether there were any."""
        before = self.data.ncon
        for meshes in self._meshes_in_reach:
            if len(found := self._mesh_contacts.find(*meshes, SOLID)):
                self._mesh_contacts.add(found)
        return bool(self.data.ncon > before)

    @cached_property
    def _mesh_contacts(self) -> MeshContacts:
        return MeshContacts(self.model, self.data)

    def _in_reach(self, spare_speed: float, seconds: float) -> list[_Nearby]:
        sets = (("obstacle", self._world.obstacles.shapes), ("map", self._world.walls))
        return [
            (kind, shapes, rows)
            for kind, shapes in sets
            if len(rows := self._boxes.in_reach(shapes, spare_speed, seconds))
        ]

    def _assign_proxies(self, nearby: list[_Nearby]) -> None:
        count, start = sum(len(rows) for _, _, rows in nearby), 0
        if count > self._proxies.capacity:
            self._rebuild(count + count // 2, self.model.narena)
        self._meshes_in_reach = []
        for _, shapes, rows in nearby:
            self._proxies.assign(shapes.table, rows, start)
            if shapes.meshes and len(own := np.flatnonzero(shapes.table["kind"][rows] == MESH)):
                self._meshes_in_reach.append((shapes, rows[own], self._proxies.first + start + own))
            start += len(rows)
        self._proxies.use(count)
        self._nearby, self._most_used = nearby, max(self._most_used, count)

    def _review_size(self, steps: int) -> None:
        self._steps_since_review += steps
        if self._steps_since_review >= _REVIEW_STEPS:
            if self._proxies.capacity > 4 * self._most_used + _SPARE_PROXIES:
                self._rebuild(2 * self._most_used + _FEWEST_PROXIES, -1)
            self._most_used = self._steps_since_review = 0

    def _note_contacts(self, found: _Found) -> None:
        if not self.data.ncon:
            return
        contact = self.data.contact
        for index, row, other, sign in _robots_contacts(contact.geom, self.row_of_geom).tolist():
            kind, entity = self._entity_of(other)
            if (pair := (kind, row, entity)) not in found:
                point, depth = tuple(contact.pos[index].tolist()), abs(float(contact.dist[index]))
                normal = tuple((sign * contact.frame[index, :3]).tolist())
                found[pair] = ContactPoint.between(self._bodies, pair, point, normal, depth)

    def _entity_of(self, geom: int) -> tuple[str, int]:
        if (proxy := geom - self._proxies.first) < 0:
            row = int(self.row_of_geom[geom])
            return "cargo" if row == NOBODY else "agent", row
        for kind, shapes, rows in self._nearby:
            if proxy < len(rows):
                return kind, int(shapes.table["entity"][rows[proxy]])
            proxy -= len(rows)
        raise AssertionError("a proxy that is not in use meets nothing")

    def _adopt(self, model: Any) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.state: list[Floats] = [self.data.qpos, self.data.qvel, self.data.qacc_warmstart]
        vars(self).pop("_mesh_contacts", None)
        self._overflows = self.data.warning.number[_OUT_OF_MEMORY]
        self._boxes, self._proxies = FreeBoxes(model, self.data), CollisionProxies(model, self.data)

    def _rebuild(self, proxies: int, memory: int) -> None:
        model, data, state = self.model, self.data, self.state
        self._adopt(self._build(proxies, memory))
        if self.on_rebuild:
            self.on_rebuild(self.model, self.data)
        copy_views(self.state, state)
        geoms, bodies = self._proxies.first, model.nbody - model.nmocap
        for names, count in ((_SETTINGS, geoms), (_BODY_SETTINGS, bodies)):
            for name in names:
                getattr(self.model, name)[:count] = getattr(model, name)[:count]
        self.data.xfrc_applied[:bodies] = data.xfrc_applied[:bodies]
        self._boxes.update_speeds()


def _car_parts(parts: Table) -> _Nearby:
    return "agent", ShapeSet(parts, leaves_in_order(len(parts))), np.arange(len(parts))


def _is_out_of_memory(message: str) -> bool:
    return "arena" in message or "stack overflow" in message


def _log_warning(message: str) -> None:
    """A step that runs out of memory is taken again with more."""
    if not _is_out_of_memory(message):
        log.warning("MuJoCo: %s", message)


@kernel
def _robots_contacts(geoms: Counts, row_of_geom: Counts) -> Indices:
    """The robots' contacts, but for those with the floor and with their own cargo.

    Each has its index, the robot's row, the other geom, and the sign that turns MuJoCo's normal,
    which leads from the first geom to the second, towards the robot.
    """
    found, count = np.empty((len(geoms), 4), np.int64), 0
    for k in range(len(geoms)):
        if k and geoms[k, 0] == geoms[k - 1, 0] and geoms[k, 1] == geoms[k - 1, 1]:
            continue
        low, high = min(geoms[k, 0], geoms[k, 1]), max(geoms[k, 0], geoms[k, 1])
        of_low, of_high = row_of_geom[low], row_of_geom[high] if high < len(row_of_geom) else NOBODY
        if low > 0 and of_low != of_high:
            row, other = (of_low, high) if of_high == NOBODY else (of_high, low)
            found[count, 0], found[count, 1], found[count, 2] = k, row, other
            found[count, 3] = 1 if other == geoms[k, 0] else -1
            count += 1
    return found[:count]
