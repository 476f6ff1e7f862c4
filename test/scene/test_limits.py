"""What is too large is refused, in a process that has little memory and little time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from builders import write
from campaigns import resolved

from vdsim_ros import SceneError
from vdsim_ros.scene.loader import load_scene

# The processor's time, unlike the clock's, does not depend on what else runs.
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
from pathlib import Path
from vdsim_ros import SceneError
from vdsim_ros.scene.factory.line import read_line
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.sim.checks import check_physics

def refusal(name):
    try:
        read_line(Path(name)) if name.endswith("csv") else check_physics(load_scene(name))
    except SceneError as error:
        return str(error)

print(json.dumps([refusal(name) for name in sys.argv[1:]]))
"""


def fleet(count, keys="", gap=9):
    return "fleet:\n" + "".join(f"- {{id: {k}, x0: {gap * k}, {keys}}}\n" for k in range(count))


def repeated(item, count):
    return f"[{', '.join([item] * count)}]"


def too_large():
    """A file's text, and the words of its refusal."""
    write(Path("long.csv"), "1,2\n" * 3_000_000)
    write(Path("wide.csv"), f"1{' ' * 200_000}2")
    write(Path("long.tir"), "PDY1 = 1\n" * 200_000)
    part = {"id": "a", "type": "aero", "schema": "aero_v1", "version": 1, "label": "a", "body": {}}
    write(Path("part.yaml"), json.dumps(part | {"tags": ["a"] * 90_000}))
    circles = "".join(
        f"- {{id: {k}, path: {{shape: {{R: {k + 1}e3, n: 100000}}}}}}\n" for k in range(500)
    )
    return [
        (fleet(20_001), "fleet: expected at most 20,000, found 20,001"),
        (fleet(1_100, gap=0), "over 1,000 cars start inside others"),
        (fleet(501, "blueprint: amr.standard"), "at most 500 AMRs"),
        (fleet(1, f"sensors: {repeated('{type: imu}', 1001)}"), "sensors: expected at most 1,000"),
        (fleet(1) + f"obstacles: {repeated('1', 100_001)}", "over 100,000 entries"),
        (fleet(1) + f"label: {'a' * 10_001}", "over 10,000 characters"),
        (f"a: &a {'1' * 10_000}\nb: {repeated('*a', 90_000)}", "expands past"),
        (f"k: &k {'k' * 9000}\nx-b: {'{*k : ' * 30}{repeated('1', 50_000)}{'}' * 30}", "no agents"),
        (
            fleet(1) + f"comms: {{channels: {repeated('{}', 2001)}}}",
            "channels: expected at most 2,000",
        ),
        (fleet(1, "path: wide.csv"), "a line of over 10,000 characters"),
        ("a: &a {<<: *a}", "expands past"),
        (fleet(500, "parts: {aero: part.yaml}"), "lists pass 3,000,000 entries in all"),
        (f"fleet:\n{circles}", "paths pass 1,000,000 points in all"),
        (fleet(1, "path: long.csv"), "has over 200,000 lines"),
        (fleet(1, "parts: {tire: long.tir}"), "is larger than 1 MB"),
        (fleet(1, "path: /dev/zero"), "was not found"),
        (fleet(3) + "rate: 1000000\nsensor_delay: 10", "over 1,000,000 steps in all"),
        (
            fleet(1, "overrides: {brake_deadtime_s: 10}") + "rate: 1000000",
            "over 1,000,000 steps in all",
        ),
        (fleet(200) + f"expect: {repeated('{metric: dist, min: 0}', 5001)}", "times agents pass"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_each_limit_refuses_within_a_gigabyte():
    cases = too_large()
    files = [write(Path(f"{k}.yaml"), text) for k, (text, _) in enumerate(cases)]
    command = [sys.executable, "-c", CAPPED, *files, "long.csv"]
    *refusals, of_line = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [
        words in (found or "") or found for (_, words), found in zip(cases, refusals, strict=True)
    ] == [True] * len(cases)
    assert "over 200,000 lines" in of_line


def test_catalog_packages_that_name_each_other_are_each_read_once():
    write(Path("configs/catalog/manifest.yaml"), {"packages": [{"id": "a", "path": "a.yaml"}]})
    write(Path("configs/a.yaml"), {"packages": [{"id": "b", "path": "b.yaml"}]})
    parts = [{"id": "tire.mine", "path": "t.yaml"}]
    write(Path("configs/b.yaml"), {"packages": [{"id": "a", "path": "a.yaml"}], "parts": parts})
    write(
        Path("configs/t.yaml"),
        {
            "id": "tire.mine",
            "type": "tire",
            "schema": "pacejka_mf96_v1",
            "version": 1,
            "label": "t",
            "body": {"B_lat": 7},
        },
    )
    scene = load_scene(write(Path("s.yaml"), fleet(1, "parts: {tire: mine}")))
    assert scene.agents[0].model.tires[0].B_lat == 7


def test_a_dict_that_shares_its_lists_and_a_campaign_of_endless_overrides_are_refused():
    nested = {"a": 1}
    for _ in range(30):
        nested = {"a": nested, "b": nested}
    with pytest.raises(SceneError, match="passes 2,000,000 values"):
        load_scene(nested)
    with pytest.raises(SceneError, match="at most 1,000 overrides"):
        resolved({"base": "skidpad", "set": {f"k{k}": 1 for k in range(1001)}})
