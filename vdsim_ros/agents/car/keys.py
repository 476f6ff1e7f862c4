"""A car's keys in a scene: merging them, writing them back, and which have no effect."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.agents.reader import ModelSource
from vdsim_ros.scene.driving.paths import Point, Route
from vdsim_ros.scene.files.export import plain
from vdsim_ros.scene.files.finder import Finder, is_file
from vdsim_ros.scene.keys import WorldAgent
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.unused_keys import Rule, note_keys
from vdsim_ros.scene.vdsim.aero import WHOLE_CAR_KEYS
from vdsim_ros.scene.vdsim.hardpoints import BLOCKS
from vdsim_ros.scene.vdsim.parameters import VehicleParams
from vdsim_ros.scene.vdsim.tires import TireParams
from vdsim_ros.scene.vdsim.vehicle import TIRE_SLOTS

if TYPE_CHECKING:
    from vdsim_ros.agents.car.model import Car

LEVELS = ("K", "L1", "L2", "L3", "L4", "L5")
# The first level at which each key acts.
_CAR_KEYS = {
    "L1": "aero_lift_front aero_lift_rear aero_drag_height brake_bias_front "
    "brake_ebd_enabled brake_abs_enabled brake_abs_slip steering_ratio drive_type "
    "drive_split_front",
    "L2": "mass_sprung spring_stiffness arb_stiffness_front arb_stiffness_rear differential "
    "roll_center_height_front roll_center_height_rear lsd_preload lsd_ramp ackerman_percent",
    "L3": "damper_coefficient anti_dive_front anti_squat_rear camber_per_roll",
    "L4": "front_chassis rear_chassis",
    "L5": "bump_travel droop_travel",
}
_TIRE_KEYS = {
    "L1": " ".join(key for key in TireParams.model_fields if key != "rolling_resistance"),
    "L3": "camber_stiffness crown_radius",
}
_NO_BLEND = "here: the tires hold at rest, so no low-speed blend is needed"
_FORWARDS = "a path is driven forwards; expected a speed of at least 0"


def merged_keys(source: ModelSource) -> tuple[SourceValue, list[SourceValue]]:
    """The keys of the car and of its four tires, with the scene's defaults and the profile's."""
    keys, scene, finder = source.keys, source.scene, source.finder
    for key in filter(source.holder.get, ("payload_kg", "payload")):
        raise source.holder.error_at(key, "is for an AMR, such as 'blueprint: amr.standard'")
    swaps = ({"tire": _preset(scene.tire, finder)} if scene.tire else {}) | source.parts
    if isinstance(keys, WorldAgent):
        blueprint = keys.vehicle
        swaps |= {slot: tire for slot in TIRE_SLOTS if (tire := getattr(keys, slot))}
        axles = {"front_chassis": keys.front_susp, "rear_chassis": keys.rear_susp}
        swaps |= {slot: finder.hardpoints(at) for slot, at in axles.items() if at and at.value}
    elif scene.vehicle and not keys.blueprint:
        blueprint = _preset(scene.vehicle, finder)
    else:
        blueprint = keys.blueprint or SourceValue("sedan", text="sedan")
    info = source.kit.vehicle_info if source.profile.calibration else None
    fitting = (source.level, info or source.holder.get("vehicle_info"), source.profile.actuator)
    return source.vehicles.resolve(blueprint, swaps, keys.overrides, *fitting)


def _preset(reference: SourceValue, finder: Finder) -> SourceValue:
    """The top-level `vehicle` and `tire` name a preset by the stem of a file name."""
    is_file_name = reference.text.endswith((".yaml", ".yml"))
    if not is_file_name or any(map(is_file, finder.candidates(reference))):
        return reference
    stem = PurePosixPath(reference.text).stem
    return SourceValue(stem, reference.key, reference.file, reference.line, stem)


def written_back(car: "Car") -> dict[str, Any]:
    """The blueprint and the tires of a resolved scene."""
    left_out = WHOLE_CAR_KEYS if car.params.aero else ()
    blueprint = {key: value for key, value in plain(car.params).items() if key not in left_out}
    pairs = zip(("tire", "tire_fr", "tire_rl", "tire_rr"), car.tires, strict=True)
    parts = {slot: plain(tire) for slot, tire in pairs if slot == "tire" or tire != car.tires[0]}
    return {"blueprint": blueprint, "parts": parts}


def check_target_speed(agent: Agent, report: Report) -> None:
    """Raises SceneError for a path that is to be driven backwards."""
    if agent.maneuver:
        return
    if not agent.internal:
        if speed := agent.entry.get("speed"):
            report.warn(speed, "has no effect without 'control: internal'")
        return
    if agent.route and agent.speed is None:
        _check_path(agent, agent.route, report)
        if not agent.route.uses_own_speed:
            return
    own = agent.spawn.vx if agent.speed is None else agent.speed
    if agent.route and own < 0:
        raise (agent.entry.get("speed") or agent.entry).error(f"{_FORWARDS}, found {own:g}")
    if own == 0:
        report.warn(agent.entry, "the target speed is 0, so it will stand; set 'speed'")


def _check_path(agent: Agent, route: Route, report: Report) -> None:
    path = agent.entry.get("path") or agent.entry
    if (least := route.slowest[2]) < 0:
        cure = "cut that part out, or give the path 'zero_speed: own' if it means no speed"
        raise path.error(f"{_FORWARDS}, found a vx of {least:g} at {_place(route.slowest)}; {cure}")
    if route.has_blank_speeds and agent.spawn.vx:
        own = f"the spawn's {agent.spawn.vx:g} m/s"
        report.warn(path, f"every vx is 0, so the car drives at {own}; set 'speed', or drop vx")
    if (end := route.dead_end) and any(vx for *_, vx in route.points[route.points.index(end) :]):
        report.warn(path, f"vx stays 0 beyond {_place(end)}, so the car stops there for good")


def _place(point: Point) -> str:
    return f"({point[0]:.2f}, {point[1]:.2f})"


def note_unused_keys(agent: "Agent[Car]", report: Report) -> None:
    """Reports the keys of an agent and of its car."""
    model = agent.model
    note_keys(model.written, [*_by_level(_CAR_KEYS, model), *_car_rules(model)], report)
    for tire, written in zip(model.tires, model.written_tires, strict=True):
        note_keys(written, [*_by_level(_TIRE_KEYS, model), *_tire_rules(tire, model)], report)
    rules = []
    if not model.is_sprung:
        rules.append(("spawn.drop drop0", f"at {model.level}; it needs L3"))
    if not (agent.internal and (agent.route or agent.maneuver)):
        rules.append(("path_lookahead", "without 'control: internal' and a path"))
    note_keys(agent.entry, rules, report)


def _by_level(first_levels: dict[str, str], model: "Car") -> Iterator[Rule]:
    for level, keys in reversed(first_levels.items()):
        if LEVELS.index(model.level) < LEVELS.index(level):
            yield keys, f"at {model.level}; it needs {level}"


def _car_rules(model: "Car") -> Iterator[Rule]:
    car, written = model.params, model.written
    yield "plant_path tire_low_speed", _NO_BLEND
    yield "pitch_center_height", "here or in VDSim; see anti_dive_front and anti_squat_rear"
    yield "rack_per_rad", "here: the rack's travel is solved from the hardpoints"
    reactions = [f"{by}_reaction_{axle}" for by in ("drive", "brake") for axle in ("front", "rear")]
    yield " ".join(reactions), "here: anti_dive_front and anti_squat_rear set the jacking"
    if model.is_single_track and written.get("wheel_inertia"):
        yield "unsprung_mass", f"at {model.level} beside wheel_inertia"
    if model.is_sprung:
        yield "mass_sprung", f"at {model.level}, where the body is mass less unsprung_mass"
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
    yield from _linkage_rules(car, model.level)
    yield from _actuator_rules(car)


def _linkage_rules(car: VehicleParams, level: str) -> Iterator[Rule]:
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


def _actuator_rules(car: VehicleParams) -> Iterator[Rule]:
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


def _tire_rules(tire: TireParams, model: "Car") -> Iterator[Rule]:
    yield "vlow_speed_eps low_speed_mode", _NO_BLEND
    shaping = "B_long C_long D_long E_long B_lat C_lat D_lat E_lat mu_nominal load_sensitivity"
    others = {
        "mf96": "cornering_stiffness tir_path tir",
        "linear": "E_long B_lat C_lat E_lat tir_path tir",
        "mf2002": f"{shaping} cornering_stiffness camber_stiffness "
        "pneumatic_trail trail_falloff_alpha",
    }
    yield others[tire.backend], f"on a tire of backend {tire.backend}"
    if not (model.params.camber_per_roll or any(model.hardpoints)):
        yield (
            "camber_stiffness crown_radius",
            "while neither camber_per_roll nor hardpoints lean it",
        )
    if not (tire.reff_breff and tire.reff_dreff):
        yield "reff_breff reff_dreff", "unless reff_breff and reff_dreff are both set"
    if not (tire.reff_breff * tire.reff_dreff or tire.reff_freff):
        if not model.is_sprung:
            yield "tire_vertical_stiffness", f"at {model.level}; it needs L3"
        if tire.tir or not tire.load_sensitivity:
            yield "Fz_nominal", "unless the tire's grip or radius depends on it"
    if tire.lugre.enabled or tire.belt.enabled:
        yield "relaxation_length_lat relaxation_length_long", "while LuGre or the belt is enabled"
    if not tire.lugre.enabled:
        yield "lugre.sigma0 lugre.sigma1 lugre.sigma2 lugre.m_eff", "without lugre.enabled"
    if not tire.belt.enabled:
        yield "belt.sigma_lat belt.sigma_long", "without belt.enabled"
