"""The `vds1` template: VDSim's binary packets, whose layout is in docs/reference/udp.md."""

import struct
import zlib
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

from vdsim_ros.core.commands import Command
from vdsim_ros.core.drops import Drop
from vdsim_ros.core.state import STATE_WIDTH, State, row_from_state, state_from_row
from vdsim_ros.wire.codec import Codec, CommandPacket, PacketError

MAGIC = 0x56445331
VERSION = 5
CMD_SIZE = 76
_CMD, _STATE = 1, 2
_FIRST_VERSION_WITH_ID = 4
_HEADER = struct.Struct("<IHHIId")
_CMD_PAYLOAD = struct.Struct("<dddiB3xdd")
_CRC = struct.Struct("<I")
# Each version carries the first so many numbers of a state.
_STATE_PAYLOADS = {
    version: struct.Struct(f"<{count}d")
    for version, count in {1: 24, 2: 43, 3: 51, 4: 51, 5: STATE_WIDTH}.items()
}


class Vds1(Codec):
    """Internal: the codec that sends STATE packets, and receives CMD packets."""

    sends_state = receives_commands = True

    def encode_row(self, row: Sequence[float], agent_id: int, seq: int, timestamp: float) -> bytes:
        return encode_state(row, agent_id, seq, timestamp, version=self.channel.version)

    def decode_command(self, datagram: bytes) -> CommandPacket:
        return CommandPacket._make(decode_cmd(datagram)[:4])


class CmdPacket(NamedTuple):
    """A decoded CMD. `vehicle_id` is None below version 4, and the `aux` targets are unused."""

    command: Command
    vehicle_id: int | None
    seq: int
    timestamp: float
    version: int
    aux_accel: float
    aux_speed: float


class StatePacket(NamedTuple):
    """A decoded STATE. `vehicle_id` is None below version 4, and fields that it lacks are NaN."""

    state: State
    vehicle_id: int | None
    seq: int
    timestamp: float
    version: int


def encode_cmd(
    command: Command,
    vehicle_id: int = 0,
    seq: int = 0,
    timestamp: float = 0.0,
    *,
    version: int = VERSION,
    aux_accel: float = nan,
    aux_speed: float = nan,
) -> bytes:
    """Builds a CMD packet. With `seq` 0 it is always accepted."""
    pedals = (command.steer, command.throttle, command.brake, command.gear, bool(command.handbrake))
    payload = _CMD_PAYLOAD.pack(*pedals, aux_accel, aux_speed)
    return _framed(version, _CMD, seq, vehicle_id, timestamp, payload)


def decode_cmd(datagram: bytes) -> CmdPacket:
    """Reads a CMD packet, and ignores any bytes after it. Raises PacketError."""
    if len(datagram) < CMD_SIZE:
        raise PacketError(Drop.TOO_SHORT, f"expected {CMD_SIZE} bytes, found {len(datagram)}")
    version, seq, vehicle_id, timestamp = _header(datagram, _CMD)
    _check_crc(datagram, CMD_SIZE)
    steer, throttle, brake, gear, handbrake, *aux = _CMD_PAYLOAD.unpack_from(datagram, _HEADER.size)
    command = Command(steer, throttle, brake, gear, bool(handbrake))
    return CmdPacket(command, vehicle_id, seq, timestamp, version, *aux)


def encode_state(
    state: State | Sequence[float],
    vehicle_id: int = 0,
    seq: int = 0,
    timestamp: float = 0.0,
    *,
    version: int = VERSION,
) -> bytes:
    """Builds a STATE packet, from a State or from its flat row."""
    row = row_from_state(state) if isinstance(state, State) else state
    payload = _state_payload(version)
    return _framed(
        version, _STATE, seq, vehicle_id, timestamp, payload.pack(*row[: payload.size // 8])
    )


def decode_state(datagram: bytes) -> StatePacket:
    """Reads a STATE packet of any version. Raises PacketError."""
    if len(datagram) < _HEADER.size:
        raise PacketError(Drop.TOO_SHORT, f"expected a header, found {len(datagram)} bytes")
    version, seq, vehicle_id, timestamp = _header(datagram, _STATE)
    payload = _state_payload(version)
    size = _HEADER.size + payload.size + _CRC.size
    if len(datagram) != size:
        problem = f"expected {size} bytes at version {version}, found {len(datagram)}"
        raise PacketError(Drop.TOO_SHORT, problem)
    _check_crc(datagram, size)
    row = payload.unpack_from(datagram, _HEADER.size)
    state = state_from_row(row + (nan,) * (STATE_WIDTH - len(row)))
    return StatePacket(state, vehicle_id, seq, timestamp, version)


def _state_payload(version: int) -> struct.Struct:
    if version not in _STATE_PAYLOADS:
        raise PacketError(Drop.BAD_VERSION, f"expected version 1 to {VERSION}, found {version}")
    return _STATE_PAYLOADS[version]


def _framed(
    version: int, kind: int, seq: int, vehicle_id: int, timestamp: float, payload: bytes
) -> bytes:
    _state_payload(version)
    address = vehicle_id if version >= _FIRST_VERSION_WITH_ID else 0
    packet = _HEADER.pack(MAGIC, version, kind, seq % 2**32, address, timestamp) + payload
    return packet + _CRC.pack(zlib.crc32(packet))


def _header(datagram: bytes, wanted_kind: int) -> tuple[int, int, int | None, float]:
    magic, version, kind, seq, vehicle_id, timestamp = _HEADER.unpack_from(datagram)
    if magic != MAGIC:
        raise PacketError(Drop.BAD_MAGIC, f"expected magic {MAGIC:#x}, found {magic:#x}")
    _state_payload(version)
    if kind != wanted_kind:
        raise PacketError(Drop.NOT_A_COMMAND, f"expected msg_type {wanted_kind}, found {kind}")
    return version, seq, vehicle_id if version >= _FIRST_VERSION_WITH_ID else None, timestamp


def _check_crc(datagram: bytes, size: int) -> None:
    covered = size - _CRC.size
    if _CRC.unpack_from(datagram, covered)[0] != zlib.crc32(datagram[:covered]):
        raise PacketError(Drop.BAD_CRC, "the CRC does not match")
