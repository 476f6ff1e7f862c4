"""Robots that a car strikes which only reports its collisions, and so does not yield."""

from math import pi

import numpy as np
import pytest
from builders import G
from pytest import approx
from worlds import NOSE, box, car

from vdsim_ros import Simulation, TwistCommand

LENGTH, WIDTH, HEIGHT = 0.9, 0.6, 0.3
# Without friction, and with its mass in the middle of its body.
SMOOTH = {"friction": 0, "center_of_mass": [0, 0, 0.162]}


def robot(x, y=0.0, yaw=0.0, kind="standard", number=1, **vehicle):
    spawn = {"x": x, "y": y, "yaw": yaw}
    return {"id": number, "spawn": spawn, "vehicle": {"blueprint": f"amr.{kind}", **vehicle}}


def road(speed, *robots, heading=0.0, **top):
    """The car keeps its speed, and its bumper is low enough for any robot."""
    driven = car(0, yaw=heading, vx=speed, control="internal", level="K", collisions="report")
    driven["vehicle"]["overrides"] = driven["vehicle"]["overrides"] | {"ground_clearance": 0.02}
    return Simulation.load({"rate": 100, "agents": [driven, *robots], **top})


def velocities(sim, seconds, row=1):
    """Of the centre of mass, in the world, after each step."""
    found = []
    for _ in range(round(seconds / sim.dt)):
        sim.step()
        body = sim.bodies[row]
        found.append(body["base_rot_w"] @ (body["vx"], body["vy"], body["vz"]))
    return np.array(found)


def until_struck(sim):
    while not sim.contacts and sim.time < 3:
        sim.step()
    assert sim.contacts


@pytest.mark.parametrize(
    ("speed", "restitution", "kind", "rate"),
    [
        (30, 0.1, "standard", 100),
        (30, 0.1, "standard", 10),
        (30, 0.5, "heavy", 200),
        (2, 0.8, "standard", 1000),
        (10, 0, "standard", 100),
        (90, 0.1, "small", 100),
    ],
)
def test_a_central_hit_gives_one_plus_e_times_the_cars_speed(speed, restitution, kind, rate):
    sim = road(
        speed, robot(NOSE + 0.8, kind=kind, overrides={"restitution": restitution}), rate=rate
    )
    seen = velocities(sim, 0.2 + 0.6 / speed)
    assert 0.98 < np.linalg.norm(seen, axis=1).max() / ((1 + restitution) * speed) < 1.002
    assert seen[:, 0].min() > -1e-3
    assert np.abs(seen[:, 1:]).max() < 0.01 * speed
    assert sim.state(1).x > sim.bodies["base_pos_w"][0, 0] + NOSE
    assert (sim.contacts[0].other, sim.contacts[0].speed) == ("agent1", approx(speed, rel=0.01))


@pytest.mark.parametrize(
    ("heading", "speed", "ahead", "yaw"),
    [(2.0, 30, NOSE + 1, pi), (-0.7, 30, NOSE + 1, pi / 2), (0.0, -8, -2, -pi / 2)],
    ids=["its front", "its side", "in reverse"],
)
def test_from_any_side_it_goes_the_cars_way_and_stays_on_the_floor(heading, speed, ahead, yaw):
    way = np.array([np.cos(heading), np.sin(heading), 0])
    x, y, _ = (ahead * way).tolist()
    seen = velocities(road(speed, robot(x, y, heading + yaw), heading=heading), 0.25) / speed
    assert 1.05 < (seen @ way).max() <= 1.1
    assert np.abs(seen - np.outer(seen @ way, way)).max() < 0.02


