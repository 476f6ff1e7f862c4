import re
import runpy

import pytest
from builders import ROOT


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(ROOT / "tools/make_reference.py"))


@pytest.fixture(scope="module")
def keys(tool):
    return {
        f"{block_name}.{name} {choice}".strip(): key
        for block_name, block in tool["all_blocks"]().items()
        for name, choice, key in tool["keys_of"](block)
    }


def test_every_block_and_every_key_has_a_description(tool, keys):
    assert {"SimBlock.dt", "Sweep.list", "LineStep.time", "Manifest.parts"} <= keys.keys()
    described = tool["all_blocks"]() | keys
    assert [name for name, part in described.items() if not part.get("description")] == []


def test_every_number_has_a_unit_that_editors_show(tool, keys):
    numeric = {
        name: key
        for name, key in keys.items()
        if any(part.get("type") in ("number", "integer") for part in tool["parts_of"](key))
    }
    assert {"Spawn.x", "Patch.polygon", "VehicleParams.unsprung_mass"} <= numeric.keys()
    assert [name for name, key in numeric.items() if not key.get("unit")] == []
    for name, key in numeric.items():
        assert key["unit"] == "1" or key["description"].endswith(f" [{key['unit']}]"), name


def test_the_schema_file_and_the_reference_are_current(tool):
    stale = [
        path.name
        for path, text in tool["generated_files"]().items()
        if not path.is_file() or path.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "run `make schema`"


def test_the_reference_has_each_block_once_and_its_links_lead_there(tool):
    pages = tool["Reference"]().pages()
    headings = [
        (page, name) for page, text in pages.items() for name in re.findall(r"(?m)^## (.+)", text)
    ]
    assert sorted(name for _, name in headings) == sorted(tool["all_blocks"]())
    for page, text in pages.items():
        for name, target in re.findall(r"\[(\w+)\]\((?:(\w+)\.md)?#", text):
            assert (target or page, name) in headings
    assert "| `drop` | number | `0` | m | ≥ 0, ≤ 1000 | From L3, a car starts" in pages["scene"]
