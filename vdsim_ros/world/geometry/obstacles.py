"""The shapes that are no agent's: obstacles, which may change, and an occupancy map's walls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats, Indices, Table
from vdsim_ros.core.errors import PlacementError, suggestion
from vdsim_ros.formats.meshes.mesh import GREY
from vdsim_ros.formats.nav2_map import MAX_WALLS, OccupancyMap
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import ZERO, Part
from vdsim_ros.world.geometry.mesh_trees import Meshes, meshes_of
from vdsim_ros.world.geometry.rigid_motion import place_parts
from vdsim_ros.world.geometry.shapes import BOX, KINDS, NOBODY, SHAPE, ShapeSet, leaves_by_place
from vdsim_ros.world.ground.surface import Surface

WALL_HEIGHT_M = 2.0
_PIECE_M = 0.5
WALL_COLOR = (0.82, 0.8, 0.76)


class _Placed(NamedTuple):
    """An obstacle, and a row of a shape table for each of its parts.

    A free one also has those rows in its own frame.
    """

    obstacle: Obstacle
    entity: int
    rows: bytes
    own_rows: bytes


@dataclass(frozen=True, eq=False)
class _Selection:
    """Some of all the obstacles' parts, with what stays the same while those move."""

    rows: Indices
    leaves: Indices
    parts: tuple[Part, ...]
    owners: list[int]  # by row, the obstacle's place among all
    surfaces: Floats
    has_surfaces: bool
    has_free: bool

    @cached_property
    def meshes(self) -> Meshes | None:
        return meshes_of(self.parts)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "meshes"}


class _Selections(NamedTuple):
    solid: _Selection
    visible: _Selection
    scanned: _Selection


def _select(obstacles: Sequence[Obstacle], table: Table) -> _Selections:
    owned = [(k, part) for k, obstacle in enumerate(obstacles) for part in obstacle.parts]
    surfaces = np.array([(o.friction, o.restitution) for o in obstacles], float).reshape(-1, 2)

    @cache
    def selection(flags: tuple[bool, ...]) -> _Selection:
        rows, owners = np.flatnonzero(flags), [k for k, _ in compress(owned, flags)]
        parts = tuple(part for _, part in compress(owned, flags))
        leaves = leaves_by_place(table["pos"][rows])
        has_any = (not np.isnan(surfaces).all(), any(obstacle.mass for obstacle in obstacles))
        return _Selection(rows, leaves, parts, owners, surfaces[owners], *has_any)

    return _Selections(
        selection(tuple(part.solid for _, part in owned)),
        selection(tuple(part.visible for _, part in owned)),
        selection(tuple(p.solid if p.scanned is None else p.scanned for _, p in owned)),
    )


class ObstacleShapes(ShapeSet):
    """The solid parts of the obstacles at one time, or those of another selection.

    `edition` stays the same object while only physics moves the obstacles.
    """

    def __init__(
        self,
        placed: dict[str, _Placed],
        whole: Table,
        selections: _Selections,
        own: _Selection,
        edition: object,
    ) -> None:
        self.edition, self.has_free, self.has_surfaces = edition, own.has_free, own.has_surfaces
        self.placed, self.selections, self._whole, self._own = placed, selections, whole, own
        # Those without a part in this set too.
        self.everything = tuple(entry.obstacle for entry in placed.values())
        self._others: dict[bool, ShapeSet] = {}
        table = whole if len(own.rows) == len(whole) else whole.take(own.rows)
        super().__init__(table, own.leaves, tuple(map(self.everything.__getitem__, own.owners)))

    @property
    def parts(self) -> tuple[Part, ...]:
        return self._own.parts

    @property
    def meshes(self) -> Meshes | None:
        return self._own.meshes

    @property
    def surfaces(self) -> Floats:
        return self._own.surfaces

    def owner(self, entity: int) -> Obstacle:
        """The obstacle whose rows have this entity."""
        return self.obstacles[np.searchsorted(self.table["entity"], entity)]

    def seen(self, *, by_camera: bool) -> ShapeSet:
        wanted = self.selections.visible if by_camera else self.selections.scanned
        if wanted is not self._own and by_camera not in self._others:
            shapes = ObstacleShapes(self.placed, self._whole, self.selections, wanted, self.edition)
            self._others[by_camera] = shapes
        return self._others.get(by_camera, self)


