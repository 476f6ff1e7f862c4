"""The SDF reader. Expected poses are worked out by hand from the specification's rules."""

from math import pi

import pytest

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.sdf.geometry import Primitive
from vdsim_ros.formats.sdf.model import Material
from vdsim_ros.formats.sdf.reader import SdfReader
from vdsim_ros.formats.xml.uris import Locator

BOX = "<collision name='c'><geometry><box><size>1 2 3</size></box></geometry></collision>"
TABLE = f"""<model name="table"><pose>0 0 7 0 0 0</pose>
<link name="top"><pose>0 0 1 0 0 0</pose>{BOX}</link>
<frame name="corner" attached_to="top"><pose>1 0 0 0 0 0</pose></frame></model>"""


@pytest.fixture
def read(tmp_path):
    def read_world(body, **files):
        files = {"table/model.sdf": f"<sdf>{TABLE}</sdf>"} | files
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (file := tmp_path / "w.sdf").write_text(f"<sdf><world name='w'>{body}</world></sdf>")
        return SdfReader(Locator(file)).read(file)

    return read_world


def places(world):
    return [pytest.approx(pose.pos, abs=1e-9) for _, pose in world.placed_links()]


def include(keys="", uri="model://table"):
    return f"<include><uri>{uri}</uri>{keys}</include>"


@pytest.mark.parametrize(
    "pose",
    [
        f"<pose>1 2 3 {pi / 2} 0 0</pose>",
        f"<pose frame=''>1 2 3\n{pi / 2} -0 0</pose>",
        "<pose degrees='true'>1 2 3 90 0 0</pose>",
        "<pose rotation_format='quat_xyzw'>1 2 3 0.5 0 0 0.5</pose>",
    ],
)
def test_each_form_of_a_pose_replaces_the_included_one(read, pose):
    assert places(read(include(pose))) == [(1, 1, 3)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (include(), [(0, 0, 8)]),
        (f"<model name='outer'>{include()}<pose>1 0 0 0 0 0</pose></model>", [(1, 0, 8)]),
        (
            include(
                "<placement_frame>corner</placement_frame><pose degrees='1'>5 0 0 0 0 90</pose>"
            ),
            [(5, -1, 0)],
        ),
        (
            include("<name>b</name><pose relative_to='table::corner'/>") + include(),
            [(1, 0, 9), (0, 0, 8)],
        ),
        (
            "<frame name='f'><pose degrees='true'>1 0 0 0 0 90</pose></frame>"
            + include("<pose relative_to='f'>2 0 0 0 0 0</pose>"),
            [(1, 2, 1)],
        ),
        (
            (
                "<model name='m'><link name='l'><pose relative_to='j'/></link>"
                "<joint name='j'><child>top</child><pose>0 3 0 0 0 0</pose></joint>"
                "<include merge='true'><uri>table</uri><pose>1 0 0 0 0 0</pose></include></model>"
            ),
            [(1, 3, 1), (1, 0, 1)],
        ),
        (
            (
                f"<population name='p'><model name='m'>{include()}</model><pose>1 0 0 0 0 0</pose>"
                "<distribution><type>grid</type><rows>2</rows><cols>2</cols><step>2 3 0</step>"
                "</distribution></population>"
            ),
            [(1, 0, 8), (3, 0, 8), (1, 3, 8), (3, 3, 8)],
        ),
    ],
)
def test_links_are_placed(read, body, expected):
    assert places(read(body)) == expected


def test_a_shape_may_be_relative_to_another_frame(read):
    shape = BOX.replace("<geometry>", "<pose relative_to='__model__'>1 0 0 0 0 0</pose><geometry>")
    world = read(f"<model name='m'><link name='l'><pose>0 0 2 0 0 0</pose>{shape}</link></model>")
    assert world.models[0].links[0].collisions[0].pose.pos == (1, 0, -2)


def test_a_saved_state_moves_scales_and_deletes(read):
    state = """<state><deletions><name>gone</name></deletions><model name="table">
    <pose>4 0 0 0 0 0</pose><scale>2 1 1</scale><link name="top"><pose>4 1 2 0 0 0</pose></link>
    </model></state>"""
    world = read(TABLE + include("<name>gone</name>") + state)
    assert places(world) == [(4, 1, 2)]
    assert world.models[0].links[0].collisions[0].geometry == Primitive("box", (2, 2, 3))


