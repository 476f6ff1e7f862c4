"""Files as people save them, and seeded property tests of the readers."""

import copy
import struct
from contextlib import suppress
from math import isfinite
from pathlib import Path

import pytest
import yaml
from builders import write
from hypothesis import given
from hypothesis import strategies as st

from vdsim_ros import SceneError, Simulation
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.messages.topic import bytes_of
from vdsim_ros.scene.files.export import scene_to_dict, scene_to_yaml
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.topics.naming import check_names
from vdsim_ros.topics.scene_topics import SceneTopics

SCENE = """# 시험 주행
label: Café 서킷
sim: {max_substep_dt: 5e-4}
fleet:
  - id: 0
    parts: {tire: 타이어 é.yaml}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_line_ends_and_folder_names_do_not_matter(tmp_path, encoding, newline):
    folder = tmp_path / "내 장면 (copy)"
    folder.mkdir()
    for name, text in (("scene.yaml", SCENE), ("타이어 é.yaml", "B_lat: 9.0e0\n")):
        (folder / name).write_bytes(text.replace("\n", newline).encode(encoding))
    scene = load_scene(folder / "scene.yaml", strict=True)
    assert (scene.label, scene.timing.substeps, scene.agents[0].model.tires[0].B_lat) == (
        "Café 서킷",
        10,
        9,
    )


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 9)}]\n" for k in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "expected a scene"),
        (b"- 1", "expected a scene"),
        (b"mu: 1\nrate: 1\nmu: 2", "bad.yaml:3: mu: repeated key; it also stands on line 1"),
        (b"fleet:\n\t- id: 0", "bad.yaml:2:1: not valid YAML.*spaces, not tabs"),
        ("mu: 1\nlabel: 서킷".encode("cp949"), "bad.yaml:2: is not UTF-8"),
        ("mu:\u00a01\nrate: 5".encode(), "line 1 has a no-break"),
        (b"fleet: [{id: }]", r"fleet\[0\]\.id: missing"),
        (b"a: 1\n---\nb: 2", "not valid YAML"),
        (b"a: \0", "expected YAML, found a binary file"),
        (b"a: &a [*a]", "expands past"),
        pytest.param(b"[" * 100_000, "nest", id="deep"),
        pytest.param(BOMB.encode(), "expands past", id="bomb"),
    ],
)
def test_broken_files_are_refused_with_their_cause(content, message):
    Path("bad.yaml").write_bytes(content)
    with pytest.raises(SceneError, match=message):
        load_scene("bad.yaml")


def test_anchors_and_merge_keys_work():
    text = "fleet:\n  - &base {id: 0, vx0: 5, level: L1}\n  - {<<: *base, id: 1, y0: 9}\n"
    second = load_scene(write(Path("s.yaml"), text), strict=True).agents[1]
    assert (second.id, second.spawn.vx, second.model.level) == (1, 5, "L1")


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.floats(allow_nan=False) | st.integers(-(10**30), 10**30))
def test_numbers_read_as_python_wrote_them(number):
    text = repr(number).replace("inf", ".inf")
    assert read_yaml(write(Path("n.yaml"), f"n: {text}")).plain() == {"n": number}


@given(st.text() | st.sampled_from(["1e3", "off", "null", "0x1F", "1_000", "09"]))
def test_any_label_survives_export(label):
    scene = load_scene({"label": label, "fleet": [{"id": 0}]})
    assert load_scene(write(Path("s.yaml"), scene_to_yaml(scene))).label == label


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


FIGURE8 = (config_dir() / "scenes/figure8.yaml").read_text()
RESOLVED = scene_to_dict(
    load_scene({"fleet": [{"id": 0, "ros": {}, "path": {"shape": {"n": 4}}}], "comms": "json_nmea"})
)


@pytest.mark.parametrize(
    "original", [yaml.safe_load(FIGURE8), RESOLVED], ids=["written", "resolved"]
)
@given(data=st.data())
def test_a_scene_with_any_one_value_replaced_runs_or_raises_scene_error(original, data):
    scene = holder = copy.deepcopy(original)
    *way, last = data.draw(st.sampled_from(list(places(original))))
    for key in way:
        holder = holder[key]
    holder[last] = data.draw(VALUES)
    try:
        sim = Simulation.load(scene)
        check_names(sim.scene)
    except SceneError as error:
        assert error.key or "no agents" in error.problem  # noqa: PT017
    else:
        sim.step(2)
        topics = [topic for topic in SceneTopics(sim).now() if topic.render]
        assert all(bytes_of(topic.render(sim.time_ns)) for topic in topics)


@given(st.integers(0, len(FIGURE8)), st.integers(0, 20), st.text(max_size=4))
def test_a_scene_with_damaged_text_loads_or_raises_scene_error(start, length, insert):
    file = write(Path("s.yaml"), FIGURE8[:start] + insert + FIGURE8[start + length :])
    with suppress(SceneError):
        assert load_scene(file).agents


HILL = struct.pack("<2i4d", 3, 2, -5, -5, 4, 10) + struct.pack("<6d", 0, 1, 0, 0, 2, 0)


@given(st.integers(0, len(HILL) - 1), st.binary(min_size=1, max_size=2))
def test_a_damaged_height_map_is_driven_on_or_refused(at, noise):
    Path("hill.bin").write_bytes(HILL[:at] + noise + HILL[at + len(noise) :])
    try:
        sim = Simulation.load({"terrain": "hill.bin", "fleet": [{"id": 0, "vx0": 5}]})
    except SceneError as error:
        assert "hill.bin" in str(error)  # noqa: PT017
    else:
        sim.step(5)
        assert sim.diverged or all(map(isfinite, sim.state(0)[:6]))
