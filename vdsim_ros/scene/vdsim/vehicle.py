"""Resolves a blueprint, part swaps and overrides into the keys of one car."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from vdsim_ros.formats.schema import (
    NO_EFFECT,
    OneOf,
    Raw,
    Schema,
    Text,
    Unsupported,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.vehicle_info import resized
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.vdsim.parameters import VehicleParams

DEFAULT_TIRE = "tire.default_pacejka"
Level = Annotated[str, OneOf("K", "L0", "L1", "L2", "L3", "L4", "L5")]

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
# The part in each of these slots becomes the car's parameter of the same name.
_NESTED_SLOTS = (*_CHASSIS_SLOTS, "actuator")
_SLOTS = [*_MERGED_SLOTS, *TIRE_SLOTS, *_NESTED_SLOTS, "sensors"]
_OVERRIDDEN = {*VehicleParams.model_fields, *TIRE_SLOTS}
_PART_TYPES = OneOf(
    *("body", "aero", "ride", "chassis", "tire", "brake", "steering", "drivetrain", "powertrain"),
    *("actuator", "sensor_suite", "module", "susp_kinematics", "susp_topology", "susp_ride"),
    *("motor", "wheel"),
)
_HARDPOINTS = "kinematics_l3_native_v1"
_PART_SCHEMAS = OneOf(
    *("body_v1", "aero_v1", "ride_v1", "pacejka_mf96_v1", _HARDPOINTS, "brake_subsystem_v1"),
    *("steering_subsystem_v1", "drivetrain_v1", "drivetrain_v2", "drivetrain_v3", "powertrain_v1"),
    *("actuator_v1", "sensor_suite_v1", "module_plugin_v1", "spring_damper_v1"),
    *("topology_preview_v1", "vehicle_params_v1", "amr_body_v1", "amr_motor_v1", "amr_wheel_v1"),
)


class Part(Schema):
    """A catalog part: parameters in VDSim's envelope. A file may also hold them bare."""

    id: Text = key(..., "", "Its id in the catalog, such as `tire.sport_grip`.")
    type: Annotated[str, _PART_TYPES] = key(..., "", "The kind of slot that it fills.")
    part_schema: Annotated[str, _PART_SCHEMAS] = key(
        ..., "", "The kind of its `body`.", alias="schema"
    )
    version: Text = key(..., "", "Descriptive; has no effect.")
    label: Text = key(..., "", "A line that describes it in lists.")
    tags: list[Text] = key([], "", "Descriptive; have no effect.")
    body: Raw[dict[str, Any]] = key(
        ..., "", "Its parameters; for hardpoints, their file as `path`."
    )
    ui: Raw[Any] | None = key(None, "", NO_EFFECT)


Parts = Raw[dict[str, str | dict[str, Any]]] | None
Overrides = Raw[dict[str, Any]] | None


class Blueprint(Schema):
    """A car or an AMR as a choice of parts, each a catalog id, a file or a map.

    A car needs the slots `body`, `aero`, `ride`, `brake`, `steering`, `drivetrain` and `tire`. It
    may have `powertrain`, `actuator`, `front_chassis`, `rear_chassis`, `tire_fr`, `tire_rear`,
    `tire_rl` and `tire_rr`. An AMR has `body`, `motor` and `wheel`.
    """

    id: Text = key("", "", "Its id in the catalog, such as `vehicle.van`.")
    version: Text = key("", "", "Descriptive; has no effect.")
    label: Text = key("", "", "A line that describes it in lists.")
    level: Level = key("L2", "", "L3 and L4 require both chassis slots. It sets no agent's level.")
    parts: Parts = key(None, "", "The part in each slot. Parts merge, and the last one wins.")
    overrides: Overrides = key(None, "", "Parameters that win over the parts', by dotted key.")
    module_plugins: Annotated[None, Unsupported("native plug-ins", off=([],))] = key(
        None, "", "Not supported: a list of native plug-ins is refused unless it is empty."
    )


class VehicleFile(VehicleParams):
    """A whole car's parameters in one map, as in VDSim's `vehicles/`."""

    tire_yaml: Text | None = key(None, "", "Its tire's file; `tire.default_pacejka` if absent.")
    body_lwh_m: tuple[float, ...] | None = key(None, "m", NO_EFFECT)
    wheel_width_m: float | None = key(None, "m", NO_EFFECT)
    roll_stiffness_front: float | None = key(None, "N m/rad", NO_EFFECT)
    roll_stiffness_rear: float | None = key(None, "N m/rad", NO_EFFECT)


