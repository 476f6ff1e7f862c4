"""Colours for what a camera's rays hit."""

import threading
from weakref import WeakKeyDictionary

import numpy as np

from vdsim_ros.core.bodies import Counts, Floats, Indices, Table
from vdsim_ros.core.jit import long_kernel
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import axes_into, dot, into, minus, moved, times, vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.world.parts import Part
from vdsim_ros.sensors.rendering.light import TO_SUN, brightness, put_pixel
from vdsim_ros.sensors.rendering.materials import Materials, pack_materials
from vdsim_ros.sensors.rendering.road_paint import Road, ground_color
from vdsim_ros.sensors.rendering.textures import Bytes, Skins, pack_skins, textured
from vdsim_ros.world.geometry.primitives import face_at
from vdsim_ros.world.geometry.shapes import MESH, ShapeSet, solid_of
from vdsim_ros.world.ground.surface import PLANE, gap_to_shape
from vdsim_ros.world.rays import grid
from vdsim_ros.world.rays.casting import Hits
from vdsim_ros.world.rays.grid import RayGrid, Rays, direction, pose_axes, row_terms
from vdsim_ros.world.world import World, WorldSnapshot

_HORIZON, _ZENITH = (0.8, 0.87, 0.94), (0.36, 0.56, 0.86)


class Painter:
    """Colours the hits of cameras. Any thread may use it."""

    def __init__(self, line: Route | None) -> None:
        self._road = Road(line)
        self._bare = pack_skins([])
        # Of the obstacles, and of a factory's cargo.
        self._packed: dict[bool, tuple[list[tuple[Texture | None, ...]], Skins]] = {}
        self._materials: tuple[tuple[Part, ...], Materials] | None = None
        self._packing = threading.Lock()

    def paint(
        self, snapshot: WorldSnapshot, rays: RayGrid, pose: Floats, hits: Hits, pixel: float
    ) -> Bytes:
        """`pixel` is a pixel's side at a depth of 1."""
        rgb = np.empty((*rays.shape, 3), np.uint8)
        surface, road = snapshot.world.surface, self._road
        image = ((rays.columns, rays.rows, pose, hits.distance, hits.what), pixel, rgb)
        _paint_ground(
            surface.table, surface.data, road.segments, road.starts, road.cells_per_m, *image
        )
        first = 0
        for shapes in snapshot.shape_sets(by_camera=True):
            faces, texels = self._skins(shapes)
            _paint_shapes(shapes.table, faces, texels, first, *image)
            if meshes := shapes.meshes:
                from vdsim_ros.sensors.rendering.mesh_shading import paint_meshes

                looks = (self._materials_of(shapes.parts), faces, texels)
                paint_meshes(shapes.table, meshes, *looks, first, hits.triangle, *image)
            first += len(shapes.table)
        return rgb

    def _materials_of(self, parts: tuple[Part, ...]) -> Materials:
        with self._packing:
            if not self._materials or parts != self._materials[0]:
                self._materials = (parts, pack_materials(parts))
            return self._materials[1]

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
    light = brightness(dot(gap_to_shape(ground, data, origin)[1], TO_SUN))
    for row in range(what.shape[0]):
        terms = row_terms(rows, row, pose_axes(pose))
        for column in range(what.shape[1]):
            ray = direction(terms, columns, column)
            if what[row, column] == grid.NOTHING:
                height = clamp(1.3 * ray[2], 0.0, 1.0)
                put_pixel(rgb, row, column, moved(_HORIZON, height, minus(_ZENITH, _HORIZON)))
            elif what[row, column] == grid.GROUND:
                depth = distance[row, column]
                point, blur_m = moved(origin, depth, ray), depth * pixel
                if ground.shape != PLANE:
                    light = brightness(dot(gap_to_shape(ground, data, point)[1], TO_SUN))
                color = ground_color(segments, starts, cells_per_m, point[0], point[1], blur_m)
                put_pixel(rgb, row, column, times(light, color))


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
            if not 0 <= index < len(shapes) or shapes[index].kind == MESH:
                continue
            solid, paint = solid_of(shapes[index]), vector(shapes[index].color)
            origin = into(solid.axes, minus(vector(pose[0]), solid.centre))
            axes, to_sun = axes_into(solid.axes, pose_axes(pose)), into(solid.axes, TO_SUN)
            terms = row_terms(rows, row, axes)
            for column in range(np.uint64(start), np.uint64(end)):
                ray, depth = direction(terms, columns, column), distance[row, column]
                point, color = moved(origin, depth, ray), paint
                face, normal = face_at(solid, point)
                if len(faces) and faces[index, face, 1]:
                    skin = (faces[index, face, 0], faces[index, face, 1], faces[index, face, 2])
                    sides = (times(depth * pixel, axes[1]), times(depth * pixel, axes[2]))
                    color = textured(solid, face, normal, point, ray, sides, skin, texels, paint)
                put_pixel(rgb, row, column, times(brightness(dot(normal, to_sun)), color))
