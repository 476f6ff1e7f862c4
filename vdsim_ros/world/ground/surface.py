"""The ground's shape and roughness, as kernels ask for them."""

from collections.abc import Iterator
from math import cos, floor, hypot, pi, sin, sqrt, tan
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.lookup import bilinear, on_grid
from vdsim_ros.core.math.vectors import dot, flattened, moved, unit
from vdsim_ros.core.state import Vector
from vdsim_ros.core.tables import Pool
from vdsim_ros.scene.world.ground import Ground, Stunt
from vdsim_ros.world.ground.friction import packed_patches
from vdsim_ros.world.ground.roughness import PERIOD_M, profiles

_SHAPES = ("plane", "terrain", "ramp", "loop", "banked")
PLANE, TERRAIN, RAMP, LOOP, CONE = range(5)
_SHORTEST_WAVE_M = 0.1
# A terrain has its highest point tabled for blocks of 4, 16, 64 and 256 cells a side.
TOP_LEVELS = 4
_INTEGERS = "shape heights_start nx ny profile_start profile_count patch_start patch_count"
_FLOATS = (
    "height slope_x slope_y x0 y0 dx dy ramp_start ramp_top ramp_end ramp_height "
    "centre_x centre_y_or_z radius wave_height long_wave short_wave mu mu_right mu_boundary_y "
    "highest"
)
GROUND = np.dtype(
    [(n, "i8") for n in _INTEGERS.split()]
    + [(n, "f8") for n in _FLOATS.split()]
    + [("tops_start", "i8", TOP_LEVELS)]
)

# How far a point is from the ground, negative below it, and the ground's unit normal there.
Gap = tuple[float, Vector]


class Surface:
    """A scene's ground as one GROUND record, and the tables that it points into."""

    def __init__(self, ground: Ground) -> None:
        stunt, pool = ground.stunt or Stunt(), Pool()
        values: dict[str, Any] = {
            "shape": _SHAPES.index(ground.shape),
            "height": ground.height,
            "slope_x": tan(ground.grade),
            "slope_y": tan(ground.bank),
            "ramp_start": stunt.x_start,
            "ramp_top": stunt.x_top,
            "ramp_end": stunt.x_top + stunt.lip_m,
            "ramp_height": stunt.height_m,
            "centre_x": stunt.center_x,
            "centre_y_or_z": stunt.center_z,
            "radius": stunt.radius_m,
            "wave_height": ground.rough_amp,
            "long_wave": 2 * pi / max(ground.rough_wl, _SHORTEST_WAVE_M),
            "short_wave": 2 * pi / max(0.37 * ground.rough_wl, _SHORTEST_WAVE_M),
            "mu": ground.mu,
            "mu_right": ground.mu_right,
            "mu_boundary_y": ground.mu_boundary,
            "patch_start": pool.add(packed_patches(ground.friction_patches)),
            "patch_count": len(ground.friction_patches),
        }
        if terrain := ground.terrain:
            values |= {key: getattr(terrain, key) for key in ("nx", "ny", "x0", "y0", "dx", "dy")}
            values["heights_start"] = pool.add(terrain.heights)
            values["tops_start"] = [pool.add(tops) for tops in _block_tops(terrain.heights)]
            values["highest"] = terrain.heights.max()
        if ground.psd:
            tracks = profiles(ground.psd, ground.rough_seed)
            values |= {"profile_start": pool.add(tracks), "profile_count": tracks.shape[1]}
        self.table: Table = np.zeros(1, GROUND)
        for name, value in values.items():
            self.table[name] = value
        self.data = pool.table

    def heights(self, points: Floats) -> Floats:
        """The ground's heights at rows of x and y, without roughness. In a loop, its floor's."""
        out = np.empty(len(points))
        _heights(self.table, self.data, np.array(points, np.float64, order="C"), out)
        return out


def _block_tops(heights: Floats) -> Iterator[Floats]:
    tops = np.maximum(heights[:-1], heights[1:])
    tops = np.maximum(tops[:, :-1], tops[:, 1:])
    for _ in range(TOP_LEVELS):
        for axis in range(2):
            tops = np.maximum.reduceat(tops, np.arange(0, tops.shape[axis], 4), axis=axis)
        yield tops


@kernel
def _heights(grounds: Table, data: Floats, points: Floats, out: Floats) -> None:
    for k in range(len(points)):
        out[k] = height_and_slopes(grounds[0], data, points[k, 0], points[k, 1])[0]


