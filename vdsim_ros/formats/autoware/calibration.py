"""The calibration files of an Autoware sensor kit: a tree of frames under base_link."""

from collections.abc import Iterable

import numpy as np
from transforms3d.euler import euler2mat, mat2euler

from vdsim_ros.core.bodies import Floats
from vdsim_ros.formats.schema import Number, Schema, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue

CALIBRATION_FILES = ("sensors_calibration.yaml", "sensor_kit_calibration.yaml")
_ROOT = "base_link"


class FramePose(Schema):
    """A frame's pose in its parent, in an Autoware calibration file: `{parent: {frame: pose}}`."""

    x: Number = key(..., "m", "The offset along the parent's x.")
    y: Number = key(..., "m", "The offset along the parent's y.")
    z: Number = key(..., "m", "The offset along the parent's z.")
    roll: Number = key(..., "rad", "The rotation about the parent's x, which comes first.")
    pitch: Number = key(..., "rad", "The rotation about the parent's y.")
    yaw: Number = key(..., "rad", "The rotation about the parent's z, which comes last.")
    type: str = key("", "", "Has no effect here; Autoware's URDF reads it.")
    frame_id: str = key("", "", "Has no effect here; Autoware's URDF reads it.")


def read_mounts(
    documents: Iterable[SourceValue], report: Report
) -> dict[str, dict[str, list[float]]]:
    """By frame, the `mount` keys that put a sensor there. Raises SceneError."""
    links = {
        child: (parent, pose)
        for document in documents
        for parent, children in document.without_remarks().items().items()
        for child, pose in children.without_remarks().items().items()
    }
    poses: dict[str, tuple[Floats, Floats]] = {_ROOT: (np.zeros(3), np.eye(3))}
    while ready := [child for child, (parent, _) in links.items() if parent in poses]:
        for child in ready:
            parent, entry = links.pop(child)
            own, (pos, rot) = read_schema(FramePose, entry, report), poses[parent]
            turn = euler2mat(own.roll, own.pitch, own.yaw)
            poses[child] = (pos + rot @ (own.x, own.y, own.z), rot @ turn)
    for parent, entry in links.values():
        raise entry.error(
            f"nothing leads from {_ROOT} to its parent '{parent}'; a kit has the two files "
            + " and ".join(CALIBRATION_FILES)
        )
    return {
        frame: {"pos": pos.tolist(), "rpy": list(mat2euler(rot))}
        for frame, (pos, rot) in poses.items()
    }
