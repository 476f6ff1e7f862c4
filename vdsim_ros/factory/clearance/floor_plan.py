"""The world's shapes as outlines on the floor, for what lies between two heights."""

from collections.abc import Sequence
from itertools import compress
from math import ceil, inf, pi, sqrt
from typing import NamedTuple

import numpy as np

from vdsim_ros.agents.robot.navigation.grid import Grid, cell_of
from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.scene.expectations import MAP_WALLS
from vdsim_ros.world.geometry.shapes import BOX, CYLINDER, MESH, SPHERE
from vdsim_ros.world.tessellation.sections import band_points, reaching
from vdsim_ros.world.tessellation.solids import row_triangles
from vdsim_ros.world.world import World

_SIDES = 48
_SQUARE = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
_TURNS = np.arange(_SIDES) * 2 * pi / _SIDES
# Around the circle, so that no outline is too small.
_RING = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) / np.cos(pi / _SIDES)
_SECTIONS = {BOX: _SQUARE, CYLINDER: _RING}
# A mesh's triangles that are smaller than this share an outline with their neighbours.
_TILE_M = (0.1, 0.1, 0.5)
# Gives the outline of an upright triangle some width.
_SKIN_M = 1e-5
# Two walls make a passage if they face each other within this.
_FACING_COSINE = -0.8


class Outline(NamedTuple):
    """A convex, anticlockwise polygon. `lowest` is the height of its shape's underside."""

    name: str
    corners: Floats
    lowest: float


class Passage(NamedTuple):
    """The gap from one thing to another."""

    width: float
    names: tuple[str, str]
    ends: Floats


def outlines_between(
    world: World, low: float, high: float, *, scanned: bool = False
) -> list[Outline]:
    """The outlines of the obstacles and the map's walls between two heights above the floor.

    They are of the solid parts, or with `scanned` of those that lidars see.
    """
    found, obstacles, floor = [], world.obstacles.shapes, (0, 0, world.ground.height)
    for shapes in (obstacles.seen(by_camera=False) if scanned else obstacles, world.walls):
        for row, shape in enumerate(shapes.table):
            name = shapes.obstacles[row].id if shapes.obstacles else MAP_WALLS
            if shape["kind"] == MESH:
                found += _mesh_outlines(name, row_triangles(shapes, row) - floor, low, high)
                continue
            if shape["kind"] == SPHERE:
                points, lowest = _widest_circle(
                    shape["pos"] - floor, shape["half_size"][0], low, high
                )
            else:
                bottom, top = (ring - floor for ring in _prism(shape))
                points, lowest = _cut(bottom, top, low, high), min(*bottom[:, 2], *top[:, 2])
            if len(corners := _hull(points)) >= 3:
                found.append(Outline(name, corners, float(lowest)))
    return found


def _widest_circle(centre: Floats, radius: float, low: float, high: float) -> tuple[Floats, float]:
    """A sphere's outline between two heights, and the height of its underside."""
    away = max(low - centre[2], centre[2] - high, 0.0)
    return centre[:2] + sqrt(max(radius**2 - away**2, 0.0)) * _RING, centre[2] - radius


def _mesh_outlines(name: str, corners: Floats, low: float, high: float) -> list[Outline]:
    """One for each triangle, or for the small ones of a tile. A mesh is hollow, as to contacts."""
    if not len(corners := reaching(corners, low, high)):
        return []
    points, lowest = band_points(corners, low, high), corners[..., 2].min(axis=1)
    is_small = np.ptp(points, axis=1).max(axis=1) < _TILE_M[0]
    tiles = np.floor(np.column_stack([points[:, 0], lowest]) / _TILE_M)
    own = np.where(is_small, -1, np.arange(len(points)))
    order = np.lexsort(groups := np.vstack([tiles.T, own]))
    starts = np.flatnonzero(np.diff(groups[:, order], prepend=inf).any(axis=0))
    undersides = np.minimum.reduceat(lowest[order], starts).tolist()
    outlines = []
    for group, underside in zip(np.split(points[order], starts[1:]), undersides, strict=True):
        if len(hull := _hull(group)) < 3:
            hull = _hull((hull if len(hull) else group[0, :1])[:, None] + _SKIN_M * _SQUARE)
        outlines.append(Outline(name, hull, underside))
    return outlines


def _prism(shape: Record) -> tuple[Floats, Floats]:
    half = shape["half_size"]
    ring = (_SECTIONS[shape["kind"]] * half[:2]) @ shape["rot"][:, :2].T
    along = half[2] * shape["rot"][:, 2]
    return shape["pos"] + ring - along, shape["pos"] + ring + along


def _cut(bottom: Floats, top: Floats, low: float, high: float) -> Floats:
    """x and y of a prism's corners between two heights, and of where its edges cross those."""
    starts = np.vstack([bottom, top, bottom])
    steps = np.vstack([np.roll(bottom, 1, axis=0), np.roll(top, 1, axis=0), top]) - starts
    points = [starts[(low <= starts[:, 2]) & (starts[:, 2] <= high)]]
    for level in (low, high):
        crosses = (starts[:, 2] < level) != (starts[:, 2] + steps[:, 2] < level)
        share = (level - starts[crosses, 2]) / steps[crosses, 2]
        points.append(starts[crosses] + share[:, None] * steps[crosses])
    return np.vstack(points)[:, :2]


