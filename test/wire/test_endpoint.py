"""Routing and sequence rules, on real sockets. Loopback delivers before `sendto` returns."""

import json
from contextlib import ExitStack, closing
from math import nan

import numpy as np
import pytest
from sockets import Port, free_port, wait_until

from vdsim_ros import Command
from vdsim_ros.core.drops import Drop, DropCounter
from vdsim_ros.core.errors import RunError
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.wire.endpoint import Endpoint
from vdsim_ros.wire.routing import Routing, UdpOptions, route
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

AGENTS = [{"id": 4}, {"id": 9}, {"id": 2, "control": "internal"}]
STATES = np.arange(3.0)[:, None] * np.ones(53)


def scene_with(channels):
    return load_scene({"agents": AGENTS, "comms": {"channels": channels}})


@pytest.fixture
def drops():
    return DropCounter()


@pytest.fixture
def serve(drops):
    with ExitStack() as stack:

        def open_endpoint(channels=(), **options):
            scene = scene_with(channels)
            return stack.enter_context(
                closing(Endpoint(scene, route(scene, UdpOptions(**options)), drops))
            )

        yield open_endpoint


def test_the_vehicle_id_picks_the_agent_on_any_port(serve, drops):
    ports, client = [free_port(), free_port()], Port()
    endpoint = serve([{"listen": {"port": port}} for port in (*ports, ports[0])])
    client.send(encode_cmd(Command(steer=0.9), 9), ports[0])
    client.send(encode_cmd(Command(steer=0.4), 9, version=3), ports[1])
    for refused in (encode_cmd(Command(), 5), encode_cmd(Command(), 2), b"hello"):
        client.send(refused, ports[1])
    assert endpoint.receive() == {9: Command(steer=0.9), 4: Command(steer=0.4)}
    assert drops.counts == {Drop.UNKNOWN_VEHICLE: 1, Drop.INTERNAL_AGENT: 1, Drop.TOO_SHORT: 1}


def test_sequence_numbers_are_kept_per_vehicle(serve, caplog):
    port, client = free_port(), Port()
    endpoint = serve([{"listen": {"port": port}}])

    def accepted(seq, vehicle=4, steer=0.0):
        client.send(encode_cmd(Command(steer), vehicle, seq), port)
        return bool(endpoint.receive())

    numbers = [5, 5, 4, 9, 0, 0, 1, 2**32 - 1, 1, 0]
    assert [accepted(n) for n in numbers] == [
        True,
        False,
        False,
        True,
        True,
        True,
        True,
        True,
        False,
        True,
    ]
    assert [accepted(50), accepted(3, vehicle=9), accepted(60, steer=nan), accepted(51)] == [
        True,
        True,
        False,
        True,
    ]
    assert caplog.text.count("stale_seq") == 1
    assert f"127.0.0.1:{client.number}" in caplog.text


def test_a_pass_reads_a_bounded_part_of_a_flood(serve):
    port, client = free_port(), Port()
    endpoint = serve([{"listen": {"port": port}}])
    for seq in range(1, 101):
        client.send(encode_cmd(Command(gear=seq), 4, seq), port)
    assert endpoint.receive()[4].gear < 100
    assert endpoint.inbox.flooded


def test_channels_fan_out_and_share_one_counter(serve):
    first, second, text, old = Port(), Port(), Port(), Port()
    endpoint = serve(
        [
            {"source": "9.state", "to": [first.address, second.address]},
            {"source": "ego.state", "template": "json", "to": [text.address]},
            {"source": "2.state", "version": 2, "to": [old.address]},
        ]
    )
    endpoint.send_states(STATES)
    endpoint.send_states(STATES)
    packets = first.drain()
    assert packets == second.drain()
    assert [(p.vehicle_id, p.seq, p.state.x) for p in map(decode_state, packets)] == [
        (9, 0, 1),
        (9, 3, 1),
    ]
    assert json.loads(text.read())["id"] == 4
    assert len(old.read()) == 372


def test_a_text_frame_that_is_too_long_is_dropped_whole(serve, caplog):
    reader = Port()
    serve([{"source": "9.state", "template": "json", "to": [reader.address]}]).send_states(
        STATES * 1e100
    )
    assert reader.drain() == []
    assert "too long" in caplog.text


def test_single_port_mode_answers_at_most_16_commanders_until_they_fall_silent(serve):
    port, permanent, clients = free_port(), Port(), [Port() for _ in range(20)]
    endpoint = serve(cmd_port=port, state_port=permanent.number)
    for client in clients:
        client.send(encode_cmd(Command(), 4), port)
        endpoint.receive()
    endpoint.send_states(STATES)
    assert [(p.vehicle_id, p.seq) for p in map(decode_state, permanent.drain())] == [
        (4, 0),
        (9, 1),
        (2, 2),
    ]
    assert clients[0].socket.recvfrom(512)[1] == ("127.0.0.1", port)
    assert [bool(client.drain()) for client in clients] == [True] * 16 + [False] * 4
    wait_until(
        lambda: endpoint.send_states(STATES) or (permanent.drain() and not clients[0].drain())
    )


def test_a_busy_port_is_fatal_only_if_the_user_named_it(serve, drops, caplog):
    busy, reader = Port(), Port()
    with pytest.raises(RunError, match=f"127.0.0.1:{busy.number}"):
        serve([{"listen": {"port": busy.number}}])
    default = Routing((("127.0.0.1", busy.number),), (), ("127.0.0.1", reader.number), False, ())
    with closing(Endpoint(scene_with([]), default, drops)) as endpoint:
        endpoint.send_states(STATES)
    assert len(reader.drain()) == 3
    assert "without UDP commands" in caplog.text


@pytest.mark.parametrize(
    ("listen", "destination", "argument", "expected"),
    [
        ({}, "127.0.0.1", None, "127.0.0.1"),
        ({}, "192.0.2.1", None, "0.0.0.0"),
        ({"ip": "127.0.0.2"}, "192.0.2.1", None, "127.0.0.2"),
        ({"ip": "127.0.0.2"}, "127.0.0.1", "127.0.0.3", "127.0.0.3"),
    ],
)
def test_listening_stays_on_loopback_unless_something_says_otherwise(
    listen, destination, argument, expected
):
    channels = [
        {"listen": {"port": 7001, **listen}},
        {"source": "4.state", "to": [{"ip": destination, "port": 7002}]},
    ]
    routing = route(scene_with(channels), UdpOptions(listen_ip=argument))
    assert routing.listeners == ((expected, 7001),)
    assert routing.dds_ports == ([7001, 7002] if destination == "127.0.0.1" else [7001])
