"""XML, xacro and URIs."""

import pytest

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.xml.uris import Locator
from vdsim_ros.formats.xml.xacro import read_description

XACRO = '<sdf xmlns:xacro="http://www.ros.org/wiki/xacro">{}</sdf>'


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def package(folder, name):
    write(
        folder / "package.xml", f"<package><!-- <name>old</name> --><name>{name}</name></package>"
    )
    return folder


def read(file, **args):
    return read_description(file, Locator(file), args)


def refusal(file):
    with pytest.raises(SceneError) as caught:
        read(file)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.fixture(autouse=True)
def no_gazebo(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("GAZEBO_MODEL_PATH", "GZ_SIM_RESOURCE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_what_gazebo_tolerates_is_read_with_its_lines(tmp_path, encoding):
    text = (
        '<!-- Müller -- 2020\r\n-->\r\n<?xml version="1.0"?>\r\n<sdf>\r\n<gz:a> 1\t2 </gz:a></sdf>'
    )
    (child,) = read(write(tmp_path / "a.sdf", text.encode(encoding))).children
    assert (child.tag, child.line, child.numbers(2)) == ("gz:a", 5, (1, 2))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("<sdf>\n<a>\n</sdf>", ":3: is no valid XML: mismatched tag, inside the <a> of line 2"),
        ("", "no element found"),
        ('<!DOCTYPE a [<!ENTITY b "bb">]><a>&b;</a>', "declares an XML entity"),
        ("<a>" * 200, "nested deeper than 100"),
        (XACRO.format("<a>${nothing}</a>"), "name 'nothing' is not defined"),
        (XACRO.format('<xacro:include filename="a.sdf"/>'), "includes itself without end"),
        (XACRO.format("<a>$(find absent)</a>"), "the package 'absent' was not found"),
        (XACRO.format("<a>${(lambda: ().__class__)()}</a>"), "may only compute"),
        (XACRO.format("<a>${'x' * 10**10}</a>"), "expands to more than 32 MB"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, text, problem):
    assert problem in refusal(write(tmp_path / "a.sdf", text))


def test_an_oversize_file_is_refused(tmp_path):
    with (file := tmp_path / "a.sdf").open("wb") as stream:
        stream.truncate(33 * 2**20)
    assert "larger than 32 MB" in refusal(file)


def test_xacro_finds_a_package_without_ros_and_takes_arguments(tmp_path):
    macros = '<xacro:macro name="twice" params="x"><a>${2 * x}</a></xacro:macro>'
    parts = package(tmp_path / "src/repo/folder", "parts")
    included = write(parts / "m.xacro", XACRO.format(macros))
    body = """<xacro:arg name="x" default="1"/><xacro:include filename="$(find parts)/m.xacro"/>
    <xacro:include filename="absent.xacro" optional="true"/><xacro:twice x="$(arg x)"/>"""
    file = write(package(tmp_path / "src/own", "own") / "worlds/w.world.xacro", XACRO.format(body))
    locator = Locator(file)
    assert read_description(file, locator, {"x": "21"}).text_at("a") == "42"
    assert (included, "parts/m.xacro") in locator.used


@pytest.mark.parametrize(
    ("uri", "place"),
    [
        ("model://m/a.stl", "ws/src/own/models/m/a.stl"),
        ("model://m/a.stl", "ws/src/own/worlds/m/a.stl"),
        ("model://m/a.stl", "home/.gazebo/models/m/a.stl"),
        ("model://m/a.stl", "listed/m/a.stl"),
        ("model://m/a.stl", "classic/m/a.stl"),
        ("model://m/a.stl", "gz/m/a.stl"),
        ("model://m/a.stl", "prefix/share/other/models/m/a.stl"),
        ("model://named/a.stl", "ws/src/own/a.stl"),
        ("package://named/a b.stl", "ws/src/own/a b.stl"),
        ("package://other/a.stl", "prefix/share/other/a.stl"),
        ("file://../a%20b.stl", "ws/src/own/a b.stl"),
        ("model://m/A.STL", "ws/src/own/models/m/a.stl"),
        ("meshes\\a.stl", "ws/src/own/worlds/meshes/a.stl"),
        (
            "https://fuel.ignitionrobotics.org/1.0/Us/models/Big Box/tip/files/a.stl",
            "home/.gz/fuel/fuel.gazebosim.org/us/models/big box/10/a.stl",
        ),
    ],
)
def test_a_uri_is_found(tmp_path, monkeypatch, uri, place):
    monkeypatch.setenv("GAZEBO_MODEL_PATH", f":/absent:{tmp_path}/classic")
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", f"{tmp_path}/gz")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/prefix")
    write(tmp_path / "home/.gz/fuel/fuel.gazebosim.org/us/models/big box/9/a.stl")
    world = write(package(tmp_path / "ws/src/own", "named") / "worlds/w.sdf")
    wanted = write(tmp_path / place)
    assert Locator(world, [tmp_path / "listed"]).find(uri, world) == wanted


def test_the_nearest_model_wins(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEBO_MODEL_PATH", f"{tmp_path}/classic")
    world = write(package(tmp_path / "src/own", "own") / "worlds/w.sdf")
    for folder in ("home/.gazebo/models", "classic", "listed", "src/own/models"):
        wanted = write(tmp_path / folder / "m/model.config").parent
        assert Locator(world, [tmp_path / "listed"]).find("model://m", world) == wanted


def test_an_installed_package_finds_its_neighbour(tmp_path):
    world = write(package(tmp_path / "install/a/share/a", "a") / "worlds/w.sdf")
    mesh = write(package(tmp_path / "install/b/share/b", "b") / "meshes/m.stl")
    assert Locator(world).find("package://b/meshes/m.stl", world) == mesh
