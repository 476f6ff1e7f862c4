import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from builders import cli, run_for, write
from worlds import CG_TO_REAR, box, car

from vdsim_ros import SceneError, Simulation


def scene(*expect, **top):
    """One car at 10 m/s through a wall at x = 20, and one that stands."""
    agents = [car(vx=10, control="internal", name="ego", level="K"), car(1, y=30)]
    wall = box((20, 0, 1), (0.2, 4, 2), id="wall")
    keys = {"agents": agents, "obstacles": [wall], "collisions": "report"}
    return {**keys, "expect": list(expect), **top}


@pytest.mark.parametrize(
    ("expectation", "passed"),
    [
        ({"metric": "dist", "min": 29, "max": 31}, [True, False]),
        ({"metric": "vmax", "max": 9, "agent": "ego"}, [False]),
        ({"metric": "lap_time", "max": 100, "agent": 1}, [False]),
        ({"metric": "contacts", "max": 0}, [False, True]),
        ({"metric": "contacts", "touching": "wall", "min": 1}, [True, False]),
        ({"metric": "contacts", "touching": "agent1", "max": 0}, [True, True]),
        ({"reach": [CG_TO_REAR + 20, 0], "by": 1.95}, [True, False]),
        ({"reach": [CG_TO_REAR + 20, 0], "by": 1.85, "agent": 0}, [False]),
        ({"reach": [10.025, 0], "radius": 0.001, "agent": 0}, [True]),
        ({"reach": [10, 2], "radius": 1.9, "agent": 0}, [False]),
    ],
)
def test_verdicts(expectation, passed):
    sim = Simulation.load(scene(expectation))
    run_for(sim, 3)
    assert [verdict.passed for verdict in sim.verdicts()] == passed


def test_a_reset_forgets_an_arrival():
    sim = Simulation.load(scene({"reach": [10, 0], "agent": "ego"}))
    run_for(sim, 3)
    sim.reset()
    assert sim.verdicts()[0][2:] == (False, "came no nearer than 8.500 m")


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ({"metric": "cte", "max": 1}, "did you mean 'cte_"),
        ({"metric": "dist", "maximum": 1, "min": 0}, "unknown key"),
        ({"metric": "dist"}, "needs 'min', 'max' or both"),
        ({"metric": "dist", "min": 2, "max": 1}, "at least min"),
        ({"metric": "dist", "max": 1, "by": 3}, "by: belongs to an expectation with 'reach'"),
        ({"metric": "dist", "max": 1, "agent": "eg"}, "did you mean 'ego'"),
        ({"metric": "contacts", "max": 0, "touching": "wal"}, "did you mean 'wall'"),
        ({"metric": "contacts", "max": 0, "agent": "ego", "touching": 0}, "cannot touch itself"),
        ({"max": 1}, "either 'metric' or 'reach'"),
    ],
)
def test_an_expectation_that_could_pass_by_a_slip_is_refused(expectation, message):
    with pytest.raises(SceneError, match=message):
        Simulation.load(scene(expectation))


def test_a_misspelt_expect_is_an_error():
    with pytest.raises(SceneError, match="did you mean 'expect'"):
        Simulation.load(scene(expects=[]))


def test_run_gives_its_verdict_as_status_summary_and_junit():
    checks = [
        {"metric": "dist", "min": 5, "agent": 0, "name": '<a> & "b"'},
        {"metric": "contacts", "max": 0},
    ]
    file = write(Path("scene.yaml"), scene(*checks, id="x\x01y"))
    cli("run", file, "--duration", 1, "--out", "out")
    assert ElementTree.parse("out/junit.xml").getroot().get("failures") == "0"
    result = cli("run", file, "--duration", 3, "--out", "out", "--replace", status=1)
    assert "FAILED ego: contacts at most 0 (contacts is 1)" in result.stderr
    summary = json.loads(Path("out/summary.json").read_text())
    assert [(c["agent"], c["other"], c["kind"]) for c in summary["contacts"]] == [
        ("ego", "wall", "obstacle")
    ]
    assert [verdict["passed"] for verdict in summary["expect"]] == [True, False, True]
    cases = ElementTree.parse("out/junit.xml").findall("testsuite/testcase")
    assert [(case.get("name"), case.find("failure") is not None) for case in cases] == [
        ('<a> & "b"', False),
        ("contacts at most 0", True),
        ("contacts at most 0", False),
    ]
    cli("run", "two_vehicle_race", "--duration", 0.1, "--out", "out", "--replace")
    assert not Path("out/junit.xml").exists()
