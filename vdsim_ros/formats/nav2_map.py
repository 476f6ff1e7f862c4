"""Nav2's map files, read to the same cells as its map_server reads them, and written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Pixels, read_pixels
from vdsim_ros.formats.schema import Number, OneOf, Point3, Raw, Schema, bounded, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.yaml_file import dump_yaml

MAX_CELLS = 8192 * 8192
MAX_WALLS = 500_000
UNKNOWN, FREE, OCCUPIED = -1, 0, 100
# Rec. 601's weights of red, green and blue, in thousandths.
_LUMA = (299, 587, 114)


def _whole_number_as_truth(value: Any) -> Any:
    return bool(value) if isinstance(value, int) else value


class OccupancyFile(Schema):
    """A Nav2 map. Each cell of value 100 is a wall 2 m high, and unknown cells are open."""

    image: Raw[str] = key(
        ..., "", "The image, relative to the map's file and looked for nowhere else."
    )
    resolution: Annotated[float, bounded(ge=1e-4, le=1e3)] = key(..., "m", "The side of a pixel.")
    origin: Point3 = key(
        ...,
        "m, m, rad",
        "The x, y and yaw of the lower left corner. A yaw turns the walls, and warns, because "
        "Nav2's costmaps ignore it.",
    )
    negate: Annotated[
        bool, BeforeValidator(_whole_number_as_truth, json_schema_input_type=bool | int)
    ] = key(..., "1", "A pixel's occupancy p is 1 − grey / 255, or grey / 255 if this is set.")
    occupied_thresh: Number = key(..., "1", "A cell is occupied if p is at least this.")
    free_thresh: Number = key(..., "1", "A cell is free if p is at most this, which wins.")
    mode: Annotated[str, OneOf("trinary", "scale", "raw")] = key(
        "trinary",
        "",
        "What lies between the thresholds is unknown in `trinary`, and graded in `scale`. In both,"
        " a pixel that is not opaque is unknown. `raw` takes a grey up to 100 as the cell.",
    )


@dataclass(frozen=True)
class OccupancyMap:
    """A Nav2 map. `cells` runs from the origin along x, then y, as in an OccupancyGrid."""

    width: int
    height: int
    resolution: float
    origin: Vector
    cells: bytes = field(repr=False)
    # The keys of its file, with the image's whole path.
    keys: dict[str, Any] = field(compare=False, repr=False)
    has_walls: bool = True  # else it is only published

    @property
    def grid(self) -> NDArray[np.int8]:
        return np.frombuffer(self.cells, np.int8).reshape(self.height, self.width)

    @cached_property
    def walls(self) -> NDArray[np.int64]:
        """The occupied cells as rectangles: first column, first row, columns, rows."""
        if not self.has_walls:
            return np.zeros((0, 4), np.int64)
        rows, edges = np.nonzero(np.diff(self.grid == OCCUPIED, prepend=False, append=False))
        runs = np.column_stack([edges[::2], edges[1::2] - edges[::2], rows[::2]])
        runs = runs[np.lexsort(runs.T[::-1])]
        # A run continues the one below it if it has the same columns.
        starts = np.flatnonzero((np.diff(runs, axis=0, prepend=-2) != (0, 0, 1)).any(axis=1))
        column, columns, row = runs[starts].T
        return np.column_stack([column, row, columns, np.diff(starts, append=len(runs))])


def read_nav2_map(
    document: SourceValue, find_image: Callable[[SourceValue], Path], report: Report
) -> OccupancyMap:
    """The map whose YAML file has the keys of `document`. Raises SceneError."""
    metadata = read_schema(OccupancyFile, document, report)
    image = find_image(metadata.image)
    cells = _cells(read_pixels(image, MAX_CELLS), metadata)[::-1]
    x, y, yaw = metadata.origin
    keys = metadata.model_dump(mode="json", exclude={"image"}) | {"image": str(image.absolute())}
    height, width = cells.shape
    grid = OccupancyMap(width, height, metadata.resolution, (x, y, yaw), cells.tobytes(), keys)
    occupied = cells == OCCUPIED
    # Counted first, because listing the runs of a noisy image would take gigabytes.
    runs = np.count_nonzero(occupied[:, 1:] > occupied[:, :-1])
    if runs > 8 * MAX_WALLS or len(grid.walls) > MAX_WALLS:
        problem = f"its occupied cells make more than {MAX_WALLS:,} separate pieces of wall"
        raise metadata.image.error(f"{problem}; clean the image, or check the thresholds")
    if metadata.free_thresh > metadata.occupied_thresh:
        report.warn(document.value["free_thresh"], "is above occupied_thresh; are they swapped?")
    if yaw:
        report.warn(document.value["origin"], "the walls turn by this yaw, which Nav2 ignores")
    if not occupied.any():
        report.warn(metadata.image, "no cell is occupied; check negate, mode and the thresholds")
    return grid


def _cells(pixels: Pixels, metadata: OccupancyFile) -> NDArray[np.int8]:
    grey = pixels.color[..., 0]
    if pixels.color.shape[2] == 3:
        luma = sum(np.uint32(weight) * pixels.color[..., k] for k, weight in enumerate(_LUMA))
        # GraphicsMagick rounds to 16 bits, and then cuts to 8.
        grey = ((np.asarray(luma) + 1) // 1000).astype(np.uint8)
    cells: NDArray[np.int8] = _cell_of_each_grey(metadata)[grey]
    if pixels.alpha is not None and metadata.mode != "raw":
        cells[pixels.alpha < 255] = UNKNOWN
    return cells


def _cell_of_each_grey(metadata: OccupancyFile) -> NDArray[np.int8]:
    greys = np.arange(256)
    if metadata.mode == "raw":
        return np.where(greys <= OCCUPIED, greys, UNKNOWN).astype(np.int8)
    # In single precision, which decides a grey that lies on a threshold.
    p = greys.astype(np.float32) / np.float32(255)
    p = p if metadata.negate else np.float32(1) - p
    free, occupied = np.float32(metadata.free_thresh), np.float32(metadata.occupied_thresh)
    cells = np.select([p <= free, p >= occupied], [FREE, OCCUPIED], UNKNOWN)
    if metadata.mode == "scale":
        between = cells == UNKNOWN
        span = np.float32(metadata.occupied_thresh - metadata.free_thresh)
        percent = (p[between] - free) / span * np.float32(100)
        cells[between] = np.floor(percent.astype(float) + 0.5)
    return cells.astype(np.int8)


def nav2_map_files(grid: OccupancyMap, image_name: str) -> tuple[str, bytes]:
    """The YAML file and the PGM image of a map whose cells are free, occupied or unknown."""
    keys = {"image": image_name, "mode": "trinary", "resolution": grid.resolution}
    # The grey of an unknown cell is an occupancy of 0.19608, which Nav2's usual 0.25 makes free.
    keys |= {"origin": [*grid.origin], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    greys = np.full(grid.grid.shape, 205, np.uint8)
    greys[grid.grid == FREE], greys[grid.grid == OCCUPIED] = 254, 0
    image = b"P5\n%d %d\n255\n" % (grid.width, grid.height) + greys[::-1].tobytes()
    return dump_yaml(keys, default_flow_style=None), image
