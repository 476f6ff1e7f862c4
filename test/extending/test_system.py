"""A system from outside the package."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from bags import decoded
from builders import cli, numbered, one_car, write
from campaigns import batch, summary, sweep
from plugins import install, run_python
from pytest import approx

MASS_KG = 1500


@pytest.fixture(autouse=True)
def plug_in(monkeypatch):
    install(monkeypatch, Path(__file__).with_name("wind_system.py"), systems={"wind": "Wind"})


def on_ice(**wind):
    return one_car(overrides={"mass": MASS_KG}, mu=0, sim={"t_end": 0.5}, wind=wind)


def test_it_acts_in_a_run_and_shows_in_its_bag_and_its_results():
    write(Path("scene.yaml"), on_ice(speed=10, gusts=2))
    cli("run", "scene.yaml", "--out", "out", "--bag")
    results, bag = json.loads(Path("out/summary.json").read_text()), decoded("out/bag")
    speeds = [message.data for message in bag["/wind"]]
    impulse = sum(0.6 * 4 * speed**2 * 0.005 for speed in speeds[1:])
    assert (len(speeds), results["wind"]) == (101, {"last_speed": speeds[-1]})
    assert results["agents"]["agent0"]["wind_impulse"] == approx(impulse)
    assert bag["/agent0/state"][-1].vy == approx(impulse / MASS_KG, rel=1e-3)
    assert [(v["agent"], v["passed"]) for v in results["expect"]] == [("wind", True)]
    resolved = yaml.safe_load(bag["/vdsim/scene"][0].data)
    assert resolved["wind"] == {"speed": 10, "gusts": 2, "drag_area": 4}


def test_it_follows_spawns_snapshots_and_resets():
    run_python(f"""
        import pickle
        from vdsim_ros import Simulation

        def outcome(sim):
            sim.step(20)
            return sim.state_hash(), [sim.metrics(name) for name in sim.agents]

        sim, twin = (Simulation.load({on_ice(gusts=3)!r}) for _ in range(2))
        first = outcome(sim)
        sim.add_agent(name="late", spawn={{"x": 20}})
        saved, expected = sim.snapshot(), outcome(sim)
        assert 0 < sim.metrics("late")["wind_impulse"] < sim.metrics(0)["wind_impulse"]
        sim.remove_agent("late")
        assert sim.metrics(sim.add_agent(name="next"))["wind_impulse"] == 0
        sim.restore(saved)
        twin.restore(pickle.loads(pickle.dumps(saved)))
        assert outcome(sim) == outcome(twin) == expected
        sim.reset()
        assert outcome(sim) == first
    """)


def test_its_keys_are_checked_and_are_in_the_schema():
    write(Path("gusts.yaml"), on_ice(gusts=-1))
    assert (
        "wind.gusts: expected a number of at least 0"
        in cli("run", "gusts.yaml", "--out", "out", status=2).stderr
    )
    write(Path("taken.yaml"), numbered({"ros": {"topics": {"odom": "/wind"}}}, wind={}))
    result = cli("check", "taken.yaml", status=2)
    assert "already belongs to the wind" in result.stdout + result.stderr
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    assert validator.is_valid(on_ice(speed=3))
    assert not validator.is_valid(on_ice(sped=3))


def test_a_campaign_varies_it():
    write(Path("scene.yaml"), on_ice())
    batch(sweep("scene.yaml", {"wind.speed": [5, 10]}, metrics=["dist"]))
    forces = [0.6 * 4 * speed**2 for speed in (5, 10)]
    expected = [force / MASS_KG * 0.5**2 / 2 for force in forces]
    assert [float(row["dist"]) for row in summary()] == approx(expected, rel=1e-3)
