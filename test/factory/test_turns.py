"""No belt starves another, and no stuck robot keeps a job."""

import pytest
from factories import belt, cell, delivered, events, ferry, pallet, pen, running, step_until

TWO_BELTS = [{"id": "a", "from": [0, 0], "to": [1.5, 0]}, {"id": "b", "from": [0, 2], "to": [1, 2]}]


def entered(sim):
    return [event.order for event in events(sim, "entered")]


def orders(name, to=None, **keys):
    return {"id": name, "from": name, "to": to or name, **keys}


def test_at_in_line_the_oldest_order_of_any_belt_enters_first():
    both = [orders("a", count=5, every=1), orders("b", count=2, every=1, start=1.5)]
    sim = running(belt(orders=both, conveyors=TWO_BELTS, cameras=[], in_line=1), 25)
    assert entered(sim) == ["a-001", "a-002", "b-001", "a-003", "b-002", "a-004", "a-005"]


def test_belts_take_turns_with_orders_that_are_due_together():
    both = [orders("a", count=3), orders("b", count=2)]
    sim = running(belt(orders=both, conveyors=TWO_BELTS, cameras=[], in_line=1), 16)
    assert entered(sim) == ["a-001", "b-001", "a-002", "b-002", "a-003"]


@pytest.mark.parametrize(("busy", "other"), ["ab", "ba"])
def test_a_belt_takes_its_own_orders_and_those_of_the_belt_before_by_age(busy, other):
    belts = [TWO_BELTS[0] | {"next": "b"}, {"id": "b", "from": [1.5, 0], "to": [3, 0]}]
    both = [orders(busy, "b", count=16, every=0.5), orders(other, "b", start=1.7)]
    sim = running(belt(orders=both, conveyors=belts, cameras=[]))
    step_until(sim, lambda: len(delivered(sim)) == 17, 60)
    # Four are older, and two more may be past the joint before it gets there.
    assert delivered(sim).index(other) <= 6
    assert events(sim, "blocked") == events(sim, "lost") == []


def test_two_belts_that_merge_take_turns():
    belts = [
        {"id": "a", "from": [0, 0], "to": [2, 0], "next": "c"},
        {"id": "b", "from": [0.3, 1.05], "to": [2, 0], "next": "c"},
        {"id": "c", "from": [2, 0], "to": [3.5, 0]},
    ]
    both = [orders(name, "c", count=3) for name in "ab"]
    sim = running(belt(orders=both, conveyors=belts, cameras=[]))
    step_until(sim, lambda: len(delivered(sim)) == 6, 40)
    assert [order[0] for order in delivered(sim)] == list("ababab")


def test_an_arm_gets_its_turn_at_a_belt_that_has_orders_of_its_own():
    keys = cell("arm.ur10e", buffers=[], stations=[{"arm": "arm", "from": "belt", "to": "out"}])
    keys["factory"]["conveyors"] += [{"id": "out", "from": [2.85, -0.3], "to": [2.85, -2]}]
    keys["factory"]["orders"] = [orders("belt", "out"), orders("out", count=30, start=1)]
    sim = running(keys, 16)
    assert "belt" in delivered(sim)


def test_two_arms_share_a_table_by_the_age_of_their_orders():
    keys = belt(
        orders=[orders("a", "table", count=3, every=1), orders("b", "table", start=0.5)],
        cameras=[],
        conveyors=[
            {"id": "a", "from": [-2.5, 0.7], "to": [-1.2, 0.7]},
            {"id": "b", "from": [2.5, -0.7], "to": [1.2, -0.7]},
        ],
        buffers=[{"id": "table", "pos": [0, 0], "dwell": 3}],
        arms=[
            {"id": "left", "model": "arm.ur10e", "pos": [-0.9, 0, 0.6], "yaw": 1.57},
            {"id": "right", "model": "arm.ur10e", "pos": [0.9, 0, 0.6], "yaw": -1.57},
        ],
        stations=[
            {"arm": "left", "from": "a", "to": "table"},
            {"arm": "right", "from": "b", "to": "table"},
        ],
    )
    sim = running(keys)
    step_until(sim, lambda: len(delivered(sim)) == 2, 40)
    assert delivered(sim) == ["a-001", "b"]


def with_second_line(keys):
    """From the belt `in2` to `table2`, 6 m to the south, with one order that is the youngest."""
    factory = keys["factory"] | {"in_line": 8}
    for name in ("conveyors", "buffers", "arms", "docks"):
        for part in list(factory[name]):
            moved = {
                k: [v[0], v[1] - 6, *v[2:]] for k, v in part.items() if k in ("from", "to", "pos")
            }
            factory[name].append(part | moved | {"id": part["id"] + "2"})
    factory["stations"] += [{k: v + "2" for k, v in s.items()} for s in factory["stations"]]
    factory["orders"] += [orders("in2", "table2", start=2)]
    return keys | {"factory": factory}


@pytest.mark.parametrize("stopped", ["loader", "unloader"])
def test_a_line_that_stands_leaves_the_robot_to_the_other(stopped):
    sim = running(with_second_line(ferry((2, -2), count=2)))
    sim.factory.arm(stopped).stop()
    step_until(sim, lambda: delivered(sim), 50)
    assert delivered(sim) == ["in2"]


def test_a_robot_that_cannot_reach_one_dock_serves_the_other():
    sim = running(with_second_line(ferry((2, -2))))
    sim.add_obstacle(id="crate", shape="box", size=[0.4, 0.4, 0.4], pos=[0, 0, 0.2])
    step_until(sim, lambda: delivered(sim), 60)
    assert (delivered(sim), sim.factory.counts()["blocked"]) == (["in2"], 1)


@pytest.mark.parametrize(
    "obstacles", [[pallet(0, -1.9)], pen(0, -3), []], ids=["stalled", "no route", "blind"]
)
def test_a_stuck_robot_loses_its_job_and_does_not_take_the_next(obstacles):
    sim = running(ferry((0, -3, 1.57), (6, -2, 3.14), count=2) | {"obstacles": obstacles})
    sim.switch_sensor("amr0", "lidar", enabled=bool(obstacles))
    step_until(sim, lambda: len(delivered(sim)) == 2, 100)
    assert {event.who for event in events(sim, "docked")} == {"amr1"}


def test_a_loaded_robot_that_is_stuck_leaves_the_dock_to_the_next():
    sim = running(ferry((-1, -1.5), (-3, -1.5), count=2))
    step_until(sim, lambda: events(sim, "departed"))
    stuck = events(sim, "departed")[0].who
    step_until(sim, lambda: sim.state(stuck).x > 1.8)
    sim.switch_sensor(stuck, "lidar", enabled=False)
    step_until(sim, lambda: delivered(sim), 60)
    assert delivered(sim) == ["order-002"]
