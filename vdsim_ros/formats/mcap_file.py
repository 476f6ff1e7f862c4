"""An MCAP file that is whole at every moment, and so outlasts a kill.

Readers need the summary and the footer at a file's end, which MCAP's own writers add only when
they close it. Here an open file is

    header, finished chunks | gap | the open chunk, summary, footer

The gap is a private record, which readers skip. Chunks are written into it unseen. A save writes
another tail beside the present one, and then changes over to it by moving the file's end or by a
write of a few bytes, neither of which a kill can tear. Closing leaves no gap, so the finished file
does not depend on when it was saved.
"""

import errno
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

_MAGIC = b"\x89MCAP0\r\n"
_CHUNK_BYTES = 2**20
_MOST_CHANNELS = 2**16 - 1
# The gap grows with the file, so that the tail seldom has to make way.
_GAP_SHARE, _WIDEST_GAP = 8, 64 * 2**20
_GAP_OPCODE = 0x80
_RECORD_HEAD = struct.Struct("<BQ")
# Messages are packed here, since the library would take longer than the step that they describe.
_MESSAGE_HEAD, _INDEX_ENTRY = struct.Struct("<BQHIQQ"), struct.Struct("<QQ")
_INDEX_HEAD = struct.Struct("<BQHI")
_END_BYTES = _RECORD_HEAD.size + 20 + len(_MAGIC)  # the footer and the magic
# An end at a multiple of this keeps those bytes within one page, which is written in one piece.
_ALIGNMENT = 64