class VehicleResolver:
    """Builds the cars of one scene."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder = finder
        self._report = report
        self.catalog = Catalog(finder, report)

    def resolve(
        self,
        blueprint: SourceValue,
        swaps: dict[str, SourceValue],
        overrides: SourceValue | None,
        level: str,
        info: SourceValue | None = None,
        default_actuator: str = "",
    ) -> tuple[SourceValue, list[SourceValue]]:
        """The keys of the car and of its four tires. `blueprint` may also be flat parameters.

        `info` names a `vehicle_info.param.yaml`, which wins over all but `overrides`.
        """
        document = self.catalog.load(blueprint, "blueprint", "vehicle", level)
        if document.get("parts"):
            slots, own_overrides = self._blueprint(document, swaps)
            merged: dict[str, SourceValue] = {}
        else:
            own_tire = document.get("tire_yaml") or source_value_of(DEFAULT_TIRE)
            slots, own_overrides = {"tire": own_tire} | swaps, None
            merged = self.parameters(document, is_whole_car=True)
        if default_actuator and "actuator" not in merged:
            slots.setdefault("actuator", source_value_of(default_actuator))
        slots = self._report.known(document.holding(slots), _SLOTS)
        bodies = {slot: self._part_body(slot, slots, document.file) for slot in slots}
        for slot, body in bodies.items():
            if slot in _MERGED_SLOTS:
                merged = _merged(merged, self.parameters(body))
            elif slot in _NESTED_SLOTS:
                merged[slot] = body
        tires = [next(bodies[s] for s in choices if s in bodies) for choices in _WHEEL_SLOTS]
        car, tires = self._overridden(document.holding(merged), tires, own_overrides)
        if info:
            car = resized(car, self._finder.load(info), self._report)
        return self._overridden(car, tires, overrides)

    def _overridden(
        self, before: SourceValue, tires: list[SourceValue], layer: SourceValue | None
    ) -> tuple[SourceValue, list[SourceValue]]:
        car, changed = before, dict(changes(layer, _OVERRIDDEN)) if layer else {}
        for path, value in changed.items():
            if path[0] in TIRE_SLOTS and len(path) > 1:
                tires = [
                    _with(tire, path[1:], value) if path[0] in choices else tire
                    for tire, choices in zip(tires, _WHEEL_SLOTS, strict=True)
                ]
            else:
                car = _with(car, path, value)
        if ("mass",) in changed and ("mass_sprung",) not in changed:
            car = self._sprung_mass_following(before, car)
        return car, tires

    def _blueprint(
        self, document: SourceValue, swaps: dict[str, SourceValue]
    ) -> tuple[dict[str, SourceValue], SourceValue | None]:
        """The part in each slot, and the blueprint's own overrides."""
        blueprint = read_schema(Blueprint, document, self._report)
        parts = document.value["parts"]
        slots = parts.items() | swaps
        required = _REQUIRED_SLOTS + (_CHASSIS_SLOTS if blueprint.level in ("L3", "L4") else ())
        if missing := [slot for slot in required if slot not in slots]:
            older = "; split the older 'chassis' into body, aero and ride" * ("chassis" in slots)
            raise parts.error(f"no part in the required slots {', '.join(missing)}{older}")
        return slots, blueprint.overrides

    def parameters(
        self, written: SourceValue, *, is_whole_car: bool = False
    ) -> dict[str, SourceValue]:
        """The keys of a car's file or of a part that are parameters. The rest have no effect."""
        report, keys = self._report, self._report.known(written, VehicleFile.model_fields)
        if not is_whole_car:
            report.no_effect(keys.get("tire_yaml"), "in a part; fill the slot 'tire'", warn=True)
        elif "tire_yaml" in keys and (aero := keys.get("aero")):
            # VDSim measures a wing's place from the front axle.
            keys["aero"] = aero.holding({"x_from": aero.holding("front_axle")} | aero.items())
        for name in ("body_lwh_m", "wheel_width_m"):
            report.no_effect(keys.get(name), "here: VDSim only draws it; see body_width")
        for axle in ("front", "rear"):
            reason = f"here or in VDSim; see arb_stiffness_{axle}"
            report.no_effect(keys.get(f"roll_stiffness_{axle}"), reason, warn=True)
        return {key: entry for key, entry in keys.items() if key in VehicleParams.model_fields}

    def _part_body(
        self, slot: str, slots: dict[str, SourceValue], near: Path | None
    ) -> SourceValue:
        reference = slots[slot]
        if slot == "sensors":
            self._report.no_effect(reference, "as a part; list the agent's sensors", warn=True)
        if slot in TIRE_SLOTS and reference.text.lower().endswith(".tir"):
            tire = {"backend": reference.holding("mf2002"), "tir_path": reference}
            return reference.holding(tire)
        prefix = "tire" if slot in TIRE_SLOTS else "chassis" if slot in _CHASSIS_SLOTS else slot
        document = self.catalog.load(reference, "part", prefix, near=near)
        if not (document.get("body") or document.get("schema")):
            return document
        part = read_schema(Part, document, self._report)
        if part.type in _REQUIRED_SLOTS and prefix in _REQUIRED_SLOTS and part.type != prefix:
            own = slots.get(part.type)
            # One part may hold the keys of several slots, if it fills its own too.
            if "tire" in (prefix, part.type) or not (own and own.text == reference.text):
                found = f"{part.id} of type {part.type}"
                raise reference.error(f"expected a {prefix} part, found {found}")
        if slot in _CHASSIS_SLOTS:
            hardpoints = part.body.items().get("path")
            if part.part_schema != _HARDPOINTS or hardpoints is None:
                raise reference.error(f"expected a part of schema {_HARDPOINTS} with a body.path")
            return self._finder.load(hardpoints)
        return part.body

    def _sprung_mass_following(self, before: SourceValue, after: SourceValue) -> SourceValue:
        """Added mass sits on the springs."""
        if not before.get("mass_sprung"):
            return after
        old, new = self._masses(before), self._masses(after)
        sprung = old.mass_sprung + new.mass - old.mass
        if sprung <= 0:
            least = old.mass - old.mass_sprung
            raise after.value["mass"].error(f"expected more than the unsprung {least:g} kg")
        return _with(after, ("mass_sprung",), before.value["mass_sprung"].holding(sprung))

    def _masses(self, car: SourceValue) -> VehicleParams:
        masses = {key: value for key, value in car.items().items() if key.startswith("mass")}
        return read_schema(VehicleParams, car.holding(masses), self._report)


