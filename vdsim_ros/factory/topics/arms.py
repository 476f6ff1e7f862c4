"""An arm's joint states, frames, URDF and status."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from transforms3d.euler import mat2euler

from vdsim_ros.factory.arms.kinematics import coordinates_of
from vdsim_ros.factory.production import Production
from vdsim_ros.factory.state import State
from vdsim_ros.factory.stations import manual_activity
from vdsim_ros.factory.topics.names import ARM_JOINTS, arm_frames
from vdsim_ros.messages.template import Template, header, pose_fields, serialise, slots, stamped
from vdsim_ros.messages.topic import DEEP, Topic, constant_topic
from vdsim_ros.messages.types import ARM_STATUS_TYPE, JOINT_STATE_TYPE, STRING_TYPE, TF_TYPE
from vdsim_ros.scene.factory.arms import JOINTS
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.topics.urdf import add_joint, add_visual, numbers_text, urdf_text

_STATUS_HZ = 10.0


def arm_topics(production: Production, name: str) -> Iterator[Topic]:
    """The topics that an arm publishes. All repeat while time stands."""
    frames, chain = arm_frames(name), production.state.arms[name].chain
    values, turns = np.zeros(2 * JOINTS), np.zeros((JOINTS, 4))
    angles, speeds = slots(np.arange(values.size).reshape(2, -1))
    fields = {"header": header(""), "name": ARM_JOINTS, "position": angles, "velocity": speeds}
    joint_states = Template(JOINT_STATE_TYPE, fields, values)
    links = [
        {
            "header": header(frames[k]),
            "child_frame_id": frames[k + 1],
            "transform": (chain.offsets[k, :3, 3], turn),
        }
        for k, turn in enumerate(slots(np.arange(turns.size).reshape(turns.shape)))
    ]
    transforms = Template(TF_TYPE, {"transforms": links}, turns.reshape(-1))
    # A joint's quaternion is a blend of those at no turn and at half a turn.
    at_rest = np.array([pose_fields(coordinates_of(pose))[1] for pose in chain.offsets[:JOINTS]])
    xyz, w, axes = at_rest[:, :3], at_rest[:, 3:], chain.axes
    at_half = np.column_stack([w * axes + np.cross(xyz, axes), -(xyz * axes).sum(axis=1)])

    def render_joints(stamp_ns: int) -> bytes:
        arm = production.state.arms[name]
        values[:JOINTS], values[JOINTS:] = arm.joints, arm.speeds
        return joint_states.render(stamp_ns)

    def render_frames(stamp_ns: int) -> bytes:
        halves = production.state.arms[name].joints[:, None] / 2
        turns[:] = np.cos(halves) * at_rest + np.sin(halves) * at_half
        return transforms.render(stamp_ns)

    def render_status(stamp_ns: int) -> bytes:
        status = {"header": stamped(frames[0], stamp_ns), **_status(production.state, name)}
        return serialise(ARM_STATUS_TYPE, status)

    def render_urdf(_stamp_ns: int) -> bytes:
        return serialise(STRING_TYPE, {"data": arm_description(production, name)})

    repeating, period = partial(Topic, repeats=True), production.scene.timing.steps_at(_STATUS_HZ)
    yield repeating("/tf", TF_TYPE, render_frames, depth=DEEP)
    yield repeating(f"/{name}/joint_states", JOINT_STATE_TYPE, render_joints, depth=DEEP // 4)
    yield repeating(f"/{name}/status", ARM_STATUS_TYPE, render_status, period)
    yield constant_topic(f"/{name}/robot_description", STRING_TYPE, render_urdf, production.factory)


def _status(state: State, name: str) -> dict[str, Any]:
    arm = state.arms[name]
    word, reason = manual_activity(arm) if arm.manual is not None else state.activities[name]
    return {
        "state": word,
        "reason": arm.refusal or reason,
        "tool": pose_fields(coordinates_of(arm.chain.tool(arm.joints))),
        "holds": state.order_held_by(name) or "",
        "poses": list(arm.poses),
    }


def arm_description(production: Production, name: str) -> str:
    """An arm's URDF as text. The tubes are its collision shapes too."""
    frames, chain = arm_frames(name), production.state.arms[name].chain
    robot = Element("robot", name=name)
    links = [SubElement(robot, "link", name=frames[0])]
    for k, joint_name in enumerate((*ARM_JOINTS, "tool_joint")):
        kind, offset = "revolute" if k < JOINTS else "fixed", chain.offsets[k]
        origin: tuple[Any, Any] = (offset[:3, 3], mat2euler(offset[:3, :3]))
        link, joint = add_joint(robot, joint_name, frames[k], frames[k + 1], kind, *origin)
        links.append(link)
        if k < JOINTS:
            SubElement(joint, "axis", xyz=numbers_text(chain.axes[k]))
            low, high, speed = chain.low[k], chain.high[k], chain.speed_limits[k]
            SubElement(joint, "limit", _attributes(lower=low, upper=high, velocity=speed, effort=0))
    for number, piece in enumerate(production.shapes.pieces[name]):
        radius, _, half_length = piece["half_size"]
        tube = Element("cylinder", _attributes(radius=radius, length=2 * half_length))
        link, rgba = links[piece["frame"]], (*as_vector(piece["color"]), 1.0)
        origin = (piece["pos"], mat2euler(piece["rot"]))
        visual = add_visual(link, *origin, tube, f"paint{number}", rgba)
        SubElement(link, "collision").extend(visual[:2])
    return urdf_text(robot)


def _attributes(**numbers: float) -> dict[str, str]:
    return {name: numbers_text([number]) for name, number in numbers.items()}
