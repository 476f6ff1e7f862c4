"""Gathers the agents' contacts of one step of the engine, from MuJoCo's of many."""

from collections.abc import Callable
from math import hypot
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Bodies, Counts, Floats, Indices
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import moved, store, vector
from vdsim_ros.world.contacts import ContactPoint
from vdsim_ros.world.geometry.obstacles import ObstacleShapes
from vdsim_ros.world.geometry.shapes import NOBODY

# The other's kind, the agent's row and the other's entity.
_Pair = tuple[str, int, int]


class ContactLog:
    """Has the first contact of each pair, and the impulse of those that were measured."""

    def __init__(
        self, obstacles: ObstacleShapes, bodies: Bodies, entity_of: Callable[[int], tuple[str, int]]
    ) -> None:
        """`entity_of` gives the kind and the entity of a geom."""
        self._obstacles, self._bodies, self._entity_of = obstacles, bodies, entity_of
        self._first: dict[_Pair, ContactPoint] = {}
        self._impulses: dict[_Pair, Floats] = {}

    def copy(self) -> "ContactLog":
        log = ContactLog(self._obstacles, self._bodies, self._entity_of)
        log._first, log._impulses = dict(self._first), dict(self._impulses)
        return log

    def note(self, data: Any, row_of_geom: Counts, first_car_geom: int, dt: float = 0.0) -> None:
        """Takes MuJoCo's present contacts, and their forces as well if they have acted for `dt`."""
        if not data.ncon:
            return
        contact = data.contact
        found = _agents_contacts(contact.geom, row_of_geom, first_car_geom)
        if not len(found):
            return
        if dt:
            forces = _forces(found, contact.frame, contact.dim, contact.efc_address, data.efc_force)
        for k, (index, _, own, other, sign) in enumerate(found.tolist()):
            kind, entity = self._entity_of(other)
            if (pair := (kind, self._entity_of(own)[1], entity)) not in self._first:
                point, depth = tuple(contact.pos[index].tolist()), abs(float(contact.dist[index]))
                normal = tuple((sign * contact.frame[index, :3]).tolist())
                struck = self._obstacles.owner(entity) if kind == "obstacle" else None
                self._first[pair] = ContactPoint.between(
                    self._bodies, pair, point, normal, depth, struck
                )
            if dt:
                self._impulses[pair] = self._impulses.get(pair, 0.0) + sign * dt * forces[k]

    def points(self) -> list[ContactPoint]:
        return [
            point._replace(impulse=hypot(*self._impulses[pair]))
            if pair in self._impulses
            else point
            for pair, point in self._first.items()
        ]


@kernel
def _agents_contacts(geoms: Counts, row_of_geom: Counts, first_car_geom: int) -> Indices:
    """Those of robots, but with the floor and their own cargo, and those of cars with obstacles.

    A row has the range of the contacts between two geoms, the agent's geom, the other, and the sign
    that turns MuJoCo's normal, which leads from the first geom to the second, towards the agent.
    """
    found, count, known = np.empty((len(geoms), 5), np.int64), 0, len(row_of_geom)
    for k in range(len(geoms)):
        if k and geoms[k, 0] == geoms[k - 1, 0] and geoms[k, 1] == geoms[k - 1, 1]:
            if count and found[count - 1, 1] == k:
                found[count - 1, 1] += 1
            continue
        low, high = min(geoms[k, 0], geoms[k, 1]), max(geoms[k, 0], geoms[k, 1])
        of_low = row_of_geom[low] if low < known else NOBODY
        of_high = row_of_geom[high] if high < known else NOBODY
        is_cars = known <= low and high >= first_car_geom
        if is_cars or (low > 0 and of_low != of_high):
            own, other = (high, low) if is_cars or of_high != NOBODY else (low, high)
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = (
                k,
                k + 1,
                own,
                other,
            )
            found[count, 4] = 1 if other == geoms[k, 0] else -1
            count += 1
    return found[:count]


@kernel
def _forces(
    found: Indices, frames: Floats, dimensions: Counts, addresses: Counts, forces: Floats
) -> Floats:
    """The force on the second geom in each range of contacts, in the world."""
    sums = np.zeros((len(found), 3))
    for k in range(len(found)):
        for at in range(found[k, 0], found[k, 1]):
            for axis in range(dimensions[at] if addresses[at] >= 0 else 0):
                force, direction = forces[addresses[at] + axis], vector(frames[at, 3 * axis :])
                store(sums[k], moved(vector(sums[k]), force, direction))
    return sums
