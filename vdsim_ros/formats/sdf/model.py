"""What an SDF file holds. Includes are read, and each pose counts from the item's parent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.sdf.geometry import Geometry
from vdsim_ros.formats.sdf.poses import ORIGIN, Pose
from vdsim_ros.formats.xml.elements import Element


@dataclass(frozen=True)
class Material:
    """What the file does not set is None."""

    color: Vector | None = None
    texture: Path | None = None


@dataclass(frozen=True)
class Shape:
    """A link's collision or visual. What the file does not set is None."""

    pose: Pose
    geometry: Geometry
    element: Element = field(compare=False, repr=False)
    material: Material = Material()
    friction: float | None = None
    restitution: float | None = None


@dataclass(frozen=True)
class Inertial:
    """`mass` is None where SDF is to compute it from the collisions and their `density`."""

    mass: float | None = 1.0
    pose: Pose = ORIGIN
    inertia: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0, 0.0, 1.0)  # xx, xy, xz, yy, yz, zz
    density: float = 1000.0


@dataclass(frozen=True)
class Sensor:
    """Its parameters and plug-ins are in `element`."""

    name: str
    type: str
    pose: Pose
    element: Element = field(compare=False, repr=False)


@dataclass(frozen=True)
class Link:
    """`is_held` says that it does not fall: it is kinematic, or has no gravity."""

    name: str
    pose: Pose
    inertial: Inertial | None
    collisions: tuple[Shape, ...]
    visuals: tuple[Shape, ...]
    sensors: tuple[Sensor, ...]
    is_held: bool
    element: Element = field(compare=False, repr=False)


@dataclass(frozen=True)
class Joint:
    """Its pose is in its model's frame. Its axis and limits are in `element`."""

    name: str
    type: str
    parent: str
    child: str
    pose: Pose
    element: Element = field(compare=False, repr=False)


@dataclass(frozen=True)
class Model:
    """A model, or a world. `frames` has every named frame, also as "nested::link"."""

    name: str
    element: Element = field(compare=False, repr=False)
    pose: Pose = ORIGIN
    is_static: bool = False
    links: tuple[Link, ...] = ()
    joints: tuple[Joint, ...] = ()
    models: tuple["Model", ...] = ()
    plugins: tuple[Element, ...] = field(default=(), compare=False)
    # Lights, actors and whatever else has no field here.
    others: tuple[Element, ...] = field(default=(), compare=False)
    frames: Mapping[str, Pose] = field(default_factory=dict, compare=False, repr=False)

    def walk(self, pose: Pose = ORIGIN) -> Iterator[tuple["Model", Pose]]:
        """This model, which is at `pose`, and all that are nested in it, each with its pose."""
        yield self, pose
        for model in self.models:
            yield from model.walk(pose.then(model.pose))

    def placed_links(self) -> list[tuple[Link, Pose]]:
        """Its links and those of nested models, each with its pose in this model."""
        return [(link, at.then(link.pose)) for model, at in self.walk() for link in model.links]
