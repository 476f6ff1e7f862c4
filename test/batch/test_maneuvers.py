from dataclasses import replace
from math import pi
from pathlib import Path

import numpy as np
import pytest
from builders import G, one_car, write
from campaigns import jobs_of, outcome_of, sweep, traced
from pytest import approx
from worlds import box

from validation.handling import bicycle_understeer
from vdsim_ros.batch.analysis.metrics import BUILT_IN
from vdsim_ros.batch.analysis.trace import COLUMNS, Trace
from vdsim_ros.batch.execution.jobs import grouped
from vdsim_ros.batch.execution.stepping import outcomes
from vdsim_ros.scene.driving.lane_change import lanes


def written_trace(base="step_steer", **columns):
    """Of 10 s, with columns that are functions of time."""
    times = np.arange(1, 2001) * 0.005
    rows = np.zeros((len(times), len(COLUMNS)))
    for name, values in {"t": lambda t: t, **columns}.items():
        rows[:, COLUMNS.index(name)] = values(times)
    return Trace(rows, jobs_of(sweep(base, {"mu": [1]}))[0].scene, {"lap_time": None})


def test_a_skidpad_lap_is_the_circle_at_its_speed():
    metrics = outcome_of("skidpad", metrics=["lap_time", "cte_max", "dist", "peak_ay"]).metrics
    assert metrics["lap_time"] == approx(2 * pi * 150 / 25, rel=1e-3)
    assert metrics["dist"] == approx(25 * 40, rel=1e-3)
    assert metrics["peak_ay"] == approx(25**2 / 150, rel=0.05)
    assert metrics["cte_max"] < 0.3


@pytest.mark.parametrize(("level", "dt"), [("K", 0.005), ("K", 0.02), ("L1", 0.01), ("L5", 0.005)])
@pytest.mark.parametrize("speed", [2, 14])
def test_the_skidpad_driver_holds_the_circle_calmly_at_any_level(level, dt, speed):
    overrides = {"level": level, "dt": dt, "maneuver.v": speed, "maneuver.radius": 40}
    trace = traced("skidpad", overrides | {"duration": 15, "sim.max_substeps": 20})
    assert trace.cte.max() < 0.4
    assert np.ptp(trace.steer[trace.t > 10]) < 1e-3


def test_the_skidpad_driver_uses_nearly_all_of_the_grip():
    assert traced("skidpad", {"mu": 25**2 / 150 / G / 0.8}).cte.max() < 2


def test_a_car_that_leaves_the_circle_has_no_lap_time_and_says_so():
    outcome = outcome_of("skidpad", {"mu": 0.3}, metrics=["lap_time"])
    assert outcome.metrics["lap_time"] is None
    assert "left the line" in outcome.notes["lap_time"]


def test_the_understeer_gradient_is_that_of_the_linear_bicycle():
    overrides = {"level": "L1", "maneuver.v": 10, "duration": 20}
    agent = traced("skidpad", overrides | {"duration": 0.01}).agent
    car, tire = agent.model.params, agent.model.tires[0]
    expected = G * bicycle_understeer(car, tire)
    found = outcome_of("skidpad", overrides, metrics=["understeer_K"]).metrics["understeer_K"]
    assert found == approx(expected, abs=5e-4)


def test_the_step_response_metrics_of_a_known_signal():
    def rate(t):
        return np.where(t > 2, -0.2 * (1 - np.exp(-(t - 2) / 0.4)), 0.0)

    trace = written_trace(
        r=rate, ay=lambda t: 20 * rate(t), steer_command=lambda t: -0.03 * (t > 2.001)
    )
    assert BUILT_IN["steady_state_yaw_rate"](trace) == approx(-0.2)
    assert BUILT_IN["peak_yaw_rate"](trace) == approx(0.2)
    assert BUILT_IN["yaw_overshoot"](trace) == approx(1)
    assert BUILT_IN["yaw_settling_time"](trace) == approx(0.4 * np.log(20), abs=0.005)
    assert BUILT_IN["steady_state_ay_per_steer"](trace) == approx(4 / 0.03)


def test_without_a_line_a_lap_ends_where_the_car_crosses_its_start():
    circle = {"x": lambda t: 20 * np.sin(t * 0.7), "y": lambda t: 20 - 20 * np.cos(t * 0.7)}
    assert BUILT_IN["lap_time"](written_trace(**circle)) == approx(2 * pi / 0.7, abs=1e-6)


def test_the_friction_margin_is_what_the_largest_acceleration_leaves():
    trace = written_trace(ax=lambda t: 0.3 * t, ay=lambda t: 0.4 * t, mu=lambda t: 0.8 + 0 * t)
    assert BUILT_IN["min_mu_margin"](trace) == approx(1 - 5 / (0.8 * G))


