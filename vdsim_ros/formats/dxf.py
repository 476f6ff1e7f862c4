"""Reads the lines of a DXF drawing, with curves as short lines. ezdxf is loaded only here."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import pairwise
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

from vdsim_ros.core.errors import SceneError, missing_extra
from vdsim_ros.formats.files import read_bytes

# Each unit's length in metres, and its code in the header's $INSUNITS.
UNITS = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048, "yd": 0.9144}
_UNIT_CODES = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m", 10: "yd", 14: "dm"}
MAX_ENTITIES, MAX_NESTING = 200_000, 30
_MAX_BYTES = 64 * 2**20
_CURVES = ("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE")


class Line(NamedTuple):
    """A straight piece, in the drawing's unit. Only a polyline has a `width`."""

    x0: float
    y0: float
    x1: float
    y1: float
    width: float


class Drawing:
    """A drawing's model space, with its blocks in their places. Raises SceneError."""

    def __init__(self, path: Path) -> None:
        self._path, self._count = path, 0
        self.layers: dict[str, list[Any]] = {}  # the curves of each layer that has any
        self.ignored: Counter[str] = Counter()  # by type, the entities that are no curves
        document = _load(path)
        self.unit = _UNIT_CODES.get(document.header.get("$INSUNITS", 0), "")
        table = {layer.dxf.name.lower(): layer for layer in document.layers}
        try:
            for written, curve in self._curves(document.modelspace(), "0", ()):
                name = table[written.lower()].dxf.name if written.lower() in table else written
                self.layers.setdefault(name, []).append(curve)
        except SceneError:
            raise
        except Exception as error:  # noqa: BLE001 - ezdxf fails in many ways
            raise SceneError(f"is damaged: {error}", str(path)) from None
        # Switched off, frozen, or AutoCAD's own for dimensions.
        self.hidden = {
            layer.dxf.name
            for name, layer in table.items()
            if layer.is_off() or layer.is_frozen() or name == "defpoints"
        }

    def _curves(
        self, entities: Iterable[Any], block_layer: str, blocks: tuple[str, ...]
    ) -> Iterator[tuple[str, Any]]:
        for entity in entities:
            self._count += 1
            if self._count > MAX_ENTITIES:
                raise SceneError(f"has more than {MAX_ENTITIES:,} entities", str(self._path))
            kind = entity.dxftype()
            own = entity.dxf.layer if entity.dxf.is_supported("layer") else "0"
            # What a block has on layer 0 takes the layer of its insert.
            layer = block_layer if own == "0" else own
            if kind == "INSERT":
                yield from self._inserted(entity, layer, blocks)
            elif kind == "MLINE":
                yield from self._curves(entity.virtual_entities(), layer, blocks)
            elif kind in _CURVES and not _is_surface(entity):
                yield from [] if entity.dxf.invisible else [(layer, entity)]
            else:
                self.ignored[kind] += 1

    def _inserted(
        self, insert: Any, layer: str, blocks: tuple[str, ...]
    ) -> Iterator[tuple[str, Any]]:
        name = insert.dxf.name
        if name in blocks or len(blocks) > MAX_NESTING:
            raise SceneError(f"the block '{name}' contains itself", str(self._path))
        if insert.mcount > MAX_ENTITIES:
            raise SceneError(f"has more than {MAX_ENTITIES:,} entities", str(self._path))
        if (block := insert.block()) is None or block.block_record.is_xref:
            self.ignored["XREF"] += 1
            return
        for copy in insert.multi_insert() if insert.mcount > 1 else [insert]:
            self._count += 1
            yield from self._curves(copy.virtual_entities(), layer, (*blocks, name))

    def bounds(self, layer: str) -> list[tuple[float, float]]:
        """The lowest and the highest corner of a layer, to a thousandth of each curve's size."""
        points = [p for curve in self.layers[layer] for p in self._points(curve, 0.0, 1e-3)]
        xs, ys = zip(*points or [(0.0, 0.0)], strict=True)
        return [(min(xs), min(ys)), (max(xs), max(ys))]

    def lines(self, layers: Iterable[str], tolerance: float) -> Iterator[Line]:
        """These layers from above. No line is further from its curve than `tolerance`."""
        for curve in (curve for layer in layers for curve in self.layers[layer]):
            width = _width(curve)
            yield from (Line(*a, *b, width) for a, b in pairwise(self._points(curve, tolerance)))

    def _points(
        self, curve: Any, tolerance: float, share: float = 1e-6
    ) -> list[tuple[float, float]]:
        """The tolerance is at least this share of the curve's size, which bounds the work."""
        from ezdxf import path as paths

        try:
            path = paths.make_path(curve)
            size = sum(abs(v - path.start) for v in path.control_vertices()) / max(len(path), 1)
            if not isfinite(size):
                raise ValueError("a coordinate is no number")
            points = path.flattening(max(tolerance, size * share, 1e-12), segments=2)
            return [(point.x, point.y) for point in points]
        except Exception as error:  # noqa: BLE001 - ezdxf fails in many ways
            problem = f"a {curve.dxftype()} on '{curve.dxf.layer}' is damaged: {error}"
            raise SceneError(problem, str(self._path)) from None


def _is_surface(entity: Any) -> bool:
    is_polyline: bool = entity.dxftype() == "POLYLINE"
    return is_polyline and bool(entity.is_polygon_mesh or entity.is_poly_face_mesh)


def _width(curve: Any) -> float:
    if curve.dxftype() == "LWPOLYLINE":
        widths = (min(pair) for pair in curve.get_points("se"))
        return float(curve.dxf.const_width or max(widths, default=0.0))
    return float(curve.dxf.default_start_width) if curve.dxftype() == "POLYLINE" else 0.0


def _load(path: Path) -> Any:
    try:
        import ezdxf.recover
    except ImportError:
        raise SceneError(missing_extra("a DXF plan", "ezdxf", "dxf"), str(path)) from None
    content = read_bytes(path, _MAX_BYTES)
    logging.getLogger("ezdxf").setLevel(logging.ERROR)
    is_binary = content.startswith(b"AutoCAD Binary DXF")
    if not (is_binary or b"EOF" in content[-200:]):
        raise SceneError("is no DXF drawing, or its end is missing", str(path))
    try:
        if is_binary:
            return ezdxf.filemanagement.readfile(path)
        return ezdxf.recover.read(BytesIO(content.removeprefix(b"\xef\xbb\xbf")))[0]
    except Exception as error:  # noqa: BLE001 - ezdxf fails in many ways
        problem = " ".join(str(error).split())[:200]
        raise SceneError(f"is no DXF drawing, or is damaged: {problem}", str(path)) from None
