"""Prints the JSON Schema of scene files. `make schema` keeps it in config/."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from vdsim_ros.formats.schema import Schema
from vdsim_ros.formats.source_value import OWN_PREFIX, REMARKS
from vdsim_ros.scene.keys import SceneFile


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:  # noqa: ARG002
        return False

    def model_schema(self, schema: Any) -> dict[str, Any]:
        own_keys = f"^({OWN_PREFIX}.*|{'|'.join(REMARKS)})$"
        return super().model_schema(schema) | {"patternProperties": {own_keys: {}}}

    def encode_default(self, dft: Any) -> Any:
        # An editor offers the default, and a whole block of defaults would only be clutter.
        return {} if isinstance(dft, Schema) else super().encode_default(dft)


def scene_schema() -> str:
    """The schema as text. It holds the form of a scene; `check` goes further."""
    schema = SceneFile.model_json_schema(schema_generator=_Generator)
    return json.dumps({"$schema": _Generator.schema_dialect, **schema}, indent=1) + "\n"


if __name__ == "__main__":
    print(scene_schema(), end="")
