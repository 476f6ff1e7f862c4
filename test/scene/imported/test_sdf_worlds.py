"""`world:` with SDF files."""

import json
import shutil
from math import pi
from pathlib import Path

import numpy as np
import pytest
from builders import one_car
from campaigns import resolved, single
from PIL import Image
from worlds import car, mounted

from vdsim_ros import Simulation
from vdsim_ros.cli.check import check_file
from vdsim_ros.core.errors import SceneError
from vdsim_ros.scene.files.copy import copy_scene
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.world.imported.world import solid_corners

EXAMPLE = Path(__file__).parents[3] / "examples/workshop"
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 0 1\nvt 0 0\nf 1/1 2/1 3/1\n"
MOVING = "<joint name='j' type='revolute'><parent>{}</parent><child>l</child></joint>"


def write(name, text):
    (path := Path(name).absolute()).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def shape(geometry, kind="collision", at="0 0 0", more=""):
    return f"<{kind}><pose>{at} 0 0 0</pose><geometry>{geometry}</geometry>{more}</{kind}>"


def box(size, **keys):
    return shape(f"<box><size>{size}</size></box>", **keys)


def model(link, name="m", static=True, more=""):
    return (
        f"<model name='{name}'><static>{static}</static><link name='l'>{link}</link>{more}</model>"
    )


def room(x=0, z=0):
    """Four walls around 6 by 6 m."""
    walls = [("0.2 6 2", x - 3, 0), ("0.2 6 2", x + 3, 0), ("6 0.2 2", x, -3), ("6 0.2 2", x, 3)]
    return model("".join(box(size, at=f"{x} {y} {z + 1}") for size, x, y in walls), "room")


def world_file(*models, name="w.sdf"):
    return write(name, f"<sdf version='1.9'><world name='w'>{''.join(models)}</world></sdf>")


def load(*models, scene=None, **keys):
    return load_scene(one_car(world={"file": world_file(*models), **keys}, **scene or {}))


def friction(mu):
    return f"<surface><friction><ode><mu>{mu}</mu></ode></friction></surface>"


def polyline(*points):
    listed = "".join(f"<point>{x} {y}</point>" for x, y in points)
    return f"<polyline>{listed}<height>2</height></polyline>"


@pytest.mark.parametrize(
    ("geometry", "volume", "size"),
    [
        ("<cone><radius>1</radius><length>3</length></cone>", pi, (2, 2, 3)),
        ("<ellipsoid><radii>1 2 3</radii></ellipsoid>", 8 * pi, (2, 4, 6)),
        (polyline((0, 0), (0, 3), (1, 3), (1, 1), (2, 1), (2, 0), (0, 0)), 8, (2, 3, 2)),
        (polyline((0, 0), (4, 0), (0, 4)) + polyline((1, 1), (2, 1), (1, 2)), 15, (4, 4, 2)),
    ],
)
def test_a_made_mesh_has_its_shapes_volume_and_survives_export(geometry, volume, size):
    scene = load("<include><uri>model://ground_plane</uri></include>", model(shape(geometry)))
    assert scene.obstacles[0].size == pytest.approx(size)
    assert np.linalg.det(solid_corners(scene.obstacles)).sum() / 6 == pytest.approx(
        volume, rel=0.01
    )
    assert load_scene(write("resolved.yaml", scene_to_yaml(scene))) == scene


def test_a_capsules_length_is_without_its_caps():
    scene = load(model(shape("<capsule><radius>0.5</radius><length>2</length></capsule>")))
    assert scene.obstacles[0].size == (1, 1, 3)


def test_a_height_map_has_its_top_row_at_plus_y_and_all_of_its_bits():
    Image.fromarray(np.array([[40000, 0], [0, 100]], np.uint16)).save("h.png")
    heights = "<heightmap><uri>h.png</uri><size>4 6 2</size><pos>1 0 1</pos></heightmap>"
    points = np.unique(solid_corners(load(model(shape(heights))).obstacles).reshape(-1, 3), axis=0)
    assert np.allclose(points, [(-1, -3, 1), (-1, 3, 3), (3, -3, 1.005), (3, 3, 1)])


