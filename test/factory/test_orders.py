import json
import re
from math import dist
from pathlib import Path

import numpy as np
import pytest
import zxingcpp
from builders import G, cli, write
from campaigns import batch, summary, sweep
from factories import belt, events, running, shipped, step_until
from worlds import box, save_image

from validation.layouts import floor_scene, hall, robot
from vdsim_ros.scene.loader import load_scene


def test_the_shipped_factory_delivers_without_a_contact_and_repeats():
    cli("run", "factory", "--duration=90", "--out=out")
    written = json.loads(Path("out/summary.json").read_text())
    sim = running("factory")
    step_until(
        sim, lambda: sim.factory.activities["amr1"].state == "driving" and events(sim, "departed")
    )
    sim.step(500)
    status, (box, *_) = sim.status("amr1"), sim.factory.cargo
    mass = sim.scene.factory.products[box.product].mass
    assert (box.place, status.payload_kg) == ("amr1", mass)
    assert sum(sim.state("amr1").Fz) == pytest.approx((70 + mass) * G, rel=0.01)
    sim.step(9000 - sim.steps)
    counts = sim.factory.counts()
    assert (written["state_hash"], written["contacts"]) == (sim.state_hash(), [])
    assert written["factory"].items() >= counts.items()
    assert (counts["orders_issued"], counts["contact_checks"]) == (6, 45_000)
    assert counts["delivered"] == len(events(sim, "delivered")) >= 2
    kinds = [e.kind for e in sim.factory.events if e.order == "order-001"]
    journey = "issued entered read picked released departed docked picked released delivered left"
    assert " ".join(kinds) == journey


def test_its_layout_is_as_promised_and_clear():
    scene = load_scene("factory", strict=True)
    assert dist(*(arm.pos for arm in scene.factory.keys.arms)) >= 20
    found = json.loads(cli("clearance", "factory", "--json").stdout)
    assert found["sweeps"] == []
    assert all(goal["reachable"] for goal in found["goals"])
    assert min(goal["narrowest"] or 9 for goal in found["goals"] if goal["goal"][0] > 14) < 2 * 1.08


def test_a_narrower_aisle_stops_the_deliveries_and_the_reason_is_told():
    keys = shipped(robots=1)
    next(o for o in keys["obstacles"] if o["id"] == "rack_north")["pos"][1] -= 0.6
    sim = running(keys)
    step_until(sim, lambda: events(sim, "blocked"), 200)
    assert "no route" in events(sim, "blocked")[0].detail
    # With the whole aisle, the first is delivered before 50 s.
    step_until(sim, lambda: sim.time > 55)
    assert (sim.factory.counts()["delivered"], sim.contacts) == (0, [])


def test_a_robot_that_is_pushed_into_a_wall_is_counted():
    limits = [{"metric": name, "max": 0} for name in ("amr_contacts", "arm_contacts")]
    sim = running(shipped(orders=[]) | {"expect": limits})
    sim.push("amr2", (0, -3000, 0), 1)
    sim.step(150)
    assert sim.factory.counts()["amr_contacts"] == len(sim.contacts) > 0
    assert [verdict.passed for verdict in sim.verdicts()] == [False, True]


def test_the_number_of_robots_can_be_swept():
    write(Path("s.yaml"), shipped(orders=[{"count": 9, "from": "infeed", "to": "outfeed"}]))
    metrics = [
        "orders_issued",
        "entered_line",
        "delivered",
        "contact_checks",
        "amr_contacts",
        "read_failures",
    ]
    batch(sweep("s.yaml", {"factory.robots": [1, 4]}, duration=70, metrics=metrics))
    one, four = summary()
    assert 1 == float(one["delivered"]) < float(four["delivered"])
    assert float(four["contact_checks"]) == 35_000
    assert len(load_scene("out/resolved/s__robots=4.yaml", strict=True).agents) == 4


def loaded(keys):
    sim = running(keys)
    step_until(sim, lambda: events(sim, "released"))
    sim.step(60)
    return sim


def test_a_robot_weighs_the_box_and_not_its_label_and_still_does_when_it_is_added_again():
    products = [
        {"id": name, "color": "red", "mass": mass} for name, mass in (("heavy", 10), ("light", 0.5))
    ]
    codes = {
        name: zxingcpp.create_barcode(name, zxingcpp.QRCode).to_image(scale=8) for name in "ab"
    }
    orders = [
        {"id": name, "products": [product], "from": "infeed", "to": "outfeed"}
        | {"label": str(save_image(f"{name}.png", np.array(codes[other])))}
        for name, product, other in (("a", "heavy", "b"), ("b", "light", "a"))
    ]
    keys = shipped(robots=1, products=products, orders=orders)
    sim = loaded(keys)
    assert (events(sim, "read")[0].order, sim.status("amr1").payload_kg) == ("b", 10)
    x, y, _, _, _, yaw, *_ = sim.state("amr1")
    sim.remove_agent("amr1")
    sim.add_agent(keys["agents"][0] | {"name": "newcomer", "spawn": {"x": x, "y": y, "yaw": yaw}})
    step_until(sim, lambda: sim.state("newcomer").x > x + 1, 20)
    assert (sim.status("newcomer").payload_kg, sim.factory.cargo[0].place) == (10, "newcomer")


def test_a_jammed_belt_says_where_and_runs_again_when_the_way_is_clear():
    sim = running(belt() | {"obstacles": [box((1.2, 0, 0.8), (0.1, 2, 0.2), id="beam")]}, 10)
    # The box's nose is at the beam.
    assert re.fullmatch(
        r"its cargo is jammed at \((0.99|1.00), 0.00\)", sim.factory.activities["belt"].reason
    )
    assert [event.who for event in events(sim, "blocked")] == ["belt"]
    sim.remove_obstacle("beam")
    step_until(sim, lambda: events(sim, "left"), 10)


def test_clearance_counts_an_arm_that_stands_on_the_floor():
    aisle = [*hall(10, 1.6)]
    keys = floor_scene(aisle, robot(0, (1.5, 0.8), (8.5, 0.8)))
    arm = {"id": "arm", "model": "arm.ur10e", "pos": [5, 0.8, 0]}
    cli("clearance", write(Path("s.yaml"), keys), "--require-clear")
    found = cli(
        "clearance",
        write(Path("s.yaml"), keys | {"factory": {"arms": [arm]}}),
        "--require-clear",
        "--json",
        status=1,
    )
    assert not json.loads(found.stdout)["goals"][0]["reachable"]
