"""The parameters of a car, under VDSim's names and defaults."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from vdsim_ros.formats.schema import (
    NO_EFFECT,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    Text,
    Triple,
    bounded,
    key,
    sized,
)
from vdsim_ros.scene.vdsim.actuators import Actuators, DeadTime
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints
from vdsim_ros.scene.vdsim.powertrain import Powertrain


def _one_or_four(number: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: [value] * 4 if isinstance(value, int | float) else value,
        json_schema_input_type=number | Annotated[list[number], sized(4)],
    )


PerWheel = Annotated[tuple[NotNegative, ...], sized(4), _one_or_four(NotNegative)]
Reaction = Annotated[str, OneOf("sprung", "unsprung")]


class AeroElement(Schema):
    """A wing or a body, with the point at which its force acts."""

    name: Text = key("", "", "Descriptive; has no effect.")
    ClA: Number = key(0.0, "m^2", "Lift coefficient times area; positive for downforce.")
    CdA: NotNegative = key(0.0, "m^2", "Drag coefficient times area.")
    x: Number = key(..., "m", "Its place ahead of `x_from`.")
    y: Number = key(0.0, "m", "Its place to the left of the centre of gravity.")
    z: Number = key(..., "m", "Its height above the ground.")


class Aero(Schema):
    """Takes the place of the whole car's area, three coefficients and drag height."""

    elements: tuple[AeroElement, ...] = key(..., "", "The wings and bodies, whose forces add.")
    x_from: Annotated[str, OneOf("cg", "front_axle")] = key(
        "cg", "", "The origin of each `x`. In a file with `tire_yaml`, `front_axle` by default."
    )


