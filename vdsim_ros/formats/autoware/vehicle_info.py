"""Autoware's `vehicle_info.param.yaml`."""

from typing import Annotated

from vdsim_ros.formats.schema import NO_BOOL, NotNegative, Positive, Schema, bounded


class VehicleInfo(Schema):
    """The `ros__parameters` of the file, in metres and radians."""

    wheel_radius: Positive
    wheel_width: Positive | None = None
    wheel_base: Positive
    wheel_tread: Positive
    front_overhang: NotNegative
    rear_overhang: NotNegative
    left_overhang: NotNegative
    right_overhang: NotNegative
    vehicle_height: Positive
    max_steer_angle: Annotated[float, bounded(gt=0, le=1.5), NO_BOOL]
