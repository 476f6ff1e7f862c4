"""/tf and /tf_static."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import BODY, Table, columns
from vdsim_ros.core.rotation import quaternion_from_rpy
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import WORLD_FRAME, frame_name, has_description
from vdsim_ros.topics.template import Template, header, row_slots, slots
from vdsim_ros.topics.urdf import MOVING_LINKS, moving_joints, sensor_joints
from vdsim_ros.world.agent_shape import wheel_radius

TF_TYPE = "tf2_msgs/msg/TFMessage"
_IDENTITY = (0.0, 0.0, 0.0, 1.0)


def _transform(parent: str, child: str, offset: Any, rotation: Any) -> dict[str, Any]:
    return {"header": header(parent), "child_frame_id": child, "transform": (offset, rotation)}


def static_transforms(scene: Scene) -> Callable[[int], bytes]:
    """The whole set in one message, because a late reader gets only the last."""
    transforms = []
    for agent in scene.agents:
        if not agent.amr:
            odom = frame_name(agent, "odom")
            transforms.append(_transform(WORLD_FRAME, odom, (0.0,) * 3, _IDENTITY))
        transforms += [
            _transform(
                frame_name(agent, parent),
                frame_name(agent, child),
                offset,
                quaternion_from_rpy(rpy),
            )
            for parent, child, offset, rpy in sensor_joints(agent)
        ]
    return Template(TF_TYPE, {"transforms": transforms}, np.zeros(0)).render


def base_transforms(cars: Mapping[int, Agent], bodies: Table) -> Callable[[int], bytes]:
    """Each car's odom to base_link."""
    transforms = []
    for row, agent in cars.items():
        at = columns(BODY, row)
        frames = (frame_name(agent, "odom"), frame_name(agent, "base_link"))
        transforms.append(_transform(*frames, slots(at["base_pos_w"]), slots(at["base_quat_w"])))
    return Template(TF_TYPE, {"transforms": transforms}, bodies.view(np.float64)).render


def robot_transforms(amrs: Mapping[int, Agent], robots: Table) -> Callable[[int], bytes]:
    """Each AMR's wheel odometry, under the odom frame that puts base_link where it truly is."""
    transforms = []
    for index, agent in enumerate(amrs.values()):
        at = row_slots(robots, index)
        odom, base = frame_name(agent, "odom"), frame_name(agent, "base_link")
        transforms += [
            _transform(WORLD_FRAME, odom, at["odom_frame_pos_w"], at["odom_frame_quat_w"]),
            _transform(odom, base, at["odom_pos_o"], at["odom_quat_o"]),
        ]
    return Template(TF_TYPE, {"transforms": transforms}, robots.view(np.float64)).render


def cargo_transforms(amrs: Mapping[int, Agent], bodies: Table) -> Callable[[int], bytes] | None:
    """Where each AMR's cargo is, if there is any."""
    transforms = []
    for row, agent in amrs.items():
        if agent.amr and agent.amr.cargo:
            at, frames = (
                columns(BODY, row),
                (frame_name(agent, "base_link"), frame_name(agent, "cargo")),
            )
            transforms.append(
                _transform(*frames, slots(at["cargo_pos_b"]), slots(at["cargo_quat_b"]))
            )
    template = Template(TF_TYPE, {"transforms": transforms}, bodies.view(np.float64))
    return template.render if transforms else None


def wheel_transforms(
    scene: Scene, agents: Mapping[int, Agent], bodies: Table
) -> Callable[[int], bytes] | None:
    """The travel, steering and spin of every wheel that a URDF describes, if there is any."""
    # For each joint: the sine and the cosine of half of its angle, and the height of a sliding one.
    values = np.zeros((3, len(bodies), len(MOVING_LINKS)))
    sines, cosines, heights = slots(np.arange(values.size).reshape(values.shape))
    radii = np.array([[wheel_radius(agent)] for agent in scene.agents])
    transforms = []
    for row, agent in agents.items():
        joints = moving_joints(agent) if has_description(agent, scene) else []
        for k, (parent, child, (x, y, z)) in enumerate(joints):
            sine, cosine = sines[row, k], cosines[row, k]
            offset, rotation = {
                "wheel": ((x, y, z), (0.0, sine, 0.0, cosine)),
                "steer": ((x, y, z), (0.0, 0.0, sine, cosine)),
                "susp": ((x, y, heights[row, k]), _IDENTITY),
            }[child.partition("_")[0]]
            transforms.append(
                _transform(frame_name(agent, parent), frame_name(agent, child), offset, rotation)
            )
    template = Template(TF_TYPE, {"transforms": transforms}, values.reshape(-1))

    def render(stamp_ns: int) -> bytes:
        positions = bodies["joint_angle"]
        values[:] = np.sin(positions / 2), np.cos(positions / 2), radii + positions
        return template.render(stamp_ns)

    return render if transforms else None
