"""Lets solid cars yield to what they hit, by their masses.

A car's proxies go along the way that it has already taken in its own step. For MuJoCo's solver,
their contacts act on a body with the car's inertia, whose velocity is what the impulses have added
so far. At the end the car is given those impulses, and the distance that they have made.
"""

from collections.abc import Container, Mapping
from typing import Any, Protocol

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, quaternion_of
from vdsim_ros.core.math.vectors import (
    axes_of,
    cross,
    dot,
    flattened,
    length,
    minus,
    moved,
    out_of,
    plus,
    store,
    unit,
    vector,
)
from vdsim_ros.multibody.materials import HARD, LEAST_FRICTION
from vdsim_ros.world.geometry.shapes import SHAPE, Solid, put_solid, solid_of
from vdsim_ros.world.ground.underbody import LEAST_SLOPE

# The six numbers are linear and then angular, in the car's axes and about its centre of gravity.
# `travel` is the impulse's integral over time.
_CAR = np.dtype(
    [
        ("row", "i8"),
        *record_of_floats(
            centre=3, quat=4, rot=(3, 3), velocity=3, inverse_mass=6, impulse=6, travel=6
        ).descr,
    ]
)
# Of a direction in which a car cannot move, in kg or kg m².
_RIGID_INERTIA = 1e7
# MuJoCo's solver measures its error against the inertia of all that touch, which that swells.
TOLERANCE_WITH_CARS = 1e-11
_NO_PARTS: Table = np.zeros(0, SHAPE)
_USUAL_INERTIA, _OWN_MASS = 1000.0, 1e-6


class SolidCars(Protocol):
    """What the system of the solid cars offers."""

    @property
    def agents(self) -> Mapping[int, Any]: ...

    def rigid_car(self, row: int) -> Any: ...

    def add_impulse(self, row: int, impulse_w: Floats, travel_w: Floats) -> None: ...

    def apply_impacts(self) -> None: ...


def add_car_bodies(spec: Any, count: int) -> None:
    """Each has six joints, whose armatures are its inertia, and a geom that meets nothing."""
    for k in range(count):
        body = spec.worldbody.add_body(
            name=f"car{k}", explicitinertial=True, mass=_OWN_MASS, inertia=[_OWN_MASS] * 3
        )
        for kind in (mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE):
            for axis in np.eye(3):
                body.add_joint(type=kind, axis=axis, armature=_USUAL_INERTIA)
        body.add_geom(size=[1, 1, 1], contype=0, conaffinity=0)


class CarReactions:
    """`table` has the solid cars that have been in reach within the engine's present step."""

    def __init__(self) -> None:
        self.table: Table = np.zeros(0, _CAR)

    def attach(self, model: Any, data: Any, count: int) -> None:
        """Takes views of a model with this many bodies for cars."""
        if count:
            body = model.body("car0")
            self._geom, bodies = int(body.geomadr[0]), slice(body.id, body.id + count)
            place, dof = model.jnt_qposadr[body.jntadr[0]], body.dofadr[0]
            self._poses = (model.body_pos[bodies], model.body_quat[bodies])
            self._qpos = data.qpos[place : place + 6 * count]
            of_dofs = (model.dof_armature, data.qvel, data.qacc_warmstart, data.qfrc_constraint)
            *self._dofs, self._forces = (v[dof : dof + 6 * count].reshape(-1, 6) for v in of_dofs)

    def admit(self, rows: Indices, cars: SolidCars, bodies: Table) -> None:
        """Takes in those of these rows that are solid cars."""
        known: Container[int] = self.table["row"].tolist()
        for row in rows.tolist():
            if row in cars.agents and row not in known:
                car, body = cars.rigid_car(row), bodies[row]
                turn = np.kron(np.eye(2), rot := body["base_rot_w"])
                inverse = np.diag(turn.T @ car.inverse_mass @ turn).clip(1 / _RIGID_INERTIA)
                own = (row, car.centre, body["base_quat_w"], rot, car.velocity[:3], inverse, 0, 0)
                self.table = np.append(self.table, np.array([own], _CAR))

    def place(self, parts: Table, seconds_ago: float) -> Indices:
        """Sets the bodies, and moves the cars' parts off their way. Returns each part's geom.

        That is -1 for a part of a car that does not yield.
        """
        self._qpos[:] = 0.0
        return _place(self.table, parts, seconds_ago, self._geom, *self._poses, *self._dofs)

    def redirect(self, contacts: Any, first_part: int, bodies: Indices, is_felt: Indices) -> bool:
        """Names a car's body in place of its proxy, in the contacts that it feels. False if none.

        `bodies` is what `place` has returned. `is_felt` is by geom, for the robots'.
        """
        own = (contacts.geom, contacts.frame, contacts.friction, contacts.solimp)
        states = (contacts.exclude, contacts.efc_address)
        return _redirect(*own, *states, self.table, self._geom, first_part, bodies, is_felt)

    def take_forces(self, dt: float) -> None:
        """Adds the forces of the substep that has been taken."""
        cars = self.table
        cars["impulse"] += self._forces[: len(cars)] * dt
        cars["travel"] += cars["impulse"] * dt

    def hand_over(self, cars: SolidCars, lag: float) -> None:
        """Gives the cars their impulses. Their time is `lag` ahead of MuJoCo's."""
        struck, self.table = self.table[self.table["impulse"].any(axis=1)], self.table[:0]
        for car in struck:
            turn, impulse = np.kron(np.eye(2), car["rot"]), car["impulse"]
            cars.add_impulse(
                int(car["row"]), turn @ impulse, turn @ (car["travel"] + lag * impulse)
            )
        self.place(_NO_PARTS, 0.0)
        if len(struck):
            cars.apply_impacts()


