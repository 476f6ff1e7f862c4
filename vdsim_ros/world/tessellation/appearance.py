"""Any part as a mesh with the colours and textures that a camera sees on it."""

from dataclasses import replace
from functools import lru_cache
from math import pi

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.meshes.mesh import GREY, NO_COLORS, WHITE, Material, Mesh, make_mesh
from vdsim_ros.formats.meshes.simplification import simplified
from vdsim_ros.scene.world.parts import ZERO, Part
from vdsim_ros.world.tessellation.solids import normals_of, part_triangles

# By face of a box, as in FACES, the directions of its image's right and top.
_RIGHTS = np.array([(0, 1, 0), (0, -1, 0), (-1, 0, 0), (1, 0, 0), (1, 0, 0), (-1, 0, 0)])
_TOPS = np.array([(0, 0, 1)] * 4 + [(0, 1, 0)] * 2)
_SIDE, _TOP = 0, 4
# The weights of a triangle's corners at the places where its texture is sampled.
_SAMPLES = np.array([(2, 2, 2), (4, 1, 1), (1, 4, 1), (1, 1, 4)]) / 6


def look_of(part: Part) -> Part:
    """The part without its pose, which is equal for all that look alike."""
    return replace(part, pos=ZERO, rpy=ZERO, solid=True, scanned=None)


def shown_mesh(part: Part, most_triangles: int) -> Mesh:
    """The part, scaled and about its centre. A mesh of more triangles is simplified."""
    if part.mesh:
        mesh = simplified(part.mesh, most_triangles)
        mesh = replace(mesh, vertices=(mesh.vertices - part.mesh.bounds.mean(axis=0)) * part.scale)
    else:
        corners = part_triangles(part)
        mesh = make_mesh(corners, np.arange(3 * len(corners)))
    if part.mesh and not (part.color or part.textures):
        return mesh
    color = part.color or GREY
    materials = tuple(_material(color, texture) for texture in part.textures or [None])
    mesh = replace(mesh, materials=materials, colors=NO_COLORS)
    if len(materials) == 1:
        return replace(mesh, material_of=np.zeros(len(mesh.triangles), np.int32))
    faces, uv = _faces_and_uv(part, mesh.vertices[mesh.triangles])
    return replace(mesh, material_of=faces, uv=uv.astype(np.float32))


@lru_cache(maxsize=64)
def _material(color: Vector, texture: Texture | None) -> Material:
    """The colour shows where the image is transparent."""
    if not texture:
        return Material(color)
    from PIL import Image

    size = (texture.width, texture.height)
    under = Image.new("RGBA", size, (*(round(255 * share) for share in color), 255))
    under.alpha_composite(Image.frombytes("RGBA", size, texture.rgba))
    return Material(WHITE, Texture(*size, under.tobytes()))


def _faces_and_uv(part: Part, corners: Floats) -> tuple[Counts, Floats]:
    """The face that each triangle belongs to, and its corners' places in that face's image."""
    normals = normals_of(corners) * np.sign(np.prod(part.scale))
    axes = np.abs(normals).argmax(axis=1)
    faces = 2 * axes + (normals[np.arange(len(axes)), axes] < 0)
    shares = corners / np.maximum(part.size, 1e-9)
    uv = 0.5 + shares @ np.stack([_RIGHTS[faces], _TOPS[faces]], axis=2)
    if part.shape in ("cylinder", "sphere"):
        is_round = (faces < _TOP) | (part.shape == "sphere")
        x, y, z = shares[is_round].transpose(2, 0, 1)
        # Counted from the triangle's middle, so that none runs back across the image's seam.
        middle = (x + 1j * y).mean(axis=1, keepdims=True)
        turn = np.angle(middle) + np.angle((x + 1j * y) / middle)
        up = np.arctan2(z, np.hypot(x, y)) / pi if part.shape == "sphere" else z
        faces[is_round], uv[is_round] = _SIDE, 0.5 + np.stack([turn / (2 * pi), up], axis=2)
    return faces.astype(np.int32), uv


def triangle_colors(mesh: Mesh) -> NDArray[np.float64]:
    """Each triangle's mean red, green and blue, from 0 to 1."""
    colors = np.array([material.color for material in mesh.materials])[mesh.material_of]
    for number, (_, texture) in enumerate(mesh.materials):
        if texture and len(mesh.uv):
            own = mesh.material_of == number
            u, v = (_SAMPLES @ mesh.uv[own]).transpose(2, 0, 1)
            rows = np.floor(-v * texture.height).astype(int) % texture.height
            columns = np.floor(u * texture.width).astype(int) % texture.width
            texels = np.frombuffer(texture.rgba, np.uint8).reshape(texture.height, -1, 4)
            colors[own] *= texels[rows, columns, :3].mean(axis=1) / 255
    return np.asarray(colors * mesh.colors.mean(axis=1) / 255 if len(mesh.colors) else colors)
