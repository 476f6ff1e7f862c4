"""The bridges and `realtime`, from a UDP client's side."""

import json
import signal
import sys
from itertools import pairwise

import pynmea2
import pyproj
from builders import ROOT, one_car, run_for, sample, simulate, write
from pytest import approx
from sockets import Port, free_port, wait_until

from vdsim_ros import Command
from vdsim_ros.wire.vds1 import decode_state, encode_cmd


def drive_until(link, port, command, vehicle_id, condition):
    def answered():
        link.send(encode_cmd(command, vehicle_id), port)
        packet = decode_state(link.read())
        return packet.vehicle_id == vehicle_id and condition(packet.state) and packet

    return wait_until(answered, between=lambda: None).state


def test_a_car_is_driven_and_brakes_when_commands_stop(server):
    port, link, logger = free_port(), Port(), Port()
    channels = [
        {"listen": {"port": port}},
        {"source": "ego.state", "to": [link.address, logger.address]},
    ]
    program = server(one_car(comms={"channels": channels}))
    assert link.read() == logger.read()
    driven = drive_until(
        link, port, Command(0.1, 0.5), 0, lambda s: s.vx > 1 and s.throttle_applied
    )
    assert (driven.steer_applied, driven.throttle_applied) == (0.1, 0.5)
    held = wait_until(
        lambda: (s := decode_state(link.read()).state).brake_applied and s, lambda: None
    )
    assert (held.steer_applied, held.throttle_applied, held.brake_applied) == (0, 0, 0.3)
    drive_until(link, port, Command(throttle=0.2), 0, lambda s: s.throttle_applied == 0.2)
    link.send(b"noise", port)
    program.wait_for(f"UDP 127.0.0.1:{link.number} (too_short)")


def test_every_step_arrives_with_the_bits_of_a_headless_run(server):
    link = Port()
    scene = one_car(10, agent={"control": "internal", "speed": 12}, sim={"t_end": 0.4})
    program = server(scene | {"comms": {"channels": [{"source": "0.state", "to": [link.address]}]}})
    assert program.status() == 0
    packets = list(map(decode_state, link.drain()))
    sim = simulate(10, agent={"control": "internal", "speed": 12})
    assert [p.state for p in packets[-80:]] == [run_for(sim, sim.dt) for _ in range(80)]
    assert [p.seq for p in packets] == list(range(len(packets)))


def test_json_nmea_and_sensor_channels(server):
    text, cg_fix, antenna_fix, imu = Port(), Port(), Port(), Port()
    sensors = [
        {"id": "roof", "type": "gnss", "mount": [51.53, 0, 2], "rate": 20},
        {"type": "imu", "rate": 50},
    ]
    channels = [
        {"source": "0.state", "template": "json", "to": [text.address]},
        {
            "source": "0.state",
            "template": "nmea_gga",
            "origin": {"lat": -33, "lon": -70},
            "to": [cg_fix.address],
        },
        {"source": "ego.sensor.gnss", "template": "nmea_gga", "to": [antenna_fix.address]},
        {"source": "0.sensor.imu", "template": "json", "to": [imu.address]},
    ]
    origin = {"lat": 48, "lon": 11, "alt": 500}
    assert (
        server(
            one_car(
                sensors=sensors, origin=origin, comms={"channels": channels}, sim={"t_end": 0.5}
            )
        ).status()
        == 0
    )
    assert list(json.loads(text.read())) == [
        "id",
        "t",
        "x",
        "y",
        "yaw",
        "vx",
        "vy",
        "r",
        "ax",
        "ay",
        "Fz",
        "alpha",
        "kappa",
    ]
    fix = pynmea2.parse(cg_fix.read().decode(), check=True)
    assert (fix.latitude, fix.longitude, fix.altitude) == (-33, -70, 0.5)
    fixes = [pynmea2.parse(datagram.decode(), check=True) for datagram in antenna_fix.drain()]
    lon, lat, _ = pyproj.Geod(ellps="WGS84").fwd(11, 48, 90, 50)
    assert len(fixes) == 11
    assert (fixes[0].latitude, fixes[0].longitude, fixes[0].altitude) == approx(
        (lat, lon, 502), abs=1e-6
    )
    samples = [json.loads(datagram) for datagram in imu.drain()]
    assert [s["time"] for s in samples] == approx([k / 50 for k in range(26)])
    assert samples[0]["accel"] == approx([0, 0, 9.80665])


