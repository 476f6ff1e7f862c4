"""An agent's URDF. Links carry the names of its TF frames, so rviz needs no prefix."""

from collections.abc import Iterable
from math import pi
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vdsim_ros.core.state import WHEELS, Vector
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import frame_name, root_leaf
from vdsim_ros.world.geometry.agent_shape import (
    TIRE_COLOR,
    Color,
    body_boxes,
    tire_width,
    wheel_centres,
    wheel_radius,
)

# In the order of the body table's joints.
MOVING_LINKS = (
    *(f"wheel_{wheel}" for wheel in WHEELS),
    *("steer_fl", "steer_fr"),
    *(f"susp_{wheel}" for wheel in WHEELS),
)
_ZERO = (0.0, 0.0, 0.0)


def moving_joints(agent: Agent) -> list[tuple[str, str, Vector]]:
    """The parent link, the child link and the offset of each joint, in the body table's order."""
    if agent.amr:
        return [("base_link", f"wheel_{side}", at) for side, at in wheel_centres(agent).items()]
    links = [link for link in MOVING_LINKS if agent.is_sprung or not link.startswith("susp")]
    joints = {}
    for wheel, centre in wheel_centres(agent).items():
        parent, offset = "base_link", centre
        for link in (f"susp_{wheel}", f"steer_{wheel}", f"wheel_{wheel}"):
            if link in links:
                joints[link] = (parent, link, offset)
                parent, offset = link, _ZERO
    return [joints[link] for link in links]


def joint_names(agent: Agent) -> list[str]:
    """Its wheels' come first."""
    return [f"{child}_joint" for _, child, _ in moving_joints(agent)]


def fixed_joints(agent: Agent) -> list[tuple[str, str, Vector, Vector]]:
    """The parent link, the child link, the offset and the rpy of each fixed joint."""
    root = root_leaf(agent)
    joints = [(root, "base_link", _ZERO, _ZERO)] * (root != "base_link")
    joints += [("base_link", s.name, s.pos, s.rpy) for s in agent.sensors]
    for sensor in agent.sensors:
        joints += [(sensor.name, sensor.name + s, _ZERO, rpy) for s, rpy in sensor.frames.items()]
    return joints


def robot_description(agent: Agent) -> str:
    """The URDF as text."""
    robot = Element("robot", name=agent.name)
    base = SubElement(robot, "link", name=frame_name(agent, root_leaf(agent)))
    for name, box in zip(("paint", "glass"), body_boxes(agent), strict=False):
        add_visual(
            base, box.centre, _ZERO, Element("box", size=numbers_text(box.size)), name, box.color
        )
    radius = str(wheel_radius(agent))
    for parent, child, offset in moving_joints(agent):
        spins, slides = child.startswith("wheel"), child.startswith("susp")
        kind = "prismatic" if slides else "continuous"
        link, joint = _attach(robot, agent, parent, child, kind, offset, _ZERO)
        if slides:
            SubElement(joint, "limit", lower=f"-{radius}", upper=radius, effort="0", velocity="0")
        SubElement(joint, "axis", xyz="0 1 0" if spins else "0 0 1")
        if spins:
            tire = Element("cylinder", radius=radius, length=numbers_text([tire_width(agent)]))
            add_visual(link, _ZERO, (pi / 2, 0.0, 0.0), tire, "tire", TIRE_COLOR)
    for parent, child, offset, rpy in fixed_joints(agent):
        _attach(robot, agent, parent, child, "fixed", offset, rpy)
    return urdf_text(robot)


def urdf_text(robot: Element) -> str:
    """With its declaration."""
    indent(robot)
    return f'<?xml version="1.0"?>\n{tostring(robot, encoding="unicode")}\n'


def _attach(
    robot: Element, agent: Agent, parent: str, child: str, kind: str, offset: Vector, rpy: Vector
) -> tuple[Element, Element]:
    ends = (frame_name(agent, parent), frame_name(agent, child))
    return add_joint(robot, f"{child}_joint", *ends, kind, offset, rpy)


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
    """Its origin and its geometry come first."""
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=numbers_text(offset), rpy=numbers_text(rpy))
    SubElement(visual, "geometry").append(shape)
    SubElement(SubElement(visual, "material", name=material), "color", rgba=numbers_text(color))
    return visual


def numbers_text(numbers: Iterable[float]) -> str:
    """As an attribute."""
    return " ".join(f"{number:.12g}" for number in numbers)
