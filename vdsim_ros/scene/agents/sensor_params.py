"""The `params` of lidars and cameras, and the geometry that follows from them."""

from math import radians, tan
from typing import Annotated

from pydantic import Field, model_validator

from vdsim_ros.formats.schema import NO_BOOL, AtKeyError, Schema, bounded, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue

MAX_RAYS = 2**21
MAX_PIXELS = 2**23
_Range = Annotated[float, bounded(ge=0, le=1e5), NO_BOOL]
_Elevation = Annotated[float, bounded(ge=-90, le=90), NO_BOOL]
_Side = Annotated[int, Field(ge=1, le=8192), NO_BOOL]


class _Ranged(Schema):
    range_min: _Range = 0.05
    range_max: _Range

    @model_validator(mode="after")
    def _reaches(self) -> "_Ranged":
        if self.range_max <= self.range_min:
            raise AtKeyError("range_max", f"expected more than range_min, {self.range_min:g}")
        return self


class Lidar(_Ranged):
    """`beams` in each of `channels` rings. One channel is a planar scanner."""

    beams: Annotated[int, Field(ge=1, le=2**16), NO_BOOL] = 360
    channels: Annotated[int, Field(ge=1, le=1024), NO_BOOL] = 1
    fov_deg: Annotated[float, bounded(gt=0, le=360), NO_BOOL] = 360.0
    v_fov_min_deg: _Elevation = -15.0
    v_fov_max_deg: _Elevation = 15.0
    range_max: _Range = 30.0
    range_noise_std: _Range = 0.0

    @model_validator(mode="after")
    def _fits(self) -> "Lidar":
        if self.beams * self.channels > MAX_RAYS:
            found = f"found {self.beams:,} by {self.channels:,}"
            raise AtKeyError("beams", f"expected at most {MAX_RAYS:,} in all channels, {found}")
        if self.channels > 1 and self.v_fov_max_deg <= self.v_fov_min_deg:
            problem = f"expected more than v_fov_min_deg, {self.v_fov_min_deg:g}"
            raise AtKeyError("v_fov_max_deg", problem)
        return self

    @property
    def angle_min(self) -> float:
        return -radians(self.fov_deg) / 2 if self.beams > 1 else 0.0

    @property
    def angle_increment(self) -> float:
        """A whole circle leaves out the beam that would repeat its first."""
        gaps = self.beams if self.fov_deg == 360 else max(self.beams - 1, 1)
        return radians(self.fov_deg) / gaps


class Camera(_Ranged):
    """A pinhole with square pixels. `fov_deg` is horizontal; the ranges limit the depth image."""

    width: _Side = 640
    height: _Side = 480
    fov_deg: Annotated[float, bounded(ge=0.01, le=179), NO_BOOL] = 90.0
    range_max: _Range = 1000.0

    @model_validator(mode="after")
    def _fits(self) -> "Camera":
        if self.width * self.height > MAX_PIXELS:
            found = f"found {self.width} by {self.height}"
            raise AtKeyError("width", f"expected at most {MAX_PIXELS:,} pixels, {found}")
        return self

    @property
    def focal_px(self) -> float:
        return self.width / 2 / tan(radians(self.fov_deg) / 2)

    @property
    def centre_px(self) -> tuple[float, float]:
        """Where the optical axis lies, with whole numbers at the pixels' centres as in OpenCV."""
        return (self.width - 1) / 2, (self.height - 1) / 2


OPTICS: dict[str, type[Lidar | Camera]] = {"lidar": Lidar, "camera": Camera}


def read_optics(kind: str, sensor: SourceValue, report: Report) -> Lidar | Camera:
    """From a sensor's entry. Raises SceneError."""
    params = sensor.get("params") or sensor.holding({})
    optics = read_schema(OPTICS[kind], params, report)
    cure = "; see params.range_noise_std" if kind == "lidar" else ""
    for key in ("noise_std", "bias", "bias_rw"):
        report.no_effect(sensor.get(key), f"on a {kind}{cure}", warn=True)
    if isinstance(optics, Lidar) and optics.channels == 1:
        for key in ("v_fov_min_deg", "v_fov_max_deg"):
            report.no_effect(params.get(key), "with one channel; tilt the mount", warn=True)
    return optics
