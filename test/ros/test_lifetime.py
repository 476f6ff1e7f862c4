"""Starting and stopping, through `up` and through `ros2 launch`."""

import importlib.util
import os
import re
import shutil
import signal
import sys

import programs
import psutil
import pytest
from builders import one_car
from sockets import Port, free_port, is_free, wait_until

from vdsim_ros.ros.startup import claim_domain
from vdsim_ros.wire.vds1 import decode_state


@pytest.fixture(params=["up", "ros2 launch"])
def launcher(request, start, scene_file):
    if request.param == "up":
        return request.getfixturevalue("up")
    if not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")):
        pytest.skip("launch_ros is not installed")
    prefixes = os.pathsep.join(filter(None, (sys.prefix, os.environ.get("AMENT_PREFIX_PATH"))))

    def launch(scene, **arguments):
        words = [
            f"{name}:={value}" for name, value in {"scene": scene_file(scene), **arguments}.items()
        ]
        found_in = f"AMENT_PREFIX_PATH={prefixes}"
        return start("env", found_in, "ros2", "launch", "vdsim_ros", "scene.launch.py", *words)

    return launch


def with_both_bridges(port, link, **top):
    channels = [
        {"listen": {"port": port}},
        {"source": "0.state", "to": [{"port": link}]},
        {"source": "0.sensor.gnss", "template": "nmea_gga", "to": [{"port": free_port()}]},
    ]
    return one_car(5, comms={"channels": channels}, **top)


@pytest.fixture
def running(launcher):
    """A system whose time has started, its nodes, and its command port."""
    port, link = free_port(), Port()
    program = launcher(with_both_bridges(port, link.number))
    wait_until(lambda: decode_state(link.read()).state.x > 0)
    nodes = program.children()
    assert set(nodes) == {"sim", "vds1_bridge", "nmea_bridge"}
    return program, nodes, port


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_ends_everything_quietly(running):
    program, nodes, port = running
    os.killpg(program.process.pid, signal.SIGINT)
    assert program.status() == 0
    assert all(map(is_gone, nodes.values()))
    assert is_free(port)
    assert not any(word in program.output for word in ("ERROR", "error:", "killed"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_node_outlives_its_launcher(running, number):
    program, nodes, port = running
    program.process.send_signal(number)
    wait_until(lambda: all(map(is_gone, nodes.values())))
    assert is_free(port)
    assert "Traceback" not in program.output


@pytest.mark.parametrize("name", ["sim", "nmea_bridge"])
def test_a_node_that_dies_is_named_and_ends_the_rest(running, name):
    program, nodes, _ = running
    nodes[name].kill()
    assert program.status() == 1
    assert f"{name} ended with" in program.output
    assert all(map(is_gone, nodes.values()))


def test_t_end_ends_the_system(launcher):
    link = Port()
    assert launcher(with_both_bridges(free_port(), link.number), t_end=0.1).status() == 0
    assert decode_state(link.drain()[-1]).state.x == pytest.approx(0.5, abs=0.002)


def test_a_bad_scene_starts_nothing(launcher):
    program = launcher(one_car(sim={"dt": 0.5}))
    assert program.status() != 0
    assert "too long" in program.output
    assert "[sim" not in program.output


def test_a_signal_during_start_up_is_quiet(up):
    program = up(one_car(), udp=False)
    wait_until(program.children)
    os.killpg(program.process.pid, signal.SIGINT)
    assert program.status() == 0


def test_realtime_stops_on_sigterm(realtime):
    port, link = free_port(), Port()
    program = realtime(with_both_bridges(port, link.number))
    link.read()
    program.process.terminate()
    assert (program.status(), is_free(port)) == (0, True)


def test_a_second_simulator_is_refused_with_advice_that_works(up, monkeypatch, spare_domain):
    link = Port()
    scene = with_both_bridges(free_port(), link.number)
    first = up(scene).wait_for("Running")
    second = up(scene)
    assert second.status() == 1
    assert re.search(r"ROS_DOMAIN_ID=\d+, and with udp:=false", second.output)
    monkeypatch.setenv("ROS_DOMAIN_ID", str(spare_domain))
    third = up(scene)
    assert third.status() == 1
    assert re.search("another simulator sends .* udp:=false", third.output)
    assert up(scene, udp=False, t_end=0.1).status() == 0
    assert first.process.poll() is None


def test_a_test_gets_no_domain_in_which_a_simulator_is_left(monkeypatch):
    with programs.claimed_domain() as left:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(left))
        simulator = claim_domain()
    monkeypatch.setattr(programs, "_next_domains", iter([left, *programs.DOMAINS]))
    with simulator, programs.claimed_domain() as number:
        assert number != left


def test_an_api_scene_has_no_bridges_unless_asked(up):
    program = up(one_car(run={"mode": "api"})).wait_for("Running")
    assert set(program.children()) == {"sim"}


@pytest.mark.dds_ports
def test_our_nodes_leave_the_scenes_ports_alone(launcher):
    # The very ports that the next two DDS processes would take.
    port, state_port = [number for number in range(7000, 7400) if is_free(number)][:2]
    launcher(with_both_bridges(port, state_port)).wait_for("Listening").wait_for("Running")
    assert not is_free(port)
    assert decode_state(Port(state_port).read()).vehicle_id == 0
