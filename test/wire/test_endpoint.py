"""Routing and sequence rules, on real sockets. Loopback delivers before `sendto` returns."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from math import nan

import numpy as np
import pytest
from sockets import Port, free_port, wait_until

from vdsim_ros import Command
from vdsim_ros.core.drops import Drop, DropCounter
from vdsim_ros.core.errors import RunError
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.wire.endpoint import Endpoint
from vdsim_ros.wire.routing import Listener, UdpOptions, route
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

AGENTS = [{"id": 4}, {"id": 9}, {"id": 2, "control": "internal"}]
STATES = np.arange(3.0)[:, None] * np.ones(53)


def scene_with(channels):
    return load_scene({"agents": AGENTS, "comms": {"channels": channels}})


def with_defaults(cmd_port, state_port):
    """Single-port mode as if these were the default ports, which tests cannot share."""
    routing = route(scene_with([]), UdpOptions())
    listener, subscriber = Listener("127.0.0.1", cmd_port), ("127.0.0.1", state_port)
    return replace(routing, listeners=(listener,), subscriber=subscriber)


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


def test_a_channel_follows_the_id_or_the_name_that_it_was_given(serve):
    by_id, by_name = Port(), Port()
    endpoint = serve(
        [
            {"source": "5.state", "to": [by_id.address]},
            {"source": "agent9.state", "to": [by_name.address]},
        ]
    )

    def received(*agents):
        endpoint.follow(agents)
        endpoint.send_states(STATES[: len(agents)])
        packets = (map(decode_state, port.drain()) for port in (by_id, by_name))
        return [[(p.vehicle_id, p.state.x) for p in each] for each in packets]

    assert received((4, "agent4"), (9, "agent9")) == [[], [(9, 1)]]
    assert received((9, "other"), (5, "late")) == [[(5, 1)], []]
    assert received((6, "agent9")) == [[], [(6, 0)]]


def test_single_port_mode_serves_a_spawned_agent_whose_numbering_starts_afresh(serve):
    port, client = free_port(), Port()
    endpoint = serve(cmd_port=port, state_port=client.number)

    def accepted(seq, is_internal):
        endpoint.inbox.follow(is_internal)
        client.send(encode_cmd(Command(), 5, seq), port)
        return bool(endpoint.receive())

    present = {5: False}
    tries = [(9, {}), (9, present), (1, present), (1, {}), (1, present), (2, {5: True})]
    assert [accepted(*each) for each in tries] == [False, True, False, False, True, False]
    endpoint.follow([(5, "late")])
    endpoint.send_states(STATES[:1])
    assert [decode_state(packet).vehicle_id for packet in client.drain()] == [5]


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
    default = with_defaults(busy.number, reader.number)
    with closing(Endpoint(scene_with([]), default, drops)) as endpoint:
        endpoint.send_states(STATES)
    assert len(reader.drain()) == 3
    assert "without UDP commands" in caplog.text


def test_a_second_simulator_leaves_the_default_client_to_the_first(drops, caplog):
    client, commander, own_port = Port(), Port(), free_port()
    default = with_defaults(free_port(), client.number)
    with_own_port = replace(with_defaults(own_port, client.number), default_listener=False)
    with ExitStack() as stack:
        endpoints = [
            stack.enter_context(closing(Endpoint(scene_with([]), routing, drops)))
            for routing in (default, default, with_own_port)
        ]
        commander.send(encode_cmd(Command(), 4), own_port)
        for number, endpoint in enumerate(endpoints):
            endpoint.receive()
            endpoint.send_states(np.full_like(STATES, number))
    assert [decode_state(packet).state.x for packet in client.drain()] == [0, 0, 0]
    assert [decode_state(packet).state.x for packet in commander.drain()] == [2, 2, 2]
    assert "runs without UDP" in caplog.text


def test_single_port_mode_and_channels_never_feed_one_client(serve, drops):
    client = Port()
    default = with_defaults(free_port(), client.number)
    with (
        closing(Endpoint(scene_with([]), default, drops)),
        pytest.raises(RunError, match="another simulator sends agent 4"),
    ):
        serve([{"source": "4.state", "to": [client.address]}])
    serve([{"source": "4.state", "template": "json", "to": [client.address]}])
    with closing(Endpoint(scene_with([]), default, drops)) as second:
        second.send_states(STATES)
    assert client.drain() == []


def test_two_simulators_share_a_named_destination_only_for_different_agents(serve):
    client = Port()
    first = serve([{"source": "4.state", "to": [client.address]}])
    serve([{"source": "9.state", "to": [client.address]}])
    with pytest.raises(RunError, match=f"another simulator sends agent 4 .*:{client.number}"):
        serve([{"source": "4.state", "to": [client.address]}])
    first.close()
    serve([{"source": "4.state", "to": [client.address]}]).send_states(STATES)
    assert decode_state(client.read()).vehicle_id == 4


@pytest.mark.parametrize(
    ("ips", "destination", "argument", "expected"),
    [
        ([None], "127.0.0.1", None, [("127.0.0.1", set())]),
        ([None], "192.0.2.1", None, [("0.0.0.0", {"192.0.2.1"})]),
        ([None], "239.0.0.1", None, [("127.0.0.1", set())]),
        ([None], "255.255.255.255", None, [("127.0.0.1", set())]),
        ([None, "127.0.0.1"], "192.0.2.1", None, [("0.0.0.0", {"192.0.2.1"})]),
        ([None, "192.0.2.9"], "192.0.2.1", None, [("127.0.0.1", set()), ("192.0.2.9", set())]),
        (["0.0.0.0"], "192.0.2.1", None, [("0.0.0.0", set())]),
        (["127.0.0.2"], "192.0.2.1", None, [("127.0.0.2", set())]),
        (["127.0.0.2"], "127.0.0.1", "127.0.0.3", [("127.0.0.3", set())]),
    ],
)
def test_only_a_named_address_opens_the_command_port_to_all(ips, destination, argument, expected):
    channels = [{"listen": {"port": 7001} | ({"ip": ip} if ip else {})} for ip in ips]
    channels += [{"source": "4.state", "to": [{"ip": destination, "port": 7002}]}]
    routing = route(scene_with(channels), UdpOptions(listen_ip=argument))
    assert routing.listeners == tuple(Listener(ip, 7001, hosts) for ip, hosts in expected)
    assert routing.dds_ports == ([7001, 7002] if destination == "127.0.0.1" else [7001])


# In a network namespace of its own, where these addresses belong to its loopback device.
HOSTS = {"192.0.2.1": 0.1, "192.0.2.2": 0.2, "127.0.0.1": 0.3}
COMMAND_FROM_EACH_HOST = f"""
import json, socket, sys
from vdsim_ros import Command
from vdsim_ros.core.drops import DropCounter
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.wire.endpoint import Endpoint
from vdsim_ros.wire.routing import UdpOptions, route
from vdsim_ros.wire.vds1 import encode_cmd

