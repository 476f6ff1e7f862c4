"""Where a lidar or a camera sits when the scene gives it no position."""

from math import pi

import numpy as np
import pytest
import yaml
from builders import numbered
from pytest import approx
from worlds import box

from vdsim_ros import Simulation
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene

LADEN = {"blueprint": "amr.standard", "payload_kg": 20, "payload": {"size": [1.2, 0.8, 0.5]}}
CARS = [{"blueprint": name} for name in ("sedan", "vehicle.fsk_formula")]
AMRS = [{"blueprint": "amr.small"}, {"blueprint": "amr.heavy"}, LADEN]
CARRIERS = [(vehicle, profile) for vehicle in CARS + AMRS for profile in ("native", "nav2")]
CARRIERS += [(vehicle, "autoware") for vehicle in CARS]
OPTICS = [
    {"id": "plane", "type": "lidar", "params": {"beams": 4}},
    {"id": "rings", "type": "lidar", "params": {"beams": 4, "channels": 3}},
    {"id": "cam", "type": "camera", "params": {"width": 9, "height": 9}},
]


def scene_of(vehicle, profile, sensors, **top):
    return numbered({"vehicle": vehicle | {"sensors": sensors}, "ros": {"profile": profile}}, **top)


@pytest.mark.parametrize(("vehicle", "profile"), CARRIERS)
def test_each_sees_a_wall_and_the_ground_before_it(vehicle, profile):
    wall = box((12.5, 0, 2), (1, 30, 4))
    sim = Simulation.load(scene_of(vehicle, profile, OPTICS, obstacles=[wall]), strict=True)
    assert not any("on the ground" in warning for warning in sim.warnings)
    plane, rings, cam = (sim.bodies["base_pos_w"][0] + s.pos for s in sim.agent(0).sensors)
    assert min(plane[2], rings[2], cam[2]) > 0.09
    assert sim.measure(0, "plane").ranges[2] == approx(12 - plane[0], rel=0.01)
    assert sim.measure(0, "rings").ranges[2] == approx(rings[2] / np.sin(pi / 12), rel=0.02)
    depth = sim.measure(0, "cam").depth
    assert depth[4, 4] == approx(12 - cam[0], rel=0.01)
    assert depth[8, 4] == approx(cam[2] * 4.5 / 4, rel=0.03)


def test_a_cars_planar_lidar_sees_the_lowest_car():
    other = {"spawn": {"x": 10}, "vehicle": CARS[1]}
    sim = Simulation.load(numbered({"vehicle": {"sensors": OPTICS}}, other))
    assert 7 < sim.measure(0, "plane").ranges[2] < 10


@pytest.mark.parametrize(
    ("yaw", "side"), [(0, (0.45, 0)), (90, (0, 0.3)), (180, (-0.45, 0)), (-45, (0.3, -0.3))]
)
def test_an_amrs_camera_is_under_its_cargo_in_the_side_that_it_looks_out_of(yaw, side):
    [camera] = load_scene(scene_of(LADEN, "native", [OPTICS[2] | {"yaw": yaw}])).agents[0].sensors
    assert camera.pos == approx((*side, 0.255))


@pytest.mark.parametrize("profile", ["native", "nav2", "autoware"])
@pytest.mark.parametrize(
    ("turn", "rpy"), [({"yaw": 90}, (0, 0, pi / 2)), ({"mount": {"rpy": [0, 0.3, 0]}}, (0, 0.3, 0))]
)
def test_an_orientation_alone_leaves_the_position_as_it_would_be(profile, turn, rpy):
    plain = load_scene(scene_of(CARS[0], profile, OPTICS))
    turned = load_scene(scene_of(CARS[0], profile, [sensor | turn for sensor in OPTICS]))
    again = load_scene(yaml.safe_load(scene_to_yaml(turned)))
    for before, after in zip(plain.agents[0].sensors, turned.agents[0].sensors, strict=True):
        assert (after.pos, after.rpy) == (before.pos, rpy)
    assert again.agents[0].sensors == turned.agents[0].sensors
