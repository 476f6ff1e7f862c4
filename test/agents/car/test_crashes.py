"""Crashes of cars, against the closed forms of rigid impacts."""

import pickle
from math import cos, pi, sin

import numpy as np
import pytest
from builders import run_for
from pytest import approx
from worlds import CG_TO_REAR, NOSE, box, car, cylinder, map_keys, mounted, save_image

from validation.rig import write_height_map
from vdsim_ros import Command, Simulation, SpeedCommand
from vdsim_ros.batch.execution.jobs import Job, grouped
from vdsim_ros.batch.execution.stepping import outcomes

LEVELS = ["K", "L1", "L2", "L3", "L4", "L5"]
CHASSIS = ["K", "L2", "L5"]
MASS, YAW_INERTIA, RESTITUTION, FRICTION = 1500.0, 2500.0, 0.15, 0.4
FREE = {"aero_drag_coeff": 0, "tire.rolling_resistance": 0}
FULL = Command(throttle=1.0)
WALL = box((NOSE + 1.1, 0, 1), (0.2, 400, 2), id="wall")


def coasting(*place, level="L2", sensors=(), **overrides):
    agent = car(*place, sensors=sensors, level=level)
    agent["vehicle"]["overrides"] |= FREE | {"mass": MASS, "inertia_diag": [500, 2000, YAW_INERTIA]}
    agent["vehicle"]["overrides"] |= overrides
    return agent


def load(*agents, **top):
    return Simulation.load({"agents": list(agents), **top})


def around_impact(sim, measure):
    """What is measured just before and just after the step of the first contact."""
    for _ in range(1000):
        before = measure(sim)
        sim.step()
        if sim.contacts:
            return before, measure(sim)
    raise AssertionError("nothing was hit")


def velocity(sim, agent=0):
    s = sim.state(agent)
    return np.array([s.vx * cos(s.yaw) - s.vy * sin(s.yaw), s.vx * sin(s.yaw) + s.vy * cos(s.yaw)])


def totals(sim):
    """Momentum, angular momentum about a point beside the crash, and energy, in the plane."""
    momentum, angular, energy = np.zeros(2), 0.0, 0.0
    for agent in sim.scene.agents:
        s, v, p = sim.state(agent.id), velocity(sim, agent.id), agent.model.params
        momentum += p.mass * v
        angular += p.mass * ((s.x - 5) * v[1] - (s.y - 2) * v[0]) + p.inertia_diag[2] * s.yaw_rate
        energy += (p.mass * v @ v + p.inertia_diag[2] * s.yaw_rate**2) / 2
    return momentum, angular, energy


def nose(sim):
    return sim.state(0).x + NOSE - CG_TO_REAR


def mesh_of(path, triangles):
    corners = np.reshape(triangles, (-1, 3)).tolist()
    faces = [f"f {k + 1} {k + 2} {k + 3}" for k in range(0, len(corners), 3)]
    path.write_text("\n".join([*(f"v {x} {y} {z}" for x, y, z in corners), *faces]))
    return {"shape": "mesh", "file": str(path), "pos": [0, 0, 0]}


@pytest.mark.parametrize("level", LEVELS)
def test_a_car_rebounds_from_a_wall_by_its_restitution(level):
    sim = load(coasting(0, 0, 0, 0, 15, level=level), obstacles=[WALL])
    before, after = around_impact(sim, velocity)
    assert after == approx([-RESTITUTION * before[0], 0], abs=0.02)
    (event,) = sim.contacts
    assert (event.other, event.normal) == ("wall", approx((-1, 0, 0), abs=1e-3))
    assert event.position[:2] == approx((NOSE + 1, 0), abs=0.01)
    assert (event.speed, event.closing_speed) == approx((15, 15), rel=0.01)
    assert event.impulse == approx((1 + RESTITUTION) * MASS * 15, rel=0.01)
    assert nose(sim) < NOSE + 1


