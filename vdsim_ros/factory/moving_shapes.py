"""A factory's shapes that are no obstacles, for cameras and contacts: belts, arms and cargo."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.state import Vector
from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.arms.shapes import first_below, hits, pieces_of, place_pieces
from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.expectations import MAP_WALLS
from vdsim_ros.scene.factory.equipment import BELT_M
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.scene.world.obstacles import as_vector
from vdsim_ros.world.geometry.shapes import BOX, NOBODY, SHAPE, ShapeSet, leaves_in_order
from vdsim_ros.world.world import World

BELT_COLOR = (0.13, 0.14, 0.15)
CARGO = "cargo"
# An arm is searched for contacts whenever a joint has turned this far: less than a link is thick.
SEARCH_RAD = 0.04
_leaves = cache(leaves_in_order)


class Meeting(NamedTuple):
    """What an arm touches, with the `kind` of a contact."""

    kind: str
    other: str
    position: Vector
    normal: Vector
    depth: float


class MovingShapes:
    """`belts` never moves, and `pieces` has each arm's in its own frames."""

    def __init__(self, factory: Factory, arms: Mapping[str, Arm], floor_z: float) -> None:
        self._floor_z, self._arms = floor_z, {name: k for k, name in enumerate(arms)}
        belts = factory.keys.conveyors
        self._names = [
            *(("arm", name) for name in arms),
            *(("obstacle", b.id) for b in belts),
            (CARGO, CARGO),
        ]
        self.belts: Table = np.zeros(len(belts), SHAPE)
        for entity, (shape, belt) in enumerate(zip(self.belts, belts, strict=True), len(arms)):
            shape["kind"], shape["owner"], shape["entity"], shape["color"] = (
                BOX,
                NOBODY,
                entity,
                BELT_COLOR,
            )
            shape["half_size"] = (belt.length / 2, belt.width / 2, BELT_M / 2)
            shape["pos"] = (*belt.point(belt.length / 2), floor_z + belt.height - BELT_M / 2)
            shape["rot"] = euler2mat(0.0, 0.0, belt.yaw)
        self.pieces = {name: pieces_of(arm.keys, arm.chain) for name, arm in arms.items()}
        self._placed: dict[str, Table] = {}
        for name, pieces in self.pieces.items():
            self._placed[name] = np.zeros(len(pieces), SHAPE)
            self._placed[name][...] = pieces[list(SHAPE.names or ())]
            self._placed[name]["entity"] = self._arms[name]

    def place(self, arm: Arm, joints: Floats) -> Floats:
        """Returns its tool's pose in the world."""
        frames_w = arm.chain.base_w @ arm.chain.frames(joints)
        place_pieces(self.pieces[arm.name], frames_w, self._placed[arm.name])
        return np.asarray(frames_w[-1])

    def now(
        self, cargo: Table, holders: Mapping[int, str], tops: Sequence[Texture | None] = ()
    ) -> ShapeSet:
        """`holders` has, by row of `cargo`, the arm as a part of which that counts."""
        parts = (cargo, self.belts, *self._placed.values())
        table = np.frombuffer(bytearray().join(part.tobytes() for part in parts), SHAPE)
        table["entity"][: len(cargo)] = len(self._names) - 1
        for row, arm in holders.items():
            table["entity"][row] = self._arms[arm]
        faces = [(None, None, None, None, top, None) if top else () for top in tops]
        textures = (*faces, *[()] * (len(table) - len(faces))) if any(faces) else ()
        return ShapeSet(table, _leaves(len(table)), skins=textures)

    def met(
        self,
        arm: str,
        moving: ShapeSet,
        world: World,
        agents: ShapeSet,
        agent_names: Mapping[int, str],
    ) -> Iterator[Meeting]:
        """The contacts of an arm, but for its base, and of its cargo. `moving` is from `now`."""
        entity = self._arms[arm]
        rows = (moving.table["entity"] == entity).nonzero()[0].tolist()
        del rows[-len(self.pieces[arm])]
        own, obstacles = moving.table[rows], world.obstacles.shapes
        for hit in hits(own, moving, entity):
            kind, other = self._names[int(moving.table["entity"][hit.row])]
            yield Meeting(kind, other, *hit[1:])
        for hit in hits(own, obstacles):
            yield Meeting("obstacle", obstacles.obstacles[hit.row].id, *hit[1:])
        for hit in hits(own, world.walls):
            yield Meeting("map", MAP_WALLS, *hit[1:])
        for hit in hits(own, agents):
            yield Meeting("agent", agent_names[agents.table["owner"][hit.row]], *hit[1:])
        row, depth = first_below(own, self._floor_z)
        if row >= 0:
            position = as_vector((*own["pos"][row, :2].tolist(), self._floor_z))
            yield Meeting("floor", "floor", position, (0.0, 0.0, 1.0), depth)
