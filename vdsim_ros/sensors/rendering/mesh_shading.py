"""Colours for the pixels that show a mesh."""

from math import copysign

from vdsim_ros.core.bodies import Counts, Indices, Record, Table
from vdsim_ros.core.jit import inlined, long_kernel
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import (
    axes_into,
    cross,
    dot,
    into,
    minus,
    moved,
    times,
    unit,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.sensors.rendering.light import TO_SUN, brightness, put_pixel
from vdsim_ros.sensors.rendering.materials import NONE, Materials, Uv, sampled
from vdsim_ros.sensors.rendering.textures import Bytes, textured
from vdsim_ros.world.geometry.mesh_trees import Meshes
from vdsim_ros.world.geometry.primitives import BOTTOM, TOP
from vdsim_ros.world.geometry.shapes import MESH, solid_of
from vdsim_ros.world.geometry.triangles import scaled_corners
from vdsim_ros.world.rays.grid import Rays, direction, pose_axes, row_terms


@long_kernel
def paint_meshes(
    shapes: Table,
    meshes: Meshes,
    materials: Materials,
    faces: Indices,
    texels: Bytes,
    first: int,
    triangles: Counts,
    rays: Rays,
    pixel: float,
    rgb: Bytes,
) -> None:
    """Takes a row in runs of one triangle, and works in its mesh's frame."""
    columns, rows, pose, distance, what = rays
    for row in range(what.shape[0]):
        end = 0
        while end < what.shape[1]:
            start, index, number = end, what[row, end] - first, triangles[row, end]
            end += 1
            if not (0 <= index < len(shapes) and shapes[index].kind == MESH):
                continue
            while end < what.shape[1] and what[row, end] == first + index:
                if triangles[row, end] != number:
                    break
                end += 1
            solid, instance = solid_of(shapes[index]), meshes.instances[index]
            look, own = materials.looks[index], number - instance.first_triangle
            is_own = look.material == NONE
            material = materials.table[materials.material_of[number] if is_own else look.material]
            origin = into(solid.axes, minus(vector(pose[0]), solid.centre))
            axes = axes_into(solid.axes, pose_axes(pose))
            terms = row_terms(rows, row, axes)
            a, b, c = scaled_corners(meshes, instance, number)
            area = cross(minus(b, a), minus(c, a))
            normal = times(copysign(1.0, dot(area, minus(origin, a))), unit(area))
            # How the weights of the corners b and c grow along the triangle.
            per_area = times(1.0 / dot(area, area), area)
            to_b, to_c = cross(minus(c, a), per_area), cross(per_area, minus(b, a))
            light, face = brightness(dot(normal, into(solid.axes, TO_SUN))), _face_toward(normal)
            for column in range(start, end):
                ray, depth = direction(terms, columns, column), distance[row, column]
                point, color = moved(origin, depth, ray), vector(material.color)
                sides = (times(depth * pixel, axes[1]), times(depth * pixel, axes[2]))
                weights = dot(to_b, minus(point, a)), dot(to_c, minus(point, a))
                if material.image != NONE and look.first_uv != NONE:
                    steps = (
                        _weights_along(sides[0], ray, normal, to_b, to_c),
                        _weights_along(sides[1], ray, normal, to_b, to_c),
                    )
                    color = _mapped(materials, material, look.first_uv + own, weights, steps)
                elif len(faces) and faces[index, face, 1]:
                    skin = (faces[index, face, 0], faces[index, face, 1], faces[index, face, 2])
                    color = textured(solid, face, normal, point, ray, sides, skin, texels, color)
                if look.first_color != NONE:
                    color = _product(
                        color, _tint(materials.colors, look.first_color + own, weights)
                    )
                put_pixel(rgb, row, column, times(light, color))


@inlined
def _face_toward(normal: Vector) -> int:
    """The face of a box that looks most nearly this way."""
    x, y, z = normal
    if abs(z) >= max(abs(x), abs(y)):
        return TOP if z > 0 else BOTTOM
    return int(x < 0) if abs(x) >= abs(y) else 2 + int(y < 0)


@inlined
def _weights_along(side: Vector, ray: Vector, normal: Vector, to_b: Vector, to_c: Vector) -> Uv:
    """How the weights change over the shadow that a pixel's side casts along the ray."""
    shadow = moved(side, -dot(normal, side) / dot(normal, ray), ray)
    return dot(to_b, shadow), dot(to_c, shadow)


@inlined
def _uv_step(materials: Materials, triangle: int, weights: Uv) -> Uv:
    uv, k, (b, c) = materials.uv, triangle, weights
    return (
        b * (uv[k, 1, 0] - uv[k, 0, 0]) + c * (uv[k, 2, 0] - uv[k, 0, 0]),
        b * (uv[k, 1, 1] - uv[k, 0, 1]) + c * (uv[k, 2, 1] - uv[k, 0, 1]),
    )


@inlined
def _mapped(
    materials: Materials, material: Record, triangle: int, weights: Uv, steps: tuple[Uv, Uv]
) -> Vector:
    u, v = _uv_step(materials, triangle, weights)
    uv = u + materials.uv[triangle, 0, 0], v + materials.uv[triangle, 0, 1]
    across, down = _uv_step(materials, triangle, steps[0]), _uv_step(materials, triangle, steps[1])
    image, alpha = sampled(materials, material.image, uv, across, down)
    color = vector(material.color)
    return moved(image, 1.0 - alpha, color) if material.shows_through else _product(image, color)


@inlined
def _tint(colors: Bytes, triangle: int, weights: Uv) -> Vector:
    b = clamp(weights[0], 0.0, 1.0)
    c = clamp(weights[1], 0.0, 1.0 - b)
    total = (0.0, 0.0, 0.0)
    for k, weight in enumerate((1.0 - b - c, b, c)):
        corner = colors[triangle, k, 0], colors[triangle, k, 1], colors[triangle, k, 2]
        total = moved(total, weight / 255, (float(corner[0]), float(corner[1]), float(corner[2])))
    return total


@inlined
def _product(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]
