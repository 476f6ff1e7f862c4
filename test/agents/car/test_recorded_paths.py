"""Paths as a receiver records them, and the meaning of their speeds."""

from itertools import pairwise
from math import cos, dist, pi, sin
from pathlib import Path

import numpy as np
import pytest
from builders import one_car, run_for, simulate, write
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from vdsim_ros import SceneError
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene

UTM = (691_000.0, 5_334_000.0)


def recording(stands_at, origin=(0, 0), jitter=0.03, seed=0):
    """x, y and speed at 10 Hz, along 100 m of the x axis. It stands for a minute on the way."""
    dice, rows, x = np.random.default_rng(seed), [], 0.0
    while x < stands_at - 0.005:
        rows.append((x, 0, speed := min(6, (2 * (stands_at - x)) ** 0.5)))
        x += speed / 10
    rows += list(dice.normal((stands_at, 0, 0), (jitter, jitter, 0.02), (600, 3)))
    x = stands_at + 0.005
    while x < 100:
        rows.append((x, 0, speed := min(6, (2 * (x - stands_at)) ** 0.5)))
        x += speed / 10
    return np.add(rows, (*origin, 0))


def driver(points, spawn=None, closed=False, **path):
    path = {"points": points, "closed": closed, **path}
    return {"control": "internal", "path": path, "spawn": spawn or {}}


def route_of(points, **keys):
    return load_scene(one_car(agent=driver(points, **keys))).agents[0].route


def drive(sim, seconds):
    return np.array([(s.x, s.y, s.vx) for s in (run_for(sim, 0.05) for _ in range(20 * seconds))]).T


@pytest.mark.parametrize("origin", [(0, 0), UTM])
@pytest.mark.parametrize("stands_at", [0, 50, 100])
@pytest.mark.parametrize("columns", [2, 3])
def test_a_standstill_does_not_make_the_car_swerve(stands_at, origin, columns):
    np.savetxt("log.csv", recording(stands_at, origin)[:, :columns], "%.3f", ",")
    spawn = {"x": origin[0], "y": origin[1], "vx": 6 * (columns == 2)}
    sim = simulate(agent={"control": "internal", "path": "log.csv", "spawn": spawn})
    x, y, vx = drive(sim, 40)
    assert np.abs(y - origin[1]).max() < 0.3
    assert x[-1] - origin[0] == approx(100, abs=0.8)
    assert sim.scene.warnings == ()
    assert sim.metrics(0)["laps"] == 1
    on_the_way = (x - origin[0] > 2) & (x - origin[0] < 98)
    slow_at = x[on_the_way & (vx < 1)] - origin[0]
    assert slow_at == approx(50, abs=1.2) if (stands_at, columns) == (50, 3) else not len(slow_at)


@pytest.mark.parametrize("seed", range(3))
def test_nor_does_the_wider_jitter_of_a_plain_receiver(seed):
    points = recording(50, jitter=0.4, seed=seed)[:, :2]
    sim = simulate(agent=driver(points, {"vx": 6}), level="K")
    assert np.abs(drive(sim, 20)[1]).max() < 0.3
    assert sim.metrics(0)["laps"] == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_ends_of_a_dense_and_noisy_recording_point_along_it(seed):
    """The driver aims beyond the last step, and a maneuver starts along the first."""
    line = np.linspace((0, 0), (40, 0), 400)
    points = np.array(route_of(np.random.default_rng(seed).normal(line, 0.03)).points)
    for dx, dy, _ in np.diff(points, axis=0)[[0, -1]]:
        assert abs(dy) < 0.12 * dx


def test_a_maneuver_starts_along_the_path_and_not_along_its_jitter():
    scene = one_car(agent={"path": {"points": recording(0), "closed": False}}, maneuver="path")
    assert load_scene(scene).agents[0].spawn.yaw == approx(0, abs=0.1)


@given(st.integers(0, 99), st.sampled_from([0, 30, 100]), st.floats(0.001, 0.08), st.booleans())
def test_jitter_adds_no_length_and_a_stored_run_keeps_its_path(seed, at, jitter, has_speeds):
    points = recording(at, jitter=jitter, seed=seed)[:, : 2 + has_speeds]
    scene = load_scene(one_car(agent=driver(points)))
    route = scene.agents[0].route
    assert sum(dist(a[:2], b[:2]) for a, b in pairwise(route.points)) == approx(100, abs=1)
    assert len(route.stops) == has_speeds
    assert load_scene(scene_to_dict(scene)) == scene


