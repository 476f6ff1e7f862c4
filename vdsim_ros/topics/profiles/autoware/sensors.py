"""Where Autoware expects other messages of a sensor than its type sends."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import pi
from typing import Any

import numpy as np

from vdsim_ros.messages.arrays import cloud_fields, image_fields
from vdsim_ros.messages.sensor_topic import Fields, SensorSource, SensorTopic
from vdsim_ros.messages.types import CLOUD_TYPE, GOAL_TYPE, POSE_TYPE
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.sensors.signal_sensor import SignalTopic, Slots

# Autoware's PointXYZIRCAEDT. Its first six fields are a PointXYZIRC.
_POINT = np.dtype(
    [
        *((name, "<f4") for name in "xyz"),
        *(("intensity", "u1"), ("return_type", "u1"), ("channel", "<u2")),
        *((name, "<f4") for name in ("azimuth", "elevation", "distance")),
        ("time_stamp", "<u4"),
    ]
)
_CLOUDS = {"points": np.dtype(_POINT.descr[:6]), "points_ex": _POINT}
_STRONGEST_RETURN = 1
_ANY_ANGLE_VARIANCE = pi**2 / 3


def _lidar_topics(lidar: SensorType) -> dict[str, SensorTopic]:
    rays = lidar.params.beams * lidar.params.channels
    return {
        leaf: SensorTopic(CLOUD_TYPE, partial(_cloud, point), size_bytes=rays * point.itemsize)
        for leaf, point in _CLOUDS.items()
    }


def _cloud(point: Any, sample: Any) -> Fields:
    """All rays are cast at one instant, so every `time_stamp` is 0."""
    cloud = np.zeros(len(sample.points), point)
    cloud["x"], cloud["y"], cloud["z"] = x, y, z = sample.points.T
    cloud["return_type"], cloud["channel"] = _STRONGEST_RETURN, sample.rings
    if "azimuth" in point.names:
        cloud["azimuth"], cloud["elevation"] = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        cloud["distance"] = sample.ranges[np.isfinite(sample.ranges)]
    return cloud_fields(cloud)


def _camera_topics(camera: SensorType) -> dict[str, SensorTopic]:
    topics = camera.topics()
    return topics | {"image_raw": replace(topics["image_raw"], fields=_bgr)}


def _bgr(sample: Any) -> Fields:
    return image_fields(np.take(sample.rgb, (2, 1, 0), axis=2), "bgr8")


def _gnss_topics(gnss: SensorType) -> dict[str, SensorTopic]:
    topics = gnss.topics()
    if "fix" in topics:
        topics["pose"] = _PoseTopic(GOAL_TYPE, _pose)
        topics["pose_with_covariance"] = _PoseTopic(POSE_TYPE, _pose_with_covariance)
    return topics


class _PoseTopic(SignalTopic):
    """A pose cannot say that there is no fix, so it stays away."""

    def condition(self, source: SensorSource) -> Callable[[], bool]:
        return lambda: source.earth.coverage.has(source.channels[0], source.channels[1])


def _pose(at: Slots) -> Fields:
    return {"pose": (at.channels[:3], {"w": 1.0})}


def _pose_with_covariance(at: Slots) -> Fields:
    # One antenna knows no attitude.
    variances = [*at.variances[:3], *[_ANY_ANGLE_VARIANCE] * 3]
    return {"pose": _pose(at) | {"covariance": np.diag(variances)}}


# By the name of a sensor's type. Any other keeps its own topics.
SENSOR_TOPICS = {"lidar": _lidar_topics, "camera": _camera_topics, "gnss": _gnss_topics}
