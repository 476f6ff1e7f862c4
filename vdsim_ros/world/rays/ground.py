"""Where rays meet the ground's shape. They do not see its roughness."""

from math import asin, copysign, cos, floor, inf, pi, sin, sqrt

import numpy as np

from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import inlined, long_kernel, subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import dot, moved, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.ground import surface
from vdsim_ros.world.ground.surface import TOP_LEVELS, gap_to_shape, height_and_slopes
from vdsim_ros.world.rays.grid import GROUND, NOTHING, Rays, direction, pose_axes, row_terms

# A sensor that is in the ground looks from this far above it, so that level rays pass.
_LIFT_M = 1e-9
_CELL_EDGE = 1e-9


@long_kernel
def cast_ground(grounds: Table, data: Floats, reach: float, rays: Rays) -> None:
    """Ends every ray at the ground, or at `reach` with nothing hit."""
    columns, rows, pose, distance, what = rays
    ground, origin = grounds[0], vector(pose[0])
    if ground.shape == surface.LOOP:
        gap, up = gap_to_shape(ground, data, origin)
    else:
        gap = origin[2] - height_and_slopes(ground, data, origin[0], origin[1])[0]
        up = (0.0, 0.0, 1.0)
    origin, gap = moved(origin, max(_LIFT_M - gap, 0.0), up), max(gap, _LIFT_M)
    is_flat = ground.shape == surface.PLANE or (
        ground.shape == surface.CONE and ground.slope_y == 0
    )
    down = (ground.slope_x if ground.shape == surface.PLANE else 0.0, ground.slope_y, -1.0)
    for row in range(distance.shape[0]):
        terms = row_terms(rows, row, pose_axes(pose))
        if is_flat:
            for column in range(distance.shape[1]):
                closing = dot(down, direction(terms, columns, column))
                distance[row, column] = gap / closing if closing > 0 else inf
        else:
            for column in range(distance.shape[1]):
                ray = direction(terms, columns, column)
                distance[row, column] = _to_curved(ground, data, origin, ray, reach)
        for column in range(distance.shape[1]):
            found = distance[row, column]
            what[row, column] = np.int32(GROUND if found <= reach else NOTHING)
            distance[row, column] = min(found, reach)


@subroutine
def _to_curved(ground: Record, data: Floats, origin: Vector, ray: Vector, reach: float) -> float:
    if ground.shape == surface.TERRAIN:
        return _to_terrain(ground, data, origin, ray, reach)
    if ground.shape == surface.RAMP:
        return _to_ramp(ground, origin, ray, reach)
    x = origin[0] - ground.centre_x
    if ground.shape == surface.LOOP:
        z = origin[2] - ground.centre_y_or_z
        squares, room = ray[0] ** 2 + ray[2] ** 2, ground.radius**2 - x * x - z * z
        return _roots(-squares, -2 * (x * ray[0] + z * ray[2]), room)[0]
    # The cone is one half of: (height above its tip)^2 = (slope * distance from its axis)^2.
    y, slope = origin[1] - ground.centre_y_or_z, ground.slope_y
    above = origin[2] + ground.radius * slope
    for root in _roots(
        ray[2] ** 2 - slope**2 * (ray[0] ** 2 + ray[1] ** 2),
        2 * (above * ray[2] - slope**2 * (x * ray[0] + y * ray[1])),
        above**2 - slope**2 * (x * x + y * y),
    ):
        if (above + root * ray[2]) * slope >= 0:
            return root
    return inf


@inlined
def _roots(a: float, b: float, c: float) -> tuple[float, float]:
    """The roots of a t^2 + b t + c that are above 0, rising; infinity for each that is not."""
    q = -(b + copysign(sqrt(b * b - 4 * a * c), b)) / 2
    one, other = q / a if q / a > 0 else inf, c / q if c / q > 0 else inf
    return min(one, other), max(one, other)


