"""The parameters of a car, under VDSim's names and defaults."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from vdsim_ros.formats.schema import (
    NO_BOOL,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    Text,
    bounded,
    sized,
)
from vdsim_ros.scene.vdsim.actuators import Actuators, DeadTime
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints
from vdsim_ros.scene.vdsim.powertrain import Powertrain


def _same_on_all_wheels(value: Any) -> Any:
    return [value] * 4 if isinstance(value, int | float) else value


_ONE_OR_FOUR = BeforeValidator(
    _same_on_all_wheels, json_schema_input_type=float | Annotated[list[float], sized(4)]
)
PerWheel = Annotated[tuple[NotNegative, ...], sized(4), _ONE_OR_FOUR]
Reaction = Annotated[str, OneOf("sprung", "unsprung")]


class AeroElement(Schema):
    """A wing or a body. `x` is from `x_from`, `y` from the middle, and `z` from the ground."""

    name: Text = ""
    ClA: Number = 0.0
    CdA: NotNegative = 0.0
    x: Number
    y: Number = 0.0
    z: Number


class Aero(Schema):
    """Takes the place of the coefficients of the whole car."""

    elements: tuple[AeroElement, ...]
    x_from: Annotated[str, OneOf("cg", "front_axle")] = "cg"


class VehicleParams(Schema):
    """A car without its tires."""

    mass: Positive = 1500.0
    mass_sprung: Positive = 1350.0
    inertia_diag: Annotated[tuple[Positive, ...], sized(3)] = (500.0, 2000.0, 2500.0)
    wheelbase: Positive = 2.7
    cg_to_front: Positive = 1.2
    cg_to_rear: Positive = 1.5
    track_front: Positive = 1.55
    track_rear: Positive = 1.55
    cg_height: NotNegative = 0.55
    wheel_radius_nominal: Positive = 0.32
    unsprung_mass: PerWheel = (40.0,) * 4
    wheel_inertia: PerWheel = (0.0,) * 4
    # The loader derives these from the chassis when they are absent.
    front_overhang: NotNegative = 0.0
    rear_overhang: NotNegative = 0.0
    body_width: NotNegative = 0.0
    body_height: NotNegative = 0.0
    ground_clearance: NotNegative = 0.0
    bump_travel: NotNegative = 0.0
    droop_travel: NotNegative = 0.0
    body_friction: NotNegative = 0.4

    aero_drag_coeff: NotNegative = 0.3
    frontal_area: NotNegative = 2.2
    aero_lift_front: Number = 0.0
    aero_lift_rear: Number = 0.0
    air_density: NotNegative = 1.225
    aero_drag_height: Number = 0.0
    aero: Aero | None = None

    spring_stiffness: Annotated[tuple[Positive, ...], sized(4), _ONE_OR_FOUR] = (30000.0,) * 4
    arb_stiffness_front: NotNegative = 0.0
    arb_stiffness_rear: NotNegative = 0.0
    roll_center_height_front: Number = 0.0
    roll_center_height_rear: Number = 0.0
    damper_coefficient: PerWheel = (3000.0,) * 4
    anti_dive_front: Number = 0.0
    anti_squat_rear: Number = 0.0
    camber_per_roll: Number = 0.0
    front_chassis: Hardpoints | None = None
    rear_chassis: Hardpoints | None = None

    max_brake_torque: NotNegative = 2000.0
    brake_bias_front: Fraction = 0.5
    brake_ebd_enabled: bool = False
    brake_abs_enabled: bool = False
    brake_abs_slip: Annotated[float, bounded(ge=0.01, le=0.9), NO_BOOL] = 0.12
    brake_deadtime_s: DeadTime = 0.0
    handbrake_torque: NotNegative = 0.0

    steering_ratio: Positive = 15.0
    max_steer_angle_wheel: Annotated[float, bounded(gt=0, le=1.5), NO_BOOL] = 0.5
    ackerman_percent: Annotated[float, bounded(ge=0, le=100), NO_BOOL] = 0.0
    steer_deadtime_s: NotNegative = 0.0

    drive_type: Annotated[str, OneOf("FWD", "RWD", "AWD")] = "RWD"
    differential: Annotated[str, OneOf("Open", "Locked", "LSD")] = "Open"
    lsd_preload: NotNegative = 0.1
    lsd_ramp: NotNegative = 0.2
    max_motor_torque: NotNegative = 300.0
    max_motor_rpm: NotNegative = 0.0
    final_drive_ratio: Positive = 5.0
    engine_rotational_inertia: NotNegative = 0.25
    drive_split_front: Fraction = 0.5
    drive_deadtime_s: DeadTime = 0.0
    powertrain: Powertrain | None = None
    actuator: Actuators = Actuators.model_construct()

    # Read for the sake of VDSim's files. scene/unused_keys.py says why none has an effect.
    pitch_center_height: Number = 0.0
    plant_path: bool = False
    drive_reaction_front: Reaction = "sprung"
    drive_reaction_rear: Reaction = "sprung"
    brake_reaction_front: Reaction = "unsprung"
    brake_reaction_rear: Reaction = "unsprung"
    tire_low_speed: Text = "off"
    rack_per_rad: Positive = 0.08

    @property
    def wheel_places(self) -> tuple[tuple[float, float], ...]:
        """Each wheel's x and y from the centre of gravity."""
        axles = ((self.cg_to_front, self.track_front), (-self.cg_to_rear, self.track_rear))
        return tuple((x, side * track / 2) for x, track in axles for side in (1, -1))

    @property
    def corner_masses(self) -> tuple[float, ...]:
        """The mass that each wheel carries at rest on level ground."""
        levers = (self.cg_to_rear, self.cg_to_rear, self.cg_to_front, self.cg_to_front)
        return tuple(self.mass * lever / (2 * self.wheelbase) for lever in levers)

    @property
    def drive_shares(self) -> tuple[float, float]:
        """Of the drive torque, for the front and the rear axle."""
        front = {"FWD": 1.0, "AWD": self.drive_split_front, "RWD": 0.0}[self.drive_type]
        return front, 1.0 - front
