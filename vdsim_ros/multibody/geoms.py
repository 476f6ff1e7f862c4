"""MuJoCo's geoms as the world's kinds of solid."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Counts, Floats
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.vectors import vector
from vdsim_ros.core.state import Vector
from vdsim_ros.world.geometry.shapes import CYLINDER, KINDS, SPHERE

# By a shape's kind.
GEOM_TYPES = tuple(int(getattr(mujoco.mjtGeom, f"mjGEOM_{name.upper()}")) for name in KINDS)
KIND_OF_TYPE = np.zeros(max(GEOM_TYPES) + 1, np.int64)
KIND_OF_TYPE[list(GEOM_TYPES)] = range(len(KINDS))


class Geoms(NamedTuple):
    """Views of a model's arrays. `bits` say what each geom is to contacts."""

    types: Counts
    sizes: Floats
    bits: Counts


def geoms_of(model: Any) -> Geoms:
    """The views, which follow what is written into the model."""
    return Geoms(model.geom_type, model.geom_size, model.geom_contype)


@inlined
def kind_of(geoms: Geoms, geom: int) -> int:
    """BOX, CYLINDER, SPHERE, or MESH for a convex hull."""
    kind: int = KIND_OF_TYPE[geoms.types[geom]]
    return kind


@inlined
def half_size(geoms: Geoms, geom: int) -> Vector:
    """Of the box that bounds a geom in its own frame. That is the size of a mesh's geom."""
    kind, (x, y, z) = kind_of(geoms, geom), vector(geoms.sizes[geom])
    return (x, x, x) if kind == SPHERE else (x, x, y) if kind == CYLINDER else (x, y, z)
