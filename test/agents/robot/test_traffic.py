"""Several robots. Contacts are MuJoCo's, from each of its steps."""

from math import hypot, pi

import pytest
from builders import run_for

from validation.layouts import block, floor_scene, hall, random_layout, robot, run_to_goals
from vdsim_ros import Simulation, TwistCommand

AISLE = [*hall(18, 8), block(5, 0, 13, 3.25), block(5, 4.75, 13, 8)]
CROSSING = [
    *hall(16, 16),
    *(block(x, y, x + 3.25, y + 3.25) for x in (4, 8.75) for y in (4, 8.75)),
    *(block(x, y, x + 4.2, y + 4.2) for x in (0, 11.8) for y in (0, 11.8)),
]
FOUR_WAYS = [
    robot(0, (2, 8), (14, 8)),
    robot(1, (14, 8, pi), (2, 8)),
    robot(2, (8, 2, pi / 2), (8, 14)),
    robot(3, (8, 14, -pi / 2), (8, 2)),
]
CONFLICTS = {
    "head-on inside the aisle": floor_scene(
        AISLE, robot(0, (7, 4), (16, 4)), robot(1, (11, 4, pi), (2, 4))
    ),
    "four one-lane aisles": floor_scene(CROSSING, *FOUR_WAYS),
    "four ways in the open": floor_scene([], *FOUR_WAYS),
    "swapped goals": floor_scene(
        hall(8, 5), robot(0, (2, 2.5), (6, 2.5)), robot(1, (6, 2.5, pi), (2, 2.5))
    ),
    "an idle robot in a dead end": floor_scene(
        [*AISLE, block(12.5, 3, 13, 5)], robot(0, (2, 4), (11.5, 4)), robot(1, (11.5, 4, pi))
    ),
    **{
        f"parked {pitch} m apart": floor_scene(
            [], *(robot(k, (6, k * pitch), (1, 2 * k)) for k in range(4))
        )
        for pitch in (0.7, 1.0)
    },
    "nose to nose": floor_scene([], robot(0, (0, 0), (-4, 0)), robot(1, (0.95, 0, pi), (5, 0))),
    "heavy beside an idle one": floor_scene(
        [], robot(0, (0, 0), (-4, 0), kind="heavy"), robot(1, (0, 0.68), kind="small")
    ),
    "a long way round one that is parked in a door": floor_scene(
        [*hall(10, 30), block(4.8, 0, 5.2, 2.25), block(4.8, 3.75, 5.2, 27)],
        robot(0, (2, 3), (8, 3)),
        robot(1, (5, 3)) | {"control": "external", "goals": None},
    ),
    **{f"random layout {seed}": random_layout(seed) for seed in (1, 3, 11)},
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_every_goal_is_reached_without_a_contact(name):
    sim = Simulation.load(CONFLICTS[name])
    assert run_to_goals(sim, 200)
    assert sim.contacts == []


def test_the_first_to_claim_an_aisle_passes_and_the_other_waits_outside():
    sim = Simulation.load(
        floor_scene(AISLE, robot(0, (1, 4), (16, 4)), robot(1, (14, 4, pi), (2, 6)))
    )
    waits = set()
    while sim.state(1).x > 5 and sim.time < 60:
        assert run_for(sim, 0.1).x < 5
        waits.add(sim.status(0)[:3])
    assert ("waiting", "waiting for agent1", "agent1") in waits
    assert run_to_goals(sim, 60)
    assert sim.contacts == []


def test_a_peer_is_the_area_that_it_will_sweep():
    """A robot that backs into the route is waited for while its circle is still well clear."""
    crossing = robot(1, (3, -2.2, pi / 2)) | {"control": "external", "goals": None}
    crossing["spawn"]["vx"] = 1.2
    slowest = []
    for twist in (TwistCommand(0, 0), TwistCommand(1.2, 0)):
        own = robot(0, (1.3, 0), (9, 0))
        own["spawn"]["vx"] = 0.0
        sim = Simulation.load(floor_scene([], own, crossing))
        sim.set_input(1, twist)
        sim.step(55)
        gap = -sim.state(1).y - hypot(0.9, 0.6)
        slowest.append(
            (gap > 0.4, sim.system("robots").navigation.navigators[0].driving.blocker is not None)
        )
        run_for(sim, 15)
        assert (sim.status(0).state, sim.contacts) == ("arrived", [])
    assert slowest == [(True, False), (True, True)]


def test_a_robot_that_has_given_way_goes_back_to_its_place():
    sim = Simulation.load(
        floor_scene(AISLE, robot(0, (1, 4), (16, 1.5)), robot(1, (11, 4), (12, 4)))
    )
    states = {sim.status(1).state for _ in range(120) if run_for(sim, 0.5)}
    assert {"giving_way", "returning"} <= states
    assert sim.state(1)[:2] == pytest.approx((12, 4), abs=0.05)
    assert [sim.status(k).goals_reached for k in range(2)] == [1, 1]


def test_a_deadlock_that_cannot_be_resolved_is_reported(caplog):
    tube = floor_scene(
        hall(8, 1.5), robot(0, (1, 0.75), (7, 0.75)), robot(1, (7, 0.75, pi), (1, 0.75))
    )
    sim = Simulation.load(tube)
    assert not run_to_goals(sim, 70)
    assert [sim.status(k).state for k in range(2)] == ["deadlock"] * 2
    assert "agent1" in sim.status(0).reason
    assert "deadlock" in caplog.text
    assert sim.contacts == []


def test_it_names_a_robot_that_cannot_give_way(caplog):
    sim = Simulation.load(floor_scene(AISLE, robot(0, (2, 4), (16, 4)), robot(1, (9, 4), (2, 4))))
    sim.switch_sensor(1, "lidar", enabled=False)
    run_for(sim, 15)
    assert sim.status(0).reason == "waiting for agent1, which cannot give way"
    assert "which cannot give way" in caplog.text


def test_the_warehouse_drives_unprompted():
    sim = Simulation.load("warehouse", strict=True)
    run_for(sim, 90)
    assert min(sim.metrics(name)["goals_reached"] for name in sim.agents) >= 2
    assert (sim.warnings, sim.contacts) == ([], [])
