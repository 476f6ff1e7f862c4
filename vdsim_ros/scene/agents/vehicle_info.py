"""Autoware's `vehicle_info.param.yaml`, as changes to a car."""

from vdsim_ros.formats.autoware.vehicle_info import VehicleInfo
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.vdsim.parameters import VehicleParams

_SCALED = (
    *("cg_to_front", "cg_to_rear", "track_front", "wheel_radius_nominal", "inertia_diag"),
    *("max_motor_torque", "max_brake_torque"),
)


def resized(car: SourceValue, document: SourceValue, report: Report) -> SourceValue:
    """The car's keys with the file's dimensions. It keeps its mass, balance and pedal forces."""
    nodes = (node.get("ros__parameters") for node in document.items().values())
    keys = next(filter(None, nodes), document)
    info = read_schema(VehicleInfo, keys, report)
    report.no_effect(keys.get("wheel_width"), "here: a tire's width follows from its radius")
    written = car.items()
    old = read_schema(
        VehicleParams, car.holding({k: written[k] for k in _SCALED if k in written}), report
    )
    longer = info.wheel_base / (old.cg_to_front + old.cg_to_rear)
    wider, larger = info.wheel_tread / old.track_front, info.wheel_radius / old.wheel_radius_nominal
    roll, pitch, yaw = old.inertia_diag
    # Each value stays tied to the key that it comes from, so that an error points there.
    changes: dict[str, dict[str, object]] = {
        "wheel_radius": {
            "wheel_radius_nominal": info.wheel_radius,
            "max_motor_torque": old.max_motor_torque * larger,
            "max_brake_torque": old.max_brake_torque * larger,
        },
        "wheel_base": {
            "wheelbase": info.wheel_base,
            "cg_to_front": old.cg_to_front * longer,
            "cg_to_rear": old.cg_to_rear * longer,
            "inertia_diag": (roll * wider**2, pitch * longer**2, yaw * longer**2),
        },
        "wheel_tread": {
            "track_front": info.wheel_tread,
            "track_rear": info.wheel_tread,
            "body_width": info.wheel_tread + info.left_overhang + info.right_overhang,
        },
        "front_overhang": {"front_overhang": info.front_overhang},
        "rear_overhang": {"rear_overhang": info.rear_overhang},
        "vehicle_height": {"body_height": info.vehicle_height},
        "max_steer_angle": {"max_steer_angle_wheel": info.max_steer_angle},
    }
    for source, values in changes.items():
        written |= {name: keys.value[source].holding(value) for name, value in values.items()}
    return car.holding(written)
