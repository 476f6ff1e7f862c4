"""An agent that is spawned, or spawned again, gets the UDP channels that name it."""

import json

import pynmea2
import pytest
from builders import one_car
from pytest import approx
from sockets import Port, free_port, wait_until

from vdsim_ros import Command
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

pytest.importorskip("simulation_interfaces", reason="this installation lacks simulation_interfaces")

from geometry_msgs.msg import PoseStamped
from probe import pose_at
from simulation_interfaces import msg, srv


def test_the_bridges_serve_an_agent_from_its_spawn_on(up, probe):
    port, ego, link, imu, gga = free_port(), Port(), Port(), Port(), Port()
    channels = [
        {"listen": {"port": port}},
        {"source": "ego.state", "to": [ego.address]},
        {"source": "late.state", "to": [link.address]},
        {"source": "late.sensor.imu", "template": "json", "to": [imu.address]},
        {"source": "late.sensor.gnss", "template": "nmea_gga", "to": [gga.address]},
    ]
    program = up(one_car(comms={"channels": channels}))
    ego.read()
    assert link.drain() == imu.drain() == gga.drain() == []
    assert "the scene has no agent late" in program.output

    def call(kind, name, /, **fields):
        result = probe.call(kind, f"/sim/{name}", **fields).result
        assert result.result == msg.Result.RESULT_OK, result.error_message

    def spawn_and_drive(agent_id, height, **keys):
        sensors = [{"id": f"imu{agent_id}", "type": "imu", "rate": 20}]
        sensors += [{"type": "gnss", "mount": [0, 0, height]}]
        entry = json.dumps({"id": agent_id, "vehicle": {"sensors": sensors}, **keys})
        start = PoseStamped(pose=pose_at(0, 10))
        call(
            srv.SpawnEntity, "spawn_entity", name="late", initial_pose=start, resource_string=entry
        )
        wait_until(lambda: decode_state(link.read()).vehicle_id == agent_id, lambda: None)

        def is_driven():
            link.send(encode_cmd(Command(throttle=0.4), agent_id), port)
            return decode_state(link.read()).state.throttle_applied == 0.4

        wait_until(is_driven, lambda: None)
        frame = wait_until(lambda: (f := json.loads(imu.read()))["id"] == agent_id and f)
        assert (frame["sensor"], frame["accel"][2]) == (f"imu{agent_id}", approx(9.81, abs=0.1))
        wait_until(lambda: pynmea2.parse(gga.read().decode(), check=True).altitude == height)

    spawn_and_drive(7, 2.0)
    call(srv.DeleteEntity, "delete_entity", entity="late")
    wait_until(lambda: link.send(encode_cmd(Command(), 7), port) or "unknown_v" in program.output)
    spawn_and_drive(8, 3.0, ros={"topics": {"cmd": "/pedals"}})
