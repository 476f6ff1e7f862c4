"""Robots on slopes, ramps and thresholds, against closed forms."""

from math import asin, atan, cos, hypot, sin, tan

import numpy as np
import pytest
from builders import sample
from grounds import save_strips, tilted_box, trace
from PIL import Image
from worlds import box

from validation.layouts import AWS_WAREHOUSE, run_to_goals, warehouse_tour_scene
from vdsim_ros import Simulation, TwistCommand
from vdsim_ros.core.state import GRAVITY

ROBOTS = ["amr.small", "amr.standard", "amr.heavy"]


def start(blueprint="amr.standard", agent=None, **top):
    agents = [{"id": 0, "vehicle": {"blueprint": blueprint}, **(agent or {})}]
    return Simulation.load({"agents": agents, **top}, strict=True)


def drive(sim, speed, seconds):
    sim.set_input(0, TwistCommand(speed, 0.0))
    return trace(sim, seconds, "x", "z", "vx", "ax")


def steepest_by_motors(blueprint):
    amr = start(blueprint).agent(0).model
    limits = amr.drive.limits(1.0)
    return asin((limits.drive_force - limits.rolling_force) / (amr.params.mass * GRAVITY))


def ramp(form, angle, folder):
    if form == "box":
        return {"obstacles": [tilted_box(1.0, angle)]}
    return {"terrain": save_strips(folder / "ramp.obj", [(-3, 0), (1, 0), (21, 20 * tan(angle))])}


@pytest.mark.parametrize("blueprint", ROBOTS)
@pytest.mark.parametrize("form", ["box", "mesh"])
@pytest.mark.parametrize(("share", "climbs"), [(0.9, True), (1.1, False)])
def test_a_robot_climbs_what_its_motors_allow(tmp_path, blueprint, form, share, climbs):
    angle = share * steepest_by_motors(blueprint)
    sim = start(blueprint, **ramp(form, angle, tmp_path))
    x, _, speed, _ = drive(sim, 0.25, 12)
    if climbs:
        assert speed[-1] == pytest.approx(0.25, rel=0.03)
        assert sim.state(0).pitch == pytest.approx(-angle, abs=0.01)
    else:
        assert x.max() < 1 + sim.agent(0).model.params.length
    assert sim.metrics(0)["contacts"] == 0


@pytest.mark.parametrize(("share", "climbs"), [(0.9, True), (1.1, False)])
def test_a_robot_climbs_what_the_ramps_friction_allows(share, climbs):
    p = start().agent(0).model.params
    mu = 0.15 * p.wheel_friction
    # The rear caster takes m g sin(angle) h / x off the driven wheels.
    angle = share * atan(mu / (1 + mu * p.cg[2] / p.caster_x))
    slope = tilted_box(0.0, angle, friction=0.15)
    sim = start(agent={"spawn": {"x": 10, "z": 2, "vx": 0.1}}, obstacles=[slope])
    x, *_ = drive(sim, 0.1, 4)
    assert x[-1] > 10.35 if climbs else x[-1] < 10.1


@pytest.mark.parametrize("blueprint", ROBOTS)
def test_a_low_threshold_is_crossed_and_felt_and_a_high_one_stops_it(blueprint):
    radius = start(blueprint).agent(0).model.params.wheel_radius
    low, high = (
        start(blueprint, obstacles=[box((1.5, 0, h / 2), (2 * radius, 3, h))])
        for h in (0.08 * radius, 0.5 * radius)
    )
    x, z, _, ax = drive(low, 0.25, 10)
    assert x[-1] > 2.3
    assert z.max() - z[0] == pytest.approx(0.08 * radius, rel=0.2)
    assert np.abs(ax[x > 0.5]).max() > 0.5
    assert low.metrics(0)["contacts"] == 0
    assert drive(high, 0.25, 10)[0].max() < 1.5
    assert high.metrics(0)["contacts"] >= 1


def incline(form, folder):
    """Each is z = x / 10."""
    if form == "image":
        Image.fromarray(np.array([[0, 255]] * 2, np.uint8)).save(folder / "slope.png")
        terrain = {"file": str(folder / "slope.png"), "size": [40, 40, 4], "pos": [0, 0, -2]}
        return {"terrain": terrain}
    if form == "mesh":
        return {"terrain": save_strips(folder / "s.obj", [(-20, -2), (20, 2)], half_width=20)}
    return {"grade": atan(0.1)}


