"""Autoware's `vehicle_info.param.yaml`."""

from typing import Annotated

from vdsim_ros.formats.schema import NotNegative, Positive, Schema, bounded, key


class VehicleInfo(Schema):
    """The `ros__parameters` of Autoware's `vehicle_info.param.yaml`.

    They resize a car, which keeps its mass, its balance and its pedals' forces.
    """

    wheel_radius: Positive = key(..., "m", "Sets `wheel_radius_nominal`.")
    wheel_width: Positive | None = key(None, "m", "Has no effect; the radius decides.")
    wheel_base: Positive = key(..., "m", "The distance between the axles.")
    wheel_tread: Positive = key(..., "m", "The track of both axles.")
    front_overhang: NotNegative = key(..., "m", "From the front axle to the front bumper.")
    rear_overhang: NotNegative = key(..., "m", "From the rear axle to the rear bumper.")
    left_overhang: NotNegative = key(..., "m", "From the left wheels' centres to the side.")
    right_overhang: NotNegative = key(..., "m", "From the right wheels' centres to the side.")
    vehicle_height: Positive = key(..., "m", "Sets `body_height`.")
    max_steer_angle: Annotated[float, bounded(gt=0, le=1.5)] = key(
        ..., "rad", "Sets `max_steer_angle_wheel`."
    )