keys, options = json.loads(sys.argv[1])
scene, drops, taken = load_scene(keys), DropCounter(), []
endpoint = Endpoint(scene, route(scene, UdpOptions(**options)), drops)
for host, steer in {HOSTS}.items():
    client = socket.socket(type=socket.SOCK_DGRAM)
    client.bind((host, 0))
    client.sendto(encode_cmd(Command(steer), 4), ("192.0.2.9", 7001))
    taken += [command.steer for command in endpoint.receive().values()]
print(json.dumps([taken, drops.by_name()]))
"""
NMEA = {"source": "4.state", "template": "nmea_gga", "to": [{"ip": "192.0.2.1", "port": 10110}]}


@pytest.mark.parametrize(
    ("channels", "options", "expected"),
    [
        ([NMEA, {"listen": {"port": 7001}}], {}, [[0.1, 0.3], {"unknown_host": 1}]),
        ([], {"state_ip": "192.0.2.2"}, [[0.2, 0.3], {"unknown_host": 1}]),
        ([NMEA, {"listen": {"port": 7001, "ip": "0.0.0.0"}}], {}, [[0.1, 0.2, 0.3], {}]),
    ],
)
def test_commands_come_only_from_loopback_and_the_channels_hosts(channels, options, expected):
    addresses = [f"ip address add 192.0.2.{k} dev lo" for k in (1, 2, 9)]
    script = " && ".join(["ip link set lo up", *addresses, 'exec "$@"'])
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    given = json.dumps([{"agents": AGENTS, "comms": {"channels": channels}}, options])
    printed = subprocess.check_output(
        [*isolated, sys.executable, "-c", COMMAND_FROM_EACH_HOST, given]
    )
    assert json.loads(printed) == expected