def test_an_obstacles_restitution_wins_over_the_cars():
    wall = WALL | {"restitution": 0.6}
    sim = load(coasting(0, 0, 0, 0, 10, body_restitution=0.3), obstacles=[wall])
    assert around_impact(sim, velocity)[1][0] == approx(-6, rel=0.01)


@pytest.mark.parametrize("levels", [("K", "K"), ("L1", "L2"), ("L3", "L5"), ("L4", "K")])
def test_a_central_crash_shares_the_speed_by_the_masses(levels):
    heavy = coasting(1, 9, 0, pi, 5, level=levels[1], mass=2 * MASS)
    sim = load(coasting(0, 0, 0, 0, 20, level=levels[0]), heavy)
    _, after = around_impact(sim, lambda sim: [velocity(sim, k)[0] for k in (0, 1)])
    common, closing = (20 - 2 * 5) / 3, 25 * RESTITUTION
    assert after == approx([common - closing * 2 / 3, common + closing / 3], abs=0.1)
    assert sim.contacts[0].impulse == approx((1 + RESTITUTION) * MASS * 2 / 3 * 25, rel=0.01)


@pytest.mark.parametrize("level", CHASSIS)
def test_random_crashes_keep_both_momenta_and_gain_no_energy(level):
    rng = np.random.default_rng(3)
    for _ in range(12):
        keys = {"body_friction": rng.uniform(0, 1.5), "body_restitution": rng.choice([0.15, 1.0])}
        keys = {name: float(value) for name, value in keys.items()}
        other = coasting(
            1, 8.5, rng.uniform(-0.8, 0.8), rng.uniform(-pi, pi), 2, level=level, **keys
        )
        sim = load(coasting(0, 0, 0, 0, 30, level=level, **keys), other)
        before, after = around_impact(sim, totals)
        assert after[0] == approx(before[0], abs=0.01 * np.hypot(*before[0]))
        assert after[1] == approx(before[1], rel=0.01)
        assert after[2] <= before[2] * (1 + 1e-6)


@pytest.mark.parametrize("level", ["K", "L2"])
@pytest.mark.parametrize("shape", ["cylinder", "sphere"])
def test_a_post_off_the_centre_spins_the_car(level, shape):
    post = {"shape": shape, "radius": 0.2, "pos": [NOSE + 1, 0.6, 0.5]}
    post |= {"height": 1} if shape == "cylinder" else {}
    sim = load(coasting(0, 0, 0, 0, 10, level=level, body_friction=0), obstacles=[post])
    _, after = around_impact(sim, lambda sim: (velocity(sim)[0], sim.state(0).yaw_rate))
    impulse = (1 + RESTITUTION) * 10 / (1 / MASS + 0.6**2 / YAW_INERTIA)
    assert after == approx((10 - impulse / MASS, impulse * 0.6 / YAW_INERTIA), rel=0.01)


def test_a_glancing_car_loses_speed_by_coulombs_friction():
    sim = load(coasting(0, 0, 0, 0.15, 30), obstacles=[box((0, 3, 1), (400, 1, 2))])
    before, after = around_impact(sim, velocity)
    assert (after - before)[0] == approx(FRICTION * (after - before)[1], rel=0.01)
    assert sim.state(0).yaw_rate < -0.5


def test_a_kinematic_car_skids_after_a_hit_and_then_rolls_again():
    struck = coasting(1, NOSE + 1.5, -CG_TO_REAR, pi / 2, level="K", body_friction=0)
    sim = load(coasting(0, 0, 0, 0, 10, level="K", body_friction=0), struck)
    _, (start, speed) = around_impact(sim, lambda sim: (sim.state(1).x, velocity(sim, 1)[0]))
    sim.remove_agent(0)
    sim.step(400)
    assert sim.state(1).x - start == approx(speed**2 / (2 * 9.80665), rel=0.03)
    assert (sim.state(1).vy, sim.state(1).yaw_rate) == (0, 0)


