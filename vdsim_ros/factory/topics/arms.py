"""An arm's joint states, frames, URDF and status."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from transforms3d.euler import mat2euler

from vdsim_ros.core.bodies import Floats
from vdsim_ros.factory.arms.kinematics import coordinates_of
from vdsim_ros.factory.production import Production
from vdsim_ros.factory.stations import manual_activity
from vdsim_ros.factory.topics.names import ARM_JOINTS, arm_frames
from vdsim_ros.messages.template import Template, header, pose_fields, serialise, slots, stamped
from vdsim_ros.messages.topic import DEEP, Topic, constant_topic
from vdsim_ros.messages.types import ARM_STATUS_TYPE, JOINT_STATE_TYPE, STRING_TYPE, TF_TYPE
from vdsim_ros.scene.factory.arms import JOINTS
from vdsim_ros.scene.world.obstacles import as_vector
from vdsim_ros.topics.urdf import add_joint, add_visual, numbers_text, urdf_text

_STATUS_HZ = 10.0


def arm_topics(production: Production, name: str) -> Iterator[Topic]:
    """All repeat while time stands."""
    frames, chain = arm_frames(name), production.state.arms[name].chain
    values, turns = np.zeros(2 * JOINTS), np.zeros((JOINTS, 4))
    positions, velocities = slots(np.arange(values.size).reshape(2, -1))
    fields = {
        "header": header(""),
        "name": ARM_JOINTS,
        "position": positions,
        "velocity": velocities,
    }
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
    at_rest = np.array(
        [pose_fields(coordinates_of(offset))[1] for offset in chain.offsets[:JOINTS]]
    )
    vectors, scalars = at_rest[:, :3], at_rest[:, 3:]
    at_half = np.column_stack(
        [scalars * chain.axes + np.cross(vectors, chain.axes), -(vectors * chain.axes).sum(axis=1)]
    )

    def render_joints(stamp_ns: int) -> bytes:
        arm = production.state.arms[name]
        values[:JOINTS], values[JOINTS:] = arm.joints, arm.speeds
        return joint_states.render(stamp_ns)

    def render_frames(stamp_ns: int) -> bytes:
        halves = production.state.arms[name].joints[:, None] / 2
        turns[:] = np.cos(halves) * at_rest + np.sin(halves) * at_half
        return transforms.render(stamp_ns)

    def render_status(stamp_ns: int) -> bytes:
        return serialise(
            ARM_STATUS_TYPE, {"header": stamped(frames[0], stamp_ns), **_status(production, name)}
        )

    yield Topic("/tf", TF_TYPE, render_frames, repeats=True, depth=DEEP)
    yield Topic(
        f"/{name}/joint_states", JOINT_STATE_TYPE, render_joints, repeats=True, depth=DEEP // 4
    )
    yield Topic(
        f"/{name}/status",
        ARM_STATUS_TYPE,
        render_status,
        production.scene.timing.steps_at(_STATUS_HZ),
        repeats=True,
    )
    description = {"data": arm_description(production, name)}
    yield constant_topic(
        f"/{name}/robot_description",
        STRING_TYPE,
        lambda _: serialise(STRING_TYPE, description),
        production.factory,
    )


def _status(production: Production, name: str) -> dict[str, Any]:
    state, arm = production.state, production.state.arms[name]
    word, reason = manual_activity(arm) if arm.manual is not None else state.activities[name]
    grip = state.grips.get(name)
    return {
        "state": word,
        "reason": arm.refusal or reason,
        "tool": pose_fields(coordinates_of(arm.chain.tool(arm.joints))),
        "holds": state.items[grip.box].order.id if grip else "",
        "poses": list(arm.poses),
    }


def arm_description(production: Production, name: str) -> str:
    """Its URDF as text. The tubes are its collision shapes too."""
    robot, frames, chain = (
        Element("robot", name=name),
        arm_frames(name),
        production.state.arms[name].chain,
    )
    links = [SubElement(robot, "link", name=frames[0])]
    for k, offset in enumerate(chain.offsets):
        ends, kind = (frames[k], frames[k + 1]), "revolute" if k < JOINTS else "fixed"
        link, joint = add_joint(
            robot, (*ARM_JOINTS, "tool_joint")[k], *ends, kind, *_origin(offset[:3, 3], offset)
        )
        links.append(link)
        if k < JOINTS:
            SubElement(joint, "axis", xyz=numbers_text(chain.axes[k]))
            limits = {
                "lower": chain.low[k],
                "upper": chain.high[k],
                "velocity": chain.speed_limits[k],
                "effort": 0,
            }
            SubElement(
                joint, "limit", {key: numbers_text([value]) for key, value in limits.items()}
            )
    for number, piece in enumerate(production.shapes.pieces[name]):
        radius, _, half_length = piece["half_size"]
        tube = Element(
            "cylinder", radius=numbers_text([radius]), length=numbers_text([2 * half_length])
        )
        link, origin = links[piece["frame"]], _origin(piece["pos"], piece["rot"])
        visual = add_visual(
            link, *origin, tube, f"paint{number}", (*as_vector(piece["color"]), 1.0)
        )
        SubElement(link, "collision").extend(visual[:2])
    return urdf_text(robot)


def _origin(pos: Floats, rot: Floats) -> tuple[Any, Any]:
    return pos, mat2euler(rot[:3, :3])