def test_a_diverged_car_is_null_and_has_no_fix(server):
    text, gga = Port(), Port()
    channels = [
        {"source": "0.state", "template": name, "to": [port.address]}
        for name, port in (("json", text), ("nmea_gga", gga))
    ]
    program = server(
        one_car(50, {"aero_drag_coeff": 1e9}, comms={"channels": channels}, sim={"t_end": 0.1})
    )
    assert program.status() == 1
    assert "agent0" in program.output
    assert json.loads(text.drain()[-1])["x"] is None
    assert pynmea2.parse(gga.drain()[-1].decode(), check=True).gps_qual == 0


def test_vdsims_race_runs_unedited_in_single_port_mode(server):
    scene = sample("vdsim-configs/configs/scenes/two_vehicle_race.yaml")
    port, permanent, link = free_port(), Port(), Port()
    server(scene, cmd_port=port, state_port=permanent.number)
    assert [decode_state(permanent.read()).vehicle_id for _ in range(4)] == [0, 1, 0, 1]
    turned = drive_until(link, port, Command(0.05, 0.3), 1, lambda s: s.yaw > 0.1)
    assert turned.wheel_radius == 0.33
    permanent.drain()
    other = wait_until(lambda: (p := decode_state(permanent.read())).vehicle_id == 0 and p.state)
    assert (other.yaw, other.brake_applied) == (0, 0.3)


def test_a_bridge_that_misses_steps_says_so(up):
    link = Port()
    program = up(one_car(), cmd_port=free_port(), state_port=link.number, time_scale=5)
    wait_until(lambda: decode_state(link.read()).state.brake_applied)
    bridge, sim = (program.children()[name] for name in ("vds1_bridge", "sim"))
    bridge.suspend()
    # Far more steps than DDS keeps for a reader.
    busy_until = sim.cpu_times().user + 0.3
    wait_until(lambda: sim.cpu_times().user > busy_until)
    bridge.resume()
    assert program.wait_for("Missing steps").process.poll() is None


def test_a_flood_does_not_stop_the_run_or_the_next_command(server):
    port, link, flooder = free_port(), Port(), Port()
    server(
        one_car(
            comms={
                "channels": [
                    {"listen": {"port": port}},
                    {"source": "0.state", "to": [link.address]},
                ]
            }
        )
    )
    link.read()
    received = 0
    while received < 100:
        for _ in range(2000):
            flooder.send(b"x" * 76, port)
        received += len(link.drain())
    drive_until(link, port, Command(throttle=0.7), 0, lambda s: s.throttle_applied == 0.7)


def test_the_time_scale_file_acts_when_it_changes(server, scene_file):
    link = Port()
    file = scene_file(one_car(comms={"channels": [{"source": "0.state", "to": [link.address]}]}))
    write(file.with_name("time_scale"), "99")
    program = server(file).wait_for("Time scale 10,")
    write(file.with_name("time_scale"), " 0.5 slow motion")
    program.wait_for("Time scale 0.5,")
    write(file.with_name("time_scale"), "stop")
    program.wait_for("Time scale 0.05,")


def test_pacing_never_runs_ahead_of_the_clock(realtime):
    link = Port()
    scene = one_car(
        sim={"t_end": 0.3}, comms={"channels": [{"source": "0.state", "to": [link.address]}]}
    )
    program = realtime(scene, time_scale=0.25, rate=100, monitor=1, lugre="off")
    assert program.status() == 0
    stamps = [decode_state(datagram).timestamp for datagram in link.drain()]
    assert len(stamps) == 30
    assert all(a < b for a, b in pairwise(stamps))
    # The first step may be late by as much as the loop catches up.
    assert stamps[-1] - stamps[0] > 29 * 0.04 - 0.2
    assert "--monitor=1 is ignored" in program.output


def test_a_named_port_that_is_busy_ends_the_run(server):
    busy = Port()
    program = server(one_car(), cmd_port=busy.number, state_port=free_port())
    assert program.status() == 1
    assert f"cannot listen on UDP 127.0.0.1:{busy.number}" in program.output


def test_the_udp_example_drives(realtime, start):
    port, watcher = free_port(), Port()
    realtime("two_vehicle_race", cmd_port=port, state_port=watcher.number)
    example = start(
        sys.executable, ROOT / "examples/udp_controller.py", "--id", 1, "--cmd-port", port
    )
    wait_until(
        lambda: (
            (p := decode_state(watcher.read())).vehicle_id == 1 and p.state.steer_applied == 0.2
        ),
        lambda: None,
    )
    example.wait_for("speed").process.send_signal(signal.SIGINT)
    assert example.status() == 0
