"""/tf and /tf_static."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import BODY, Table, columns
from vdsim_ros.core.rotation import quaternion_from_rpy
from vdsim_ros.scene.model import Scene
from vdsim_ros.topics.naming import WORLD_FRAME, frame_name, has_description
from vdsim_ros.topics.template import Template, header, slots
from vdsim_ros.topics.urdf import JOINTS, moving_joints, sensor_joints

TF_TYPE = "tf2_msgs/msg/TFMessage"
_IDENTITY = (0.0, 0.0, 0.0, 1.0)


def _transform(parent: str, child: str, offset: Any, rotation: Any) -> dict[str, Any]:
    return {"header": header(parent), "child_frame_id": child, "transform": (offset, rotation)}


def static_transforms(scene: Scene) -> Callable[[int], bytes]:
    """The whole set in one message, because a late reader gets only the last."""
    transforms = []
    for agent in scene.agents:
        transforms.append(_transform(WORLD_FRAME, frame_name(agent, "odom"), (0.0,) * 3, _IDENTITY))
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


def base_transforms(scene: Scene, bodies: Table) -> Callable[[int], bytes]:
    """Every agent's odom to base_link."""
    transforms = []
    for row, agent in enumerate(scene.agents):
        at = columns(BODY, row)
        frames = (frame_name(agent, "odom"), frame_name(agent, "base_link"))
        transforms.append(_transform(*frames, slots(at["base_pos_w"]), slots(at["base_quat_w"])))
    return Template(TF_TYPE, {"transforms": transforms}, bodies.view(np.float64)).render


def wheel_transforms(scene: Scene, bodies: Table) -> Callable[[int], bytes] | None:
    """The travel, steering and spin of every wheel that a URDF describes, if there is any."""
    # For each joint: the sine and the cosine of half of its angle, and the height of a sliding one.
    values = np.zeros((3, len(bodies), len(JOINTS)))
    sines, cosines, heights = slots(np.arange(values.size).reshape(values.shape))
    radii = np.array([[agent.vehicle.params.wheel_radius_nominal] for agent in scene.agents])
    transforms = []
    for row, agent in enumerate(scene.agents):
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
