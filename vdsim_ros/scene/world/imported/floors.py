"""Finds the plane ground of an SDF world: its level plane, or a level slab under all of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.formats.sdf.geometry import Plane
from vdsim_ros.formats.sdf.model import Link, Model, Shape
from vdsim_ros.formats.sdf.poses import Pose
from vdsim_ros.scene.world.imported.sdf_models import friction_of
from vdsim_ros.scene.world.imported.sdf_parts import facing
from vdsim_ros.scene.world.imported.world import corners_of
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part, as_vector

_LEVEL_M, _SMALLEST_M2 = 0.002, 9.0
# A slab's top is at most this far above the world's plane, or above the foot of what stands on it.
_THICKEST_M = 0.3
# A slab's visual may rise this far above it.
_COVERING_M = 0.05
# A visual that stays lies at least this far above the ground, which would hide it.
_LIFT_M = 0.0005
_SHARE_OF_WORLD, _SHARE_OF_OWN_BOX = 0.8, 0.5


class Floor(NamedTuple):
    """A level ground, and the model that it came from."""

    height: float
    mu: float | None
    name: str


def without_planes(model: Model, parent_w: Pose, floors: list[Floor]) -> Model:
    """The model without its level planes, which go to `floors`. A picture on the floor stays."""
    model_w = parent_w.then(model.pose)

    def kept(link: Link) -> Link:
        link_w = model_w.then(link.pose)
        planes = [shape for shape in link.collisions if _is_level(shape, link_w)]
        floors.extend(
            Floor(link_w.then(s.pose).pos[2], friction_of(s.friction), model.name) for s in planes
        )
        visuals = (s for s in link.visuals if s.material.texture or not _is_level(s, link_w))
        collisions = tuple(shape for shape in link.collisions if shape not in planes)
        return replace(
            link, collisions=collisions, visuals=tuple(visuals if planes else link.visuals)
        )

    nested = tuple(without_planes(inner, model_w, floors) for inner in model.models)
    return replace(model, links=tuple(map(kept, model.links)), models=nested)


def _is_level(shape: Shape, link_w: Pose) -> bool:
    if not isinstance(shape.geometry, Plane):
        return False
    return bool(
        euler2mat(*link_w.then(shape.pose).then(facing(shape.geometry)).rpy)[2, 2] > 1 - 1e-9
    )


def without_slab(
    obstacles: list[Obstacle], plane: Floor | None
) -> tuple[list[Obstacle], Floor | None]:
    """The obstacles less the floor slab if there is one, and the ground that then holds."""
    solids = [(o, part) for o in obstacles for part in o.parts if part.solid]
    boxes = np.array([_bounds(o, part) for o, part in solids]).reshape(-1, 2, 3)
    # A lone slab on a plane is a platform.
    if len(solids) < 1 + bool(plane):
        return obstacles, plane
    areas = np.ptp(boxes, axis=1)[:, :2].prod(axis=1)
    least = max(_SHARE_OF_WORLD * np.ptp(boxes[..., :2], axis=(0, 1)).prod(), _SMALLEST_M2)
    for index in sorted(np.flatnonzero(areas >= least), key=lambda k: -boxes[k, 1, 2]):
        (owner, slab), top = solids[index], float(boxes[index, 1, 2])
        feet = np.delete(boxes, index, axis=0)[:, 0, 2]
        base = plane.height if plane else float(np.median(feet)) if len(feet) else top
        is_low = top - base <= _THICKEST_M and not (plane and top < plane.height)
        if is_low and not owner.mass and _has_level_top(owner, slab, top, areas[index]):
            rest = replace(owner, parts=tuple(_above(owner, slab, top, areas[index])))
            others = [rest if o is owner else o for o in obstacles if o is not owner or rest.parts]
            return others, Floor(round(top, 9), owner.friction, owner.id)
    return obstacles, plane


def under_terrain(obstacles: list[Obstacle]) -> Floor | None:
    """For a world without a level floor: a plane under its widest mesh, if that dips below 0."""
    meshes = [(o, part) for o in obstacles for part in o.parts if part.solid and part.mesh]
    boxes = [(_bounds(o, part), o.id) for o, part in meshes if not o.mass]
    areas = [np.ptp(box, axis=0)[:2].prod() for box, _ in boxes]
    if max(areas, default=0.0) < _SMALLEST_M2:
        return None
    box, name = boxes[np.argmax(areas)]
    return Floor(float(box[0, 2]), None, f"under {name}") if box[0, 2] < -_LEVEL_M else None


def _bounds(obstacle: Obstacle, part: Part) -> Floats:
    corners = corners_of(obstacle, part)
    return np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])


def _has_level_top(obstacle: Obstacle, part: Part, top: float, box_area: float) -> bool:
    """Whether its top is one level, with no lower level or slope beside it."""
    corners = corners_of(obstacle, part)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] / 2
    at_top = np.abs(areas[corners[..., 2].min(axis=1) > top - _LEVEL_M]).sum()
    from_above = max(areas[areas > 0].sum(), -areas[areas < 0].sum())
    return part.shape != "sphere" and at_top >= max(_SHARE_OF_OWN_BOX * box_area, 0.98 * from_above)


def _above(obstacle: Obstacle, slab: Part, top: float, area: float) -> Iterator[Part]:
    """The obstacle's other parts. Of the slab's visuals, textures and markings stay for cameras."""
    for part in obstacle.parts:
        low, high = _bounds(obstacle, part)
        if part is not slab and (part.solid or high[2] > top + _COVERING_M):
            yield part
        elif part.visible and high[2] > top - _COVERING_M:
            is_marking = (high - low)[:2].prod() < _SHARE_OF_OWN_BOX * area
            if is_marking or _is_textured(part):
                lift = euler2mat(*obstacle.rpy)[2] * max(top + _LIFT_M - high[2], 0.0)
                pos = as_vector((part.pos + lift).tolist())
                yield replace(part, pos=pos, solid=False, scanned=None)


def _is_textured(part: Part) -> bool:
    own = part.mesh.materials if part.mesh and not part.color else ()
    return any(part.textures) or any(material.texture for material in own)
