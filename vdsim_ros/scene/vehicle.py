"""Resolves a blueprint, part swaps and overrides into one car's parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import atan, sin
from typing import Annotated, Any

from pydantic import Field

from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.catalog import Catalog
from vdsim_ros.scene.entry import Entry, Report
from vdsim_ros.scene.finder import Finder
from vdsim_ros.scene.form import Form, OneOf, Raw, Text, Unsupported, not_supported, read_form
from vdsim_ros.scene.parameters import TireParams, VehicleParams

DEFAULT_BLUEPRINT = "vehicle.sedan_comfort"
DEFAULT_TIRE = "tire.default_pacejka"

_REQUIRED_SLOTS = ("body", "aero", "ride", "tire", "brake", "steering", "drivetrain")
_CHASSIS_SLOTS = ("front_chassis", "rear_chassis")
# For each wheel, the first of these slots that is filled.
_WHEEL_SLOTS = (
    ("tire",),
    ("tire_fr", "tire"),
    ("tire_rl", "tire_rear", "tire"),
    ("tire_rr", "tire_rear", "tire"),
)
TIRE_SLOTS = ("tire", "tire_fr", "tire_rear", "tire_rl", "tire_rr")
_MERGED_SLOTS = (
    *(slot for slot in _REQUIRED_SLOTS if slot != "tire"),
    *("powertrain", "front_susp_ride", "rear_susp_ride"),
)
_IGNORED_SLOTS = ("actuator", "sensors")
_SLOTS = [*_MERGED_SLOTS, *TIRE_SLOTS, *_CHASSIS_SLOTS, *_IGNORED_SLOTS]
_PART_TYPES = OneOf(
    *("body", "aero", "ride", "chassis", "tire", "brake", "steering", "drivetrain", "powertrain"),
    *("actuator", "sensor_suite", "module", "susp_kinematics", "susp_topology", "susp_ride"),
)
_HARDPOINTS = "kinematics_l3_native_v1"
_PART_SCHEMAS = OneOf(
    *("body_v1", "aero_v1", "ride_v1", "pacejka_mf96_v1", _HARDPOINTS, "brake_subsystem_v1"),
    *("steering_subsystem_v1", "drivetrain_v1", "drivetrain_v2", "drivetrain_v3", "powertrain_v1"),
    *("actuator_v1", "sensor_suite_v1", "module_plugin_v1", "spring_damper_v1"),
    *("topology_preview_v1", "vehicle_params_v1"),
)
_MASS_TOLERANCE = 0.05
_HANDBRAKE_GRADE = 0.3
_HANDBRAKE_MARGIN = 1.1


class Part(Form):
    """A catalog part: parameters in an envelope."""

    id: Text
    type: Annotated[str, _PART_TYPES]
    part_schema: Annotated[str, _PART_SCHEMAS, Field(alias="schema")]
    version: Text
    label: Text
    tags: list[Text] = []  # noqa: RUF012
    body: Annotated[Entry, Raw(dict[str, Any])]


Parts = Annotated[Entry | None, Raw(dict[str, str | dict[str, Any]])]
Overrides = Annotated[Entry | None, Raw(dict[str, Any])]


class Blueprint(Form):
    """A car as a choice of parts."""

    id: Text = ""
    version: Text = ""
    label: Text = ""
    level: Annotated[str, OneOf("K", "L0", "L1", "L2", "L3", "L4", "L5")] = "L2"
    parts: Parts = None
    overrides: Overrides = None
    module_plugins: Annotated[None, Unsupported("native plug-ins", off=([],))] = None


@dataclass(frozen=True)
class Vehicle:
    """A resolved car. `tires` run FL, FR, RL, RR."""

    params: VehicleParams
    tires: tuple[TireParams, ...]


class VehicleResolver:
    """Builds the cars of one scene."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder = finder
        self._report = report
        self._catalog = Catalog(finder, report)

    def resolve(
        self, blueprint: Entry, swaps: dict[str, Entry], overrides: Entry | None
    ) -> Vehicle:
        """`blueprint` may also be a flat map of vehicle parameters, or a file of them."""
        if blueprint.text.startswith("amr."):
            raise blueprint.error(not_supported("AMRs"))
        document = self._catalog.load(blueprint, "blueprint", "vehicle")
        if document.get("parts"):
            slots, layers = self._blueprint(document, swaps)
            merged: dict[str, Entry] = {}
        else:
            slots, layers = {"tire": Entry(DEFAULT_TIRE, text=DEFAULT_TIRE)} | swaps, []
            merged = document.items()
        bodies = {slot: self._part_body(slot, reference) for slot, reference in slots.items()}
        for slot, body in bodies.items():
            if slot in _MERGED_SLOTS:
                merged |= body.items()
        tires = [next(bodies[s] for s in choices if s in bodies) for choices in _WHEEL_SLOTS]
        car = document.holding(merged)
        for layer in filter(None, [*layers, overrides]):
            changes = dict(_dotted(layer))
            before = car
            for key, value in changes.items():
                if key[0] in TIRE_SLOTS and len(key) > 1:
                    tires = [
                        _with(tire, key[1:], value) if key[0] in choices else tire
                        for tire, choices in zip(tires, _WHEEL_SLOTS, strict=True)
                    ]
                else:
                    car = _with(car, key, value)
            if ("mass",) in changes and ("mass_sprung",) not in changes:
                car = self._sprung_mass_following(before, car)
        return Vehicle(
            self._completed(car), tuple(read_form(TireParams, t, self._report) for t in tires)
        )

    def _blueprint(
        self, document: Entry, swaps: dict[str, Entry]
    ) -> tuple[dict[str, Entry], list[Entry | None]]:
        form = read_form(Blueprint, document, self._report)
        parts = document.value["parts"]
        slots = parts.items() | swaps
        required = _REQUIRED_SLOTS + (_CHASSIS_SLOTS if form.level in ("L3", "L4") else ())
        if missing := [slot for slot in required if slot not in slots]:
            older = "; split the older 'chassis' into body, aero and ride" * ("chassis" in slots)
            raise parts.error(f"no part in the required slots {', '.join(missing)}{older}")
        return slots, [form.overrides]

    def _part_body(self, slot: str, reference: Entry) -> Entry:
        if slot not in _SLOTS:
            self._report.unknown_key(reference, slot, _SLOTS)
        elif slot in _IGNORED_SLOTS:
            self._report.warn(reference, "a part in this slot has no effect")
        if reference.text.lower().endswith(".tir"):
            raise reference.error(not_supported(".tir files"))
        prefix = "tire" if slot in TIRE_SLOTS else "chassis" if slot in _CHASSIS_SLOTS else slot
        document = self._catalog.load(reference, "part", prefix)
        if not (document.get("body") or document.get("schema")):
            return document
        part = read_form(Part, document, self._report)
        if part.type in _REQUIRED_SLOTS and prefix in _REQUIRED_SLOTS and part.type != prefix:
            problem = f"expected a {prefix} part, found {part.id} of type {part.type}"
            if "tire" in (prefix, part.type):
                raise reference.error(problem)
            self._report.warn(reference, f"{problem}; what it does not set takes its default")
        if slot in _CHASSIS_SLOTS:
            hardpoints = part.body.items().get("path")
            if part.part_schema != _HARDPOINTS or hardpoints is None:
                raise reference.error(f"expected a part of schema {_HARDPOINTS} with a body.path")
            self._finder.find(hardpoints)
        return part.body

    def _sprung_mass_following(self, before: Entry, after: Entry) -> Entry:
        """Added mass sits on the springs."""
        if not before.get("mass_sprung"):
            return after
        old, new = (self._masses(car) for car in (before, after))
        sprung = old.mass_sprung + new.mass - old.mass
        if sprung <= 0:
            least = old.mass - old.mass_sprung
            raise after.value["mass"].error(f"expected more than the unsprung {least:g} kg")
        return _with(after, ("mass_sprung",), after.value["mass"].holding(sprung))

    def _masses(self, car: Entry) -> VehicleParams:
        masses = {key: value for key, value in car.items().items() if key.startswith("mass")}
        return read_form(VehicleParams, car.holding(masses), self._report)

    def _completed(self, car: Entry) -> VehicleParams:
        """The parameters, checked against each other, with the absent ones derived."""
        p = read_form(VehicleParams, car, self._report)
        wheelbase = p.cg_to_front + p.cg_to_rear
        if (written := car.get("wheelbase")) and abs(p.wheelbase - wheelbase) > 1e-6 * max(
            1, wheelbase
        ):
            self._report.warn(
                written, f"differs from cg_to_front + cg_to_rear; using {wheelbase:g} m"
            )
        unsprung = sum(p.unsprung_mass)
        mass = car.get("mass") or car.get("mass_sprung") or car
        if car.get("mass_sprung"):
            gap = abs(p.mass_sprung + unsprung - p.mass) / p.mass
            problem = f"{p.mass:g} kg, but the sprung and unsprung masses add up to "
            problem += f"{p.mass_sprung + unsprung:g} kg"
            if gap >= _MASS_TOLERANCE:
                raise mass.error(f"{problem}; they must agree within {_MASS_TOLERANCE:.0%}")
            if gap > 1e-6:
                self._report.warn(mass, problem)
        elif p.mass <= unsprung:
            raise mass.error(f"expected more than the four unsprung masses, {unsprung:g} kg")
        radius = p.wheel_radius_nominal
        downhill_force = p.mass * GRAVITY * sin(atan(_HANDBRAKE_GRADE))
        derived = {
            "mass_sprung": p.mass - unsprung,
            "front_overhang": 0.32 * wheelbase,
            "rear_overhang": 0.35 * wheelbase,
            "body_width": max(p.track_front, p.track_rear) + 0.8 * radius,
            "body_height": max(2.6 * p.cg_height, 3 * radius),
            "handbrake_torque": _HANDBRAKE_MARGIN * downhill_force * radius,
        }
        inertias = tuple(
            inertia or max(0.5 * (mass_kg or 25.0) * radius**2, 0.01)
            for inertia, mass_kg in zip(p.wheel_inertia, p.unsprung_mass, strict=True)
        )
        absent = {key: value for key, value in derived.items() if not car.get(key)}
        return p.model_copy(update=absent | {"wheelbase": wheelbase, "wheel_inertia": inertias})


def _dotted(
    overrides: Entry, prefix: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Entry]]:
    """The leaves of an overrides map, whether its keys are dotted or nested."""
    for key, value in overrides.items().items():
        path = (*prefix, *key.split("."))
        if value.is_map:
            yield from _dotted(value, path)
        else:
            yield path, value


def _with(target: Entry, key: tuple[str, ...], value: Entry) -> Entry:
    """A copy of a map with one nested key replaced."""
    if not key:
        return value
    if not target.is_map:
        raise value.error(f"cannot go inside '{target.key}', which is {target.describe()}")
    child = target.get(key[0]) or value.holding({})
    return target.holding(target.value | {key[0]: _with(child, key[1:], value)})
