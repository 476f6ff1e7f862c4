"""Takes MuJoCo's steps among the world's shapes and the cars, and notes what the robots touch."""

import logging
from collections.abc import Callable
from math import ceil
from typing import Any

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Floats, Table, copy_views
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.state import Vector
from vdsim_ros.multibody.collision_proxies import CollisionProxies, FreeBoxes
from vdsim_ros.multibody.impacts import apply_impact_law
from vdsim_ros.multibody.model import STEP_S
from vdsim_ros.multibody.moving_cars import VELOCITY, MovingCars
from vdsim_ros.multibody.robots import RUNAWAY_M_S
from vdsim_ros.world.geometry.shapes import NOBODY, Indices, ShapeSet
from vdsim_ros.world.rays.grid import Counts
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

# By a robot's row and the other's kind and entity, where they first met.
Met = dict[tuple[int, str, int], Vector]
# The kind of some shapes, their table, and the rows that are in reach.
_Loan = tuple[str, Table, Indices]

# Shapes are lent anew after so many steps, or when a body has gained this speed.
_STEPS_PER_LOAN, _SPARE_SPEED = 10, 1.0
# Up to this, a body sinks no more than about 2 cm into MuJoCo's springs.
_FAST_M_S = 3.0
# How far a body or a car may get in one substep.
_SUBSTEP_M = 0.01
# Each stand-in costs time, lent or not. A model that has had far too many for this long shrinks.
_FEWEST_STAND_INS, _SPARE_STAND_INS, _REVIEW_STEPS = 8, 100, 1000
_OUT_OF_MEMORY = slice(
    int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL) + 1
)
# What is written into a model while it runs, but for the boxes' sizes and masses.
_SETTINGS = ("geom_friction", "geom_surfacevel", "geom_contype", "geom_conaffinity")
_BODY_SETTINGS = ("body_contype", "body_conaffinity")


