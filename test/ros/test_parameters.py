"""A node started by hand applies a parameter file, or refuses it by name."""

import sys
from pathlib import Path

import pytest
from builders import one_car, write
from mcap.reader import make_reader


@pytest.fixture
def node(start, tmp_path):
    pytest.importorskip("rclpy", reason="this installation has no ROS")

    def start_node(text, *words, name="sim"):
        scene = write(tmp_path / "scene.yaml", one_car(agent={"name": "ego"}, sim={"t_end": 0.1}))
        file = write(tmp_path / "params.yaml", f"{text}\n")
        arguments = ["--ros-args", "-p", f"scene:={scene}", "--params-file", file, *words]
        return start(sys.executable, "-m", "vdsim_ros.ros.main", name, *arguments)

    return start_node


def test_nulls_are_unset_and_other_nodes_parameters_are_left_alone(node):
    program = node("""
/sim:
  ros__parameters: {lockstep: null, record: null, out: ~, bridges: null, use_sim_time: false}
/**:
  ros__parameters: {speed: 3}
amcl:
  ros__parameters: {sede: 3}""")
    assert program.status() == 0
    assert list(Path().iterdir()) == []


def test_a_switch_takes_what_a_flag_takes(node):
    program = node("sim: {ros__parameters: {ego: {imu: {enabled: 0}}, record: bag}}")
    assert program.status() == 0
    topics = []
    for file in Path("bag").glob("*.mcap"):
        with file.open("rb") as stream:
            topics += [channel.topic for _, channel, _ in make_reader(stream).iter_messages()]
    # Every sensor has taken the sample of time 0.
    assert topics.count("/ego/imu") <= 1 < topics.count("/ego/state")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("{time_scael: 2}", "params.yaml:1: time_scael: not a parameter of sim; did you mean"),
        ("{ego.imu.enabled: 7}", "ego.imu.enabled: expected true or false, found '7'"),
        ("{ego.immu.enabled: false}", "ego has no sensor 'immu'; did you mean 'imu'?"),
        ("{record: true}", "record: expected the name of a folder"),
        ("{out: [a, b]}", "out: expected one value"),
        ("{bridges: 3}", "bridges: expected a list of"),
        ("{use_sim_time: 1}", "use_sim_time"),
        ("{seed: [1, b]}", "params.yaml"),
        ("{seed: ", "params.yaml"),
    ],
)
def test_a_bad_file_is_refused_by_name(node, keys, message):
    program = node(f"sim: {{ros__parameters: {keys}}}")
    assert (program.status(), message in program.output) == (2, True)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("words", [["-p", "cmd_prot:=5"], ["--cmd_prot"]])
def test_a_bridge_refuses_an_unknown_argument(node, words):
    program = node("sim: {ros__parameters: {seed: 1}}", *words, name="vds1_bridge")
    assert (program.status(), "cmd_prot" in program.output) == (2, True)


def test_a_later_document_and_a_section_for_any_namespace_are_checked_too(node):
    text = "/**: {ros__parameters: {a: 1}}\n---\n/**/vds1_bridge: {ros__parameters: {cmd_prot: 5}}"
    program = node(text, name="vds1_bridge")
    assert (program.status(), "params.yaml:3: cmd_prot" in program.output) == (2, True)
