"""What a factory's arms listen to."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from transforms3d.euler import mat2euler

from vdsim_ros.core.errors import SceneError
from vdsim_ros.factory.access import ArmAccess
from vdsim_ros.factory.topics.names import ARM_JOINTS, arm_frames
from vdsim_ros.messages.topic import Input
from vdsim_ros.messages.types import GOAL_TYPE, JOINT_STATE_TYPE, STRING_TYPE, TWIST_TYPES
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.topics.poses import read_pose, xyz

log = logging.getLogger(__name__)


def arm_inputs(arm: ArmAccess) -> Iterator[Input]:
    """An arm's subscriptions."""
    to_arm, twists = partial(partial, _handle, arm), (TWIST_TYPES["stamped"], TWIST_TYPES["twist"])
    yield Input(f"/{arm.name}/target_pose", (GOAL_TYPE,), to_arm(_move_tool))
    yield Input(f"/{arm.name}/target_joints", (JOINT_STATE_TYPE,), to_arm(_move_joints))
    yield Input(f"/{arm.name}/jog", twists, to_arm(_jog), reliable=False)
    yield Input(f"/{arm.name}/cmd", (STRING_TYPE,), to_arm(_command), depth=20)


def _handle(arm: ArmAccess, obey: Callable[[ArmAccess, Any], None], message: Any) -> None:
    """A topic cannot answer, so a refusal goes to the arm's status, and to the log if it is new."""
    try:
        obey(arm, message)
    except SceneError as error:
        if (problem := ": ".join(filter(None, (error.key, error.problem)))) != arm.refusal:
            log.warning("A command for %s is dropped: %s", arm.name, problem)
        arm.refusal = problem


def _frame(arm: ArmAccess, message: Any, *, may_be_world: bool) -> str:
    base = arm_frames(arm.name)[0]
    frames = {"": "base", base: "base"} | ({WORLD_FRAME: "world"} if may_be_world else {})
    name = message.header.frame_id.lstrip("/") if hasattr(message, "header") else ""
    if name not in frames:
        raise SceneError(f"its frame is '{name}', not {' or '.join(filter(None, frames))}")
    return frames[name]


def _move_tool(arm: ArmAccess, message: Any) -> None:
    pos, rot = read_pose(message.pose)
    arm.move(pos=pos, rpy=mat2euler(rot), frame=_frame(arm, message, may_be_world=True))


def _move_joints(arm: ArmAccess, message: Any) -> None:
    names = list(message.name) or ARM_JOINTS
    if len(names) != len(message.position) or set(names) - {*ARM_JOINTS}:
        raise SceneError(f"expected a position for each name, among {', '.join(ARM_JOINTS)}")
    angles = dict(zip(ARM_JOINTS, arm.joints, strict=True))
    angles.update(zip(names, message.position, strict=True))
    arm.move(joints=list(angles.values()))


def _jog(arm: ArmAccess, message: Any) -> None:
    _frame(arm, message, may_be_world=False)
    twist = getattr(message, "twist", message)
    arm.jog(xyz(twist.linear).tolist(), xyz(twist.angular).tolist())


def _command(arm: ArmAccess, message: Any) -> None:
    match message.data.split():
        case ["stop"]:
            arm.stop()
        case ["resume"]:
            arm.resume()
        case ["teach", name]:
            arm.teach(name)
        case ["play", *steps]:
            arm.play(*steps)
        case _:
            expected = "stop, resume, teach NAME or play STEP..."
            raise SceneError(f"expected {expected}, found {message.data[:60]!r}")
