"""Obstacles: rigid bodies of one or more parts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count, product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.limits import MAX_LIST
from vdsim_ros.core.names import is_one_line
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.meshes.mesh import GREY
from vdsim_ros.formats.schema import (
    AtKeyError,
    Fraction,
    Raw,
    Schema,
    Text,
    Triple,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.world.parts import ZERO, Part, PartEntry, PartReader, Place, Shape, as_vector

_BODY_KEYS = ("mass", "friction", "restitution", "center_of_mass")
_MOTION_KEYS = ("velocity", "angular_velocity")
# Of a free obstacle, and of a fixed one that gives only the other.
FRICTION, RESTITUTION = 0.6, 0.1
_Speeds = Triple[Annotated[float, bounded(ge=-300, le=300)]]
_SIGNS = np.array(list(product((-0.5, 0.5), repeat=3)))


class Placement(Schema):
    """An obstacle's pose and motion in the world."""

    pos: Place | None = key(None, "m", "Its centre, or a mesh's own origin.")
    rpy: Place | None = key(None, "rad", "Its roll, pitch and yaw; zeros if absent.")
    velocity: _Speeds | None = key(None, "m/s", "That of `pos`.")
    angular_velocity: _Speeds | None = key(None, "rad/s", "In the world's axes.")


class ObstacleEntry(PartEntry):
    """One shape, or several `parts`. Without a `mass`, it stays where it is put."""

    id: Text | None = key(None, "", "Unique, of up to 200 characters; `obstacle<index>` if absent.")
    shape: Shape = key("", "", "Its kind; if absent, it needs `parts`.")
    pos: Place = key(..., "m", "Its centre in the world, or the origin of a mesh or of `parts`.")
    parts: Raw[list[PartEntry]] | None = key(None, "", "Its shapes, in place of one `shape`.")
    mass: Annotated[float, bounded(ge=1e-3, le=1e9)] | None = key(
        None,
        "kg",
        "With a mass it is loose: it falls, and can be pushed. Needs the extra `factory`.",
    )
    friction: Annotated[float, bounded(ge=0, le=100)] | None = key(
        None, "1", "Its friction, which wins over an agent's. With a mass, 0.6 if absent."
    )
    restitution: Fraction | None = key(
        None, "1", "Its restitution, which wins over an agent's. With a mass, 0.1 if absent."
    )
    center_of_mass: Place | None = key(
        None, "m", "From `pos`, in its own axes; that of its solid parts if absent."
    )
    velocity: _Speeds | None = key(
        None, "m/s", "With a mass, that of `pos` at the start, in the world's axes."
    )
    angular_velocity: _Speeds | None = key(
        None, "rad/s", "With a mass, its spin at the start, in the world's axes."
    )

    def check_keys(self) -> None:
        if self.parts:
            for name in PartEntry.model_fields:
                if name in self.model_fields_set and name not in Placement.model_fields:
                    raise AtKeyError(name, "belongs in one of the obstacle's parts")
        elif self.shape:
            super().check_keys()
        else:
            raise AtKeyError("shape", "missing; an obstacle takes a shape or parts")
        if self.id is not None and not (0 < len(self.id) <= 200 and is_one_line(self.id)):
            raise AtKeyError("id", "expected 1 to 200 characters on one line")