def _merged(car: dict[str, SourceValue], keys: dict[str, SourceValue]) -> dict[str, SourceValue]:
    """The last writer wins, but engine, gearbox and shift may come from different parts."""
    if "powertrain" in car and (later := keys.get("powertrain")):
        keys["powertrain"] = later.holding(car["powertrain"].items() | later.items())
    return car | keys


def overridden(
    keys: SourceValue, overrides: SourceValue | None, known: Collection[str]
) -> SourceValue:
    """A copy of a map whose keys are `known`, with the overrides written in."""
    for path, value in changes(overrides, known) if overrides else ():
        keys = _with(keys, path, value)
    return keys


def changes(
    overrides: SourceValue, known: Collection[str]
) -> Iterator[tuple[tuple[str, ...], SourceValue]]:
    """The overrides by path, less the maps that only hold an anchor."""
    meant = {
        key: value
        for key, value in overrides.items().items()
        if key.partition(".")[0] in known or not value.holds_anchor
    }
    return _dotted(overrides.holding(meant))


def _dotted(
    overrides: SourceValue, prefix: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], SourceValue]]:
    """The leaves of an overrides map, whether its keys are dotted or nested."""
    for name, value in overrides.without_remarks().items().items():
        path = (*prefix, *name.split("."))
        if value.is_map and value.value:
            if prefix and value.holds_anchor:
                # The map itself first, which may be there only for its anchor.
                yield path, value.holding({})
            yield from _dotted(value, path)
        else:
            yield path, value


def _with(target: SourceValue, key: tuple[str, ...], value: SourceValue) -> SourceValue:
    """A copy of a map with one nested key replaced."""
    if not key:
        # An empty map switches a block on, and leaves one that exists as it is.
        return target if target.is_map and value.value == {} else value
    if not target.is_map:
        raise value.error(f"cannot go inside '{target.key}', which is {target.describe()}")
    own_key = value.key.rsplit(".", len(key) - 1)[0]
    child = target.get(key[0]) or replace(value, value={}, key=own_key)
    return target.holding(target.value | {key[0]: _with(child, key[1:], value)})
