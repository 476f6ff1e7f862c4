"""The normal and the depth of contacts, against closed forms and MuJoCo's collision functions."""

import json
from math import cos, pi, sin, sqrt
from pathlib import Path

import mujoco
import numpy as np
import pytest
from builders import cli, numbered, run_for, write
from factories import lone_arm, running
from pytest import approx
from transforms3d.euler import euler2mat
from worlds import (
    CG_TO_REAR,
    NOSE,
    box,
    car,
    cylinder,
    map_keys,
    mujoco_world,
    random_shapes,
    save_image,
)

from vdsim_ros import Simulation, TwistCommand
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import vector
from vdsim_ros.scene.world.obstacles import new_obstacle
from vdsim_ros.world.geometry.penetration import penetration
from vdsim_ros.world.geometry.shapes import solid_of

HALF_WIDTH = 0.9
# The standard robot's.
ROBOT_NOSE = 0.45


@kernel
def penetration_of(shapes, first, second, trail):
    return penetration(solid_of(shapes[first]), solid_of(shapes[second]), vector(trail))


class Pairs:
    """Random boxes and cylinders, as ours and in MuJoCo. Shape k is paired with shape k + 1."""

    def __init__(self, seed, count):
        shapes = random_shapes(np.random.default_rng(seed), count + 1, 1.0, 2.0)
        self.table = Simulation.load(
            numbered(car(x=99), obstacles=shapes)
        ).world.obstacles.shapes.table
        self.model, self.data = mujoco_world(shapes, floor=False)
        self.model.opt.ccd_tolerance, self.model.opt.ccd_iterations = 1e-10, 200

    def mujoco(self, k, shift=(0, 0, 0)):
        """The signed distance and the normal towards shape k, when that is shifted."""
        self.data.geom_xpos[k : k + 2] = self.table["pos"][k] + shift, self.table["pos"][k + 1]
        ends = np.zeros(6)
        distance = mujoco.mj_geomDistance(self.model, self.data, k, k + 1, 100.0, ends)
        return distance, (ends[:3] - ends[3:]) / (distance or 1.0)


def first_contact(*agents, seconds=0.0, **top):
    steady = [agent | {"control": "internal", "level": "K"} for agent in agents]
    sim = Simulation.load({"agents": steady, "collisions": "report", **top})
    run_for(sim, seconds)
    return sim.contacts[0]


def robot(x=0.0, vx=0.0):
    return {"spawn": {"x": x, "vx": vx}, "vehicle": {"blueprint": "amr.standard"}}


def test_the_shortest_way_out_is_mujocos():
    pairs, compared = Pairs(0, 1500), []
    for k in range(1500):
        distance, expected = pairs.mujoco(k)
        if distance < -1e-3:
            normal, depth, _ = penetration_of(pairs.table, k, k + 1, np.zeros(3))
            assert depth == approx(-distance, abs=1e-6)
            assert normal == approx(expected, abs=2e-3)
            compared.append(pairs.table["kind"][k : k + 2].sum())
    assert np.bincount(compared).min() > 50


def test_a_swept_normal_is_mujocos_at_the_first_touch():
    pairs, rng, compared = Pairs(1, 400), np.random.default_rng(2), 0
    for k in range(400):
        trail = 20 * euler2mat(*rng.uniform(-pi, pi, 3))[0]
        if pairs.mujoco(k)[0] > -1e-3:
            continue
        # It starts 20 m back, and ends 10 m past the other.
        ended = pairs.table.copy()
        ended["pos"][k] -= trail / 2
        normal, depth, share = penetration_of(ended, k, k + 1, 1.5 * trail)
        at_touch = (1.5 * share - 0.5) * trail
        gap, expected = pairs.mujoco(k, at_touch + 1e-4 * np.array(normal))
        assert gap == approx(1e-4, abs=1e-6)
        assert normal == approx(expected, abs=5e-3)
        assert depth == approx(1.5 * share * trail @ normal, abs=1e-6)
        assert depth > 0
        compared += 1
    assert compared > 50


