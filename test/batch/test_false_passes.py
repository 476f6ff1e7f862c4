"""A maneuver's metrics, for cars that do something else than the maneuver."""

import numpy as np
from campaigns import jobs_of, single
from pytest import approx

from vdsim_ros.batch.analysis.metrics import BUILT_IN
from vdsim_ros.batch.analysis.trace import COLUMNS, Trace

TIMES = np.arange(1, 2001) * 0.005


def metric(name, base, **columns):
    rows = np.zeros((len(TIMES), len(COLUMNS)))
    for column, values in {"t": TIMES, **columns}.items():
        rows[:, COLUMNS.index(column)] = values
    return BUILT_IN[name](Trace(rows, jobs_of(single(base))[0].scene, {}))


def test_a_car_that_goes_round_the_cones_has_not_passed_them():
    assert metric("course_passed", "double_lane_change", x=12 * TIMES, y=12 * TIMES, yaw=0.79) == 0


def test_a_car_that_spins_has_not_stopped_until_it_is_at_rest():
    speed = np.maximum(25 - 5 * TIMES, 0)
    x, spin = (25**2 - speed**2) / 10, {"vx": speed * np.cos(TIMES), "vy": -speed * np.sin(TIMES)}
    assert metric("stop_distance", {"maneuver": "brake"}, x=x, **spin) == approx(62.5, abs=0.05)
