"""The poses from which the view places wheels and lidar points."""

import numpy as np
import pytest
from builders import run_for, simulate
from pytest import approx
from transforms3d.euler import mat2euler

from vdsim_ros import Command

pytest.importorskip("rclpy", reason="this installation has no ROS")

from vdsim_ros.view.fleet import road_attitudes


def test_a_planar_car_on_a_slope_has_its_base_in_the_road_however_its_body_leans():
    sim = simulate(12, grade=0.1, bank=-0.15)
    run_for(sim, 2, Command(steer=0.1, throttle=0.3))
    state, base = sim.state(0), mat2euler(sim.bodies["base_rot_w"][0])
    assert abs(state.roll - base[0]) > 0.01
    found = road_attitudes(sim.world.surface, np.array([(state.x, state.y)]), np.array([state.yaw]))
    assert np.ravel(found) == approx(base[:2], abs=1e-4)
