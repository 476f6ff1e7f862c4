"""Takes MuJoCo's steps among the world's shapes and the cars, and notes what the agents touch."""

import logging
from collections.abc import Callable
from functools import cached_property
from math import ceil, inf
from typing import Any

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Bodies, Counts, Floats, Indices, Table
from vdsim_ros.core.tables import copy_views
from vdsim_ros.multibody.car_reactions import TOLERANCE_WITH_CARS, CarReactions, SolidCars
from vdsim_ros.multibody.collision_proxies import CollisionProxies, FreeGeoms
from vdsim_ros.multibody.contact_log import ContactLog
from vdsim_ros.multibody.floor import Floor
from vdsim_ros.multibody.free_obstacles import FreeObstacles
from vdsim_ros.multibody.impacts import apply_impact_law
from vdsim_ros.multibody.materials import CARGO_BITS, SOLID, STEP_S
from vdsim_ros.multibody.mesh_contacts import MeshContacts, constrain
from vdsim_ros.multibody.model import TOLERANCE, Extras
from vdsim_ros.multibody.moving_cars import VELOCITY, MovingCars
from vdsim_ros.multibody.obstacle_bodies import THINNEST_M
from vdsim_ros.multibody.robots import RUNAWAY_M_S
from vdsim_ros.world.contacts import ContactPoint
from vdsim_ros.world.geometry.obstacles import ObstacleShapes
from vdsim_ros.world.geometry.shapes import MESH, NOBODY, ShapeSet, leaves_in_order
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

# The kind of some shapes, their set, and the rows that are in reach.
_Nearby = tuple[str, ShapeSet, Indices]

# Shapes in reach are searched for anew after so many steps, or when a body has gained this speed.
_STEPS_PER_SEARCH, _SPARE_SPEED = 10, 1.0
# Up to this, a body sinks no more than about 2 cm into MuJoCo's springs.
_FAST_M_S = 3.0
# How far a body or a car may get in one substep. A thin obstacle shortens it.
_SUBSTEP_M = 0.01
# A slower car wakes nothing.
_PARKED_M_S = 1e-3
_NO_CARS = np.iinfo(np.int32).max
_NONE: Indices = np.zeros(0, np.int64)
# Each proxy costs time, in use or not. A model that has had far too many for this long shrinks.
_FEWEST_PROXIES, _SPARE_PROXIES, _REVIEW_STEPS = 8, 100, 1000
_OUT_OF_MEMORY = slice(
    int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL) + 1
)
# What is written into a model while it runs, but for the boxes' sizes and masses.
_SETTINGS = ("geom_friction", "geom_surfacevel", "geom_contype", "geom_conaffinity")
_BODY_SETTINGS = ("body_contype", "body_conaffinity")


