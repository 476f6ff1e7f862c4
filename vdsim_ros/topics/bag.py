"""A rosbag2 folder that opens at every moment.

An MCAP file is whole only once it is closed. So the bag is a row of short files, and
metadata.yaml is replaced, in one step, each time that one of them is done.
"""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml
from rosbags.interfaces import (
    Connection,
    ConnectionExtRosbag2,
    MessageDefinition,
    MessageDefinitionFormat,
)
from rosbags.rosbag2.enums import CompressionMode
from rosbags.rosbag2.storage_mcap import McapWriter

from vdsim_ros.scene.model import NS_PER_S
from vdsim_ros.topics.template import typestore
from vdsim_ros.topics.topic import Topic

FILE_SPAN_NS = 8 * NS_PER_S
# For a run that is slow or paused. One in real time never gets there, and so splits as any other.
_FILE_WALL_S = 9.0
_VERSION = 9
_METADATA = "metadata.yaml"
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Tally:
    """Of one file, or of the whole bag."""

    def __init__(self, topics: int, start_ns: int) -> None:
        self.counts = [0] * topics
        self.start_ns = self.end_ns = start_ns

    def keys(self) -> dict[str, Any]:
        return {
            "starting_time": {"nanoseconds_since_epoch": self.start_ns},
            "duration": {"nanoseconds": self.end_ns - self.start_ns},
            "message_count": sum(self.counts),
        }


class Bag:
    """Topics are named by the order of their adding. Times must not fall. Raises OSError."""

    def __init__(self, folder: Path, topics: Sequence[Topic], start_ns: int) -> None:
        self._folder = folder
        self._unfinished = folder / "unfinished"
        # Fails if another recorder has the folder.
        self._unfinished.mkdir()
        self._connections: list[Connection] = []
        # Kept as YAML, because a long run would dump the same entries thousands of times.
        self._qos: list[str] = []
        self._topics: list[str] = []
        self._files: list[tuple[str, str]] = []
        self._total = self._tally = _Tally(0, start_ns)
        self._writer: McapWriter | None = None
        self._started = 0.0
        self.add(topics)

    def add(self, topics: Sequence[Topic]) -> None:
        """The next message starts a file that has these too."""
        self._finish_file()
        for topic in topics:
            connection = _connection(len(self._connections) + 1, topic)
            self._connections.append(connection)
            self._qos.append(_text([_qos(topic)]))
            self._topics.append(_text([{"topic_metadata": _metadata(connection, topic)}]))
            self._total.counts.append(0)
        self._describe().replace(self._folder / _METADATA)

    def write(self, topic: int, time_ns: int, data: bytes) -> None:
        if time_ns - self._tally.start_ns >= FILE_SPAN_NS:
            self._finish_file()
        writer = self._writer or self._start_file(time_ns)
        writer.write(self._connections[topic], time_ns, data)
        self._tally.counts[topic] += 1
        self._tally.end_ns = time_ns

    def finish_if_old(self) -> None:
        """Between two steps."""
        if time.monotonic() - self._started >= _FILE_WALL_S:
            self._finish_file()

    def close(self) -> None:
        self._finish_file()
        self._unfinished.rmdir()

    def abandon(self) -> None:
        """After a failure: keeps the files that are done, and frees the room of the rest."""
        with suppress(OSError):
            if self._writer:
                self._writer.abort()
        shutil.rmtree(self._unfinished, ignore_errors=True)

    def _start_file(self, time_ns: int) -> McapWriter:
        self._tally, self._started = _Tally(len(self._connections), time_ns), time.monotonic()
        self._writer = writer = McapWriter(self._unfinished, CompressionMode.STORAGE)
        for connection in {c.msgtype: c for c in self._connections}.values():
            writer.add_msgtype(connection)
        for connection, qos in zip(self._connections, self._qos, strict=True):
            writer.add_connection(connection, qos)
        return writer

    def _finish_file(self) -> None:
        if not (writer := self._writer):
            return
        name, tally, total = f"bag_{len(self._files):04}.mcap", self._tally, self._total
        self._files.append((name, _text([{"path": name, **tally.keys()}])))
        writer.close(_VERSION, self._information(tally, self._files[-1:]))
        self._writer = None
        total.counts = [a + b for a, b in zip(total.counts, tally.counts, strict=True)]
        total.end_ns = tally.end_ns
        metadata = self._describe()
        writer.path.rename(self._folder / name)
        metadata.replace(self._folder / _METADATA)

    def _describe(self) -> Path:
        """Writes the next metadata.yaml, out of sight."""
        file, text = self._unfinished / _METADATA, self._information(self._total, self._files)
        file.write_text(f"rosbag2_bagfile_information:\n{indent(text, '  ')}", encoding="utf-8")
        return file

    def _information(self, tally: _Tally, files: list[tuple[str, str]]) -> str:
        keys = {"version": _VERSION, "storage_identifier": "mcap", **tally.keys()}
        # Empty, because MCAP compresses its own chunks.
        keys |= {"compression_format": "", "compression_mode": ""}
        keys |= {"custom_data": {"recorder": "vdsim_ros"}, "ros_distro": "jazzy"}
        none = "" if files else " []"
        counted = zip(self._topics, tally.counts, strict=True)
        return "".join(
            [
                _text(keys),
                "topics_with_message_count:\n",
                *(f"{topic}  message_count: {count}\n" for topic, count in counted),
                f"relative_file_paths:{none}\n",
                *(f"- {name}\n" for name, _ in files),
                f"files:{none}\n",
                *(entry for _, entry in files),
            ]
        )


def _text(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False)


def _connection(number: int, topic: Topic) -> Connection:
    store = typestore(topic.type)
    definition, _ = store.generate_msgdef(topic.type, ros_version=2)
    return Connection(
        id=number,
        topic=topic.name,
        msgtype=topic.type,
        msgdef=MessageDefinition(MessageDefinitionFormat.MSG, definition),
        digest=store.hash_rihs01(topic.type),
        msgcount=0,
        ext=ConnectionExtRosbag2("cdr", []),
        owner=None,
    )


def _metadata(connection: Connection, topic: Topic) -> dict[str, Any]:
    return {
        "name": topic.name,
        "type": topic.type,
        "serialization_format": "cdr",
        "offered_qos_profiles": [_qos(topic)],
        "type_description_hash": connection.digest,
    }


def _qos(topic: Topic) -> dict[str, Any]:
    durations = ("deadline", "lifespan", "liveliness_lease_duration")
    return {
        "history": "keep_last",
        "depth": topic.depth,
        "reliability": "reliable",
        "durability": "transient_local" if topic.latched else "volatile",
        "liveliness": "automatic",
        **{name: {"sec": 9223372036, "nsec": 854775807} for name in durations},
        "avoid_ros_namespace_conventions": False,
    }
