"""The standard messages of IMU, GNSS, wheel speed and steering sensors."""

from collections.abc import Callable
from math import pi
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.geodesy import Georeference
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.sensors import GROUPS, Sensor, noise_of
from vdsim_ros.topics.message_types import GOAL_TYPE, IMU_TYPE, JOINT_STATE_TYPE, POSE_TYPE
from vdsim_ros.topics.naming import WORLD_FRAME, frame_name
from vdsim_ros.topics.template import NO_TURN, Template, header, slots
from vdsim_ros.topics.urdf import joint_names

_STATUS_NO_FIX, _STATUS_FIX, _SERVICE_GPS, _COVARIANCE_DIAGONAL = -1, 0, 1, 2
# ROS reads a covariance of zero as unknown, and estimators divide by it.
_LEAST_VARIANCE = 1e-9
_ANY_ANGLE_VARIANCE = pi**2 / 3
_ABSENT = (-1.0, *[0.0] * 8)

_Render = Callable[[int], bytes]


def sensor_message(
    agent: Agent, sensor: Sensor, leaf: str, sample: Floats, earth: Georeference
) -> tuple[str, _Render]:
    """The type and the renderer of one of a sensor's topics. `sample` is its live channels."""
    head = header(frame_name(agent, sensor.name))
    at = slots(np.arange(len(sample)))
    fields: dict[str, Any]
    if leaf == "fix":
        return "sensor_msgs/msg/NavSatFix", _fix(
            head, _covariance(agent, sensor, "gnss_pos"), sample, earth
        )
    if leaf == "pose":
        kind, fields = GOAL_TYPE, {"pose": (at[:3], NO_TURN)}
    elif leaf == "pose_with_covariance":
        # One antenna knows no attitude.
        variances = [*np.diag(_covariance(agent, sensor, "gnss_pos")), *[_ANY_ANGLE_VARIANCE] * 3]
        kind, fields = POSE_TYPE, {"pose": ((at[:3], NO_TURN), np.diag(variances))}
    elif leaf == "vel":
        # A receiver reports east, north and up, which are the world's axes.
        kind, fields = "geometry_msgs/msg/TwistStamped", {"twist": {"linear": at[3:6]}}
        head = header(WORLD_FRAME)
    elif leaf == "data":
        kind, fields = IMU_TYPE, _imu(agent, sensor, at)
    elif sensor.type == "wheel_speed":
        wheels = [name for name in joint_names(agent) if name.startswith("wheel")]
        kind, fields = JOINT_STATE_TYPE, {"name": wheels, "velocity": at[: len(wheels)]}
    else:
        kind, fields = JOINT_STATE_TYPE, {"name": ["steer"], "position": at[:1]}
    return kind, Template(kind, {"header": head, **fields}, sample).render


def _covariance(agent: Agent, sensor: Sensor, group: str) -> Floats:
    return np.eye(3) * max(noise_of(sensor, group, agent.noise).noise_std ** 2, _LEAST_VARIANCE)


def _imu(agent: Agent, sensor: Sensor, at: Floats) -> dict[str, Any]:
    fields: dict[str, Any] = {"orientation": at[6:10], "orientation_covariance": _ABSENT}
    if sensor.type == "imu":
        fields["orientation_covariance"] = np.eye(3) * _LEAST_VARIANCE
    for group, name, channels in (
        ("imu_accel", "linear_acceleration", at[0:3]),
        ("imu_gyro", "angular_velocity", at[3:6]),
    ):
        if group in GROUPS[sensor.type]:
            fields |= {name: channels, f"{name}_covariance": _covariance(agent, sensor, group)}
        else:
            fields[f"{name}_covariance"] = _ABSENT
    return fields


def _fix(head: dict[str, Any], covariance: Floats, sample: Floats, earth: Georeference) -> _Render:
    geodetic = np.zeros(3)
    covariance[2, 2] = _LEAST_VARIANCE
    fields = {
        "header": head,
        **dict(zip(("latitude", "longitude", "altitude"), slots([0, 1, 2]), strict=True)),
        "position_covariance": covariance,
        "position_covariance_type": _COVARIANCE_DIAGONAL,
    }
    with_fix, without_fix = (
        Template("sensor_msgs/msg/NavSatFix", fields | {"status": (status, _SERVICE_GPS)}, geodetic)
        for status in (_STATUS_FIX, _STATUS_NO_FIX)
    )

    def render(stamp_ns: int) -> bytes:
        east, north, up = sample[:3].tolist()
        geodetic[:] = position = earth.geodetic(east, north, up)
        return (with_fix if position.ok else without_fix).render(stamp_ns)

    return render