class Physics:
    """`model` and `data` are replaced in a step that needs other extras.

    The numbers of proxies and bytes have no bearing on the results, so no snapshot keeps them.
    """

    def __init__(
        self, build: Callable[[Extras], Any], world: World, bodies: Bodies, free: FreeObstacles
    ) -> None:
        # MuJoCo would otherwise write its warnings to a file in the working directory.
        mujoco.set_mju_user_warning(_log_warning)
        self._build, self._free, self._reactions = build, free, CarReactions()
        self.follow(world, bodies)
        # The most solid cars that have been in reach at once.
        self.car_bodies = 0
        extras = Extras((), 0, _FEWEST_PROXIES, -1)
        model = build(extras)
        # How many positions, speeds and bodies are not the extras'.
        self._own = (model.nq, model.nv, model.nbody - model.nmocap)
        # The robot that each geom is a part of. The extras are not listed.
        self.row_of_geom: Counts = np.full(model.ngeom - model.nmocap, NOBODY, np.int32)
        self._adopt(model, extras)
        free.detach()
        # Called with the new model and data, by whoever holds views of the old.
        self.on_rebuild: Callable[[Any, Any], None] | None = None
        self._nearby: list[_Nearby] = []
        # A set, its rows that are meshes in reach, and the geoms of their proxies.
        self._meshes_in_reach: list[tuple[ShapeSet, Indices, Indices]] = []
        self._most_used = self._steps_since_review = 0
        self._by_cars = _NONE  # the rows of the obstacles' shapes that moving cars are near
        self._is_floor_uneven = False

    def follow(self, world: World, bodies: Bodies) -> None:
        """Takes up the cars that there are now. That needs no other model."""
        self._world, self._bodies = world, bodies
        self.cars = MovingCars(world.agents, bodies)

    def advance(
        self, steps: int, dt: float = 0.0, lag: float = 0.0, solid: SolidCars | None = None
    ) -> list[ContactPoint]:
        """Takes steps that end `lag` before the cars' step of `dt` did; with none, the cars stand.

        The `solid` cars are pushed back. Returns the agents' contacts, with the speeds from
        before the steps.
        """
        log = ContactLog(self._world.obstacles.shapes, self._bodies, self._entity_of)
        self._review_size(steps)
        cars = self.cars.swept(dt, steps * STEP_S + lag)
        if self._free.has_any:
            self._by_cars = (
                self._free.near(cars.table[self.cars.speeds() > _PARKED_M_S]) if cars else _NONE
            )
            self._free.wake(self._by_cars)
        if not (self._own[0] or self._free.awake):
            return []
        while steps:
            fastest, near = self._prepare(min(steps, _STEPS_PER_SEARCH), cars, solid)
            before, so_far = [values.copy() for values in self._changing()], log.copy()
            try:
                if len(near) or fastest > _FAST_M_S or self._free.awake:
                    taken = self._step_impacts(fastest, near, steps * STEP_S + lag, so_far)
                else:
                    taken = self._step_batch(min(steps, _STEPS_PER_SEARCH), so_far)
            except mujoco.FatalError as error:
                if not _is_out_of_memory(str(error)):
                    raise
                taken = 0
            if taken and not any(self._overflows.tolist()):
                steps, log = steps - taken, so_far
            else:
                copy_views(self._changing(), before)
                self._rebuild(memory=4 * self.model.narena)
        if solid and len(self._reactions.table):
            self._reactions.hand_over(solid, lag)
        return log.points()

    def compile_mesh_contacts(self) -> None:
        """Calls their kernels with nothing to do, if the world has a mesh."""
        if (shapes := self._world.obstacles.shapes).meshes:
            self._mesh_contacts.add(self._mesh_contacts.find(shapes, _NONE, _NONE, SOLID))

    def disturbed_rows(self, contacts: list[ContactPoint]) -> Indices:
        """Those of the obstacles' shapes that a robot, cargo or a moving car is near.

        So are those of these contacts, since a parked car may be taken from under what it carries.
        """
        self._geoms.update_speeds()
        shapes, seconds = self._world.obstacles.shapes, _STEPS_PER_SEARCH * STEP_S
        rows = self._geoms.before(len(self.row_of_geom)).in_reach(shapes, 2 * _SPARE_SPEED, seconds)
        touched = [point.entity for point in contacts if point.kind == "obstacle"]
        on_cars = np.flatnonzero(np.isin(shapes.table["entity"], touched))
        return np.concatenate([rows, self._by_cars, on_cars])

    def overlaps(self, shapes_only: ObstacleShapes | None = None) -> list[ContactPoint]:
        """The robots' contacts where they stand: with all the world, or else with these obstacles.

        They are found in batches, so that the model is kept. Free obstacles count as fixed.
        """
        log = ContactLog(shapes_only or self._world.obstacles.shapes, self._bodies, self._entity_of)
        own = self._geoms.before(len(self.row_of_geom))
        own.update_speeds()
        self._is_floor_uneven = self._floor.is_uneven(self._world, 0.0)
        near = own.in_reach(self.cars.swept(0.0, 0.0), 0.0, 0.0)
        sets = [("obstacle", shapes_only)] if shapes_only else self._fixed_sets()
        nearby = [(kind, shapes, own.in_reach(shapes, 0.0, 0.0)) for kind, shapes in sets]
        if len(near) and not shapes_only:
            nearby.append(_car_parts(self.cars.parts(near, 0.0)[0]))
        most = self._proxies.capacity
        batches = [
            [(kind, shapes, rows[start : start + most])]
            for kind, shapes, rows in nearby
            for start in range(0, len(rows), most)
        ]
        free = slice(*self._free_geoms)
        self.model.geom_contype[free] = self.model.geom_conaffinity[free] = 0
        for batch in batches or [[]]:
            self._assign_proxies(batch)
            mujoco.mj_kinematics(self.model, self.data)
            mujoco.mj_collision(self.model, self.data)
            self._add_contacts()
            log.note(self.data, self.row_of_geom, _NO_CARS)
        self.model.geom_contype[free], self.model.geom_conaffinity[free] = CARGO_BITS, SOLID
        return log.points()

    def _prepare(
        self, steps: int, cars: ShapeSet | None, solid: SolidCars | None
    ) -> tuple[float, Indices]:
        """Brings into the model what these steps may move. Returns the top speed and near cars."""
        free, seconds = self._free, steps * STEP_S
        while True:
            if free.is_detached or self.car_bodies != self._extras.cars:
                self._fit_bodies()
            fastest = self._geoms.update_speeds()
            near = self._geoms.in_reach(cars, _SPARE_SPEED + 2 * fastest, seconds)
            if solid and len(near):
                self._reactions.admit(self.cars.rows(near), solid, self._bodies)
                self.car_bodies = max(self.car_bodies, len(self._reactions.table))
            if free.has_any:
                closing = fastest + (
                    min(self.cars.speeds()[near].max(), RUNAWAY_M_S) if len(near) else 0.0
                )
                spare, shapes = _SPARE_SPEED + 2 * closing / steps, self._world.obstacles.shapes
                free.wake(self._geoms.in_reach(shapes, spare, seconds))
            if not free.is_detached and self.car_bodies == self._extras.cars:
                self._is_floor_uneven = self._floor.is_uneven(self._world, seconds)
                return fastest, near

    def _step_batch(self, count: int, log: ContactLog) -> int:
        """Takes at least one step with the shapes that are now in reach, and returns how many."""
        self._assign_proxies(self._in_reach(_SPARE_SPEED, count * STEP_S))
        for taken in range(1, count + 1):
            if self._meshes_in_reach or self._is_floor_uneven:
                self._begin_step()
                mujoco.mj_step2(self.model, self.data)
            else:
                mujoco.mj_step(self.model, self.data)
            log.note(self.data, self.row_of_geom, _NO_CARS)
            if taken < count and self._geoms.any_has_sped_up(_SPARE_SPEED):
                return taken
        return count

    def _step_impacts(
        self, fastest: float, cars: Indices, seconds_ago: float, log: ContactLog
    ) -> int:
        """Takes one step, in substeps so short that nothing gets far into anything unnoticed."""
        parts, motions = self.cars.parts(cars, seconds_ago)
        closing = fastest
        if len(parts):
            closing += min(float(np.linalg.norm(motions[:, VELOCITY], axis=1).max()), RUNAWAY_M_S)
        # Nothing leaves an impact at more than twice the closing speed.
        fixed = self._in_reach(_SPARE_SPEED + 2 * closing, STEP_S)
        self._assign_proxies([*fixed, _car_parts(parts)] if len(parts) else fixed)
        start = sum(len(rows) for _, _, rows in fixed)
        first_part, do_cars_yield = self._proxies.first + start, len(self._reactions.table) > 0
        count = max(ceil(closing * STEP_S / self._substep_m), 1)
        self.model.opt.timestep = dt = STEP_S / count
        self.model.opt.tolerance = TOLERANCE_WITH_CARS if do_cars_yield else TOLERANCE
        for substep in range(count):
            if substep and len(parts):
                parts, motions = self.cars.parts(cars, seconds_ago - substep * dt)
            if do_cars_yield:
                bodies = self._reactions.place(parts, seconds_ago - substep * dt)
            if len(parts):
                self._proxies.assign(parts, np.arange(len(parts)), start)
            self._begin_step()
            if do_cars_yield and self.data.ncon:
                self._let_cars_yield(first_part, bodies)
            if any(self._overflows.tolist()):
                return 0
            apply_impact_law(self.model, self.data, self._free_geoms, first_part, motions, dt)
            mujoco.mj_step2(self.model, self.data)
            if do_cars_yield:
                self._reactions.take_forces(dt)
            log.note(self.data, self.row_of_geom, first_part, dt)
        self.model.opt.timestep, self.model.opt.tolerance = STEP_S, TOLERANCE
        return 1

    def _let_cars_yield(self, first_part: int, bodies: Indices) -> None:
        """Makes the constraints with the cars' bodies. The contacts still name the proxies."""
        rows, named = self.row_of_geom, self.data.contact.geom.copy()
        is_felt = self._world.agents.members["is_solid"][rows] | (rows == NOBODY)
        if self._reactions.redirect(self.data.contact, first_part, bodies, is_felt):
            constrain(self.model, self.data)
            self.data.contact.geom[:] = named

    def _begin_step(self) -> None:
        """The first half of a step, with the contacts that MuJoCo does not find itself."""
        mujoco.mj_step1(self.model, self.data)
        if self._add_contacts():
            constrain(self.model, self.data)

    def _add_contacts(self) -> bool:
        """Returns whether the contacts may have changed."""
        before = self.data.ncon
        for meshes in self._meshes_in_reach:
            if len(found := self._mesh_contacts.find(*meshes, SOLID)):
                self._mesh_contacts.add(found)
        if self._is_floor_uneven:
            self._floor.add_contacts(self._world, self._mesh_contacts)
        return self._is_floor_uneven or bool(self.data.ncon > before)

    @cached_property
    def _mesh_contacts(self) -> MeshContacts:
        return MeshContacts(self.model, self.data)

    def _fixed_sets(self) -> list[tuple[str, ShapeSet]]:
        return [("obstacle", self._world.obstacles.shapes), ("map", self._world.walls)]

    def _in_reach(self, spare_speed: float, seconds: float) -> list[_Nearby]:
        nearby = []
        for kind, shapes in self._fixed_sets():
            rows = self._geoms.in_reach(shapes, spare_speed, seconds)
            if len(rows := self._free.without_awake(rows) if shapes.obstacles else rows):
                nearby.append((kind, shapes, rows))
        return nearby

    def _assign_proxies(self, nearby: list[_Nearby]) -> None:
        count, start = sum(len(rows) for _, _, rows in nearby), 0
        if count > self._proxies.capacity:
            self._rebuild(proxies=count + count // 2)
        self._meshes_in_reach = []
        for _, shapes, rows in nearby:
            self._proxies.assign(shapes.table, rows, start)
            if isinstance(shapes, ObstacleShapes) and shapes.has_surfaces:
                self._proxies.give_surfaces(shapes.surfaces[rows], start)
            if shapes.meshes and len(own := np.flatnonzero(shapes.table["kind"][rows] == MESH)):
                self._meshes_in_reach.append((shapes, rows[own], self._proxies.first + start + own))
            start += len(rows)
        self._proxies.use(count)
        self._nearby, self._most_used = nearby, max(self._most_used, count)

    def _review_size(self, steps: int) -> None:
        self._steps_since_review += steps
        if self._steps_since_review >= _REVIEW_STEPS:
            if self._proxies.capacity > 4 * self._most_used + _SPARE_PROXIES:
                self._rebuild(proxies=2 * self._most_used + _FEWEST_PROXIES, memory=-1)
            self._most_used = self._steps_since_review = 0

    def _entity_of(self, geom: int) -> tuple[str, int]:
        if geom < len(self.row_of_geom):
            row = int(self.row_of_geom[geom])
            return "cargo" if row == NOBODY else "agent", row
        if (proxy := geom - self._proxies.first) < 0:
            return "obstacle", self._free.entity_of(self.model.geom_bodyid[geom] - self._own[2])
        for kind, shapes, rows in self._nearby:
            if proxy < len(rows):
                return kind, int(shapes.table["entity"][rows[proxy]])
            proxy -= len(rows)
        raise AssertionError("a proxy that is not in use meets nothing")

    def _changing(self) -> list[Any]:
        """All that a step changes."""
        arrays = [self.data.qpos, self.data.qvel, self.data.qacc_warmstart]
        return [*arrays, self._reactions.table] if len(self._reactions.table) else arrays

    def _adopt(self, model: Any, extras: Extras) -> None:
        data, (positions, speeds, _) = mujoco.MjData(model), self._own
        self.model, self.data, self._extras = model, data, extras
        # That of the robots and the factory.
        self.state: list[Floats] = [
            data.qpos[:positions],
            data.qvel[:speeds],
            data.qacc_warmstart[:speeds],
        ]
        vars(self).pop("_mesh_contacts", None)
        self._overflows = data.warning.number[_OUT_OF_MEMORY]
        self._geoms, self._proxies = FreeGeoms(model, data), CollisionProxies(model, data)
        self._free_geoms = (len(self.row_of_geom), self._proxies.first - extras.cars)
        self._floor = Floor(model, data, self._proxies.first)
        self._reactions.attach(model, data, extras.cars)
        thinnest = min((min(p.size) for o in extras.obstacles for p in o.parts), default=inf)
        self._substep_m = min(max(thinnest, THINNEST_M) / 4, _SUBSTEP_M)

    def _fit_bodies(self) -> None:
        if (tuple(self._free.awake.values()), self.car_bodies) == self._extras[:2]:
            self._free.attach(self.model, self.data)
        else:
            self._rebuild()

    def _rebuild(self, **changes: int) -> None:
        model, data, state = self.model, self.data, self.state
        awake = tuple(self._free.awake.values())
        extras = self._extras._replace(obstacles=awake, cars=self.car_bodies, **changes)
        self._adopt(self._build(extras), extras)
        self._free.attach(self.model, self.data)
        if self.on_rebuild:
            self.on_rebuild(self.model, self.data)
        copy_views(self.state, state)
        geoms, bodies = len(self.row_of_geom), self._own[2]
        for names, count in ((_SETTINGS, geoms), (_BODY_SETTINGS, bodies)):
            for name in names:
                getattr(self.model, name)[:count] = getattr(model, name)[:count]
        self.data.xfrc_applied[:bodies] = data.xfrc_applied[:bodies]
        self._geoms.update_speeds()


def _car_parts(parts: Table) -> _Nearby:
    return "agent", ShapeSet(parts, leaves_in_order(len(parts))), np.arange(len(parts))


def _is_out_of_memory(message: str) -> bool:
    return "arena" in message or "stack overflow" in message


def _log_warning(message: str) -> None:
    """A step that runs out of memory is taken again with more."""
    if not _is_out_of_memory(message):
        log.warning("MuJoCo: %s", message)
