"""Robots among concave meshes, against what they do among boxes of the same outline."""

import numpy as np
import pytest
import trimesh
from builders import numbered, run_for
from pytest import approx
from worlds import box, mesh, sheet

from vdsim_ros import SceneError, Simulation, TwistCommand

AHEAD = TwistCommand(0.5, 0)


def amr(x=0.0, y=0.0, yaw=0.0, **overrides):
    vehicle = {"blueprint": "amr.standard", "overrides": overrides}
    return {"spawn": {"x": x, "y": y, "yaw": yaw}, "vehicle": vehicle}


def joined(*boxes, **keys):
    solids = [trimesh.creation.box(b["size"]).apply_translation(b["pos"]) for b in boxes]
    whole = trimesh.util.concatenate(solids)
    return mesh(whole.vertices, whole.faces, **keys)


def test_it_drives_through_a_door_and_under_a_table_to_the_back_wall():
    front = [box((1, side * 1.2, 1), (0.1, 1.7, 2)) for side in (1, -1)]
    legs = [box((x, y, 0.2), (0.05, 0.05, 0.4)) for x in (1.5, 2) for y in (0.35, -0.35)]
    tops = [box((1, 0, 1.9), (0.1, 0.7, 0.2)), box((1.75, 0, 0.4), (0.6, 0.8, 0.04))]
    building = joined(*front, *legs, *tops, box((3.05, 0, 1), (0.1, 4, 2)))
    sim = Simulation.load(numbered(amr(), obstacles=[building]))
    assert run_for(sim, 3, TwistCommand(1, 0)).x > 2.3
    assert run_for(sim, 1, AHEAD).x == approx(2.55, abs=0.003)
    assert [(event.other, event.normal) for event in sim.contacts] == [("mesh", approx((-1, 0, 0)))]
    assert sim.contacts[0].position[0] == approx(3, abs=0.003)


@pytest.mark.parametrize(("side", "cells"), [(1, 1), (-1, 1), (1, 100)])
def test_single_triangles_stop_it_from_either_side(side, cells):
    wall = sheet((0, -0.5, 0), (0, 1, 0), (0, 0, 1), cells, cells)
    sim = Simulation.load(numbered(amr(0.55 * side), obstacles=[wall]))
    state = run_for(sim, 0.8, TwistCommand(-0.5 * side, 0))
    assert (state.x, state.y, state.yaw) == approx((0.45 * side, 0, 0), abs=0.002)


@pytest.mark.parametrize("yaw", [0.02, 0.4])
def test_it_slides_along_many_triangles_or_joined_blocks_as_along_one_box(yaw):
    blocks = [box((x, 0.6, 0.5), (0.25, 0.2, 1)) for x in np.arange(-1, 4, 0.25)]
    many = sheet((-1, 0.5, 0), (5, 0, 0), (0, 0, 1), 100, 20)
    y, ends = 0.49 - 0.45 * np.sin(yaw) - 0.3 * np.cos(yaw), []
    robot = amr(0, float(y), yaw, friction=0.05)
    for wall in (box((1.5, 0.6, 0.5), (5, 0.2, 1)), many, joined(*blocks)):
        sim = Simulation.load(numbered(robot, obstacles=[wall], rate=100))
        sim.push(0, (0, 700, 0), 3)
        state = run_for(sim, 3, AHEAD)
        ends.append((state.x, state.y, state.yaw))
        assert sim.contacts
    assert ends[0][0] > 0.1
    assert ends[1:] == [approx(ends[0], abs=0.01)] * 2


def test_the_edge_of_a_single_triangle_stops_it():
    blade = mesh([(0.6, 0, 0.2), (2, 1, 0.2), (2, -1, 0.2)], [(0, 1, 2)])
    sim = Simulation.load(numbered(amr(), obstacles=[blade]))
    assert run_for(sim, 1, AHEAD).x == approx(0.15, abs=0.003)


@pytest.mark.parametrize("speed", [2.9, 9.5])
def test_flung_at_single_triangles_it_rebounds(speed):
    robot = amr(restitution=0.5, motor_rpm=23_000)
    robot["spawn"]["vx"] = speed
    wall = sheet((0.5, -2, 0), (0, 4, 0), (0, 0, 2), 7, 5)
    sim = Simulation.load(numbered(robot, obstacles=[wall], rate=100))
    assert run_for(sim, 0.06).vx == approx(-0.5 * speed, rel=0.12)


def test_a_sphere_is_round_to_it():
    ball = {"shape": "sphere", "radius": 0.5, "pos": [1, 0, 0.7]}
    sim = Simulation.load(numbered(amr(), obstacles=[ball]))
    assert run_for(sim, 1.5, AHEAD).x == approx(1 - 0.3 - 0.45, abs=0.01)


def test_it_may_be_put_within_a_mesh_but_not_across_it():
    sim = Simulation.load(numbered(amr(), obstacles=[joined(box((5, 0, 0), (3, 3, 3)))]))
    sim.move_agent(0, x=5)
    with pytest.raises(SceneError, match="'mesh'"):
        sim.move_agent(0, x=3.6)
