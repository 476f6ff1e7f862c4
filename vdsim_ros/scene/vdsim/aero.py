"""A car's aerodynamic keys, in either spelling, as one force and one moment."""

from typing import NamedTuple

from vdsim_ros.scene.vdsim.parameters import VehicleParams

# `aero.elements` takes the place of these.
WHOLE_CAR_KEYS = (
    *("aero_drag_coeff", "frontal_area", "aero_drag_height"),
    *("aero_lift_front", "aero_lift_rear"),
)


class AirLoads(NamedTuple):
    """The loads per (m/s)^2 of speed. Moments are about the ground under the centre of gravity."""

    drag: float
    downforce: float
    roll: float
    pitch: float
    yaw: float


def air_loads(car: VehicleParams) -> AirLoads:
    """Sums the elements. Without any, each axle's downforce and the drag stand for one."""
    area = car.frontal_area
    origin = car.cg_to_front if car.aero and car.aero.x_from == "front_axle" else 0.0
    elements = (
        [(e.CdA, e.ClA, origin + e.x, e.y, e.z) for e in car.aero.elements]
        if car.aero
        else [
            (area * car.aero_drag_coeff, 0.0, 0.0, 0.0, car.aero_drag_height),
            (0.0, area * car.aero_lift_front, car.cg_to_front, 0.0, 0.0),
            (0.0, area * car.aero_lift_rear, -car.cg_to_rear, 0.0, 0.0),
        ]
    )
    loads = [
        (drag, down, -down * y, down * x - drag * z, drag * y) for drag, down, x, y, z in elements
    ]
    return AirLoads._make(car.air_density / 2 * sum(row[k] for row in loads) for k in range(5))