class Physics:
    """`model` and `data` are replaced in a step that needs another number of stand-ins or bytes.

    Their size has no bearing on the results, so a snapshot need not keep it.
    """

    def __init__(self, build: Callable[[int, int], Any], world: World, bodies: Table) -> None:
        """`build` makes the model, from a number of stand-ins and of bytes, or -1 for the usual."""
        # MuJoCo would otherwise write its warnings to a file in the working directory.
        mujoco.set_mju_user_warning(_log_warning)
        self._build, self._world = build, world
        self.cars = MovingCars(world.agents, bodies)
        self._adopt(build(_FEWEST_STAND_INS, -1))
        # The robot that each geom is a part of. The stand-ins are not listed.
        self.row_of_geom: Counts = np.full(self._collision_proxies.first, NOBODY, np.int32)
        # Called with the new model and data, by whoever holds views of the old.
        self.on_rebuild: Callable[[Any, Any], None] | None = None
        self._loans: list[_Loan] = []
        self._most_lent = self._steps_since_review = 0

    def advance(self, steps: int, dt: float = 0.0, lag: float = 0.0) -> Met:
        """The steps end `lag` before the cars' step of `dt` did. Without one, the cars stand."""
        met: Met = {}
        self._review_size(steps)
        cars = self.cars.swept(dt, steps * STEP_S + lag)
        while steps:
            before, found = [values.copy() for values in self.state], dict(met)
            try:
                taken = self._take_some(steps, cars, lag, found)
            except mujoco.FatalError as error:
                if not _is_of_memory(str(error)):
                    raise
                taken = 0
            if taken and not any(self._overflows.tolist()):
                steps, met = steps - taken, found
            else:
                copy_views(self.state, before)
                self._rebuild(self._collision_proxies.capacity, 4 * self.model.narena)
        return met

    def overlaps(self) -> Met:
        """In batches, so that the model stays and views of it hold."""
        met: Met = {}
        self._boxes.survey()
        near = self._boxes.in_reach(self.cars.swept(0.0, 0.0), 0.0, 0.0)
        loans, most = self._in_reach(0.0, 0.0), self._collision_proxies.capacity
        if len(near):
            loans.append(_of_cars(self.cars.parts(near, 0.0)[0]))
        batches = [
            [(kind, shapes, rows[start : start + most])]
            for kind, shapes, rows in loans
            for start in range(0, len(rows), most)
        ]
        for batch in batches or [[]]:
            self._lend(batch)
            mujoco.mj_kinematics(self.model, self.data)
            mujoco.mj_collision(self.model, self.data)
            self._note_contacts(met)
        return met

    def _take_some(self, most: int, cars: ShapeSet | None, lag: float, met: Met) -> int:
        """At least one step. Returns how many."""
        count = min(most, _STEPS_PER_LOAN)
        fastest = self._boxes.survey()
        near = self._boxes.in_reach(cars, _SPARE_SPEED + 2 * fastest, count * STEP_S)
        if len(near) or fastest > _FAST_M_S:
            self._take_hard_step(fastest, near, most * STEP_S + lag, met)
            return 1
        self._lend(self._in_reach(_SPARE_SPEED, count * STEP_S))
        for taken in range(1, count + 1):
            mujoco.mj_step(self.model, self.data)
            self._note_contacts(met)
            if taken < count and self._boxes.any_has_gained(_SPARE_SPEED):
                return taken
        return count

    def _take_hard_step(self, fastest: float, cars: Indices, seconds_ago: float, met: Met) -> None:
        """In substeps so short that nothing gets far into anything else unnoticed."""
        parts, motions = self.cars.parts(cars, seconds_ago)
        of_cars = float(np.linalg.norm(motions[:, VELOCITY], axis=1).max(initial=0.0))
        closing = fastest + min(of_cars, RUNAWAY_M_S)
        # Nothing leaves an impact at more than twice the closing speed.
        fixed = self._in_reach(_SPARE_SPEED + 2 * closing, STEP_S)
        self._lend([*fixed, loan := _of_cars(parts)])
        start = sum(len(rows) for _, _, rows in fixed)
        count = max(ceil(closing * STEP_S / _SUBSTEP_M), 1)
        self.model.opt.timestep = dt = STEP_S / count
        for substep in range(count):
            if substep and len(parts):
                parts, motions = self.cars.parts(cars, seconds_ago - substep * dt)
                self._collision_proxies.lend(parts, loan[2], start)
            mujoco.mj_step1(self.model, self.data)
            if any(self._overflows.tolist()):
                return
            apply_impact_law(
                self.model, self.data, self._collision_proxies.first + start, motions, dt
            )
            mujoco.mj_step2(self.model, self.data)
            self._note_contacts(met)
        self.model.opt.timestep = STEP_S

    def _in_reach(self, spare_speed: float, seconds: float) -> list[_Loan]:
        sets = (("obstacle", self._world.obstacles.shapes), ("map", self._world.walls))
        return [
            (kind, shapes.table, rows)
            for kind, shapes in sets
            if len(rows := self._boxes.in_reach(shapes, spare_speed, seconds))
        ]

    def _lend(self, loans: list[_Loan]) -> None:
        count, start = sum(len(rows) for _, _, rows in loans), 0
        if count > self._collision_proxies.capacity:
            self._rebuild(count + count // 2, self.model.narena)
        for _, shapes, rows in loans:
            self._collision_proxies.lend(shapes, rows, start)
            start += len(rows)
        self._collision_proxies.use(count)
        self._loans, self._most_lent = loans, max(self._most_lent, count)

    def _review_size(self, steps: int) -> None:
        self._steps_since_review += steps
        if self._steps_since_review >= _REVIEW_STEPS:
            if self._collision_proxies.capacity > 4 * self._most_lent + _SPARE_STAND_INS:
                self._rebuild(2 * self._most_lent + _FEWEST_STAND_INS, -1)
            self._most_lent = self._steps_since_review = 0

    def _note_contacts(self, met: Met) -> None:
        if not self.data.ncon:
            return
        contact = self.data.contact
        for index, row, other in _robots_contacts(contact.geom, self.row_of_geom).tolist():
            if (pair := (row, *self._named(other))) not in met:
                x, y, z = contact.pos[index].tolist()
                met[pair] = (x, y, z)

    def _named(self, geom: int) -> tuple[str, int]:
        if (stand_in := geom - self._collision_proxies.first) < 0:
            row = int(self.row_of_geom[geom])
            return "cargo" if row == NOBODY else "agent", row
        for kind, shapes, rows in self._loans:
            if stand_in < len(rows):
                return kind, int(shapes["entity"][rows[stand_in]])
            stand_in -= len(rows)
        raise AssertionError("a stand-in that is not lent meets nothing")

    def _adopt(self, model: Any) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.state: list[Floats] = [self.data.qpos, self.data.qvel, self.data.qacc_warmstart]
        self._overflows = self.data.warning.number[_OUT_OF_MEMORY]
        self._boxes, self._collision_proxies = (
            FreeBoxes(model, self.data),
            CollisionProxies(model, self.data),
        )

    def _rebuild(self, stand_ins: int, memory: int) -> None:
        model, data, state = self.model, self.data, self.state
        self._adopt(self._build(stand_ins, memory))
        if self.on_rebuild:
            self.on_rebuild(self.model, self.data)
        copy_views(self.state, state)
        geoms, bodies = self._collision_proxies.first, model.nbody - model.nmocap
        for names, count in ((_SETTINGS, geoms), (_BODY_SETTINGS, bodies)):
            for name in names:
                getattr(self.model, name)[:count] = getattr(model, name)[:count]
        self.data.xfrc_applied[:bodies] = data.xfrc_applied[:bodies]
        self._boxes.survey()


def _of_cars(parts: Table) -> _Loan:
    return "agent", parts, np.arange(len(parts))


def _is_of_memory(message: str) -> bool:
    return "arena" in message or "stack overflow" in message


def _log_warning(message: str) -> None:
    """A step that runs out of memory is taken again with more."""
    if not _is_of_memory(message):
        log.warning("MuJoCo: %s", message)


@kernel
def _robots_contacts(geoms: Counts, row_of_geom: Counts) -> Indices:
    """Rows of a contact, a robot's row and the other geom. The floor and its own cargo are none."""
    found, count = np.empty((len(geoms), 3), np.int64), 0
    for k in range(len(geoms)):
        if k and geoms[k, 0] == geoms[k - 1, 0] and geoms[k, 1] == geoms[k - 1, 1]:
            continue
        low, high = min(geoms[k, 0], geoms[k, 1]), max(geoms[k, 0], geoms[k, 1])
        of_low, of_high = row_of_geom[low], row_of_geom[high] if high < len(row_of_geom) else NOBODY
        if low > 0 and of_low != of_high:
            found[count, 0] = k
            found[count, 1], found[count, 2] = (
                (of_low, high) if of_high == NOBODY else (of_high, low)
            )
            count += 1
    return found[:count]