@pytest.mark.parametrize("dt", [0.005, 0.05])
@pytest.mark.parametrize("level", CHASSIS)
@pytest.mark.parametrize("in_corner", [False, True])
def test_full_throttle_against_a_wall_rests_and_the_car_reverses_away(level, in_corner, dt):
    sides = [box((NOSE + 2, 0, 1), (0.1, 9, 2), rpy=(0, 0, turn)) for turn in (0.78, -0.8)]
    timing = {"dt": dt, "max_substeps": 50}
    sim = load(coasting(level=level), obstacles=sides if in_corner else [WALL], sim=timing)
    run_for(sim, 4, FULL)
    states = [run_for(sim, dt) for _ in range(40)]
    assert np.ptp([(s.x, s.y, s.yaw) for s in states], axis=0).max() < 1e-3
    assert max(abs(s.vx) for s in states) < 2e-3
    if not in_corner:
        assert nose(sim) == approx(NOSE + 1, abs=0.005)
        assert abs(states[-1].ax) < 0.05
    assert run_for(sim, 4, SpeedCommand(-2, 0)).x < states[-1].x - 2


@pytest.mark.parametrize("dt", [0.005, 0.25])
@pytest.mark.parametrize("level", CHASSIS)
def test_nothing_tunnels_at_60_m_s(level, dt, tmp_path):
    timing = {"dt": dt, "max_substeps": 250}
    for x in (20.0, 20.13, 27.9):
        triangle = mesh_of(tmp_path / f"{x}.obj", [(x, -30, -1), (x, 30, -1), (x, 0, 30)])
        for thin in (box((x, 0, 1), (0.001, 60, 2)), triangle):
            sim = load(coasting(0, 0, 0, 0.2, 60, level=level), obstacles=[thin], sim=timing)
            assert max(run_for(sim, dt).x for _ in range(round(0.75 / dt))) < x - 0.5
        sim = load(coasting(0, 0, 0, 0, 60, level=level), coasting(1, x, 0, pi, 60), sim=timing)
        assert run_for(sim, 0.5).x < sim.state(1).x - 4


def test_a_struck_car_is_not_thrown_through_what_stands_behind_it():
    row = [coasting(k, 9 + 4.7 * k) for k in (1, 2)]
    wall = box((9 + 4.7 * 2 + NOSE + 0.1, 0, 1), (0.01, 20, 2))
    timing = {"dt": 0.25, "max_substeps": 250}
    sim = load(coasting(0, 0, 0, 0, 60), *row, obstacles=[wall], sim=timing)
    sim.step(2)
    places = [sim.state(k).x - CG_TO_REAR for k in range(3)]
    assert np.diff([*places, wall["pos"][0] + 1]).min() > 4.59


@pytest.mark.parametrize("level", CHASSIS)
def test_a_wall_of_many_pieces_is_as_smooth_as_one(level, tmp_path):
    xs = np.arange(-5, 60, 0.25).tolist()
    quads = [[(x, 2, 0), (x + 0.25, 2, 0), (x + 0.25, 2, 2), (x, 2, 2)] for x in xs]
    mesh = mesh_of(tmp_path / "wall.obj", [[a, b, c, a, c, d] for a, b, c, d in quads])
    pixels = np.full((2, 260), 254)
    pixels[1], pixels[0, ::2] = 0, 0
    grid = map_keys(save_image(tmp_path / "m.pgm", pixels), origin=[-5, 2, 0], resolution=0.25)
    walls = [{"obstacles": [box((30, 3, 1), (70, 2, 2))]}, {"obstacles": [mesh]}]
    walls += [{"obstacles": [box((x + 0.125, 2.1, 1), (0.25, 0.2, 2)) for x in xs]}]
    ends = []
    for wall in (*walls, {"occupancy_map": grid, "grade": 1e-9}):
        sim = load(coasting(0, 0, 0.6, 0.05, 25, level=level), **wall)
        state = run_for(sim, 2, Command(steer=0.03))
        ends.append((state.x, state.y, state.vx))
    assert ends[0][2] > 15
    assert np.array(ends) == approx(np.tile(ends[0], (4, 1)), rel=0.01)


