"""Solid cars against robots and free obstacles, on a road without friction."""

from math import pi

import numpy as np
import pytest
from builders import G, numbered
from pytest import approx
from transforms3d.euler import euler2mat
from worlds import NOSE, box, car

from vdsim_ros import Command, Simulation

CAR_KG, CAR_INERTIA = 1500, 2500
SIZE = np.array([0.9, 0.6, 0.6])


def robot(x, y=0.0, yaw=0.0, **overrides):
    overrides |= {"mass": 400, "center_of_mass": [0, 0, 0.162]}
    vehicle = {"blueprint": "amr.standard", "overrides": overrides}
    return {"spawn": {"x": x, "y": y, "yaw": yaw}, "vehicle": vehicle}


def block(x, y=0.0, yaw=0.0, **keys):
    return box((x, y, 0.3), SIZE.tolist(), id="block", rpy=[0, 0, yaw], **{"mass": 400} | keys)


def road(speed, *robots, level="L2", **top):
    driven = car(vx=speed, level=level)
    own = {"ground_clearance": 0.02, "mass": CAR_KG, "inertia_diag": [500, 2200, CAR_INERTIA]}
    own |= {"aero_drag_coeff": 0}
    driven["vehicle"]["overrides"] = driven["vehicle"]["overrides"] | own
    return Simulation.load(numbered(driven, *robots, **{"rate": 200, "mu": 0} | top))


def motions(sim):
    """The mass, the inertia, the place, the velocity and the spin of both, all in the world."""
    found = []
    for row in sim.rows:
        body, squares = sim.bodies[row], np.array([0.9, 0.6, 0.276]) ** 2
        mass, inertia = (
            (400, 400 / 12 * (squares.sum() - squares))
            if row
            else (CAR_KG, (500, 2200, CAR_INERTIA))
        )
        rot, place = body["base_rot_w"], np.array([body["x"], body["y"], body["z"]])
        velocity = rot @ (body["vx"], body["vy"], body["vz"])
        found.append(
            (mass, rot @ np.diag(inertia) @ rot.T, place, velocity, rot @ body["ang_vel_b"])
        )
    for o in sim.obstacles.values():
        rot, inertia = euler2mat(*o.rpy), o.mass / 12 * (SIZE @ SIZE - SIZE**2)
        found.append(
            (
                o.mass,
                rot @ np.diag(inertia) @ rot.T,
                *map(np.array, (o.pos, o.velocity, o.angular_velocity)),
            )
        )
    return found


def totals(sim, about):
    """Momentum in the plane, angular momentum about an upright axis, and energy."""
    parts = motions(sim)
    momentum = sum(m * v[:2] for m, _, _, v, _ in parts)
    angular = sum((m * np.cross(p - about, v) + i @ w)[2] for m, i, p, v, w in parts)
    return (
        momentum,
        angular,
        sum(m * (v @ v / 2 + G * p[2]) + w @ i @ w / 2 for m, i, p, v, w in parts),
    )


def struck(kind, speed, x, y=0.0, yaw=0.0, top=None, **keys):
    if kind == "robot":
        return road(speed, robot(x, y, yaw, **keys), **top or {})
    return road(speed, obstacles=[block(x, y, yaw, **keys)], **top or {})


@pytest.mark.parametrize("kind", ["robot", "block"])
@pytest.mark.parametrize(
    ("speed", "e", "top"),
    [(2, 0.5, {"rate": 1000}), (30, 0.1, {"rate": 100}), (60, 0.8, {}), (10, 0, {"level": "L5"})],
)
def test_a_central_hit_shares_the_momentum_by_the_masses(kind, speed, e, top):
    sim = struck(kind, speed, NOSE + 0.6, top=top, friction=0, restitution=e)
    sim.step(round((0.15 / speed + 0.02) / sim.dt))
    gain = (1 + e) * speed * CAR_KG / (CAR_KG + 400)
    (_, _, _, car_velocity, _), (_, _, _, velocity, _) = motions(sim)
    assert velocity[0] == approx(gain, rel=0.01)
    assert car_velocity[0] == approx(speed - gain * 400 / CAR_KG, rel=0.01)
    (event,) = sim.contacts
    assert (event.closing_speed, event.impulse) == approx((speed, 400 * gain), rel=0.015)