def test_a_sine_with_dwell_rests_at_its_second_peak_and_coasts():
    trace = traced("sine_with_dwell")
    since = trace.t - 0.005 - 2
    phase = np.where(since < 0.75 / 0.7, since, np.maximum(since - 0.5, 0.75 / 0.7)) * 0.7
    expected = 0.05 * np.sin(2 * pi * phase) * ((phase > 0) & (phase < 1))
    assert trace.steer_command == approx(expected, abs=1e-9)
    assert trace.throttle[since > 0.5].max() < 1e-3
    assert abs(BUILT_IN["yaw_ratio_1s"](trace)) < 0.35
    assert BUILT_IN["lateral_displacement"](trace) == approx(np.interp(3.07, trace.t, trace.y))


def test_the_lanes_are_those_of_iso_3888_2():
    first, second, third = lanes(2.0)
    assert [lane.end - lane.start for lane in (first, second, third)] == [12, 11, 12]
    assert (second.start - first.end, third.start - second.end) == (13.5, 12.5)
    assert [lane.left - lane.right for lane in (first, second, third)] == approx([2.45, 3, 3])
    assert (second.right - first.left, third.right) == (approx(1), first.right)


@pytest.mark.parametrize(("speed", "passes"), [(10, True), (13.9, True), (25, False)])
def test_the_cone_verdict_agrees_with_the_worlds_contacts(speed, passes):
    names = ["course_passed", "cones_hit", "contacts"]
    metrics = outcome_of("double_lane_change", {"maneuver.v": speed}, metrics=names).metrics
    assert metrics["course_passed"] == passes
    assert (metrics["cones_hit"] == 0) == (metrics["contacts"] == 0) == passes


def test_a_full_stop_takes_about_the_distance_that_friction_allows():
    metrics = outcome_of("accel_brake", {"mu": 0.6, "duration": 30}).metrics
    grip = 0.6 * traced("accel_brake", {"duration": 0.01}).agent.model.tires[0].traction_mu
    assert 0.9 < metrics["stop_distance"] / (27.78**2 / (2 * grip * G)) < 1.25
    assert metrics["accel_time"] > 27.78 / (grip * G)


def test_an_oval_lap_takes_its_length_over_the_speed():
    trace = traced("oval_lap", {"maneuver.speed_hold": "exact"})
    points = np.array(trace.scene.driving_line.points)
    length = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()
    assert BUILT_IN["lap_time"](trace) == approx(length / 12, rel=0.02)


@pytest.mark.parametrize(("kind", "halfway"), [("zoh", 0.0), ("linear", 0.05)])
def test_a_table_is_held_or_interpolated_and_so_is_its_friction(kind, halfway):
    rows = [{"t": 0.5}, {"t": 1.5, "steer": 0.1}]
    profile = [{"t": 0, "mu": 1}, {"t": 1, "mu": 0.5}]
    table = {"initial_vx": 10, "duration": 2, "dt": 0.01, "interpolation": kind}
    write(Path("table.yaml"), table | {"controls": rows, "mu_profile": profile})
    trace = traced("table.yaml")
    assert trace.steer_command[[0, 100, 199]] == approx([0, halfway, 0.1])
    assert trace.mu[[0, 50, 199]] == approx([1, 0.75, 0.5])


def test_the_throttle_hold_is_vdsims():
    trace = traced({"maneuver": {"type": "constant_speed", "v": 15}}, {"duration": 20})
    assert trace.throttle[-1] == approx((15 - trace.vx[-2]) / 3 + 0.05, abs=1e-4)


@pytest.mark.parametrize("base", ["skidpad", "double_lane_change", "oval_lap"])
def test_a_run_is_the_same_alone_and_in_a_fleet(base):
    grid = {"level": ["K", "L2", "L3"], "mu": [0.5, 1], "vehicle.mass": [1400, 1600]}
    jobs = jobs_of(sweep(base, grid, duration=3, metrics=["cte_rms", "max_Fz", "min_mu_margin"]))
    assert list(grouped(jobs, 32)) == [jobs]
    for job, in_fleet in zip(jobs, outcomes(jobs, lambda _: None), strict=True):
        (alone,) = outcomes([job], lambda _: None)
        assert (alone.csv, alone.metrics) == (in_fleet.csv, in_fleet.metrics)


def test_runs_that_share_a_simulation_keep_their_contacts_with_obstacles():
    posts = [box((x, 0, 0.5), id=f"post{x}") for x in (8, 16, 24)]
    write(Path("posts.yaml"), one_car(obstacles=posts, collisions="report", sim={"t_end": 2}))
    grid = {"agents.0.spawn.vx": [0, 5, 9, 14]}
    jobs = jobs_of(sweep("posts.yaml", grid, metrics=["contacts", "dist"]))
    assert list(grouped(jobs, 32)) == [jobs]
    shared = list(outcomes(jobs, lambda _: None))
    assert [outcome.metrics["contacts"] for outcome in shared] == [0, 1, 2, 3]
    for job, outcome in zip(jobs, shared, strict=True):
        (alone,) = outcomes([job], lambda _: None)
        assert replace(outcome, wall_s=0) == replace(alone, wall_s=0)
    moved = jobs_of(sweep("posts.yaml", {"obstacles.0.pos.1": [0, 9]}, metrics=["contacts"]))
    assert list(grouped(moved, 32)) == [[job] for job in moved]