def test_a_high_step_stops_a_car_and_a_kerb_does_not():
    for height, is_stopped in ((0.25, True), (0.12, False)):
        sim = load(coasting(0, 0, 0, 0, 3), obstacles=[box((6, 0, height / 2), (1, 9, height))])
        assert (run_for(sim, 3).x < 5.5) == is_stopped


def pile_up():
    rng = np.random.default_rng(5)
    angles = np.linspace(0, 2 * pi, 20, endpoint=False).tolist()
    cars = [
        coasting(k, -22 * cos(a), -22 * sin(a), a, rng.uniform(20, 40), level=LEVELS[k % 6])
        for k, a in enumerate(angles)
    ]
    return load(*cars, obstacles=[cylinder((1, 0, 1), 0.5, 2)])


def test_a_pile_up_of_20_stays_finite_and_apart():
    sim = pile_up()
    start = totals(sim)[2]
    for _ in range(30):
        sim.step(10)
        assert totals(sim)[2] <= start
    assert not sim.diverged
    assert len(sim.contacts) > 19
    assert all(event.impulse or event.depth < 0.02 for event in sim.contacts)
    places = np.array([(sim.state(k).x, sim.state(k).y) for k in range(20)])
    assert (np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(20)).min() > 1.5


def test_a_crash_repeats_to_the_bit_through_a_snapshot():
    sim, other = pile_up(), pile_up()
    sim.step(110)
    saved = pickle.loads(pickle.dumps(sim.snapshot()))
    other.restore(saved)
    sim.step(40)
    other.step(40)
    assert (other.state_hash(), other.contacts) == (sim.state_hash(), sim.contacts)


@pytest.mark.parametrize("level", CHASSIS)
def test_a_near_miss_leaves_the_bits_as_they_were(level):
    cars = [coasting(0, 0, 0, 0, 30, level=level), coasting(1, 30, 1.82, pi, 30, level=level)]
    post = cylinder((10, -1.02, 0.5), 0.1, 1)
    sims = [load(*cars, obstacles=[post], collisions=mode) for mode in ("solid", "report")]
    for sim in sims:
        sim.step(200)
    assert sims[0].state_hash() == sims[1].state_hash()
    assert sims[0].contacts == []


def test_an_agent_that_only_reports_passes_through_and_stops_nobody():
    ghost = coasting(1, 12, 0, pi, 10) | {"collisions": "report"}
    sim = load(coasting(0, 0, 0, 0, 10), ghost, obstacles=[box((-5, 0, 1))])
    run_for(sim, 2)
    assert [sim.state(k).vx for k in (0, 1)] == approx([10, 10], abs=0.1)
    assert [(e.kind, e.impulse) for e in sim.contacts] == [("agent", 0), ("obstacle", 0)]
    assert [e.closing_speed for e in sim.contacts] == approx([20, 10], abs=0.1)


def test_cars_that_start_inside_each_other_are_solid_once_they_have_parted():
    sim = load(coasting(0, 0, 0, 0, 5), coasting(1, 1))
    assert run_for(sim, 1.5).vx == approx(5, abs=0.05)
    assert (sim.state(1).x, len(sim.contacts)) == (approx(1 + CG_TO_REAR), 1)
    run_for(sim, 8, SpeedCommand(-2, 0))
    assert sim.contacts[1].impulse > 1000
    assert sim.state(0).x > sim.state(1).x + 4.59


