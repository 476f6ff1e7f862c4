"""What the view draws of a world, and what it saves of it."""

import io
from math import inf
from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from builders import ROOT, write
from PIL import Image
from pytest import approx
from sockets import wait_until
from worlds import box, car

from tools.browser import press
from validation.layouts import floor_scene, robot
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene

pytest.importorskip("rclpy", reason="this installation has no ROS")

from viewer import (
    begin_editing,
    browser_fixture,  # noqa: F401
    move,
    pixels,
    position,
    saved,
    viewing_fixture,  # noqa: F401
)

from vdsim_ros.view.picture.cutaway import Cutaway
from vdsim_ros.view.picture.gltf import glb_files
from vdsim_ros.view.saved_world import keys_with_world
from vdsim_ros.world.tessellation.appearance import shown_mesh

WORKSHOP = ROOT / "examples/workshop/worlds/workshop.sdf"
UP = np.array([0.0, 0.0, 1.0])


def meshes_of(part, height=inf):
    files = glb_files(shown_mesh(part, 1000), UP, height)
    return [trimesh.load_mesh(io.BytesIO(glb), "glb") for glb in files]


def test_an_image_lies_upright_on_its_face_and_is_cut_with_it():
    Image.fromarray(np.zeros((4, 4, 4), np.uint8)).save("clear.png")
    crate = box((0, 0, 0), (1, 2, 4), color="red", texture={"back": "clear.png"})
    (part,) = load_scene({"agents": [car(x=9)], "obstacles": [crate]}).obstacles[0].parts
    faces = meshes_of(part, height=1)
    assert sum(face.area for face in faces) == approx(2 + 6 * 3)
    (back,) = (face for face in faces if face.visual.material.baseColorTexture)
    x, y, z = back.vertices.T
    assert x == approx(-0.5)
    assert back.visual.uv == approx(np.column_stack([0.5 - y / 2, 0.5 + z / 4]))
    assert back.visual.material.baseColorTexture.getpixel((1, 1)) == approx((255, 0, 0), abs=2)


def test_buildings_are_cut_away_indoors_and_over_a_car_but_furniture_is_not():
    roof, wall = box((0, 0, 4), (20, 20, 0.2)), box((5, 0, 1.5), (0.2, 9, 3))
    shell = {"pos": [0, 0, 0], "parts": [box((x, x, 1.5), (1, 1, 3)) for x in (-4, 4)]}
    rack = box((0, 3, 1.5), (4, 1, 3))
    scene = load_scene(floor_scene([roof, wall, shell, rack], robot(0, (0, 0))))
    cutaway = Cutaway(scene)
    assert [cutaway.building_parts(o).all() for o in scene.obstacles] == [True, True, True, False]
    assert cutaway.is_needed
    assert Cutaway(load_scene({"agents": [car()], "obstacles": [roof]})).is_needed
    assert not Cutaway(load_scene({"agents": [car()], "obstacles": [shell]})).is_needed


def test_a_carpet_is_a_floor_and_casts_no_shadow_but_a_step_and_a_loose_mat_do():
    flat = box((3, 0, 0.005), (1, 1, 0.01))
    things = [flat, box((0, 3, 0.1), (1, 1, 0.2)), flat | {"pos": [6, 0, 0.005], "mass": 1}]
    scene = load_scene(floor_scene(things, robot(0, (0, 0))))
    floors = [Cutaway(scene).is_floor(o, o.part_bounds()[0, 1, 2]) for o in scene.obstacles]
    assert floors == [True, False, False]


def test_a_saved_scene_names_its_world_and_lists_only_the_models_that_were_changed():
    keys = scene_to_dict(load_scene(WORKSHOP))
    models = {model["id"]: model for model in keys["obstacles"]}
    assert "obstacles" not in keys_with_world(load_scene(keys), WORKSHOP)
    keys["obstacles"] = [models["walls"], models["drum"], models["bench"] | {"pos": [0, 2, 0]}]
    written = keys_with_world(edited := load_scene(keys), WORKSHOP)
    assert written["world"] == {"file": str(WORKSHOP), "leave_out": ["bench", "side_bench"]}
    assert [obstacle["id"] for obstacle in written["obstacles"]] == ["bench"]
    assert load_scene(written) == edited


def test_a_textured_mesh_under_a_roof_is_seen_clicked_moved_and_saved(viewing, probe):
    Image.new("RGB", (2, 2), "magenta").save("paint.png")
    trimesh.creation.box((1.5, 1.5, 0.5)).export("crate.stl")
    crate = {"id": "crate", "shape": "mesh", "file": "crate.stl", "pos": [-2, 0.5, 0.25]}
    things = [crate | {"texture": "paint.png"}, box((0, 0, 2.6), (11, 7, 0.2), id="roof")]
    scene = write(Path("hall.yaml"), {"world": str(WORKSHOP), "obstacles": things})
    page, _ = viewing(scene, paused=True)
    begin_editing(page)

    def crate_pixel():
        found = pixels(page, lambda red, green, blue: (red - green > 80) & (blue - green > 80))
        return found.mean(axis=0)

    before = crate_pixel()
    page.mouse.click(*before)
    page.get_by_text("Delete it").wait_for()
    move(page, 0, -2, 0)
    wait_until(lambda: position(probe, "crate") == approx((0, -2)))
    press(page, "Edit the scene", "checkbox")
    wait_until(lambda: min(crate_pixel() - before) > 50)
    press(page, "Save")
    keys = yaml.safe_load(saved(page, "my_hall.yaml").read_text())
    assert keys["world"] == {"file": str(WORKSHOP)}
    assert [obstacle["pos"] for obstacle in keys["obstacles"]] == [[0, -2, 0.25], [0, 0, 2.6]]
