"""Triangles and spheres as convex solids, and the query for a mesh's triangles."""

import numpy as np
import pytest
import trimesh
from pytest import approx
from transforms3d.euler import euler2mat

from vdsim_ros.core.jit import kernel
from vdsim_ros.formats.meshes.mesh import make_mesh
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import mesh_part
from vdsim_ros.world.geometry.convex import meet
from vdsim_ros.world.geometry.obstacles import Obstacles
from vdsim_ros.world.geometry.penetration import penetration
from vdsim_ros.world.geometry.primitives import nearest_point
from vdsim_ros.world.geometry.shapes import BOX, SPHERE, Solid, solid_of
from vdsim_ros.world.geometry.triangles import corners_of, triangle_solid, triangles_near

ZERO = (0.0, 0.0, 0.0)


def solid(kind, centre, half, rpy=ZERO):
    return Solid(kind, tuple(centre), tuple(map(tuple, euler2mat(*rpy).T)), tuple(half))


@kernel
def against_triangle(a, b, c, other):
    triangle = triangle_solid(a, b, c)
    meets = meet(other, triangle, ZERO)[0]
    depths = penetration(other, triangle, ZERO).depth, penetration(triangle, other, ZERO).depth
    return meets, meet(triangle, other, ZERO)[0], depths, nearest_point(triangle, other.centre)


@kernel
def touched(meshes, table, other, trail):
    near = triangles_near(meshes, 0, solid_of(table[0]), other, trail)
    return [(corners_of(t), t.axes[2]) for t in near if meet(other, t, trail)[0]]


def test_a_sphere_meets_a_triangle_within_its_radius_of_the_nearest_point():
    dice = np.random.default_rng(1)
    for _ in range(500):
        corners, centre = dice.normal(size=(3, 3)), dice.normal(size=3)
        nearest = trimesh.triangles.closest_point([corners], [centre])[0]
        depth = 0.8 - np.linalg.norm(nearest - centre)
        ball = solid(SPHERE, centre, [0.8] * 3)
        meets, is_met, depths, found = against_triangle(*map(tuple, corners), ball)
        assert found == approx(nearest, abs=1e-9)
        assert meets == is_met == (depth > 0)
        assert depth < 0 or depths == approx((depth, depth), abs=5e-3)


def test_a_box_is_as_deep_in_a_triangle_as_along_the_best_separating_axis():
    dice = np.random.default_rng(2)
    for _ in range(500):
        corners, half = dice.normal(size=(3, 3)), dice.uniform(0.1, 1, 3)
        edges = corners - np.roll(corners, 1, axis=0)
        pairs = np.cross(edges[:, None], np.eye(3)).reshape(-1, 3)
        axes = np.vstack([np.eye(3), np.cross(*edges[:2]), pairs])
        axes /= np.linalg.norm(axes, axis=1)[:, None]
        along, reach = corners @ axes.T, np.abs(axes) @ half
        depth = min((reach - along.min(axis=0)).min(), (reach + along.max(axis=0)).min())
        meets, is_met, depths, _ = against_triangle(*map(tuple, corners), solid(BOX, ZERO, half))
        assert meets == is_met == (depth > 0)
        assert depth < 0 or depths == approx((depth, depth), abs=1e-6)


@pytest.mark.parametrize("scale", [(1.0, 1.0, 1.0), (2.0, -0.5, 1.5)])
def test_the_query_finds_each_triangle_that_a_sphere_touches_facing_outward(scale):
    ball, pos, rpy = trimesh.creation.icosphere(3), (5.0, 6.0, 7.0), (0.3, 0.2, 1.0)
    part = mesh_part(make_mesh(ball.vertices + 3, ball.faces), scale)
    shapes = Obstacles([Obstacle("m", pos, rpy, (part,))]).shapes
    world = ((ball.vertices + 3) * scale @ euler2mat(*rpy).T + pos)[ball.faces]
    for centre in world[::97, 0] + 0.05:
        nearest = trimesh.triangles.closest_point(world, np.tile(centre, (len(world), 1)))
        expected = world[np.linalg.norm(nearest - centre, axis=1) < 0.3].mean(axis=1)
        found = touched(shapes.meshes, shapes.table, solid(SPHERE, centre, [0.3] * 3), ZERO)
        middles = np.mean([corners for corners, _ in found], axis=1)
        assert np.sort(middles, axis=0) == approx(np.sort(expected, axis=0))
        outward = middles - world.mean(axis=(0, 1))
        assert (np.sum(outward * [normal for _, normal in found], axis=1) > 0).all()


def test_the_query_finds_a_wall_that_a_solid_has_passed_through():
    wall = make_mesh([(0, -5, -5), (0, 5, -5), (0, 0, 5)], [(0, 1, 2)])
    shapes = Obstacles([Obstacle("m", ZERO, ZERO, (mesh_part(wall),))]).shapes
    ball = solid(SPHERE, (2.0, 0.0, 0.0), [0.3] * 3)
    assert len(touched(shapes.meshes, shapes.table, ball, (-4.0, 0.0, 0.0))) == 1
    assert len(touched(shapes.meshes, shapes.table, ball, (-1.0, 0.0, 0.0))) == 0
