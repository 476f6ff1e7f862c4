"""Lidars."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import radians
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.formats.schema import AtKeyError, bounded, key
from vdsim_ros.messages.arrays import UINT16, XYZ_FIELDS, cloud_fields
from vdsim_ros.messages.sensor_topic import Fields, SensorTopic
from vdsim_ros.messages.types import CLOUD_TYPE, SCAN_TYPE
from vdsim_ros.scene.agents.sensors import Placement
from vdsim_ros.sensors.context import SensorContext
from vdsim_ros.sensors.sensor_type import Distance, RangeParams, RayPattern, SensorType

if TYPE_CHECKING:
    from vdsim_ros.world.rays.grid import RayGrid

MAX_RAYS = 2**21
_Elevation = Annotated[float, bounded(ge=-90, le=90)]
_POINT = np.dtype(
    {"names": ["xyz", "ring"], "formats": [("<f4", 3), "<u2"], "offsets": [0, 12], "itemsize": 16}
)


class LidarParams(RangeParams):
    """The parameters of a lidar, which has `beams` in each of its `channels`."""

    beams: Annotated[int, bounded(ge=1, le=2**16)] = key(
        360, "1", f"The rays of each channel. All channels together have at most {MAX_RAYS:,}."
    )
    channels: Annotated[int, bounded(ge=1, le=1024)] = key(
        1, "1", "The evenly spaced rings of rays. One is a plane, which the mount can tilt."
    )
    fov_deg: Annotated[float, bounded(gt=0, le=360)] = key(
        360.0,
        "deg",
        "The beams run anticlockwise from -fov/2 to +fov/2. At 360 the last stops one step short.",
    )
    v_fov_min_deg: _Elevation = key(-15.0, "deg", "The lowest of several channels.")
    v_fov_max_deg: _Elevation = key(15.0, "deg", "The highest of several channels.")
    range_noise_std: Distance = key(
        0.0, "m", "Gaussian noise, added before the range's limits. No noise file applies."
    )

    def check_keys(self) -> None:
        super().check_keys()
        if self.beams * self.channels > MAX_RAYS:
            found = f"found {self.beams:,} by {self.channels:,}"
            raise AtKeyError("beams", f"expected at most {MAX_RAYS:,} in all channels, {found}")
        if self.channels > 1 and self.v_fov_max_deg <= self.v_fov_min_deg:
            problem = f"expected more than v_fov_min_deg, {self.v_fov_min_deg:g}"
            raise AtKeyError("v_fov_max_deg", problem)

    @property
    def angle_min(self) -> float:
        return -radians(self.fov_deg) / 2 if self.beams > 1 else 0.0

    @property
    def angle_increment(self) -> float:
        """A whole circle leaves out the beam that would repeat its first."""
        gaps = self.beams if self.fov_deg == 360 else max(self.beams - 1, 1)
        return radians(self.fov_deg) / gaps

    @property
    def elevation_span(self) -> tuple[float, float]:
        """The angles of the lowest and the highest channel."""
        if self.channels == 1:
            return 0.0, 0.0
        return radians(self.v_fov_min_deg), radians(self.v_fov_max_deg)


@dataclass(frozen=True, eq=False)
class LidarSample:
    """A lidar's scan. Readers share its arrays, so they are read-only.

    `ranges` [m] has each channel's beams in turn, from the lowest channel and from the right. No
    return is +inf, and one that is too near is -inf.
    """

    time: float
    ranges: Floats
    _rays: "RayGrid" = field(repr=False)

    @cached_property
    def points(self) -> Floats:
        """A row of x, y and z in the sensor's frame for each finite range, in their order."""
        from vdsim_ros.sensors.ranges import to_points

        points = np.empty((np.count_nonzero(np.isfinite(self.ranges)), 3))
        to_points(self.ranges, self._rays.columns, self._rays.rows, points)
        points.flags.writeable = False
        return points

    @property
    def rings(self) -> Any:
        """The channel of each point."""
        returns = np.count_nonzero(np.isfinite(self.ranges).reshape(self._rays.shape), axis=1)
        return np.repeat(np.arange(len(returns)), returns)


class LidarSensor(SensorType):
    """A scanner that takes a whole scan in one instant."""

    Params = LidarParams
    params: LidarParams

    def measure(self, context: SensorContext) -> LidarSample:
        from vdsim_ros.sensors.ranges import report_ranges
        from vdsim_ros.world.rays.casting import cast

        lidar, snapshot, pose = self.params, context.snapshot, context.pose
        distance, what, _ = cast(snapshot, self._rays, pose, lidar.range_max, context.body_row)
        ranges = distance.reshape(-1)
        limits = (lidar.range_min, lidar.range_max, lidar.range_noise_std)
        report_ranges(ranges, what.reshape(-1), *limits, np.uint64(context.noise_key), context.step)
        ranges.flags.writeable = False
        return LidarSample(context.time, ranges, self._rays)

    def topics(self) -> dict[str, SensorTopic]:
        size = _POINT.itemsize * self.params.beams * self.params.channels
        if self.params.channels == 1:
            return {"scan": SensorTopic(SCAN_TYPE, self._scan, size_bytes=size)}
        return {"points": SensorTopic(CLOUD_TYPE, _cloud, size_bytes=size)}

    @property
    def placement(self) -> Placement:
        return "plane" if self.params.channels == 1 else "around"

    @property
    def ray_pattern(self) -> RayPattern:
        lidar, (low, high) = self.params, self.params.elevation_span
        return RayPattern(
            lidar.beams,
            lidar.channels,
            first=(lidar.angle_min, low),
            step=(lidar.angle_increment, (high - low) / max(lidar.channels - 1, 1)),
            range_min=lidar.range_min,
            range_max=lidar.range_max,
            wraps=lidar.fov_deg == 360,
        )

    def distances(self, sample: LidarSample) -> Floats:
        return sample.ranges

    def summary(self) -> str:
        return f"{self.type}, {self.params.channels} by {self.params.beams}"

    def idle_params(self) -> dict[str, str]:
        idle = ("v_fov_min_deg", "v_fov_max_deg") if self.params.channels == 1 else ()
        return dict.fromkeys(idle, "with one channel; tilt the mount")

    def warm_up(self, context: SensorContext) -> None:
        _ = replace(self, params=LidarParams(beams=1)).measure(context).points

    @cached_property
    def _rays(self) -> "RayGrid":
        from vdsim_ros.world.rays.grid import angular_grid

        lidar = self.params
        azimuths = lidar.angle_min + lidar.angle_increment * np.arange(lidar.beams)
        return angular_grid(azimuths, np.linspace(*lidar.elevation_span, lidar.channels))

    def _scan(self, sample: LidarSample) -> Fields:
        lidar = self.params
        return {
            "angle_min": lidar.angle_min,
            "angle_max": lidar.angle_min + (lidar.beams - 1) * lidar.angle_increment,
            "angle_increment": lidar.angle_increment,
            "scan_time": 1 / self.rate,
            "range_min": lidar.range_min,
            "range_max": lidar.range_max,
            "ranges": sample.ranges,
        }


def _cloud(sample: LidarSample) -> Fields:
    cloud = np.zeros(len(sample.points), _POINT)
    cloud["xyz"], cloud["ring"] = sample.points, sample.rings
    return cloud_fields(cloud, [*XYZ_FIELDS, ("ring", 12, UINT16, 1)])
