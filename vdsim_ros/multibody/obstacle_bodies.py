"""The bodies of free obstacles in MuJoCo's model. A mesh among their parts is its convex hull."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import mujoco
import numpy as np
from transforms3d.euler import euler2quat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import GRAVITY, Vector
from vdsim_ros.formats.meshes.mesh import Mesh
from vdsim_ros.multibody.geoms import GEOM_TYPES
from vdsim_ros.multibody.materials import CARGO_BITS, FIRM, HARD, RIGID_FRICTION, SOLID, contact_law
from vdsim_ros.scene.world.obstacles import FRICTION, RESTITUTION, Obstacle
from vdsim_ros.scene.world.parts import Part
from vdsim_ros.world.geometry.shapes import KINDS

_MOST_HULL_CORNERS = 100
# A thinner part is made this thick, or it could pass a triangle within one substep.
THINNEST_M = 0.004
# Without any, a ball would never come to rest.
_ROLLING_RESISTANCE = 0.002
# As a cargo's, or above all else for an obstacle that has a friction or a restitution of its own.
_PRIORITY, _OWN_PRIORITY = 2, 4


class ObstacleBody(NamedTuple):
    """All that a model knows of a free obstacle. `parts` are the solid ones."""

    parts: tuple[Part, ...]
    mass: float
    friction: float | None
    restitution: float | None
    center_of_mass: Vector | None

    @classmethod
    def of(cls, obstacle: Obstacle) -> "ObstacleBody":
        assert obstacle.mass
        parts, material = obstacle.parts, (obstacle.friction, obstacle.restitution)
        solid = tuple(part for part in parts if part.solid)
        return cls(solid, obstacle.mass, *material, obstacle.center_of_mass)


def add_obstacle_bodies(spec: Any, obstacles: Sequence[ObstacleBody]) -> None:
    """Each has a free joint, which is named `obstacle<k>`."""
    hulls: dict[tuple[Mesh, Vector], str] = {}
    for k, own in enumerate(obstacles):
        centroid, axes, inertia = _unit_inertia(own.parts)
        body = spec.worldbody.add_body(
            explicitinertial=True,
            mass=own.mass,
            inertia=own.mass * inertia,
            ipos=own.center_of_mass or centroid,
            iquat=axes,
        )
        body.add_joint(name=f"obstacle{k}", type=mujoco.mjtJoint.mjJNT_FREE, **RIGID_FRICTION)
        friction = FRICTION if own.friction is None else own.friction
        law = contact_law(friction, RESTITUTION if own.restitution is None else own.restitution)
        is_plain = own.friction is None and own.restitution is None
        law |= {
            "priority": _PRIORITY if is_plain else _OWN_PRIORITY,
            "solimp": [HARD, HARD, *FIRM[2:]],
        }
        _add_parts(spec, body, own.parts, hulls, contype=CARGO_BITS, conaffinity=SOLID, **law)


def resist_rolling(model: Any, obstacles: Sequence[ObstacleBody]) -> None:
    """Brakes those with round parts. A spec cannot give friction to half of a free joint."""
    for k, own in enumerate(obstacles):
        if radii := [
            part.size[0] / 2 for part in own.parts if part.shape in ("cylinder", "sphere")
        ]:
            torque = _ROLLING_RESISTANCE * own.mass * GRAVITY * min(radii)
            model.joint(f"obstacle{k}").frictionloss[3:] = torque


def _add_parts(
    spec: Any, body: Any, parts: Sequence[Part], hulls: dict[tuple[Mesh, Vector], str], **keys: Any
) -> None:
    for part in parts:
        shape: dict[str, Any] = {"type": GEOM_TYPES[KINDS.index(part.shape)]}
        if part.mesh:
            if (key := (part.mesh, part.scale)) not in hulls:
                hulls[key] = f"hull{len(hulls)}"
                _add_hull(spec, hulls[key], _hull_corners(*key))
            shape["meshname"] = hulls[key]
        else:
            x, y, z = np.maximum(part.size, THINNEST_M) / 2
            shape["size"] = (x, z, 0) if part.shape == "cylinder" else (x, y, z)
        body.add_geom(pos=part.centre, quat=euler2quat(*part.rpy), **shape, **keys)


def _add_hull(spec: Any, name: str, points: Floats) -> None:
    inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
    spec.add_mesh(
        name=name, uservert=points.ravel(), maxhullvert=_MOST_HULL_CORNERS, inertia=inertia
    )


@lru_cache(maxsize=256)
def _hull_corners(mesh: Mesh, scale: Vector) -> Floats:
    """From the centre of the mesh's bounds. With these alone, a model compiles quickly."""
    points = np.unique((mesh.vertices - mesh.bounds.mean(axis=0)) * scale, axis=0)
    for axis in np.linalg.eigh(np.atleast_2d(np.cov(points.T, bias=True)))[1].T:
        if (lack := THINNEST_M - np.ptp(points @ axis)) > 0:
            points = np.vstack([points + side * lack * axis for side in (-0.5, 0.5)])
    spec = mujoco.MjSpec()
    _add_hull(spec, "hull", points)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="hull")
    corners: Floats = points[np.unique(spec.compile().mesh_face)]
    return corners


@lru_cache(maxsize=1024)
def _unit_inertia(parts: tuple[Part, ...]) -> tuple[Floats, Floats, Floats]:
    """The centroid, the principal axes and the inertia of one kilogram that fills these parts."""
    spec = mujoco.MjSpec()
    _add_parts(spec, spec.worldbody.add_body(), parts, {})
    body = spec.compile().body(1)
    return body.ipos.copy(), body.iquat.copy(), body.inertia / body.mass
