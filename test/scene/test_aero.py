"""Where a wing's `x` is measured from."""

import pytest
from builders import one_car
from pytest import approx

from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.vdsim.aero import air_loads


@pytest.mark.parametrize(
    ("car", "aero", "ahead_of_cg"),
    [
        ({}, {}, 0.5),
        ({}, {"x_from": "front_axle"}, 1.7),
        ({"tire_yaml": "parts/tire/low_mu.yaml"}, {}, 1.7),
        ({"tire_yaml": "parts/tire/low_mu.yaml"}, {"x_from": "cg"}, 0.5),
    ],
)
def test_a_vdsim_vehicle_has_it_from_the_front_axle(car, aero, ahead_of_cg):
    car = car | {"cg_to_front": 1.2, "aero": aero | {"elements": [{"ClA": 1, "x": 0.5, "z": 0}]}}
    scene = load_scene(one_car(agent={"vehicle": {"blueprint": car}}))
    loads = air_loads(scene.agents[0].model.params)
    assert loads.pitch / loads.downforce == approx(ahead_of_cg)
    assert load_scene(scene_to_dict(scene)) == scene