def test_a_height_map_s_first_texture_repeats_by_its_size():
    Image.new("L", (2, 2), 9).save("h.png")
    layer = "<texture><diffuse>{}</diffuse><size>2</size></texture>"
    heights = f"<heightmap><uri>h.png</uri><size>4 6 2</size>{layer}</heightmap>"
    (part,) = load(model(shape(heights.format("h.png"), "visual"))).obstacles[0].parts
    assert part.textures[0].file.name == "h.png"
    assert np.allclose(part.mesh.uv, (part.mesh.vertices[part.mesh.triangles, :2] + (2, -3)) / 2)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (129, 129), np.uint8)).save("h.png")
    scene = load(model(shape(heights.format("h.png"), "visual")))
    text = scene_to_yaml(scene)
    # At this rate, the largest height map's visual and collision fit into a scene's file.
    assert len(text) < 129**2 * 15
    assert load_scene(write("resolved.yaml", text)) == scene
    stock = heights.format("file://media/materials/textures/grass_diffusespecular.png")
    scene = load(model(shape(stock, "visual")))
    assert (np.argmax(scene.obstacles[0].parts[0].color), scene.warnings) == (1, ())


def test_a_camera_sees_the_texture_and_the_markings_of_a_slab_that_is_the_ground():
    Image.new("RGB", (1, 1), "red").save("tiles.png")
    tiles = "<material><pbr><metal><albedo_map>tiles.png</albedo_map></metal></pbr></material>"
    green = "<material><diffuse>0 1 0</diffuse></material>"
    slab = box("6.2 6.2 0.2") + box("6.2 6.2 0.2", kind="visual", more=tiles)
    slab += box("0.5 0.5 0.002", kind="visual", at="0 0 0.101", more=green)
    camera = mounted("camera", (0, -50, 1), (0, pi / 2, 0), width=9, height=9)
    world = str(world_file(room(z=0.1), model(slab, "slab")))
    sim = Simulation.load({"agents": [car(y=50, sensors=[camera])], "world": world})
    assert not any(part.solid for part in sim.obstacles["slab"].parts)
    assert (sim.measure(0, "camera").rgb[4, [0, 4]] > 0).tolist() == [[1, 0, 0], [0, 1, 0]]


def test_a_submesh_is_scaled_and_centred():
    write("a.obj", f"o one\n{TRIANGLE}o two\nv 5 5 5\nv 7 5 5\nv 5 5 6\nf 4 5 6\n")
    piece = "<submesh><name>two</name><center>true</center></submesh>"
    scene = load(model(shape(f"<mesh><uri>a.obj</uri><scale>2 1 4</scale>{piece}</mesh>")))
    assert np.allclose(scene.obstacles[0].bounds, [(-2, 0, -2), (2, 0, 2)])


@pytest.mark.parametrize(
    ("sees", "scanned"), [("collision", (None, None)), ("visual", (False, True))]
)
def test_collisions_are_solid_and_visuals_visible(sees, scanned):
    parts = (
        load(model(box("1 1 1") + box("2 2 2", kind="visual")), lidar_sees=sees).obstacles[0].parts
    )
    assert [(p.size[0], p.solid, p.visible) for p in parts] == [(1, True, False), (2, False, True)]
    assert tuple(part.scanned for part in parts) == scanned


def test_a_missing_mesh_is_a_warning_for_a_visual_and_an_error_for_a_collision():
    mesh = "<mesh><uri>absent.stl</uri></mesh>"
    scene = load(model(box("1 1 1") + shape(mesh, "visual")))
    assert scene.obstacles[0].parts[0].visible
    assert "'absent.stl' was not found" in scene.warnings[0]
    with pytest.raises(SceneError, match=r"w\.sdf:1: .*'absent.stl' was not found"):
        load(model(shape(mesh)))


def test_welded_links_add_their_masses():
    inertial = "<inertial><mass>{}</mass></inertial>"
    second = f"<link name='b'><pose>1 0 0 0 0 0</pose>{inertial.format(3)}{box('1 1 1')}</link>"
    bounce = "<bounce><restitution_coefficient>0.4</restitution_coefficient></bounce></surface>"
    first = inertial.format(1) + box("1 1 1", more=friction(0.3).replace("</surface>", bounce))
    (cart,) = load(model(first, static=False, more=second)).obstacles
    assert (cart.mass, cart.center_of_mass) == (4, (0.75, 0, 0))
    assert (cart.friction, cart.restitution) == (0.3, 0.4)
    assert load(model(first, static=False), static=True).obstacles[0].mass is None


