"""Pinhole cameras."""

from dataclasses import replace
from functools import cached_property
from math import ceil, pi, radians, tan
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.formats.schema import AtKeyError, bounded, key
from vdsim_ros.messages.arrays import image_fields
from vdsim_ros.messages.sensor_topic import Fields, SensorSource, SensorTopic
from vdsim_ros.messages.topic import Render
from vdsim_ros.messages.types import IMAGE_TYPE
from vdsim_ros.sensors.context import SensorContext
from vdsim_ros.sensors.sensor_type import Distance, RangeParams, RayPattern, SensorType

if TYPE_CHECKING:
    from vdsim_ros.world.rays.grid import RayGrid

MAX_PIXELS = 2**23
_Side = Annotated[int, bounded(ge=1, le=8192)]
_OPTICAL = "_optical"
# How far the colour image reaches, unless the depth image reaches further.
_HORIZON_M = 10_000.0
# Turns a pose so that the columns of its rays run to the right, and the rows downward.
_TO_IMAGE_AXES = np.array([[1.0], [1.0], [-1.0], [-1.0]])


class CameraParams(RangeParams):
    """The parameters of a pinhole camera with square pixels. The ranges limit its depth image."""

    range_max: Distance = key(1000.0, "m", "A greater depth, or the sky, reads as +inf.")
    width: _Side = key(640, "px", f"The image's width. It has at most {MAX_PIXELS:,} pixels.")
    height: _Side = key(480, "px", "The image's height.")
    fov_deg: Annotated[float, bounded(ge=0.01, le=179)] = key(
        90.0, "deg", "The horizontal field of view, from edge to edge."
    )

    def check_keys(self) -> None:
        super().check_keys()
        if self.width * self.height > MAX_PIXELS:
            found = f"found {self.width} by {self.height}"
            raise AtKeyError("width", f"expected at most {MAX_PIXELS:,} pixels, {found}")

    @property
    def focal_px(self) -> float:
        return self.width / 2 / tan(radians(self.fov_deg) / 2)

    @property
    def centre_px(self) -> tuple[float, float]:
        """Where the optical axis lies, with whole numbers at the pixels' centres as in OpenCV."""
        return (self.width - 1) / 2, (self.height - 1) / 2


class CameraSample(NamedTuple):
    """A camera's frame: `rgb` is height × width × 3, and `depth` height × width, from the top left.

    `depth` [m] is along the optical axis, or infinite. Readers share both, so they are read-only.
    """

    time: float
    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]


class CameraSensor(SensorType):
    """Takes colour and depth in one instant, with one ray through the centre of each pixel."""

    Params = CameraParams
    params: CameraParams
    # The optical frame has z forward, x right and y down.
    frames = {_OPTICAL: (-pi / 2, 0.0, -pi / 2)}

    def measure(self, context: SensorContext) -> CameraSample:
        from vdsim_ros.sensors.ranges import report_depths
        from vdsim_ros.sensors.rendering.shading import painter_of
        from vdsim_ros.world.rays.casting import cast

        camera, snapshot, pose = self.params, context.snapshot, context.pose * _TO_IMAGE_AXES
        reach = max(_HORIZON_M, camera.range_max)
        hits = cast(snapshot, self._rays, pose, reach, context.body_row, by_camera=True)
        painter = painter_of(snapshot.world)
        rgb = painter.paint(snapshot, self._rays, pose, hits, 1 / camera.focal_px)
        depth = np.empty(self._rays.shape, np.float32)
        report_depths(hits.distance, hits.what, camera.range_min, camera.range_max, depth)
        rgb.flags.writeable = depth.flags.writeable = False
        return CameraSample(context.time, rgb, depth)

    def topics(self) -> dict[str, SensorTopic]:
        pixels = self.params.width * self.params.height
        return {
            "camera_info": _InfoTopic("sensor_msgs/msg/CameraInfo", self._info, _OPTICAL),
            "image_raw": SensorTopic(IMAGE_TYPE, _rgb, _OPTICAL, size_bytes=3 * pixels),
            "depth": SensorTopic(IMAGE_TYPE, _depth, _OPTICAL, size_bytes=4 * pixels),
        }

    @property
    def ray_pattern(self) -> RayPattern:
        camera, (cx, cy), focal = self.params, self.params.centre_px, self.params.focal_px
        return RayPattern(
            camera.width,
            camera.height,
            first=(cx / focal, cy / focal),
            step=(-1 / focal, -1 / focal),
            range_min=camera.range_min,
            range_max=camera.range_max,
            pinhole=True,
        )

    def distances(self, sample: CameraSample) -> Any:
        return sample.depth

    def summary(self) -> str:
        return f"{self.type}, {self.params.width} by {self.params.height}"

    def coarser(self, columns: int) -> "CameraSensor":
        camera, stride = self.params, ceil(self.params.width / columns)
        size = {"width": ceil(camera.width / stride), "height": ceil(camera.height / stride)}
        return replace(self, params=camera.model_copy(update=size))

    def warm_up(self, context: SensorContext) -> None:
        self.coarser(1).measure(context)

    @cached_property
    def _rays(self) -> "RayGrid":
        from vdsim_ros.world.rays.grid import RayGrid

        camera = self.params
        columns, rows = (
            np.stack([np.ones(count), (np.arange(count) - centre) / camera.focal_px])
            for count, centre in zip((camera.width, camera.height), camera.centre_px, strict=True)
        )
        return RayGrid(columns, rows, pinhole=True)

    def _info(self, _sample: None) -> Fields:
        (cx, cy), focal = self.params.centre_px, self.params.focal_px
        intrinsics = np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])
        return {
            "height": self.params.height,
            "width": self.params.width,
            "distortion_model": "plumb_bob",
            "d": np.zeros(5),
            "k": intrinsics,
            "r": np.eye(3),
            "p": np.column_stack([intrinsics, np.zeros(3)]),
        }


def _rgb(sample: CameraSample) -> Fields:
    return image_fields(sample.rgb, "rgb8")


def _depth(sample: CameraSample) -> Fields:
    return image_fields(sample.depth, "32FC1")


class _InfoTopic(SensorTopic):
    """Its message needs no sample, so reading it renders no image."""

    def renderer(self, source: SensorSource) -> Render:
        from vdsim_ros.messages.template import Template, header

        fields = {"header": header(source.frame), **self.fields(None)}
        return Template(self.type, fields, np.zeros(0)).render
