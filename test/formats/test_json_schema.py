import json
from typing import Annotated

import jsonschema
import pytest

from vdsim_ros.formats.json_schema import json_schema
from vdsim_ros.formats.schema import KindKeys, OneOf, Positive, Schema, key


class Sonar(Schema):
    """An echo sounder."""

    reach: Positive = key(4.0, "m", "The farthest echo.")


class Bumper(Schema):
    """A contact switch."""

    reach: bool = key(False, "", "Whether it sticks out.")


KINDS = {"sonar": Sonar, "bumper": Bumper}


def schema_with(*kinds):
    class Entry(Schema):
        type: Annotated[str, OneOf(registry=KINDS)] = key("sonar", "", "Its kind.")

        @classmethod
        def kind_keys(cls):
            return kinds

    return json.loads(json_schema(Entry))


@pytest.mark.parametrize("under", ["", "params"])
def test_a_kinds_keys_hold_only_where_that_kind_is_chosen(under):
    schema = schema_with(*(KindKeys(keys, under, ("type", name)) for name, keys in KINDS.items()))

    def is_valid(entry, **keys):
        entry |= {under: keys} if under else keys
        return jsonschema.Draft202012Validator(schema).is_valid(entry)

    assert is_valid({"type": "SONAR"}, reach=2)
    assert is_valid({"type": "bumper"}, reach=True)
    assert is_valid({}, reach=2)
    assert not is_valid({}, reach=True)
    assert not is_valid({"type": "bumper"}, reach=2)
    assert not is_valid({"type": "sonar"}, raech=2)
    assert not is_valid({"type": "radar"})


def test_a_kind_can_add_a_block_of_its_own_and_editors_see_the_unit():
    schema = schema_with(KindKeys(Sonar, under="sonar"))
    assert schema["properties"]["sonar"]["description"] == "An echo sounder."
    assert schema["$defs"]["Sonar"]["properties"]["reach"]["description"].endswith("echo. [m]")
    assert not jsonschema.Draft202012Validator(schema).is_valid({"sonar": {"reach": -1}})
