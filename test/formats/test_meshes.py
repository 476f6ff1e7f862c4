"""Mesh files of each format, as exporters write them."""

import json
import re
from base64 import b64encode
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import one_car, sample, write
from mesh_files import SQUARE, SQUARE_UV, lines, mesh, save_obj, save_square
from PIL import Image
from pytest import approx
from worlds import save_image

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats import images
from vdsim_ros.formats.meshes import mesh as mesh_module
from vdsim_ros.formats.meshes.reader import MeshReader
from vdsim_ros.scene.loader import load_scene

COLLADA = """<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>
<library_images><image id="i"><init_from>my%20label.png</init_from></image></library_images>
<library_effects>
<effect id="e"><profile_COMMON><technique sid="t"><phong>
<diffuse><color>1 0.5 0 1</color></diffuse></phong></technique></profile_COMMON></effect>
<effect id="f"><profile_COMMON><technique sid="t"><phong>
<diffuse><texture texture="i" texcoord="uv"/></diffuse>
</phong></technique></profile_COMMON></effect>
</library_effects>
<library_materials><material id="orange"><instance_effect url="#e"/></material>
<material id="label"><instance_effect url="#f"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="a" count="12">0 0 0 100 0 0 100 200 0 0 200 0</float_array>
<technique_common><accessor source="#a" count="4" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<source id="q"><float_array id="b" count="8">0 0 1 0 1 1 0 1</float_array>
<technique_common><accessor source="#b" count="4" stride="2"><param name="S" type="float"/>
<param name="T" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
FACES
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node name="outer"><translate>0 0 300</translate>
<node name="near"><instance_geometry url="#g"><bind_material><technique_common>
<instance_material symbol="m" target="#orange"/></technique_common></bind_material>
</instance_geometry></node>
<node name="mirrored"><scale>-1 1 1</scale><instance_geometry url="#g"><bind_material>
<technique_common><instance_material symbol="m" target="#label"/></technique_common>
</bind_material></instance_geometry></node>
</node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>
"""
INPUTS = '<input semantic="VERTEX" source="#v" offset="0"/>'
INPUTS += '<input semantic="TEXCOORD" source="#q" offset="0"/>'


def collada(tag="polylist", faces="<vcount>4</vcount><p>0 1 2 3</p>"):
    return COLLADA.replace("FACES", f'<{tag} material="m" count="1">{INPUTS}{faces}</{tag}>')


def read(file, **choice):
    return MeshReader().read(Path(file), pytest.fail, **choice)