def _hull(points: Floats) -> Floats:
    """The convex hull, by Andrew's monotone chain."""
    ordered = [(at.real, at.imag) for at in np.unique(points.round(9) @ (1, 1j)).tolist()]
    corners: list[tuple[float, ...]] = []
    for half in (ordered, ordered[::-1]):
        chain: list[tuple[float, ...]] = []
        for x, y in half:
            while len(chain) > 1:
                (ax, ay), (bx, by) = chain[-2:]
                if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                    break
                chain.pop()
            chain.append((x, y))
        corners += chain[:-1]
    return np.array(corners)


class FloorPlan:
    """Exact distances to some outlines."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self.outlines = outlines
        corners = [np.zeros((0, 2)), *(outline.corners for outline in outlines)]
        self._starts = np.vstack(corners)
        self._steps = np.vstack([np.roll(c, -1, axis=0) - c for c in corners])
        counts = [len(outline.corners) for outline in outlines]
        self._owners = np.repeat(np.arange(len(outlines)), np.array(counts, int))
        self._firsts = np.flatnonzero(np.diff(self._owners, prepend=-1))

    def fill(self, grid: Grid) -> None:
        """Gives a grid the clearances that a robot would have if it had seen everything."""
        grid.clearance[:] = grid.farthest_m
        for outline in self.outlines:
            _lower(grid, outline.corners)

    def distances(self, place: Floats) -> Floats:
        """The distance to each outline; 0 from inside it."""
        if not self.outlines:
            return np.zeros(0)
        offsets = place - self._starts
        is_left = self._steps[:, 0] * offsets[:, 1] >= self._steps[:, 1] * offsets[:, 0]
        gaps = np.minimum.reduceat(np.hypot(*(self._nearest(place) - place).T), self._firsts)
        return np.where(np.logical_and.reduceat(is_left, self._firsts), 0.0, gaps)

    def near(self, places: Floats, reach: float) -> "FloorPlan":
        """Only the outlines whose bounds come within reach of one of these places."""
        if not self.outlines:
            return self
        west, south = np.minimum.reduceat(self._starts, self._firsts).T - reach
        east, north = np.maximum.reduceat(self._starts, self._firsts).T + reach
        is_near = np.zeros(len(self.outlines), bool)
        for x, y in places:
            is_near |= (west <= x) & (x <= east) & (south <= y) & (y <= north)
        return FloorPlan(list(compress(self.outlines, is_near)))

    def narrowest(self, route: Floats) -> Passage | None:
        """The narrowest of the gaps that a route goes through."""
        best = None
        for place in route if self.outlines else ():
            offsets = self._nearest(place) - place
            gaps = np.hypot(*offsets.T)
            near = gaps.argmin()
            facing = offsets @ offsets[near] < _FACING_COSINE * gaps * gaps[near]
            if facing.any():
                far = np.where(facing, gaps, inf).argmin()
                if best is None or gaps[near] + gaps[far] < best.width + 0.2:
                    passage = self._gap(place, self._owners[near], self._owners[far])
                    best = passage if best is None or passage.width < best.width - 1e-9 else best
        return best

    def _nearest(self, place: Floats, edges: slice = slice(None)) -> Floats:
        """The nearest point of each edge."""
        starts, steps = self._starts[edges], self._steps[edges]
        share = ((place - starts) * steps).sum(axis=1) / (steps * steps).sum(axis=1)
        return np.asarray(starts + share.clip(0, 1)[:, None] * steps)

    def _gap(self, place: Floats, one: int, other: int) -> Passage:
        """From the side of one to the nearest of the other, and back, which squares the gap up."""
        ends = [place]
        for owner in (one, other, one, other):
            first, count = self._firsts[owner], len(self.outlines[owner].corners)
            points = self._nearest(ends[-1], slice(first, first + count))
            ends.append(points[np.hypot(*(points - ends[-1]).T).argmin()])
        names = (self.outlines[one].name, self.outlines[other].name)
        return Passage(float(np.hypot(*(ends[-1] - ends[-2]))), names, np.array(ends[-2:]))


@kernel
def _lower(grid: Grid, corners: Floats) -> None:
    reach, clearance = ceil(grid.farthest_m / grid.cell_m) + 1, grid.clearance
    south, west = cell_of(grid, corners[:, 0].min(), corners[:, 1].min())
    north, east = cell_of(grid, corners[:, 0].max(), corners[:, 1].max())
    for row in range(max(south - reach, 0), min(north + reach + 1, clearance.shape[0])):
        for column in range(max(west - reach, 0), min(east + reach + 1, clearance.shape[1])):
            x, y = grid.west + (column + 0.5) * grid.cell_m, grid.south + (row + 0.5) * grid.cell_m
            squares, is_inside = inf, True
            for k in range(len(corners)):
                dx, dy = corners[k, 0] - corners[k - 1, 0], corners[k, 1] - corners[k - 1, 1]
                px, py = x - corners[k - 1, 0], y - corners[k - 1, 1]
                share = clamp((px * dx + py * dy) / (dx * dx + dy * dy), 0.0, 1.0)
                squares = min(squares, (px - share * dx) ** 2 + (py - share * dy) ** 2)
                is_inside &= dx * py >= dy * px
            clearance[row, column] = min(clearance[row, column], 0 if is_inside else sqrt(squares))