def test_a_random_population_stays_in_its_region_and_repeats(read):
    body = f"""<population name="p">{TABLE}<model_count>20</model_count>
    <box><size>4 2 0</size></box></population>"""
    spots = [model.pose.pos for model in read(body).models]
    assert len(set(spots)) == 20
    assert all(0 <= x <= 4 and 0 <= y <= 2 for x, y, _ in spots)
    assert read(body) == read(body)


def test_the_newest_version_of_a_model_is_read(read):
    config = """<model><author><email><a@b></email></author>
    <sdf version="1.9">model.sdf</sdf><sdf version="1.10">new.sdf</sdf></model>"""
    files = {"table/model.config": config, "table/new.sdf": "<sdf><model name='new'/></sdf>"}
    (model,) = read(include("<static>True</static>"), **files).models
    assert (model.name, model.is_static) == ("new", True)


def test_joints_sensors_and_plugins_stay_reachable(read):
    (model,) = read(
        "<model name='r'><link name='a'><sensor name='s'><pose>0 0 1 0 0 0</pose></sensor>"
        "</link><joint name='j' type='revolute'><parent>world</parent><child>a</child>"
        "<axis><xyz>0 1 0</xyz></axis></joint><plugin name='drive'/></model>"
    ).models
    assert model.joints[0].element.text_at("axis/xyz") == "0 1 0"
    assert model.links[0].sensors[0].pose.pos == (0, 0, 1)
    assert model.plugins[0].name == "drive"


@pytest.mark.parametrize(
    ("material", "color", "texture"),
    [
        ("<ambient>1 0 0 1</ambient><diffuse>0 1 0 1</diffuse>", (0, 1, 0), None),
        ("<ambient>1 0 0</ambient>", (1, 0, 0), None),
        ("<script><name>Gazebo/Blue</name></script><ambient>1 1 1 1</ambient>", (0, 0, 1), None),
        ("<pbr><metal><albedo_map>t/a.png</albedo_map></metal></pbr>", None, "t/a.png"),
        ("<script><uri>model://s</uri><uri>t</uri><name>Own/A</name></script>", None, "t/a.png"),
        ("<script><uri>s/x.material</uri><name>Own/B</name></script>", (0.5, 0, 1), None),
    ],
)
def test_materials(read, tmp_path, material, color, texture):
    script = (
        "material Own/A\n{ texture_unit\n{ texture a.png } }\nmaterial Own/B { diffuse .5 0 1 }"
    )
    visual = f"<visual><geometry><box/></geometry><material>{material}</material></visual>"
    files = {"t/a.png": "", "s/x.material": script, "s/model.config": ""}
    world = read(f"<model name='m'><link name='l'>{visual}</link></model>", **files)
    expected = Material(color, texture and tmp_path / texture)
    assert world.models[0].links[0].visuals[0].material == expected


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (include(uri="model://absent"), "w.sdf:1: <uri> of world 'w': the model 'absent' was not"),
        (include(uri="https://fuel.gazebosim.org/1.0/Us/models/Hall"), "Fuel model 'Us/Hall'"),
        (include(uri="model://loop"), "includes itself"),
        (include(uri="model://m20"), "over 100,000 models"),
        (include("<pose>1,5 0 0 0 0 0</pose>"), "expected 6 numbers"),
        (include("<pose>nan 0 0 0 0 0</pose>"), "expected 6 numbers"),
        (include("<pose relative_to='tabel'/>"), "no frame 'tabel'; did you mean 'table'?"),
        ("<frame name='a' attached_to='b'/><frame name='b' attached_to='a'/>", "a -> b -> a"),
        (TABLE.replace("1 2 3", "1 -2 3"), "expected extents from 0"),
        (f"<population>{TABLE}<model_count>1e9</model_count></population>", "at most 100,000"),
    ],
)
def test_a_bad_world_gets_one_line(read, body, problem):
    def holding(*uris):
        return f"<sdf><model name='m'>{''.join(include(uri=uri) for uri in uris)}</model></sdf>"

    files = {f"m{n}/model.sdf": holding(*[f"model://m{n - 1}"] * 3 * (n > 0)) for n in range(21)}
    with pytest.raises(SceneError) as caught:
        read(body, **files, **{"loop/model.sdf": holding("model://loop")})
    assert problem in str(caught.value)
    assert "\n" not in str(caught.value)