def test_a_hit_on_a_corner_spins_it_as_the_impulse_demands():
    yaw, speed, e = 0.3, 20, 0.1
    sim = road(speed, robot(NOSE + 1, yaw=yaw, overrides=SMOOTH), mu=0, rate=500)
    until_struck(sim)
    sim.step(2)
    # The rear left corner is the nearest, and lies this far to the left of the centre.
    arm = WIDTH / 2 * np.cos(yaw) - LENGTH / 2 * np.sin(yaw)
    gyration = (LENGTH**2 + WIDTH**2) / 12
    gain = (1 + e) * speed / (1 + arm**2 / gyration)
    assert velocities(sim, 0.002)[0] == approx((gain, 0, 0), abs=0.03 * gain)
    assert sim.state(1).yaw_rate == approx(-gain * arm / gyration, rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_seen_from_the_car_no_hit_adds_energy(seed):
    rng = np.random.default_rng(seed)
    speed, e = rng.uniform(3, 60), rng.uniform(0, 0.9)
    struck = robot(
        NOSE + 0.7, rng.uniform(-1, 1), rng.uniform(-pi, pi), overrides={"restitution": e}
    )
    sim = road(speed, struck, mu=0)
    squares = np.array([LENGTH, WIDTH, HEIGHT - 0.024]) ** 2
    for _ in range(25):
        relative, body = velocities(sim, 0.01)[0] - (speed, 0, 0), sim.bodies[1]
        turning = (squares.sum() - squares) / 12 @ body["ang_vel_b"] ** 2
        assert relative @ relative + turning + 2 * G * (body["z"] - 0.135) < 1.001 * speed**2
    assert sim.contacts


def test_thrown_sideways_it_slows_by_its_wheels_friction():
    sim = road(30, robot(NOSE + 0.5, yaw=pi / 2, overrides={"restitution": 0.5}))
    seen = velocities(sim, 0.4)[:, 0]
    assert (seen[19] - seen[39]) / 0.2 == approx(0.8 * G, rel=0.05)


def test_spawned_sliding_sideways_it_stops_as_friction_demands():
    sliding = robot(0, number=0)
    sliding["spawn"]["vy"] = 5
    sim = Simulation.load({"agents": [sliding]})
    sim.step(round(0.8 / sim.dt))
    assert sim.state(0).y == approx(5**2 / (2 * 0.8 * G), rel=0.02)


def test_a_robot_that_drives_fast_enough_for_substeps_brakes_as_its_motors_say():
    fast = robot(0, number=0, overrides={"motor_rpm": 15000})
    fast["spawn"]["vx"] = 4
    sim = Simulation.load({"agents": [fast], "rate": 100})
    sim.step(200)
    braking = (148.75 + 0.015 * 70 * G) / 70.7
    assert sim.state(0).x == approx(4**2 / (2 * braking), rel=0.01)


def test_its_loose_cargo_gives_it_no_speed():
    seen = velocities(road(3, robot(NOSE + 0.8, kind="heavy", payload_kg=500)), 0.5)
    assert 3 <= np.linalg.norm(seen, axis=1).max() <= 3.3


@pytest.mark.parametrize(("speed", "kind"), [(1, "standard"), (8, "small"), (60, "small")])
def test_a_car_neither_throws_nor_presses_it_through_a_thin_wall(speed, kind):
    wall = box((NOSE + 1.2, 0, 1), (0.01, 8, 2), id="wall")
    sim = road(speed, robot(NOSE + 0.6, kind=kind), obstacles=[wall])
    seen = velocities(sim, 0.1 + 2 / speed)
    assert np.linalg.norm(seen, axis=1).max() <= 1.1 * speed
    assert sim.state(1).x < NOSE + 1.2
    assert {event.other for event in sim.contacts} == {"agent1", "wall"}


def test_a_thrown_robot_shares_its_momentum_with_the_next():
    first, second = (robot(x, number=k, overrides=SMOOTH) for k, x in ((1, 4.2), (2, 9.0)))
    sim = road(30, first, second, mu=0, rate=500)
    # It arrives at 33 m/s, and of two equal masses the second gets (1 + e) / 2 of that.
    seen = velocities(sim, 0.15, row=2)[:, 0]
    assert seen[seen > 1][1] == approx(0.55 * 33, rel=0.03)


def test_a_car_that_passes_closely_leaves_a_robot_as_it_was():
    ends = []
    for aside in (0.9 + WIDTH / 2 + 0.02, 9):
        sim = road(20, robot(NOSE + 2, aside, payload_kg=50))
        sim.set_input(1, TwistCommand(1, 0))
        sim.step(60)
        ends.append((sim.state(1).x, sim.state(1).vx, len(sim.contacts)))
    assert ends[0] == approx(ends[1], abs=1e-3)


def test_a_crash_repeats_to_the_bit_from_a_snapshot_within_it():
    sim = road(30, robot(NOSE + 1, 0.7, 0.6, payload_kg=30))
    until_struck(sim)
    snapshot = sim.snapshot()
    sim.step(10)
    expected = sim.state_hash()
    sim.restore(snapshot)
    sim.add_agent(car(7, y=50))
    sim.remove_agent(7)
    sim.step(10)
    assert sim.state_hash() == expected