def test_a_car_leaves_an_obstacle_that_is_put_on_it_and_then_hits_it():
    sim = load(coasting(0, 0, 0, 0, 5))
    sim.step()
    sim.add_obstacle(box((2, 0, 1), (1, 9, 2)))
    assert run_for(sim, 1).vx == approx(5, abs=0.05)
    assert run_for(sim, 8, SpeedCommand(-2, 0)).x == approx(3.5 + CG_TO_REAR, abs=0.01)
    assert [event.impulse > 0 for event in sim.contacts[:2]] == [False, True]


@pytest.mark.parametrize("rate", [200, 50, 7])
def test_an_imu_of_any_rate_integrates_to_the_crash(rate):
    imu = mounted("imu", (CG_TO_REAR, 0, 0.5), rate=rate)
    sim = load(coasting(0, 0, 0, 0, 10, level="K", sensors=[imu]), obstacles=[WALL])
    samples = {}
    for _ in range(100):
        sim.step()
        samples[sim.measure(0, "imu").time] = sim.measure(0, "imu").accel[0]
    change = np.diff([0, *samples]) @ list(samples.values())
    assert change == approx(-(1 + RESTITUTION) * 10, rel=0.01)


def test_peak_ay_leaves_an_impact_out():
    sim = load(coasting(0, 0, 0, 0.3, 20), obstacles=[box((0, 4, 1), (400, 1, 2))])
    assert max(abs(run_for(sim, sim.dt).ay) for _ in range(200)) > 200
    assert sim.metrics(0)["peak_ay"] < 15


@pytest.mark.parametrize("level", CHASSIS)
def test_an_outside_impulse_acts_at_its_point(level):
    sim = load(coasting(level=level))
    crashes = sim.system("crashes")
    crashes.add_impulse(0, (0, 300, 0, 0, 0, 600), np.zeros(6))
    crashes.apply_impacts()
    after = crashes.rigid_car(0).velocity
    assert (after[1], after[5]) == approx((300 / MASS, 600 / YAW_INERTIA), rel=0.01)
    assert sim.state(0).ay == approx(300 / MASS / sim.dt, rel=0.01)


def test_a_robots_contact_has_its_closing_speed_and_impulse():
    robot = {"id": 0, "spawn": {"vx": 1}, "vehicle": {"blueprint": "amr.standard"}}
    sim = load(robot, obstacles=[box((0.96, 0, 1), (1, 9, 2))])
    before, _ = around_impact(sim, velocity)
    (event,), params = sim.contacts, sim.agent(0).model.params
    assert event.closing_speed == approx(before[0], rel=0.02)
    assert event.impulse == approx((1 + params.restitution) * params.mass * before[0], rel=0.02)


def test_a_mesh_that_lies_on_the_ground_is_road(tmp_path):
    def ramp(x):
        return (x, -5, 0.3 * (x - 8)), (x, 5, 0.3 * (x - 8))

    (a, b), (c, d) = ramp(8), ramp(20)
    x, y = np.arange(-10.0, 21), np.array([-9.0, 9.0])
    heights = np.tile(0.3 * np.maximum(x - 8, 0), (2, 1))
    ground = str(write_height_map(tmp_path / "ramp.bin", x, y, heights))
    mesh = mesh_of(tmp_path / "ramp.obj", [a, b, c, b, d, c])
    sim = load(coasting(0, 0, 0, 0, 8), obstacles=[mesh], terrain=ground)
    assert run_for(sim, 1.5).x > 11
    assert sim.contacts == []


def test_the_runs_of_a_campaign_hit_its_wall_and_not_each_other():
    speeds = (5, 10)
    sims = [load(coasting(0, 0, 0, 0, vx), obstacles=[WALL], sim={"t_end": 1}) for vx in speeds]
    jobs = [Job(k, sim.scene, {"dist": None}) for k, sim in enumerate(sims)]
    assert len(list(grouped(jobs, 32))) == 1
    for sim, outcome in zip(sims, outcomes(jobs, lambda _: None), strict=True):
        sim.step(200)
        assert outcome.metrics["dist"] == sim.metrics(0)["dist"] < 3
