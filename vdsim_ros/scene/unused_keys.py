"""Which known keys have no effect, and why. `check` lists those that a scene's files hold."""

from collections.abc import Iterator, Sequence

from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.vdsim.hardpoints import BLOCKS
from vdsim_ros.scene.vdsim.parameters import VehicleParams
from vdsim_ros.scene.vdsim.tires import TireParams
from vdsim_ros.scene.world.ground import STUNT_KEYS, Ground, Stunt
from vdsim_ros.scene.world.maps import Map

# Dotted keys with spaces between them, and the words that follow "has no effect".
_Rule = tuple[str, str]

_LEVELS = ("K", "L1", "L2", "L3", "L4", "L5")
# The first level at which each key acts.
_CAR_KEYS = {
    "L1": "inertia_diag aero_lift_front aero_lift_rear aero_drag_height brake_bias_front "
    "brake_ebd_enabled brake_abs_enabled brake_abs_slip steering_ratio drive_type "
    "drive_split_front",
    "L2": "mass_sprung spring_stiffness arb_stiffness_front arb_stiffness_rear differential "
    "roll_center_height_front roll_center_height_rear lsd_preload lsd_ramp ackerman_percent",
    "L3": "damper_coefficient anti_dive_front anti_squat_rear camber_per_roll",
    "L4": "front_chassis rear_chassis",
    "L5": "bump_travel droop_travel ground_clearance body_friction",
}
_TIRE_KEYS = {
    "L1": " ".join(key for key in TireParams.model_fields if key != "rolling_resistance"),
    "L3": "camber_stiffness crown_radius",
}
_NO_BLEND = "here: the tires hold at rest, so no low-speed blend is needed"


def note_agent_keys(agent: Agent, report: Report) -> None:
    """Reports the keys of an agent and of its car."""
    vehicle = agent.vehicle
    _note(vehicle.written, [*_by_level(_CAR_KEYS, agent), *_car_rules(agent)], report)
    for tire, written in zip(vehicle.tires, vehicle.written_tires, strict=True):
        _note(written, [*_by_level(_TIRE_KEYS, agent), *_tire_rules(tire, agent)], report)
    rules = [("spawn.z z0", "here: a car starts at rest on the ground, or 'drop' above it")]
    if not agent.is_sprung:
        rules.append(("spawn.drop drop0", f"at {agent.level}; it needs L3"))
    if not (agent.internal and (agent.route or agent.maneuver)):
        rules.append(("path_lookahead", "without 'control: internal' and a path"))
    _note(agent.entry, rules, report)


def note_scene_keys(
    document: SourceValue, ground: Ground, road: Map, agents: Sequence[Agent], report: Report
) -> None:
    """Reports the keys of the ground. What some agents feel and others not is told by agent."""
    _note(document, list(_ground_rules(ground, document)), report)
    for key in ("gui", "v_target", "path_preset", "path_pts", "infra_sensors"):
        report.no_effect(document.get(key), "outside VDSim's GUI", warn=True)
    rough = road.rough
    if ground.psd is not road.psd or ground.rough_amp:
        report.no_effect(rough, "beside the scene's own roughness")
        rough = document.get("rough_amp" if ground.rough_amp else "iso_class")
    friction = "mu environment.mu mu_right mu_boundary friction_patches"
    for agent in agents:
        with report.about(agent.label):
            if not agent.is_sprung:
                report.no_effect(rough, f"at {agent.level}; roughness needs L3", warn=True)
            if agent.level == "K":
                _note(document, [(friction, "at K; it needs L1")], report)


def _note(written: SourceValue, rules: list[_Rule], report: Report) -> None:
    """Each key once, for the first rule that names it or a map around it."""
    told: set[str] = set()
    for keys, reason in rules:
        for key in keys.split():
            if (entry := written.at(key)) and not told & {key, key.partition(".")[0]}:
                told.add(key)
                report.no_effect(entry, reason)


def _by_level(first_levels: dict[str, str], agent: Agent) -> Iterator[_Rule]:
    for level, keys in reversed(first_levels.items()):
        if _LEVELS.index(agent.level) < _LEVELS.index(level):
            yield keys, f"at {agent.level}; it needs {level}"


def _car_rules(agent: Agent) -> Iterator[_Rule]:
    car, written = agent.vehicle.params, agent.vehicle.written
    yield "plant_path tire_low_speed", _NO_BLEND
    yield "pitch_center_height", "here or in VDSim; see anti_dive_front and anti_squat_rear"
    yield "rack_per_rad", "here: the rack's travel is solved from the hardpoints"
    reactions = [f"{by}_reaction_{axle}" for by in ("drive", "brake") for axle in ("front", "rear")]
    yield " ".join(reactions), "here: anti_dive_front and anti_squat_rear set the jacking"
    if agent.is_single_track and written.get("wheel_inertia"):
        yield "unsprung_mass", f"at {agent.level} beside wheel_inertia"
    if agent.is_sprung:
        yield "mass_sprung", f"at {agent.level}, where the body is mass less unsprung_mass"
    if car.differential != "LSD":
        yield "lsd_preload lsd_ramp", "unless the differential is LSD"
    if car.drive_type != "AWD":
        yield "drive_split_front", "unless drive_type is AWD"
    if car.brake_ebd_enabled:
        yield "brake_bias_front", "with brake_ebd_enabled"
    if not car.brake_abs_enabled:
        yield "brake_abs_slip", "without brake_abs_enabled"
    if car.powertrain:
        motor = "max_motor_torque max_motor_rpm final_drive_ratio engine_rotational_inertia"
        yield motor, "beside a powertrain"
    yield from _linkage_rules(car, agent.level)
    yield from _actuator_rules(car)


