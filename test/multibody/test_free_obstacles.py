"""Obstacles with a mass, against the closed forms of falling, sliding, rolling and toppling."""

import pickle
from math import cos, pi, sin

import numpy as np
import pytest
import trimesh
from builders import G, numbered, run_for
from pytest import approx
from worlds import box, car, cylinder, mesh, mounted, save_image, sheet

from vdsim_ros import SceneError, Simulation, TwistCommand
from vdsim_ros.batch.execution.jobs import Job, grouped

AMR = {"spawn": {"x": 0, "y": 0}, "vehicle": {"blueprint": "amr.standard"}}
ROLLING = 0.002


def ball(pos, radius=0.1, **keys):
    return {"id": "ball", "shape": "sphere", "pos": list(pos), "radius": radius, "mass": 1, **keys}


def crate(x=0.0, y=0.0, z=0.2, **keys):
    return box((x, y, z), (0.4, 0.4, 0.4), **{"id": "crate", "mass": 5, **keys})


def cone(x, y=0.0, **keys):
    shape = trimesh.creation.cone(0.15, 0.7, sections=16)
    return mesh(shape.vertices, shape.faces, id="cone", pos=[x, y, 0], mass=2, **keys)


def yard(*obstacles, agent=None, **top):
    """By default its only agent is a car that stands far away."""
    keys = numbered(agent or car(y=50), obstacles=list(obstacles), **{"rate": 100} | top)
    return Simulation.load(keys, strict=True)


def after(sim, seconds, name):
    sim.step(round(seconds / sim.dt))
    return sim.obstacles[name]


def awake(sim):
    return set(sim.system("mujoco").free.awake)


@pytest.mark.parametrize("restitution", [0, 0.5, 0.9])
def test_a_ball_rebounds_to_the_square_of_its_restitution(restitution):
    sim = yard(ball((0, 0, 1.1), restitution=restitution))
    assert after(sim, 0.4, "ball").velocity == approx((0, 0, -0.4 * G))
    sim.step(6)
    top = max(after(sim, 0.01, "ball").pos[2] for _ in range(50))
    assert top - 0.1 == approx(restitution**2, abs=0.015)


@pytest.mark.parametrize("friction", [0.2, 0.5])
def test_a_crate_slides_as_far_as_its_friction_allows(friction):
    end = after(yard(crate(friction=friction, velocity=[1.2, 1.6, 0])), 1.3, "crate")
    way = 2**2 / (2 * friction * G)
    assert end.pos == approx((0.6 * way, 0.8 * way, 0.2), rel=0.015)


SLOPE = 0.2
DOWN, UP = np.array([cos(SLOPE), 0, -sin(SLOPE)]), np.array([sin(SLOPE), 0, cos(SLOPE)])
RAMPS = {
    "a box": box((-0.1 * UP + (0, 0, 2)).tolist(), (6, 2, 0.2), rpy=[0, SLOPE, 0]),
    "triangles": sheet(-DOWN + (0, -1, 2), 4 * DOWN, (0, 2, 0), 37, 11),
}


@pytest.mark.parametrize("ramp", RAMPS)
def test_on_a_ramp_round_things_roll_and_a_crate_stays(ramp):
    def place(y, height):
        return (height * UP + (0, y, 2)).tolist()

    drum = cylinder(place(0.6, 0.1), 0.1, 0.3, id="drum", rpy=[pi / 2, 0, 0], mass=3)
    held = crate(*place(-0.6, 0.2), rpy=[0, SLOPE, 0])
    sim = yard(RAMPS[ramp], ball(place(0, 0.1)), drum, held)
    pull = G * (sin(SLOPE) - ROLLING)
    assert after(sim, 1, "ball").velocity == approx(5 / 7 * pull * DOWN, abs=0.015)
    assert sim.obstacles["drum"].velocity == approx(2 / 3 * pull * DOWN, abs=0.015)
    assert sim.obstacles["crate"].pos == approx(held["pos"], abs=5e-4)
    assert awake(sim) == {"ball", "drum"}


def test_a_fixed_obstacles_friction_counts_unless_the_free_one_has_its_own():
    ice = box((0, 0, 0.05), (9, 9, 0.1), friction=0.05)
    plain, rough = crate(z=0.3, velocity=[2, 0, 0]), crate(0, 2, 0.3, id="rough", friction=0.3)
    sim = yard(ice, plain, rough | {"velocity": [2, 0, 0]})
    assert after(sim, 0.5, "crate").velocity[0] == approx(2 - 0.05 * G / 2, rel=0.01)
    assert sim.obstacles["rough"].velocity[0] == approx(2 - 0.3 * G / 2, rel=0.02)