@pytest.mark.parametrize("form", ["plane", "image", "mesh"])
def test_a_laden_robot_starts_drives_and_is_moved_on_a_slope(tmp_path, form):
    agent = {"spawn": {"x": 3}, "vehicle": {"blueprint": "amr.standard", "payload_kg": 10}}
    sim, angle = start(agent=agent, **incline(form, tmp_path)), atan(0.1)
    first = sim.state(0)
    assert (first.x, first.pitch) == pytest.approx((3, -angle), abs=3e-3)
    drive(sim, 0.3, 5)
    rolled = sim.bodies["joint_angle"][0, 0] * sim.agent(0).model.params.wheel_radius
    last = sim.state(0)
    assert (last.x - 3, last.z - first.z) == pytest.approx(
        (rolled * cos(angle), rolled * sin(angle)), rel=0.02
    )
    assert abs(sim.bodies["cargo_pos_b"][0, 0]) < 0.01
    sim.set_input(0, TwistCommand(0.0, 0.0))
    sim.place_agent(0, (-5, 2, np.pi / 2))
    sim.step(200)
    assert sim.bodies["base_pos_w"][0] == pytest.approx((-5, 2, -0.5), abs=5e-3)
    assert sim.state(0).roll == pytest.approx(-angle, abs=3e-3)
    saved, ahead = sim.snapshot(), trace(sim, 0.1, "x", "z")
    sim.restore(saved)
    assert np.array_equal(trace(sim, 0.1, "x", "z"), ahead)


def hills(folder):
    x, y = np.meshgrid(np.linspace(-15, 15, 121), np.linspace(-15, 15, 121))
    levels = (np.sin(x * 0.6) * np.cos(y * 0.5) + 1) / 2 * 65535
    Image.fromarray(levels.astype(np.uint16)).save(folder / "hills.png")
    return {"file": str(folder / "hills.png"), "size": [30, 30, 0.35]}


@pytest.mark.parametrize("site", ["ramp", "hills"])
@pytest.mark.parametrize("sensor", ["lidar", "camera"])
def test_the_navigation_takes_a_slope_for_no_wall_and_still_sees_walls(tmp_path, site, sensor):
    bridge = [(-3, 0), (2, 0), (6, 0.4), (8, 0.4), (12, 0), (20, 0)]
    terrain = hills(tmp_path) if site == "hills" else save_strips(tmp_path / "b.obj", bridge)
    eyes = {"blueprint": "amr.standard", "sensors": [{"type": sensor}]}
    agent = {"control": "internal", "goals": [[14, 0]], "vehicle": eyes}
    sim = start(agent=agent, terrain=terrain, obstacles=[box((7, 0, 1), (0.5, 0.5, 2))])
    x, y = trace(sim, 25, "x", "y")
    assert hypot(x[-1] - 14, y[-1]) < 0.2
    assert 0.55 < np.abs(y).max() < 2
    assert sim.metrics(0)["contacts"] == 0


def test_a_robot_tours_the_aws_warehouse_without_a_contact():
    sim = Simulation.load(warehouse_tour_scene(sample(AWS_WAREHOUSE)))
    run_to_goals(sim, 200)
    assert sim.status(0).goals_reached == len(sim.agent(0).goals), sim.status(0)
    assert not sim.contacts


def test_the_default_robot_stands_on_a_gazebo_height_map_below_zero(tmp_path):
    shape = f"<uri>{hills(tmp_path)['file']}</uri><size>30 30 0.4</size><pos>0 0 -3</pos>"
    link = (
        f"<link><collision><geometry><heightmap>{shape}</heightmap></geometry></collision></link>"
    )
    file = tmp_path / "hills.world"
    file.write_text(f"<sdf><world><model><static>1</static>{link}</model></world></sdf>")
    sim = Simulation.load(file)
    drive(sim, 0.2, 5)
    x, y, z = sim.bodies["base_pos_w"][0]
    assert z == pytest.approx(-2.8 + 0.2 * sin(0.6 * x) * cos(0.5 * y), abs=0.005)
    assert not sim.contacts
