"""Which laps count. The car follows a path of its own, and is judged against another line."""

from math import atan2, pi

import numpy as np
import pytest
from builders import one_car, run_for, sample, simulate
from campaigns import outcome_of
from pytest import approx

from vdsim_ros import Command, Simulation
from vdsim_ros.agents.tracking import follow_routes
from vdsim_ros.core.bodies import BODY
from vdsim_ros.scene.loader import load_scene

SPEED, DT = 20.0, 0.005
TURN = np.linspace(0, 2 * pi, 361)


def around(radius, angles=TURN):
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def length(way):
    return np.linalg.norm(np.diff(way, axis=0), axis=1).sum()


def laps(line, *ways, closed=True):
    """The count, the first time and the best, for a body that is carried along these ways."""
    way = np.vstack(ways)
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(way, axis=0), axis=1)))
    places = (np.interp(np.arange(0, along[-1], SPEED * DT), along, axis) for axis in way.T)
    sim = Simulation(load_scene(one_car(map={"driving_line": {"points": line, "closed": closed}})))
    routes, bodies = sim.system("routes"), np.zeros(1, BODY)
    bodies["base_rot_w"][0, :2, 0] = (way[1] - way[0]) / along[1]
    for step, (bodies["x"], bodies["y"]) in enumerate(zip(*places, strict=True)):
        follow_routes(routes.tracks, routes.segments.table, bodies, step * DT, DT)
    return tuple(routes.tracks[0][["laps", "first_lap", "best_lap"]])


def bulge(metres, at):
    return 50 + metres * np.exp(-(((TURN - at + pi) % (2 * pi) - pi) ** 2) / 0.1)


CIRCLE = around(50)
EIGHT = np.column_stack([100 * np.cos(TURN), 45 * np.sin(2 * TURN)])
# Two straights of 200 m that lie 16 m apart.
HAIRPIN = np.vstack([[(100, -8)], around(8, TURN[:181] - pi / 2) + (200, 0)])  # noqa: RUF005
HAIRPIN = np.vstack([HAIRPIN, around(8, TURN[:181] + pi / 2), [(100, -8)]])


