"""A factory's shapes that are no obstacles, for cameras and contacts: belts, arms and cargo."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.arms.shapes import Hit, first_below, hits, pieces_of, place_pieces
from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.expectations import MAP_WALLS
from vdsim_ros.scene.factory.equipment import BELT_M
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.world.geometry.shapes import BOX, NOBODY, SHAPE, ShapeSet, leaves_in_order
from vdsim_ros.world.world import World

BELT_COLOR = (0.13, 0.14, 0.15)
# An arm is searched for contacts whenever a joint has turned this far: less than a link is thick.
SEARCH_RAD = 0.04
_leaves = cache(leaves_in_order)


class Surroundings(NamedTuple):
    """What an arm can touch besides the factory's moving shapes."""

    world: World
    agents: ShapeSet
    names: Mapping[int, str]  # of the owners of `agents`


class MovingShapes:
    """`belts` never moves, and `pieces` has each arm's tubes in its own frames."""

    def __init__(self, factory: Factory, arms: Mapping[str, Arm], floor_z: float) -> None:
        self._floor_z, self._arms = floor_z, {name: k for k, name in enumerate(arms)}
        # By entity, the `kind` and the `other` of a contact with it.
        self._names = [("arm", name) for name in arms]
        self.belts: Table = np.zeros(len(factory.conveyors), SHAPE)
        for k, belt in enumerate(factory.keys.conveyors):
            half_size = (belt.length / 2, belt.width / 2, BELT_M / 2)
            pos = (*belt.point(belt.length / 2), floor_z + belt.height - BELT_M / 2)
            rot = euler2mat(0.0, 0.0, belt.yaw)
            self.belts[k] = (BOX, NOBODY, len(self._names), half_size, pos, rot, BELT_COLOR)
            self._names.append(("obstacle", belt.id))
        self._names.append(("cargo", "cargo"))
        self.pieces = {name: pieces_of(arm.keys, arm.chain) for name, arm in arms.items()}
        self._placed: dict[str, Table] = {}
        for name, arm in arms.items():
            self._placed[name] = self.pieces[name][list(SHAPE.names or ())].astype(SHAPE)
            self._placed[name]["entity"] = self._arms[name]
            self.place(arm, arm.joints)

    def place(self, arm: Arm, joints: Floats) -> Floats:
        """Puts an arm's tubes at these angles, and returns its tool's pose in the world."""
        frames_w = arm.chain.base_w @ arm.chain.frames(joints)
        place_pieces(self.pieces[arm.name], frames_w, self._placed[arm.name])
        return np.asarray(frames_w[-1])

    def now(
        self, cargo: Table, holders: Mapping[int, str], tops: Sequence[Texture | None] = ()
    ) -> ShapeSet:
        """All shapes. A row of `cargo` that is in `holders` counts as a part of that arm."""
        parts = (cargo, self.belts, *self._placed.values())
        table = np.frombuffer(bytearray().join(part.tobytes() for part in parts), SHAPE)
        table["entity"][: len(cargo)] = len(self._names) - 1
        for row, arm in holders.items():
            table["entity"][row] = self._arms[arm]
        faces = [(None, None, None, None, top, None) if top else () for top in tops]
        textures = (*faces, *[()] * (len(table) - len(faces))) if any(faces) else ()
        return ShapeSet(table, _leaves(len(table)), skins=textures)

    def contacts(
        self, arm: str, moving: ShapeSet, around: Surroundings
    ) -> Iterator[tuple[str, str, Hit]]:
        """The kind and name of all that an arm, but for its base, or its cargo touches."""
        entity = self._arms[arm]
        rows = (moving.table["entity"] == entity).nonzero()[0].tolist()
        del rows[-len(self.pieces[arm])]
        own, obstacles = moving.table[rows], around.world.obstacles.shapes
        for hit in hits(own, moving, entity):
            yield *self._names[int(moving.table["entity"][hit.row])], hit
        for hit in hits(own, obstacles):
            yield "obstacle", obstacles.obstacles[hit.row].id, hit
        for hit in hits(own, around.world.walls):
            yield "map", MAP_WALLS, hit
        for hit in hits(own, around.agents):
            yield "agent", around.names[around.agents.table["owner"][hit.row]], hit
        row, depth = first_below(own, self._floor_z)
        if row >= 0:
            x, y, _ = own["pos"][row].tolist()
            yield "floor", "floor", Hit(NOBODY, (x, y, self._floor_z), (0.0, 0.0, 1.0), depth)
