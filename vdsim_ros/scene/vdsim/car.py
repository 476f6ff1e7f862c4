"""A car's merged keys, checked against each other, with the absent ones derived."""

from math import atan, sin

from vdsim_ros.core.state import GRAVITY
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.vdsim.actuators import Actuators
from vdsim_ros.scene.vdsim.aero import WHOLE_CAR_KEYS
from vdsim_ros.scene.vdsim.parameters import VehicleParams

_MASS_TOLERANCE = 0.05
_HANDBRAKE_GRADE = 0.3
_HANDBRAKE_MARGIN = 1.1


def read_car(car: SourceValue, report: Report) -> VehicleParams:
    """A car's parameters. Raises SceneError for a car that cannot exist."""
    if actuator := car.get("actuator"):
        read_schema(Actuators, actuator, Report(strict=True))
    p = read_schema(VehicleParams, car, report)
    _check_wheelbase(p, car, report)
    _check_masses(p, car, report)
    for key in WHOLE_CAR_KEYS if p.aero else ():
        if entry := car.get(key):
            cure = "give the car an aero part of its own"
            raise entry.error(f"cannot stand beside aero.elements; {cure}")
    wheelbase, radius = p.cg_to_front + p.cg_to_rear, p.wheel_radius_nominal
    downhill_force = p.mass * GRAVITY * sin(atan(_HANDBRAKE_GRADE))
    derived = {
        "mass_sprung": p.mass - sum(p.unsprung_mass),
        "front_overhang": 0.32 * wheelbase,
        "rear_overhang": 0.35 * wheelbase,
        "body_width": max(p.track_front, p.track_rear) + 0.8 * radius,
        "body_height": max(2.6 * p.cg_height, 3 * radius),
        "ground_clearance": 0.5 * radius,
        "bump_travel": 0.25 * radius,
        "droop_travel": 0.3 * radius,
        "handbrake_torque": _HANDBRAKE_MARGIN * downhill_force * radius,
    }
    inertias = tuple(
        inertia or max(0.5 * (mass_kg or 25.0) * radius**2, 0.01)
        for inertia, mass_kg in zip(p.wheel_inertia, p.unsprung_mass, strict=True)
    )
    absent = {key: value for key, value in derived.items() if not car.get(key)}
    always = {"wheelbase": wheelbase, "wheel_inertia": inertias, "actuator": _with_dead_times(p)}
    return p.model_copy(update=absent | always)


def _check_wheelbase(p: VehicleParams, car: SourceValue, report: Report) -> None:
    written, total = car.get("wheelbase"), p.cg_to_front + p.cg_to_rear
    if not written or abs(p.wheelbase - total) <= 1e-6 * max(1, total):
        return
    for key in ("cg_to_front", "cg_to_rear"):
        if getattr(p, key) >= p.wheelbase:
            problem = f"{getattr(p, key):g} m puts the centre of gravity outside the wheelbase"
            raise car.error_at(key, f"{problem} of {p.wheelbase:g} m")
    report.warn(written, f"differs from cg_to_front + cg_to_rear; using {total:g} m")


def _check_masses(p: VehicleParams, car: SourceValue, report: Report) -> None:
    unsprung = sum(p.unsprung_mass)
    mass = car.get("mass") or car.get("mass_sprung") or car
    if p.mass <= unsprung:
        raise mass.error(f"expected more than the four unsprung masses, {unsprung:g} kg")
    if car.get("mass_sprung"):
        gap = abs(p.mass_sprung + unsprung - p.mass) / p.mass
        problem = f"{p.mass:g} kg, but the sprung and unsprung masses add up to "
        problem += f"{p.mass_sprung + unsprung:g} kg"
        if gap >= _MASS_TOLERANCE:
            raise mass.error(f"{problem}; they must agree within {_MASS_TOLERANCE:.0%}")
        if gap > 1e-6:
            report.warn(mass, problem)


def _with_dead_times(p: VehicleParams) -> Actuators:
    """The car's own three delays fill in where its actuators set none."""
    chains = p.actuator
    # VDSim treats the steering's dead time as a first-order lag.
    fills = (
        ("steer", "tau_s", p.steer_deadtime_s),
        ("throttle", "dead_time_s", p.drive_deadtime_s),
        ("brake", "dead_time_s", p.brake_deadtime_s),
    )
    for name, key, value in fills:
        chain = getattr(chains, name)
        if value and not getattr(chain, key):
            chains = chains.model_copy(update={name: chain.model_copy(update={key: value})})
    return chains
