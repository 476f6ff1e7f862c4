"""Lockstep over `cmd`, through the bridge and in `realtime`."""

import json
import sys

import pytest
from builders import ROOT, one_car
from lockstep_controller import Law, line
from sockets import Port, free_port, wait_until

from vdsim_ros import Command, Simulation
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

TICKS, STEPS_PER_TICK = 60, 4


def scene_for(cmd_port, state_port):
    channels = [{"listen": {"port": cmd_port}}, {"source": "0.state", "to": [{"port": state_port}]}]
    timing = {"control_rate": 50, "t_end": TICKS / 50, "time_scale": 0}
    sensors = [{"type": "imu", "noise_std": 0.1}]
    return one_car(
        10, agent={"name": "ego"}, sensors=sensors, sim=timing, comms={"channels": channels}
    )


@pytest.mark.parametrize(("launcher", "way"), [("up", "cmd"), ("up", "udp"), ("realtime", "udp")])
def test_a_late_and_flaky_controller_gives_the_bits_of_the_python_api(
    launcher, way, request, start
):
    ports = (free_port(), free_port())
    sim, law, expected = Simulation.load(scene_for(*ports)), Law(), []
    for _ in range(TICKS):
        expected.append(line(sim.state(0)))
        sim.set_input(0, law(sim.state(0)))
        sim.step(STEPS_PER_TICK)
    for seed in range(3):
        program = request.getfixturevalue(launcher)(scene_for(*ports), lockstep=True)
        if seed == 0:
            program.wait_for("Lockstep waits for an answer to the state of 0 s from ego")
        controller = start(sys.executable, ROOT / "test/lockstep_controller.py", way, seed, *ports)
        assert program.status() == 0
        controller.end()
        answered = [text for text in controller.output.splitlines() if text.startswith("state ")]
        assert answered[:TICKS] == expected


def test_every_agent_is_awaited_and_only_the_first_answer_with_the_right_stamp_counts(server):
    port, link, imu = free_port(), Port(), Port()
    channels = [{"listen": {"port": port}}, {"source": "0.state", "to": [link.address]}]
    channels += [{"source": "0.sensor.imu", "template": "json", "to": [imu.address]}]
    agents = [{"id": 0}, {"id": 1, "spawn": {"y": 9}, "vehicle": {"blueprint": "amr.small"}}]
    program = server({"agents": agents, "comms": {"channels": channels}}, lockstep=True)
    assert decode_state(link.read()).timestamp == 0
    link.send(encode_cmd(Command(throttle=0.25), 0, 0, 0.0), port)
    link.send(encode_cmd(Command(), 1, 0, 7.0), port)
    program.wait_for("from agent1 (its last command had the stamp 7 s)")
    link.send(encode_cmd(Command(throttle=0.75), 0, 0, 0.0), port)
    imu.drain()
    assert json.loads(imu.read())["accel"] == json.loads(imu.read())["accel"]
    assert {decode_state(datagram).timestamp for datagram in link.drain()} == {0}
    link.send(encode_cmd(Command(), 1, 0, 0.0), port)
    packet = wait_until(lambda: (p := decode_state(link.read())).timestamp and p, lambda: None)
    assert (packet.timestamp, packet.state.throttle_applied) == (0.005, 0.25)
