"""Reads a `<link>`: its inertial, collisions, visuals and sensors."""

from vdsim_ros.formats.sdf.geometry import read_geometry
from vdsim_ros.formats.sdf.materials import MaterialReader
from vdsim_ros.formats.sdf.model import Inertial, Link, Sensor, Shape
from vdsim_ros.formats.sdf.poses import Frames, Pose, read_pose
from vdsim_ros.formats.xml.elements import Element

_INERTIA = {"ixx": 1.0, "ixy": 0.0, "ixz": 0.0, "iyy": 1.0, "iyz": 0.0, "izz": 1.0}


def read_link(link: Element, frames: Frames, materials: MaterialReader) -> Link:
    """`frames` are those of its model. A collision that only senses contacts is left out."""
    pose = frames.placed(link.find("pose"))

    def in_link(item: Element) -> Pose:
        own = item.find("pose")
        if own and own.attributes.get("relative_to"):
            return pose.inverse().then(frames.placed(own))
        return read_pose(own)

    def shapes(items: list[Element]) -> tuple[Shape, ...]:
        return tuple(
            Shape(
                in_link(item),
                geometry,
                item,
                materials.read(item),
                _first_number(item, "surface/friction/ode/mu", "surface/friction/bullet/friction"),
                _first_number(item, "surface/bounce/restitution_coefficient"),
            )
            for item in items
            if (written := item.find("geometry")) and (geometry := read_geometry(written))
        )

    inertial, ghost = link.find("inertial"), "surface/contact/collide_without_contact"
    return Link(
        name=link.name,
        pose=pose,
        inertial=_inertial(inertial, in_link(inertial), link) if inertial else None,
        collisions=shapes([item for item in link.all("collision") if not item.flag_at(ghost)]),
        visuals=shapes([v for v in link.all("visual") if v.number_at("transparency", 0.0) < 1]),
        sensors=tuple(
            Sensor(sensor.name, sensor.attributes.get("type", ""), in_link(sensor), sensor)
            for sensor in link.all("sensor")
        ),
        is_held=link.flag_at("kinematic") or not link.flag_at("gravity", default=True),
        element=link,
    )


def _first_number(item: Element, *paths: str) -> float | None:
    return next((item.number_at(path, 0.0) for path in paths if item.text_at(path)), None)


def _inertial(inertial: Element, pose: Pose, link: Element) -> Inertial:
    is_computed = inertial.as_flag(inertial.attributes.get("auto", "false"))
    mass = _first_number(inertial, "mass")
    density = link.number_at("collision/density", inertial.number_at("density", 1000.0))
    inertia = tuple(inertial.number_at(f"inertia/{tag}", unset) for tag, unset in _INERTIA.items())
    return Inertial(1.0 if mass is None and not is_computed else mass, pose, inertia, density)