@pytest.mark.parametrize(("ahead", "falls"), [(-0.1, False), (0.1, True)])
def test_its_centre_of_mass_decides_whether_it_falls_off_an_edge(ahead, falls):
    sim = yard(box((-0.5, 0, 0.5)), crate(z=1.2, center_of_mass=[ahead, 0, 0]))
    assert (after(sim, 1, "crate").pos[2] < 1) == falls


def test_a_stack_sleeps_without_creeping_and_falls_when_its_foot_is_removed():
    sim = yard(*(crate(0.02 * k, 0, 0.2 + 0.4 * k, id=f"c{k}") for k in range(5)))
    top = after(sim, 0.8, "c4")
    assert top.pos == approx((0.08, 0, 1.8), abs=0.002)
    assert not awake(sim)
    assert after(sim, 5, "c4") is top
    sim.remove_obstacle("c0")
    assert after(sim, 1, "c4").pos[2] == approx(1.4, abs=0.005)


def test_one_that_starts_in_the_floor_rises_out_of_it_and_is_not_thrown():
    sim = yard(crate(z=0))
    assert max(after(sim, 0.01, "crate").pos[2] for _ in range(150)) == approx(0.2, abs=0.003)


def test_a_small_fast_ball_does_not_pass_through_single_triangles():
    wall = sheet((1, -1, 0), (0, 2, 0), (0, 0, 2), 3, 3)
    sim = yard(wall, ball((0, 0, 1), 0.008, velocity=[60, 0, 0], restitution=0.5))
    assert after(sim, 0.03, "ball").velocity[0] == approx(-30, rel=0.01)


@pytest.mark.parametrize("floor", [[], [sheet((-1, -1, 0.1), (2, 0, 0), (0, 2, 0), 9, 9)]])
def test_a_mesh_rests_on_its_hull_even_if_it_is_flat(floor):
    mat = sheet((0.3, 0, 0.2), (0.5, 0, 0), (0, 0.5, 0), 2, 2, id="mat", mass=0.5)
    sim, height = yard(*floor, cone(-0.3) | {"pos": [-0.3, 0, 0.15]}, mat), 0.1 * len(floor)
    assert after(sim, 1, "cone").pos == approx((-0.3, 0, height), abs=0.002)
    assert sim.obstacles["mat"].pos == approx((0, 0, height - 0.2), abs=0.003)
    assert not awake(sim)


@pytest.mark.parametrize("collisions", ["solid", "report"])
def test_a_car_knocks_a_cone_over(collisions):
    tall = car(vx=10, collisions=collisions)
    tall["vehicle"]["overrides"] |= {"ground_clearance": 0.3}
    sim = yard(cone(8), agent=tall)
    sim.step(35)
    assert not awake(sim)
    tilts = [after(sim, 0.01, "cone").rpy for _ in range(100)]
    assert min(cos(roll) * cos(pitch) for roll, pitch, _ in tilts) < 0.2
    assert sim.state(0).vx > 9.3
    assert (sim.contacts[0].other, sim.contacts[0].speed) == ("cone", approx(9.9, abs=0.15))


def test_a_cone_that_is_wedged_between_a_car_and_the_road_is_not_shot_out():
    sim = yard(cone(3.8), agent=car(vx=5))
    speeds = [np.linalg.norm(after(sim, 0.01, "cone").velocity) for _ in range(10)]
    assert 5 < max(speeds) < 1.15 * 5


@pytest.mark.parametrize("is_removed", [False, True])
def test_what_lies_on_a_parked_car_falls_when_the_car_is_taken_away(is_removed):
    load = box((1.3, 0, 1.8), (0.3, 0.3, 0.3), id="load", mass=3)
    sim = Simulation.load(numbered(car(), obstacles=[load]))
    assert after(sim, 1.0, "load").pos[2] > 1
    sim.remove_agent(0) if is_removed else sim.move_agent(0, x=30)
    assert after(sim, 1.2, "load").pos[2] == approx(0.15, abs=0.002)


