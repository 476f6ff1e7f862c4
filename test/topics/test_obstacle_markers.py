"""Obstacles as rviz gets them, read from bags."""

import numpy as np
import pytest
import trimesh
from bags import decoded
from PIL import Image
from pytest import approx
from transforms3d.quaternions import quat2mat
from worlds import box, car, looking

from vdsim_ros import Recorder
from vdsim_ros.topics.obstacle_markers import MOST_SCENERY_TRIANGLES
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.schedule import Schedule

CUBE, SPHERE, TRIANGLE_LIST = 1, 2, 11


def mesh(shape, name, **keys):
    shape.export(name)
    return {"shape": "mesh", "file": name, "pos": [0, 9, 1], **keys}


def shown(message):
    return [marker for marker in message.markers if marker.ns == "obstacles"]


def points_of(marker):
    at, turn = marker.pose.position, marker.pose.orientation
    points = np.array([(point.x, point.y, point.z) for point in marker.points])
    return points @ quat2mat((turn.w, turn.x, turn.y, turn.z)).T + (at.x, at.y, at.z)


def recorded(*obstacles):
    with Recorder(sim := looking(obstacles=list(obstacles)), "bag"):
        sim.step()
    return decoded("bag")


@pytest.mark.parametrize("name", ["a", "abcde"])
def test_each_visible_part_has_its_place_and_its_colour(name):
    wedge = trimesh.Trimesh([(0, 0, 0), (1, 0, 0), (0, 2, 3)], [(0, 1, 2)])
    parts = [
        mesh(wedge, "wedge.stl", pos=[1, 0, 0], scale=2, color="red"),
        mesh(wedge, "wedge.stl", pos=[0, 0, 0]),
        {"shape": "sphere", "radius": 0.5, "pos": [0, 0, 4], "color": "blue"},
        box((0, 0, 0), visible=False),
    ]
    messages = recorded({"id": name, "pos": [10, 20, 0], "rpy": [0, 0, np.pi / 2], "parts": parts})
    ball, red, grey = shown(messages["/vdsim/scenery"][0])
    assert (ball.type, ball.pose.position.z, ball.scale.x, ball.color.b) == (SPHERE, 4, 1, 1)
    assert (red.type, red.text, red.color.r, red.color.g) == (TRIANGLE_LIST, name, 1, 0)
    assert points_of(red) == approx(np.array([(10, 21, 0), (10, 23, 0), (6, 21, 6)]))
    assert points_of(grey) == approx(np.array([(10, 20, 0), (10, 21, 0), (8, 20, 3)]))
    assert not shown(messages["/vdsim/markers"][0])


def test_a_triangle_has_the_colour_of_its_place_in_the_texture():
    image = Image.fromarray(np.array([[(255, 0, 0)], [(0, 0, 255)]], np.uint8))
    corners = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1)]
    uv = [(0.5, 0.2)] * 3 + [(0.5, 0.8)] * 3
    visual = trimesh.visual.TextureVisuals(uv=uv, image=image)
    sheets = trimesh.Trimesh(corners, [(0, 1, 2), (3, 4, 5)], visual=visual)
    (marker,) = shown(recorded(mesh(sheets, "sheets.glb", up="z"))["/vdsim/scenery"][0])
    hues = [(color.r > 0, color.b > 0, color.a) for color in marker.colors]
    assert hues == [(False, True, 1)] * 3 + [(True, False, 1)] * 3


def test_a_fine_mesh_is_simplified_and_keeps_its_shape():
    fine = mesh(trimesh.creation.icosphere(6), "ball.stl")
    coarse = mesh(trimesh.creation.box(), "box.stl")
    ball, cube = map(points_of, shown(recorded(fine, coarse)["/vdsim/scenery"][0]))
    assert MOST_SCENERY_TRIANGLES / 4 < len(ball) / 3 < MOST_SCENERY_TRIANGLES
    assert np.linalg.norm(ball - (0, 9, 1), axis=1) == approx(1, abs=0.001)
    assert np.linalg.det((ball - (0, 9, 1)).reshape(-1, 3, 3)).sum() / 6 == approx(4.19, rel=0.01)
    assert len(cube) == 36


def test_the_scenery_is_sent_again_only_when_it_loses_or_regains_an_obstacle():
    sim = looking(obstacles=[mesh(trimesh.creation.box(), "box.stl", id="hut")])
    schedule = Schedule(SceneTopics(sim), lambda topics: [(t, t.name) for t in topics])

    def is_sent():
        return "/vdsim/scenery" in [name for name, _ in schedule.changed(at_once=True)]

    assert is_sent()
    sim.add_agent(car(1, x=20))
    sim.add_obstacle(mesh(trimesh.creation.box(), "box.stl", id="new"))
    assert not is_sent()
    sim.move_obstacle("hut", (0, 20, 1))
    assert is_sent()
    sim.move_obstacle("hut", (0, 30, 1))
    assert not is_sent()
    with Recorder(sim, "bag"):
        sim.step()
    assert points_of(shown(decoded("bag")["/vdsim/markers"][0])[0]).mean(axis=0)[1] == approx(30)
    sim.reset()
    assert is_sent()


def test_a_free_obstacles_parts_ride_on_its_frame():
    crate = {"id": "crate", "pos": [0, 9, 0], "mass": 3, "parts": [box((0, 0, 0.5))]}
    (marker,) = shown(recorded(crate)["/vdsim/markers"][0])
    assert (marker.type, marker.header.frame_id, marker.frame_locked) == (
        CUBE,
        "obstacles/crate",
        True,
    )
    assert (marker.pose.position.y, marker.pose.position.z) == (0, 0.5)
