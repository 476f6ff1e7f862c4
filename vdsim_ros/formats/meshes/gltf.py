"""Reads glTF 2, as text or binary, with its nodes' transforms and its base colours.

trimesh's reader gives wrong shapes without a word: it drops triangle fans, and ignores the sparse
and the normalised form of an array, as well as a texture's transform.
"""

import json
import struct
from base64 import b64decode
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from transforms3d.quaternions import quat2mat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.meshes.assets import AssetFinder
from vdsim_ros.formats.meshes.mesh import check_count
from vdsim_ros.formats.meshes.parsed import (
    MOST_NODES,
    MaterialEntry,
    Parsed,
    Piece,
    color_of,
    joined,
)

_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_Keys = dict[str, Any]


def parse_gltf(content: bytes, assets: AssetFinder) -> Parsed:
    """Each named node is a submesh. Raises SceneError, or any error of a look-up that fails."""
    file = _File(content, assets)
    scenes = file.keys.get("scenes") or [{}]
    roots = scenes[file.keys.get("scene", 0)].get("nodes", [])
    return joined(file.pieces(roots, np.eye(4), "", count()))


class _File:
    def __init__(self, content: bytes, assets: AssetFinder) -> None:
        self._assets, self._binary = assets, memoryview(b"")
        if content.startswith(b"glTF"):
            (size,) = struct.unpack_from("<I", content, 12)
            content, self._binary = content[20 : 20 + size], memoryview(content)[28 + size :]
        self.keys: _Keys = json.loads(content)
        if not str(self.keys["asset"]["version"]).startswith("2"):
            raise SceneError("is not of glTF's version 2")
        if packed := _COMPRESSIONS.intersection(self.keys.get("extensionsRequired", ())):
            raise SceneError(f"is compressed with {min(packed)}; export it without compression")
        self._buffer, self._image = cache(self._read_buffer), cache(self._read_image)

    def pieces(
        self, nodes: list[int], matrix: Floats, name: str, visits: Iterator[int]
    ) -> Iterator[Piece]:
        for node in (self.keys["nodes"][number] for number in nodes):
            if next(visits) > MOST_NODES:
                raise SceneError(f"has more than {MOST_NODES:,} nodes")
            own_matrix, own_name = matrix @ _transform(node), str(node.get("name", name))
            for faces in self.keys["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
                if faces.get("mode", _TRIANGLES) >= _TRIANGLES:
                    yield self._piece(own_name, faces).placed(own_matrix)
            yield from self.pieces(node.get("children", []), own_matrix, own_name, visits)

    def _piece(self, name: str, faces: _Keys) -> Piece:
        attributes = faces["attributes"]
        vertices = self._array(attributes["POSITION"])
        corners = self._array(faces["indices"]) if "indices" in faces else np.arange(len(vertices))
        triangles = _triangles(corners.reshape(-1).astype(np.int64), faces.get("mode", _TRIANGLES))
        material, uv, colors = MaterialEntry(), None, None
        if "material" in faces:
            pbr = self.keys["materials"][faces["material"]].get("pbrMetallicRoughness", {})
            material = MaterialEntry(color=color_of(_srgb(pbr.get("baseColorFactor", (1, 1, 1)))))
            shown = pbr.get("baseColorTexture")
            if shown and (uv_set := f"TEXCOORD_{shown.get('texCoord', 0)}") in attributes:
                source = self.keys["textures"][shown["index"]].get("source")
                material = material._replace(image="" if source is None else self._image(source))
                uv = _uv(self._array(attributes[uv_set]), shown)[triangles]
        if "COLOR_0" in attributes:
            colors = _srgb(self._array(attributes["COLOR_0"])[:, :3])[triangles]
        return Piece(name, vertices, triangles, material, uv, colors)

    def _array(self, number: int) -> NDArray[Any]:
        accessor = self.keys["accessors"][number]
        check_count(accessor["count"] // 3)
        kind, width = accessor["componentType"], _WIDTHS[accessor["type"]]
        values = self._rows(accessor, kind, accessor["count"], width)
        if sparse := accessor.get("sparse"):
            changed = sparse["indices"]
            rows = self._rows(changed, changed["componentType"], sparse["count"], 1)[:, 0]
            values = values.copy()
            values[rows] = self._rows(sparse["values"], kind, len(rows), width)
        return values / np.iinfo(values.dtype).max if accessor.get("normalized") else values

    def _rows(self, accessor: _Keys, component: int, rows: int, width: int) -> NDArray[Any]:
        kind = np.dtype(_COMPONENTS[component])
        if "bufferView" not in accessor:
            return np.zeros((rows, width), kind)
        stride = self.keys["bufferViews"][accessor["bufferView"]].get("byteStride")
        strides = (stride or width * kind.itemsize, kind.itemsize)
        data = self._view(accessor["bufferView"])
        return np.ndarray((rows, width), kind, data, accessor.get("byteOffset", 0), strides)

    def _view(self, number: int) -> memoryview:
        view = self.keys["bufferViews"][number]
        data = self._buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]
        if len(data) < view["byteLength"]:
            raise SceneError("is cut short, or its buffer is")
        return data

    def _read_buffer(self, number: int) -> memoryview:
        if not (uri := self.keys["buffers"][number].get("uri")):
            return self._binary
        return memoryview(_inline(uri) or self._assets.read(unquote(uri)))

    def _read_image(self, number: int) -> str | Texture:
        image = self.keys["images"][number]
        content = _inline(image["uri"]) if "uri" in image else self._view(image["bufferView"])
        try:
            return (
                self._assets.textures.decode(bytes(content)) if content else unquote(image["uri"])
            )
        except SceneError as error:
            self._assets.warn(f"a texture is left out: image {number}: {error.problem}")
            return ""


def _inline(uri: str) -> bytes:
    return b64decode(uri.partition(",")[2]) if uri.startswith("data:") else b""


def _transform(node: _Keys) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix, (x, y, z, w) = np.eye(4), node.get("rotation", (0, 0, 0, 1))
    matrix[:3, :3] = quat2mat((w, x, y, z)) * node.get("scale", 1.0)
    matrix[:3, 3] = node.get("translation", 0.0)
    return matrix


def _triangles(corners: NDArray[Any], mode: int) -> NDArray[Any]:
    if mode == _TRIANGLES:
        return corners.reshape(-1, 3)
    k = np.arange(len(corners) - 2)
    rows = (k, k + 1 + k % 2, k + 2 - k % 2) if mode == _STRIP else (k + 1, k + 2, 0 * k)
    return np.asarray(corners[np.column_stack(rows)])


def _uv(uv: NDArray[Any], shown: _Keys) -> NDArray[Any]:
    """Texture coordinates after their transform, with v turned to run upward."""
    change = shown.get("extensions", {}).get("KHR_texture_transform", {})
    cos, sin = np.cos(angle := change.get("rotation", 0.0)), np.sin(angle)
    turned = uv * change.get("scale", 1.0) @ np.array([[cos, -sin], [sin, cos]])
    return np.asarray((turned + change.get("offset", 0.0)) * (1, -1) + (0, 1), np.float32)


def _srgb(linear: Any) -> NDArray[Any]:
    """glTF's colours are linear in light, and an image's are not."""
    shares = np.clip(linear, 0.0, 1.0)
    curved = 1.055 * shares ** (1 / 2.4) - 0.055
    return np.asarray(np.where(shares < 0.0031308, 12.92 * shares, curved))