@pytest.mark.parametrize(
    ("shape", "normal", "depth"),
    [
        (box((NOSE + 0.45, 0, 1), (1, 9, 2)), (-1, 0, 0), 0.05),
        (box((1, 0, 1.98), (9, 9, 1)), (0, 0, -1), 0.02),
        (box((NOSE + sqrt(0.5) - 0.1, 0, 1), (1, 1, 2), rpy=(0, 0, pi / 4)), (-1, 0, 0), 0.1),
        (cylinder((1.3, -1.07, 1), 0.2, 2), (0, 1, 0), 0.03),
        (cylinder((NOSE + 0.24, HALF_WIDTH + 0.32, 1), 0.5, 2), (-0.6, -0.8, 0), 0.1),
    ],
    ids=["wall", "roof", "edge", "post at the side", "post at a corner"],
)
def test_a_car_that_stands_in_a_shape(shape, normal, depth):
    event = first_contact(car(), obstacles=[shape])
    assert event.normal == approx(normal, abs=1e-3)
    assert event.depth == approx(depth, abs=1e-7)


@pytest.mark.parametrize(("speed", "dt"), [(3, 0.005), (60, 0.005), (60, 0.25)])
@pytest.mark.parametrize("angle", [0, 0.5, -1.2])
def test_a_thin_wall_gives_its_own_normal_at_any_speed(speed, dt, angle):
    wall = box((8, 0, 1), (0.01, 60, 2), rpy=(0, 0, angle))
    timing = {"dt": dt, "max_substeps": 250}
    event = first_contact(car(vx=speed), seconds=1.5, obstacles=[wall], sim=timing)
    assert event.normal == approx((-cos(angle), -sin(angle), 0), abs=1e-9)
    corner_past = (NOSE + speed * event.time - 8) * cos(angle) + HALF_WIDTH * abs(sin(angle))
    assert event.depth == approx(corner_past + 0.005, abs=0.002 * speed * event.time)


def test_a_fast_corner_meets_a_post_along_the_posts_radius():
    event = first_contact(car(vx=60), seconds=0.2, obstacles=[cylinder((9, 1.2, 1), 0.5, 2)])
    assert event.normal == approx((-0.8, -0.6, 0), abs=1e-3)


def test_the_joints_of_a_maps_wall_do_not_show_in_the_normal(tmp_path):
    pixels = np.full((2, 200), 254)
    pixels[0, ::2] = pixels[1] = 0
    # On a slope the wall is cut into pieces of half a metre.
    grid = map_keys(save_image(tmp_path / "wall.pgm", pixels), origin=[0, 2, 0])
    for x in np.linspace(0, 0.5, 8).tolist():
        event = first_contact(car(0, x, 0, 0.1, 60), seconds=0.3, occupancy_map=grid, grade=1e-6)
        assert event.normal == approx((0, -1, 0), abs=1e-5)


@pytest.mark.parametrize("striker", [0, 1])
def test_the_normal_between_cars_points_towards_the_events_agent(striker):
    cars = [car(striker, vx=20), car(1 - striker, 9, -1.3, pi / 2 + 0.2)]
    event = first_contact(*sorted(cars, key=lambda agent: agent["id"]), seconds=0.5)
    out_of_its_side = np.array([-cos(0.2), -sin(0.2), 0])
    assert event.agent == "agent0"
    assert event.normal == approx(out_of_its_side * (-1 if striker else 1), abs=1e-9)
    assert 0 < event.depth <= 20 * 0.005