@pytest.mark.parametrize(
    ("link", "more", "mass"),
    [
        (box("1 1 1"), "", 1),
        ("<inertial auto='true'/>" + box("1 2 0.1", more="<density>500</density>"), "", 100),
        (
            "<inertial><mass>80</mass><inertia><ixx>-1</ixx></inertia></inertial>" + box("3 1 2"),
            "",
            80,
        ),
        (box("8 0.1 1"), "", None),
        ("<inertial><mass>0</mass></inertial>" + box("1 1 1"), "", None),
        ("<kinematic>1</kinematic>" + box("1 1 1"), "", None),
        (box("1 1 1"), MOVING.format("world"), None),
        (box("1 1 1", kind="visual"), "", None),
    ],
)
def test_which_models_that_are_not_static_are_free(link, more, mass):
    assert load(model(link, static=False, more=more)).obstacles[0].mass == pytest.approx(mass)


def test_a_plane_sets_the_ground_unless_the_scene_does():
    plane = model(shape("<plane/>", at="0 0 -2", more=friction(0.4)) + shape("<plane/>", "visual"))
    place = "<spherical_coordinates><latitude_deg>48</latitude_deg></spherical_coordinates>"
    scene = load(plane, place)
    assert (scene.ground.height, scene.ground.mu, scene.origin.lat) == (-2, 0.4, 48)
    assert not scene.obstacles
    scene = load(plane, place, scene={"mu": 0.9, "ground_height": 0, "origin": {"lat": 1}})
    assert (scene.ground.height, scene.ground.mu, scene.origin.lat) == (0, 0.9, 1)


@pytest.mark.parametrize(
    ("size", "at", "height"),
    [("6.2 6.2 0.2", "0 0 0", 0.1), ("4 4 0.2", "0 0 0", 0), ("6.2 6.2 0.2", "0 0 2.2", 0)],
    ids=["floor", "platform", "roof"],
)
def test_only_a_slab_under_the_whole_world_becomes_the_ground(size, at, height):
    slab = box(size, at=at, more=friction(100)) + box("6 6 0.21", kind="visual", at=at)
    scene = load(room(z=0.1), model(slab, "slab"))
    assert (scene.ground.height, scene.ground.mu) == (height, 1)
    assert [o.id for o in scene.obstacles] == ["room", "slab"][: 1 if height else 2]


def test_a_model_that_was_saved_after_it_fell_through_the_floor_is_left_out():
    state = "<state><model name='cup'><pose>0 0 -34000 0 0 0</pose></model></state>"
    scene = load(model(shape("<plane/>")), model(box("1 1 1"), "cup", False), state)
    assert (scene.obstacles, scene.world.facts["far from the ground, left out"]) == ((), "cup")


def test_the_default_robot_starts_indoors_and_not_inside_a_solid():
    (robot,) = load_scene(world_file(room(x=10), model(box("3 3 2", at="10 0 1")))).agents
    assert 1.8 <= max(abs(robot.spawn.x - 10), abs(robot.spawn.y)) <= 2.6
    assert "lidar" in [sensor.type for sensor in robot.sensors]
    (robot,) = load_scene(world_file(room())).agents
    assert (robot.spawn.x, robot.spawn.y) == (0, 0)


def test_the_default_robot_starts_on_a_floor_of_tiles():
    tiles = [model(box("3 6 0.2", at=f"{x} 0 0")) for x in (8.5, 11.5)]
    sim = Simulation.load(world_file(model(shape("<plane/>")), room(x=10, z=0.1), *tiles))
    state = sim.state(0)
    assert max(abs(state.x - 10), abs(state.y)) <= 2.6
    assert 0.1 < state.z < 0.2


def test_an_open_mesh_does_not_hide_that_the_origin_is_inside_a_solid():
    write("a.obj", "v -50 2 -1\nv 50 2 -1\nv 0 2 50\nf 1 2 3\n")
    wall = model(shape("<mesh><uri>a.obj</uri></mesh>"))
    (robot,) = load_scene(world_file(wall, model(box("2 2 2", at="0 0 1")))).agents
    assert max(abs(robot.spawn.x), abs(robot.spawn.y)) >= 1.3


def test_models_are_left_out_by_name_and_repeated_names_are_numbered():
    absent = "<include><uri>https://fuel.gazebosim.org/1.0/Us/models/Tug</uri></include>"
    cubes = (model(box("1 1 1"), name) for name in ("a", "a", "roof_1"))
    scene = load(absent, *cubes, leave_out=["Tug", "roof*", "typo"])
    assert [obstacle.id for obstacle in scene.obstacles] == ["a", "a_0"]
    assert scene.warnings == ("world.leave_out[2]: the world has no model 'typo'",)


