from pathlib import Path

import numpy as np
import pytest
from builders import G
from factories import BOX, belt, cell, events, running, step_until
from pytest import approx

from vdsim_ros import SceneError
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene


def test_a_belt_carries_a_box_at_its_speed_and_passes_it_to_the_next():
    belts = [
        {"id": "belt", "from": [0, 0], "to": [2, 0], "speed": 0.3, "next": "out"},
        {"id": "out", "from": [2, 0], "to": [4, 0.5], "speed": 0.3},
    ]
    sim = running(belt(orders=[{"to": "out", "count": 3}], cameras=[], conveyors=belts), 1)
    before = sim.factory.cargo[0].pos
    sim.step(100)
    assert np.subtract(sim.factory.cargo[0].pos, before) == approx((0.3, 0, 0), abs=1e-3)
    step_until(sim, lambda: len(events(sim, "left")) == 3)
    assert [event.who for event in events(sim, "delivered")] == ["out"] * 3


@pytest.mark.parametrize("model", ["arm.kr6_r900", "arm.ur10e"])
def test_an_arm_fills_a_buffer_without_a_jump_and_then_waits(model):
    sim, places = running(cell(model, count=3)), {}
    while "full" not in sim.factory.activities["arm"].reason:
        assert sim.time < 60
        sim.step()
        for box in sim.factory.cargo:
            assert np.linalg.norm(np.subtract(box.pos, places.get(box.order, box.pos))) < 0.04
            places[box.order] = box.pos
    first, second, third = sim.factory.cargo
    assert (first.pos, second.pos) == (
        approx((2.85, -0.75, 0.68), abs=3e-3),
        approx((2.85, -0.35, 0.68), abs=3e-3),
    )
    assert (third.place, sim.contacts, sim.factory.counts()["delivered"]) == ("belt", [], 2)


def test_delivered_cargo_leaves_a_buffer_after_its_dwell():
    sim = running(cell(count=2, buffers=[{"id": "table", "pos": [2.85, -0.55], "dwell": 3}]))
    step_until(sim, lambda: len(events(sim, "left")) == 2)
    assert events(sim, "left")[0].time - events(sim, "delivered")[0].time == approx(3, abs=0.11)


def test_a_tool_holds_only_what_it_is_at_and_what_it_lets_go_falls():
    sim = running(cell("arm.ur10e"))
    arm = sim.factory.arm("arm")
    arm.stop()
    sim.step(600)
    x, y, z = sim.factory.cargo[0].pos
    for gap, holds in ((0.02, None), (0.002, "order")):
        arm.teach("there", pos=(x, y, z + 0.08 + gap), frame="world")
        arm.play("there", "grip")
        step_until(sim, lambda: not arm.is_busy)
        assert arm.holds == holds
    assert len(events(sim, "grip_failed")) == 1
    arm.teach("up", pos=(x, y, 1.2), frame="world")
    arm.teach("aside", pos=(x + 0.8, y + 0.2, 1.2), frame="world")
    arm.play("up", "aside", {"wait": 0.1}, "release")
    step_until(sim, lambda: not arm.is_busy)
    height = sim.factory.cargo[0].pos[2]
    sim.step(30)
    assert height - sim.factory.cargo[0].pos[2] == approx(G * 0.3**2 / 2, rel=0.01)
    sim.step(400)
    assert sim.factory.cargo[0].pos[2] == approx(0.08, abs=2e-3)
    assert sim.factory.counts()["cargo_lost"] == 1


def test_snapshots_spawns_and_resets_leave_the_same_bits():
    keys = cell(
        count=2, products=[BOX, {"id": "big", "color": "blue", "mass": 5, "size": [0.2, 0.2, 0.1]}]
    )
    sim = running(keys)
    step_until(sim, lambda: sim.factory.arm("arm").holds)
    saved, steps = sim.snapshot(), sim.steps + 1500

    def outcome():
        sim.step(steps - sim.steps)
        return sim.state_hash(), sim.factory.events, sim.factory.counts()

    expected = outcome()
    sim.restore(saved)
    assert outcome() == expected
    sim.restore(saved)
    sim.remove_agent(sim.add_agent(spawn={"y": 20}))
    assert outcome() == expected
    sim.reset()
    assert outcome() == expected


def test_a_resolved_factory_loads_as_the_same_scene_and_its_equipment_stays():
    scene = load_scene("factory")
    Path("s.yaml").write_text(scene_to_yaml(scene))
    again = load_scene("s.yaml", strict=True)
    assert (again.agents, again.obstacles) == (scene.agents, scene.obstacles)
    assert scene_to_yaml(again) == scene_to_yaml(scene)
    sim = running(belt())
    for change in (
        lambda: sim.move_obstacle("belt", (1, 1, 1)),
        lambda: sim.remove_obstacle("belt"),
    ):
        with pytest.raises(SceneError, match="part of the factory"):
            change()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (belt({"conveyor": "blet"}), r"cameras\[0\].conveyor.*'belt'"),
        (belt({"at": 5}), r"cameras\[0\].at"),
        (belt({"id": "belt"}), "repeated id 'belt'"),
        (belt({"id": "my cam"}), "ROS name"),
        (belt(orders=[{}, {}]), "repeated order"),
        (belt(orders=[{"products": ["prat"]}]), "'part'"),
        (
            belt(products=[BOX | {"color": "pink"}]),
            r"products\[0\].color: expected a colour that cam knows",
        ),
        (belt(products=[BOX | {"size": [0.7, 0.6, 0.1]}]), "wider than belt"),
        (cell(stations=[]), "no belts and stations lead there"),
        (cell(products=[BOX | {"mass": 7}]), "arm lifts 6 kg"),
        (cell("arm.ur10"), "arm.ur10e"),
        (belt(robots=2), "needs an AMR"),
        (belt() | {"grade": 0.1}, "flat ground"),
    ],
)
def test_a_wrong_layout_is_refused_with_its_key(keys, words):
    with pytest.raises(SceneError, match=words):
        running(keys)
