"""A rosbag2 folder that opens at every moment, and each of whose files also opens alone."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import indent
from typing import Any

from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.formats.files import unfinished_name
from vdsim_ros.formats.mcap_file import McapFile
from vdsim_ros.formats.yaml_file import dump_yaml
from vdsim_ros.messages.template import typestore
from vdsim_ros.messages.topic import Topic
from vdsim_ros.results.bag_files import METADATA, storage_name

FILE_BYTES = 2**30
# A file has room for 65,535 channels, and keeps those of agents that have gone.
_MOST_CHANNELS = 30_000
# A bag is saved after this much of its own time, or of the wall clock's.
_SAVE_NS, _SAVE_WALL_S = 8 * NS_PER_S, 2.0
_VERSION = 9


@dataclass
class _Stream:
    """One topic of the bag."""

    name: str
    type: str
    qos: str
    # Kept as YAML, because a long run would dump the same entries thousands of times.
    entry: str
    # Whether it is a latched topic that holds a state, such as a map, and no events.
    holds_state: bool
    count: int = 0
    state: bytes | None = None


class Bag:
    """Topics are named by numbers of the caller's. Times must not fall. Raises OSError."""

    def __init__(self, folder: Path, start_ns: int, file_bytes: int = FILE_BYTES) -> None:
        self._folder, self._file_bytes = folder, file_bytes
        self._streams: dict[int, _Stream] = {}
        self._present: dict[int, Topic] = {}
        self._start_ns = self._end_ns = self._saved_ns = start_ns
        self._saved_wall_s, self._is_saved = time.monotonic(), False
        self._finished_files: list[str] = []
        self._start_file()
        self._save()

    def follow(self, topics: Sequence[tuple[Topic, int]]) -> None:
        """Sets the topics from now on. A topic with a condition is listed when it is first used."""
        present = {number: topic for topic, number in topics}
        for number in self._present.keys() - present.keys():
            if stream := self._streams.get(number):
                stream.state = None
        self._present = present
        self._declare_present()

    def write(self, number: int, time_ns: int, data: bytes) -> None:
        if time_ns > self._end_ns:
            self._between_steps()
        channel = self._channels.get(number) or self._declare(number)
        if (stream := self._streams[number]).holds_state:
            # Each spawn offers every latched message again.
            if data == stream.state:
                return
            stream.state = data
        stream.count += 1
        self._end_ns, self._is_saved = time_ns, False
        self._file.write(channel, time_ns, data)

    def save_if_due(self) -> None:
        """Saves the bag if its last save is old enough. Call it between two steps."""
        is_due = self._end_ns - self._saved_ns >= _SAVE_NS
        if not self._is_saved and (is_due or time.monotonic() - self._saved_wall_s >= _SAVE_WALL_S):
            self._save()

    def close(self) -> None:
        description = self._describe()
        self._file.close()
        description.replace(self._folder / METADATA)

    def abandon(self) -> None:
        """After a failure, leaves the bag as it was last saved."""
        with suppress(OSError):
            self._file.abandon()
        with suppress(OSError):
            unfinished_name(self._folder / METADATA).unlink()

    def _between_steps(self) -> None:
        """Chunks and files end only here, so that a kill leaves whole steps."""
        file = self._file
        is_crowded = file.channel_count >= max(_MOST_CHANNELS, 2 * len(self._present))
        if file.size >= self._file_bytes or is_crowded:
            self.close()
            self._finished_files.append(self._file_entry())
            self._start_file()
            # No time may lie between two files: rosbag2 would seek such a time in each by turns,
            # until its stack overflows.
            start_ns = self._end_ns + 1
            for number in self._present:
                if (stream := self._streams.get(number)) and stream.state is not None:
                    stream.count += 1
                    self._file.write(self._channels[number], start_ns, stream.state)
        elif file.has_full_chunk:
            file.finish_chunk(self._save)

    def _start_file(self) -> None:
        # rosbag2 takes the version from here, and all else from the file's own summary.
        about = {"serialized_metadata": _information(_span(0, 0, 0), [], [])}
        path = self._folder / storage_name(len(self._finished_files))
        self._file = McapFile(path, "rosbag2", about)
        self._channels: dict[int, int] = {}
        self._declare_present()

    def _declare_present(self) -> None:
        for number, topic in self._present.items():
            if number not in self._channels and not topic.when:
                self._declare(number)

    def _declare(self, number: int) -> int:
        if not (stream := self._streams.get(number)):
            stream = self._streams[number] = _stream(self._present[number])
        definition, type_hash = _definition(stream.type)
        about = {"offered_qos_profiles": stream.qos, "topic_type_hash": type_hash}
        self._channels[number] = self._file.add_channel(stream.name, stream.type, definition, about)
        return self._channels[number]

    def _save(self) -> None:
        description = self._describe()
        self._file.save()
        description.replace(self._folder / METADATA)
        self._saved_ns, self._saved_wall_s, self._is_saved = self._end_ns, time.monotonic(), True

    def _file_entry(self) -> str:
        file = self._file
        span = _span(file.start_ns, file.end_ns, file.message_count)
        return dump_yaml([{"path": storage_name(len(self._finished_files)), **span}])

    def _describe(self) -> Path:
        """Writes the next metadata.yaml, out of sight."""
        streams = self._streams.values()
        text = _information(
            _span(self._start_ns, self._end_ns, sum(stream.count for stream in streams)),
            [f"{stream.entry}  message_count: {stream.count}\n" for stream in streams],
            [*self._finished_files, self._file_entry()],
        )
        file = unfinished_name(self._folder / METADATA)
        file.write_bytes(f"rosbag2_bagfile_information:\n{indent(text, '  ')}".encode())
        return file


def _span(start_ns: int, end_ns: int, messages: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "duration": {"nanoseconds": end_ns - start_ns},
        "message_count": messages,
    }


def _information(span: dict[str, Any], topics: list[str], files: list[str]) -> str:
    keys = {"version": _VERSION, "storage_identifier": "mcap", **span}
    # These are empty, because MCAP compresses its own chunks.
    keys |= {"compression_format": "", "compression_mode": ""}
    keys |= {"custom_data": {"recorder": "vdsim_ros"}, "ros_distro": "jazzy"}
    keys |= {"relative_file_paths": [storage_name(number) for number in range(len(files))]}
    lists = {"topics_with_message_count": topics, "files": files}
    return dump_yaml(keys) + "".join(
        f"{key}:{' []' * (not entries)}\n{''.join(entries)}" for key, entries in lists.items()
    )


@cache
def _definition(message_type: str) -> tuple[str, str]:
    """A message type's definition as text, and its hash."""
    store = typestore(message_type)
    return store.generate_msgdef(message_type, ros_version=2)[0], store.hash_rihs01(message_type)


def _stream(topic: Topic) -> _Stream:
    metadata = {
        "name": topic.name,
        "type": topic.type,
        "serialization_format": "cdr",
        "offered_qos_profiles": [_qos(topic)],
        "type_description_hash": _definition(topic.type)[1],
    }
    qos, entry = dump_yaml([_qos(topic)]), dump_yaml([{"topic_metadata": metadata}])
    return _Stream(topic.name, topic.type, qos, entry, topic.latched and not topic.events)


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
