"""A UDP template from outside the package."""

import json
from pathlib import Path

import jsonschema
import pytest
from bags import decoded
from builders import G, cli, one_car, simulate, write
from plugins import install, run_python
from programs import *  # noqa: F403
from pytest import approx
from sockets import Port, free_port, wait_until

from vdsim_ros import Command

SEMICOLON = {"template": "csv", "params": {"separator": ";"}}


@pytest.fixture(autouse=True)
def plug_in(monkeypatch):
    install(monkeypatch, Path(__file__).with_name("csv_codec.py"), codecs={"csv": "CsvLine"})


def scene_with(*channels, **keys):
    return one_car(10, comms={"channels": list(channels)}, **keys)


def fields(port):
    return port.read().decode().split(";")


def test_realtime_sends_and_receives_it(realtime):
    port, states, samples = free_port(), Port(), Port()
    scene = scene_with(
        SEMICOLON | {"listen": {"port": port}},
        SEMICOLON | {"source": "ego.state", "to": [states.address]},
        SEMICOLON | {"source": "ego.sensor.imu", "to": [samples.address]},
    )
    program, sim = realtime(scene, lockstep=True), simulate(10)
    agent_id, time, name, *accel = fields(samples)
    assert (agent_id, time, name, float(accel[2])) == ("0", "0.0", "imu", approx(G))
    states.send(b"no numbers", port)
    sim.set_input(0, Command(0.1, 0.5))
    for _ in range(20):
        states.send(f"0;{sim.time};0.1;0.5".encode(), port)
        sim.step()
        line = wait_until(lambda: (f := fields(states)) and float(f[1]) == sim.time and f)
        assert list(map(float, line[2:])) == [sim.state(0).x, sim.state(0).vx, 0.5]
    program.wait_for("csv cannot decode a datagram: ValueError").wait_for("(malformed)")


def test_its_commands_cross_a_bridge_into_a_bag(up, tmp_path):
    port, link = free_port(), Port()
    scene = scene_with(
        {"template": "csv_cmd", "listen": {"port": port}},
        SEMICOLON | {"source": "ego.state", "to": [link.address]},
        sim={"t_end": 0.05},
    )
    program = up(scene, lockstep=True, record=tmp_path / "bag")
    while (time := float(fields(link)[1])) < 0.05:
        link.send(f"0,{time},0.1,{time}".encode(), port)
    assert program.status() == 0
    commands = decoded(tmp_path / "bag")["/agent0/applied/cmd"]
    assert [(c.steer, c.throttle) for c in commands] == [(0.1, k / 200) for k in range(10)]


def test_its_bytes_are_the_same_after_a_restore():
    port = Port()
    channels = [
        SEMICOLON | {"source": source, "to": [port.address]}
        for source in ("ego.state", "ego.sensor.imu")
    ]
    scene = scene_with(*channels, sensors=[{"type": "imu", "noise_std": 0.1}])
    run_python(f"""
        from vdsim_ros import Command, Simulation
        from vdsim_ros.scene.loader import load_scene
        from vdsim_ros.sim.live.loop import LiveLoop
        from vdsim_ros.sim.live.realtime import UdpFrontend
        from vdsim_ros.wire.endpoint import Endpoint
        from vdsim_ros.wire.routing import UdpOptions, route

        sim = Simulation(load_scene({scene}, lockstep=True))
        endpoint = Endpoint(sim.scene, route(sim.scene, UdpOptions()), sim.drops)
        frontend = UdpFrontend(LiveLoop(sim), endpoint)
        sim.set_input(0, Command(0.1, 0.5))
        sim.step(10)
        snapshot = sim.snapshot()
        for _ in range(2):
            for _ in range(10):
                sim.step()
                frontend.publish(stepped=True)
            sim.restore(snapshot)
    """)
    lines = port.drain()
    assert lines[:20] == lines[20:]
    assert len(set(lines)) == 20


def test_check_resolves_it_and_refuses_what_it_cannot_do():
    channel = {"template": "csv", "source": "0.state", "to": [{"port": 9}]}
    file = write(Path("scene.yaml"), scene_with(channel))
    assert '"separator": ","' in cli("check", file, "--json").stdout
    listen = {"listen": {"port": 9}}
    for channels, message in (
        ([channel | {"params": {"seperator": ";"}}], "did you mean 'separator'"),
        ([channel | {"source": "0.sensor.gnss"}], "a gnss sensor cannot be sent as csv"),
        ([listen, listen | SEMICOLON], "channels[1].listen.port: has another template"),
    ):
        assert message in cli("check", write(file, scene_with(*channels)), status=2).stderr


def test_the_schema_has_it_and_its_keys():
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    assert validator.is_valid(scene_with(SEMICOLON, SEMICOLON | {"template": "csv_cmd"}))
    assert not validator.is_valid(scene_with({"template": "tsv"}))
    assert not validator.is_valid(scene_with({"template": "csv", "params": {"separator": []}}))