@inlined
def _in_world(car: Any, first: int) -> tuple[float, float, float]:
    """The linear or the angular distance that a car has been moved off its way."""
    x, y, z = vector(car.travel[first:])
    a, b, c = vector(car.inverse_mass[first:])
    return out_of(axes_of(car.rot), (a * x, b * y, c * z))


@kernel
def _place(
    cars: Table,
    parts: Table,
    seconds_ago: float,
    first_geom: int,
    positions: Floats,
    quaternions: Floats,
    inertias: Floats,
    qvel: Floats,
    warm_start: Floats,
) -> Indices:
    geoms = np.full(len(parts), -1)
    for k in range(len(qvel)):
        for dof in range(6):
            qvel[k, dof] = warm_start[k, dof] = 0.0
            inertias[k, dof] = _USUAL_INERTIA
    for k in range(len(cars)):
        car = cars[k]
        for dof in range(6):
            inertias[k, dof] = 1 / car.inverse_mass[dof]
            qvel[k, dof] = car.inverse_mass[dof] * car.impulse[dof]
        on_way = moved(vector(car.centre), -seconds_ago, vector(car.velocity))
        centre, turn = plus(on_way, _in_world(car, 0)), axes_from(quaternion_of(_in_world(car, 3)))
        store(positions[k], centre)
        store(quaternions[k], (car.quat[3], car.quat[0], car.quat[1], car.quat[2]))
        for index in range(len(parts)):
            if parts[index].entity == car.row:
                kind, place, (x, y, z), half = solid_of(parts[index])
                place = plus(centre, out_of(turn, minus(place, on_way)))
                axes = out_of(turn, x), out_of(turn, y), out_of(turn, z)
                put_solid(parts[index], Solid(kind, place, axes, half))
                geoms[index] = first_geom + k
    return geoms


@kernel
def _redirect(
    geoms: Counts,
    frames: Floats,
    frictions: Floats,
    impedances: Floats,
    is_excluded: Counts,
    addresses: Counts,
    cars: Table,
    first_geom: int,
    first_part: int,
    bodies: Indices,
    is_felt: Indices,
) -> bool:
    has_any = False
    for k in range(len(geoms)):
        for side in range(2):
            part, other = geoms[k, side] - first_part, geoms[k, 1 - side]
            if part >= 0 and bodies[part] >= 0 and (other >= len(is_felt) or is_felt[other]):
                geoms[k, side], has_any = bodies[part], True
                impedances[k, 0] = impedances[k, 1] = HARD
                car = cars[bodies[part] - first_geom]
                if not _keep_level(car, frames[k], frictions[k], 1.0 - 2 * side):
                    is_excluded[k], addresses[k] = 1, -1
    return has_any


@inlined
def _keep_level(car: Any, frame: Floats, friction: Floats, from_car: float) -> bool:
    """Lets a car that cannot rise push only within its plane. False if the contact is under it.

    It would else wedge a pallet against the ground with any force, and stop dead. What lies on top
    of the car is still carried.
    """
    up, normal = axes_of(car.rot)[2], vector(frame)
    if car.inverse_mass[2] > 1 / _RIGID_INERTIA or from_car * dot(normal, up) > LEAST_SLOPE:
        return True
    level = flattened(normal, up)
    if length(level) < LEAST_SLOPE:
        return False
    store(frame, unit(level))
    store(frame[3:], cross(up, unit(level)))
    store(frame[6:], up)
    friction[1] = LEAST_FRICTION
    return True