def areas(mesh):
    """Each triangle's area along its normal."""
    a, b, c = mesh.vertices[mesh.triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae", "glb"])
def test_each_format_gives_the_triangles_that_trimesh_wrote(kind):
    ring = trimesh.creation.torus(1, 0.3).apply_translation((1, 2, 3))
    ring.export(name := f"ring.{kind[:3].upper()}", kind)
    found = read(name, up="z")
    assert found.vertices[found.triangles] == approx(ring.triangles, abs=1e-5)
    assert len(found.vertices) == len(ring.vertices)


def test_a_binary_stl_may_begin_with_solid_and_have_bytes_to_spare():
    content = trimesh.creation.box().export(file_type="stl")
    Path("m.stl").write_bytes(b"solid" + content[5:] + b"\n")
    assert len(read("m.stl").triangles) == 12


@pytest.mark.parametrize(
    ("tag", "faces"),
    [
        ("polylist", "<vcount>4</vcount><p>0 1 2 3</p>"),
        ("polygons", "<p>0 1 2 3</p>"),
        ("triangles", "<p>0 1 2 0 2 3</p>"),
        ("trifans", "<p>0 1 2 3</p>"),
        ("tristrips", "<p>0 1 3 2</p>"),
    ],
)
def test_collada_has_its_unit_nodes_and_materials_and_is_not_turned(tag, faces):
    save_image(Path("my label.png"), [[(1, 2, 3)]])
    found = read(write(Path("m.DAE"), collada(tag, faces)))
    assert found.bounds == approx(np.array([(-1, 0, 3), (1, 2, 3)]))
    assert areas(found) == approx(np.tile((0, 0, 1), (4, 1)))
    orange, label = (found.materials[k] for k in found.material_of[[0, -1]])
    assert (orange, label.texture.rgba) == (((1, 0.5, 0), None), bytes((1, 2, 3, 255)))
    assert found.uv == approx(np.abs(found.vertices[found.triangles][..., :2]) / (1, 2))
    assert read("m.DAE", submesh="mirrored").bounds[:, 0] == approx((-1, 0))
    with pytest.raises(SceneError, match=r"no submesh 'naer'.*did you mean 'near'"):
        read("m.DAE", submesh="naer")


SKIN = """<library_controllers><controller id="c"><skin source="#g">
<bind_shape_matrix>2 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1</bind_shape_matrix>{}{}{}
<joints><input semantic="JOINT" source="#j"/><input semantic="INV_BIND_MATRIX" source="#t"/>
</joints><vertex_weights count="4"><input semantic="JOINT" source="#j" offset="0"/>
<input semantic="WEIGHT" source="#w" offset="0"/><vcount>1 1 1 1</vcount><v>0 0 0 0</v>
</vertex_weights></skin></controller></library_controllers><library_visual_scenes>""".format(
    *(
        f'<source id="{name}"><{kind}_array>{text}</{kind}_array><technique_common><accessor>'
        f'<param name="{param}"/></accessor></technique_common></source>'
        for name, kind, param, text in [
            ("j", "Name", "JOINT", "hip"),
            ("t", "float", "TRANSFORM", "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"),
            ("w", "float", "WEIGHT", "1"),
        ]
    )
)
SKINNED = {'geometry url="#g"': 'controller url="#c"', "/instance_geometry": "/instance_controller"}


@pytest.mark.parametrize(
    ("changes", "left", "right"),
    [
        ({'target="#orange"': 'target="#absent"'}, -1, 1),
        ({'url="#e"': 'url="#absent"'}, -1, 1),
        ({"0.01": "0,01", " 100 ": " 100,0 ", " 300<": " 300,0<"}, -1, 1),
        ({"<scale>-1 1 1</scale>": "<translate>8e17 0 0</translate>"}, 0, 1),
        (SKINNED | {"<library_visual_scenes>": SKIN}, -2, 2),
    ],
    ids=["no material", "no effect", "decimal commas", "stray node", "skin"],
)
def test_collada_keeps_its_shapes_through_an_exporter_s_habits(changes, left, right):
    save_image(Path("my label.png"), [[(1, 2, 3)]])
    text = collada()
    for old, new in changes.items():
        text = text.replace(old, new)
    found = read(write(Path("m.dae"), text))
    assert found.bounds == approx(np.array([(left, 0, 3), (right, 2, 3)]))


def test_a_large_texture_is_scaled_down(monkeypatch):
    monkeypatch.setattr(images, "_MAX_TEXELS", 2)
    save_image(Path("a.png"), [[(10, 0, 0, 0), (30, 0, 0, 0), *[(0, 0, 8, 255)] * 2]] * 2)
    texture = read(save_square("m.obj", "map_Kd a.png")).materials[-1].texture
    assert (texture.width, texture.rgba) == (2, bytes((20, 0, 0, 0, 0, 0, 8, 255)))


def test_embedded_images_count_once_toward_the_scene_s_limit(monkeypatch):
    monkeypatch.setattr(images, "_MAX_TEXELS_IN_ALL", 3)
    reader, warnings, shown = MeshReader(), [], []
    for k, color in enumerate(("red", "red", "blue")):
        visual = trimesh.visual.TextureVisuals(SQUARE_UV, image=Image.new("RGB", (2, 1), color))
        trimesh.Trimesh(SQUARE, [(0, 1, 2)], visual=visual).export(f"{k}.glb")
        shown.append(bool(reader.read(Path(f"{k}.glb"), warnings.append).materials[0].texture))
    assert shown == [True, True, False]
    assert ["pass 3 pixels in all" in warning for warning in warnings] == [True]


def test_a_texture_may_lie_in_another_model():
    Path("suv/materials").mkdir(parents=True)
    save_image(Path("suv/materials/wheel.png"), [[(1, 2, 3)]])
    found = read(save_square("bus/meshes/m.obj", "map_Kd model://suv/materials/wheel.png"))
    assert found.materials[-1].texture.rgba == bytes((1, 2, 3, 255))


def test_a_texture_s_name_may_count_from_the_model_s_textures_as_in_gazebo():
    Path("photos").mkdir()
    save_image(Path("photos/a.png"), [[(1, 2, 3)]])
    found = read(save_square("models/frame/meshes/m.obj", "map_Kd ../../../../photos/a.png"))
    assert found.materials[-1].texture.rgba == bytes((1, 2, 3, 255))


def test_a_file_of_points_without_faces_is_the_box_around_them():
    file = write(Path("m.obj"), "v 0 0 0\nv 2 1 3\n")
    (found,) = load_scene(one_car(obstacles=[mesh(file, (9, 0, 0))])).obstacles
    (part,) = found.parts
    assert (part.shape, part.solid, part.visible) == ("box", True, True)
    assert (*part.size, *found.pose_of(part)[0]) == approx((2.02, 1.02, 3.02, 10, 0.5, 1.5))


@pytest.mark.parametrize("form", ["glb", "files", "inline"])
def test_gltf_stands_upright_with_its_nodes_and_its_texture(form):
    look = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.new("RGB", (2, 1), "red"))
    visual = trimesh.visual.TextureVisuals(SQUARE_UV, look)
    scene, lift = trimesh.Scene(), trimesh.transformations.translation_matrix((1, 5, 2))
    square = trimesh.Trimesh(SQUARE, [(0, 1, 2), (0, 2, 3)], visual=visual)
    scene.add_geometry(square, node_name="sign", transform=lift)
    if form == "glb":
        files = {"model.glb": scene.export(file_type="glb")}
    else:
        files = trimesh.exchange.gltf.export_gltf(scene, embed_buffers=form == "inline")
    for name, content in files.items():
        Path(name).write_bytes(content)
    found = read(next(Path().glob("model.gl*")), submesh="sign")
    assert found.bounds.mean(axis=0) == approx((1, -2, 5))
    assert found.uv == approx(SQUARE_UV[square.faces])
    assert found.materials[0].texture.rgba == bytes((255, 0, 0, 255)) * 2
    assert len(found.source.assets) == len(files) - 1


