"""Contacts with ground that is no plane: height maps, stunts and the fixed solids' upward faces.

A robot's two casters hang on one linkage, which lets them rise together. So its driven wheels keep
their load at the foot of a ramp. On a plane the linkage is at its stop, and MuJoCo does it all.
"""

from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.quaternions import axes_from
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import (
    UNTURNED,
    ZERO,
    axes_of,
    cross,
    dot,
    flattened,
    length,
    moved,
    unit,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.multibody.manifolds import Touch, touches_of
from vdsim_ros.multibody.materials import LEAST_FRICTION, ON_FLOOR
from vdsim_ros.multibody.mesh_contacts import Added, MeshContacts, MovingGeoms, as_table, convex_of
from vdsim_ros.multibody.model import CASTER_GAP_M, FEET
from vdsim_ros.multibody.robots import free_joint_quaternion
from vdsim_ros.world.geometry.shapes import BOX, Solid, any_near
from vdsim_ros.world.geometry.triangles import triangle_solid
from vdsim_ros.world.ground import envelope
from vdsim_ros.world.ground.envelope import WHEEL_ASPECT, Wheel, nearest_touch, no_touch
from vdsim_ros.world.ground.solids import Face, Solids, faces_near, no_solids
from vdsim_ros.world.ground.surface import PLANE, gap_to_shape
from vdsim_ros.world.world import World

# The geom that every contact with the ground names.
_FLOOR = 0
# A robot's geoms, and where its free joint is in MuJoCo's arrays.
_ROBOT = np.dtype([("body", "i8"), ("feet", "i8", 4), ("qpos", "i8"), ("dof", "i8")])
# In radii of a foot: how far it looks for ground, and how far a caster can rise.
_REACH, _CASTER_TRAVEL = 2.0, 2.0
_LOWERING_ROUNDS = 5
# A contact whose normal is this near to a robot's own up is under its belly.
_BELLY_COS = 0.8


class _Contacts(NamedTuple):
    """MuJoCo's arrays."""

    geoms: Counts
    gaps: Floats
    frames: Floats
    is_excluded: Counts
    addresses: Counts


class Floor:
    """Of one model. `first_proxy` is the first of the geoms that stand for the world's shapes."""

    def __init__(self, model: Any, data: Any, first_proxy: int) -> None:
        self._model, self._data, self._first_proxy = model, data, first_proxy
        names = (model.geom(k).name.rpartition("/") for k in range(first_proxy))
        rows = [row for row, _, part in names if part == FEET[0] and row.isdigit()]
        self._robots: Table = np.zeros(len(rows), _ROBOT)
        for robot, row in zip(self._robots, rows, strict=True):
            joint = model.joint(f"{row}/body")
            robot["body"] = model.geom(f"{row}/body").id
            robot["feet"] = [model.geom(f"{row}/{foot}").id for foot in FEET]
            robot["qpos"], robot["dof"] = joint.qposadr[0], joint.dofadr[0]
        self._arrays = (data.qpos, data.qvel, model.geom_pos, model.geom_size)
        self._is_curved = not model.geom_conaffinity[_FLOOR]

    def is_uneven(self, world: World, seconds: float) -> bool:
        """Whether `add_contacts` may have anything to do within this time."""
        if self._is_curved or not (len(self._robots) and (solids := world.solid_ground.solids)):
            return self._is_curved
        return _any_foot_near(self._robots, *self._arrays, seconds, solids)

    def add_contacts(self, world: World, contacts: MeshContacts) -> None:
        """Call it after all other contacts have been found, since it amends those."""
        found, first = self._data.contact, self._data.ncon
        own = _Contacts(found.geom, found.dist, found.frame, found.exclude, found.efc_address)
        ground = (world.surface.table, world.surface.data, world.solid_ground.solids or no_solids())
        added, frictions = _find(self._robots, contacts.moving, own, self._first_proxy, *ground)
        contacts.add(added)
        if self._data.ncon == first + len(frictions):
            _give_frictions(
                added, frictions, self._model.geom_user, self._data.contact.friction[first:]
            )


@kernel
def _any_foot_near(
    robots: Table,
    qpos: Floats,
    qvel: Floats,
    offsets: Floats,
    sizes: Floats,
    seconds: float,
    solids: Solids,
) -> bool:
    for robot in robots:
        axes, radius = axes_from(free_joint_quaternion(qpos, robot.qpos)), sizes[robot.feet[0], 0]
        way = (length(vector(qvel[robot.dof :])) + 1.0) * seconds
        ahead, aside = offsets[robot.feet[2], 0] + _REACH * radius, sizes[robot.body, 1] + radius
        half = (ahead + way, aside + way, radius + way)
        box = Solid(BOX, vector(qpos[robot.qpos :]), axes, half)
        if any_near(solids.leaves, solids.bounds, box):
            for face in faces_near(solids, box):
                if envelope.is_upward(face):
                    return True
    return False


@kernel
def _find(
    robots: Table,
    moving: MovingGeoms,
    found: _Contacts,
    first_proxy: int,
    grounds: Table,
    data: Floats,
    solids: Solids,
) -> tuple[Table, Floats]:
    """The contacts to add, and the friction of the solid in each, or NaN."""
    ground, added = grounds[0], [(0, 0, Touch(ZERO, ZERO, 0.0)) for _ in range(0)]
    frictions, is_foot = [nan for _ in range(0)], np.zeros(len(moving.positions), np.bool_)
    for robot in robots:
        _, axle, up = axes_of(moving.rotations[robot.body])
        feet = [_foot(moving, robot.feet[k], axle, k) for k in range(4)]
        faces = [faces_near(solids, _around(_raised(foot, foot.radius, up))) for foot in feet]
        rise, is_near_solid = _casters_rise(feet, faces, up, ground, data)
        if is_near_solid or ground.shape != PLANE:
            _amend(robot, found, first_proxy, up, rise)
            for k in range(4):
                foot, is_foot[robot.feet[k]] = _raised(feet[k], rise * (k >= 2), up), True
                _add_foot(added, frictions, robot.feet[k], foot, faces[k], ground, data)
    if ground.shape != PLANE:
        for geom in moving.numbers:
            if moving.geoms.bits[geom] & ON_FLOOR and not is_foot[geom]:
                _add_geom(added, moving, geom, ground, data)
    return as_table(added), np.array(frictions + [nan] * (len(added) - len(frictions)))


@inlined
def _foot(moving: MovingGeoms, geom: int, axle: Vector, index: int) -> Wheel:
    """The first two are wheels, and the casters are balls."""
    aspect = WHEEL_ASPECT if index < 2 else 1.0
    return Wheel(vector(moving.positions[geom]), axle, moving.geoms.sizes[geom, 0], aspect)


@inlined
def _raised(foot: Wheel, rise: float, up: Vector) -> Wheel:
    return Wheel(moved(foot.hub, rise, up), foot.axle, foot.radius, foot.aspect)


@subroutine
def _casters_rise(
    feet: list[Wheel], faces: list[list[Face]], up: Vector, ground: Record, data: Floats
) -> tuple[float, bool]:
    """How far up the casters clear the ground as on a plane, and whether a foot is near a solid.

    They are lowered from the top of their travel, since further down they may be in the ground.
    """
    rise = travel = _CASTER_TRAVEL * feet[2].radius
    for _ in range(_LOWERING_ROUNDS):
        spare, is_near_solid = -CASTER_GAP_M, False
        for k in range(4):
            foot = _raised(feet[k], rise * (k >= 2), up)
            own, solid = _own_touch(foot, ground, data), nearest_touch(faces[k], foot, no_touch())
            nearest = solid if solid.gap < own.gap else own
            gap = min(nearest.gap / max(dot(nearest.normal, up), envelope.LEAST_UPWARD), 2 * travel)
            spare += (gap if k >= 2 else -gap) / 2
            is_near_solid |= solid.gap < foot.radius / 2
        rise, before = clamp(rise - spare, 0.0, travel), rise
        if abs(rise - before) < 1e-6:
            break
    return rise, is_near_solid


@inlined
def _around(foot: Wheel) -> Solid:
    reach = (_REACH + 1) * foot.radius
    return Solid(BOX, foot.hub, UNTURNED, (reach, reach, reach))


@subroutine
def _own_touch(foot: Wheel, ground: Record, data: Floats) -> envelope.Touch:
    distance, normal = gap_to_shape(ground, data, foot.hub)
    return envelope.touch_of_plane(foot, distance, normal, nan)


@subroutine
def _add_foot(
    added: list[Added],
    frictions: list[float],
    geom: int,
    foot: Wheel,
    faces: list[Face],
    ground: Record,
    data: Floats,
) -> None:
    """A foot may touch the scene's own ground, a solid, and another that forms a corner with it."""
    own, first = _own_touch(foot, ground, data), nearest_touch(faces, foot, no_touch())
    is_covered = first.gap < own.gap + envelope.FLUSH_M and dot(first.normal, own.normal) > 1 - 1e-6
    second = nearest_touch(faces, foot, first) if first.gap < 0 else no_touch()
    for touch in (no_touch() if is_covered else own, first, second):
        if touch.gap < 0:
            point = moved(envelope.lowest_point(foot, touch.normal), -touch.gap, touch.normal)
            added.append((_FLOOR, geom, Touch(point, touch.normal, -touch.gap)))
            frictions.append(touch.friction)


@subroutine
def _amend(robot: Record, found: _Contacts, first_proxy: int, up: Vector, rise: float) -> None:
    """Drops MuJoCo's contacts of the feet, and lifts the belly with the casters.

    What is under the belly is ground, and so makes no event.
    """
    for k in range(len(found.geoms)):
        for side in range(2):
            geom, other = found.geoms[k, side], found.geoms[k, 1 - side]
            if other != _FLOOR and other < first_proxy:
                continue
            upward = dot(vector(found.frames[k]), up) * (2 * side - 1)
            is_dropped = False
            for foot in robot.feet:
                is_dropped |= geom == foot
            if geom == robot.body and upward > _BELLY_COS:
                found.geoms[k, 1 - side] = _FLOOR
                found.gaps[k] += rise * upward
                is_dropped = found.gaps[k] >= 0
            if is_dropped:
                found.is_excluded[k], found.addresses[k] = 1, -1


@subroutine
def _add_geom(
    added: list[Added], moving: MovingGeoms, geom: int, ground: Record, data: Floats
) -> None:
    """Any other geom meets the ground's tangent plane under its centre."""
    convex = convex_of(moving, geom)
    centre, size = convex.solid.centre, 4 * length(convex.solid.half)
    distance, normal = gap_to_shape(ground, data, centre)
    if distance < size / 4:
        below = moved(centre, -distance, normal)
        x = unit(flattened((0.0, 1.0, 0.0) if abs(normal[1]) < 0.7 else (1.0, 0.0, 0.0), normal))
        y, back = cross(normal, x), moved(below, -size, x)
        plane = triangle_solid(moved(below, size, x), moved(back, size, y), moved(back, -size, y))
        for touch in touches_of(convex, moving.faces, [plane]):
            added.append((_FLOOR, geom, touch))  # noqa: PERF401


@kernel
def _give_frictions(added: Table, of_solids: Floats, of_wheels: Floats, frictions: Floats) -> None:
    for k in range(len(added)):
        if not isnan(of_solids[k]):
            mu = max(of_wheels[added[k].geoms[1], 0] * of_solids[k], LEAST_FRICTION)
            frictions[k, 0] = frictions[k, 1] = mu
