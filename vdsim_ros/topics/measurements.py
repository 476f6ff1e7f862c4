"""The standard messages of IMU, GNSS, wheel speed and steering sensors."""

from collections.abc import Callable
from math import pi
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.messages.template import NO_TURN, Template, header, slots
from vdsim_ros.messages.types import GOAL_TYPE, IMU_TYPE, JOINT_STATE_TYPE, POSE_TYPE
from vdsim_ros.scene.agents.sensors import GROUPS, Sensor
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.signals import ORIENTATION_VARIANCE, VARIANCES
from vdsim_ros.topics.naming import WORLD_FRAME, frame_name
from vdsim_ros.topics.urdf import joint_names

_STATUS_NO_FIX, _STATUS_FIX, _SERVICE_GPS, _COVARIANCE_DIAGONAL = -1, 0, 1, 2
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
        return "sensor_msgs/msg/NavSatFix", _fix(head, sample, earth)
    if leaf == "pose":
        kind, fields = GOAL_TYPE, {"pose": (at[:3], NO_TURN)}
    elif leaf == "pose_with_covariance":
        # One antenna knows no attitude.
        variances = [*at[VARIANCES:][:3], *[_ANY_ANGLE_VARIANCE] * 3]
        kind, fields = POSE_TYPE, {"pose": ((at[:3], NO_TURN), np.diag(variances))}
    elif leaf == "vel":
        # A receiver reports east, north and up, which are the world's axes.
        kind, fields = "geometry_msgs/msg/TwistStamped", {"twist": {"linear": at[3:6]}}
        head = header(WORLD_FRAME)
    elif leaf == "data":
        kind, fields = IMU_TYPE, _imu(sensor, at)
    elif sensor.type == "wheel_speed":
        wheels = [name for name in joint_names(agent) if name.startswith("wheel")]
        kind, fields = JOINT_STATE_TYPE, {"name": wheels, "velocity": at[: len(wheels)]}
    else:
        kind, fields = JOINT_STATE_TYPE, {"name": ["steer"], "position": at[:1]}
    return kind, Template(kind, {"header": head, **fields}, sample).render


def sensor_condition(leaf: str, sample: Floats, earth: Georeference) -> Callable[[], bool] | None:
    """A topic's `when`. A pose cannot say that there is no fix, so it stays away."""
    if leaf in ("pose", "pose_with_covariance"):
        return lambda: earth.coverage.has(sample[0], sample[1])
    return None


def _imu(sensor: Sensor, at: Floats) -> dict[str, Any]:
    fields: dict[str, Any] = {"orientation": at[6:10], "orientation_covariance": _ABSENT}
    if sensor.type == "imu":
        fields["orientation_covariance"] = np.diag([at[ORIENTATION_VARIANCE]] * 3)
    for group, name, channels in (
        ("imu_accel", "linear_acceleration", slice(0, 3)),
        ("imu_gyro", "angular_velocity", slice(3, 6)),
    ):
        if group in GROUPS[sensor.type]:
            fields |= {name: at[channels], f"{name}_covariance": np.diag(at[VARIANCES:][channels])}
        else:
            fields[f"{name}_covariance"] = _ABSENT
    return fields


def _fix(head: dict[str, Any], sample: Floats, earth: Georeference) -> _Render:
    values = np.zeros(6)
    at = slots(np.arange(len(values)))
    place = {"header": head, "latitude": at[0], "longitude": at[1], "altitude": at[2]}
    fixed = {
        "status": (_STATUS_FIX, _SERVICE_GPS),
        "position_covariance": np.diag(at[3:]),
        "position_covariance_type": _COVARIANCE_DIAGONAL,
    }
    with_fix, without_fix = (
        Template("sensor_msgs/msg/NavSatFix", place | fields, values)
        for fields in (fixed, {"status": (_STATUS_NO_FIX, _SERVICE_GPS)})
    )

    def render(stamp_ns: int) -> bytes:
        east, north, up = sample[:3].tolist()
        values[:3] = position = earth.geodetic(east, north, up)
        values[3:] = sample[VARIANCES:][:3]
        return (with_fix if position.ok else without_fix).render(stamp_ns)

    return render
