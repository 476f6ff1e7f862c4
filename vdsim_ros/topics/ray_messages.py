"""The standard messages of lidars and cameras. All but `camera_info` cast their rays when read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vdsim_ros.core.samples import CameraSample, LidarSample
from vdsim_ros.messages.template import Template, header, serialise, stamped
from vdsim_ros.messages.topic import Message, Render
from vdsim_ros.messages.types import CLOUD_TYPE, IMAGE_TYPE, SCAN_TYPE
from vdsim_ros.scene.agents.sensor_params import Camera, Lidar
from vdsim_ros.scene.agents.sensors import Sensor
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.ray_sensors import LazySample
from vdsim_ros.topics.naming import frame_name

_UINT8, _UINT16, _UINT32, FLOAT32 = 2, 4, 6, 7
_POINT = np.dtype(
    {"names": ["xyz", "ring"], "formats": [("<f4", 3), "<u2"], "offsets": [0, 12], "itemsize": 16}
)
XYZ_FIELDS = [("x", 0, FLOAT32, 1), ("y", 4, FLOAT32, 1), ("z", 8, FLOAT32, 1)]
# Autoware's PointXYZIRCAEDT. Its first six fields are a PointXYZIRC.
_AUTOWARE_POINT = np.dtype(
    [
        *((name, "<f4") for name in "xyz"),
        *(("intensity", "u1"), ("return_type", "u1"), ("channel", "<u2")),
        *((name, "<f4") for name in ("azimuth", "elevation", "distance")),
        ("time_stamp", "<u4"),
    ]
)
_SHORT_POINT = np.dtype(_AUTOWARE_POINT.descr[:6])
_DATATYPES = {"uint8": _UINT8, "uint16": _UINT16, "uint32": _UINT32, "float32": FLOAT32}
_STRONGEST_RETURN = 1
# Nav2 clears along a ray that ends this much short of the scanner's range.
_SHORT_OF_RANGE_M = 0.01

_Fields = dict[str, Any]


def ray_message(
    agent: Agent, sensor: Sensor, leaf: str, latest: Callable[[], LazySample]
) -> tuple[str, Render]:
    """The type and the renderer of one of a lidar's or a camera's topics."""
    optics = sensor.optics
    frame = frame_name(agent, sensor.name + "_optical" * isinstance(optics, Camera))
    if isinstance(optics, Camera):
        return camera_message(optics, frame, leaf, latest, as_bgr=agent.profile.name == "autoware")
    assert optics
    kind, fields_of = _lidar_message(agent, sensor, optics, leaf)
    return kind, _lazy(kind, frame, latest, fields_of)


def camera_message(
    camera: Camera, frame: str, leaf: str, latest: Callable[[], LazySample], *, as_bgr: bool = False
) -> tuple[str, Render]:
    """Likewise, for a camera on anything."""
    if leaf == "camera_info":
        info = "sensor_msgs/msg/CameraInfo"
        return info, Template(info, {"header": header(frame), **_info(camera)}, np.zeros(0)).render
    kind = IMAGE_TYPE
    return kind, _lazy(kind, frame, latest, _depth if leaf == "depth" else _bgr if as_bgr else _rgb)


def _lazy(
    kind: str, frame: str, latest: Callable[[], LazySample], fields_of: Callable[[Any], _Fields]
) -> Render:
    def render(stamp_ns: int) -> Message:
        exposure, head = latest(), stamped(frame, stamp_ns)
        return lambda: serialise(kind, {"header": head, **fields_of(exposure.read())})

    return render


def _lidar_message(
    agent: Agent, sensor: Sensor, lidar: Lidar, leaf: str
) -> tuple[str, Callable[[LidarSample], _Fields]]:
    if leaf == "scan":
        uses_inf = getattr(agent.profile, "scan_use_inf", True)
        return SCAN_TYPE, partial(_scan, sensor.rate, lidar, uses_inf=uses_inf)
    if agent.profile.name == "autoware":
        point = _AUTOWARE_POINT if leaf == "points_ex" else _SHORT_POINT
        return CLOUD_TYPE, partial(_autoware_cloud, lidar, point)
    return CLOUD_TYPE, partial(_cloud, lidar)


def _scan(rate: float, lidar: Lidar, sample: LidarSample, *, uses_inf: bool) -> _Fields:
    ranges = sample.ranges
    if not uses_inf:
        ranges = np.minimum(ranges, lidar.range_max - _SHORT_OF_RANGE_M)
    return {
        "angle_min": lidar.angle_min,
        "angle_max": lidar.angle_min + (lidar.beams - 1) * lidar.angle_increment,
        "angle_increment": lidar.angle_increment,
        "scan_time": 1 / rate,
        "range_min": lidar.range_min,
        "range_max": lidar.range_max,
        "ranges": ranges,
    }


def _cloud(lidar: Lidar, sample: LidarSample) -> _Fields:
    cloud = np.zeros(len(sample.points), _POINT)
    cloud["xyz"] = sample.points
    cloud["ring"] = _rings(lidar, sample)
    return cloud_fields(cloud, [*XYZ_FIELDS, ("ring", 12, _UINT16, 1)])


def _rings(lidar: Lidar, sample: LidarSample) -> Any:
    returns = np.count_nonzero(np.isfinite(sample.ranges).reshape(lidar.channels, -1), axis=1)
    return np.repeat(np.arange(lidar.channels), returns)


def _autoware_cloud(lidar: Lidar, point: Any, sample: LidarSample) -> _Fields:
    """All rays are cast at one instant, so every `time_stamp` is 0."""
    cloud = np.zeros(len(sample.points), point)
    cloud["x"], cloud["y"], cloud["z"] = x, y, z = sample.points.T
    cloud["return_type"], cloud["channel"] = _STRONGEST_RETURN, _rings(lidar, sample)
    if "azimuth" in point.names:
        cloud["azimuth"], cloud["elevation"] = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        cloud["distance"] = sample.ranges[np.isfinite(sample.ranges)]
    fields = point.fields.items()
    return cloud_fields(
        cloud, [(name, at, _DATATYPES[kind.name], 1) for name, (kind, at) in fields]
    )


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


def _rgb(sample: CameraSample) -> _Fields:
    return _image(sample.rgb, "rgb8")


def _bgr(sample: CameraSample) -> _Fields:
    return _image(np.take(sample.rgb, (2, 1, 0), axis=2), "bgr8")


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