@dataclass(frozen=True)
class Obstacle:
    """A rigid body, whose parts lie in the frame of `pos` and `rpy`. Without a mass it is fixed."""

    id: str
    pos: Vector
    rpy: Vector
    parts: tuple[Part, ...]
    mass: float | None = None
    friction: float | None = None
    restitution: float | None = None
    center_of_mass: Vector | None = None
    # Of `pos`, in the world's axes.
    velocity: Vector = ZERO
    angular_velocity: Vector = ZERO
    # A part of the factory, which cannot be moved or removed by itself.
    is_equipment: bool = False
    # It marks a course, and a car that touches it drives on.
    is_marker: bool = False

    @property
    def stops_cars(self) -> bool:
        """Whether it is fixed and solid to a car."""
        return not (self.is_marker or self.mass)

    @property
    def systems(self) -> tuple[str, ...]:
        """The names of the systems that it needs."""
        return ("mujoco",) if self.mass else ()

    @property
    def shape(self) -> str:
        """The shape of its first part."""
        return self.parts[0].shape

    @property
    def is_complex(self) -> bool:
        """Whether it is more than one box, cylinder or sphere about its own origin."""
        first = self.parts[0]
        return len(self.parts) > 1 or first.mesh is not None or any(first.pos)

    @property
    def size(self) -> Vector:
        """The full extent of its parts along its own axes."""
        return as_vector(np.ptp(self.bounds, axis=0).tolist())

    @property
    def color(self) -> Vector:
        """The colour of its first part."""
        return self.parts[0].color or GREY

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest corner of a box around its parts, in its own frame."""
        corners = self._corners()
        return np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])

    def part_bounds(self) -> Floats:
        """By part, the lowest and the highest corner of a box around it in the world."""
        corners = self._corners() @ euler2mat(*self.rpy).T + self.pos
        return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)

    def _corners(self) -> Floats:
        return np.array([_SIGNS * p.size @ euler2mat(*p.rpy).T + p.centre for p in self.parts])

    def pose_of(self, part: Part) -> tuple[Floats, Floats]:
        """The centre and the rotation of one of its parts, in the world."""
        pos, rot, centre = np.array(self.pos, float), euler2mat(*self.rpy), part.centre
        return (
            pos + rot @ centre if any(centre) else pos,
            rot @ euler2mat(*part.rpy) if any(part.rpy) else rot,
        )

    def in_state(
        self, pos: Vector, rpy: Vector, velocity: Vector, angular_velocity: Vector
    ) -> "Obstacle":
        """The same obstacle, at this pose and with this motion."""
        return replace(self, pos=pos, rpy=rpy, velocity=velocity, angular_velocity=angular_velocity)

    def written(self) -> dict[str, Any]:
        """Its keys in a resolved scene."""
        first, *others = self.parts
        is_plain = not others and first.pos == first.rpy == ZERO
        shapes = first.written() if is_plain else {"parts": [p.written() for p in self.parts]}
        keys = {"id": self.id, **shapes, "pos": list(self.pos), "rpy": list(self.rpy)}
        for name in _BODY_KEYS:
            if (value := getattr(self, name)) is not None:
                keys[name] = list(value) if isinstance(value, tuple) else value
        return keys | {k: list(getattr(self, k)) for k in _MOTION_KEYS if any(getattr(self, k))}


def plain_obstacle(
    name: str,
    shape: str,
    size: Vector,
    pos: Vector,
    rpy: Vector,
    color: Vector,
    textures: tuple[Texture | None, ...] = (),
    **fields: Any,
) -> Obstacle:
    """An obstacle of one box, cylinder or sphere, with any further fields of Obstacle."""
    return Obstacle(name, pos, rpy, (Part(shape, size, color=color, textures=textures),), **fields)


class ObstacleReader:
    """Reads obstacles, and each mesh and image once."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._report = report
        self._parts = PartReader(finder, report)

    def read_all(self, entries: SourceValue) -> tuple[Obstacle, ...]:
        keys: dict[str, str] = {}
        obstacles = []
        for index, entry in enumerate(entries.elements()):
            obstacle = self.read(entry, f"obstacle{index}")
            if (first := keys.setdefault(obstacle.id, entry.key)) != entry.key:
                raise entry.error_at("id", f"repeated id '{obstacle.id}'; {first} has it too")
            obstacles.append(obstacle)
        return tuple(obstacles)

    def read(self, entry: SourceValue, default_id: str) -> Obstacle:
        try:
            return self._read(entry, default_id)
        except SceneError as error:
            if (label := entry.get("id")) and error.key.startswith(entry.key or "\0"):
                error.key += f" (id={label.text})"
            raise

    def _read(self, entry: SourceValue, default_id: str) -> Obstacle:
        keys = read_schema(ObstacleEntry, entry, self._report)
        parts = (
            self._listed(keys.parts) if keys.parts else self._parts.read(keys, entry, ZERO, ZERO)
        )
        if not keys.mass:
            for name in ("center_of_mass", *_MOTION_KEYS):
                self._report.no_effect(entry.get(name), "without a mass", warn=True)
        elif not any(part.solid for part in parts):
            raise entry.error_at("mass", "an obstacle with a mass needs a solid part")
        return Obstacle(
            id=keys.id or default_id,
            pos=as_vector(keys.pos),
            rpy=as_vector(keys.rpy or ZERO),
            parts=tuple(parts),
            mass=keys.mass,
            friction=keys.friction,
            restitution=keys.restitution,
            center_of_mass=as_vector(keys.center_of_mass) if keys.center_of_mass else None,
            velocity=as_vector((keys.mass and keys.velocity) or ZERO),
            angular_velocity=as_vector((keys.mass and keys.angular_velocity) or ZERO),
        )

    def _listed(self, entries: SourceValue) -> list[Part]:
        if not entries.elements():
            raise entries.error("expected at least one part")
        self._report.count_list(entries)
        parts = []
        for entry in entries.elements():
            keys = read_schema(PartEntry, entry, self._report)
            pos, rpy = as_vector(keys.pos or ZERO), as_vector(keys.rpy or ZERO)
            parts += self._parts.read(keys, entry, pos, rpy)
        return parts


def new_obstacle(
    keys: Mapping[str, Any] | SourceValue, taken: Collection[str], scene: Path | None
) -> Obstacle:
    """An obstacle to add. Its images are looked for as the scene's are. Raises SceneError."""
    entry = keys if isinstance(keys, SourceValue) else source_value_of(keys)
    free_id = next(name for k in count(len(taken)) if (name := f"obstacle{k}") not in taken)
    obstacle = ObstacleReader(Finder(scene), Report(strict=True)).read(entry, free_id)
    if obstacle.id in taken:
        raise SceneError(f"there is an obstacle '{obstacle.id}' already", key="id")
    if len(taken) >= MAX_LIST:
        raise SceneError(f"there are {MAX_LIST:,} obstacles already, which is the limit")
    return obstacle


def moved_obstacle(obstacle: Obstacle, **given: object) -> Obstacle:
    """The obstacle with the keys of a Placement. Raises SceneError.

    None keeps its position or its angles, and stops a motion.
    """
    keys = read_schema(Placement, source_value_of(given), Report(strict=True))
    velocity, spin = as_vector(keys.velocity or ZERO), as_vector(keys.angular_velocity or ZERO)
    if any(velocity + spin) and not obstacle.mass:
        raise SceneError(f"'{obstacle.id}' has no mass, so it takes no velocity")
    pos, rpy = as_vector(keys.pos or obstacle.pos), as_vector(keys.rpy or obstacle.rpy)
    return obstacle.in_state(pos, rpy, velocity, spin)
