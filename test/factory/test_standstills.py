"""What the report says of a line that stands for good, and of one that has not finished."""

import re

import pytest
from factories import belt, cell, delivered, events, ferry, pallet, pen, running, step_until
from pytest import approx
from worlds import box

from validation.layouts import robot
from vdsim_ros import Simulation
from vdsim_ros.factory.report import report_html, summary_of


def verdict(sim):
    """The outcome, and the class of the report's headline."""
    style = re.search(
        r"<p(?: class=(\w+))?>\d+ of \d+ orders", report_html(sim.system("factory").production)
    )[1]
    return summary_of(sim.system("factory").production)["outcome"], style


def blocked(sim):
    return {who: a.reason for who, a in sim.factory.activities.items() if a.state == "blocked"}


def test_a_full_table_that_nobody_empties_blocks_the_orders_behind_it():
    sim = running(cell(count=5), 35)
    assert blocked(sim) == {"arm": "table is full, and has no dwell to empty it"}
    assert [(e.who, e.order) for e in events(sim, "blocked")] == [("arm", "order-003")]
    summary = summary_of(sim.system("factory").production)
    assert (summary["orders_open"], summary["oldest_open_age"]) == (3, approx(35))
    assert all("table is full" in order["blocked_by"] for order in summary["open_orders"])
    assert verdict(sim) == ("blocked", "bad")


@pytest.mark.parametrize(
    ("more", "passes"),
    [
        ([], False),
        ([{"metric": "delivered", "min": 1}], True),
        ([{"metric": "blocked", "min": 1}], True),
    ],
)
def test_a_line_that_stands_fails_a_run_that_expects_nothing_of_its_progress(more, passes):
    keys = cell(count=2, buffers=[{"id": "table", "pos": [2.85, -0.55]}])
    sim = running(keys | {"expect": [{"metric": "cargo_lost", "max": 0}, *more]}, 20)
    failures = [] if passes else ["arm is blocked: table is full, and has no dwell to empty it"]
    assert [v.found for v in sim.verdicts() if not v.passed] == failures


def test_a_long_wait_that_will_end_is_unfinished_and_only_the_last_delivery_is_green():
    sim = running(cell(count=2, buffers=[{"id": "table", "pos": [2.85, -0.55], "dwell": 40}]))
    while len(delivered(sim)) < 2:
        assert verdict(sim) == ("unfinished", None)
        sim.step(100)
    assert (verdict(sim), events(sim, "blocked")) == (("complete", "good"), [])


def test_orders_that_are_not_yet_due_keep_the_report_from_green():
    sim = running(belt(orders=[{"count": 2, "every": 100}], cameras=[]), 6)
    assert (delivered(sim), verdict(sim)) == (["order-001"], ("unfinished", None))
    assert "1 not yet due" in report_html(sim.system("factory").production)


def test_delivered_boxes_that_take_up_in_line_block_the_rest():
    sim = running(cell(count=2, in_line=1), 15)
    assert "in_line" in blocked(sim)["orders"]


def test_a_dead_line_is_found_while_another_runs():
    keys = cell(count=3)
    keys["factory"]["conveyors"] += [{"id": "other", "from": [0, 3], "to": [2, 3]}]
    keys["factory"]["orders"] += [{"id": "b", "from": "other", "to": "other", "count": 30}]
    summary = summary_of(running(keys, 30).system("factory").production)
    assert [o["order"] for o in summary["open_orders"] if o["blocked_by"]] == ["order-003"]


def test_an_arm_that_is_left_under_commands_blocks_its_line_until_it_is_resumed():
    sim = running(cell())
    sim.factory.arm("arm").stop()
    sim.step(800)
    assert verdict(sim) == ("blocked", "bad")
    sim.factory.arm("arm").resume()
    step_until(sim, lambda: delivered(sim), 10)
    assert verdict(sim) == ("complete", "good")


