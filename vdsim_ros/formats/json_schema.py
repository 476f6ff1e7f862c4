"""The JSON Schema of a kind of file, for editors and for the manual's reference."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from vdsim_ros.formats.schema import KindKeys, Schema, spellings
from vdsim_ros.formats.source_value import OWN_PREFIX, REMARKS


class Generator(GenerateJsonSchema):
    """Adds the keys of registered kinds, the users' own keys, and each key's unit."""

    def field_title_should_be_set(self, schema: object) -> bool:  # noqa: ARG002
        return False

    def encode_default(self, dft: Any) -> Any:
        # An editor offers the default, and a whole block of defaults would only be clutter.
        return {} if isinstance(dft, Schema) else super().encode_default(dft)

    def model_schema(self, schema: Any) -> dict[str, Any]:
        block = super().model_schema(schema)
        for key in block["properties"].values():
            if "if absent" in key.get("description", "").lower():
                key.pop("default", None)
            # Editors show only the description.
            if key.get("unit", "") not in ("", "1"):
                key["description"] += f" [{key['unit']}]"
        for kind in schema["cls"].kind_keys():
            self._add_kind(block, kind)
        own_keys = f"^({OWN_PREFIX}.*|{'|'.join(REMARKS)})$"
        return block | {"patternProperties": {own_keys: {}}}

    def _add_kind(self, block: dict[str, Any], kind: KindKeys) -> None:
        reference = self.generate_inner(TypeAdapter(list[kind.keys]).core_schema)["items"]  # type: ignore[name-defined]
        nested = self.resolve_ref_schema(reference)
        keys = {k: v for k, v in nested["properties"].items() if block["properties"].get(k) != v}
        if kind.under:
            keys = {kind.under: reference | {"description": nested.get("description", "")}}
        if kind.when:
            selector, name = kind.when
            chosen = {"properties": {selector: {"enum": spellings([name])}}}
            if block["properties"][selector].get("default") != name:
                chosen["required"] = [selector]  # type: ignore[assignment]
            block.setdefault("allOf", []).append({"if": chosen, "then": {"properties": keys}})
            # Kinds may share a key's name, so its type holds only under that condition.
            keys = {name: {"description": key.get("description", "")} for name, key in keys.items()}
        for name, key in keys.items():
            block["properties"].setdefault(name, key)


def json_schema(file: type[Schema]) -> str:
    """The schema as text, with the installed plug-ins. It holds the form; `check` goes further."""
    schema = file.model_json_schema(schema_generator=Generator)
    return json.dumps({"$schema": Generator.schema_dialect, **schema}, indent=1) + "\n"
