"""An agent's URDF. Links carry the names of its TF frames, so rviz needs no prefix."""

from collections.abc import Iterable
from math import pi
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.agents.shapes import TIRE_COLOR, Color
from vdsim_ros.scene.model import Agent

_ZERO = (0.0, 0.0, 0.0)


def fixed_joints(agent: Agent) -> list[tuple[str, str, Vector, Vector]]:
    """The parent link, the child link, the offset and the rpy of each fixed joint."""
    root = agent.profile.root_frame
    joints = [(root, "base_link", _ZERO, _ZERO)] * (root != "base_link")
    joints += [("base_link", s.name, s.pos, s.rpy) for s in agent.sensors]
    for sensor in agent.sensors:
        joints += [(sensor.name, sensor.name + s, _ZERO, rpy) for s, rpy in sensor.frames.items()]
    return joints


def robot_description(agent: Agent) -> str:
    """The model's own URDF, or else one of its boxes, its wheels and its sensors."""
    if own := agent.model.urdf(agent):
        return own
    robot = Element("robot", name=agent.name)

    def attach(parent: str, child: str, *joint: Any) -> tuple[Element, Element]:
        return add_joint(robot, f"{child}_joint", agent.frame(parent), agent.frame(child), *joint)

    base = SubElement(robot, "link", name=agent.frame(agent.profile.root_frame))
    for k, (centre, size, color, name) in enumerate(agent.model.boxes):
        box, material = Element("box", size=numbers_text(size)), f"box{k}" if color else "paint"
        add_visual(base, centre, _ZERO, box, name or material, color or agent.color)
    for _, motion, parent, child, offset, wheel in agent.model.joints:
        kind, radius = "prismatic" if motion == "susp" else "continuous", str(wheel.radius)
        link, joint = attach(parent, child, kind, offset, _ZERO)
        if motion == "susp":
            SubElement(joint, "limit", lower=f"-{radius}", upper=radius, effort="0", velocity="0")
        SubElement(joint, "axis", xyz="0 1 0" if motion == "wheel" else "0 0 1")
        if motion == "wheel":
            tire = Element("cylinder", radius=radius, length=numbers_text([wheel.width]))
            add_visual(link, _ZERO, (pi / 2, 0.0, 0.0), tire, "tire", TIRE_COLOR)
    for parent, child, offset, rpy in fixed_joints(agent):
        attach(parent, child, "fixed", offset, rpy)
    return urdf_text(robot)


def urdf_text(robot: Element) -> str:
    """The text of a URDF, with its declaration."""
    indent(robot)
    return f'<?xml version="1.0"?>\n{tostring(robot, encoding="unicode")}\n'


def add_joint(
    robot: Element, name: str, parent: str, child: str, kind: str, offset: Vector, rpy: Vector
) -> tuple[Element, Element]:
    """Returns the new child link, and the joint."""
    link = SubElement(robot, "link", name=child)
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=numbers_text(offset), rpy=numbers_text(rpy))
    return link, joint


def add_visual(
    link: Element, offset: Vector, rpy: Vector, shape: Element, material: str, color: Color
) -> Element:
    """Gives a link a visual, whose origin and geometry come first."""
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=numbers_text(offset), rpy=numbers_text(rpy))
    SubElement(visual, "geometry").append(shape)
    SubElement(SubElement(visual, "material", name=material), "color", rgba=numbers_text(color))
    return visual


def numbers_text(numbers: Iterable[float]) -> str:
    """Numbers as the text of an attribute."""
    return " ".join(f"{number:.12g}" for number in numbers)