def test_gltf_may_interleave_a_strip_with_its_linear_colours():
    rows = np.zeros(4, [("point", "<f4", 3), ("color", "u1", 4)])
    rows["point"], rows["color"] = SQUARE[[0, 1, 3, 2]], (255, 55, 0, 255)
    view = {"bufferView": 0, "count": 4}
    keys = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [1, 2, 3], "rotation": [0, 0, 1, 0]}],
        "meshes": [{"primitives": [{"mode": 5, "attributes": {"POSITION": 0, "COLOR_0": 1}}]}],
        "accessors": [
            view | {"componentType": 5126, "type": "VEC3"},
            view | {"componentType": 5121, "type": "VEC4", "byteOffset": 12, "normalized": True},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 64, "byteStride": 16}],
        "buffers": [{"uri": f"data:;base64,{b64encode(rows.tobytes()).decode()}"}],
    }
    found = read(write(Path("m.gltf"), json.dumps(keys)), up="z")
    assert areas(found) == approx(np.tile((3, 0, 0), (2, 1)))
    assert (found.colors == (255, 128, 0)).all()


def test_obj_counts_back_from_its_latest_vertex_in_each_object():
    text = "".join(f"o {k}\n{lines('v', SQUARE + k)}f -4 -3 \\\n -2 -1 # quad\n" for k in range(3))
    for k in range(3):
        assert read(write(Path("m.obj"), text), submesh=str(k)).bounds.mean(axis=0) == approx(k)


@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize("sense", [1, -1])
def test_a_concave_face_leaves_its_doorway_open(start, sense):
    arch = [(0, 0), (1, 0), (1, 2), (2, 2), (2, 0), (3, 0), (3, 3), (0, 3)]
    face = np.roll(np.arange(8), start)[::sense]
    found = areas(read(save_obj("m.obj", [(x, 0, z) for x, z in arch], [face])))
    assert np.abs(found).sum() == approx(7)
    assert found.sum(axis=0) == approx((0, -7 * sense, 0))


