"""The obstacles' markers. A mesh goes as its triangles, so that rviz needs none of its files.

Triangles make long messages. So what is complex and stays where it is, the scenery, has a topic of
its own, which a spawn or a moving obstacle does not send again.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from transforms3d.euler import mat2euler

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.memo import Memo
from vdsim_ros.formats.meshes.mesh import GREY
from vdsim_ros.messages.template import Piece
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import UNSCALED, ZERO, Part, as_vector
from vdsim_ros.topics.markers import MARKER_TYPES, TRIANGLES, Marker, marker, piece_of
from vdsim_ros.topics.naming import WORLD_FRAME, obstacle_frame
from vdsim_ros.world.tessellation.appearance import look_of, shown_mesh, triangle_colors
from vdsim_ros.world.tessellation.solids import unit_normals

# In one message. A triangle takes 72 bytes, or 120 with colours of its own.
MOST_SCENERY_TRIANGLES, MOST_OTHER_TRIANGLES = 60_000, 4_000
# Stands for the points. It is no coordinate of a pose, and no text.
_POINT_MARK = (-1.2345678e300,) * 3
_TO_SUN, _AMBIENT = np.array([-0.34, -0.53, 0.78]), 0.55


class Scenery:
    """The fixed obstacles that have a mesh or several parts, while they are as at first."""

    def __init__(self, obstacles: Iterable[Obstacle]) -> None:
        self._first = [o for o in obstacles if o.is_complex and not o.mass]
        self.obstacles = tuple(self._first)
        self.exists = bool(self._first)

    def follow(self, by_id: Mapping[str, Obstacle]) -> None:
        """`obstacles` stays the same object unless one has changed, gone or come back."""
        present = []
        for index, first in enumerate(self._first):
            if (now := by_id.get(first.id)) is first or now == first:
                # A reset may read it anew, and comparing parts takes long.
                self._first[index] = now or first
                present.append(self._first[index])
        if [o.id for o in present] != [o.id for o in self.obstacles]:
            self.obstacles = tuple(present)


def obstacle_pieces(obstacles: Sequence[Obstacle], most_triangles: int, memo: Memo) -> list[Piece]:
    """A marker for each visible part, posed at its centre. The finest meshes are simplified."""
    meshes = [part.mesh for o in obstacles for part in o.parts if part.visible and part.mesh]
    counts = np.array([len(mesh.triangles) for mesh in meshes], int)
    # A power of two, so that few changes of the obstacles simplify anything anew.
    limit = 1 << most_triangles.bit_length()
    while np.minimum(counts, limit).sum() > most_triangles:
        limit //= 2
    return [piece for obstacle in obstacles for piece in memo(_pieces, obstacle, limit)]


def _pieces(obstacle: Obstacle, most_triangles: int) -> list[Piece]:
    """Those of a free obstacle ride on its frame, so they are not sent again when it moves."""
    primitives, meshes, frame = [], [], WORLD_FRAME
    if obstacle.mass:
        frame, obstacle = obstacle_frame(obstacle.id), replace(obstacle, pos=ZERO, rpy=ZERO)
    for part in (part for part in obstacle.parts if part.visible):
        kind, color = MARKER_TYPES[part.shape], (*(part.color or GREY), 1.0)
        centre, rot = obstacle.pose_of(part)
        pose = (as_vector(centre.tolist()), mat2euler(rot) if any(part.rpy) else obstacle.rpy)
        shape = marker("obstacles", kind, frame, part.size, color, *pose)
        shape["text"] = obstacle.id
        if part.mesh:
            meshes.append(mesh_piece(shape, part, most_triangles))
        else:
            primitives.append(shape)
    return [piece_of(primitives), *meshes]


def mesh_piece(box: Marker, part: Part, most_triangles: int) -> Piece:
    """The part's triangles in place of the marker of its box, unless simplifying leaves none."""
    corners, colors = _triangles(look_of(part), most_triangles)
    if not len(corners):
        return piece_of([box])
    fields = box | {"type": TRIANGLES, "scale": UNSCALED}
    if len(colors) == 1:
        return _TrianglePiece(fields | {"color": (*colors[0], 1.0)}, corners, colors[:0])
    return _TrianglePiece(fields, corners, colors)


@lru_cache(maxsize=256)
def _triangles(part: Part, most: int) -> tuple[Floats, Floats]:
    """The corners, and one colour or that of each corner."""
    mesh = shown_mesh(part, most)
    corners, colors = mesh.vertices[mesh.triangles], triangle_colors(mesh)
    if (colors == colors[:1]).all():
        return corners, colors[:1]
    # rviz does not light triangles that have colours of their own.
    light = _AMBIENT + (1 - _AMBIENT) * np.abs(unit_normals(corners) @ _TO_SUN)
    return corners, np.repeat(colors * light[:, None], 3, axis=0)


class _TrianglePiece(Piece):
    """One marker, whose points and colours go in as arrays: an object for each takes seconds."""

    def __init__(self, fields: Marker, corners: Floats, colors: Floats) -> None:
        self.count, self._corners, self._colors = 1, corners, colors
        self._with_one_point = piece_of([fields | {"points": [_POINT_MARK]}])

    def at(self, offset: int) -> bytes:
        head, _, tail = self._with_one_point.at(offset).partition(struct.pack("<3d", *_POINT_MARK))
        # The count of points ends the head, but for padding. That of colours begins the tail.
        head, _, padding = head.rpartition(struct.pack("<I", 1))
        points = struct.pack("<I", 3 * len(self._corners)) + padding
        points += self._corners.astype("<f8").tobytes()
        colors = struct.pack("<I", len(self._colors))
        colors += np.insert(self._colors, 3, 1.0, axis=1).astype("<f4").tobytes()
        return b"".join([head, points, colors, tail[4:]])