@subroutine
def height_and_slopes(ground: Record, data: Floats, x: float, y: float) -> Vector:
    """The shape's height, and its rise per metre of x and of y."""
    if ground.shape == PLANE:
        height = ground.height + x * ground.slope_x + y * ground.slope_y
        return height, ground.slope_x, ground.slope_y
    if ground.shape == TERRAIN:
        reach = min(ground.dx, ground.dy) / 4
        east = _terrain(ground, data, x + reach, y) - _terrain(ground, data, x - reach, y)
        north = _terrain(ground, data, x, y + reach) - _terrain(ground, data, x, y - reach)
        return _terrain(ground, data, x, y), east / (2 * reach), north / (2 * reach)
    if ground.shape == RAMP:
        if not ground.ramp_start < x <= ground.ramp_end:
            return 0.0, 0.0, 0.0
        per_metre, half = pi / (ground.ramp_top - ground.ramp_start), ground.ramp_height / 2
        phase = min((x - ground.ramp_start) * per_metre, pi)
        return half * (1.0 - cos(phase)), half * per_metre * sin(phase), 0.0
    dx = x - ground.centre_x
    if ground.shape == LOOP:
        depth = sqrt(max(ground.radius**2 - dx * dx, 1e-6))
        return ground.centre_y_or_z - depth, dx / depth, 0.0
    dy = y - ground.centre_y_or_z
    distance = max(hypot(dx, dy), 1e-9)
    rise = ground.slope_y / distance
    return (distance - ground.radius) * ground.slope_y, rise * dx, rise * dy


@subroutine
def _terrain(ground: Record, data: Floats, x: float, y: float) -> float:
    row = on_grid((y - ground.y0) / ground.dy, ground.ny)
    column = on_grid((x - ground.x0) / ground.dx, ground.nx)
    return bilinear(data, ground.heights_start, ground.nx, row, column)


@subroutine
def gap_to_shape(ground: Record, data: Floats, point: Vector) -> Gap:
    """The gap to the nearest part of the ground's shape, which in a loop may be overhead."""
    x, y, z = point
    if ground.shape == LOOP:
        dx, dz = ground.centre_x - x, ground.centre_y_or_z - z
        distance = max(hypot(dx, dz), 1e-9)
        return ground.radius - distance, (dx / distance, 0.0, dz / distance)
    height, east, north = height_and_slopes(ground, data, x, y)
    normal = unit((-east, -north, 1.0))
    gap = (z - height) * normal[2]
    if ground.shape == RAMP:
        past, above = x - ground.ramp_end, max(z - ground.ramp_height, 0.0)
        # The ramp ends in a wall with an edge on top, and either may be nearer.
        to_edge = hypot(past, above)
        if past > 0 and to_edge < gap:
            return to_edge, (past / to_edge, 0.0, above / to_edge)
        if gap < past <= 0:
            return past, (1.0, 0.0, 0.0)
    return gap, normal


@subroutine
def roughened(
    ground: Record,
    data: Floats,
    smooth: Gap,
    hub: Vector,
    forward: Vector,
    side: int,
    driven: float,
) -> Gap:
    """The gap from a wheel's hub to a smooth ground, with the roughness laid on that.

    A spectrum's two tracks run along the distance driven, so that every heading meets them alike.
    """
    gap, normal = smooth
    if not (ground.wave_height or ground.profile_count):
        return gap, normal
    if ground.profile_count:
        height, slope = _profile(ground, data, side, driven)
    else:
        forward = (1.0, 0.0, 0.0)
        long, short = ground.long_wave * hub[0], ground.short_wave * hub[0] + 1.3
        height = ground.wave_height * (sin(long) + sin(short) / 2)
        slope = ground.wave_height * (
            ground.long_wave * cos(long) + ground.short_wave * cos(short) / 2
        )
    tilted = unit(moved(normal, -slope, flattened(forward, normal)))
    return (gap - height) * dot(tilted, normal), tilted


@inlined
def _profile(ground: Record, data: Floats, side: int, driven: float) -> tuple[float, float]:
    """A track's height and slope, on the cubic that fits both at the two nearest samples."""
    count = ground.profile_count
    spacing = PERIOD_M / count
    position = driven / spacing if abs(driven) < 1e12 else 0.0
    index = floor(position)
    t = position - index
    low = ground.profile_start + 2 * (side * count + index % count)
    high = ground.profile_start + 2 * (side * count + (index + 1) % count)
    chord, first, last = (data[high] - data[low]) / spacing, data[low + 1], data[high + 1]
    square, cube = 3 * chord - 2 * first - last, first + last - 2 * chord
    height = data[low] + spacing * t * (first + t * (square + t * cube))
    return height, first + t * (2 * square + 3 * t * cube)