@pytest.mark.parametrize(
    "name", ["a b.png", "-s 1 1 1 -clamp on a b.png", "C:\\Users\\me\\a b.png", ".\\A B.PNG"]
)
def test_a_texture_is_found_by_the_name_that_an_exporter_gave_it(name):
    save_image(Path("a b.png"), [[(1, 2, 3)]])
    found = read(save_square("m.obj", f"map_Kd {name}"))
    assert found.materials[found.material_of[0]].texture.rgba == bytes((1, 2, 3, 255))


@pytest.mark.parametrize(("missing", "color"), [("gone.png", (1, 0, 0)), ("m.mtl", (0.7,) * 3)])
def test_a_missing_texture_or_material_warns(missing, color):
    file, warnings = save_square("m.obj", "Kd 1 0 0\nmap_Kd gone.png"), []
    Path(missing).unlink(missing_ok=True)
    found = MeshReader().read(file, warnings.append)
    assert found.materials[found.material_of[0]] == (color, None)
    assert [f"'{missing}' was not found" in warning for warning in warnings] == [True]


CYCLE = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"children": [0]}]}
FACET = "solid\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\n"
BROKEN = [
    ("m.stl", "", "no STL"),
    ("m.stl", FACET, "cut short"),
    ("m.stl", FACET.replace("1 0 0", "1,5 0 0") + "endsolid", "line 3"),
    ("m.stl", "\0" * 80 + "\2\0\0\0" + "\0" * 60, "cut short"),
    ("m.stl", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ("m.obj", "v 0 0 0\nv 1,5 0 0", "line 2"),
    ("m.obj", "v 0 0 0\nf 1 2 3", "none of its 1 vertices"),
    ("m.obj", "v 0 0 nan\nf 1 1 1", "not a number"),
    ("m.obj", "hello", "no triangles"),
    ("m.dae", collada()[:900], "damaged"),
    ("m.dae", collada(faces="<vcount>4</vcount><p>0 1 2 9</p>"), "damaged"),
    ("m.glb", "glTF", "damaged"),
    ("m.gltf", json.dumps(CYCLE), "holds itself"),
    ("m.gltf", json.dumps(CYCLE | {"extensionsRequired": ["EXT_meshopt_compression"]}), "export"),
    ("m.ply", "ply", r"\.stl, \.obj, \.dae"),
]


@pytest.mark.parametrize(("name", "content", "problem"), BROKEN, ids=range(len(BROKEN)))
def test_a_broken_file_gets_one_line(name, content, problem):
    with pytest.raises(SceneError) as error:
        read(write(Path(name), content))
    assert re.fullmatch(f".*{name}: .*{problem}.*", str(error.value))


def test_too_many_triangles_are_refused(monkeypatch):
    monkeypatch.setattr(mesh_module, "MAX_TRIANGLES", 1)
    with pytest.raises(SceneError, match="more than 1 triangles"):
        read(save_square("m.obj", ""))


def test_a_large_file_is_cached_by_content_and_a_torn_cache_is_mended(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    file = save_square("m.obj", "Kd 1 0 0")
    file.write_text(file.read_text() + "#" * 2**20)
    first, (kept,) = read(file), (tmp_path / "cache").rglob("*.npz")
    whole, inode = kept.read_bytes(), kept.stat().st_ino
    assert (read(file), kept.stat().st_ino) == (first, inode)
    for torn in (whole[:500], whole[:200] + b"torn" + whole[204:], b""):
        kept.write_bytes(torn)
        assert (read(file), kept.read_bytes()) == (first, whole)
    write(Path("m.mtl"), "newmtl paint\nKd 0 1 0")
    assert read(file).materials[-1].color == (0, 1, 0)
    file.write_text(file.read_text().replace("v 0.0", "v 9.0"))
    assert read(file).bounds[0, 0] == 9


def test_the_warehouse_s_walls_have_their_size_in_metres():
    name = "aws_robomaker_warehouse_WallB_01"
    models = sample("samples/robots/aws-robomaker-small-warehouse-world/models")
    walls = read(models / name / "meshes" / f"{name}_collision.DAE")
    assert np.ptp(walls.bounds, axis=0) == approx((13.98, 20.91, 9.02), abs=0.01)
