import json
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from builders import sample
from hypothesis import given
from hypothesis import strategies as st

from vdsim_ros import Command, State
from vdsim_ros.core.state import state_from_row
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.vdsim.comms import Channel
from vdsim_ros.wire import vds1
from vdsim_ros.wire.json_text import Json

JSON = Json(Channel("json"), load_scene({"agents": [{"id": 0}]}))

DECODERS = {"CMD": vds1.decode_cmd, "STATE": vds1.decode_state}
U32 = st.integers(0, 2**32 - 1)
FLOATS = st.floats(allow_nan=False)


@pytest.fixture
def golden():
    return json.loads(sample("spec/vds1_vectors.json").read_text().replace('"NaN"', "NaN"))


def state_of(values):
    fields = (
        values.get(name, [0.0] * 4 if kind is not float else 0.0)
        for name, kind in State.__annotations__.items()
    )
    return State(*(tuple(field) if isinstance(field, list) else field for field in fields))


def test_golden_packets_encode_to_the_byte_and_decode(golden):
    assert {(p["type"], p["version"]) for p in golden["packets"]} >= {("STATE", 1), ("CMD", 5)}
    for packet in golden["packets"]:
        v, version = packet["values"], packet["version"]
        head = (v.get("vehicle_id", 0), v["seq"], v["timestamp"])
        decoded = DECODERS[packet["type"]](bytes.fromhex(packet["hex"]))
        if packet["type"] == "CMD":
            command = Command(
                v["steer"], v["throttle"], v["brake"], v["gear"], bool(v["handbrake"])
            )
            aux = {key: v[key] for key in ("aux_accel", "aux_speed")}
            encoded = vds1.encode_cmd(command, *head, version=version, **aux)
            assert decoded.command == command
        else:
            encoded = vds1.encode_state(state_of(v), *head, version=version)
            for name in v.keys() & set(State._fields):
                np.testing.assert_array_equal(getattr(decoded.state, name), v[name])
        assert encoded.hex() == packet["hex"], packet["name"]
        assert (decoded.vehicle_id or 0, decoded.seq, decoded.timestamp) == head


def test_golden_edge_cases(golden):
    assert golden["edge_cases"]
    for case in golden["edge_cases"]:
        accepted = False
        with suppress(vds1.PacketError):
            accepted = bool(DECODERS[case["decoder"].split()[0]](bytes.fromhex(case["hex"])))
        assert accepted == case["accepted"], case["name"]


def test_the_golden_state_as_json(golden):
    values = next(p["values"] for p in golden["packets"] if p["name"] == "state_v5_cornering")
    assert JSON.encode_state(state_of(values), 1, 0, values["timestamp"]) == (
        b'{"id":1,"t":86400.125,"x":12.50,"y":-3.25,"yaw":0.7854,"vx":15.10,"vy":-0.21,"r":0.2500,'
        b'"ax":0.31,"ay":3.77,"Fz":[3050,5030,2320,4310],"alpha":[-0.0440,-0.0430,-0.0390,-0.0380],'
        b'"kappa":[-0.0010,-0.0020,0.0120,0.0070]}'
    )


def test_fields_lie_at_their_offsets():
    state = state_from_row(tuple(map(float, range(53))))
    packet = vds1.encode_state(state, 7, 9, 1.5)
    assert packet[:4] == b"1SDV"
    assert struct.unpack_from("<HHIId", packet, 4) == (5, 2, 9, 7, 1.5)
    for offset, value in {
        24: state.x,
        168: state.steer_applied,
        184: state.Fz[0],
        352: state.m_gnss_x,
        440: state.brake_applied,
    }.items():
        assert struct.unpack_from("<d", packet, offset) == (value,)
    assert struct.unpack_from("<I", packet, 448) == (zlib.crc32(packet[:448]),)
    assert [len(vds1.encode_state(state, version=v)) for v in range(1, 6)] == [
        220,
        372,
        436,
        436,
        452,
    ]


@given(
    st.builds(Command, FLOATS, FLOATS, FLOATS, st.integers(-(2**31), 2**31 - 1), st.booleans()),
    U32,
    U32,
)
def test_commands_survive_a_round_trip(command, vehicle_id, seq):
    assert vds1.decode_cmd(vds1.encode_cmd(command, vehicle_id, seq))[:3] == (
        command,
        vehicle_id,
        seq,
    )


@given(st.integers(0, 76 * 8 - 1))
def test_any_flipped_bit_is_refused(bit):
    packet = bytearray(vds1.encode_cmd(Command(0.1, 0.2), 3, 4))
    packet[bit // 8] ^= 1 << bit % 8
    with pytest.raises(vds1.PacketError):
        vds1.decode_cmd(bytes(packet))


@given(st.sampled_from([b"", b"1SDV", b"1SDV\5\0\1\0", b"1SDV\1\0\2\0"]), st.binary(max_size=600))
def test_garbage_raises_only_packet_errors(start, rest):
    for decode in DECODERS.values():
        with pytest.raises(vds1.PacketError):
            decode(start + rest)


@given(st.tuples(*[st.floats()] * 53))
def test_json_is_valid_and_has_null_for_what_is_not_finite(row):
    state = state_from_row(row)
    frame = json.loads(JSON.encode_state(state, 0, 0, 0.0), parse_constant=pytest.fail)
    assert [value is None for value in frame["Fz"]] == list(~np.isfinite(state.Fz))
    assert (frame["x"] is None) == (not np.isfinite(state.x))
