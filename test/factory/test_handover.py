"""An arm whose robot goes while it loads or unloads it."""

import pytest
from factories import delivered, events, ferry, running, step_until

KEYS = ferry((-1.5, -1))


def push(sim):
    sim.push("amr0", (-700, 0, 0), 0.3)


def move(sim):
    sim.move_agent("amr0", x=2, y=-2)


def replace(sim):
    sim.remove_agent("amr0")
    sim.add_agent(KEYS["agents"][0] | {"name": "other", "spawn": {"x": 2, "y": -2}})


def reroute(sim):
    sim.set_goals("amr0", [(2, -3)])


def finish(sim):
    step_until(sim, lambda: delivered(sim), 70)
    counts = sim.factory.counts()
    assert (counts["cargo_lost"], counts["arm_contacts"], events(sim, "grip_failed")) == (0, 0, [])


# From the start of the transfer: before the grip, in the lift, in the swing, on the way down.
@pytest.mark.parametrize(
    ("mishap", "after_s"), [(move, 1.5), (replace, 2.7), (push, 3.7), (move, 4.7), (reroute, 3.7)]
)
def test_an_arm_keeps_the_box_from_a_robot_that_has_gone(mishap, after_s):
    sim = running(KEYS)
    step_until(sim, lambda: sim.factory.activities["loader"].state == "working")
    sim.step(round(after_s / sim.dt))
    mishap(sim)
    finish(sim)
    # A docked robot stays for its arm, whatever goals it is given.
    assert len(events(sim, "called_off")) == (mishap is not reroute)


def test_it_looks_in_the_very_step_in_which_it_would_let_go():
    sim = running(KEYS)
    step_until(sim, lambda: events(sim, "picked"))
    saved = sim.snapshot()
    step_until(sim, lambda: events(sim, "released"))
    last = sim.steps - 1
    sim.restore(saved)
    sim.step(last - sim.steps)
    move(sim)
    finish(sim)
    assert [event.detail for event in events(sim, "released")] == ["in", "load", "table"]


@pytest.mark.parametrize("mishap", [push, move, replace])
def test_an_arm_does_not_pick_from_a_robot_that_has_gone(mishap):
    sim = running(KEYS)
    step_until(sim, lambda: sim.factory.activities["unloader"].state == "working")
    sim.step(120)
    mishap(sim)
    finish(sim)
    assert [event.who for event in events(sim, "called_off")] == ["unloader"]
    assert len(events(sim, "withdrawn")) == (mishap is replace)