def _bytes_of(record: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    record.write(builder)
    return bytes(builder.end())  # type: ignore[no-untyped-call]


class _Packed(NamedTuple):
    """What waits to be written: new schemas and channels, a chunk, and its message indexes."""

    data: bytes
    # With offsets from the start of `data`. None without a message.
    chunk_index: records.ChunkIndex | None

    def index_at(self, offset: int) -> list[bytes]:
        if not (index := self.chunk_index):
            return []
        start = offset + index.chunk_start_offset
        places = {channel: offset + at for channel, at in index.message_index_offsets.items()}
        return [_bytes_of(replace(index, chunk_start_offset=start, message_index_offsets=places))]


class McapFile:
    """A new file of ROS 2 messages, whose times must not fall. Raises OSError."""

    def __init__(self, path: Path, name: str, metadata: Mapping[str, str]) -> None:
        """The file gets one metadata record, of this name."""
        header = _MAGIC + _bytes_of(records.Header("ros2", "vdsim_ros"))
        about = _bytes_of(records.Metadata(name, dict(metadata)))
        self._metadata_index = _bytes_of(records.MetadataIndex(len(header), len(about), name))
        self._compressor = zstandard.ZstdCompressor()
        self._schema_ids: dict[str, int] = {}
        self._schemas: list[bytes] = []
        self._channels: list[bytes] = []
        self._chunk_indexes: list[bytes] = []
        self._counts: Counter[int] = Counter()
        self.start_ns = self.end_ns = 0
        self._begin_chunk()
        # Where the finished chunks end, and where they did at the last save.
        self.size = self._gap_at = len(header + about)
        # Their first bytes since then, whose place the gap's own head still has.
        self._held_back = b""
        tail = self._tail(self.size, self._packed())
        self._tail_at, self._file_end, self._ending = self.size, self.size + len(tail), tail
        self._stream = path.open("xb")
        self._put(0, header + about + tail)

    @property
    def channel_count(self) -> int:
        return len(self._channels)

    @property
    def message_count(self) -> int:
        return self._counts.total()

    def add_channel(self, topic: str, kind: str, definition: str, about: dict[str, str]) -> int:
        """Declares a topic, and returns its channel's id."""
        if kind not in self._schema_ids:
            number = self._schema_ids[kind] = len(self._schemas) + 1
            schema = records.Schema(number, definition.encode(), "ros2msg", kind)
            self._schemas.append(_bytes_of(schema))
            self._declarations += self._schemas[-1]
        if (number := len(self._channels) + 1) > _MOST_CHANNELS:
            raise OSError(errno.EOVERFLOW, f"an MCAP file holds at most {_MOST_CHANNELS:,} topics")
        channel = records.Channel(number, topic, "cdr", about, self._schema_ids[kind])
        self._channels.append(_bytes_of(channel))
        self._declarations += self._channels[-1]
        return number

    def write(self, channel: int, time_ns: int, data: bytes) -> None:
        if not self._chunk:
            self._chunk_start_ns = time_ns
            self.start_ns = self.start_ns if self._counts else time_ns
        self.end_ns = time_ns
        self._counts[channel] += 1
        self._entries[channel] += _INDEX_ENTRY.pack(time_ns, len(self._chunk))
        length = _MESSAGE_HEAD.size - _RECORD_HEAD.size + len(data)
        self._chunk += _MESSAGE_HEAD.pack(Opcode.MESSAGE, length, channel, 0, time_ns, time_ns)
        self._chunk += data

    @property
    def has_full_chunk(self) -> bool:
        return len(self._chunk) >= _CHUNK_BYTES

    def finish_chunk(self, save: Callable[[], None]) -> None:
        """`save` is called, and must save the file, if the gap has no room for the chunk."""
        packed = self._packed()
        if self.size + len(packed.data) + _RECORD_HEAD.size > self._tail_at:
            save()
        hidden = 0 if self._held_back else _RECORD_HEAD.size
        self._put(self.size + hidden, packed.data[hidden:])
        self._held_back += packed.data[:hidden]
        self._chunk_indexes += packed.index_at(self.size)
        self.size += len(packed.data)
        self._begin_chunk()

    def save(self) -> None:
        """Makes every message so far visible to readers."""
        packed = self._packed()
        self._save(packed, len(packed.data))

    def close(self) -> None:
        packed = self._packed()
        tail = self._tail(self.size, packed)
        if self.size + len(tail) > self._tail_at:
            self._save(packed, len(tail))
        self._change_over(self.size, tail)
        self._stream.close()

    def abandon(self) -> None:
        """Closes the file as it was last saved."""
        self._stream.close()

    def _begin_chunk(self) -> None:
        self._declarations, self._chunk, self._chunk_start_ns = bytearray(), bytearray(), 0
        self._entries: dict[int, bytearray] = defaultdict(bytearray)

    def _packed(self) -> _Packed:
        data = bytearray(self._declarations)
        if not self._chunk:
            return _Packed(bytes(data), None)
        compressed, start = self._compressor.compress(self._chunk), len(data)
        shared: dict[str, Any] = {"compression": "zstd", "uncompressed_size": len(self._chunk)}
        shared |= {"message_start_time": self._chunk_start_ns, "message_end_time": self.end_ns}
        data += _bytes_of(records.Chunk(data=compressed, uncompressed_crc=0, **shared))
        end, offsets = len(data), {}
        for channel, entries in self._entries.items():
            offsets[channel] = len(data)
            length = _INDEX_HEAD.size - _RECORD_HEAD.size + len(entries)
            data += _INDEX_HEAD.pack(Opcode.MESSAGE_INDEX, length, channel, len(entries)) + entries
        index = records.ChunkIndex(
            chunk_start_offset=start,
            chunk_length=end - start,
            compressed_size=len(compressed),
            message_index_offsets=offsets,
            message_index_length=len(data) - end,
            **shared,
        )
        return _Packed(bytes(data), index)

    def _tail(self, offset: int, packed: _Packed) -> bytes:
        """All from this offset to the file's end. Its length is the same at any offset."""
        chunk_indexes = self._chunk_indexes + packed.index_at(offset)
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self._counts,
            chunk_count=len(chunk_indexes),
            message_count=self.message_count,
            message_end_time=self.end_ns,
            message_start_time=self.start_ns,
            metadata_count=1,
            schema_count=len(self._schemas),
        )
        groups = {
            Opcode.SCHEMA: self._schemas,
            Opcode.CHANNEL: self._channels,
            Opcode.CHUNK_INDEX: chunk_indexes,
            Opcode.METADATA_INDEX: [self._metadata_index],
            Opcode.STATISTICS: [_bytes_of(statistics)],
        }
        tail, offsets = bytearray(packed.data + _bytes_of(records.DataEnd(0))), b""
        summary_at = offset + len(tail)
        for opcode, members in groups.items():
            if group := b"".join(members):
                offsets += _bytes_of(records.SummaryOffset(opcode, offset + len(tail), len(group)))
                tail += group
        footer = records.Footer(summary_at, offset + len(tail), 0)
        return b"".join((tail, offsets, _bytes_of(footer), _MAGIC))

    def _save(self, packed: _Packed, room: int) -> None:
        """Leaves a gap that takes at least `room` bytes of chunks."""
        length = len(self._tail(0, packed))
        offset = self.size + room + min(self.size // _GAP_SHARE, _WIDEST_GAP) + _RECORD_HEAD.size
        if offset + length + _ALIGNMENT > self._tail_at:
            offset = max(offset, self._file_end)
        offset += -(offset + length) % _ALIGNMENT
        self._change_over(offset, self._tail(offset, packed))

    def _change_over(self, offset: int, tail: bytes) -> None:
        """Switches to a new tail, which must not overlap the present one."""
        end, grows = offset + len(tail), offset >= self._file_end
        if grows:
            # Until the new tail is whole, the file's new end leads to the old one.
            self._put(end - _END_BYTES, self._ending[-_END_BYTES:])
        body = tail[:-_END_BYTES] if grows else tail
        # One write shows the new chunks and the new tail to those who read from the start.
        if offset == self.size:
            head, body_at = body[: _RECORD_HEAD.size], offset + _RECORD_HEAD.size
            self._put(body_at, body[_RECORD_HEAD.size :])
        else:
            head = _RECORD_HEAD.pack(_GAP_OPCODE, offset - self.size - _RECORD_HEAD.size)
            self._put(offset, body)
        self._put(self.size, head)
        if self._held_back:
            self._put(self._gap_at, self._held_back)
        # And this shows them to those who read from the end.
        if grows:
            self._put(end - _END_BYTES, tail[-_END_BYTES:])
        else:
            self._stream.truncate(end)
        self._gap_at, self._held_back = self.size, b""
        self._tail_at, self._file_end, self._ending = offset, end, tail[-_END_BYTES:]

    def _put(self, offset: int, data: bytes) -> None:
        self._stream.seek(offset)
        self._stream.write(data)
        self._stream.flush()
