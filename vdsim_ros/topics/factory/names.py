"""The topic and frame names of a factory."""

from vdsim_ros.scene.factory.arms import JOINTS
from vdsim_ros.scene.factory.keys import Factory

STATE_TOPIC, EVENTS_TOPIC, CARGO_TOPIC = (
    "/vdsim/factory",
    "/vdsim/factory/events",
    "/vdsim/factory/cargo",
)
ARM_JOINTS = tuple(f"joint{k + 1}" for k in range(JOINTS))
CAMERA_LEAVES = ("camera_info", "image_raw", "depth")
_ARM_LEAVES = (
    "joint_states",
    "status",
    "robot_description",
    "target_pose",
    "target_joints",
    "jog",
    "cmd",
)


def arm_frames(arm: str) -> list[str]:
    """From its base to its tool point."""
    return [
        f"{arm}/{leaf}" for leaf in ("base_link", *(f"link{k + 1}" for k in range(JOINTS)), "tool")
    ]


def camera_frames(camera: str) -> tuple[str, str]:
    """Its body's, and its optical one."""
    return f"{camera}/camera", f"{camera}/camera_optical"


def factory_names(factory: Factory) -> dict[str, list[str]]:
    """All of its `topics` and `frames`."""
    arms, cameras = [a.id for a in factory.keys.arms], [c.id for c in factory.keys.cameras]
    topics = [f"/{arm}/{leaf}" for arm in arms for leaf in _ARM_LEAVES]
    topics += [f"/{camera}/{leaf}" for camera in cameras for leaf in (*CAMERA_LEAVES, "reading")]
    frames = [f for names in (*map(arm_frames, arms), *map(camera_frames, cameras)) for f in names]
    return {"topics": [STATE_TOPIC, EVENTS_TOPIC, CARGO_TOPIC, *topics], "frames": frames}
