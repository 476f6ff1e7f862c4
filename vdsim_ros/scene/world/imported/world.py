"""The keys of `world`, and what is read from its file."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.geodesy import Datum
from vdsim_ros.formats.dxf import UNITS
from vdsim_ros.formats.schema import Coordinate, Number, OneOf, Pair, Raw, Schema, bounded, key
from vdsim_ros.formats.source_value import SourceValue, source_value_of
from vdsim_ros.formats.xml.uris import UsedFile
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part

SDF_KEYS = ("args", "lidar_sees", "static", "leave_out", "skip_missing")
PLAN_KEYS = ("layers", "unit", "height", "thickness", "pos", "yaw")
_Length = Annotated[float, bounded(ge=1e-3, le=1e3)]
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
# The corners of a unit cube, and its faces counter-clockwise from outside.
_CUBE = np.array([(x, y, z) for z in (-0.5, 0.5) for x, y in _SQUARE])
_FACES = np.array(
    [(3, 2, 1, 0), (4, 5, 6, 7), *((k, (k + 1) % 4, (k + 1) % 4 + 4, k + 4) for k in range(4))]
)
_CUBE_CORNERS = _CUBE[_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]


class WorldEntry(Schema):
    """A Gazebo world or a DXF floor plan. A file's name alone stands for `file`."""

    file: Raw[str] = key(..., "", "An `.sdf` or `.world` file, the xacro of one, or a `.dxf` file.")
    args: Raw[dict[str, str | float | bool]] | None = key(None, "1", "SDF: the arguments of xacro.")
    lidar_sees: Annotated[str, OneOf("collision", "visual")] = key(
        "collision", "", "SDF: the geometry that lidars see. gz's `gpu_lidar` sees the `visual`."
    )
    static: bool = key(False, "", "SDF: whether all models stand still, whatever the file says.")
    leave_out: Raw[list[str]] | None = key(
        None, "", "SDF: the names of the world's models that are not read; `*` matches any text."
    )
    skip_missing: bool = key(
        False, "", "SDF: whether included models that are not found are left out, with a warning."
    )
    layers: Raw[list[str]] | None = key(
        None, "", "DXF: the layers that hold walls; if absent, all that are switched on."
    )
    unit: Annotated[str, OneOf(*UNITS)] | None = key(
        None, "", "DXF: the unit of the drawing's numbers; if absent, the one that it declares."
    )
    height: _Length = key(2.5, "m", "DXF: the walls' height.")
    thickness: _Length = key(0.005, "m", "DXF: the thickness of a line that has no width.")
    pos: Pair[Coordinate] = key((0.0, 0.0), "m", "DXF: where in the world its origin lies.")
    yaw: Number = key(0.0, "rad", "DXF: how far it is turned about its origin.")


@dataclass(frozen=True)
class World:
    """What a world's file gives to a scene. What it does not set is None."""

    file: Path
    obstacles: tuple[Obstacle, ...]
    ground_height: float | None = None
    mu: float | None = None
    origin: Datum | None = None
    used: tuple[UsedFile, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)  # what its format adds to `summary`

    def summary(self) -> dict[str, str]:
        """What `check` prints."""
        parts = [part for obstacle in self.obstacles for part in obstacle.parts]
        triangles = sum(len(part.mesh.triangles) for part in parts if part.mesh)
        facts = {"shapes": f"{len(parts)}, with {triangles:,} triangles in meshes"}
        if len(corners := solid_corners(self.obstacles)):
            low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
            size = " by ".join(f"{extent:.2f}" for extent in high - low)
            facts["size"] = f"{size} m, from x = {low[0]:.2f}, y = {low[1]:.2f}"
        if loose := [f"{o.id} ({o.mass:.3g} kg)" for o in self.obstacles if o.mass]:
            facts["loose"] = briefly(loose)
        return facts | dict(self.facts)

    def copy_paths(self) -> dict[Path, Path]:
        """Its files by their paths in a folder of copies, where it still finds them.

        Its own file comes first.
        """
        named = {alias: path for path, alias in self.used if alias and not alias.startswith("..")}
        plain = [self.file, *(path for path, alias in self.used if alias not in named)]
        root = os.path.commonpath([path.parent for path in plain])
        models = self.file.parent.relative_to(root) / "models"
        places = {path.relative_to(root): path for path in plain}
        return places | {models / alias: path for alias, path in named.items()}


def bare_scene(file: Path) -> SourceValue:
    """The keys of the scene that a world's file stands for."""
    keys = source_value_of({"run": {"mode": "api"}, "sim": {"rate": 100}})
    world = SourceValue(str(file), text=str(file))
    return replace(keys, file=file, value=keys.value | {"world": world})


def corners_of(obstacle: Obstacle, part: Part) -> Floats:
    """A part's triangles in the world, by triangle and corner. A round part gives its box's."""
    if part.mesh:
        corners = (part.mesh.vertices * part.scale)[part.mesh.triangles]
        corners = corners[:, ::-1] if np.prod(part.scale) < 0 else corners
    else:
        corners = _CUBE_CORNERS * part.size
    rot = euler2mat(*obstacle.rpy)
    return np.asarray(corners @ (rot @ euler2mat(*part.rpy)).T + rot @ part.pos + obstacle.pos)


def solid_corners(obstacles: Iterable[Obstacle]) -> Floats:
    """The triangles of all solid parts."""
    each = [corners_of(o, part) for o in obstacles for part in o.parts if part.solid]
    return np.concatenate([np.zeros((0, 3, 3)), *each])


def briefly(names: Iterable[str], most: int = 5) -> str:
    """The first few of some names, each once."""
    listed = list(dict.fromkeys(names))
    return ", ".join(listed[:most]) + f" and {len(listed) - most} more" * (len(listed) > most)