@pytest.mark.parametrize("radius", [0.3, 5, 200])
def test_a_clean_path_keeps_every_point(radius):
    angles = np.linspace(0, 2 * pi, 1000, endpoint=False)
    circle = [(radius * cos(a), radius * sin(a), 0.3) for a in angles]
    assert route_of(circle, closed=True).points == tuple(circle)


def test_a_zero_is_a_stop_whatever_the_agents_own_speed():
    points = [[0, 0, 8], [60, 0, 0], [70, 0, 4], [200, 0, 4]]
    x, _, vx = drive(simulate(agent=driver(points, {"vx": 8})), 25)
    assert (x[vx.argmin()], vx.min()) == (approx(60, abs=0.5), approx(0, abs=0.05))
    assert vx[-1] == approx(4, abs=0.01)


def test_a_loop_stops_at_its_zero_in_every_lap():
    angles = np.linspace(0, 2 * pi, 41)
    points = [[20 * sin(a), 20 - 20 * cos(a), 8 * (0 < k < 40)] for k, a in enumerate(angles)]
    sim = simulate(agent=driver(points, closed=True))
    x, y, vx = drive(sim, 50)
    assert np.hypot(x, y)[vx < 0.2].max() < 0.8
    assert (np.diff(1 * (vx < 0.2)) == 1).sum() == sim.metrics(0)["laps"] == 2


@pytest.mark.parametrize(("last", "warns"), [(0, False), (8, True)])
def test_a_stretch_of_zeros_is_never_driven(last, warns):
    sim = simulate(agent=driver([[0, 0, 8], [40, 0, 0], [60, 0, 0], [90, 0, last]], {"vx": 8}))
    assert run_for(sim, 20).x == approx(40, abs=0.5)
    assert any("stops there for good" in warning for warning in sim.warnings) == warns


def test_a_column_of_zeros_gives_no_speeds_and_says_so():
    sim = simulate(agent=driver([[0, 0, 0], [200, 0, 0]], {"vx": 7}))
    assert "every vx is 0, so the car drives at the spawn's 7 m/s" in sim.warnings[0]
    assert run_for(sim, 5).vx == approx(7, abs=0.01)


def test_a_negative_speed_is_refused_where_a_driver_would_aim_at_it():
    agent = driver([[0, 0, 5], [50, 0, -3], [200, 0, 5]], {"vx": 5})
    with pytest.raises(SceneError, match=r"driven forwards.* vx of -3 at \(50.00, 0.00\)"):
        load_scene(one_car(agent=agent))
    for other in ({"speed": 4}, {"control": "external"}):
        assert load_scene(one_car(agent=agent | other)).warnings == ()


def test_creeping_backwards_is_no_standstill():
    with pytest.raises(SceneError, match="driven forwards"):
        route_of([[0, 0, -0.1], [5, 0, -0.1], [10, 0, -0.1]])


def test_vdsims_reading_can_be_asked_for():
    route = route_of([[0, 0, 5], [50, 0, -1], [90, 0, 0], [200, 0, 5]], zero_speed="own")
    assert route == route_of([[0, 0, 5], [50, 0], [90, 0], [200, 0, 5]])


@pytest.mark.parametrize("speeds", [(None, None, None), (5.0, None, 5.0)])
def test_a_run_stored_with_zeros_for_absent_speeds_means_the_same(speeds):
    points = [{"x": 50.0 * k, "y": 0.0, "vx": vx} for k, vx in enumerate(speeds)]
    scene = load_scene(one_car(agent=driver(points, {"vx": 7})))
    stored = scene_to_dict(scene)
    triples = [[point["x"], 0.0, point["vx"] or 0.0] for point in points]
    stored["agents"][0]["path"] = {"points": triples, "closed": False}
    again = load_scene(write(Path("run.yaml"), stored))
    assert (again.agents[0].route, again.warnings) == (scene.agents[0].route, ())
