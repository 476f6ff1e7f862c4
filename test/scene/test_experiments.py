"""A car keeps its tire unless another is named."""

import pytest
from campaigns import resolved, sweep

from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.loader import load_scene

SHIPPED = sorted(file.stem for file in (config_dir() / "experiments").glob("*.yaml"))


def tires(scene):
    return scene.agents[0].model.tires


def of(blueprint, **parts):
    vehicle = {"blueprint": blueprint, "parts": parts}
    return tires(load_scene({"agents": [{"id": 0, "vehicle": vehicle}]}))


@pytest.mark.parametrize(
    "keys",
    [
        {"vehicle": "race_car", "maneuver": "brake"},
        {"vehicle": "race_car", "controls": [{"t": 0}]},
        {"vehicles": [{"vehicle": "race_car"}]},
    ],
)
def test_an_experiment_a_table_and_a_world_keep_it(keys):
    assert tires(load_scene(keys)) == of("race_car") != of("race_car", tire="low_mu")
    assert tires(load_scene(keys | {"tire": "low_mu"})) == of("race_car", tire="low_mu")


@pytest.mark.parametrize("base", [*SHIPPED, {"duration": 1}])
def test_a_sweep_of_vehicles_gives_each_its_own(base):
    runs = resolved(sweep(base, {"vehicle": ["sedan", "race_car"]}))
    assert [tires(run.scene) for run in runs] == [of("sedan"), of("race_car")]
