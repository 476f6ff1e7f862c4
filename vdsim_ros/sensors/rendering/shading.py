"""Colours for what a camera's rays hit: one distant sun, even light around it, and no shadows."""

import threading
from weakref import WeakKeyDictionary

import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table
from vdsim_ros.core.jit import inlined, long_kernel
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import axes_into, dot, into, minus, moved, times, vector
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.sensors.rendering.road_paint import Road, ground_color
from vdsim_ros.sensors.rendering.textures import Bytes, Skins, pack_skins, textured
from vdsim_ros.world.geometry.primitives import face_at
from vdsim_ros.world.geometry.shapes import ShapeSet, solid_of
from vdsim_ros.world.ground.surface import PLANE, gap_to_shape
from vdsim_ros.world.rays import grid
from vdsim_ros.world.rays.casting import Hits
from vdsim_ros.world.rays.grid import RayGrid, Rays, direction, pose_axes, row_terms
from vdsim_ros.world.world import World, WorldSnapshot

_TO_SUN = (-0.36, -0.48, 0.8)
_HORIZON, _ZENITH = (0.8, 0.87, 0.94), (0.36, 0.56, 0.86)


class Painter:
    """Colours the hits of cameras. Any thread may use it."""

    def __init__(self, line: Route | None) -> None:
        self._road = Road(line)
        self._bare = pack_skins([])
        # Of the obstacles, and of a factory's cargo.
        self._packed: dict[bool, tuple[list[tuple[Texture | None, ...]], Skins]] = {}
        self._packing = threading.Lock()

    def paint(
        self, snapshot: WorldSnapshot, rays: RayGrid, pose: Floats, hits: Hits, pixel: float
    ) -> Bytes:
        """`pixel` is a pixel's side at a depth of 1."""
        rgb = np.empty((*rays.shape, 3), np.uint8)
        surface, road = snapshot.world.surface, self._road
        image = ((rays.columns, rays.rows, pose, *hits), pixel, rgb)
        _paint_ground(
            surface.table, surface.data, road.segments, road.starts, road.cells_per_m, *image
        )
        first = 0
        for shapes in snapshot.shape_sets:
            faces, texels = self._skins(shapes)
            _paint_shapes(shapes.table, faces, texels, first, *image)
            first += len(shapes.table)
        return rgb

    def _skins(self, shapes: ShapeSet) -> Skins:
        """Packed again only when the images change, not when their obstacles move."""
        textures = list(shapes.skins) or [part.textures for part in shapes.parts]
        if not any(textures):
            return self._bare
        kind = bool(shapes.skins)
        with self._packing:
            if kind not in self._packed or textures != self._packed[kind][0]:
                self._packed[kind] = (textures, pack_skins(textures))
            return self._packed[kind][1]


_painters: WeakKeyDictionary[World, Painter] = WeakKeyDictionary()


def painter_of(world: World) -> Painter:
    """The one that all cameras in this world share, with its road and its packed textures."""
    return _painters.get(world) or _painters.setdefault(world, Painter(world.driving_line))


@inlined
def _light(normal_to_sun: float) -> float:
    """From 0.5 facing away to 1 facing the sun, so that no face hides its label."""
    return 0.75 + 0.25 * normal_to_sun


@inlined
def _store(rgb: Bytes, row: int, column: int, color: Vector) -> None:
    rgb[row, column, 0] = np.int32(255.0 * color[0] + 0.5)
    rgb[row, column, 1] = np.int32(255.0 * color[1] + 0.5)
    rgb[row, column, 2] = np.int32(255.0 * color[2] + 0.5)


@long_kernel
def _paint_ground(
    grounds: Table,
    data: Floats,
    segments: Floats,
    starts: Counts,
    cells_per_m: float,
    rays: Rays,
    pixel: float,
    rgb: Bytes,
) -> None:
    """Paints the ground and the sky."""
    columns, rows, pose, distance, what = rays
    ground, origin = grounds[0], vector(pose[0])
    light = _light(dot(gap_to_shape(ground, data, origin)[1], _TO_SUN))
    for row in range(what.shape[0]):
        terms = row_terms(rows, row, pose_axes(pose))
        for column in range(what.shape[1]):
            ray = direction(terms, columns, column)
            if what[row, column] == grid.NOTHING:
                height = clamp(1.3 * ray[2], 0.0, 1.0)
                _store(rgb, row, column, moved(_HORIZON, height, minus(_ZENITH, _HORIZON)))
            elif what[row, column] == grid.GROUND:
                depth = distance[row, column]
                point, blur_m = moved(origin, depth, ray), depth * pixel
                if ground.shape != PLANE:
                    light = _light(dot(gap_to_shape(ground, data, point)[1], _TO_SUN))
                color = ground_color(segments, starts, cells_per_m, point[0], point[1], blur_m)
                _store(rgb, row, column, times(light, color))


@long_kernel
def _paint_shapes(
    shapes: Table, faces: Indices, texels: Bytes, first: int, rays: Rays, pixel: float, rgb: Bytes
) -> None:
    """Takes a row in runs of one shape, and works in that shape's frame."""
    columns, rows, pose, distance, what = rays
    for row in range(what.shape[0]):
        end = 0
        while end < what.shape[1]:
            start, number = end, what[row, end]
            while end < what.shape[1] and what[row, np.uint64(end)] == number:
                end += 1
            index = number - first
            if not 0 <= index < len(shapes):
                continue
            solid, paint = solid_of(shapes[index]), vector(shapes[index].color)
            origin = into(solid.axes, minus(vector(pose[0]), solid.centre))
            axes, to_sun = axes_into(solid.axes, pose_axes(pose)), into(solid.axes, _TO_SUN)
            terms = row_terms(rows, row, axes)
            for column in range(np.uint64(start), np.uint64(end)):
                ray, depth = direction(terms, columns, column), distance[row, column]
                point, color = moved(origin, depth, ray), paint
                face, normal = face_at(solid, point)
                if len(faces) and faces[index, face, 1]:
                    skin = (faces[index, face, 0], faces[index, face, 1], faces[index, face, 2])
                    sides = (times(depth * pixel, axes[1]), times(depth * pixel, axes[2]))
                    color = textured(solid, face, normal, point, ray, sides, skin, texels, paint)
                _store(rgb, row, column, times(_light(dot(normal, to_sun)), color))
