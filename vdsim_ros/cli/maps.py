"""`vdsim-ros map`."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.autoware.projection import PROJECTION_FILE, projection_file
from vdsim_ros.formats.files import write_whole
from vdsim_ros.formats.nav2_map import FREE, OCCUPIED, nav2_map_files
from vdsim_ros.formats.pcd import pcd_bytes
from vdsim_ros.results.folders import require_no_input
from vdsim_ros.scene.model import Scene
from vdsim_ros.world.maps.occupancy import occupancy_map
from vdsim_ros.world.maps.point_cloud import point_cloud
from vdsim_ros.world.maps.site import Site

log = logging.getLogger(__name__)

_MAP, _IMAGE, _CLOUD = "map.yaml", "map.pgm", "pointcloud_map.pcd"
_RESOLUTION_M = 0.05
# By whether the scene is indoors.
_SPACING_M = {True: 0.1, False: 0.2}


class MapOptions(NamedTuple):
    """The command's options. None stands for the scene's default."""

    grid: bool
    cloud: bool
    resolution: float | None
    height: float | None
    band: tuple[float, float] | None
    spacing: float | None
    with_loose: bool
    replace: bool

    def check(self) -> None:
        """Raises SceneError."""
        for name, metres in (("--resolution", self.resolution), ("--spacing", self.spacing)):
            if metres is not None and not 1e-3 <= metres <= 1e3:
                raise SceneError(f"expected 0.001 to 1000 metres, found {metres:g}", key=name)
        if self.band and self.height is not None:
            raise SceneError("--height and --band say the same thing; pass one of them")
        if self.height is not None and not 0 <= self.height <= 1e6:
            problem = f"expected metres above the ground, found {self.height:g}"
            raise SceneError(problem, key="--height")
        if self.band and not 0 <= self.band[0] <= self.band[1] <= 1e6:
            raise SceneError("expected metres above the ground, the lower first", key="--band")
        if not (self.grid or self.cloud):
            raise SceneError("--no-grid and --no-cloud leave nothing to write")


def write_maps(scene: Scene, folder: Path, options: MapOptions) -> None:
    """Writes nothing unless all of the maps can be made. Raises SceneError or RunError."""
    inputs = [*filter(None, [scene.file]), *(found.path for found in scene.found)]
    names = [_IMAGE, _MAP] * options.grid + [_CLOUD] * options.cloud
    # In an Autoware map's folder, the scene may have its projection from this very file.
    is_there = (folder / PROJECTION_FILE).resolve() in {file.resolve() for file in inputs}
    projection = scene.projection if options.cloud and not is_there else None
    _require_room(
        [folder / name for name in names + [PROJECTION_FILE] * bool(projection)],
        inputs,
        replace=options.replace,
    )
    for warning in scene.warnings:
        log.warning("%s", warning)
    site = Site(scene, with_loose=options.with_loose)
    # By name, each file's content and what is said of it.
    files: dict[str, tuple[str | bytes, str]] = {}
    if options.grid:
        files |= _grid_files(site, options)
    if options.cloud:
        spacing = options.spacing or _SPACING_M[site.is_indoors]
        points = point_cloud(site, spacing)
        files[_CLOUD] = pcd_bytes(points), f"{len(points):,} points, {spacing:g} m apart"
    if projection:
        files[PROJECTION_FILE] = projection_file(projection), projection.kind
    for name, (content, about) in files.items():
        write_whole(folder / name, content)
        print(f"{folder / name}: {about}")


def _require_room(files: list[Path], inputs: list[Path], *, replace: bool) -> None:
    require_no_input(files, inputs)
    for file in filter(os.path.lexists, files):
        if not replace:
            raise SceneError("exists; pass --replace, or name another folder", str(file))


def _grid_files(site: Site, options: MapOptions) -> dict[str, tuple[str | bytes, str]]:
    own, height = site.scene.occupancy_map, options.height
    resolution = options.resolution or (own.resolution if own else _RESOLUTION_M)
    low, high = options.band or (site.band if height is None else (height, height))
    grid = occupancy_map(site, resolution, low, high)
    heights = f"at {low:g} m" if low == high else f"from {low:g} to {high:g} m"
    free, occupied = (np.count_nonzero(grid.grid == state) for state in (FREE, OCCUPIED))
    if not occupied:
        log.warning("nothing lies %s above the ground; see --height and --band", heights)
    if not free:
        log.warning("no cell is free, since each agent starts in an occupied one")
    text, image = nav2_map_files(grid, _IMAGE)
    cells = f"{grid.width} by {grid.height} cells of {resolution:g} m"
    return {
        _IMAGE: (image, f"{cells}, {free:,} free and {occupied:,} occupied"),
        _MAP: (text, f"what lies {heights} above the ground"),
    }
