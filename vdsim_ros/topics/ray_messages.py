"""The standard messages of lidars and cameras. All but `camera_info` cast their rays when read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vdsim_ros.core.samples import CameraSample, LidarSample
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.optics import Camera, Lidar
from vdsim_ros.scene.sensors import Sensor
from vdsim_ros.sensors.ray_sensors import Exposure
from vdsim_ros.topics.naming import frame_name
from vdsim_ros.topics.template import Template, header, serialise, stamped
from vdsim_ros.topics.topic import Message, Render

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_UINT16, FLOAT32 = 4, 7
_POINT = np.dtype(
    {"names": ["xyz", "ring"], "formats": [("<f4", 3), "<u2"], "offsets": [0, 12], "itemsize": 16}
)
XYZ_FIELDS = [("x", 0, FLOAT32, 1), ("y", 4, FLOAT32, 1), ("z", 8, FLOAT32, 1)]

_Fields = dict[str, Any]


def ray_message(
    agent: Agent, sensor: Sensor, leaf: str, latest: Callable[[], Exposure]
) -> tuple[str, Render]:
    """The type and the renderer of one of a lidar's or a camera's topics."""
    optics = sensor.optics
    frame = frame_name(agent, sensor.name + "_optical" * isinstance(optics, Camera))
    if isinstance(optics, Camera) and leaf == "camera_info":
        info = "sensor_msgs/msg/CameraInfo"
        return info, Template(info, {"header": header(frame), **_info(optics)}, np.zeros(0)).render
    choices: dict[str, tuple[str, Callable[..., _Fields]]] = {
        "scan": ("LaserScan", partial(_scan, optics, sensor.rate)),  # type: ignore[arg-type]
        "points": ("PointCloud2", partial(_cloud, optics)),  # type: ignore[arg-type]
        "image_raw": ("Image", _color),
        "depth": ("Image", _depth),
    }
    name, fields_of = choices[leaf]
    kind = f"sensor_msgs/msg/{name}"

    def render(stamp_ns: int) -> Message:
        exposure, head = latest(), stamped(frame, stamp_ns)
        return lambda: serialise(kind, {"header": head, **fields_of(exposure.read())})

    return kind, render


def _scan(lidar: Lidar, rate: float, sample: LidarSample) -> _Fields:
    return {
        "angle_min": lidar.angle_min,
        "angle_max": lidar.angle_min + (lidar.beams - 1) * lidar.angle_increment,
        "angle_increment": lidar.angle_increment,
        "scan_time": 1 / rate,
        "range_min": lidar.range_min,
        "range_max": lidar.range_max,
        "ranges": sample.ranges,
    }


def _cloud(lidar: Lidar, sample: LidarSample) -> _Fields:
    cloud = np.zeros(len(sample.points), _POINT)
    cloud["xyz"] = sample.points
    returns = np.count_nonzero(np.isfinite(sample.ranges).reshape(lidar.channels, -1), axis=1)
    cloud["ring"] = np.repeat(np.arange(lidar.channels), returns)
    return cloud_fields(cloud, [*XYZ_FIELDS, ("ring", 12, _UINT16, 1)])


def cloud_fields(cloud: Any, layout: list[tuple[str, int, int, int]]) -> _Fields:
    """Of a PointCloud2 without its header, from an array of points."""
    return {
        "height": 1,
        "width": len(cloud),
        "fields": layout,
        "point_step": cloud.itemsize,
        "row_step": cloud.nbytes,
        "data": cloud.view(np.uint8),
        "is_dense": True,
    }


def _color(sample: CameraSample) -> _Fields:
    return _image(sample.rgb, "rgb8")


def _depth(sample: CameraSample) -> _Fields:
    return _image(sample.depth, "32FC1")


def _image(pixels: Any, encoding: str) -> _Fields:
    height, width = pixels.shape[:2]
    layout = {"height": height, "width": width, "encoding": encoding, "step": pixels[0].nbytes}
    return layout | {"data": pixels.view(np.uint8)}


def _info(camera: Camera) -> _Fields:
    (cx, cy), focal = camera.centre_px, camera.focal_px
    intrinsics = np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": intrinsics,
        "r": np.eye(3),
        "p": np.column_stack([intrinsics, np.zeros(3)]),
    }
