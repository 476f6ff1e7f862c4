"""The parameters of a car and of a tire, under VDSim's names and defaults."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from vdsim_ros.scene.form import (
    NO_BOOL,
    Form,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Text,
    Unsupported,
    bounded,
    sized,
)


def _same_on_all_wheels(value: Any) -> Any:
    return [value] * 4 if isinstance(value, int | float) else value


_ONE_OR_FOUR = BeforeValidator(
    _same_on_all_wheels, json_schema_input_type=float | Annotated[list[float], sized(4)]
)
PerWheel = Annotated[tuple[NotNegative, ...], sized(4), _ONE_OR_FOUR]
Shape = Annotated[float, bounded(gt=0, le=3), NO_BOOL]
Curvature = Annotated[float, bounded(ge=-100, le=1), NO_BOOL]
Reaction = Annotated[str, OneOf("sprung", "unsprung")]


class LuGre(Form):
    """The bristles between the tire and the road."""

    enabled: bool = True
    sigma0: Positive = 9e4
    sigma1: NotNegative = 0.0
    sigma2: NotNegative = 75.0
    m_eff: Positive = 40.0


class Belt(Form):
    """VDSim's belt transient."""

    enabled: Annotated[None, Unsupported("the belt transient", off=(False,))] = None
    sigma_lat: Positive = 0.5
    sigma_long: Positive = 0.5


_RollingRadius = Annotated[None, Unsupported("a load-dependent rolling radius", off=(0,))]


class TireParams(Form):
    """A Magic Formula tire."""

    backend: Annotated[str, OneOf("mf96", later=("linear", "mf2002", "magic_formula"))] = "mf96"
    tir_path: Annotated[None, Unsupported(".tir files", off=("",))] = None
    B_long: Positive = 10.0
    C_long: Shape = 1.65
    D_long: Positive = 1.0
    E_long: Curvature = 0.97
    B_lat: Positive = 8.0
    C_lat: Shape = 1.3
    D_lat: Positive = 1.0
    E_lat: Curvature = -1.0
    mu_nominal: Positive = 1.0
    Fz_nominal: Positive = 4000.0
    load_sensitivity: NotNegative = 0.0
    rolling_resistance: Fraction = 0.0
    combined_slip_enabled: bool = True
    pneumatic_trail: Number = 0.05
    trail_falloff_alpha: Positive = 0.2
    relaxation_length_lat: NotNegative = 0.0
    relaxation_length_long: NotNegative = 0.0
    lugre: LuGre = LuGre.model_construct()
    belt: Belt = Belt.model_construct()
    reff_breff: Number = 0.0
    reff_dreff: _RollingRadius = None
    reff_freff: _RollingRadius = None
    # Read, and without effect at L1 and L2.
    cornering_stiffness: Positive = 80000.0
    camber_stiffness: Number = 0.0
    crown_radius: NotNegative = 0.0
    tire_vertical_stiffness: Positive = 220000.0
    vlow_speed_eps: NotNegative = 0.15
    low_speed_mode: Annotated[str, OneOf("kinematic_blend", "tire_vlow", "TireVlowOnly")] = (
        "kinematic_blend"
    )


class VehicleParams(Form):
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

    aero_drag_coeff: NotNegative = 0.3
    frontal_area: NotNegative = 2.2
    aero_lift_front: Number = 0.0
    aero_lift_rear: Number = 0.0
    air_density: NotNegative = 1.225
    aero: Annotated[None, Unsupported("aero.elements")] = None

    spring_stiffness: Annotated[tuple[Positive, ...], sized(4), _ONE_OR_FOUR] = (30000.0,) * 4
    arb_stiffness_front: NotNegative = 0.0
    arb_stiffness_rear: NotNegative = 0.0
    roll_center_height_front: Number = 0.0
    roll_center_height_rear: Number = 0.0

    max_brake_torque: NotNegative = 2000.0
    brake_bias_front: Fraction = 0.5
    brake_ebd_enabled: bool = False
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
    powertrain: Annotated[None, Unsupported("an engine map with a gearbox")] = None

    # Read, and without effect at L1 and L2.
    damper_coefficient: PerWheel = (3000.0,) * 4
    anti_dive_front: Number = 0.0
    anti_squat_rear: Number = 0.0
    camber_per_roll: Number = 0.0
    pitch_center_height: Number = 0.0
    aero_drag_height: Number | None = None
    brake_deadtime_s: NotNegative = 0.0
    drive_deadtime_s: NotNegative = 0.0
    drive_split_front: Fraction = 0.5
    plant_path: bool = False
    drive_reaction_front: Reaction = "sprung"
    drive_reaction_rear: Reaction = "sprung"
    brake_reaction_front: Reaction = "unsprung"
    brake_reaction_rear: Reaction = "unsprung"
    tire_low_speed: Text = "off"
    rack_per_rad: Positive = 0.08