@pytest.mark.parametrize("kind", ["robot", "block"])
def test_an_offset_hit_spins_both_as_the_impulse_demands(kind):
    speed, e, aside, yaw = 20, 0.3, 0.6, 0.5
    sim = struck(kind, speed, NOSE + 0.7, aside, yaw, {"rate": 500}, friction=0, restitution=e)
    while not sim.contacts:
        sim.step()
    sim.step()
    # Its rear left corner is struck, and lies this far to the left of its centre.
    arm, inertia = 0.3 * np.cos(yaw) - 0.45 * np.sin(yaw), 400 * (0.9**2 + 0.6**2) / 12
    give = 1 / CAR_KG + 1 / 400 + arm**2 / inertia + (aside + arm) ** 2 / CAR_INERTIA
    impulse = (1 + e) * speed / give
    (*_, car_spin), (*_, velocity, spin) = motions(sim)
    assert velocity[0] == approx(impulse / 400, rel=0.01)
    assert car_spin[2] == approx(impulse * (aside + arm) / CAR_INERTIA, rel=0.01)
    assert spin[2] == approx(-impulse * arm / inertia, rel=0.1)


@pytest.mark.parametrize("kind", ["robot", "block"])
@pytest.mark.parametrize("seed", range(6))
def test_any_hit_keeps_both_momenta_and_adds_no_energy(kind, seed):
    rng = np.random.default_rng(seed)
    speed, e, y, yaw = rng.uniform((5, 0, -1, -pi), (60, 0.9, 1, pi)).tolist()
    # A block's friction would act on the road as well.
    keys = {"restitution": e, "friction": 0.6 * (kind == "robot")}
    sim, about = struck(kind, speed, NOSE + 0.7, y, yaw, **keys), np.array([NOSE, -2, 0])
    momentum, angular, least = totals(sim, about)
    for _ in range(16):
        sim.step()
        now = totals(sim, about)
        assert np.linalg.norm(now[0] - momentum) < 0.01 * np.linalg.norm(momentum)
        assert now[1] == approx(angular, rel=0.01)
        assert now[2] < 1.0005 * least
        least = min(least, now[2])
    assert sim.contacts


@pytest.mark.parametrize(("height", "mass"), [(0.05, 25), (0.144, 25), (1.0, 2000)])
def test_a_car_that_cannot_rise_does_not_wedge_a_load_against_the_road(height, mass):
    """The wheels meet a low pallet from above, and a tall block tips against the bumper."""
    load = box((NOSE + 0.7, 0, height / 2), (1.2, 2.4, height), mass=mass, restitution=0.1)
    driven = car(vx=5, level="L2")
    sim = Simulation.load(numbered(driven, obstacles=[load]))
    while not sim.contacts:
        speed = sim.state(0).vx
        sim.step()
    share = mass / (mass + sim.agent(0).model.mass)
    assert speed - sim.state(0).vx == approx(1.1 * speed * share, rel=0.1)


def test_a_block_that_is_thrown_at_a_parked_car_moves_it():
    sim = road(0, obstacles=[block(NOSE + 0.6, friction=0, restitution=0, velocity=[-10, 0, 0])])
    sim.step(6)
    assert sim.state(0).vx == approx(-10 * 400 / (CAR_KG + 400), rel=0.01)
    assert sim.contacts[0].closing_speed == approx(10, rel=0.01)


def test_a_car_does_not_feel_a_robot_that_only_reports():
    sim = road(10, robot(NOSE + 0.6) | {"collisions": "report"})
    sim.step(10)
    assert (sim.state(0).vx, sim.state(1).vx) == approx((10, 11), rel=0.02)


@pytest.mark.parametrize("kind", ["robot", "block"])
def test_at_full_throttle_it_neither_sinks_into_what_is_pinned_nor_jitters(kind):
    wall = box((NOSE + 1.5, 0, 1), (1, 8, 2))
    pinned = ([robot(NOSE + 0.5)], []) if kind == "robot" else ([], [block(NOSE + 0.5)])
    sim = road(0, *pinned[0], obstacles=[wall, *pinned[1]], mu=1, rate=100)
    sim.set_input(0, Command(throttle=1))
    sim.step(100)
    places = []
    for _ in range(50):
        sim.step()
        places.append(sim.bodies["base_pos_w"][0, 0])
    assert places[-1] == approx(0.1, abs=0.01)
    assert np.ptp(places) < 1e-3


def test_the_imu_feels_it_and_it_repeats_from_a_snapshot_within_the_hit():
    sim = road(30, robot(NOSE + 0.7, 0.5, 0.4), obstacles=[block(NOSE + 2)])
    start = sim.snapshot()
    while not sim.contacts:
        sim.step()
    assert sim.state(0).ax < -100
    within, steps = sim.snapshot(), sim.steps
    sim.step(20)
    expected = sim.state_hash()
    for snapshot, more in ((within, 20), (start, steps + 20)):
        sim.restore(snapshot)
        sim.step(more)
        assert sim.state_hash() == expected