def test_boxes_that_wait_for_each_other_are_a_deadlock():
    """Each belt's end has a box for the other, and both are full."""
    belts = [
        {"id": "east", "from": [-0.4, 0.7], "to": [0.4, 0.7]},
        {"id": "west", "from": [0.4, -0.7], "to": [-0.4, -0.7]},
    ]
    ways = [{"from": "east", "to": "west"}, {"from": "west", "to": "east"}]
    keys = belt(
        orders=[way | {"id": way["to"]} for way in ways],
        cameras=[],
        conveyors=belts,
        arms=[{"id": "arm", "model": "arm.ur10e", "pos": [0, 0, 0.6]}],
        stations=[way | {"arm": "arm"} for way in ways],
    )
    (reason,) = blocked(running(keys, 6)).values()
    assert reason.startswith("deadlock")


def test_a_jam_is_found_on_the_slowest_belt_too():
    slow = [{"id": "belt", "from": [0, 0], "to": [2, 0], "speed": 0.01}]
    beam = box((0.47, 0, 0.8), (0.1, 2, 0.2))
    assert (
        "jammed"
        in blocked(running(belt(conveyors=slow, cameras=[]) | {"obstacles": [beam]}, 12))["belt"]
    )


def test_a_hall_in_which_no_cargo_moves_is_blocked_after_30_s_whatever_else_does():
    """A box that was put between the table's two slots by hand leaves no room for the next."""
    keys = cell(count=2) | {
        "agents": [robot(0, (0, -5), (2, -5), (0, -5)) | {"repeat_goals": True}]
    }
    waving = {"poses": [{"id": "up", "pos": [0.7, 0.3, 0.4]}], "program": ["up", "home"]}
    keys["factory"]["arms"] += [
        {"id": "other", "model": "arm.ur10e", "pos": [0, 5, 0.5], "repeat": True} | waving
    ]
    sim = running(keys)
    arm = sim.factory.arm("arm")
    step_until(sim, lambda: arm.holds)
    pointing_down = arm.forward(frame="world").rpy
    for height in (0.85, 0.765):
        arm.move(pos=(2.85, -0.55, height), rpy=pointing_down, frame="world")
        step_until(sim, lambda: not arm.is_busy)
    arm.play("release", "home")
    step_until(sim, lambda: not arm.is_busy)
    arm.resume()
    step_until(sim, lambda: sim.factory.activities["arm"].reason == "table is full", 10)
    since = sim.time
    step_until(sim, lambda: blocked(sim), 40)
    assert sim.time - since == approx(32, abs=0.5)
    assert blocked(sim)["orders"].startswith("nothing has moved since")
    assert verdict(sim) == ("blocked", "bad")


def test_a_factory_without_robots_is_blocked():
    sim = Simulation.load(ferry())
    sim.step(600)
    assert blocked(sim) == {"loader": "no robot works for the factory"}


def test_a_robot_without_a_route_blocks_the_line_until_the_way_opens():
    keys = ferry((0, -3)) | {"obstacles": [w | {"id": f"w{k}"} for k, w in enumerate(pen(0, -3))]}
    sim = running(keys, 8)
    assert "no route" in blocked(sim)["amr0"]
    assert verdict(sim) == ("blocked", "bad")
    sim.remove_obstacle("w1")
    step_until(sim, lambda: delivered(sim), 60)
    assert verdict(sim) == ("complete", "good")


@pytest.mark.parametrize(
    ("obstacles", "words"), [(pen(0, -5), "no route"), ([pallet(1.2, -5)], "wheels")]
)
def test_a_stuck_robot_with_goals_of_its_own_is_blocked_at_every_moment(obstacles, words):
    sim = running(
        belt(cameras=[]) | {"agents": [robot(0, (0, -5), (5, -5))], "obstacles": obstacles}, 6
    )
    assert delivered(sim)
    # A stalled one tries again within this time.
    for _ in range(70):
        sim.step(50)
        assert words in blocked(sim)[sim.agents[0]]
    assert verdict(sim) == ("blocked", "bad")