def test_a_robot_wakes_only_what_it_comes_to():
    others = [crate(k % 6, 2 + k // 6, id=f"c{k}") for k in range(30)]
    sim = yard(cone(1.2), *others, agent=AMR)
    run_for(sim, 0.5, TwistCommand(1, 0))
    assert not awake(sim)
    run_for(sim, 0.8, TwistCommand(1, 0))
    assert awake(sim) == {"cone"}
    assert (sim.contacts[0].other, sim.contacts[0].kind) == ("cone", "obstacle")


@pytest.mark.parametrize(("mass", "moves"), [(20, True), (60, False)])
def test_a_robot_pushes_a_pallet_that_its_motors_can(mass, moves):
    """Its motors give 149 N, and the pallet takes 4.9 N for each kilogram."""
    pallet = box((1.1, 0, 0.072), (1.2, 0.8, 0.144), id="pallet", mass=mass, friction=0.5)
    sim = yard(pallet, agent=AMR)
    state = run_for(sim, 2, TwistCommand(0.3, 0))
    assert state.vx == approx(0.3 * moves, abs=0.01)
    assert sim.obstacles["pallet"].pos[0] - state.x == approx(1.05, abs=0.003)
    assert len(sim.contacts) == 1


def test_a_lidar_sees_it_where_it_is():
    lidar = mounted("lidar", (0, 0, 0.2))
    sim = yard(crate(6, velocity=[2, 0, 0], friction=0), agent=car(sensors=[lidar]))
    sim.step(50)
    assert np.nanmin(sim.measure(0, "lidar").ranges) == approx(6.8, abs=0.1)


def test_one_is_added_thrown_and_reset_in_a_scene_that_had_none():
    sim = yard(box((9, 9, 0.5), id="post"))
    start = sim.snapshot()
    sim.add_obstacle(crate(z=0.5))
    assert after(sim, 0.8, "crate").pos[2] == approx(0.2, abs=0.001)
    sim.move_obstacle("crate", (0, 0, 5), velocity=(1, 0, 0), angular_velocity=(0, 0, 1))
    flying = after(sim, 0.5, "crate")
    assert (flying.pos[0], flying.rpy[2]) == approx((0.5, 0.5))
    sim.reset(added=False)
    assert sim.obstacles["crate"].pos == (0, 0, 0.5)
    assert after(sim, 0.1, "crate").velocity[2] == approx(-0.1 * G)
    sim.restore(start)
    assert after(sim, 0.1, "post").pos == (9, 9, 0.5)
    assert "mujoco" not in sim.systems
    with pytest.raises(SceneError, match="has no mass"):
        sim.move_obstacle("post", velocity=(1, 0, 0))


@pytest.mark.parametrize("steps", [0, 45, 90])
def test_a_run_repeats_to_the_bit_from_a_snapshot(steps):
    things = (cone(1), crate(1.5, 0.1), ball((3, 3, 1), restitution=0.7), crate(5, id="far"))
    sim, other = yard(*things, agent=AMR), yard(*things, agent=AMR)
    sim.set_input(0, TwistCommand(1, 0))
    sim.step(steps)
    sim.move_obstacle("far", (5, 0, 0.3))
    snapshot = pickle.loads(pickle.dumps(sim.snapshot()))
    sim.step(80)
    expected = sim.state_hash()
    for again in (sim, other):
        again.restore(snapshot)
        again.step(80)
        assert again.state_hash() == expected
    sim.move_obstacle("far", (6, 0, 0.2))
    assert sim.state_hash() != expected


def test_it_goes_on_while_robots_come_and_go():
    sim = yard(ball((0, 0, 9)))
    sim.step(10)
    robot = sim.add_agent(AMR | {"spawn": {"x": 3, "y": 0}})
    sim.step(10)
    sim.remove_agent(robot)
    assert after(sim, 0.1, "ball").velocity[2] == approx(-0.3 * G)


def test_runs_of_a_campaign_do_not_share_it():
    jobs = [Job(k, yard(crate(9)).scene, {"dist": None}) for k in range(2)]
    assert len(list(grouped(jobs, 32))) == 2


def test_a_ball_rolls_down_a_graded_road_and_a_crate_sleeps_on_it():
    lean = np.array([-sin(SLOPE), 0, cos(SLOPE)])
    held = crate(*(0.2 * lean + (0, 2, 0)).tolist(), rpy=[0, -SLOPE, 0])
    sim = yard(ball((0.1 * lean).tolist()), held, grade=SLOPE)
    speed = np.linalg.norm(after(sim, 1, "ball").velocity)
    assert speed == approx(5 / 7 * G * (sin(SLOPE) - ROLLING), rel=0.01)
    assert sim.obstacles["crate"].pos == approx(held["pos"], abs=5e-4)
    assert awake(sim) == {"ball"}


def test_on_a_height_map_a_ball_rolls_downhill_and_a_crate_comes_to_rest(tmp_path):
    image = save_image(tmp_path / "slope.png", np.tile(np.arange(256), (256, 1)))
    terrain = {"file": image, "size": [120, 120, 12], "pos": [0, 0, -6]}
    sim = yard(ball((0, 0, 0.102)), crate(0, 2, 0.3), terrain=terrain)
    assert after(sim, 1.5, "ball").velocity[0] == approx(-5 / 7 * G * 0.097 * 1.5, rel=0.03)
    assert sim.obstacles["crate"].pos[2] == approx(0.2, abs=0.01)
    assert awake(sim) == {"ball"}