@subroutine
def _to_terrain(ground: Record, data: Floats, origin: Vector, ray: Vector, reach: float) -> float:
    """Marches a ray over the largest blocks that it stays above, and else from cell to cell."""
    if ray[2] >= 0 and origin[2] > ground.highest:
        return inf
    to_highest = (ground.highest - origin[2]) / ray[2]
    at, end = (max(to_highest, 0.0), reach) if ray[2] < 0 else (0.0, reach)
    end = min(end, to_highest) if ray[2] > 0 else end
    x0, y0 = (origin[0] - ground.x0) / ground.dx, (origin[1] - ground.y0) / ground.dy
    x_rate, y_rate = ray[0] / ground.dx, ray[1] / ground.dy
    level = TOP_LEVELS
    for _ in range(4 * (ground.nx + ground.ny + TOP_LEVELS)):
        if not at <= end:
            break
        x, y = x0 + at * x_rate, y0 + at * y_rate
        if level:
            size = 1 << 2 * level
            columns, rows = -((1 - ground.nx) // size), -((1 - ground.ny) // size)
            column, _, _, to_next_column = _cell(x / size, x_rate / size, columns + 1)
            row, _, _, to_next_row = _cell(y / size, y_rate / size, rows + 1)
            top = data[ground.tops_start[level - 1] + row * columns + column]
            gap, across = origin[2] + at * ray[2] - top, min(to_next_column, to_next_row)
            clear = 0.0 if gap <= 0 else -gap / ray[2] if ray[2] < 0 else inf
            at += min(clear, across)
            level = min(level + 1, TOP_LEVELS) if clear > across else level - 1
            continue
        column, u, du, to_next_column = _cell(x, x_rate, ground.nx)
        row, v, dv, to_next_row = _cell(y, y_rate, ground.ny)
        south = ground.heights_start + row * ground.nx + column
        east, north = data[south + 1] - data[south], data[south + ground.nx] - data[south]
        twist = data[south + ground.nx + 1] - data[south + ground.nx] - east
        gap = origin[2] + at * ray[2] - (data[south] + u * east + v * north + u * v * twist)
        if gap <= 0:
            return at
        across = min(to_next_column, to_next_row)
        rate = ray[2] - du * (east + v * twist) - dv * (north + u * twist)
        root = _roots(-du * dv * twist, rate, gap)[0]
        if root <= across:
            return at + root
        at, level = at + across, 1
    return inf


@inlined
def _cell(position: float, rate: float, count: int) -> tuple[int, float, float, float]:
    """The cell that a ray is entering, the share of it passed, its rate, and the way to its end.

    Past the map's edge, the height stays that of the edge.
    """
    ahead = position + copysign(_CELL_EDGE, rate)
    if not ahead >= 0:
        return 0, 0.0, 0.0, -position / rate if rate > 0 else inf
    if ahead >= count - 1:
        return count - 2, 1.0, 0.0, (count - 1 - position) / rate if rate < 0 else inf
    index = floor(ahead)
    share = position - index
    return index, share, rate, ((1.0 if rate > 0 else 0.0) - share) / rate if rate else inf


@subroutine
def _to_ramp(ground: Record, origin: Vector, ray: Vector, reach: float) -> float:
    """The distance to the nearest of the floor, the lip, the wall that ends it, and the rise."""
    found, x_rate = inf, ray[0] if abs(ray[0]) > 0 else 1e-40
    if ray[2] < 0:
        # The floor goes on under the ramp, where everything else is nearer.
        found = -origin[2] / ray[2]
        to_lip = (ground.ramp_height - origin[2]) / ray[2]
        if to_lip > 0 and ground.ramp_top <= origin[0] + to_lip * x_rate <= ground.ramp_end:
            found = to_lip
    to_wall = (ground.ramp_end - origin[0]) / x_rate
    if x_rate < 0 <= to_wall and origin[2] + to_wall * ray[2] <= ground.ramp_height:
        found = min(found, to_wall)
    # Over the rise, the gap is level + ray[2] t + half cos(phase + turning t).
    half, per_metre = ground.ramp_height / 2, pi / (ground.ramp_top - ground.ramp_start)
    phase, turning = (origin[0] - ground.ramp_start) * per_metre, x_rate * per_metre
    level, limit = origin[2] - half, min(found, reach)
    # It only falls or only rises between these phases.
    parallel = asin(clamp(ray[2] / (half * turning + 1e-300), 0.0, 1.0))
    marks = (0.0, parallel, pi - parallel, pi)
    marks = marks if turning > 0 else marks[::-1]
    for k in range(3):
        low = clamp((marks[k] - phase) / turning, 0.0, limit)
        high = clamp((marks[k + 1] - phase) / turning, 0.0, limit)
        if low < high and level + ray[2] * high + half * cos(phase + turning * high) < 0:
            at = (low + high) / 2
            for _ in range(80):
                gap = level + ray[2] * at + half * cos(phase + turning * at)
                low, high = (at, high) if gap > 0 else (low, at)
                step = -gap / (ray[2] - half * turning * sin(phase + turning * at))
                if abs(step) < 1e-10:
                    break
                at = at + step if low < at + step < high else (low + high) / 2
            return at
    return found
