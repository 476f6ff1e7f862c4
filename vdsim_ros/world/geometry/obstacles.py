"""The shapes that are no agent's: obstacles, which may change, and an occupancy map's walls."""

from collections.abc import Iterable
from math import ceil, sqrt

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Indices
from vdsim_ros.core.errors import PlacementError, suggestion
from vdsim_ros.formats.nav2_map import MAX_WALLS, OccupancyMap
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry.shapes import BOX, KINDS, NOBODY, SHAPE, ShapeSet, leaves_by_place
from vdsim_ros.world.ground.surface import Surface

WALL_HEIGHT_M = 2.0
_PIECE_M = 0.5
WALL_COLOR = (0.82, 0.8, 0.76)


class Obstacles:
    """The obstacles, by id. Any number of changes between two steps makes one new shape set."""

    def __init__(self, obstacles: Iterable[Obstacle]) -> None:
        self.by_id: dict[str, Obstacle] = {}
        self._rows: dict[str, bytes] = {}
        self._entities = 0
        self._shapes: ShapeSet | None = None
        # A move keeps the tree, whose bounds then stretch to fit.
        self._leaves: Indices | None = None
        for obstacle in obstacles:
            self.put(obstacle)

    @property
    def shapes(self) -> ShapeSet:
        if self._shapes is None:
            table = np.frombuffer(bytearray().join(self._rows.values()), SHAPE)
            if self._leaves is None:
                self._leaves = leaves_by_place(table["pos"])
            self._shapes = ShapeSet(table, self._leaves, tuple(self.by_id.values()))
        return self._shapes

    def loose(self, obstacle_id: str) -> Obstacle:
        """An obstacle that may be moved or removed. Raises KeyError or PlacementError."""
        if not (obstacle := self.by_id.get(obstacle_id)):
            raise KeyError(f"no obstacle {obstacle_id!r}{suggestion(str(obstacle_id), self.by_id)}")
        if obstacle.is_equipment:
            problem = f"'{obstacle_id}' is a part of the factory; change it in the scene"
            raise PlacementError(problem)
        return obstacle

    def put(self, obstacle: Obstacle) -> None:
        """Adds an obstacle, or replaces the one of its id."""
        half_size = [extent / 2 for extent in obstacle.size]
        if obstacle.id in self._rows:
            entity = int(np.frombuffer(self._rows[obstacle.id], SHAPE)["entity"][0])
        else:
            entity, self._entities, self._leaves = self._entities, self._entities + 1, None
        pose = (obstacle.pos, euler2mat(*obstacle.rpy))
        row = (KINDS.index(obstacle.shape), NOBODY, entity, half_size, *pose, obstacle.color)
        self._rows[obstacle.id] = np.array(row, SHAPE).tobytes()
        self.by_id[obstacle.id], self._shapes = obstacle, None

    def remove(self, obstacle_id: str) -> None:
        """Removes an obstacle. Raises KeyError or PlacementError."""
        del self.by_id[self.loose(obstacle_id).id], self._rows[obstacle_id]
        self._shapes = self._leaves = None

    def restore(self, shapes: ShapeSet) -> None:
        """Returns to what `shapes` was at some time."""
        if shapes is not self._shapes:
            self.by_id = {obstacle.id: obstacle for obstacle in shapes.obstacles}
            self._rows = dict(zip(self.by_id, (row.tobytes() for row in shapes.table), strict=True))
            self._shapes, self._leaves = shapes, shapes.leaves
            self._entities = max(self._entities, int(shapes.table["entity"].max(initial=0)) + 1)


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