class VehicleParams(Schema):
    """A car without its tires. A per-wheel key takes one number, or four: FL, FR, RL and RR.

    Any part may hold any key. Usually `body` has the masses and sizes, `ride` the suspension, and
    `aero`, `brake`, `steering` and `drivetrain` the rest. R is `wheel_radius_nominal`. `check`
    lists the keys that have no effect at a car's level.
    """

    mass: Positive = key(1500.0, "kg", "The whole car's mass.")
    mass_sprung: Positive = key(
        1350.0, "kg", "The sprung mass at L2; `mass` less the unsprung masses if absent."
    )
    inertia_diag: Triple[Positive] = key(
        (500.0, 2000.0, 2500.0), "kg m^2", "The body's in roll and pitch; the whole car's in yaw."
    )
    wheelbase: Positive = key(2.7, "m", "Only checked; `cg_to_front` + `cg_to_rear` if absent.")
    cg_to_front: Positive = key(1.2, "m", "From the centre of gravity to the front axle.")
    cg_to_rear: Positive = key(1.5, "m", "From the centre of gravity to the rear axle.")
    track_front: Positive = key(1.55, "m", "The distance between the front wheels.")
    track_rear: Positive = key(1.55, "m", "The distance between the rear wheels.")
    cg_height: NotNegative = key(0.55, "m", "The height of the centre of gravity at rest.")
    wheel_radius_nominal: Positive = key(0.32, "m", "R, the wheels' loaded radius at rest.")
    unsprung_mass: PerWheel = key((40.0,) * 4, "kg", "The unsprung mass, per wheel.")
    wheel_inertia: PerWheel = key(
        (0.0,) * 4, "kg m^2", "The spin inertia per wheel; 0 for half the unsprung mass at R."
    )
    front_overhang: NotNegative = key(0.0, "m", "Ahead of the axle; 0.32 wheelbases if absent.")
    rear_overhang: NotNegative = key(0.0, "m", "Behind the axle; 0.35 wheelbases if absent.")
    body_width: NotNegative = key(0.0, "m", "If absent, the wider track plus 0.8 R.")
    body_height: NotNegative = key(0.0, "m", "If absent, 2.6 `cg_height`, or at least 3 R.")
    ground_clearance: NotNegative = key(0.0, "m", "The sills' height; 0.5 R if absent.")
    bump_travel: NotNegative = key(0.0, "m", "At L5, the travel to the stop; 0.25 R if absent.")
    droop_travel: NotNegative = key(0.0, "m", "At L5, the travel to the stop; 0.3 R if absent.")
    body_friction: NotNegative = key(
        0.4, "1", "The body's friction against what it hits, and at L5 on any ground."
    )
    body_restitution: Fraction = key(
        0.15, "1", "The share of its closing speed with which it rebounds from a crash."
    )

    aero_drag_coeff: NotNegative = key(0.3, "1", "The drag coefficient.")
    frontal_area: NotNegative = key(2.2, "m^2", "The area of the three coefficients.")
    aero_lift_front: Number = key(0.0, "1", "The front axle's coefficient of downforce.")
    aero_lift_rear: Number = key(0.0, "1", "The rear axle's coefficient of downforce.")
    air_density: NotNegative = key(1.225, "kg/m^3", "The density of the air.")
    aero_drag_height: Number = key(0.0, "m", "How far above the ground the drag acts.")
    aero: Aero | None = key(None, "", "Single wings and bodies, in place of coefficients.")

    spring_stiffness: Annotated[tuple[Positive, ...], sized(4), _one_or_four(Positive)] = key(
        (30000.0,) * 4, "N/m", "From L2, the spring's rate at the wheel, per wheel."
    )
    arb_stiffness_front: NotNegative = key(0.0, "N m/rad", "From L2, the anti-roll bar's rate.")
    arb_stiffness_rear: NotNegative = key(0.0, "N m/rad", "From L2, the anti-roll bar's rate.")
    roll_center_height_front: Number = key(0.0, "m", "From L2, its height above the ground.")
    roll_center_height_rear: Number = key(0.0, "m", "From L2, its height above the ground.")
    damper_coefficient: PerWheel = key((3000.0,) * 4, "N s/m", "From L3, the rate per wheel.")
    anti_dive_front: Number = key(0.0, "1", "From L3, the share of dive that the links take.")
    anti_squat_rear: Number = key(0.0, "1", "From L3, the share of squat that the links take.")
    camber_per_roll: Number = key(
        0.0, "1", "From L3 without hardpoints: 0 keeps wheels upright, -1 leans them with the body."
    )
    front_chassis: Hardpoints | None = key(None, "", "From L4, the front axle's linkage.")
    rear_chassis: Hardpoints | None = key(None, "", "From L4, the rear axle's linkage.")

    max_brake_torque: NotNegative = key(2000.0, "N m", "The sum over all four wheels.")
    brake_bias_front: Fraction = key(0.5, "1", "The front axle's share of the brake torque.")
    brake_ebd_enabled: bool = key(False, "", "Shares the brake torque by axle load instead.")
    brake_abs_enabled: bool = key(False, "", "An ideal ABS, which lets go below 1 m/s.")
    brake_abs_slip: Annotated[float, bounded(ge=0.01, le=0.9)] = key(
        0.12, "1", "The slip ratio that the ABS holds."
    )
    brake_deadtime_s: DeadTime = key(0.0, "s", "Stands in for the actuator's `dead_time_s`.")
    handbrake_torque: NotNegative = key(
        0.0, "N m", "On the rear axle. If absent, enough to hold a 30 % grade."
    )

    steering_ratio: Positive = key(15.0, "1", "Divides the aligning moments into `rack_torque`.")
    max_steer_angle_wheel: Annotated[float, bounded(gt=0, le=1.5)] = key(
        0.5, "rad", "The largest steering angle, at the wheels."
    )
    ackerman_percent: Annotated[float, bounded(ge=0, le=100)] = key(
        0.0, "%", "From L2: 0 steers both wheels alike, and 100 is ideal Ackermann geometry."
    )
    steer_deadtime_s: NotNegative = key(0.0, "s", "Stands in for the actuator's lag `tau_s`.")

    drive_type: Annotated[str, OneOf("FWD", "RWD", "AWD")] = key("RWD", "", "The driven axles.")
    differential: Annotated[str, OneOf("Open", "Locked", "LSD")] = key(
        "Open", "", "From L2, the differential of each driven axle."
    )
    lsd_preload: NotNegative = key(0.1, "1", "An LSD's least share of drive torque to move across.")
    lsd_ramp: NotNegative = key(
        0.2, "s/rad", "What the wheels' speed difference adds to that share, up to 0.45 in all."
    )
    max_motor_torque: NotNegative = key(300.0, "N m", "The motor's torque at full throttle.")
    max_motor_rpm: NotNegative = key(
        0.0, "rpm", "The torque fades over the last tenth below this speed; 0 for no limit."
    )
    final_drive_ratio: Positive = key(5.0, "1", "Motor turns per wheel turn.")
    engine_rotational_inertia: NotNegative = key(0.25, "kg m^2", "The motor's own inertia.")
    drive_split_front: Fraction = key(0.5, "1", "With AWD, the front axle's share of torque.")
    drive_deadtime_s: DeadTime = key(0.0, "s", "Stands in for the throttle's `dead_time_s`.")
    powertrain: Powertrain | None = key(
        None, "", "An engine and a gearbox, in place of the motor and `final_drive_ratio`."
    )
    actuator: Actuators = key(Actuators.model_construct(), "", "The delays and limits of commands.")

    pitch_center_height: Number = key(0.0, "m", NO_EFFECT)
    plant_path: bool = key(False, "", NO_EFFECT)
    drive_reaction_front: Reaction = key("sprung", "", NO_EFFECT)
    drive_reaction_rear: Reaction = key("sprung", "", NO_EFFECT)
    brake_reaction_front: Reaction = key("unsprung", "", NO_EFFECT)
    brake_reaction_rear: Reaction = key("unsprung", "", NO_EFFECT)
    tire_low_speed: Text = key("off", "", NO_EFFECT)
    rack_per_rad: Positive = key(0.08, "m/rad", NO_EFFECT)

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
        """The front and the rear axle's shares of the drive torque."""
        front = {"FWD": 1.0, "AWD": self.drive_split_front, "RWD": 0.0}[self.drive_type]
        return front, 1.0 - front