class Obstacles:
    """The obstacles, by id. Any number of changes between two steps makes one new shape set."""

    def __init__(self, obstacles: Iterable[Obstacle]) -> None:
        self.by_id: dict[str, Obstacle] = {}
        self._placed: dict[str, _Placed] = {}
        self._entities, self._edition = 0, object()
        self._shapes: ObstacleShapes | None = None
        # A move keeps the trees, whose bounds then stretch to fit.
        self._selections: _Selections | None = None
        for obstacle in obstacles:
            self.put(obstacle)

    @property
    def shapes(self) -> ObstacleShapes:
        """The solid parts. Those of one obstacle share an entity, which rises with the rows."""
        if self._shapes is None:
            whole = np.frombuffer(bytearray().join(p.rows for p in self._placed.values()), SHAPE)
            kept = self._selections = self._selections or _select([*self.by_id.values()], whole)
            self._shapes = ObstacleShapes(
                dict(self._placed), whole, kept, kept.solid, self._edition
            )
        return self._shapes

    def editable(self, obstacle_id: str) -> Obstacle:
        """An obstacle that may be moved or removed. Raises KeyError or PlacementError."""
        if not (obstacle := self.by_id.get(obstacle_id)):
            raise KeyError(f"no obstacle {obstacle_id!r}{suggestion(str(obstacle_id), self.by_id)}")
        if obstacle.is_equipment:
            problem = f"'{obstacle_id}' is a part of the factory; change it in the scene"
            raise PlacementError(problem)
        return obstacle

    def put(self, obstacle: Obstacle) -> None:
        """Adds an obstacle, or replaces the one of its id."""
        if before := self._placed.get(obstacle.id):
            entity = before.entity
        else:
            entity, self._entities = self._entities, self._entities + 1
        if not before or _build(before.obstacle) != _build(obstacle):
            self._selections = None
        own_rows = _rows(replace(obstacle, pos=ZERO, rpy=ZERO), entity) if obstacle.mass else b""
        self._placed[obstacle.id] = _Placed(obstacle, entity, _rows(obstacle, entity), own_rows)
        self.by_id[obstacle.id], self._shapes, self._edition = obstacle, None, object()

    def move(self, ids: Sequence[str], motions: Table) -> None:
        """Gives free obstacles these rows of MOTION, as physics does in each step."""
        entries = [self._placed[name] for name in ids]
        rows, start = bytearray().join(entry.own_rows for entry in entries), 0
        counts, angles = np.array([len(e.obstacle.parts) for e in entries]), np.empty((len(ids), 3))
        place_parts(motions, counts, np.frombuffer(rows, SHAPE), angles)
        columns = (motions["pos"], angles, motions["velocity"], motions["angular_velocity"])
        for (old, entity, _, own_rows), *state in zip(
            entries, *(map(tuple, column.tolist()) for column in columns), strict=True
        ):
            self.by_id[old.id] = new = old.in_state(*state)
            placed, start = bytes(rows[start : start + len(own_rows)]), start + len(own_rows)
            self._placed[old.id] = _Placed(new, entity, placed, own_rows)
        self._shapes = None

    def remove(self, obstacle_id: str) -> None:
        """Removes an obstacle. Raises KeyError or PlacementError."""
        del self.by_id[self.editable(obstacle_id).id], self._placed[obstacle_id]
        self._shapes, self._selections, self._edition = None, None, object()

    def restore(self, shapes: ObstacleShapes) -> None:
        """Returns to what `shapes` was at some time."""
        if shapes is not self._shapes:
            self.by_id = {obstacle.id: obstacle for obstacle in shapes.everything}
            self._placed = dict(shapes.placed)
            self._shapes, self._selections, self._edition = (
                shapes,
                shapes.selections,
                shapes.edition,
            )
            last = max((entry.entity for entry in self._placed.values()), default=0)
            self._entities = max(self._entities, last + 1)


def _build(obstacle: Obstacle) -> tuple[Any, ...]:
    """What a selection keeps of an obstacle."""
    return obstacle.parts, obstacle.friction, obstacle.restitution, obstacle.mass


def _rows(obstacle: Obstacle, entity: int) -> bytes:
    return np.array([_row(obstacle, part, entity) for part in obstacle.parts], SHAPE).tobytes()


def _row(obstacle: Obstacle, part: Part, entity: int) -> tuple[Any, ...]:
    half_size, pose = [extent / 2 for extent in part.size], obstacle.pose_of(part)
    return KINDS.index(part.shape), NOBODY, entity, half_size, *pose, part.color or GREY


def _short_pieces(walls: Indices, most: int) -> Indices:
    """Rectangles of cells, cut to at most this many along each side."""
    for axis in range(2):
        counts = -(-walls[:, 2 + axis] // most)
        offsets = (np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)) * most
        walls = np.repeat(walls, counts, axis=0)
        walls[:, axis] += offsets
        walls[:, 2 + axis] = np.minimum(walls[:, 2 + axis] - offsets, most)
    return walls


def walls_of(grid: OccupancyMap | None, ground: Ground, surface: Surface) -> ShapeSet:
    """A map's walls. Unless the ground is level they are cut short, so that each stands on it."""
    table = np.zeros(0, SHAPE)
    if grid is not None:
        pieces = grid.walls
        if not ground.is_level:
            area_bound = sqrt(pieces[:, 2:].prod(axis=1).sum() / MAX_WALLS)
            pieces = _short_pieces(pieces, ceil(max(_PIECE_M / grid.resolution, area_bound)))
        table = np.zeros(len(pieces), SHAPE)
        x, y, yaw = grid.origin
        rot = euler2mat(0.0, 0.0, yaw)
        low, size = pieces[:, :2] * grid.resolution, pieces[:, 2:] * grid.resolution
        corners = [
            (low + size * share) @ rot[:2, :2].T + (x, y)
            for share in ((0, 0), (0, 1), (1, 0), (1, 1))
        ]
        heights = np.array([surface.heights(corner) for corner in corners])
        foot, top = heights.min(axis=0), heights.max(axis=0) + WALL_HEIGHT_M
        table["kind"], table["owner"], table["rot"], table["color"] = BOX, NOBODY, rot, WALL_COLOR
        table["half_size"] = np.column_stack([size, top - foot]) / 2
        table["pos"] = np.column_stack([corners[0] + corners[3], top + foot]) / 2
    return ShapeSet(table, leaves_by_place(table["pos"]))
