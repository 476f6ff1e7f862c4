"""The levels of the ground over a place, and the one on which an agent starts."""

from math import cos, hypot, inf, isnan, nan, sin
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import UNTURNED, cross, minus
from vdsim_ros.core.state import Vector
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.world.geometry.shapes import BOX, Solid
from vdsim_ros.world.geometry.triangles import corners_of
from vdsim_ros.world.ground.envelope import HIGHEST_STEP, LEAST_UPWARD
from vdsim_ros.world.ground.solids import Solids, faces_near
from vdsim_ros.world.ground.surface import Surface

_EDGE_M, _SAME_HEIGHT_M = 1e-7, 1e-5
# The ground under a wheel is this near to the plane of the ground under the agent's middle.
_MOST_BEND = 0.5


class Level(NamedTuple):
    """Where a vertical line meets the scene's own ground, or the part in `row` of the solids."""

    point: Vector
    normal: Vector
    row: int = -1
    is_of_mesh: bool = False
    friction: float = nan

    @property
    def height(self) -> float:
        return self.point[2]

    def height_at(self, x: float, y: float) -> float:
        """Of its tangent plane."""
        (x0, y0, z0), (east, north, up) = self.point, self.normal
        return z0 - (east * (x - x0) + north * (y - y0)) / up

    def friction_or(self, default: float) -> float:
        return default if isnan(self.friction) else self.friction


def levels_at(surface: Surface, solids: Solids | None, x: float, y: float) -> list[Level]:
    """From the scene's own ground upward: floors, whose normals point up, and ceilings."""
    x, y = float(x), float(y)
    own = Level((x, y, float(surface.heights(np.array([[x, y]]))[0])), (0.0, 0.0, 1.0))
    if solids is None or not _may_cover(solids, x, y):
        return [own]
    found = sorted((Level(*numbers) for numbers in _crossings(solids, x, y)), key=_upward_order)
    # Seen from the sky, a part's first face is a floor, however its file winds it.
    is_inside_out = {level.row: level.is_of_mesh and level.normal[2] < 0 for level in found}
    found = [_flipped(level) if is_inside_out[level.row] else level for level in found]
    over = (level for level in found if level.height > own.height - _SAME_HEIGHT_M)
    return [own, *sorted(over, key=_upward_order)]


def storey_of(levels: list[Level], z: float, step: float, headroom: float) -> Level:
    """The highest floor with headroom that is at most a step over `z`, or else the lowest."""
    floors = [floor for k, floor in enumerate(levels) if _is_free(floor, levels[k + 1 :], headroom)]
    if under := [floor for floor in floors if floor.height <= z + step]:
        return under[-1]
    # What starts in a plain box or pillar is misplaced, and is not meant to stand on it.
    likely = (f for f in floors if f.is_of_mesh or f.row < 0 or f.normal[2] < 1 - 1e-9)
    return next(likely, levels[0])


def levels_under_wheels(
    surface: Surface,
    solids: Solids | None,
    spawn: Spawn,
    wheels: Floats,
    radius: float,
    headroom: float,
) -> list[Level]:
    """What each wheel stands on at a spawn. `wheels` has rows of x and y from the spawn's point."""
    step, (c, s) = HIGHEST_STEP * radius, (cos(spawn.yaw), sin(spawn.yaw))
    middle = storey_of(levels_at(surface, solids, spawn.x, spawn.y), spawn.z, step, headroom)
    chosen, own = [], []
    for ahead, left in wheels.tolist():
        x, y = spawn.x + c * ahead - s * left, spawn.y + s * ahead + c * left
        levels, expected = levels_at(surface, solids, x, y), middle.height_at(x, y)
        own.append(levels[0])
        expected = levels[0].height if middle.row < 0 else expected
        bend = _MOST_BEND * hypot(ahead, left)
        near = (
            level
            for k, level in enumerate(levels)
            if _is_free(level, levels[k + 1 :], 2 * radius)
            and -step - bend <= level.height - expected <= step + bend * (level.normal[2] < 1)
        )
        if floors := [(abs(level.height - expected), level) for level in near]:
            chosen.append(min(floors)[1])
    # An agent does not balance on what is too small for its wheels.
    return chosen if len(chosen) == len(wheels) else own


def _upward_order(level: Level) -> tuple[int, bool, int]:
    """Of a floor and a ceiling at one height, the ceiling belongs to what stands on the floor."""
    return round(level.height / _SAME_HEIGHT_M), level.normal[2] < 0, level.row


def _flipped(level: Level) -> Level:
    x, y, z = level.normal
    return level._replace(normal=(-x, -y, -z))


def _is_free(floor: Level, above: list[Level], headroom: float) -> bool:
    if floor.normal[2] < LEAST_UPWARD:
        return False
    # A floor that comes next has no underside, as a terrain has none: the plane is buried there.
    is_buried = floor.row < 0 and above and above[0].normal[2] > 0
    return not (is_buried or (above and above[0].height - floor.height < headroom))


def _may_cover(solids: Solids, x: float, y: float) -> bool:
    low, high = solids.bounds[1, :, :2]
    return bool((low <= (x, y)).all() and (high >= (x, y)).all())


@kernel
def _crossings(solids: Solids, x: float, y: float) -> list[tuple[Vector, Vector, int, bool, float]]:
    """The fields of a Level for each face that the vertical line meets."""
    low, high = solids.bounds[1, 0, 2], solids.bounds[1, 1, 2]
    line = Solid(BOX, (x, y, (low + high) / 2), UNTURNED, (1e-3, 1e-3, (high - low) / 2 + 1e-3))
    found = []
    for face in faces_near(solids, line):
        (a, b, c), normal = corners_of(face.triangle), face.triangle.axes[2]
        if abs(normal[2]) < 1e-6:
            continue
        point = (x, y, a[2] - (normal[0] * (x - a[0]) + normal[1] * (y - a[1])) / normal[2])
        inset = inf
        for start, end in ((a, b), (b, c), (c, a)):
            edge = minus(end, start)
            area = cross(edge, minus(point, start))[2] * np.sign(normal[2])
            inset = min(inset, area / hypot(edge[0], edge[1]))
        if inset > -_EDGE_M:
            found.append((point, normal, face.row, face.is_of_mesh, face.friction))
    return found
