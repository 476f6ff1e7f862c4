"""Reads an AMR's blueprint, parts, overrides and payload, and writes the payload back."""

from dataclasses import asdict
from typing import Any

from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import SourceValue, is_remark
from vdsim_ros.scene.agents.amr import AmrParams, Cargo, Payload
from vdsim_ros.scene.agents.reader import ModelSource
from vdsim_ros.scene.vdsim.vehicle import Blueprint, Part, changes

SLOTS = ("body", "motor", "wheel")
_LIGHTEST_CARGO_KG = 0.01


def blueprint_of(source: ModelSource) -> SourceValue | None:
    """The keys of the entry's blueprint, if that is an AMR's."""
    blueprint = source.holder.get("blueprint")
    if not blueprint or blueprint.text == "sedan":
        return None
    document = source.vehicles.catalog.load(blueprint, "blueprint", "vehicle")
    return document if document.at("parts.motor") or document.get("motor_rpm") else None


def merged_keys(source: ModelSource) -> SourceValue:
    """The keys of `AmrParams`, from the blueprint, then the parts, then the overrides."""
    if not (document := blueprint_of(source)):
        raise source.holder.error_at("blueprint", "expected an AMR's, such as amr.standard")
    merged, swaps, layers = document.items(), source.parts, [source.keys.overrides]
    if parts := document.get("parts"):
        merged, swaps = {}, parts.items() | swaps
        layers.insert(0, read_schema(Blueprint, document, source.report).overrides)
    for slot, reference in swaps.items():
        if is_remark(slot) or (reference.holds_anchor and slot not in SLOTS):
            continue
        if slot not in SLOTS:
            raise reference.unknown(f"unknown key; an AMR has the slots {', '.join(SLOTS)}")
        part = source.vehicles.catalog.load(reference, "part", slot, near=document.file)
        if part.get("schema"):
            envelope = read_schema(Part, part, source.report)
            if envelope.part_schema != f"amr_{slot}_v1":
                raise reference.error(f"expected an AMR's {slot} part, found {envelope.id}")
            part = envelope.body
        merged |= source.report.known(part, AmrParams.model_fields)
    for layer in filter(None, layers):
        for path, value in changes(layer, [*SLOTS, *AmrParams.model_fields]):
            # `motor.gear_ratio` is as good as `gear_ratio`.
            merged[".".join(path[path[0] in SLOTS and len(path) > 1 :])] = value
    return document.holding(merged)


def read_cargo(body: AmrParams, source: ModelSource) -> Cargo | None:
    """From `payload_kg` and `payload`. Raises SceneError."""
    mass, holder = source.keys.payload_kg, source.holder
    if not mass:
        source.report.no_effect(holder.get("payload"), "without payload_kg", warn=True)
        return None
    if mass < _LIGHTEST_CARGO_KG:
        raise holder.error_at("payload_kg", f"expected 0, or at least {_LIGHTEST_CARGO_KG:g} kg")
    payload = source.keys.payload or Payload()
    length, width, height = payload.size or (0.7 * body.length, 0.7 * body.width, 0.5 * body.width)
    x, y, z = payload.center_of_mass
    held = (min(length, body.length) / 2, min(width, body.width) / 2, height / 2)
    if any(abs(offset) >= limit for offset, limit in zip((x, y, z), held, strict=True)):
        problem = "expected a point in the box, over the deck"
        raise holder.error_at("payload.center_of_mass", problem)
    return Cargo(mass, (length, width, height), payload.friction, payload.restitution, (x, y, z))


def written_cargo(cargo: Cargo | None) -> dict[str, Any]:
    """The keys from which `read_cargo` makes it again."""
    if not cargo:
        return {}
    payload = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(cargo).items()}
    return {"payload_kg": payload.pop("mass"), "payload": payload}
