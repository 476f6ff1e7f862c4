"""The topic and frame names of a factory."""

from vdsim_ros.scene.factory.arms import JOINTS
from vdsim_ros.scene.factory.keys import Factory, StationCamera

STATE_TOPIC = "/vdsim/factory"
EVENTS_TOPIC, CARGO_TOPIC = f"{STATE_TOPIC}/events", f"{STATE_TOPIC}/cargo"
ARM_JOINTS = tuple(f"joint{k + 1}" for k in range(JOINTS))
_ARM_OUTPUTS = ("joint_states", "status", "robot_description")
_ARM_INPUTS = ("target_pose", "target_joints", "jog", "cmd")


def arm_frames(arm: str) -> list[str]:
    """An arm's frames, from its base to its tool point."""
    return [f"{arm}/base_link", *(f"{arm}/link{k + 1}" for k in range(JOINTS)), f"{arm}/tool"]


def camera_frame(camera: StationCamera, suffix: str = "") -> str:
    """The frame of a camera's body or, with a suffix, another of its sensor's frames."""
    return f"{camera.id}/camera{suffix}"


def factory_names(factory: Factory) -> dict[str, list[str]]:
    """All of a factory's `topics` and `frames`."""
    arms, cameras = [a.id for a in factory.keys.arms], factory.keys.cameras
    topics = [f"/{arm}/{leaf}" for arm in arms for leaf in (*_ARM_OUTPUTS, *_ARM_INPUTS)]
    topics += [f"/{c.id}/{leaf}" for c in cameras for leaf in (*c.sensor.topics(), "reading")]
    frames = [frame for arm in arms for frame in arm_frames(arm)]
    frames += [camera_frame(c, suffix) for c in cameras for suffix in ("", *c.sensor.frames)]
    return {"topics": [STATE_TOPIC, EVENTS_TOPIC, CARGO_TOPIC, *topics], "frames": frames}