def test_all_missing_models_are_named_at_once_and_can_be_skipped():
    absent = [f"<include><uri>model://{name}</uri></include>" for name in ("bed", "bed", "cart")]
    ward = f"<model name='ward'>{absent[2]}{model(box('1 1 1'), 'desk')}</model>"
    on_bed = "<frame name='pillow' attached_to='bed'/>"
    with pytest.raises(SceneError, match=r"'bed' was not found.*missing: 'cart'\. .*skip_missing"):
        load(*absent[:2], ward, on_bed)
    scene = load(*absent[:2], ward, skip_missing=True)
    assert [obstacle.id for obstacle in scene.obstacles] == ["ward"]
    (warning,) = scene.warnings
    assert warning.endswith("not found, and left out: 'bed', 'cart'")


def test_a_broken_model_of_a_group_is_named_so_that_it_can_be_left_out():
    broken = model(shape("<mesh><uri>absent.stl</uri></mesh>"), "vase")
    group = f"<model name='office'>{broken}{model(box('1 1 1'), 'desk')}</model>"
    with pytest.raises(SceneError, match="'leave_out' can drop the model 'office::vase'"):
        load(group)
    scene = load(group, leave_out=["office::vase"])
    assert ([o.id for o in scene.obstacles], scene.warnings) == (["office::desk"], ())


def test_check_lists_what_is_left_out(capsys):
    drive = MOVING.format("l") + "<plugin name='d' filename='libgazebo_ros_diff_drive.so'/>"
    things = "<actor name='walker'/><light name='lamp'/>"
    robot, wall = model(box("1 1 1"), "tb", False, drive), model(box("9 1 1"), "wall", False)
    file = write("s.yaml", json.dumps(one_car(agent={"spawn": {"y": 9}}, world="w.sdf")))
    world_file(things, robot, wall)
    check_file(str(file), as_json=True, strict=False)
    assert (
        json.loads(capsys.readouterr().out)["world"].items()
        >= {
            "ignored actors": "walker",
            "ignored lights": "lamp",
            "ignored plug-ins": "d",
            "robots, left out": "tb",
            "not static, but kept still": "wall",
        }.items()
    )


def test_a_copy_needs_none_of_the_original_files():
    write("src/parts/package.xml", "<package><name>parts</name></package>")
    write("src/parts/meshes/a.obj", f"mtllib a.mtl\nusemtl red\n{TRIANGLE}")
    write("src/parts/meshes/a.mtl", "newmtl red\nKd 1 0 0\n")
    write("src/own/meshes/b.obj", TRIANGLE)
    shutil.copytree(EXAMPLE / "models", "src/library")
    uris = ("package://parts/meshes/a.obj", "$(find parts)/meshes/a.obj", "../meshes/b.obj")
    meshes = "".join(shape(f"<mesh><uri>{uri}</uri></mesh>") for uri in uris)
    bench = "<include><uri>model://bench</uri><pose>$(arg x) 0 0 0 0 0</pose></include>"
    world_file(model(meshes), bench, name="src/own/worlds/w.sdf.xacro")
    keys = "world: {file: own/worlds/w.sdf.xacro, args: {x: 4}}\nmodel_paths: [library, parts]"
    scene = load_scene(write("src/scene.yaml", keys))
    assert scene.obstacles[1].pos == (4, 0, 0)
    copy_scene(scene, Path("copy"))
    shutil.rmtree("src")
    copy = load_scene("copy")
    assert (copy, copy.warnings) == (scene, ())


def test_a_campaign_takes_a_changed_mesh_or_model_for_another_run():
    def fingerprint():
        return resolved(single(str(scene), duration=0.1))[0].fingerprint

    write("m/a.obj", TRIANGLE)
    text = f"<sdf>{model(shape('<mesh><uri>a.obj</uri></mesh>'))}</sdf>"
    write("m/model.sdf", text)
    scene = write("s.yaml", json.dumps(one_car(world="w.sdf")))
    world_file("<include><uri>model://m</uri></include>")
    prints = [fingerprint(), fingerprint()]
    write("m/a.obj", TRIANGLE.replace("v 1", "v 2"))
    prints.append(fingerprint())
    write("m/model.sdf", text.replace("<pose>0", "<pose>1"))
    assert (prints[0] == prints[1], len({*prints, fingerprint()})) == (True, 3)


def test_a_bare_world_is_copied_as_a_scene():
    scene = load_scene(EXAMPLE / "worlds/workshop.sdf")
    copy_scene(scene, Path("copy"))
    copy = load_scene("copy")
    assert (copy.obstacles, copy.agents) == (scene.obstacles, scene.agents)
    assert all(found.path.is_relative_to(Path.cwd()) for found in copy.found)
