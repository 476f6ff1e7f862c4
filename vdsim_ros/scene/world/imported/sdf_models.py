"""Turns an SDF model into an obstacle, and judges whether it is fixed, free or a robot."""

import re
from dataclasses import replace
from math import pi, prod

import numpy as np

from vdsim_ros.formats.sdf.model import Inertial, Link, Model
from vdsim_ros.formats.sdf.poses import Pose
from vdsim_ros.formats.user_text import printable
from vdsim_ros.scene.world.imported.sdf_parts import PartMaker
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part, as_vector

_DRIVES = re.compile(
    r"(?i)drive|steer|planar_?move|ros2?_?control|tracked_?vehicle|multicopter|thruster"
)
_LIGHTEST_KG, _HEAVIEST_KG, _AIR_KG_M3 = 1e-3, 1e5, 1.2
# Beyond this length, a model without a believable mass is a piece of the building.
_FURNITURE_M = 2.0
_SHARE_OF_BOX = {"cylinder": pi / 4, "sphere": pi / 6}


def is_robot(model: Model) -> bool:
    """Whether it has a plug-in that drives it, or moving joints and sensors."""
    models = [inner for inner, _ in model.walk()]
    if model.is_static or all(joint.type == "fixed" for m in models for joint in m.joints):
        return False
    names = (p.attributes.get("filename", "") for m in models for p in m.plugins)
    sensors = (sensor.type for m in models for link in m.links for sensor in link.sensors)
    return any(map(_DRIVES.search, names)) or bool({*sensors} - {"contact", "force_torque"})


def is_fixed(model: Model) -> bool:
    """Whether the file holds any of its links in place. Welded to it, all the others stay too."""
    return any(
        inner.is_static
        or any(link.is_held for link in inner.links)
        or any("world" in (joint.parent, joint.child) for joint in inner.joints)
        for inner, _ in model.walk()
    )


def friction_of(mu: float | None) -> float | None:
    """Gazebo takes the lower of two surfaces' values, so 100 only means that the other decides."""
    return None if mu is None else min(mu, 1.0) if mu >= 0 else 1.0


def as_obstacle(model: Model, maker: PartMaker, *, is_static: bool = False) -> Obstacle | None:
    """None for a model without a shape. It has no mass if it is fixed, or if that is absurd."""
    links = [(link, pose, maker.of_link(link, pose)) for link, pose in model.placed_links()]
    if not (parts := tuple(part for *_, own in links for part in own)):
        return None
    shapes = [shape for link, *_ in links for shape in link.collisions]
    bounce = next((shape.restitution for shape in shapes if shape.restitution is not None), None)
    obstacle = Obstacle(
        id=printable(model.name)[:190] or "model",
        pos=model.pose.pos,
        rpy=model.pose.rpy,
        parts=parts,
        friction=friction_of(next((s.friction for s in shapes if s.friction is not None), None)),
        restitution=None if bounce is None else min(max(bounce, 0.0), 1.0),
    )
    if is_static or is_fixed(model) or not any(part.solid for part in parts):
        return obstacle
    return _with_mass(obstacle, links)


def _with_mass(obstacle: Obstacle, links: list[tuple[Link, Pose, list[Part]]]) -> Obstacle:
    masses = [point for link in links for point in _point_masses(*link)]
    mass, size = sum(kg for kg, _ in masses), obstacle.size
    is_default = all(kg == Inertial().mass for kg, _ in masses)
    is_airy = mass < _AIR_KG_M3 * sum(_volume(part) for part in obstacle.parts if part.solid)
    if max(size) > _FURNITURE_M and (is_default or is_airy):
        return obstacle
    if not _LIGHTEST_KG <= mass <= _HEAVIEST_KG:
        return obstacle
    centre = np.sum([kg * np.array(pos) for kg, pos in masses], axis=0) / mass
    low, high = obstacle.bounds
    # A centre that was never set lies at the link's origin, which may be anywhere.
    is_set = any(link.inertial for link, *_ in links) and ((low < centre) & (centre < high)).all()
    return replace(
        obstacle, mass=mass, center_of_mass=as_vector(centre.tolist()) if is_set else None
    )


def _point_masses(
    link: Link, pose: Pose, parts: list[Part]
) -> list[tuple[float, tuple[float, ...]]]:
    inertial = link.inertial or Inertial()
    if inertial.mass is None:
        return [(inertial.density * _volume(part), part.centre) for part in parts if part.solid]
    return [(inertial.mass, pose.then(inertial.pose).pos)]


def _volume(part: Part) -> float:
    if not part.mesh:
        return prod(part.size) * _SHARE_OF_BOX.get(part.shape, 1.0)
    corners = (part.mesh.vertices - part.mesh.bounds.mean(axis=0))[part.mesh.triangles]
    return abs(float(np.linalg.det(corners).sum()) * prod(part.scale)) / 6
