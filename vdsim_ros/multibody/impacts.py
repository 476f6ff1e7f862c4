"""The law of contacts while a car is near, a body is fast or a free obstacle is awake.

A proxy body has no speed for MuJoCo, so a car would act only by how far it has sunk in. And a fast
or small body sinks so far into MuJoCo's springs that it leaves by another side. So each contact is
given the acceleration that ends its slip and turns its approach round in one substep, by Newton's
law of restitution, and MuJoCo's solver finds the forces.
"""

from math import inf, sqrt
from typing import Any

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import cross, dot, minus, plus, vector
from vdsim_ros.multibody.materials import restitution_of
from vdsim_ros.multibody.moving_cars import CENTRE, SPIN, VELOCITY

# The share of an overlap with a car that goes in a second. More would throw what it pushes out.
_RECOVERY_PER_S = 2.0
# A car passes over what cannot give way to it, rather than press it through a wall.
_RUN_OVER_M = 0.04
# A free obstacle does not rebound from a slower impact, and leaves an overlap no faster than this.
_GENTLE_M_S = 0.2
_NO_FORCE = -1e9
# Friction is solved again until no contact's speed changes by more than this.
_SETTLED_M_S, _MOST_ROUNDS = 1e-3, 50
_PROGRESS, _LEAST_SHARE = 0.9, 0.25


def apply_impact_law(
    model: Any,
    data: Any,
    free_geoms: tuple[int, int],
    first_car_geom: int,
    motions: Floats,
    dt: float,
) -> None:
    """Call between the halves of a step. `motions` are of the geoms from `first_car_geom` on.

    `free_geoms` is the range of the free obstacles' geoms.
    """
    if not data.ncon:
        return
    contact = data.contact
    places = (contact.geom, contact.dist, contact.pos, contact.frame, contact.solref)
    rows = (contact.efc_address, contact.dim, data.efc_aref)
    _rebound(*places, *rows, data.efc_vel, data.efc_KBIP, free_geoms, first_car_geom, motions, dt)
    lifts, accelerations = np.zeros(data.ncon), np.empty(data.nefc)
    share, last = 1.0, inf
    for _ in range(_MOST_ROUNDS):
        mujoco.mj_forwardSkip(model, data, mujoco.mjtStage.mjSTAGE_VEL, 1)
        mujoco.mj_mulJacVec(model, data, accelerations, data.qacc)
        solution = (accelerations, data.efc_R, data.efc_force)
        error = _cancel_lifts(*rows, contact.friction, *solution, lifts, share)
        if error * dt < _SETTLED_M_S:
            break
        # A body that is wedged between two contacts would swing between too much and too little.
        share, last = max(share / 2, _LEAST_SHARE) if error > _PROGRESS * last else share, error


@kernel
def _rebound(
    geoms: Counts,
    gaps: Floats,
    points: Floats,
    frames: Floats,
    springs: Floats,
    addresses: Counts,
    dimensions: Counts,
    wanted: Floats,
    speeds: Floats,
    gains: Floats,
    free_geoms: tuple[int, int],
    first_car_geom: int,
    motions: Floats,
    dt: float,
) -> None:
    """Sets the accelerations of each contact's normal and tangents: of its second geom."""
    is_run_over = np.zeros(first_car_geom, np.bool_)
    for k in range(len(geoms)):
        if max(geoms[k, 0], geoms[k, 1]) >= first_car_geom and gaps[k] < -_RUN_OVER_M:
            is_run_over[min(geoms[k, 0], geoms[k, 1])] = True
    for k in range(len(geoms)):
        row, part = addresses[k], max(geoms[k, 0], geoms[k, 1]) - first_car_geom
        if row < 0:
            continue
        if part >= 0 and is_run_over[min(geoms[k, 0], geoms[k, 1])]:
            wanted[row] = _NO_FORCE
            continue
        # MuJoCo's stiffness and impedance, so that what rests stays where it is.
        pushing_out = -gains[row, 0] * gains[row, 2] * gaps[k]
        if part >= 0:
            pushing_out = -_RECOVERY_PER_S * gaps[k] / dt
            arm = minus(vector(points[k]), vector(motions[part, CENTRE]))
            swing = cross(vector(motions[part, SPIN]), arm)
            car_velocity = plus(vector(motions[part, VELOCITY]), swing)
            sense = 1.0 if geoms[k, 1] > geoms[k, 0] else -1.0
            for axis in range(dimensions[k]):
                speeds[row + axis] += sense * dot(vector(frames[k, 3 * axis :]), car_velocity)
        rebound = -restitution_of(springs[k, 1]) * speeds[row] / dt
        first, end = free_geoms
        if first <= geoms[k, 0] < end or first <= geoms[k, 1] < end:
            pushing_out = min(pushing_out, _GENTLE_M_S / dt)
            rebound = rebound if -speeds[row] > _GENTLE_M_S else 0.0
        for axis in range(dimensions[k]):
            wanted[row + axis] = -speeds[row + axis] / dt
        wanted[row] += max(rebound, pushing_out)


@kernel
def _cancel_lifts(
    addresses: Counts,
    dimensions: Counts,
    wanted: Floats,
    frictions: Floats,
    accelerations: Floats,
    softness: Floats,
    forces: Floats,
    lifts: Floats,
    share: float,
) -> float:
    """De Saxcé's correction. Returns its largest gap from `lifts`, and closes this share of each.

    MuJoCo's cone parts two bodies at their friction times their slip, so a fast one would leap.
    """
    largest = 0.0
    for k in range(len(addresses)):
        if addresses[k] >= 0 and dimensions[k] > 1:
            row, squares = addresses[k], 0.0
            for tangent in range(dimensions[k] - 1):
                at = row + 1 + tangent
                slip = accelerations[at] - wanted[at] + softness[at] * forces[at]
                squares += (frictions[k, tangent] / frictions[k, 0] * slip) ** 2
            change = frictions[k, 0] * sqrt(squares) - lifts[k]
            wanted[row] -= share * change
            lifts[k], largest = lifts[k] + share * change, max(largest, abs(change))
    return largest
