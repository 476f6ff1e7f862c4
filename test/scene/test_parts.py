"""Obstacles of parts and meshes: their keys, and the copies that are made of them."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from builders import cli, one_car, write
from mesh_files import SQUARE, SQUARE_UV, mesh, save_obj, save_square
from pytest import approx
from worlds import box, save_image

from vdsim_ros.core.errors import SceneError
from vdsim_ros.factory.clearance.floor_plan import FloorPlan, outlines_between
from vdsim_ros.formats.meshes.mesh import make_mesh
from vdsim_ros.scene.files.copy import copy_scene
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import mesh_part
from vdsim_ros.world.world import World


def textured_square():
    Path("model/images").mkdir(parents=True)
    save_image(Path("model/images/a.png"), [[(1, 2, 3)]])
    return save_square("model/meshes/sign.obj", "map_Kd ../images/a.png")


def test_a_resolved_scene_loads_equal():
    square, image = textured_square(), "model/images/a.png"
    parts = [
        {"shape": "sphere", "radius": 0.3, "texture": image, "solid": False, "scanned": True},
        mesh(square, (1, 2, 3), rpy=[0, 1, 0], scale=[1, -2, 3], up="y", collision="box"),
        mesh(square, texture=image),
        mesh(square, texture={"side": image}, color="red"),
    ]
    body = {"mass": 2, "friction": 0, "restitution": 0.5, "center_of_mass": [0, 0, 0.1]}
    scene = load_scene(
        one_car(obstacles=[{"pos": [9, 0, 0], "parts": parts, **body}, mesh(square)])
    )
    made = mesh_part(make_mesh(SQUARE, [(0, 1, 2)], SQUARE_UV[:3]))
    more = Obstacle("made", (1.0, 2.0, 3.0), (0.0, 0.0, 0.0), (made,))
    scene = replace(scene, obstacles=(*scene.obstacles, more))
    assert load_scene(yaml.safe_load(scene_to_yaml(scene))).obstacles == scene.obstacles
    assert scene.obstacles[0].parts[2].mesh.vertices.max(axis=0) == approx((0, 0.5, 0.5))


def test_a_copy_has_the_files_that_its_meshes_name():
    obstacles = [mesh(textured_square()), mesh(save_obj("model/bare.obj", SQUARE, [(0, 1, 2)]))]
    scene = load_scene(write(Path("scene.yaml"), one_car(obstacles=obstacles * 2)))
    copy_scene(scene, Path("copy"))
    shutil.rmtree("model")
    copy = load_scene("copy/scene.yaml")
    assert (copy.obstacles, copy.warnings) == (scene.obstacles, scene.warnings)


def test_a_campaign_keeps_its_meshes_and_notices_a_changed_texture():
    scene = one_car(obstacles=[mesh(textured_square(), (50, 0, 0))], sim={"t_end": 0.1})
    obstacles = load_scene(write(Path("scene.yaml"), scene)).obstacles
    write(Path("campaign.yaml"), {"runs": [{"scenario": "scene.yaml"}]})
    cli("batch", "run", "campaign.yaml", "--out", "out")
    cli("batch", "run", "campaign.yaml", "--out", "out", "--resume")
    save_image(Path("model/images/a.png"), [[(4, 5, 6)]])
    assert load_scene(next(Path("out/resolved").glob("*.yaml"))).obstacles == obstacles
    resumed = cli("batch", "run", "campaign.yaml", "--out", "out", "--resume", status=2)
    assert "other parameters, files or metrics" in resumed.stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "shape: missing"),
        ({"parts": []}, "at least one part"),
        ({"parts": [{"shape": "box"}]}, r"parts\[0\].size: missing"),
        ({"parts": [box((0, 0, 0))], "color": "red"}, "color: belongs in one of"),
        (box((0, 0, 0), mass=1, solid=False), "needs a solid part"),
        (mesh("m.obj", scale=[1, 0, 1]), "scale: expected factors"),
        (mesh("m.obj", scale="big"), "scale.*expected a number"),
        ({"shape": "mesh", "data": "abcd"}, "data: is not a mesh"),
    ],
)
def test_what_cannot_be_is_refused(keys, message):
    with pytest.raises(SceneError, match=message):
        load_scene(one_car(obstacles=[{"pos": [0, 0, 0], **keys}]))


def test_the_floor_plan_has_a_mesh_s_doorway():
    arch = [(0, 0), (1, 0), (1, 2), (2, 2), (2, 0), (3, 0), (3, 3), (0, 3)]
    wall = save_obj("wall.obj", [(x, 5, z) for x, z in arch], [range(8)])
    scene = load_scene(one_car(obstacles=[mesh(wall)]))
    for height, gap in ((1.9, 0.5), (2.1, 0)):
        plan = FloorPlan(outlines_between(World(scene, scene.obstacles), 0.1, height))
        assert plan.distances((1.5, 5)).min() == approx(gap, abs=1e-4)
