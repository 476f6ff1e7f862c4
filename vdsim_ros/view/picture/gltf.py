"""A mesh as binary glTF, the form in which a page takes textures."""

from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.material import PBRMaterial

from vdsim_ros.core.bodies import Floats
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.meshes.mesh import Material, Mesh
from vdsim_ros.world.tessellation.sections import clipped_below

_LARGEST_IMAGE_PX = 2048
_GAMMA = 2.2


def glb_files(mesh: Mesh, up: Floats, height: float) -> Iterator[bytes]:
    """One for each material, without what lies beyond a height along the direction `up`."""
    points, count = mesh.vertices[mesh.triangles], len(mesh.triangles)
    uv = mesh.uv if len(mesh.uv) else np.zeros((count, 3, 2))
    tints = mesh.colors / 255 if len(mesh.colors) else np.ones((count, 3, 3))
    # A cut goes by the third number of each corner, and carries the others along.
    corners = np.concatenate([uv, (points @ up)[..., None], points, tints], axis=2)
    for number, material in enumerate(mesh.materials):
        if len(rows := clipped_below(corners[mesh.material_of == number], height).reshape(-1, 9)):
            yield _glb(rows[:, 3:6], rows[:, :2], rows[:, 6:], material)


def _glb(points: Floats, uv: Floats, tints: Floats, material: Material) -> bytes:
    """It has no normals, so a page shades each triangle flat. glTF's colours are linear light."""
    look = PBRMaterial(
        baseColorFactor=np.append(np.power(material.color, _GAMMA), 1.0),
        baseColorTexture=material.texture and _image(material.texture),
        metallicFactor=0.0,
        roughnessFactor=1.0,
        doubleSided=True,
    )
    visual = trimesh.visual.TextureVisuals(uv=uv, material=look)
    if (tints < 1).any():
        rgba = np.insert(tints**_GAMMA, 3, 1.0, axis=1)
        visual.vertex_attributes["color"] = np.round(255 * rgba).astype(np.uint8)
    faces = np.arange(len(points)).reshape(-1, 3)
    mesh = trimesh.Trimesh(points, faces, visual=visual, process=False)
    return bytes(mesh.export(file_type="glb", include_normals=False))


@lru_cache(maxsize=16)
def _image(texture: Texture) -> Any:
    """trimesh keeps a JPEG one as that. Any other becomes a PNG, which takes far longer."""
    image = Image.frombytes("RGBA", (texture.width, texture.height), texture.rgba).convert("RGB")
    image.thumbnail((_LARGEST_IMAGE_PX, _LARGEST_IMAGE_PX))
    image.save(file := BytesIO(), "JPEG", quality=90, subsampling=0)
    return Image.open(file)