@pytest.mark.parametrize(
    "shape",
    [box((ROBOT_NOSE + 0.48, 0, 0.5), (1, 2, 1)), cylinder((ROBOT_NOSE + 0.18, 0, 0.5), 0.2, 1)],
    ids=["box", "cylinder"],
)
def test_a_shape_that_is_put_2_cm_into_a_robot(shape):
    sim = Simulation.load(numbered(robot()))
    # Past `add_obstacle`, which refuses it.
    sim.world.obstacles.put(new_obstacle(shape, (), None))
    sim.step()
    (event,) = sim.contacts
    assert event.normal == approx((-1, 0, 0), abs=1e-2)
    assert event.depth == approx(0.02, abs=1e-3)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("striker", "nose"), [(robot(vx=1), ROBOT_NOSE), (car(vx=1), NOSE)], ids=["robot", "car"]
)
def test_the_normal_at_a_struck_robot_points_towards_the_events_agent(striker, nose, order):
    agents = [striker, robot(nose + ROBOT_NOSE + 0.02)][::order]
    sim = Simulation.load({"agents": [agent | {"id": k} for k, agent in enumerate(agents)]})
    run_for(sim, 0.1)
    assert sim.contacts[0].agent == "agent0"
    assert sim.contacts[0].normal == approx((-order, 0, 0), abs=0.02)
    assert 0 < sim.contacts[0].depth <= 1 * 0.002


@pytest.mark.parametrize(("striker", "nose"), [(robot(vx=1), ROBOT_NOSE), (car(vx=1), NOSE)])
@pytest.mark.parametrize(("struck", "tail"), [(robot(), ROBOT_NOSE), (car(), CG_TO_REAR + 1.0)])
def test_the_normal_holds_for_an_agent_that_took_an_earlier_ones_row(striker, nose, struck, tail):
    sim = Simulation.load({"agents": [car(0, y=50), striker | {"id": 1}]})
    sim.remove_agent(0)
    sim.add_agent(struck | {"id": 2, "spawn": {"x": nose + 0.02 + tail}})
    sim.step(20)
    assert (sim.contacts[0].agent, sim.contacts[0].other) == ("agent1", "agent2")
    assert sim.contacts[0].normal == approx((-1, 0, 0), abs=0.02)


def test_a_robot_that_drives_into_a_slanted_wall():
    sim = Simulation.load(
        numbered(robot(), obstacles=[box((1, 0, 1), (0.2, 4, 2), rpy=(0, 0, 0.4))])
    )
    run_for(sim, 2, TwistCommand(0.5, 0))
    assert sim.contacts[0].normal == approx((-cos(0.4), -sin(0.4), 0), abs=1e-3)
    assert 0 <= sim.contacts[0].depth <= 0.5 * 0.002


def test_an_arm_under_a_ceiling_is_as_deep_in_it_as_the_ceiling_is_lowered():
    tubes = running(lone_arm()).world.equipment().table
    upright = abs(tubes["rot"][:, 2, 2])
    reach = tubes["half_size"][:, 2] * upright + tubes["half_size"][:, 0] * np.sqrt(1 - upright**2)
    tops = tubes["pos"][:, 2] + reach
    # Only the highest tube reaches this far.
    depth = min(0.02, tops.max() - tops[tops < tops.max() - 1e-9].max())
    ceiling = box((0, 0, tops.max() - depth + 0.5), (9, 9, 1))
    (event,) = running(lone_arm(top={"obstacles": [ceiling]})).contacts
    assert event.normal == approx((0, 0, -1), abs=1e-9)
    assert event.depth == approx(depth, abs=1e-7)


def test_the_normal_between_arms_turns_round_with_their_names():
    normals = []
    for name in ("a", "z"):
        keys = lone_arm()
        keys["factory"]["arms"].append({"id": name, "model": "arm.ur10e", "pos": [0.02, 0.03, 0.5]})
        (event,) = running(keys).contacts
        assert event.agent == min("arm", name)
        normals.append(event.normal)
    assert normals[0] == approx(-np.array(normals[1]))
    assert np.dot(normals[0], (0.02, 0.03, 0)) > 0


def test_the_summary_has_the_normal_and_the_depth():
    write(Path("s.yaml"), numbered(car(), obstacles=[box((NOSE + 0.45, 0, 1), (1, 9, 2))]))
    cli("run", "s.yaml", "--duration", 0.02, "--out", "out", "--bag")
    (event,) = json.loads(Path("out/summary.json").read_text())["contacts"]
    assert (event["normal"], event["depth"]) == (approx([-1, 0, 0]), approx(0.05))