@pytest.mark.parametrize(
    ("line", "way"),
    [
        (CIRCLE, around(50 + 6 * np.sin(3 * TURN))),
        (CIRCLE, around(58)),
        (CIRCLE, around(45)),
        (CIRCLE, around(bulge(40, pi))),
        (EIGHT, EIGHT),
        (EIGHT, np.add(EIGHT, (0, 8))),
        (HAIRPIN, np.vstack([[(100, -8), (110, -8), (125, 3), (170, 3), (185, -8)], HAIRPIN[1:]])),
        (np.array([(0, 0), (90, 0), (90, 90), (0, 90)]),
         np.array([(45, 0), (78, 0), (90, 12), (90, 90), (0, 90), (0, 0), (45, 0)])),
    ],
)  # fmt: skip
def test_an_honest_lap_takes_its_own_length_over_the_speed(line, way):
    expected = approx(length(way) / SPEED, rel=1e-3)
    assert laps(line, way, way, way[: len(way) // 2]) == (2, expected, expected)


@pytest.mark.parametrize("wide", [around(bulge(30, 0)), around(50 + 15 * (np.cos(TURN) > -0.5))])
def test_an_excursion_may_pass_the_starting_point(wide):
    """The longer one takes a third of each lap."""
    assert laps(CIRCLE, CIRCLE[:180], wide[180:], wide[:180], CIRCLE[180:], CIRCLE[:9])[0] == 2


@pytest.mark.parametrize(
    ("line", "way"),
    [
        (CIRCLE, around(10)),
        (CIRCLE, around(41)),
        (CIRCLE, around(80)),
        (CIRCLE, CIRCLE[::-1]),
        (CIRCLE, CIRCLE[::120]),
        (CIRCLE, np.vstack([CIRCLE[:60], CIRCLE[180:]])),
        (CIRCLE, np.vstack([CIRCLE[:60], CIRCLE[300:]])),
        (EIGHT, np.vstack([EIGHT[:90], EIGHT[270:]])),
        (HAIRPIN, np.vstack([[(100, -8), (170, -8), (170, 8)], HAIRPIN[182:]])),
    ],
)
def test_a_lap_that_cuts_across_or_is_never_near_does_not_count(line, way):
    assert laps(line, way, way, way, way)[0] == 0


@pytest.mark.parametrize("rejoins", [180, 300])
def test_the_lap_after_a_cut_is_timed_afresh(rejoins):
    expected = approx(2 * pi * 50 / SPEED, rel=1e-3)
    assert laps(CIRCLE, CIRCLE[:60], CIRCLE[rejoins:], CIRCLE, CIRCLE[:9]) == (1, *[expected] * 2)


@pytest.mark.parametrize(("radius", "count"), [(43, 1), (90, 0)])
def test_the_inside_of_a_long_circuits_wide_bend_is_no_short_cut(radius, count):
    """The smaller bend passes 14 m inside the line's, and the larger 33 m."""

    def square(r):
        bend = around(r, TURN[:91]) + (1000 - r)
        return np.vstack([[(1000, 500)], bend, [(0, 1000), (0, 0), (1000, 0), (1000, 500)]])

    assert laps(square(10), square(radius), [(1000, 510)])[0] == count


def test_a_race_line_laps_its_tracks_centre_line():
    centre, race = (
        np.loadtxt(sample(f"samples/dynamics/tracks/Spielberg_{name}.csv"), delimiter=",")[:, :2]
        for name in ("track", "raceline")
    )
    assert laps(centre, race, race[:9])[1] == approx(length([*race, race[0]]) / SPEED, rel=1e-3)


@pytest.mark.parametrize(
    ("way", "count"),
    [
        ([(0, 0), (97, 0), (100, 3), (100, 37), (97, 40), (-1, 40)], 1),
        ([(0, 0), (125, 0), (125, 40), (-1, 40)], 1),
        ([(0, 0), (0, 40), (-1, 40)], 0),
        ([(0, 0), (60, 0), (60, 40), (-1, 40)], 0),
        ([(0, -30), (130, -30), (130, 70), (-1, 70)], 0),
    ],
)
def test_an_open_line_has_to_be_driven_to_its_end(way, count):
    line = [(0, 0), (100, 0), (100, 40), (0, 40)]
    assert laps(line, np.array(way, float), closed=False)[0] == count


def test_a_car_that_circles_in_the_infield_fails_its_expectation():
    line = {"driving_line": {"shape": "circle", "R": 50}}
    expect = [{"metric": "lap_time", "max": 60}, {"metric": "laps", "min": 1}]
    agent = {"level": "K", "spawn": {"y": -10, "vx": 10}}
    sim = simulate(agent=agent, map=line, expect=expect)
    run_for(sim, 30, Command(atan2(2.75, 10), throttle=0.1))
    assert sim.metrics(0)["dist"] > 3 * 2 * pi * 10
    assert [verdict.passed for verdict in sim.verdicts()] == [False, False]


def test_a_car_that_is_put_elsewhere_begins_its_lap_anew():
    path = {"shape": {"type": "circle", "R": 30}}
    spawn = {"x": 30, "yaw": pi / 2, "vx": 10}
    sim = simulate(agent={"control": "internal", "path": path, "spawn": spawn}, level="K")
    run_for(sim, 5)
    sim.move_agent(0, x=-30, y=0, yaw=-pi / 2, vx=10)
    run_for(sim, 20)
    assert sim.metrics(0)["lap_time"] == approx(2 * pi * 30 / 10, rel=0.02)


@pytest.mark.parametrize(
    "path",
    [
        {"shape": {"type": "circle", "R": 7}},
        {"points": [[0, 0], [40, 0], [20, 35]]},
        {"points": [[0, 0], [15, 0], [15, 15]], "closed": False},
    ],
)
def test_the_drivers_own_way_round_tight_corners_counts(path):
    sim = simulate(agent={"path": path}, level="K", maneuver={"type": "path", "v": 5})
    run_for(sim, 30)
    assert sim.metrics(0)["laps"] >= 1


def test_a_campaign_judges_laps_alike():
    line = {"driving_line": {"shape": "circle", "R": 20}}

    def lap_time(radius):
        agent = {"spawn": {"x": radius, "yaw": pi / 2}}
        table = {"v": 10, "controls": [{"steer": atan2(2.75, radius), "throttle": 0.05}]}
        scene = one_car(agent=agent, level="K", map=line, maneuver=table, sim={"t_end": 25})
        return outcome_of(scene, metrics=["lap_time"]).metrics["lap_time"]

    assert lap_time(8) is None
    assert lap_time(23.5) == approx(2 * pi * 23.5 / 10, rel=0.1)