def _linkage_rules(car: VehicleParams, level: str) -> Iterator[_Rule]:
    if car.front_chassis and car.rear_chassis and level != "L3":
        yield "camber_per_roll", "beside hardpoints"
    for axle, points in (("front_chassis", car.front_chassis), ("rear_chassis", car.rear_chassis)):
        if points:
            yield f"{axle}.spring_damper", "here: spring_stiffness is the rate at the wheel"
            yield f"{axle}.wheel.static_radius", "here: wheel_radius_nominal decides"
            others = (
                b for blocks in BLOCKS.values() for b in blocks if b not in BLOCKS[points.type]
            )
            yield " ".join(f"{axle}.{block}" for block in others), f"in a {points.type} linkage"


def _actuator_rules(car: VehicleParams) -> Iterator[_Rule]:
    chains = car.actuator
    yield "actuator.steer.dead_zone", "on the steering; see backlash"
    if chains.steer.friction:
        yield "actuator.steer.tau_s steer_deadtime_s", "beside the servo that 'friction' selects"
    else:
        servo = "actuator.steer.inertia actuator.steer.servo_kp actuator.steer.servo_kd"
        yield servo, "without 'friction'"
    for key, used in (
        ("steer_deadtime_s", chains.steer.tau_s),
        ("drive_deadtime_s", chains.throttle.dead_time_s),
        ("brake_deadtime_s", chains.brake.dead_time_s),
    ):
        if getattr(car, key) != used:
            yield key, "beside the actuator's own"


def _tire_rules(tire: TireParams, agent: Agent) -> Iterator[_Rule]:
    yield "vlow_speed_eps low_speed_mode", _NO_BLEND
    shaping = "B_long C_long D_long E_long B_lat C_lat D_lat E_lat mu_nominal load_sensitivity"
    others = {
        "mf96": "cornering_stiffness tir_path tir",
        "linear": "E_long B_lat C_lat E_lat tir_path tir",
        "mf2002": f"{shaping} cornering_stiffness camber_stiffness "
        "pneumatic_trail trail_falloff_alpha",
    }
    yield others[tire.backend], f"on a tire of backend {tire.backend}"
    if not (agent.vehicle.params.camber_per_roll or any(agent.hardpoints)):
        yield (
            "camber_stiffness crown_radius",
            "while neither camber_per_roll nor hardpoints lean it",
        )
    if not (tire.reff_breff and tire.reff_dreff):
        yield "reff_breff reff_dreff", "unless reff_breff and reff_dreff are both set"
    if not (tire.reff_breff * tire.reff_dreff or tire.reff_freff):
        if not agent.is_sprung:
            yield "tire_vertical_stiffness", f"at {agent.level}; it needs L3"
        if tire.tir or not tire.load_sensitivity:
            yield "Fz_nominal", "unless the tire's grip or radius depends on it"
    if tire.lugre.enabled or tire.belt.enabled:
        yield "relaxation_length_lat relaxation_length_long", "while LuGre or the belt is enabled"
    if not tire.lugre.enabled:
        yield "lugre.sigma0 lugre.sigma1 lugre.sigma2 lugre.m_eff", "without lugre.enabled"
    if not tire.belt.enabled:
        yield "belt.sigma_lat belt.sigma_long", "without belt.enabled"


def _ground_rules(ground: Ground, document: SourceValue) -> Iterator[_Rule]:
    yield "sim.stunt_physics", "here: every ground is stepped alike; see max_substep_dt"
    for key in ("mu", "grade", "bank"):
        if document.at(f"environment.{key}"):
            yield key, f"beside environment.{key}"
    if ground.shape != "plane":
        slopes = "grade environment.grade" + " bank environment.bank" * (ground.shape != "banked")
        yield f"{slopes} ground_height", f"on a {ground.shape} ground"
    if ground.stunt:
        unread = (key for key in Stunt.model_fields if key not in STUNT_KEYS[ground.shape])
        keys = " ".join(f"stunt.{key}" for key in unread if key != "ground")
        yield f"{keys} terrain", f"on a {ground.shape} ground"
    else:
        yield "stunt", "without stunt.ground"
    if ground.mu_right == ground.mu:
        yield "mu_boundary", "without another friction as mu_right"
    if not ground.rough_amp:
        yield "rough_wl", "without rough_amp"
    if ground.psd:
        yield "rough_amp", "beside a spectrum of roughness"
    else:
        yield "rough_seed", "without a spectrum of roughness"
